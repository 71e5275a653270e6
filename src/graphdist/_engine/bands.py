"""Turn the discrete part of the distance into integer counts, which add and subtract exactly."""

import math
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


class Band(NamedTuple):
    """Amounts that are whole multiples of one unit, by their position in the caller's list."""

    unit: float
    counts: dict[int, int]


def sort_into_bands(amounts: Sequence[float], *, maximum: bool) -> tuple[list[Band], bool]:
    """Return bands that hold the amounts to rounding, and whether they need 64-bit counts.

    With `maximum` the amounts are compared and not added, so each band holds equal ones.
    """
    if maximum:
        return _bands_of_equals(enumerate(amounts)), False

    ascending = sorted(
        (amount, position)
        for position, amount in enumerate(amounts)
        if _NEGLIGIBLE < amount < _OVERWHELMING
    )
    wide = _wide_bands(ascending)
    # A band costs about as much as six features save by being narrow.
    narrow = _narrow_bands(ascending, most=len(wide) + min(len(ascending), 40) // 6)
    overwhelming = _bands_of_equals(pair for pair in enumerate(amounts) if pair[1] >= _OVERWHELMING)
    return (wide if narrow is None else narrow) + overwhelming, narrow is None


def _bands_of_equals(amounts: Iterable[tuple[int, float]]) -> list[Band]:
    bands: dict[tuple[float, int], Band] = {}
    for position, amount in amounts:
        unit = min(amount, _OVERWHELMING)
        # The second part of the key keeps a band's count from wrapping around.
        bands.setdefault((unit, position // _NARROW_TOTAL), Band(unit, {})).counts[position] = 1
    return list(bands.values())


def _wide_bands(ascending: list[tuple[float, int]]) -> list[Band]:
    runs: list[list[tuple[float, int]]] = []
    room = 0.0
    for amount, position in ascending:
        if amount > room:
            runs.append([])
            room = amount * _WIDE_SPREAD
        runs[-1].append((amount, position))
        room -= amount
    bands = []
    for run in runs:
        unit = math.ldexp(1, math.frexp(sum(amount for amount, _ in run))[1] - _WIDE_BITS)
        bands.append(Band(unit, {position: round(amount / unit) for amount, position in run}))
    return bands


def _narrow_bands(ascending: list[tuple[float, int]], most: int) -> list[Band] | None:
    """Find units that are simple fractions of the smallest amount, or give up."""
    bands: list[Band] = []
    left = np.array(ascending).reshape(-1, 2)
    while len(left):
        if len(bands) == most:
            return None
        smallest = left[0, 0]
        exact = np.minimum(left[:, 0], smallest * 2 * _NARROW_TOTAL) / smallest * _DIVISORS
        counts = np.rint(exact)
        fits = np.abs(exact - counts) <= 5e-16 * counts
        fits &= np.cumsum(counts * fits, axis=1) <= _NARROW_TOTAL
        best = int(fits.sum(axis=1).argmax())
        taken = fits[best]
        pairs = zip(left[taken, 1].tolist(), counts[best, taken].tolist(), strict=True)
        bands.append(Band(smallest / (best + 1), {int(i): int(count) for i, count in pairs}))
        left = left[~taken]
    return bands
