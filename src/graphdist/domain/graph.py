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
from graphdist.domain.formulas.binding import Binder
from graphdist.domain.formulas.evaluation import evaluate, whole_bounds
from graphdist.domain.formulas.parsing import Node, parse
from graphdist.domain.variables import Integer, Real, Variable


class Role(enum.StrEnum):
    """A variable's place in the role graph: a root, an inner node, a leaf, or on its own."""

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
    """All that decides one variable's restricted set. Level variables have no bounds."""

    when: Rule | None
    low: Rule | None
    high: Rule | None
    allowed: dict[int, Rule]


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
        self.forbidden = [self._bind("forbidden", text, self._binder.test) for text in forbidden]
        for rule in self.forbidden:
            if not rule.columns:
                raise DomainError(f"forbidden={brief(rule.text)}: it names no variable.")
        self.parents = [
            tuple(
                sorted(
                    {c for rule in (*own[:3], *own.allowed.values()) if rule for c in rule.columns}
                )
            )
            for own in self.rules
        ]
        try:
            self.order = list(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except CycleError as error:
            names = [brief(variables[column].name) for column in error.args[1]]
            path = " -> ".join(names if len(names) <= 20 else [*names[:10], "...", *names[-3:]])
            raise DomainError(f"The variables depend on each other in a cycle: {path}.") from None
        self.log_columns = np.flatnonzero(
            [isinstance(variable, Real | Integer) and variable.log for variable in variables]
        )

    def position(self, name: str) -> int:
        """Return a variable's column."""
        if name not in self.positions:
            hint = suggestion(name, self.positions)
            raise KeyError(f"The domain has no variable {brief(name)}.{hint}")
        return self.positions[name]

    def roles(self) -> dict[str, Role]:
        """Return each variable's role."""
        decreeing = {parent for parents in self.parents for parent in parents}
        table = ((Role.NEUTRAL, Role.META), (Role.DECREED, Role.META_DECREED))
        return {
            variable.name: table[bool(self.parents[column])][column in decreeing]
            for column, variable in enumerate(self.variables)
        }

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
        """Return the bounds of a numeric variable at each point, or as scalars."""
        _, low, high, _ = self.rules[column]
        assert low is not None
        assert high is not None
        bounds = evaluate(low.tree, values), evaluate(high.tree, values)
        return whole_bounds(*bounds) if isinstance(self.variables[column], Integer) else bounds

    def _rules_of(self, variable: Variable) -> Rules:
        owner = f"{type(variable).__name__} {brief(variable.name)}: "
        test, number = self._binder.test, self._binder.number
        when = None if variable.when is None else self._bind(owner + "when", variable.when, test)
        if isinstance(variable, Real | Integer):
            low, high = (
                self._bind(owner + side, bound, number)
                if isinstance(bound, str)
                else Rule(repr(bound), Node("constant", data=np.float64(bound)), ())
                for side, bound in (("low", variable.low), ("high", variable.high))
            )
            return Rules(when, low, high, {})
        allowed = {
            code: self._bind(f"{owner}allowed[{brief(variable.levels[code])}]", text, test)
            for code, text in variable.allowed_by_code
        }
        return Rules(when, None, None, allowed)

    def _bind(self, where: str, text: str, bind: Callable[[Node], Node]) -> Rule:
        key = text, bind.__name__
        if key not in self._bound:
            try:
                tree, names = parse(text)
                for name in names:
                    if name not in self.positions:
                        raise DomainError(f"{brief(name)} is not a variable.{self._hint(name)}")
                self._bound[key] = Rule(
                    text, bind(tree), tuple(map(self.positions.__getitem__, names))
                )
            except DomainError as error:
                raise DomainError(f"{where}={brief(text)}: {error}") from None
        return self._bound[key]

    def _hint(self, name: str) -> str:
        if name == "EXC":
            return " To test for exclusion, write not included(name)."
        if any(name in getattr(variable, "levels", ()) for variable in self.variables):
            return " A level is written in quotes."
        return suggestion(name, self.positions)
