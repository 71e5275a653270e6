"""Choose the number of neighbours, or the power, by leave-one-out."""

import math

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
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


def voters(distances: Floats) -> Mask:
    """Return which of each row's sorted neighbours count: the finitely far, or else all."""
    return np.asarray((distances < math.inf) | (distances[:, :1] == math.inf))


def says_of(distances: Floats, neighbors: Indices, masses: Floats | None) -> Floats:
    """Return how much each of a row's sorted neighbours counts in a plain mean."""
    return np.asarray(voters(distances) * (1.0 if masses is None else masses[neighbors]))


def choose_power(distance: Distance, coordinates: Floats, targets: Floats) -> float:
    """Return a power that predicts each row well from those that differ from it."""
    rows = sample_rows(len(targets), _QUERY_ROWS)
    targets = standardized(targets)
    means = inverse_distance_means(
        engine_of(distance), coordinates[rows], coordinates, targets, POWERS, leave_out=True
    )
    errors = np.square(means - targets[rows, None])
    return float(_choose(np.array(POWERS), errors, _USUAL_POWER))


def choose_neighbors(index: NeighborIndex, targets: Floats, *, labels: bool) -> int:
    """Return a number of neighbours with a low squared error, or Brier score for labels."""
    most = min(len(index) - 1, most_neighbors(len(index)))
    if most <= 1:
        return 1
    rows = np.sort(sample_rows(len(index), _QUERY_ROWS))
    distances, neighbors = nearest_others(index, rows, most)
    counted = voters(distances)
    if labels:
        errors = _brier_scores(targets[neighbors], targets[rows], counted)
    else:
        targets = standardized(targets)
        means = np.cumsum(targets[neighbors] * counted, axis=1) / counted.cumsum(axis=1)
        errors = np.square(means - targets[rows, None])
    return _choose(np.arange(1, most + 1), errors, _USUAL_NEIGHBORS)


def _brier_scores(votes: Floats, truth: Floats, counted: Mask) -> Floats:
    """Return each row's Brier score, less 1, after each of its neighbours has voted."""
    counts = counted.cumsum(axis=1)
    right_votes = np.cumsum((votes == truth[:, None]) & counted, axis=1)
    earlier_alike = np.empty(votes.shape, dtype=np.intp)
    for k in range(votes.shape[1]):
        earlier_alike[:, k] = (votes[:, :k] == votes[:, k, None]).sum(axis=1)
    # A class that has m votes and gets one more adds 2m + 1 to the sum of the squared counts.
    squares = np.cumsum((2 * earlier_alike + 1) * counted, axis=1)
    return np.asarray(squares / counts**2 - 2 * right_votes / counts)


def _choose(candidates: Indices, errors: Floats, usual: int) -> int:
    """Return the candidate nearest to the usual one, of those within a standard error of the best.

    `errors` is rows by candidates. The best alone follows the few rows with the largest errors.
    """
    best = errors.mean(axis=0).argmin()
    excess = errors - errors[:, best, None]
    margin = excess.std(axis=0) / math.sqrt(len(excess)) + _ROUNDING
    good = candidates[excess.mean(axis=0) <= margin]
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
