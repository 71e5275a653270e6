"""Read the formats that name and type their own values: Parquet and JSON Lines."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphdist.files.errors import TableFileError, shown
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.text import count_lines, load_utf8

#: Records that share few keys fill a table far larger than their file.
MAX_JSON_CELLS = 10**9


def read_parquet(path: Path, request: Request) -> RawTable:
    """Return the table in a Parquet file, without the unnamed index that pandas may have stored."""
    import pyarrow.parquet

    with path.open("rb") as file:
        try:
            table = pyarrow.parquet.ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise TableFileError(f"this cannot be read as Parquet: {error}") from None
    stored = (table.schema.pandas_metadata or {}).get("index_columns", ())
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    table = table.select(kept)
    for index in stored:
        # pandas stores an evenly spaced index as its range alone, even if it has a name.
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                table = table.append_column(str(index["name"]), pa.array(values, pa.int64()))
    lines = np.arange(1, table.num_rows + 1, dtype=np.int64)
    return RawTable(table.column_names, table.columns, lines, unit="row", typed=True)


def read_json_lines(path: Path, request: Request) -> RawTable:
    """Return the table in a file with one JSON object on each line."""
    data = load_utf8(path, request.encoding)
    table = _uniform_records(data) or _any_records(data)
    if request.domain is None or not request.domain.strict:
        return table
    # An absent key is an excluded cell, even if every record lacks it. A strict domain will
    # object where the variable is included, so a misspelt key does not pass.
    present = set(request.match_names(table.names))
    absent = [name for name, v in request.variables.items() if name not in present and v.when]
    empty = [pa.chunked_array([pa.nulls(len(table.lines))])] * len(absent)
    return RawTable(table.names + absent, table.columns + empty, table.lines)


def _uniform_records(data: bytes) -> RawTable | None:
    """Parse with Arrow, which needs one type to a key and counts no lines."""
    import pyarrow.json

    data = data.rstrip()
    count = count_lines(data)
    # Flat objects only, one to a line: deep nesting would overflow Arrow's stack.
    if not data.count(b"{") == count == data.count(b"\n{") + 1 or b"[" in data:
        return None
    # Keys that first appear late may be many; the other reader counts them before it allocates.
    try:
        first = pyarrow.json.read_json(pa.BufferReader(data[: data.find(b"\n", 2**16) + 1] or data))
        schema = pa.schema(
            field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field
            for field in first.schema
        )
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
        table = pyarrow.json.read_json(pa.BufferReader(data), parse_options=options)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if pa.types.is_floating(column.type))
    # Arrow rounds an integer beyond int64 to a float.
    if table.num_rows != count or any((pc.max(pc.abs(x)).as_py() or 0) >= 2**63 for x in floats):
        return None
    return RawTable(table.column_names, table.columns, np.arange(1, count + 1, dtype=np.int64))


def _any_records(data: bytes) -> RawTable:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    records, lines = [], []
    for line, encoded in enumerate(data.splitlines(), 1):
        if not (text := encoded.decode().strip()):
            continue
        try:
            record = decoder.decode(text)
            if not isinstance(record, dict):
                raise ValueError("it is another kind of JSON value")
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise TableFileError(
                f"line {line}, {shown(text)}, is not a JSON object of one row ({reason}). Write "
                'one object on each line, such as {"rate": 0.1}, and nothing else.'
            ) from None
        records.append(record)
        lines.append(line)
    if not records:
        raise TableFileError("the file is empty.")
    names = list(dict.fromkeys(key for record in records for key in record))
    if len(names) * len(records) > MAX_JSON_CELLS:
        raise TableFileError(
            f"{len(records):,} records with {len(names):,} different keys make more than "
            f"{MAX_JSON_CELLS:,} cells. Each key must name a column."
        )
    columns = [_column([record.get(name) for record in records]) for name in names]
    return RawTable(names, columns, np.array(lines, dtype=np.int64))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated")
    return record


def _column(values: list[Any]) -> Any:
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} or types in ({str}, {bool}):
        try:
            return pa.chunked_array([pa.array(values)])
        except (pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
            pass  # Python holds what Arrow cannot, such as an integer of 30 digits.
    return np.fromiter(values, dtype=object, count=len(values))
