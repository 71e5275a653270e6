"""Read any form of table as named columns."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from os import PathLike
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import Excluded
from graphdist._tables.columns import Column, read_column, spread

Records = list[Mapping[Any, Any]]

_SCALARS = frozenset({str, int, float, bool, type(None), Excluded, np.float64, np.int64, np.str_})


class Encoded:
    """A table that a higher layer has encoded, and can turn back into a dict of columns."""

    __slots__ = ()

    def _decoded(self) -> Mapping[str, Any]:
        raise NotImplementedError


def read_columns(table: Any, names: Sequence[str] | None = None) -> dict[str, Column]:
    """Return the columns of a table, each as numbers or as factorised labels.

    Parameters
    ----------
    table : table
        A pandas, polars or Arrow table, a dict of columns, a list of dicts, one dict of scalars,
        a 2-D or structured array, a list of rows, or `Points`.
    names : sequence of str, optional
        The columns to read, in the order wanted; others are not touched. A missing one is an
        error, except among dicts, where an absent key is an empty cell. Arrays and lists of rows
        take these names in order. By default all columns are read: their names become strings,
        and unnamed ones are called ``x0``, ``x1`` and so on.

    Returns
    -------
    dict of str to NumberColumn or LabelColumn
        Columns of one length. The source's types choose between the two, so numbers that came
        as text, or beside "EXC", are labels.

    Examples
    --------
    >>> columns = read_columns([{"size": 3, "kind": "a"}, {"size": None, "kind": "b"}])
    >>> columns["size"].values.tolist(), columns["size"].kind
    ([3.0, nan], 'integer')
    >>> columns["kind"].codes.tolist(), columns["kind"].labels
    ([0, 1], ['a', 'b'])
    """
    source = open_table(table, names)
    if isinstance(source, dict):
        return source
    if names is None:
        names = list(_by_name(list(dict.fromkeys(chain.from_iterable(source))), None))
    present = gather(source, names)
    columns = {}
    for name in names:
        rows, column = present.get(name) or (np.empty(0, np.intp), read_column([]))
        columns[name] = column if rows is None else spread(column, rows, len(source))
    return columns


def open_table(table: Any, names: Sequence[str] | None) -> Records | dict[str, Column]:
    """Return a table as a list of dicts if it is one, and as columns otherwise."""
    if isinstance(table, Mapping):
        return _from_mapping(table, names)
    if isinstance(table, Encoded):
        return _from_mapping(table._decoded(), names)
    if isinstance(table, np.ndarray):
        return _from_array(table, names)
    if isinstance(table, list | tuple):
        return _from_rows(table, names)
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(table, pandas.DataFrame):
        keys = table.columns.tolist()
        return _read({name: table[keys[at]] for name, at in _by_name(keys, names).items()})
    if pandas and isinstance(table, pandas.Series):
        return _from_series(table, names)
    if arrow and isinstance(table, arrow.Table | arrow.RecordBatch):
        positions = _by_name(table.column_names, names)
        return _read({name: table.column(at) for name, at in positions.items()})
    if not isinstance(table, str | bytes | PathLike | set | frozenset):
        import narwhals

        frame = narwhals.from_native(table, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            found = _by_name(frame.columns, names)
            return _read({name: frame.get_column(name).to_native() for name in found})
        if isinstance(frame, narwhals.LazyFrame):
            raise TypeError("The table is lazy. Collect or compute it first.")
        if hasattr(table, "__array__"):
            return _from_array(np.asarray(table), names)
        if isinstance(table, Iterable) and not hasattr(table, "toarray"):
            return _from_rows(list(table), names)
    raise TypeError(
        "Expected a table (a DataFrame, a dict of columns, a list of dicts, a dense 2-D array or "
        f"Points), got {type(table).__name__}: {brief(table)}."
        + " To read a file, use graphdist.read_table(path)."
        * isinstance(table, str | PathLike)
    )


def gather(records: Records, keys: Collection[str]) -> dict[str, tuple[Indices | None, Column]]:
    """Return, for each key that occurs, its rows (None for all) and its cells in those rows."""
    found: dict[str, tuple[Indices | None, Column]] = {}
    if not records:
        return found
    if set(map(type, records)) == {dict}:  # A defaultdict would invent what it lacks.
        for key in keys:
            if key in records[0] and key in records[-1]:
                try:
                    cells = list(map(itemgetter(key), records))
                except KeyError:
                    continue
                found[key] = None, read_column(cells)
    sparse: dict[str, list[Any]] = {key: [] for key in keys if key not in found}
    if sparse:
        entries_of = sparse.get
        for row, record in enumerate(records):
            for key, cell in record.items():
                if (entries := entries_of(key if type(key) is str else str(key))) is not None:
                    entries.append(row)
                    entries.append(cell)
    for key, entries in sparse.items():
        if entries:
            found[key] = np.array(entries[::2], dtype=np.intp), read_column(entries[1::2])
    return found


def _is_column(value: Any) -> bool:
    if type(value) in _SCALARS or isinstance(value, str | bytes | Mapping | set | frozenset):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) != 0


def _by_name(keys: Sequence[Any], names: Sequence[str] | None) -> dict[str, int]:
    """Return the position of each wanted column among the table's."""
    texts = [str(key) for key in keys]
    positions = {text: at for at, text in enumerate(texts)}
    if missing := [name for name in names or () if name not in positions]:
        wanted = set(names or ())
        raise InvalidPointError(
            f"The table has no column {brief(missing[0])}"
            + (f", nor {brief(missing[1:])}" if missing[1:] else "")
            + f". Its columns are {brief(texts)}."
            + suggestion(missing[0], (text for text in texts if text not in wanted))
        )
    chosen = positions if names is None else {name: positions[name] for name in names}
    if len(positions) < len(texts):
        for text, count in Counter(texts).items():
            if count > 1 and text in chosen:
                raise InvalidPointError(f"The table has {count} columns named {brief(text)}.")
    return chosen


def _read(sources: Mapping[str, Any]) -> dict[str, Column]:
    columns = {name: read_column(source) for name, source in sources.items()}
    lengths = {len(column): name for name, column in columns.items()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {size}" for size, name in list(lengths.items())[:3])
        raise InvalidPointError(f"The columns differ in length: {sizes}.")
    return columns


def _from_mapping(
    table: Mapping[Any, Any], names: Sequence[str] | None
) -> Records | dict[str, Column]:
    if _SCALARS.issuperset(map(type, table.values())):
        return [table]
    wanted = [name for name in names or () if name in table] or list(table)
    scalars = [key for key in wanted if not _is_column(table[key])]
    if len(scalars) == len(wanted):
        return [table]
    if scalars:
        other = next(key for key in wanted if _is_column(table[key]))
        raise InvalidPointError(
            f"A dict must hold columns or the values of one point, but {brief(other)} is a "
            f"column and {brief(scalars[0])} is a single value."
        )
    keys = list(table)
    sources = {name: table[keys[at]] for name, at in _by_name(keys, names).items()}
    columns = _read(sources)
    if pandas := sys.modules.get("pandas"):
        indexes = [s.index for s in sources.values() if isinstance(s, pandas.Series)]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InvalidPointError(
                "The Series have different indexes. Pass pandas.DataFrame(columns) to match their "
                "rows by index, or arrays to match them by position."
            )
    return columns


def _has_names(series: Any, names: Sequence[str] | None) -> bool:
    keys = series.index.tolist()
    return str in map(type, keys) or not set(names or ()).isdisjoint(map(str, keys))


def _from_series(series: Any, names: Sequence[str] | None) -> Records | dict[str, Column]:
    """Read a pandas Series as a row if its index holds names, and otherwise by position."""
    if _has_names(series, names):
        cells = series.tolist()
        return [{name: cells[at] for name, at in _by_name(series.index.tolist(), None).items()}]
    if names is None:
        return _read({"x0" if series.name is None else str(series.name): series})
    if len(names) > 1:
        return _from_rows([series.tolist()], names)
    if series.name is not None:
        _by_name([series.name], names)
    return _read({names[0]: series})


def _in_order(count: int, names: Sequence[str] | None) -> Sequence[str]:
    if names is None:
        return [f"x{at}" for at in range(count)]
    if count != len(names):
        raise InvalidPointError(
            f"Rows without names need {len(names)} values, in the order {brief(list(names))}; "
            f"got {count}."
        )
    return names


def _from_array(array: Any, names: Sequence[str] | None) -> Records | dict[str, Column]:
    if array.dtype.names:
        array = np.atleast_1d(array)
        return _read({name: array[name] for name in _by_name(array.dtype.names, names)})
    if array.ndim == 1:
        if array.dtype == object or not array.size:
            return _from_rows(array.tolist(), names)
        array = array[:, None] if names is None or len(names) == 1 else array[None]
    if array.ndim != 2:
        raise InvalidPointError(f"An array of points must be 2-D, got shape {array.shape}.")
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    return _read({name: array[:, at] for at, name in enumerate(_in_order(array.shape[1], names))})


def _from_rows(rows: Sequence[Any], names: Sequence[str] | None) -> Records | dict[str, Column]:
    types = set(map(type, rows))
    if all(issubclass(kind, Mapping) for kind in types):
        return list(rows)
    if all(issubclass(kind, Encoded) for kind in types):
        return open_table(rows[0].concatenate(rows), names)
    if (
        (pandas := sys.modules.get("pandas"))
        and types == {pandas.Series}
        and _has_names(rows[0], names)
    ):
        return [row.to_dict() for row in rows]
    if hasattr(rows, "_fields"):
        return _from_rows([rows], names)
    if len(types) == 1 and (fields := getattr(rows[0], "_fields", None)):  # Named tuples.
        found = _by_name(fields, names)
        return _read({name: [row[at] for row in rows] for name, at in found.items()})
    if not any(isinstance(row, Mapping) or _is_column(row) for row in rows):
        rows = [[cell] for cell in rows] if names is None or len(names) == 1 else [rows]
    for at, row in enumerate(rows):
        if not _is_column(row) or len(row) != len(rows[0]):
            raise InvalidPointError(
                f"Rows must all be dicts, or all be lists of one length; row {at} is {brief(row)}."
            )
    return _read(dict(zip(_in_order(len(rows[0]), names), zip(*rows, strict=True), strict=True)))
