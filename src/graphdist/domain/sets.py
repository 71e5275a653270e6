"""The sets of values that a variable can take: universal ones and restricted ones."""

import math
from dataclasses import dataclass
from typing import Any

from graphdist._runtime.wording import brief
from graphdist._tables.cells import EXC, Level, level_key, plain, read_number
from graphdist.domain.variables import Closed


@dataclass(frozen=True)
class NumericSet:
    """The values of a `Real` or an `Integer`. Test a value, or `EXC`, with ``in``.

    Attributes
    ----------
    intervals : tuple of (low, high)
        Disjoint and increasing, in the variable's own units. There is none where the variable
        is excluded, and several where its parents leave gaps.
    integer : bool
    closed : {"both", "left", "right", "neither"}
        Whether `low` and `high` are members.
    excludable : bool
        Whether `EXC` is a member.
    """

    intervals: tuple[tuple[float, float], ...]
    integer: bool = False
    closed: Closed = "both"
    excludable: bool = False

    @property
    def low(self) -> float:
        """The lower bound; NaN if the set holds no number."""
        return self.intervals[0][0] if self.intervals else math.nan

    @property
    def high(self) -> float:
        """The upper bound; NaN if the set holds no number."""
        return self.intervals[-1][1] if self.intervals else math.nan

    def __contains__(self, value: Any) -> bool:
        if value is EXC:
            return self.excludable
        number = read_number(value)
        return (
            math.isfinite(number)
            and (not self.integer or number.is_integer())
            and (number != self.low or self.closed in ("both", "left"))
            and (number != self.high or self.closed in ("both", "right"))
            and any(low <= number <= high for low, high in self.intervals)
        )

    def __str__(self) -> str:
        parts = [
            interval_text(number_text(low), number_text(high), self.integer, self.closed)
            for low, high in self.intervals
        ]
        return " or ".join(parts + ["{EXC}"] * self.excludable) or "{}"


@dataclass(frozen=True)
class LevelSet:
    """The values of an `Ordinal` or a `Categorical`. Test a level, or `EXC`, with ``in``.

    Attributes
    ----------
    levels : tuple
        In the order of their declaration.
    excludable : bool
        Whether `EXC` is a member.
    """

    levels: tuple[Level, ...]
    excludable: bool = False

    def __contains__(self, value: Any) -> bool:
        if value is EXC:
            return self.excludable
        return level_key(plain(value)) in map(level_key, self.levels)

    def __str__(self) -> str:
        shown = [brief(level) for level in self.levels[:12]]
        if len(self.levels) > 12:
            shown.append(f"... {len(self.levels) - 12} more")
        return "{" + ", ".join(shown + ["EXC"] * self.excludable) + "}"


def number_text(number: float) -> str:
    """Return a number with all its digits, and no ".0"."""
    return repr(float(number)).removesuffix(".0")


def interval_text(low: str, high: str, integer: bool, closed: Closed) -> str:
    """Return an interval as mathematics writes it."""
    if integer:
        return f"{{{low}, ..., {high}}}" if low != high else f"{{{low}}}"
    opening = "[" if closed in ("both", "left") and low != "-inf" else "("
    closing = "]" if closed in ("both", "right") and high != "inf" else ")"
    return f"{opening}{low}, {high}{closing}"


def numeric_set(variable: Any, intervals: Any, excludable: bool) -> NumericSet:
    """Return the set of a numeric variable, with the bounds of an `Integer` as integers."""
    integer = not hasattr(variable, "closed")

    def typed(bound: float) -> float:
        return int(bound) if integer and math.isfinite(bound) else float(bound)

    pieces = tuple((typed(low), typed(high)) for low, high in intervals)
    return NumericSet(pieces, integer, "both" if integer else variable.closed, excludable)
