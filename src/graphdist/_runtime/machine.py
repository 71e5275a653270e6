"""What this machine, or its container or batch job, lets the process use."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_NO_CPU_LIMIT = 2**30
_FORKED_WITHOUT_EXEC = 0x40  # The kernel's PF_FORKNOEXEC.


@cache
def cpu_quota() -> int:
    """Return how many cores' worth of time the control groups grant. OpenMP does not look."""
    quotas = [_NO_CPU_LIMIT]
    for group in _control_groups("cpu"):
        version_2 = _numbers_in(group / "cpu.max")
        version_1 = _numbers_in(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        match version_2 or version_1:
            case [time, period] if time > 0:
                quotas.append(math.ceil(time / period))
    return min(quotas)


@cache
def memory_limit() -> int:
    """Return the bytes of memory, past which a lazily granted array gets the process killed."""
    limits = [sys.maxsize]
    for group in _control_groups("memory"):
        limits += _numbers_in(group / "memory.max")
        limits += _numbers_in(group / "memory.limit_in_bytes")
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(limits)


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse a result of `size` bytes that cannot fit."""
    if size > memory_limit():
        raise MemoryError(
            f"{what} needs {size / 2**30:,.1f} GiB, and this machine has "
            f"{memory_limit() / 2**30:,.1f} GiB. {advice}"
        )


def was_forked() -> bool:
    """Return whether this process is a fork that has not run a new program. Linux only."""
    try:
        status = (_PROCESS / "stat").read_bytes()
    except OSError:
        return False
    # The program's name comes before these fields, in brackets, and may hold anything.
    _, _, fields = status.rpartition(b")")
    flags = int(fields.split()[6])
    return bool(flags & _FORKED_WITHOUT_EXEC)


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of the process's own group and its ancestors, whose limits all apply."""
    own_groups = {}
    for line in _lines_of(_PROCESS / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            own_groups["cgroup2"] = PurePosixPath(group)
        elif controller in controllers.split(","):
            own_groups["cgroup"] = PurePosixPath(group)

    for line in _lines_of(_PROCESS / "mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        if kind not in own_groups or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container may see only the part of the hierarchy from `top` down.
        top, mount_point = (_unescaped(field) for field in mount.split(" ")[3:5])
        folder = Path(mount_point)
        yield folder
        if own_groups[kind].is_relative_to(top):
            for name in own_groups[kind].relative_to(top).parts:
                folder /= name
                yield folder


def _unescaped(field: str) -> str:
    """Undo the octal escapes with which mountinfo writes a space or a backslash."""
    return field.replace("\\040", " ").replace("\\134", "\\")


def _lines_of(path: Path) -> list[str]:
    try:
        text = os.fsdecode(path.read_bytes())
    except OSError:
        return []
    return [line for line in text.split("\n") if line]


def _numbers_in(*paths: Path) -> list[int]:
    """Return the numbers in some control-group files, or none if they set no limit."""
    try:
        return [int(word) for path in paths for word in path.read_bytes().split()]
    except (OSError, ValueError):
        return []
