"""What code that wants a whole matrix asks of a table, without reading its cells."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdist._tables.rows import is_sequence, named_cells


def row_index(table: Any) -> Any:
    """Return the index of a pandas frame or Series. No other table labels its rows."""
    pandas = sys.modules.get("pandas")
    is_indexed = pandas is not None and isinstance(table, pandas.DataFrame | pandas.Series)
    return table.index if is_indexed else None


def is_plain_numbers(table: Any) -> bool:
    """Say whether NumPy can take the numbers as they are: no mask, no null, no text, no time."""
    if row_index(table) is not None and table.ndim == 2:
        dtypes = set(table.dtypes)
    elif isinstance(table, np.ndarray) and not np.ma.isMaskedArray(table):
        dtypes = {table.dtype}
    else:
        return False
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes)


def has_named_columns(table: Any) -> bool:
    """Say whether it is a frame, a dict, a structured array, or rows with field names."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        return True
    if isinstance(table, list | tuple):
        return len(table) > 0 and named_cells(table[0]) is not None
    return isinstance(table, Mapping) or hasattr(table, "columns")


def is_whole_table(value: Any) -> bool:
    """Say whether a value has rows and columns, and so is more than one row."""
    if isinstance(value, Mapping):
        return any(map(is_sequence, value.values()))
    if has_named_columns(value):
        return True
    if isinstance(value, list | tuple):
        return len(value) > 0 and is_sequence(value[0])
    return getattr(value, "ndim", None) == 2
