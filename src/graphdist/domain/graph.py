"""The role graph: who depends on whom, in what order, and by which bound formulas."""

import enum
import math
from collections.abc import Callable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist.domain.binding import Binder
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.formulas.parsing import Node, parse
from graphdist.domain.steps import Grid
from graphdist.domain.variables import Variable


class Role(enum.StrEnum):
    """A variable's place in the role graph: a root, an inner node, a leaf, or on its own.

    The four equal the strings "meta", "meta-decreed", "decreed" and "neutral", in that order.
    """

    META = "meta"
    META_DECREED = "meta-decreed"
    DECREED = "decreed"
    NEUTRAL = "neutral"

    def __repr__(self) -> str:
        return repr(self.value)


class Rule(NamedTuple):
    """A formula: its text, its bound tree, and the columns that it reads."""

    text: str
    tree: Node
    columns: tuple[int, ...]


class Rules(NamedTuple):
    """All that decides one variable's restricted set. Levels are bounded by their positions."""

    when: Rule | None
    low: Rule
    high: Rule
    step: Rule | None
    allowed: dict[int, Rule]

    def all(self) -> list[Rule]:
        rules = self.when, self.low, self.high, self.step, *self.allowed.values()
        return [rule for rule in rules if rule is not None]


class RoleGraph:
    """The variables of a domain, by column, with their arcs and their bound formulas."""

    def __init__(self, variables: Sequence[Variable], forbidden: Sequence[str]) -> None:
        self.variables = variables
        self.positions: dict[str, int] = {}
        for column, variable in enumerate(variables):
            if self.positions.setdefault(variable.name, column) != column:
                raise DomainError(f"Two variables are named {brief(variable.name)}.")
        self._binder = Binder(variables, self.positions)
        self._bound: dict[tuple[str, str], Rule] = {}
        self.rules = [self._rules_of(variable) for variable in variables]
        self.forbidden = [self.bind_test("forbidden", text) for text in forbidden]
        for rule in self.forbidden:
            if not rule.columns:
                raise DomainError(f"forbidden={brief(rule.text)}: it names no variable.")
        self.parents = [_columns_read(own.all()) for own in self.rules]
        try:
            self.order = list(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except CycleError as error:
            names = [brief(variables[column].name) for column in error.args[1]]
            path = " -> ".join(names if len(names) <= 20 else [*names[:10], "...", *names[-3:]])
            raise DomainError(f"The variables depend on each other in a cycle: {path}.") from None
        self.log_columns = np.flatnonzero([variable.log for variable in variables])

    def position(self, name: str) -> int:
        """Return a variable's column."""
        if name not in self.positions:
            hint = suggestion(name, self.positions)
            raise KeyError(f"The domain has no variable {brief(name)}.{hint}")
        return self.positions[name]

    def roles(self) -> dict[str, Role]:
        """Return each variable's role."""
        decreeing = {parent for parents in self.parents for parent in parents}
        roles = {}
        for column, variable in enumerate(self.variables):
            if self.parents[column]:
                role = Role.META_DECREED if column in decreeing else Role.DECREED
            else:
                role = Role.META if column in decreeing else Role.NEUTRAL
            roles[variable.name] = role
        return roles

    def ancestors(self, column: int, limit: float = math.inf) -> list[int]:
        """Return a variable's parents, then its other ancestors, nearest first, up to `limit`."""
        found = list(self.parents[column])
        seen = set(found)
        for ancestor in found:
            for parent in self.parents[ancestor]:
                if len(found) >= limit:
                    return found
                if parent not in seen:
                    seen.add(parent)
                    found.append(parent)
        return found

    def names(self, columns: Iterable[int]) -> tuple[str, ...]:
        """Return the names of some columns, in declaration order."""
        return tuple(self.variables[column].name for column in sorted(columns))

    def bounds(self, column: int, values: Floats) -> tuple[Any, Any]:
        """Return the least and the greatest value of a variable at each point, or as scalars."""
        rules = self.rules[column]
        low, high = evaluate(rules.low.tree, values), evaluate(rules.high.tree, values)
        return self.variables[column].tightened(low, high)

    def grid(self, column: int, values: Floats) -> Grid:
        """Return the origin and the step of a variable at each point, or as scalars."""
        rules = self.rules[column]
        if rules.step is None:
            return Grid(0.0, 0.0)
        origin, _ = self.bounds(column, values)
        return Grid(origin, evaluate(rules.step.tree, values))

    def bind_test(self, purpose: str, text: str) -> Rule:
        """Return a formula that is true or false, bound to these variables."""
        return self._bind(purpose, text, self._binder.test)

    def _rules_of(self, variable: Variable) -> Rules:
        def test(argument: str, text: str) -> Rule:
            return self.bind_test(_purpose(variable, argument), text)

        def number(argument: str, given: float | str) -> Rule:
            if isinstance(given, str):
                return self._bind(_purpose(variable, argument), given, self._binder.number)
            return Rule(repr(given), Node("constant", data=np.float64(given)), ())

        low, high = variable.bounds
        return Rules(
            when=None if variable.when is None else test("when", variable.when),
            low=number("low", low),
            high=number("high", high),
            step=None if variable.step is None else number("step", variable.step),
            allowed={
                code: test(f"allowed[{brief(variable.levels[code])}]", text)
                for code, text in variable.allowed_by_code
            },
        )

    def _bind(self, where: str, text: str, bind: Callable[[Node], Node]) -> Rule:
        key = text, bind.__name__
        if key not in self._bound:
            try:
                tree, names = parse(text)
                for name in names:
                    if name not in self.positions:
                        raise DomainError(f"{brief(name)} is not a variable.{self._hint(name)}")
                columns = tuple(self.positions[name] for name in names)
                self._bound[key] = Rule(text, bind(tree), columns)
            except DomainError as error:
                raise DomainError(f"{where}={brief(text)}: {error}") from None
        return self._bound[key]

    def _hint(self, name: str) -> str:
        if name == "EXC":
            return " To test for exclusion, write not included(name)."
        if any(name in variable.levels for variable in self.variables):
            return " A level is written in quotes."
        return suggestion(name, self.positions)


def _purpose(variable: Variable, argument: str) -> str:
    return f"{type(variable).__name__} {brief(variable.name)}: {argument}"


def _columns_read(rules: Iterable[Rule]) -> tuple[int, ...]:
    return tuple(sorted({column for rule in rules for column in rule.columns}))
