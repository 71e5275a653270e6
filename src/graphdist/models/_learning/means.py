"""Inverse-distance means between two sets of coordinates, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from graphdist._kernels import Engine, loops
from graphdist._runtime.arrays import Floats

# A block stays in cache where it can, but needs enough rows to repay the packing of its columns.
_CACHED_PAIRS = 2**19
_ENOUGH_ROWS = 128
_MOST_PAIRS = 2**23


def block_buffer(x: Floats, y: Floats) -> Floats:
    """Return room for the distances from some rows of x to all of y."""
    cached_rows = _CACHED_PAIRS // len(y)
    enough_rows = min(_ENOUGH_ROWS, _MOST_PAIRS // len(y))
    rows = min(max(cached_rows, enough_rows), len(x))
    return np.empty((max(rows, 1), len(y)))


def distance_blocks(
    engine: Engine, x: Floats, y: Floats, buffer: Floats
) -> Iterator[tuple[slice, Floats]]:
    """Yield some rows of x and their distances to y, in the buffer, which the caller may change."""
    for start in range(0, len(x), len(buffer)):
        span = slice(start, start + len(buffer))
        block = buffer[: len(x) - start]
        engine.fill(x[span], y, block)
        yield span, block


def inverse_distance_means(
    engine: Engine,
    x: Floats,
    y: Floats,
    targets: Floats,
    masses: Floats | None,
    powers: Sequence[float],
    leave_out: bool,
) -> Floats:
    """Return the mean of y's targets for each row of x and each power.

    Rows of y that coincide with the row of x take all the weight, or none with `leave_out`.
    """
    means = np.empty((len(x), len(powers)))
    exponents = np.array(powers, dtype=np.float64)
    for span, block in distance_blocks(engine, x, y, block_buffer(x, y)):
        means[span] = loops().weighted_means(block, targets, masses, exponents, leave_out)
    return means


def means_of_others(
    engine: Engine, x: Floats, targets: Floats, masses: Floats | None, power: float
) -> Floats:
    """Return the mean that each row would get if it were missing. Its copies do count."""
    means = np.empty(len(x))
    exponents = np.array([power], dtype=np.float64)
    for span, block in distance_blocks(engine, x, x, block_buffer(x, x)):
        # Rows that are all infinitely far count alike, as they do at any one distance.
        own = np.arange(len(block)), np.arange(len(x))[span]
        block[own] = np.inf
        block[block.min(axis=1) == np.inf] = 1.0
        block[own] = np.inf
        means[span] = loops().weighted_means(block, targets, masses, exponents, False)[:, 0]
    return means
