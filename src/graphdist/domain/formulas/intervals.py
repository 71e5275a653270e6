"""Run a bound formula on ranges of values: the result holds all that the formula can give."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from graphdist.domain.formulas.evaluation import ARITHMETIC, is_member, look_up
from graphdist.domain.formulas.parsing import Node

_NO = np.False_


class Span(NamedTuple):
    """For each case, the range of a number (NaN if it has none) and whether it may be undefined.

    A level variable has one position, or else stands for any of its levels.
    """

    low: Any
    high: Any
    maybe_empty: Any


class Verdict(NamedTuple):
    """For each case, whether a test can be true and whether it can be false."""

    can_hold: Any
    can_fail: Any


def span_of(node: Node, spans: Mapping[int, Span]) -> Span:
    """Return the range of a numeric formula."""
    op, args, data = node
    if op == "constant":
        return Span(data, data, _NO)
    if op == "column":
        return spans[data]
    if op == "lookup":
        low, high, empty = spans[data.column]
        exact, any_level, table = look_up(data, low), low < high, data.table[:-1]
        return Span(
            np.where(any_level, np.fmin.reduce(table), exact),
            np.where(any_level, np.fmax.reduce(table), exact),
            empty | np.where(any_level, np.isnan(table).any(), np.isnan(exact)),
        )
    if op == "count":
        verdict = verdict_of(args[0], spans)
        return Span(np.where(verdict.can_fail, 0.0, 1.0), np.where(verdict.can_hold, 1.0, 0.0), _NO)
    if op == "if":
        result = span_of(args[-1], spans)
        for at in range(len(args) - 3, -1, -2):
            holds, fails = verdict_of(args[at], spans)
            result = _union(only(span_of(args[at + 1], spans), holds), only(result, fails))
        return result
    operands = (span_of(operand, spans) for operand in args)
    if op == "arithmetic":
        result = next(operands)
        for symbol, operand in zip(data, operands, strict=True):
            result = _arithmetic(symbol, result, operand)
        return result
    if op == "sum":
        zero = Span(np.float64(0), np.float64(0), _NO)
        terms = (_union(Span(t.low, t.high, _NO), only(zero, t.maybe_empty)) for t in operands)
        return reduce(lambda a, b: _arithmetic("+", a, b), terms)
    if op == "abs":
        low, high, empty = next(operands)
        return Span(np.maximum(np.maximum(low, -high), 0.0), np.maximum(-low, high), empty)
    if op == "max":
        return _greatest(operands)
    return _negated(_greatest(map(_negated, operands)))


def verdict_of(node: Node, spans: Mapping[int, Span]) -> Verdict:
    """Return what a test can give."""
    op, args, data = node
    if op == "member":
        low, high, empty = spans[data.column]
        found, any_level = is_member(data, low), low < high
        return Verdict(found | any_level, ~found | any_level | empty)
    if op == "included":
        return Verdict(~np.isnan(spans[data].low), spans[data].maybe_empty)
    if op == "not":
        holds, fails = verdict_of(args[0], spans)
        return Verdict(fails, holds)
    if op in ("and", "or"):
        verdicts = (verdict_of(operand, spans) for operand in args)
        if op == "and":
            return reduce(lambda a, b: Verdict(a[0] & b[0], a[1] | b[1]), verdicts)
        return reduce(lambda a, b: Verdict(a[0] | b[0], a[1] & b[1]), verdicts)
    left = span_of(args[0], spans)
    if op == "truth":
        return _compare("!=", left, Span(0.0, 0.0, _NO))
    if op == "compare":
        return _compare(data, left, span_of(args[1], spans))
    meets = np.searchsorted(data, left.low, "left") < np.searchsorted(data, left.high, "right")
    misses = (left.low < left.high) | (~meets & ~np.isnan(left.low))
    holds, fails = (meets, misses) if op == "in" else (misses, meets)
    return Verdict(holds, fails | left.maybe_empty)


def only(span: Span, cases: Any) -> Span:
    """Return the span in some cases, and nothing at all in the others."""
    low, high = np.where(cases, span.low, np.nan), np.where(cases, span.high, np.nan)
    return Span(low, high, span.maybe_empty & cases)


def _union(a: Span, b: Span) -> Span:
    return Span(np.fmin(a.low, b.low), np.fmax(a.high, b.high), a.maybe_empty | b.maybe_empty)


def _negated(span: Span) -> Span:
    return Span(-span.high, -span.low, span.maybe_empty)


def _greatest(operands: Iterable[Span]) -> Span:
    def greater(a: Span, b: Span) -> Span:
        low = np.maximum(a.low, b.low)
        low = np.fmin(low, np.where(b.maybe_empty, a.low, np.nan))
        low = np.fmin(low, np.where(a.maybe_empty, b.low, np.nan))
        return Span(low, np.fmax(a.high, b.high), a.maybe_empty & b.maybe_empty)

    return reduce(greater, operands)


def _compare(symbol: str, a: Span, b: Span) -> Verdict:
    if symbol in (">", ">="):
        a, b = b, a
    if symbol in ("<", ">"):
        holds, fails = a.low < b.high, a.high >= b.low
    elif symbol in ("<=", ">="):
        holds, fails = a.low <= b.high, a.high > b.low
    else:
        equal, differ = (a.low <= b.high) & (b.low <= a.high), (a.low < b.high) | (b.low < a.high)
        holds, fails = (equal, differ) if symbol == "==" else (differ, equal)
    return Verdict(holds, fails | a.maybe_empty | b.maybe_empty)


def _arithmetic(symbol: str, a: Span, b: Span) -> Span:
    apply = ARITHMETIC[symbol]
    corners = [apply(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    exact, single = corners[0], (a.low == a.high) & (b.low == b.high)
    undefined = reduce(np.logical_or, map(np.isnan, corners))
    if symbol == "*":  # 0 * inf, where inf is a bound that is never reached.
        corners = [np.where(np.isnan(corner), 0.0, corner) for corner in corners]
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    unknown = np.isnan(low)
    if symbol in ("/", "//", "%"):
        undefined = undefined | ((b.low <= 0) & (b.high >= 0))
        unknown = unknown | ((b.high >= 0) & np.signbit(b.low))
    if symbol == "%":
        low, high, unknown = np.minimum(b.low, 0.0), np.maximum(b.high, 0.0), _NO
    if symbol == "**":
        natural = (b.low == b.high) & (b.low >= 0) & (b.low == np.floor(b.low))
        unknown = unknown | (np.signbit(a.low) & ~natural)
        low = np.where((a.low < 0) & (a.high > 0), np.minimum(low, 0.0), low)
    low = np.where(single, exact, np.where(unknown, -np.inf, low))
    high = np.where(single, exact, np.where(unknown, np.inf, high))
    low, high, _ = only(Span(low, high, _NO), ~(np.isnan(a.low) | np.isnan(b.low)))
    undefined = np.where(single, np.isnan(exact), undefined | unknown)
    return Span(low, high, a.maybe_empty | b.maybe_empty | undefined)
