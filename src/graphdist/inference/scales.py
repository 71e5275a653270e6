"""The type, the range and the scale of a column of numbers."""

import math

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables.cells import MAX_INTEGER
from graphdist._tables.levels import float32_twin
from graphdist.inference.contents import Contents
from graphdist.inference.drafts import Draft
from graphdist.inference.searches import was_searched_on_log_scale

# A short calculation leaves a result within this many units in the last place of the true one.
ROUNDING_UNITS = 8
# A setting with fewer different values may come from a grid.
_LEAST_DRAWS = 10


def numeric_draft(contents: Contents, *, is_setting: bool, is_time: bool = False) -> Draft:
    """Return the variable of a column that holds at least one number."""
    ranked = contents.ranked
    # Adding 0 turns -0 into 0.
    low = float(ranked[0]) + 0.0
    high = float(ranked[-1]) + 0.0
    is_time = is_time or contents.is_time
    whole = not is_time and are_whole(ranked)
    log = not is_time and _has_log_scale(ranked, is_setting=is_setting)
    typical = _median(ranked, log=log)
    if not whole and not is_time and _is_rounding_noise(ranked, low, high):
        # A range from 0 keeps the noise as small in a distance as it is in the number.
        low, high = min(low, 0.0), max(high, 0.0)
    if not whole and not is_time and _is_what_cancelling_leaves(ranked, low, high):
        high, log = 1.0, False
    arguments = {"low": low, "high": high, "log": log}
    if contents.has_units and "datetime" in contents.units:
        arguments["dates"] = True
    has_gaps = len(ranked) < contents.length
    return Draft(contents, "integer" if whole else "real", arguments, typical, has_gaps)


def are_whole(ranked: Floats) -> bool:
    """Whether sorted numbers are all integers that a float holds exactly."""
    low, high = float(ranked[0]), float(ranked[-1])
    if not (low.is_integer() and high.is_integer() and max(-low, high) <= MAX_INTEGER):
        return False
    return bool((ranked == np.floor(ranked)).all())


def _median(ranked: Floats, *, log: bool) -> float:
    below = float(ranked[(len(ranked) - 1) // 2])
    above = float(ranked[len(ranked) // 2])
    if below == above:
        return below + 0.0
    return math.sqrt(below) * math.sqrt(above) if log else (below + above) / 2


def _is_rounding_noise(ranked: Floats, low: float, high: float) -> bool:
    """Whether the numbers are one number, apart from rounding in float64 or in float32."""
    size = max(-low, high)
    width = high - low
    if not 0 < width <= ROUNDING_UNITS * size * float(np.finfo(np.float32).eps):
        return False
    if width <= ROUNDING_UNITS * math.ulp(size):
        return True
    if float32_twin(low) == high or float32_twin(high) == low:
        return True
    # Large float32 numbers are coarse, and may differ in their last places on purpose.
    return size < 2**16 and bool((ranked.astype(np.float32) == ranked).all())


def _is_what_cancelling_leaves(ranked: Floats, low: float, high: float) -> bool:
    """Whether the numbers are 0 but for rounding, as 0.1 + 0.2 - 0.3 is.

    Such a residue is a few last places of an ordinary number. A measured tiny one has more digits.
    """
    return max(-low, high) < 1e-13 and are_whole(ranked * 2.0**60)


def _has_log_scale(ranked: Floats, *, is_setting: bool) -> bool:
    low, high = float(ranked[0]), float(ranked[-1])
    if low <= 0 or high < 10 * low:
        return False
    if ranked[ranked.searchsorted(low, "right")] == high:  # Two values fit any scale.
        return False
    if not is_setting:
        return _is_spread_over_decades(ranked)
    # A tuner that returns to a bound or to a value shows nothing new of its scale.
    values, counts = np.unique(ranked, return_counts=True)
    if was_searched_on_log_scale(values):
        return True
    # But where it has few values to choose from, even draws repeat them too.
    is_grid = len(values) < _LEAST_DRAWS or bool(np.median(counts) > 1)
    return (is_grid or are_whole(values)) and _is_spread_over_decades(ranked)


def _is_spread_over_decades(ranked: Floats) -> bool:
    """Whether sorted numbers lie evenly on a log scale, beyond doubt, and not on a linear one."""
    low, high = float(ranked[0]), float(ranked[-1])
    count = len(ranked)
    width = math.log(high) - math.log(low)
    mean_log = float(np.log(ranked).sum()) / count
    # The log-likelihood ratio of a log-uniform law to a uniform one.
    evidence = count * (math.log(high - low) - math.log(width) - mean_log)
    if evidence < (3 if high >= 1000 * low else 10):
        return False
    # Values that merely crowd towards zero are lopsided on both scales, and stay linear.
    off_centre_log = abs((mean_log - math.log(low)) / width - 0.5)
    off_centre = abs(float(((ranked - low) / (high - low)).sum()) / count - 0.5)
    return off_centre_log < off_centre / 2


def zero_means_off(contents: Contents, *, is_setting: bool) -> bool:
    """Whether 0 stands apart from numbers spread over decades, as a weight decay's does."""
    ranked = contents.ranked
    if ranked[0] != 0 or ranked[-1] == 0 or contents.is_time:
        return False
    positive = ranked[ranked.searchsorted(0, "right") :]
    # In counts and in rounded measurements, 0 is just the step before the first, second and third.
    steps = positive[0] * np.array([2, 3])
    nearest = positive.take(positive.searchsorted(steps * (1 - 1e-9)), mode="clip")
    if (np.abs(nearest - steps) <= 1e-9 * steps).all():
        return False
    if not _has_log_scale(positive, is_setting=is_setting):
        return False
    is_fine_grained = not are_whole(positive) and positive[-1] >= 1000 * positive[0]
    return is_setting or is_fine_grained or _fills_its_decades(positive)


def _fills_its_decades(ranked: Floats) -> bool:
    """Whether each third of a log scale is well used. Skewed amounts bunch up on one."""
    cuts = np.geomspace(ranked[0], ranked[-1], 4)[1:-1]
    sizes = np.diff([0, *ranked.searchsorted(cuts), len(ranked)])
    return bool(sizes.min() >= len(ranked) / 5)
