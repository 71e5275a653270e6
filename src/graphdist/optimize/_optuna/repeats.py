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
_PENDING = (TrialState.RUNNING, TrialState.WAITING)


def going_through(runs: Iterable[Run], values: Mapping[str, float]) -> list[Run]:
    """Return the runs that have all these values."""
    if not values:
        return list(runs)
    items = values.items()
    return [run for run in runs if items <= run.values.items()]


class Tree:
    """The forks that runs have met. `fixed` has values that the trial at hand cannot choose."""

    def __init__(self, fixed: Mapping[str, float]) -> None:
        self._fixed = fixed

    def is_used_up(self, runs: Sequence[Run], settled: Iterable[str]) -> bool:
        """Say whether runs that agree on the `settled` parameters may leave no way on from there.

        A running trial will take a point, even if it does not know which yet. A way that no run has
        gone is sure to hold only one. So a trial that is let in always finds a point of its own.
        """
        spare: float = -_count_running(runs)
        branches = [(runs, frozenset(settled))]
        while branches and spare <= 0:
            runs, passed = branches.pop()
            fork = _next_fork(runs, passed)
            if fork is None:
                spare += _count_running(runs) == len(runs)
                continue
            name, span = fork
            groups = _by_value(runs, name)
            if name in self._fixed:
                values: Iterable[float] = [self._fixed[name]]
                elsewhere = (group for value, group in groups.items() if value not in values)
                spare += sum(map(_count_running, elsewhere))
            elif len(groups) < span.size:
                spare += span.size - len(groups)
                values = filter(span.holds, groups) if spare <= 0 else ()
            else:
                values = map(span.nth, range(int(span.size)))
            branches += [(groups.get(value, []), passed | {name}) for value in values]
        return spare <= 0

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


def _count_running(runs: Sequence[Run]) -> int:
    return sum(run.state in _PENDING for run in runs)


def _next_fork(runs: Sequence[Run], passed: frozenset[str]) -> tuple[str, Span] | None:
    """Return what a run was asked next. What is only planned may never be asked for."""
    # The last run knows best what the objective asks today.
    for run in reversed(runs):
        for name, span in run.spans.items():
            if name not in passed:
                return name, span
        if run.state == TrialState.COMPLETE:
            return None
    return None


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
