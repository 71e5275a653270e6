"""Choose the number of neighbours, or the power, by leave-one-out."""

import math

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices
from graphdist.distance import Distance, engine_of
from graphdist.models._learning.means import inverse_distance_means
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.neighbors import NeighborIndex

POWERS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)
_USUAL_POWER = 4
_USUAL_NEIGHBORS = 5
_QUERY_ROWS = 2000
_ROUNDING = 1e-20


def most_neighbors(rows: int) -> int:
    """Return the largest number of neighbours that is worth a try."""
    return max(24, math.isqrt(rows))


def voters(distances: Floats) -> NDArray[np.bool_]:
    """Return which of each row's sorted neighbours count: the finitely far, or else all."""
    return np.asarray((distances < math.inf) | (distances[:, :1] == math.inf))


def choose_power(distance: Distance, coordinates: Floats, targets: Floats) -> float:
    """Return a power that predicts each row well from those that differ from it."""
    rows = sample_rows(len(targets), _QUERY_ROWS)
    targets = standardized(targets)
    means = inverse_distance_means(
        engine_of(distance), coordinates[rows], coordinates, targets, POWERS, leave_out=True
    )
    return float(_choose(np.array(POWERS), np.square(means - targets[rows, None]), _USUAL_POWER))


def choose_neighbors(index: NeighborIndex, targets: Floats, *, labels: bool) -> int:
    """Return a number of neighbours with a low squared error, or Brier score for labels."""
    most = min(len(index) - 1, most_neighbors(len(index)))
    if most <= 1:
        return 1
    rows, distances, neighbors = _nearest_others(index, most)
    counted = voters(distances)
    counts = counted.cumsum(axis=1)
    if labels:
        found = targets[neighbors]
        right = np.cumsum((found == targets[rows, None]) & counted, axis=1) / counts
        # A class's k-th vote adds 2k - 1 to the sum of the squared counts.
        earlier = [(found[:, :k] == found[:, k, None]).sum(axis=1) for k in range(most)]
        squares = np.cumsum((2 * np.transpose(earlier) + 1) * counted, axis=1)
        errors = squares / counts**2 - 2 * right
    else:
        targets = standardized(targets)
        means = np.cumsum(targets[neighbors] * counted, axis=1) / counts
        errors = np.square(means - targets[rows, None])
    return _choose(np.arange(1, most + 1), errors, _USUAL_NEIGHBORS)


def _choose(candidates: Indices, errors: Floats, usual: int) -> int:
    """Return the candidate nearest to the usual one, of those within a standard error of the best.

    `errors` is rows by candidates. The best alone follows the few rows with the largest errors.
    """
    excess = errors - errors[:, [errors.mean(axis=0).argmin()]]
    margin = excess.std(axis=0) / math.sqrt(len(excess)) + _ROUNDING
    good = candidates[excess.mean(axis=0) <= margin]
    return int(good[np.abs(np.log(good / usual)).argmin()])


def _nearest_others(index: NeighborIndex, k: int) -> tuple[Indices, Floats, Indices]:
    """Return some rows, and the distances and positions of the k nearest other rows of each."""
    if len(index) <= _QUERY_ROWS:
        return np.arange(len(index)), *index.query(None, k)
    rows = sample_rows(len(index), _QUERY_ROWS)
    distances, found = index.query(index.points[rows], k + 1)
    own = found == rows[:, None]
    own[~own.any(axis=1), -1] = True  # A row with many copies may not be among its own nearest.
    return rows, distances[~own].reshape(-1, k), found[~own].reshape(-1, k)
