"""Find the formula behind a bound, a step or a choice that differs from trial to trial.

An Optuna objective is code, so all that is known of ``suggest_int("depth", 1, most)`` is what
`most` was in each trial, and which parameters had been drawn before it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, groupby, islice, pairwise
from typing import Any

import numpy as np

from graphdist._tables.levels import level_key
from graphdist.domain import EXC, Variable
from graphdist.domain.formulas import reference
from graphdist.interop._literals import is_among, source

#: For each outcome, the condition under which the trials had it.
Cases = dict[Any, str]

_MOST_CASES = 30  # A formula may nest only so deep.
_MOST_COMBINATIONS = 1000
_CHANCE = 0.01


@dataclass(frozen=True)
class Parent:
    """A parameter that may decide another's range, and its value or EXC in each trial."""

    variable: Variable
    values: Sequence[Any]

    @property
    def name(self) -> str:
        return reference(self.variable.name)

    @property
    def is_always_a_number(self) -> bool:
        return self.variable.is_numeric and EXC not in self.values

    def test(self, values: Sequence[Any]) -> str:
        """Return the condition that it has one of these values."""
        literals = [source(value) for value in values if value is not EXC]
        tests = [is_among(self.name, literals)] if literals else []
        if EXC in values:
            tests.append(f"not included({self.name})")
        return " or ".join(tests)


def number_formula(
    outcomes: Sequence[float], parents: Sequence[Parent], otherwise: float
) -> float | str | None:
    """Return the number that all trials share, or the formula that gives each its own, or None.

    A branch that no trial took gets `otherwise`.
    """
    if len(set(outcomes)) == 1:
        return outcomes[0]
    for parent in parents:
        if line := _line(outcomes, parent):
            return line
    cases = find_cases(outcomes, parents)
    if cases is None:
        return None
    branches = [f"{source(value)} if {when}" for value, when in cases.items() if value != otherwise]
    return " else ".join([*branches, source(otherwise)])


def find_cases(outcomes: Sequence[Any], parents: Sequence[Parent]) -> Cases | None:
    """Return the simplest conditions on the parents that tell the outcomes apart, or None."""
    if len(set(outcomes)) > _MOST_CASES:
        return None
    for parent in parents:
        cases = _by_threshold(outcomes, parent)
        if cases is None and parent.variable.is_whole:
            cases = _by_values(outcomes, [parent])
        if cases is not None:
            return cases
    listable = [parent for parent in parents if parent.variable.is_whole]
    pairs_then_triples = chain(combinations(listable, 2), combinations(listable, 3))
    for chosen in islice(pairs_then_triples, _MOST_COMBINATIONS):
        if cases := _by_values(outcomes, chosen):
            return cases
    return None


def _line(outcomes: Sequence[float], parent: Parent) -> str | None:
    """Return a formula such as ``2 * width + 1``, if one fits more points than any line would."""
    if not parent.is_always_a_number or len(set(parent.values)) < 3:
        return None
    x, y = np.array(parent.values, float), np.array(outcomes, float)
    first, last = x.argmin(), x.argmax()
    slope = _tidy((y[last] - y[first]) / (x[last] - x[first]))
    noise = 1e-11 * np.abs(y).max()
    offset = y[first] - slope * x[first]
    offset = 0 if abs(offset) <= noise else _tidy(offset)
    if np.abs(slope * x + offset - y).max() > noise:
        return None
    formula = parent.name if slope == 1 else f"{slope} * {parent.name}"
    if offset:
        sign = "+" if offset > 0 else "-"
        formula += f" {sign} {abs(offset)}"
    return formula


def _tidy(number: float) -> float:
    rounded = float(f"{number:.12g}")
    return int(rounded) if rounded.is_integer() else rounded


def _by_threshold(outcomes: Sequence[Any], parent: Parent) -> Cases | None:
    """Return conditions such as ``layers <= 2``, if each outcome has one stretch of a number."""
    if not parent.is_always_a_number:
        return None
    rows = sorted(range(len(outcomes)), key=parent.values.__getitem__)
    stretches = []
    for outcome, members in groupby(rows, key=outcomes.__getitem__):
        values = [parent.values[row] for row in members]
        stretches.append((outcome, values[0], values[-1]))
    # Each cut is a free choice, so it counts as one more group.
    if len(stretches) > len(set(outcomes)) or _could_be_chance(outcomes, 2 * len(stretches) - 1):
        return None

    tests: dict[Any, list[str]] = defaultdict(list)
    for (lower, _, end), (higher, start, _) in pairwise(stretches):
        if end == start:
            return None
        cut = (end + start) // 2 if parent.variable.is_whole else (end + start) / 2
        tests[lower].append(f"{parent.name} <= {cut}")
        tests[higher].append(f"{parent.name} > {cut}")
    return {outcome: " and ".join(both) for outcome, both in tests.items()}


def _by_values(outcomes: Sequence[Any], parents: Sequence[Parent]) -> Cases | None:
    """Return conditions such as ``model == 'boost'``, if equal parents have equal outcomes."""
    groups: dict[Hashable, tuple[tuple[Any, ...], Any]] = {}
    rows = zip(*(parent.values for parent in parents), strict=True)
    for values, outcome in zip(rows, outcomes, strict=True):
        _, expected = groups.setdefault(level_key(values), (values, outcome))
        if outcome != expected:
            return None
    # A range that was changed between two runs of a study also fits a parent with rare values.
    is_a_code_branch = _alternates(outcomes) and 2 * len(groups) <= len(outcomes)
    if not is_a_code_branch and _could_be_chance(outcomes, len(groups)):
        return None

    by_outcome = defaultdict(list)
    for values, outcome in groups.values():
        by_outcome[outcome].append(values)
    return {outcome: _condition(parents, found) for outcome, found in by_outcome.items()}


def _condition(parents: Sequence[Parent], found: Sequence[tuple[Any, ...]]) -> str:
    if len(parents) == 1:
        return parents[0].test([value for (value,) in found])
    alternatives = []
    for values in found:
        tests = [parent.test([value]) for parent, value in zip(parents, values, strict=True)]
        alternatives.append(" and ".join(tests))
    return " or ".join(alternatives)


def _alternates(outcomes: Sequence[Any]) -> bool:
    """Say whether an outcome comes back after another."""
    return len(list(groupby(outcomes))) > len(set(outcomes))


def _could_be_chance(outcomes: Sequence[Any], groups: int) -> bool:
    """Say whether a parent that has nothing to do with the outcomes might fit them as well."""
    counts: Mapping[Any, int] = Counter(outcomes)
    total = len(outcomes)
    entropy = -sum(count / total * math.log(count / total) for count in counts.values())
    # The first trial of each group fits for free. Each other one must agree with it.
    return -entropy * (total - groups) > math.log(_CHANCE)
