"""Types of the compiled whitening.pyx."""

import numpy as np
from numpy.typing import NDArray

def whiten(factor: NDArray[np.float64], rows: NDArray[np.float64]) -> None: ...
