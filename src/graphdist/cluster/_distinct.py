"""A table's distinct rows. Working on those alone keeps copies from costing time."""

from typing import Any, NamedTuple

import numpy as np

from graphdist._engine.native.copies import first_copies
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Option, counted
from graphdist.distance import Distance, engine_of
from graphdist.domain import Points


class Distinct(NamedTuple):
    """The rows that a distance tells apart, numbered by first appearance."""

    coordinates: Floats
    #: Where each first appears in the table, and how often it does.
    first_rows: Indices
    counts: Indices
    #: Which of them each row of the table is.
    of_rows: Indices


def distinct_rows(distance: Distance, points: Points) -> Distinct:
    firsts = first_copies(engine_of(distance), points.coordinates)
    is_first = firsts == np.arange(len(points))
    first_rows = np.flatnonzero(is_first)
    of_rows = (np.cumsum(is_first) - 1)[firsts]
    kept = points if is_first.all() else points[first_rows]
    return Distinct(kept.coordinates, first_rows, np.bincount(of_rows), of_rows)


def too_few_distinct(name: str, wanted: int, available: int) -> InvalidPointError:
    """Return the error for an argument that asks for more rows than differ."""
    return InvalidPointError(
        Option(name, wanted),
        " needs that many rows that differ, but the table has only "
        f"{counted(available, 'distinct row')}.",
    )


def read_points(distance: Distance, X: Any) -> Points:
    """Check the first two arguments of a public function, and return X's points."""
    if not isinstance(distance, Distance):
        raise TypeError(f"distance must be a Distance, not {type(distance).__name__}.")
    points = distance.encode(X)
    if not len(points):
        raise InvalidPointError("X has 0 rows, and at least 1 is needed.")
    return points
