"""Interpret a column of text that holds no numbers: booleans, dates or levels."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphdist.files.errors import TableFileError, option, shown
from graphdist.files.numerals import MISSING, is_numeral
from graphdist.files.raw import RawTable
from graphdist.files.request import level_spelling, normal_form

#: A column with more different values is free text, which is trimmed and otherwise left alone.
_MAX_LEVELS = 10_000

_TIME = r"(?:[T ]\d\d?:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ISO_DATE = re.compile(rf"\d{{4}}([-/])\d\d\1\d\d{_TIME}")
_LOCAL_DATE = re.compile(
    rf"(?:\d\d?([-/.])\d\d?\1\d{{4}}|\d\d?/\d\d?/\d\d|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}"
    rf"|{_MONTH} \d\d?, \d{{4}}){_TIME}",
    re.IGNORECASE,
)
_SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_NEGATIVE = re.compile(r"\(\d+(?:\.\d+)?\)|\d[\d.,]*-")
_AMOUNT = re.compile(r"[-+]?(?:[$€£¥] ?\d[\d.,]*|\d[\d.,]*\s?[%$€£¥])")


def map_distinct(text: Any, read: Callable[[str], object]) -> Any:
    """Return a pandas-ready column of `read(cell)`, called once for each different cell."""
    distinct = pc.drop_null(text.unique())
    values, codes = [read(cell) for cell in distinct.to_pylist()], pc.index_in(text, distinct)
    if len(types := set(map(type, values)) - {type(None)}) <= 1 and types <= {str, bool, float}:
        return pa.chunked_array([pa.array(values)]).take(codes)
    objects = np.fromiter([*values, None], dtype=object, count=len(values) + 1)
    return objects[np.asarray(pc.fill_null(codes, len(values)))]


def read_words(name: str, text: Any, table: RawTable, *, strict: bool) -> Any:
    """Return a column as booleans, dates or trimmed text. `strict` refuses doubtful columns."""
    distinct = pc.drop_null(text.unique())
    tidy = pc.utf8_trim_whitespace(distinct)
    tidy = pc.if_else(pc.is_in(tidy, pa.array(["", "EXC"], tidy.type)), None, tidy)
    if not tidy.equals(distinct):
        text = pa.chunked_array([tidy]).take(pc.index_in(text, distinct))
        distinct = pc.drop_null(tidy.unique())
    if (dates := read_dates(text, distinct)) is not None:
        return dates
    words = distinct[:_MAX_LEVELS].to_pylist()
    present = [word for word in words if word not in MISSING]

    def cite(word: str) -> str:
        return f"{shown(word)} ({table.place(pc.index(text, word).as_py())}, column {name!r})"

    if strict and present:
        _refuse_disguised(name, present, cite)
    if len(distinct) > _MAX_LEVELS:
        return text
    if present and all(word.lower() in ("true", "false") for word in present):
        return map_distinct(text, lambda word: None if word in MISSING else word.lower() == "true")

    levels = [normal_form(word) for word in words]
    if strict:
        seen: dict[str, int] = {}
        for i, level in enumerate(levels):
            first = seen.setdefault(level_spelling(level), i)
            if levels[first] != level:
                raise TableFileError(
                    f"{cite(words[i])} and {cite(words[first])} may be one level or two. Spell "
                    f"them alike, give a domain, or leave the column out with "
                    f"{option('ignore', name)}."
                )
    return text if levels == words else map_distinct(text, normal_form)


def _refuse_disguised(name: str, present: list[str], cite: Callable[[str], str]) -> None:
    """Refuse dates, numbers and errors that would otherwise pass for levels."""
    leave_out = f"or leave the column out with {option('ignore', name)}."
    if all(_LOCAL_DATE.fullmatch(word) or _ISO_DATE.fullmatch(word) for word in present):
        odd = next((word for word in present if _to_dates([word]) is None), present[0])
        raise TableFileError(
            f"{cite(odd)} looks like a date, but only valid dates that start with the year "
            f"are read. Write them as 2024-01-31, {leave_out}"
        )
    if errors := [word for word in present if word in _SPREADSHEET_ERRORS]:
        raise TableFileError(
            f"{cite(errors[0])} is a spreadsheet error. Correct or empty the cell, {leave_out}"
        )
    if all(_NEGATIVE.fullmatch(word) or is_numeral(word) for word in present) and (
        negatives := [word for word in present if not is_numeral(word)]
    ):
        raise TableFileError(
            f"{cite(negatives[0])} looks like a negative number. Put a minus sign first, give "
            f"a domain that has these as levels, {leave_out}"
        )
    if all(map(_AMOUNT.fullmatch, present)):
        raise TableFileError(
            f"{cite(present[0])} is a number with a unit. Remove the unit, give a domain "
            f"that has these as levels, {leave_out}"
        )


def read_dates(text: Any, distinct: Any) -> Any | None:
    """Return a column of year-first dates as timestamps, in UTC if they give a zone, or None."""
    present = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(MISSING, distinct.type))))
    if not len(present) or not _ISO_DATE.fullmatch(present[0].as_py()):
        return None
    dates = _to_dates(present.to_pylist())
    return None if dates is None else pa.chunked_array([dates]).take(pc.index_in(text, present))


def _to_dates(words: list[str]) -> Any | None:
    if not all(map(_ISO_DATE.fullmatch, words)):
        return None
    try:
        return pa.array(pd.to_datetime(words, format="ISO8601", utc=True).tz_localize(None))
    except ValueError:
        return None
