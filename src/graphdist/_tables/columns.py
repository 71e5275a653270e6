"""One column of a table, as numbers or as factorised labels, with all that its source knew."""

import dataclasses
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._tables import spellings
from graphdist._tables.cells import EXC, MAX_INTEGER, is_empty
from graphdist._tables.levels import Level
from graphdist._tables.quantities import NO_NUMBER, Quantities, read_quantities
from graphdist._tables.times import TimeUnit

NumberKind = Literal["real", "integer", "boolean", "datetime", "timedelta"]


@dataclass(eq=False, slots=True, kw_only=True)
class _Column:
    """What both forms of a column keep. A null cell is None, NaN, NA, NaT or a masked one.

    Attributes
    ----------
    mask : ndarray of bool, optional
        The null cells that are not there at all: masked ones, absent keys and `EXC`. These are
        never the level None. A masked array has a mask even if no cell is masked.
    nones : ndarray of bool, optional
        The null cells that hold Python's None. Beside a mask, that is a value.
    marked_excluded : bool
        Whether some null cell said EXC.
    """

    mask: Mask | None = None
    nones: Mask | None = None
    marked_excluded: bool = False

    def _taken(self, rows: NDArray[Any], **changes: Any) -> Self:
        """Return a copy with the marks of some rows. The row -1 is a cell that is not there."""
        absent = rows < 0
        mask = absent if self.mask is None else np.append(self.mask, True)[rows]
        has_mask = self.mask is not None or absent.any()
        nones = None if self.nones is None else np.append(self.nones, False)[rows]
        return dataclasses.replace(self, mask=mask if has_mask else None, nones=nones, **changes)


@dataclass(eq=False, slots=True)
class LabelColumn(_Column):
    """A column of text, categories or mixed cells: row i holds ``labels[codes[i]]``.

    Attributes
    ----------
    codes : ndarray of signed integers
        -1 marks a null cell.
    labels : list
        Distinct plain cells, in no set order; 1, "1" and True are three. Text is not interpreted,
        so "3.5", "EXC" and "" are labels. A label may have no row. Each dict or other object
        that is no level is a label of its own.
    arrow_labels : pyarrow array, optional
        The labels again, where Arrow held them as text.
    categorical : bool
        Whether the source typed the column as categories, so that its numbers are labels.
    order : tuple, optional
        All levels from the lowest, if the source ordered them.
    unit : {"datetime", "timedelta"}, optional
        Set if the labels that are numbers came as times.
    """

    codes: NDArray[np.signedinteger[Any]]
    labels: list[Any]
    arrow_labels: Any = None
    categorical: bool = False
    order: tuple[Level, ...] | None = None
    unit: TimeUnit | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def says_excluded(self) -> bool:
        """Whether a cell says EXC."""
        return self.marked_excluded or spellings.EXCLUDED in self.labels or EXC in self.labels

    def cell(self, row: int) -> Any:
        """Return the cell of one row, as a Python object."""
        return None if self.codes[row] < 0 else self.labels[self.codes[row]]

    def empty(self) -> Mask:
        """Return which cells are null, blank or EXC. A word such as NA may be a level."""
        by_label: Mask = np.array([*map(is_empty, self.labels), True])
        return by_label.take(self.codes, mode="wrap")

    def take(self, rows: NDArray[Any]) -> "LabelColumn":
        """Return the cells of some rows. The row -1 gives a masked cell."""
        return self._taken(rows, codes=np.append(self.codes, -1)[rows])

    def factorize(self) -> "LabelColumn":
        """Return the column as labels, which it is."""
        return self

    def numbers(self) -> Floats:
        """Return each row as a numeric variable reads it: NaN if empty, or `UNREADABLE`."""
        return self.by_row(self.quantities().numbers)

    def by_row(self, by_label: Sequence[float] | Floats) -> Floats:
        """Return a number for each row from one for each label, and NaN for a null cell."""
        numbers: Floats = np.append(by_label, np.nan).take(self.codes, mode="wrap")
        return numbers

    def quantities(self) -> Quantities:
        """Return what each label is as a number, in new arrays."""
        # Numbers beside "EXC" arrive as text, one label per row, so parse them in bulk.
        with suppress(TypeError, ValueError):
            if self.arrow_labels is not None:
                numbers = _parse_arrow(self.arrow_labels)
            else:
                numbers = _parse_texts(self.labels)
            if not (np.abs(numbers) >= MAX_INTEGER).any():
                return Quantities(numbers)
        return read_quantities(self.labels)


@dataclass(eq=False, slots=True)
class NumberColumn(_Column):
    """A column whose source held only numbers, only booleans or only times, and nulls.

    Attributes
    ----------
    values : ndarray of float64
        NaN marks a null cell. It may be a view of the caller's table: never write to it.
    kind : {"real", "integer", "boolean", "datetime", "timedelta"}
        The source's type. Times are in seconds, since 1970 UTC for "datetime". Integers beyond
        2**53 would be rounded here, so their column is a `LabelColumn`.
    """

    values: Floats
    kind: NumberKind

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> bool:
        return False

    @property
    def order(self) -> None:
        return None

    @property
    def unit(self) -> TimeUnit | None:
        """What the seconds count, if the column holds times."""
        return self.kind if self.kind == "datetime" or self.kind == "timedelta" else None

    @property
    def says_excluded(self) -> bool:
        """Whether a cell says EXC."""
        return self.marked_excluded

    def cell(self, row: int) -> Any:
        """Return the cell of one row, as a Python object."""
        value = float(self.values[row])
        return None if np.isnan(value) else self._as_given(value)

    def empty(self) -> Mask:
        """Return which cells are null."""
        return np.isnan(self.values)

    def take(self, rows: NDArray[Any]) -> "NumberColumn":
        """Return the cells of some rows. The row -1 gives a masked cell."""
        return self._taken(rows, values=np.append(self.values, np.nan)[rows])

    def numbers(self) -> Floats:
        """Return each row as a numeric variable reads it. Never write to the result."""
        return self.values

    def factorize(self) -> LabelColumn:
        """Return the same column as labels, in increasing order."""
        codes, distinct = _factorize_numbers(self.values)
        return LabelColumn(
            codes,
            [self._as_given(value) for value in distinct.tolist()],
            unit=self.unit,
            mask=self.mask,
            nones=self.nones,
            marked_excluded=self.marked_excluded,
        )

    def _as_given(self, value: float) -> Any:
        if self.kind == "boolean":
            return bool(value)
        return int(value) if self.kind == "integer" else value


Column = NumberColumn | LabelColumn


def plain_numbers(column: Column) -> Floats:
    """Return the numbers that did not come as dates, with NaN in all other rows."""
    if column.unit == "datetime":
        return np.full(len(column), np.nan)
    if isinstance(column, NumberColumn):
        return column.values
    quantities = column.quantities()
    dates = [code for code, unit in quantities.units.items() if unit == "datetime"]
    quantities.numbers[dates] = np.nan
    return column.by_row(quantities.numbers)


def spread(column: Column, rows: Indices, length: int) -> Column:
    """Return a column of `length` rows that has these cells at `rows`, and masks the others."""
    sources = np.full(length, -1)
    sources[rows] = np.arange(len(rows))
    return column.take(sources)


def _factorize_numbers(values: Floats) -> tuple[Indices, Floats]:
    if len(values) > 256 and values.min() >= 0 and (top := values.max()) < 256:
        codes = values.astype(np.intp)
        if (codes == values).all():  # Small whole numbers are their own codes: no sort.
            return codes, np.arange(top + 1)
    distinct = np.unique(values)
    distinct = distinct[~np.isnan(distinct)]
    codes = np.searchsorted(distinct, values)
    codes[codes == len(distinct)] = -1
    return codes, distinct


def _parse_texts(labels: list[Any]) -> Floats:
    if "_" in "".join(labels):
        raise ValueError("float() would take 1_0 for a number.")
    texts = labels.copy()
    for word in NO_NUMBER.intersection(labels):
        texts[texts.index(word)] = "nan"
    return np.fromiter(map(float, texts), np.float64, len(texts))


def _parse_arrow(labels: Any) -> Floats:
    arrow, compute = sys.modules["pyarrow"], import_module("pyarrow.compute")
    blank = compute.is_in(labels, arrow.array(NO_NUMBER, labels.type))
    return np.asarray(compute.if_else(blank, "nan", labels).cast(arrow.float64())).copy()
