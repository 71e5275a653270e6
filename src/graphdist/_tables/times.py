"""Dates, time stamps and durations as seconds, whether they come as objects or as text."""

import datetime
import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables import spellings

TimeUnit = Literal["datetime", "timedelta"]
DateOrder = Literal["day first", "month first"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_SECOND = datetime.timedelta(seconds=1)
_MONTHS = {name[:3]: number for number, name in enumerate(spellings.MONTHS, 1)}


def seconds(times: NDArray[Any]) -> Floats:
    """Return datetime64 as seconds since 1970, and timedelta64 as seconds; NaT gives NaN."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    # Split off the fraction, so that the result does not depend on the array's unit.
    fraction = (times - whole) / np.timedelta64(1, "s")
    return np.asarray(whole.astype(np.int64) + fraction, dtype=np.float64)


def are_other_than_seconds(numbers: Floats) -> Mask:
    """Say which plain numbers, meant as dates, are not seconds since 1970.

    Years, a spreadsheet's day numbers and 20240131 would all lie in the three years around 1970,
    and milliseconds beyond the year 9999.
    """
    sizes = np.abs(numbers)
    return (sizes < 1e8) | ((sizes > 2.6e11) & np.isfinite(sizes))


def unit_of(times: Any) -> TimeUnit:
    """Return what a NumPy array or scalar of times holds."""
    return "datetime" if times.dtype.kind == "M" else "timedelta"


def as_time(cell: Any) -> Any:
    """Return a date, time stamp or duration as a NumPy scalar in UTC, and other cells as None."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell
    if type(cell).__name__ == "Period":
        return cell.start_time.to_numpy()
    if isinstance(cell, datetime.time):
        moment = datetime.datetime.combine(_EPOCH, cell, cell.tzinfo or datetime.UTC)
        return np.timedelta64(moment - _EPOCH)
    if not isinstance(cell, datetime.date | datetime.timedelta):
        return None
    if hasattr(cell, "to_numpy"):  # pandas keeps nanoseconds.
        return cell.to_numpy()
    if isinstance(cell, datetime.timedelta):
        return np.timedelta64(cell)
    if isinstance(cell, datetime.datetime) and (offset := cell.utcoffset()) is not None:
        return np.datetime64(cell.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(cell)


def date_order(texts: Iterable[str]) -> DateOrder | Literal["mixed"] | None:
    """Return the order that a column's dates like 13/02/2024 prove, if they prove one."""
    proven: set[DateOrder] = set()
    for text in texts:
        if date := re.match(spellings.SLASHED_DATE, text):
            first, second, _ = _figures(date[0])
            if first > 12 >= second:
                proven.add("day first")
            if second > 12 >= first:
                proven.add("month first")
    if len(proven) > 1:
        return "mixed"
    return proven.pop() if proven else None


def is_ambiguous_date(text: str, order: str | None) -> bool:
    """Say whether text that is meant as a date could be more than one, in a column of an order."""
    if date := re.match(spellings.SLASHED_DATE, text):
        first, second, _ = _figures(date[0])
        return order == "mixed" or (order is None and first != second)
    return bool(re.fullmatch(spellings.SHORT_DATE + spellings.TIME_AFTER_DATE, text))


def parse_date(text: str, order: str | None) -> float | None:
    """Return a date that is not ambiguous as seconds since 1970 UTC, or None if there is none."""
    fraction = 0.0
    # Python's parser stops at microseconds.
    if decimals := re.search(r"(?<=:[0-9][0-9])\.[0-9]+", text):
        fraction = float(decimals[0])
        text = text.replace(decimals[0], "")
    try:
        is_iso = text[4:5] == "-" and text[:4].isdigit() and text[-1].isdigit()
        if not is_iso or text[12:13] == ":" or "GMT" in text or "UTC" in text:
            text = _as_iso(text, order)
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=datetime.UTC)
    return (moment - _EPOCH) // _SECOND + fraction


def _as_iso(text: str, order: str | None) -> str:
    pattern = r"(.*?)(?:(?:T|,? )([0-9]+)(:[0-9:]+) ?([AaPp][Mm])? ?(.*))?"
    parts = re.fullmatch(pattern, text)
    if parts is None:
        raise ValueError(text)
    date, hours, rest, half_of_day, zone = parts.groups()
    year, month, day = _year_month_day(date, order)
    iso_date = f"{year:04}-{month:02}-{day:02}"
    if hours is None:
        return iso_date
    hour = int(hours)
    if half_of_day:
        hour = hour % 12 + (12 if half_of_day.lower() == "pm" else 0)
    offset = zone.removeprefix("UTC").removeprefix("GMT")
    offset = re.sub("^([+-])([0-9](?::|$))", r"\g<1>0\2", offset)  # As in GMT+2.
    return f"{iso_date}T{hour:02}{rest}{offset}"


def _year_month_day(date: str, order: str | None) -> tuple[int, int, int]:
    if name := re.search("[A-Za-z]{3}", date):
        day, year = _figures(date)
        return year, _MONTHS[name[0].lower()], day
    first, second, third = _figures(date)
    if re.fullmatch(spellings.YEAR_FIRST_DATE, date):
        return first, second, third
    if order == "month first" and re.fullmatch(spellings.SLASHED_DATE, date):
        return third, first, second
    return third, second, first


def _figures(text: str) -> list[int]:
    return [int(figure) for figure in re.findall("[0-9]+", text)]


def parse_clock(text: str) -> float:
    """Return the seconds of a duration or a time of day, as in -1 days +23:59:58.5 or 09:30."""
    days, _, clock = text.rpartition("day")
    figures, _, decimals = clock.lstrip("s, +").partition(".")
    sizes = zip(_figures(figures), (3600, 60, 1), strict=False)
    whole = 86400 * int(days or 0) + sum(count * size for count, size in sizes)
    return whole + float(f"0.{decimals}")


def parse_iso_duration(text: str) -> float:
    """Return the seconds of a duration such as P1DT0H2M1.5S."""
    sizes = {"D": 86400, "H": 3600, "M": 60, "S": 1}
    whole, fraction = 0, 0.0
    for count, decimals, letter in re.findall(r"(-?[0-9]+)(\.[0-9]+)?([DHMS])", text):
        whole += int(count) * sizes[letter]
        fraction += float(decimals or 0)
    return -(whole + fraction) if text.startswith("-") else whole + fraction
