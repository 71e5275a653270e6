"""Make valid points out of changed ones, keeping as much of each as the rules allow."""

from __future__ import annotations

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.graph import RoleGraph, Rule
from graphdist.domain.sampling import _narrowings, _room
from graphdist.domain.steps import Grid
from graphdist.domain.variables.declaration import Room

#: In a cell, it asks for a random value.
REDRAW = math.inf

# Drawing for one variable at a time would be most of the work, so values are drawn ahead.
_SPARES = 1024
# The spares could miss one of more levels than this, and no small change leads to a label.
_FEW_LEVELS = 64


class _Stage(NamedTuple):
    """Variables that one condition includes, and whose parents are settled before them."""

    when: Rule | None
    columns: Indices | int
    #: Those that have no spares, as when the rules or `where` narrow their values.
    ruled: list[int]


class Repair:
    """Turns values, with a row per variable, into valid ones that pass a bound test."""

    def __init__(self, graph: RoleGraph, where: Node | None = None) -> None:
        self._graph = graph
        self._where = where
        self._narrowings = {} if where is None else _narrowings(where)
        variables = graph.variables
        self._wholes = np.flatnonzero([variable.is_whole for variable in variables])
        self._may_be_empty = np.flatnonzero(
            [
                variable.optional and variable.unknown is None and column not in self._narrowings
                for column, variable in enumerate(variables)
            ]
        )
        self._is_free = np.array([self._has_spares(c) for c in range(len(variables))])
        self._lows = np.full((len(variables), 1), -math.inf)
        self._highs = np.full((len(variables), 1), math.inf)
        self._spares = np.full((len(variables), _SPARES), REDRAW)
        random = np.random.default_rng(0)
        for column in np.flatnonzero(self._is_free).tolist():
            room = _room(graph, column, self._spares, None, None)
            self._lows[column], self._highs[column] = room.low, room.high
            self._spares[column] = variables[column].draw(room, _SPARES, random)
        self._stages = self._in_stages()

    def _has_spares(self, column: int) -> bool:
        rules = self._graph.rules[column]
        is_ruled = rules.low.columns or rules.high.columns or rules.step or rules.allowed
        has_few_levels = len(self._graph.variables[column].levels) <= _FEW_LEVELS
        return has_few_levels and not is_ruled and column not in self._narrowings

    def _in_stages(self) -> list[_Stage]:
        graph = self._graph
        depths: dict[int, int] = {}
        for column in graph.order:
            depths[column] = 1 + max((depths[p] for p in graph.parents[column]), default=0)

        def place(column: int) -> tuple[int, str]:
            return depths[column], graph.variables[column].when or ""

        stages = []
        for _, members in groupby(sorted(depths, key=place), key=place):
            columns = list(members)
            ruled = [column for column in columns if not self._is_free[column]]
            index = np.array(columns) if len(columns) > 1 else columns[0]  # One row needs no copy.
            stages.append(_Stage(graph.rules[columns[0]].when, index, ruled))
        return stages

    def __call__(self, changed: Floats, random: np.random.Generator) -> Floats:
        """Return those points that can be made valid.

        A number moves to the nearest value that it may have. A value is drawn for `REDRAW`, for a
        level that is not allowed, and for an empty cell that must be filled.
        """
        count = changed.shape[1]
        with np.errstate(all="ignore"):
            optional = changed[self._may_be_empty]
            stays_empty = np.isnan(optional)
            stays_empty |= (optional == REDRAW) & (random.random(optional.shape) < 0.5)
            spares = self._spares.take(random.integers(_SPARES, size=count), axis=1)
            values = np.where(np.isfinite(changed), changed, spares)
            values[self._wholes] = np.rint(values[self._wholes])
            values = np.minimum(np.maximum(values, self._lows), self._highs) + 0.0  # Not -0.
            values[self._may_be_empty] = np.where(stays_empty, np.nan, values[self._may_be_empty])

            valid = np.ones(count, dtype=bool)
            for when, columns, ruled in self._stages:
                if when:
                    values[columns] *= np.where(evaluate(when.tree, values), 1.0, np.nan)
                for column in ruled:
                    self._fit_into_room(column, values, valid, random)
            for rule in self._graph.forbidden:
                valid &= ~evaluate(rule.tree, values)
            if self._where is not None:
                valid &= evaluate(self._where, values)
        return np.asarray(values if valid.all() else values.compress(valid, axis=1))

    def _fit_into_room(
        self, column: int, values: Floats, valid: Mask, random: np.random.Generator
    ) -> None:
        variable, narrowing = self._graph.variables[column], self._narrowings.get(column)
        if narrowing is not None and narrowing.empty and variable.optional:
            values[column] = np.nan
        rows = np.flatnonzero(valid & ~np.isnan(values[column]))
        if not len(rows):
            return
        room = _room(self._graph, column, values, rows, narrowing)
        cells = values[column, rows]
        drawn = variable.draw(room, len(rows), random)
        if variable.is_numeric:
            kept = cells != REDRAW
            cells = _nearest_number(cells, room, random)
        else:
            kept = (room.low <= cells) & (cells <= room.high)
            for code, is_allowed in room.allowed.items():
                kept &= (cells != code) | is_allowed
        values[column, rows] = np.where(kept, cells, drawn)
        valid[rows[np.isnan(drawn)]] = False  # These parents leave the variable no value.


def _nearest_number(numbers: Floats, room: Room, random: np.random.Generator) -> Floats:
    inside = np.minimum(np.maximum(numbers, room.low), room.high)
    if not np.any(room.step):
        return np.asarray(inside)
    on_grid = Grid(room.origin, room.step).draw(room.low, room.high, len(inside), random, inside)
    return np.asarray(np.where(room.step == 0, inside, on_grid))
