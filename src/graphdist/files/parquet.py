"""Read a Parquet file, with what pandas noted in it about its index and its categories."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from graphdist.files.arrow_text import distinct
from graphdist.files.errors import TableFileError
from graphdist.files.raw import RawTable
from graphdist.files.request import Request


def read_parquet(path: Path, request: Request) -> RawTable:
    """Return the table in a Parquet file, without the unnamed index that pandas may have stored."""
    with path.open("rb") as file:
        try:
            table = pyarrow.parquet.ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise TableFileError(f"this cannot be read as Parquet: {error}") from None
    notes = table.schema.pandas_metadata or {}
    categories = {
        column.get("field_name"): column["metadata"]
        for column in notes.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }

    names: list[str] = []
    columns: list[Any] = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if name == "__index_level_0__" and request.row_labels:
            names.insert(0, request.row_labels)
            columns.insert(0, cells)
        if name.startswith("__index_level_"):
            continue
        if name in categories and not pa.types.is_dictionary(cells.type):
            cells = _as_categories(cells, ordered=categories[name]["ordered"])
        names.append(name)
        columns.append(cells)
    for index in notes.get("index_columns", ()):
        # pandas stores an evenly spaced index as its range alone, even if it has a name.
        if isinstance(index, dict) and index["name"] not in (None, *names):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                names.append(str(index["name"]))
                columns.append(pa.chunked_array([pa.array(values, pa.int64())]))
    lines = np.arange(1, table.num_rows + 1, dtype=np.int64)
    return RawTable(names, columns, lines, unit="row", typed=True, source=table)


def _as_categories(cells: Any, *, ordered: bool) -> Any:
    """Return numbers as categories in ascending order. Arrow restores only categories of text."""
    if cells.null_count == len(cells) or isinstance(cells.type, pa.BaseExtensionType):
        return cells
    levels = distinct(cells).sort()
    codes = pc.index_in(cells, levels).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels, ordered=ordered)])
