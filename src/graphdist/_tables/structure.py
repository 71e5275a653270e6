"""Cells with structure: each fold splits one column into several, and joins them again.

A part may have a fold of its own, so a list of folds is applied in order, and undone in reverse.
`join` takes one row's value of each part, with `EXC` for an empty one, and gives `EXC` for a cell
that is empty.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.wording import Row, brief, counted
from graphdist._tables import spellings
from graphdist._tables.cells import (
    EXC,
    is_empty,
    is_missing_word,
    is_none_text,
    plain,
)
from graphdist._tables.columns import Column, LabelColumn, NumberColumn
from graphdist._tables.levels import Level, LevelIndex, is_level, level_key
from graphdist._tables.literals import parse_literal, parse_numbers
from graphdist._tables.names import misspelling_of
from graphdist._tables.sources import read_cells
from graphdist._tables.table import RecordTable, misspelt_key

MAX_ITEMS = 1000


def as_fields(label: Any) -> Mapping[Any, Any] | None:
    """Return a plain cell as a dict if it is one, also as text."""
    value = parse_literal(label) if type(label) is str else label
    return value if isinstance(value, Mapping) else None


def as_items(label: Any) -> tuple[int | float, ...] | None:
    """Return a plain cell as a list of numbers if it is one, also as text in brackets."""
    value = plain(parse_literal(label)) if type(label) is str else label
    is_list = type(value) is tuple and all(type(item) in (int, float) for item in value)
    return value if is_list else None


@dataclass(frozen=True)
class Fields:
    """A column of dicts: a part for each key, as in ``net.dropout``. Other keys are ignored.

    Examples
    --------
    >>> Fields("net", ["dropout", "width"]).parts
    ('net.dropout', 'net.width')
    """

    name: str
    keys: Sequence[str]

    def __post_init__(self) -> None:
        keys = _listed(self, "keys", self.keys)
        if not all(isinstance(key, str) for key in keys):
            _refuse(self, f"keys must be text, got {brief(keys)}.")
        object.__setattr__(self, "keys", keys)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return tuple(f"{self.name}.{key}" for key in self.keys)

    def records(self, column: LabelColumn) -> RecordTable:
        """Return a table with a row for each of the column's labels."""
        records = []
        for code, label in enumerate(column.labels):
            fields = as_fields(label)
            if fields is None and not _is_gap(label):
                _refuse_cell(self.name, column, code, "it must be a dict.")
            records.append(fields or {})
        return RecordTable(records)

    def split(self, column: Column) -> dict[str, Column]:
        labels = column.factorize()
        records = self.records(labels)
        self._refuse_misspelt_keys(records, labels)
        by_key = records.read(self.keys)
        parts = [_for_rows(part, labels) for part in by_key.values()]
        return dict(zip(self.parts, parts, strict=True))

    def _refuse_misspelt_keys(self, records: RecordTable, column: LabelColumn) -> None:
        for key in set(records.names).difference(self.keys):
            meant = misspelling_of(key, self.keys)
            if meant is not None and not records.side_by_side(key, meant):
                rows = np.flatnonzero(np.isin(column.codes, records.rows_with(key)))
                if len(rows):
                    raise misspelt_key(int(rows[0]), key, f"{self.name}.{meant}")

    def join(self, values: Sequence[Any]) -> Any:
        pairs = zip(self.keys, values, strict=True)
        return {key: value for key, value in pairs if value is not EXC} or EXC


@dataclass(frozen=True)
class Items:
    """A column of lists of up to `length` numbers: a part for the length, and for each position.

    Examples
    --------
    >>> Items("sizes", 2).parts
    ('sizes.length', 'sizes.0', 'sizes.1')
    """

    name: str
    length: int

    def __post_init__(self) -> None:
        _check_name(self)
        if type(self.length) is not int or not 0 <= self.length <= MAX_ITEMS:
            _refuse(self, f"length must be from 0 to {MAX_ITEMS}, got {brief(self.length)}.")

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return tuple(f"{self.name}.{part}" for part in ("length", *range(self.length)))

    def split(self, column: Column) -> dict[str, Column]:
        labels = column.factorize()
        records = []
        for code, label in enumerate(labels.labels):
            items = self._items(labels, code, label)
            cells = () if items is None else (len(items), *items)
            records.append(dict(zip(self.parts, cells, strict=False)))
        by_name = RecordTable(records).read(self.parts)
        return {name: _for_rows(part, labels) for name, part in by_name.items()}

    def _items(self, column: LabelColumn, code: int, label: Any) -> tuple[Any, ...] | None:
        if _is_gap(label):
            return None
        items = as_items(label)
        if items is None and type(label) in (str, int, float):  # As in 64,32, or just 64.
            items = parse_numbers(str(label))
        if items is None:
            _refuse_cell(self.name, column, code, "it must be a list of numbers.")
        elif len(items) > self.length:
            room = counted(self.length, "number")
            fix = "Infer the domain from these rows too."
            _refuse_cell(self.name, column, code, f"the domain has room for {room}.", fix)
        return items

    def join(self, values: Sequence[Any]) -> Any:
        length, *items = values
        if length is EXC:
            return EXC
        return tuple(item for item in items if item is not EXC)


@dataclass(frozen=True)
class NumberOrWord:
    """A column of numbers and keywords: a part that says which it is, and one for the number.

    The number keeps the column's name. A keyword may be None, or a number such as 0 for "off".

    Examples
    --------
    >>> fold = NumberOrWord("gamma", ["scale", None])
    >>> fold.parts, fold.kinds
    (('gamma.kind', 'gamma'), ('scale', 'None', 'number'))
    """

    name: str
    words: Sequence[Level]

    def __post_init__(self) -> None:
        words = tuple(map(plain, _listed(self, "words", self.words)))
        if not all(map(is_level, words)):
            _refuse(self, f"words must be levels, got {brief(words)}.")
        object.__setattr__(self, "words", words)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return f"{self.name}.kind", self.name

    @cached_property
    def kinds(self) -> tuple[Level, ...]:
        """The levels of the first part: one for each word, and last the one for any number."""
        # As a level, None would be taken for an empty cell.
        words = [spellings.NONE if word is None else word for word in self.words]
        return *words, "a number" if "number" in words else "number"

    def split(self, column: Column) -> dict[str, Column]:
        is_boolean = isinstance(column, NumberColumn) and column.kind == "boolean"
        if isinstance(column, NumberColumn) and not is_boolean:
            numbers = column.values.copy()
            kinds = list(self.kinds)
            codes = np.where(np.isnan(numbers), -1, len(self.words))
        else:
            numbers, kinds, codes = self._split_labels(column.factorize())
        for code, word in enumerate(self.words):
            if type(word) is int or type(word) is float:
                codes[numbers == word] = code
            if word is None and column.nones is not None:
                codes[column.nones] = code
        numbers[codes != len(self.words)] = np.nan
        excluded = column.says_excluded
        kind = LabelColumn(codes, kinds, categorical=True, marked_excluded=excluded)
        number = NumberColumn(numbers, "real", marked_excluded=excluded)
        return dict(zip(self.parts, (kind, number), strict=True))

    def _split_labels(self, column: LabelColumn) -> tuple[Any, list[Level], Any]:
        quantities = column.quantities()
        index = LevelIndex(self.words)
        kinds = list(self.kinds)
        codes = np.full(len(column.labels) + 1, len(self.words))
        codes[-1] = -1
        numbers = np.append(quantities.numbers, np.nan)
        for position, label in enumerate(column.labels):
            is_number = np.isfinite(numbers[position]) and type(label) is not bool
            if is_number or position in quantities.ambiguous:
                continue
            numbers[position] = np.nan
            if (code := index.find(label)) is not None:
                codes[position] = code
            elif is_empty(label) or is_missing_word(label):
                codes[position] = -1
            else:  # A new keyword, which the variable takes or refuses like any new level.
                codes[position] = len(kinds)
                kinds.append(label)
        return numbers[column.codes], kinds, codes[column.codes]

    @cached_property
    def _words_by_kind(self) -> dict[Any, Level]:
        return dict(zip(map(level_key, self.kinds), self.words, strict=False))

    def join(self, values: Sequence[Any]) -> Any:
        kind, number = values
        if kind == self.kinds[-1]:
            return number
        return self._words_by_kind.get(level_key(kind), kind)


Fold = Fields | Items | NumberOrWord


def _is_gap(label: Any) -> bool:
    return is_empty(label) or is_missing_word(label) or is_none_text(label)


def _for_rows(by_label: Column, column: LabelColumn) -> Column:
    """Return a part with a cell for each row, from one with a cell for each label."""
    part = by_label.take(column.codes) if len(by_label) else read_cells([None] * len(column))
    part.marked_excluded |= column.says_excluded
    return part


def _refuse_cell(name: str, column: LabelColumn, code: int, reason: str, fix: str = "") -> None:
    rows = np.flatnonzero(column.codes == code)
    if len(rows):  # A label may have no row.
        cell = column.labels[code]
        cause = f": {name!r} is {brief(cell)}, but {reason}"
        raise InvalidPointError(Row(int(rows[0])), cause, column=name, value=cell, fix=fix)


def _listed(fold: Fold, what: str, given: Any) -> tuple[Any, ...]:
    _check_name(fold)
    if not isinstance(given, list | tuple) or not given:
        _refuse(fold, f"{what} must be a list of one or more, got {brief(given)}.")
    return tuple(given)


def _check_name(fold: Fold) -> None:
    if not isinstance(fold.name, str) or not fold.name:
        _refuse(fold, "the name must be a string, and not empty.")


def _refuse(fold: Fold, reason: str) -> NoReturn:
    raise DomainError(f"{type(fold).__name__} {brief(fold.name)}: {reason}")
