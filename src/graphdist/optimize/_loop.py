"""Keep workers busy with proposed points, and record how each evaluation ends."""

import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress

import numpy as np

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import brief, counted
from graphdist._runtime.workers import Outcome, Workers, described
from graphdist.domain import Points
from graphdist.domain.sampling import Where
from graphdist.optimize._checkpoint import Checkpoint
from graphdist.optimize._outputs import OutputError
from graphdist.optimize._record import Ending, Record, as_dicts
from graphdist.optimize.optimizer import OptimizeWarning

# How many evaluations may fail before the first success. Where two runs in three fail, 30 in a row
# do so once in 200,000 times.
_PATIENCE = 30
# And how many, if each raises what a mistake in a program raises.
_PATIENCE_WITH_MISTAKES = 10
_MISTAKES = (NameError, AttributeError, TypeError, LookupError, ImportError, SyntaxError)
# How often the process may die over one point, before that point is held to be the cause.
_MOST_STALLS = 3
_LONGEST_ERROR = 500
# The frames from a warning here up to the caller of `minimize`.
_DEPTH = 5


class ObjectiveError(Problem, RuntimeError):
    """The objective has given nothing but NaN, None and infinity."""


class Loop:
    """One call of `minimize`. An exception may come at any line, and `record` is still whole.

    With `in_order`, the search hears of results in the order in which it proposed their points, so
    that what it proposes does not depend on which worker is faster.
    """

    def __init__(
        self, record: Record, checkpoint: Checkpoint, budget: int, where: Where, *, in_order: bool
    ) -> None:
        self.record = record
        self.is_used_up = False
        #: The error that ended the loop because every evaluation failed.
        self.verdict: BaseException | None = None
        self._checkpoint = checkpoint
        self._budget = budget
        self._where = where
        self._in_order = in_order
        self._strategy = record.strategy()
        self._running: dict[Points, Future[Outcome]] = {}
        self._has_succeeded = False
        self._first_failures: list[Outcome] = []
        self._reported: set[type] = set()

    @property
    def spent(self) -> int:
        """How many evaluations have ended."""
        ended = sum(awaited.ending is not None for awaited in self.record.awaited)
        return len(self.record.outputs) - self._checkpoint.warm_runs + ended

    def run(self, workers: Workers, on_ending: Callable[[], object]) -> None:
        """Evaluate until the budget or the space is used up."""
        self._blame_stalls(workers)
        self._checkpoint.stalls += 1
        self._checkpoint.save(self.record)
        while True:
            self._fill(workers)
            told = self.record.with_endings_told(1 if self._in_order else None)
            if told is not self.record:
                self.record = told
                continue
            if not self._running:
                break
            done, _ = wait(self._running.values(), return_when=FIRST_COMPLETED)
            for point in [point for point, future in self._running.items() if future in done]:
                self._end(point, workers.outcome(self._running[point]))
                on_ending()
        self.record = self.record.with_endings_told()
        if self._first_failures and not self.record.succeeded.any():
            self._give_up()

    def salvage(self, workers: Workers) -> None:
        """Record the successes that have come in since the last look.

        A failure stays pending, since whatever stopped the loop may have caused it.
        """
        for point, future in self._running.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                with suppress(OutputError):
                    ending = self._ending_of(workers.outcome(future))
                    if not np.isnan(ending.outputs).any():
                        self.record = self.record.with_ending(point, ending)

    def _blame_stalls(self, workers: Workers) -> None:
        """Fail the next point if it keeps killing the process, or no rerun would get past it."""
        if self._checkpoint.stalls < _MOST_STALLS or type(workers) is not Workers:
            return
        self.record = self.record.with_endings_told()
        if self.record.awaited or self._propose():
            point = self.record.awaited[0].row.points
            cause = f"The process was killed {_MOST_STALLS} times while it evaluated"
            failure = self._ending_of(Outcome(error=RuntimeError(f"{cause} this point.")))
            self.record = self.record.with_ending(point, failure)
            self._checkpoint.stalls = 0
            message = f"{cause} {brief(as_dicts(point)[0])}, so that counts as a failure."
            warnings.warn(OptimizeWarning(message), stacklevel=_DEPTH - 1)

    def _fill(self, workers: Workers) -> None:
        """Start the awaited points that are not running, and then new ones."""
        while len(self._running) < workers.size and self.spent + len(self._running) < self._budget:
            points = (own.row.points for own in self.record.awaited if own.ending is None)
            idle = next((point for point in points if point not in self._running), None)
            if idle is not None:
                self._running[idle] = workers.submit(as_dicts(idle)[0])
            elif len(self.record.awaited) >= workers.size or not self._propose():
                return

    def _propose(self) -> bool:
        if not self.is_used_up:
            self.record, points = self.record.with_proposals(self._strategy, 1, self._where)
            self.is_used_up = not len(points)
        return not self.is_used_up

    def _ending_of(self, outcome: Outcome) -> Ending:
        goals = self.record.goals
        if outcome.error is not None:
            return Ending(goals.read(None, 1), described(outcome.error)[:_LONGEST_ERROR])
        try:
            return Ending(goals.read(outcome.value, 1))
        except OutputError as error:
            raise OutputError(
                f"The objective returned {brief(outcome.value)}, but it must give a number for "
                f"each of {brief(list(goals.names))}.",
                column=error.column,
                value=outcome.value,
                fix="Return one number, a dict by name, or None for a failure; objectives= and "
                "constraints= name the outputs.",
            ) from None

    def _end(self, point: Points, outcome: Outcome) -> None:
        ending = self._ending_of(outcome)
        self.record = self.record.with_ending(point, ending)
        del self._running[point]
        self._checkpoint.stalls = 1  # If this call is killed, it is the first at the next point.
        self._checkpoint.save(self.record)

        if outcome.error is not None and type(outcome.error) not in self._reported:
            self._reported.add(type(outcome.error))
            cause = f"The objective raised {ending.error}\nat {brief(as_dicts(point)[0])}."
            fix = "Such runs count as failures; Result.errors lists them."
            warnings.warn(OptimizeWarning(cause, fix=fix), stacklevel=_DEPTH)
        if not np.isnan(ending.outputs).any():
            self._has_succeeded = True
            self._first_failures.clear()
        elif not self._has_succeeded:
            self._first_failures.append(outcome)
            are_mistakes = all(isinstance(own.error, _MISTAKES) for own in self._first_failures)
            patience = _PATIENCE_WITH_MISTAKES if are_mistakes else _PATIENCE
            if len(self._first_failures) >= patience:
                self._give_up()

    def _give_up(self) -> None:
        failures = self._first_failures
        summary = f"minimize stopped, since {counted(len(failures), 'evaluation')} all failed."
        self.verdict = next((own.error for own in failures if own.error is not None), None)
        if self.verdict is None:
            cause = f"{summary} The objective returned {brief(failures[0].value)}."
            self.verdict = ObjectiveError(cause)
        else:
            self.verdict.add_note(f"{summary} This is the objective's first error.")
        raise self.verdict
