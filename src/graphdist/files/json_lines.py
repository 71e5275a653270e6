"""Read a file with one JSON object on each line."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jiter
import numpy as np
import pyarrow as pa

from graphdist._runtime.arrays import Indices
from graphdist._runtime.wording import Message, Option, brief
from graphdist._tables import spellings
from graphdist._tables.exports import find_export
from graphdist._tables.names import misspelling_of, name_key, normal_form
from graphdist._tables.table import RecordTable
from graphdist.files.arrow_text import object_column
from graphdist.files.errors import TableFileError
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.text import load_utf8

#: Records that share few keys fill a table far larger than their file.
MAX_JSON_CELLS = 10**9

Record = dict[str, Any]


def read_json_lines(path: Path, request: Request) -> RawTable:
    """Return the table in a JSON Lines file."""
    data = load_utf8(path, request.encoding)
    records, lines = _records(data)
    gathered = RecordTable(records)
    if len(set(map(name_key, gathered.names))) < len(gathered.names):
        _unify_keys(records, gathered.names, lines, request)
        gathered = RecordTable(records)
    table = _table_of(gathered, lines, request)
    _refuse_misspelt_keys(table, request)
    return replace(_with_absent_variables(table, request), source=data)


def _records(data: bytes) -> tuple[list[Record], list[int]]:
    records, lines = [], []
    for line, encoded in enumerate(data.splitlines(), 1):
        text = encoded.decode().strip()  # Pasted lines may end in a no-break space.
        if not text:
            continue
        try:
            record = jiter.from_json(text.encode(), catch_duplicate_keys=True)
            if not isinstance(record, dict):
                raise ValueError("it is another kind of JSON value")
        except ValueError as error:
            reason = str(error).partition(" at line ")[0]  # The parser saw just this line.
            raise TableFileError(
                f"line {line}, {brief(text)}, is not a JSON object of one row ({reason}).",
                line=line,
                value=text,
                fix='Write one object on each line, such as {"rate": 0.1}, and nothing else.',
            ) from None
        records.append(record)
        lines.append(line)
    if not records:
        raise TableFileError("the file is empty.")
    return records, lines


def _unify_keys(
    records: list[Record], keys: Sequence[str], lines: Sequence[int], request: Request
) -> None:
    """Give one spelling to keys such as "rate" and "Rate" that no record has both of."""
    ignored = {key for key in keys if key in request.ignore}
    groups: dict[str, list[str]] = {}
    for key in keys:
        if key not in ignored:
            groups.setdefault(name_key(key), []).append(key)
    for loose, alike in groups.items():
        known = request.known_names.get(loose, [])
        if len(alike) == 1 or len(known) > 1:
            continue
        found = [[key for key in alike if key in record] for record in records]
        if any(len(together) > 1 for together in found):
            _refuse_partial_twins(found, lines, known)
        elif known or len(set(map(normal_form, alike))) == 1:
            for record, present in zip(records, found, strict=True):
                if present and present != alike[:1]:
                    record[alike[0]] = record.pop(present[0])
        elif request.domain is None and len(loose) > 1:  # C and c may well be two settings.
            raise _twin_keys(alike[1], alike[0], lines[found.index(alike[1:2])])


def _refuse_partial_twins(
    found: Sequence[list[str]], lines: Sequence[int], known: list[str]
) -> None:
    """Refuse a record that has only the other spelling of a variable, which would be dropped."""
    for name in known:
        for present, line in zip(found, lines, strict=True):
            if present and name not in present:
                raise _twin_keys(present[0], name, line)


def _twin_keys(key: str, other: str, line: int) -> TableFileError:
    return TableFileError(
        f"the key {key!r} on line {line} may be another spelling of {other!r}.",
        line=line,
        column=key,
        fix=Message("Spell them alike, or leave one out with ", Option("ignore", [key]), "."),
    )


def _table_of(records: RecordTable, lines: Sequence[int], request: Request) -> RawTable:
    names = records.names
    if len(names) * len(records) > MAX_JSON_CELLS:
        raise TableFileError(
            f"{len(records):,} records with {len(names):,} different keys make more than "
            f"{MAX_JSON_CELLS:,} cells.",
            fix="Each key must name a column.",
        )
    columns, absent = [], {}
    for at, name in enumerate(names):
        _, known = request.meanings(name)
        cells, rows = records.cells_of(name), records.rows_with(name)
        if request.folded.intersection(known):
            # A fold may have the keyword None, which an absent key is not.
            columns.append(_spread(cells, rows, len(records), np.nan))
            continue
        if len(rows) < len(records):
            absent[at] = np.ones(len(records), dtype=bool)
            absent[at][rows] = False
            if not known:
                # Beside absent keys, null is a value. pandas would show None as an empty cell.
                cells = [spellings.NONE if cell is None else cell for cell in cells]
            cells = _spread(cells, rows, len(records), None).tolist()
        columns.append(_column(cells))
    return RawTable(names, columns, np.array(lines, dtype=np.int64), absent=absent)


def _spread(cells: list[Any], rows: Indices, length: int, if_absent: float | None) -> Any:
    column = np.full(length, if_absent, dtype=object)
    column[rows] = object_column(cells)
    return column


def _column(values: list[Any]) -> Any:
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} or types in ({str}, {bool}):
        try:
            return pa.chunked_array([pa.array(values)])
        except (pa.ArrowInvalid, OverflowError):
            pass  # Python holds what Arrow cannot, such as an integer of 30 digits.
    return object_column(values)


def _refuse_misspelt_keys(table: RawTable, request: Request) -> None:
    """Refuse a key that stands only where a variable that looks like it is absent."""
    known = {name: at for at, name in enumerate(table.names) if request.is_known(name)}
    for at, key in enumerate(table.names):
        if not known or at not in table.absent or request.meanings(key)[1] or key in request.ignore:
            continue
        name = misspelling_of(key, known)
        lacking = None if name is None else table.absent.get(known[name])
        rows = np.flatnonzero(~table.absent[at])
        if name is not None and lacking is not None and lacking[rows].all():
            raise _twin_keys(key, name, table.lines[rows[0]])


def _with_absent_variables(table: RawTable, request: Request) -> RawTable:
    """Add a column for each variable that may be empty and that no record has."""
    domain = request.domain
    if domain is None or find_export(table.names) is not None:
        return table
    present = {known for name in table.names for known in request.meanings(name)[1]}
    foreign = [name for name in table.names if not request.meanings(name)[1]]
    names, columns, absent = list(table.names), list(table.columns), dict(table.absent)
    for name in domain.columns:
        parts = domain.variables_of(name)
        first = domain[parts[0]]
        if name in present or present.intersection(parts) or not (first.when or first.optional):
            continue
        if misspelling_of(name, foreign) is None:  # Otherwise the domain asks for the column.
            absent[len(names)] = np.ones(len(table.lines), dtype=bool)
            names.append(name)
            columns.append(pa.chunked_array([pa.nulls(len(table.lines))]))
    return replace(table, names=names, columns=columns, absent=absent)
