"""The checked data of one study: both views, the outcome and the covariates, row by row."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.wording import brief, counted
from graphdist._tables.columns import Column
from graphdist._tables.frames import open_table
from graphdist._tables.matrices import has_named_columns, is_whole_table, row_index
from graphdist._tables.rows import is_sequence
from graphdist._tables.sources import read_column
from graphdist.interactions.covariates import check_covariate
from graphdist.interactions.inputs import column_names
from graphdist.interactions.views import check_rows, is_pair

UNNAMED = "x0"  # What a table calls its first column, if it has no names.


@dataclass(frozen=True, eq=False)
class Study:
    """The variables of G and M in the trees' order, the outcome as numbers, and the covariates."""

    values: Floats
    y: Floats
    covariates: Mapping[str, Column]

    def __post_init__(self) -> None:
        for name, column in self.covariates.items():
            check_covariate(name, column)

    def take(self, rows: Indices) -> "Study":
        covariates = {name: column.take(rows) for name, column in self.covariates.items()}
        return Study(self.values[rows], self.y[rows], covariates)

    def fingerprint(self) -> int:
        """Return a checksum of the variables and the outcome, to know the same samples again."""
        return zlib.crc32(self.y.tobytes(), zlib.crc32(self.values.tobytes()))


def names_in(X: Any, covariates: Any) -> list[str] | None:
    """Return the columns of X that ``covariates`` names, or None if it holds data of its own."""
    if isinstance(covariates, str):
        names = [covariates]
    elif isinstance(covariates, list | tuple) and all(isinstance(c, str) for c in covariates):
        names = list(covariates)
    else:
        return None
    first = X[0] if is_pair(X) else X
    table = open_table(first)
    has_all = table.named and all(name in table for name in names)
    if len(names) == len(table) and not has_all:
        return None  # A label for each sample.
    if names and (is_pair(X) or not table.named):
        raise ValueError(
            f"covariates lists {brief(names)}, which are not one label for each of the "
            f"{len(table):,} samples. To name columns, X must be one table with named columns."
        )
    return names


def split_off(X: Any, names: Sequence[str]) -> tuple[Any, dict[str, Column]]:
    """Return a table without some of its columns, and those columns."""
    if not names:
        return X, {}
    table = open_table(X)
    covariates = table.read(names)
    rest = [name for name in table.names if name not in covariates]
    if row_index(X) is not None:
        # A frame keeps its index, which y is checked against.
        return X.loc[:, [name not in covariates for name in table.names]], covariates
    return table.read(rest), covariates


def read_covariates(
    covariates: Any, X: Any, n_samples: int, expected: Sequence[str] | None = None
) -> dict[str, Column]:
    """Return the columns of a table, or one column. Those of a fit are ``expected``."""
    if is_whole_table(covariates):
        cells = _read_table(covariates, expected)
    elif is_sequence(covariates) or hasattr(covariates, "__array__"):
        name = getattr(covariates, "name", None) or UNNAMED
        cells = _by_position({str(name): read_column(covariates)}, expected)
    else:
        raise TypeError(
            "covariates must be a table, one column, or the names of columns of X; got "
            f"{brief(covariates)}."
        )
    for column in cells.values():
        check_rows(covariates, "covariates", len(column), X, n_samples)
    return cells


def _read_table(covariates: Any, expected: Sequence[str] | None) -> dict[str, Column]:
    table = open_table(covariates)
    is_named = has_named_columns(covariates) and column_names(covariates) is not None
    if expected is not None and is_named and expected[0] not in (UNNAMED, "0"):
        return table.read(expected)
    return _by_position(table.read(), expected)


def _by_position(cells: dict[str, Column], expected: Sequence[str] | None) -> dict[str, Column]:
    if expected is None:
        return cells
    if len(cells) != len(expected):
        raise ValueError(
            f"covariates has {counted(len(cells), 'column')}, but the model was fitted with "
            f"{len(expected)}: {brief(list(expected))}."
        )
    return dict(zip(expected, cells.values(), strict=True))
