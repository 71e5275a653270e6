"""A column as the rule search sees it, and sets of rows as integers with one bit a row."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._tables.levels import Level

# An integer with this many values at most is a switch, like a count of layers, not a measurement.
SWITCH_VALUES = 12
# An integer with this many values at most may be a code for labels, so that any subset can matter.
CODE_VALUES = 63
# This many rows can prove nothing, so the plainest rule that fits them is taken on trust.
FEW_ROWS = 6

Kind = Literal["real", "integer", "ordinal", "categorical"]


def bitset(mask: Mask) -> int:
    """Return the mask as an integer with one bit per row."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def mask_of(rows: int, length: int) -> Mask:
    """Return the mask that `bitset` made into `rows`."""
    packed = np.frombuffer(rows.to_bytes(length // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").view(np.bool_)


def log_choose(n: int, k: int) -> float:
    """Return the bits that it takes to name k things out of n."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)) / math.log(2)


@dataclass(eq=False)
class Evidence:
    """One column. `values` holds numbers, or positions in `levels`, and NaN for an empty cell."""

    name: str
    values: Floats
    kind: Kind
    levels: tuple[Level, ...] = ()

    def __post_init__(self) -> None:
        self.filled: Mask = ~np.isnan(self.values)
        self.rows = bitset(self.filled)
        self.count = self.rows.bit_count()

    @property
    def has_gaps(self) -> bool:
        return self.count < len(self.values)

    @cached_property
    def low(self) -> float:
        return float(np.fmin.reduce(self.values, initial=math.nan))

    @cached_property
    def high(self) -> float:
        return float(np.fmax.reduce(self.values, initial=math.nan))

    @property
    def is_switch(self) -> bool:
        """Whether the column holds levels, or so few integers that each is a case of its own."""
        if self.kind == "integer":
            return self.high - self.low < SWITCH_VALUES
        return self.kind != "real"

    @property
    def listable(self) -> bool:
        """Whether a rule may list the column's values one by one."""
        if self.kind == "integer":
            return self.high - self.low < CODE_VALUES
        return self.kind != "real"

    @cached_property
    def codes(self) -> Indices:
        """For a listable column, 0 for an empty cell and 1 onwards for its values."""
        return np.fmax(self.values - (self.low - 1), 0).astype(np.intp)

    @cached_property
    def sizes(self) -> Indices:
        """For a listable column, the number of filled rows that have each code."""
        sizes = np.bincount(self.codes)
        sizes[0] = 0
        return sizes

    @cached_property
    def nearly_unique(self) -> bool:
        """Whether the labels name rows rather than groups, so that a list can pick any rows."""
        if self.kind != "categorical" or self.count <= FEW_ROWS:
            return False
        return bool(np.count_nonzero(self.sizes) > 2 / 3 * self.count)
