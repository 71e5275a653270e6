"""One cell of a table: as a built-in value, and whether it is empty."""

import enum
import math
import numbers
from typing import Any, Final, Literal

import numpy as np

from graphdist._runtime.errors import InvalidPointError
from graphdist._tables import spellings
from graphdist._tables.times import as_time, seconds

MAX_MAGNITUDE = 1e307  # The difference of two such numbers is still finite.
MAX_INTEGER = 2**53
MAX_NESTING = 20
UNREADABLE = math.inf  # Stands for a cell that is no value of its variable; no bound admits it.

#: What an empty cell is that no rule explains.
Empty = Literal["unknown", "excluded"]


class Excluded(enum.Enum):
    """The value of a variable that a point excludes. There is only one: `EXC`."""

    EXC = spellings.EXCLUDED

    def __repr__(self) -> str:
        return spellings.EXCLUDED

    __str__ = __repr__


EXC: Final = Excluded.EXC


def plain(cell: Any, depth: int = 0) -> Any:
    """Return a cell as a built-in str, int, float, bool or tuple if it is one, and a null as None.

    A time becomes its seconds. Any other object is returned as it is.
    """
    kind = type(cell)
    if kind is str or kind is int or kind is bool or cell is None or cell is EXC:
        return cell
    if isinstance(cell, float | np.floating):
        return None if math.isnan(cell) else float(cell)
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, list | tuple):
        check_nesting(depth)
        return tuple(plain(item, depth + 1) for item in cell)
    if (time := as_time(cell)) is not None:
        return None if np.isnat(time) else float(seconds(np.asarray(time)))
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if kind.__name__ == "Interval":  # A bin of pandas.cut.
        return str(cell)
    if kind.__name__ == "NAType" or cell is np.ma.masked:
        return None
    if isinstance(cell, numbers.Real) or kind.__name__ == "Decimal":
        is_whole = math.isfinite(cell) and cell == int(cell)
        return int(cell) if is_whole else plain(float(cell))
    if isinstance(cell, np.ndarray):
        return plain(list(cell) if cell.ndim else cell[()], depth)
    return cell


def check_nesting(depth: int) -> None:
    """Refuse to go further into a cell that is nested past the limit, or that holds itself."""
    if depth >= MAX_NESTING:
        raise InvalidPointError(f"A cell is nested deeper than the limit, {MAX_NESTING} levels.")


def is_empty(label: object) -> bool:
    """Say whether a plain cell is blank, null or `EXC`."""
    if type(label) is str:
        return label.strip() in spellings.EMPTY
    return label is None or label is EXC


def is_missing_word(label: object) -> bool:
    """Say whether a plain cell is a word such as NA, which is empty unless it is a level."""
    return type(label) is str and label.strip() in spellings.MISSING


def is_none_text(label: object) -> bool:
    """Say whether a plain cell is what a file makes of Python's None."""
    return type(label) is str and label.strip() == spellings.NONE


def parse_boolean(text: str) -> bool | None:
    """Return the boolean that the text spells, in any letter case, or None."""
    return spellings.BOOLEANS.get(text.strip().lower())


def parse_number(text: str) -> int | float | None:
    """Return the number that the text spells plainly, or None. Large integers keep every digit."""
    if "_" in text:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    if MAX_INTEGER <= abs(number) < math.inf and text.strip().lstrip("+-").isdecimal():
        return int(text)
    return number
