"""Write a file's table again with more rows, and perhaps more columns.

In the file's own format, all that it held stays as it was. In another, the table's cells do.
"""

import codecs
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from graphdist.files.copying import cell_columns, decimal_mark
from graphdist.files.delimited import from_line
from graphdist.files.escaping import escape
from graphdist.files.quoting import Quoting
from graphdist.files.raw import NO_SEPARATOR, RawTable
from graphdist.files.reading import WORKBOOK_SUFFIXES
from graphdist.files.request import Request
from graphdist.files.workbook_editing import extend_workbook
from graphdist.files.workbook_writing import Cell, as_cell, write_workbook
from graphdist.files.writing import SEPARATORS, in_quotes, text_field

#: Cells by column, under the names that the file has for them or is to get.
Columns = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class _Dialect:
    """How a text file spells its rows."""

    separator: str
    mark: str = "."
    line_end: str = "\n"
    #: R quotes every word, which is how it tells the word NA from a missing value.
    quotes_words: bool = False

    def line(self, cells: Iterable[Any]) -> str:
        return self.separator.join(map(self.field, cells)) + self.line_end

    def field(self, cell: Any) -> str:
        if cell is None or cell != cell:
            return '""' if self.separator == " " else ""  # Several spaces are one separator.
        if isinstance(cell, str):
            is_quoted = self.quotes_words or self.separator in cell
            return in_quotes(escape(cell)) if is_quoted else text_field(cell)
        text = repr(cell).removesuffix(".0").replace(".", self.mark)
        return in_quotes(text) if self.separator in text else text


def write_sheet(
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    file: IO[bytes],
    kind: str,
    carried: Sequence[str] = (),
) -> None:
    """Write columns of Python objects as a new xlsx, CSV or TSV file, with None as a blank."""
    rows = zip(*columns, strict=True)
    if kind == "xlsx":
        write_workbook(names, rows, file, carried)
    else:
        dialect = _Dialect(SEPARATORS[kind])
        file.writelines(dialect.line(row).encode() for row in (names, *rows))


def append_rows(
    path: Path,
    table: RawTable,
    request: Request,
    new: Columns,
    file: IO[bytes],
    kind: str,
    carried: Sequence[str] = (),
) -> None:
    """Write the table that this request read from a file, and below it some new rows."""
    suffix = path.suffix.lower()
    count = len(next(iter(new.values())))
    if suffix != f".{kind}":
        names, columns = cell_columns(table, request)
        added = [name for name in new if name not in names]
        columns += [[None] * len(table.lines) for _ in added]
        for name, cells in zip([*names, *added], columns, strict=True):
            cells += new.get(name, [None] * count)
        write_sheet([*names, *added], columns, file, kind, carried)
        return

    names = list(table.source.names)
    added = [name for name in new if name not in names]
    if suffix not in WORKBOOK_SUFFIXES:
        _append_text(path, table, request, new, added, file)
        return
    places = {name: [*names, *added].index(name) for name in new}
    rows: list[dict[int, Cell]] = [
        {places[name]: as_cell(cells[row]) for name, cells in new.items()} for row in range(count)
    ]
    last_line = int(table.lines[-1]) if len(table.lines) else table.header_line
    new_names = {places[name]: name for name in added}
    sheet = str(table.sheet)
    extend_workbook(path, sheet, table.header_line, last_line, new_names, rows, carried, file)


def _append_text(
    path: Path, table: RawTable, request: Request, new: Columns, added: list[str], file: IO[bytes]
) -> None:
    encoding = request.encoding or "utf-8"
    data = path.read_bytes().decode(encoding).encode()
    body = from_line(data.removeprefix(codecs.BOM_UTF8), table.header_line)
    line_end = re.search(rb"\r\n|\r|\n", body)
    separator = str(table.separator)
    dialect = _Dialect(
        separator="," if separator == NO_SEPARATOR else separator,
        mark=decimal_mark(table, request),
        line_end=line_end[0].decode() if line_end else "\n",
        quotes_words=table.bare_na is not None or body.startswith(b'"'),
    )
    quoting = Quoting(separator)
    above, body = data[: len(data) - len(body)], quoting.without_padding(body)
    records = list(quoting.records(body, table.header_line))
    widths = [len(quoting.bare_fields(record)) for record in records]
    names = list(table.source.names)
    # R's write.table has no name above its row labels.
    has_row_labels = widths[0] < len(names) and not names[0] and bool(names[-1])
    widths[0] += has_row_labels
    # A separator may end the header alone, or the rows alone.
    width = max(widths) if added else widths[-1]
    names = [*names, *[""] * width][:width] + added

    parts, start = [above], 0
    for record, own in zip(records, widths, strict=True) if added else ():
        end = body.rindex(record.text, start, record.end) + len(record.text)
        cells = [None] * (width - own) + (added if record is records[0] else [None] * len(added))
        padding = "".join(dialect.separator + dialect.field(cell) for cell in cells)
        parts += [body[start:end], padding.encode()]
        start = end
    text = b"".join([*parts, body[start:]]).decode()
    if not text.endswith(("\n", "\r")):
        text += dialect.line_end

    count = len(next(iter(new.values())))
    columns = [new.get(name, [None] * count) for name in names]
    if has_row_labels:
        columns[0] = _new_labels(table.source.columns[0].to_pylist(), count)
    file.write((text + "".join(map(dialect.line, zip(*columns, strict=True)))).encode(encoding))


def _new_labels(labels: Sequence[str], count: int) -> list[str]:
    last = max((int(label) for label in labels if label.isdecimal()), default=len(labels))
    return [str(last + row) for row in range(1, count + 1)]
