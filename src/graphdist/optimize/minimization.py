"""`minimize`: the whole of an optimisation in one call."""

import os
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

from graphdist._runtime.arguments import as_count, as_flag
from graphdist._runtime.progress import annotated_bar
from graphdist._runtime.storage import FilePath
from graphdist._runtime.wording import brief, counted
from graphdist._runtime.workers import Workers, workers_for
from graphdist.domain.sampling import Where
from graphdist.optimize._checkpoint import Checkpoint
from graphdist.optimize._loop import Loop
from graphdist.optimize._outputs import Constraints, Objectives
from graphdist.optimize._record import Record, Seed
from graphdist.optimize.optimizer import Optimizer, OptimizeWarning, used_up
from graphdist.optimize.result import Result, Stop


def minimize(
    objective: Callable[[dict[str, Any]], Any],
    domain: Any,
    budget: int,
    *,
    objectives: Objectives = None,
    constraints: Constraints = None,
    where: Where = None,
    warm_start: Any = None,
    checkpoint: FilePath | None = None,
    seed: Seed = None,
    workers: int | Executor = 1,
    at_once: int | None = None,
    progress: bool = False,
) -> Result:
    """Return the result of searching a domain with `budget` evaluations of an objective.

    It ends early, with a warning, on Ctrl-C and if the space is used up. Any exception that it
    raises once it has started has the runs so far as its attribute ``result``.

    Parameters
    ----------
    objective : callable
        It takes a dict of the included variables, and returns a number or a dict of the outputs.
        NaN, None, infinity and an exception are failures, which the search learns to avoid. If
        every start fails, the objective's first exception is raised.
    domain, objectives, constraints
        As for `Optimizer`.
    budget : int
        The number of evaluations, with failures and those in the checkpoint, but no warm start.
    where : str or dict, optional
        A formula that every new point satisfies, or values by name to hold fixed.
    warm_start : table, Result or (points, values), optional
        Earlier runs, as `Optimizer.tell` takes them. Trials that are still running are left out.
    checkpoint : path, optional
        A file that is saved after each evaluation. If it exists, the run resumes from it.
    seed : int or Generator, optional
        With the same number of workers, it gives the same run. For that, results are taken in the
        order in which they started, so a slow evaluation can keep the other workers waiting.
    workers : int or concurrent.futures.Executor
        A count means processes, each with a copy of the objective, which may be a lambda or a
        closure. One that dies is a failure, and is replaced. An objective that cannot be copied
        runs in threads. -1 is one for each core. An executor is used as it is, and left open.
    at_once : int, optional
        How many evaluations run at a time. By default it is the number of workers or, for an
        executor that does not tell, of this machine's cores.
    progress : bool
        Show a bar, with the best so far.

    Examples
    --------
    >>> import graphdist as gd
    >>> domain = gd.Domain([
    ...     gd.Categorical("model", ["linear", "tree"]),
    ...     gd.Integer("depth", 1, 30, when="model == 'tree'"),
    ... ])
    >>> result = minimize(lambda point: abs(point.get("depth", 0) - 12), domain, 20, seed=0)
    >>> result.best, result.value
    ({'model': 'tree', 'depth': 12}, 0.0)
    """
    if not callable(objective):
        raise TypeError(f"objective must be a function of a point, not {brief(objective)}.")
    budget = as_count(budget, "budget", least=0)
    at_once = None if at_once is None else as_count(at_once, "at_once")
    progress = as_flag(progress, "progress")
    optimizer = Optimizer(domain, objectives=objectives, constraints=constraints, seed=seed)
    if warm_start is not None:
        optimizer.tell(*_as_arguments(warm_start))
        optimizer.cancel()  # Or the loop would run the trials that a tuner is running.
    file, start = Checkpoint.open(checkpoint, optimizer._record, is_seeded=seed is not None)
    loop = Loop(start, file, budget, where, in_order=seed is not None)

    pool = workers_for(objective, workers, at_once)
    try:
        stopped = _run(loop, pool, budget, progress)
        file.close(loop.record)
    except BaseException as error:
        error.result = Result(loop.record.with_endings_told(), "error")  # type: ignore[attr-defined]
        _keep_runs(error, loop, file, start)
        raise

    result = Result(loop.record.with_endings_told(), stopped)
    if stopped != "budget":
        cause = "It was interrupted." if stopped == "interrupted" else used_up(where)
        share = f"{loop.spent:,} of {counted(budget, 'evaluation')}"
        warnings.warn(OptimizeWarning(f"minimize stopped after {share}. {cause}"), stacklevel=2)
    elif len(result) and not result.feasible.any():
        message = f"There is no best point: of {counted(len(result), 'run')}, {result._standing()}."
        warnings.warn(OptimizeWarning(message), stacklevel=2)
    return result


def _as_arguments(warm_start: Any) -> tuple[Any, ...]:
    """Tell a pair of points and values from a table of two rows, which both name variables."""
    if type(warm_start) is not tuple or len(warm_start) != 2:
        return (warm_start,)
    first, second = warm_start
    are_rows = isinstance(first, dict) and isinstance(second, dict) and first.keys() & second.keys()
    return (warm_start,) if are_rows else warm_start


def _run(loop: Loop, workers: Workers, budget: int, progress: bool) -> Stop:
    def note() -> str:
        result = Result(loop.record.with_endings_told())
        failures = f", {result.failed.sum():,} failed" if result.failed.any() else ""
        return result._standing() + failures

    try:
        with annotated_bar(budget, min(loop.spent, budget), "run", progress, note) as advance:
            loop.run(workers, advance)
    except KeyboardInterrupt:
        return "interrupted"
    finally:
        # Someone who finds the first Ctrl-C slow presses it again.
        with suppress(KeyboardInterrupt):
            loop.salvage(workers)
        with suppress(KeyboardInterrupt):
            workers.close()
    return "used up" if loop.is_used_up else "budget"


def _keep_runs(error: BaseException, loop: Loop, file: Checkpoint, start: Record) -> None:
    """Leave the runs on disk, since an exception that no one catches takes its `result` along."""
    if error is loop.verdict:
        # The fault is the objective's, and a rerun that has mended it must not avoid these points.
        file.close(start)
        return
    if file.path is not None:
        with suppress(OSError):  # The disk may be what went wrong.
            file.close(loop.record)
            return
    if loop.record.with_endings_told().succeeded[len(start.outputs) :].any():
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(prefix="graphdist-runs-", suffix=".json")
            os.close(descriptor)
            Checkpoint(path, start, file.warm_runs).save(loop.record)
            error.add_note(f"The runs so far are saved. To resume, pass checkpoint={path!r}.")
