"""A table as a format's reader hands it over: named columns whose text is not yet interpreted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The separator of a file of one column. The parsers need one, so they get a control character.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class RawTable:
    """Columns are Arrow arrays, or NumPy object arrays where a column mixes types."""

    names: list[str]
    columns: list[Any]
    lines: NDArray[np.int64]
    #: What the format calls the thing that `lines` counts.
    unit: str = "line"
    #: The format stores types, so that its text is text even where it looks like a number.
    typed: bool = False
    separator: str | None = None

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"
