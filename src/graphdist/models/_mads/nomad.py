"""Run NOMAD on a Python function, without losing its exceptions or the signal handlers."""

import ctypes
import os
import signal
import threading
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.extras import needs_extra

# NOMAD keeps its cache, its generator and its stop flags in globals.
_nomad_lock = threading.Lock()


def _renew_lock() -> None:
    """The thread that held the lock does not exist in a forked child, and cannot release it."""
    global _nomad_lock
    _nomad_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def minimize(
    function: Callable[[Floats], float],
    bounds: list[tuple[float, float]],
    budget: int,
    seed: int,
    quadratic_models: bool,
) -> None:
    """Let NOMAD minimise a function from the origin, and raise whatever the function raised."""
    with needs_extra("nomad"):
        import PyNomad

    options = [
        "BB_OUTPUT_TYPE OBJ",
        "DISPLAY_DEGREE 0",
        f"MAX_BB_EVAL {min(budget, 2**31 - 1)}",
        f"SEED {seed}",
        "INITIAL_FRAME_SIZE * 1",
        "MIN_FRAME_SIZE * 0.0001",
        "DIRECTION_TYPE ORTHO 2N",
        "NM_SEARCH no",  # On the paper's instances it costs more than evaluations, for no gain.
    ]
    if not quadratic_models:
        # By default the models also decide the order of a poll's points.
        options += ["QUAD_MODEL_SEARCH no", "EVAL_QUEUE_SORT DIR_LAST_SUCCESS"]
    raised: list[BaseException] = []

    def answer(restore_handlers: Callable[[], None]) -> Generator[int, Any, None]:
        # NOMAD drops exceptions. A function could be interrupted on entry, before its `try`,
        # whereas a generator resumes inside it.
        try:
            point = yield 0
            while True:
                restore_handlers()
                offsets = np.array([point.get_coord(i) for i in range(len(bounds))])
                point.setBBO(repr(function(offsets)).encode())
                point = yield 1
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
        while True:  # With nothing but failures, the mesh soon shrinks to its end.
            yield 0

    with _nomad_lock:
        restore_handlers = _keep_signal_handlers()
        blackbox = answer(restore_handlers)
        next(blackbox)
        PyNomad.setSeed(0)  # SEED is ignored if it is the seed of the run before.
        try:
            lows = [low for low, _ in bounds]
            highs = [high for _, high in bounds]
            result = PyNomad.optimize(blackbox.send, [0.0] * len(bounds), lows, highs, options)
        finally:
            restore_handlers()
    if raised:
        raise raised[0]
    if "Ctrl-C" in result["stop_reason"]:
        raise KeyboardInterrupt


def _keep_signal_handlers() -> Callable[[], None]:
    """Return a function that puts back the handlers which NOMAD replaces and never restores."""
    # The signal module can do this in the main thread only, and not for faulthandler's.
    pointer, number = ctypes.c_void_p, ctypes.c_int
    get = ctypes.PYFUNCTYPE(pointer, number)(("PyOS_getsig", ctypes.pythonapi))
    put = ctypes.PYFUNCTYPE(pointer, number, pointer)(("PyOS_setsig", ctypes.pythonapi))
    handlers = [(int(kind), get(kind)) for kind in (signal.SIGINT, signal.SIGSEGV)]

    def restore() -> None:
        for kind, handler in handlers:
            put(kind, handler)

    return restore
