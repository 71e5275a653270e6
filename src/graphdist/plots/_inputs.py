"""Check what a picture is asked to show, and thin out what is too much to draw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist.distance import Distance


def distance_of(source: Any) -> Distance:
    """Return a distance as it is, or the one that a model has learned."""
    distance = getattr(source, "metric_", source)
    if not isinstance(distance, Distance):
        raise TypeError(
            "Expected a Distance, or a fitted model with one as its metric_, but got "
            f"{type(source).__name__}." + " Is it fitted?" * hasattr(source, "fit")
        )
    return distance


def check_limit(name: str, limit: int, least: int = 1) -> None:
    if isinstance(limit, bool) or not isinstance(limit, int | np.integer) or limit < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {limit!r}.")


def sample_rows(count: int, max_rows: int) -> NDArray[np.int64]:
    """Return all rows, or a random `max_rows` of them in order, the same ones each time."""
    check_limit("max_rows", max_rows)
    if not count:
        raise ValueError("The table has no rows to draw.")
    return np.sort(np.random.default_rng(0).choice(count, min(count, max_rows), replace=False))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rows_shown(shown: int, count: int) -> str:
    return f"{shown:,} random rows of {count:,}" if shown < count else counted(count, "row")
