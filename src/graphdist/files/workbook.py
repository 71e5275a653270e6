"""Read a sheet of an xlsx workbook into columns of text, to be interpreted like a CSV file's."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import Message, Option
from graphdist.files import headers, layout
from graphdist.files.arrow_text import text_column
from graphdist.files.errors import TableFileError
from graphdist.files.headers import GridRow
from graphdist.files.raw import RawTable
from graphdist.files.request import Request, selected
from graphdist.files.uncomputed import refuse_uncomputed

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

#: A full sheet of a million rows and 30 columns unpacks to about half of this.
MAX_UNPACKED = 2**31


def read_workbook(path: Path, request: Request) -> RawTable:
    """Return the table on the requested sheet, or on the only visible sheet that has one."""
    with opened_workbook(path) as (archive, book):
        sheet = _choose_sheet(book, request)
        cells = _cells(sheet)
        refuse_uncomputed(archive, sheet.name)

    header = headers.find_header(_head(cells, request), request, "row")
    _fill_merged(cells, sheet, header.line)
    below = cells[header.line :]
    by_column = zip(*below, strict=True) if below else [()] * len(header.cells)
    columns = [text_column(_texts(column, request)) for column in by_column]
    lines = np.arange(header.line + 1, len(cells) + 1, dtype=np.int64)
    table = replace(layout.grid(header, columns, lines, "row", request), sheet=sheet.name)
    return layout.tidied(layout.without_blank_rows(table), header, request)


@contextmanager
def opened_workbook(path: Path) -> Iterator[tuple[zipfile.ZipFile, CalamineWorkbook]]:
    """Yield a workbook's archive and its reader. Their errors become `TableFileError`."""
    with needs_extra("files"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            with CalamineWorkbook.from_path(path) as book:
                yield archive, book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError) as error:
        raise TableFileError(
            f"this cannot be read as an xlsx workbook ({error}).",
            fix="Save it again from a spreadsheet, without a password.",
        ) from None


def sheets_with_variables(path: Path, request: Request) -> list[str]:
    """Return the names of the sheets that have a column of the request's domain."""
    with opened_workbook(path) as (_, book):
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        return [sheet.name for sheet in sheets if _names_variables(sheet, request)]


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise TableFileError(
            f"the workbook unpacks to more than {MAX_UNPACKED >> 30} GiB.",
            fix="Save the table as CSV or Parquet.",
        )


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in listed]
    if request.sheet is not None:
        if request.sheet not in names:
            raise TableFileError(f"there is no sheet {request.sheet!r}. The sheets are {names}.")
        return book.get_sheet_by_name(request.sheet, load_merged_cells=True)

    visible = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in visible]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        hidden = [name for name in names if name not in visible]
        if not hidden:
            raise TableFileError("the workbook is empty.")
        raise TableFileError(
            "the visible sheets are empty.",
            fix=Message("To read a hidden one, name it, as in ", Option("sheet", hidden[0]), "."),
        )
    if len(sheets) > 1:
        naming_variables = [sheet for sheet in sheets if _names_variables(sheet, request)]
        tables = [sheet for sheet in sheets if not _is_notes(sheet, request)]
        sheets = naming_variables or tables or sheets
        sheets = [sheet for sheet in sheets if _names_targets(sheet, request)] or sheets
    if len(sheets) > 1:
        raise TableFileError(
            f"the sheets {', '.join(repr(sheet.name) for sheet in sheets)} each hold a table.",
            fix=Message("Choose one, as in ", Option("sheet", sheets[0].name), "."),
        )
    return sheets[0]


def _names_variables(sheet: CalamineSheet, request: Request) -> bool:
    if request.domain is None:
        return False
    return any(request.count_known(row.cells) for row in _head(_cells(sheet), request))


def _names_targets(sheet: CalamineSheet, request: Request) -> bool:
    """Say whether a row has the name of each target, and no number, as a summary's would."""
    rows = [row.filled for row in _head(_cells(sheet), request)] if request.targets else []
    return any(
        all(selected(cells, [name]) for name in request.targets)
        and not any(map(headers.is_value, cells))
        for cells in rows
    )


def _is_notes(sheet: CalamineSheet, request: Request) -> bool:
    """Say whether a sheet is a single row, or a single column of text."""
    if sheet.height == 1:
        return True
    if sheet.width > 1:
        return False
    cells = [row.filled[0] for row in _head(_cells(sheet), request)]
    return 2 * sum(map(headers.is_value, cells)) <= len(cells)


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, preserve_errors=True)


def _fill_merged(cells: list[list[Any]], sheet: CalamineSheet, first_row: int) -> None:
    """Repeat each cell that is merged downward: it shows beside every row, but is stored once."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if top >= first_row:
            for row in cells[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = cells[top][left]


def _head(cells: list[list[Any]], request: Request) -> list[GridRow]:
    head: list[GridRow] = []
    for line in range(request.first_line, len(cells) + 1):
        row = GridRow(line, _texts(cells[line - 1], request))
        if row.filled:
            head.append(row)
        if len(head) == headers.HEAD:
            break
    return head


def _texts(cells: Iterable[Any], request: Request) -> list[str]:
    """Spell each cell. Numbers take the caller's decimal mark, so that they read back exactly."""
    mark = request.decimal or "."
    texts = []
    for cell in cells:
        if type(cell) is str:
            texts.append(cell)
        elif type(cell) is float:
            texts.append(repr(cell).removesuffix(".0").replace(".", mark))
        else:  # An error cell's value is text such as #DIV/0!.
            texts.append(str(getattr(cell, "value", cell)))
    return texts
