"""Run trials on a model, most of them on the variables whose shares are least certain."""

from collections.abc import Callable, Iterator

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Points
from graphdist.models._importance.trials import Trials

_CELLS_AT_ONCE = 2**21
_FIRST_ROUND = 0.25
_LEAST_TRIALS = 8
_EXTREMES = 8
# Predictions that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-13


class Tally:
    """The results of the trials so far, by variable and by column of the model's response.

    With `pooled`, the columns are the probabilities of classes, and their variances add up.
    """

    def __init__(self, trials: Trials, respond: Callable[[Points], Floats], pooled: bool) -> None:
        self._trials = trials
        self._respond = respond
        self._pooled = pooled
        self._chances = trials.changes.mean(axis=1)
        self._ranks = trials.changes.cumsum(axis=1)
        self._responses = self._ask(trials.values.copy())
        # Or the squares of large targets could overflow.
        self._unit = 1.0 if pooled else np.abs(self._responses).max(axis=0).clip(min=1e-300)
        variables, width = len(trials.values), self._responses.shape[1]
        self._tried = np.zeros(variables, dtype=np.intp)
        self._counts = np.zeros(variables)
        self._products = np.zeros((variables, width))
        self._squares = np.zeros((variables, width))

    def spend(self, budget: int) -> None:
        """Try each variable a few times, and then the more, the more it moved the response."""
        varying = max(int(np.count_nonzero(self._chances)), 1)
        first = max(int(_FIRST_ROUND * budget / varying), _LEAST_TRIALS)
        self._run(np.full(len(self._tried), first))
        sizes = 3 * self._shares_of(self._squares) + self._moves_at_extremes()
        if sizes.any():
            more = (1 - _FIRST_ROUND) * budget * sizes / sizes.sum()
            self._run(np.ceil(more).astype(np.intp))

    def shares(self) -> Floats:
        """Return each variable's share of the variance, on average over the targets."""
        return self._shares_of(self._products)

    def _shares_of(self, sums: Floats) -> Floats:
        means = sums / np.maximum(self._counts, 1)[:, None]
        # No true variance is negative, but the estimate of a small one can be.
        return self._normalised(np.maximum(means, 0) * self._chances[:, None])

    def _normalised(self, variances: Floats) -> Floats:
        if self._pooled:
            variances = variances.sum(axis=1, keepdims=True)
        totals = variances.sum(axis=0)
        if not totals.any():
            return np.zeros(len(variances))
        shares: Floats = (variances[:, totals > 0] / totals[totals > 0]).mean(axis=1)
        return shares

    def _moves_at_extremes(self) -> Floats:
        """Return shares of what moves the oddest responses: a cliff that few trials would meet."""
        deviations = self._difference(np.median(self._responses, axis=0), self._responses)
        oddest = np.argsort(-self._normalised(deviations**2), kind="stable")[:_EXTREMES]
        columns, ranks = np.nonzero(self._trials.changes[:, oddest])
        squares = np.zeros_like(self._squares)
        for some, points in self._batches(columns, oddest[ranks]):
            _, changed, valid = self._trials.change(some, points)
            if valid.any():
                after = self._ask(changed.compress(valid, axis=1))
                moves = self._difference(self._responses[points[valid]], after)
                np.add.at(squares, some[valid], moves**2)
        return self._normalised(squares)

    def _run(self, more: Indices) -> None:
        """Run each variable's next trials, as far as there are points at which it changes."""
        is_next = self._trials.changes & (self._ranks > self._tried[:, None])
        self._tried += more
        is_next &= self._ranks <= self._tried[:, None]
        for columns, points in self._batches(*np.nonzero(is_next)):
            self._record(columns, points)

    def _batches(self, columns: Indices, points: Indices) -> Iterator[tuple[Indices, Indices]]:
        step = max(_CELLS_AT_ONCE // max(self._squares.shape), 256)
        for start in range(0, len(columns), step):
            yield columns[start : start + step], points[start : start + step]

    def _record(self, columns: Indices, points: Indices) -> None:
        corners = self._trials.corners(columns, points)
        columns, points = columns[corners.valid], points[corners.valid]
        if not len(columns):
            return
        here = self._difference(self._responses[points], self._ask(corners.changed))
        there = self._difference(self._ask(corners.cousin), self._ask(corners.changed_cousin))
        np.add.at(self._counts, columns, 1)
        sharers = corners.sharers[:, None]
        np.add.at(self._products, columns, here * there / sharers)
        np.add.at(self._squares, columns, (here**2 + there**2) / sharers)

    def _difference(self, before: Floats, after: Floats) -> Floats:
        difference = after / self._unit - before / self._unit
        return np.where(np.abs(difference) > _ROUNDING, difference, 0.0)

    def _ask(self, values: Floats) -> Floats:
        return self._respond(self._trials.spread.points(values))
