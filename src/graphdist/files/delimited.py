"""Read CSV and TSV files into columns of text.

Arrow parses a file that has one row of the header's width on every line. It counts no lines and
lets an unclosed quote swallow rows, so any other file goes to the csv module, which does neither.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from graphdist._runtime.extras import needs_extra
from graphdist.files import layout
from graphdist.files.errors import TableFileError, option, shown
from graphdist.files.escaping import unescape, unescape_column
from graphdist.files.layout import Row
from graphdist.files.numerals import is_numeral
from graphdist.files.raw import NO_SEPARATOR, RawTable
from graphdist.files.request import Request
from graphdist.files.text import count_lines, load_utf8

_SEPARATORS = ",;\t|"
_CELLS_AT_ONCE = 2**18
_Body = tuple[list[Any], NDArray[np.int64]]


def read_delimited(path: Path, request: Request) -> RawTable:
    """Return the table in a text file with separated fields."""
    data = load_utf8(path, request.encoding)
    first_line = request.header or 1
    separator = request.separator or _separator(data, first_line, path)
    rows = (
        Row(line, [*map(unescape, cells)]) for line, cells in _rows(data, separator, first_line)
    )
    head = list(islice((row for row in rows if row.filled), layout.HEAD))
    if separator == "," and not request.separator and not request.header:
        _refuse_split_numbers(head)
    header = layout.find_header(head, request, "line")
    if len(header.cells) == 1 and not request.separator:
        _refuse_unsplit(header, head, request)
    columns, lines = _regular_body(data, separator, header) or _any_body(data, separator, header)
    if b"'" in data:
        columns = list(map(unescape_column, columns))
    table = layout.body(header, columns, lines, request, "line")
    return replace(table, separator=separator)


def _lines(data: bytes, first_line: int) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    return islice(stream, first_line - 1, None)


def _separator(data: bytes, first_line: int, path: Path) -> str:
    # Detection takes time in proportion to the sample, so wide files give it only two lines.
    sample = ""
    for count, line in enumerate(islice(_lines(data, first_line), 50)):
        if count >= 2 and len(sample) > 10_000:
            break
        sample += line.rstrip("\r\n")[:100_000] + "\n"
    if path.suffix.lower() == ".tsv" and "\t" in sample:
        return "\t"  # TSV quotes nothing, so a list such as 64,32 would pass for two fields.

    with needs_extra("files"):
        import clevercsv

    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
    except clevercsv.Error as error:
        raise TableFileError(
            f"no separator can be detected ({error}). Name it, as in {option('separator', ',')}."
        ) from None
    return dialect.delimiter if dialect and dialect.delimiter else NO_SEPARATOR


def _refuse_split_numbers(head: list[Row]) -> None:
    """Refuse one column of numbers with decimal commas, which looks like two without names."""
    split = [row for row in head if len(row.cells) > 1]
    if split and all(is_numeral(",".join(row.cells)) for row in head[1:]) and split[0] != head[0]:
        raise TableFileError(
            f"line {split[0].line}, {shown(','.join(split[0].cells))}, has more fields than line "
            f"{head[0].line} has names. If it is one number, pass {option('separator', ';')}."
        )


def _refuse_unsplit(header: Row, head: list[Row], request: Request) -> None:
    name = header.cells[0]
    # Names and levels hold spaces too, so those count only above as many words, with a number.
    below = [row.cells[0].split() for row in head if row.line > header.line]
    spaced = set(map(len, below)) == {len(name.split())} != {1} and any(map(is_numeral, below[0]))
    for mark in _SEPARATORS + " " * spaced:
        if mark in name and not layout.count_variables(header, request):
            raise TableFileError(
                f"line {header.line} reads as one column named {shown(name)}. Say what separates "
                f"the fields, as in {option('separator', mark)}."
            )


def _rows(data: bytes, separator: str, first_line: int) -> Iterator[Row]:
    reader = csv.reader(
        _lines(data, first_line),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        text = next(_lines(data, line)).rstrip()
        raise TableFileError(
            f"line {line}, {shown(text)}, is not valid CSV ({error}). Close each quote just "
            'before the separator, and write a quote inside a field as "".'
        ) from None


def _regular_body(data: bytes, separator: str, header: Row) -> _Body | None:
    width = len(header.cells)
    quoted = b'"' in data
    wrapped = any("\n" in name or "\r" in name for name in header.cells)
    if quoted and (width == 1 or wrapped or f'{separator} "'.encode() in data):
        return None
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=header.line, block_size=max(2**22, 2**12 * width)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    last_line = count_lines(data)
    if header.line + table.num_rows != last_line:
        return None
    if quoted and data.count(b'"') % 2:  # The last line may have been cut inside a quote.
        return None
    return table.columns, np.arange(header.line + 1, last_line + 1, dtype=np.int64)


def _any_body(data: bytes, separator: str, header: Row) -> _Body:
    rows = _data_rows(data, separator, header)
    first = next(rows, None)
    # A separator that ends every row, or the header alone, is harmless. On some rows only, it
    # may be a comma in a value that has pushed the rest along.
    width = len(header.cells)
    if first is not None:
        unpaired = [*header.cells[len(first.cells) :], *first.cells[width:]]
        width = width if any(unpaired) else len(first.cells)
        rows = chain([first], rows)

    lines: list[int] = []
    cells: list[str] = []
    chunks = []
    for row in rows:
        if len(row.cells) != width:
            fits_header = len(row.cells) == len(header.cells)
            raise _ragged(first if first and fits_header else row, header, separator)
        lines.append(row.line)
        cells += row.cells
        if len(cells) >= _CELLS_AT_ONCE:  # Python's strings take several times Arrow's memory.
            chunks.append(layout.text_column(cells))
            cells.clear()
    chunks.append(layout.text_column(cells))
    columns = [
        pa.chunked_array(
            [chunk.chunk(0)[i::width] for chunk in chunks if len(chunk)], chunks[0].type
        )
        for i in range(width)
    ]
    return columns, np.array(lines, dtype=np.int64)


def _data_rows(data: bytes, separator: str, header: Row) -> Iterator[Row]:
    # Writers quote an empty cell that is alone on its line, so that its row is not lost.
    numbered = enumerate(_lines(data, 1), 1) if len(header.cells) == 1 else ()
    quoted_empty = {line for line, text in numbered if text.strip() == '""'}
    for row in islice(_rows(data, separator, header.line), 1, None):
        if any(map(str.strip, row.cells)):
            yield row
        elif row.line in quoted_empty:
            yield Row(row.line, ["EXC"])


def _ragged(row: Row, header: Row, separator: str) -> TableFileError:
    count = len(row.cells)
    return TableFileError(
        f"line {row.line}, {shown(separator.join(row.cells))}, has {count} "
        f"field{'s' * (count != 1)}, but the header on line {header.line} has "
        f"{len(header.cells)}. Give each row a field for every column, and quote values that hold "
        f"{separator!r}. If the header is elsewhere, name its line, as in "
        f"{option('header', row.line)}."
    )
