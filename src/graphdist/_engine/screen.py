"""Compile a screen: a plan in 16-bit counts that never exceed a pair's true sum of powers.

A search runs it first, and computes exactly only the pairs that it cannot rule out. Each step below
can only lower a count, but for the rounding of values, which the kernel's limit allows for:

- Costs of labels, exclusions and lifts are cut at a ceiling and rounded down. A category matrix
  counts as its least entry, and the growth of far values is left out.
- Numbers are moved into the range of a sample, and their powers are rounded down.
"""

import math
from collections.abc import Sequence

import numpy as np

from graphdist._engine.axes import Kind
from graphdist._engine.features import Cost, costs_of, rounded_down
from graphdist._engine.plan import VARIABLE, Plan
from graphdist._engine.terms import Term
from graphdist._runtime.arrays import Floats

_SAMPLE_ROWS = 256
_MOST_COUNTS = 65_000
# The kernel keeps the top half of a 32-bit square.
_STEPS_PER_ROOT_COUNT = {1: 1, 2: 256}
_MOST_STEPS = 32_000
# Each rounding loses under one count, so a screen is of use only where the wanted sums have many.
_LEAST_COUNTS_PER_TERM = 4
_CEILING_OVER_WANTED = 4


def compile_screen(
    terms: Sequence[Term], p: float, coordinates: Floats, wanted: float
) -> Plan | None:
    """Return a screen for finding distances of about `wanted`, or None if one would not help."""
    if p not in _STEPS_PER_ROOT_COUNT or not 1e-50 < wanted < 1e50:
        return None
    wanted_sum = wanted**p
    ceiling = _CEILING_OVER_WANTED * wanted_sum
    costs = [cost._replace(amount=min(cost.amount, ceiling)) for cost in _costs(terms, p)]

    numbers = [term for term in terms if term.axis.kind == Kind.NUMBER]
    numbers.sort(key=lambda term: term.axis.group is not None)
    variables = _ranges(numbers, coordinates)
    with np.errstate(over="ignore"):
        longest = (variables["high"] - variables["low"]) * variables["scale"]
        most = float(np.sum(longest**p)) + sum(cost.amount for cost in costs)
        steps = _STEPS_PER_ROOT_COUNT[int(p)]
        finest = float((longest.max(initial=0) * steps / _MOST_STEPS) ** p)
    unit = max(most / _MOST_COUNTS, finest)
    roundings = min(len(numbers) + len(costs), max(len(numbers), 64))
    if not 0 < unit * _LEAST_COUNTS_PER_TERM * roundings < wanted_sum:
        return None

    with np.errstate(over="ignore"):
        variables["scale"] *= steps / unit ** (1 / p)
    if not np.isfinite(variables["scale"]).all():
        return None
    return Plan(
        p=p,
        columns=coordinates.shape[1],
        variables=variables,
        dense=sum(term.axis.group is None for term in numbers),
        discrete=rounded_down(terms, costs, unit),
    )


def _costs(terms: Sequence[Term], p: float) -> list[Cost]:
    """Return the discrete costs, with each category matrix as a label of its least entry."""
    as_labels = []
    for term in terms:
        if term.axis.kind == Kind.MATRIX:
            term = term.as_label()
        as_labels.append(term)
    costs, lifts = costs_of(as_labels, p)
    return costs + lifts


def _ranges(numbers: Sequence[Term], coordinates: Floats) -> np.ndarray:
    """Return the kernel's record of each number, with the range that a sample of rows has."""
    variables = np.zeros(len(numbers), VARIABLE)
    variables["column"] = [term.column for term in numbers]
    variables["scale"] = [term.scale for term in numbers]
    variables["typical"] = [term.axis.typical for term in numbers]
    # Not the whole range: a few outliers would leave too few steps for all the other values.
    rows = np.linspace(0, len(coordinates) - 1, _SAMPLE_ROWS).astype(np.intp)
    sample = coordinates[np.ix_(rows, variables["column"])]
    # A rank's gap is capped at its diameter, which keeps unseen levels near.
    is_capped = [term.cap < math.inf for term in numbers]
    least = np.where(is_capped, [term.axis.low for term in numbers], -math.inf)
    greatest = np.where(is_capped, [term.axis.high for term in numbers], math.inf)
    sample = sample.clip(least, greatest)
    variables["low"] = np.nan_to_num(np.fmin.reduce(sample, axis=0))
    variables["high"] = np.nan_to_num(np.fmax.reduce(sample, axis=0))
    return variables
