"""Check the plain arguments of public functions: numbers, counts and flags."""

import math
from numbers import Integral, Real

import numpy as np

from graphdist._runtime.wording import brief


def as_number(value: object, what: str) -> float:
    """Return a real number as a float; "inf" is how a JSON file spells infinity."""
    if isinstance(value, str) and value == "inf":
        return math.inf
    if isinstance(value, bool | np.bool_) or not isinstance(value, Real):
        raise TypeError(f"{what} must be a number, not {brief(value)}.")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{what} is beyond the range of float64.") from None


def as_integer(value: object, what: str) -> int:
    """Return a Python or NumPy integer as an int. True and 2.0 are refused."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{what} must be an integer, not {brief(value)}.")
    return int(value)


def as_count(value: object, what: str, *, least: int = 1, most: int | None = None) -> int:
    """Return an integer that lies between two bounds, both included."""
    count = as_integer(value, what)
    if count < least:
        raise ValueError(f"{what} must be at least {least:,}, not {brief(count)}.")
    if most is not None and count > most:
        raise ValueError(f"{what} must be at most {most:,}, not {brief(count)}.")
    return count


def as_flag(value: object, what: str) -> bool:
    """Return True or False. Anything else is refused, since the text "no" is true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{what} must be True or False, not {brief(value)}.")
    return bool(value)
