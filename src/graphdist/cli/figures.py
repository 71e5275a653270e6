"""Tell from its numbers whether a column was set by hand, drawn at random or measured."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables.frames import open_table

if TYPE_CHECKING:
    import pandas as pd

# People choose round numbers, but a measurement is round now and then too.
_ROUND_SHARE = 0.8
_LEAST_VALUES = 4
# More values than this repeat because a measurement is coarse, or a search has a step.
_MOST_LEVELS = 12
_MOST_DECIMALS = 6


def numbers_of(cells: pd.Series) -> Floats:
    """Return each cell's number, or NaN. Of a text such as "1.2 GB", it is the leading one."""
    numbers = open_table({"cells": cells}).read()["cells"].numbers().copy()
    is_text = np.isinf(numbers)
    leading = cells[is_text].astype(str).str.extract(r"^(\d+\.?\d*)", expand=False)
    numbers[is_text] = leading.astype(float)
    return numbers


@dataclass(frozen=True)
class Figures:
    """The numbers in a column. One that mostly holds labels has none."""

    numbers: Floats

    @classmethod
    def of(cls, cells: pd.Series) -> Figures:
        """Return the figures in some cells."""
        numbers = numbers_of(cells)
        numbers = numbers[np.isfinite(numbers)]
        are_labels = 2 * len(numbers) <= cells.count() or cells.dtype.kind == "b"
        return cls(numbers[:0] if are_labels else numbers)

    def __bool__(self) -> bool:
        return bool(len(self.numbers))

    @property
    def values(self) -> Floats:
        """The distinct numbers, in order."""
        return np.unique(self.numbers)

    @property
    def repeat(self) -> bool:
        """People set the same value again and again, and seldom measure it twice."""
        return len(self.values) <= min(len(self.numbers) / 2, _MOST_LEVELS)

    @property
    def are_round(self) -> bool:
        """Whether they are such as 0.003, 175 and 64."""
        return bool(np.mean([_is_round(value) for value in self.values.tolist()]) >= _ROUND_SHARE)

    @property
    def are_whole(self) -> bool:
        return bool((self.numbers == self.numbers.round()).all())

    @property
    def are_crowded(self) -> bool:
        """Whether they take a good share of the values that their last digit allows."""
        values = self.values
        fitting = (at for at in range(_MOST_DECIMALS) if (values == values.round(at)).all())
        decimals = next(fitting, _MOST_DECIMALS)
        return bool(np.ptp(values) < 3 * len(values) / 10**decimals)

    @property
    def are_counts(self) -> bool:
        """Whether they are whole numbers that lie close together."""
        return self.are_whole and self.are_crowded

    @property
    def are_free(self) -> bool:
        """Whether they vary as only drawn or measured numbers do."""
        is_varied = len(self.values) >= _LEAST_VALUES and not self.repeat
        return is_varied and not self.are_round and not self.are_counts

    @property
    def are_evenly_spaced(self) -> bool:
        steps = np.diff(self.values)
        return np.allclose(steps, steps[0], rtol=0.05, atol=0)

    @property
    def are_by_hand(self) -> bool:
        """Whether someone chose a few values from a range that has many."""
        is_few = len(self.values) > 1 and (self.repeat or self.are_round)
        return is_few and not self.are_counts

    @property
    def evenness(self) -> float:
        """The log odds that they fill a range evenly, as drawn ones do, against a bell's shape.

        Each may hold on a straight or a logarithmic scale, with any location and any width.
        """
        count = len(self.numbers)
        scales = [(self.numbers / np.abs(self.numbers).max(), 0.0)]
        if (self.numbers > 0).all():
            logs = np.log(scales[0][0])
            scales.append((logs, -float(logs.sum())))
        half = (count - 1) / 2
        even, bell = [], []
        for numbers, stretch in scales:
            even.append(stretch - 2 * half * np.log(np.ptp(numbers)))
            bell.append(stretch - half * np.log(math.pi * count * numbers.var()))
        even_factor = -math.log(count * (count - 1))
        bell_factor = math.lgamma(half) - math.log(4 * count) / 2
        return float(max(even) + even_factor - max(bell) - bell_factor)


def _is_round(value: float) -> bool:
    digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
    is_power_of_two = math.frexp(abs(value))[0] == 0.5
    return len(digits) <= 1 or is_power_of_two or value % 5 == 0 or digits[1:] == "5"
