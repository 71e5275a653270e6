"""Types of the compiled _matrix.pyx."""

from typing import final

from graphdist._engine.native.packed import Packed

@final
class Matrix:
    def __init__(self, points: Packed) -> None: ...
