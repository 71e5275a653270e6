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
_LARGEST_DIVISOR = 16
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
    outcomes: Sequence[float], parents: Sequence[Parent], *, otherwise: float, spacing: Any = 0
) -> float | str | None:
    """Return the number that all trials share, or the formula that gives each its own, or None.

    A branch that no trial took gets `otherwise`. The objective's own number may have been up to
    `spacing` more than an outcome, since Optuna rounds a bound down to its step.
    """
    if len(set(outcomes)) == 1:
        return outcomes[0]
    numbers = [parent for parent in parents if parent.is_always_a_number]
    for parent in numbers:
        if formula := _linear(outcomes, [parent]) or _quotient(outcomes, parent, spacing):
            return formula
    if len(numbers) > 1 and (formula := _linear(outcomes, numbers)):
        return formula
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


def _linear(outcomes: Sequence[float], parents: Sequence[Parent]) -> str | None:
    """Return a formula such as ``1 - a - 2 * b``, if it fits more points than any such would."""
    design = np.array([[1] * len(outcomes), *(parent.values for parent in parents)], float).T
    if len(np.unique(design, axis=0)) <= design.shape[1]:
        return None
    y = np.array(outcomes, float)
    sizes = np.abs(design).max(axis=0) + np.finfo(float).tiny
    effects, *_ = np.linalg.lstsq(design / sizes, y, rcond=None)
    noise = 1e-10 * np.abs(y).max()
    effects[np.abs(effects) <= noise] = 0
    offset, *slopes = [_tidy(coefficient) for coefficient in effects / sizes]
    if np.abs(design @ [offset, *slopes] - y).max() > noise:
        return None

    formula = str(offset) if offset else ""
    for parent, slope in zip(parents, slopes, strict=True):
        if slope:
            sign = "+" if slope > 0 else "-"
            term = parent.name if abs(slope) == 1 else f"{abs(slope)} * {parent.name}"
            formula += f" {sign} {term}"
    return formula.removeprefix(" + ").strip()


def _quotient(outcomes: Sequence[float], parent: Parent, spacing: Any) -> str | None:
    """Return a formula such as ``width // 2``, if the outcomes are that, rounded down."""
    if len(set(outcomes)) < 3:
        return None
    x, y = np.array(parent.values, float), np.array(outcomes, float)
    for divisor in range(1, _LARGEST_DIVISOR + 1):
        formula, value = f"{parent.name} // {divisor}", x // divisor
        if divisor == 1:
            formula, value = parent.name, x
        if ((y <= value) & (value < y + spacing)).all():
            return formula
    return None


def _tidy(number: float) -> float:
    rounded = float(f"{number:.11g}")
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
    has_few_groups = len(groups) == len(set(outcomes)) or 2 * len(groups) <= len(outcomes)
    is_a_code_branch = has_few_groups and alternates(outcomes)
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


def alternates(outcomes: Sequence[Any]) -> bool:
    """Say whether an outcome comes back after another."""
    return len(list(groupby(outcomes))) > len(set(outcomes))


def _could_be_chance(outcomes: Sequence[Any], groups: int) -> bool:
    """Say whether a parent that has nothing to do with the outcomes might fit them as well."""
    counts: Mapping[Any, int] = Counter(outcomes)
    total = len(outcomes)
    entropy = -sum(count / total * math.log(count / total) for count in counts.values())
    # The first trial of each group fits for free. Each other one must agree with it.
    return -entropy * (total - groups) > math.log(_CHANCE)
