"""Lay a distance's variables out so that the sum of their terms**p is a squared Euclidean distance.

An excluded value is equally far from all included ones, so these must lie on a sphere around it.
Its radius is at most theta, and what theta has to spare lifts the excluded value off the sphere's
centre, in a direction of its own. Lengths here are in diameters.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from graphdist._engine.axes import Axis, Kind, axes_of
from graphdist._engine.terms import Term
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance
from graphdist.domain import Categorical, Integer, Real, Variable

#: The radius of an arc where theta allows it. A larger theta does not flatten the arc further, so
#: that learning theta leaves the coordinates alone.
ARC_RADIUS = 1.0
_MATRIX_RADIUS = 1.0
#: Every kernel has died out long before this distance, which stands in for infinity.
_FAR = 1e3
_LEAST_CODE = 2.0**84


class Shape(Enum):
    """Where a variable's values go."""

    #: One column, as the distance has it.
    PLAIN = auto()
    #: Two columns, on a circle.
    ARC = auto()
    #: A straight line, and a column that marks the empty cells that no rule foresaw.
    LIFTED_LINE = auto()


@dataclass(frozen=True)
class Part:
    """One variable of the layout."""

    column: int
    source: Axis
    shape: Shape
    #: The columns that the engine sees. The last is NaN where the variable is excluded.
    axes: tuple[Axis, ...]
    #: The layout holds for any theta from this one up.
    least_theta: float
    #: The largest gap between included values.
    cap: float = math.inf
    log: bool = False

    @property
    def bendable(self) -> bool:
        return self.source.kind == Kind.NUMBER and self.source.diameter < math.inf


@dataclass(frozen=True)
class Layout:
    """The variables that have a positive weight, with their weights per diameter and thetas."""

    p: float
    parts: tuple[Part, ...]
    weights: Floats
    thetas: Floats

    def scale(self, coordinates: Floats) -> Floats:
        """Return a row per part for the coordinates of some `Points`, with numbers in diameters."""
        rows = [_scale(part, coordinates[:, part.column]) for part in self.parts]
        return np.reshape(rows, (len(rows), len(coordinates)))

    def place(self, scaled: Floats) -> Floats:
        """Return the engine's coordinates for scaled, and perhaps bent, values."""
        columns = [c for pair in zip(self.parts, scaled, strict=True) for c in _place(*pair)]
        return np.array(columns or [np.zeros(scaled.shape[1])]).T

    def velocities(self, placed: Floats, speeds: Floats) -> Floats:
        """Return how placed points move as their values, within the bounds, move at some speeds."""
        moves, at = np.zeros_like(placed), 0
        for part, speed in zip(self.parts, speeds, strict=True):
            if part.shape is Shape.ARC:
                turn = 2 * math.asin(0.5 / part.least_theta) * speed
                moves[:, at], moves[:, at + 1] = -turn * placed[:, at + 1], turn * placed[:, at]
            else:
                moves[:, at] = speed
            at += len(part.axes)
        return moves

    def engine(self, weights: Floats, thetas: Floats) -> Engine:
        """Return the distance between placed points."""
        terms: list[Term] = []
        for part, weight, theta in zip(self.parts, weights.tolist(), thetas.tolist(), strict=True):
            penalty = min(weight * theta, _FAR)
            if part.shape is Shape.ARC:
                penalty /= math.sqrt(2)
            for axis in part.axes:
                cap = min(part.cap, _FAR / weight) if axis.kind == Kind.NUMBER else 1.0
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
        if isinstance(variable, Categorical):
            parts.append(_category(column, variable, axis, theta, distance))
        else:
            log = isinstance(variable, Real | Integer) and variable.log
            parts.append(replace(_number(column, variable, axis, theta, distance), log=log))
        weights.append(weight)
        thetas.append(theta)
    return Layout(distance.p, tuple(parts), np.array(weights), np.array(thetas))


def _number(column: int, variable: Variable, axis: Axis, theta: float, distance: Distance) -> Part:
    line = Axis(axis.name, group=axis.group, least_gap=0.0, has_levels=False)
    if distance.p == 1:
        # |u - v| is a squared Euclidean distance, on a sphere that fits any theta once capped.
        cap = 1.0 if axis.diameter < math.inf else math.inf
        return Part(column, axis, Shape.PLAIN, (line,), 0.5, cap)
    if axis.group is None or theta == math.inf:
        return Part(column, axis, Shape.PLAIN, (line,), 0.5)
    if variable.when is None and not variable.optional:
        return Part(column, axis, Shape.LIFTED_LINE, (replace(line, group=None), line), 0.5)
    radius = min(theta, ARC_RADIUS)
    circle = replace(line, low=-radius, high=radius, diameter=2 * radius)
    return Part(column, axis, Shape.ARC, (circle, circle), radius)


def _category(
    column: int, variable: Categorical, axis: Axis, theta: float, distance: Distance
) -> Part:
    p, levels = distance.p, len(variable.levels)
    # Levels that are all 1 apart are the corners of a simplex; unseen ones add corners.
    corners = levels if distance.domain.strict or axis.matrix is not None else math.inf
    least = 0.5 if axis.group is None else max(0.5, ((1 - 1 / corners) / 2) ** (1 / p))
    if theta < least * (1 - 1e-15):
        raise ValueError(
            f"theta of {axis.name!r} is {theta:g}, and a covariance needs at least "
            f"{math.ceil(least * 1000) / 1000:g}: no point of a Euclidean space is nearer than "
            "that to all of its levels. The default, theta=1, is always enough."
        )
    if axis.matrix is None:
        return Part(column, axis, Shape.PLAIN, (axis,), least)
    radius = math.inf
    if axis.group is not None and theta < math.inf:
        least = radius = min(theta, _MATRIX_RADIUS)
    matrix = _embeddable((axis.matrix / axis.diameter) ** p, radius**p) ** (1 / p)
    gap = float(matrix[matrix > 0].min(initial=1.0))
    unit = replace(axis, matrix=matrix, diameter=1.0, least_gap=gap)
    return Part(column, axis, Shape.PLAIN, (unit,), least)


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
        values = np.where(values >= _LEAST_CODE, np.nan, values)
    if part.log:
        # Nor has a value without a logarithm a place on the line, and its code is none.
        values = np.where(values <= -_LEAST_CODE, np.nan, values)
    if axis.kind == Kind.MATRIX:
        return values
    with np.errstate(over="ignore"):
        if axis.diameter < math.inf:
            values = (values - axis.low) / axis.diameter
    return np.clip(values, -1e100, 1e100)


def _place(part: Part, values: Floats) -> tuple[Floats, ...]:
    if part.shape is Shape.PLAIN:
        return (values,)
    if part.shape is Shape.LIFTED_LINE:
        return np.where(np.isnan(values), 0.5, values), values * 0
    radius = part.least_theta
    half = math.asin(0.5 / radius)
    inside = values.clip(0, 1)
    angle = half * (2 * inside - 1)
    # Values past the bounds share the rest of a half circle, so that none comes round again.
    if (room := math.pi / 2 - half) and (np.abs(values - 0.5) > 0.5).any():
        beyond = 2 * half * (values - inside)
        angle += room * beyond / (room + np.abs(beyond))
    return radius * np.cos(angle), radius * np.sin(angle)
