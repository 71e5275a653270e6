"""Types of the compiled ordering.pyx."""

import numpy as np
from numpy.typing import NDArray

from graphdist._kernels import Engine

def tree_order(
    engine: Engine,
    coordinates: NDArray[np.float64],
    columns: NDArray[np.int64],
    slopes: NDArray[np.float64],
    caps: NDArray[np.float64],
    penalties: NDArray[np.float64],
    typicals: NDArray[np.float64],
    priorities: NDArray[np.float64],
    threads: int | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def group_leaves(spans: NDArray[np.int64]) -> NDArray[np.int64]: ...
def gather(
    engine: Engine,
    coordinates: NDArray[np.float64],
    order: NDArray[np.int64],
    leaf_starts: NDArray[np.int64],
    threads: int | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
