"""Turn one column, from any library, into a `Column`."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._tables import scanning
from graphdist._tables.cells import EXC, MAX_INTEGER, plain
from graphdist._tables.columns import Column, LabelColumn, NumberColumn, NumberKind, spread
from graphdist._tables.levels import as_level, is_level, level_key, merged_order
from graphdist._tables.scanning import BOOLEAN, FLOAT, INTEGER, NONE, OTHER, TEXT
from graphdist._tables.times import TimeUnit, as_time, seconds, unit_of

_FEW_ROWS = 64  # Up to here, a list of cells beats setting up a pass in Arrow.
_KIND_OF_DTYPE: dict[str, NumberKind] = {
    "f": "real",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
}
_KIND_OF_TYPES: dict[int, NumberKind] = {
    0: "real",
    FLOAT: "real",
    FLOAT | INTEGER: "real",
    INTEGER: "integer",
    BOOLEAN: "boolean",
}


def read_column(source: Any) -> Column:
    """Return a list, an array, or a pandas, polars or Arrow column as a `Column`."""
    if type(source) is list:
        return read_cells(source)
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, NumberColumn | LabelColumn):
        return source
    # A subclass, such as GeoPandas makes, is read as its library's own.
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "pandas" in libraries:
        return _from_pandas(source)
    if "pyarrow" in libraries:
        return _from_arrow(source)
    if "polars" in libraries:
        return _from_polars(source)
    if hasattr(source, "__array__"):
        return _from_array(np.asanyarray(source))
    return read_cells(list(source))


def read_cells(cells: list[Any]) -> Column:
    """Return Python objects as a column."""
    types, numbers = scanning.scan(cells)
    if types & OTHER:
        return _from_objects(cells)
    column = _from_plain_cells(cells, types, numbers)
    if types & NONE:
        column.nones = scanning.where_is(cells, None)
    return column


def _from_plain_cells(cells: list[Any], types: int, numbers: Floats) -> Column:
    kind = _KIND_OF_TYPES.get(types & ~NONE)
    if kind is not None:
        return NumberColumn(numbers, kind)
    return LabelColumn(*scanning.as_codes(cells, _label_key))


def _label_key(label: Any) -> Hashable:
    return level_key(label) if is_level(label) else (object, id(label))


def _from_objects(objects: list[Any]) -> Column:
    """Read cells of which some are not built-in scalars."""
    cells = [None if cell is EXC else plain(cell) for cell in objects]
    column = _from_plain_cells(cells, *scanning.scan(cells))
    if (unit := _time_unit(objects, cells)) is not None:
        if isinstance(column, NumberColumn):
            column.kind = unit
        else:
            column.unit = unit

    excluded = scanning.where_is(objects, EXC)
    mask = excluded | scanning.where_is(objects, np.ma.masked)
    nones = scanning.where_is(objects, None)
    column.marked_excluded = bool(excluded.any())
    column.mask = mask if mask.any() else None
    column.nones = nones if nones.any() else None
    return column


def _time_unit(objects: list[Any], cells: list[Any]) -> TimeUnit | None:
    """Return the unit of the cells that became numbers, if all of them were times of one kind."""
    pairs = zip(objects, cells, strict=True)
    examples = {type(given): given for given, cell in pairs if type(cell) in (int, float)}
    times = [as_time(example) for example in examples.values()]
    units = {None if time is None else unit_of(time) for time in times}
    return units.pop() if len(units) == 1 else None


def _from_array(array: NDArray[Any]) -> Column:
    if array.ndim != 1:
        raise InvalidPointError(f"A column must have one dimension, got shape {array.shape}.")
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(array)
        column = _with_nulls(np.asarray(array.data), mask)
        column.mask = mask
        return column
    code = array.dtype.kind
    if code in "iu" and array.size and max(int(array.max()), -int(array.min())) > MAX_INTEGER:
        return read_cells(array.tolist())
    if code in _KIND_OF_DTYPE:
        return NumberColumn(np.asarray(array, dtype=np.float64), _KIND_OF_DTYPE[code])
    if code in "Mm":
        native = array.astype(array.dtype.newbyteorder("="))
        return NumberColumn(seconds(native), unit_of(array))
    if code == "c":
        raise InvalidPointError("Complex data not supported: split it into two real columns.")
    return read_cells(array.tolist())


def _with_nulls(array: NDArray[Any], null: Mask) -> Column:
    if not null.any():
        return _from_array(array)
    rows = np.flatnonzero(~null)
    column = spread(_from_array(array[rows]), rows, len(array))
    column.mask = None  # These cells are there, and null.
    return column


def _from_categories(codes: NDArray[Any], categories: list[Any], ordered: bool) -> LabelColumn:
    """Adopt another library's categories, in which the code -1 is null."""
    types, _ = scanning.scan(categories)
    if types == TEXT and len(set(categories)) == len(categories):
        column = LabelColumn(codes, categories)
    else:
        distinct = read_cells([*categories, None]).factorize()
        column = LabelColumn(distinct.codes[codes], distinct.labels, unit=distinct.unit)
        column.marked_excluded = distinct.marked_excluded
    column.categorical = True
    if ordered:
        column.order = _order_of(categories)
    return column


def _order_of(categories: list[Any]) -> tuple[Any, ...]:
    return tuple(as_level(item) for item in categories if plain(item) not in (None, EXC))


def _from_pandas(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_array(series.to_numpy())
    array = getattr(series, "array", series)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _from_categories(array.codes, array.categories.tolist(), bool(dtype.ordered))
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(array.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_array(array.tz_convert(None).to_numpy())
    if dtype.kind in "iufb" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _with_nulls(filled, np.asarray(array.isna()))
    if isinstance(dtype, pandas.StringDtype):
        if dtype.storage != "python" and len(array) > _FEW_ROWS:
            codes, distinct = array.factorize()
            return LabelColumn(codes, np.asarray(distinct).tolist(), distinct.__arrow_array__())
        cells = array.to_numpy(dtype=object, na_value=np.nan)
        return read_cells(cells.tolist())
    return read_cells(array.tolist())


def _from_arrow(array: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    kind, types = array.type, arrow.types
    if types.is_dictionary(kind):
        return _from_arrow_dictionary(array)
    if types.is_string(kind) or types.is_large_string(kind):
        codes, labels = _arrow_codes(array.dictionary_encode())
        return LabelColumn(codes, labels.to_pylist(), labels)
    if types.is_integer(kind) or types.is_boolean(kind):
        filled = array.fill_null(False if types.is_boolean(kind) else 0)
        return _with_nulls(np.asarray(filled), np.asarray(array.is_null()))
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return _from_array(np.asarray(array))
    column = read_cells(_arrow_cells(array))
    column.nones = None  # Arrow has one kind of null.
    return column


def _arrow_codes(encoded: Any) -> tuple[NDArray[Any], Any]:
    if isinstance(encoded, sys.modules["pyarrow"].ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def _from_arrow_dictionary(array: Any) -> LabelColumn:
    """Join the chunks here: Arrow's own union overflows narrow codes, and ignores their order."""
    chunks = getattr(array, "chunks", [array])
    categories: list[Any] = []
    orders, codes = [], [np.empty(0, np.int64)]
    previous, start = None, 0
    for chunk in chunks:
        if previous is None or not chunk.dictionary.equals(previous):
            previous, start = chunk.dictionary, len(categories)
            categories += _arrow_cells(previous)
            orders.append(_order_of(categories[start:]) if array.type.ordered else ())
        own = chunk.indices.cast("int64").fill_null(-1).to_numpy()
        codes.append(np.where(own < 0, -1, own + start) if start else own)
    column = _from_categories(np.concatenate(codes), categories, ordered=False)
    if array.type.ordered:
        column.order = merged_order(orders)
        if column.order is None:
            raise InvalidPointError(
                "The chunks of an ordered Arrow column do not agree on one order of its levels.",
                fix="Give every chunk the same dictionary.",
            )
    return column


def _arrow_cells(array: Any) -> list[Any]:
    if getattr(array.type, "extension_name", "").startswith("pandas."):  # Periods, intervals.
        return list(array.type.to_pandas_dtype().__from_arrow__(array))
    cells: list[Any] = array.to_pylist()
    return cells


def _from_polars(series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        ordered = dtype == polars.Enum
        distinct = dtype.categories if ordered else series.unique().drop_nulls()
        labels = distinct.to_list() if ordered else sorted(distinct.to_list())
        physical = series.cast(polars.Enum(labels)).to_physical()
        codes = physical.cast(polars.Int32).fill_null(-1).to_numpy()
        if dtype == polars.String:
            return LabelColumn(codes, labels)
        return _from_categories(codes, labels, ordered)
    if dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        filled = series.fill_null(strategy="zero")
        return _with_nulls(filled.to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or dtype in (polars.Datetime, polars.Date, polars.Duration):
        return _from_array(series.to_numpy())
    column = read_cells(series.to_list())
    column.nones = None  # polars has one kind of null.
    return column
