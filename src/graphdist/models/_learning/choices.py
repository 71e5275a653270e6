"""Choose the number of neighbours, or the power, by leave-one-out."""

import math

import numpy as np

from graphdist.distance import Distance
from graphdist.models._base import Floats, Indices
from graphdist.models._learning.means import inverse_distance_means
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.neighbors import NeighborIndex

POWERS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)
_POWER_WITHOUT_EVIDENCE = 4.0
_QUERY_ROWS = 2000


def choose_power(distance: Distance, coordinates: Floats, targets: Floats) -> float:
    """Return the power that best predicts each row from those that differ from it."""
    rows = sample_rows(len(targets), _QUERY_ROWS)
    targets = standardized(targets)
    means = inverse_distance_means(
        distance._engine, coordinates[rows], coordinates, targets, POWERS, leave_out=True
    )
    errors = np.square(means - targets[rows, None]).mean(axis=0)
    return float(POWERS[errors.argmin()]) if np.ptp(errors) > 1e-12 else _POWER_WITHOUT_EVIDENCE


def choose_neighbors(index: NeighborIndex, targets: Floats, *, labels: bool) -> int:
    """Return the number of neighbours with the least squared error, or Brier score for labels."""
    most = min(len(index) - 1, max(24, math.isqrt(len(index))))
    if most <= 1:
        return 1
    rows, neighbors = _nearest_others(index, most)
    counts = np.arange(1, most + 1)
    if labels:
        found = targets[neighbors]
        right = np.cumsum(found == targets[rows, None], axis=1) / counts
        # A class's k-th vote adds 2k - 1 to the sum of the squared counts.
        earlier = [(found[:, :k] == found[:, k, None]).sum(axis=1) for k in range(most)]
        errors = np.cumsum(2 * np.transpose(earlier) + 1, axis=1) / counts**2 - 2 * right
    else:
        targets = standardized(targets)
        errors = np.square(np.cumsum(targets[neighbors], axis=1) / counts - targets[rows, None])
    return int(errors.mean(axis=0).argmin()) + 1


def _nearest_others(index: NeighborIndex, k: int) -> tuple[Indices, Indices]:
    """Return some rows, and the k nearest other rows of each."""
    if len(index) <= _QUERY_ROWS:
        return np.arange(len(index)), index.query(None, k)[1]
    rows = sample_rows(len(index), _QUERY_ROWS)
    found = index.query(index.points[rows], k + 1)[1]
    own = found == rows[:, None]
    own[~own.any(axis=1), -1] = True  # A row with many copies may not be among its own nearest.
    return rows, found[~own].reshape(len(rows), k)
