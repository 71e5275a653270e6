"""Plan a whole trial at its first question, and answer the objective from that plan."""

import logging
import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial

from graphdist.optimize._optuna.history import PLAN_KEY, History, Run, name_of
from graphdist.optimize._optuna.outcomes import constraints_of, objectives_of
from graphdist.optimize._optuna.proposing import Proposer
from graphdist.optimize._optuna.repeats import Tree, going_through, worth_repeating
from graphdist.optimize._optuna.spans import Span

# Under Optuna's own logger, so that its verbosity applies.
_LOGGER = logging.getLogger("optuna.graphdist")
# From this many finished runs on, the best value of a parameter is a better guess than any value.
_ENOUGH_RUNS = 10
_JITTER = 0.05  # As a share of the range.
# Two workers that see each other both give way, perhaps to the same point, until one is quicker.
_MOST_CLASHES = 30


@dataclass
class _Plan:
    """What is in store for one running trial."""

    asked: Run
    started: datetime | None
    random: np.random.Generator
    values: dict[str, float] = field(default_factory=dict)
    #: For the parameters whose range is not known until they are asked for.
    positions: dict[str, float] = field(default_factory=dict)
    #: The values as other workers know them.
    shared: dict[str, float] = field(default_factory=dict)
    #: What the user has fixed.
    fixed: dict[str, float] = field(default_factory=dict)
    #: Whether the values were chosen for all that the trial has been given so far.
    is_current: bool = False
    #: Whether it has a real number that sets it apart from every other trial.
    is_unique: bool = False


class Planner:
    """Chooses the values of one study's trials."""

    def __init__(self) -> None:
        self._start([])

    def _start(self, signs: list[int]) -> None:
        self.history = History(signs)
        self.proposer = Proposer(self.history)
        self._plans: dict[int, _Plan] = {}
        self._has_warned = False

    def answer(
        self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution, seed: int
    ) -> Any:
        """Return the value of a parameter."""
        plan = self._plans.get(trial.number)
        is_new = plan is None or plan.started != trial.datetime_start
        if plan is None or is_new:
            self._read(study)
            # By trial number, so that workers with one seed draw different values.
            random = np.random.default_rng([seed, trial.number])
            plan = _Plan(Run(trial.number), trial.datetime_start, random)
            self._plans[trial.number] = plan
        self._note_given(plan, trial)
        if not plan.is_current:
            if not is_new:
                self._read(study)
            self._settle(plan, study, trial)

        span = self.history.codebook.span(name, distribution)
        number = self._wanted(plan, name, span)
        if not plan.is_unique:
            number = self._claimed(plan, study, trial, (name, span), number)
        plan.values[name] = plan.asked.values[name] = number
        plan.asked.spans[name] = span
        return self.history.codebook.value(name, distribution, number)

    def _read(self, study: Study) -> None:
        # From the storage, since under Hyperband the study shows only the trials of one bracket.
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        signs = [-1 if way == StudyDirection.MAXIMIZE else 1 for way in study.directions]
        if signs != self.history.signs or not self.history.is_start_of(trials):
            self._start(signs)
        self.history.read(trials)
        self._plans = {at: plan for at, plan in self._plans.items() if at in self.history.pending}

    def _note_given(self, plan: _Plan, trial: FrozenTrial) -> None:
        """Take in the values that the trial did not get from this sampler."""
        codebook = self.history.codebook
        for key, value in trial.params.items():
            name = name_of(key)
            if name not in plan.asked.values:
                distribution, planned = trial.distributions[key], plan.values.get(name)
                span = plan.asked.spans[name] = codebook.span(name, distribution)
                number = codebook.number(name, distribution, value, planned)
                plan.values[name] = plan.asked.values[name] = number
                if number != planned and span.size > 1:
                    plan.is_current = False

    def _settle(self, plan: _Plan, study: Study, trial: FrozenTrial) -> None:
        """Make a plan, and again for as long as another worker has just made the same one."""
        for _ in range(_MOST_CLASHES):
            known = self.history.others(trial.number)
            self._make(plan, study, trial)
            self._share(plan, study, trial)
            was_taken = going_through(known, plan.values)
            is_taken = going_through(self.history.others(trial.number), plan.values)
            if was_taken or not is_taken or not plan.values:
                return

    def _make(self, plan: _Plan, study: Study, trial: FrozenTrial) -> None:
        history, asked = self.history, plan.asked
        enqueued = history.numbers(trial.system_attrs.get("fixed_params", {}))
        # A `PartialFixedSampler` fixes a parameter where it is asked for, but leads no trial there.
        imposed = history.numbers(getattr(study.sampler, "_fixed_params", {}))
        space = self.proposer.space
        everywhere = (
            [variable.name for variable in space.domain if not variable.when] if space else []
        )
        held = {name: imposed[name] for name in everywhere if name in imposed} | enqueued
        plan.fixed = imposed | enqueued
        plan.positions = {}
        plan.is_current = True

        finished = self._conclusive(asked)
        if Tree(plan.fixed).is_used_up(finished, asked.values):
            plan.values = self._repeated(plan, finished) | asked.values
            return
        cells = self.proposer.propose(asked, held, plan.random)
        relative = self.proposer.space.relative if self.proposer.space else set()
        plan.positions = {name: cell for name, cell in cells.items() if name in relative}
        plan.values = {name: cell for name, cell in cells.items() if name not in relative}
        plan.values |= {name: plan.fixed[name] for name in cells if name in plan.fixed}
        plan.values |= enqueued | asked.values

    def _repeated(self, plan: _Plan, runs: list[Run]) -> dict[str, float]:
        """Return the values of the run to repeat, when every point has been run."""
        if not self._has_warned and not plan.fixed:
            self._has_warned = True
            _LOGGER.warning(
                "Every point of the search space has been tried. Further trials repeat them in "
                "turn, the best first, which is of use only if the objective is noisy."
            )

        def is_possible(run: Run) -> bool:
            return all(run.values.get(name, value) == value for name, value in plan.fixed.items())

        possible = set(filter(is_possible, runs)) or set(runs)
        ranked = [run for run in self._best_first() if run in possible]
        return worth_repeating(ranked, [*runs, *self.history.others(plan.asked.number)]).values

    def _share(self, plan: _Plan, study: Study, trial: FrozenTrial) -> None:
        """Tell other workers of the plan, and look at theirs.

        Each writes before it reads, so of two that clash, at least one sees the other. A real
        number in the plan is no safeguard: it may lie on a bound, or never be asked for.
        """
        plan.shared = dict(plan.values)
        study._storage.set_trial_system_attr(trial._trial_id, PLAN_KEY, plan.shared)
        self._read(study)

    def _wanted(self, plan: _Plan, name: str, span: Span) -> float:
        """Return the planned value of a parameter, or a good one if the plan did not foresee it."""
        if name in plan.positions:
            return span.at(plan.positions[name])
        planned = plan.values.get(name)
        if planned is not None and (span.holds(planned) or not span.codes):
            usual = self.history.spans.get(name, span)
            is_elsewhere = usual.holds(planned) and not span.holds(planned)
            # Its place in the range is kept, or such values would pile up on a bound.
            return span.at(usual.position(planned)) if is_elsewhere else span.nearest(planned)

        if name in self.history.spans and len(self.history.finished) >= _ENOUGH_RUNS:
            best = next((run for run in self._best_first() if name in run.spans), None)
            if best is not None:
                value = best.values[name]
                if not span.codes:
                    position = (span if span.holds(value) else best.spans[name]).position(value)
                    return span.at(position + _JITTER * plan.random.standard_normal())
                if span.holds(value):
                    return value
        if span.codes:
            codes = plan.random.permutation(span.codes).tolist()
            return float(min(codes, key=lambda code: self.history.tally[name, code]))
        return span.at(plan.random.random())

    def _claimed(
        self, plan: _Plan, study: Study, trial: FrozenTrial, fork: tuple[str, Span], wanted: float
    ) -> float:
        """Return the value nearest to the wanted one that can still lead to a new point."""
        name, span = fork
        asked = plan.asked
        number = wanted
        for _ in range(_MOST_CLASHES):
            finished = self._conclusive(asked)
            running = going_through(self.history.others(asked.number), asked.values)
            tree = Tree(plan.fixed)
            number = tree.open_value([*finished, *running], asked.values, fork, number, plan.random)
            if running:  # If no way is left, a point that is still running is the lesser repeat.
                number = tree.open_value(finished, asked.values, fork, number, plan.random)
            if span.size == math.inf:
                plan.is_unique = not going_through([*finished, *running], {name: number})
            plan.values[name] = number
            if plan.is_unique or plan.values == plan.shared:
                break
            self._share(plan, study, trial)
        if number != wanted and span.step:  # It may lead into another branch.
            plan.is_current = False
        return number

    def _conclusive(self, asked: Run) -> list[Run]:
        """Return the finished runs that began like this one, and need no second try."""
        doubtful = set(self.history.doubtful())
        runs = going_through(self.history.finished, asked.values)
        return [run for run in runs if run not in doubtful] if doubtful else runs

    def _best_first(self) -> list[Run]:
        """Return the finished runs: those that meet the constraints first, and failures last."""
        runs = self.history.finished
        objectives = objectives_of(runs, len(self.history.signs))
        ranks = objectives.argsort(axis=0, kind="stable").argsort(axis=0).sum(axis=1)
        is_infeasible = (constraints_of(runs) > 0).any(axis=1)
        has_failed = ~np.isfinite(objectives).all(axis=1)
        return [runs[row] for row in np.lexsort([ranks, is_infeasible, has_failed])]
