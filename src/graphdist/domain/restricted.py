"""Find a variable's restricted set from the values of its parents."""

import math
from collections.abc import Callable

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist.domain.encoding import Reading
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.reports import Report
from graphdist.domain.sets import LevelSet, NumericSet, number_text, numeric_set
from graphdist.domain.validation import Fault, Validator
from graphdist.domain.variables import Integer, Real

UniversalSetOf = Callable[[str], NumericSet | LevelSet]


def restricted_set(
    validator: Validator, column: int, reading: Reading, universal: UniversalSetOf
) -> NumericSet | LevelSet:
    """Return what a variable can be at the one point of a reading."""
    graph = validator.graph
    variable, rules = graph.variables[column], graph.rules[column]
    values = _checked_parents(validator, column, reading, universal)
    with np.errstate(all="ignore"):
        included = not rules.when or bool(np.all(evaluate(rules.when.tree, values)))
        excludable = not included or variable.optional or not validator.strict
        if not isinstance(variable, Real | Integer):
            barred = {
                c for c, rule in rules.allowed.items() if not evaluate(rule.tree, values).all()
            }
            levels = [level for code, level in enumerate(variable.levels) if code not in barred]
            return LevelSet(tuple(levels) if included else (), excludable)
        low, high = (float(np.ravel(bound)[0]) for bound in graph.bounds(column, values))
    if included and (math.isnan(low) or math.isnan(high)):
        raise InvalidPointError(
            f"A bound of {variable.name!r} is undefined at this point "
            f"(low={variable.low!r}, high={variable.high!r})."
        )
    if variable.log:
        low = max(low, 1 if isinstance(variable, Integer) else math.ulp(0.0))
    return numeric_set(variable, [(low, high)] if included and low <= high else [], excludable)


def _checked_parents(
    validator: Validator, column: int, reading: Reading, universal: UniversalSetOf
) -> Floats:
    """Return the point's values, once those that matter to the variable have been checked."""
    graph = validator.graph
    values = reading.values.copy()
    faults = validator.faults(values)
    if faults is None:
        return values
    ancestors, parents = graph.ancestors(column), set(graph.parents[column])
    relevant = np.zeros_like(faults)
    if any(faults[a, 0] == Fault.MISSING for a in ancestors if a not in parents):
        # The parents came without their own parents, so they may be anything that they can be.
        values = reading.values
        for parent in parents:
            value = values[parent, 0]
            if faults[parent, 0] == Fault.MISSING:
                relevant[parent] = Fault.MISSING
            elif math.isinf(value):
                relevant[parent] = Fault.VALUE
            elif validator.strict and not math.isnan(value):
                name = graph.variables[parent].name
                if isinstance(possible := universal(name), NumericSet) and value not in possible:
                    raise InvalidPointError(
                        f"{name!r} is {number_text(value)}, but it must be in {possible}."
                    )
    else:
        relevant[ancestors] = faults[ancestors]
    if relevant.any():
        raise Report(graph, values, relevant, reading.cell).error()
    return values
