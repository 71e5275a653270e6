"""A study's trials as runs. A finished trial is read once."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from graphdist.optimize._optuna.spans import Codebook, Span

#: The system attribute in which a trial tells other workers what it is about to run.
PLAN_KEY = "graphdist:plan"
#: Where Optuna keeps the results of a `constraints_func`.
CONSTRAINTS_KEY = "constraints"

# A space of so few points is soon used up, and a stopped trial gets its second chance then.
_FEW_POINTS = 1000


def name_of(key: object) -> str:
    """Return a variable's name for a parameter's, which may be a number, or empty."""
    return str(key) or "''"


@dataclass(eq=False)
class Run:
    """What one trial was asked, in order, and what came of it."""

    number: int
    values: dict[str, float] = field(default_factory=dict)
    #: A value without a span is planned or enqueued, and has not been asked for yet.
    spans: dict[str, Span] = field(default_factory=dict)
    #: What was planned for a finished trial, and never asked for.
    unused: dict[str, float] = field(default_factory=dict)
    state: TrialState = TrialState.RUNNING
    #: Whether it is known that the objective had nothing more to ask.
    is_whole: bool = False
    #: To be minimised, like the intermediate values in `curve`. NaN unless the trial is complete.
    objectives: tuple[float, ...] = ()
    curve: dict[int, float] = field(default_factory=dict)
    constraints: dict[str, float] = field(default_factory=dict)

    @property
    def is_countable(self) -> bool:
        """Whether each value is one of finitely many, so that another trial could be the same."""
        return all(span.size < math.inf for span in self.spans.values())


class History:
    """The runs of one study. `signs` has -1 for each objective to maximise, and 1 for others."""

    def __init__(self, signs: Sequence[int]) -> None:
        self.signs = signs
        self.codebook = Codebook()
        #: In the order in which they were found to be finished.
        self.finished: list[Run] = []
        #: Running and waiting trials, by number.
        self.pending: dict[int, Run] = {}
        #: The last span of each parameter.
        self.spans: dict[str, Span] = {}
        #: How many finished runs have each name and value, for choices and numbers with steps.
        self.tally: Counter[tuple[str, float]] = Counter()
        self._distributions: dict[str, BaseDistribution] = {}
        self._followed: set[str] = set()
        self._failures: dict[frozenset[tuple[str, float]], Run] = {}
        self._numbers_read: set[int] = set()
        self._last_started: FrozenTrial | None = None

    def is_start_of(self, trials: Sequence[FrozenTrial]) -> bool:
        """Say whether these are the trials that were read, and not another study's."""
        old = self._last_started
        if old is None:
            return True
        new = next((trial for trial in reversed(trials) if trial.number == old.number), None)
        return new is not None and new.datetime_start == old.datetime_start

    def read(self, trials: Sequence[FrozenTrial]) -> None:
        """Catch up with all the trials of the study."""
        unread = [trial for trial in trials if trial.number not in self._numbers_read]
        pending = {}
        for trial in unread:
            run = self._run(trial)
            if trial.datetime_start:
                self._last_started = trial
            if trial.state.is_finished():
                self._finish(run, trial)
            else:
                intended = trial.system_attrs.get(PLAN_KEY, {})
                intended = intended | self.numbers(trial.system_attrs.get("fixed_params", {}))
                run.values |= {name: intended[name] for name in intended if name not in run.spans}
                pending[trial.number] = run
        self.pending = pending

    def numbers(self, params: Mapping[str, Any]) -> dict[str, float]:
        """Return values that a user has fixed as numbers, as far as their parameters are known."""
        numbers = {}
        for key, value in params.items():
            name = name_of(key)
            if name in self._distributions:
                try:
                    distribution = self._distributions[name]
                    numbers[name] = self.codebook.number(name, distribution, value, None)
                except (TypeError, ValueError):
                    continue  # Optuna says what is wrong with it, if the objective asks for it.
        return numbers

    def others(self, number: int) -> list[Run]:
        """Return the pending runs of which something is known, but for one trial's."""
        return [run for run in self.pending.values() if run.number != number and run.values]

    def doubtful(self) -> list[Run]:
        """Return the runs that deserve another try.

        Each failed right after a value that no other run has, at a place where others went on. If
        that was an accident, and it counted as tried, a whole branch would stay unknown.
        """
        cut_short = []
        for run in self._failures.values():
            name, value = next(reversed(run.values.items()))
            if name in self._followed and self.tally[name, value] == 1:
                cut_short.append(run)
        if cut_short and math.prod(float(span.size) for span in self.spans.values()) > _FEW_POINTS:
            return cut_short
        return []

    def _run(self, trial: FrozenTrial) -> Run:
        run = Run(trial.number, state=trial.state)
        plan = trial.system_attrs.get(PLAN_KEY, {})
        # Another thread may be adding to a running trial.
        distributions = dict(trial.distributions)
        for key, value in list(trial.params.items()):
            if key in distributions:
                name = name_of(key)
                distribution = self._distributions[name] = distributions[key]
                run.spans[name] = self.codebook.span(name, distribution)
                run.values[name] = self.codebook.number(name, distribution, value, plan.get(name))
        self.spans |= run.spans
        self._followed.update(list(run.spans)[:-1])
        return run

    def _finish(self, run: Run, trial: FrozenTrial) -> None:
        self._numbers_read.add(trial.number)
        if not run.values:
            return
        run.is_whole = trial.state == TrialState.COMPLETE
        values = trial.values if run.is_whole else [math.nan] * len(self.signs)
        run.objectives = tuple(sign * v for sign, v in zip(self.signs, values, strict=True))
        run.curve = {step: self.signs[0] * v for step, v in trial.intermediate_values.items()}
        plan = trial.system_attrs.get(PLAN_KEY, {})
        run.unused = {name: value for name, value in plan.items() if name not in run.values}
        run.constraints = _constraints(trial)
        if not run.is_whole and run.is_countable:
            # To be pruned is no accident, and nor is it to fail twice at the very same values.
            point = frozenset(run.values.items())
            run.is_whole = run.state == TrialState.PRUNED or point in self._failures
            if not run.is_whole:
                self._failures[point] = run
        self.finished.append(run)
        self.tally.update(item for item in run.values.items() if run.spans[item[0]].step)


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    if hasattr(trial, "constraints"):  # From Optuna 5 on, which also has `Trial.set_constraint`.
        return dict(trial.constraints)
    listed = trial.system_attrs.get(CONSTRAINTS_KEY) or ()
    return {str(at): value for at, value in enumerate(listed)}
