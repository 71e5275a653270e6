"""Tie a parsed formula to variables, so that only numbers and level positions remain.

A bound tree is either a *number*, which is NaN where it is undefined, or a *test*:

    numbers  constant, column, lookup, count, arithmetic, if, min, max, sum, abs
    tests    truth, included, member, compare, in, not in, and, or, not
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import is_missing_word, is_none_text
from graphdist._tables.levels import Level, label_code
from graphdist._tables.quantities import read_number
from graphdist.domain.formulas.evaluation import Lookup, Member
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.variables import Variable

MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TESTS = frozenset({"included", "compare", "in", "not in", "and", "or", "not"})


class Binder:
    """Binds the formulas of one domain."""

    def __init__(self, variables: Sequence[Variable], positions: Mapping[str, int]) -> None:
        self.variables = variables
        self.positions = positions
        # These take a pass over the levels, which a formula may ask for thousands of times.
        self._lookups: dict[tuple[str, str], Node] = {}
        self._increasing: dict[str, bool] = {}
        self._scales: dict[str, int] = {}
        self._scale_numbers: dict[tuple[Hashable, ...], int] = {}

    def test(self, node: Node) -> Node:
        """Return the node as something true or false."""
        match node.op:
            case "and" | "or" | "not":
                return Node(node.op, tuple(map(self.test, node.args)))
            case "included":
                return Node("included", data=self.positions[node.args[0].data])
            case "in" | "not in":
                return self._membership(node.args[0], node.data, node.op == "not in")
            case "compare":
                return self._comparison(node.args[0], node.data, node.args[1])
        return Node("truth", (self.number(node),))

    def number(self, node: Node) -> Node:
        """Return the node as a number."""
        if node.op in _TESTS:
            return Node("count", (self.test(node),))
        if node.op == "literal":
            if not isinstance(node.data, int | float):
                raise DomainError(
                    f"{brief(node.data)} stands where a number is needed; a level can only be "
                    "compared with an Ordinal or a Categorical."
                )
            return Node("constant", data=np.float64(node.data))
        if node.op == "name":
            if variable := self._discrete(node):
                return self._lookup(variable, "value", _values)
            return Node("column", data=self.positions[node.data])
        if node.op == "if":
            last = len(node.args) - 1
            parts = (
                self.number(part) if at % 2 or at == last else self.test(part)
                for at, part in enumerate(node.args)
            )
            return Node("if", tuple(parts))
        return Node(node.op, tuple(map(self.number, node.args)), node.data)

    def _discrete(self, node: Node) -> Variable | None:
        """Return the variable that a node names, if it has levels."""
        if node.op != "name":
            return None
        variable = self.variables[self.positions[node.data]]
        return None if variable.is_numeric else variable

    def _lookup(
        self,
        variable: Variable,
        purpose: str,
        numbers: Callable[[Variable], Iterable[float]],
    ) -> Node:
        key = variable.name, purpose
        if key not in self._lookups:
            table = np.array([*numbers(variable), math.nan], dtype=np.float64)
            lookup = Lookup(self.positions[variable.name], table, purpose == "label")
            self._lookups[key] = Node("lookup", data=lookup)
        return self._lookups[key]

    def _rank(self, variable: Variable) -> Node:
        return self._lookup(variable, "rank", lambda ordinal: range(len(ordinal.levels)))

    def _membership(self, subject: Node, literals: Sequence[Level], negated: bool) -> Node:
        if variable := self._discrete(subject):
            codes = tuple(sorted({_code(variable, literal) for literal in literals}))
            return Node("member", data=Member(self.positions[variable.name], codes, negated))
        numbers = [self.number(Node("literal", data=literal)).data for literal in literals]
        return Node("not in" if negated else "in", (self.number(subject),), np.unique(numbers))

    def _comparison(self, left: Node, symbol: str, right: Node) -> Node:
        if left.op == "literal":
            left, symbol, right = right, MIRRORED[symbol], left
        first, second = self._discrete(left), self._discrete(right)
        equality = symbol in ("==", "!=")
        if first and right.op == "literal":
            if equality:
                return self._membership(left, [right.data], symbol == "!=")
            if first.is_ordered and not self._is_threshold(first, right.data):
                rank = Node("constant", data=np.float64(_code(first, right.data)))
                return Node("compare", (self._rank(first), rank), symbol)
            if isinstance(right.data, str):
                raise DomainError(f"{first.name!r} has no order; declare it as an Ordinal.")
        elif first and second and equality:
            labels = (self._lookup(variable, "label", _labels) for variable in (first, second))
            return Node("compare", tuple(labels), symbol)
        elif first and second and self._share_a_scale(first, second):
            return Node("compare", (self._rank(first), self._rank(second)), symbol)
        return Node("compare", (self.number(left), self.number(right)), symbol)

    def _share_a_scale(self, first: Variable, second: Variable) -> bool:
        """Say whether two variables have the same ordered levels."""
        if not (first.is_ordered and second.is_ordered):
            return False
        for variable in (first, second):
            if variable.name not in self._scales:
                known = self._scale_numbers
                levels = tuple(variable.index.exact)
                self._scales[variable.name] = known.setdefault(levels, len(known))
        return self._scales[first.name] == self._scales[second.name]

    def _is_threshold(self, variable: Variable, literal: Level) -> bool:
        """Say whether a number falls between increasing levels, where rank and value agree."""
        if not isinstance(literal, int | float) or variable.index.find(literal) is not None:
            return False
        if variable.name not in self._increasing:
            levels: Sequence[Any] = variable.levels
            numeric = all(isinstance(level, int | float) for level in levels)
            self._increasing[variable.name] = numeric and all(a < b for a, b in pairwise(levels))
        return self._increasing[variable.name]


def _code(variable: Variable, literal: Level) -> int:
    code = variable.index.find(literal)
    if code is None:
        raise DomainError(
            f"{brief(literal)} is not a level of {variable.name!r}, whose levels are "
            f"{brief(list(variable.levels))}.{suggestion(literal, variable.levels)}"
        )
    return code


def _values(variable: Variable) -> list[float]:
    values = []
    for level in variable.levels:
        value = float(level) if isinstance(level, int | float) else read_number(level)
        is_gap = is_none_text(level) or is_missing_word(level)
        if isinstance(level, str | tuple) and not math.isfinite(value) and not is_gap:
            raise DomainError(
                f"{variable.name!r} is used as a number, but has the level {brief(level)}. "
                "Compare it with one of its levels instead."
            )
        values.append(value)
    return values


def _labels(variable: Variable) -> list[float]:
    codes = [label_code(level) for level in variable.levels]
    # Where 1 and "1" are both declared, the text is a label of its own.
    typed = {
        code for code, level in zip(codes, variable.levels, strict=True) if type(level) is not str
    }
    return [
        -code if type(level) is str and code in typed else code
        for code, level in zip(codes, variable.levels, strict=True)
    ]
