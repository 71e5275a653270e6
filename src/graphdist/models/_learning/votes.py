"""Turn the labels of a row's neighbours into probabilities, calibrated by leave-one-out."""

import math
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.models._learning.choices import Neighborhoods, most_neighbors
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
_ENOUGH_NEIGHBORS = 48
# Fewer rows with a copy than this say too little of how well copies agree.
_ENOUGH_COPIES = 20


class Vote(NamedTuple):
    """How neighbours vote. The default is the plain vote, in which all count alike.

    Each field has two values: for a new point, and for a query that repeats a training row. Copies
    may agree far better than neighbours do, as they must in a table that was oversampled.
    """

    #: A neighbour's say is ``exp(-decay * distance)``.
    decays: tuple[float, float] = (0.0, 0.0)
    #: The share of the probability that goes by the classes' frequencies instead.
    smoothings: tuple[float, float] = (0.0, 0.0)

    def probabilities(
        self, distances: Floats, codes: Indices, says: Floats, frequencies: Floats
    ) -> Floats:
        """Return rows by classes, from each neighbour's distance, class and say in a plain vote."""
        case = (distances[:, :1] == 0).astype(np.intp)
        if any(self.decays):
            says = says * _faded(_beyond_nearest(distances), np.take(self.decays, case))
        width = len(frequencies)
        # One count for all rows: each has a stretch of its own, with a cell per class.
        cells = codes + width * np.arange(len(codes))[:, None]
        votes = np.bincount(cells.ravel(), says.ravel(), width * len(cells)).reshape(-1, width)
        shares = votes / votes.sum(axis=1, keepdims=True)
        smoothing = np.take(self.smoothings, case)
        return np.asarray((1 - smoothing) * shares + smoothing * frequencies)


class _Fit(NamedTuple):
    """The vote for one case, and how many neighbours it needs."""

    decay: float
    smoothing: float
    needed: int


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
    most = count or max(_ENOUGH_NEIGHBORS, most_neighbors(len(index)))
    around = Neighborhoods.of(index, min(most, len(index) - 1), masses)
    unit = typical_distance(around.distances)
    is_copy = around.distances == 0
    others = around._replace(distances=np.where(is_copy, math.inf, around.distances))
    has_others = others.distances.min(axis=1) < math.inf
    new = _best_vote(others.take(has_others) if has_others.any() else around, codes, masses, unit)
    repeated = new
    if np.count_nonzero(is_copy[:, 0]) >= _ENOUGH_COPIES:
        repeated = _best_vote(around.take(is_copy[:, 0]), codes, masses, unit)
    vote = Vote((new.decay, repeated.decay), (new.smoothing, repeated.smoothing))
    return vote, count or max(new.needed, repeated.needed)


def _best_vote(around: Neighborhoods, codes: Indices, masses: Floats | None, unit: float) -> _Fit:
    gaps = _beyond_nearest(around.distances)
    says = np.ones_like(gaps) if masses is None else masses[around.neighbors]
    right_says = says * (codes[around.neighbors] == codes[around.rows, None])
    by_chance = class_frequencies(codes, masses)[codes[around.rows], None]
    evidence = effective_rows(len(around.rows), around.masses)

    def trial(decay: float) -> tuple[float, float, float]:
        """Return the least cost at this decay, the decay, and the smoothing that has that cost."""
        faded = _faded(gaps, decay / unit)
        right = np.einsum("ij,ij->i", faded, right_says) / np.einsum("ij,ij->i", faded, says)
        chances = (1 - _SMOOTHINGS) * right[:, None] + _SMOOTHINGS * by_chance
        log_losses = -np.average(np.log(chances), axis=0, weights=around.masses)
        priors = math.log(decay / _USUAL_DECAY) ** 2 - _SURPRISES * np.log(_SMOOTHINGS)
        costs = evidence * log_losses + priors
        return float(costs.min()), decay, float(_SMOOTHINGS[costs.argmin()])

    coarse = min(map(trial, _DECAYS))
    _, decay, _ = coarse
    _, decay, smoothing = min(coarse, trial(decay / math.sqrt(2)), trial(decay * math.sqrt(2)))
    decay *= _CAUTION / unit
    return _Fit(decay, smoothing, _needed(says * _faded(gaps, decay)))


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
    nearest = distances.min(axis=1, keepdims=True)
    # Where even the nearest is infinitely far, all are equally near.
    gaps = np.subtract(distances, nearest, out=np.zeros_like(distances), where=distances > nearest)
    return np.asarray(gaps)


def _faded(gaps: Floats, decay: float | Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(-decay * gaps))
