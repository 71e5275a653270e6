"""Turn the discrete part of the distance into integer counts, which add and subtract exactly."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

# Beyond these an amount decides nothing: the sum is unsafe with it, or it is lost in a safe sum.
_NEGLIGIBLE = 1e-250
_OVERWHELMING = 1e250

_NARROW_TOTAL = 2**16 - 1
_WIDE_BITS = 62
# The smallest amount of a wide band then keeps 51 bits, so its error is that of rounding.
_WIDE_SPREAD = 2**11
_DIVISORS = np.arange(1.0, 17.0)[:, None]
# A count is exact if it is off by no more than the rounding of a few operations.
_ROUNDING = 5e-16


class Band(NamedTuple):
    """Amounts that are whole multiples of one unit, by their position in the caller's list."""

    unit: float
    counts: dict[int, int]


class _Entry(NamedTuple):
    amount: float
    position: int


def sort_into_bands(
    amounts: Sequence[float], *, maximum: bool, even: bool
) -> tuple[list[Band], bool]:
    """Return bands that hold the amounts to rounding, and whether they need 64-bit counts.

    With `maximum` the amounts are compared and not added, so each band holds equal ones, and any
    count above 0 stands for the unit. With `even`, all counts are even.
    """
    step = 2 if even else 1
    entries = [_Entry(amount, position) for position, amount in enumerate(amounts)]
    if maximum:
        return _bands_of_equals(entries, step), False

    ascending = sorted(entry for entry in entries if _NEGLIGIBLE < entry.amount < _OVERWHELMING)
    overwhelming = [entry for entry in entries if entry.amount >= _OVERWHELMING]
    last_bands = _bands_of_equals(overwhelming, step)
    runs = _runs_of_similar(ascending)
    # A band costs about as much as six features save by being narrow.
    affordable = len(runs) + min(len(ascending), 40) // 6
    narrow = _narrow_bands(ascending, step, affordable)
    if narrow is None:
        return [_wide_band(run, step) for run in runs] + last_bands, True
    return narrow + last_bands, False


def _bands_of_equals(entries: Iterable[_Entry], step: int) -> list[Band]:
    """Return a band for each amount, the largest first."""
    bands: dict[tuple[float, int], Band] = {}
    for amount, position in sorted(entries, reverse=True):
        # Twice the largest float is infinite, while 0 times infinity would be NaN.
        is_infinite = amount == math.inf
        unit = sys.float_info.max if is_infinite else min(amount, _OVERWHELMING)
        # The second part of the key keeps a band's count from wrapping around.
        key = (unit, position // (_NARROW_TOTAL // 2))
        band = bands.setdefault(key, Band(unit, {}))
        band.counts[position] = 2 if is_infinite else step
    return list(bands.values())


def _runs_of_similar(ascending: list[_Entry]) -> list[list[_Entry]]:
    """Return the amounts of each wide band."""
    runs: list[list[_Entry]] = []
    room = 0.0
    for entry in ascending:
        if entry.amount > room:
            runs.append([])
            room = entry.amount * _WIDE_SPREAD
        runs[-1].append(entry)
        room -= entry.amount
    return runs


def _wide_band(run: list[_Entry], step: int) -> Band:
    _, total_bits = math.frexp(sum(entry.amount for entry in run))
    unit = math.ldexp(1, total_bits - _WIDE_BITS)
    return Band(unit, {position: step * round(amount / unit / step) for amount, position in run})


def _narrow_bands(ascending: list[_Entry], step: int, most: int) -> list[Band] | None:
    """Find units that are simple fractions of the smallest amount, or give up past `most` bands."""
    bands: list[Band] = []
    amounts = np.array([entry.amount for entry in ascending])
    positions = np.array([entry.position for entry in ascending])
    while len(amounts):
        if len(bands) == most:
            return None
        smallest = float(amounts[0])
        # A row for each divisor. An amount that is far too large is cut, lest its ratio overflow.
        ratios = np.minimum(amounts, smallest * 2 * _NARROW_TOTAL) / smallest
        exact = ratios * _DIVISORS
        counts = np.rint(exact)
        fits = np.abs(exact - counts) <= _ROUNDING * counts
        fits &= np.cumsum(counts * fits, axis=1) <= _NARROW_TOTAL // step
        best = int(fits.sum(axis=1).argmax())
        taken = fits[best]
        unit = smallest / (best + 1) / step
        whole_counts = step * counts[best, taken].astype(np.int64)
        pairs = zip(positions[taken].tolist(), whole_counts.tolist(), strict=True)
        bands.append(Band(unit, dict(pairs)))
        amounts, positions = amounts[~taken], positions[~taken]
    return bands
