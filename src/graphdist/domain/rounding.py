"""Put back the numbers of a domain that a float32 column has rounded: 0.10000000149 is 0.1."""

from collections.abc import Iterable, Iterator

from graphdist._runtime.arrays import Floats
from graphdist._tables.levels import float32_twin
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.graph import RoleGraph


class Twins:
    """Numbers that matter to some columns, and what float32 makes of each."""

    def __init__(self, numbers: Iterable[tuple[int, float]]) -> None:
        distinct = set(numbers)
        self.entries = [
            (column, twin, number)
            for column, number in distinct
            if (twin := float32_twin(number)) is not None and (column, twin) not in distinct
        ]

    def restore(self, values: Floats) -> bool:
        """Replace each twin in place, and say whether there was any."""
        changed = False
        for column, twin, number in self.entries:
            found = values[column] == twin
            if found.any():
                values[column, found] = number
                changed = True
        return changed


def twins_of_bounds(graph: RoleGraph) -> Twins:
    """Return the twins of the bounds that are numbers."""
    return Twins(
        (column, float(rule.tree.data))
        for column, rules in enumerate(graph.rules)
        for rule in (rules.low, rules.high)
        if rule.tree.op == "constant"
    )


def twins_in_formulas(graph: RoleGraph) -> Twins:
    """Return the twins of the numbers that formulas compare a variable with."""
    rules = [rule for own in graph.rules for rule in own.all() if rule.columns]
    trees = {rule.text: rule.tree for rule in (*rules, *graph.forbidden)}
    return Twins(pair for tree in trees.values() for pair in _thresholds(tree))


def _thresholds(node: Node) -> Iterator[tuple[int, float]]:
    if node.op in ("compare", "in", "not in"):
        numbers = [operand.data for operand in node.args if operand.op == "constant"]
        if node.op != "compare":
            numbers = list(node.data)
        for operand in node.args:
            if operand.op == "column":
                yield from ((operand.data, float(number)) for number in numbers)
    for operand in node.args:
        yield from _thresholds(operand)
