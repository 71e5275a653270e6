"""Find the cells that break a domain's rules, a block of rows at a time."""

import enum
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats
from graphdist._tables.cells import MAX_INTEGER, MAX_MAGNITUDE, is_empty
from graphdist.domain.formulas.evaluation import evaluate, rounding_error
from graphdist.domain.graph import RoleGraph, Rule
from graphdist.domain.variables import Integer, Real, Variable

Faults = NDArray[np.uint8]

_BLOCK_CELLS = 2**19


class Fault(enum.IntEnum):
    """What is wrong with a cell; 0 is nothing."""

    MISSING = 1
    EXCLUDED = 2
    VALUE = 3
    FORBIDDEN = 4


def fixed_limits(variable: Variable, strict: bool) -> tuple[float, float]:
    """Return the least and the greatest value that a variable takes whatever its parents are."""
    if not isinstance(variable, Real | Integer):
        return 0.0, MAX_MAGNITUDE
    high = float(MAX_INTEGER) if strict and isinstance(variable, Integer) else MAX_MAGNITUDE
    low = math.ulp(0.0) if variable.log else -high
    open_low, open_high = open_ends(variable)
    if strict and not isinstance(variable.low, str):
        low = max(low, math.nextafter(variable.low, math.inf) if open_low else variable.low)
    if strict and not isinstance(variable.high, str):
        high = min(high, math.nextafter(variable.high, -math.inf) if open_high else variable.high)
    return low, high


def open_ends(variable: Variable) -> tuple[bool, bool]:
    """Say whether the lower bound, and the upper one, are left out."""
    closed = variable.closed if isinstance(variable, Real) else "both"
    return closed in ("right", "neither"), closed in ("left", "neither")


class Validator:
    """A domain's rules, laid out so that most are checked for all variables in one step.

    `any_sign` lists the log variables that take values with no logarithm.
    """

    def __init__(
        self, graph: RoleGraph, *, imputed: bool, strict: bool, any_sign: Sequence[int]
    ) -> None:
        self.graph = graph
        self.imputed = imputed
        self.strict = strict
        variables = graph.variables
        limits = np.array([fixed_limits(variable, strict) for variable in variables], dtype=float)
        limits[list(any_sign), 0] = -MAX_MAGNITUDE
        self.low, self.high = limits[:, :1], limits[:, 1:]
        self.required = np.array([[strict and not variable.optional] for variable in variables])
        self.integers = np.flatnonzero([strict and isinstance(v, Integer) for v in variables])

        # Levels such as None, which mean "excluded" where their variable is.
        self.blank_levels = {
            column: codes
            for column, variable in enumerate(variables)
            if variable.when
            and (codes := [c for c, v in enumerate(getattr(variable, "levels", ())) if is_empty(v)])
        }

        # Each distinct condition that matters once, parents first, with the variables it governs.
        governed: dict[str, tuple[Rule, list[int]]] = {}
        for column in graph.order:
            when = graph.rules[column].when
            if when and (strict or imputed or column in self.blank_levels):
                governed.setdefault(when.text, (when, []))[1].append(column)
        self.conditions = list(governed.values())
        self.condition_of = np.zeros(len(variables), dtype=np.intp)
        for number, (_, columns) in enumerate(self.conditions, 1):
            self.condition_of[columns] = number

        self.formula_bounds = [
            (column, rule, upper)
            for column, rules in enumerate(graph.rules)
            for upper, rule in ((False, rules.low), (True, rules.high))
            if strict and rule and rule.tree.op != "constant"
        ]
        self.allowed = [
            (column, code, rule)
            for column, rules in enumerate(graph.rules)
            for code, rule in rules.allowed.items()
            if strict
        ]

    def faults(self, values: Floats) -> Faults | None:
        """Return None if all is well, or else a `Fault` for each rule and point.

        `values` has a row per variable; so has the result, and then one per forbidden formula.
        Cells that the domain ignores become NaN in place.
        """
        count = values.shape[1]
        step = max(2048, _BLOCK_CELLS // len(values))
        faults = None
        with np.errstate(all="ignore"):
            for start in range(0, count, step):
                found = self._block_faults(values[:, start : start + step])
                if found is not None:
                    if faults is None:
                        faults = np.zeros((len(found), count), dtype=np.uint8)
                    faults[:, start : start + step] = found
        return faults

    def _block_faults(self, values: Floats) -> Faults | None:
        included = self._included(values)
        empty = np.isnan(values)
        fits = values >= self.low
        fits &= values <= self.high
        if len(self.integers):
            whole = values[self.integers]
            fits[self.integers] &= whole == np.floor(whole)
        results: dict[int, Any] = {}

        def result(rule: Rule) -> Any:
            if id(rule) not in results:
                results[id(rule)] = evaluate(rule.tree, values)
            return results[id(rule)]

        for column, rule, upper in self.formula_bounds:
            fits[column] &= self._within(column, rule, upper, result(rule), values)
        for column, code, rule in self.allowed:
            fits[column] &= (values[column] != code) | result(rule)
        good = (fits & included) | (empty & ~(included & self.required))
        forbidden = [result(rule) for rule in self.graph.forbidden]
        if good.all() and not (forbidden and np.any(forbidden)):
            return None

        faults = np.zeros((len(values) + len(forbidden), values.shape[1]), dtype=np.uint8)
        cells = faults[: len(values)]
        cells[~good] = Fault.VALUE
        cells[~good & empty] = Fault.MISSING
        cells[~good & ~included] = Fault.EXCLUDED
        for at, holds in enumerate(forbidden, len(values)):
            faults[at, holds] = Fault.FORBIDDEN
        # What follows from a parent that could not be read is not the child's fault.
        unreadable = np.isinf(values)
        for at in np.flatnonzero(faults.any(axis=1)).tolist():
            is_cell = at < len(values)
            rule_columns = (
                self.graph.parents[at]
                if is_cell
                else self.graph.forbidden[at - len(values)].columns
            )
            excused = unreadable[list(rule_columns)].any(axis=0)
            faults[at, excused & ~unreadable[at] if is_cell else excused] = 0
        return faults

    def _included(self, values: Floats) -> Any:
        holds = np.empty((len(self.conditions) + 1, values.shape[1]), dtype=bool)
        holds[0] = True
        for number, (rule, columns) in enumerate(self.conditions, 1):
            holds[number] = evaluate(rule.tree, values)
            for column in columns if self.imputed or self.blank_levels else ():
                if self.imputed:
                    np.putmask(values[column], ~holds[number], np.nan)
                elif codes := self.blank_levels.get(column):
                    values[column, ~holds[number] & np.isin(values[column], codes)] = np.nan
        if not self.strict:  # A cell that is still filled counts as included.
            holds[:] = True
        return holds[self.condition_of]

    def _within(self, column: int, rule: Rule, upper: bool, bound: Any, values: Floats) -> Any:
        variable, cells = self.graph.variables[column], values[column]
        if open_ends(variable)[upper]:
            return cells < bound if upper else cells > bound
        within = cells <= bound if upper else cells >= bound
        beyond = cells > bound if upper else cells < bound
        if beyond.any():
            rows = np.flatnonzero(beyond)
            near = values[:, rows]
            if isinstance(variable, Integer):
                bound, slack = self.graph.bounds(column, near)[upper], 0.0
            else:
                bound, slack = evaluate(rule.tree, near), rounding_error(rule.tree, near)
            within[rows] = cells[rows] <= bound + slack if upper else cells[rows] >= bound - slack
        return within
