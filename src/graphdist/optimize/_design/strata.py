"""Draw quantiles that leave no part of a variable's range out, with old points in mind."""

from __future__ import annotations

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.optimize._design.groups import Keys, ranks_within, runs


def latin(
    slices: Keys,
    classes: Indices,
    old_slices: Keys,
    old_classes: Indices,
    old_quantiles: Floats,
    random: np.random.Generator,
) -> Floats:
    """Return quantiles that are a Latin hypercube's in each class, and nearly so in each slice.

    A slice lies in one class. The old points keep their strata, and the new take the empty ones.
    """
    count = len(slices)
    strata, totals = _empty_strata(slices, old_slices, old_quantiles, random.random(count), random)
    local = (strata + _offsets(totals, random)) / totals
    overall, overall_totals = _empty_strata(classes, old_classes, old_quantiles, local, random)
    quantiles: Floats = (overall + _offsets(overall_totals, random)) / overall_totals
    if len(old_quantiles):  # They may crowd one part overall, and leave it empty in this slice.
        quantiles = np.where(np.floor(quantiles * totals) == strata, quantiles, local)
    return quantiles


def in_gaps(old_quantiles: Floats, count: int, random: np.random.Generator) -> Floats:
    """Return `count` quantiles, any one of which could be the next."""
    total = len(old_quantiles) + 1
    is_empty = np.ones(total + 1, dtype=bool)
    is_empty[(old_quantiles * total).astype(np.intp)] = False
    empty = is_empty[:total].nonzero()[0]
    chances = random.random(count) * len(empty)
    quantiles: Floats = (empty[chances.astype(np.intp)] + chances % 1) / total
    return quantiles


def _offsets(totals: Indices, random: np.random.Generator) -> Floats:
    """Return places in strata: the middle keeps points apart, but a few should vary."""
    offsets: Floats = 0.5 + (random.random(len(totals)) - 0.5) / totals
    return offsets


def _empty_strata(
    groups: Keys | Indices,
    old_groups: Keys | Indices,
    old_quantiles: Floats,
    priorities: Floats,
    random: np.random.Generator,
) -> tuple[Indices, Indices]:
    """Cut each group's range into a stratum per point, and give the new points empty ones.

    Return each one's stratum, which rises with its priority, and the number of strata.
    """
    names, groups, new = np.unique(groups, return_inverse=True, return_counts=True)
    ranks = ranks_within(groups, priorities)
    if not len(old_groups):
        return ranks, new[groups]
    places = np.minimum(names.searchsorted(old_groups), len(names) - 1)
    is_shared = names[places] == old_groups
    places, old_quantiles = places[is_shared], old_quantiles[is_shared]
    totals = new + np.bincount(places, minlength=len(names))
    owners, strata = runs(totals)
    is_empty = np.ones(len(owners), dtype=bool)
    old_strata = np.minimum(old_quantiles * totals[places], totals[places] - 1).astype(np.intp)
    is_empty[(np.cumsum(totals) - totals)[places] + old_strata] = False

    # There may be more than are needed: take them at even steps.
    empty = np.bincount(owners[is_empty], minlength=len(names))
    shifts = random.integers(empty)
    steps = (ranks * empty[groups] + shifts[groups]) // new[groups]
    return strata[is_empty][(np.cumsum(empty) - empty)[groups] + steps], totals[groups]
