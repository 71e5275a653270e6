"""The geometry of each kind of variable: what the distance needs of it, whatever the weights.

A new kind of variable registers one function with `_geometry`, and needs nothing else here.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache, singledispatch

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.domain import EXC, Categorical, Domain, Integer, Ordinal, Real, Variable

# A logarithm is 0 or at least 2**-53 in size, and so two of them are at least this far apart.
_LEAST_LOG_GAP = 2.0**-106


class Kind(IntEnum):
    """How two included values are compared. The kernel has the same enum."""

    NUMBER = 0
    MATRIX = 1
    LABEL = 2


@dataclass(frozen=True, eq=False)
class Axis:
    """One column of coordinates, as a one-dimensional metric space.

    A NaN coordinate is excluded on an axis with a `group`, and unknown on one with `unknown`. No
    axis has both. `Term` says what each costs.
    """

    name: str
    kind: Kind = Kind.NUMBER
    low: float = 0.0
    high: float = 1.0
    diameter: float = 1.0
    #: Axes of one group are excluded together. None: never excluded.
    group: Hashable = None
    #: No two different values are nearer than this.
    least_gap: float = 1.0
    #: Levels are at most a diameter apart, which is where an unseen one stands.
    has_levels: bool = True
    label_count: int = 0
    matrix: Floats | None = None
    #: Numbers may lie beyond `low` and `high`, by any amount.
    open_ended: bool = False
    #: The coordinates are logarithms.
    log: bool = False
    #: NaN means that the value is not known.
    unknown: bool = False
    #: The coordinate at which an unknown number or rank stands. NaN on any other axis.
    typical: float = math.nan

    @property
    def centre(self) -> float:
        """The middle of a bounded range."""
        return self.low / 2 + self.high / 2


@lru_cache(maxsize=32)
def axes_of(domain: Domain) -> tuple[Axis, ...]:
    """Return the axis of each variable, in column order."""
    return tuple(axis_of(domain, variable) for variable in domain.variables)


def axis_of(domain: Domain, variable: Variable) -> Axis:
    """Return the axis of one of a domain's variables, or of a copy with other distances."""
    axis = _geometry(variable, domain)
    if variable.unknown is not None and variable.when is None:
        # Under a `when`, NaN is excluded, and the domain gives an unknown cell a coordinate.
        return replace(axis, unknown=True, typical=_typical_coordinate(variable))
    if variable.optional or not domain.strict:
        return replace(axis, group=("alone", variable.name))
    if EXC in domain.universal_set(variable.name):
        return replace(axis, group=("when", variable.when))
    return axis


@singledispatch
def _geometry(variable: Variable, domain: Domain) -> Axis:
    """Return the axis of a variable's included values."""
    raise TypeError(f"The distance has no geometry for a {type(variable).__name__}.")


@_geometry.register
def _real_axis(variable: Real, domain: Domain) -> Axis:
    return _number_axis(variable, domain, least_gap=0.0)


@_geometry.register
def _integer_axis(variable: Integer, domain: Domain) -> Axis:
    return _number_axis(variable, domain, least_gap=1.0 if domain.strict else 0.0)


@_geometry.register
def _ordinal_axis(variable: Ordinal, domain: Domain) -> Axis:
    ranks = _reachable_ranks(variable, domain)
    low, high = ranks[0], ranks[-1]
    return Axis(variable.name, low=low, high=high, diameter=_diameter(low, high))


@_geometry.register
def _categorical_axis(variable: Categorical, domain: Domain) -> Axis:
    if variable.distances is None:
        return Axis(variable.name, Kind.LABEL, label_count=len(variable.levels))
    ranks = _reachable_ranks(variable, domain)
    matrix = np.array(variable.distances, dtype=np.float64)
    diameter = _diameter(0.0, float(matrix[np.ix_(ranks, ranks)].max()))
    matrix = np.minimum(matrix, diameter)
    least_gap = float(matrix[matrix > 0].min(initial=diameter))
    return Axis(variable.name, Kind.MATRIX, diameter=diameter, least_gap=least_gap, matrix=matrix)


def _number_axis(variable: Real | Integer, domain: Domain, least_gap: float) -> Axis:
    universal = domain.universal_set(variable.name)
    low, high = float(universal.low), float(universal.high)
    if variable.log:
        low, high = _logarithm(low), _logarithm(high)
        least_gap = _LEAST_LOG_GAP
    return Axis(
        variable.name,
        low=low,
        high=high,
        diameter=_diameter(low, high),
        least_gap=least_gap,
        has_levels=False,
        open_ended=not domain.strict,
        log=variable.log,
    )


def _typical_coordinate(variable: Variable) -> float:
    if variable.typical is None:
        return math.nan
    return _logarithm(variable.typical) if variable.log else float(variable.typical)


def _reachable_ranks(variable: Categorical | Ordinal, domain: Domain) -> list[int]:
    """Return the positions of the levels that some point can have, or of the first level."""
    # The type is part of the key because 1 and True may be different levels.
    reachable = {(type(level), level) for level in domain.universal_set(variable.name).levels}
    ranks = [i for i, level in enumerate(variable.levels) if (type(level), level) in reachable]
    return ranks or [0]


def _diameter(low: float, high: float) -> float:
    """A variable with one value has diameter 1, so that excluding it still costs something."""
    return high - low if high > low else 1.0


def _logarithm(number: float) -> float:
    # NumPy's, since that is what makes the coordinates, and math.log may round another way.
    return float(np.log(number)) if number > 0 else -math.inf
