"""Types of the compiled loops.pyx."""

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices

def deal(
    order: Indices,
    groups: NDArray[np.uint64],
    classes: Indices,
    limits: NDArray[np.int32],
    limits_of: Indices,
    matches: NDArray[np.float32],
    chances: Floats,
) -> None: ...
def separate(
    coordinates: NDArray[np.float32],
    quantiles: Floats,
    slices: Indices,
    block_starts: Indices,
    block_sizes: Indices,
    nearest: NDArray[np.float32],
    chances: Floats,
) -> None: ...
def pick_farthest(
    coordinates: NDArray[np.float32], gaps: NDArray[np.float32], starts: Indices
) -> Indices: ...
