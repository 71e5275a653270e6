"""Tell equal points by a hash, and count within groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Indices

Keys = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def mixed(keys: Keys, more: Any) -> Keys:
    """Return keys that also tell apart the whole numbers in `more`."""
    bits: Keys = (keys + more.astype(np.uint64) + _ODD) * _ODD
    bits ^= bits >> np.uint64(32)
    bits *= _ODD
    bits ^= bits >> np.uint64(29)
    return bits


def keys_of(table: Any) -> Keys:
    """Return a key for each column of a table of numbers, in which all NaN are alike."""
    is_filled = ~np.isnan(table)  # Few are, in a wide space.
    rows, columns = is_filled.nonzero()
    bits = (table[is_filled] + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
    keys = np.zeros(table.shape[1], np.uint64)
    np.add.at(keys, columns, mixed(mixed(bits, rows), rows))
    return keys


def occurrences(keys: Any, among: Any) -> Indices:
    """Return how often each key occurs among others."""
    ordered = np.sort(among)
    counts: Indices = ordered.searchsorted(keys, "right") - ordered.searchsorted(keys, "left")
    return counts


def ranks_within(groups: Any, priorities: Any = None) -> Indices:
    """Return each item's place in its group, from 0: by priority, or else in order."""
    order = np.lexsort((groups,) if priorities is None else (priorities, groups))
    ordered = groups[order]
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return ranks


def runs(sizes: Indices) -> tuple[Indices, Indices]:
    """Return, for runs of these sizes laid end to end, each item's run and its place in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
