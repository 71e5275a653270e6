"""Turn other libraries' records into a dict of columns."""

import math
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._tables.cells import MAX_INTEGER
from graphdist._tables.levels import as_level
from graphdist.domain import EXC

Table = dict[str, NDArray[Any]]


def column(cells: Sequence[Any], *, none_is_level: bool = False) -> NDArray[Any]:
    """Return levels and EXC as an array, with the gaps spelt as `Domain.decode` spells them."""
    kinds = {type(cell) for cell in cells if cell is not EXC}
    if none_is_level or type(None) in kinds:
        return _objects(cells)
    fits_float = all(abs(cell) <= MAX_INTEGER for cell in cells if type(cell) is int)
    if kinds <= {int, float} and fits_float:
        return np.array([math.nan if cell is EXC else cell for cell in cells])
    return _objects([None if cell is EXC else cell for cell in cells])


def _objects(cells: Sequence[Any]) -> NDArray[Any]:
    # np.array would make a matrix of tuples that have one length.
    return np.fromiter(cells, dtype=object, count=len(cells))


def variable_columns(
    records: Sequence[Mapping[str, Any]],
    names: Iterable[str] = (),
    *,
    with_none: Container[str] = (),
) -> Table:
    """Return a column for each of the names and each further key of the records.

    `with_none` names the variables that have None as a level, even if no record shows it.
    """
    cells: dict[str, list[Any]] = {name: [EXC] * len(records) for name in names}
    for row, record in enumerate(records):
        for name, value in record.items():
            if name not in cells:
                cells[name] = [EXC] * len(records)
            cells[name][row] = as_level(value)
    return {name: column(values, none_is_level=name in with_none) for name, values in cells.items()}


def objective_columns(name: str, values: Sequence[Any], count: int) -> Table:
    """Return one column, or a numbered one for each of several objectives; None becomes NaN."""
    matrix = np.empty((len(values), count))
    for row, value in enumerate(values):
        # A crashed run has one number, or none, for all objectives.
        matrix[row] = math.nan if value is None else value
    names = [name] if count == 1 else [f"{name}_{i}" for i in range(count)]
    return dict(zip(names, matrix.T.copy(), strict=True))


def with_results(variables: Table, results: Table, prefix: str) -> Table:
    """Join the two. A variable keeps its name, and a result of the same name gets the prefix."""
    table = dict(variables)
    for name, values in results.items():
        free = name
        while free in table or (free != name and free in results):
            free = prefix + free
        if free != name:
            warnings.warn(
                f"A hyperparameter is called {name!r}, so that result is in the column {free!r}.",
                stacklevel=3,
            )
        table[free] = values
    return table
