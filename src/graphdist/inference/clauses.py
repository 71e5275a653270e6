"""The tests on one column that hold wherever another column is filled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# An integer with this many values at most is a switch, like a count of layers, not a measurement.
SWITCH_VALUES = 12
# An integer with this many values at most may be a code for labels, so that any subset can matter.
CODE_VALUES = 63
LONGEST_LIST = 100

# Bits by which a clause must beat chance. A threshold on a measurement isolates the extreme rows
# of any table, and a long list of levels isolates any rows at all, so both must earn their place.
FREE = -math.inf
LIST_MARGIN = 2.0
THRESHOLD_MARGIN = 8.0

Kind = Literal["real", "integer", "ordinal", "categorical"]
Operator = Literal["in", "not in", ">=", "<=", "between"]


def bitset(mask: NDArray[np.bool_]) -> int:
    """Return the mask as an integer with one bit per row."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def log_choose(n: int, k: int) -> float:
    """Return the bits that it takes to name k things out of n."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)) / math.log(2)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One column as the rule search sees it.

    `values` holds numbers, or positions in `levels`, and NaN where the cell is empty.
    """

    name: str
    values: NDArray[np.float64]
    kind: Kind
    levels: tuple[object, ...] = ()

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @cached_property
    def rows(self) -> int:
        return bitset(self.filled)

    @cached_property
    def count(self) -> int:
        return self.rows.bit_count()

    @cached_property
    def low(self) -> float:
        return float(np.fmin.reduce(self.values))

    @cached_property
    def high(self) -> float:
        return float(np.fmax.reduce(self.values))

    @cached_property
    def listable(self) -> bool:
        """Whether a rule may list the column's values one by one."""
        return bool(self.levels) or (self.kind == "integer" and self.high - self.low < CODE_VALUES)

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """For a listable column, 0 for an empty cell and 1 onwards for its values."""
        return np.where(self.filled, self.values - self.low + 1, 0).astype(np.intp)

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        """For a listable column, the codes of the values that occur."""
        seen = np.bincount(self.codes) > 0
        seen[0] = False
        return seen


@dataclass(frozen=True)
class Clause:
    """A test on one column, the rows that pass it, and what speaks against believing it."""

    parent: Evidence
    operator: Operator
    operands: tuple[float, ...]
    rows: int
    complexity: int
    choices: float  # Bits: how many tests of this form the column offers.
    margin: float


def covering_clauses(parent: Evidence, filled: NDArray[np.bool_]) -> Iterator[Clause]:
    """Yield the tightest test of each form that all the `filled` rows pass and some others fail."""
    if parent.kind != "categorical":
        yield from _thresholds(parent, parent.values.compress(filled))
    if parent.listable:
        yield from _lists(parent, parent.codes.compress(filled))


def _thresholds(parent: Evidence, inside: NDArray[np.float64]) -> Iterator[Clause]:
    values, span = parent.values, parent.high - parent.low
    low, high = float(inside.min()), float(inside.max())
    switch = parent.kind == "ordinal" or (parent.kind == "integer" and span < SWITCH_VALUES)
    complexity, margin = (1, FREE) if switch else (3, THRESHOLD_MARGIN)
    above, below = values >= low, values <= high
    cuts_low, cuts_high = low > parent.low, high < parent.high
    if parent.kind == "real":
        if cuts_low:
            low = _roundest(low, float(values[values < low].max()))
        if cuts_high:
            high = _roundest(high, float(values[values > high].min()))
    # For a given number of rows a threshold has two places, so a switch's count only breaks ties.
    choices = math.log2(span + 1) if switch else 1.0
    if cuts_low:
        yield Clause(parent, ">=", (low,), bitset(above), complexity, choices, margin)
    if cuts_high:
        yield Clause(parent, "<=", (high,), bitset(below), complexity, choices, margin)
    if cuts_low and cuts_high:
        choices, margin = (
            (2 * choices, LIST_MARGIN) if switch else (math.log2(parent.count), margin)
        )
        rows = bitset(above & below)
        yield Clause(parent, "between", (low, high), rows, complexity + 1, choices, margin)


def _lists(parent: Evidence, inside: NDArray[np.intp]) -> Iterator[Clause]:
    taken = np.bincount(inside, minlength=len(parent.seen)) > 0
    listed, rest = np.flatnonzero(taken), np.flatnonzero(parent.seen & ~taken)
    if not len(rest):
        return
    switch = bool(parent.levels) or parent.high - parent.low < SWITCH_VALUES
    single = len(listed) == 1
    if not switch:
        complexity, margin = 4, THRESHOLD_MARGIN
    elif parent.kind == "categorical":
        complexity, margin = (1, FREE) if single else (2, LIST_MARGIN)
    else:
        # Ordered values yield to a threshold or an interval, which also speak of unseen values.
        complexity, margin = (2, FREE) if single else (3, LIST_MARGIN)
    negated = 2 * len(rest) < len(listed)
    operands = tuple(((rest if negated else listed) - 1 + parent.low).tolist())
    if len(operands) > LONGEST_LIST:
        return
    rows = bitset(taken[parent.codes])
    choices = log_choose(len(listed) + len(rest), len(rest))
    yield Clause(parent, "not in" if negated else "in", operands, rows, complexity, choices, margin)


def _roundest(inside: float, outside: float) -> float:
    """Return the shortest decimal from `inside` up to, but not including, `outside`."""
    middle = inside / 2 + outside / 2
    for number in (0.0, *(float(f"{middle:.{digits}e}") for digits in range(16))):
        if number != outside and min(inside, outside) <= number <= max(inside, outside):
            return number
    return inside
