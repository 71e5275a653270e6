"""A Dask collection as a list of lazy partitions, with its rows in the order of `compute`.

Results name rows by position, so a table must have one order. After a shuffle it has none: each
partition lists its pieces as they arrive, and that differs from one computation to the next.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from graphdist._runtime.wording import brief
from graphdist._tables.cells import parse_boolean, parse_number
from graphdist._tables.columns import NumberColumn
from graphdist._tables.frames import open_table
from graphdist._tables.levels import LevelIndex, as_level
from graphdist._tables.sources import read_column

# In the names of tasks that gather rows as they arrive: on disk, and between workers.
_UNORDERED_TASKS = ("zpartd-", "shuffle-transfer", "hash-join-transfer")

# Dask has no public names for the steps of a plan. A step of another name is taken at its worst.
_ROW_BY_ROW_STEPS = {"Blockwise", "IO", "Repartition"}
_SORTING_STEPS = {"SetIndex", "SortValues"}

# A checksum reads about this much of a partition. Each column costs as much as many rows.
_SAMPLED_ROWS = 32
_SAMPLED_COLUMNS = 4


def is_dask_frame(table: Any) -> bool:
    return hasattr(table, "expr") and getattr(table, "ndim", None) == 2


def no_rows(table: Any) -> Any:
    """Return a table in memory with the columns of a Dask DataFrame."""
    return table._meta


def open_partitions(table: Any, names: Sequence[str]) -> list[Any]:
    """Return the partitions of a Dask DataFrame or array, with at least these columns."""
    if is_dask_frame(table):
        parts = _with_columns(table, names).to_delayed()
        may_vary = _gathers_unordered(parts[0]) or _sorts_partitions(table.expr)
        is_ordered = not may_vary or _is_sorted_without_ties(table.expr)
    elif _is_array_of_rows(table):
        whole_rows = table.rechunk({1: -1}) if table.ndim == 2 else table
        parts = whole_rows.to_delayed().ravel().tolist()
        is_ordered = not _gathers_unordered(parts[0])
    else:
        raise TypeError(f"Expected a Dask DataFrame or a 2-D Dask array, got {brief(table)}.")
    if not is_ordered:
        raise ValueError(
            "The table comes from a shuffle (as by merge, set_index, sort_values or "
            "drop_duplicates), so its rows are in another order each time it is computed, and "
            "their positions mean nothing. Fix the order with table = table.persist(), and look "
            "rows up in that table. Or save it and read it back, or sort it by a unique column."
        )
    return list(parts)


def _is_array_of_rows(table: Any) -> bool:
    if not hasattr(table, "rechunk"):
        return False
    return bool(table.ndim == 2 or (table.ndim == 1 and table.dtype.names))


def _with_columns(frame: Any, names: Sequence[str]) -> Any:
    """Leave out the other columns, so that they are never read, where that changes nothing."""
    wanted = set(names)
    keys = [key for key in frame.columns if str(key) in wanted]
    if len(keys) != len(wanted):  # They may be there under a prefix, or twice.
        return frame
    # With fewer columns Dask cuts files otherwise, and a merge then gives another order.
    if all(_is_step(step, _ROW_BY_ROW_STEPS) for step in frame.expr.walk()):
        return frame[keys]
    return frame


def _is_step(step: Any, kinds: set[str]) -> bool:
    return any(kind.__name__ in kinds for kind in type(step).__mro__)


def _gathers_unordered(collection: Any) -> bool:
    keys: Iterable[Any] = collection.__dask_graph__()
    names = {key[0] if isinstance(key, tuple) else key for key in keys}
    return any(task in str(name) for name in names for task in _UNORDERED_TASKS)


def _sorts_partitions(plan: Any) -> bool:
    """Say whether a plan sorts several partitions. `compute` joins them first, so ties differ."""
    sorts = [step for step in plan.walk() if _is_step(step, {"SortValues"})]
    return any(step.frame.npartitions > 1 for step in sorts)


def _is_sorted_without_ties(step: Any) -> bool:
    """Say whether a sort by a unique key follows every shuffle of a plan. It computes the key."""
    from dask.dataframe.dask_expr import new_collection

    if _is_step(step, _ROW_BY_ROW_STEPS):
        return all(map(_is_sorted_without_ties, step.dependencies()))
    frame = new_collection(step)
    if not _gathers_unordered(frame) and not _sorts_partitions(step):
        return True
    if not _is_step(step, _SORTING_STEPS):
        return False
    key = frame[step.by] if _is_step(step, {"SortValues"}) else frame.index.to_frame()
    # A sort puts equal keys in one partition.
    tied = key.map_partitions(lambda part: part.duplicated(), meta=("tied", bool))
    return not tied.any().compute()


def checksum(partition: Any, names: Sequence[str]) -> int:
    """Return a number that changes if a computed partition gets other rows, or another order."""
    step = max(1, len(partition) // _SAMPLED_ROWS)
    rows = getattr(partition, "iloc", partition)[::step]
    table = open_table(rows, names)
    if not all(name in table for name in names):
        names = table.names
    sampled = names[:: math.ceil(len(names) / _SAMPLED_COLUMNS)]
    total = 0
    for column in table.read(sampled).values():
        if isinstance(column, NumberColumn):
            cells = column.values.tobytes()
        else:
            texts = [ascii(as_level(label)) for label in [*column.labels, None]]
            cells = "".join(texts[code] for code in column.codes.tolist()).encode()
        total = zlib.crc32(cells, total)
    return total


def confused_text(partition: Any, name: str, index: LevelIndex) -> str | None:
    """Return a text that may have been another level, before Dask called `str` on each object."""
    if all(level is None or isinstance(level, str) for level in index.levels):
        return None
    dtypes = getattr(partition, "dtypes", {})
    if name not in dtypes or dtypes[name] != "string":
        return None
    for text in read_column(partition[name]).factorize().labels:
        value: float | None = parse_boolean(text)
        if value is None:
            value = parse_number(text)
        could_have_been = value is not None and str(value) in (text, f"{text}.0")
        if could_have_been and text != "nan" and index.read(value, {}) != index.read(text, {}):
            return str(text)
    return None
