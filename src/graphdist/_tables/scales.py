"""A column's scale of measurement by its type alone, as R reads a data frame."""

import enum
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option, Row, brief
from graphdist._tables.cells import (
    MAX_MAGNITUDE,
    UNREADABLE,
    is_empty,
    is_missing_word,
    parse_boolean,
    parse_number,
)
from graphdist._tables.columns import Column, LabelColumn, NumberColumn
from graphdist._tables.levels import Level, LevelIndex, as_level, level_key, merged_order


class Scale(enum.Enum):
    """What the values of a `Measured` column are."""

    #: Numbers, or the ranks of ordered levels.
    INTERVAL = enum.auto()
    #: The codes of labels.
    NOMINAL = enum.auto()
    #: 1 for True and 0 for False.
    LOGICAL = enum.auto()


class Measured(NamedTuple):
    """One column of several tables, end to end. NaN is an empty cell."""

    name: str
    scale: Scale
    values: Floats


def measure(name: str, parts: Sequence[Column]) -> Measured:
    """Return the parts that some tables have of one column, on one scale."""
    if any(part.order is not None for part in parts):
        return Measured(name, Scale.INTERVAL, _ranks(name, parts))
    if not any(part.categorical for part in parts):
        truths = _joined([_truths(part) for part in parts])
        if truths is not None:
            return Measured(name, Scale.LOGICAL, truths)
        numbers = _joined([_numbers(name, part) for part in parts])
        if numbers is not None:
            too_large = np.abs(numbers) > MAX_MAGNITUDE
            _refuse_cells(name, parts, too_large, "leaves the column no finite range")
            return Measured(name, Scale.INTERVAL, numbers)
    return Measured(name, Scale.NOMINAL, _codes(parts))


def _joined(parts: list[Floats | None]) -> Floats | None:
    readable = [part for part in parts if part is not None]
    return np.concatenate(readable) if len(readable) == len(parts) else None


def _used_labels(column: LabelColumn) -> dict[int, Any]:
    """Return the labels that some row has and that are not empty, by position."""
    has_rows = np.zeros(len(column.labels) + 1, bool)
    has_rows[column.codes] = True
    used = {}
    for position in np.flatnonzero(has_rows[:-1]).tolist():
        label = column.labels[position]
        # A category that is spelt NA was declared, so it is a level.
        is_missing = is_missing_word(label) and not column.categorical
        if not is_empty(label) and not is_missing:
            used[position] = label
    return used


def _truths(column: Column) -> Floats | None:
    """Return a column of booleans as 0 and 1, or None if it holds anything else."""
    if isinstance(column, NumberColumn):
        return column.values if column.kind == "boolean" or column.empty().all() else None
    by_label = np.full(len(column.labels), np.nan)
    for position, label in _used_labels(column).items():
        truth = parse_boolean(label) if isinstance(label, str) else label
        if not isinstance(truth, bool):
            return None
        by_label[position] = truth
    return column.by_row(by_label)


def _numbers(name: str, column: Column) -> Floats | None:
    """Return a column of quantities as numbers, or None if it holds a word or an object."""
    if isinstance(column, NumberColumn):
        return column.values
    quantities = column.quantities()
    by_label = quantities.numbers
    ambiguous = []
    for position, label in _used_labels(column).items():
        if by_label[position] != UNREADABLE:
            continue
        number = parse_number(label) if isinstance(label, str) else label
        if position in quantities.ambiguous:
            ambiguous.append(position)
        elif isinstance(number, int | float):  # Infinite, or an integer that a float must round.
            by_label[position] = number if abs(number) <= MAX_MAGNITUDE else math.inf
        else:
            return None
    if ambiguous:
        label = column.labels[ambiguous[0]]
        raise InvalidPointError(
            f"{brief(label)} in {brief(name)} {quantities.ambiguous[ambiguous[0]]}.",
            column=name,
            value=label,
            fix=_how_to_mend(name),
        )
    return column.by_row(by_label)


def _ranks(name: str, parts: Sequence[Column]) -> Floats:
    order = merged_order(part.order for part in parts if part.order is not None)
    if order is None:
        raise InvalidPointError(
            f"The tables do not agree on the order of the levels of {brief(name)}.",
            column=name,
            fix="Give the column the same ordered categories in both.",
        )
    index = LevelIndex(order)
    by_part = []
    for part in parts:
        column = part.factorize()
        by_part.append(column.by_row([index.read(label, None) for label in column.labels]))
    ranks = np.concatenate(by_part)
    _refuse_cells(name, parts, ranks == UNREADABLE, "has no rank among the ordered levels")
    return ranks


def _codes(parts: Sequence[Column]) -> Floats:
    """Return a code for each cell. A level has one code, though two tables may spell it apart."""
    levels: list[Level] = []
    codes: dict[Hashable, int] = {}
    by_part = []
    for part in parts:
        column = part.factorize()
        earlier = LevelIndex(levels.copy())
        by_label = np.full(len(column.labels), np.nan)
        for position, label in _used_labels(column).items():
            level = as_level(label)
            code = earlier.find(level) if earlier.levels else None
            if code is None:
                code = codes.setdefault(level_key(level), len(levels))
            if code == len(levels):
                levels.append(level)
            by_label[position] = code
        by_part.append(column.by_row(by_label))
    return np.concatenate(by_part)


def _refuse_cells(name: str, parts: Sequence[Column], faulty: Mask, fault: str) -> None:
    """Refuse the first faulty cell of the parts, if there is one."""
    if not faulty.any():
        return
    position = int(faulty.argmax())
    for table, part in enumerate(parts):
        if position < len(part):
            cell = part.cell(position)
            raise InvalidPointError(
                Row(position, table if len(parts) > 1 else None),
                f": {brief(name)} is {brief(cell)}, which {fault}.",
                column=name,
                value=cell,
                fix=_how_to_mend(name),
            )
        position -= len(part)


def _how_to_mend(name: str) -> Message:
    return Message("Mend the column, or leave it out with ", Option("ignore", [name]), ".")
