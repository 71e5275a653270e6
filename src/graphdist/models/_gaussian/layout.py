"""Lay a distance's variables out so that the sum of their terms**p is a squared Euclidean distance.

An excluded value is equally far from all included ones, so these must lie on a sphere around it.
Its radius is at most theta, and what theta has to spare lifts the excluded value off the sphere's
centre, in a direction of its own. An unknown value is laid out as an excluded one is, but at the
distance that the engine gives it, whatever theta is. Lengths here are in diameters.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate

import numpy as np

from graphdist._engine.axes import Axis, Kind, axes_of
from graphdist._engine.terms import Term, unknown_lift
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables.levels import FIRST_UNSEEN_CODE
from graphdist.distance import Distance
from graphdist.domain import Variable
from graphdist.models._gaussian.bending import bend

#: The radius of an arc where theta allows it. A larger theta does not flatten the arc further, so
#: that learning theta leaves the coordinates alone.
ARC_RADIUS = 1.0
_MATRIX_RADIUS = 1.0
#: Every kernel has died out long before this distance, which stands in for infinity.
_FAR = 1e3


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
    #: The layout holds for any theta from this one up.
    least_theta: float

    @property
    def bendable(self) -> bool:
        return self.source.kind == Kind.NUMBER and self.source.diameter < math.inf

    @property
    def half_angle(self) -> float:
        """Half the angle between the ends of an arc, whose radius is `least_theta`."""
        return math.asin(0.5 / self.least_theta)


@dataclass(frozen=True)
class Layout:
    """The variables that have a positive weight, with their weights per diameter and thetas."""

    p: float
    parts: tuple[Part, ...]
    weights: Floats
    thetas: Floats
    #: The scaled value at which each part's unknown number stands, or NaN.
    typicals: Floats

    def scale(self, coordinates: Floats) -> Floats:
        """Return a row per part for the coordinates of some `Points`, with numbers in diameters."""
        rows = [_scale(part, coordinates[:, part.column]) for part in self.parts]
        return np.reshape(rows, (len(rows), len(coordinates)))

    def place(self, scaled: Floats, bends: Floats | None = None) -> tuple[Floats, Floats | None]:
        """Return the engine's coordinates for scaled values, and each value's speed in its bend."""
        empty = np.isnan(scaled)
        # Before the bend, so that an unknown number stays beside the typical one.
        values = np.where(empty, self.typicals[:, None], scaled)
        speeds = None
        if bends is not None:
            values, speeds = bend(values, bends)
        columns: list[Floats] = []
        for part, own_values, own_empty in zip(self.parts, values, empty, strict=True):
            columns += _place(part, own_values, own_empty)
        if not columns:  # The engine needs a column, even if no term reads it.
            columns.append(np.zeros(scaled.shape[1]))
        return np.array(columns).T, speeds

    def velocities(self, placed: Floats, speeds: Floats) -> Floats:
        """Return how placed points move as their values, within the bounds, move at some speeds."""
        moves = np.zeros_like(placed)
        for part, at, speed in zip(self.parts, self.first_columns(), speeds, strict=True):
            if part.shape is Shape.ARC:
                turn = 2 * part.half_angle * speed
                moves[:, at] = -turn * placed[:, at + 1]
                moves[:, at + 1] = turn * placed[:, at]
            else:
                moves[:, at] = speed
        return moves

    def first_columns(self) -> list[int]:
        """Return where each part's columns start among the placed ones."""
        widths = [len(part.axes) for part in self.parts]
        return list(accumulate(widths, initial=0))[:-1]

    def unknown_numbers(self) -> list[int]:
        """Return the column of each number that may be unknown. The next one marks where it is."""
        pairs = zip(self.parts, self.first_columns(), strict=True)
        return [at for part, at in pairs if part.source.unknown and part.shape is Shape.LIFTED_LINE]

    def engine(self, weights: Floats, thetas: Floats) -> Engine:
        """Return the distance between placed points."""
        terms: list[Term] = []
        for part, weight, theta in zip(self.parts, weights.tolist(), thetas.tolist(), strict=True):
            penalty = min(weight * theta, _FAR)
            if part.shape is Shape.ARC:
                penalty /= math.sqrt(2)  # Each of the two columns pays half of its square.
            cap = _FAR / weight
            if part.source.kind != Kind.NUMBER:
                cap = 1.0
            elif part.shape is Shape.CAPPED_LINE:
                cap = min(cap, 1.0)
            for axis in part.axes:
                terms.append(Term(len(terms), axis, weight, penalty, cap))
        return Engine(terms, max(len(terms), 1), self.p)

    def regrouped(self, groups: Sequence[Hashable]) -> "Layout":
        """Return a quicker layout for points whose parts are excluded in just these groups."""

        def regroup(part: Part, group: Hashable) -> Part:
            axes = (a if a.group is None else replace(a, group=group) for a in part.axes)
            return replace(part, axes=tuple(axes))

        return replace(self, parts=tuple(map(regroup, self.parts, groups)))


def lay_out(distance: Distance) -> Layout:
    """Return the layout of a distance whose p is 1 or 2."""
    domain = distance.domain
    parts, weights, thetas, typicals = [], [], [], []
    for column, (variable, axis) in enumerate(zip(domain.variables, axes_of(domain), strict=True)):
        weight, theta = distance.weights[axis.name], distance.theta[axis.name]
        if weight == 0:
            continue
        if axis.diameter == math.inf:
            theta = math.inf
        elif not distance.normalize:
            weight *= axis.diameter
        if axis.unknown:
            theta = unknown_lift(axis.kind, distance.p)
        lay_out_one = _number if axis.kind == Kind.NUMBER else _category
        part = lay_out_one(column, variable, axis, theta, distance)
        parts.append(part)
        weights.append(weight)
        thetas.append(theta)
        typicals.append(_scale(part, np.array([axis.typical]))[0])
    return Layout(distance.p, tuple(parts), np.array(weights), np.array(thetas), np.array(typicals))


def _group(axis: Axis) -> Hashable:
    """Return the group of the column that is NaN where a cell is empty."""
    return ("alone", axis.name) if axis.unknown else axis.group


def _number(column: int, variable: Variable, axis: Axis, theta: float, distance: Distance) -> Part:
    line = Axis(axis.name, group=_group(axis), least_gap=0.0, has_levels=False)
    if line.group is None or theta == math.inf:
        return Part(column, axis, Shape.PLAIN, (line,), 0.5)
    if axis.unknown or (variable.when is None and not variable.optional):
        filled = replace(line, group=None)
        return Part(column, axis, Shape.LIFTED_LINE, (filled, line), min(theta, 0.5))
    if distance.p == 1:
        # |u - v| is a squared Euclidean distance, on a sphere that fits any theta once capped.
        return Part(column, axis, Shape.CAPPED_LINE, (line,), 0.5)
    radius = min(theta, ARC_RADIUS)
    circle = replace(line, low=-radius, high=radius, diameter=2 * radius)
    return Part(column, axis, Shape.ARC, (circle, circle), radius)


def _category(
    column: int, variable: Variable, source: Axis, theta: float, distance: Distance
) -> Part:
    p = distance.p
    axis = replace(source, group=_group(source), unknown=False)
    # Levels that are all 1 apart are the corners of a simplex. Unseen ones add corners, and so
    # does the code of an unknown cell.
    is_closed = distance.domain.strict and variable.unknown is None
    corners = len(variable.levels) if is_closed or axis.matrix is not None else math.inf
    least = 0.5 if axis.group is None else max(0.5, ((1 - 1 / corners) / 2) ** (1 / p))
    if theta < least * (1 - 1e-15):
        raise ValueError(
            f"theta of {axis.name!r} is {theta:g}, and a covariance needs at least "
            f"{math.ceil(least * 1000) / 1000:g}: no point of a Euclidean space is nearer than "
            "that to all of its levels. The default, theta=1, is always enough."
        )
    if axis.matrix is None:
        return Part(column, source, Shape.PLAIN, (axis,), least)
    radius = math.inf
    if axis.group is not None and theta < math.inf:
        least = radius = min(theta, _MATRIX_RADIUS)
    matrix = _embeddable((axis.matrix / axis.diameter) ** p, radius**p) ** (1 / p)
    gap = float(matrix[matrix > 0].min(initial=1.0))
    unit = replace(axis, matrix=matrix, diameter=1.0, least_gap=gap)
    return Part(column, source, Shape.PLAIN, (unit,), least)


def _embeddable(squares: Floats, squared_radius: float) -> Floats:
    """Blend squared distances with 0/1 ones by the least share that puts them on the sphere."""
    levels = len(squares)
    simplex = 1 - np.eye(levels)

    def gram(matrix: Floats) -> Floats:
        if squared_radius < math.inf:
            return squared_radius - matrix / 2
        return (matrix[1:, :1] + matrix[:1, 1:] - matrix[1:, 1:]) / 2

    # The blend's Gram matrix is linear in the share, so a generalised eigenvalue gives that.
    values, vectors = np.linalg.eigh(gram(simplex))
    whiten = vectors / np.sqrt(np.maximum(values, 1e-14))
    least = np.linalg.eigvalsh(whiten.T @ gram(squares) @ whiten).min(initial=0.0)
    blend: Floats = squares + least / (least - 1) * (simplex - squares)
    return blend


def _scale(part: Part, values: Floats) -> Floats:
    axis = part.source
    if axis.kind == Kind.LABEL:
        return values
    if axis.has_levels:
        # There may be no spot a diameter from every level, but there is one for an empty cell.
        values = np.where(values >= FIRST_UNSEEN_CODE, np.nan, values)
    if axis.kind == Kind.MATRIX:
        return values
    with np.errstate(over="ignore"):
        if axis.diameter < math.inf:
            values = (values - axis.low) / axis.diameter
    return np.clip(values, -1e100, 1e100)


def _place(part: Part, values: Floats, empty: Mask) -> tuple[Floats, ...]:
    if part.shape is Shape.PLAIN:
        return (values,)
    if part.shape is Shape.LIFTED_LINE:
        # An empty cell that has no typical value stands beside the middle.
        return np.where(np.isnan(values), 0.5, values), np.where(empty, np.nan, 0.0)
    inside = values.clip(0, 1)
    if part.shape is Shape.CAPPED_LINE:
        return (inside + _squeezed(values - inside, room=0.5),)
    half = part.half_angle
    angle = half * (2 * inside - 1)
    # Values past the bounds share the rest of a half circle, so that none comes round again.
    room = math.pi / 2 - half
    if room > 0 and (np.abs(values - 0.5) > 0.5).any():
        angle += _squeezed(2 * half * (values - inside), room)
    return part.least_theta * np.cos(angle), part.least_theta * np.sin(angle)


def _squeezed(beyond: Floats, room: float) -> Floats:
    """Return numbers in the same order, within `room` of 0, and all but unchanged near it."""
    return room * beyond / (room + np.abs(beyond))
