"""Read the column that `predict` learns, as numbers or as labels."""

from __future__ import annotations

import argparse
import math
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.wording import Option, brief, suggestion
from graphdist._tables import spellings
from graphdist._tables.columns import LabelColumn
from graphdist._tables.frames import open_table
from graphdist._tables.levels import Level, as_level
from graphdist.cli.wording import CommandWording
from graphdist.files.request import selected

if TYPE_CHECKING:
    import pandas as pd


class Targets(NamedTuple):
    """The rows that have a target, and their numbers or labels."""

    usable: Mask
    y: Floats | LabelColumn

    @property
    def are_labels(self) -> bool:
        return isinstance(self.y, LabelColumn)


def target_name(frame: pd.DataFrame, args: argparse.Namespace) -> str:
    """Return the one column that --target names, as the table spells it."""
    names = [str(name) for name in frame.columns]
    found = selected(names, [args.target])
    if len(found) != 1:
        hint = suggestion(args.target, names)
        raise ValueError(
            f"--target names {args.target!r}, which is not a column of {args.table}.{hint}"
        )
    return found.pop()


def read_targets(frame: pd.DataFrame, name: str, args: argparse.Namespace) -> Targets:
    """Return a table's targets, or raise `ValueError` at the first that cannot be learned."""
    from graphdist.optimize._states import states_of

    table = open_table(frame)
    column = table.read([name])[name]
    labels = column.factorize()
    if _holds_labels(labels, name, frame, args):
        infinite = [
            code for code, label in enumerate(labels.labels) if label in (math.inf, -math.inf)
        ]
        usable = ~labels.empty() & ~np.isin(labels.codes, infinite)
        targets = _as_classes(labels, usable)
    else:
        numbers = column.numbers()
        usable = np.isfinite(numbers) & ~states_of(table).unfinished
        targets = Targets(usable, numbers[usable])

    if not usable.any():
        raise ValueError(f"{args.table} has no row with a value of {name!r}.")
    if not (usable.all() or args.skip_missing):
        raise ValueError(
            f"{args.table}:{frame.index[usable.argmin()]}: {name!r} is empty or infinite, or is "
            f"that of a pruned or unfinished run, as in {(~usable).sum():,} of {len(usable):,} "
            "rows. --skip-missing leaves such rows out."
        )
    return targets


def _holds_labels(
    column: LabelColumn, name: str, frame: pd.DataFrame, args: argparse.Namespace
) -> bool:
    """Tell labels from numbers, and refuse numbers with a stray word."""
    if args.classify or column.categorical:
        return True
    numbers = column.quantities().numbers
    is_word = np.array([type(label) not in (int, float) for label in column.labels], dtype=bool)
    is_boolean = np.array([type(label) is bool for label in column.labels], dtype=bool)
    is_stray = (is_word & np.isinf(numbers)) | is_boolean
    is_number = np.isfinite(numbers) & ~is_boolean
    if not is_stray.any():
        return any(map(_is_code, column.labels))

    # The last entry is for the code -1, an empty cell.
    strays = np.append(is_stray, False)[column.codes]
    numeric = np.append(is_number, False)[column.codes]
    # Most runs may have failed, but then in few ways.
    is_varied = is_number.sum() > max(is_stray.sum(), 2)
    if numeric.sum() < strays.sum() and not is_varied:
        return True
    row = int(strays.argmax())
    cell = column.cell(row)
    as_empty = CommandWording().option(Option("na_values", [cell]))
    raise ValueError(
        f"{args.table}:{frame.index[row]}: {name!r} holds numbers, but this cell is {brief(cell)}. "
        f"Correct it, or leave such rows out with {as_empty} --skip-missing."
    )


def _is_code(label: object) -> bool:
    return type(label) is str and re.fullmatch(spellings.CODE, label) is not None


def _as_classes(column: LabelColumn, usable: Mask) -> Targets:
    used, codes = np.unique(column.codes[usable], return_inverse=True)
    levels = [_as_class(column.labels[code]) for code in used.tolist()]
    return Targets(usable, LabelColumn(codes, levels, categorical=True))


def _as_class(label: object) -> Level:
    """Return a label as a level. A gap has turned the whole numbers of its column into floats."""
    return int(label) if type(label) is float and label.is_integer() else as_level(label)
