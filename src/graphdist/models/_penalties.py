"""Tell the penalty that a tuner gives a crashed run from the tail of an honest target.

A tail thins out by steps that are modest beside its own spread. A penalty stands alone, orders of
magnitude past every score, and is mostly a number that a person or a type chose.
"""

import math

import numpy as np

from graphdist._runtime.arrays import Floats, Mask

# How many times the largest score's size a penalty is, at least...
_ANY_NUMBER = 1e4
_REPEATED_NUMBER = 200.0
_CHOSEN_NUMBER = 50.0
# ...or for all nines and the limit of a type, which hardly anything else ends at...
_KNOWN_CODE = 20.0
# ...and for the codes -999, -9999 and so on, where no score is negative.
_NEGATIVE_NINES = 5.0
# Smaller numbers are scores, however near to 0 the rest are: converged, or mere rounding.
_LEAST_PENALTY = 99.0
# Fewer scores than this show no scale.
_LEAST_SCORES = 4
# Penalties take a few values. More are the work of runs that diverged, which are a minority.
_MOST_VALUES = 3
_MOST_DIVERGED = 0.2
# A penalty that was added to the score differs by less than this share from row to row.
_ALIKE = 1e-3


def penalty_rows(targets: Floats) -> Mask:
    """Return the rows whose finite target is out of all proportion to the others."""
    sizes = np.sort(np.abs(targets))
    sizes = sizes[np.searchsorted(sizes, 0, side="right") :]
    # From the lowest jump up, so that -1e9 and 1e30 in one table are found together.
    for below in np.flatnonzero(sizes[1:] / _NEGATIVE_NINES >= sizes[:-1])[-100:]:
        beyond: Mask = np.abs(targets) > sizes[below]
        if _are_penalties(targets[beyond], targets[~beyond]):
            return beyond
    return np.zeros(len(targets), dtype=bool)


def measured_rows(values: Floats) -> Mask:
    """Say which values are finite, and not the penalty, such as 1e30, of a failed run."""
    real: Mask = np.isfinite(values)
    while real.any() and (penalties := penalty_rows(values[real])).any():
        real[real] = ~penalties
    return real


def _are_penalties(suspects: Floats, scores: Floats) -> bool:
    if len(scores) < _LEAST_SCORES or scores.min() == scores.max():
        return False
    nearest = float(suspects[np.abs(suspects).argmin()])
    if abs(nearest) < _LEAST_PENALTY:
        return False
    sizes = np.abs(scores[scores != 0])
    largest = float(sizes.max())
    jump = abs(nearest) / largest
    few_values = _count_values(suspects) <= _MOST_VALUES
    is_varied = len(np.unique(scores)) > len(scores) / 2

    # A chosen number among the scores is a timeout if they vary, and otherwise one of a series.
    if few_values and _looks_chosen(nearest) and (is_varied or not _looks_chosen(largest)):
        if nearest < 0 <= scores.min() and _is_nines(nearest):
            return jump >= _NEGATIVE_NINES
        is_code = _is_nines(nearest) or _is_limit(nearest)
        return jump >= (_KNOWN_CODE if is_code else _CHOSEN_NUMBER)
    is_repeated = np.count_nonzero(suspects == nearest) > 1
    if few_values and is_repeated and is_varied:
        return jump >= _REPEATED_NUMBER
    is_minority = len(suspects) <= _MOST_DIVERGED * (len(suspects) + len(scores))
    # Scores that spread over decades have wide gaps of their own.
    spread = largest / float(np.quantile(sizes, 0.25))
    return (few_values or is_minority) and jump >= max(_ANY_NUMBER, spread)


def _count_values(numbers: Floats) -> int:
    sizes = np.sort(np.abs(numbers))
    return 1 + int(np.count_nonzero(sizes[1:] * (1 - _ALIKE) > sizes[:-1]))


def _looks_chosen(number: float) -> bool:
    """Say whether a large number is all nines, one digit and zeros, or the limit of a type."""
    size = abs(number)
    if size < 999:
        return False
    is_round = math.isclose(float(f"{size:.0e}"), size, rel_tol=1e-4)  # A score may be added.
    return is_round or _is_limit(size) or _is_nines(size)


def _is_limit(number: float) -> bool:
    """Say whether a large number is a power of two, or just short of one."""
    size = abs(number)
    fraction, _ = math.frexp(size)
    return size >= 2**15 - 1 and not 0.5 < fraction < 1 - 2**-15 - 1e-9


def _is_nines(number: float) -> bool:
    return set(f"{abs(number):.15g}") <= {"9", "."}
