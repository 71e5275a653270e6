"""Call a user's function: here, in an executor, or in processes of which any may die.

Worker processes import this module, so it must stay light.
"""

import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

from graphdist._runtime.arguments import as_count

Function = Callable[[Any], Any]

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Outcome(NamedTuple):
    """What a call returned, or what it raised."""

    value: Any = None
    error: BaseException | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self.error is None:
            return Outcome, (self.value,)
        # Pickling drops the traceback, and many exceptions cannot be rebuilt at all.
        trace = "".join(traceback.format_exception(self.error)).rstrip()
        try:
            error = pickle.loads(pickle.dumps(self.error))
        except Exception:
            error = RuntimeError(described(self.error))
        error.add_note(f"In the worker:\n{trace}")
        return Outcome, (None, error)


def described(error: BaseException) -> str:
    """Return an exception's type and message."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def attempt(function: Function, argument: Any) -> Outcome:
    """Call a function. Whatever a future of this raises is then the executor's own trouble."""
    try:
        return Outcome(function(argument))
    except Exception as error:
        # Or each kept error would keep the arrays and the GPU memory of its call.
        traceback.clear_frames(error.__traceback__)
        return Outcome(error=error)


class Workers:
    """Makes up to `size` calls at once. This one makes each as it is submitted."""

    size = 1

    def __init__(self, function: Function) -> None:
        self._function = function

    def submit(self, argument: Any) -> Future[Outcome]:
        """Start a call."""
        future: Future[Outcome] = Future()
        future.set_result(attempt(self._function, argument))
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        """Return how a call that is done ended."""
        return future.result()

    def close(self) -> None:
        """Stop the calls that can be stopped, and do not wait for the others."""


class _InExecutor(Workers):
    """Uses an executor, which it shuts down only if it is its own."""

    def __init__(self, function: Function, executor: Executor, size: int, *, own: bool) -> None:
        super().__init__(function)
        self.size = size
        self._executor = executor
        self._is_own = own
        self._futures: list[Future[Outcome]] = []

    def submit(self, argument: Any) -> Future[Outcome]:
        future = self._executor.submit(attempt, self._function, argument)
        self._futures = [*(other for other in self._futures if not other.done()), future]
        return future

    def close(self) -> None:
        for future in self._futures:
            future.cancel()
        if self._is_own:
            self._executor.shutdown(wait=False)


class _InProcesses(Workers):
    """Gives each process a pool of its own, since a death breaks a pool and all its calls."""

    def __init__(self, pickled: bytes, size: int) -> None:
        self.size = size
        self._pickled = pickled
        self._pools: list[Any] = []
        self._latest: list[Future[Any]] = []

    def start(self) -> bool:
        """Start the processes, and say whether the function has arrived in them."""
        for _ in range(self.size):
            self._pools.append(self._new_pool())
            self._latest.append(self._pools[-1].submit(_unpickle))
        return all(future.exception() is None for future in self._latest)

    def _new_pool(self) -> Any:
        from joblib.externals import loky

        share = str(max(_cores() // self.size, 1))
        limits = {name: share for name in _THREAD_LIMITS if name not in os.environ}
        arguments = self._pickled, os.getpid()
        return loky.ProcessPoolExecutor(1, initializer=_settle_in, initargs=arguments, env=limits)

    def submit(self, argument: Any) -> Future[Outcome]:
        idle = next(at for at, future in enumerate(self._latest) if future.done())
        try:
            self._latest[idle] = self._pools[idle].submit(_call, argument)
        except BrokenExecutor:
            self._pools[idle].shutdown()
            self._pools[idle] = self._new_pool()
            self._latest[idle] = self._pools[idle].submit(_call, argument)
        return self._latest[idle]

    def outcome(self, future: Future[Outcome]) -> Outcome:
        error = future.exception()
        return Outcome(error=error) if isinstance(error, BrokenExecutor) else future.result()

    def close(self) -> None:
        for pool, future in zip(self._pools, self._latest, strict=False):
            pool.shutdown(kill_workers=not future.done())


def workers_for(function: Function, workers: int | Executor, at_once: int | None) -> Workers:
    """Return workers in the caller's executor, or this many of their own.

    Those are processes, unless the function holds what cannot leave this one, such as a lock.
    """
    if not isinstance(workers, int) and hasattr(workers, "submit"):
        # Executors do not publish their size, but those of the standard library and loky keep it.
        size = at_once or getattr(workers, "_max_workers", None) or _cores()
        return _InExecutor(function, workers, size, own=False)
    size = _cores() if workers == -1 else as_count(workers, "workers, unless -1 or an executor,")
    size = min(size, at_once or size)
    if size == 1:
        return Workers(function)
    return _in_processes(function, size) or _InExecutor(
        function, ThreadPoolExecutor(size), size, own=True
    )


def _cores() -> int:
    from joblib import cpu_count  # Unlike that of `os`, it heeds a batch job's limits.

    return int(cpu_count())


def _in_processes(function: Function, size: int) -> Workers | None:
    import cloudpickle

    try:
        processes = _InProcesses(cloudpickle.dumps(function), size)
    except Exception:
        return None
    has_arrived = False
    try:
        has_arrived = processes.start()
    finally:
        if not has_arrived:
            processes.close()
    return processes if has_arrived else None


# What follows runs in a worker process.

_pickled_function = b""


def _settle_in(pickled: bytes, parent: int) -> None:
    global _pickled_function
    _pickled_function = pickled
    # Ctrl-C is the parent's to handle. SIG_IGN would pass on to the programs that a call starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """End this process if its parent is killed, since no one would read its results."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


@cache
def _function() -> Function:
    function: Function = pickle.loads(_pickled_function)
    return function


def _unpickle() -> None:
    _function()


def _call(argument: Any) -> Outcome:
    return attempt(_function(), argument)
