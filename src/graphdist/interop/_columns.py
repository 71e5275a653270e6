"""Turn other libraries' values into levels, and their records into a dict of columns."""

import math
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._tables.cells import MAX_INTEGER, plain
from graphdist._tables.levels import is_level
from graphdist.domain import EXC

Table = dict[str, NDArray[Any]]


def as_level(value: Any) -> Any:
    """Return a choice as a level: a plain scalar as it is, and anything else as text.

    The text is the same in every process, and the same for a tuple and for the list that JSON
    makes of it, so that an object, its file and its logs agree.
    """
    level = plain(value)
    # NaN is plainly None, but as a choice it must stay apart from None.
    is_scalar = is_level(level) and type(level) is not tuple
    return level if is_scalar and (level is not None or value is None) else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_text, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{_text(k)}: {_text(v)}" for k, v in value.items())) + "}"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(_text, value))) + "}"
    if isinstance(value, Enum):
        return value.name
    if isinstance(name := getattr(value, "__name__", None), str):
        return name
    text = repr(value)
    # The default repr holds a memory address.
    return type(value).__name__ if text == object.__repr__(value) else text


def column(cells: Sequence[Any], *, none_is_level: bool = False) -> NDArray[Any]:
    """Return levels and EXC as an array, with the gaps spelt as `Domain.decode` spells them."""
    kinds = {type(cell) for cell in cells if cell is not EXC}
    if none_is_level or type(None) in kinds:
        return np.array(cells, dtype=object)
    if kinds <= {int, float} and all(
        abs(cell) <= MAX_INTEGER for cell in cells if type(cell) is int
    ):
        return np.array([math.nan if cell is EXC else cell for cell in cells])
    return np.array([None if cell is EXC else cell for cell in cells], dtype=object)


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
