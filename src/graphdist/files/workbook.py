"""Read a sheet of an xlsx workbook into columns of text, to be interpreted like a CSV file's."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist.files import layout
from graphdist.files.errors import TableFileError, option
from graphdist.files.layout import Row
from graphdist.files.raw import RawTable
from graphdist.files.request import Request

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

#: A full sheet of a million rows and 30 columns unpacks to about half of this.
MAX_UNPACKED = 2**31
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, request: Request) -> RawTable:
    """Return the table on the requested sheet, or on the only sheet that has one."""
    with needs_extra("files"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(book, request)
            cells = _cells(sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise TableFileError(
            f"this cannot be read as an xlsx workbook ({error}). Save it again from a "
            "spreadsheet, without a password."
        ) from None

    header = layout.find_header(_head(cells, request), request, "row")
    # A cell merged downward shows its value beside every row, but stores it in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if top >= header.line:
            for row in cells[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = cells[top][left]
    below = cells[header.line :]
    by_column = zip(*below, strict=True) if below else [()] * len(header.cells)
    columns = [layout.text_column(_texts(column, request)) for column in by_column]
    lines = np.arange(header.line + 1, len(cells) + 1, dtype=np.int64)
    return layout.body(header, columns, lines, request, "row")


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise TableFileError(
                f"the workbook unpacks to more than {MAX_UNPACKED >> 30} GiB. Save the table as "
                "CSV or Parquet."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                _refuse_uncomputed(archive.read(name))


def _refuse_uncomputed(xml: bytes) -> None:
    """Refuse formulas that a script wrote and nothing computed: calamine reads them as empty."""
    for match in _NO_RESULT.finditer(xml):
        cell = xml[xml.rfind(b"<c ", 0, match.start()) : match.start()]
        reference = re.search(rb' r="(\w+)"', cell)
        if reference and b't="str"' not in cell:  # A text result may be empty.
            raise TableFileError(
                f"cell {reference[1].decode()} holds a formula that was never computed. Open the "
                "workbook in a spreadsheet and save it."
            )


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet:
    from python_calamine import SheetTypeEnum

    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if request.sheet is not None:
        if request.sheet not in names:
            raise TableFileError(f"there is no sheet {request.sheet!r}. The sheets are {names}.")
        return book.get_sheet_by_name(request.sheet, load_merged_cells=True)

    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise TableFileError("the workbook is empty.")
    if len(sheets) > 1:
        named = [sheet for sheet in sheets if request.keys and _names_variables(sheet, request)]
        # A single column or row beside a real table is a page of notes.
        sheets = (
            named or [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
        )
    if len(sheets) > 1:
        raise TableFileError(
            f"the sheets {', '.join(repr(sheet.name) for sheet in sheets)} each hold a table. "
            f"Choose one, as in {option('sheet', sheets[0].name)}."
        )
    return sheets[0]


def _names_variables(sheet: CalamineSheet, request: Request) -> bool:
    head = _head(_cells(sheet, layout.HEAD + (request.header or 0)), request)
    return any(layout.count_variables(row, request) for row in head)


def _cells(sheet: CalamineSheet, count: int | None = None) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)


def _head(cells: list[list[Any]], request: Request) -> list[Row]:
    numbered = islice(enumerate(cells, 1), (request.header or 1) - 1, None)
    rows = (Row(line, _texts(row, request)) for line, row in numbered)
    return list(islice((row for row in rows if row.filled), layout.HEAD))


def _texts(cells: Iterable[Any], request: Request) -> list[str]:
    """Spell each cell. Numbers take the caller's decimal mark, so that they read back exactly."""
    mark = request.decimal or "."
    return [
        cell
        if type(cell) is str
        else repr(cell).removesuffix(".0").replace(".", mark)
        if type(cell) is float
        else str(getattr(cell, "value", cell))  # An error cell's value is text such as #DIV/0!.
        for cell in cells
    ]
