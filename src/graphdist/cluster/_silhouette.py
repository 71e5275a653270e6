"""Silhouettes (Rousseeuw, 1987): how much nearer a row is to its own cluster than to the next."""

from typing import Any

import numpy as np

from graphdist._engine.native.packed import Packed
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.progress import progress_bar
from graphdist._runtime.wording import Row, counted
from graphdist._tables.frames import read_one_column
from graphdist.cluster._distinct import read_points
from graphdist.cluster._sums import cluster_means
from graphdist.distance import Distance, engine_of


def silhouette_samples(
    distance: Distance,
    X: Any,
    labels: Any,
    *,
    threads: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """Return each row's silhouette, from -1 to 1. The parameters are those of `silhouette_score`.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its cluster, and b
    its least mean distance to another. It is 0 for a row that is alone, and where a equals b. An
    infinite b alone makes it 1, and an infinite a makes it -1.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> silhouette_samples(distance, {"x": [0, 1, 5]}, ["low", "low", "high"])
    array([0.8 , 0.75, 0.  ])
    """
    points = read_points(distance, X)
    codes = _codes(labels, len(points))
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    packed = Packed(engine_of(distance), points[order].coordinates, threads)
    with progress_bar(len(points) ** 2, "pair", progress) as advance:
        own, other = cluster_means(packed, codes[order], np.cumsum(sizes), threads, advance)

    larger = np.maximum(own, other)
    widths = np.where(own < other, 1.0, -1.0)  # Right where a mean is infinite.
    ordinary = (larger > 0) & (larger < np.inf)
    widths[ordinary] = (other[ordinary] - own[ordinary]) / larger[ordinary]
    widths[(own == other) | (sizes[codes[order]] == 1)] = 0
    silhouettes = np.empty(len(points))
    silhouettes[order] = widths
    return silhouettes


def silhouette_score(
    distance: Distance,
    X: Any,
    labels: Any,
    *,
    threads: int | None = None,
    progress: bool | None = None,
) -> float:
    """Return the mean silhouette of the rows. Near 1, the clusters are tight and far apart.

    Parameters
    ----------
    distance : Distance
    X : table
    labels : column
        Each row's cluster, as numbers or words. As in scikit-learn, -1 is a cluster like any other.
    threads : int, optional
    progress : bool, optional
        Show a bar. By default, long work shows one on a terminal.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> round(silhouette_score(distance, {"x": [0, 1, 7, 8]}, [0, 0, 1, 1]), 3)
    0.856
    """
    return float(silhouette_samples(distance, X, labels, threads=threads, progress=progress).mean())


def _codes(labels: Any, rows: int) -> Indices:
    """Return labels as numbers from 0, with none left out."""
    column = read_one_column(labels, "labels").factorize()
    if len(column) != rows:
        raise InvalidPointError(f"X has {rows:,} rows, but labels has {len(column):,}.")
    empty = np.flatnonzero(column.empty())
    if len(empty):
        raise InvalidPointError(Row(int(empty[0])), " has no label.", fix="Leave such rows out.")
    used, codes = np.unique(column.codes, return_inverse=True)
    if not 2 <= len(used) < rows:
        raise InvalidPointError(
            "A silhouette needs at least 2 clusters, and more rows than clusters, but the labels "
            f"make {counted(len(used), 'cluster')} of {counted(rows, 'row')}."
        )
    return codes
