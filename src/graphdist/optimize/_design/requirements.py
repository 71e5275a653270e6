"""What `where` and the forbidden formulas ask of a point, as tests that can be run early."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphdist.domain.formulas.parsing import Node
from graphdist.domain.graph import RoleGraph

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}


class Requirement(NamedTuple):
    """A test that every point passes, and the columns that it reads."""

    test: Node
    columns: frozenset[int]
    #: Whether it may fail for certain before all of its columns have values.
    has_numbers: bool


def requirements_of(graph: RoleGraph, where: Node | None) -> list[Requirement]:
    """Return the smallest parts of the rules, and the conditions of what those need included."""
    tests = [] if where is None else list(_parts(where, True))
    for rule in graph.forbidden:
        tests += _parts(rule.tree, False)
    needed: set[int] = set()
    for test in tests:  # It grows.
        for column in sorted(_needed_by(test) - needed):
            needed.add(column)
            if when := graph.rules[column].when:
                tests += _parts(when.tree, True)
    return [Requirement(test, frozenset(_columns(test)), _has_numbers(test)) for test in tests]


def outright(graph: RoleGraph, requirements: list[Requirement]) -> Node:
    """Return what the requirements ask of included numbers, with closed bounds only."""
    tests = []
    for test, *_ in requirements:
        if test.op == "not" and test.args[0].op == "compare" and test.args[0].data in _OPPOSITE:
            test = test.args[0]._replace(data=_OPPOSITE[test.args[0].data])
        if test.op != "compare":
            continue
        subject, bound = test.args
        if (subject.op, bound.op) == ("column", "constant") and test.data in ("<", ">"):
            number, sign = bound.data, 1 if test.data == ">" else -1
            if graph.variables[subject.data].is_whole:
                number = sign * (np.floor(sign * number) + 1)
            else:
                number = np.nextafter(number, sign * np.inf)
            test = test._replace(args=(subject, Node("constant", data=number)))
        tests.append(test)
    return Node("and", tuple(tests))


def _parts(test: Node, holds: bool) -> Iterator[Node]:
    if test.op == "not":
        yield from _parts(test.args[0], not holds)
    elif test.op == ("and" if holds else "or"):
        for operand in test.args:
            yield from _parts(operand, holds)
    else:
        yield test if holds else Node("not", (test,))


def _own_column(node: Node) -> set[int]:
    if node.op in ("column", "included"):
        return {node.data}
    return {node.data.column} if node.op in ("member", "lookup") else set()


def _columns(node: Node) -> set[int]:
    return _own_column(node).union(*map(_columns, node.args))


def _needed_by(node: Node) -> set[int]:
    """Return the columns without which a test fails, or a number is undefined."""
    if node.op == "or":
        return set.intersection(*map(_needed_by, node.args))
    if node.op in ("and", "compare", "in", "not in", "truth", "arithmetic", "abs"):
        return set().union(*map(_needed_by, node.args))
    return _own_column(node)


def _has_numbers(node: Node) -> bool:
    return node.op in ("compare", "in", "truth") or any(map(_has_numbers, node.args))
