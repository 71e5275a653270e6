"""Refuse a row of totals, of statistics or with a note, which would pass for a point."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdist._runtime.wording import brief
from graphdist.files.arrow_text import distinct, first_row, matches
from graphdist.files.errors import TableFileError
from graphdist.files.headers import is_value
from graphdist.files.raw import RawTable
from graphdist.files.request import Request

_TOTAL = r"(?i:(?:grand |sub-?)?totals?:?)"
_NOTE = r"(?i:(?:sources?|notes?):|\*)"
_STATISTIC = r"(?i:(?:sum|mean|average|avg|median):?)"
#: Levels may be called so too, so these count only if the numbers add up.
_SUMMARY = (
    rf"{_STATISTIC}|(?i:(?:.* )?(?:sub-?)?total(?:s|e)?(?:[ :].*)?|all|overall|summe|gesamt|somme)"
)
#: Settings are often called so, and in a grid one value is often the mean of the others.
_SETTINGS = ("all", "sum", "mean", "avg", "average", "median")

Numbers = Mapping[int, Any]


def refuse_totals(table: RawTable, numbers: Numbers, request: Request) -> None:
    """Raise `TableFileError` for such a row. `numbers` has the numeric columns, by position."""
    if len(table.lines) == 0:
        return
    _refuse_labelled_footer(table, numbers, request)
    worded = [
        (at, column)
        for at, column in enumerate(table.columns)
        if at not in numbers and not is_value(column[0].as_py() or "")
    ]
    for at, column in worded[:1]:
        _refuse_summary_rows(table, at, distinct(column), numbers, request)
    # Further in stand the subtotals of groups, and the first of those comes early.
    for at, column in worded[1:3]:
        labels = distinct(column[:1000])
        _refuse_summary_rows(table, at, labels.filter(matches(labels, _TOTAL)), numbers, request)
    _refuse_sums(table, numbers)


def _refusal(table: RawTable, row: int, sign: str, label: str | None = None) -> TableFileError:
    fix = "Delete it or, if it is data, give a domain that has this level."
    return TableFileError(
        f"{table.place(row)} {sign}, so it looks like a row of totals or a note.",
        line=table.lines[row],
        value=label,
        fix="Delete it or, if it is data, move it above another row." if label is None else fix,
    )


def _refuse_labelled_footer(table: RawTable, numbers: Numbers, request: Request) -> None:
    """Refuse a last row that says "Total" or, below an empty row, names a statistic or a source."""
    last = [(column[-1].as_py() or "").strip() for column in table.columns]
    filled = [at for at, cell in enumerate(last) if cell]
    if not filled:
        return
    at = filled[0]
    label, column = last[at], table.columns[at]
    is_set_apart = _follows_a_gap(table, -1) and not _follows_a_gap(table, -2)
    is_note = len(last) > 1 and len(filled) == 1 and " " in label
    if re.fullmatch(_STATISTIC, label):
        is_footer = is_set_apart or _shows_means(numbers)
    else:
        is_footer = is_note and (is_set_apart or bool(re.match(_NOTE, label)))
    if not (is_footer or re.fullmatch(_TOTAL, label)) or request.is_level(table.names[at], label):
        return
    is_whole_row = len(filled) == len(last) > 1 and not is_footer and not is_set_apart
    if is_whole_row and _is_no_total(last, numbers):
        return
    if first_row(column, column[-1].as_py()) == len(column) - 1:
        raise _refusal(table, -1, f"starts with {brief(label)}", label)


def _follows_a_gap(table: RawTable, row: int) -> bool:
    """Say whether there is an empty line above a row, which counts from the end."""
    if len(table.lines) <= -row:
        return False
    above = [column[row - 1].as_py() or "" for column in table.columns]
    line_breaks = sum(cell.count("\n") for cell in above) if table.unit == "line" else 0
    return bool(table.lines[row] - table.lines[row - 1] > 1 + line_breaks)


def _is_no_total(last: list[str], numbers: Numbers) -> bool:
    """Say whether a last row that starts with "total" shows that this is a level."""
    if not any(map(str.isdigit, "".join(last))):
        return True
    columns = [values for values in numbers.values() if np.isfinite(values[:-1]).any()]
    if not columns or any(_may_sum_up(values[-1], values[:-1]) for values in columns):
        return False
    # Neither a sum nor a weighted mean is below each of its terms.
    is_least = any(0 <= values[-1] < np.nanmin(values[:-1]) for values in columns)
    return is_least or last[0] == "total"


def _may_sum_up(cell: float, values: Any) -> bool:
    """A total may add up terms before they were rounded, or cover rows that the file lacks."""
    return _sums_up(cell, values) or bool(abs(cell) >= 0.95 * abs(np.nansum(values)))


def _shows_means(numbers: Numbers) -> bool:
    """Say whether each number of the last row is its column's mean, to the digits that it has."""
    columns = [values for values in numbers.values() if np.isfinite(values[-1])]
    for values in columns:
        known = values[:-1][np.isfinite(values[:-1])]
        decimals = np.format_float_positional(values[-1]).partition(".")[2]
        if len(known) < 3 or abs(values[-1] - known.mean()) > 0.5001 / 10 ** len(decimals):
            return False
    return bool(columns)


def _refuse_summary_rows(
    table: RawTable, at: int, labels: Any, numbers: Numbers, request: Request
) -> None:
    """Refuse a row anywhere whose label says that it sums up others, if its numbers agree."""
    column = table.columns[at]
    for label in labels.filter(matches(labels, _SUMMARY))[:10].to_pylist():
        if request.is_level(table.names[at], label):
            continue
        row = first_row(column, label)
        summed = slice(0, row) if row else slice(1, None)
        agreeing = [_sums_up(values[row], values[summed]) for values in numbers.values()]
        # One number may well be the sum or the mean of two others by chance.
        is_plain_total = re.fullmatch(_TOTAL, label) and label != "total"
        is_many = len(table.lines[summed]) > 2 or is_plain_total
        is_like_a_setting = label in _SETTINGS and row < len(column) - 1
        if sum(agreeing) >= (1 if is_many and not is_like_a_setting else 2):
            raise _refusal(table, row, f"has {brief(label)} and sums up other rows", label)


def _refuse_sums(table: RawTable, numbers: Numbers) -> None:
    """Refuse a last row that has no such label, but holds the sums of the rows above."""
    filled = [values for values in numbers.values() if not np.isnan(values[-1])]
    sums = [values for values in filled if _is_sum(values[-1], values[:-1])]
    sums = [values for values in sums if not _are_powers_of_two(values)]
    # An empty cell in a column that has no other is where the label would be.
    gaps = [column for column in table.columns if column.null_count == 1]
    lacks_label = any(not column[-1].is_valid for column in gaps)
    rows_above = len(table.lines) - 1
    if lacks_label:
        is_beyond_chance = rows_above > 2 or len(sums) > 1
    else:
        is_beyond_chance = rows_above > 2 and len(sums) > 1
    if sums and is_beyond_chance and 2 * len(sums) >= len(filled):
        raise _refusal(table, -1, "holds the sums of the rows above it")


def _are_powers_of_two(values: Any) -> bool:
    """Sizes such as 16, 16, 32 and 64 add up to each other all the time."""
    fractions, _ = np.frexp(values[np.isfinite(values)])
    return bool((fractions == 0.5).all())


def _is_sum(total: float, values: Any) -> bool:
    # Most columns are told apart by their first cells, which saves a pass over a long one.
    first = values[:100]
    if np.nanmin(first, initial=0) >= 0 and np.nansum(first) > abs(total) * 1.001:
        return False
    terms = values[np.isfinite(values) & (values != 0)]
    return len(terms) > 1 and total != 0 and _is_rounded(total, terms.sum(dtype=np.float64))


def _sums_up(cell: float, values: Any) -> bool:
    known = values[np.isfinite(values)]
    is_mean = len(np.unique(known)) > 2 and _is_rounded(cell, known.mean())
    return is_mean or _is_sum(cell, values)


def _is_rounded(shown: float, exact: float) -> bool:
    """Say whether a cell is the exact number, perhaps as a spreadsheet shows it."""
    if float(shown).is_integer():
        return bool(np.isclose(shown, exact, rtol=1e-9, atol=0))
    return bool(np.isclose(shown, exact, rtol=1e-3, atol=0))
