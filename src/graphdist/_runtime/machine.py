"""What this machine, or its container, lets the process use."""

import math
import os
import sys
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def _numbers_in(*names: str) -> list[int]:
    """Return the numbers in some control-group files, or none if they set no limit."""
    try:
        return [int(word) for name in names for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):
        return []


@cache
def cpu_quota() -> int:
    """Return how many cores' worth of time the container grants. OpenMP does not look."""
    quota = _numbers_in("cpu.max") or _numbers_in("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return math.ceil(quota[0] / quota[1]) if quota and quota[0] > 0 else 2**30


@cache
def memory_limit() -> int:
    """Return the bytes of memory, past which a lazily granted array gets the process killed."""
    limits = _numbers_in("memory.max") or _numbers_in("memory/memory.limit_in_bytes")
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(limits, default=sys.maxsize)


def was_forked() -> bool:
    """Return whether this process is a fork that has not run a new program. Linux only."""
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return False
    return bool(int(flags) & 0x40)  # PF_FORKNOEXEC


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse a result of `size` bytes that cannot fit."""
    if size > memory_limit():
        raise MemoryError(
            f"{what} needs {size / 2**30:,.1f} GiB, and this machine has "
            f"{memory_limit() / 2**30:,.1f} GiB. {advice}"
        )
