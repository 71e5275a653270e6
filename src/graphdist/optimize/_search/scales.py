"""Put measured outputs on a scale that a Gaussian process can model."""

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.models._learning.sampling import standardized

# The first rows are spread over the space. Later ones crowd around the best, and shrink every gap.
_SPREAD_ROWS = 12
_KNEE = 0.2
_FINE_QUANTILE = 0.15


def typical_gap(values: Floats) -> float:
    """Return how far a fairly good random point's value is from the best, or 0 if all are equal."""
    gaps = values / 2 - values.min() / 2  # Halved, or they could overflow.
    positive = np.sort(gaps[gaps > 0])
    if not len(positive):
        return 0.0
    first = np.sort(gaps[:_SPREAD_ROWS])
    # The first rows of an old table may be its best, or its worst.
    least, greatest = positive[len(positive) // 10], positive[len(positive) // 2] / _KNEE
    return 2 * min(max(float(first[int(0.4 * len(first))]), float(least)), float(greatest))


def for_minimising(values: Floats, *, fine: bool) -> Floats:
    """Return standardised values on a scale that is straight near the least, then logarithmic.

    A `fine` one tells the best few values apart, however close they are beside the others.
    """
    values = values / (np.abs(values).max() or 1.0)
    gaps = values - values.min()
    knee = _KNEE * typical_gap(values) or 1.0
    if fine and gaps.any():
        positive = np.sort(gaps[gaps > 0])
        knee = min(knee, float(positive[int(_FINE_QUANTILE * len(positive))]))
    return standardized(np.log(gaps + knee))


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
