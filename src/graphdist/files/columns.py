"""The second pass over a column: give it its type, by what the whole file shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphdist._tables import spellings
from graphdist._tables.names import normal_form
from graphdist._tables.quantities import NO_NUMBER
from graphdist.files.arrow_text import emptied, is_text, map_distinct, object_column
from graphdist.files.errors import TableFileError
from graphdist.files.levels import LevelMatcher
from graphdist.files.marks import CommaColumn, Marks
from graphdist.files.numerals import Numerals, cast_numbers, exactly
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.scanning import Scanned, without_na_cells
from graphdist.files.words import read_words


class Interpreter:
    """Reads the columns of one file, with its decimal mark and its words for a missing value."""

    def __init__(self, table: RawTable, columns: Sequence[Scanned], request: Request) -> None:
        self._table = table
        self._given_mark = request.decimal
        self._commas = {}
        plain = []
        for column in columns:
            name = column.heading.name
            if column.numerals is not None:
                is_numeric = column.heading.variable is not None
                self._commas[name] = CommaColumn(name, column.numerals, is_numeric=is_numeric)
            elif column.numbers is not None:
                plain.append((name, column.cells))
        needed = {column.heading.name for column in columns if column.heading.needed}
        self._marks = Marks(table, list(self._commas.values()), plain, needed)

        # A program that writes NA for a missing number writes it for a missing word too.
        self._gaps: set[str] = set()
        if table.grid and table.bare_na is None:
            self._gaps = {word for column in columns for word in column.gaps}

    def read(self, column: Scanned) -> Any:
        """Return the column's values. Doubt is a `TableFileError` if the column is needed."""
        try:
            values = self._values(column)
        except TableFileError:
            if column.heading.needed:
                raise
            return emptied(column.cells, spellings.EMPTY)
        return without_na_cells(values, column.heading)

    def _values(self, column: Scanned) -> Any:
        heading, cells = column.heading, column.cells
        if column.numbers is not None:
            if self._given_mark is None and self._marks.points_group:
                text = emptied(pc.utf8_trim_whitespace(cells), NO_NUMBER)
                return self._numbers(column, Numerals.scan(text), ",")
            if self._given_mark is None:
                self._marks.check_points(heading.name, cells)
            return column.numbers
        if heading.variable is not None and heading.variable.levels:
            return self._levels(column, LevelMatcher(heading.variable.levels, self._file_mark()))
        if isinstance(cells, np.ndarray):
            return _tidied_objects(cells)
        if not is_text(cells):
            return cells
        if self._table.typed and heading.variable is None:
            # Both checks together are quicker than looking up every cell.
            has_empty_text = pc.min(pc.binary_length(cells)).as_py() == 0
            has_gaps = has_empty_text or column.says_excluded
            return emptied(cells, spellings.EMPTY) if has_gaps else cells
        if column.numerals is None:
            return read_words(heading, cells, self._table, self._gaps, self._file_mark())

        mark = self._given_mark or self._marks.of(self._commas[heading.name])
        if column.with_commas is not None:
            return column.with_commas if mark == "," else cells
        return self._numbers(column, column.numerals, mark)

    def _numbers(self, column: Scanned, numerals: Numerals, mark: str) -> Any:
        text = numerals.respelt(mark)
        numbers = cast_numbers(text)
        if numerals.valid[mark].sum() < len(text) - text.null_count or numbers is None:
            # Stray words stay as they are, for `check` and `infer_domain` to report.
            return read_words(column.heading, text, self._table, (), self._file_mark())
        exact = exactly(text, numbers)
        return numbers if exact is None else exact

    def _file_mark(self) -> str | None:
        return self._given_mark or self._marks.proven()

    def _levels(self, column: Scanned, match: LevelMatcher) -> Any:
        cells = column.cells
        if isinstance(cells, np.ndarray):
            cells = object_column([match(cell) if type(cell) is str else cell for cell in cells])
        elif is_text(cells):
            cells = map_distinct(cells, match)
        absent = self._table.absent.get(column.heading.position)
        if absent is not None and match.excluded is not None:
            cells = object_column(
                cells.tolist() if isinstance(cells, np.ndarray) else cells.to_pylist()
            )
            cells[absent] = match.excluded
        return cells


def _tidied_objects(cells: Any) -> Any:
    """Return a JSON column of several types with its text trimmed, and emptied where it says so."""
    words = {cell: normal_form(cell) for cell in cells if type(cell) is str}
    empty = set(spellings.EMPTY)
    if empty.union(spellings.MISSING).issuperset(words.values()):
        empty.update(spellings.MISSING)
    tidy = {cell: np.nan if word in empty else word for cell, word in words.items()}
    return object_column([tidy[cell] if type(cell) is str else cell for cell in cells])
