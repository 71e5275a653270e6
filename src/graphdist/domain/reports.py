"""Put faults into words: the row, the variable, the value, the rule and the option that fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Call, Message, Option, Part, Row, brief, suggestion
from graphdist._tables import spellings
from graphdist._tables.cells import MAX_INTEGER, MAX_MAGNITUDE, parse_number, plain
from graphdist._tables.quantities import read_number, read_quantities
from graphdist.domain.graph import RoleGraph, Rule
from graphdist.domain.sets import LevelSet, interval_text, number_text
from graphdist.domain.validation import Fault, Faults

_NOT_STRICT = Message(
    "To accept values beyond those declared, use ", Option("strict", False, of="Domain"), "."
)
_IMPUTED = Message(
    "If excluded cells hold filler values, use ", Option("imputed", True, of="Domain"), "."
)
_OPTIONAL = Message("If it may be missing, declare it with ", Option("optional", True), ".")
_INEXACT = "integers beyond 2**53 cannot be held exactly."
_MOST_SUGGESTIONS = 100  # Each one is a search.
_MOST_PARENTS_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Violation:
    """One broken rule.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    variable : str
        The variable at fault. For a forbidden combination, the first one that it names.
    message : str
        The value and the rule that it breaks.
    value : object
        The variable's cell, or None if it is empty.
    fix : Message
        What to do about it. It may be empty, and `str` gives its words.
    """

    row: int
    variable: str
    message: str
    value: object = field(default=None, compare=False)
    fix: Message = field(default=Message(), compare=False, repr=False)

    def __str__(self) -> str:
        return str(Message(Row(self.row), ": ", self.message))


class Report:
    """Describes the faults of one table. `cell(column, row)` gives a cell as it came."""

    def __init__(
        self, graph: RoleGraph, values: Floats, faults: Faults, cell: Callable[[int, int], Any]
    ) -> None:
        self.graph = graph
        self.values = values
        self.faults = faults
        self.cell = cell
        # Parents first: the first fault of a row is then the cause of the others.
        self.order = [*graph.order, *range(len(values), len(faults))]
        self._suggestions: dict[tuple[int, str], str] = {}

    def violations(self) -> list[Violation]:
        """Return every violation, by row."""
        rows, ranks = np.nonzero(self.faults[self.order].T)
        with np.errstate(all="ignore"):
            return [
                self._violation(self.order[rank], row)
                for row, rank in zip(rows.tolist(), ranks.tolist(), strict=True)
            ]

    def error(self) -> InvalidPointError:
        """Return an error that describes the first violation and counts the others."""
        row = int(self.faults.any(axis=0).argmax())
        rule = next(rule for rule in self.order if self.faults[rule, row])
        with np.errstate(all="ignore"):
            violation = self._violation(rule, row)
        total = int(np.count_nonzero(self.faults))
        alike = int(np.count_nonzero(self.faults[rule] == self.faults[rule, row]))
        fix = violation.fix
        if total > alike:
            listing = Message(Call("Domain.check"), f" lists all {total} violations.")
            fix = Message.joined(" ", [fix, listing])
        cause: list[Part] = [Row(row), ": ", violation.message]
        if fix or alike > 1:
            cause.append("\n")
        if alike == 2:
            cause.append("1 more row breaks this rule.")
        elif alike > 2:
            cause.append(f"{alike - 1} more rows break this rule.")
        return InvalidPointError(*cause, column=violation.variable, value=violation.value, fix=fix)

    def _violation(self, column: int, row: int) -> Violation:
        fault = int(self.faults[column, row])
        if fault == Fault.FORBIDDEN:
            rule = self.graph.forbidden[column - len(self.values)]
            first = rule.columns[0]
            message = f"the point is forbidden{self._because('forbidden', rule, row)}."
            return Violation(
                row, self.graph.variables[first].name, message, self._value(first, row)
            )
        variable = self.graph.variables[column]
        if fault == Fault.MISSING:
            reason, fix = self._missing(column, row)
        elif fault == Fault.EXCLUDED:
            condition = self._because("when", self.graph.rules[column].when, row)
            reason, fix = f"it is excluded there{condition}.", _IMPUTED
        elif variable.is_numeric:
            reason, fix = self._bad_number(column, row)
        else:
            reason, fix = self._bad_level(column, row)
        message = f"{variable.name!r} is {self._shown(column, row)}, but {reason}"
        return Violation(row, variable.name, message, self._value(column, row), Message(fix))

    def _missing(self, column: int, row: int) -> tuple[str, Part]:
        condition = self._because("when", self.graph.rules[column].when, row)
        reason = f"it is included there{condition}." if condition else "it is always included."
        levels = self.graph.variables[column].index.exact
        lost = [word for word in (spellings.NONE, *spellings.MISSING) if word in levels]
        if not lost:
            return reason, _OPTIONAL
        pandas = f" pandas reads the level {lost[0]!r} as NaN unless keep_default_na=False."
        return reason, Message(_OPTIONAL, pandas)

    def _bad_number(self, column: int, row: int) -> tuple[str, Part]:
        variable, value = self.graph.variables[column], float(self.values[column, row])
        if math.isinf(value):
            return _why_unreadable(plain(self.cell(column, row))), ""
        if abs(value) > MAX_MAGNITUDE:
            return f"the limit on magnitudes is {MAX_MAGNITUDE}.", ""
        if variable.log and value <= 0:
            return "it must be positive, since it has log=True.", ""
        if variable.is_whole and not value.is_integer():
            return "it must be a whole number.", _NOT_STRICT
        if variable.is_whole and abs(value) > MAX_INTEGER:
            return _INEXACT, ""
        return self._out_of_range(column, row)

    def _out_of_range(self, column: int, row: int) -> tuple[str, Part]:
        variable, rules = self.graph.variables[column], self.graph.rules[column]
        value, point = self.values[column, row], self.values[:, row, None]
        low, high = (np.ravel(bound)[0] for bound in self.graph.bounds(column, point))
        if math.isnan(high) or value > low:
            side, rule = "high", rules.high
        else:
            side, rule = "low", rules.low
        because = self._because(side, rule, row) if rule.columns else ""
        if math.isnan(low) or math.isnan(high):
            fix = "Guard the formula with included(...), or use sum, min or max."
            return f"its bound is undefined there{because}.", fix
        grid = self.graph.grid(column, point)
        if low <= value <= high and not grid.holds(value).all():
            step = number_text(np.ravel(grid.step)[0])
            return f"it must be {number_text(low)} plus a multiple of {step}.", _NOT_STRICT
        ends = number_text(low), number_text(high)
        interval = interval_text(*ends, variable.is_whole, variable.closed)
        return f"it must be in {interval}{because}.", _NOT_STRICT

    def _bad_level(self, column: int, row: int) -> tuple[str, Part]:
        levels, code = self.graph.variables[column].levels, self.values[column, row]
        if math.isfinite(code):
            because = self._because("allowed", self.graph.rules[column].allowed[int(code)], row)
            return f"that level is not allowed there{because}.", _NOT_STRICT
        cell = plain(self.cell(column, row))
        key = column, brief(cell)
        if key not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            self._suggestions[key] = suggestion(cell, levels)
        hint = self._suggestions.get(key, "")
        return f"its levels are {LevelSet(tuple(levels))}.{hint}", _NOT_STRICT

    def _because(self, purpose: str, rule: Rule | None, row: int) -> str:
        if rule is None:
            return ""
        facts = [
            f"{self.graph.variables[parent].name} is {self._shown(parent, row)}"
            for parent in rule.columns[:_MOST_PARENTS_SHOWN]
        ]
        state = f", and {', '.join(facts)}" if facts else ""
        return f" ({purpose}={brief(rule.text)}{state})"

    def _value(self, column: int, row: int) -> object:
        variable, value = self.graph.variables[column], float(self.values[column, row])
        if math.isnan(value):
            return None
        is_read = math.isfinite(value) if variable.is_numeric else value < len(variable.levels)
        return variable.cell(value, {}) if is_read else plain(self.cell(column, row))

    def _shown(self, column: int, row: int) -> str:
        value = self.values[column, row]
        if math.isnan(value):
            return "empty"
        if self.graph.variables[column].is_numeric and math.isfinite(value):
            return number_text(value)
        return brief(self._value(column, row))


def _why_unreadable(cell: Any) -> str:
    """Say why a plain cell is no value of a numeric variable."""
    if ambiguity := read_quantities([cell]).ambiguous:
        return f"that {ambiguity[0]}."
    if math.isfinite(read_number(cell)):
        return "the other cells of its column leave in doubt how to read that."
    number = parse_number(cell) if isinstance(cell, str) else cell
    if isinstance(number, int):
        return _INEXACT
    return "it must be a finite number." if isinstance(number, float) else "it must be a number."
