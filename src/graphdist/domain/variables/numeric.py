"""`Real` and `Integer`: variables of numbers between two bounds."""

from __future__ import annotations

import abc
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.wording import Row, brief
from graphdist._tables.cells import MAX_INTEGER, MAX_MAGNITUDE, plain
from graphdist._tables.columns import Column, plain_numbers
from graphdist._tables.levels import Level, LevelIndex
from graphdist._tables.times import are_other_than_seconds
from graphdist.domain.formulas.evaluation import ROUNDING, whole_bounds
from graphdist.domain.formulas.parsing import parse
from graphdist.domain.sets import Closed, NumericSet, interval_text, number_text
from graphdist.domain.steps import Grid
from graphdist.domain.variables.declaration import Declaration, Room, Unseen


class _Numeric(Declaration):
    is_numeric: ClassVar[bool] = True
    is_ordered: ClassVar[bool] = True
    levels: ClassVar[tuple[Level, ...]] = ()
    allowed_by_code: ClassVar[tuple[tuple[int, str], ...]] = ()
    index: ClassVar[LevelIndex] = LevelIndex(())

    low: float | str
    high: float | str
    log: bool
    closed: Closed
    step: float | str | None
    unknown: float | None

    @property
    def bounds(self) -> tuple[float | str, float | str]:
        return self.low, self.high

    @property
    def typical(self) -> float | None:
        return self.unknown

    @property
    def open_ends(self) -> tuple[bool, bool]:
        """Whether the lower bound, and the upper one, are left out."""
        return self.closed in ("right", "neither"), self.closed in ("left", "neither")

    def limits(self, strict: bool) -> tuple[float, float]:
        high = float(MAX_INTEGER) if strict and self.is_whole else MAX_MAGNITUDE
        low = math.ulp(0.0) if self.log else -high
        open_low, open_high = self.open_ends
        if strict and not isinstance(self.low, str):
            low = max(low, math.nextafter(self.low, math.inf) if open_low else self.low)
        if strict and not isinstance(self.high, str):
            high = min(high, math.nextafter(self.high, -math.inf) if open_high else self.high)
        return low, high

    def read(self, column: Column, unseen: Unseen | None) -> Floats:
        return column.numbers()

    def cells(self, values: Floats, unseen: Unseen) -> NDArray[Any]:
        as_integers = self.is_whole and _fit_integers(values).all()
        return values.astype(np.int64 if as_integers else np.float64)

    def cell(self, value: float, unseen: Unseen) -> Any:
        return int(value) if self.is_whole and _fit_integers(value) else value

    def are_coordinates(self, coordinates: Floats, strict: bool) -> Mask:
        return np.isfinite(coordinates)

    def as_set(self, low: Floats, high: Floats, excludable: bool) -> NumericSet:
        def typed(bound: float) -> float:
            return int(bound) if self.is_whole and math.isfinite(bound) else float(bound)

        intervals = tuple(zip(map(typed, low), map(typed, high), strict=True))
        grid = None
        if self.step is not None and not isinstance(self.step, str):
            grid = None if isinstance(self.low, str) else (self.low, self.step)
        return NumericSet(intervals, self.is_whole, self.closed, excludable, grid)

    def fallback_range(self) -> tuple[float, float]:
        if not isinstance(self.low, str) and not isinstance(self.high, str):
            return self.low, self.high
        for bound in self.bounds:
            if not isinstance(bound, str) and math.isfinite(bound):
                return bound, bound
        return 1, 1

    def draw(self, room: Room, count: int, random: np.random.Generator) -> Floats:
        low, high = room.low, room.high
        self._check_can_draw(low, high)
        least, greatest = self.limits(strict=True)
        low, high = np.maximum(low, least), np.minimum(high, greatest)
        numbers = np.clip(self._draw_freely(low, high, count, random), low, high)
        if self.step is not None:
            grid = Grid(room.origin, room.step)
            near = numbers if self.log else None
            on_grid = grid.draw(low, high, count, random, near)
            numbers = np.where(room.step == 0, numbers, on_grid)
        return np.where(low <= high, numbers, np.nan)

    @abc.abstractmethod
    def _draw_freely(self, low: Any, high: Any, count: int, random: np.random.Generator) -> Any:
        """Return numbers from `low` to `high`, whatever the step."""

    def _check_can_draw(self, low: Any, high: Any) -> None:
        if np.isnan(low).any() or np.isnan(high).any():
            raise DomainError(
                f"Cannot sample {self.name!r}: a bound is undefined where it is included "
                f"(low={self.low!r}, high={self.high!r}).",
                column=self.name,
                fix="Guard it with included(...).",
            )
        unbounded = np.isinf(low) | np.isinf(high)
        if self.log:
            unbounded = unbounded | (low <= math.ulp(0.0))
        if (unbounded & (low < high)).any():
            raise DomainError(
                f"Cannot sample {self.name!r} uniformly: its range is unbounded.", column=self.name
            )

    def describe(self) -> str:
        low, high = map(_text, self.bounds)
        text = interval_text(low, high, self.is_whole, self.closed)
        if self.step is not None:
            text += f" step {_text(self.step)}"
        return f"{text} log" if self.log else text

    def to_json(self) -> dict[str, Any]:
        arguments = self.arguments()
        for side in ("low", "high"):
            if arguments[side] in (math.inf, -math.inf):
                arguments[side] = str(arguments[side])
        return arguments

    def _check(self) -> None:
        self._check_shared()
        self._check_flag("log")
        self._set("low", self._number_or_formula("low"))
        self._set("high", self._number_or_formula("high"))
        low = -math.inf if isinstance(self.low, str) else self.low
        high = math.inf if isinstance(self.high, str) else self.high
        if low > high or (low == high and (self.closed != "both" or math.isinf(low))):
            self._refuse(f"no value lies between low={self.low!r} and high={self.high!r}.")
        if self.log and (high <= 0 or (low <= 0 and not isinstance(self.low, str))):
            self._refuse(f"log=True needs positive bounds, got {self.low!r} and {self.high!r}.")
        self.check_log_range(low, high)
        if self.step is not None:
            self._check_step()
        if self.unknown is not None:
            self._check_unknown(low, high)

    def check_log_range(self, low: float, high: float) -> None:
        """Refuse a range in which logarithms cannot tell the values apart."""
        if self.log and 0 < low < high < low * (1 + 1e-7):
            self._refuse(
                f"{low!r} and {high!r} are too close for their logarithms to tell values apart. "
                "Use log=False, which gives the same scale on so narrow a range."
            )

    def _check_step(self) -> None:
        step = self._number_or_formula("step")
        if not isinstance(step, str) and not 0 < step < math.inf:
            self._refuse(f"step must be positive and finite, got {step}.")
        if self.low == -math.inf:
            self._refuse("steps are counted from low, so it must be finite.")
        self._set("step", None if self.is_whole and step == 1 else step)

    def _check_unknown(self, low: float, high: float) -> None:
        typical = plain(self.unknown)
        if type(typical) not in (int, float) or abs(typical) > MAX_MAGNITUDE:
            self._refuse(f"unknown must be the typical number, got {brief(self.unknown)}.")
        if not low <= typical <= high or (self.log and typical <= 0):
            self._refuse(f"unknown={typical!r} is not between {self.low!r} and {self.high!r}.")
        self._set("unknown", self.cell(float(typical), {}))

    def _number_or_formula(self, argument: str) -> float | str:
        given = getattr(self, argument)
        value = plain(given)
        if isinstance(value, str):
            tree = parse(self._formula(argument, value)).tree
            if tree.op != "literal" or type(tree.data) not in (int, float):
                return value
            value = tree.data
        if isinstance(value, bool) or not isinstance(value, int | float):
            self._refuse(f"{argument} must be a number or a formula, got {brief(given)}.")
        if abs(value) == math.inf:
            return value
        if abs(value) > MAX_MAGNITUDE:
            self._refuse(f"{argument} is beyond {MAX_MAGNITUDE}; for no bound, use infinity.")
        if self.is_whole and value != int(value):
            self._refuse(f"{argument} must be a whole number, got {value}.")
        return int(value) if self.is_whole else value


def _text(argument: float | str) -> str:
    return argument if isinstance(argument, str) else number_text(argument)


def _fit_integers(numbers: Any) -> Any:
    return (numbers == np.floor(numbers)) & (abs(numbers) <= MAX_INTEGER)


def _log_uniform(low: Any, high: Any, count: int, random: np.random.Generator) -> Any:
    start, stop = np.log(low), np.log(high)
    return np.exp(start + random.random(count) * (stop - start))


@dataclass(frozen=True, eq=False, repr=False)
class Real(_Numeric):
    """A continuous variable.

    Parameters
    ----------
    name : str
    low, high : float or str
        The bounds: numbers, which may be infinite, or formulas of other variables.
    log : bool
        Compare and sample the values by their logarithms.
    closed : {"both", "left", "right", "neither"}
        Which bounds are values themselves.
    step : float or str, optional
        The values are `low` plus a multiple of this. Where a formula gives 0, there is no step.
    when : str, optional
        A formula that says when the variable is included. By default it always is.
    optional : bool
        Let an included cell be empty; it then counts as excluded, unless `unknown` is set.
    unknown : float, optional
        The typical value. An empty cell that `when` does not explain is then unknown, and stands
        near this value.
    dates : bool
        The values are dates, in seconds since 1970. A number outside the bounds that is plainly in
        another unit, such as a spreadsheet's day number, is then refused.

    Examples
    --------
    >>> Real("decay", 1e-5, 1, log=True, when="optimizer == 'ASGD'")
    Real('decay', 1e-05, 1, log=True, when="optimizer == 'ASGD'")
    """

    is_whole: ClassVar[bool] = False

    name: str
    low: float | str
    high: float | str
    _: KW_ONLY
    log: bool = False
    closed: Closed = "both"
    step: float | str | None = None
    when: str | None = None
    optional: bool = False
    unknown: float | None = None
    dates: bool = False

    def __post_init__(self) -> None:
        self._check_flag("dates")
        if self.closed not in ("both", "left", "right", "neither"):
            self._refuse(
                f"closed must be 'both', 'left', 'right' or 'neither', got {brief(self.closed)}."
            )
        self._check()

    def read(self, column: Column, unseen: Unseen | None) -> Floats:
        numbers = column.numbers()
        if self.dates:
            self._refuse_other_units(column, numbers)
        return numbers

    def _refuse_other_units(self, column: Column, numbers: Floats) -> None:
        low, high = self.fallback_range()
        doubtful = are_other_than_seconds(numbers) & ((numbers < low) | (numbers > high))
        if doubtful.any():
            doubtful &= ~np.isnan(plain_numbers(column))
        if doubtful.any():
            row = int(doubtful.argmax())
            raise InvalidPointError(
                Row(row),
                f": {self.name!r} holds dates, but is the number {brief(column.cell(row))}.",
                column=self.name,
                value=column.cell(row),
                fix="Give it as a date, or in seconds since 1970.",
            )

    def tightened(self, low: Any, high: Any) -> tuple[Any, Any]:
        if self.log:
            low = np.maximum(low, math.ulp(0.0))
        # Bounds that cross by rounding alone still admit a value.
        crossed = (low > high) & np.isclose(low, high, rtol=1e-12, atol=1e-15)
        return np.where(crossed, high, low), np.where(crossed, low, high)

    def from_logarithms(self, logs: Floats) -> Floats:
        """Return the numbers that have these logarithms, as short decimals where those do."""
        numbers = np.exp(logs)
        # So that `rate >= 0.001` still holds.
        scale = 10.0 ** (11 - np.floor(np.log10(numbers)))
        short = np.rint(numbers * scale) / scale
        return np.where(np.log(short) == logs, short, numbers)

    def _draw_freely(self, low: Any, high: Any, count: int, random: np.random.Generator) -> Any:
        if self.log:
            return _log_uniform(low, high, count, random)
        return low + random.random(count) * (high - low)


@dataclass(frozen=True, eq=False, repr=False)
class Integer(_Numeric):
    """A variable of whole numbers, from `low` to `high` inclusive.

    Parameters
    ----------
    name, low, high, log, step, when, optional, unknown
        As for `Real`.

    Examples
    --------
    >>> Integer("layers", 1, "2 if optimizer == 'ASGD' else 3").low
    1
    """

    is_whole: ClassVar[bool] = True
    closed = "both"

    name: str
    low: float | str
    high: float | str
    _: KW_ONLY
    log: bool = False
    step: float | str | None = None
    when: str | None = None
    optional: bool = False
    unknown: float | None = None

    def __post_init__(self) -> None:
        self._check()

    def tightened(self, low: Any, high: Any) -> tuple[Any, Any]:
        return whole_bounds(np.maximum(low, 1) if self.log else low, high)

    def from_logarithms(self, logs: Floats) -> Floats:
        """Return the numbers that have these logarithms, whole where rounding alone is off."""
        numbers = np.exp(logs)
        whole = np.rint(numbers)
        return np.where(np.abs(whole - numbers) <= ROUNDING * whole, whole, numbers)

    def _draw_freely(self, low: Any, high: Any, count: int, random: np.random.Generator) -> Any:
        if self.log:
            return np.floor(_log_uniform(low, high + 1, count, random))
        first, last = (np.clip(b, -MAX_INTEGER, MAX_INTEGER).astype(np.int64) for b in (low, high))
        return random.integers(first, np.maximum(first, last), count, endpoint=True)
