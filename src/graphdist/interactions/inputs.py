"""Turn users' tables into what the method takes: matrices of finite numbers, and rows of labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NoReturn, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Row, brief
from graphdist._tables.cells import is_empty, plain
from graphdist._tables.columns import Column
from graphdist._tables.frames import open_table
from graphdist._tables.matrices import has_named_columns, is_plain_numbers, row_index
from graphdist._tables.sources import read_column


def _given_names(keys: Sequence[str] | None) -> tuple[str, ...] | None:
    """Return an axis's keys, unless they just count: from 0, and again from 0 after a concat."""
    if keys is None:
        return None
    for before, key in pairwise(["-1", *keys]):
        if key not in ("0", str(int(before) + 1)):
            return tuple(keys)
    return None


def column_keys(table: Any) -> list[str] | None:
    """Return what a table calls its columns, repeats and mere numbers included."""
    if not has_named_columns(table):
        return None
    opened = open_table(table)
    repeats = opened.repeats()
    return [repeats.get(name, name) for name in opened.names]


def column_names(table: Any) -> tuple[str, ...] | None:
    return _given_names(column_keys(table))


def row_names(table: Any) -> tuple[str, ...] | None:
    index = row_index(table)
    return None if index is None else _given_names([str(key) for key in index])


def label_rows(table: Any, missing: Collection[str]) -> list[list[str | None]]:
    """Return a table's labels as text, with None for each that is missing."""
    if has_named_columns(table):
        opened = open_table(table)
        columns = opened.read().values()
        table = [[column.cell(row) for column in columns] for row in range(len(opened))]
    if isinstance(missing, str):
        missing = [missing]
    placeholders = {_label(word) for word in missing}
    rows = []
    for row in table:
        if isinstance(row, str) or not isinstance(row, Iterable):
            raise ValueError(
                f"Labels must form a table, but one row is just {brief(row)}. If it is a whole "
                'lineage, split it first, as with .str.split(";").'
            )
        labels = map(_label, row)
        rows.append([None if label in placeholders else label for label in labels])
    return rows


def _label(cell: Any) -> str | None:
    label = plain(cell)
    if is_empty(label):
        return None
    if isinstance(label, float) and label.is_integer():  # pandas' integers beside a gap.
        label = int(label)
    return str(label).strip()


def as_matrix(table: Any, what: str, min_samples: int = 2) -> Floats:
    """Return a table's numbers, or say where one is missing."""
    # scikit-learn words what is wrong with a sparse matrix or with an array's shape.
    if is_plain_numbers(table) or issparse(table):
        numbers = table
    else:
        numbers = _read_numbers(open_table(table).read(), what)
    values: Floats = check_array(
        numbers, dtype=np.float64, ensure_all_finite=False, ensure_min_samples=min_samples
    )
    gaps = ~np.isfinite(values)
    if gaps.any():
        row, at = np.argwhere(gaps)[0].tolist()
        names = column_names(table)
        raise InvalidPointError(
            f"{what} holds NaN or infinity in {gaps.sum()} of its cells, first in ",
            Row(row),
            f", column {brief(names[at] if names else at)}.",
            column=names[at] if names else None,
            fix="Impute them or drop them.",
        )
    return values


def as_vector(source: Any, what: str) -> Floats:
    """Return the finite numbers of a column, or of a table of one column."""
    if is_plain_numbers(source):
        numbers = source
    elif has_named_columns(source) or np.asarray(source).ndim != 1:
        numbers = as_matrix(source, what, min_samples=1)
    else:
        numbers = _read_numbers({what: read_column(source)}, what)[:, 0]
    values = check_array(numbers, dtype=np.float64, ensure_2d=False, input_name=what)
    vector: Floats = column_or_1d(values, warn=True)
    return vector


def _read_numbers(columns: Mapping[str, Column], what: str) -> Floats:
    numbers = {name: column.numbers() for name, column in columns.items()}
    others = [name for name in columns if _first_word(columns[name], numbers[name]) is not None]
    if others:
        cell = _first_word(columns[others[0]], numbers[others[0]])
        _refuse_columns(what, others, cell)
    return np.array(list(numbers.values())).T


def _first_word(column: Column, numbers: Floats) -> object:
    """Return the first cell that is no number at all, or None. Infinity is reported later."""
    for row in np.flatnonzero(np.isinf(numbers)).tolist():
        cell = column.cell(row)
        if not isinstance(cell, float):
            return cell
    return None


def _refuse_columns(what: str, names: list[str], cell: object) -> NoReturn:
    cause = f"{what} has columns that are not numbers: {names[:5]}."
    if not isinstance(cell, str):
        # scikit-learn expects this type and these words of its estimators.
        raise TypeError(
            f"{cause} Each cell of the argument must be a string or a number, not {brief(cell)}."
        )
    raise InvalidPointError(
        cause,
        column=names[0],
        value=cell,
        fix="Sample names belong in the index, as with read_csv(..., index_col=0); drop or encode "
        "anything else.",
    )


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Centres and scales columns, dividing by N. A constant column becomes zero."""

    mean: Floats
    inverse_scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        size = np.maximum(np.abs(values).max(axis=0), np.finfo(np.float64).tiny)
        unit = values / size  # Squares of the values themselves could overflow or vanish.
        varies = np.ptp(unit, axis=0) > 8 * np.finfo(np.float64).eps
        inverse = np.divide(1, unit.std(axis=0) * size, out=np.zeros_like(size), where=varies)
        return cls(unit.mean(axis=0) * size, inverse)

    def __call__(self, values: Floats) -> Floats:
        return (values - self.mean) * self.inverse_scale
