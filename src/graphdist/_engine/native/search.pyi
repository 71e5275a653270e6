"""Types of the compiled search.pyx."""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.plan import Plan
from graphdist._kernels import Engine

TILE_ROWS: int

@final
class Screen:
    def __init__(
        self,
        engine: Engine,
        arrays: Plan,
        coordinates: NDArray[np.float64],
        threads: int | None = None,
    ) -> None: ...

@final
class Partition:
    def __init__(
        self,
        of_rows: NDArray[np.int64],
        of_tiles: NDArray[np.int64],
        of_children: NDArray[np.int64],
        floors: NDArray[np.float64],
        shortest: NDArray[np.float64],
        least: NDArray[np.float64],
        slack: float,
    ) -> None: ...

@final
class Searcher:
    # The tree is a `SearchTree`, whose module imports this one.
    def __init__(self, engine: Engine, tree: object, threads: int | None = None) -> None: ...
    def search(
        self,
        queries: NDArray[np.float64],
        rows: NDArray[np.int64],
        slots: NDArray[np.int64],
        k: int,
        radius: float,
        expected: float,
        skip_self: bool,
        prune: bool,
        threads: int | None,
        screen: Screen | None = None,
        partition: Partition | None = None,
    ) -> tuple[tuple[NDArray[Any], ...], int, int]: ...
