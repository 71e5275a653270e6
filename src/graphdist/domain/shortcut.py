"""Pass one valid point quickly, where setting up arrays would cost more than the checks.

Only the filled cells are visited, and a formula's result is remembered for the values that it
read. This never refuses a point: whatever it cannot pass goes on to the `Validator`.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.graph import Rule
from graphdist.domain.validation import Validator, open_ends
from graphdist.domain.variables import Integer

_MOST_REMEMBERED = 2**16  # Counted in the values of the keys.


class Shortcut:
    """The rules of a `Validator`, arranged by the column that makes each one matter."""

    def __init__(self, validator: Validator) -> None:
        graph = validator.graph
        self.strict = validator.strict
        self.forbidden = graph.forbidden
        self.remembered: dict[tuple[Any, ...], Any] = {}
        self.room = _MOST_REMEMBERED

        bounds = defaultdict(list)
        allowed: dict[int, dict[float, Rule]] = defaultdict(dict)
        for column, rule, upper in validator.formula_bounds:
            closed = not open_ends(graph.variables[column])[upper]
            bounds[column].append((rule, 1 if upper else -1, closed))
        for column, code, rule in validator.allowed:
            allowed[column][code] = rule
        required = validator.required[:, 0].tolist()
        self.columns = [
            (
                float(validator.low[column, 0]),
                float(validator.high[column, 0]),
                self.strict and isinstance(variable, Integer),
                required[column],
                graph.rules[column].when if validator.condition_of[column] else None,
                bounds.get(column, ()),
                allowed.get(column),
            )
            for column, variable in enumerate(graph.variables)
        ]

        # How many cells must be filled if all are empty, and how each condition changes that.
        self.due = sum(required[c] for c in np.flatnonzero(validator.condition_of == 0).tolist())
        self.conditions: list[tuple[Rule, bool, int]] = []
        self.readers: dict[int, list[int]] = {}
        nothing = np.full(len(required), math.nan)
        for rule, columns in validator.conditions if self.strict else ():
            at_rest = self._evaluate(rule, nothing)
            count = sum(required[column] for column in columns)
            self.due += at_rest * count
            for column in rule.columns:
                self.readers.setdefault(column, []).append(len(self.conditions))
            self.conditions.append((rule, at_rest, count))

    def passes(self, point: Floats) -> bool:
        """Say whether a point's values are plainly valid, with no cell to be ignored."""
        (filled,) = (point == point).nonzero()
        cells = dict(zip(filled.tolist(), point[filled].tolist(), strict=False))
        if any(not value and math.copysign(1, value) < 0 for value in cells.values()):
            return False  # As keys, 0.0 and -0.0 are one, but 1 / x tells them apart.
        read, remembered, readers = cells.get, self.remembered, self.readers

        def result(rule: Rule) -> Any:
            columns = rule.columns
            key = (
                (id(rule), read(columns[0]))
                if len(columns) == 1
                else (id(rule), *map(read, columns))
            )
            found = remembered.get(key)
            if found is None:
                found = self._evaluate(rule, point)
                self._remember(key, found)
            return found

        due = self.due
        touched: set[int] = set()
        for column, value in cells.items():
            low, high, whole, required, when, bounds, allowed = self.columns[column]
            if not low <= value <= high or (whole and value % 1) or (when and not result(when)):
                return False
            for rule, sign, closed in bounds:
                room = sign * (result(rule) - value)
                if not (room > 0 or (closed and room == 0)):
                    return False
            if allowed and value in allowed and not result(allowed[value]):
                return False
            due -= required
            if column in readers:
                touched.update(readers[column])
        for number in touched:
            rule, at_rest, count = self.conditions[number]
            due += (result(rule) - at_rest) * count
        return not due and not any(map(result, self.forbidden))

    def _remember(self, key: tuple[Any, ...], found: Any) -> None:
        self.room -= len(key)
        if self.room < 0:
            self.remembered.clear()
            self.room = _MOST_REMEMBERED
        self.remembered[key] = found

    @staticmethod
    def _evaluate(rule: Rule, point: Floats) -> Any:
        with np.errstate(all="ignore"):
            return evaluate(rule.tree, point).item()
