"""What sets each cluster apart from the other rows, variable by variable.

A contrast's strength is from 0 to 1. For one value, or an empty cell, it is the difference between
its shares of the cluster and of the rest. For the size of a number, it is how much likelier a row
of the cluster is to lie above one from elsewhere than below it. With two values, these are equal.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import rankdata

from graphdist._engine.axes import Kind
from graphdist._runtime.arrays import Floats, Indices
from graphdist.distance import Distance, terms_of
from graphdist.domain import Points

_LEAST_STRENGTH = 0.1
# Exclusions mostly follow from another variable, which says more.
_DISCOUNT_FOR_EMPTY = 0.5


class Contrast(NamedTuple):
    """One way in which a cluster differs from the other rows."""

    strength: float
    column: int
    kind: Literal["level", "higher", "lower"]
    #: A row that shows it: one with the level or the empty cell, or with the cluster's median.
    row: int
    #: For a number, a row with the median of the whole table.
    typical_row: int = 0
    #: For a level, its share of the cluster's rows and of the others.
    shares: tuple[float, float] = (0.0, 0.0)


def contrasts(
    distance: Distance, points: Points, labels: Indices, most: int
) -> list[list[Contrast]]:
    """Return the strongest contrasts of each cluster, one to a variable. Labels count from 0."""
    sizes = np.bincount(labels)
    best: list[list[Contrast]] = [[] for _ in sizes]
    for term in terms_of(distance):
        values = points.coordinates[:, term.column]
        found = list(_of_levels(term.column, values, labels, sizes))
        if term.axis.kind == Kind.NUMBER:
            found = [*_of_numbers(term.column, values, labels, sizes), *found]
        strongest = dict(sorted(found, key=lambda each: each[1].strength))
        for cluster, contrast in strongest.items():
            best[cluster].append(contrast)
    return [sorted(each, key=lambda contrast: -contrast.strength)[:most] for each in best]


def _of_levels(
    column: int, values: Floats, labels: Indices, sizes: Indices
) -> Iterator[tuple[int, Contrast]]:
    """Yield the levels that a cluster has more often than the rest. NaN is one of them."""
    _, codes, totals = np.unique(values, return_inverse=True, return_counts=True)
    _, rows, counts = np.unique(labels * len(totals) + codes, return_index=True, return_counts=True)
    clusters = labels[rows]
    inside = counts / sizes[clusters]
    outside = (totals[codes[rows]] - counts) / np.maximum(len(labels) - sizes[clusters], 1)
    strengths = (inside - outside) * np.where(np.isnan(values[rows]), _DISCOUNT_FOR_EMPTY, 1)
    for at in np.flatnonzero((strengths >= _LEAST_STRENGTH) & (len(sizes) > 1)):
        shares = inside[at], outside[at]
        yield clusters[at], Contrast(strengths[at], column, "level", rows[at], shares=shares)


def _of_numbers(
    column: int, values: Floats, labels: Indices, sizes: Indices
) -> Iterator[tuple[int, Contrast]]:
    """Yield the clusters whose values lie above or below the rest, by the sums of their ranks."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(values[rows], kind="stable")]
    counts = np.bincount(labels[rows], minlength=len(sizes))
    centred_ranks = rankdata(values[rows]) - (len(rows) + 1) / 2
    pairs_above = 2 * np.bincount(labels[rows], centred_ranks, len(sizes))  # Less those below.
    strengths = np.abs(pairs_above) / np.maximum(sizes * (len(labels) - sizes), 1)
    by_cluster = rows[np.argsort(labels[rows], kind="stable")]
    middles = np.cumsum(counts) - counts // 2 - 1
    for cluster in np.flatnonzero(strengths >= _LEAST_STRENGTH):
        kind: Literal["higher", "lower"] = "higher" if pairs_above[cluster] > 0 else "lower"
        median_row, typical_row = by_cluster[middles[cluster]], rows[(len(rows) - 1) // 2]
        if values[median_row] != values[typical_row]:
            yield int(cluster), Contrast(strengths[cluster], column, kind, median_row, typical_row)
