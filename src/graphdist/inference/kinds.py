"""Choose a column's type, range and scale, or say why it can have none."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import Part, Row, brief
from graphdist._tables.cells import (
    MAX_INTEGER,
    MAX_MAGNITUDE,
    is_empty,
    is_none_text,
    parse_number,
    plain,
)
from graphdist._tables.levels import LevelIndex, is_level, level_key
from graphdist.domain import Categorical, Integer, Ordinal, Real, Variable
from graphdist.inference.contents import Contents
from graphdist.inference.identifiers import may_count_rows, named_as_identifier, why_no_variable

# With more distinct numbers than this, a column that also holds words is no list of options.
FEW_NUMBERS = 20

_SETTINGS = frozenset({"none", "auto", "default", "true", "false"})
_MISSING_MARK = re.compile(r"(?i)\W*|#.*|n\.?/?a\.?|<na>|null|missing|unknown")
_FORMATTED = re.compile(r"[-+]?(\d+,\d+(\.\d+)?|[$€£] ?\d[\d.,]*|\d[\d.,]* ?[%€])")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d{4}/\d\d?/\d\d?|\d\d?[./-]\d\d?[./-]\d{4})([T ]\d.*)?")
_DURATION = re.compile(r"-?\d+ days?,? \+?\d\d?:\d\d:\d\d(\.\d+)?")


class Verdict(NamedTuple):
    """A column's variable, or None if it is left out, and anything its owner should be told."""

    variable: Variable | None
    notice: str | None = None


def infer_variable(name: str, parts: Sequence[Contents], dtype: Any = None) -> Verdict:
    """Return the variable that a column holds, as yet without an inclusion rule.

    `dtype` is the column's pandas category type, if it has one.
    """
    numbers = np.concatenate([part.numbers for part in parts])
    given = numbers.compress(~np.isnan(numbers))
    is_number = np.abs(given) <= MAX_MAGNITUDE
    if dtype is None and _none_marks_the_gaps(parts, numbers, given[is_number]):
        return infer_variable(name, [Contents(part.column, none_is_empty=True) for part in parts])
    # Keys that repeat, as in a column of users, have no order.
    keys = named_as_identifier(name) and is_number.all() and not (given % 1).any()
    if dtype is None and is_number.all() and not (keys and len(given)):
        if reason := why_no_variable(name, parts, as_labels=False):
            return _left_out(name, reason)
        times = sum(part.times for part in parts)
        if 0 < times < len(given) and any(part.times and part.kind == "labels" for part in parts):
            raise _refusal(
                name, "mixes dates with numbers", remedy="Correct or empty the odd cells"
            )
        notice = None
        if any(may_count_rows(part.numbers) for part in parts):
            notice = (
                f"{name!r} counts up by one and is taken as a variable. If it only numbers the "
                f"rows, pass ignore=[{name!r}] to infer_domain; if not, declare it in overrides."
            )
        return Verdict(_numeric(name, given, times > 0), notice)

    if dtype is not None and dtype.ordered:
        levels = [*map(plain, dtype.categories.tolist())]
        if levels and all(map(is_level, levels)):
            return Verdict(Ordinal(name, [level for level in levels if not is_empty(level)]))
    notice = None
    if dtype is None and not named_as_identifier(name):
        _refuse_quantities_as_text(name, parts)
        notice = _judge_words(name, parts, given[is_number])
    if reason := why_no_variable(name, parts, as_labels=True):
        return _left_out(name, reason)
    levels = _levels(name, parts)
    return Verdict(Categorical(name, levels) if levels else _numeric(name, given, False), notice)


def _none_marks_the_gaps(parts: Sequence[Contents], cells: Floats, numbers: Floats) -> bool:
    """Whether "None" is all that interrupts the numbers. Beside empty cells, it is a level."""
    return (
        1 < len(numbers) < len(cells)
        and numbers.min() < numbers.max()
        and not np.isnan(cells).any()
        and all(part.kind == "labels" or np.isfinite(part.numbers).all() for part in parts)
        and all(is_none_text(word) for part in parts for word, _ in part.words)
    )


def _left_out(name: str, reason: str) -> Verdict:
    return Verdict(
        None,
        f"{name!r} is left out: {reason}. To confirm, drop it or pass ignore=[{name!r}] to "
        "infer_domain; to keep it, declare it in overrides.",
    )


def _refusal(name: str, *problem: Part, remedy: str) -> DomainError:
    advice = f". {remedy}, or leave it out with infer_domain(..., ignore=[{name!r}])."
    return DomainError(f"{name!r} ", *problem, advice)


def _numeric(name: str, values: Floats, is_time: bool) -> Variable:
    if not len(values):
        # Nothing shows the type, and only labels take whatever later points bring.
        return Categorical(name, ["unknown"], optional=True)
    low, high = float(values.min()) + 0.0, float(values.max()) + 0.0  # Adding 0 turns -0 into 0.
    log = not is_time and _spread_over_decades(values, low, high)
    if not is_time and max(-low, high) <= MAX_INTEGER and (values == np.floor(values)).all():
        return Integer(name, low, high, log=log)
    return Real(name, low, high, log=log)


def _spread_over_decades(values: Floats, low: float, high: float) -> bool:
    """Whether the values lie evenly on a log scale, beyond doubt, and not on a linear one."""
    if low <= 0 or high < 10 * low or not ((values > low) & (values < high)).any():
        return False
    width = math.log(high) - math.log(low)
    mean_log = float(np.log(values).mean())
    # The log-likelihood ratio of a log-uniform law to a uniform one.
    evidence = len(values) * (math.log(high - low) - math.log(width) - mean_log)
    # Values that merely crowd towards zero are lopsided on both scales, and stay linear.
    off_centre_log = abs((mean_log - math.log(low)) / width - 0.5)
    off_centre = abs(float(((values - low) / (high - low)).mean()) - 0.5)
    return evidence >= (3 if high >= 1000 * low else 10) and off_centre_log < off_centre / 2


def _judge_words(name: str, parts: Sequence[Contents], numbers: Floats) -> str | None:
    """Refuse a column of numbers with stray cells. Return a notice if they look like options."""
    words: Counter[Any] = Counter()
    for part in parts:
        for word, count in part.words:
            words[word if is_level(word) else brief(word)] += count
    texts = [str(word).strip() for word in words]
    if all(parse_number(text) is not None for text in texts):  # Infinite, or too large.
        raise _stray(name, parts, "Empty such cells or drop their rows")
    distinct = len(np.unique(numbers))
    if distinct <= 1:
        return None
    marks = all(map(_MISSING_MARK.fullmatch, texts))
    half_words = distinct <= len(words) and len(numbers) <= words.total()
    if half_words and distinct < len(words) and not marks:
        return None
    if all(type(word) is bool for word in words) and np.isin(numbers, (0, 1)).all():
        return None  # One table may hold as 0 and 1 what another holds as False and True.
    recurring = min(words.values()) > 1 and len(numbers) >= 2 * distinct
    settings = all(text.lower() in _SETTINGS for text in texts)
    if marks or distinct > FEW_NUMBERS or not (recurring or settings or half_words):
        raise _stray(name, parts, "Correct or empty such cells")
    return (
        f"{name!r} mixes numbers with {brief(sorted(texts))} and is taken as unordered labels. "
        "To keep the order, declare it as an Ordinal in infer_domain's overrides, or empty "
        "the cells that hold words."
    )


def _stray(name: str, parts: Sequence[Contents], remedy: str) -> DomainError:
    strays = [np.flatnonzero(np.abs(part.numbers) > MAX_MAGNITUDE) for part in parts]
    at = next(at for at, rows in enumerate(strays) if len(rows))
    row, others = int(strays[at][0]), sum(map(len, strays)) - 1
    cell = parts[at].column.cell(row)
    return _refusal(
        name,
        f"holds {'dates' if any(part.times for part in parts) else 'numbers'}, but ",
        Row(row, at if len(parts) > 1 else None),
        f" is {brief(cell)}"
        + (", too large to be held exactly" if type(cell) is int else "")
        + (f", beyond {MAX_MAGNITUDE}" if type(cell) is float and math.isfinite(cell) else "")
        + (f" (and {others} more)" if others else ""),
        remedy=f"{remedy}, declare the column as Ordinal or Categorical in overrides",
    )


def _levels(name: str, parts: Sequence[Contents]) -> list[Any]:
    tables = [[label for label, _ in part.tally] for part in parts]
    every = [label for labels in tables for label in labels]
    if odd := sorted({type(label).__name__ for label in every if not is_level(label)}):
        raise _refusal(
            name, f"holds cells of type {odd[0]}", remedy="Turn them into numbers or text"
        )
    if every and all(
        type(label) is bool or str(label).strip().lower() in ("true", "false") for label in every
    ):
        return [False, True]
    levels = every
    # A reader gives a whole column one type, so one table may hold as "1" what another holds as 1.
    # In a column that mixes types, the types were chosen, and these are two levels.
    if all(len({_level_order(label)[0] for label in labels}) <= 1 for labels in tables):
        levels = []
        for labels in sorted(filter(None, tables), key=lambda t: -_level_order(t[0])[0]):
            known = LevelIndex(levels)
            levels = levels + [label for label in labels if known.find(label) is None]
    return sorted({level_key(level): level for level in levels}.values(), key=_level_order)


def _refuse_quantities_as_text(name: str, parts: Sequence[Contents]) -> None:
    """Refuse dates and formatted numbers, which as labels would lose their order unnoticed."""
    words = [word for part in parts for word, _ in part.words]
    for what, pattern in (
        ("dates", _DATE),
        ("durations", _DURATION),
        ("formatted numbers", _FORMATTED),
    ):
        found = [word for word in words if type(word) is str and pattern.fullmatch(word.strip())]
        if 2 * len(found) > len(words):
            if pattern is _DATE and any(part.times for part in parts):
                raise _stray(name, parts, "Write such cells as valid ISO dates")
            raise _refusal(
                name,
                f"holds {what} as text, such as {brief(min(found))}",
                remedy="Convert it, declare it as Categorical in overrides",
            )


def _level_order(level: Any) -> tuple[int, Any]:
    return (2 if type(level) is str else 1 if type(level) is bool else 0), level
