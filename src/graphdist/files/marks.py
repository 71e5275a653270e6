"""Settle what a comma or a point between digits is: a decimal mark, thousands, or a list."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from graphdist._runtime.arrays import Mask
from graphdist._runtime.wording import Message, Option
from graphdist._tables import spellings
from graphdist.files.arrow_text import distinct, holds, matches, may_hold
from graphdist.files.errors import TableFileError
from graphdist.files.numerals import Numerals
from graphdist.files.raw import NO_SEPARATOR, RawTable

#: No list of whole numbers has a leading zero, an exponent, or so many digits.
_NO_LIST = r".*(?:,0[0-9]|[eE]|\.|,[0-9]{6}).*"
#: Few lists start with zero or less.
_HARDLY_A_LIST = rf"(?:[-+{spellings.MINUS_SIGN}]|0?,).*"
_FIX = Message(
    "Pass ", Option("decimal", ","), " or ", Option("decimal", "."), " to name the decimal mark."
)


class CommaColumn:
    """The evidence in a column of numerals that are not plainly spelt."""

    def __init__(self, name: str, numerals: Numerals, *, is_numeric: bool) -> None:
        self.name = name
        self.text = text = numerals.text
        by_point, by_comma = numerals.valid["."], numerals.valid[","]
        comma, point = holds(text, ","), holds(text, ".")
        self.commas = comma & (by_point | by_comma)
        #: Commas that cannot group thousands, and the points likewise.
        self.decimal_commas = comma & by_comma & ~by_point
        self.decimal_points = point & by_point & ~by_comma
        self.points = point & by_point
        self.groups_by_points = bool((self.decimal_commas & point).any())
        self.has_both_marks = bool((comma & self.points).any())

        cells = text.filter(self.commas)
        self.is_no_list = bool(matches(cells, _NO_LIST).any())
        self._samples: list[str] = distinct(cells[:1000]).to_pylist()
        self.is_like_sizes = not (is_numeric or self.is_no_list) and self._are_like_sizes()
        tenths = {sample[-1] for sample in self._samples if sample[-2:-1] == ","}
        self.is_hardly_a_list = (
            self.is_no_list or len(tenths) >= 5 or bool(matches(cells, _HARDLY_A_LIST).any())
        )

    def _are_like_sizes(self) -> bool:
        """Say whether the cells are round numbers with commas between, as 64,32 and 100,50 are."""
        if not all(re.fullmatch("[0-9]{1,5}(?:,[0-9]{1,5})+", text) for text in self._samples):
            return False
        lists = [[int(part) for part in text.split(",")] for text in self._samples]
        parts = {part for items in lists for part in items}
        later = {part for items in lists for part in items[1:]}
        is_round = all(part > 0 and (part % 8 == 0 or part % 10 == 0) for part in parts)
        # Prices such as 20,50 and measures such as 16,8 are round too.
        return is_round and any(part >= 100 or part % 16 == 0 for part in later)


class Marks:
    """The decimal marks of a file. Each column's cells count for the others.

    `plain` has the text of the columns that read as numbers with a decimal point as they stand.
    Only the `needed` columns can contradict another.
    """

    def __init__(
        self,
        table: RawTable,
        commas: Sequence[CommaColumn],
        plain: Sequence[tuple[str, Any]],
        needed: Collection[str],
    ) -> None:
        self._table = table
        self._commas = commas
        self._plain = plain
        self._needed = needed
        self._with_decimal_commas = [
            column for column in commas if column.decimal_commas.any() and not column.is_like_sizes
        ]

    def proven(self) -> str | None:
        """Return the mark of a file that has commas in its numbers, if it has just one."""
        if not any(column.commas.any() for column in self._commas):
            return None
        if self.comma_is_proven == self.point_is_proven:
            return None
        return "," if self.comma_is_proven else "."

    @cached_property
    def comma_is_proven(self) -> bool:
        """Whether some column has decimal commas that are not taken for lists."""
        # Spreadsheets write semicolons where the comma marks decimals.
        if self._table.separator == ";":
            return bool(self._with_decimal_commas)
        return any(map(self._proves_itself, self._with_decimal_commas))

    def _proves_itself(self, column: CommaColumn) -> bool:
        """Say whether a column's own cells show that its decimal commas make no lists."""
        if self._table.separator in (",", NO_SEPARATOR):
            return column.is_no_list
        return column.is_hardly_a_list

    @cached_property
    def point_is_proven(self) -> bool:
        """Whether some number has a point that cannot group thousands."""
        if any(column.decimal_points.any() for column in self._commas):
            return True
        return any(_has_decimal_point(text) for _, text in self._plain if may_hold(text, "."))

    @cached_property
    def points_group(self) -> bool:
        """Whether a number such as 1.234,5 shows what each point of a text file is."""
        is_shown = any(column.groups_by_points for column in self._commas)
        # In a workbook, the cells that are numbers have been spelt with a decimal point.
        return is_shown and self._table.separator is not None and not self.point_is_proven

    @cached_property
    def _a_point(self) -> str | None:
        """The first number with a point, as a message cites it."""
        found = [(column.name, column.text, column.points) for column in self._commas]
        found += [
            (name, text, holds(text, ".")) for name, text in self._plain if may_hold(text, ".")
        ]
        for name, text, points in found:
            if name in self._needed and points.any():
                row = int(points.argmax())
                return self._table.cite(name, text[row].as_py(), row)
        return None

    def of(self, column: CommaColumn) -> str:
        """Return a column's decimal mark, or raise `TableFileError` if that would be a guess."""
        if self.points_group and not column.is_like_sizes:
            return ","
        if column.decimal_commas.any():
            return self._of_decimal_commas(column)
        if column.has_both_marks:
            return "."
        if column.commas.any():
            return self._of_groups(column)
        if column.points.any():
            self.check_points(column.name, column.text)
        return self.proven() or "."

    def _of_decimal_commas(self, column: CommaColumn) -> str:
        if column.is_like_sizes and self.point_is_proven and not self.comma_is_proven:
            return "."  # Beside 0.1, the cell 64,32 is a list, and stays text.
        is_shown = any(self._proves_itself(each) for each in self._with_decimal_commas)
        if is_shown and not column.is_like_sizes and not column.points.any():
            return ","
        if not column.is_like_sizes and self._a_point is not None:
            reason = f"seems to have a decimal comma, but {self._a_point} has a point."
        elif column.is_like_sizes or not self.comma_is_proven:
            reason = "could be a list or have a decimal comma."
        else:
            return ","
        raise self._doubt(column.name, column.text, column.decimal_commas, reason)

    def _of_groups(self, column: CommaColumn) -> str:
        """Return the mark of a column whose commas each have three digits after them."""
        if column.is_like_sizes:
            reason = "could be a list, or have a comma that marks decimals or thousands."
        elif (mark := self.proven()) is not None:
            return mark
        else:
            reason = "has a comma that could mark decimals or thousands."
        raise self._doubt(column.name, column.text, column.commas, reason)

    def check_points(self, name: str, text: Any) -> None:
        """Raise `TableFileError` if the points of a column without commas may group thousands."""
        if self._table.separator != ";" and not self.comma_is_proven:
            return
        if not may_hold(text, "."):
            return
        # Beside decimal commas, other columns prove nothing about this one.
        is_proven = _has_decimal_point(text) if self.comma_is_proven else self.point_is_proven
        if is_proven:
            return
        points = holds(text, ".")
        if points.any():
            reason = "has a point that could mark decimals or thousands."
            raise self._doubt(name, text, points, reason)

    def _doubt(self, name: str, text: Any, cells: Mask, reason: str) -> TableFileError:
        row = int(cells.argmax())
        return self._table.doubt(name, text[row].as_py(), row, reason, _FIX)


def _has_decimal_point(text: Any) -> bool:
    """Say whether a point cannot group thousands. The first rows mostly show it."""
    for cells in (text[:100], text):
        if (holds(cells, ".") & ~matches(cells, spellings.NUMERAL[","])).any():
            return True
    return False
