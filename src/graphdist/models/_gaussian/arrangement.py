"""Move the values of a layout's parts to their places, all parts of one shape at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from graphdist._engine.axes import Axis, Kind
from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._tables.levels import FIRST_UNSEEN_CODE

_LARGEST = 1e100


class Shape(Enum):
    """Where a variable's values go."""

    #: One column, as the distance has it.
    PLAIN = auto()
    #: Two columns, on a circle.
    ARC = auto()
    #: With p=1, one column whose differences stop at a diameter.
    CAPPED_LINE = auto()
    #: A straight line, and a column that marks the cells that are unknown, or empty unforeseen.
    LIFTED_LINE = auto()


@dataclass(frozen=True)
class Part:
    """One variable of the layout."""

    column: int
    source: Axis
    shape: Shape
    #: The columns that the engine sees. The last is NaN where the cell is empty.
    axes: tuple[Axis, ...]
    #: The layout holds for any theta from this one up. It is the radius of an arc.
    least_theta: float

    @property
    def bendable(self) -> bool:
        return self.source.kind == Kind.NUMBER and self.source.diameter < math.inf


class Arrangement:
    """Some parts as arrays. Values have a row per part, and placed points a row per point."""

    def __init__(self, parts: Sequence[Part]) -> None:
        def with_shape(shape: Shape) -> Indices:
            return np.flatnonzero([part.shape is shape for part in parts])

        def as_column(numbers: Sequence[float]) -> Floats:
            return np.array(numbers, dtype=np.float64)[:, None]

        self._columns = np.array([part.column for part in parts], dtype=np.intp)
        self._lows = as_column([part.source.low if part.bendable else 0 for part in parts])
        self._units = as_column([part.source.diameter if part.bendable else 1 for part in parts])
        self._ranks_and_matrices = np.flatnonzero(
            [part.source.has_levels and part.source.kind != Kind.LABEL for part in parts]
        )
        typicals = as_column([part.source.typical for part in parts])
        #: The scaled value at which each part's unknown number stands, or NaN.
        self.typicals = self._in_diameters(typicals)

        widths = np.array([len(part.axes) for part in parts], dtype=np.intp)
        self.first_columns: Indices = np.cumsum(widths) - widths
        # The engine needs a column, even if no term reads it.
        self._width = max(int(widths.sum()), 1)
        self._arcs = with_shape(Shape.ARC)
        self._capped = with_shape(Shape.CAPPED_LINE)
        self._lifted = with_shape(Shape.LIFTED_LINE)
        self._radii = as_column([parts[arc].least_theta for arc in self._arcs])
        #: Half the angle between the ends of each arc.
        self._half_angles = np.arcsin(0.5 / self._radii)

    def scale(self, coordinates: Floats) -> Floats:
        """Return the values for the coordinates of some `Points`."""
        values = coordinates.T[self._columns]
        if len(rows := self._ranks_and_matrices):
            # There may be no spot a diameter from every level, but there is one for an empty cell.
            values[rows] = np.where(values[rows] >= FIRST_UNSEEN_CODE, np.nan, values[rows])
        return self._in_diameters(values)

    def _in_diameters(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values -= self._lows
            values /= self._units
        return values.clip(-_LARGEST, _LARGEST, out=values)

    def place(self, values: Floats, empty: Mask) -> Floats:
        """Return the engine's coordinates. An unknown cell has its typical value, and is empty."""
        placed = np.zeros((self._width, values.shape[1]))
        first = self.first_columns
        placed[first] = values
        if len(rows := self._lifted):
            # An empty cell that has no typical value stands beside the middle.
            placed[first[rows]] = np.where(np.isnan(values[rows]), 0.5, values[rows])
            placed[first[rows] + 1] = np.where(empty[rows], np.nan, 0.0)
        if len(rows := self._capped):
            inside = values[rows].clip(0, 1)
            placed[first[rows]] = inside + _squeezed(values[rows] - inside, room=0.5)
        if len(rows := self._arcs):
            angles = self._angles(values[rows])
            placed[first[rows]] = self._radii * np.cos(angles)
            placed[first[rows] + 1] = self._radii * np.sin(angles)
        return placed.T

    def _angles(self, values: Floats) -> Floats:
        half = self._half_angles
        inside = values.clip(0, 1)
        angles: Floats = half * (2 * inside - 1)
        if (np.abs(values - 0.5) > 0.5).any():
            # Values past the bounds share the rest of a half circle, so none comes round again.
            room = np.maximum(math.pi / 2 - half, 1 / _LARGEST)
            angles += _squeezed(2 * half * (values - inside), room)
        return angles

    def velocities(self, placed: Floats, speeds: Floats) -> Floats:
        """Return how placed points move as their values, within the bounds, move at some speeds."""
        moves = np.zeros_like(placed.T)
        moves[self.first_columns] = speeds
        cosines = self.first_columns[self._arcs]
        turns = 2 * self._half_angles * speeds[self._arcs]
        moves[cosines] = -turns * placed.T[cosines + 1]
        moves[cosines + 1] = turns * placed.T[cosines]
        return moves.T


def _squeezed(beyond: Floats, room: float | Floats) -> Floats:
    """Return numbers in the same order, within `room` of 0, and all but unchanged near it."""
    return room * beyond / (room + np.abs(beyond))
