"""Write the discrete part of a distance as counts of the features that two points have.

Band by band, it is constant + own(x) + own(y) - shared, where each feature that a point has adds
its own count, and each that both have takes off its shared count.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind
from graphdist._engine.bands import Band, sort_into_bands
from graphdist._engine.terms import Term

# The structs of native/layout.pxd, which says what each field is.
_FEATURE = np.dtype([("column", "i8"), ("test", "i8"), ("own", "u8"), ("shared", "u8")])
_BAND = np.dtype([("stop", "i8"), ("constant", "u8"), ("unit", "f8")])

# Far above any safe sum, and low enough that many such powers add up without overflow.
_LARGEST_POWER = 1e300
# The kernel has the same number.
_FEW_BANDS = 3


class _Test(IntEnum):
    """What makes a point have a feature. The kernel has the same enum."""

    INCLUDED = 0
    LEVEL = 1
    UNKNOWN = 2


class Cost(NamedTuple):
    """An amount, to the power p, that two points pay when a test tells them apart."""

    test: _Test
    term: Term
    amount: float


class DiscretePart(NamedTuple):
    """The features, band after band, and the bands."""

    features: NDArray[np.void]
    bands: NDArray[np.void]
    #: The bands after this many hold only lifts, so points without an unknown cell skip them.
    plain_bands: int
    #: Counts take 64 bits, not 16.
    wide: bool


def costs_of(terms: Sequence[Term], p: float) -> tuple[list[Cost], list[Cost]]:
    """Return the costs of the penalties and the labels, and those of the lifts."""
    costs = []
    for members in _groups(terms).values():
        penalties = [term.penalty for term in members]
        costs.append(Cost(_Test.INCLUDED, members[0], _amount(penalties, p)))
    lifts = []
    for term in terms:
        if term.axis.kind == Kind.LABEL:
            costs.append(Cost(_Test.LEVEL, term, _amount([term.scale], p)))
        elif term.axis.unknown:
            lifts.append(Cost(_Test.UNKNOWN, term, _amount([term.lift(p)], p)))
    return costs, lifts


def discrete_part(terms: Sequence[Term], p: float) -> DiscretePart:
    """Return the features for the penalties, the labels and the lifts of some terms."""
    costs, lifts = costs_of(terms, p)
    plain, wide = _sorted_into_bands(costs, p)
    lifted, lifts_are_wide = _sorted_into_bands(lifts, p)
    wide |= lifts_are_wide
    if p == math.inf and len(plain) + len(lifted) > _FEW_BANDS:
        # The kernel then looks for the first band that counts, so all are in one order.
        costs, lifted = costs + lifts, []
        plain, _ = _sorted_into_bands(costs, p)
    elif len(lifted) == 1 and len(plain) <= 1 and not wide:
        # The kernel is quickest with one narrow band, and plain weights often fit into one.
        merged, merged_is_wide = _sorted_into_bands(costs + lifts, p)
        if len(merged) == 1 and not merged_is_wide:
            costs, plain, lifted = costs + lifts, merged, []

    witnesses = _witnesses(terms)
    features: list[tuple[int, _Test, int, int]] = []
    bands = []
    for section, its_costs in ((plain, costs), (lifted, lifts)):
        for band in section:
            constant, band_features = _features_of(band, its_costs, witnesses)
            features += band_features
            bands.append((len(features), constant, band.unit))
    return DiscretePart(np.array(features, _FEATURE), np.array(bands, _BAND), len(plain), wide)


def rounded_down(terms: Sequence[Term], costs: Sequence[Cost], unit: float) -> DiscretePart:
    """Return one narrow band that counts no more than some of the terms' costs."""
    halves = {position: int(cost.amount / unit / 2) for position, cost in enumerate(costs)}
    band = Band(unit, {position: 2 * half for position, half in halves.items() if half})
    constant, features = _features_of(band, costs, _witnesses(terms))
    bands = [(len(features), constant, unit)]
    return DiscretePart(np.array(features, _FEATURE), np.array(bands, _BAND), 1, wide=False)


def _groups(terms: Sequence[Term]) -> dict[Hashable, list[Term]]:
    groups: dict[Hashable, list[Term]] = defaultdict(list)
    for term in terms:
        if term.axis.group is not None:
            groups[term.axis.group].append(term)
    return groups


def _witnesses(terms: Sequence[Term]) -> dict[Hashable, int]:
    """Return a column for each group. Any member's cell tells whether the group is included."""
    return {group: members[0].column for group, members in _groups(terms).items()}


def _amount(parts: list[float], p: float) -> float:
    """Return what some terms add to a sum of powers."""
    if p == math.inf or math.inf in parts:
        return max(parts)
    return math.fsum(min(np.float64(part) ** p, _LARGEST_POWER) for part in parts)


def _sorted_into_bands(costs: Sequence[Cost], p: float) -> tuple[list[Band], bool]:
    if not costs:
        return [], False
    pays_halves = any(cost.test == _Test.LEVEL and cost.term.axis.unknown for cost in costs)
    amounts = [cost.amount for cost in costs]
    return sort_into_bands(amounts, maximum=p == math.inf, even=pays_halves)


def _features_of(
    band: Band, costs: Sequence[Cost], witnesses: dict[Hashable, int]
) -> tuple[int, list[tuple[int, _Test, int, int]]]:
    """Return a band's constant and its features."""
    constant = 0
    own: dict[tuple[int, _Test], int] = defaultdict(int)
    shared: dict[tuple[int, _Test], int] = defaultdict(int)
    for position, count in band.counts.items():
        test, term, _ = costs[position]
        feature = (term.column, test)
        if test != _Test.LEVEL:
            # One side only = x has it + y has it - 2 * both have it.
            own[feature] += count
            shared[feature] += 2 * count
            continue
        # Labels differ = both have a label - both have the same one.
        shared[feature] += count
        if term.axis.unknown:
            own[feature] += count // 2  # A half for each known side, which makes the lift.
        elif term.axis.group is None:
            constant += count
        else:
            shared[witnesses[term.axis.group], _Test.INCLUDED] -= count
    # The kernel's counts wrap around, so a negative one works as it should.
    return constant, [(*key, own[key], shared[key] % 2**64) for key in sorted(shared)]
