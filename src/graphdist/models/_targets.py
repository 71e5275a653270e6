"""Read y: a regressor's numbers, or a classifier's labels."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Row, brief
from graphdist._tables.columns import Column, LabelColumn
from graphdist._tables.frames import open_table
from graphdist._tables.levels import as_level, level_key
from graphdist._tables.rows import is_sequence
from graphdist._tables.sources import read_column
from graphdist.models._penalties import penalty_rows

# A lighter row counts as this much of the heaviest, so that products of weights stay in range.
_LIGHTEST = 1e-60


class TargetError(Problem, ValueError):
    """No model can be fitted to these targets."""


class Targets(NamedTuple):
    """A value per row: a number or, if there are `classes`, a position among them."""

    values: Floats
    classes: NDArray[Any] | None = None
    #: The user's `sample_weight`.
    weights: Floats | None = None
    #: Only for several targets, whose `values` have a column for each name.
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: NDArray[Any], *, labels: bool) -> "Targets":
        """Return the targets that `as_given` came from, which have been checked already."""
        return _as_labels(given, read_column(given)) if labels else cls(np.asarray(given, float))

    @property
    def codes(self) -> Indices:
        """The position of each row's class."""
        return self.values.astype(np.intp)

    @property
    def masses(self) -> Floats | None:
        """The weights over the largest, or None if all rows count alike."""
        if self.weights is None or self.weights.min() == self.weights.max():
            return None
        return np.asarray(np.maximum(self.weights / self.weights.max(), _LIGHTEST))

    def each(self) -> list["Targets"]:
        """Return each of several targets on its own, or the only one."""
        if not self.names:
            return [self]
        return [Targets(column.copy(), weights=self.weights) for column in self.values.T]

    def as_given(self) -> NDArray[Any]:
        """Return the numbers, or the labels."""
        return self.values if self.classes is None else self.classes[self.codes]

    def joined(self, later: "Targets") -> "Targets":
        """Return these targets and then the later ones. Rows without weights have the weight 1."""
        both = self, later
        weights = None
        if self.weights is not None or later.weights is not None:
            each = [np.ones(len(t.values)) if t.weights is None else t.weights for t in both]
            weights = np.concatenate(each)
        if self.classes is None or later.classes is None:
            return Targets(np.concatenate([self.values, later.values]), None, weights, self.names)
        # As objects, or NumPy would make text of every number that stands beside a word.
        dtype = None if self.classes.dtype.kind == later.classes.dtype.kind else object
        merged = Targets.of(np.concatenate([self.classes, later.classes], dtype=dtype), labels=True)
        codes = np.concatenate([self.codes, len(self.classes) + later.codes])
        return Targets(merged.values[codes], merged.classes, weights)

    def take(self, rows: NDArray[Any]) -> "Targets":
        """Return the targets of some rows, with only the classes that those have."""
        weights = None if self.weights is None else self.weights[rows]
        if self.classes is None:
            return Targets(self.values[rows], None, weights, self.names)
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Targets(codes.astype(np.float64), self.classes[kept], weights)


def read_targets(y: Any, rows: int, *, labels: bool, weights: Floats | None = None) -> Targets:
    """Return a copy of y, which must have one finite number, or one label, for each row."""
    if y is None:
        raise TargetError("This estimator requires y to be passed, but the target y is None.")
    y = one_dimensional(y)
    column = read_column(y)
    if len(column) != rows:
        raise TargetError(f"X has {rows:,} rows, but y has {len(column):,}.")
    if column.mask is not None:
        _refuse_rows(column.mask, column, "masked or excluded")
    _refuse_rows(column.empty(), column, "NaN or missing")
    if not labels:
        return Targets(_read_numbers(column, weights), weights=weights)
    _refuse_continuous(column)
    return _as_labels(y, column)._replace(weights=weights)


def read_several(y: Any, rows: int, weights: Floats | None) -> Targets | None:
    """Return the numbers in a table of targets, or None if y is a column or a column vector."""
    if not _is_table(y):
        return None
    table = open_table(y)
    columns = table.read()
    if not table.named:  # Or they would be called x0, x1 and so on, as those of X may be.
        columns = dict(zip(_nameless(len(columns)), columns.values(), strict=True))
    if not columns:
        raise TargetError("y has no columns.")
    return read_columns(columns, rows, weights)


def read_columns(columns: Mapping[str, Column], rows: int, weights: Floats | None) -> Targets:
    """Return the numbers in some columns of targets."""
    each = []
    for name, column in columns.items():
        try:
            each.append(read_targets(column, rows, labels=False, weights=weights))
        except TargetError as error:
            cause = f"In the target {brief(name)}: ", error.cause
            raise TargetError(*cause, column=name, value=error.value, fix=error.fix) from None
    if len(each) == 1:
        return each[0]
    values = np.column_stack([targets.values for targets in each])
    return Targets(values, weights=weights, names=tuple(columns))


def columns_like(names: Sequence[str], y: Any) -> dict[str, Column]:
    """Return y's column for each of a model's targets: by name if both have names, or in order."""
    if _is_table(y):
        table = open_table(y)
        if table.named and set(names) <= set(table.names):
            columns = table.read(list(names))
            return {name: columns[name] for name in names}
        goes_by_order = not table.named or list(names) == _nameless(len(names))
        if goes_by_order and len(table.names) == len(names):
            return dict(zip(names, table.read().values(), strict=True))
    raise TargetError(f"y must have a column for each of the targets {brief(list(names))}.")


def _nameless(count: int) -> list[str]:
    return [f"y{position}" for position in range(count)]


def name_of(y: Any) -> str | None:
    """Return the name of a Series, or of a table's only column."""
    names = list(y if isinstance(y, Mapping) else getattr(y, "columns", [getattr(y, "name", None)]))
    return None if names[0] is None else str(names[0])


def _is_table(y: Any) -> bool:
    if isinstance(y, Mapping):
        return all(map(is_sequence, y.values()))
    if isinstance(y, list | tuple):
        first = y[0] if y else None
        return isinstance(first, Mapping) or (is_sequence(first) and len(y[0]) > 1)
    if not hasattr(y, "__array__"):
        return False
    array = np.asanyarray(y)
    return bool(array.dtype.names) or (array.ndim == 2 and array.shape[1] > 1)


def positions_among(classes: NDArray[Any], labels: Any) -> Indices:
    """Return the position of each label among some classes, or -1 if it is none of them."""
    positions = {_identity(label): at for at, label in enumerate(classes)}
    column = read_column(one_dimensional(labels)).factorize()
    by_label = [positions.get(_identity(label), -1) for label in column.labels]
    found: Indices = np.array([*by_label, -1], dtype=np.intp)[column.codes]
    return found


def _identity(label: Any) -> Hashable:
    return level_key(as_level(label))


def one_dimensional(y: Any) -> Any:
    """Unwrap a column vector, with scikit-learn's warning, and leave the cells as they are."""
    if isinstance(y, Column):
        return y
    if isinstance(y, Mapping) and len(y) == 1:
        [y] = y.values()
    if isinstance(y, list | tuple):
        is_nested = bool(y) and isinstance(y[0], list | np.ndarray)
        # As objects, or NumPy would make text of every number that stands beside a word.
        return column_or_1d(np.array(y, dtype=object), warn=True).tolist() if is_nested else y
    if not hasattr(y, "__array__"):
        if not is_sequence(y):
            raise TargetError(f"y must hold a value for each row, in order, but is {brief(y)}.")
        return y
    array = np.asanyarray(y)
    if array.ndim == 1:
        return y  # Its own library knows more of it, such as its categories.
    column_or_1d(np.empty(array.shape), warn=True)  # The cells are ours to judge.
    return array.ravel()


def _read_numbers(column: Column, weights: Floats | None) -> Floats:
    units: set[str | None] = {column.unit}
    if isinstance(column, LabelColumn):
        units.update(column.quantities().units.values())
    # Predictions would be plain numbers, in a unit that no one chose.
    if units & {"datetime", "timedelta"}:
        raise TargetError("y must hold numbers, not times.", fix="Convert it, say to seconds.")
    numbers = np.array(column.numbers())
    faulty = ~np.isfinite(numbers)
    row = int(np.isinf(numbers).argmax())  # A cell that is no number reads as infinite.
    cell = column.cell(row)
    if np.isinf(numbers[row]) and not isinstance(cell, Real):
        mostly = faulty.mean() > 0.5
        raise TargetError(
            "y must hold numbers, but ",
            Row(row),
            f" is {brief(cell)}.",
            value=cell,
            fix="Labels need a classifier." if mostly else "Drop such rows, or give them a value.",
        )
    _refuse_rows(faulty, column, "NaN or infinite")
    refuse_penalties(numbers, weights)
    return numbers


def refuse_penalties(numbers: Floats, weights: Floats | None) -> None:
    """Refuse targets among which, in the rows that count, are the penalties of failed runs."""
    counted = np.ones(len(numbers), bool) if weights is None else weights > 0
    penalised = counted.copy()
    penalised[counted] = penalty_rows(numbers[counted])
    if not penalised.any():
        return
    first = int(penalised.argmax())
    others = numbers[counted & ~penalised]
    raise TargetError(
        f"y looks like the penalty of a failed run in {penalised.sum():,} of {len(numbers):,} "
        "rows; the first is ",
        Row(first),
        f" ({numbers[first]:.10g}). The other rows lie between {others.min():.4g} and "
        f"{others.max():.4g}, and a model would learn nothing about them.",
        value=float(numbers[first]),
        fix="Drop these rows, or give them the worst real score. If they are real, fit the "
        "logarithm of y.",
    )


def _refuse_continuous(column: Column) -> None:
    if not isinstance(column, LabelColumn):
        _refuse_rows(np.isinf(column.values), column, "NaN or infinite")
        if column.unit is None and (column.values % 1).any():
            raise TargetError(
                "Unknown label type: continuous. y holds fractions, as a regressor's targets do.",
                fix="If they are labels, pass them as text or as a categorical column.",
            )


def _as_labels(y: Any, column: Column) -> Targets:
    factors = column.factorize()
    used, first_rows, codes = np.unique(factors.codes, return_index=True, return_inverse=True)
    labels = [factors.labels[code] for code in used]
    # Objects that are alike, such as two equal dicts, may be separate labels of the column.
    first_alike: dict[Hashable, int] = {}
    twins = [first_alike.setdefault(_identity(label), at) for at, label in enumerate(labels)]
    order = sorted(first_alike.values(), key=lambda at: _sort_key(labels[at]))
    ranks = np.zeros(len(labels))
    ranks[order] = np.arange(len(order))
    classes = _classes(y, first_rows[order], [labels[at] for at in order])
    return Targets(ranks[twins][codes], classes)


def _sort_key(label: Any) -> tuple[int, Any]:
    """Order booleans, then numbers, then text, then tuples, then anything else."""
    for rank, kind in enumerate((bool, Real, str)):
        if isinstance(label, kind):
            return rank, label
    if isinstance(label, tuple):
        return 3, tuple(map(_sort_key, label))
    return 4, str(as_level(label))


def _classes(y: Any, rows: Indices, labels: Sequence[Any]) -> NDArray[Any]:
    """Return the labels of some rows in y's own type, so that predictions compare equal to y."""
    if hasattr(y, "__array__"):
        classes: NDArray[Any] = np.asarray(y)[rows]
        if classes.dtype != object or not isinstance(labels[0], Real):
            return classes
    else:
        labels = [y[row] for row in rows] if isinstance(y, Sequence) else labels
    kinds = {_sort_key(label)[0] for label in labels}
    if kinds in ({0}, {1}, {2}):
        typed = np.array(labels)
        if typed.tolist() == list(labels):  # Beside a float, a large integer would be rounded.
            return typed
    return np.fromiter(labels, dtype=object, count=len(labels))


def _refuse_rows(bad: Mask, column: Column, what: str) -> None:
    if bad.any():
        first = int(bad.argmax())
        raise TargetError(
            f"y is {what} in {bad.sum():,} of {len(bad):,} rows; the first is ",
            Row(first),
            ".",
            value=column.cell(first),
            fix="Drop these rows, or give them a value.",
        )
