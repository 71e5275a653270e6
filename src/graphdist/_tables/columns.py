"""Turn one column, from any library, into numbers or into factorised labels."""

import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._tables.cells import (
    EXC,
    MAX_INTEGER,
    as_time,
    is_level,
    level_key,
    plain,
    read_number,
    seconds,
)

NumberKind = Literal["real", "integer", "boolean", "datetime", "timedelta"]


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """A column of text or of mixed cells: row i holds ``labels[codes[i]]``.

    Attributes
    ----------
    codes : ndarray of signed integers
        -1 marks a null cell: None, NaN, NA, NaT or a masked one.
    labels : list
        Distinct Python objects, in no set order; 1, "1" and True are three. Text is not
        interpreted, so "3.5", "EXC" and "" are labels; an absent key is the label `EXC`.
        `cells.is_empty` and `cells.parse_number` read them. A label may have no row.
    arrow_labels : pyarrow array, optional
        The labels again, where Arrow held them as text.
    """

    codes: NDArray[np.signedinteger[Any]]
    labels: list[Any]
    arrow_labels: Any = None

    def __len__(self) -> int:
        return len(self.codes)

    def cell(self, row: int) -> Any:
        """Return the cell of one row, as a Python object."""
        return None if self.codes[row] < 0 else self.labels[self.codes[row]]

    def label_numbers(self) -> Floats:
        """Return `read_number` of each label, in a new array."""
        # Numbers beside "EXC" arrive as text, one label per row, so parse them in bulk.
        with suppress(TypeError, ValueError):
            if self.arrow_labels is not None:
                numbers = _parse_arrow(self.arrow_labels)
            else:
                numbers = _parse_texts(self.labels)
            if not (np.abs(numbers) >= MAX_INTEGER).any():
                return numbers
        return np.fromiter(map(read_number, self.labels), np.float64, len(self.labels))


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column whose source held only numbers, only booleans or only times, and nulls.

    Attributes
    ----------
    values : ndarray of float64
        NaN marks a null cell. It may be a view of the caller's table: never write to it.
    kind : {"real", "integer", "boolean", "datetime", "timedelta"}
        The source's type. Times are in seconds, since 1970 UTC for "datetime". Integers beyond
        2**53 would be rounded here, so their column is a `LabelColumn`.
    """

    values: Floats
    kind: NumberKind

    def __len__(self) -> int:
        return len(self.values)

    def cell(self, row: int) -> Any:
        """Return the cell of one row, as a Python object."""
        return self._as_given(float(self.values[row]))

    def factorize(self) -> LabelColumn:
        """Return the same column as labels, in increasing order."""
        values = self.values
        if len(values) > 256 and values.min() >= 0 and (top := values.max()) < 256:
            codes = values.astype(np.intp)
            if (codes == values).all():  # Small whole numbers are their own codes: no sort.
                return LabelColumn(codes, [self._as_given(float(v)) for v in range(int(top) + 1)])
        distinct = np.unique(values)
        distinct = distinct[distinct == distinct]
        codes = np.searchsorted(distinct, values)
        codes[codes == len(distinct)] = -1
        return LabelColumn(codes, [self._as_given(value) for value in distinct.tolist()])

    def _as_given(self, value: float) -> Any:
        if value != value:
            return None
        if self.kind == "boolean":
            return bool(value)
        return int(value) if self.kind == "integer" else value


Column = NumberColumn | LabelColumn

_FEW_ROWS = 64  # Up to here, plain Python beats setting up a native pass.
_BLANKS = ("", "EXC", "None")
_OBJECT_DTYPES = ("object", "str", "string")
_KINDS: dict[str, NumberKind] = {
    "f": "real",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "M": "datetime",
    "m": "timedelta",
}


def read_column(source: Any) -> Column:
    """Return a list, an array, or a pandas, polars or Arrow column as a `Column`."""
    if isinstance(source, NumberColumn | LabelColumn):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, list | tuple):
        return _from_cells(source)
    library = type(source).__module__.partition(".")[0]
    if library == "pandas":
        return _from_pandas(source)
    if library == "pyarrow":
        return _from_arrow(source)
    if library == "polars":
        return _from_polars(source)
    return (
        _from_array(np.asarray(source)) if hasattr(source, "__array__") else _from_cells([*source])
    )


def spread(column: Column, rows: Indices, length: int) -> Column:
    """Return a column of `length` rows that has these cells at `rows`, and none elsewhere."""
    if isinstance(column, NumberColumn):
        values = np.full(length, np.nan)
        values[rows] = column.values
        return NumberColumn(values, column.kind)
    labels = [*column.labels]
    absent = next((code for code, label in enumerate(labels) if label is EXC), len(labels))
    labels[absent : absent + 1] = [EXC]
    codes = np.full(length, absent, dtype=np.int32)
    codes[rows] = column.codes
    return LabelColumn(codes, labels)


def _parse_texts(labels: list[Any]) -> Floats:
    if "_" in "".join(labels):
        raise ValueError("float() would take 1_0 for a number.")
    texts = labels.copy()
    for blank in _BLANKS:
        with suppress(ValueError):
            texts[texts.index(blank)] = "nan"
    return np.fromiter(map(float, texts), np.float64, len(texts))


def _parse_arrow(labels: Any) -> Floats:
    arrow, compute = sys.modules["pyarrow"], import_module("pyarrow.compute")
    blank = compute.is_in(labels, arrow.array(_BLANKS, labels.type))
    return np.asarray(compute.if_else(blank, "nan", labels).cast(arrow.float64())).copy()


def _from_array(array: NDArray[Any]) -> Column:
    if array.ndim != 1:
        raise InvalidPointError(f"A column must have one dimension, got shape {array.shape}.")
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        return _with_nulls(np.asarray(array.data), np.ma.getmaskarray(array))
    code = array.dtype.kind
    if code in "Mm":
        return NumberColumn(seconds(array.astype(array.dtype.newbyteorder("="))), _KINDS[code])
    if code in "iu" and array.size and max(int(array.max()), -int(array.min())) > MAX_INTEGER:
        return _factorized(array.tolist())
    if code in _KINDS:
        return NumberColumn(np.asarray(array, dtype=np.float64), _KINDS[code])
    if code == "O" and len(array) > _FEW_ROWS:
        return _from_objects(array)
    return _from_cells((array.astype(str) if code == "S" else array).tolist())


def _from_objects(array: NDArray[Any]) -> Column:
    """Read an array of Python objects, natively if it has text and pandas is loaded."""
    pandas = sys.modules.get("pandas")
    probe = array[:: max(1, len(array) // 512)].tolist()
    if pandas and str in map(type, probe):
        if len(set(map(id, probe))) * 4 < len(probe):
            # The rows share a few objects, and addresses hash far faster than text.
            codes, addresses = pandas.factorize(np.frombuffer(array.tobytes(), dtype=np.intp))
            rows = np.empty(len(addresses), dtype=np.intp)
            rows[codes] = np.arange(len(codes))
            return _from_dictionary(codes, array[rows].tolist())
        with suppress(TypeError, UnicodeError):  # A cell that pandas cannot hash.
            codes, distinct = pandas.factorize(array)
            # pandas takes 1 and True for one label, and some versions end text at a NUL.
            whole_text = pandas.factorize(np.array(["\0a", "\0b"], dtype=object))[0].any()
            if whole_text and set(map(type, distinct)) == {str}:
                return LabelColumn(codes, distinct.tolist())
    return _from_cells(array.tolist())


def _with_nulls(array: NDArray[Any], null: NDArray[np.bool_]) -> Column:
    if not null.any():
        return _from_array(array)
    rows = np.flatnonzero(~null)
    column = _from_array(array[rows])
    if isinstance(column, NumberColumn):
        return spread(column, rows, len(array))
    codes = np.full(len(array), -1, dtype=np.intp)
    codes[rows] = column.codes
    return LabelColumn(codes, column.labels)


def _from_cells(cells: Sequence[Any]) -> Column:
    types = set(map(type, cells)) - {type(None)}
    if not types <= {int, float, bool, str, type(EXC), np.float64} and str not in types:
        first = next(cell for cell in cells if cell is not None)
        times = [] if as_time(first) is None else [as_time(cell) for cell in cells]
        given = cells
        cells = [plain(cell) for cell in cells]
        kinds = {
            "O" if time is None else time.dtype.kind
            for time, cell in zip(times, cells, strict=False)
            if cell is not None
        }
        if kinds in ({"M"}, {"m"}):
            return NumberColumn(np.array(cells, dtype=np.float64), _KINDS[kinds.pop()])
        types = set(map(type, cells)) - {type(None)}
        if not types <= {int, float} and types != {bool}:
            cells = given
    if types == {bool}:
        return NumberColumn(np.array(cells, dtype=np.float64), "boolean")
    if types <= {int, float, np.float64}:
        try:
            values = np.array(cells, dtype=np.float64)
        except OverflowError:
            return _factorized(cells)
        large = np.flatnonzero(np.abs(values) >= MAX_INTEGER).tolist() if int in types else []
        if not any(type(cells[row]) is int for row in large):
            return NumberColumn(values, "integer" if types == {int} else "real")
    if types <= {str, type(EXC)}:
        labels = [label for label in dict.fromkeys(cells) if label is not None]
        index = {label: code for code, label in enumerate(labels)} | {None: -1}
        return LabelColumn(np.fromiter(map(index.__getitem__, cells), np.intp, len(cells)), labels)
    return _factorized(cells)


def _factorized(cells: Sequence[Any]) -> LabelColumn:
    """Factorise cells of any types, even ones that cannot be hashed."""
    index: dict[Hashable, int] = {None: -1}
    labels: list[Any] = []
    codes = []
    for label in map(plain, cells):
        key = level_key(label) if is_level(label) else ("object", id(label))
        code = index.setdefault(key, len(labels))
        if code == len(labels):
            labels.append(label)
        codes.append(code)
    return LabelColumn(np.array(codes, dtype=np.intp), labels)


def _from_dictionary(codes: NDArray[Any], distinct: list[Any]) -> LabelColumn:
    """Adopt another library's factorisation, in which -1 is null."""
    if set(map(type, distinct)) <= {str} and len(set(distinct)) == len(distinct):
        return LabelColumn(codes, distinct)
    column = _factorized([*distinct, None])
    return LabelColumn(column.codes[codes], column.labels)


def _from_pandas(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(series.to_numpy())
    array = getattr(series, "array", series)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _from_dictionary(array.codes, array.categories.tolist())
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(array.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_array(array.tz_convert(None).to_numpy())
    if dtype.kind in "iufb" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _with_nulls(filled, array.isna())
    if len(array) > _FEW_ROWS:
        if getattr(dtype, "storage", "python") == "python" and dtype.name in _OBJECT_DTYPES:
            return _from_objects(np.asarray(array))
        if isinstance(dtype, pandas.StringDtype):
            codes, distinct = array.factorize()
            return LabelColumn(codes, np.asarray(distinct).tolist(), distinct.__arrow_array__())
    return _from_cells(array.tolist())


def _from_arrow(array: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    kind, types = array.type, arrow.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_dictionary(kind):
        array = array.dictionary_encode()
        if isinstance(array, arrow.ChunkedArray):
            array = array.combine_chunks()
        codes = array.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
        return _from_dictionary(codes, array.dictionary.to_pylist())
    if types.is_integer(kind) or types.is_boolean(kind):
        filled = array.fill_null(False if types.is_boolean(kind) else 0)
        return _with_nulls(np.asarray(filled), np.asarray(array.is_null()))
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return _from_array(np.asarray(array))
    return _from_cells(array.to_pylist())


def _from_polars(series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        labels = sorted(series.unique().drop_nulls().to_list())
        codes = series.cast(polars.Enum(labels)).to_physical().cast(polars.Int32).fill_null(-1)
        return LabelColumn(codes.to_numpy(), labels)
    if dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        return _with_nulls(
            series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()
        )
    if dtype.is_float() or dtype in (polars.Datetime, polars.Date, polars.Duration):
        return _from_array(series.to_numpy())
    return _from_cells(series.to_list())
