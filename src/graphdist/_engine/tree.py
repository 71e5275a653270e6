"""Sort points so that near ones share tiles, and bound each run of tiles by a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind
from graphdist._engine.native.ordering import gather, tree_order
from graphdist._engine.native.search import NODE_CHILDREN, TILE_ROWS
from graphdist._engine.terms import Term
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Indices, Mask

# A bound over some of the variables is still a bound, and past this many it seldom prunes more.
_MOST_BOXED = 32
_SAMPLE_PAIRS = 128
# Near rows seldom share a label of very many levels, so a split on it seldom parts near from far.
_MANY_LEVELS = 256
_PRIORITY_OF_MANY_LEVELS = 0.3


class Boxed(NamedTuple):
    """The variables that have boxes. A gap g between values means a term of min(g * slope, cap)."""

    columns: NDArray[np.int64]
    slopes: Floats
    caps: Floats
    #: The least term when just one side is NaN.
    penalties: Floats
    #: Where an unknown number stands, or else NaN.
    typicals: Floats
    #: What a variable's terms count for when a split is chosen.
    priorities: Floats


@dataclass(frozen=True)
class SearchTree:
    """The arrays of the kernel's `Tree` struct, and the points in their stored order."""

    coordinates: Floats
    order: NDArray[np.int64]
    boxed: Boxed
    boxes: Floats
    first_rows: NDArray[np.int64]
    uniform: Mask
    level_starts: NDArray[np.int64]
    level_children: NDArray[np.int64]


def build_tree(
    engine: Engine,
    terms: Sequence[Term],
    p: float,
    coordinates: Floats,
    threads: int | None,
    groups: Indices | None = None,
) -> SearchTree:
    """Return the tree: each node has NODE_CHILDREN consecutive nodes, or tiles, below it."""
    boxed = _choose_boxed(terms, p, coordinates)
    order = tree_order(engine, coordinates, *boxed, threads, groups)
    stored, ranges = gather(engine, coordinates, order, threads)

    # What is known of each child of the level being built, starting with the tiles.
    low, high, empty_cells = ranges[boxed.columns].swapaxes(0, 1)
    has_empty = empty_cells > 0
    starts = np.arange(0, len(order), TILE_ROWS)
    first_row = np.minimum.reduceat(order, starts)
    first_copy, last_copy = _copy_numbers(stored, terms, starts)

    boxes, first_rows, uniform, child_counts = [], [], [], []
    while True:
        child_counts.append(len(first_row))
        children = _children_by_node(len(first_row))
        low, high, has_empty = low[:, children], high[:, children], has_empty[:, children]
        boxes.append(_boxes(boxed, low, high, has_empty))
        first_rows.append(first_row[children])
        uniform.append(first_copy[children] == last_copy[children])
        if len(children) <= 1:
            break
        # This level's nodes are the next one's children.
        low = low.min(axis=2)
        high = high.max(axis=2)
        has_empty = np.logical_or.reduce(has_empty, axis=2)
        first_row = first_rows[-1].min(axis=1)
        first_copy = first_copy[children[:, 0]]
        last_copy = last_copy[children[:, -1]]

    nodes_by_level = [len(level) for level in boxes]
    return SearchTree(
        stored,
        order,
        boxed,
        boxes=np.ascontiguousarray(np.concatenate(boxes)),
        first_rows=np.concatenate(first_rows),
        uniform=np.concatenate(uniform),
        level_starts=np.cumsum([0, *nodes_by_level[:-1]], dtype=np.int64),
        level_children=np.array(child_counts, np.int64),
    )


def parts_below(parts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """From each stored row's part, return `of_rows` and `of_children` of the kernel's `Parts`."""
    of_rows = np.pad(parts, (0, -len(parts) % TILE_ROWS), mode="edge")
    below = of_rows.reshape(-1, TILE_ROWS)
    levels = []
    while True:
        first = below[:, 0]
        shared = np.where((below == first[:, None]).all(axis=1), first, -1)
        below = shared[_children_by_node(len(shared))]
        levels.append(below.ravel())
        if len(below) <= 1:
            return of_rows, np.concatenate(levels)


def _choose_boxed(terms: Sequence[Term], p: float, coordinates: Floats) -> Boxed:
    """Return the variables whose terms are largest between a sample of the points."""
    records = [_boxed_record(term, p) for term in terms]
    columns, *fields = np.array(records).reshape(-1, len(Boxed._fields)).T.copy()
    boxed = Boxed(columns.astype(np.int64), *fields)
    if len(terms) <= _MOST_BOXED or not len(coordinates):
        return boxed
    rows = np.linspace(0, len(coordinates) - 1, 2 * _SAMPLE_PAIRS).astype(np.intp)
    sample = coordinates[np.ix_(rows, boxed.columns)]
    sample = np.where(np.isnan(sample), boxed.typicals, sample)
    u, v = np.split(sample, 2)
    with np.errstate(over="ignore"):
        sampled_terms = np.minimum(np.abs(u - v) * boxed.slopes, boxed.caps)
        sampled_terms = np.where(np.isnan(u) != np.isnan(v), boxed.penalties, sampled_terms)
        spread = np.nansum(sampled_terms, axis=0)
    widest = np.argsort(-spread, kind="stable")[:_MOST_BOXED]
    return Boxed._make(field[widest] for field in boxed)


def _boxed_record(term: Term, p: float) -> tuple[float, ...]:
    axis = term.axis
    if axis.kind == Kind.NUMBER:
        slope = term.scale
        cap = term.scale * term.cap
    else:
        # Different codes of a category are at least 1 apart, and say no more than "different".
        slope = cap = term.scale * axis.least_gap
    penalty = term.lift(p) if axis.unknown else term.penalty
    priority = _PRIORITY_OF_MANY_LEVELS if axis.label_count > _MANY_LEVELS else 1.0
    return term.column, slope, cap, penalty, axis.typical, priority


def _children_by_node(count: int) -> Indices:
    """Spare children repeat the last one, which leaves their parent's box as it is."""
    nodes = (count + NODE_CHILDREN - 1) // NODE_CHILDREN
    children = np.arange(nodes * NODE_CHILDREN).reshape(nodes, NODE_CHILDREN)
    return children.clip(max=count - 1)


def _copy_numbers(
    stored: Floats, terms: Sequence[Term], starts: Indices
) -> tuple[Indices, Indices]:
    """Number the runs of equal rows, and return the numbers of each tile's first and last row."""
    bits = stored.view(np.int64)  # As bits, NaN equals NaN.
    differs = np.zeros(len(stored), bool)
    for term in terms:
        differs[1:] |= bits[1:, term.column] != bits[:-1, term.column]
        if differs[1:].all():
            break
    numbers = np.cumsum(differs)
    lasts = np.minimum(starts + TILE_ROWS, len(stored)) - 1
    return numbers[starts], numbers[lasts]


def _boxes(boxed: Boxed, low: Floats, high: Floats, has_empty: Mask) -> Floats:
    """Return one level's `Box` structs, from arrays of variable by node by child."""
    fields = (boxed.slopes, boxed.caps, boxed.penalties, boxed.typicals)
    slope, cap, penalty, typical = (field[:, None, None] for field in fields)
    has_values = low <= high
    ceiling = np.where(has_values, cap, np.inf)
    if_empty = np.where(has_empty, 0.0, penalty)

    stands_in = ~np.isnan(typical)
    if stands_in.any():
        # An unknown number is a value like any other, at the typical one.
        low = np.where(has_empty, np.fmin(low, typical), low)
        high = np.where(has_empty, np.fmax(high, typical), high)
        ceiling = np.where(stands_in, cap, ceiling)
        with np.errstate(over="ignore"):
            gap = np.maximum(low - typical, typical - high)
            if_empty = np.fmax(if_empty, np.minimum(gap * slope, cap))

    ceiling = np.where(has_empty & ~stands_in, np.minimum(ceiling, penalty), ceiling)
    return np.stack([low, high, ceiling, if_empty], axis=2).swapaxes(0, 1)
