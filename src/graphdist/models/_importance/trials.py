"""Trials of one variable each: the same change, made at two valid points.

Let the variables become known one by one. A variable's share is the variance that it adds to the
expected prediction, on average over the orders in which parents come before their children. That is
its Shapley effect (Owen 2014), with the orders restricted as by Frye, Rowat and Feige (2020).

A trial takes a random point and a random order. It changes the variable at that point, and again at
a *cousin*, which keeps only the variables that come earlier. Half the product of the two changes in
the prediction has the added variance as its mean. It is exactly 0 for a variable that does nothing,
and its error is small for one that does little.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.domain.spread import Spread

_REDRAWS = 30
_REPAIRS = 3
_PROBES = 128
# A variable is tied to others if the rules let it change alone less often than this.
_RARELY = 0.02
# Past this many dimensions, Sobol' points are no more even than random ones.
_EVEN_VARIABLES = 64


class Corners(NamedTuple):
    """The valid ones of some trials, and the values of their points, with a row per variable."""

    valid: Mask
    changed: Floats
    cousin: Floats
    changed_cousin: Floats
    #: How many variables had to change together.
    sharers: Indices


class Trials:
    """Random valid points, each with other quantiles to change to and an order of the variables.

    Attributes
    ----------
    values : ndarray
        The points, with a row per variable.
    changes : ndarray
        Where a variable's other quantile gives another value. Elsewhere a trial would give 0.
    """

    def __init__(self, spread: Spread, count: int) -> None:
        self.spread = spread
        random = np.random.default_rng(0)
        own, other, turns = _quantiles(len(spread.domain), count, random)
        values, valid = self._redraw_invalid(own, random)
        self._redraw_invalid(other, random)
        self.values = values[:, valid]
        self._own = own[:, valid]
        self._other = other[:, valid]
        self._turns = self._parents_first(turns[:, valid])
        self.changes: Mask = np.array([self._changes(column) for column in range(len(own))])
        self._tied = np.zeros(len(own), dtype=bool)
        for column in {column for rule in spread.graph.forbidden for column in rule.columns}:
            self._tied[column] = self._is_tied(column)

    def corners(self, columns: Indices, points: Indices) -> Corners:
        """Return the trials of these variables, each at one of the points."""
        moved, changed, valid = self.change(columns, points)
        own, other = self._own.take(points, axis=1), self._other.take(points, axis=1)
        is_kept = self._turns.take(points, axis=1) < self._turns[columns, points]
        for _ in range(_REPAIRS):
            quantiles = np.where(is_kept | moved, own, other)
            cousin = self.spread.draw(quantiles)
            np.copyto(quantiles, other, where=moved)
            changed_cousin = self.spread.draw(quantiles)
            blamed = self.spread.blame(cousin) | self.spread.blame(changed_cousin)
            if not (blamed & ~is_kept & ~moved).any():
                break
            is_kept |= blamed
        valid &= _blameless(blamed)
        arrays = [changed, cousin, changed_cousin]
        if not valid.all():
            arrays = [values.compress(valid, axis=1) for values in arrays]
        changed, cousin, changed_cousin = arrays
        return Corners(valid, changed, cousin, changed_cousin, moved.sum(axis=0)[valid])

    def change(self, columns: Indices, points: Indices) -> tuple[Mask, Floats, Mask]:
        """Return which variables move in each trial, the changed points, and which are valid."""
        own, other = self._own.take(points, axis=1), self._other.take(points, axis=1)
        moved = np.zeros(own.shape, dtype=bool)
        moved[columns, np.arange(len(columns))] = True
        while True:
            changed = self.spread.draw(np.where(moved, other, own))
            blamed = self.spread.blame(changed)
            dragged = blamed & self._tied[columns] & ~moved
            if not dragged.any():
                return moved, changed, _blameless(blamed)
            moved |= dragged

    def _redraw_invalid(
        self, quantiles: Floats, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        """Replace the quantiles that break a rule. Return the values, and which are valid."""
        values = self.spread.draw(quantiles)
        blamed = self.spread.blame(values)
        for _ in range(_REDRAWS):
            invalid = np.flatnonzero(blamed.any(axis=0))
            if not len(invalid):
                break
            quantiles[blamed] = random.random(np.count_nonzero(blamed))
            redrawn = self.spread.draw(quantiles[:, invalid])
            blamed[:, invalid] = self.spread.blame(redrawn)
            values[:, invalid] = redrawn
        return values, _blameless(blamed)

    def _parents_first(self, turns: Floats) -> Floats:
        """Let a variable whose turn is before a parent's wait until just after it."""
        graph = self.spread.graph
        for column in graph.order:
            if parents := list(graph.parents[column]):
                # Those that wait for the same parent keep their random order.
                after_parents = turns[parents].max(axis=0) + 1e-9 * (1 + turns[column])
                turns[column] = np.maximum(turns[column], after_parents)
        return turns

    def _changes(self, column: int) -> Mask:
        before = self.values[column]
        after = self.spread.draw_one(column, self._other[column], self.values)
        changes: Mask = (before != after) & ~(np.isnan(before) & np.isnan(after))
        return changes

    def _is_tied(self, column: int) -> bool:
        points = np.flatnonzero(self.changes[column])[:_PROBES]
        quantiles = self._own[:, points]
        quantiles[column] = self._other[column, points]
        is_valid = _blameless(self.spread.blame(self.spread.draw(quantiles)))
        return bool(is_valid.sum() < _RARELY * len(points))


def _blameless(blamed: Mask) -> Mask:
    return np.asarray(~blamed.any(axis=0))


def _quantiles(variables: int, count: int, random: np.random.Generator) -> Floats:
    """Return three arrays of variables by points. Any first few points are spread evenly."""
    even = min(variables, _EVEN_VARIABLES)
    sobol = qmc.Sobol(3 * even, seed=random).random(count)
    rest = random.random((3, variables - even, count))
    return np.concatenate([sobol.T.reshape(even, 3, count).swapaxes(0, 1), rest], axis=1)
