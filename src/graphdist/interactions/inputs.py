"""Read users' tables: their names, their labels and their numbers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pandas, is_into_dataframe
from sklearn.utils import check_array

from graphdist._runtime.arrays import Floats


def _given_names(labels: Iterable[Any]) -> tuple[str, ...] | None:
    labels = list(labels)
    # pandas numbers an unnamed axis from 0, and again from 0 after a concat.
    numbered = all(
        isinstance(label, int) and label in (0, i and labels[i - 1] + 1)
        for i, label in enumerate(labels)
    )
    return None if numbered else tuple(map(str, labels))


def column_names(table: Any) -> tuple[str, ...] | None:
    return _given_names(table.columns) if hasattr(table, "columns") else None


def row_names(table: Any) -> tuple[str, ...] | None:
    return _given_names(table.index) if hasattr(table, "iloc") else None


def label_rows(table: Any, missing: Collection[str]) -> list[list[str | None]]:
    """Return a table's labels as text, with None for each that is missing."""
    if hasattr(table, "iloc"):
        table = table.to_numpy(dtype=object, na_value=None)
    elif is_into_dataframe(table):
        table = nw.from_native(table).rows()
    blank = {"", *(str(x).strip() for x in ([missing] if isinstance(missing, str) else missing))}
    absent = getattr(get_pandas(), "NA", None)  # It refuses to say whether it equals itself.
    rows = []
    for row in table:
        if isinstance(row, str) or not isinstance(row, Iterable):
            raise ValueError(
                f"Labels must form a table, but one row is just {row!r}. If it is a whole lineage, "
                'split it first, as with .str.split(";").'
            )
        texts = ("" if x is None or x is absent or x != x else str(x).strip() for x in row)
        rows.append([None if text in blank else text for text in texts])
    return rows


def as_matrix(table: Any, what: str, min_samples: int = 2) -> Floats:
    """Return a table's numbers, or say where one is missing."""
    try:
        values: Floats = check_array(
            table, dtype=np.float64, ensure_all_finite=False, ensure_min_samples=min_samples
        )
    except (TypeError, ValueError) as error:
        kinds = nw.from_native(table).schema if is_into_dataframe(table) else {}
        if other := [
            n for n, kind in kinds.items() if not kind.is_numeric() and kind != nw.Boolean
        ]:
            raise ValueError(
                f"{what} has columns that are not numbers: {other[:5]}. Sample names belong in "
                "the index, as with read_csv(..., index_col=0); drop or encode anything else."
            ) from error
        raise
    if not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0].tolist()
        names = column_names(table)
        raise ValueError(
            f"{what} holds NaN or infinity in {finite.size - finite.sum()} of its cells, first in "
            f"row {row}, column {names[column] if names else column!r}. Impute them or drop them."
        )
    return values


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Centres and scales columns, dividing by N. A constant column becomes zero."""

    mean: Floats
    inverse_scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        size = np.maximum(np.abs(values).max(axis=0), np.finfo(np.float64).tiny)
        unit = values / size  # Squares of the values themselves could overflow or vanish.
        varies = np.ptp(unit, axis=0) > 8 * np.finfo(np.float64).eps
        inverse = np.divide(1, unit.std(axis=0) * size, out=np.zeros_like(size), where=varies)
        return cls(unit.mean(axis=0) * size, inverse)

    def __call__(self, values: Floats) -> Floats:
        return (values - self.mean) * self.inverse_scale
