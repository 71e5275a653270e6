"""Gower's distance, as R's ``cluster::daisy`` defines it, on the kernel of `Distance`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from graphdist._engine.axes import Axis, Kind
from graphdist._engine.native.search import TILE_ROWS
from graphdist._engine.parameters import by_name, check_weight
from graphdist._engine.terms import Term
from graphdist._kernels import Engine, loops
from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import DomainError
from graphdist._runtime.results import result_array
from graphdist._runtime.wording import counted
from graphdist._tables.frames import open_table
from graphdist._tables.scales import Measured, Scale, measure
from graphdist._tables.selection import Selection, select
from graphdist._tables.table import Table

# A block of sums is divided while it is in cache, but needs enough rows to repay packing Y.
_CACHED_PAIRS = 2**19
_ENOUGH_ROWS = 128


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
    first = open_table(X)
    if Y is None:
        return [first]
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

    engine = _engine(measured, weights, has_gaps)
    chosen, shares = _shared_weights(x, y, weights, has_gaps, is_logical)
    rows = max(_CACHED_PAIRS // len(y), _ENOUGH_ROWS)
    for start in range(0, len(x), rows):
        span = slice(start, start + rows)
        engine.fill(x[span], y, out[span])
        loops().divide_by_shared(out[span], chosen[span].view(np.uint8), shares)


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
) -> tuple[Mask, Floats]:
    """Return two matrices whose product is the weight of the columns that count for each pair.

    A part is a test on the rows of x, with the weight that the rows which pass it share with each
    row of y. The first matrix is rows of x by parts, and the second parts by rows of y.
    """
    always_counts = ~has_gaps & ~is_logical
    tests = [np.ones(len(x), bool)]
    shares = [np.full(len(y), weights[always_counts].sum())]
    for column in np.flatnonzero(~always_counts):
        u, v, weight = x[:, column], y[:, column], weights[column]
        if is_logical[column]:
            tests += [u == 1, u == 0]
            shares += [weight * ~np.isnan(v), weight * (v == 1)]
        else:
            tests.append(~np.isnan(u))
            shares.append(weight * ~np.isnan(v))
    to_whole_tiles = -len(y) % TILE_ROWS
    return np.column_stack(tests), np.pad(np.array(shares), [(0, 0), (0, to_whole_tiles)])
