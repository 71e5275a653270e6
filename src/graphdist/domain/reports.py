"""Put faults into words: the row, the variable, the value, the rule and the option that fits."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import MAX_INTEGER, MAX_MAGNITUDE, parse_number, plain
from graphdist.domain.graph import RoleGraph
from graphdist.domain.sets import LevelSet, interval_text, number_text
from graphdist.domain.validation import Fault, Faults
from graphdist.domain.variables import Categorical, Integer, Ordinal, Real

_NOT_STRICT = "To accept values beyond those declared, use Domain(..., strict=False)."
_MISSING_TEXTS = ("None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN")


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
    """

    row: int
    variable: str
    message: str

    def __str__(self) -> str:
        return f"row {self.row}: {self.message}"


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
                self._describe(self.order[rank], row)[0]
                for row, rank in zip(rows.tolist(), ranks.tolist(), strict=True)
            ]

    def error(self) -> InvalidPointError:
        """Return an error that describes the first violation and counts the others."""
        row = int(self.faults.any(axis=0).argmax())
        rule = next(rule for rule in self.order if self.faults[rule, row])
        with np.errstate(all="ignore"):
            violation, advice = self._describe(rule, row)
        alike = int(np.count_nonzero(self.faults[rule] == self.faults[rule, row]))
        others = int(np.count_nonzero(self.faults)) - alike
        notes = []
        if alike > 1:
            notes.append(
                f"{alike - 1} more {'row breaks' if alike == 2 else 'rows break'} this rule."
            )
        if advice:
            notes.append(advice)
        if others:
            notes.append(f"Domain.check lists all {alike + others} violations.")
        return InvalidPointError(f"{violation}\n{' '.join(notes)}".rstrip())

    def _describe(self, column: int, row: int) -> tuple[Violation, str]:
        fault = int(self.faults[column, row])
        if fault == Fault.FORBIDDEN:
            rule = self.graph.forbidden[column - len(self.values)]
            message = f"the point is forbidden{self._because('forbidden', rule, row)}."
            return Violation(row, self.graph.variables[rule.columns[0]].name, message), ""
        variable = self.graph.variables[column]
        condition = self._because("when", self.graph.rules[column].when, row)
        if fault == Fault.MISSING:
            reason = f"it is included there{condition}." if condition else "it is always included."
            advice = "If it may be missing, declare it with optional=True."
            if lost := [text for text in _MISSING_TEXTS if text in getattr(variable, "levels", ())]:
                advice += (
                    f" pandas reads the level {lost[0]!r} as NaN unless keep_default_na=False."
                )
        elif fault == Fault.EXCLUDED:
            reason = f"it is excluded there{condition}."
            advice = "If excluded cells hold filler values, use Domain(..., imputed=True)."
        elif isinstance(variable, Real | Integer):
            reason, advice = self._bad_number(variable, column, row)
        else:
            reason, advice = self._bad_level(variable, column, row)
        message = f"{variable.name!r} is {self._shown(column, row)}, but {reason}"
        return Violation(row, variable.name, message), advice

    def _bad_number(self, variable: Real | Integer, column: int, row: int) -> tuple[str, str]:
        value = float(self.values[column, row])
        integer = isinstance(variable, Integer)
        inexact = "integers beyond 2**53 cannot be held exactly."
        if math.isinf(value):
            cell = plain(self.cell(column, row))
            number = parse_number(cell) if isinstance(cell, str) else cell
            if isinstance(number, int):
                return inexact, ""
            return f"it must be a {'finite ' * isinstance(number, float)}number.", ""
        if abs(value) > MAX_MAGNITUDE:
            return f"the limit on magnitudes is {MAX_MAGNITUDE}.", ""
        if variable.log and value <= 0:
            return "it must be positive, since it has log=True.", ""
        if integer and not value.is_integer():
            return "it must be a whole number.", _NOT_STRICT
        if integer and abs(value) > MAX_INTEGER:
            return inexact, ""
        rules = self.graph.rules[column]
        low, high = (np.ravel(b)[0] for b in self.graph.bounds(column, self.values[:, row, None]))
        side, rule = ("low", rules.low) if not value > low else ("high", rules.high)
        if math.isnan(high):
            side, rule = "high", rules.high
        because = self._because(side, rule, row) if rule and rule.columns else ""
        if math.isnan(low) or math.isnan(high):
            advice = "Guard the formula with included(...), or use sum, min or max."
            return f"its bound is undefined there{because}.", advice
        closed = variable.closed if isinstance(variable, Real) else "both"
        interval = interval_text(number_text(low), number_text(high), integer, closed)
        return f"it must be in {interval}{because}.", _NOT_STRICT

    def _bad_level(self, variable: Ordinal | Categorical, column: int, row: int) -> tuple[str, str]:
        code = self.values[column, row]
        if math.isfinite(code):
            because = self._because("allowed", self.graph.rules[column].allowed[int(code)], row)
            return f"that level is not allowed there{because}.", _NOT_STRICT
        cell = plain(self.cell(column, row))
        key = column, brief(cell)
        if key not in self._suggestions and len(self._suggestions) < 100:  # Each one is a search.
            self._suggestions[key] = suggestion(cell, variable.levels)
        reason = f"its levels are {LevelSet(tuple(variable.levels))}."
        advice = _NOT_STRICT if isinstance(cell, str | int | float) else ""
        return reason + self._suggestions.get(key, ""), advice

    def _because(self, purpose: str, rule: Any, row: int) -> str:
        if rule is None:
            return ""
        return f" ({purpose}={brief(rule.text)}{self._state(rule.columns[:8], row)})"

    def _state(self, columns: Iterable[int], row: int) -> str:
        facts = [f"{self.graph.variables[c].name} is {self._shown(c, row)}" for c in columns]
        return ", and " + ", ".join(facts) if facts else ""

    def _shown(self, column: int, row: int) -> str:
        variable, value = self.graph.variables[column], float(self.values[column, row])
        if math.isnan(value):
            return "empty"
        if isinstance(variable, Real | Integer):
            if math.isfinite(value):
                return number_text(value)
        elif 0 <= value < len(variable.levels):
            return brief(variable.levels[int(value)])
        return brief(plain(self.cell(column, row)))
