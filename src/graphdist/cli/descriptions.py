"""Describe clusters in words: each one's size, its medoid, and what sets it apart."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

import graphdist as gd
from graphdist._runtime.arrays import Indices
from graphdist._runtime.wording import counted
from graphdist._tables.exports import PREFIXES
from graphdist.cluster._profiles import Contrast, contrasts
from graphdist.distance import terms_of

if TYPE_CHECKING:
    import pandas as pd

_MOST_CONTRASTS = 3
_MOST_CELLS = 8
_LONGEST_TEXT = 40


class Descriptions:
    """Words the clusters of a table, in the table's own values."""

    def __init__(self, distance: gd.Distance, frame: pd.DataFrame, points: gd.Points) -> None:
        self.distance = distance
        self.frame = frame
        self.points = points

    def of(self, labels: Indices, medoids: Mapping[int, int]) -> Iterator[str]:
        """Yield a paragraph for each cluster that has a medoid here. The label -1 is noise."""
        sizes = np.bincount(labels + 1)[1:]
        # Noise counts among the other rows.
        groups = np.where(labels < 0, len(sizes), labels)
        found = contrasts(self.distance, self.points, groups, _MOST_CONTRASTS)
        for label, medoid in medoids.items():
            size = counted(sizes[label], "row")
            yield "\n".join([
                f"Cluster {label}: {size} ({sizes[label] / len(labels):.0%})",
                self._medoid(medoid),
                *(f"  {self._contrast(contrast)}" for contrast in found[label]),
            ])  # fmt: skip

    def _medoid(self, row: int) -> str:
        coordinates = self.points.coordinates[row]
        columns = [term.column for term in terms_of(self.distance)]
        filled = [column for column in columns if not np.isnan(coordinates[column])]
        cells = [f"{self._name(at)}={self._cell(at, row)}" for at in filled[:_MOST_CELLS]]
        if len(filled) > _MOST_CELLS:
            cells.append(f"and {len(filled) - _MOST_CELLS:,} more")
        lines = self.frame.index
        return f"  medoid, {lines.name} {lines[row]}: {', '.join(cells)}"

    def _contrast(self, contrast: Contrast) -> str:
        name, cell = self._name(contrast.column), self._cell(contrast.column, contrast.row)
        if contrast.kind == "level":
            inside, outside = contrast.shares
            return f"{name} is {cell} in {inside:.0%} (elsewhere {outside:.0%})"
        typical = self._cell(contrast.column, contrast.typical_row)
        return f"{name} is {contrast.kind}: median {cell} (overall {typical})"

    def _name(self, column: int) -> str:
        return _printable(self.distance.domain.names[column])

    def _cell(self, column: int, row: int) -> str:
        variable = self.distance.domain.variables[column]
        coordinate = self.points.coordinates[row, column]
        if np.isnan(coordinate):
            return "excluded" if self.points[row].excluded[0, column] else "unknown"
        is_folded = variable.name not in self.distance.domain.columns
        sources = [prefix + variable.name for prefix in (*PREFIXES, "")]
        source = next((name for name in sources if name in self.frame), None)
        if source is not None and not is_folded:
            return _printable(self.frame[source].iloc[row])
        if variable.is_numeric:
            return _printable(np.exp(coordinate) if getattr(variable, "log", False) else coordinate)
        is_listed = coordinate < len(variable.levels)
        return _printable(variable.levels[int(coordinate)]) if is_listed else "another level"


def _printable(value: object) -> str:
    """Return a short text that cannot move a terminal's cursor."""
    if isinstance(value, float | np.floating):
        digits = 10 if abs(float(value)) >= 1e4 else 4
        return "unknown" if np.isnan(value) else f"{value:.{digits}g}"
    text = str(value)
    if isinstance(value, dt.datetime):
        text = text.removesuffix(" 00:00:00")
    if len(text) > _LONGEST_TEXT:
        text = text[: _LONGEST_TEXT - 3] + "..."
    return text if text.isprintable() else repr(text)
