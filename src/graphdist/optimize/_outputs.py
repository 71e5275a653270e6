"""What a run measures: the objectives and the limits, and their values in any form."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from graphdist._runtime.arguments import as_number
from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Row, brief, counted, suggestion
from graphdist._tables.cells import parse_number
from graphdist._tables.columns import Column
from graphdist._tables.frames import open_table
from graphdist._tables.rows import is_sequence, named_cells
from graphdist._tables.sources import read_cells, read_column
from graphdist._tables.table import Table

Direction = Literal["min", "max"]
Objectives = str | Iterable[str] | Mapping[str, str] | None
Constraints = Mapping[str, tuple[float | None, float | None]] | None

#: The name of the objective, if none is given.
UNNAMED = "value"

_DIRECTIONS: dict[str, Direction] = {
    "min": "min",
    "minimize": "min",
    "minimise": "min",
    "max": "max",
    "maximize": "max",
    "maximise": "max",
}


class OutputError(Problem, ValueError):
    """The values of some runs cannot be read."""


@dataclass(frozen=True)
class Outputs:
    """The outputs of a run. Arrays of them have a row per run and a column for each of `names`."""

    directions: dict[str, Direction]
    #: A side without a limit is infinite.
    limits: dict[str, tuple[float, float]]

    @classmethod
    def declared(cls, objectives: Objectives, constraints: Constraints) -> Self:
        """Return the outputs that a user's arguments describe."""
        if constraints is None:
            constraints = {}
        if not isinstance(constraints, Mapping):
            raise TypeError(
                "constraints must map each output to its (low, high), as in "
                f"{{'mass': (None, 1.8)}}, not {brief(constraints)}."
            )
        limits = {_as_name(name): _as_limits(name, pair) for name, pair in constraints.items()}
        return cls(_as_directions(objectives), limits)

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `declared`, as JSON data."""
        constraints = {
            name: [side if math.isfinite(side) else None for side in pair]
            for name, pair in self.limits.items()
        }
        return {"objectives": dict(self.directions), "constraints": constraints}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The objectives, and then the other outputs that have limits."""
        return tuple(dict.fromkeys([*self.directions, *self.limits]))

    def minimised(self, outputs: Floats) -> Floats:
        """Return the objectives, each with the sign that makes less better."""
        signs = [1.0 if way == "min" else -1.0 for way in self.directions.values()]
        return np.asarray(outputs[:, : len(signs)] * signs)

    def limited(self, outputs: Floats) -> Floats:
        """Return the outputs that have limits."""
        return outputs[:, [self.names.index(name) for name in self.limits]]

    def within_limits(self, outputs: Floats) -> Mask:
        """Say which runs keep to all limits."""
        lows, highs = np.reshape(list(self.limits.values()), (-1, 2)).T
        limited = self.limited(outputs)
        return np.asarray(((lows <= limited) & (limited <= highs)).all(axis=1))

    def read(self, given: Any, count: int) -> Floats:
        """Return the outputs of `count` runs, with NaN for each that failed."""
        if isinstance(given, float) and count == len(self.names) == 1:
            return np.array([[given if math.isfinite(given) else math.nan]])
        outputs = self._read(_unwrapped(given), count)
        if len(outputs) != count:
            raise OutputError(
                f"Got {counted(count, 'point')}, but values for {len(outputs):,}.",
                fix="Give each point a value, or None if its run failed.",
            )
        return outputs

    def read_beside_points(self, table: Table, columns: str | None) -> Floats:
        """Return the outputs from the table of the points: by name, or the only one's column."""
        if columns is None:
            return self._from_table(table, self.names)
        if len(self.names) > 1:
            raise OutputError(
                f"{brief(columns)} is one column, but the outputs are {brief(list(self.names))}.",
                fix="Give the columns those names, and leave the values out.",
            )
        return self._from_table(table, (columns,))

    def _read(self, given: Any, count: int) -> Floats:
        is_alone = len(self.names) == 1
        if getattr(given, "ndim", None) == 2 and not hasattr(given, "columns"):
            return self._from_rows(list(given))
        if hasattr(given, "columns") or getattr(getattr(given, "dtype", None), "names", None):
            return self._from_named(given)
        if (cells := named_cells(given)) is not None:
            is_labelled_column = is_alone and hasattr(given, "ndim") and self.names[0] not in cells
            if not is_labelled_column:
                return self._from_named({key: _unwrapped(cell) for key, cell in cells.items()})
        if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
            return self._from_rows([given])
        # A column of objects may hold dicts.
        is_typed = hasattr(given, "__array__") and str(getattr(given, "dtype", "")) != "object"
        if is_alone and is_typed:
            return _numbers(self.names[0], read_column(given))[:, None]
        rows = [_unwrapped(row) for row in given]
        if count == 1 and len(rows) == len(self.names) and all(map(_is_cell, rows)):
            rows = [rows]
        return self._from_rows(rows)

    def _from_rows(self, rows: list[Any]) -> Floats:
        if len(self.names) == 1 and all(map(_is_cell, rows)):
            return _numbers(self.names[0], read_cells(rows))[:, None]
        return self._from_named([self._by_name(row, at) for at, row in enumerate(rows)])

    def _by_name(self, row: Any, position: int) -> dict[str, Any]:
        if (named := named_cells(row)) is not None:
            return {key: _unwrapped(cell) for key, cell in named.items()}
        cells = [_unwrapped(cell) for cell in row] if is_sequence(row) else [row]
        if len(cells) == len(self.names):
            return dict(zip(self.names, cells, strict=True))
        if len(cells) == 1 and np.isnan(_numbers(self.names[0], read_cells(cells))[0]):
            return {}
        raise OutputError(
            Row(position),
            f": the values are {brief(row)}, but the outputs are {brief(list(self.names))}.",
            value=row,
            fix="Give a dict with those keys, or None for a run that failed.",
        )

    def _from_named(self, source: Any) -> Floats:
        table = open_table(source, self.names)
        takes_any_name = self.names == (UNNAMED,) and len(table.names) == 1
        return self._from_table(table, tuple(table.names) if takes_any_name else self.names)

    def _from_table(self, table: Table, names: tuple[str, ...]) -> Floats:
        outputs = np.full((len(table), len(names)), np.nan)
        present = [name for name in names if name in table]
        for name, column in table.read(present).items():
            outputs[:, names.index(name)] = _numbers(name, column)
        if len(present) < len(names) and table.names:
            # A run that failed need not list the outputs that it never got to.
            gaps = np.isnan(outputs[:, [names.index(name) for name in present]])
            if not gaps.any(axis=1).all():
                raise _missing(next(name for name in names if name not in table), table)
        return outputs


def _missing(name: str, table: Table) -> OutputError:
    fix = "Name the outputs in objectives= and constraints= as the values do."
    return OutputError(
        f"The output {brief(name)} is not among {brief(table.names)}."
        + suggestion(name, table.names),
        column=name,
        fix=fix,
    )


def measurements(column: Column) -> tuple[Floats, Mask]:
    """Return a column's numbers, with NaN for an empty or infinite cell, and which are words."""
    numbers = column.numbers().copy()
    is_word = np.zeros(len(numbers), dtype=bool)
    for row in np.flatnonzero(np.isinf(numbers)).tolist():  # What is no number reads as infinite.
        cell = column.cell(row)
        number = parse_number(cell) if isinstance(cell, str) else cell
        is_word[row] = not isinstance(number, int | float)
        # No variable takes an integer that a float would round, but a count of operations may.
        is_finite = isinstance(number, int | float) and abs(number) <= sys.float_info.max
        numbers[row] = number if is_finite else np.nan
    return numbers, is_word


def _numbers(name: str, column: Column) -> Floats:
    numbers, is_word = measurements(column)
    if is_word.any():
        row = int(is_word.argmax())
        raise OutputError(
            Row(row),
            f": {brief(name)} is {brief(column.cell(row))}, but it must be a number.",
            column=name,
            value=column.cell(row),
            fix="For a run that failed, give None or NaN.",
        )
    return numbers


def _is_cell(value: Any) -> bool:
    return not is_sequence(value) and named_cells(value) is None


def _unwrapped(value: Any) -> Any:
    """Return the cell of an array or a tensor without dimensions, and anything else as it is."""
    if isinstance(value, np.ndarray) and not value.ndim:
        return None if np.ma.is_masked(value) else value[()]
    is_tensor = getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic)
    return float(value) if is_tensor else value


def _as_name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"The name of an output must be a string, not {brief(name)}.")
    return str(name)


def _as_directions(objectives: Objectives) -> dict[str, Direction]:
    if objectives is None:
        return {UNNAMED: "min"}
    if isinstance(objectives, str):
        if objectives.lower() in _DIRECTIONS:
            return {UNNAMED: _DIRECTIONS[objectives.lower()]}
        objectives = [objectives]
    if not isinstance(objectives, Mapping | list | tuple):
        raise TypeError(
            f"objectives must map each output to 'min' or 'max', not {brief(objectives)}."
        )
    if not isinstance(objectives, Mapping):
        if any(_as_name(name).lower() in _DIRECTIONS for name in objectives):
            raise ValueError(
                f"objectives={brief(objectives)} lists directions. Name each output, as in "
                "{'cost': 'min', 'thrust': 'max'}."
            )
        objectives = dict.fromkeys(objectives, "min")
    if not objectives:
        raise ValueError("objectives must name at least one output.")
    directions = {}
    for name, way in objectives.items():
        if not isinstance(way, str) or way.lower() not in _DIRECTIONS:
            raise ValueError(
                f"The objective {brief(name)} must be 'min' or 'max', not {brief(way)}."
            )
        directions[_as_name(name)] = _DIRECTIONS[way.lower()]
    return directions


def _as_limits(name: str, pair: Any) -> tuple[float, float]:
    what = f"The limits of {brief(name)}"
    if not is_sequence(pair) or len(pair) != 2:
        raise TypeError(f"{what} must be (low, high), with None for no limit, not {brief(pair)}.")
    low, high = pair
    low = -math.inf if low is None else as_number(low, f"The lower limit of {brief(name)}")
    high = math.inf if high is None else as_number(high, f"The upper limit of {brief(name)}")
    if not low <= high or low == math.inf or high == -math.inf:
        raise ValueError(f"{what} are {brief(pair)}, and no value lies between them.")
    return low, high
