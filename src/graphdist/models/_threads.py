"""Share BLAS with the kernel's threads, with the program's other threads, and with a fork."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Below this, LAPACK's threads gain little on an idle machine and lose much on a busy one.
_THREADED_ROWS = 1_000

# A thread passes the door on its way into a block that delays forks, and a fork keeps it shut.
_door = threading.RLock()
_threads_inside: set[int] = set()
_limit_lock = threading.Lock()


@contextmanager
def delaying_forks() -> Iterator[None]:
    """Make a fork in another thread wait until the block ends.

    OpenBLAS stops its workers at a fork, which strands a call that is waiting for them. The child
    would also inherit every lock that the block holds, and in Python 3.11 each `cached_property`
    has one that all instances share.
    """
    thread = threading.get_ident()
    if thread in _threads_inside:
        yield
        return
    try:
        with _door:
            _threads_inside.add(thread)
        yield
    finally:
        _threads_inside.discard(thread)


def serial_blas() -> AbstractContextManager[None]:
    """Limit BLAS to one thread. Idle ones spin, and between short calls they starve OpenMP's.

    The limit is the process's, and threadpoolctl lets only the thread that set it lift it. So one
    thread at a time sets it, for the length of its own block, and the others take BLAS as it is.
    """
    if threading.get_ident() in _threads_inside and _limit_lock.locked():
        return nullcontext()  # Blocks nest in the hot loops, and this one has nothing to add.
    return _limiting_blas()


@contextmanager
def _limiting_blas() -> Iterator[None]:
    with delaying_forks(), ExitStack() as stack:
        if _limit_lock.acquire(blocking=False):
            stack.callback(_limit_lock.release)
            stack.enter_context(_blas_libraries().limit(limits=1))
        yield


def lapack_threads(rows: int) -> AbstractContextManager[None]:
    """Return the limit on BLAS under which to factor a matrix of this size."""
    return serial_blas() if rows < _THREADED_ROWS else nullcontext()


@cache
def _blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _wait_until_alone() -> None:
    _door.acquire()
    while _threads_inside - {threading.get_ident()}:
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_wait_until_alone, after_in_parent=_door.release, after_in_child=_door.release
    )
