"""Types of the compiled _kernels.pyx."""

from collections.abc import Sequence
from typing import Protocol, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.terms import Term
from graphdist._runtime.arrays import Floats
from graphdist._runtime.results import Distances

INSTRUCTION_SETS: tuple[str, ...]

@type_check_only
class Loops(Protocol):
    """The functions of means.pxi, correlations.pxi and sharing.pxi, which every build has."""

    def weighted_means(
        self,
        distances: Floats,
        targets: Floats,
        masses: Floats | None,
        powers: Floats,
        leave_out: bool,
    ) -> Floats: ...
    def losses_and_slopes(
        self,
        distances: Floats,
        own_targets: Floats,
        own_masses: Floats,
        targets: Floats,
        masses: Floats | None,
        labels: bool,
        power: float,
        softness: float,
        knee: float,
        p: float,
    ) -> Floats: ...
    def correlate(self, shape: dict[str, float], r: Floats) -> None: ...
    def correlate_with_slope(
        self, shape: dict[str, float], per_distance: bool, r: Floats, out: Floats, at: int
    ) -> None: ...
    def divide_by_shared(
        self, sums: Floats, picked: NDArray[np.int64], weights: Floats
    ) -> None: ...

def instruction_set() -> str: ...
def loops() -> Loops: ...
def use_instruction_set(name: str) -> None: ...

@final
class Engine:
    def __init__(self, terms: Sequence[Term], columns: int, p: float) -> None: ...
    def fill(
        self, x: Floats, y: Floats | None, out: Distances, threads: int | None = None
    ) -> None: ...
    def paired(self, x: Floats, y: Floats, threads: int | None = None) -> Floats: ...
    def terms(self, x: Floats, y: Floats) -> Floats: ...
    def term_sums(
        self, x: Floats, y: Floats, weights: Floats, threads: int | None = None
    ) -> Floats: ...
