"""Turn covariates, numbers or labels, into columns that every model holds."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Row, brief
from graphdist._tables.cells import is_empty, is_missing_word
from graphdist._tables.columns import Column, LabelColumn
from graphdist._tables.levels import Level, LevelIndex, as_level, level_key
from graphdist.interactions.active_set import project
from graphdist.interactions.splines import WIDTHS, Spline

#: For each covariate, which of its bends the model holds, or None.
Shapes = tuple[int | None, ...]

MAX_COLUMNS = 500
MAX_CODES = 100  # Distinct whole numbers that may be the codes of batches.


def gaps(column: Column) -> Mask:
    """Return which cells are empty, or a word such as NA."""
    if not isinstance(column, LabelColumn):
        return column.empty()
    by_label = [is_empty(label) or is_missing_word(label) for label in column.labels]
    is_gap: Mask = column.by_row(by_label) != 0  # A null cell is NaN.
    return is_gap


@dataclass(frozen=True, eq=False)
class Labels:
    """A covariate with one effect for each level but the first. Its columns are centred."""

    levels: tuple[Level, ...]
    shares: Floats

    @classmethod
    def of(cls, column: Column) -> Self:
        labels = column.factorize()
        counts = np.bincount(labels.codes, minlength=len(labels.labels))
        tally: dict[Hashable, tuple[Level, int]] = {}
        for code in np.flatnonzero(counts):
            level = _as_level(labels.labels[code])
            _, earlier = tally.get(level_key(level), (level, 0))
            tally[level_key(level)] = level, earlier + int(counts[code])
        ranked = sorted(tally.values(), key=lambda entry: (-entry[1], str(entry[0])))
        levels, sizes = zip(*ranked, strict=True)
        return cls(levels, np.array(sizes) / len(labels))

    @property
    def width(self) -> int:
        return len(self.levels) - 1

    def codes(self, column: Column) -> Floats:
        """Return the position of each cell's level, or NaN for a gap or a new level."""
        labels = column.factorize()
        index = LevelIndex(self.levels)
        places = [index.find(_as_level(label)) for label in labels.labels]
        return labels.by_row([np.nan if place is None else place for place in places])

    def line(self, column: Column) -> Floats:
        """Return the columns. A gap or a new level gets zeros, which is the average level."""
        codes = self.codes(column)[:, None]
        indicators = (codes == np.arange(1, len(self.levels))) - self.shares[1:]
        return np.where(np.isnan(codes), 0.0, indicators)

    def effects(self, name: str, coef: Floats) -> dict[str, float]:
        names = [f"{name}={level}" for level in self.levels]
        return dict(zip(names, [0.0, *coef.tolist()], strict=True))


def _as_level(label: Any) -> Level:
    return label.strip() if isinstance(label, str) else as_level(label)


@dataclass(frozen=True, eq=False)
class Number:
    """A covariate with a slope, which may also bend or, if its values are codes, jump."""

    name: str
    spline: Spline
    codes: Floats

    width = 1

    @classmethod
    def of(cls, name: str, column: Column) -> Self:
        values = column.numbers()
        distinct = np.unique(values)
        are_codes = not (distinct % 1).any() and len(distinct) <= min(MAX_CODES, len(values) / 3)
        return cls(name, Spline.of(values), distinct if are_codes else distinct[:0])

    def line(self, column: Column) -> Floats:
        """Return the standardised column. A gap gets the mean."""
        check_numbers(self.name, column)
        return np.nan_to_num(self.spline.standardizer(column.numbers()))[:, None]

    def bends(self, column: Column) -> list[Floats]:
        """Return ever more flexible blocks of columns to put beside the line."""
        values = column.numbers()
        curves = np.nan_to_num(self.spline(values))
        bends = [curves[:, :width] for width in WIDTHS]
        if len(self.codes) > 2:
            # The intercept and the line fit the two ends.
            bends.append((values[:, None] == self.codes[1:-1]).astype(np.float64))
        return bends

    def effects(self, name: str, coef: Floats) -> dict[str, float]:
        return {name: float(coef[0] * self.spline.standardizer.inverse_scale[0])}


def holds_labels(column: Column) -> bool:
    """Tell labels from numbers. A few words among many different numbers are slips."""
    if not isinstance(column, LabelColumn):
        return False
    numbers = column.numbers()
    n_words = len(np.unique(column.codes[np.isinf(numbers)]))
    n_numbers = len(np.unique(numbers[np.isfinite(numbers)]))
    return column.categorical or (n_words > 0 and n_numbers <= max(n_words, 10))


def check_numbers(name: str, column: Column) -> None:
    faulty = np.isinf(column.numbers())
    if faulty.any():
        row = int(faulty.argmax())
        raise InvalidPointError(
            f"The covariate {brief(name)} holds numbers, but ",
            Row(row),
            f" has {brief(column.cell(row))}.",
            column=name,
            value=column.cell(row),
            fix="Correct it or empty it, or declare the column as categorical.",
        )


def check_covariate(name: str, column: Column) -> None:
    """Refuse a covariate that cannot be fitted.

    A gap that we filled would leave its row confounded, and a tenth of the rows can make a finding.
    """
    if not holds_labels(column):
        check_numbers(name, column)
    is_gap = gaps(column)
    if is_gap.any():
        raise InvalidPointError(
            f"The covariate {brief(name)} is missing in {is_gap.sum():,} of {len(is_gap):,} "
            "samples, first in ",
            Row(int(is_gap.argmax())),
            ".",
            column=name,
            fix="Such samples cannot be adjusted: leave them out, or drop the covariate. If the "
            "cell is a real label, rename it.",
        )


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Some samples' covariates, and how each is encoded."""

    encoders: Mapping[str, Labels | Number]
    cells: Mapping[str, Column]
    n_samples: int

    @classmethod
    def of(cls, cells: Mapping[str, Column], n_samples: int) -> Self:
        """Return the encoding that suits covariates without gaps."""
        encoders = {
            name: Labels.of(column) if holds_labels(column) else Number.of(name, column)
            for name, column in cells.items()
        }
        adjustment = cls(encoders, cells, n_samples)
        adjustment._check_room()
        return adjustment

    @property
    def straight(self) -> Shapes:
        return (None,) * len(self.encoders)

    @cached_property
    def width(self) -> int:
        """The number of columns that the straight covariates need, repeats aside."""
        lines = self.columns(self.straight)
        return sum(project(lines, np.zeros(self.n_samples))[1])

    def bends(self) -> Iterator[tuple[int, list[Floats]]]:
        """Yield the position of each numeric covariate, and its possible bends."""
        for number, (name, encoder) in enumerate(self.encoders.items()):
            if isinstance(encoder, Number):
                yield number, encoder.bends(self.cells[name])

    def finest_labels(self) -> tuple[Indices, Indices] | None:
        """Return the columns of the covariate with the most levels, and each sample's level."""
        finest, start, most = None, 0, 0
        for name, encoder in self.encoders.items():
            if isinstance(encoder, Labels) and encoder.width > most:
                most = encoder.width
                finest = start + np.arange(most), encoder.codes(self.cells[name]).astype(np.intp)
            start += encoder.width
        return finest

    def columns(self, shapes: Shapes) -> Floats:
        """Return the line of every covariate, and then the bends that these shapes call for."""
        blocks = [self._lines]
        for (name, encoder), shape in zip(self.encoders.items(), shapes, strict=True):
            if shape is not None and isinstance(encoder, Number):
                blocks.append(encoder.bends(self.cells[name])[shape])
        return np.hstack(blocks)

    def effects(self, coef: Floats) -> dict[str, float]:
        """Return each number's slope and each level's effect, from the columns' coefficients."""
        effects, start = {}, 0
        for name, encoder in self.encoders.items():
            effects.update(encoder.effects(name, coef[start : start + encoder.width]))
            start += encoder.width
        return effects

    @cached_property
    def _lines(self) -> Floats:
        lines = [encoder.line(self.cells[name]) for name, encoder in self.encoders.items()]
        return np.hstack([np.empty((self.n_samples, 0)), *lines])

    def _check_room(self) -> None:
        widths = {name: encoder.width for name, encoder in self.encoders.items()}
        total, room = sum(widths.values()), min(self.n_samples - 3, MAX_COLUMNS)
        if total > room:
            widest = max(widths, key=widths.__getitem__)
            blame = f" {brief(widest)} has {widths[widest] + 1:,} levels." * (widths[widest] > 1)
            raise InvalidPointError(
                f"The covariates take {total:,} columns, and with {self.n_samples:,} samples the "
                f"limit is {room:,}.{blame}",
                column=widest,
                fix="Leave out the samples' names, and merge rare levels.",
            )
