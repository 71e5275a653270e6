"""Write a file's table again with one more column, and with every cell as the file had it."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from graphdist._runtime.arrays import Indices
from graphdist._tables import spellings
from graphdist._tables.names import distinct_names, is_version_name
from graphdist.files.arrow_text import holds, is_text, map_distinct, matches, object_column
from graphdist.files.escaping import escape
from graphdist.files.frames import to_frame
from graphdist.files.numerals import read_numeral
from graphdist.files.raw import NO_SEPARATOR, RawTable
from graphdist.files.request import Request
from graphdist.files.workbook_writing import check_size, write_workbook
from graphdist.files.writing import SEPARATORS, in_quotes, text_field, write_lines, write_table

_ROWS_AT_ONCE = 2**14
_NUMERAL = "|".join(spellings.NUMERAL.values())
#: Signs and digits alone run nothing in a spreadsheet.
_HARMLESS = rf" *(?:{_NUMERAL})%? *|-+"
_NUMBER_OR_GAP = rf"\s*(?:{_NUMERAL}|{'|'.join(spellings.MISSING)}|)\s*"
#: Text that needs neither quotes nor an apostrophe.
_PLAIN = r"[\pL\pN_](?:[\pL\pN_.:/()+ -]*[\pL\pN_.)])?"


def copy_table(
    table: RawTable, request: Request, name: str, numbers: Indices, file: IO[bytes], kind: str
) -> None:
    """Write the table that was read by this request, and a last column of whole numbers."""
    source = table.source
    if kind == "parquet" and isinstance(source, pa.Table):
        pyarrow.parquet.write_table(source.append_column(name, pa.array(numbers)), file)
        return
    if kind == "jsonl" and isinstance(source, bytes):
        _extend_records(source, table.lines, name, numbers, file)
        return
    if kind == "xlsx":
        names, columns = cell_columns(table, request)
        check_size(len(numbers), len(names) + 1)
        write_workbook([*names, name], zip(*columns, numbers.tolist(), strict=True), file)
        return
    whole = _whole(table)
    if kind in SEPARATORS:
        _write_text(whole, name, numbers, file, kind)
    else:
        write_table([{**_typed(whole, request, name, kind), name: pa.array(numbers)}], file, kind)


def cell_columns(table: RawTable, request: Request) -> tuple[list[str], list[list[Any]]]:
    """Return all the names of a table, and its cells as numbers, text, and None for a blank."""
    whole = _whole(table)
    mark = decimal_mark(table, request)
    columns = []
    for name, cells in zip(whole.names, whole.columns, strict=True):
        texts = as_text(cells).to_pylist()
        distinct = set(texts) - {None}
        # As numbers, the labels 007 and 3.10 would be others.
        is_text_by_type = table.typed and not isinstance(cells, np.ndarray) and is_text(cells)
        has_codes = any(re.fullmatch(spellings.CODE, text) for text in distinct)
        variables = [request.variables.get(known) for known in request.meanings(name)[1]]
        labels = {level for variable in variables if variable for level in variable.levels}
        values = {}
        if not (is_text_by_type or has_codes or is_version_name(name) or name in request.labels):
            values = {text: read_numeral(text.strip(), mark) for text in distinct - labels}
        columns.append([text if values.get(text) is None else values[text] for text in texts])
    return list(whole.names), columns


def decimal_mark(table: RawTable, request: Request) -> str:
    """Return the mark with which a table's fractions are written."""
    if request.decimal or not table.grid:
        return request.decimal or "."
    with_commas = [at for at, cells in enumerate(table.columns) if holds(cells, ",").any()]
    if not with_commas:
        return "."
    frame = to_frame(table, replace(request, columns=(), ignore=(), keeps_all=True))
    for at in with_commas:
        for text, value in zip(table.columns[at].to_pylist(), frame.iloc[:, at], strict=True):
            number = read_numeral(text.strip(), ",") if "," in (text or "") else None
            if number is not None and value in (number, str(number)):
                return ","
    return "."


def _extend_records(
    data: bytes, lines: Indices, name: str, numbers: Indices, file: IO[bytes]
) -> None:
    every_line = data.splitlines()
    for line, number in zip(lines.tolist(), numbers.tolist(), strict=True):
        opened = every_line[line - 1].decode().strip().removesuffix("}")
        comma = "" if opened.strip() == "{" else ", "
        file.write(f"{opened}{comma}{json.dumps(name)}: {number}}}\n".encode())


def _whole(table: RawTable) -> RawTable:
    """Return the table with the row labels that its reader left out, and without what it added."""
    source = table.source
    if isinstance(source, RawTable):
        is_filled = [cells.null_count < len(cells) for cells in source.columns]
        return source.select(at for at, name in enumerate(source.names) if name or is_filled[at])
    if isinstance(source, pa.Table):
        labels = [source[name] for name in source.column_names if name not in table.names]
        names = [""] * len(labels) + table.names
        return replace(table, names=names, columns=labels + table.columns)
    added = [at for at, rows in table.absent.items() if rows.all()]
    return table.select(at for at in range(len(table.names)) if at not in added)


def _write_text(table: RawTable, name: str, numbers: Indices, file: IO[bytes], kind: str) -> None:
    separator = SEPARATORS[kind]
    if kind == "csv" and table.separator not in (None, "\t", NO_SEPARATOR):
        separator = table.separator  # A file with decimal commas needs its semicolons.
    # R quotes every word, which is how it tells the word NA from a missing value.
    quotes_words = table.bare_na is not None
    if not table.headless:
        names = _fields(pa.chunked_array([[*table.names, name]]), separator, quotes_words)
        file.write(separator.join(names.to_pylist()).encode() + b"\n")
    for start in range(0, len(numbers), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        columns = []
        for at, cells in enumerate(table.columns):
            fields = _fields(as_text(cells[rows]), separator, quotes_words)
            if table.bare_na is not None:
                fields = pc.if_else(table.bare_na[at][rows], spellings.R_MISSING, fields)
            columns.append(fields)
        columns.append(pa.array(numbers[rows]).cast(pa.string()))
        write_lines(pc.binary_join_element_wise(*columns, separator), file)


def _fields(text: Any, separator: str, quotes_words: bool) -> Any:
    """Return cells as fields of a text file, in which none starts a formula."""

    def field(cell: str) -> str:
        if re.fullmatch(_HARMLESS, cell):
            return in_quotes(cell) if separator in cell else cell
        return in_quotes(escape(cell)) if quotes_words or separator in cell else text_field(cell)

    is_bare = matches(text, _HARMLESS if quotes_words else f"{_HARMLESS}|{_PLAIN}")
    is_bare = is_bare & ~holds(text, separator)
    others = pc.if_else(is_bare, None, text)
    if others.null_count < len(others):
        text = pc.if_else(is_bare, text, map_distinct(others, field))
    return pc.fill_null(text, "")


def as_text(cells: Any) -> Any:
    """Return a column of any type as text."""
    if not isinstance(cells, np.ndarray):
        # Arrow would write a duration as a count without its unit.
        if not pa.types.is_duration(cells.type):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return pc.cast(cells, pa.string())
        cells = cells.to_pylist()
    return pa.chunked_array([pa.array(map(_spelt, cells), pa.string())])


def _spelt(cell: Any) -> str | None:
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=_spelt)
    if cell is None or cell != cell:  # NaN stands for a key that a record lacks.
        return None
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _typed(table: RawTable, request: Request, taken: str, kind: str) -> dict[str, Any]:
    """Return the columns by names other than the taken one, in types that the format has."""
    names = [name if name.strip() else "index" for name in table.names]
    _, *names = distinct_names([taken, *names])
    columns = list(table.columns)
    if table.grid:
        # No column is needed, so one that is in doubt stays text.
        request = replace(request, domain=None, columns=(), ignore=(), keeps_all=True)
        frame = to_frame(replace(table, names=names), request)
        for at, (_, values) in enumerate(frame.items()):
            columns[at] = _numbers_or_text(columns[at], values)
    return {name: _storable(cells, kind) for name, cells in zip(names, columns, strict=True)}


def _numbers_or_text(text: Any, values: pd.Series) -> Any:
    """Return a column of text as the numbers that were read from it, if they say as much."""
    is_spelt_in_full = matches(pc.fill_null(text, ""), _NUMBER_OR_GAP).all()
    if values.dtype.kind in "if" and is_spelt_in_full:
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    return text


def _storable(cells: Any, kind: str) -> Any:
    if isinstance(cells, np.ndarray):  # Cells of several types, which no column of Arrow holds.
        cells = as_text(cells)
    if kind == "jsonl" and not is_text(cells):
        # Dates, decimals and bytes become text, at any depth.
        return object_column(json.loads(json.dumps(cells.to_pylist(), default=_spelt)))
    return cells.combine_chunks()
