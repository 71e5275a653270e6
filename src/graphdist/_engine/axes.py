"""What the distance needs to know of each variable, whatever the weights."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from graphdist.domain import EXC, Categorical, Domain, Integer, Ordinal, Variable


class Kind(IntEnum):
    """How two included values are compared. The kernel has the same enum."""

    NUMBER = 0
    MATRIX = 1
    LABEL = 2


@dataclass(frozen=True, eq=False)
class Axis:
    """One column of coordinates, as a one-dimensional metric space."""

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
    matrix: NDArray[np.float64] | None = None


@lru_cache(maxsize=32)
def axes_of(domain: Domain) -> tuple[Axis, ...]:
    """Return the axis of each variable, in column order."""
    return tuple(axis_of(domain, variable) for variable in domain.variables)


def axis_of(domain: Domain, variable: Variable) -> Axis:
    """Return the axis of one of a domain's variables, or of a copy with other distances."""
    universal = domain.universal_set(variable.name)
    group: Hashable = None
    if variable.optional or not domain.strict:
        group = ("alone", variable.name)
    elif EXC in universal:
        group = ("when", variable.when)
    axis = Axis(variable.name, group=group)

    if isinstance(variable, Categorical | Ordinal):
        # The type is part of the key because 1 and True may be different levels.
        reachable = {(type(level), level) for level in universal.levels}
        ranks = [i for i, level in enumerate(variable.levels) if (type(level), level) in reachable]
        ranks = ranks or [0]
        if isinstance(variable, Ordinal):
            return replace(axis, low=ranks[0], high=ranks[-1], diameter=ranks[-1] - ranks[0] or 1)
        if variable.distances is None:
            return replace(axis, kind=Kind.LABEL)
        matrix = np.array(variable.distances, dtype=np.float64)
        diameter = float(matrix[np.ix_(ranks, ranks)].max()) or 1.0
        matrix = np.minimum(matrix, diameter)
        least_gap = float(matrix[matrix > 0].min(initial=diameter))
        return replace(
            axis, kind=Kind.MATRIX, diameter=diameter, least_gap=least_gap, matrix=matrix
        )

    low, high = float(universal.low), float(universal.high)
    least_gap = 1.0 if isinstance(variable, Integer) and domain.strict else 0.0
    if variable.log:
        low, high = (float(np.log(bound)) if bound > 0 else -math.inf for bound in (low, high))
        least_gap = 2.0**-106  # A logarithm is 0 or at least 2**-53 in size.
    diameter = high - low if high > low else 1.0
    return replace(
        axis, low=low, high=high, diameter=diameter, least_gap=least_gap, has_levels=False
    )
