"""How each variable is spread over some points, and new points that are spread alike.

A new point is made of one *quantile* per variable, from 0 to 1. Parents are drawn first. Each
variable then takes the cell at its quantile among the rows that were in its situation: those where
it was included, if it is here, and whose values its bounds allow here. So any quantile may change
on its own, and the point still follows every rule but, perhaps, the forbidden formulas.
"""

from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist.domain.core import Domain
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.graph import RoleGraph
from graphdist.domain.points import Points

Pools = dict[tuple[float, ...], "_Pool | _BoundedPool"]

_WEIGHING_STEPS = 50


class Spread:
    """The cells of some points, by variable. Every array here has a row per variable."""

    def __init__(self, points: Points) -> None:
        self.domain: Domain = points.domain
        self.graph: RoleGraph = self.domain._graph
        self._unseen = points._unseen
        values = points._values()
        with np.errstate(all="ignore"):
            self._bounded = [self._is_bounded(column, values) for column in range(len(values))]
            self._pools = [self._pools_of(column, values) for column in range(len(values))]

    def draw(self, quantiles: Floats) -> Floats:
        """Return the values of the points that have these quantiles."""
        values = np.empty(quantiles.shape)
        for column in self.graph.order:
            values[column] = self.draw_one(column, quantiles[column], values)
        return values

    def draw_one(self, column: int, quantiles: Floats, values: Floats) -> Floats:
        """Return one variable's values, at points whose parents have theirs in `values`."""
        pools = self._pools[column]
        if not self.graph.parents[column]:
            return pools[()].draw(quantiles, None)
        with np.errstate(all="ignore"):
            situations = self._situations(column, values)
            bounds = self._bounds(column, values)
        cells = np.full(len(quantiles), np.nan)
        for situation, pool in pools.items():
            here = np.flatnonzero(_are(situations, situation))
            cells[here] = pool.draw(quantiles[here], None if bounds is None else bounds[:, here])
        return cells

    def blame(self, values: Floats) -> Mask:
        """Return the variables that make each point invalid: none, for a valid one."""
        blamed = np.zeros(values.shape, dtype=bool)
        faults = self.domain._validator.faults(values)
        if faults is None:
            return blamed
        for at in np.flatnonzero(faults.any(axis=1)).tolist():
            if at < len(values):  # No row had a value that these parents allow.
                columns = [at, *self.graph.ancestors(at)]
            else:
                columns = list(self.graph.forbidden[at - len(values)].columns)
            blamed[columns] |= faults[at] != 0
        return blamed

    def points(self, values: Floats) -> Points:
        """Return valid values as `Points`, which take the array over."""
        return self.domain._points(values, self._unseen)

    def _pools_of(self, column: int, values: Floats) -> Pools:
        """Return a variable's cells by situation, but for situations in which all are empty."""
        cells = values[column]
        if not self.graph.parents[column]:
            return {(): _Pool(cells)}
        situations = self._situations(column, values)
        bounds = self._bounds(column, values)
        pools: Pools = {}
        for situation in set(map(tuple, situations.T[~np.isnan(cells)].tolist())):
            here = _are(situations, situation)
            if bounds is None:
                pools[situation] = _Pool(cells[here])
            else:
                is_whole = self.graph.variables[column].is_whole
                pools[situation] = _BoundedPool(cells[here], bounds[:, here], is_whole)
        return pools

    def _situations(self, column: int, values: Floats) -> Floats:
        """Return what a variable's rules, other than its bounds, say at each point."""
        rules = self.graph.rules[column]
        tests = [rule for rule in (rules.when, *rules.allowed.values()) if rule is not None]
        answers: list[Any] = [evaluate(rule.tree, values) for rule in tests]
        if rules.step is not None:
            answers += self.graph.grid(column, values)
        return _as_rows(answers, values.shape[1])

    def _bounds(self, column: int, values: Floats) -> Floats | None:
        """Return a variable's two bounds at each point, if others decide them."""
        if not self._bounded[column]:
            return None
        return _as_rows(list(self.graph.bounds(column, values)), values.shape[1])

    def _is_bounded(self, column: int, values: Floats) -> bool:
        """Say whether a variable's bounds depend on others, and the points keep to them."""
        rules = self.graph.rules[column]
        if not (rules.low.columns or rules.high.columns):
            return False
        cells = values[column]
        low, high = self.graph.bounds(column, values)
        is_kept = np.isnan(cells) | ((low <= cells) & (cells <= high))
        return self.domain.strict or bool(is_kept.all())


class _Pool:
    """One variable's cells in order, with the empty ones last."""

    def __init__(self, cells: Floats) -> None:
        self.cells = np.sort(cells)

    def draw(self, quantiles: Floats, bounds: Any) -> Floats:
        return self.cells[(quantiles * len(self.cells)).astype(np.intp)]


class _BoundedPool:
    """The cells of a variable whose bounds depend on others."""

    def __init__(self, cells: Floats, bounds: Floats, is_whole: bool) -> None:
        filled = ~np.isnan(cells)
        self.cells = np.sort(cells[filled])
        self.filled_share = filled.mean()
        self.is_whole = is_whole
        # Rounding may have left a cell just outside its own bounds.
        low, high = np.fmin(bounds[0], cells), np.fmax(bounds[1], cells)
        self.cumulative = self._weigh(low[filled], high[filled])

    def draw(self, quantiles: Floats, bounds: Any) -> Floats:
        """Return the cell at each quantile, of those within the bounds."""
        low, high = bounds
        among_filled = quantiles / self.filled_share
        start, stop = self._between(low, high)
        below, through = self.cumulative[start], self.cumulative[stop]
        places = self.cumulative.searchsorted(below + among_filled * (through - below), "right")
        cells = self.cells[np.minimum(places, stop) - 1]
        # Narrow bounds may hold none of the cells.
        with np.errstate(invalid="ignore"):
            evenly = low + among_filled * (high - low + self.is_whole)
        cells = np.where(start < stop, cells, np.floor(evenly) if self.is_whole else evenly)
        return np.where(among_filled < 1, cells, np.nan)

    def _between(self, low: Floats, high: Floats) -> tuple[Any, Any]:
        return self.cells.searchsorted(low, "left"), self.cells.searchsorted(high, "right")

    def _weigh(self, low: Floats, high: Floats) -> Floats:
        """Return the cells' cumulative weights, from 0.

        A value that few rows' bounds allow is rare for that reason alone, and must count for more
        where it is allowed. This is Efron and Petrosian's iteration for truncated data.
        """
        start, stop = self._between(low, high)
        size = len(self.cells) + 1
        cumulative = np.arange(size, dtype=np.float64)
        for _ in range(_WEIGHING_STEPS):
            chances = 1 / (cumulative[stop] - cumulative[start])
            changes = np.bincount(start, chances, size) - np.bincount(stop, chances, size)
            cumulative[1:] = np.cumsum(1 / np.cumsum(changes)[:-1])
        return cumulative


def _are(situations: Floats, situation: tuple[float, ...]) -> Any:
    return np.equal(situations.T, situation).all(axis=1)


def _as_rows(results: list[Any], count: int) -> Floats:
    """Stack the results of formulas, each a number or one for each point. Undefined is 0."""
    rows = np.empty((len(results), count))
    for row, result in zip(rows, results, strict=True):
        row[:] = result
    rows[np.isnan(rows)] = 0
    return rows
