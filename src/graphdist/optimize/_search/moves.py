"""Random points of a domain, and random changes to given ones. Values have a row per variable."""

import numpy as np

from graphdist._engine.axes import axes_of
from graphdist._runtime.arrays import Floats, Mask
from graphdist.domain import Domain, Points
from graphdist.domain.repair import REDRAW, Repair
from graphdist.domain.sampling import Where, where_test
from graphdist.optimize._search.knobs import K


def values_of(points: Points) -> Floats:
    """Return the values of some points."""
    coordinates = points.domain._coordinates
    return np.array(coordinates.exact_values(points.coordinates.T, points._raw_logs.T))


class Moves:
    """Makes valid points that pass a condition."""

    def __init__(self, domain: Domain, where: Where) -> None:
        self.domain = domain
        self._repair = Repair(domain._graph, where_test(domain._reader, where))
        variables = domain.variables
        self._logs = domain._graph.log_columns
        self._wholes = np.flatnonzero([v.is_whole and v.is_ordered for v in variables])
        self._is_label: Mask = np.array([not v.is_ordered for v in variables])[:, None]
        self._is_optional: Mask = np.array([v.optional for v in variables])[:, None]
        self._rates = np.where(self._is_label, K.level_rate, 1.0)
        self._diameters = np.array([axis.diameter for axis in axes_of(domain)])[:, None]

    def as_points(self, values: Floats) -> Points:
        """Return valid values as points."""
        return self.domain._points(values.copy(), {})

    def anywhere(self, count: int, random: np.random.Generator) -> Floats:
        """Return up to `count` random points."""
        return self._repair(np.full((len(self.domain), count), REDRAW), random)

    def near(
        self, parents: Floats, habits: Floats, largest_step: float, random: np.random.Generator
    ) -> Floats:
        """Return a changed copy of each parent, if it is valid.

        A variable that a change brings in mostly starts from its value in `habits`. Steps are in
        diameters.
        """
        shape = parents.shape
        count = shape[1]
        included = ~np.isnan(parents)
        open_cells = included | self._is_optional
        # From one variable to all of them, with few more likely than many.
        shares = np.maximum(open_cells.sum(axis=0), 1.0) ** -random.random(count)
        draws = np.where(open_cells, random.random(shape) / self._rates, np.inf)
        chosen = draws <= np.maximum(shares, draws.min(axis=0))
        chosen &= open_cells

        sizes = largest_step * K.step_range ** random.random(count)
        steps = chosen * random.standard_normal(shape) * sizes * self._diameters
        children = parents + steps
        children[self._logs] = parents[self._logs] * np.exp(steps[self._logs])
        # Or a short step would round back to where it began.
        wholes = self._wholes
        children[wholes] += np.sign(steps[wholes]) * random.random((len(wholes), count)) * 0.9

        luck = random.random(shape)
        children[chosen & (self._is_label | (luck < K.redrawn) | ~included)] = REDRAW
        is_habit = ~open_cells & (random.random(count) < K.habit)
        return self._repair(np.where(is_habit, habits[:, None], children), random)
