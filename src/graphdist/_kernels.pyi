"""Types of the compiled _kernels.pyx."""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.plan import Plan

INSTRUCTION_SETS: tuple[str, ...]

def instruction_set() -> str: ...
def use_instruction_set(name: str) -> None: ...

@final
class Engine:
    def __init__(self, plan: Plan) -> None: ...
    def fill(
        self,
        x: NDArray[np.float64],
        y: NDArray[np.float64] | None,
        out: NDArray[np.floating[Any]],
        threads: int | None = None,
    ) -> None: ...
    def paired(
        self, x: NDArray[np.float64], y: NDArray[np.float64], threads: int | None = None
    ) -> NDArray[np.float64]: ...
    def terms(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def term_sums(
        self,
        x: NDArray[np.float64],
        y: NDArray[np.float64] | None,
        weights: NDArray[np.float64],
        threads: int | None = None,
    ) -> NDArray[np.float64]: ...
