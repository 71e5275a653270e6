"""The sets of values that a variable can take: universal ones and restricted ones."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from graphdist._runtime.wording import brief
from graphdist._tables.cells import EXC, plain
from graphdist._tables.levels import Level, level_key
from graphdist._tables.quantities import read_number
from graphdist.domain.steps import Grid

Closed = Literal["both", "left", "right", "neither"]

_MOST_SHOWN = 12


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
    grid : (origin, step), optional
        Only `origin` plus a multiple of `step` is a member.
    """

    intervals: tuple[tuple[float, float], ...]
    integer: bool = False
    closed: Closed = "both"
    excludable: bool = False
    grid: tuple[float, float] | None = None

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
            and (self.grid is None or bool(Grid(*self.grid).holds(number)))
        )

    def __str__(self) -> str:
        parts = [
            interval_text(number_text(low), number_text(high), self.integer, self.closed)
            for low, high in self.intervals
        ]
        if self.grid is not None:
            parts = [f"{part} step {number_text(self.grid[1])}" for part in parts]
        if self.excludable:
            parts.append("{EXC}")
        return " or ".join(parts) or "{}"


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
        shown = [brief(level) for level in self.levels[:_MOST_SHOWN]]
        if len(self.levels) > _MOST_SHOWN:
            shown.append(f"... {len(self.levels) - _MOST_SHOWN} more")
        if self.excludable:
            shown.append("EXC")
        return "{" + ", ".join(shown) + "}"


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
