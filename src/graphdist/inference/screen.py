"""Rule most columns out as parents at once, from a few rows."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.inference.evidence import CODE_VALUES, Evidence

WANTED_PROBES = 256
UNWANTED_PROBES = 64

# Multiples of the golden ratio spread evenly, and cannot fall in step with the rows of a grid.
_PLACES = np.arange(WANTED_PROBES) * (math.sqrt(5) - 1) / 2 % 1
# A bin for each listed value, and a last one for all larger values and for empty cells.
_BINS = CODE_VALUES + 1
# To index this many cells of a switch costs as much as to screen it for one child.
_CELLS_PER_SEARCH = 500
# Fewer switches than this are screened in no time.
_MANY_SWITCHES = 32


def probes(mask: Mask, most: int) -> Indices:
    """Return the rows of a mask, or `most` of them from all over it."""
    rows = mask.nonzero()[0]
    if len(rows) <= most:
        return rows
    places: Indices = (_PLACES[:most] * len(rows)).astype(np.intp)
    return rows[places]


class Screen:
    """The columns that could be parents, side by side. `values` has a row for each.

    `searches` is the number of children that will be screened.
    """

    def __init__(self, columns: Sequence[Evidence], values: Floats, searches: int) -> None:
        self.columns = columns
        self.values = values
        self.counts = np.array([column.count for column in columns])
        self.listable = np.array([column.listable for column in columns])
        self.lows = np.array([column.low for column in columns])
        self.varies = np.array([column.low < column.high for column in columns])
        length = values.shape[1]
        filled = (column.filled for column in columns)
        self._filled_columns = _bits_by_row(filled, len(columns), length)
        self._has_gaps = self.counts < length
        is_switch = np.array([column.is_switch for column in columns])
        switches = np.flatnonzero(is_switch & self.varies & ~self._has_gaps)
        index_pays = len(switches) >= _MANY_SWITCHES and length < searches * _CELLS_PER_SEARCH
        self._levels = _Levels(columns, switches) if index_pays else None

    def wider(self, child: Evidence, inside: Indices, slips: int, trim: int) -> Indices:
        """Return the columns that are filled wherever the child is, bar `slips`, and elsewhere.

        `inside` holds some of the child's rows, with `trim` slips at most. Of `trim + 1` runs of
        them, one has no slip, which leaves only a few columns of a sparse table to compare in full.
        """
        run_length = len(inside) // (trim + 1)
        runs = self._filled_columns[inside[: run_length * (trim + 1)].reshape(trim + 1, -1)]
        in_some_run = np.bitwise_or.reduce(np.bitwise_and.reduce(runs, axis=1))
        likely = np.unpackbits(in_some_run, count=len(self.columns), bitorder="little").view(bool)
        likely &= self.varies & (self.counts > child.count)
        for at in np.flatnonzero(likely & self._has_gaps).tolist():
            likely[at] = _covers(self.columns[at], child, slips)
        return np.flatnonzero(likely)

    def passes(self, parents: Indices, inside: Indices, outside: Indices, trim: int) -> Mask:
        """Return, for each parent, the `outside` rows that even its tightest test would pass.

        The test must pass the `inside` rows, bar `trim` of them. Being fitted to fewer rows than
        the real test, it rejects no fewer, so a true parent is not lost.
        """
        if self._levels is None:
            return self._fitted(parents, inside, outside, trim)
        passes = np.ones((len(parents), len(outside)), bool)
        may_reject = ~self._levels.all_taken(inside, trim)[parents]
        if may_reject.any():
            passes[may_reject] = self._fitted(parents[may_reject], inside, outside, trim)
        return passes

    def _fitted(self, parents: Indices, inside: Indices, outside: Indices, trim: int) -> Mask:
        seen = self.values[parents[:, None], inside]
        others = self.values[parents[:, None], outside]
        ranked = np.sort(seen, axis=1)
        low = ranked[:, trim, None]
        # Empty cells sort last, and use up the slips like any other stray.
        high = np.fmax.reduce(ranked[:, : len(inside) - trim], axis=1, keepdims=True)
        passes: Mask = (others >= low) & (others <= high)

        listable = self.listable[parents]
        lows = self.lows[parents[listable], None]
        hits = np.bincount(_bins(seen[listable] - lows).ravel(), minlength=len(lows) * _BINS)
        passes[listable] &= hits[_bins(others[listable] - lows)] > trim
        return passes


class _Levels:
    """The levels that each row has of the switches without gaps, to count them all in one step."""

    def __init__(self, columns: Sequence[Evidence], switches: Indices) -> None:
        levels = [
            (at, code)
            for at in switches.tolist()
            for code in np.flatnonzero(columns[at].sizes).tolist()
            if len(columns[at].sizes) <= _BINS
        ]
        self._owners = np.array([at for at, _ in levels], np.intp)
        self._is_indexed = np.isin(np.arange(len(columns)), self._owners)
        masks = (columns[at].codes == code for at, code in levels)
        self._bits = _bits_by_row(masks, len(levels), len(columns[0].values))

    def all_taken(self, rows: Indices, trim: int) -> Mask:
        """Return the columns that have each level in over `trim` of the rows, so no test fits."""
        bits = self._bits[rows[:255]]  # So that a count fits a byte.
        taken = np.unpackbits(bits, axis=1, count=len(self._owners), bitorder="little")
        counts = taken.sum(axis=0, dtype=np.uint8)
        has_all: Mask = self._is_indexed.copy()
        has_all[self._owners[counts <= trim]] = False
        return has_all


def _bits_by_row(masks: Iterable[Mask], count: int, length: int) -> NDArray[np.uint8]:
    """Return, for each of `length` rows, a bit from each of `count` masks."""
    bits = np.zeros((-(-count // 8), length), np.uint8)
    for at, mask in enumerate(masks):
        bits[at // 8] |= mask.view(np.uint8) * np.uint8(1 << at % 8)
    return np.ascontiguousarray(bits.T)


def rejected_shares(passes: Mask) -> Floats:
    """Return the share of the probed rows that each parent could reject."""
    shares: Floats = 1 - passes.sum(axis=1) / passes.shape[1]
    return shares


def have_partners(passes: Mask) -> Mask:
    """Return which parents could, with one other, reject every probed row."""
    # Of two clauses that reject all those rows between them, one rejects at least half.
    leaders = (rejected_shares(passes) >= 0.5).nonzero()[0]
    weights = passes.astype(np.float32)
    fits = weights[leaders] @ weights.T == 0
    paired: Mask = fits.any(axis=0)
    paired[leaders] |= fits.any(axis=1)
    return paired


def _covers(parent: Evidence, child: Evidence, slips: int) -> bool:
    shared = parent.rows & child.rows
    return shared == child.rows or child.count - shared.bit_count() <= slips


def _bins(offsets: Floats) -> Indices:
    """Return a bin for each offset, such that each row of `offsets` has bins of its own."""
    first_bins = np.arange(0, len(offsets) * _BINS, _BINS)
    bins: Indices = np.fmin(offsets, CODE_VALUES).astype(np.intp) + first_bins[:, None]
    return bins
