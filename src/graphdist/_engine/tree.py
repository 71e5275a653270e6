"""Sort points so that near ones share tiles, and bound each run of tiles by a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind
from graphdist._engine.native.ordering import gather, tree_order
from graphdist._engine.native.search import NODE_CHILDREN, TILE_ROWS
from graphdist._engine.plan import Term
from graphdist._kernels import Engine

# A bound over some of the variables is still a bound, and past this many it seldom prunes more.
_MOST_BOXED = 32
_SAMPLE_PAIRS = 128


class Boxed(NamedTuple):
    """The variables that have boxes. A gap g between values means a term of min(g * slope, cap)."""

    columns: NDArray[np.int64]
    slopes: NDArray[np.float64]
    caps: NDArray[np.float64]
    penalties: NDArray[np.float64]


@dataclass(frozen=True)
class SearchTree:
    """The arrays of the kernel's `Tree` struct, and the points in their stored order."""

    coordinates: NDArray[np.float64]
    order: NDArray[np.int64]
    boxed: Boxed
    boxes: NDArray[np.float64]
    first_rows: NDArray[np.int64]
    uniform: NDArray[np.bool_]
    level_starts: NDArray[np.int64]
    level_children: NDArray[np.int64]


def _choose_boxed(terms: Sequence[Term], coordinates: NDArray[np.float64]) -> Boxed:
    """Return the variables whose terms are largest between a sample of the points."""
    records = []
    for column, axis, scale, penalty, cap in terms:
        # Different codes of a category are at least 1 apart, and say no more than "different".
        least_term = scale * axis.least_gap
        slope, cap = (scale, scale * cap) if axis.kind == Kind.NUMBER else (least_term, least_term)
        records.append((column, slope, cap, penalty))
    columns, slopes, caps, penalties = np.array(records).reshape(-1, 4).T.copy()
    boxed = Boxed(columns.astype(np.int64), slopes, caps, penalties)
    if len(terms) <= _MOST_BOXED or not len(coordinates):
        return boxed
    rows = np.linspace(0, len(coordinates) - 1, 2 * _SAMPLE_PAIRS).astype(np.intp)
    u, v = np.split(coordinates[np.ix_(rows, boxed.columns)], 2)
    with np.errstate(over="ignore"):
        both = np.minimum(np.abs(u - v) * slopes, caps)
        spread = np.nansum(np.where(np.isnan(u) != np.isnan(v), penalties, both), axis=0)
    widest = np.argsort(-spread, kind="stable")[:_MOST_BOXED]
    return Boxed(boxed.columns[widest], slopes[widest], caps[widest], penalties[widest])


def build_tree(
    engine: Engine, terms: Sequence[Term], coordinates: NDArray[np.float64], threads: int | None
) -> SearchTree:
    """Return the tree: each node has NODE_CHILDREN consecutive nodes, or tiles, below it."""
    boxed = _choose_boxed(terms, coordinates)
    order = tree_order(engine, coordinates, *boxed, threads)
    stored, ranges = gather(engine, coordinates, order, threads)
    low, high, excluded = ranges[boxed.columns].swapaxes(0, 1)
    starts = np.arange(0, len(order), TILE_ROWS)
    has_excluded, first = excluded > 0, np.minimum.reduceat(order, starts)
    first_copy, last_copy = _copy_numbers(stored, terms, starts)

    boxes, first_rows, uniform = [], [], []
    children: list[int] = []
    while not children or children[-1] > NODE_CHILDREN:
        children.append(len(first))
        # Spare children repeat the last one, which leaves their parent's box as it is.
        nodes = -(-len(first) // NODE_CHILDREN)
        padded = (
            np.arange(nodes * NODE_CHILDREN).reshape(-1, NODE_CHILDREN).clip(max=len(first) - 1)
        )
        low, high, has_excluded = low[:, padded], high[:, padded], has_excluded[:, padded]
        boxes.append(_boxes(boxed, low, high, has_excluded))
        first_rows.append(first[padded])
        uniform.append(first_copy[padded] == last_copy[padded])
        first_copy, last_copy = first_copy[padded[:, 0]], last_copy[padded[:, -1]]
        low, high = low.min(axis=2), high.max(axis=2)
        has_excluded, first = np.logical_or.reduce(has_excluded, axis=2), first_rows[-1].min(axis=1)

    return SearchTree(
        stored,
        order,
        boxed,
        boxes=np.ascontiguousarray(np.concatenate(boxes)),
        first_rows=np.concatenate(first_rows),
        uniform=np.concatenate(uniform),
        level_starts=np.cumsum([0, *map(len, boxes[:-1])], dtype=np.int64),
        level_children=np.array(children, np.int64),
    )


def _copy_numbers(
    stored: NDArray[np.float64], terms: Sequence[Term], starts: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the runs of equal rows, and return the numbers of each tile's first and last row."""
    bits = stored.view(np.int64)  # As bits, NaN equals NaN.
    differs = np.zeros(len(stored), bool)
    for term in terms:
        differs[1:] |= bits[1:, term.column] != bits[:-1, term.column]
        if differs[1:].all():
            break
    numbers = np.cumsum(differs)
    return numbers[starts], numbers[np.minimum(starts + TILE_ROWS, len(stored)) - 1]


def _boxes(
    boxed: Boxed,
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    has_excluded: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """Return one level's `Box` structs, from arrays of variable by node by child."""
    cap, penalty = boxed.caps[:, None, None], boxed.penalties[:, None, None]
    fields = (
        low,
        high,
        np.minimum(np.where(low > high, np.inf, cap), np.where(has_excluded, penalty, np.inf)),
        np.where(has_excluded, 0.0, penalty),
    )
    return np.stack(fields, axis=2).swapaxes(0, 1)
