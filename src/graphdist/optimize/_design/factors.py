"""Find the variables that make an architecture, and the classes of their values.

A *factor* is a column with increasing *edges*. A value's class is the number of edges at or below
it, and an empty cell has the class after the last. So each level is a class, a number has one
between each two thresholds that rules test, and without edges only inclusion counts.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError
from graphdist.domain import Domain, Variable
from graphdist.domain.binding import MIRRORED
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.graph import RoleGraph

#: A number that others depend on has a class for each value, if it has no more than this.
_FEW_VALUES = 16
#: Labels beyond this many are spread like numbers, unless they decide others or `cover` asks.
_MANY_LABELS = 1_000
_MAX_COVERED_VALUES = 100_000
_NO_EDGES = np.empty(0)


class Factors:
    """The factors of a domain, and those among them whose combinations are to be covered."""

    def __init__(self, domain: Domain, cover: Collection[int] | None, tested: set[int]) -> None:
        self._domain = domain
        graph = domain._graph
        self.edges: dict[int, Floats] = {}
        #: The factors whose classes are single values.
        self.exact: set[int] = set()
        deciding = {parent for parents in graph.parents for parent in parents}
        thresholds = edges_in(graph, (rule.tree for own in graph.rules for rule in own.all()))

        covered = set()
        for column in graph.order:
            variable = graph.variables[column]
            is_label = not variable.is_ordered and len(variable.levels) <= _MANY_LABELS
            is_read = column in deciding or column in tested
            if cover is not None and column in cover:
                self._list_values(column, _MAX_COVERED_VALUES)
            elif is_label or is_read:
                self._list_values(column, _FEW_VALUES if variable.is_numeric else math.inf)
            if column not in self.exact and column in thresholds:
                self.edges[column] = thresholds[column]
            when = graph.rules[column].when
            is_left_open = when is not None and not self.exact.issuperset(when.columns)
            if may_be_empty(variable) or is_left_open:
                self.edges.setdefault(column, _NO_EDGES)
                covered.add(column)
            elif column in self.edges and (is_label or column in deciding):
                covered.add(column)
        #: The columns whose classes make an architecture.
        self.cover = covered if cover is None else self._named(cover)

    def _named(self, cover: Collection[int]) -> set[int]:
        """Return the named columns, and for each wide number, those that it includes or not."""
        graph = self._domain._graph
        covered = set()
        for column in cover:
            found = {column} & self.edges.keys()
            if column not in self.exact:
                whens = ((child, graph.rules[child].when) for child in self.edges)
                found |= {child for child, when in whens if when and column in when.columns}
            if not found:
                name = graph.variables[column].name
                raise DomainError(
                    f"cover names {name!r}, which has more than {_MAX_COVERED_VALUES:,} values.",
                    column=name,
                    fix="Leave it out, since numbers are spread anyway, or give it a step.",
                )
            covered |= found
        return covered

    def _list_values(self, column: int, most: float) -> None:
        """Give each value a class of its own, if there are no more than `most`."""
        variable = self._domain.variables[column]
        has_fixed_step = not any(
            isinstance(part, str) for part in (variable.step, *variable.bounds)
        )
        step = variable.step if has_fixed_step else None
        if step is None and not variable.is_whole:
            return
        low, high = self._domain._range_of(column)
        step = float(step or 1)
        if (high - low) / step < most:
            halfway = low + step * (np.arange(round((high - low) / step)) + 0.5)
            self.edges[column] = np.ceil(halfway) if variable.is_whole else halfway
            self.exact.add(column)


def may_be_empty(variable: Variable) -> bool:
    """Say whether a design chooses between a value and none."""
    return variable.optional and variable.unknown is None


def edges_in(graph: RoleGraph, trees: Iterable[Node]) -> dict[int, Floats]:
    """Return, by column, the edges at which some comparison with a constant turns."""
    found: dict[int, set[float]] = {}
    for tree in {id(tree): tree for tree in trees}.values():
        for column, symbol, number in _comparisons(tree):
            edges = found.setdefault(column, set())
            is_whole = graph.variables[column].is_whole
            if symbol not in (">", "<="):
                edges.add(np.ceil(number) if is_whole else number)
            if symbol not in ("<", ">="):
                edges.add(np.floor(number) + 1 if is_whole else math.nextafter(number, math.inf))
    return {column: np.array(sorted(edges)) for column, edges in found.items()}


def _comparisons(node: Node) -> Iterator[tuple[int, str, float]]:
    first = node.args[0] if node.args else node
    if node.op == "compare":
        left, right = node.args
        if (left.op, right.op) == ("column", "constant"):
            yield left.data, node.data, right.data
        elif (left.op, right.op) == ("constant", "column"):
            yield right.data, MIRRORED[node.data], left.data
    elif node.op in ("in", "not in") and first.op == "column":
        yield from ((first.data, "==", number) for number in node.data)
    elif node.op == "truth" and first.op == "column":
        yield first.data, "==", 0.0
    for operand in node.args:
        yield from _comparisons(operand)


def with_ancestors(graph: RoleGraph, columns: Iterable[int]) -> set[int]:
    """Return some columns and all that they depend on."""
    found = set(columns)
    for column in reversed(graph.order):
        if column in found:
            found.update(graph.parents[column])
    return found


def by_importance(graph: RoleGraph, first: set[int], tested: set[int]) -> list[int]:
    """Return the columns, parents first: those of `first`, and those that decide most, early."""
    children: list[list[int]] = [[] for _ in graph.variables]
    # Descendants count once for each way to them, which is close enough and takes linear time.
    below = [0.0] * len(children)
    for column in reversed(graph.order):
        for parent in graph.parents[column]:
            children[parent].append(column)
            below[parent] += 1 + below[column]

    def priority(column: int) -> tuple[bool, float, bool, int]:
        return column not in first, -below[column], column not in tested, column

    waiting = [len(parents) for parents in graph.parents]
    ready = sorted(priority(column) for column, count in enumerate(waiting) if not count)
    order = []
    while ready:
        order.append(heapq.heappop(ready)[-1])
        for child in children[order[-1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, priority(child))
    return order
