"""Reserve the disk space behind a memory-mapped array.

A new mapped file is sparse, and a write that then finds the disk full kills the process with
SIGBUS. The file is found through Linux's /proc, since neither NumPy nor mmap always knows it.
"""

import errno
import mmap
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Mapping(NamedTuple):
    """A line of /proc/self/maps."""

    addresses: range
    shared: bool
    offset: int
    inode: int
    name: str


# Reading the list takes a millisecond, which a caller who fills a row at a time would feel.
_found: WeakKeyDictionary[mmap.mmap, _Mapping] = WeakKeyDictionary()


def reserve_space(array: NDArray[Any]) -> None:
    """Raise OSError if a contiguous array is part of a mapped file that has no room for it."""
    owner = _owner_of(array)
    if sys.platform != "linux" or not isinstance(owner, mmap.mmap) or array.nbytes == 0:
        return
    address = array.__array_interface__["data"][0]
    mapping = _found.get(owner)
    if mapping is None or address not in mapping.addresses:
        mapping = _mapping_at(address)
    if mapping is None:
        return
    _found[owner] = mapping
    path = _path_of(mapping) if mapping.shared else None
    if path is None:
        return
    start = mapping.offset + address - mapping.addresses.start
    try:
        with open(path, "r+b", buffering=0) as file:
            os.posix_fallocate(file.fileno(), start, array.nbytes)
    except OSError as error:
        # Any other error means that space cannot be reserved here, not that there is none.
        if error.errno in _NO_ROOM:
            cause = f"{error.strerror} for the {array.nbytes:,} bytes of out"
            raise OSError(error.errno, cause, mapping.name) from None


def _owner_of(array: NDArray[Any]) -> object:
    """Return the object that a view's memory belongs to, or None if that is an array."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner


def _mapping_at(address: int) -> _Mapping | None:
    try:
        lines = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError:
        return None
    for line in lines:
        span, permissions, offset, _, inode, *name = os.fsdecode(line).split(maxsplit=5)
        start, stop = (int(end, 16) for end in span.split("-"))
        if start <= address < stop:
            shared = permissions.endswith("s")
            return _Mapping(range(start, stop), shared, int(offset, 16), int(inode), "".join(name))
    return None


def _path_of(mapping: _Mapping) -> str | None:
    """Return a path that opens the mapped file, which may have no name, as a temporary file."""
    if _is_mapped_file(mapping.name, mapping):
        return mapping.name
    for link in Path("/proc/self/fd").iterdir():  # An mmap keeps its file open.
        if _is_mapped_file(str(link), mapping):
            return str(link)
    return None


def _is_mapped_file(path: str, mapping: _Mapping) -> bool:
    """Inodes repeat between file systems, so the folder must be the same too."""
    try:
        same_inode = os.stat(path).st_ino == mapping.inode
    except OSError:
        return False
    return same_inode and Path(os.path.realpath(path)).parent == Path(mapping.name).parent
