"""What one cell of a table means: nothing, a number or a level."""

import datetime
import enum
import math
import numbers
import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats

Level = str | int | float | bool | None

MAX_MAGNITUDE = 1e307  # The difference of two such numbers is still finite.
MAX_INTEGER = 2**53
FIRST_UNSEEN_CODE = float(2**84)
UNREADABLE = math.inf  # Stands for a cell that is no value of its variable; no bound admits it.

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Excluded(enum.Enum):
    """The type of `EXC`, the value of a variable that a point excludes."""

    EXC = "EXC"

    def __repr__(self) -> str:
        return "EXC"

    __str__ = __repr__


EXC: Final = Excluded.EXC


def seconds(times: NDArray[Any]) -> Floats:
    """Return datetime64 as seconds since 1970, and timedelta64 as seconds; NaT gives NaN."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    # Split off the fraction, so that the result does not depend on the array's unit.
    fraction = (times - whole) / np.timedelta64(1, "s")
    return np.asarray(whole.astype(np.int64) + fraction, dtype=np.float64)


def as_time(cell: Any) -> Any:
    """Return a date, time stamp or duration as a NumPy scalar in UTC, and other cells as None."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell
    if type(cell).__name__ == "Period":
        return cell.start_time.to_numpy()
    if isinstance(cell, datetime.time) and cell.tzinfo is None:
        return np.timedelta64(datetime.datetime.combine(_EPOCH, cell, datetime.UTC) - _EPOCH)
    if not isinstance(cell, datetime.date | datetime.timedelta):
        return None
    if hasattr(cell, "to_numpy"):  # pandas keeps nanoseconds.
        return cell.to_numpy()
    if isinstance(cell, datetime.timedelta):
        return np.timedelta64(cell)
    if isinstance(cell, datetime.datetime) and (offset := cell.utcoffset()) is not None:
        return np.datetime64(cell.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(cell)


def plain(cell: Any) -> Any:
    """Return a cell as a built-in str, int, float or bool if it is one, and any null as None."""
    kind = type(cell)
    if kind is str or kind is int or kind is bool or cell is None or cell is EXC:
        return cell
    if isinstance(cell, float | np.floating):
        return float(cell) if cell == cell else None
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, np.bool_):
        return bool(cell)
    if (time := as_time(cell)) is not None:
        return None if np.isnat(time) else float(seconds(np.asarray(time)))
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if kind.__name__ == "Interval":  # A bin of pandas.cut.
        return str(cell)
    if kind.__name__ == "NAType" or cell is np.ma.masked:
        return None
    if isinstance(cell, numbers.Real) or kind.__name__ == "Decimal":
        return int(cell) if math.isfinite(cell) and cell == int(cell) else plain(float(cell))
    if isinstance(cell, np.ndarray) and cell.ndim == 0:
        return plain(cell[()])
    return cell


def is_empty(label: object) -> bool:
    """Say whether a plain cell stands for "excluded" when it is no declared level."""
    return label is None or label is EXC or (type(label) is str and label.strip() in ("", "EXC"))


def parse_number(text: str) -> int | float | None:
    """Return the number that the text spells, or None. Large integers keep every digit."""
    if "_" in text:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    if MAX_INTEGER <= abs(number) < math.inf and text.strip().lstrip("+-").isdecimal():
        return int(text)
    return number


def parse_time(text: str) -> float | None:
    """Return an ISO date or time stamp as seconds since 1970 UTC, and other text as None."""
    if not _ISO_TIME.fullmatch(text := text.strip()):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    since = (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)) - _EPOCH
    return since.days * 86400 + since.seconds + since.microseconds / 1e6  # As `seconds` rounds.


def is_none_text(label: object) -> bool:
    """Say whether a plain cell is what a file makes of Python's None."""
    return type(label) is str and label.strip() == "None"


def read_number(cell: Any) -> float:
    """Return a cell of a numeric variable as a float: NaN if it is empty, or UNREADABLE."""
    if type(cell) is float:
        return cell
    if type(cell) is int and -MAX_INTEGER <= cell <= MAX_INTEGER:
        return float(cell)
    cell = plain(cell)
    if is_empty(cell) or is_none_text(cell):
        return math.nan
    if type(cell) is str:
        cell = parse_number(cell) if (time := parse_time(cell)) is None else time
    if isinstance(cell, int) and (cell.bit_length() > 1020 or float(cell) != cell):
        return UNREADABLE
    return float(cell) if isinstance(cell, int | float) else UNREADABLE


def level_key(level: Any) -> Hashable:
    """Return a dictionary key under which 1 and 1.0 are one level, and True is another."""
    return (level,) if type(level) is bool else level


def label_code(label: Level) -> float:
    """Return the coordinate of an unseen level: far from all others, and alike in any process."""
    from hashlib import blake2b

    if type(label) is float and label.is_integer():
        label = int(label)
    digest = blake2b(str(label).encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return float((2**52 + (int.from_bytes(digest, "big") >> 12)) * 2**32)


def is_level(label: object) -> bool:
    """Say whether a plain value is of a type that levels can have."""
    if isinstance(label, int):
        return label.bit_length() <= 1020
    return label is None or isinstance(label, str | float)


def _spelt(text: str) -> Any:
    """Return the bool, None or number that a file would write as this text, or else the text."""
    word = text.strip()
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    if word == "None":
        return None
    number = parse_number(word)
    return text if number is None else number


class LevelIndex:
    """Finds the level that a cell means, even after a file has changed its type."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels = levels
        self.exact = {level_key(level): code for code, level in enumerate(levels)}

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[int]]:
        codes: dict[Hashable, list[int]] = {}
        for code, level in enumerate(self.levels):
            meaning = _spelt(level) if isinstance(level, str) else level
            codes.setdefault(level_key(meaning), []).append(code)
            if type(level) is float and not level.is_integer() and 1e-37 < abs(level) < 1e38:
                narrowed = float(np.float32(level))  # As a float32 column holds it.
                if narrowed != level:
                    codes.setdefault(narrowed, []).append(code)
        return codes

    def find(self, label: Any) -> int | None:
        """Return the position of the one level that a plain cell can mean, or None."""
        if not is_level(label):
            return None
        code = self.exact.get(level_key(label))
        if code is not None or label is None:
            return code
        is_text = isinstance(label, str)
        meaning = _spelt(label) if is_text else label
        codes = self._by_meaning.get(level_key(meaning))
        if codes is None and meaning in (0, 1):  # Arrays of numbers hold True as 1.
            twin = int(meaning) if type(meaning) is bool else bool(meaning)
            codes = self._by_meaning.get(level_key(twin))
        if codes is None or len(codes) > 1:
            return None
        # Two different texts are two labels, even "1.1" and "1.10".
        return None if is_text and isinstance(self.levels[codes[0]], str) else codes[0]

    def read(self, cell: Any, unseen: dict[float, Level] | None) -> float:
        """Return a cell's coordinate. New labels go into `unseen`, or without it are UNREADABLE."""
        if type(cell) is str and (code := self.exact.get(cell)) is not None:
            return float(code)
        label = plain(cell)
        code = self.find(label)
        if code is not None:
            return float(code)
        if is_empty(label):
            return math.nan
        if unseen is None or not is_level(label):
            return UNREADABLE
        coordinate = label_code(label)
        unseen.setdefault(coordinate, label)
        return coordinate
