"""Sort points so that near ones share tiles, and bound each branch of the tree by a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind
from graphdist._engine.native.ordering import gather, group_leaves, tree_order
from graphdist._engine.native.search import TILE_ROWS
from graphdist._engine.terms import Term
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Indices, Mask

# A bound over some of the variables is still a bound, and past this many it seldom prunes more.
_MOST_BOXED = 32
_SAMPLE_PAIRS = 128
# Near rows seldom share a label of very many levels, so it is split after the other labels.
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
    #: What a variable's squared terms count for when a split is chosen.
    priorities: Floats


@dataclass(frozen=True)
class SearchTree:
    """The arrays of the kernel's `Tree` struct, and the points in their stored order."""

    coordinates: Floats
    order: NDArray[np.int64]
    boxed: Boxed
    boxes: Floats
    nodes: Indices
    #: By node, the stored row at which each child starts, and then that at which the last stops.
    edges: Indices


def build_tree(
    engine: Engine,
    terms: Sequence[Term],
    p: float,
    coordinates: Floats,
    threads: int | None,
    unsplit: Sequence[int] = (),
) -> SearchTree:
    """Return the tree, whose nodes follow the splits of a k-d tree, a few levels at a time."""
    boxed = _choose_boxed(terms, p, coordinates)
    splitting = boxed
    if unsplit:
        splitting = boxed._replace(slopes=boxed.slopes * ~np.isin(boxed.columns, unsplit))
    order, spans = tree_order(engine, coordinates, *splitting, threads)
    leaf_starts = np.flatnonzero(spans)
    stored, ranges = gather(engine, coordinates, order, leaf_starts, threads)
    leaf_edges = group_leaves(spans[leaf_starts])
    edges = leaf_starts[leaf_edges]

    low, high, empty_cells = ranges[boxed.columns].swapaxes(0, 1)
    low = _by_child(np.minimum, low, leaf_edges)
    high = _by_child(np.maximum, high, leaf_edges)
    has_empty = _by_child(np.logical_or, empty_cells > 0, leaf_edges)
    boxes = np.ascontiguousarray(_boxes(boxed, low, high, has_empty))

    first_rows = _by_child(np.minimum, np.minimum.reduceat(order, leaf_starts[:-1]), leaf_edges)
    nodes = _nodes(edges, np.diff(leaf_edges), first_rows, _differs(stored, terms))
    return SearchTree(stored, order, boxed, boxes, nodes, edges)


def parts_below(tree: SearchTree, parts: Indices) -> tuple[Indices, Indices, Indices]:
    """From each stored row's part, return the first three arrays of the kernel's `Parts`."""
    of_rows = np.pad(parts, (0, -len(parts) % TILE_ROWS), mode="edge")
    tiles = of_rows.reshape(-1, TILE_ROWS)
    of_tiles = np.where((tiles == tiles[:, :1]).all(axis=1), tiles[:, 0], -1)
    starts, stops = tree.edges[:, :-1], tree.edges[:, 1:]
    is_shared = _is_one_run(parts[1:] != parts[:-1], starts, stops)
    return of_rows, of_tiles, np.where(is_shared, parts[stops - 1], -1)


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


def _by_child(combine: np.ufunc, by_leaf: NDArray[Any], leaf_edges: Indices) -> NDArray[Any]:
    """Combine the leaves of each child, along the last axis. Spare children get any value."""
    # The last edge must be a position too.
    padded = np.concatenate([by_leaf, np.zeros((*by_leaf.shape[:-1], 1), by_leaf.dtype)], axis=-1)
    combined = combine.reduceat(padded, leaf_edges.ravel(), axis=-1)
    return combined.reshape(by_leaf.shape[:-1] + leaf_edges.shape)[..., :-1]


def _nodes(edges: Indices, leaf_counts: Indices, first_rows: Indices, differs: Mask) -> Indices:
    """Return the `Node` structs, from arrays of node by child."""
    starts, stops = edges[:, :-1], edges[:, 1:]
    sizes = stops - starts
    is_node = leaf_counts > 1
    below = np.where(is_node, is_node.cumsum().reshape(is_node.shape), 0)
    first_lanes = ~(-1 << sizes)  # NumPy's shift by 64 gives 0, so a whole tile gets all bits.
    lanes = np.where(is_node, 0, first_lanes << (starts % TILE_ROWS))
    # The test of a few copies would take as long as that of their tile.
    uniform = _is_one_run(differs, starts, stops) & (sizes >= TILE_ROWS)
    return np.ascontiguousarray(np.stack([starts, below, lanes, first_rows, uniform], axis=1))


def _differs(stored: Floats, terms: Sequence[Term]) -> Mask:
    """Say which rows differ from the next."""
    bits = stored.view(np.int64)  # As bits, NaN equals NaN.
    differs = np.zeros(len(stored[1:]), bool)
    for term in terms:
        differs |= bits[1:, term.column] != bits[:-1, term.column]
        if differs.all():
            break
    return differs


def _is_one_run(differs: Mask, starts: Indices, stops: Indices) -> Mask:
    """Say which runs have no row that differs from the next in the run."""
    changes = np.flatnonzero(differs)
    is_one: Mask = changes.searchsorted(starts) == changes.searchsorted(stops - 1)
    return is_one


def _boxes(boxed: Boxed, low: Floats, high: Floats, has_empty: Mask) -> Floats:
    """Return the `Box` structs, from arrays of variable by node by child."""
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
