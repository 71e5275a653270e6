"""Share new points between the architectures, and give each its skeleton.

Where the architectures can be listed, each gets as many points as the next. Otherwise, and for the
remainder, the factors are dealt one at a time, like cards: see `loops.deal`.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices
from graphdist.optimize._design import loops
from graphdist.optimize._design.factors import may_be_empty
from graphdist.optimize._design.groups import Keys, mixed, occurrences, ranks_within
from graphdist.optimize._design.space import Space
from graphdist.optimize._design.walking import deciding_columns, options

_NO_LIMIT = np.iinfo(np.int32).max
#: Comparing every two points pays only among few: many have each pair of levels anyway.
_MAX_MATCHES = 2**18
_OPTIONS_AT_ONCE = 2**22
#: How many values of a number are tried against a requirement, and ways around a dead end.
_TRIES = 6
_MAX_SURPLUS = 2_048


class _Dealer:
    """Deals classes to new points, a factor at a time, and remembers who got the same."""

    def __init__(self, space: Space, old: Floats, count: int, random: np.random.Generator) -> None:
        self.space = space
        self.old = old
        self.count = count
        self.random = random
        total = old.shape[1] + count
        #: Shared by the points, old and then new, that have had the same classes so far.
        self.groups = np.full(total, random.integers(2**63), np.uint64)
        compared = count if count * total <= _MAX_MATCHES else 0
        self.matches = np.zeros((compared, total), np.float32)

    def deal(
        self, column: int, rows: Indices, limits: NDArray[np.int32], limits_of: Indices
    ) -> Indices:
        """Return a class for each of some new points, or -1 where all are closed."""
        space, start = self.space, self.old.shape[1]
        classes = self._old_classes(column)
        takes_part = classes >= 0
        if not may_be_empty(space.variables[column]):
            takes_part[:start] &= ~np.isnan(self.old[column])
        classes[~takes_part] = -1
        takes_part[start + rows] = True
        order = takes_part.nonzero()[0]
        order = order[self.groups[order].argsort(kind="stable")]
        chances = self.random.random(self.count)
        loops.deal(order, self.groups, classes, limits, limits_of, self.matches, chances)
        return classes[start:].take(rows)

    def record(self, column: int, classes: Indices) -> None:
        """Split the groups by the classes that the new points have in a factor."""
        everyone = self._old_classes(column)
        everyone[self.old.shape[1] :] = classes
        self.groups = mixed(self.groups, everyone)

    def _old_classes(self, column: int) -> Indices:
        classes = np.full(len(self.groups), -1, np.intp)
        classes[: self.old.shape[1]] = self.space.classes(column, self.old[column])
        return classes


def deal_skeletons(
    space: Space, values: Floats, given: Collection[int], old: Floats, random: np.random.Generator
) -> Indices:
    """Fill in all columns of some new points but the `given` ones, and return the valid points."""
    count = values.shape[1]
    dealer = _Dealer(space, old, count, random)
    is_valid = np.ones(count, dtype=bool)
    known: dict[object, Indices] = {}
    for column in space.order:
        included = space.included(column, values, count, known)
        is_free = column not in space.checks and column not in space.shaped_by
        if is_free and not len(included):
            continue
        if column in given:
            if column in space.checks:
                is_valid &= space.may_pass(column, values, np.arange(count), values[column])
        elif is_free and column in space.exact and not space.variables[column].is_numeric:
            values[column, included] = _deal_levels(dealer, column, included)
        elif is_free and column not in space.tied and column not in space.edges:
            values[column, included] = 1.0
        else:
            rows, cells = _deal_options(dealer, column, values, included)
            values[column, rows] = cells
            is_valid &= np.bincount(rows, minlength=count) > 0
        if column in space.edges and len(included):
            dealer.record(column, space.classes(column, values[column]))
    return is_valid.nonzero()[0]


def _deal_levels(dealer: _Dealer, column: int, rows: Indices) -> Floats:
    """Return cells for a variable whose levels are all open."""
    variable = dealer.space.variables[column]
    limits = np.full((1, len(variable.levels) + 1), _NO_LIMIT, np.int32)
    limits[0, -1] *= may_be_empty(variable)
    classes = dealer.deal(column, rows, limits, np.zeros(dealer.count, np.intp))
    return np.where(classes < len(variable.levels), classes, np.nan)


def _deal_options(
    dealer: _Dealer, column: int, values: Floats, included: Indices
) -> tuple[Indices, Floats]:
    """Return the points that can go on, and a cell for each."""
    space, count, random = dealer.space, dealer.count, dealer.random
    tries = _TRIES if column in space.checks else 1
    rows, cells, _ = options(space, column, values, count, included, tries, random)
    if column in space.edges and len(included):
        classes = space.classes(column, cells)
        limits = np.zeros((count, len(space.edges[column]) + 2), np.int32)
        limits[rows, classes] = _NO_LIMIT
        dealt = np.full(count, limits.shape[1] - 1)
        dealt[included] = dealer.deal(column, included, limits, np.arange(count))
        is_dealt = classes == dealt[rows]
        rows, cells = rows[is_dealt], cells[is_dealt]
    picked = np.full(count, -1)
    shuffled = random.permutation(len(rows))
    picked[rows[shuffled]] = shuffled
    return (picked >= 0).nonzero()[0], cells[picked[picked >= 0]]


def _batch_size(space: Space) -> int:
    busy = [column for column in space.factors if column in space.tied or column in space.shaped_by]
    classes = max((len(space.edges[column]) + 2 for column in busy), default=1)
    return max(1, _OPTIONS_AT_ONCE // classes)


def share_by_dealing(
    space: Space, count: int, old: Floats, full: Keys, random: np.random.Generator
) -> Floats:
    """Return up to `count` skeletons that balance each factor, the top ones first.

    None has an architecture that is `full`, or that can be seen to hold no more points.
    """
    start, surplus = old.shape[1], 0
    while (missing := start + count - old.shape[1]) and surplus <= _MAX_SURPLUS + 8 * count:
        size = min(missing + surplus, _batch_size(space))
        values = _dealt(space, size, old, random)
        before = _predecessors(space, values, old, space.factors)
        fits = before == 0
        if not fits.all():
            fits = before < space.capacities(values, space.edges)
        if len(full):
            fits &= ~np.isin(space.architectures(values, space.factors), full)
        values = values[:, fits]
        if values.shape[1] > missing:
            turns = _predecessors(space, values, old, space.factors[:1])
            values = values[:, turns.argsort(kind="stable")[:missing]]
        old = np.hstack([old, values])
        # What is rarest may be so because it is closed, and then only a surplus gets past it.
        if fits.sum() < min(missing, size):
            surplus = 2 * (surplus + missing - int(fits.sum())) + 4
    return old[:, start:]


def _dealt(space: Space, count: int, old: Floats, random: np.random.Generator) -> Floats:
    """Return up to `count` skeletons. At a dead end, one starts again from its top choice."""
    values = np.full((len(space.variables), count), np.nan)
    valid = deal_skeletons(space, values, (), old, random)
    top = space.order[0]
    choices = np.delete(values[top], valid)
    choices = choices[~np.isnan(choices)][: _batch_size(space) // _TRIES]
    if not len(choices):
        return values[:, valid]
    again = np.full((len(values), _TRIES * len(choices)), np.nan)
    again[top] = np.repeat(choices, _TRIES)
    # Without the old points: a dead end is always what they have least of.
    revived = random.permutation(deal_skeletons(space, again, {top}, old[:, :0], random))
    revived = revived[ranks_within(revived // _TRIES) == 0]
    return np.hstack([values[:, valid], again[:, revived]])


def _predecessors(space: Space, values: Floats, old: Floats, factors: list[int]) -> Indices:
    """Return how many points before each, old or new, have its classes in some factors."""
    keys = space.architectures(values, factors)
    return occurrences(keys, space.architectures(old, factors)) + ranks_within(keys)


class Listing:
    """All the architectures of a space, each with a few valid points to vouch for it."""

    def __init__(self, space: Space, witnesses: Floats, random: np.random.Generator) -> None:
        self.space = space
        self.random = random
        keys = space.architectures(witnesses, space.cover)
        order = keys.argsort(kind="stable")
        self.witnesses = witnesses[:, order]
        self.keys, self.starts, self.sizes = np.unique(
            keys[order], return_index=True, return_counts=True
        )
        self.models = self.witnesses[:, self.starts]
        self.capacities = np.full(len(self.keys), np.inf)
        if space.has_default_cover:
            models = self.models.copy()
            deal_skeletons(space, models, deciding_columns(space), models[:, :0], random)
            self.capacities = space.capacities(models, set(space.cover))

    def share(self, count: int, old: Floats, full: Keys) -> Floats:
        """Return up to `count` skeletons, for the architectures that have fewest points."""
        space = self.space
        used = occurrences(self.keys, space.architectures(old, space.cover))
        capacities = np.where(np.isin(self.keys, full), 0, self.capacities)

        def shares_at(level: int) -> Indices:
            return np.asarray(np.maximum(np.minimum(capacities, level) - used, 0), np.intp)

        # The highest level to which all can be raised.
        low, high = 0, old.shape[1] + count
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if shares_at(middle).sum() <= count else (low, middle - 1)
        chosen = np.repeat(np.arange(len(used)), shares_at(low))
        eligible = (shares_at(low + 1) > shares_at(low)).nonzero()[0]
        if remainder := min(count - len(chosen), len(eligible)):
            so_far = np.hstack([old, self.models[:, chosen]])
            chosen = np.append(chosen, self._balanced(eligible, remainder, so_far))
        return self._skeletons(chosen, old)

    def _balanced(self, eligible: Indices, count: int, old: Floats) -> Indices:
        """Return `count` of some architectures, which balance each factor as well as they can."""
        space = self.space
        dealer = _Dealer(space, old, count, self.random)
        # The tree of the eligible architectures: the node that each is under, and each new point.
        nodes, places = np.zeros(len(eligible), np.intp), np.zeros(count, np.intp)
        for column in space.cover:
            width = len(space.edges[column]) + 2
            branches = nodes * width + space.classes(column, self.models[column, eligible])
            limits = np.bincount(branches, minlength=(nodes.max() + 1) * width).astype(np.int32)
            classes = dealer.deal(column, np.arange(count), limits.reshape(-1, width), places)
            dealer.record(column, classes)
            names, nodes = np.unique(branches, return_inverse=True)
            places = names.searchsorted(places * width + classes)
        return eligible[nodes.argsort()[places]]

    def _skeletons(self, chosen: Indices, old: Floats) -> Floats:
        space, random = self.space, self.random
        witnesses = self.witnesses[:, self.starts[chosen] + random.integers(self.sizes[chosen])]
        skeletons = np.full(witnesses.shape, np.nan)
        waiting = np.arange(len(chosen))
        # Where dealing the other factors comes to a dead end, the witness shows a way.
        for given in (space.settling, deciding_columns(space)):
            values = np.full((len(witnesses), len(waiting)), np.nan)
            values[sorted(given)] = witnesses[sorted(given)][:, waiting]
            valid = deal_skeletons(space, values, given, old, random)
            skeletons[:, waiting[valid]] = values[:, valid]
            waiting = np.delete(waiting, valid)
            if not len(waiting):
                break
        return np.delete(skeletons, waiting, axis=1)
