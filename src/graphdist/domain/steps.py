"""The values that a step leaves: an origin plus whole multiples of it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

_FLOAT32_ROUNDING = 2.0**-23
_MOST_SLACK = 1e-3  # In steps.


class Grid(NamedTuple):
    """An origin and a step, each one number or one for each point. A step of 0 admits anything."""

    origin: Any
    step: Any

    def holds(self, values: Any) -> Any:
        """Say which values are on the grid, as nearly as rounding, even to float32, lets them."""
        with np.errstate(all="ignore"):
            nearest = self.origin + np.rint((values - self.origin) / self.step) * self.step
            size = np.maximum(np.abs(values), np.abs(self.origin))
            # Whole numbers are not rounded.
            is_exact = (values % 1 == 0) & (nearest % 1 == 0)
            slack = np.minimum(_FLOAT32_ROUNDING * size, _MOST_SLACK * self.step)
            return (self.step == 0) | (np.abs(values - nearest) <= np.where(is_exact, 0, slack))

    def draw(self, low: Any, high: Any, count: int, random: np.random.Generator, near: Any) -> Any:
        """Return values from `low` to `high`: uniform ones, or those nearest to `near`.

        The result is NaN where the grid has no value in the range.
        """
        first = np.rint((low - self.origin) / self.step)
        first = first + (self._value(first) < low)
        last = np.rint((high - self.origin) / self.step)
        last = last - (self._value(last) > high)
        if near is None:
            multiples = first + np.floor(random.random(count) * (last - first + 1))
        else:
            multiples = np.rint((near - self.origin) / self.step)
        values = self._value(np.clip(multiples, first, last))
        has_room = (first <= last) & (self.step > 0)
        return np.where(has_room, values, np.nan)

    def _value(self, multiples: Any) -> Any:
        """Return values as short decimals: 0.3, and not 0.30000000000000004."""
        values = self.origin + multiples * self.step
        size = np.maximum(np.maximum(np.abs(values), np.abs(self.origin)), self.step)
        decimals = 13 - np.floor(np.log10(size))
        scale = 10.0**decimals
        short = np.rint(values * scale) / scale + 0.0  # Adding 0 turns -0 into 0.
        is_rounding = (decimals > 0) & (decimals <= 22) & (np.abs(short - values) <= 1e-15 * size)
        return np.where(is_rounding & (multiples != 0), short, values)
