"""Give skeletons their numbers: a Latin hypercube, mended where it breaks a rule or repeats."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.optimize._design import rooms, spacing, strata
from graphdist.optimize._design.factors import may_be_empty
from graphdist.optimize._design.groups import Keys, mixed, occurrences, ranks_within
from graphdist.optimize._design.space import Space

#: A point that is placed by itself is the best of this many. More would drive it to the bounds.
_CANDIDATES = 16
#: Fewer new points than this, among many old ones, have too little to swap.
_FEW = 6
_MAX_SHRINKINGS, _FEW_SHRINKINGS = 40, 4
_CELLS_AT_ONCE = 2**22


class Taken(NamedTuple):
    """The points so far: all of them, their identities, and those that satisfy `where`."""

    values: Floats
    keys: Keys
    narrowed: Floats

    @classmethod
    def of(cls, space: Space, values: Floats) -> Taken:
        return cls(values, space.identities(values), space.narrowed(values))

    def plus(self, space: Space, values: Floats) -> Taken:
        """Return these points and some new ones."""
        keys = np.concatenate([self.keys, space.identities(values)])
        return Taken(np.hstack([self.values, values]), keys, np.hstack([self.narrowed, values]))


def place(
    space: Space, skeletons: Floats, taken: Taken, random: np.random.Generator
) -> tuple[Floats, Mask]:
    """Return a point for each skeleton, and which of them are valid and new."""
    count = skeletons.shape[1]
    placer = _Placer(space, skeletons, taken, random)
    values, is_placed = skeletons.copy(), np.zeros(count, dtype=bool)
    quantiles = np.full(skeletons.shape, np.nan)  # What a point keeps when it is mended.
    if count > 1 and len(together := placer.with_company()):
        chosen = placer.hypercube(together)
        values[:, together], is_valid = placer.realise(together, chosen)
        is_placed[together[is_valid]] = _are_new(space, values[:, together[is_valid]], taken)
        quantiles[:, together[~is_valid]] = chosen[:, ~is_valid]

    waiting = (~is_placed).nonzero()[0]
    step = max(1, _CELLS_AT_ONCE // (_CANDIDATES * len(values)))
    for start in range(0, len(waiting), step):
        so_far = taken.plus(space, values[:, is_placed]) if is_placed.any() else taken
        rows = waiting[start : start + step]
        candidates, owners = placer.candidates(rows, quantiles, so_far)
        best = spacing.farthest(space, candidates, owners, so_far.values)
        values[:, owners[best]] = candidates[:, best]
        is_placed[owners[best]] = len(best) == 1 or _are_new(space, candidates[:, best], so_far)
    return values, is_placed


def _are_new(space: Space, values: Floats, taken: Taken) -> Mask:
    keys = space.identities(values)
    are_new: Mask = (occurrences(keys, taken.keys) == 0) & (ranks_within(keys) == 0)
    return are_new


class _Placer:
    """Turns quantiles into points that keep the classes of some skeletons."""

    def __init__(
        self, space: Space, skeletons: Floats, taken: Taken, random: np.random.Generator
    ) -> None:
        self.space = space
        self.skeletons = skeletons
        self.old = taken.narrowed
        self.random = random
        used = set(np.flatnonzero(~np.isnan(skeletons).all(axis=1)).tolist()) - space.exact
        #: The columns that have more than one value in a class.
        self.moving = [column for column in space.order if column in used]
        checked = space.unsettled.union(self.moving)
        self.checked = [column for column in space.order if column in checked]

    @cached_property
    def blocks(self) -> Keys:
        return spacing.blocks_of(self.space, self.skeletons)

    @cached_property
    def old_blocks(self) -> Keys:
        return spacing.blocks_of(self.space, self.old)

    def with_company(self) -> Indices:
        """Return the skeletons that are placed together, as a hypercube."""
        new, old = (occurrences(self.blocks, among) for among in (self.blocks, self.old_blocks))
        return ((new >= _FEW) | (old <= 2 * new)).nonzero()[0]

    def hypercube(self, rows: Indices) -> Floats:
        """Return the quantiles of some skeletons: stratified, and with no two points close."""
        space, skeletons, blocks = self.space, self.skeletons[:, rows], self.blocks[rows]
        quantiles = np.full(skeletons.shape, 0.5)
        slices = np.full(skeletons.shape, -1, np.intp)
        for column in self.moving:
            filled = (~np.isnan(skeletons[column])).nonzero()[0]
            if not len(filled):
                continue
            old_rows, old_quantiles = self._quantiles(column, self.old)
            classes = self._classes(column, skeletons[column, filled])
            old_classes = self._classes(column, self.old[column, old_rows])
            slices[column, filled] = classes
            quantiles[column, filled] = strata.latin(
                mixed(blocks[filled], classes),
                classes,
                mixed(self.old_blocks[old_rows], old_classes),
                old_classes,
                old_quantiles,
                self.random,
            )
        values, _ = self.realise(rows, quantiles)
        slices[np.isnan(values)] = -1
        spacing.separate(
            space, values, quantiles, slices, blocks, self.old, self.old_blocks, self.random
        )
        return quantiles

    def candidates(self, rows: Indices, kept: Floats, taken: Taken) -> tuple[Floats, Indices]:
        """Return valid new points for some skeletons, and the skeleton of each.

        While a skeleton has too few, its tied numbers are drawn ever closer to some that are
        valid. This is the shrinking of Neal's slice sampler, and finds a region however small.
        """
        space, random = self.space, self.random
        owners = np.repeat(rows, _CANDIDATES)
        tied = [column for column in self.moving if column in space.tied]
        quantiles = random.random((len(kept), len(owners)))
        for column in self.moving:
            if column not in space.tied:
                _, so_far = self._quantiles(column, taken.narrowed)
                own = kept[column, owners]
                in_gaps = strata.in_gaps(so_far, len(owners), random)
                quantiles[column] = np.where(np.isnan(own), in_gaps, own)

        low, high = np.zeros((len(tied), len(owners))), np.ones((len(tied), len(owners)))
        found, found_owners = [], []
        # Whole numbers would soon be drawn to the centre's neighbours, and they can be listed.
        is_continuous = any(not space.variables[column].is_whole for column in tied)
        for attempt in range(_MAX_SHRINKINGS if is_continuous else _FEW_SHRINKINGS):
            values, is_valid = self.realise(owners, quantiles)
            is_good = is_valid & (occurrences(space.identities(values), taken.keys) == 0)
            found.append(values[:, is_good])
            found_owners.append(owners[is_good])
            is_short = occurrences(owners, np.concatenate(found_owners)) < _CANDIDATES // 4
            # A repeat gets one more try: listing what is left is quicker than chance.
            goes_on = is_short & ~is_good & (~is_valid | (attempt == 0))
            if not goes_on.any():
                break
            if attempt:  # Not at once, since shrinking favours one part of the region.
                centres, drawn = self._centres[tied][:, owners], quantiles[tied]
                shrinks = random.random(drawn.shape) < 0.7
                low = np.where(shrinks & (drawn < centres), drawn, low)
                high = np.where(shrinks & (drawn >= centres), drawn, high)
            owners, low, high = owners[goes_on], low[:, goes_on], high[:, goes_on]
            quantiles, is_valid = quantiles[:, goes_on], is_valid[goes_on]
            quantiles[:, is_valid] = random.random((len(kept), is_valid.sum()))
            quantiles[tied] = low + random.random(low.shape) * (high - low)
        return np.hstack(found), np.concatenate(found_owners)

    def realise(self, rows: Indices, quantiles: Floats) -> tuple[Floats, Mask]:
        """Return the points at these quantiles, and which are valid and in their classes."""
        space, count = self.space, len(rows)
        values = self.skeletons[:, rows].copy(order="C")
        is_valid = np.ones(count, dtype=bool)
        known: dict[object, Indices] = {}
        for column in self.checked:
            variable, cells = space.variables[column], values[column]
            filled = (~np.isnan(cells)).nonzero()[0]
            if column in space.edges:
                is_included = np.zeros(count, dtype=bool)
                is_included[space.included(column, values, count, known)] = True
                is_valid &= is_included | np.isnan(cells)
                is_valid &= ~is_included | ~np.isnan(cells) | may_be_empty(variable)
                filled = filled[is_included[filled]]
            filled = filled[is_valid[filled]]  # Or a bound may be undefined.
            if not len(filled):
                continue
            if column in space.exact and not variable.is_numeric:
                for code, where in space.room(column, values, filled).allowed.items():
                    is_valid[filled] &= (cells[filled] != code) | where
                continue
            room = space.room_in_class(column, values, filled, cells[filled])
            cells[filled] = rooms.values_at(variable, room, quantiles[column, filled])
            is_valid[filled] &= ~np.isnan(cells[filled])
        for requirement in space.requirements:
            if not space.exact.issuperset(requirement.columns):
                is_valid &= evaluate(requirement.test, values)
        return values, is_valid

    def _classes(self, column: int, cells: Floats) -> Indices:
        if column in self.space.edges:
            return self.space.classes(column, cells)
        return np.zeros(len(cells), np.intp)

    def _quantiles(self, column: int, values: Floats) -> tuple[Indices, Floats]:
        """Return the points that have a value of a variable, and its quantiles there."""
        rows = (~np.isnan(values[column])).nonzero()[0]
        cells = values[column, rows]
        if not len(rows):
            return rows, cells
        room = self.space.room_in_class(column, values, rows, cells)
        return rows, rooms.quantiles_of(self.space.variables[column], room, cells)

    @cached_property
    def _centres(self) -> Floats:
        """Valid quantiles for each skeleton: its architecture's mean, or else its own.

        Its own are often in a corner of the valid region, with little room around them.
        """
        keys = self.space.architectures(self.skeletons, self.space.factors)
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        own, means = np.full((2, *self.skeletons.shape), 0.5)
        for column in self.space.tied.intersection(self.moving):
            rows, quantiles = self._quantiles(column, self.skeletons)
            own[column, rows] = quantiles
            means[column] = (np.bincount(groups, own[column]) / sizes)[groups]
        _, is_valid = self.realise(np.arange(len(keys)), means)
        centres: Floats = np.where(is_valid, means, own)
        return centres
