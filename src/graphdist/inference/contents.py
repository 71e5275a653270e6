"""Sort the cells of a column, from all its tables, into numbers, words and empty cells."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.wording import Row
from graphdist._tables import spellings
from graphdist._tables.cells import (
    MAX_MAGNITUDE,
    is_empty,
    is_missing_word,
    is_none_text,
    parse_boolean,
)
from graphdist._tables.columns import Column, LabelColumn, NumberColumn
from graphdist._tables.levels import Level, as_level, level_key
from graphdist._tables.quantities import Quantities
from graphdist.domain import Variable

#: Distinct cells, each with its number of rows.
Tally = list[tuple[Level, int]]

# Where the numbers of a sorted column start and stop, and where its empty cells start.
_LIMITS = np.array([-MAX_MAGNITUDE, np.nextafter(MAX_MAGNITUDE, math.inf), math.nan])
_LEADING_ZERO = re.compile(f"\n *{spellings.CODE} *\n")


class Labels:
    """The distinct cells of one table's column. A *word* is a cell that is no finite number."""

    def __init__(self, column: LabelColumn) -> None:
        self.column = column
        self.labels = column.labels
        # The code of a null cell is -1.
        self.counts: Indices = np.bincount(
            np.add(column.codes, 1, dtype=np.intp), minlength=len(self.labels) + 1
        )[1:]

    @cached_property
    def quantities(self) -> Quantities:
        return self.column.quantities()

    @cached_property
    def numbers(self) -> Floats:
        """Each label as a number: NaN if it is empty, and infinite if it is a word."""
        numbers = self.quantities.numbers.copy()
        for code in ((numbers == 0) | (numbers == 1)).nonzero()[0].tolist():
            if type(self.labels[code]) is bool:
                numbers[code] = math.inf
        return numbers

    def where(self, chosen: Mask) -> Iterator[tuple[Any, int]]:
        """Yield each chosen label that occurs, with its number of rows."""
        codes = (chosen & (self.counts > 0)).nonzero()[0]
        labels = [self.labels[code] for code in codes.tolist()]
        return zip(labels, self.counts[codes].tolist(), strict=True)

    @cached_property
    def words(self) -> list[tuple[Any, int]]:
        return list(self.where(np.abs(self.numbers) > MAX_MAGNITUDE))

    @cached_property
    def blanks(self) -> list[tuple[Any, int]]:
        """The labels that are empty in a numeric variable, such as NA and None."""
        return list(self.where(np.isnan(self.numbers)))


class Contents:
    """One column, with each view of it worked out only when asked for.

    `gap_words` are those, such as NA, that the table uses for an empty cell even among labels.
    """

    def __init__(self, name: str, columns: Sequence[Column]) -> None:
        self.name = name
        self.columns = columns
        self.length = sum(map(len, columns))
        self.gap_words: Collection[str] = ()
        self._labels = [
            Labels(column.factorize()) if _has_labels(column) else None for column in columns
        ]
        #: The columns that hold anything but numbers.
        self.labelled = [labels for labels in self._labels if labels is not None]

    @cached_property
    def numbers_by_table(self) -> list[Floats]:
        """Each row as a number: NaN if it is empty, and infinite if it is a word."""
        return [
            column.numbers() if labels is None else labels.column.by_row(labels.numbers)
            for column, labels in zip(self.columns, self._labels, strict=True)
        ]

    @cached_property
    def _sorted(self) -> tuple[Floats, int]:
        only_labels = len(self.labelled) == len(self.columns)
        if only_labels and not any(np.isfinite(part.numbers).any() for part in self.labelled):
            return np.empty(0), sum(count for _, count in self.words)
        numbers = np.concatenate(self.numbers_by_table)
        numbers.sort()
        start, stop, filled = numbers.searchsorted(_LIMITS).tolist()
        return numbers[start:stop], filled - (stop - start)

    @property
    def ranked(self) -> Floats:
        """The finite numbers, in increasing order."""
        return self._sorted[0]

    @property
    def word_count(self) -> int:
        """The number of cells that hold a word."""
        return self._sorted[1]

    @cached_property
    def distinct_numbers(self) -> int:
        ranked = self.ranked
        return int(np.count_nonzero(ranked[1:] != ranked[:-1])) + 1 if len(ranked) else 0

    @cached_property
    def words(self) -> Tally:
        """The cells that are no finite number."""
        words: list[tuple[Any, int]] = []
        for column, labels in zip(self.columns, self._labels, strict=True):
            if labels is None:
                numbers = column.numbers()
                words += [(odd, 1) for odd in numbers[np.abs(numbers) > MAX_MAGNITUDE].tolist()]
            else:
                words += labels.words
        return _merged(words)

    @cached_property
    def tallies(self) -> list[Tally]:
        """For each table, the cells that are not empty in a variable of levels."""
        tallies = []
        for column, known in zip(self.columns, self._labels, strict=True):
            labels = known or Labels(column.factorize())
            pairs = zip(labels.labels, labels.counts.tolist(), strict=True)
            tallies.append(_merged(pair for pair in pairs if pair[1] and not self._is_gap(pair[0])))
        return tallies

    def _is_gap(self, label: object) -> bool:
        return is_empty(label) or (type(label) is str and label.strip() in self.gap_words)

    def marks_of_gaps(self) -> set[str]:
        """Return the words such as NA that stand among numbers, booleans or dates here."""
        blanks = [label for labels in self.labelled for label, _ in labels.blanks]
        marks = {label.strip() for label in blanks if is_missing_word(label)}
        if not marks or any(column.categorical for column in self.columns):
            return set()
        are_numbers = self.word_count < len(self.ranked)
        are_booleans = self.word_count > 0 and all(is_boolean(word) for word, _ in self.words)
        return marks if are_numbers or are_booleans else set()

    @cached_property
    def none_texts(self) -> int:
        """The number of cells that hold the text None."""
        blanks = (pair for labels in self.labelled for pair in labels.blanks)
        return sum(count for label, count in blanks if is_none_text(label))

    @property
    def says_excluded(self) -> bool:
        return any(column.says_excluded for column in self.columns)

    @cached_property
    def units(self) -> dict[str | None, int]:
        """How many numbers other than 0 have each unit: "datetime", "timedelta", "%" and so on."""
        units: dict[str | None, int] = {}
        for column, labels in zip(self.columns, self._labels, strict=True):
            if labels is None:
                plain = int(np.count_nonzero(np.abs(column.numbers()) > 0))
            else:
                is_plain = np.isfinite(labels.numbers) & (labels.numbers != 0)
                for code, unit in labels.quantities.units.items():
                    is_plain[code] = False
                    units[unit] = units.get(unit, 0) + int(labels.counts[code])
                plain = int(labels.counts[is_plain].sum())
            units[column.unit] = units.get(column.unit, 0) + plain
        return {unit: count for unit, count in units.items() if count}

    @cached_property
    def has_units(self) -> bool:
        in_text = any(labels.quantities.units for labels in self.labelled)
        return in_text or any(column.unit for column in self.columns)

    @property
    def is_time(self) -> bool:
        return self.has_units and not self.units.keys().isdisjoint(("datetime", "timedelta"))

    @cached_property
    def ambiguous(self) -> dict[str, str]:
        """The texts that are meant as quantities but cannot be read, each with the reason."""
        return {
            labels.labels[code]: reason
            for labels in self.labelled
            for code, reason in labels.quantities.ambiguous.items()
            if labels.counts[code]
        }

    def has_leading_zeros(self) -> bool:
        """Whether some number is written like 007, which makes it a code."""
        for labels in self.labelled:
            numbers = labels.numbers
            is_whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
            texts = [label for label, _ in labels.where(is_whole) if type(label) is str]
            if _LEADING_ZERO.search("\n".join(["", *texts, ""])):
                return True
        return False

    def first_of(self, cells: Collection[Level]) -> tuple[Row, Any]:
        """Return the first row that holds one of these cells, and the cell."""
        keys = set(map(level_key, cells))
        for table, column in enumerate(self.columns):
            labels = column.factorize()
            is_wanted = [level_key(as_level(label)) in keys for label in labels.labels]
            rows = np.array([*is_wanted, False])[labels.codes].nonzero()[0]
            if len(rows):
                row = int(rows[0])
                return Row(row, table if len(self.columns) > 1 else None), column.cell(row)
        raise LookupError(cells)

    def read_by(self, variable: Variable) -> list[Floats]:
        """Return each table's rows as a variable reads them."""
        pairs = zip(self.columns, self._labels, strict=True)
        return [variable.read(labels.column if labels else column, {}) for column, labels in pairs]


def is_boolean(label: object) -> bool:
    """Whether a cell is True or False, also as text."""
    return type(label) is bool or (type(label) is str and parse_boolean(label) is not None)


def _has_labels(column: Column) -> bool:
    return not isinstance(column, NumberColumn) or column.kind == "boolean"


def _merged(pairs: Iterable[tuple[Any, int]]) -> Tally:
    """Return cells as levels, with one entry for the objects that are the same level."""
    merged: dict[Hashable, tuple[Level, int]] = {}
    for label, count in pairs:
        level = label if type(label) is str else as_level(label)
        key = level_key(level)
        if key in merged:
            count += merged[key][1]
        merged[key] = level, count
    return list(merged.values())
