"""The metrics that a direct search can reach, as vectors within bounds."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from graphdist._engine.axes import axes_of, axis_of
from graphdist._engine.terms import weigh
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Indices
from graphdist.distance import Distance
from graphdist.domain import Categorical

# How far each kind of parameter may move from its start, in powers of ten.
_WEIGHT_REACH, _THETA_REACH, _GAP_REACH = 4.0, 3.0, 1.5
# Each pair of levels is a parameter, and 12 levels already make 66.
_MOST_LEVELS = 12


class Space:
    """The metrics that can be reached, each a vector of base-10 offsets from the first.

    The offsets are those of weights, then of thetas, then of the gaps between levels. A parameter
    that no pair of the rows depends on is left out.
    """

    def __init__(self, distance: Distance, coordinates: Floats) -> None:
        self.first = distance
        self.axes = axes_of(distance.domain)
        self.weights = np.array(list(distance.weights.values()))
        self.thetas = np.array(list(distance.theta.values()))
        empty = np.isnan(coordinates)
        used = self.weights > 0
        sometimes_empty = used & empty.any(axis=0) & ~empty.all(axis=0)
        unknown = np.array([axis.unknown for axis in self.axes])
        mixed = sometimes_empty & ~unknown & (self.thetas < math.inf)
        differs = used & (np.fmax.reduce(coordinates) > np.fmin.reduce(coordinates))
        self.varying = np.flatnonzero(differs | mixed | (sometimes_empty & unknown))
        self.mixed = np.flatnonzero(mixed)
        self.bounds = [(-_WEIGHT_REACH, _WEIGHT_REACH)] * len(self.varying)
        self.bounds += [(math.log10(0.5 / theta), _THETA_REACH) for theta in self.thetas[mixed]]
        self.gaps: list[tuple[int, Categorical, Indices, slice]] = []
        for column, variable in enumerate(distance.domain.variables):
            if used[column] and isinstance(variable, Categorical):
                self._add_gaps(column, variable, coordinates[:, column])

    def _add_gaps(self, column: int, variable: Categorical, codes: Floats) -> None:
        """Make a parameter of the gap between each two levels that the rows have."""
        if len(variable.levels) > _MOST_LEVELS:
            return
        seen = np.flatnonzero(np.isin(range(len(variable.levels)), codes))
        if len(seen) <= 2:  # The weight is the gap between two levels.
            return
        pairs = np.array(list(combinations(seen, 2)))
        start = len(self.bounds)
        self.bounds += [(-_GAP_REACH, _GAP_REACH)] * len(pairs)
        self.gaps.append((column, variable, pairs, slice(start, len(self.bounds))))

    def _unpack(self, offsets: Floats) -> tuple[list[float], list[float], dict[int, Categorical]]:
        factors = 10.0**offsets
        count = len(self.varying)
        weights = self.weights.copy()
        thetas = self.thetas.copy()
        weights[self.varying] *= factors[:count]
        thetas[self.mixed] *= factors[count : count + len(self.mixed)]
        variables = {}
        for column, variable, pairs, span in self.gaps:
            matrix = np.array(variable.distances or 1 - np.eye(len(variable.levels)))
            first, second = pairs.T
            matrix[first, second] *= factors[span]
            matrix[second, first] = matrix[first, second]
            # Shortest paths obey the triangle inequality, and leave a metric as it is.
            for via in range(len(matrix)):
                matrix = np.minimum(matrix, matrix[via, :, None] + matrix[via])
            variables[column] = replace(variable, distances=matrix.tolist())
        weights /= weights.max() or 1.0
        return weights.tolist(), np.maximum(thetas, 0.5).tolist(), variables

    def engine(self, offsets: Floats) -> Engine:
        """Return the kernel of `distance(offsets)`, without building a domain for it."""
        weights, thetas, variables = self._unpack(offsets)
        axes = list(self.axes)
        for column, variable in variables.items():
            axes[column] = axis_of(self.first.domain, variable)
        terms = weigh(axes, weights, thetas, self.first.normalize)
        return Engine(terms, len(axes), self.first.p)

    def distance(self, offsets: Floats) -> Distance:
        """Return the distance that some offsets stand for."""
        weights, thetas, changed = self._unpack(offsets)
        domain = self.first.domain
        if changed:
            variables = list(domain.variables)
            for column, variable in changed.items():
                variables[column] = variable
            domain = domain.replace(variables=variables)
        return self.first.replace(
            domain=domain,
            weights=dict(zip(domain.names, weights, strict=True)),
            theta=dict(zip(domain.names, thetas, strict=True)),
        )
