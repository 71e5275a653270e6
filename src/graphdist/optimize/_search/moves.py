"""Random points of a domain, and random changes to given ones. Values have a row per variable."""

from typing import NamedTuple

import numpy as np

from graphdist._engine.axes import axes_of
from graphdist._runtime.arrays import Floats, Mask
from graphdist.domain import Domain, Points
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.repair import REDRAW, Repair
from graphdist.domain.sampling import Where, where_test
from graphdist.optimize._search.branches import Branch

# How often a level is changed, beside a number: it is a long jump, often to another branch.
_LEVEL_RATE = 0.7
_REDRAWN_NUMBERS = 0.2
_HABIT_SHARE = 0.7


class Steps(NamedTuple):
    """The least and the greatest standard deviation of a number's change, in diameters."""

    least: float
    greatest: float


class Moves:
    """Makes valid points that pass a condition."""

    def __init__(self, domain: Domain, where: Where) -> None:
        self._domain = domain
        self._where = where_test(domain._reader, where)
        self._repair = Repair(domain._graph, self._where)
        variables = domain.variables
        self._logs = domain._graph.log_columns
        self._wholes = np.flatnonzero([v.is_whole and v.is_ordered for v in variables])
        self._is_label: Mask = np.array([not v.is_ordered for v in variables])[:, None]
        self._is_optional: Mask = np.array([v.optional for v in variables])[:, None]
        self._rates = np.where(self._is_label, _LEVEL_RATE, 1.0)
        self.diameters = np.array([axis.diameter for axis in axes_of(domain)])[:, None]
        ends = np.array([domain._range_of(column) for column in range(len(domain))], np.float64)
        self._lows, self._highs = np.hsplit(np.where(self._is_label, REDRAW, ends), 2)

    def passes(self, points: Points) -> Mask:
        """Say which points meet the condition."""
        if self._where is None:
            return np.ones(len(points), dtype=bool)
        with np.errstate(all="ignore"):
            return np.broadcast_to(evaluate(self._where, points._values()), len(points))

    def as_points(self, values: Floats) -> Points:
        """Return valid values as points."""
        return self._domain._points(values.copy(), {})

    def made_valid(
        self, changed: Floats, branch: Branch | None, random: np.random.Generator
    ) -> Floats:
        """Return those of the results of `anywhere` and `near` that can be repaired."""
        if branch is not None:
            changed[branch.column] = branch.code
        return self._repair(changed, random)

    def anywhere(self, count: int, random: np.random.Generator) -> Floats:
        """Return random points, from none to all of whose numbers are at a bound.

        The best setting is often an extreme one, and uniform points are never extreme in many
        variables at once.
        """
        shares = random.random(count) / 2
        luck = random.random((len(self._domain), count))
        return np.where(luck < shares, self._lows, np.where(luck > 1 - shares, self._highs, REDRAW))

    def near(
        self, parents: Floats, habits: Floats, steps: Steps, random: np.random.Generator
    ) -> Floats:
        """Return a changed copy of each parent.

        A variable that a change brings in mostly starts from its value in `habits`.
        """
        shape = parents.shape
        count = shape[1]
        included = ~np.isnan(parents)
        is_open = included | self._is_optional
        # From one variable to all of them, with few more likely than many.
        shares = np.maximum(is_open.sum(axis=0), 1.0) ** -random.random(count)
        draws = np.where(is_open, random.random(shape) / self._rates, np.inf)
        chosen = is_open & (draws <= np.maximum(shares, draws.min(axis=0)))

        sizes = steps.greatest * (steps.least / steps.greatest) ** random.random(count)
        with np.errstate(all="ignore"):
            changes = chosen * random.standard_normal(shape) * sizes * self.diameters
            children = parents + changes
            if len(logs := self._logs):
                children[logs] = parents[logs] * np.exp(changes[logs])
        # Or a short step would round back to where it began.
        if len(wholes := self._wholes):
            children[wholes] += np.sign(changes[wholes]) * random.random((len(wholes), count)) * 0.9

        starts_anew = self._is_label | ~included | (random.random(shape) < _REDRAWN_NUMBERS)
        children[chosen & starts_anew] = REDRAW
        is_habit = ~is_open & (random.random(count) < _HABIT_SHARE)
        return np.where(is_habit, habits[:, None], children)
