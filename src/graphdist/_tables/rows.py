"""Rows that name their cells: dicts, named tuples, records, dataclasses and the like."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdist._tables.cells import Excluded

#: Types that are plainly one cell, which saves asking each value what it is.
SCALARS = frozenset({str, int, float, bool, type(None), Excluded, np.float64, np.int64, np.str_})


def is_sequence(value: Any) -> bool:
    """Say whether a value holds cells in order, as a column or a row without names does."""
    if type(value) in SCALARS or isinstance(value, str | bytes | Mapping | set | frozenset):
        return False
    if hasattr(value, "get_params"):  # A pipeline has a length, and is one setting.
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) != 0


def named_cells(row: Any) -> Mapping[Any, Any] | None:
    """Return the cells of a row by their field names, or None if it has no names."""
    if isinstance(row, Mapping):
        return row
    if type(row) in SCALARS or type(row) in (list, tuple) or isinstance(row, type):
        return None
    # Named tuples and SQLAlchemy's rows; Spark's rows; NumPy's records.
    fields = getattr(row, "_fields", None) or getattr(row, "__fields__", None)
    if isinstance(fields, list | tuple):
        return dict(zip(fields, row, strict=True))
    if fields := getattr(getattr(row, "dtype", None), "names", None):
        return {field: row[field] for field in fields}
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    if type(row).__name__ in ("Namespace", "SimpleNamespace"):
        return dict(vars(row))
    if hasattr(row, "keys") and hasattr(row, "__getitem__"):  # pandas' and sqlite3's rows.
        keys = list(row.keys())
        if any(isinstance(key, str) for key in keys):
            return dict(zip(keys, row, strict=True))
    return None
