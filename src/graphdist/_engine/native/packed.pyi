"""Types of the compiled packed.pyx."""

from typing import final

from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats

@final
class Packed:
    def __init__(self, engine: Engine, coordinates: Floats, threads: int | None = None) -> None: ...
    def approach(self, row: int, gaps: Floats, threads: int | None = None) -> int: ...
