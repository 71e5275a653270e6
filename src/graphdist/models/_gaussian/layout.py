"""Lay a distance's variables out so that the sum of their terms**p is a squared Euclidean distance.

An excluded value is equally far from all included ones, so these must lie on a sphere around it.
Its radius is at most theta, and what theta has to spare lifts the excluded value off the sphere's
centre, in a direction of its own. An unknown value is laid out as an excluded one is, but at the
distance that the engine gives it, whatever theta is. Lengths here are in diameters.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphdist._engine.axes import Axis, Kind, axes_of
from graphdist._engine.terms import Term, unknown_lift
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance
from graphdist.domain import Variable
from graphdist.models._gaussian.arrangement import Arrangement, Part, Shape
from graphdist.models._gaussian.bending import bend

#: The radius of an arc where theta allows it. A larger theta does not flatten the arc further, so
#: that learning theta leaves the coordinates alone.
ARC_RADIUS = 1.0
_MATRIX_RADIUS = 1.0
#: Every kernel has died out long before this distance, which stands in for infinity.
_FAR = 1e3


@dataclass(frozen=True)
class Layout:
    """The variables that have a positive weight, with their weights per diameter and thetas."""

    p: float
    parts: tuple[Part, ...]
    weights: Floats
    thetas: Floats
    _arrangement: Arrangement

    def scale(self, coordinates: Floats) -> Floats:
        """Return a row per part for the coordinates of some `Points`, with numbers in diameters."""
        return self._arrangement.scale(coordinates)

    def place(self, scaled: Floats, bends: Floats | None = None) -> tuple[Floats, Floats | None]:
        """Return the engine's coordinates for scaled values, and each value's speed in its bend."""
        empty = np.isnan(scaled)
        # Before the bend, so that an unknown number stays beside the typical one.
        values = np.where(empty, self._arrangement.typicals, scaled)
        speeds = None
        if bends is not None:
            values, speeds = bend(values, bends)
        return self._arrangement.place(values, empty), speeds

    def velocities(self, placed: Floats, speeds: Floats) -> Floats:
        """Return how placed points move as their values, within the bounds, move at some speeds."""
        return self._arrangement.velocities(placed, speeds)

    def first_columns(self) -> list[int]:
        """Return where each part's columns start among the placed ones."""
        return list(self._arrangement.first_columns.tolist())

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
    parts, weights, thetas = [], [], []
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
    return Layout(distance.p, tuple(parts), np.array(weights), np.array(thetas), Arrangement(parts))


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
