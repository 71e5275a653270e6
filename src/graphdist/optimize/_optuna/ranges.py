"""Guess the variable behind the spans with which an objective has asked for a parameter."""

from collections.abc import Callable, Sequence

from graphdist.domain import Categorical, DomainError, Integer, Real, Variable
from graphdist.domain.formulas import reference
from graphdist.domain.formulas.parsing import parse
from graphdist.interop._branches import Parent, alternates, find_cases, number_formula
from graphdist.optimize._optuna.spans import Span

_WIDEST = 2.0**52  # Beyond it, floats skip whole numbers.
# How far below the least bound so far a formula may take a log scale.
_LOG_DEPTH = 1e-6


def guess_variable(
    name: str, spans: Sequence[Span], parents: Callable[[], list[Parent]]
) -> Variable | None:
    """Return the variable that has each run's span, or None if nothing explains how they vary."""
    distinct = set(spans)
    kinds = {(bool(span.codes), span.is_whole, span.log) for span in distinct}
    if len(kinds) > 1 or any(max(-span.low, span.high) > _WIDEST for span in distinct):
        return None
    # A range that never comes back was changed in the code, and only the last one counts.
    was_edited = not alternates(spans) and len(distinct) <= max(2, len(spans) // 2)
    try:
        if spans[0].codes:
            return _choice(name, spans, parents, was_edited)
        explained = _explained(name, spans, parents()) if len(distinct) > 1 else None
        if explained is None and was_edited:
            last = spans[-1]
            return _number(name, last, last.low, last.high, last.step)
        return explained
    except DomainError:  # Optuna takes ranges that no variable has, such as a very narrow log one.
        return None


def _choice(
    name: str, spans: Sequence[Span], parents: Callable[[], list[Parent]], was_edited: bool
) -> Variable:
    distinct = set(spans)
    levels = range(int(max(span.high for span in distinct)) + 1)
    shared = set(levels).intersection(*(span.codes for span in distinct))
    allowed = {}
    for code in sorted(set(levels) - shared):
        is_offered = [code in span.codes for span in spans]
        if not any(is_offered) or (was_edited and not is_offered[-1]):
            allowed[code] = "False"
        elif not was_edited and (cases := find_cases(is_offered, parents())):
            allowed[code] = cases[True]
    return Categorical(name, levels, allowed=allowed)


def _number(
    name: str, kind: Span, low: float | str, high: float | str, step: float | str
) -> Variable:
    number = Integer if kind.is_whole else Real
    return number(name, low, high, log=kind.log, step=step or None)


def _explained(name: str, spans: Sequence[Span], parents: list[Parent]) -> Variable | None:
    def explain(outcomes: list[float], otherwise: float, spacing: object = 0) -> float | str | None:
        found = number_formula(outcomes, parents, otherwise=otherwise, spacing=spacing)
        return _guarded(found, parents, otherwise) if isinstance(found, str) else found

    kind = spans[0]
    lows = [span.low for span in spans]
    highs = [span.high for span in spans]
    steps = [span.step for span in spans]
    low = explain(lows, min(lows), int(kind.is_whole))
    high = explain(highs, max(highs), steps)
    step = explain(steps, min(steps))
    if low is None or high is None or step is None:
        return None

    # Where a guess left no value, no point would be proposed, and so no trial would mend it.
    if kind.log and isinstance(low, str):
        low = f"max({low}, {1 if kind.is_whole else min(lows) * _LOG_DEPTH})"
    if isinstance(high, str):
        high = f"max({high}, {low})"
    elif isinstance(low, str):
        low = f"min({low}, {high})"
    if isinstance(step, str):
        step = f"max({step}, {min(steps)})"
    return _number(name, kind, low, high, step)


def _guarded(formula: str, parents: Sequence[Parent], otherwise: float) -> str:
    """Return the formula with a value for points that lack a number which all runs so far had."""
    numbers = {parent.variable.name for parent in parents if parent.is_always_a_number}
    tests = [f"included({reference(name)})" for name in parse(formula).names if name in numbers]
    return f"(({formula}) if {' and '.join(tests)} else {otherwise})" if tests else formula
