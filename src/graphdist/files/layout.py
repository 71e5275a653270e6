"""Take from a grid of text the rows and columns that are no data, or refuse them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphdist._runtime.arrays import Mask
from graphdist._runtime.wording import Message, Option, brief
from graphdist._tables import spellings
from graphdist.files.arrow_text import as_mask, is_blank, matches
from graphdist.files.errors import TableFileError
from graphdist.files.headers import HEAD, GridRow, is_value, is_word_above_values, recurs
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.stacked import SURVEY_SUBHEADINGS

#: A unit in brackets, or one of the commonest without.
_UNIT = re.compile(
    r"\(\D.*\)|\[\D.*\]|%|°[CF]?|[kmµ]?[gmsLl]|cm|ms|sec|min|h|K|[kM]?(?:Hz|Pa|W|Wh|J|N)"
    r"|\w+/\w+|years|days|hours|seconds|USD|EUR"
)
#: Keywords that a setting takes in place of a number, less those that head a statistic.
_KEYWORDS = set(spellings.KEYWORDS) - {"min", "max", "mean", "median", "all", "best"}


def grid(
    header: GridRow, columns: list[Any], lines: NDArray[np.int64], unit: str, request: Request
) -> RawTable:
    """Return the columns of text below a header as they stand."""
    names = list(header.cells[: len(columns)])
    headless = request.header is None
    return RawTable(
        names, columns, lines, unit, grid=True, headless=headless, header_line=header.line
    )


def without_blank_rows(table: RawTable, kept: Mask | None = None) -> RawTable:
    """Drop the rows that have no filled cell, other than those that are to be `kept`."""
    blank = np.ones(len(table.lines), dtype=bool) if kept is None else ~kept
    for column in sorted(table.columns, key=lambda column: column.null_count):
        rows = np.flatnonzero(blank)
        if not len(rows):
            return table
        blank[rows] = is_blank(column if len(rows) == len(blank) else column.take(rows))
    if not blank.any():
        return table
    bare_na = None
    if table.bare_na is not None:
        bare_na = {at: cells[~blank] for at, cells in table.bare_na.items()}
    columns = [column.filter(~blank) for column in table.columns]
    return replace(table, columns=columns, lines=table.lines[~blank], bare_na=bare_na)


def tidied(table: RawTable, header: GridRow, request: Request) -> RawTable:
    """Return the table without its unnamed columns, once its rows are known to be data."""
    if table.source is None:
        table = replace(table, source=table)
    if table.headless:
        return table
    _refuse_repeated_header(table, request)
    _refuse_unnamed(table, header, request)
    if request.row_labels and not table.names[0].strip() and not is_blank(table.columns[0]).all():
        table = replace(table, names=[request.row_labels, *table.names[1:]])
    table = table.select([at for at, name in enumerate(table.names) if name.strip()])
    _refuse_second_header(table, request)
    return table


def _refuse_repeated_header(table: RawTable, request: Request) -> None:
    named = [pair for pair in zip(table.names, table.columns, strict=True) if pair[0].strip()]
    if not named or all(request.is_level(name, name) for name, _ in named):
        return
    same = np.ones(len(table.lines), dtype=bool)
    for name, column in named:
        same &= as_mask(pc.equal(column, name))
        if not same.any():
            return
    row = int(same.argmax())
    raise TableFileError(
        f"{table.place(row)} repeats the header.",
        line=table.lines[row],
        fix=Message("Delete it or, if the file has no names, pass ", Option("header", None), "."),
    )


def _refuse_unnamed(table: RawTable, header: GridRow, request: Request) -> None:
    """Refuse data in a column without a name, unless all that the caller wants has one."""
    if request.has_all_wanted(table.names):
        return
    for at, column in enumerate(table.columns):
        if table.names[at].strip():
            continue
        filled = np.flatnonzero(~is_blank(column))
        if len(filled) and not (at == 0 and _holds_row_labels(column)):
            cell = column[filled[0]].as_py()
            raise TableFileError(
                f"column {at + 1} has no name on {table.unit} {header.line}, but holds "
                f"{brief(cell)} on {table.place(filled[0])}.",
                line=table.lines[filled[0]],
                value=cell,
                fix=Message(
                    f"Name the column, or say which {table.unit} has the names, as in ",
                    Option("header", header.line + 1),
                    ".",
                ),
            )


def _holds_row_labels(column: Any) -> bool:
    """Recognise the index that pandas and R write as a first column without a name."""
    if column.null_count or matches(column, r"-?\d*[.,]\d+").all():
        return False
    return bool(matches(column, r"\d+").all() or len(column.unique()) == len(column))


def _refuse_second_header(table: RawTable, request: Request) -> None:
    """Refuse a first row of units or of further names, which has words where numbers belong."""
    if len(table.lines) < 2:
        return
    first = [(column[0].as_py() or "").strip() for column in table.columns]
    if any(map(is_value, first)):
        return
    words, others, questions = [], [], []
    is_like_data = False
    for name, cell, column in zip(table.names, first, table.columns, strict=True):
        if not cell or cell in request.na_cells(name):
            continue
        below = [text or "" for text in column[1:HEAD].to_pylist()]
        if cell in SURVEY_SUBHEADINGS and cell not in below:
            raise _second_header(table, name, cell)
        is_like_data |= recurs(cell, below) or request.is_level(name, cell)
        if cell not in _KEYWORDS and is_word_above_values(cell, below):
            words.append((name, cell))
        else:
            others.append(cell)
        is_question = cell.endswith("?") and " " in cell
        if is_question and not any("?" in text for text in below):
            questions.append((name, cell))

    if len(questions) > 1 and not is_like_data:
        raise _second_header(table, *questions[0])
    for name, cell in words:
        if _UNIT.fullmatch(cell) and not request.is_level(name, cell):
            raise _second_header(table, name, cell)
    # A single word may be a keyword, as "auto" is, unless the rest of its row is empty.
    is_alone = not others and len(first) > 1
    if words and not is_like_data and (len(words) > 1 or is_alone or " " in words[0][1]):
        raise _second_header(table, *words[0])


def _second_header(table: RawTable, name: str, cell: str) -> TableFileError:
    return TableFileError(
        f"{table.place(0)} has {brief(cell)} above the values of {name!r}, and no number, so it "
        "looks like units or a second header.",
        line=table.lines[0],
        column=name,
        value=cell,
        fix=Message(
            "Delete it or, if it has the names, pass ", Option("header", int(table.lines[0])), "."
        ),
    )
