"""Draw points uniformly from the restricted sets, parents first."""

from __future__ import annotations  # Or the annotations would import numpy.random.

import math
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError
from graphdist._tables.cells import MAX_INTEGER
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.graph import RoleGraph
from graphdist.domain.validation import fixed_limits, open_ends
from graphdist.domain.variables import Integer, Real

_GIVE_UP_AFTER = 200_000  # Draws, when fewer than one in 10,000 has been kept.
_MAX_BATCH_CELLS = 2**22


def sample_values(graph: RoleGraph, count: int, random: np.random.Generator) -> Floats:
    """Return the values of `count` valid points, with a row per variable."""
    with np.errstate(all="ignore"):
        values, valid = _draw(graph, count, random)
        drawn, kept = count, int(valid.sum())
        holes = np.flatnonzero(~valid)
        while len(holes):
            if drawn >= _GIVE_UP_AFTER and kept * 10_000 < drawn:
                raise DomainError(
                    f"Only {kept} of {drawn} random points were valid: the forbidden formulas, or "
                    "bounds that leave a variable no value, rule out nearly the whole domain."
                )
            wanted = math.ceil(1.2 * len(holes) * (drawn + 1) / (kept + 1)) + 16
            more, valid = _draw(graph, min(wanted, _MAX_BATCH_CELLS // len(values) + 1), random)
            drawn, kept = drawn + len(valid), kept + int(valid.sum())
            rows = np.flatnonzero(valid)[: len(holes)]
            values[:, holes[: len(rows)]] = more[:, rows]
            holes = holes[len(rows) :]
    return values


def _draw(graph: RoleGraph, count: int, random: np.random.Generator) -> tuple[Floats, Any]:
    values = np.full((len(graph.variables), count), np.nan)
    valid = np.ones(count, dtype=bool)
    conditions: dict[str | None, Any] = {None: True}
    for column in graph.order:
        variable, when = graph.variables[column], graph.rules[column].when
        if when and when.text not in conditions:
            conditions[when.text] = evaluate(when.tree, values)
        included = valid & conditions[variable.when]
        if variable.optional:  # As if a binary parent decided.
            included &= random.random(count) < 0.5
        rows = np.flatnonzero(included)
        if not len(rows):
            continue
        if isinstance(variable, Real | Integer):
            low, high = (b[rows] if np.ndim(b) else b for b in graph.bounds(column, values))
            cells = _numbers(variable, low, high, len(rows), random)
        else:
            admitted = {
                code: np.broadcast_to(evaluate(rule.tree, values), count)[rows]
                for code, rule in graph.rules[column].allowed.items()
            }
            cells = _levels(len(variable.levels), admitted, len(rows), random)
        values[column, rows] = cells
        valid[rows[np.isnan(cells)]] = False  # These parents leave the variable no value.
    for rule in graph.forbidden:
        valid &= ~evaluate(rule.tree, values)
    return values, valid


def _numbers(
    variable: Real | Integer, low: Any, high: Any, count: int, random: np.random.Generator
) -> Any:
    if np.isnan(low).any() or np.isnan(high).any():
        raise DomainError(
            f"Cannot sample {variable.name!r}: a bound is undefined where it is included "
            f"(low={variable.low!r}, high={variable.high!r}). Guard it with included(...)."
        )
    if ((low < high) & (np.isinf(low) | np.isinf(high) | (variable.log & (low <= 0)))).any():
        raise DomainError(f"Cannot sample {variable.name!r} uniformly: its range is unbounded.")
    open_low, open_high = open_ends(variable)
    least, greatest = fixed_limits(variable, strict=True)
    low = np.maximum(np.nextafter(low, np.inf) if open_low else low, least)
    high = np.minimum(np.nextafter(high, -np.inf) if open_high else high, greatest)
    integer = isinstance(variable, Integer)
    if integer and not variable.log:
        first, last = (np.clip(b, -MAX_INTEGER, MAX_INTEGER).astype(np.int64) for b in (low, high))
        cells = random.integers(first, np.maximum(first, last), count, endpoint=True)
    elif variable.log:
        start, stop = np.log(low), np.log(high + integer)
        cells = np.exp(start + random.random(count) * (stop - start))
        cells = np.floor(cells) if integer else cells
    else:
        cells = low + random.random(count) * (high - low)
    return np.where(low <= high, np.clip(cells, low, high), np.nan)


def _levels(levels: int, admitted: dict[int, Any], count: int, random: np.random.Generator) -> Any:
    free = np.delete(np.arange(levels, dtype=np.float64), list(admitted))
    choices = len(free) + sum(admitted.values(), np.zeros(count, dtype=np.intp))
    pick = (random.random(count) * choices).astype(np.intp)
    cells = np.append(free, np.nan)[np.minimum(pick, len(free))]
    pick -= len(free)
    for code, holds in admitted.items():
        cells[holds & (pick == 0)] = code
        pick -= holds
    return cells
