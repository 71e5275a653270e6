"""Keep points apart, in the domain's default distance."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind, axes_of
from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Points
from graphdist.neighbors import NeighborIndex
from graphdist.optimize._design import loops
from graphdist.optimize._design.groups import Keys, keys_of, occurrences
from graphdist.optimize._design.space import Space

#: Small blocks are separated together, up to about this many points, and so from each other too.
_CHUNK = 256
_TRIES_PER_POINT = 150
#: The cells that the tries may read. A try reads its whole chunk, so this keeps the time linear.
#: Among many points few tries do, since few pairs are much closer than the rest.
_CELLS_PER_POINT, _CELLS_PER_DESIGN = 50_000, 60_000_000
#: What a try's searches for the nearest point cost, in columns.
_OVERHEAD = 12
#: Up to this many pairs, a matrix is quicker than an index.
_FEW_PAIRS = 2**20
_WAVE = 8_192
_EMPTY = -1e3


def blocks_of(space: Space, values: Floats) -> Keys:
    """Return a key that points share if they have the same variables and the same labels."""
    table = np.where(np.isnan(values), np.nan, 0.0)
    labels = [column for column in space.exact if not space.variables[column].is_ordered]
    table[labels] = values[labels]
    return keys_of(table)


def separate(
    space: Space,
    values: Floats,
    quantiles: Floats,
    slices: Indices,
    blocks: Keys,
    old: Floats,
    old_blocks: Keys,
    random: np.random.Generator,
) -> None:
    """Swap the quantiles of new points, within their blocks and slices, to part the closest."""
    order = blocks.argsort(kind="stable")
    ordered = blocks[order]
    starts, sizes = ordered.searchsorted(ordered), occurrences(ordered, ordered)
    chunks = starts // _CHUNK
    budget = _CELLS_PER_POINT + _CELLS_PER_DESIGN / len(blocks)
    for chunk in np.unique(chunks[sizes > 1]):
        first, last = chunks.searchsorted([chunk, chunk + 1])
        rows = order[first:last]
        is_near = np.isin(old_blocks, blocks[rows]) | (len(old_blocks) <= _CHUNK)
        points = space.points(np.hstack([values[:, rows], old[:, is_near]]))
        columns, coordinates = _scaled(points)
        if not (slices[columns][:, rows] >= 0).any():
            continue
        nearest = np.zeros(len(rows), np.float32)
        if len(points) > 2 * _CHUNK:
            gaps, _ = NeighborIndex(space.distance, points).query()
            nearest[:] = gaps[: len(rows), 0] ** 2
        cells_per_try = len(points) * (len(columns) + _OVERHEAD)
        tries = min(_TRIES_PER_POINT, budget / cells_per_try) * len(rows)
        cells = np.ix_(columns, rows)
        moved = np.ascontiguousarray(quantiles[cells])
        loops.separate(
            coordinates,
            moved,
            np.ascontiguousarray(slices[cells]),
            starts[first:last] - first,
            sizes[first:last],
            nearest,
            random.random((int(tries), 3)),
        )
        quantiles[cells] = moved


def farthest(space: Space, candidates: Floats, owners: Indices, placed: Floats) -> Indices:
    """Return one candidate of each owner, far from the placed points and from the others'."""
    order = owners.argsort(kind="stable")
    owners = owners[order]
    waves = owners.searchsorted(owners) // _WAVE
    picked = [order[:0]]
    for wave in np.unique(waves):
        rows = order[waves == wave]
        points = space.points(candidates[:, rows])
        gaps = _gaps(space, points, space.points(placed))
        starts = np.append(np.unique(owners[waves == wave], return_index=True)[1], len(rows))
        if len(starts) == 2:
            picked.append(rows[[gaps.argmax()]])
        else:
            squares = np.square(gaps).astype(np.float32)
            picked.append(rows[loops.pick_farthest(_scaled(points)[1], squares, starts)])
        placed = np.hstack([placed, candidates[:, picked[-1]]])
    return np.concatenate(picked)


def _gaps(space: Space, points: Points, placed: Points) -> Floats:
    """Return the distance from each point to the nearest placed one."""
    if not len(placed):
        return np.full(len(points), np.inf)
    if len(points) * len(placed) <= _FEW_PAIRS:
        return np.asarray(space.distance.cdist(points, placed, threads=1).min(axis=1), np.float64)
    return NeighborIndex(space.distance, placed).query(points)[0][:, 0]


def _scaled(points: Points) -> tuple[Indices, NDArray[np.float32]]:
    """Return the columns in which the points differ, and those as `loops` takes them."""
    cells = points.coordinates.T
    lows, highs = np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1)
    is_empty = np.isnan(cells)
    columns = ((lows < highs) | (is_empty.any(axis=1) & ~is_empty.all(axis=1))).nonzero()[0]
    axes = axes_of(points.domain)
    widths = np.array([axes[c].diameter if axes[c].kind == Kind.NUMBER else 1.0 for c in columns])
    widths = np.where(widths < np.inf, widths, (highs - lows)[columns])
    scaled = np.minimum((cells[columns] - lows[columns, None]) / widths[:, None], 2**24)
    return columns, np.where(np.isnan(scaled), _EMPTY, scaled).astype(np.float32, order="C")
