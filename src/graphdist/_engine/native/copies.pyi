"""Types of the compiled copies.pyx."""

import numpy as np
from numpy.typing import NDArray

from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats

def first_copies(engine: Engine, coordinates: Floats) -> NDArray[np.int64]: ...
