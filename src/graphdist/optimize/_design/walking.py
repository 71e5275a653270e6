"""Walk the tree of a space's choices, to find what chance would miss."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.optimize._design import rooms
from graphdist.optimize._design.factors import may_be_empty, with_ancestors
from graphdist.optimize._design.groups import Keys, mixed, ranks_within, runs
from graphdist.optimize._design.space import Cells, Space

#: How many values of a wide number are tried, between two thresholds, to find architectures.
_PROBES = 24
#: How many partial points the search for architectures keeps, if it can spare none of those.
_BEAM = 2_048
_MAX_OPTIONS = 2**22
#: The search for leftovers makes this many cells at once, and gives up after this many options.
_CELLS_AT_ONCE = 2**18
_MAX_WORK = 2**25
_WORK_PER_STEP = 500


class Options(NamedTuple):
    """Cells that some points can take next, and the point of each."""

    rows: Indices
    cells: Floats
    #: False if some values were passed over.
    is_complete: bool


def options(
    space: Space,
    column: int,
    values: Cells,
    count: int,
    included: Indices,
    most: int,
    random: np.random.Generator,
) -> Options:
    """Return the values that break no rule so far: all, or `most` between each two thresholds."""
    variable = space.variables[column]
    is_empty = np.ones(count, dtype=bool)
    is_empty[included] = may_be_empty(variable)
    rows = is_empty.nonzero()[0]
    cells, is_complete = np.full(len(rows), np.nan), True
    if len(included):
        choose = _numbers if variable.is_numeric else _levels
        filled = choose(space, column, space.room(column, values, included), included, most, random)
        rows, cells = np.concatenate([filled.rows, rows]), np.concatenate([filled.cells, cells])
        is_complete = filled.is_complete
    passes = space.may_pass(column, values, rows, cells)
    return Options(rows[passes], cells[passes], is_complete)


def _levels(
    space: Space, column: int, room: Any, rows: Indices, most: int, random: np.random.Generator
) -> Options:
    variable = space.variables[column]
    count = len(variable.levels)
    if column not in space.exact and count > most:
        at = np.repeat(np.arange(len(rows)), most)
        cells = variable.draw(rooms.taken(room, at), len(at), random)
        return Options(rows[at][cells >= 0], cells[cells >= 0], False)
    is_open = np.ones((len(rows), count), dtype=bool)
    for code, where in room.allowed.items():
        is_open[:, code] = where
    at, codes = is_open.nonzero()
    return Options(rows[at], codes.astype(np.float64), True)


def _numbers(
    space: Space, column: int, room: Any, rows: Indices, most: int, random: np.random.Generator
) -> Options:
    variable = space.variables[column]
    edges = np.union1d(space.edges.get(column, ()), space.turns.get(column, ()))
    if len(edges):
        at, parts = runs(np.full(len(rows), len(edges) + 1))
        rows, room = rows[at], rooms.within(rooms.taken(room, at), edges, parts, variable.is_whole)
    sizes = rooms.sizes_of(variable, room, len(rows))
    at, places = runs(np.minimum(sizes, most).astype(np.intp))
    room, sizes = rooms.taken(room, at), sizes[at]
    is_listed = sizes <= most

    quantiles = random.random(len(at))
    if most > 2:  # What is rare is mostly in a corner.
        quantiles[places == most - 2] = 0.0
        quantiles[places == most - 1] = 1.0
    cells = rooms.values_at(variable, room, quantiles)
    if is_listed.any():
        listed = rooms.values_at(rooms.unwarped(variable), room, (places + 0.5) / sizes)
        cells = np.where(is_listed, listed, cells)
    has_room = ~np.isnan(cells)
    return Options(rows[at][has_room], cells[has_room], bool(is_listed.all()))


def _breadth(space: Space, column: int, most: int) -> int:
    """Return at least the number of options that one point has."""
    if column in space.exact:
        return len(space.edges[column]) + 2
    low, high = space.domain._range_of(column)
    if space.variables[column].is_whole and high - low < most:
        return int(high - low) + 2
    return most * (len(space.edges.get(column, ())) + len(space.turns.get(column, ())) + 1) + 1


class _Partial(dict[int, Floats]):
    """The cells that some points have so far. Empty columns, most of a wide space, are left out."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __missing__(self, column: int) -> Floats:
        return np.full(self.count, np.nan)

    def taken(self, rows: Indices) -> _Partial:
        """Return some of the points."""
        some = _Partial(len(rows))
        some.update((column, cells[rows]) for column, cells in self.items())
        return some

    def extended(self, column: int, rows: Indices, cells: Floats) -> _Partial:
        """Return the points that these options make."""
        is_empty = np.isnan(cells).all()
        if is_empty and np.array_equal(rows, np.arange(self.count)):
            return self
        longer = self.taken(rows)
        if not is_empty:
            longer[column] = cells
        return longer

    def as_array(self, width: int) -> Floats:
        array = np.full((width, self.count), np.nan)
        for column, cells in self.items():
            array[column] = cells
        return array


def deciding_columns(space: Space) -> set[int]:
    """Return the columns that settle an architecture, or that can rule one out."""
    return with_ancestors(space.graph, space.settling.union(space.tied, space.shaped_by))


def find_architectures(space: Space, most: int, random: np.random.Generator) -> Floats | None:
    """Return a few valid points of each architecture, or None if there are more than `most`.

    Only `deciding_columns` are filled.
    """
    values = _Partial(1)
    keys = np.zeros(1, np.uint64)
    leanings = np.zeros(1)  # Up for each number at the top of its range, and down for the bottom.
    columns, cover = deciding_columns(space), set(space.cover)
    for column in filter(columns.__contains__, space.order):
        probes = _PROBES if column in space.tied else 1
        if len(keys) * _breadth(space, column, probes) > _MAX_OPTIONS + 4 * most:
            return None
        included = space.included(column, values, len(keys), {})
        rows, cells, _ = options(space, column, values, len(keys), included, probes, random)
        keys, leanings = keys[rows], leanings[rows]
        if column in cover:
            keys = mixed(keys, space.classes(column, cells))
        distinct = len(np.unique(keys))
        if distinct > most:
            return None
        if not distinct:
            return np.empty((len(space.variables), 0))
        low, high = space.domain._range_of(column)
        leanings = leanings + np.nan_to_num((cells - low) / (high - low) - 0.5, posinf=0, neginf=0)
        kept = _thinned(keys, leanings, max(_BEAM // distinct, 4), random)
        keys, leanings = keys[kept], leanings[kept]
        values = values.extended(column, rows[kept], cells[kept])
    return values.as_array(len(space.variables))


def _thinned(keys: Keys, leanings: Floats, most: int, random: np.random.Generator) -> Indices:
    """Return `most` points of each key at random, and the two that lean farthest."""
    is_kept = ranks_within(keys, random.random(len(keys))) < most
    if not is_kept.all():
        is_kept |= (ranks_within(keys, leanings) == 0) | (ranks_within(keys, -leanings) == 0)
    return is_kept.nonzero()[0]


class Leftovers(NamedTuple):
    """Points that are not taken, and for each, the position of the model that it is like."""

    values: Floats
    models: Indices
    #: Whether a model that got fewer than it wanted has no more for certain.
    is_certain: bool


def find_leftovers(
    space: Space,
    models: Floats,
    factors: list[int],
    wanted: Indices,
    taken: Keys,
    random: np.random.Generator,
) -> Leftovers:
    """Return the `wanted` number of new points that have each model's classes in some factors.

    The search is depth first, and ends as soon as it has enough, so the space may be huge.
    """
    most = max(2 * (len(taken) + int(wanted.max())), 4_096)
    targets = {column: space.classes(column, models[column]) for column in factors}
    wanted = wanted.copy()
    found = [(models[:, :0], np.empty(0, np.intp))]
    is_certain, work = True, 0
    stack = [(0, _Partial(len(wanted)), np.arange(len(wanted)))]
    while stack and wanted.any() and work < _MAX_WORK + most * len(space.order):
        depth, values, origins = stack.pop()
        if not wanted[origins].any():
            continue
        if depth == len(space.order):
            points = values.as_array(len(space.variables))
            keys, rows = np.unique(space.identities(points), return_index=True)
            rows = random.permutation(rows[~np.isin(keys, taken)])
            rows = rows[ranks_within(origins[rows]) < wanted[origins[rows]]]
            found.append((points[:, rows], origins[rows]))
            taken = np.concatenate([taken, space.identities(points[:, rows])])
            wanted -= np.bincount(origins[rows], minlength=len(wanted))
            continue

        column = space.order[depth]
        variable = space.variables[column]
        probes = most if variable.is_whole or variable.step else min(most, int(wanted.max()) + 8)
        included = space.included(column, values, len(origins), {})
        size = len(origins) + len(included) * _breadth(space, column, probes)
        parts = min(len(origins), 1 + size * (len(values) + 8) // _CELLS_AT_ONCE)
        if parts > 1:
            for rows in np.array_split(random.permutation(len(origins)), parts):
                stack.append((depth, values.taken(rows), origins[rows]))
            continue
        rows, cells, is_complete = options(
            space, column, values, len(origins), included, probes, random
        )
        work += size + _WORK_PER_STEP
        is_certain &= is_complete
        if column in targets:
            fits = space.classes(column, cells) == targets[column][origins[rows]]
            rows, cells = rows[fits], cells[fits]
        stack.append((depth + 1, values.extended(column, rows, cells), origins[rows]))
    points, origins = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
    return Leftovers(points, origins, is_certain and not stack)
