"""Draw points uniformly from the restricted sets, parents first."""

from __future__ import annotations  # Or the annotations would import numpy.random.

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.wording import brief
from graphdist.domain.binding import MIRRORED
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.formulas.parsing import Node
from graphdist.domain.graph import RoleGraph
from graphdist.domain.reading import Reader
from graphdist.domain.variables.declaration import Room

Where = str | Mapping[str, Any] | None

_GIVE_UP_AFTER = 200_000  # Draws, when fewer than one in 10,000 has been kept.
_MAX_BATCH_CELLS = 2**22


@dataclass
class _Narrowing:
    """What a condition asks of one variable outright, and so need not be left to chance."""

    low: float = -math.inf
    high: float = math.inf
    barred: set[int] = field(default_factory=set)
    empty: bool = False


def sample_values(
    graph: RoleGraph, count: int, random: np.random.Generator, where: Node | None = None
) -> Floats:
    """Return the values of `count` valid points that pass a bound test, with a row per variable."""
    narrowings = {} if where is None else _narrowings(where)

    def draw(size: int) -> tuple[Floats, Any]:
        values, valid = _draw(graph, size, random, narrowings)
        return values, valid if where is None else valid & evaluate(where, values)

    with np.errstate(all="ignore"):
        values, valid = draw(count)
        drawn, kept = count, int(valid.sum())
        holes = np.flatnonzero(~valid)
        while len(holes):
            if drawn >= _GIVE_UP_AFTER and kept * 10_000 < drawn:
                raise _too_few(kept, drawn, narrowed=where is not None)
            wanted = math.ceil(1.2 * len(holes) * (drawn + 1) / (kept + 1)) + 16
            more, valid = draw(min(wanted, _MAX_BATCH_CELLS // len(values) + 1))
            drawn, kept = drawn + len(valid), kept + int(valid.sum())
            rows = np.flatnonzero(valid)[: len(holes)]
            values[:, holes[: len(rows)]] = more[:, rows]
            holes = holes[len(rows) :]
    return values


def _too_few(kept: int, drawn: int, narrowed: bool) -> DomainError:
    causes = "`where`, the forbidden formulas" if narrowed else "the forbidden formulas"
    return DomainError(
        f"Only {kept} of {drawn} random points were valid: {causes}, or bounds that leave a "
        "variable no value, rule out nearly the whole domain."
    )


def _draw(
    graph: RoleGraph, count: int, random: np.random.Generator, narrowings: dict[int, _Narrowing]
) -> tuple[Floats, Any]:
    values = np.full((len(graph.variables), count), np.nan)
    valid = np.ones(count, dtype=bool)
    conditions: dict[str | None, Any] = {None: True}
    for column in graph.order:
        variable, when = graph.variables[column], graph.rules[column].when
        narrowing = narrowings.get(column)
        if when and when.text not in conditions:
            conditions[when.text] = evaluate(when.tree, values)
        included = valid & conditions[variable.when]
        if variable.optional and narrowing is not None:
            included &= not narrowing.empty
        elif variable.optional and variable.unknown is None:  # As if a binary parent decided.
            included &= random.random(count) < 0.5
        rows = np.flatnonzero(included)
        if len(rows):
            room = _room(graph, column, values, rows, narrowing)
            cells = variable.draw(room, len(rows), random)
            values[column, rows] = cells
            valid[rows[np.isnan(cells)]] = False  # These parents leave the variable no value.
    for rule in graph.forbidden:
        valid &= ~evaluate(rule.tree, values)
    return values, valid


def _room(
    graph: RoleGraph, column: int, values: Floats, rows: Any, narrowing: _Narrowing | None
) -> Room:
    def in_rows(result: Any) -> Any:
        return result[rows] if np.ndim(result) else result

    variable = graph.variables[column]
    low, high = map(in_rows, graph.bounds(column, values))
    origin, step = map(in_rows, graph.grid(column, values))
    open_low, open_high = variable.open_ends
    if open_low:
        low = np.where(np.isinf(low), low, np.nextafter(low, np.inf))
    if open_high:
        high = np.where(np.isinf(high), high, np.nextafter(high, -np.inf))
    rules = graph.rules[column].allowed
    allowed = {code: in_rows(evaluate(rule.tree, values)) for code, rule in rules.items()}
    if narrowing is not None:
        least, greatest = variable.tightened(narrowing.low, narrowing.high)
        low, high = np.maximum(low, least), np.minimum(high, greatest)
        allowed |= dict.fromkeys(narrowing.barred, np.False_)
    return Room(low, high, origin, step, allowed)


def _narrowings(where: Node) -> dict[int, _Narrowing]:
    """Return the bounds and levels that the tests of one variable against constants set."""
    found: dict[int, _Narrowing] = {}
    for test in _conjuncts(where):
        if test.op == "not" and test.args[0].op == "included":
            found.setdefault(test.args[0].data, _Narrowing()).empty = True
        elif test.op == "included":
            found.setdefault(test.data, _Narrowing())
        elif test.op == "member":
            column, codes, negated = test.data
            narrowing = found.setdefault(column, _Narrowing())
            if negated:
                narrowing.barred.update(codes)
            elif codes:
                _narrow(narrowing, ">=", codes[0])
                _narrow(narrowing, "<=", codes[-1])
                narrowing.barred.update(set(range(codes[0], codes[-1])).difference(codes))
        elif test.op == "compare":
            left, right = test.args
            for subject, symbol, other in (
                (left, test.data, right),
                (right, MIRRORED[test.data], left),
            ):
                if subject.op == "column" and other.op == "constant":
                    _narrow(found.setdefault(subject.data, _Narrowing()), symbol, other.data)
    return found


def _conjuncts(test: Node) -> Iterator[Node]:
    if test.op == "and":
        for operand in test.args:
            yield from _conjuncts(operand)
    else:
        yield test


def _narrow(narrowing: _Narrowing, symbol: str, bound: float) -> None:
    """Take a strict comparison as a closed one: the whole test is run on each point anyway."""
    if symbol in ("==", ">", ">="):
        narrowing.low = max(narrowing.low, bound)
    if symbol in ("==", "<", "<="):
        narrowing.high = min(narrowing.high, bound)


def where_test(reader: Reader, where: Where) -> Node | None:
    """Return a formula, or values to hold fixed, as a bound test."""
    if where is None:
        return None
    if isinstance(where, str):
        return reader.graph.bind_test("where", where).tree
    if not isinstance(where, Mapping):
        raise TypeError(f"where must be a formula or a dict of values, not {brief(where)}.")
    tests = []
    for column, value in reader.read_some(where).items():
        variable = reader.graph.variables[column]
        if math.isinf(value) or (not variable.is_numeric and value >= len(variable.levels)):
            raise InvalidPointError(
                f"where gives {variable.name!r} a value outside {variable.describe()}.",
                column=variable.name,
            )
        if math.isnan(value):
            tests.append(Node("not", (Node("included", data=column),)))
        else:
            operands = Node("column", data=column), Node("constant", data=value)
            tests.append(Node("compare", operands, "=="))
    return Node("and", tuple(tests)) if tests else None
