"""Turn values into the coordinates that a distance compares, and back.

They are the same but for two things: a log variable has logarithms, and an unknown cell of a
variable that can also be excluded has a stand-in, since NaN says "excluded" there.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables.cells import UNREADABLE
from graphdist._tables.levels import label_code
from graphdist.domain.formulas.evaluation import ROUNDING, evaluate
from graphdist.domain.graph import RoleGraph, Rule

_FEW_CELLS = 2**14
# How far a stand-in is from the typical value, in diameters: about 0.05, and no ratio of small
# numbers, so that no real value is there.
_LIFT = 1 / (2 * math.pi**2)
_LEAST_DEPTH = 2.0


class _Governed(NamedTuple):
    """The variables that one condition includes, and that have a stand-in."""

    when: Rule
    columns: list[int]


class Coordinates:
    """The map between the values and the coordinates of one domain, both with a row per variable.

    `range_of(column)` gives the ends of a variable's universal set, as values.
    """

    def __init__(
        self, graph: RoleGraph, strict: bool, range_of: Callable[[int], tuple[float, float]]
    ) -> None:
        self.graph = graph
        self.strict = strict
        self.log_columns = graph.log_columns
        #: Below its floor, a log variable's curve is mirrored, which orders 0 and negatives too.
        self.floors = np.zeros((len(self.log_columns), 1))
        if not strict:
            self.floors[:, 0] = [_floor(*range_of(column)) for column in self.log_columns.tolist()]

        self.stand_ins: dict[int, float] = {}
        governed: dict[str, _Governed] = {}
        for column, variable in enumerate(graph.variables):
            when = graph.rules[column].when
            if when and variable.unknown is not None:
                stand_in = self._stand_in(column, range_of)
                if stand_in is not None:
                    self.stand_ins[column] = stand_in
                    governed.setdefault(when.text, _Governed(when, [])).columns.append(column)
        self._governed = list(governed.values())
        #: Which variables are never excluded, since their empty cells are unknown.
        self.unknown_if_empty: Mask = np.array(
            [v.unknown is not None and v.when is None for v in graph.variables]
        )

    def _stand_in(
        self, column: int, range_of: Callable[[int], tuple[float, float]]
    ) -> float | None:
        variable = self.graph.variables[column]
        if variable.typical is None:
            return label_code("\0unknown")
        typical, low, high = variable.typical, *range_of(column)
        if variable.log:
            typical, low, high = (math.log(max(x, math.ulp(0.0))) for x in (typical, low, high))
        lift = _LIFT * (high - low if 0 < high - low < math.inf else 1.0)
        if lift < 2**20 * math.ulp(typical):
            return None  # The floats are too few here to spare one, so the cell is excluded.
        return typical - lift if typical + lift > high else typical + lift

    def unknown_columns(self, values: Floats) -> list[int]:
        """Return the variables that are unknown at the one point of some values."""
        unexplained = [column for column, cells in self._unexplained(values).items() if cells[0]]
        unruled = np.flatnonzero(np.isnan(values[:, 0]) & self.unknown_if_empty)
        return [*unexplained, *unruled.tolist()]

    def _unexplained(self, values: Floats) -> dict[int, Mask]:
        """Return the empty cells that their variable's `when` does not explain, by column."""
        found: dict[int, Mask] = {}
        with np.errstate(all="ignore"):
            for when, columns in self._governed:
                unexplained = np.isnan(values[columns]) & evaluate(when.tree, values)
                if unexplained.any():
                    found.update(zip(columns, unexplained, strict=True))
        return found

    def overwrite(self, values: Floats) -> Floats:
        """Turn valid values into coordinates, in place, and return the log variables' values."""
        unknown = self._unexplained(values) if self._governed else {}
        raw = values.take(self.log_columns, axis=0)
        if not self.strict and (raw < self.floors).any():
            values[self.log_columns] = _mirrored_logarithms(raw, self.floors)
        elif raw.size <= _FEW_CELLS:
            values[self.log_columns] = np.log(raw)
        else:
            for column, cells in zip(self.log_columns.tolist(), raw, strict=True):
                np.log(cells, out=values[column])
        for column, cells in unknown.items():
            values[column, cells] = self.stand_ins[column]
        return raw

    def exact_values(self, coordinates: Floats, raw_logs: Floats) -> list[Floats]:
        """Return each variable's values, from what `overwrite` left and what it returned."""
        values = [self._without_stand_ins(*pair) for pair in enumerate(coordinates)]
        for column, raw in zip(self.log_columns.tolist(), raw_logs, strict=True):
            values[column] = raw
        return values

    def _without_stand_ins(self, column: int, coordinates: Floats) -> Floats:
        """Return one variable's coordinates, with NaN for each unknown cell."""
        if column not in self.stand_ins:
            return coordinates
        return np.where(coordinates == self.stand_ins[column], np.nan, coordinates)

    def to_values(self, coordinates: Floats) -> Floats:
        """Return the values that coordinates from other code stand for, not yet validated."""
        values = np.empty(coordinates.shape)
        floors = dict(zip(self.log_columns.tolist(), self.floors[:, 0].tolist(), strict=True))
        with np.errstate(all="ignore"):
            for column, variable in enumerate(self.graph.variables):
                cells = self._without_stand_ins(column, coordinates[column])
                readable = variable.are_coordinates(cells, self.strict) | np.isnan(cells)
                if variable.log:
                    cells = self._from_logarithms(variable, cells, floors[column])
                values[column] = np.where(readable, cells, UNREADABLE)
        return values

    def _from_logarithms(self, variable: Any, logs: Floats, floor: float) -> Floats:
        numbers = variable.from_logarithms(logs)
        inside = np.clip(numbers, *variable.limits(self.strict))
        numbers = np.where(np.abs(inside - numbers) <= ROUNDING * inside, inside, numbers)
        if floor == 0:
            return np.where(numbers == 0, UNREADABLE, numbers)
        mirrored = 2 * floor - np.exp(2 * math.log(floor) - logs)
        mirrored[np.abs(mirrored) <= 2**10 * ROUNDING * floor] = 0.0
        return np.where(logs < math.log(floor), mirrored, numbers)


def _floor(low: float, high: float) -> float:
    """Return the value one diameter below a range of logarithms, or 0 if it has no diameter."""
    if high == math.inf:
        return 0.0
    depth = max(math.log(high) - math.log(low), _LEAST_DEPTH)
    return max(math.exp(math.log(low) - depth), math.ulp(0.0))


def _mirrored_logarithms(numbers: Floats, floors: Floats) -> Any:
    with np.errstate(all="ignore"):
        mirrored = 2 * np.log(floors) - np.log(2 * floors - numbers)
        return np.where(numbers < floors, mirrored, np.log(numbers))
