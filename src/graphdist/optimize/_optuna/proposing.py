"""Ask the search for a point of the domain that a study has revealed so far."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdist.domain import DomainError, InvalidPointError, Points
from graphdist.optimize._optuna.coverage import Coverage
from graphdist.optimize._optuna.history import History, Run
from graphdist.optimize._optuna.outcomes import constraints_of, objectives_of
from graphdist.optimize._optuna.space import Space
from graphdist.optimize._search.evidence import Evidence
from graphdist.optimize._search.strategy import Strategy

# Untried levels come first in this many trials, and after that in one trial out of a few.
_EARLY_TRIALS = 20
_COVERING_PERIOD = 3


class Proposer:
    """Keeps the guess at the domain, the runs as its points, and the search up to date."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._coverage = Coverage()
        self.space: Space | None = None
        self._points: Points | None = None
        self._strategy: Strategy | None = None
        self._limit_count = 0
        self._tuning: dict[str, Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_strategy": None, "_tuning": self._latest_tuning()}

    def propose(
        self, asked: Run, fixed: Mapping[str, float], random: np.random.Generator
    ) -> dict[str, float]:
        """Return the variables' values for a trial, given what it was asked and what is fixed.

        The result is empty if nothing is known yet, or if the domain has no new point left.
        """
        history = self._history
        others = history.others(asked.number)
        if all(span.size == 1 for span in history.spans.values()):
            return {}
        space, points = self._caught_up([*others, asked], random)
        objectives = objectives_of(history.finished, len(history.signs))
        constraints = constraints_of(history.finished)
        pending = space.encode(others, random) if others else points[:0]
        eligible = np.ones(len(points), dtype=bool)
        evidence = Evidence(points, objectives, constraints, pending, eligible)
        strategy = self._strategy_for(space, constraints.shape[1])

        settled = _held(space, asked)
        held = _held(space, Run(asked.number, dict(fixed))) | settled
        # Fixed values may not go together, or lie in a branch that is not known yet.
        for where in [held, settled, {}]:
            try:
                untried = self._untried(space, asked.number, others, where, random)
                point = strategy.propose(evidence, 1, random, (untried | where) or None)
            except (DomainError, InvalidPointError):
                if not where:
                    raise
                continue
            if len(point):
                cells = zip(space.domain.names, point._values()[:, 0].tolist(), strict=True)
                return {name: cell for name, cell in cells if not math.isnan(cell)}
            if untried or where == settled:
                return untried
        return {}

    def _caught_up(self, running: list[Run], random: np.random.Generator) -> tuple[Space, Points]:
        finished = self._history.finished
        running = [run for run in running if run.spans]
        if self.space is not None and self._points is not None:
            new = finished[len(self._points) :]
            if self.space.fits([*new, *running], len(finished) + len(running)):
                if new:
                    self._points = Points.concatenate(
                        [self._points, self.space.encode(new, random)]
                    )
                return self.space, self._points
        space = Space([*finished, *running])
        self.space, self._points = space, space.encode(finished, random)
        return space, self._points

    def _strategy_for(self, space: Space, limit_count: int) -> Strategy:
        strategy = self._strategy
        if strategy is None or strategy.domain != space.domain or limit_count != self._limit_count:
            strategy = Strategy(
                space.domain, [(-math.inf, 0.0)] * limit_count, self._latest_tuning()
            )
            self._strategy, self._limit_count = strategy, limit_count
        return strategy

    def _latest_tuning(self) -> dict[str, Any] | None:
        return self._tuning if self._strategy is None else self._strategy.state()

    def _untried(
        self,
        space: Space,
        number: int,
        others: list[Run],
        held: Mapping[str, float],
        random: np.random.Generator,
    ) -> dict[str, float]:
        if number >= _EARLY_TRIALS and number % _COVERING_PERIOD:
            return {}
        tally = self._history.tally
        changes = Counter(item for run in others for item in run.values.items())
        changes.subtract(item for run in self._history.doubtful() for item in run.values.items())

        def is_tried(level: tuple[str, float]) -> bool:
            return tally.get(level, 0) + changes.get(level, 0) > 0

        return self._coverage.pick(space.domain, is_tried, held, random)


def _held(space: Space, run: Run) -> dict[str, float]:
    """Return the values of a run that a proposal can have too."""
    return {
        name: cell
        for name, cell in space.cells(run).items()
        if name in space.domain
        and (name not in run.spans or run.spans[name].holds(run.values[name]))
    }
