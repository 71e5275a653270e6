"""What one variable adds to a distance: its axis, with its weight and theta applied."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from graphdist._engine.axes import Axis, Kind

#: How far an unknown number is lifted off its line, in diameters. It keeps points that differ
#: apart, and is too small to draw the rows with gaps together. A power of two counts exactly.
NUMBER_LIFT = 1 / 16


class Term(NamedTuple):
    """A variable's term between the coordinates u and v. It is 0 where both are NaN.

    - Neither is NaN: ``scale * min(gap, cap)``. The gap is ``|u - v|``, 0 or 1 for labels, or the
      entry of the axis's matrix. `weigh` caps only levels, for the sake of unseen ones.
    - v is excluded: `penalty`. If the term `grows`, ``max(penalty, scale * |u - axis.centre|)``.
    - v is an unknown number or rank: the p-norm of the term between u and ``axis.typical``, and
      the `lift`. So the unknown value is a point beside the line, in a direction of its own.
    - v is an unknown category: the `lift`, whatever the level u is.

    The penalty, and so theta, plays no part on an axis without a group.
    """

    column: int
    axis: Axis
    scale: float
    penalty: float
    cap: float

    @property
    def grows(self) -> bool:
        """Whether a far value is more than the penalty away from an excluded one.

        Or else the way through an excluded cell would be a short cut between far values.
        """
        can_be_far = self.axis.open_ended and self.cap == math.inf
        return can_be_far and self.axis.group is not None and self.penalty < math.inf

    def as_label(self) -> "Term":
        """Return a label's term that is never above that of this category with a matrix."""
        axis = replace(self.axis, kind=Kind.LABEL, diameter=1.0, least_gap=1.0, matrix=None)
        return self._replace(axis=axis, scale=self.scale * self.axis.least_gap, cap=1.0)

    def lift(self, p: float) -> float:
        """Return the least term between an unknown value and a known one, or 0 if none is unknown.

        For a category, its power p is half that of the longest term: 0.71 diameters at p = 2, as
        from the centre of a simplex to its corners, and 0.5 at p = 1, the least that a metric
        allows. A number without bounds is lifted as if its diameter were 1.
        """
        if not self.axis.unknown:
            return 0.0
        diameter = self.axis.diameter if self.axis.diameter < math.inf else 1.0
        return self.scale * diameter * unknown_lift(self.axis.kind, p)


def unknown_lift(kind: Kind, p: float) -> float:
    """Return `Term.lift` in diameters."""
    return NUMBER_LIFT if kind == Kind.NUMBER else float(0.5 ** (1 / p))


def weigh(
    axes: Iterable[Axis], weights: Iterable[float], thetas: Iterable[float], normalize: bool
) -> list[Term]:
    """Return the term of each axis that has a positive weight."""
    terms = []
    for column, (axis, weight, theta) in enumerate(zip(axes, weights, thetas, strict=True)):
        if weight == 0:
            continue
        bounded = axis.diameter < math.inf
        if axis.group is None:
            theta = 0.5  # Never paid, so the given one must not cause a refusal below.
        if normalize and bounded:
            scale = weight / axis.diameter
            penalty = weight * theta
        else:
            scale = weight
            penalty = weight * theta * axis.diameter
        overflows = scale == math.inf or (penalty == math.inf and bounded and theta < math.inf)
        underflows = min(scale, penalty) < sys.float_info.min
        if overflows or underflows:
            raise ValueError(
                f"The weight {weight:g} of {axis.name!r}, with its diameter {axis.diameter:g} and "
                f"theta {theta:g}, is beyond the range of float64. Rescale it or the values."
            )
        cap = axis.diameter if axis.has_levels else math.inf
        terms.append(Term(column, axis, scale, penalty, cap))
    return terms
