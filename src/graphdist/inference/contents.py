"""Sort the cells of one table's column into numbers, words and empty cells."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist._tables.cells import MAX_MAGNITUDE, is_empty, is_none_text
from graphdist._tables.columns import Column, LabelColumn, NumberColumn

_TIMES = ("datetime", "timedelta")


@dataclass(frozen=True, eq=False)
class Contents:
    """One column of one table, with each view of it worked out only when asked for."""

    column: Column
    #: Whether the text "None" is an empty cell, as it is in a numeric variable, or a word.
    none_is_empty: bool = False

    @property
    def kind(self) -> str:
        """The type that the source gave the column, or "labels"."""
        return self.column.kind if isinstance(self.column, NumberColumn) else "labels"

    @cached_property
    def _factors(self) -> LabelColumn:
        return self.column.factorize() if isinstance(self.column, NumberColumn) else self.column

    @cached_property
    def _counts(self) -> Indices:
        codes = self._factors.codes
        return np.bincount(codes[codes >= 0], minlength=len(self._factors.labels))

    @cached_property
    def tally(self) -> list[tuple[Any, int]]:
        """Each distinct cell that is not empty, with its number of rows."""
        pairs = zip(self._factors.labels, self._counts.tolist(), strict=True)
        return [(label, count) for label, count in pairs if count and not is_empty(label)]

    @cached_property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return sum(count for _, count in self.tally)

    @cached_property
    def _label_numbers(self) -> Floats:
        labels = self._factors.labels
        numbers = self._factors.quantities().numbers
        for code in np.flatnonzero(np.isnan(numbers) | (numbers == 0) | (numbers == 1)).tolist():
            label = labels[code]
            if type(label) is bool or (is_none_text(label) and not self.none_is_empty):
                numbers[code] = math.inf
        return numbers

    @cached_property
    def times(self) -> int:
        """The number of cells that are dates or durations, or dates as ISO text."""
        if isinstance(self.column, NumberColumn):
            is_time = self.kind in ("datetime", "timedelta")
            return int(np.count_nonzero(~np.isnan(self.numbers))) if is_time else 0
        units = self.column.quantities().units
        return sum(int(self._counts[code]) for code, unit in units.items() if unit in _TIMES)

    @cached_property
    def numbers(self) -> Floats:
        """Each row as a number: NaN if it is empty, and infinite if it is no finite number."""
        if isinstance(self.column, LabelColumn):
            numbers: Floats = np.append(self._label_numbers, math.nan)[self.column.codes]
            return numbers
        if self.kind == "boolean":
            return np.where(np.isnan(self.column.values), math.nan, math.inf)
        return self.column.values

    @cached_property
    def words(self) -> list[tuple[Any, int]]:
        """The part of the tally that is no finite number."""
        codes = np.flatnonzero((np.abs(self._label_numbers) > MAX_MAGNITUDE) & (self._counts > 0))
        labels = map(self._factors.labels.__getitem__, codes.tolist())
        return list(zip(labels, self._counts[codes].tolist(), strict=True))
