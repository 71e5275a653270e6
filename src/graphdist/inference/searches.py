"""The scale on which a tuner searched a setting, from the values that it tried.

A tuner draws some values evenly on its scale, and crowds the others around its best one. So they
lie evenly on neither scale, and the question is on which one such a mixture fits them better.
"""

import math

import numpy as np

from graphdist._runtime.arrays import Floats

# The mixtures: where on the scale the crowd is, how wide it is, and the share of even draws.
_CENTRES = np.linspace(0, 1, 21)[:, None, None, None]
_WIDTHS = np.array([0.01, 0.03, 0.1, 0.3])[:, None, None]
_EVEN_SHARES = np.array([0.15, 0.4, 0.8])[:, None]
# The log of the odds that a log scale needs.
_LEAST_EVIDENCE = 2
_MOST_VALUES = 200


def was_searched_on_log_scale(values: Floats) -> bool:
    """Whether sorted, distinct, positive numbers look like a search of their logarithm."""
    low, high = float(values[0]), float(values[-1])
    inner = values[1:-1]
    inner = inner[:: len(inner) // _MOST_VALUES + 1]
    logs = np.log(inner)
    log_width = math.log(high) - math.log(low)
    on_log_scale = _fit((logs - math.log(low)) / log_width)
    on_linear_scale = _fit((inner - low) / (high - low))
    # Each density is per unit of its own scale, and this puts the two in the same unit.
    stretch = len(inner) * (math.log(high - low) - math.log(log_width)) - float(logs.sum())
    return on_log_scale + stretch - on_linear_scale > _LEAST_EVIDENCE


def _fit(places: Floats) -> float:
    """Return the log of the likelihood of places in [0, 1], summed over the mixtures."""
    area = _WIDTHS * (2 - np.exp(-_CENTRES / _WIDTHS) - np.exp((_CENTRES - 1) / _WIDTHS))
    crowd = np.exp(-np.abs(places - _CENTRES) / _WIDTHS) / area
    densities = _EVEN_SHARES + (1 - _EVEN_SHARES) * crowd
    return float(np.logaddexp.reduce(np.log(densities).sum(axis=-1), axis=None))
