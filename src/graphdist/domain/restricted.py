"""Find a variable's restricted set from the values of its parents."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.reading import Reading
from graphdist.domain.reports import Report
from graphdist.domain.sets import LevelSet, NumericSet, number_text
from graphdist.domain.validation import Fault, Faults, Validator

Sets = Sequence[NumericSet | LevelSet]


def restricted_set(
    validator: Validator, column: int, reading: Reading, universal: Sets
) -> NumericSet | LevelSet:
    """Return what a variable can be at the one point of a reading."""
    graph = validator.graph
    variable, rules = graph.variables[column], graph.rules[column]
    values = _checked_parents(validator, column, reading, universal)
    with np.errstate(all="ignore"):
        included = not rules.when or bool(np.all(evaluate(rules.when.tree, values)))
        low, high = (np.ravel(bound) for bound in graph.bounds(column, values))
        origin, step = (float(np.ravel(part)[0]) for part in graph.grid(column, values))
        barred = [c for c, rule in rules.allowed.items() if not evaluate(rule.tree, values).all()]
    if included and (math.isnan(low[0]) or math.isnan(high[0])):
        raise InvalidPointError(
            f"A bound of {variable.name!r} is undefined at this point "
            f"(low={variable.bounds[0]!r}, high={variable.bounds[1]!r}).",
            column=variable.name,
        )
    if barred:
        low = high = np.delete(np.arange(len(variable.levels), dtype=np.float64), barred)
    possible = (low <= high) & included
    excludable = not included or variable.optional or not validator.strict
    found = variable.as_set(low[possible], high[possible], excludable)
    if step and isinstance(found, NumericSet):
        return dataclasses.replace(found, grid=(origin, step))
    return found


def _checked_parents(
    validator: Validator, column: int, reading: Reading, universal: Sets
) -> Floats:
    """Return the point's values, once those that matter to the variable have been checked."""
    graph = validator.graph
    values = reading.values.copy()
    faults = validator.faults(values)
    if faults is None:
        return values
    ancestors, parents = graph.ancestors(column), set(graph.parents[column])
    if any(faults[a, 0] == Fault.MISSING for a in ancestors if a not in parents):
        values = reading.values
        relevant = _faults_of_lone_parents(validator, parents, values, faults, universal)
    else:
        relevant = np.zeros_like(faults)
        relevant[ancestors] = faults[ancestors]
    if relevant.any():
        raise Report(graph, values, relevant, reading.cell).error()
    return values


def _faults_of_lone_parents(
    validator: Validator, parents: set[int], values: Floats, faults: Faults, universal: Sets
) -> Faults:
    """Parents that came without their own parents may be anything that they can be."""
    relevant = np.zeros_like(faults)
    for parent in parents:
        variable, value = validator.graph.variables[parent], values[parent, 0]
        is_checked = validator.strict and variable.is_numeric and not math.isnan(value)
        if faults[parent, 0] == Fault.MISSING:
            relevant[parent] = Fault.MISSING
        elif math.isinf(value):
            relevant[parent] = Fault.VALUE
        elif is_checked and value not in universal[parent]:
            raise InvalidPointError(
                f"{variable.name!r} is {number_text(value)}, "
                f"but it must be in {universal[parent]}.",
                column=variable.name,
                value=value,
            )
    return relevant
