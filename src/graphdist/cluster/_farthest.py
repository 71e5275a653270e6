"""Pick a diverse subset of a table."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphdist._engine.native.packed import Packed
from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Indices
from graphdist._runtime.progress import progress_bar
from graphdist._runtime.wording import brief, counted
from graphdist.cluster._distinct import distinct_rows, read_points, too_few_distinct
from graphdist.distance import Distance, engine_of


def farthest_points(
    distance: Distance,
    X: Any,
    k: int,
    *,
    start: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Indices:
    """Return the positions of k rows, each the farthest from all those before it.

    Ties go to the lower position, so the first j of the result are the result for j. From one
    start, no k rows cover the table within less than half the radius that these do.

    Parameters
    ----------
    distance : Distance
    X : table
    k : int
        How many rows to return, those of `start` included.
    start : int or sequence of int, optional
        The positions of rows that are chosen already. The default is the first row.
    threads : int, optional
    progress : bool, optional
        Show a bar. By default, long work shows one on a terminal.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 10)]))
    >>> farthest_points(distance, {"x": [0, 1, 4, 9, 10]}, 3)
    array([0, 4, 2])
    """
    points = read_points(distance, X)
    k = as_count(k, "k")
    chosen = _start_rows(start, len(points))
    if len(chosen) > k:
        raise ValueError(f"start has {len(chosen):,} rows, but k, which counts them, is {k:,}.")
    distinct = distinct_rows(distance, points)
    # Rows that were chosen before may be copies of each other.
    copies = len(chosen) - len(np.unique(distinct.of_rows[chosen]))
    if k > len(distinct.counts) + copies:
        raise too_few_distinct("k", k, len(distinct.counts))

    packed = Packed(engine_of(distance), distinct.coordinates, threads)
    gaps = np.full(len(distinct.counts), np.inf)
    with progress_bar(k - 1, "row", progress) as advance:
        for step in range(k - 1):
            farthest = packed.approach(distinct.of_rows[chosen[step]], gaps, threads)
            if step + 1 == len(chosen):
                chosen.append(distinct.first_rows[farthest])
            advance(1)
    return np.array(chosen, np.intp)


def _start_rows(start: ArrayLike | None, count: int) -> list[int]:
    rows = np.atleast_1d([] if start is None else start)
    if not rows.size:
        return [0]
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise TypeError(f"start must be a row's position or a list of them, not {brief(start)}.")
    outside = rows[(rows < -count) | (rows >= count)]
    if len(outside):
        raise ValueError(f"start names row {outside[0]}, but X has {counted(count, 'row')}.")
    rows = rows.astype(np.intp) % count
    if len(np.unique(rows)) < len(rows):
        raise ValueError(f"start names a row more than once: {brief(start)}.")
    return list(rows)
