"""Sort the cells of one table's column into numbers, words and empty cells."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphdist.domain.cells import (
    MAX_INTEGER,
    MAX_MAGNITUDE,
    Floats,
    Indices,
    is_empty,
    read_number,
)
from graphdist.domain.tables import Column, LabelColumn, NumberColumn


@dataclass(frozen=True, eq=False)
class Contents:
    """One column of one table, with each view of it worked out only when asked for."""

    column: Column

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
        return _read_numbers(self._factors.labels)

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


def _read_numbers(labels: list[Any]) -> Floats:
    try:
        # Numbers beside "EXC" arrive as text, one label per row; float() alone reads them quickly.
        if "_" not in "".join(labels):
            texts = labels.copy()
            for blank in ("", "EXC"):
                if blank in texts:
                    texts[texts.index(blank)] = "nan"
            numbers = np.fromiter(map(float, texts), np.float64, len(labels))
            if not (np.abs(numbers) >= MAX_INTEGER).any():
                return numbers
    except (TypeError, ValueError):
        pass
    return np.array([math.inf if type(label) is bool else read_number(label) for label in labels])
