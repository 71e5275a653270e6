"""A domain under `where`, laid out for building points one variable at a time."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.formulas.intervals import Span, verdict_of
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.sampling import _narrowings, _room
from graphdist.domain.variables.declaration import Room
from graphdist.optimize._design import factors, rooms
from graphdist.optimize._design.groups import Keys, keys_of
from graphdist.optimize._design.requirements import Requirement, outright, requirements_of

#: The cells of some points, by column: an array with a row per variable, or a dict of some rows.
Cells = Any


class Space:
    """The points that a design may hold. Callers silence NumPy's warnings."""

    def __init__(self, domain: Domain, where: Node | None, cover: Collection[int] | None) -> None:
        self.domain = domain
        self.graph = graph = domain._graph
        self.variables = domain.variables
        self.where = where
        self.requirements = requirements_of(graph, where)
        tested = {column for each in self.requirements for column in each.columns}
        #: The columns that some formula reads. Any value of another is as valid as the next.
        self.tied = tested.union(*graph.parents)

        found = factors.Factors(domain, cover, tested)
        self.edges, self.exact = found.edges, found.exact
        self.has_default_cover = cover is None
        #: The columns that settle an architecture.
        self.settling = factors.with_ancestors(graph, found.cover)
        self.order = factors.by_importance(graph, self.settling, tested)
        self.cover = [column for column in self.order if column in found.cover]
        self.factors = [column for column in self.order if column in self.edges]
        #: Where a requirement turns. A narrow range that passes is found by trying each part.
        self.turns = factors.edges_in(graph, (each.test for each in self.requirements))

        self._narrowings = _narrowings(outright(graph, self.requirements))
        self._fixed_rooms: dict[int, Room] = {}
        #: For the columns whose values depend on others, which others.
        self.shaped_by: dict[int, set[int]] = {}
        for column, rules in enumerate(graph.rules):
            shaping = rules._replace(when=None).all()
            if parents := {parent for rule in shaping for parent in rule.columns}:
                self.shaped_by[column] = parents
        self._stepped = [column for column, rules in enumerate(graph.rules) if rules.step]
        #: The columns with a rule that reads a number which is free to move within its class.
        self.unsettled = {
            column
            for column, parents in enumerate(graph.parents)
            if not self.exact.issuperset(parents)
        }
        self._ranks = {column: rank for rank, column in enumerate(self.order)}
        #: The requirements that a column's value may break.
        self.checks: dict[int, list[Requirement]] = {}
        for each in self.requirements:
            columns = sorted(each.columns, key=self._ranks.__getitem__) or self.order[:1]
            for column in columns if each.has_numbers else columns[-1:]:
                self.checks.setdefault(column, []).append(each)

    @cached_property
    def distance(self) -> Distance:
        return Distance(self.domain)

    def included(self, column: int, values: Cells, count: int, known: dict[Any, Any]) -> Indices:
        """Return the points that include a variable. `known` keeps the answer for its siblings."""
        text = self.variables[column].when
        if text not in known:
            when = self.graph.rules[column].when
            holds: Any = True if when is None else evaluate(when.tree, values)
            known[text] = holds.nonzero()[0] if np.ndim(holds) else np.arange(count * bool(holds))
        rows: Indices = known[text]
        return rows

    def room(self, column: int, values: Cells, rows: Indices) -> Room:
        """Return what the rules leave a variable at some points."""
        if column in self._fixed_rooms:
            return self._fixed_rooms[column]
        room = _room(self.graph, column, values, rows, self._narrowings.get(column))
        if column not in self.shaped_by:
            self._fixed_rooms[column] = room
        return room

    def room_in_class(self, column: int, values: Cells, rows: Indices, cells: Floats) -> Room:
        """Return the room at some points, within the classes of these cells, which are filled."""
        room = self.room(column, values, rows)
        edges = self.edges.get(column, ())
        if not len(edges):
            return room
        is_whole = self.variables[column].is_whole
        return rooms.within(room, self.edges[column], self.classes(column, cells), is_whole)

    def classes(self, column: int, cells: Floats) -> Indices:
        """Return the class of each cell of a factor."""
        # NaN sorts after everything, and so passes the last edge alone.
        return self._edges_to_empty[column].searchsorted(cells, "right")

    @cached_property
    def _edges_to_empty(self) -> dict[int, Floats]:
        return {column: np.append(edges, np.inf) for column, edges in self.edges.items()}

    def architectures(self, values: Floats, columns: Iterable[int]) -> Keys:
        """Return a key for each point's classes in some factors."""
        columns = list(columns)
        table = values[columns]
        is_filled = ~np.isnan(table)
        for at in np.flatnonzero(is_filled.any(axis=1)).tolist():
            table[at] = np.where(is_filled[at], self.classes(columns[at], table[at]), np.nan)
        return keys_of(table)

    def identities(self, values: Floats) -> Keys:
        """Return a key for each point. A step is the same step, however it was rounded."""
        table = values.copy() if self._stepped else values
        for column in self._stepped:
            grid, cells = self.graph.grid(column, values), values[column]
            steps = np.rint((cells - grid.origin) / grid.step) + 0.0
            is_on_grid = grid.holds(cells) & (grid.step != 0)
            table[column] = np.where(is_on_grid, grid.origin + steps * grid.step, cells)
        return keys_of(table)

    def may_pass(self, column: int, values: Cells, rows: Indices, cells: Floats) -> Mask:
        """Say which cells, each for one of some points, break no requirement so far."""
        passes = np.ones(len(rows), dtype=bool)
        known = {column: cells}
        rank = self._ranks[column]
        for test, columns, _ in self.checks.get(column, ()):
            for other in columns.difference(known):
                if self._ranks[other] < rank:
                    known[other] = values[other][rows]
            if columns.issubset(known):
                known_cells: Cells = known
                passes &= evaluate(test, known_cells)
            else:
                spans = {other: self._span(other, known.get(other)) for other in columns}
                passes &= verdict_of(test, spans).can_hold
        return passes

    def _span(self, column: int, cells: Floats | None) -> Span:
        if cells is not None:
            return Span(cells, cells, np.isnan(cells))
        variable = self.variables[column]
        low, high = np.array(self.domain._range_of(column))
        return Span(low, high, np.bool_(variable.optional or variable.when is not None))

    def capacities(self, skeletons: Floats, factors: Collection[int]) -> Floats:
        """Return at least the number of points that have each skeleton's classes in `factors`.

        Those must settle which variables are included.
        """
        capacities = np.ones(skeletons.shape[1])
        single = self.exact.intersection(factors)
        filled = ~np.isnan(skeletons)
        for column in set(np.flatnonzero(filled.any(axis=1)).tolist()) - single:
            rows = filled[column].nonzero()[0]
            if not single.issuperset(self.shaped_by.get(column, ())):
                capacities[rows] = np.inf
            elif (capacities[rows] < np.inf).any():
                if column in factors:
                    room = self.room_in_class(column, skeletons, rows, skeletons[column, rows])
                else:
                    room = self.room(column, skeletons, rows)
                capacities[rows] *= rooms.sizes_of(self.variables[column], room, len(rows))
        return capacities

    def narrowed(self, values: Floats) -> Floats:
        """Return those of some points that satisfy `where`."""
        if self.where is None:
            return values
        return values[:, np.broadcast_to(evaluate(self.where, values), values.shape[1])]

    def points(self, values: Floats) -> Points:
        """Return valid values as `Points`."""
        return self.domain._points(values.copy(), {})
