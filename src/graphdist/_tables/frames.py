"""The one door for tables: tell which form a table has, and open it."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Call, Message, Row, brief
from graphdist._tables.columns import Column
from graphdist._tables.matrices import is_whole_table
from graphdist._tables.rows import SCALARS, is_sequence, named_cells
from graphdist._tables.sources import read_column
from graphdist._tables.table import ColumnTable, RecordTable, Table

#: The key in a pandas frame's `attrs` that lists the columns whose empty cells said EXC.
EXCLUDED_COLUMNS = "graphdist.excluded"

Names = Sequence[str] | None


class Encoded:
    """A table that a higher layer has encoded, and can turn back into a dict of columns."""

    __slots__ = ()

    def _decoded(self) -> Mapping[str, Any]:
        raise NotImplementedError


def read_columns(table: Any, names: Names = None) -> dict[str, Column]:
    """Return some columns of a table, or all, each as numbers or as factorised labels.

    Examples
    --------
    >>> columns = read_columns([{"size": 3, "kind": "a"}, {"size": None, "kind": "b"}])
    >>> columns["size"].values.tolist(), columns["size"].kind
    ([3.0, nan], 'integer')
    >>> columns["kind"].codes.tolist(), columns["kind"].labels
    ([0, 1], ['a', 'b'])
    """
    return open_table(table, names).read(names)


def open_table(table: Any, names: Names = None, nested: Collection[str] = ()) -> Table:
    """Return any form of table as a `Table`.

    Parameters
    ----------
    table : table
        A pandas, polars or Arrow table, a dict of columns, a list of rows with or without field
        names, one such row, a 2-D or structured array, or `Points`.
    names : sequence of str, optional
        The columns that the caller expects. Columns without names take these in order.
    nested : collection of str
        The columns whose cells may be lists or dicts, which tells one point from a column.
    """
    if isinstance(table, Mapping):
        return _from_mapping(table, names, nested)
    if isinstance(table, np.ndarray):
        return _from_array(table, names, nested)
    if type(table) is list or type(table) is tuple:
        return _from_rows(table, names, nested)
    if isinstance(table, Table):
        return table
    if isinstance(table, Encoded):
        return _from_columns(table._decoded(), names)
    opened = _from_library(table, names, nested)
    if opened is not None:
        return opened
    if named_cells(table) is not None:
        return _from_named_row(table, names, nested)
    if not isinstance(table, str | bytes | PathLike | set | frozenset):
        if hasattr(table, "__array__"):
            return _from_array(np.asanyarray(table), names, nested)
        if isinstance(table, Iterable) and not hasattr(table, "toarray"):
            return _from_rows(list(table), names, nested)
    raise TypeError(_no_table(table))


def _no_table(table: Any) -> str:
    text = (
        "Expected a table (a DataFrame, a dict of columns, a list of dicts, a dense 2-D array or "
        f"Points), got {type(table).__name__}: {brief(table)}."
    )
    if isinstance(table, str | PathLike):
        return str(Message(text, " To read a file, use ", Call("graphdist.read_table(path)"), "."))
    return text


def _from_library(table: Any, names: Names, nested: Collection[str]) -> Table | None:
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(table, pandas.DataFrame):
        return _from_pandas(table)
    if pandas and isinstance(table, pandas.Series):
        return _from_series(table, names, nested)
    if arrow and isinstance(table, arrow.Table | arrow.RecordBatch):
        return ColumnTable(table.column_names, table.column, table.num_rows)
    import narwhals

    frame = narwhals.from_native(table, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise TypeError("The table is lazy. Collect or compute it first.")
    if not isinstance(frame, narwhals.DataFrame):
        return None
    keys = frame.columns
    return ColumnTable(keys, lambda at: frame.get_column(keys[at]).to_native(), len(frame))


def _from_pandas(frame: Any) -> Table:
    keys = frame.columns.tolist()
    is_unique = frame.columns.is_unique

    def source(position: int) -> Any:
        return frame[keys[position]] if is_unique else frame.iloc[:, position]

    excluded = frame.attrs.get(EXCLUDED_COLUMNS, ())
    return ColumnTable(keys, source, len(frame), excluded=set(excluded))


def read_one_column(values: Any, what: str) -> Column:
    """Return an argument that has a value for each row. It may be a table of one column."""
    if isinstance(values, list | tuple) or not is_whole_table(values):
        if not hasattr(values, "__array__") and not is_sequence(values):
            raise TypeError(f"{what} must hold a value for each row, not {brief(values)}.")
        return read_column(values)
    columns = list(open_table(values).read().values())
    if len(columns) != 1:
        raise ValueError(f"{what} must be one column, but it has {len(columns)}.")
    return columns[0]


def lone_columns(tables: Sequence[Any]) -> Sequence[Any]:
    """Return tables that come without a domain, less the index of Series that cannot be rows.

    A Series with text in its index is a row or a column. One row alone has nothing to be compared
    with, and rows that are compared with each other have one index.
    """
    pandas = sys.modules.get("pandas")
    if not pandas or not all(isinstance(table, pandas.Series) for table in tables):
        return tables
    first, *others = tables
    have_one_name = all(other.name == first.name for other in others)
    have_one_index = all(set(other.index) == set(first.index) for other in others)
    if others and (have_one_index or not have_one_name):
        return tables
    return [series.reset_index(drop=True) for series in tables]


def _from_series(series: Any, names: Names, nested: Collection[str]) -> Table:
    """Read a pandas Series as a row if its index holds names, and otherwise by position."""
    keys = series.index.tolist()
    names_a_variable = not set(names or ()).isdisjoint(map(str, keys))
    is_the_column = names is not None and list(names) == [series.name] and not names_a_variable
    if names_a_variable or (str in map(type, keys) and not is_the_column):
        if not series.index.is_unique:
            repeated = series.index[series.index.duplicated()][0]
            raise InvalidPointError(f"The row has 2 columns named {brief(repeated)}.")
        return RecordTable([dict(zip(keys, series.tolist(), strict=True))])
    if names is not None and len(names) > 1:
        return _from_rows([series.tolist()], names, nested)
    if series.name is None:
        return _by_position([series], len(series), names)
    return ColumnTable([series.name], lambda _: series, len(series))


def _from_mapping(table: Mapping[Any, Any], names: Names, nested: Collection[str]) -> Table:
    """Read a dict as columns, or as the values of one point."""
    if SCALARS.issuperset(map(type, table.values())):
        return RecordTable([table])
    wanted = [name for name in names or () if name in table] or list(table)
    if _is_indexed_columns(table, wanted, nested):
        return _from_columns({key: list(cells.values()) for key, cells in table.items()}, names)
    flat = [key for key in wanted if key not in nested]
    if flat:
        columns = [key for key in flat if is_sequence(table[key])]
        single = [key for key in flat if not is_sequence(table[key])]
    else:
        columns = [key for key in wanted if _is_column_of_nested(table[key])]
        single = []
    if columns and single:
        raise InvalidPointError(
            f"A dict must hold columns or the values of one point, but {brief(columns[0])} is a "
            f"column and {brief(single[0])} is a single value."
        )
    return _from_columns(table, names) if columns else RecordTable([table])


def _is_indexed_columns(
    table: Mapping[Any, Any], wanted: Sequence[Any], nested: Collection[str]
) -> bool:
    """Recognise what `DataFrame.to_dict` gives by default: a dict of cells for each column."""
    if not all(isinstance(cells, Mapping) for cells in table.values()):
        return False
    indexes = [list(cells) for cells in table.values()]
    is_aligned = all(index == indexes[0] for index in indexes)
    return is_aligned and not any(key in nested for key in wanted)


def _is_column_of_nested(value: Any) -> bool:
    """Where a cell may be a list, (64, 32) is one cell, and [(64, 32), (8,)] a column."""
    if not is_sequence(value):
        return False
    if not isinstance(value, list | tuple):
        return True
    return any(is_sequence(item) or isinstance(item, Mapping | str) for item in value)


def _from_columns(table: Mapping[Any, Any], names: Names) -> Table:
    sources = list(table.values())
    wanted = [table[name] for name in names or () if name in table] or sources
    columns = [source for source in wanted if is_sequence(source)]
    if pandas := sys.modules.get("pandas"):
        indexes = [column.index for column in columns if isinstance(column, pandas.Series)]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InvalidPointError(
                "The Series have different indexes.",
                fix="Pass pandas.DataFrame(columns) to match their rows by index, or arrays to "
                "match them by position.",
            )

    def source(position: int) -> Any:
        return sources[position] if is_sequence(sources[position]) else [sources[position]]

    return ColumnTable(list(table), source, len(columns[0]))


def _by_position(columns: Sequence[Any], length: int, names: Names) -> Table:
    if names is None:
        names = [f"x{position}" for position in range(len(columns))]
    if len(columns) != len(names):
        raise InvalidPointError(
            f"Rows without names need {len(names)} values, in the order {brief(list(names))}; "
            f"got {len(columns)}."
        )
    return ColumnTable(names, columns.__getitem__, length, named=False)


def _from_array(array: Any, names: Names, nested: Collection[str]) -> Table:
    if fields := array.dtype.names:
        records = np.atleast_1d(array)
        return ColumnTable(fields, lambda position: records[fields[position]], len(records))
    if array.ndim == 1:
        is_masked = type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray)
        if not array.size or (array.dtype == object and not is_masked):
            return _from_rows(array.tolist(), names, nested)
        array = array[:, None] if names is None or len(names) == 1 else array[None]
    if array.ndim != 2:
        raise InvalidPointError(f"An array of points must be 2-D, got shape {array.shape}.")
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    return _by_position(array.T, len(array), names)


def _from_named_row(row: Any, names: Names, nested: Collection[str]) -> Table:
    """Read a named tuple or the like as one point or, if its fields hold columns, as a table."""
    opened = _from_mapping(named_cells(row) or {}, names, nested)
    return _from_named_rows([row]) if opened.sparse else opened


def _from_named_rows(rows: Sequence[Any]) -> Table:
    records = []
    for position, row in enumerate(rows):
        record = named_cells(row)
        if record is None:
            raise _mixed_rows(position, row)
        records.append(record)
    fields = list(records[0])
    # Rows of a fixed type have columns, of which none may be missing. Others may lack a key.
    has_keys = any(hasattr(row, "get") for row in rows)
    if has_keys or any(list(record) != fields for record in records):
        return RecordTable(records)
    return ColumnTable(fields, lambda at: [record[fields[at]] for record in records], len(records))


def _from_rows(rows: Sequence[Any], names: Names, nested: Collection[str]) -> Table:
    types = set(map(type, rows))
    if all(issubclass(kind, Mapping) for kind in types):
        return RecordTable(rows)
    if all(issubclass(kind, Encoded) for kind in types):
        return open_table(rows[0].concatenate(rows), names)
    if _is_one_row(rows, names, nested):
        return _by_position([[cell] for cell in rows], 1, names)
    examples = {type(row): row for row in rows}.values()
    if any(named_cells(row) is not None for row in examples):
        return _from_named_rows(rows)
    if not any(map(is_sequence, examples)):
        return _by_position([list(rows)], len(rows), names)
    for position, row in enumerate(rows):
        if not is_sequence(row) or len(row) != len(rows[0]):
            raise _mixed_rows(position, row)
    columns = [list(cells) for cells in zip(*rows, strict=True)]
    return _by_position(columns, len(rows), names)


def _is_one_row(cells: Sequence[Any], names: Names, nested: Collection[str]) -> bool:
    """Say whether a flat list is the values of one point, and not one column."""
    if names is None or len(names) == 1:
        return False
    if len(cells) == len(names) and not all(name in nested for name in names):
        cells = [cell for name, cell in zip(names, cells, strict=True) if name not in nested]
    return not any(is_sequence(cell) or named_cells(cell) is not None for cell in cells)


def _mixed_rows(position: int, row: Any) -> InvalidPointError:
    return InvalidPointError(
        "Rows must all have field names, or all be lists of one length; ",
        Row(position),
        f" is {brief(row)}.",
        value=row,
    )
