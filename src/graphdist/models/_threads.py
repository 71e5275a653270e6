"""Keep BLAS's threads out of the way of the kernel's."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def serial_blas() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread. Idle ones spin, and between short calls they starve OpenMP's."""
    limit: AbstractContextManager[Any] = _blas_libraries().limit(limits=1)
    return limit


@cache
def _blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
