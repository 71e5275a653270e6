"""Rule most columns out as parents at once, from a few rows."""

import math
from collections.abc import Sequence

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.inference.evidence import CODE_VALUES, Evidence

WANTED_PROBES = 256
UNWANTED_PROBES = 64

# Multiples of the golden ratio spread evenly, and cannot fall in step with the rows of a grid.
_PLACES = np.arange(WANTED_PROBES) * (math.sqrt(5) - 1) / 2 % 1
# A bin for each listed value, and a last one for all larger values and for empty cells.
_BINS = CODE_VALUES + 1


def probes(mask: Mask, most: int) -> Indices:
    """Return the rows of a mask, or `most` of them from all over it."""
    rows = mask.nonzero()[0]
    if len(rows) <= most:
        return rows
    places: Indices = (_PLACES[:most] * len(rows)).astype(np.intp)
    return rows[places]


class Screen:
    """The columns that could be parents, side by side. `values` has a row for each."""

    def __init__(self, columns: Sequence[Evidence], values: Floats) -> None:
        self.columns = columns
        self.values = values
        self.counts = np.array([column.count for column in columns])
        self.listable = np.array([column.listable for column in columns])
        self.lows = np.array([column.low for column in columns])
        self.varies = np.array([column.low < column.high for column in columns])
        # For each row of the table, one bit for each column that is filled there.
        bits = np.zeros((-(-len(columns) // 8), values.shape[1]), np.uint8)
        for at, column in enumerate(columns):
            bits[at // 8] |= column.filled.view(np.uint8) * np.uint8(1 << at % 8)
        self._filled_columns = np.ascontiguousarray(bits.T)

    def wider(self, child: Evidence, inside: Indices, slips: int, trim: int) -> list[int]:
        """Return the columns that are filled wherever the child is, bar `slips`, and elsewhere.

        `inside` holds some of the child's rows, with `trim` slips at most. Of `trim + 1` runs of
        them, one has no slip, which leaves only a few columns of a sparse table to compare in full.
        """
        run_length = len(inside) // (trim + 1)
        runs = self._filled_columns[inside[: run_length * (trim + 1)].reshape(trim + 1, -1)]
        in_some_run = np.bitwise_or.reduce(np.bitwise_and.reduce(runs, axis=1))
        likely = np.unpackbits(in_some_run, count=len(self.columns), bitorder="little").view(bool)
        likely &= self.varies & (self.counts > child.count)
        return [
            at
            for at in likely.nonzero()[0].tolist()
            if not self.columns[at].has_gaps or _covers(self.columns[at], child, slips)
        ]

    def passes(self, parents: Indices, inside: Indices, outside: Indices, trim: int) -> Mask:
        """Return, for each parent, the `outside` rows that even its tightest test would pass.

        The test must pass the `inside` rows, bar `trim` of them. Being fitted to fewer rows than
        the real test, it rejects no fewer, so a true parent is not lost.
        """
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
