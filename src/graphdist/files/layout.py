"""Find the table in a grid of text: its header, and the rows and columns that are not data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphdist.files.errors import TableFileError, option, shown
from graphdist.files.numerals import MISSING, is_numeral, matches
from graphdist.files.raw import RawTable
from graphdist.files.request import Request, name_key

#: How many filled rows are searched for the header.
HEAD = 100
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_STATISTIC = re.compile(r"(sum|mean|average|median):?", re.IGNORECASE)


class Row(NamedTuple):
    """One record of a grid, and the line on which it starts."""

    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def count_variables(row: Row, request: Request) -> int:
    """Count the domain's variables that the row names."""
    return len(request.keys.intersection(map(name_key, row.cells)))


def find_header(head: Sequence[Row], request: Request, unit: str) -> Row:
    """Return the row of column names among the first filled rows, which start at any `header`."""
    if request.header is not None:
        if not head or head[0].line != request.header:
            raise TableFileError(f"the header cannot be {unit} {request.header}: it is empty.")
        return head[0]
    if not head:
        raise TableFileError("the file is empty.")
    if request.keys:
        best, most = head[0], 0
        for row in head:
            if (count := count_variables(row, request)) > most:
                best, most = row, count
            if most == len(request.keys):
                break
        if most:
            return best
    header = _below_titles(head)
    numbers = [cell for cell in header.filled if is_numeral(cell)]
    # pandas names the columns of an array 0, 1, 2 and so on.
    if numbers and (len(numbers) < 2 or numbers != [str(i) for i in range(len(numbers))]):
        raise TableFileError(
            f"{unit} {header.line} should name the columns, but holds the number "
            f"{shown(numbers[0])}. Add a row of names, or say which {unit} has them, as in "
            f"{option('header', header.line)}."
        )
    return header


def _below_titles(head: Sequence[Row]) -> Row:
    widths = [len(row.filled) for row in head]
    for i, row in enumerate(head[:-2]):
        widest = max(widths[i + 1 :])
        set_apart = head[i + 1].line > row.line + 1
        beside_row_labels = widest == 2 == len(row.cells) and not row.cells[0] and not set_apart
        is_note = row.filled[0].startswith("# ") and widths[i] != widest
        is_short = widths[i] == 1 or (widths[i] == 2 and (widest >= 4 or set_apart))
        is_title = is_short and widths[i] < widest and not is_numeral(row.filled[0])
        if not is_note and (not is_title or beside_row_labels):
            return row
    # A header below a title must have data below it, or the rows above were the data.
    return head[-2] if len(head) > 2 else head[0]


def body(
    header: Row, columns: list[Any], lines: NDArray[np.int64], request: Request, unit: str
) -> RawTable:
    """Return the data among the columns of text below the header, where null is an empty cell."""
    blank = np.ones(len(lines), dtype=bool)
    for column in columns:
        rows = np.flatnonzero(blank)
        if not len(rows):
            break
        blank[rows] = _is_blank(column if len(rows) == len(lines) else column.take(rows))
    if blank.any():
        columns, lines = [column.filter(~blank) for column in columns], lines[~blank]

    names = list(header.cells[: len(columns)])
    names += [""] * (len(columns) - len(names))
    table = RawTable(names, columns, lines, unit)
    if len(lines):
        _refuse_repeated_header(table, request)
        _refuse_footer(table, request)
    table = _without_unnamed(table, header, request)
    _refuse_units(table, request)
    return table


def _is_blank(column: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.fill_null(pc.utf8_is_space(column), True))


def _without_unnamed(table: RawTable, header: Row, request: Request) -> RawTable:
    named = [i for i, name in enumerate(table.names) if name.strip()]
    for i, column in enumerate(table.columns):
        if request.domain is not None or table.names[i].strip():
            continue
        filled = np.flatnonzero(~_is_blank(column))
        if len(filled) and not (i == 0 and _holds_row_labels(column)):
            raise TableFileError(
                f"column {i + 1} has no name on {table.unit} {header.line}, but holds "
                f"{shown(column[filled[0]].as_py())} on {table.place(filled[0])}. Name the column, "
                f"or say which {table.unit} has the names, as in "
                f"{option('header', header.line + 1)}."
            )
    return replace(
        table, names=[table.names[i] for i in named], columns=[table.columns[i] for i in named]
    )


def _holds_row_labels(column: Any) -> bool:
    """Recognise the index that pandas and R write as a first column without a name."""
    if column.null_count or matches(column, r"-?\d*[.,]\d+").all():
        return False
    return bool(matches(column, r"\d+").all() or len(column.unique()) == len(column))


def _refuse_repeated_header(table: RawTable, request: Request) -> None:
    named = [pair for pair in zip(table.names, table.columns, strict=True) if pair[0].strip()]
    if len(named) < 2 or all(_is_level(name, name, request) for name, _ in named):
        return
    same = np.ones(len(table.lines), dtype=bool)
    for name, column in named:
        same &= np.asarray(pc.fill_null(pc.equal(column, name), False))
        if not same.any():
            return
    raise TableFileError(f"{table.place(int(same.argmax()))} repeats the header. Delete it.")


def _is_level(text: str, name: str, request: Request) -> bool:
    levels = getattr(request.variables.get(name), "levels", ())
    return any(name_key(text) == name_key(str(level)) for level in levels)


def _refuse_footer(table: RawTable, request: Request) -> None:
    """Refuse a last row of totals or, below an empty row, of statistics or a note."""
    last = [(column[-1].as_py() or "").strip() for column in table.columns]
    at, *others = [i for i, cell in enumerate(last) if cell] or [0]
    label, column = last[at], table.columns[at]
    gaps = np.diff(table.lines[-3:])
    apart = len(gaps) > 0 and gaps[-1] > 1 and (gaps[:-1] == 1).all()
    is_note = len(last) > 1 and not others and " " in label
    if (
        (_TOTAL.fullmatch(label) or (apart and (is_note or _STATISTIC.fullmatch(label))))
        and not _is_level(label, request.match_names(table.names)[at], request)
        and pc.sum(pc.equal(column, column[-1])).as_py() == 1
    ):
        raise TableFileError(
            f"{table.place(-1)} starts with {shown(label)}, so it looks like a row of totals or a "
            "note. Delete it or, if it is data, give a domain that has this level."
        )


def _refuse_units(table: RawTable, request: Request) -> None:
    """Refuse a first row that has no number, but words above several columns of numbers."""
    first = [(column[0].as_py() or "").strip() for column in table.columns if len(column) > 2]
    if request.domain is not None or any(map(is_numeral, first)):
        return
    ignored = request.ignored(table.names)
    words = [
        (name, cell)
        for name, cell, column in zip(table.names, first, table.columns, strict=False)
        if cell and cell not in (*MISSING, "None", "EXC") and name not in ignored
        if (below := pc.drop_null(column[1:HEAD]).to_pylist()) and all(map(is_numeral, below))
    ]
    if len(words) > 1:
        name, cell = words[0]
        raise TableFileError(
            f"{table.place(0)} has {shown(cell)} above the numbers of {name!r}, and no number, so "
            "it looks like units or a second header. Delete it or, if it has the names, pass "
            f"{option('header', int(table.lines[0]))}."
        )


def text_column(cells: Sequence[str]) -> Any:
    """Return the cells as an Arrow column in which the empty ones are null."""
    column = pa.chunked_array([pa.array(cells, pa.large_string())])
    return pc.if_else(pc.equal(column, ""), None, column)
