"""Gower's distance, as R's ``cluster::daisy`` defines it, on the kernel of `Distance`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Axis, Kind
from graphdist._engine.native.search import TILE_ROWS
from graphdist._engine.parameters import by_name, check_weight
from graphdist._engine.terms import Term
from graphdist._kernels import Engine, loops
from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import DomainError
from graphdist._runtime.results import result_array
from graphdist._runtime.wording import counted
from graphdist._tables.frames import lone_columns, open_table
from graphdist._tables.scales import Measured, Scale, measure
from graphdist._tables.selection import Selection, select
from graphdist._tables.table import Table

_CACHE_LINE = 64
# Adding up the shared weights of a few columns in advance saves most of the work for each pair.
_MOST_CASES = 9


class _Sharing(NamedTuple):
    """The weight that some columns give each pair, which depends only on the case that x is in."""

    #: For each row of x.
    cases: NDArray[np.int64]
    #: Cases by rows of y.
    weights: Floats

    def plus(self, other: "_Sharing") -> "_Sharing":
        """Return the sharing of both sets of columns, with a case for each pair of cases."""
        cases = self.cases * len(other.weights) + other.cases
        weights = self.weights[:, None] + other.weights
        return _Sharing(cases, weights.reshape(-1, weights.shape[-1]))


def gower(
    X: Any,
    Y: Any = None,
    *,
    columns: Selection | None = None,
    ignore: Selection = (),
    weights: float | Mapping[str, float] | Iterable[float] | None = None,
) -> Floats:
    """Return Gower's distance from each row of X to each row of Y, or of X if Y is omitted.

    It is the weighted mean, over the columns that both rows fill, of a difference between 0 and 1,
    as from R's ``daisy(metric="gower")``. Rows with no such column get NaN. Where cells are
    empty it is not a metric; `cdist` is.

    Numbers and the ranks of ordered categories are divided by their range in X and Y together.
    Labels differ by 1. A boolean column is skipped where both rows are False, as in ``daisy``;
    make it categorical for such rows to count as alike.

    Parameters
    ----------
    X, Y : table
    columns, ignore : str or list of str, optional
        The columns to use, and those to leave out, by name or by a pattern such as ``"params_*"``.
    weights : dict or list, optional
        By name, or one for each column that is used, in the table's order. The default is 1.

    Examples
    --------
    >>> import graphdist as gd
    >>> gd.gower({"rooms": [1, 2, 5], "heating": ["gas", None, "oil"]})
    array([[0.  , 0.25, 1.  ],
           [0.25, 0.  , 0.75],
           [1.  , 0.75, 0.  ]])
    """
    tables = _opened(X, Y)
    all_names = dict.fromkeys(name for table in tables for name in table.names)
    names = select(all_names, columns, ignore)
    weight_of = _positive_weights(weights, names)
    shape = (len(tables[0]), len(tables[-1]))
    out = cast(Floats, result_array(shape, np.float64, None))
    if out.size == 0:
        return out
    if not weight_of:
        raise DomainError("Gower's distance needs a column with a weight above 0, and has none.")

    read = [table.read(list(weight_of)) for table in tables]
    measured = [measure(name, [table[name] for table in read]) for name in weight_of]
    x_rows = slice(0, len(tables[0]))
    y_rows = slice(-len(tables[-1]), None)
    _fill(out, measured, np.array(list(weight_of.values())), x_rows, y_rows)
    if Y is None:
        np.fill_diagonal(out, 0)  # As in R, even for a row that has nothing to compare.
    return out


def _opened(X: Any, Y: Any) -> list[Table]:
    """Open the tables. One without column names takes those of the other."""
    if Y is None:
        return [open_table(*lone_columns([X]))]
    X, Y = lone_columns([X, Y])
    first = open_table(X)
    second = open_table(Y, first.names)
    if second.named and not first.named:
        first = open_table(X, second.names)
    return [first, second]


def _positive_weights(given: Any, names: list[str]) -> dict[str, float]:
    """Return the weights above 0, by column, as shares of the largest."""
    is_named = hasattr(given, "items")
    if isinstance(given, Iterable) and not is_named and not isinstance(given, str):
        listed = list(given)
        if len(listed) != len(names):
            raise ValueError(
                f"weights has {counted(len(listed), 'number')} for {counted(len(names), 'column')}."
            )
        given = dict(zip(names, listed, strict=True))
    weights = by_name(names, given, "weights", check_weight, "the columns in use")
    largest = max(weights.values(), default=0)
    return {name: weight / largest for name, weight in weights.items() if weight > 0}


def _fill(
    out: Floats, measured: Sequence[Measured], weights: Floats, x_rows: slice, y_rows: slice
) -> None:
    """Write the weighted sums of the differences, over the weight that each pair shares."""
    coordinates = np.array([_coordinates(column) for column in measured]).T
    x, y = coordinates[x_rows], coordinates[y_rows]
    has_gaps = np.isnan(coordinates).any(axis=0)
    is_logical = np.array([column.scale is Scale.LOGICAL for column in measured])
    if not has_gaps.any() and not is_logical.any():
        _engine(measured, weights / weights.sum(), has_gaps).fill(x, y, out)
        return

    _engine(measured, weights, has_gaps).fill(x, y, out)
    picked, shares = _shared_weights(x, y, weights, has_gaps, is_logical)
    loops().divide_by_shared(out, picked, shares)


def _coordinates(column: Measured) -> Floats:
    """Return a column's codes, or its numbers as shares of their range."""
    if column.scale is not Scale.INTERVAL:
        return column.values
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    extent = high - low if high > low else 1.0
    coordinates: Floats = (column.values - low) / extent
    return coordinates


def _engine(measured: Sequence[Measured], weights: Floats, has_gaps: Mask) -> Engine:
    """Return the sum of weighted differences, to which an empty cell adds nothing."""
    terms = []
    for position, column in enumerate(measured):
        if column.scale is Scale.NOMINAL:
            axis = Axis(column.name, Kind.LABEL, group=position if has_gaps[position] else None)
        else:
            axis = Axis(column.name, least_gap=0.0, has_levels=False)
        terms.append(Term(position, axis, scale=float(weights[position]), penalty=0.0, cap=1.0))
    return Engine(terms, len(terms), 1.0)


def _shared_weights(
    x: Floats, y: Floats, weights: Floats, has_gaps: Mask, is_logical: Mask
) -> tuple[NDArray[np.int64], Floats]:
    """Return the rows of a table that add up to each x's shared weights, and that table."""
    always_counts = ~has_gaps & ~is_logical
    constant = np.full((1, len(y)), weights[always_counts].sum())
    groups = [_Sharing(np.zeros(len(x), np.int64), constant)]
    for column in np.flatnonzero(~always_counts):
        sharing = _sharing(x[:, column], y[:, column], weights[column], is_logical[column])
        if len(groups[-1].weights) * len(sharing.weights) <= _MOST_CASES:
            groups[-1] = groups[-1].plus(sharing)
        else:
            groups.append(sharing)

    sizes = [len(group.weights) for group in groups]
    first_rows = np.cumsum([0, *sizes[:-1]])
    picked = np.column_stack([group.cases for group in groups]) + first_rows
    to_whole_tiles = -len(y) % TILE_ROWS
    table = _aligned_zeros(sum(sizes), len(y) + to_whole_tiles)
    np.concatenate([group.weights for group in groups], out=table[:, : len(y)])
    return picked, table


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Return an array that starts on a cache line, so that no vector is loaded from two."""
    size = rows * columns
    spare = np.zeros(size + _CACHE_LINE // 8)
    start = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[start : start + size].reshape(rows, columns)


def _sharing(u: Floats, v: Floats, weight: float, is_logical: bool) -> _Sharing:
    """Return one column's sharing. Its cases are: empty, filled, and for a boolean, False."""
    cases = np.where(np.isnan(u), 0, 1)
    counts = [np.zeros(len(v), bool), ~np.isnan(v)]
    if is_logical:
        cases[u == 0] = 2
        counts.append(v == 1)
    return _Sharing(cases, np.where(counts, weight, 0.0))
