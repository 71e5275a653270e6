"""Allocate a result array, or check the one that the caller gave."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdist._runtime.machine import require_memory
from graphdist._runtime.mappings import reserve_space

Distances = NDArray[np.floating[Any]]

_RESULT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_ALWAYS_FITS = 2**20


def result_type(dtype: DTypeLike) -> np.dtype[Any]:
    if dtype is np.float64:  # The default, which a call on one small row should not wait for.
        return _RESULT_TYPES[0]
    resolved = np.dtype(dtype)
    if resolved not in _RESULT_TYPES:
        raise TypeError(f"dtype must be float64 or float32, not {resolved}.")
    return resolved


def result_array(shape: tuple[int, ...], dtype: DTypeLike, out: Distances | None) -> Distances:
    """Return `out` if the kernel can write this result into it, or else a new array."""
    resolved = result_type(dtype)
    if out is None:
        if math.prod(shape) > _ALWAYS_FITS:
            require_memory(
                math.prod(shape) * resolved.itemsize,
                f"A result of shape {shape}",
                "Use dtype=np.float32, a memory-mapped out=, Distance.blocks or a NeighborIndex.",
            )
        return np.empty(shape, resolved)
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}.")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}.")
    if out.dtype != resolved:
        raise TypeError(
            f"out has dtype {out.dtype}, but the result has dtype {resolved}. They must match: "
            "the dtype argument takes float64 or float32."
        )
    if not out.flags.writeable:
        raise ValueError("out is read-only.")
    if not (out.flags.c_contiguous and out.flags.aligned):
        raise ValueError("out must be C-contiguous and aligned, not a strided or transposed view.")
    reserve_space(out)
    return out
