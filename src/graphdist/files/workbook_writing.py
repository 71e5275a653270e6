"""Write a new xlsx workbook, in which text stays text and numbers keep every digit."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import IO, Any

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import brief
from graphdist._tables.cells import MAX_INTEGER
from graphdist.files.carried import DOMAIN_SHEET
from graphdist.files.errors import TableFileError

#: What a sheet holds. The rows are those below the names.
MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 2**20 - 1, 2**14, 2**15 - 1
_ROWS_FOR_WIDTHS = 100
_WIDEST = 40

#: None is a blank cell.
Cell = str | float | bool | None


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and some need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).removesuffix(".0")


def as_cell(value: Any) -> Cell:
    """Return a value as a sheet can hold it. What no number of a sheet can say becomes text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, int) and abs(value) <= MAX_INTEGER:
        return value
    text = str(value)
    if len(text) > MAX_TEXT:
        raise TableFileError(
            f"{brief(text)} is longer than the {MAX_TEXT:,} characters of a workbook's cell.",
            fix="Write a .csv file instead.",
        )
    return text


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that no sheet can hold."""
    for count, most, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise TableFileError(
                f"the table has more than the {most:,} {what} that a sheet holds.",
                fix="Write a .csv file instead.",
            )


def write_workbook(
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    file: IO[bytes],
    carried: Sequence[str] = (),
) -> None:
    """Write a table, a row at a time, and a hidden sheet with the `carried` lines if any."""
    with needs_extra("files"):
        from xlsxwriter import Workbook

    check_size(0, len(names))
    rest = iter(rows)
    first = list(islice(rest, _ROWS_FOR_WIDTHS))
    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for column, name in enumerate(names):
            shown = [name, *(str(row[column]) for row in first)]
            sheet.set_column(column, column, min(max(map(len, shown)), _WIDEST) + 3)
            _write(sheet, 0, column, name, bold)
        for line, row in enumerate(chain(first, rest), 1):
            if line > MAX_ROWS:
                check_size(line, 0)
            for column, value in enumerate(row):
                _write(sheet, line, column, value)
        if carried:
            hidden = book.add_worksheet(DOMAIN_SHEET)
            hidden.hide()
            for line, text in enumerate(carried):
                _write(hidden, line, 0, text)


def _write(sheet: Any, line: int, column: int, value: Any, style: Any = None) -> None:
    cell = as_cell(value)
    if isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter takes such text for its own markup, unless it comes in pieces.
        sheet.write_rich_string(line, column, cell[0], cell[1], cell[2:])
    elif isinstance(cell, str):
        sheet.write_string(line, column, cell, style)
    elif isinstance(cell, bool):
        sheet.write_boolean(line, column, cell)
    elif cell is not None:
        sheet.write_number(line, column, _Exact(cell))
