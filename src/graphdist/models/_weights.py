"""Read `sample_weight`, and hide the rows of weight 0 from inference."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Row, brief
from graphdist._tables.frames import lone_columns, open_table
from graphdist._tables.rows import is_sequence
from graphdist._tables.sources import read_column
from graphdist._tables.table import Present, Table
from graphdist.domain import Points


class WeightError(Problem, ValueError):
    """These are no weights for the rows."""


def read_weights(sample_weight: Any) -> Floats | None:
    """Return a copy of the weights, which are finite, not negative, and not all 0."""
    if sample_weight is None:
        return None
    if hasattr(sample_weight, "__array__"):
        is_column = np.asanyarray(sample_weight).ndim == 1
    else:
        is_column = is_sequence(sample_weight)
    if not is_column:
        raise WeightError(
            f"sample_weight must hold one number for each row, but is {brief(sample_weight)}."
        )
    column = read_column(sample_weight)
    weights = np.array(column.numbers())
    faulty = ~np.isfinite(weights) | (weights < 0)
    if faulty.any():
        row = int(faulty.argmax())
        raise WeightError(
            "sample_weight must hold finite numbers that are not negative, but ",
            Row(row),
            f" is {brief(column.cell(row))}.",
            value=column.cell(row),
            fix="A weight of 0 leaves a row out.",
        )
    if len(weights) and not weights.any():
        raise WeightError("sample_weight is zero in every row, so nothing is left to fit.")
    return weights


def check_length(weights: Floats | None, rows: int) -> None:
    """Refuse weights that are not one to a row."""
    if weights is not None and len(weights) != rows:
        raise WeightError(f"X has {rows:,} rows, but sample_weight has {len(weights):,}.")


def rows_that_count(X: Any, weights: Floats | None) -> Any:
    """Return a table without its rows of weight 0, whose values must not set any scale."""
    if weights is None or weights.all() or isinstance(X, Points | Iterator):
        return X
    [lone] = lone_columns([X])
    table = open_table(lone)
    check_length(weights, len(table))
    return _SomeRows(table, np.flatnonzero(weights))


class _SomeRows(Table):
    def __init__(self, table: Table, rows: Indices) -> None:
        self.names, self.named, self.sparse = table.names, table.named, table.sparse
        self._table = table
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return name in self._table

    def present(self, names: Collection[str]) -> Iterator[Present]:
        for name, column in self._table.read(list(names)).items():
            yield name, None, column.take(self._rows)

    def repeats(self) -> dict[str, str]:
        return self._table.repeats()
