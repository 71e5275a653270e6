"""Put measured outputs on a scale that a Gaussian process can model."""

import numpy as np
from scipy.special import ndtri

from graphdist._runtime.arrays import Floats
from graphdist.models._learning.sampling import standardized
from graphdist.optimize._search.knobs import K


def normal_scores(values: Floats) -> Floats:
    """Return the standard normal quantile of each value's rank. Ties share their mean rank."""
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return np.asarray(ndtri(ranks / (2 * len(values))))


def for_minimising(values: Floats) -> Floats:
    """Return values in the same order, with mean 0 and variance 1, and the least ones stretched."""
    ranks = standardized(normal_scores(values))
    if K.transform == "rank":
        return ranks
    gaps = values / 2 - values.min() / 2
    if not gaps.any():
        return ranks
    knee = float(np.quantile(gaps[gaps > 0], K.q))
    logs = standardized(np.log(gaps + knee))
    return standardized(K.mix * logs + (1 - K.mix) * ranks)


class Tamed:
    """A rising map that is straight among the usual values, and logarithmic far from them."""

    def __init__(self, values: Floats) -> None:
        self._size = float(np.abs(values).max()) or 1.0  # Or differences could overflow.
        values = values / self._size
        self._middle = float(np.median(values))
        gaps = np.abs(values - self._middle)
        self._knee = 4 * float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        curved = np.arcsinh((values - self._middle) / self._knee)
        self._mean, self._unit = float(curved.mean()), float(curved.std()) or 1.0

    def __call__(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            curved = np.arcsinh((values / self._size - self._middle) / self._knee)
        return np.asarray((curved - self._mean) / self._unit)
