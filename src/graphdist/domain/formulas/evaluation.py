"""Run a bound formula on many points at once.

`values[j]` is the column of variable j: raw numbers or level positions, NaN where excluded.
Callers silence NumPy's warnings, since NaN and infinity are ordinary results here.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables.levels import FIRST_UNSEEN_CODE
from graphdist.domain.formulas.parsing import Node

ROUNDING = 2.0**-42  # Covers a long formula, and a number that went through text or a logarithm.

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": lambda a, b: (a < b) | (a > b),  # False for NaN, like the others.
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Member(NamedTuple):
    """Tests whether an included variable's level is among `codes`, or if `negated`, is not."""

    column: int
    codes: tuple[int, ...]
    negated: bool


class Lookup(NamedTuple):
    """Gives a number for each level; the table's last entry, NaN, is for every other cell."""

    column: int
    table: Floats
    keep_unseen: bool = False


def _power(base: Any, exponent: Any) -> Any:
    # NaN ** 0 and 1 ** NaN are 1 in floating point, but an excluded operand gives no result.
    return np.where(np.isnan(base) | np.isnan(exponent), np.nan, np.power(base, exponent))


ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": _power,
}


def evaluate(node: Node, values: Floats) -> Any:
    """Return a formula's result for each point, or one scalar if it names no variable."""
    op, args, data = node
    match op:
        case "constant":
            return data
        case "column":
            return values[data]
        case "member":
            return is_member(data, values[data.column])
        case "compare":
            return COMPARE[data](evaluate(args[0], values), evaluate(args[1], values))
        case "arithmetic":
            result = evaluate(args[0], values)
            for symbol, operand in zip(data, args[1:], strict=True):
                result = ARITHMETIC[symbol](result, evaluate(operand, values))
            return result
        case "if":
            result = evaluate(args[-1], values)
            for at in range(len(args) - 3, -1, -2):
                result = np.where(
                    evaluate(args[at], values), evaluate(args[at + 1], values), result
                )
            return result
        case "included":
            return ~np.isnan(values[data])
        case "lookup":
            return look_up(data, values[data.column])
    operands = (evaluate(operand, values) for operand in args)
    if op in _FOLDS:
        return reduce(_FOLDS[op], operands)
    if op == "sum":
        # This turns NaN into 0 without the branch per cell that np.where takes.
        return reduce(np.add, (np.fmax(term, 0.0) + np.fmin(term, 0.0) for term in operands))
    if op in ("in", "not in"):
        subject = next(operands)
        found = np.isin(subject, data)
        return found if op == "in" else ~(found | np.isnan(subject))
    return _UNARY[op](next(operands))


_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "and": np.logical_and,
    "or": np.logical_or,
    "min": np.fmin,
    "max": np.fmax,
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "not": np.logical_not,
    "abs": np.abs,
    "truth": lambda number: np.abs(number) > 0,
    "count": lambda test: np.asarray(test, dtype=np.float64),
}


def is_member(member: Member, column: Floats) -> Any:
    """Return the result of a level test on a column of level positions."""
    codes = member.codes
    if 1 <= len(codes) <= 4:
        found = column == codes[0]
        for code in codes[1:]:
            found |= column == code
    else:
        table = np.zeros(codes[-1] + 2 if codes else 1, dtype=bool)
        table[list(codes)] = True
        found = _entries(table, column)
    return ~(found | np.isnan(column)) if member.negated else found


def look_up(lookup: Lookup, column: Floats) -> Any:
    """Return the number of each level in a column of level positions."""
    numbers = _entries(lookup.table, column)
    return np.where(column >= FIRST_UNSEEN_CODE, column, numbers) if lookup.keep_unseen else numbers


def _entries(table: Any, column: Floats) -> Any:
    # fmin sends NaN, and every code past the table, to the last entry.
    return table[np.fmin(column, len(table) - 1).astype(np.intp)]


def rounding_error(node: Node, values: Floats) -> Any:
    """Return how far rounding may have moved a numeric formula's result."""
    return np.nan_to_num(ROUNDING * _magnitude(node, values)[1], nan=0.0, posinf=0.0)


def _magnitude(node: Node, values: Floats) -> tuple[Any, Any]:
    """Return a formula's result, and the size that it would have if no terms cancelled."""
    op, args, data = node
    if op == "arithmetic":
        result, size = _magnitude(args[0], values)
        for symbol, operand in zip(data, args[1:], strict=True):
            other, other_size = _magnitude(operand, values)
            result = ARITHMETIC[symbol](result, other)
            if symbol in ("+", "-"):
                size = size + other_size
            elif symbol in ("*", "/"):
                size = ARITHMETIC[symbol](size, abs(other))
            else:
                size = abs(result)
        return result, size
    result = evaluate(node, values)
    size = np.abs(result)
    if op in ("if", "min", "max", "sum", "abs"):
        numbers = (*args[1::2], args[-1]) if op == "if" else args
        for operand in numbers:
            other, other_size = _magnitude(operand, values)
            counts = op in ("sum", "abs") or other == result
            size = np.fmax(size, np.where(counts, other_size, 0.0))
    return result, size


def whole_bounds(low: Any, high: Any) -> tuple[Any, Any]:
    """Return the least and the greatest integer within bounds that rounding may have moved."""

    def slack(bound: Any) -> Any:
        return np.minimum(1e-3, 1e-12 * (1 + np.abs(bound)))

    return np.ceil(low - slack(low)) + 0.0, np.floor(high + slack(high))
