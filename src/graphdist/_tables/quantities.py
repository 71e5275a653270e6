"""Cells as numbers: plain ones, percentages, money, dates and durations.

Some spellings can be read only beside the rest of their column: 13/02/2024 settles what
01/02/2024 is, and 1,234.5 what 2,500 is.
"""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables import spellings, times
from graphdist._tables.cells import UNREADABLE, is_empty, parse_number, plain

#: All that is empty in a numeric variable.
NO_NUMBER = frozenset([*spellings.EMPTY, *spellings.MISSING, spellings.NONE])

_LONGEST = 200  # No quantity has more characters, so free text is not searched.


@dataclass(frozen=True)
class Quantities:
    """The numbers that some cells of one column stand for.

    Attributes
    ----------
    numbers : ndarray
        NaN for an empty cell, and `UNREADABLE` for one that is no number or is ambiguous.
    units : dict of int to str
        By position, for text that has one: "datetime", "timedelta", "%" or a currency sign.
    ambiguous : dict of int to str
        By position, why a cell that is meant as a quantity cannot be read, as in "could be ...".
    """

    numbers: Floats
    units: dict[int, str] = field(default_factory=dict)
    ambiguous: dict[int, str] = field(default_factory=dict)


def read_number(cell: Any) -> float:
    """Return one cell of a numeric variable as a float: NaN if it is empty, or `UNREADABLE`."""
    return float(read_quantities([plain(cell)]).numbers[0])


def read_quantities(labels: Sequence[Any]) -> Quantities:
    """Return the numbers of the distinct, plain cells of one column."""
    numbers = []
    formatted: dict[int, str] = {}
    words = 0
    for position, label in enumerate(labels):
        number = _plain_number(label)
        if number is None and type(label) is str and _form(label.strip()):
            formatted[position] = label.strip()
        else:
            words += number is None
        numbers.append(UNREADABLE if number is None else number)
    quantities = Quantities(np.array(numbers, dtype=np.float64))
    if formatted:
        _read_formatted(formatted, quantities, among_words=words > 0)
    return quantities


def _plain_number(label: Any) -> float | None:
    if type(label) is str:
        if label.strip() in NO_NUMBER:
            return math.nan
        label = parse_number(label)
        if label is None:
            return None
    if type(label) is float:
        return label
    if isinstance(label, int):
        with suppress(OverflowError):
            if float(label) == label:
                return float(label)
        return UNREADABLE
    return math.nan if is_empty(label) else None


@cache
def _forms() -> re.Pattern[str]:
    """Compiled on first use, which keeps the import short."""
    forms = {
        "date": spellings.DATE,
        "clock": spellings.CLOCK_DURATION,
        "time_of_day": spellings.TIME_OF_DAY,
        "iso_duration": spellings.ISO_DURATION,
        "amount": spellings.AMOUNT,
        "numeral": "|".join(spellings.NUMERAL.values()),
    }
    return re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in forms.items()))


def _form(text: str) -> str | None:
    found = _forms().fullmatch(text) if len(text) <= _LONGEST else None
    return found.lastgroup if found else None


def _read_formatted(texts: dict[int, str], quantities: Quantities, *, among_words: bool) -> None:
    by_form: dict[str | None, dict[int, str]] = {}
    for position, text in texts.items():
        by_form.setdefault(_form(text), {})[position] = text
    _read_dates(by_form.get("date", {}), quantities)
    _read_figures(by_form.get("numeral", {}), by_form.get("amount", {}), quantities)

    parsers = {"clock": times.parse_clock, "iso_duration": times.parse_iso_duration}
    if not among_words:  # Beside 70:30, the cell 20:40 is a ratio.
        parsers["time_of_day"] = times.parse_clock
    for form, parse in parsers.items():
        for position, text in by_form.get(form, {}).items():
            quantities.numbers[position] = parse(text)
            quantities.units[position] = "timedelta"


def _read_dates(texts: dict[int, str], quantities: Quantities) -> None:
    local = {position: text for position, text in texts.items() if not text[:4].isdigit()}
    order = times.date_order(local.values())
    for position, text in texts.items():
        if position in local and times.is_ambiguous_date(text, order):
            quantities.ambiguous[position] = "could be more than one date"
        elif (seconds := times.parse_date(text, order)) is not None:
            quantities.numbers[position] = seconds
            quantities.units[position] = "datetime"


def _read_figures(
    numerals: dict[int, str], amounts: dict[int, str], quantities: Quantities
) -> None:
    units = {position: _unit(text) for position, text in amounts.items()}
    figures = {
        position: re.sub(rf"\s*[%{spellings.CURRENCIES}]\s*", "", text)
        for position, text in amounts.items()
    }
    # Without a unit, 64,32 may be a list, so only a number with both marks proves one.
    with_both_marks = [text for text in numerals.values() if "," in text and "." in text]
    proven = _proven_marks([*figures.values(), *with_both_marks])

    for position, figure in (numerals | figures).items():
        unit = units.get(position)
        marks = proven if len(proven) == 1 else _usual_marks(figure, unit, bool(proven))
        mark = next((mark for mark in marks if is_numeral(figure, mark)), None)
        if mark is None:
            if any(is_numeral(figure, mark) for mark in ".,"):
                other = "a list or " if unit is None else ""
                reason = f"could be {other}a number with either decimal mark"
                quantities.ambiguous[position] = reason
            continue
        plainly = respelt(figure, mark)
        # Shifting the exponent gives the nearest float, which dividing by 100 may miss.
        quantities.numbers[position] = float(f"{plainly}e-2" if unit == "%" else plainly)
        if unit is not None:
            quantities.units[position] = unit


def _unit(amount: str) -> str:
    return next(sign for sign in "%" + spellings.CURRENCIES if sign in amount)


def _proven_marks(figures: Iterable[str]) -> str:
    proven = set()
    for figure in figures:
        marks = [mark for mark in ".," if is_numeral(figure, mark)]
        if len(marks) == 1:
            proven.add(marks[0])
    return "".join(sorted(proven))


def _usual_marks(figure: str, unit: str | None, conflicting: bool) -> str:
    """Return the decimal mark of a figure whose column does not settle it, or none."""
    if "," not in figure and "." not in figure:
        return "."
    if conflicting or unit == "€":  # Euros are written both ways.
        return ""
    return "." if "," not in figure or unit not in (None, "%") else ""


def is_numeral(text: str, mark: str) -> bool:
    """Say whether the text is a number with this decimal mark."""
    return re.fullmatch(spellings.NUMERAL[mark], text) is not None


def respellings(mark: str) -> dict[str, str]:
    """Return the replacements, in order, that turn a numeral with this mark into Python's."""
    group = "," if mark == "." else "."
    dropped = dict.fromkeys([group, *spellings.GROUPING_SPACES, "+"], "")
    return {**dropped, spellings.MINUS_SIGN: "-", mark: "."}


def respelt(numeral: str, mark: str) -> str:
    """Return a numeral with this decimal mark as Python spells it."""
    return numeral.translate(str.maketrans(respellings(mark)))
