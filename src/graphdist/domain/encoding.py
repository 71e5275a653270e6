"""Turn tables into arrays of values, values into `Points`, and `Points` back into columns.

*Values* are a C-ordered array with a row per variable: raw numbers and level positions. Its
transpose, with logarithms taken, is the coordinates of `Points`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief
from graphdist._tables.cells import (
    EXC,
    FIRST_UNSEEN_CODE,
    MAX_INTEGER,
    UNREADABLE,
    Level,
    read_number,
)
from graphdist._tables.columns import Column, NumberColumn
from graphdist._tables.frames import Records, gather, open_table
from graphdist.domain.formulas.evaluation import ROUNDING
from graphdist.domain.graph import RoleGraph
from graphdist.domain.points import Points
from graphdist.domain.validation import fixed_limits
from graphdist.domain.variables import Integer, Real, Variable

if TYPE_CHECKING:
    from graphdist.domain.core import Domain

_FEW_RECORDS = 32  # Up to here, reading cell by cell beats setting up columns.
_FEW_CELLS = 2**14
_NUMERIC = (Real, Integer)
# A negative number from 1 / _KEPT to _KEPT in size is scaled, exactly, to beyond every hash.
_KEPT = 2.0**100
_FAR_SCALE = 2 * FIRST_UNSEEN_CODE * _KEPT


class Reading(NamedTuple):
    """A table's values, its unseen labels, and `cell(column, row)` for messages."""

    values: Floats
    unseen: dict[float, Level]
    cell: Callable[[int, int], Any]


def read_table(domain: Domain, graph: RoleGraph, table: Any) -> Reading:
    """Return the values of a table, not yet validated."""
    source = open_table(table, domain.names)
    unseen: dict[float, Level] = {}
    new_labels = None if domain.strict else unseen
    if isinstance(source, dict):
        columns = list(source.values())
        values = np.empty((len(columns), len(columns[0])))
        for variable, column, out in zip(graph.variables, columns, values, strict=True):
            _convert(variable, column, new_labels, out)
        return Reading(values, unseen, lambda column, row: columns[column].cell(row))
    values = _read_records(graph, source, new_labels)
    if (
        not domain.strict
        and any(source)
        and graph.positions.keys().isdisjoint(map(str, chain.from_iterable(source)))
    ):
        keys = next(list(record) for record in source if record)
        raise InvalidPointError(
            f"None of the keys {brief(keys)} is among the variables {brief(list(domain.names))}."
        )

    def cell(column: int, row: int) -> Any:
        return next((v for k, v in source[row].items() if str(k) == domain.names[column]), None)

    return Reading(values, unseen, cell)


def _read_records(graph: RoleGraph, records: Records, unseen: dict[float, Level] | None) -> Floats:
    variables, positions = graph.variables, graph.positions
    values = np.empty((len(variables), len(records)))
    values.fill(np.nan)
    if len(records) <= _FEW_RECORDS:
        for row, record in enumerate(records):
            for key, cell in record.items():
                if (at := positions.get(key if type(key) is str else str(key))) is not None:
                    variable = variables[at]
                    values[at, row] = (
                        read_number(cell)
                        if isinstance(variable, _NUMERIC)
                        else variable.index.read(cell, unseen)
                    )
        return values
    for name, (rows, column) in gather(records, positions).items():
        at = positions[name]
        if rows is None:
            _convert(variables[at], column, unseen, values[at])
        else:
            values[at, rows] = _convert(variables[at], column, unseen, np.empty(len(rows)))
    return values


def _convert(
    variable: Variable, column: Column, unseen: dict[float, Level] | None, out: Floats
) -> Floats:
    if isinstance(variable, _NUMERIC):
        if isinstance(column, NumberColumn):
            out[:] = column.values
            return out
        table = np.append(column.label_numbers(), math.nan)
    else:
        if isinstance(column, NumberColumn):
            column = column.factorize()
        table = np.array([variable.index.read(label, unseen) for label in (*column.labels, None)])
    # The code of a null, -1, wraps to the last entry.
    return np.take(table, column.codes, out=out, mode="wrap")


def to_points(
    domain: Domain,
    graph: RoleGraph,
    values: Floats,
    unseen: dict[float, Level],
    given: Floats | None = None,
) -> Points:
    """Return valid values as `Points`, which take the array over.

    `given` is the coordinates that the values were read from, if they were.
    """
    columns = graph.log_columns
    raw = values.take(columns, axis=0)
    if not domain.strict and np.count_nonzero(no_log := raw <= 0):
        logs = np.log(np.where(no_log, 1.0, raw))
        logs[no_log] = _far_codes(raw[no_log])
        if given is not None:  # A hash is kept, though its value is lost.
            lost = no_log & (given.T[columns] != logs)
            logs[lost], raw[lost] = given.T[columns][lost], UNREADABLE
        values[columns] = logs
    elif raw.size <= _FEW_CELLS:
        values[columns] = np.log(raw)
    else:
        for column, cells in zip(columns, raw, strict=True):
            np.log(cells, out=values[column])
    return Points(domain, values.T, raw.T, unseen)


def _far_codes(numbers: Floats) -> Any:
    """Return coordinates for numbers with no logarithm: 2**32 or more from any other."""
    sizes = np.abs(numbers)
    # There are too few far floats to hold every number, so the extremes get a hash. Fibonacci
    # hashing sends neighbouring floats far apart, and 0 to 0.
    hashes = sizes.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12)
    kept = np.clip(sizes, 1 / _KEPT, _KEPT)
    return -np.where(kept == sizes, kept * _FAR_SCALE, FIRST_UNSEEN_CODE + hashes * 2.0**32)


def as_coordinates(graph: RoleGraph, array: Any) -> Floats:
    """Return an array as float64, with a column per variable."""
    given = np.atleast_2d(np.ma.filled(np.ma.asarray(array, dtype=np.float64), np.nan))
    if given.ndim != 2 or given.shape[1] != len(graph.variables):
        raise InvalidPointError(
            f"Coordinates must have shape (n, {len(graph.variables)}), got {np.shape(array)}."
        )
    return np.asarray(given)


def read_coordinates(graph: RoleGraph, given: Floats, strict: bool) -> Reading:
    """Return the values that coordinates stand for, not yet validated."""
    values = np.array(given.T, order="C")
    with np.errstate(all="ignore"):
        for variable, cells in zip(graph.variables, values, strict=True):
            if not isinstance(variable, _NUMERIC):
                known = (cells >= 0) & (cells < len(variable.levels)) & (cells == np.floor(cells))
                if not strict:
                    known |= (cells >= FIRST_UNSEEN_CODE) & (cells < 2 * FIRST_UNSEEN_CODE)
                cells[~known & ~np.isnan(cells)] = UNREADABLE
            elif variable.log:
                cells[:] = _undo_log(variable, cells, strict)
    return Reading(values, {}, lambda column, row: given[row, column])


def _undo_log(variable: Real | Integer, logs: Floats, strict: bool) -> Any:
    raw = np.exp(logs)
    if isinstance(variable, Integer):
        tidy = np.rint(raw)
    else:
        # Prefer the short decimal with this logarithm, so that `rate >= 0.001` still holds.
        scale = 10.0 ** (11 - np.floor(np.log10(raw)))
        tidy = np.rint(raw * scale) / scale
        raw = np.where(np.log(tidy) == logs, tidy, raw)
        tidy = raw
    tidy = np.clip(tidy, *fixed_limits(variable, strict))
    raw = np.where(np.abs(tidy - raw) <= ROUNDING * tidy, tidy, raw)
    far = (logs <= -FIRST_UNSEEN_CODE) & (logs >= -_KEPT * _FAR_SCALE)
    raw = np.where(logs <= -2 * FIRST_UNSEEN_CODE, logs / _FAR_SCALE, raw)
    return np.where((raw <= 0) & ~far, UNREADABLE, raw)


def to_columns(graph: RoleGraph, points: Points) -> dict[str, NDArray[Any]]:
    """Return the values of points as a dict of new arrays."""
    raw_logs = dict(zip(graph.log_columns.tolist(), points._raw_logs.T, strict=True))
    columns = {}
    for at, variable in enumerate(graph.variables):
        cells = raw_logs.get(at, points.coordinates[:, at])
        if isinstance(variable, _NUMERIC):
            if variable.log and np.isinf(cells).any():
                raise InvalidPointError(
                    f"{variable.name!r} holds a negative number of extreme size that came as a "
                    "coordinate, without its value."
                )
            whole = isinstance(variable, Integer) and _is_whole(cells).all()
            columns[variable.name] = cells.astype(np.int64 if whole else np.float64)
            continue
        # None would be read back as the level, where it is one.
        blank = EXC if None in variable.index.exact else None
        labels = np.array([*variable.levels, blank], dtype=object)
        column = labels[np.fmin(cells, len(variable.levels)).astype(np.intp)]
        for row in np.flatnonzero(cells >= FIRST_UNSEEN_CODE):
            column[row] = _unseen_label(points, variable, cells[row])
        columns[variable.name] = column
    return columns


def _is_whole(numbers: Any) -> Any:
    return (numbers == np.floor(numbers)) & (abs(numbers) <= MAX_INTEGER)


def _unseen_label(points: Points, variable: Variable, code: float) -> Level:
    if code not in points._unseen:
        raise InvalidPointError(
            f"{variable.name!r} holds an unseen level that came as a coordinate, without its label."
        )
    return points._unseen[code]


def to_extended(graph: RoleGraph, reading: Reading) -> dict[str, Any]:
    """Return the one valid point of a reading as a dict, with `EXC` where it is excluded."""
    point: dict[str, Any] = {}
    for variable, value in zip(graph.variables, reading.values[:, 0].tolist(), strict=True):
        if math.isnan(value):
            point[variable.name] = EXC
        elif isinstance(variable, _NUMERIC):
            whole = isinstance(variable, Integer) and _is_whole(value)
            point[variable.name] = int(value) if whole else value
        elif value >= FIRST_UNSEEN_CODE:
            point[variable.name] = reading.unseen[value]
        else:
            point[variable.name] = variable.levels[int(value)]
    return point


def pattern_labels(coordinates: Floats) -> Indices:
    """Return a label for each row's set of included variables, numbered by first appearance."""
    excluded = np.isnan(coordinates)
    varying = excluded[:, excluded.any(axis=0) & ~excluded.all(axis=0)]
    width = max(1, -(-varying.shape[1] // 64)) * 8
    packed = np.zeros((len(varying), width), dtype=np.uint8)
    packed[:, : -(-varying.shape[1] // 8)] = np.packbits(varying, axis=1)
    keys = packed.view(np.uint64 if width == 8 else f"V{width}").ravel()
    _, first, labels = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[labels], dtype=np.intp)
