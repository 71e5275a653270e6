"""Go between a variable's values and their quantiles, from 0 to 1, in the room that it has."""

from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Variable
from graphdist.domain.variables.declaration import Room


class _Quantiles:
    """Stands in for a random generator, so that a variable's own `draw` gives its quantiles."""

    def __init__(self, quantiles: Floats) -> None:
        self.quantiles = quantiles

    def random(self, count: int) -> Floats:
        return self.quantiles

    def integers(self, first: Any, last: Any, count: int, endpoint: bool) -> Any:
        return first + np.floor(self.quantiles * (last - first + 1.0))


def values_at(variable: Variable, room: Room, quantiles: Floats) -> Floats:
    """Return the value at each quantile, or NaN where there is no room."""
    chance: Any = _Quantiles(quantiles)
    return variable.draw(room, len(quantiles), chance)


def quantiles_of(variable: Variable, room: Room, cells: Floats) -> Floats:
    """Return about the quantiles at which `values_at` gives these cells."""
    width = np.maximum(room.step, float(variable.is_whole))
    low, cells, high = room.low, cells + width / 2, room.high + width
    if variable.log:
        low, cells, high = np.log(low), np.log(cells), np.log(high)
    quantiles: Floats = np.fmax(np.fmin((cells - low) / (high - low), 1.0), 0.0)
    return quantiles


def sizes_of(variable: Variable, room: Room, count: int) -> Floats:
    """Return how many values each room holds. Levels that are not allowed there count too."""
    low, high = room.low, room.high
    sizes = high - low + 1 if variable.is_whole else np.where(low < high, np.inf, low == high)
    if variable.step is not None:
        even = unwarped(variable)
        first, last = (values_at(even, room, np.full(count, end)) for end in (0.0, 1.0))
        sizes = np.where(room.step == 0, sizes, np.rint((last - first) / room.step) + 1)
    return np.fmax(sizes, np.zeros(count))


def unwarped(variable: Variable) -> Variable:
    """Return the variable with all of its values equally likely."""
    return variable.replace(log=False) if variable.log else variable


def taken(room: Room, rows: Indices) -> Room:
    """Return the rooms of some of the points."""

    def pick(part: Any) -> Any:
        return part[rows] if np.ndim(part) else part

    allowed = {code: pick(where) for code, where in room.allowed.items()}
    return Room(pick(room.low), pick(room.high), pick(room.origin), pick(room.step), allowed)


def within(room: Room, edges: Floats, classes: Indices, is_whole: bool) -> Room:
    """Return the part of each room that lies in a class: from one edge to just below the next."""
    lows = np.concatenate([[-np.inf], edges])
    highs = np.append(edges - 1 if is_whole else np.nextafter(edges, -np.inf), np.inf)
    low, high = np.maximum(room.low, lows[classes]), np.minimum(room.high, highs[classes])
    return room._replace(low=low, high=high)
