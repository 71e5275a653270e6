"""Keep trials apart by what they were really asked, whatever the guess at the domain says."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from optuna.trial import TrialState

from graphdist.optimize._optuna.history import Run
from graphdist.optimize._optuna.spans import Span

# How far a number without a step moves to make a new point, as a share of its range.
_NUDGE = 0.02
_NUDGES = 20


def going_through(runs: Iterable[Run], values: Mapping[str, float]) -> list[Run]:
    """Return the runs that have all these values."""
    items = values.items()
    return [run for run in runs if items <= run.values.items()]


class Tree:
    """The forks that runs have met. `fixed` has values that the trial at hand cannot choose."""

    def __init__(self, spans: Mapping[str, Span], fixed: Mapping[str, float]) -> None:
        self._spans = spans
        self._fixed = fixed

    def is_used_up(self, runs: Sequence[Run], settled: Iterable[str]) -> bool:
        """Say whether runs that agree on the `settled` parameters took every way on from there."""
        branches = [(runs, frozenset(settled))]
        while branches:
            runs, passed = branches.pop()
            if not runs:
                return False
            fork = self._next_fork(runs, passed)
            if fork is None:
                continue
            name, span = fork
            groups = _by_value(runs, name)
            if name in self._fixed:
                values: Iterable[float] = [self._fixed[name]]
            elif len(groups) < span.size:
                return False
            else:
                values = map(span.nth, range(int(span.size)))
            branches += [(groups.get(value, []), passed | {name}) for value in values]
        return True

    def open_value(
        self,
        runs: Sequence[Run],
        settled: Iterable[str],
        fork: tuple[str, Span],
        wanted: float,
        random: np.random.Generator,
    ) -> float:
        """Return the value nearest to `wanted` that can lead to a new point, or else `wanted`."""
        name, span = fork
        groups = _by_value(runs, name)
        passed = {*settled, name}
        for value in chain([wanted], _others(span, wanted, random)):
            if not self.is_used_up(groups.get(value, []), passed):
                return value
        return wanted

    def _next_fork(self, runs: Sequence[Run], passed: frozenset[str]) -> tuple[str, Span] | None:
        # The last run knows best what the objective asks today.
        for run in reversed(runs):
            for name, span in run.spans.items():
                if name not in passed:
                    return name, span
            if run.state == TrialState.COMPLETE:
                return None
        # A trial that has come this far may be at its end, whatever more was planned for it.
        if any(passed <= run.spans.keys() and run.spans for run in runs):
            return None
        planned = (name for run in runs for name in run.values if name not in passed)
        return next(((name, self._spans[name]) for name in planned if name in self._spans), None)


def _by_value(runs: Sequence[Run], name: str) -> dict[float, list[Run]]:
    groups: dict[float, list[Run]] = {}
    for run in runs:
        if name in run.values:
            groups.setdefault(run.values[name], []).append(run)
    return groups


def _others(span: Span, value: float, random: np.random.Generator) -> Iterator[float]:
    """Yield a span's other values: numbers from the nearest on, and choices in a random order."""
    if span.codes:
        yield from (code for code in random.permutation(span.codes).tolist() if code != value)
        return
    if not span.step:
        positions = span.position(value) + _NUDGE * random.standard_normal(_NUDGES)
        yield from map(span.at, positions.tolist())
        return
    start, size = span.place(value), int(span.size)
    first_side = 1 if random.random() < 0.5 else -1
    for gap in range(1, size):
        for index in (start + first_side * gap, start - first_side * gap):
            if 0 <= index < size:
                yield span.nth(index)


def worth_repeating(ranked: Sequence[Run], everyone: Iterable[Run]) -> Run:
    """Return the first of the `ranked` runs among those whose point was run least often."""
    times = Counter(frozenset(run.values.items()) for run in everyone)
    return min(ranked, key=lambda run: times.get(frozenset(run.values.items()), math.inf))
