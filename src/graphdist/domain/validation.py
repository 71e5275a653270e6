"""Find the cells that break a domain's rules, a block of rows at a time."""

import enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._tables.cells import MAX_MAGNITUDE, is_empty
from graphdist.domain.formulas.evaluation import evaluate, rounding_error
from graphdist.domain.graph import RoleGraph, Rule
from graphdist.domain.rounding import Twins, twins_in_formulas, twins_of_bounds

Faults = NDArray[np.uint8]

_BLOCK_CELLS = 2**19


class Fault(enum.IntEnum):
    """What is wrong with a cell; 0 is nothing."""

    MISSING = 1
    EXCLUDED = 2
    VALUE = 3
    FORBIDDEN = 4


class Validator:
    """A domain's rules, laid out so that most are checked for all variables in one step.

    `any_sign` lists the log variables that take values with no logarithm.
    """

    def __init__(self, graph: RoleGraph, *, imputed: bool, strict: bool, any_sign: Indices) -> None:
        self.graph = graph
        self.imputed = imputed
        self.strict = strict
        variables = graph.variables
        limits = np.array([variable.limits(strict) for variable in variables], dtype=float)
        limits[any_sign, 0] = -MAX_MAGNITUDE
        self.low, self.high = limits[:, :1], limits[:, 1:]
        self.required = np.array([[strict and not variable.optional] for variable in variables])
        self.integers = np.flatnonzero([strict and v.is_numeric and v.is_whole for v in variables])
        self.stepped = [at for at, rules in enumerate(graph.rules) if strict and rules.step]
        self.twins = twins_in_formulas(graph)

        # Levels such as None, which mean "excluded" where their variable is.
        self.blank_levels: dict[int, list[int]] = {}
        for column, variable in enumerate(variables):
            levels = variable.levels if variable.when else ()
            if codes := [code for code, level in enumerate(levels) if is_empty(level)]:
                self.blank_levels[column] = codes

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
            if strict and rule.tree.op != "constant"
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
        In place, cells that the domain ignores become NaN, and a number that float32 has rounded
        off a bound or a threshold is put back on it.
        """
        self.twins.restore(values)
        faults = self._faults(values)
        if faults is not None and self._twins_of_bounds.restore(values):
            return self._faults(values)
        return faults

    @cached_property
    def _twins_of_bounds(self) -> Twins:
        return twins_of_bounds(self.graph)

    def _faults(self, values: Floats) -> Faults | None:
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
        good = self._fitting(values)
        good &= included
        good |= empty & ~(included & self.required)
        forbidden = [evaluate(rule.tree, values) for rule in self.graph.forbidden]
        if good.all() and not (forbidden and np.any(forbidden)):
            return None

        faults = np.zeros((len(values) + len(forbidden), values.shape[1]), dtype=np.uint8)
        cells = faults[: len(values)]
        cells[~good] = Fault.VALUE
        cells[~good & empty] = Fault.MISSING
        cells[~good & ~included] = Fault.EXCLUDED
        for at, holds in enumerate(forbidden, len(values)):
            faults[at, holds] = Fault.FORBIDDEN
        self._excuse(faults, np.isinf(values))
        return faults

    def _excuse(self, faults: Faults, unreadable: Mask) -> None:
        """What follows from a parent that could not be read is not the child's fault."""
        variable_count = len(unreadable)
        for at in np.flatnonzero(faults.any(axis=1)).tolist():
            if at < variable_count:
                excused = unreadable[list(self.graph.parents[at])].any(axis=0) & ~unreadable[at]
            else:
                rule = self.graph.forbidden[at - variable_count]
                excused = unreadable[list(rule.columns)].any(axis=0)
            faults[at, excused] = 0

    def _included(self, values: Floats) -> Any:
        holds = np.empty((len(self.conditions) + 1, values.shape[1]), dtype=bool)
        holds[0] = True
        for number, (rule, columns) in enumerate(self.conditions, 1):
            holds[number] = evaluate(rule.tree, values)
            if self.imputed or self.blank_levels:
                self._empty_ignored_cells(values, columns, ~holds[number])
        if not self.strict:  # A cell that is still filled counts as included.
            holds[:] = True
        return holds[self.condition_of]

    def _empty_ignored_cells(self, values: Floats, columns: list[int], excluded: Mask) -> None:
        for column in columns:
            if self.imputed:
                np.putmask(values[column], excluded, np.nan)
            elif codes := self.blank_levels.get(column):
                values[column, excluded & np.isin(values[column], codes)] = np.nan

    def _fitting(self, values: Floats) -> Mask:
        """Say which cells hold a value that their variable can take there."""
        fits: Mask = values >= self.low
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
        for column in self.stepped:
            fits[column] &= self.graph.grid(column, values).holds(values[column])
        for column, code, rule in self.allowed:
            fits[column] &= (values[column] != code) | result(rule)
        return fits

    def _within(self, column: int, rule: Rule, upper: bool, bound: Any, values: Floats) -> Any:
        variable, cells = self.graph.variables[column], values[column]
        if variable.open_ends[upper]:
            return cells < bound if upper else cells > bound
        within = cells <= bound if upper else cells >= bound
        beyond = cells > bound if upper else cells < bound
        if beyond.any():
            rows = np.flatnonzero(beyond)
            near = values[:, rows]
            if variable.is_whole:
                bound, slack = self.graph.bounds(column, near)[upper], 0.0
            else:
                bound, slack = evaluate(rule.tree, near), rounding_error(rule.tree, near)
                is_twin = (cells[rows] == np.float32(bound)) & (cells[rows] % 1 != 0)
                cells[rows] = np.where(is_twin, bound, cells[rows])
            within[rows] = cells[rows] <= bound + slack if upper else cells[rows] >= bound - slack
        return within
