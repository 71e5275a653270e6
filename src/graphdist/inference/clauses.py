"""The tests on one column that hold in a given set of rows, or in all but a few of them."""

import enum
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist.inference.evidence import Evidence, bitset, log_choose

LONGEST_LIST = 100
# A test gives up a wanted row only if that rids it of more than this many others.
SLIP_PRICE = 4

Operator = Literal["in", "not in", ">=", "<=", "between"]


class Form(enum.Enum):
    """How readily a test fits by chance."""

    #: One level, or a threshold on a switch.
    PLAIN = enum.auto()
    #: Every level but one.
    ALL_BUT_ONE = enum.auto()
    #: Several levels, or an interval of a switch.
    LIST = enum.auto()
    #: Any test on a measurement. A threshold isolates the extreme rows of any table.
    MEASURED = enum.auto()


class Clause(NamedTuple):
    """A test on one column, the rows that pass it, and what speaks against believing it."""

    parent: Evidence
    operator: Operator
    operands: tuple[float, ...]
    rows: int
    form: Form
    #: Of two tests that pass the same rows, the one that is less complex is written down.
    complexity: int
    #: In bits, how many tests of this form the column offers.
    choices: float


def covering_clauses(parent: Evidence, wanted: Mask, slips: int) -> Iterator[Clause]:
    """Yield the tightest tests that the `wanted` rows pass, bar `slips`, and some others fail."""
    if parent.has_gaps:
        wanted = wanted & parent.filled
    if parent.kind != "categorical":
        for low, high in _spans(parent, wanted, slips):
            yield from _thresholds(parent, low, high)
    if parent.listable:
        for taken in _value_sets(parent, wanted, slips):
            yield from _lists(parent, taken)


def _spans(parent: Evidence, wanted: Mask, slips: int) -> Iterator[tuple[float, float]]:
    """Yield the range of the wanted rows' values, and then that range without its strays."""
    inside = parent.values.compress(wanted)
    whole = float(inside.min()), float(inside.max())
    yield whole
    if slips:
        inside = np.sort(inside)
        outside = np.sort(parent.values.compress(parent.filled & ~wanted))
        low = _best_cut(inside, outside, slips)
        high = -_best_cut(-inside[::-1], -outside[::-1], slips)
        if (low, high) != whole:
            yield low, high


def _best_cut(inside: Floats, outside: Floats, slips: int) -> float:
    """Return the lower bound that best parts two sorted arrays."""
    cuts = inside[: slips + 1]
    lost = np.searchsorted(inside, cuts)
    rejected = np.searchsorted(outside, cuts)
    return float(cuts[np.argmax(rejected - SLIP_PRICE * lost)])


def _value_sets(parent: Evidence, wanted: Mask, slips: int) -> Iterator[Mask]:
    """Yield the codes that the wanted rows have, and then those codes without the strays."""
    hits = np.bincount(parent.codes.compress(wanted), minlength=len(parent.sizes))
    taken = hits > 0
    yield taken
    if slips:
        stray = taken & (hits <= slips) & (parent.sizes - hits > SLIP_PRICE * hits)
        if stray.any():
            yield taken & ~stray


def _thresholds(parent: Evidence, low: float, high: float) -> Iterator[Clause]:
    cuts_low = low > parent.low
    cuts_high = high < parent.high
    if not (cuts_low or cuts_high):
        return
    values = parent.values
    above = bitset(values >= low)
    below = bitset(values <= high)
    if parent.kind == "real" and cuts_low:
        low = _roundest(low, float(values[values < low].max()))
    if parent.kind == "integer" and parent.low == 0 and cuts_low and not parent.is_switch:
        # An amount that is cut off only where it is 0 says whether there is any at all.
        low = 1 if values[values < low].max() == 0 else low
    if parent.kind == "real" and cuts_high:
        high = _roundest(high, float(values[values > high].min()))

    if parent.is_switch:
        form, interval_form, complexity = Form.PLAIN, Form.LIST, 1
        choices = math.log2(parent.high - parent.low + 1)
        interval_choices = 2 * choices
    else:
        form, interval_form, complexity = Form.MEASURED, Form.MEASURED, 3
        choices = 1.0  # For a given number of rows, a threshold has two places.
        interval_choices = math.log2(parent.count)
    if cuts_low:
        yield Clause(parent, ">=", (low,), above, form, complexity, choices)
    if cuts_high:
        yield Clause(parent, "<=", (high,), below, form, complexity, choices)
    if cuts_low and cuts_high:
        rows = above & below
        bounds = (low, high)
        yield Clause(
            parent, "between", bounds, rows, interval_form, complexity + 1, interval_choices
        )


def _lists(parent: Evidence, taken: Mask) -> Iterator[Clause]:
    listed = taken.nonzero()[0]
    rest = ((parent.sizes > 0) & ~taken).nonzero()[0]
    if not len(listed) or not len(rest):
        return
    negated = 2 * len(rest) < len(listed)
    codes = rest if negated else listed
    if len(codes) > LONGEST_LIST:
        return

    if not parent.is_switch:
        form, complexity = Form.MEASURED, 4
    elif len(listed) == 1:
        form, complexity = Form.PLAIN, 1
    elif len(rest) == 1:
        form, complexity = Form.ALL_BUT_ONE, 2
    else:
        form, complexity = Form.LIST, 2
    if parent.is_switch and parent.kind != "categorical":
        # Ordered values yield to a threshold or an interval, which also speak of unseen values.
        complexity += 1

    operands = tuple((codes - 1 + parent.low).tolist())
    rows = bitset(taken[parent.codes])
    choices = log_choose(len(listed) + len(rest), len(rest))
    yield Clause(parent, "not in" if negated else "in", operands, rows, form, complexity, choices)


def _roundest(inside: float, outside: float) -> float:
    """Return the shortest decimal from `inside` up to, but not including, `outside`."""
    middle = inside / 2 + outside / 2
    roundings = (float(f"{middle:.{digits}e}") for digits in range(16))
    for number in (0.0, *roundings):
        if number != outside and min(inside, outside) <= number <= max(inside, outside):
            return number
    return inside
