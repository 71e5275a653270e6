"""Turn the labels of a row's neighbours into probabilities, calibrated by leave-one-out."""

import math
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.models._learning.choices import Neighborhoods, most_neighbors, says_of
from graphdist.models._learning.sampling import effective_rows
from graphdist.neighbors import NeighborIndex

# Distances are measured in those from a typical row to its neighbour of this rank.
TYPICAL_RANK = 5
# How fast a say falls with such a distance: the candidates, and the centre of their prior.
_DECAYS = (0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6)
_USUAL_DECAY = 5.0
# The metric was fitted to the rows that choose the decay, so they ask for too steep a one.
_CAUTION = 0.85
_SMOOTHINGS = np.geomspace(1e-4, 0.5, 16)
# As in Laplace's rule, this many rows are imagined whose neighbours all have other labels.
_SURPRISES = 1.0
# The farthest neighbours, who have this share of the say between them, are not searched for.
_NEGLIGIBLE = 0.01


class Vote(NamedTuple):
    """How neighbours vote. The default is the plain vote, in which all count alike."""

    #: A neighbour's say is ``exp(-decay * distance)``.
    decay: float = 0.0
    #: The share of the probability that goes by the classes' frequencies instead.
    smoothing: float = 0.0

    def probabilities(
        self, distances: Floats, codes: Indices, says: Floats, frequencies: Floats
    ) -> Floats:
        """Return rows by classes, from each neighbour's distance, class and say in a plain vote."""
        if self.decay:
            says = says * _faded(_beyond_nearest(distances), self.decay)
        width = len(frequencies)
        # One count for all rows: each has a stretch of its own, with a cell per class.
        cells = codes + width * np.arange(len(codes))[:, None]
        votes = np.bincount(cells.ravel(), says.ravel(), width * len(cells)).reshape(-1, width)
        shares = votes / votes.sum(axis=1, keepdims=True)
        return np.asarray((1 - self.smoothing) * shares + self.smoothing * frequencies)


class _Trial(NamedTuple):
    cost: float
    decay: float
    smoothing: float


def class_frequencies(codes: Indices, masses: Floats | None) -> Floats:
    """Return each class's share of the rows."""
    totals = np.bincount(codes, masses)
    return np.asarray(totals / totals.sum())


def calibrate(
    index: NeighborIndex, codes: Indices, masses: Floats | None, count: int | None
) -> tuple[Vote, int]:
    """Return the vote with the least leave-one-out log loss, and how many neighbours it needs."""
    if len(index) == 1:
        return Vote(), 1
    most = min(count or 2 * most_neighbors(len(index)), len(index) - 1)
    around = Neighborhoods.of(index, most, masses)
    unit = typical_distance(around.distances)
    gaps = _beyond_nearest(around.distances)
    says = says_of(around.distances, around.neighbors, masses)
    right_says = says * (codes[around.neighbors] == codes[around.rows, None])
    by_chance = class_frequencies(codes, masses)[codes[around.rows], None]
    evidence = effective_rows(len(around.rows), around.masses)

    def trial(decay: float) -> _Trial:
        faded = _faded(gaps, decay / unit)
        right = np.einsum("ij,ij->i", faded, right_says) / np.einsum("ij,ij->i", faded, says)
        chances = (1 - _SMOOTHINGS) * right[:, None] + _SMOOTHINGS * by_chance
        log_losses = -np.average(np.log(chances), axis=0, weights=around.masses)
        priors = math.log(decay / _USUAL_DECAY) ** 2 - _SURPRISES * np.log(_SMOOTHINGS)
        costs = evidence * log_losses + priors
        return _Trial(float(costs.min()), decay, float(_SMOOTHINGS[costs.argmin()]))

    best = min(map(trial, _DECAYS))
    best = min(best, trial(best.decay / math.sqrt(2)), trial(best.decay * math.sqrt(2)))
    vote = Vote(_CAUTION * best.decay / unit, best.smoothing)
    return vote, count or _needed(says * _faded(gaps, vote.decay))


def typical_distance(distances: Floats) -> float:
    """Return how far a typical row's neighbours are, from each row's sorted distances."""
    for candidates in (distances[:, min(TYPICAL_RANK, distances.shape[1]) - 1], distances):
        telling = candidates[(candidates > 1e-300) & (candidates < math.inf)]
        if len(telling):
            return float(np.median(telling))
    return 1.0


def _needed(says: Floats) -> int:
    """Return how many neighbours have all but a negligible share of the say."""
    shares = np.mean(says / says.sum(axis=1, keepdims=True), axis=0)
    return 1 + int(np.searchsorted(shares.cumsum(), 1 - _NEGLIGIBLE))


def _beyond_nearest(distances: Floats) -> Floats:
    nearest = distances[:, :1]
    # Where even the nearest is infinitely far, all are equally near.
    gaps = np.subtract(distances, nearest, out=np.zeros_like(distances), where=distances > nearest)
    return np.asarray(gaps)


def _faded(gaps: Floats, decay: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(-decay * gaps))
