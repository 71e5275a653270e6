"""Take in the rows that a user tells of: which pending points they are, and whether they fit."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphdist._engine.axes import Kind, axes_of
from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._tables import exports
from graphdist._tables.cells import EXC, MAX_MAGNITUDE
from graphdist._tables.names import misspelling_of
from graphdist._tables.table import ColumnTable, Table
from graphdist.domain import Domain, Points
from graphdist.domain.core import open_for
from graphdist.domain.reading import Reading
from graphdist.domain.reports import Report
from graphdist.domain.validation import Fault
from graphdist.optimize._rounding import Rounding, exact_pairs
from graphdist.optimize._states import States, states_of

# In diameters. A row beyond this says nothing about the domain, and could overflow a distance.
_FARTHEST = 1e3


class Rows(NamedTuple):
    """Points of which some may break the domain's bounds, steps or forbidden clauses.

    Only the models may see those as `Points` of the domain: their scales go on past the bounds.
    """

    points: Points
    #: Which points belong to the domain.
    inside: Mask
    #: Which points the domain's distance can measure.
    measurable: Mask

    @classmethod
    def valid(cls, points: Points) -> "Rows":
        """Return points that all belong to their domain."""
        everywhere = np.ones(len(points), dtype=bool)
        return cls(points, everywhere, everywhere)

    def joined(self, later: "Rows") -> "Rows":
        """Return these rows and then the later ones."""
        return Rows(
            Points.concatenate([self.points, later.points]),
            np.concatenate([self.inside, later.inside]),
            np.concatenate([self.measurable, later.measurable]),
        )

    def take(self, rows: Any) -> "Rows":
        """Return some rows."""
        return Rows(self.points[rows], self.inside[rows], self.measurable[rows])


class Intake:
    """Reads the tables of one domain more leniently than `Domain.encode`."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain

    @cached_property
    def _rounding(self) -> Rounding:
        return Rounding(self._domain)

    def open(self, source: Any) -> Table:
        """Open one point or any table."""
        # A tuple of words would be taken for a column, even where it is a level.
        if isinstance(source, dict) and all(map(self._is_tuple_level, source.items())):
            source = [source]
        return open_for(self._domain, source, self._domain.columns)

    def _is_tuple_level(self, item: tuple[Any, Any]) -> bool:
        name, cell = item
        return type(cell) is tuple and name in self._domain and cell in self._domain[name].levels

    def reading(self, source: Any) -> Reading:
        """Read a table, which need not have the columns that none of its rows includes.

        A frame that is made of some suggestions lacks those.
        """
        table = self.open(source)
        try:
            return self._domain._reader.read(table)
        except InvalidPointError as error:
            absent = [] if table.sparse else self._absent_columns(table)
            if error.column not in absent:
                raise
        names = [*table.names, *absent]

        def cells_at(position: int) -> Any:
            name = names[position]
            return table.read([name])[name] if name in table else [EXC] * len(table)

        return self._domain._reader.read(ColumnTable(names, cells_at, len(table)))

    def _absent_columns(self, table: Table) -> list[str]:
        """Return the columns that may be excluded, and that the table has under no name."""
        domain = self._domain
        foreign = [name for name in table.names if name not in domain.columns]
        spelt = {*table.names, *map(exports.flat_name, foreign)}
        spelt.update(misspelling_of(name, domain.columns) or name for name in foreign)
        absent = []
        for column in domain.columns:
            parts = domain.variables_of(column)
            spellings = [column, *parts, *(prefix + column for prefix in exports.PREFIXES)]
            first = domain[parts[0]]
            is_excludable = first.when is not None or (first.optional and first.unknown is None)
            if is_excludable and spelt.isdisjoint(spellings):
                absent.append(column)
        return absent

    def states(self, table: Table) -> States:
        """Return what a tuner's table says of its runs."""
        return states_of(table, self._domain.columns)

    def stubs(self, table: Table) -> Mask:
        """Say which rows are a tuner's trials that had not been given all their values yet."""
        unfinished = self.states(table).unfinished
        if not unfinished.any():
            return unfinished
        values = self.reading(table).values
        is_partial = np.isnan(values).all(axis=0)
        if (faults := self._domain._validator.faults(values)) is not None:
            is_partial |= (faults == Fault.MISSING).any(axis=0)
        return np.asarray(unfinished & is_partial)

    def read(
        self, table: Any, pending: Rows | None = None, earlier: Points | None = None
    ) -> tuple[Rows, dict[int, int]]:
        """Return a table's rows, and the position among the pending of each that is a copy of one.

        Given the `earlier` points, a copy is also recognised if some of its cells were edited.
        Rows that are `stubs` are no error, and are not measurable.
        """
        table = self.open(table)
        reading = self.reading(table)
        values = reading.values
        awaited = values[:, :0] if pending is None else pending.points._values()
        pairs = exact_pairs(values, awaited)
        if pending is not None and len(pairs) == values.shape[1]:
            return pending.take(np.array(list(pairs.values()), dtype=np.intp)), pairs

        self._rounding.restore_levels(reading)
        self._rounding.restore_numbers(values)
        faults = self._domain._validator.faults(values)  # It also empties cells that hold filler.
        if awaited.size:
            with np.errstate(invalid="ignore"):
                before = None if earlier is None else earlier._values()
                pairs = self._rounding.pair(values, awaited, before)
                is_faulty = np.zeros(values.shape[1], dtype=bool)
                if faults is not None:
                    is_faulty |= faults.any(axis=0)
                self._restore_copies(values, awaited, pairs, is_faulty)
        return self.checked(reading, self.stubs(table)), pairs

    def points(self, table: Any) -> Points:
        """Return a table's rows, even those beyond the bounds, unless no distance reaches them."""
        rows, _ = self.read(table)
        return rows.points[rows.measurable]

    def _restore_copies(
        self, values: Floats, awaited: Floats, pairs: Mapping[int, int], is_faulty: Mask
    ) -> None:
        """Keep a row as it was told, since that is what was run, unless rounding spoilt it."""
        rows = np.array(list(pairs), dtype=np.intp)
        told, exact = values[:, rows], awaited[:, list(pairs.values())]
        is_spoilt = is_faulty[rows] & self._rounding.are_rounded(told, exact)
        values[:, rows] = np.where(is_spoilt | self._rounding.are_alike(told, exact), exact, told)

    def checked(self, reading: Reading, stubs: Mask | None = None) -> Rows:
        """Return values as rows, or raise `InvalidPointError` if one is no point of any size."""
        domain, values = self._domain, reading.values
        whole = np.ones(values.shape[1], dtype=bool) if stubs is None else ~stubs
        faults = domain._validator.faults(values)
        if faults is None:
            return Rows(domain._points(values, reading.unseen), whole, whole)
        inside = whole & ~faults.any(axis=0)
        faults[:, ~whole] = 0
        faults[len(values) :] = 0
        cells = faults[: len(values)]
        cells[(cells == Fault.VALUE) & self._are_values(values)] = 0
        if faults.any():
            raise Report(domain._graph, values, faults, reading.cell).error()
        points = domain._points(values, reading.unseen)
        return Rows(points, inside, inside | (whole & self._are_measurable(points.coordinates)))

    def _are_values(self, values: Floats) -> Mask:
        """Say which cells other bounds and rules would admit."""
        fits: Mask = np.abs(values) <= MAX_MAGNITUDE
        for column, variable in enumerate(self._domain):
            if variable.log:
                fits[column] &= values[column] > 0
            if variable.is_whole:
                fits[column] &= values[column] == np.floor(values[column])
        return fits

    def _are_measurable(self, coordinates: Floats) -> Mask:
        measurable = np.ones(len(coordinates), dtype=bool)
        for axis, cells in zip(axes_of(self._domain), coordinates.T, strict=True):
            if axis.group is None and not axis.unknown:  # Within the bounds, it is never empty.
                measurable &= ~np.isnan(cells)
            if axis.kind == Kind.NUMBER:
                measurable &= ~(np.abs(cells - axis.centre) > _FARTHEST * axis.diameter)
        return measurable
