"""Check what a picture is asked to show, and thin out what is too much to draw."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arguments import as_count
from graphdist._runtime.drawing import short
from graphdist._runtime.wording import counted
from graphdist.distance import Distance


def distance_of(source: Any) -> Distance:
    """Return a distance as it is, or the one that a model has learned."""
    distance = getattr(source, "metric_", source)
    if isinstance(distance, Distance):
        return distance
    if hasattr(source, "target_names_"):
        raise TypeError(
            "Each of the model's targets has its own distance. Pass one of estimators_."
        )
    hint = " Is it fitted?" if hasattr(source, "fit") else ""
    if hasattr(source, "best_estimator_"):
        hint = " Pass its best_estimator_."
    elif hasattr(source, "steps"):
        hint = " Pass the step that has one, such as pipeline[-1]."
    raise TypeError(
        "Expected a Distance, or a fitted model with one as its metric_, but got "
        f"{type(source).__name__}.{hint}"
    )


def sample_rows(count: int, max_rows: int) -> NDArray[np.int64]:
    """Return all rows, or a random `max_rows` of them in order, the same ones each time."""
    max_rows = as_count(max_rows, "max_rows")
    if not count:
        raise ValueError("The table has no rows to draw.")
    rows = np.random.default_rng(0).choice(count, min(count, max_rows), replace=False)
    return np.sort(rows)


def rows_shown(shown: int, count: int) -> str:
    return f"{shown:,} random rows of {count:,}" if shown < count else counted(count, "row")


def is_unknown(cell: object) -> bool:
    """Say whether a cell from `Domain.extend` is empty without being excluded."""
    return isinstance(cell, float) and math.isnan(cell)


def cell_text(cell: object, limit: int = 48) -> str:
    return "unknown" if is_unknown(cell) else short(cell, limit)
