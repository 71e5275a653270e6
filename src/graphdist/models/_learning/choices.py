"""Choose the number of neighbours, or the power, by leave-one-out."""

import math
from typing import NamedTuple, Self

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.distance import Distance, engine_of
from graphdist.models._learning.means import inverse_distance_means
from graphdist.models._learning.sampling import (
    effective_rows,
    sample_rows,
    standardized,
    take_masses,
)
from graphdist.neighbors import NeighborIndex

POWERS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)
_USUAL_POWER = 4
_USUAL_NEIGHBORS = 5
_QUERY_ROWS = 2000
_ROUNDING = 1e-20


class Neighborhoods(NamedTuple):
    """Some training rows with their masses, and the nearest other rows of each."""

    rows: Indices
    masses: Floats | None
    distances: Floats
    neighbors: Indices

    @classmethod
    def of(cls, index: NeighborIndex, k: int, masses: Floats | None) -> Self:
        """Return those of all the indexed rows, or of a sample if there are many."""
        rows = np.sort(sample_rows(len(index), _QUERY_ROWS))
        return cls(rows, take_masses(masses, rows), *nearest_others(index, rows, k))

    def take(self, kept: Mask) -> "Neighborhoods":
        """Return those of some of the rows."""
        masses = take_masses(self.masses, np.flatnonzero(kept))
        return Neighborhoods(self.rows[kept], masses, self.distances[kept], self.neighbors[kept])


def most_neighbors(rows: int) -> int:
    """Return the largest number of neighbours that is worth a try."""
    return max(24, math.isqrt(rows))


def says_of(distances: Floats, neighbors: Indices, masses: Floats | None) -> Floats:
    """Return how much each of a row's sorted neighbours counts in a plain mean.

    One that is infinitely far does not count, unless all are.
    """
    counted = (distances < math.inf) | (distances[:, :1] == math.inf)
    return np.asarray(counted * (1.0 if masses is None else masses[neighbors]))


def choose_power(
    distance: Distance, coordinates: Floats, targets: Floats, masses: Floats | None
) -> float:
    """Return a power that predicts each row well from those that differ from it."""
    rows = sample_rows(len(targets), _QUERY_ROWS)
    targets = standardized(targets, masses)
    means = inverse_distance_means(
        engine_of(distance), coordinates[rows], coordinates, targets, masses, POWERS, leave_out=True
    )
    errors = np.square(means - targets[rows, None])
    return float(_choose(np.array(POWERS), errors, take_masses(masses, rows), _USUAL_POWER))


def choose_neighbors(index: NeighborIndex, targets: Floats, masses: Floats | None) -> int:
    """Return a number of neighbours with a low squared error."""
    most = min(len(index) - 1, most_neighbors(len(index)))
    if most <= 1:
        return 1
    around = Neighborhoods.of(index, most, masses)
    says = says_of(around.distances, around.neighbors, masses)
    targets = standardized(targets, masses)
    means = np.cumsum(targets[around.neighbors] * says, axis=1) / says.cumsum(axis=1)
    errors = np.square(means - targets[around.rows, None])
    return _choose(np.arange(1, most + 1), errors, around.masses, _USUAL_NEIGHBORS)


def _choose(candidates: Indices, errors: Floats, masses: Floats | None, usual: int) -> int:
    """Return the candidate nearest to the usual one, of those within a standard error of the best.

    `errors` is rows by candidates. The best alone follows the few rows with the largest errors.
    """
    best = np.average(errors, axis=0, weights=masses).argmin()
    excess = errors - errors[:, best, None]
    mean_excess = np.average(excess, axis=0, weights=masses)
    variance = np.average(np.square(excess - mean_excess), axis=0, weights=masses)
    margin = np.sqrt(variance / effective_rows(len(excess), masses)) + _ROUNDING
    good = candidates[mean_excess <= margin]
    nearest = np.abs(np.log(good / usual)).argmin()
    return int(good[nearest])


def nearest_others(index: NeighborIndex, rows: Indices, k: int) -> tuple[Floats, Indices]:
    """Return the distances and positions of the k nearest other rows of some indexed rows.

    The rows are distinct and ascending.
    """
    if len(rows) == len(index):
        return index.query(None, k)
    distances, found = index.query(index.points[rows], k + 1)
    own = found == rows[:, None]
    own[~own.any(axis=1), -1] = True  # A row with many copies may not be among its own nearest.
    return distances[~own].reshape(-1, k), found[~own].reshape(-1, k)
