"""Interpret a column of text that holds no plain numbers: amounts, times, booleans or levels."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import Message, Option, Part
from graphdist._tables import spellings
from graphdist._tables.cells import parse_boolean
from graphdist._tables.names import normal_form
from graphdist._tables.quantities import Quantities, read_quantities
from graphdist.files.arrow_text import distinct, emptied, first_row, map_distinct, matches
from graphdist.files.errors import TableFileError
from graphdist.files.headings import Heading
from graphdist.files.numerals import is_numeral
from graphdist.files.raw import RawTable

#: A column with more different values is free text, which is trimmed and otherwise left alone.
_MAX_LEVELS = 10_000
_ISO_DATE = spellings.YEAR_FIRST_DATE + spellings.TIME_AFTER_DATE


def read_words(
    heading: Heading, cells: Any, table: RawTable, gaps: Collection[str], mark: str | None
) -> Any:
    """Return a column as numbers, times, booleans or trimmed text.

    `gaps` are the words that the file uses for a missing value, and `mark` is its decimal mark.
    A needed column that would pass for levels by mistake is a `TableFileError`.
    """
    text, words = _trimmed(cells, [*spellings.EMPTY, *gaps])
    present = emptied(words, spellings.MISSING).drop_null()
    if not len(present):
        return text
    doubts = _Doubts(heading, text, table)
    if not heading.labels:
        values = _read_iso_dates(present)
        if values is None:
            values = _read_quantities(present, mark, doubts)
        if values is not None:
            return pa.chunked_array([values]).take(pc.index_in(text, present))
    if len(words) > _MAX_LEVELS:
        return text

    levels = present.to_pylist()
    if all(parse_boolean(level) is not None for level in levels):
        return map_distinct(text, parse_boolean)
    if heading.needed and not heading.labels:
        _refuse_disguised(levels, doubts)
    is_composed = all(normal_form(level) == level for level in levels)
    return text if is_composed else map_distinct(text, normal_form)


def _trimmed(text: Any, empty: Sequence[str]) -> tuple[Any, Any]:
    """Return the column trimmed and with null for the empty words, and its distinct cells."""
    words = distinct(text)
    tidy = emptied(pc.utf8_trim_whitespace(words), empty)
    if tidy.equals(words):
        return text, words
    return pa.chunked_array([tidy]).take(pc.index_in(text, words)), distinct(tidy)


class _Doubts:
    """Words the errors about one column."""

    def __init__(self, heading: Heading, text: Any, table: RawTable) -> None:
        self.heading = heading
        self.text = text
        self.table = table

    def about(self, word: str, reason: str, *fix: Part) -> TableFileError:
        name = self.heading.name
        leave_out = Message(", or leave the column out with ", Option("ignore", [name]), ".")
        row = first_row(self.text, word)
        return self.table.doubt(name, word, row, reason, *fix, leave_out)


def _read_iso_dates(words: Any) -> Any | None:
    """Return year-first dates to the nanosecond, in UTC if they give a zone, or None."""
    if not matches(words[:1], _ISO_DATE).all() or not matches(words, _ISO_DATE).all():
        return None
    try:
        dates = pd.to_datetime(words.to_pylist(), format="ISO8601", utc=True)
    except ValueError:
        return None
    return pa.array(dates.tz_localize(None))


def _read_quantities(words: Any, mark: str | None, doubts: _Doubts) -> Any | None:
    """Return amounts, dates or durations if all are of one kind, or None."""
    first = read_quantities(words[:20].to_pylist())
    if not first.units and not first.ambiguous:
        return None
    labels = words.to_pylist()
    quantities = read_quantities(labels)
    if quantities.ambiguous and mark is not None:
        quantities = _with_mark(labels, mark)
    units = set(quantities.units.values())
    if len(quantities.units) == len(labels) and len(units) == 1:
        return _in_unit(quantities.numbers[: len(labels)], units.pop())

    readable = np.isfinite(quantities.numbers).sum()
    is_all_quantities = readable + len(quantities.ambiguous) >= len(labels)
    for position, reason in quantities.ambiguous.items():
        word = labels[position]
        if not (doubts.heading.needed and is_all_quantities) or is_numeral(word):
            continue  # Lists such as 64,32 come here too.
        if re.fullmatch(spellings.DATE, word):
            raise doubts.about(word, f"{reason}.", "Write dates as 2024-01-31")
        fix = Message("Name the mark, as in ", Option("decimal", ","))
        raise doubts.about(word, f"{reason}.", fix)
    return None


def _with_mark(labels: Sequence[str], mark: str) -> Quantities:
    """Read amounts beside one more that proves the file's decimal mark."""
    quantities = read_quantities([*labels, f"0{mark}5%"])
    quantities.units.pop(len(labels), None)
    quantities.ambiguous.pop(len(labels), None)
    return Quantities(quantities.numbers[:-1], quantities.units, quantities.ambiguous)


def _in_unit(numbers: Floats, unit: str) -> Any:
    if unit not in ("datetime", "timedelta"):
        return pa.array(numbers)
    # Nanoseconds reach only 292 years, and seconds since 1970 have no digits left for them.
    is_fine = unit == "timedelta" and np.abs(numbers).max() < 9e9
    tick, per_second = ("ns", 10**9) if is_fine else ("us", 10**6)
    whole = np.floor(numbers)
    fractions = np.round((numbers - whole) * per_second)
    ticks = whole.astype(np.int64) * per_second + fractions.astype(np.int64)
    return pa.array(ticks, pa.timestamp(tick) if unit == "datetime" else pa.duration(tick))


def _refuse_disguised(words: Sequence[str], doubts: _Doubts) -> None:
    """Refuse dates, numbers, errors and ditto marks that would otherwise pass for levels."""
    if all(re.fullmatch(spellings.DATE, word) for word in words):
        odd = words[int(np.isinf(read_quantities(words).numbers).argmax())]
        raise doubts.about(odd, "looks like a date, but is none.", "Write dates as 2024-01-31")

    negatives = [word for word in words if re.fullmatch(spellings.ACCOUNTING_NEGATIVE, word)]
    if negatives and all(map(is_numeral, set(words) - set(negatives))):
        fix = "Put a minus sign first, give a domain that has these as levels"
        raise doubts.about(negatives[0], "looks like a negative number.", fix)

    # Among numbers, these are reported as stray words, with all others.
    if any(map(is_numeral, words)):
        return
    # In free text these spoil one answer among many, which no other is like anyway.
    filled = len(doubts.text) - doubts.text.null_count
    if len(words) > 20 and 2 * len(words) > filled:
        return
    for word in words:
        if word in spellings.SPREADSHEET_ERRORS:
            raise doubts.about(word, "is a spreadsheet error.", "Correct or empty the cell")
    for word in words[1:]:
        if word in spellings.DITTO_MARKS and doubts.table.grid:
            raise doubts.about(word, "is a ditto mark.", "Write the value in its place")
