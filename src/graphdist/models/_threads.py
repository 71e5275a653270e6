"""Keep BLAS's threads out of the way of the kernel's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit is the process's, so the first caller in sets it and the last one out lifts it.
_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread. Idle ones spin, and between short calls they starve OpenMP's."""
    with _lock:
        _holders.append(None if _holders else _blas_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if limit := _holders.pop():
                limit.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
