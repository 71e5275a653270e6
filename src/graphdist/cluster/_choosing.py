"""Choose the number of medoids by silhouette."""

from collections.abc import Sequence

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option, counted
from graphdist.cluster._distinct import Distinct, distinct_rows
from graphdist.cluster._pam import Budget, Solution, find_medoids, group_leaders
from graphdist.cluster._silhouette import silhouette_score
from graphdist.distance import Distance, engine_of
from graphdist.domain import Points

_MOST_ROWS = 10_000


def choose_medoids(
    distance: Distance, points: Points, distinct: Distinct, counts: Sequence[int], budget: Budget
) -> tuple[Solution, dict[int, float]]:
    """Return the medoids of the best count, and the silhouette of each that the rows allow."""
    engine = engine_of(distance)
    if isinstance(counts, range) and counts.step > 0:
        counts = counts[: len(points)]  # However long it is, no later one is possible.
    wanted = sorted({as_count(count, "Each of n_clusters", least=2) for count in counts})
    if not wanted:
        raise ValueError("n_clusters is empty.")
    leaders = group_leaders(engine, distinct.coordinates, wanted[-1])

    sample, in_sample = points, distinct
    if len(points) > _MOST_ROWS:
        # A few rows must be there: enough that differ, and one from each infinitely far group.
        needed = distinct.first_rows[[*leaders, *range(min(wanted[-1], len(distinct.counts)))]]
        drawn = budget.random.choice(len(points), _MOST_ROWS, replace=False)
        sample = points[np.union1d(drawn, needed)]
        in_sample = distinct_rows(distance, sample)
    most = min(len(in_sample.counts), len(sample) - 1)

    best, scores = None, {}
    for k in wanted:
        if len(leaders) <= k <= most:
            found = find_medoids(engine, in_sample, k, budget)
            labels = found.labels[in_sample.of_rows]
            scores[k] = silhouette_score(distance, sample, labels, progress=False)
            if k == max(scores, key=scores.__getitem__):
                best = found
    if best is None:
        raise InvalidPointError(
            f"A table of {counted(len(points), 'row')}, {len(distinct.counts):,} of them distinct, "
            f"has no silhouette for {max(wanted[0], len(leaders)):,} clusters or more.",
            fix=Message("Give one number for ", Option("n_clusters"), "."),
        )
    if sample is not points:
        best = find_medoids(engine, distinct, len(best.medoids), budget)
    return best, scores
