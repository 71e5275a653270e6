"""Types of the compiled _sums.pyx."""

from collections.abc import Callable

from graphdist._engine.native.packed import Packed
from graphdist._runtime.arrays import Floats, Indices

def cluster_means(
    packed: Packed,
    labels: Indices,
    stops: Indices,
    threads: int | None,
    advance: Callable[[int], object],
) -> tuple[Floats, Floats]: ...
