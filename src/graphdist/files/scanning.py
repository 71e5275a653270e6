"""The first pass over a column, which needs nothing from the others: is it numbers?"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphdist._tables import spellings
from graphdist.files.arrow_text import (
    as_mask,
    distinct,
    emptied,
    is_text,
    matches,
    may_hold,
)
from graphdist.files.headings import Heading
from graphdist.files.numerals import (
    Numerals,
    cast_numbers,
    cast_with_commas,
    exactly,
    has_codes,
    is_numeral,
)
from graphdist.files.raw import RawTable
from graphdist.files.request import Request

#: How many cells are tried before a pass over the whole column.
_FIRST = 1000


@dataclass(frozen=True)
class Scanned:
    """A column after the first pass."""

    heading: Heading
    cells: Any
    #: The numbers that the cells spell plainly, if they all do.
    numbers: Any = None
    #: The cells that may be numbers, once the decimal mark is known.
    numerals: Numerals | None = None
    #: The numbers, if all have a decimal comma. `numerals` then has only the first, which show it.
    with_commas: Any = None
    #: Whether words, such as EXC, had to be emptied before the rest read as `numbers`.
    had_words: bool = False
    #: The words, such as NA, that stood for missing numbers.
    gaps: Collection[str] = field(default_factory=frozenset)

    @cached_property
    def says_excluded(self) -> bool:
        """Whether a cell says EXC."""
        word, cells = spellings.EXCLUDED, self.cells
        if isinstance(cells, np.ndarray):
            return any(type(cell) is str and cell.strip() == word for cell in cells)
        if pa.types.is_dictionary(cells.type):
            return any(word in chunk.dictionary.to_pylist() for chunk in cells.chunks)
        if self.with_commas is not None:
            return False
        if self.numbers is not None and not self.had_words:
            return False
        # One letter is found many times quicker than three.
        if not is_text(cells) or not may_hold(cells, word[1]):
            return False
        return bool(pc.any(pc.equal(pc.utf8_trim_whitespace(cells), word)).as_py())


def scan(heading: Heading, table: RawTable, request: Request) -> Scanned:
    """Return a column without its `na_values`, and with the numbers that it has."""
    cells = table.columns[heading.position]
    variable = heading.variable
    if isinstance(cells, pa.ChunkedArray) and pa.types.is_dictionary(cells.type):
        if variable is None:
            return Scanned(heading, cells)
        cells = cells.cast(cells.type.value_type)
    cells = without_na_cells(cells, heading)
    if not is_text(cells) or (table.typed and variable is None):
        return Scanned(heading, cells)
    if variable is not None and variable.levels:
        return Scanned(heading, _with_bare_na(cells, heading, table))
    # As numbers, the labels 3.1 and 3.10 would be one.
    if heading.labels and matches(distinct(cells), r" *[0-9]+[.,][0-9]+0 *").any():
        return Scanned(heading, cells)
    return _scan_text(heading, cells, request)


def without_na_cells(cells: Any, heading: Heading) -> Any:
    """Return a column with null in place of what the caller calls empty."""
    if not heading.na_cells:
        return cells
    texts = [cell for cell in heading.na_cells if isinstance(cell, str)]
    numbers = [cell for cell in heading.na_cells if not isinstance(cell, str)]
    if isinstance(cells, np.ndarray):
        is_empty = [type(cell) in (str, int, float) and cell in heading.na_cells for cell in cells]
        cells = cells.copy()
        cells[is_empty] = np.nan
        return cells
    if is_text(cells):
        empty = as_mask(pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(texts, cells.type)))
    elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        empty = np.isin(cells.to_numpy(), numbers)
    else:
        return cells
    return pc.if_else(empty, None, cells)


def _with_bare_na(cells: Any, heading: Heading, table: RawTable) -> Any:
    """Put back the bare NA of a column that has no quoted one, as it may be a declared level."""
    na = spellings.R_MISSING
    if not table.bare_na or na in heading.na_cells or pc.any(pc.equal(cells, na)).as_py():
        return cells
    return pc.if_else(table.bare_na[heading.position], na, cells)


def _scan_text(heading: Heading, cells: Any, request: Request) -> Scanned:
    is_declared = heading.variable is not None

    def plainly(text: Any) -> Any:
        numbers = None if request.decimal == "," else cast_numbers(text)
        return numbers if numbers is None or is_declared else exactly(text, numbers)

    numbers = plainly(cells)
    if numbers is not None:
        return Scanned(heading, cells, numbers)
    first = Numerals.scan(cells[:_FIRST])
    if (first.valid[","] & ~first.valid["."]).any():
        numbers = cast_with_commas(cells)
        if numbers is not None:
            return Scanned(heading, cells, numerals=first, with_commas=numbers)
    if not is_declared and not _starts_with_numbers(cells):
        return Scanned(heading, cells)

    text = emptied(cells, [spellings.EXCLUDED])
    numbers = plainly(text)
    if numbers is not None:
        return Scanned(heading, cells, numbers, had_words=True)

    text = emptied(pc.utf8_trim_whitespace(text), spellings.EMPTY)
    gaps = distinct(text.filter(pc.is_in(text, pa.array(spellings.MISSING, text.type)))).to_pylist()
    # No level survives in a numeric variable, so there None can only mean a missing number.
    text = emptied(text, [*gaps, spellings.NONE] if is_declared else gaps)
    numbers = plainly(text)
    if numbers is not None:
        return Scanned(heading, cells, numbers, had_words=True, gaps=gaps)
    numerals = Numerals.scan(text)
    if not is_declared and _are_rather_words(numerals):
        return Scanned(heading, cells)
    return Scanned(heading, cells, numerals=numerals, gaps=gaps)


def _starts_with_numbers(text: Any) -> bool:
    no_evidence = {*spellings.EMPTY, *spellings.MISSING}
    for sample in (text[:_FIRST], text):
        words = {word.strip() for word in distinct(sample)[:50].to_pylist()}
        if words - no_evidence:
            break
    return any(map(is_numeral, words)) and not has_codes(pc.utf8_trim_whitespace(text))


def _are_rather_words(numerals: Numerals) -> bool:
    valid = numerals.valid["."] | numerals.valid[","]
    words = distinct(numerals.text.filter(~valid))
    if len(words) >= len(distinct(numerals.text.filter(valid))):
        return True
    return bool(matches(words, r"[0-9, ]+").any())  # Beside 128,64,32 the cell 128,64 is a list.
