"""Search for k medoids: several starts on a sample, then swaps among all rows or larger samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphdist._engine.native.packed import Packed
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option
from graphdist.cluster._distinct import Distinct, too_few_distinct
from graphdist.cluster._swaps import Medoids

# Up to this many rows keep their distances, which take 18 MB.
_FEW_ROWS = 1500
# The starts are made on this share of the rows, as long as those are few.
_START_SHARE = 1 / 10
_LEAST_START_ROWS = 500
# A good start saves little time where all the distances are kept.
_LEAST_START_ROWS_OF_FEW = 128
_START_ROWS_PER_MEDOID = 5
# The longer the search after them, the less more starts add to its time.
_LEAST_STARTS = 4
_MOST_STARTS = 12
_ROWS_PER_START = 1000
# With more medoids, all starts end at about the same loss.
_MOST_MEDOIDS_TO_RESTART = 64
_CLARA_SAMPLES = 3
# Late swaps mostly move a medoid to a row near it, so this share of the rows is tried first.
_NEAR_SHARE = 1 / 16
# With more medoids, swaps come so often that trying those rows again after each costs the most.
_MOST_MEDOIDS_TO_SETTLE = 20
_LEAST_BATCH = 128
_MOST_BATCH = 8192


class Solution(NamedTuple):
    """Medoids among the distinct rows, and the sum of all rows' distances to them."""

    loss: float
    medoids: Indices
    labels: Indices
    #: How many distinct rows the swaps went over, if not all.
    sample_size: int | None


class Budget(NamedTuple):
    """What a search may use."""

    #: The most distinct rows to swap among.
    sample_size: int
    random: np.random.Generator
    #: Is told how many candidates have been tried.
    advance: Callable[[int], object]


def find_medoids(engine: Engine, distinct: Distinct, k: int, budget: Budget) -> Solution:
    """Return k medoids, or refuse a k that the rows do not allow."""
    if k > len(distinct.counts):
        raise too_few_distinct("n_clusters", k, len(distinct.counts))
    leaders = group_leaders(engine, distinct.coordinates, k)
    weights = distinct.counts.astype(float)
    sample_size, random, advance = budget
    search = _Search(engine, distinct.coordinates, weights, k, leaders, random, advance)
    size = len(weights)
    whole = Medoids(engine, distinct.coordinates, weights, k, size <= _FEW_ROWS)
    sample_size = max(sample_size, 40 + 2 * k)  # CLARA's own size.
    starts, start_size = _plan_starts(min(size, sample_size), k)
    medoids = search.start(whole, starts, start_size)
    is_sampled = size > sample_size
    if is_sampled:
        medoids = search.improve_on_samples(whole, medoids, sample_size)
    elif size > start_size:
        whole.place(medoids)
        search.descend(whole, size)
        medoids = whole.rows
    medoids = np.sort(medoids)
    whole.place(medoids)
    labels, _ = whole.assignments()
    return Solution(whole.loss, medoids, labels, sample_size if is_sampled else None)


def _plan_starts(searched: int, k: int) -> tuple[int, int]:
    """Return how many starts to make for a search among so many rows, and on how many each."""
    least = _LEAST_START_ROWS_OF_FEW if searched <= _FEW_ROWS else _LEAST_START_ROWS
    share = min(int(searched * _START_SHARE), _FEW_ROWS)
    size = min(max(share, least, _START_ROWS_PER_MEDOID * k), searched)
    if k > _MOST_MEDOIDS_TO_RESTART:
        return 1, size
    return min(max(searched // _ROWS_PER_START, _LEAST_STARTS), _MOST_STARTS), size


def group_leaders(engine: Engine, coordinates: Floats, k: int) -> Indices:
    """Return a row from each group of rows that is infinitely far from the others, up to k."""
    packed = Packed(engine, coordinates)
    gaps = np.full(len(coordinates), np.inf)
    leaders = [0]
    while gaps[farthest := packed.approach(leaders[-1], gaps)] == np.inf:
        leaders.append(farthest)
        if len(leaders) > k:
            raise InvalidPointError(
                f"The rows fall into at least {k + 1:,} groups that are infinitely far apart, and "
                "each needs a medoid.",
                fix=Message("Raise ", Option("n_clusters"), ", or use a finite theta."),
            )
    return np.array(leaders)


@dataclass(frozen=True)
class _Search:
    engine: Engine
    coordinates: Floats
    weights: Floats
    k: int
    leaders: Indices
    random: np.random.Generator
    advance: Callable[[int], object]

    def start(self, whole: Medoids, count: int, size: int) -> Indices:
        """Return the best medoids that several starts find on small samples."""
        found = []
        for _ in range(count):
            rows, sample = self._sample(whole, size, self.leaders)
            sample.seed(rows.searchsorted(self.leaders), self.random.random(self.k))
            self.descend(sample, size)
            whole.place(rows[sample.rows])
            found.append((whole.loss, whole.rows))
        return min(found, key=lambda each: each[0])[1]

    def improve_on_samples(self, whole: Medoids, medoids: Indices, size: int) -> Indices:
        """As in CLARA, each sample holds the best medoids yet, and all rows judge its result."""
        whole.place(medoids)
        loss = whole.loss
        for _ in range(_CLARA_SAMPLES):
            rows, sample = self._sample(whole, size, medoids)
            sample.place(rows.searchsorted(medoids))
            self.descend(sample, size)
            whole.place(rows[sample.rows])
            if whole.loss < loss:
                loss, medoids = whole.loss, whole.rows
        return medoids

    def _sample(self, whole: Medoids, size: int, kept: Indices) -> tuple[Indices, Medoids]:
        """Return rows that include the kept ones, weighted to stand for all (priority sampling)."""
        if size == len(self.weights):
            return np.arange(size), whole
        priorities = self.weights / (1 - self.random.random(len(self.weights)))
        priorities[kept] = np.inf
        order = np.argpartition(priorities, -size - 1)
        rows = np.sort(order[-size:])
        weights = np.maximum(self.weights[rows], priorities[order[-size - 1]])
        weights[rows.searchsorted(kept)] = self.weights[kept]
        coordinates = self.coordinates[rows]
        return rows, Medoids(self.engine, coordinates, weights, self.k, size <= _FEW_ROWS)

    def descend(self, medoids: Medoids, size: int) -> None:
        """Swap until no swap of a medoid for one of the `size` points lowers the loss."""
        if medoids.few:
            medoids.descend()
            return
        order = self.random.permutation(size)
        position = 0
        while True:
            if self.k <= _MOST_MEDOIDS_TO_SETTLE:
                self._settle_nearby(medoids, size)
            tried = _until_swap(medoids, np.roll(order, -position), self.advance)
            if tried is None:
                return
            position += tried

    def _settle_nearby(self, medoids: Medoids, size: int) -> None:
        count = int(size * _NEAR_SHARE)
        while count >= 2 * self.k:
            _, distances = medoids.assignments()
            nearby = np.argsort(distances, kind="stable")[: count + self.k]
            if not medoids.improve(nearby):
                return


def _until_swap(
    medoids: Medoids, candidates: Indices, advance: Callable[[int], object]
) -> int | None:
    """Try ever larger batches until one has a swap. Return how many were tried, if one had."""
    tried, step = 0, _LEAST_BATCH
    while tried < len(candidates):
        batch = candidates[tried : tried + step]
        tried += len(batch)
        if medoids.improve(batch):
            return tried
        advance(len(batch))
        step = min(2 * step, _MOST_BATCH)
    return None
