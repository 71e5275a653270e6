"""A table as a format's reader hands it over: named columns whose text is not yet interpreted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Mask
from graphdist._runtime.wording import Message, Part, brief
from graphdist.files.errors import TableFileError

#: The separator of a file of one column. The parser needs one, so it gets a control character.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class RawTable:
    """Columns are Arrow chunked arrays, or NumPy object arrays where Arrow has no fitting type."""

    names: list[str]
    columns: list[Any]
    lines: NDArray[np.int64]
    #: What the format calls the thing that `lines` counts.
    unit: str = "line"
    #: The format stores types, so that its text is text even where it looks like a number.
    typed: bool = False
    #: The cells stood in a grid, where people add totals and ditto marks.
    grid: bool = False
    #: The file has no names, so `names` are the positions, as text.
    headless: bool = False
    separator: str | None = None
    #: The sheet of a workbook, and the line of a grid that has the names.
    sheet: str | None = None
    header_line: int = 0
    #: By position, the cells that were NA without quotes in a file that quotes the word "NA".
    #: They are null in `columns`. None if the file makes no such difference.
    bare_na: Mapping[int, Mask] | None = None
    #: By position, the rows that lack the column's key, if the format has keys.
    absent: Mapping[int, Mask] = field(default_factory=dict)
    #: All that the reader saw, for a copy of the file: a grid with its unnamed columns too, a
    #: Parquet file's Arrow table, or the bytes of JSON Lines.
    source: Any = None

    def select(self, positions: Iterable[int]) -> Self:
        """Return a table of some of the columns."""
        kept = list(positions)

        def moved(masks: Mapping[int, Mask]) -> dict[int, Mask]:
            return {new: masks[old] for new, old in enumerate(kept) if old in masks}

        return replace(
            self,
            names=[self.names[at] for at in kept],
            columns=[self.columns[at] for at in kept],
            bare_na=None if self.bare_na is None else moved(self.bare_na),
            absent=moved(self.absent),
        )

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def cite(self, name: str, cell: str, row: int) -> str:
        return f"{brief(cell)} ({self.place(row)}, column {name!r})"

    def doubt(self, name: str, cell: str, row: int, reason: str, *fix: Part) -> TableFileError:
        """Return the error for a cell that cannot be read without guessing."""
        return TableFileError(
            f"{self.cite(name, cell, row)} {reason}",
            line=self.lines[row],
            column=name,
            value=cell,
            fix=Message(*fix),
        )
