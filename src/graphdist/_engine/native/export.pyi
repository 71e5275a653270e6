"""Types of the compiled export.pyx."""

from typing import final

from graphdist._kernels import Engine

@final
class Export:
    def __init__(self, engine: Engine) -> None: ...
    @property
    def address(self) -> int: ...
    def capsule(self) -> object: ...
