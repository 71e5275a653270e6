"""Read CSV and TSV files into columns of text. Arrow parses every cell, the header's too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from graphdist._runtime.wording import Message, Option, brief, counted
from graphdist._tables import spellings
from graphdist.files import headers, layout, separators
from graphdist.files.arrow_text import as_mask, emptied, is_blank
from graphdist.files.errors import TableFileError
from graphdist.files.escaping import unescape, unescape_column
from graphdist.files.headers import GridRow
from graphdist.files.numerals import is_numeral
from graphdist.files.quoting import Quoting, Record
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.text import count_lines, load_utf8

_LINE_END = re.compile(rb"\r\n|\r|\n")


@dataclass(frozen=True)
class _Body:
    """The part of a file below its header."""

    #: The whole file, since a copy of a large one is slow to make.
    data: bytes
    start: int
    first_line: int
    quoting: Quoting
    header: GridRow
    #: How many fields each row has.
    width: int
    #: What an empty cell is, without quotes.
    null: str

    def holds(self, part: bytes) -> bool:
        return self.data.find(part, self.start) >= 0

    def records(self) -> Iterator[Record]:
        return self.quoting.records(self.data, self.first_line, self.start)


def read_delimited(path: Path, request: Request) -> RawTable:
    """Return the table in a text file with separated fields."""
    data = from_line(load_utf8(path, request.encoding), request.first_line)
    separator = request.separator or separators.detect_separator(data, path)
    quoting = Quoting(separator)
    data = quoting.without_padding(data)

    records = list(islice(quoting.records(data, request.first_line), headers.HEAD))
    head = _head(records, quoting)
    if separator == "," and not request.separator and request.header == "infer":
        separators.refuse_split_numbers(head)
    if request.header == "infer" and _starts_with_quoted_numbers(records, head, quoting):
        header = head[0]
    else:
        header = headers.find_header(head, request, "line")
    first = head[0] if request.header is None else header
    if len(first.cells) == 1 and not request.separator:
        separators.refuse_unsplit(first, head, request)

    names = next((record for record in records if record.line == header.line), None)
    rows = [row for row in head if row.line > header.line]
    samples = [quoting.bare_fields(record) for record in records if record.line > header.line]
    names_are_quoted = names is not None and set(quoting.bare_fields(names)) == {b'"'}
    has_row_labels = names_are_quoted and _start_with_row_labels(rows, samples, header)
    if has_row_labels:
        header = GridRow(header.line, ["", *header.cells])
    tells_na_apart = _tells_na_apart(data, samples, names_are_quoted)

    body = _Body(
        data=data,
        start=0 if names is None else names.end,
        first_line=1 if names is None else names.line + count_lines(names.text),
        quoting=quoting,
        header=header,
        width=_width(header, rows),
        null=spellings.R_MISSING if tells_na_apart else "",
    )
    table = _read_body(body, request)
    if has_row_labels:
        table = replace(table, source=table).select(range(1, len(table.names)))
    return layout.tidied(table, header, request)


def from_line(data: bytes, line: int) -> bytes:
    """Return the text from a line on, which is none if there are fewer lines."""
    if line == 1:
        return data
    for number, line_end in enumerate(_LINE_END.finditer(data), 2):
        if number == line:
            return data[line_end.end() :]
    return b""


def _parse(data: bytes, quoting: Quoting, width: int, null: str, start: int = 0) -> list[Any]:
    """Return the columns of rows that each have this many fields, or raise `ArrowInvalid`."""
    if start == len(data):
        return [pa.chunked_array([], pa.large_string())] * width
    names = [str(position) for position in range(width)]
    reading = pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**22, 2**12 * width))
    parsing = pyarrow.csv.ParseOptions(
        delimiter=quoting.separator.decode(),
        newlines_in_values=data.find(b'"', start) >= 0,
        ignore_empty_lines=False,
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()),
        null_values=[null],
        strings_can_be_null=True,
        quoted_strings_can_be_null=not null,
        check_utf8=False,
    )
    source = pa.BufferReader(pa.py_buffer(data)[start:])
    return list(pyarrow.csv.read_csv(source, reading, parsing, converting).columns)


def _parse_records(records: Sequence[Record], quoting: Quoting, width: int, null: str) -> list[Any]:
    data = b"".join(record.text + b"\n" for record in records)
    return _parse(data, quoting, width, null)


def _head(records: Sequence[Record], quoting: Quoting) -> list[GridRow]:
    """Return the first filled rows. Titles have other widths, so each width is parsed apart."""
    by_width: dict[int, list[Record]] = {}
    for record in records:
        by_width.setdefault(len(quoting.bare_fields(record)), []).append(record)
    rows = []
    for width, alike in by_width.items():
        try:
            columns = [column.to_pylist() for column in _parse_records(alike, quoting, width, "")]
        except pa.ArrowInvalid as error:
            raise _too_long(alike, error) from None
        for record, *cells in zip(alike, *columns, strict=True):
            rows.append(GridRow(record.line, [unescape(cell or "") for cell in cells]))
    return sorted(row for row in rows if row.filled)


def _starts_with_quoted_numbers(
    records: Sequence[Record], head: Sequence[GridRow], quoting: Quoting
) -> bool:
    """Recognise names such as "1990": they are quoted, and the numbers below them are not."""
    if len(head) < 2 or not any(map(is_numeral, head[0].cells)):
        return False
    names, cells = (quoting.bare_fields(record) for record in records[:2])
    is_as_wide = len(cells) - len(names) in (0, 1)  # One more is a row label.
    return is_as_wide and set(names) == {b'"'} and is_numeral(cells[-1].decode())


def _start_with_row_labels(
    rows: Sequence[GridRow], samples: Sequence[Sequence[bytes]], header: GridRow
) -> bool:
    """Recognise R's write.table, which starts each row with a quoted label that has no name."""
    if not rows or any(len(row.cells) != len(header.cells) + 1 for row in rows):
        return False
    labels = [row.cells[0] for row in rows]
    if any(fields[0] != b'"' for fields in samples) or len(set(labels)) < len(labels):
        return False
    if any(row.cells[-1] for row in rows):
        return True
    # The extra field may be a separator that ends each row. Only R quotes just the first number.
    has_bare_cells = any(field not in (b'"', b"") for fields in samples for field in fields)
    return has_bare_cells and all(label.isdecimal() for label in labels)


def _tells_na_apart(data: bytes, samples: Sequence[Sequence[bytes]], quoted_names: bool) -> bool:
    """Say whether the file quotes its words, as R does, so that a bare NA is not one."""
    na = spellings.R_MISSING.encode()
    if b'"' not in data or na not in data:
        return False
    if b'"%b"' % na in data:
        return True
    fields = {field for fields in samples for field in fields}
    bare = {field.decode() for field in fields - {b'"', b"", na}}
    return (quoted_names or b'"' in fields) and all(map(headers.is_value, bare))


def _width(header: GridRow, rows: Sequence[GridRow]) -> int:
    """Return the number of fields that every row must have.

    A separator that ends every row, or the header alone, is harmless. On some rows only, it may be
    a comma in a value that has pushed the rest along.
    """
    width = len(header.cells)
    widths = [len(row.cells) for row in rows]
    if not rows or widths.count(width) * 2 >= len(rows):
        return width
    usual = max(set(widths), key=widths.count)
    row = rows[widths.index(usual)]
    unpaired = [*header.cells[usual:], *row.cells[width:]]
    return width if any(unpaired) else usual


def _read_body(body: _Body, request: Request) -> RawTable:
    columns, lines = _line_by_line(body) or _record_by_record(body, request)
    # A row of NA is no empty row, nor is the "" that writers put for an empty cell on its own.
    kept = np.full(len(lines), body.width == 1 and body.holds(b'""'))
    bare_na = None
    if body.null:
        bare_na = {at: as_mask(column.is_null()) for at, column in enumerate(columns)}
        kept |= np.any(list(bare_na.values()), axis=0)
        columns = [emptied(column, [""]) for column in columns]
    if body.holds(b"'"):
        columns = [unescape_column(column) for column in columns]

    for column in columns[len(body.header.cells) :]:
        filled = np.flatnonzero(~is_blank(column))
        if len(filled):
            line = lines[filled[0]]
            raise _ragged(next(each for each in body.records() if each.line == line), body)
    width = min(body.width, len(body.header.cells))
    table = layout.grid(body.header, columns[:width], lines, "line", request)
    table = replace(table, separator=body.quoting.separator.decode(), bare_na=bare_na)
    return layout.without_blank_rows(table, kept)


def _line_by_line(body: _Body) -> tuple[list[Any], NDArray[np.int64]] | None:
    """Return the columns and their lines if each line is a row, which most files allow."""
    if body.holds(b'"'):
        # A last line that is cut inside a quote would pass the count of lines.
        last_start = max(body.data.rfind(end, 0, -2) for end in (b"\n", b"\r")) + 1
        last_lines = body.data[max(last_start, body.start) :].splitlines()
        if body.width == 1 or not all(map(body.quoting.is_closed, last_lines)):
            return None
    try:
        columns = _parse(body.data, body.quoting, body.width, body.null, body.start)
    except pa.ArrowInvalid:
        return None
    count = count_lines(body.data) - count_lines(body.data[: body.start])
    if len(columns[0]) != count:
        return None
    return columns, np.arange(body.first_line, body.first_line + count, dtype=np.int64)


def _record_by_record(body: _Body, request: Request) -> tuple[list[Any], NDArray[np.int64]]:
    """Return the columns and their lines, where lines may be blank or a record may span several."""
    records = list(body.records())
    for record in records:
        if b"\n" in record.text or b"\r" in record.text:
            text = body.quoting.joined_rows(record, body.width)
            if text is not None and not request.is_any_level(unescape(text)):
                raise _joined(record)
    try:
        columns = _parse_records(records, body.quoting, body.width, body.null)
    except pa.ArrowInvalid as error:
        for record in records:
            if len(body.quoting.bare_fields(record)) != body.width:
                raise _ragged(record, body) from None
        raise _too_long(records, error) from None
    return columns, np.array([record.line for record in records], dtype=np.int64)


def _joined(record: Record) -> TableFileError:
    text = record.text.splitlines()[0].decode()
    return TableFileError(
        f"line {record.line}, {brief(text)}, has a quote that joins it to the rows below.",
        line=record.line,
        value=text,
        fix="Write the value in place of each ditto mark, and remove any stray quote.",
    )


def _too_long(records: Sequence[Record], error: Exception) -> TableFileError:
    line = max(records, key=lambda record: len(record.text)).line
    return TableFileError(
        f"line {line} cannot be parsed ({error}).", line=line, fix="Keep each row under 4 MiB."
    )


def _ragged(record: Record, body: _Body) -> TableFileError:
    text = record.text.decode()
    count = len(body.quoting.bare_fields(record))
    width = len(body.header.cells)
    if count == width:
        expected = f"other rows have {body.width}"
    elif body.header.line:
        expected = f"the header on line {body.header.line} has {width}"
    else:
        expected = f"the first row has {width}"
    separator = body.quoting.separator.decode()
    row_labels = ""
    if count == width + 1 and body.header.line:
        row_labels = " If each row starts with a label, put a separator before the first name."
    return TableFileError(
        f"line {record.line}, {brief(text)}, has {counted(count, 'field')}, but {expected}.",
        line=record.line,
        value=text,
        fix=Message(
            f"Give each row a field for every column, and quote values that hold {separator!r}.",
            row_labels,
            " If the header is elsewhere, name its line, as in ",
            Option("header", record.line),
            ".",
        ),
    )
