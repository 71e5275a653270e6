"""Find the row of column names among the first rows of a grid, below any titles."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from graphdist._runtime.wording import Message, Option, brief
from graphdist._tables import spellings
from graphdist._tables.cells import parse_boolean
from graphdist._tables.quantities import NO_NUMBER
from graphdist.files.errors import TableFileError
from graphdist.files.numerals import is_numeral
from graphdist.files.request import Request
from graphdist.files.stacked import stacked_names

#: How many filled rows are searched for the header.
HEAD = 100
_QUANTITY = re.compile("|".join([spellings.DATE, spellings.AMOUNT, spellings.CLOCK_DURATION]))
_YEAR = re.compile("(?:19|20)[0-9][0-9]")


class GridRow(NamedTuple):
    """One record of a grid, and the line on which it starts."""

    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def is_value(cell: str) -> bool:
    """Say whether a cell is a number, a date or a boolean, which no column is usually called."""
    text = cell.strip()
    return is_numeral(text) or parse_boolean(text) is not None or bool(_QUANTITY.fullmatch(text))


def is_word_above_values(cell: str, below: Sequence[str]) -> bool:
    """Say whether a cell is a word and its column holds values, as a name above its numbers."""
    if cell.strip() in NO_NUMBER or is_value(cell):
        return False
    filled = [text for text in below if text.strip() not in NO_NUMBER]
    return bool(filled) and all(map(is_value, filled))


def recurs(cell: str, below: Sequence[str]) -> bool:
    """Say whether a cell's column has it again, as it would have a level and not a name."""
    text = cell.strip()
    others = {other.strip() for other in below}
    is_tick_box = others == {text, ""}  # A survey puts the option's name in each ticked cell.
    return bool(text) and text in others and not is_tick_box


def find_header(head: Sequence[GridRow], request: Request, unit: str) -> GridRow:
    """Return the row of names. If the caller says that there is none, it is positions on line 0."""
    is_given = isinstance(request.header, int)
    if isinstance(request.header, int) and (not head or head[0].line != request.header):
        raise TableFileError(
            f"the header cannot be {unit} {brief(request.header)}: the file has nothing there.",
            line=request.header,
        )
    if not head:
        raise TableFileError("the file is empty.")
    if request.header is None:
        return GridRow(0, [str(position) for position in range(len(head[0].cells))])
    if stacked := stacked_names([row.cells for row in head[:3]]):
        names, count = stacked
        return GridRow(head[count - 1].line, names)
    if is_given:
        return head[0]

    at = _naming_the_domain(head, request)
    if at is not None:
        _refuse_data_above(head, at, unit)
        return head[at]
    at = _below_titles(head)
    sign = _sign_of_data(head[at], head[at + 1 :])
    if sign is not None:
        raise _no_names(head[at].line, unit, *sign)
    return head[at]


def _no_names(line: int, unit: str, reason: str, cell: str) -> TableFileError:
    return TableFileError(
        f"{unit} {line} should name the columns, but {reason}.",
        line=line,
        value=cell,
        fix=Message(
            "If the file has no names, pass ",
            Option("header", None),
            f". Otherwise say which {unit} has them, as in ",
            Option("header", line),
            ".",
        ),
    )


def _naming_the_domain(head: Sequence[GridRow], request: Request) -> int | None:
    """Return the position of the first row that names the most of the domain's columns."""
    if request.domain is None:
        return None
    best, most = None, 0
    for at, row in enumerate(head):
        count = request.count_known(row.cells)
        # A title may be the name of one variable, with the real header just below it.
        is_fuller = best == at - 1 and len(row.filled) > len(head[at - 1].filled) == 1
        if count > most or (count == most and is_fuller):
            best, most = at, count
        elif most == len(request.known_names):
            break
    return best


def _refuse_data_above(head: Sequence[GridRow], at: int, unit: str) -> None:
    """Refuse rows above the header that are like those below it: they are no titles."""

    def pattern(row: GridRow) -> list[bool]:
        return [is_numeral(cell) for cell in row.cells]

    below = [pattern(row) for row in head[at + 1 :]] if at else []
    for row in head[:at]:
        if any(pattern(row)) and pattern(row) in below and len(row.filled) == len(head[at].filled):
            raise TableFileError(
                f"{unit} {row.line} looks like data, but the names are on {unit} {head[at].line}.",
                line=row.line,
                fix=Message(
                    "Move the names to the top or, to skip what is above them, pass ",
                    Option("header", head[at].line),
                    ".",
                ),
            )


def _below_titles(head: Sequence[GridRow]) -> int:
    """Return the position of the first row that is no title."""
    at = 0
    # A header below a title must have data below it, or the rows above were the data.
    while at < len(head) - 2 and _may_be_title(head, at):
        at += 1
    if at > 0 and not _is_title_of(head[at - 1], head[at], head[at + 1 :]):
        return at - 1
    return at


def _may_be_title(head: Sequence[GridRow], at: int) -> bool:
    row = head[at]
    width = len(row.filled)
    widest = max(len(other.filled) for other in head[at + 1 :])
    if row.filled[0].startswith("# ") and width != widest:
        return True
    is_set_apart = head[at + 1].line > row.line + 1
    is_short = width == 1 or (width == 2 and (widest >= 4 or is_set_apart))
    return is_short and width < widest and not is_numeral(row.filled[0])


def _is_title_of(short: GridRow, row: GridRow, below: Sequence[GridRow]) -> bool:
    """Tell a title above a header from a header with gaps above the first row of data."""
    if row.line > short.line + 1 or short.filled[0].startswith("# "):
        return True
    if short.filled == ["sep="]:
        return True  # Excel's hint, split at the separator that it names.
    if _sign_of_data(row, below) is not None:
        return False
    columns = _columns(row, below)
    if any(recurs(cell, column) for cell, column in columns):
        return False
    is_phrase = len(short.filled) == 1 and " " in short.filled[0]
    if short.cells[0].strip() and not row.cells[0].strip() and not is_phrase:
        return False  # The upper row names the first column, and the lower one the others.
    if any(is_word_above_values(cell, column) for cell, column in columns):
        return True
    is_padded = len(short.cells) >= len(row.cells)
    return not is_padded or (is_phrase and len(row.filled) >= 3)


def _columns(row: GridRow, below: Sequence[GridRow]) -> list[tuple[str, list[str]]]:
    """Return each cell of a row with the cells below it."""
    # A repeated header is reported as such later, and row labels would shift the cells.
    alike = [other.cells for other in below if len(other.cells) == len(row.cells)]
    alike = [cells for cells in alike if cells != row.cells]
    return [(cell, [cells[at] for cells in alike]) for at, cell in enumerate(row.cells)]


def _sign_of_data(row: GridRow, below: Sequence[GridRow]) -> tuple[str, str] | None:
    """Return why a row seems to be data, and the cell that shows it, or None."""
    columns = _columns(row, below)
    numbers = [cell for cell in row.filled if is_numeral(cell)]
    if numbers and not (_counts_the_columns(row, columns) or _names_years(columns)):
        return f"holds the number {brief(numbers[0])}", numbers[0]
    if any(is_word_above_values(cell, column) for cell, column in columns):
        return None
    for cell, column in columns:
        if recurs(cell, column):
            return f"holds {brief(cell)}, as the rows below do", cell
        # Above plain numbers, a date or a percentage is a name.
        if _is_other_value(cell) and any(map(_is_other_value, column)):
            return f"holds the value {brief(cell)}", cell
    return None


def _is_other_value(cell: str) -> bool:
    return is_value(cell) and not is_numeral(cell)


def _names_years(columns: Sequence[tuple[str, list[str]]]) -> bool:
    """Recognise years as names, where they are unlike the numbers below them."""
    numbered = [(cell.strip(), column) for cell, column in columns if is_numeral(cell)]
    below = [cell.strip() for _, column in numbered for cell in column if cell.strip()]
    if not below or not all(_YEAR.fullmatch(name) for name, _ in numbered):
        return False
    years = [int(name) for name, _ in numbered]
    steps = {abs(later - earlier) for earlier, later in pairwise(years)}
    is_series = steps == {1} or (len(years) > 2 and len(steps) == 1 and 0 < min(steps) <= 10)
    if is_series:
        return 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in below) < len(below)
    # Otherwise they could be prices or areas, if any number below is about as large.
    is_alike = any(re.fullmatch("[0-9]{3,5}(?:[.,].*)?", cell) for cell in below)
    return len(below) > 2 and not is_alike


def _counts_the_columns(row: GridRow, columns: Sequence[tuple[str, list[str]]]) -> bool:
    """Recognise the names 0, 1, 2 that pandas gives an array, where they cannot be data."""
    numbered = [(cell.strip(), column) for cell, column in columns if is_numeral(cell)]
    names = [name for name, _ in numbered]
    if len(names) < 2 or names != [str(position) for position in range(len(names))]:
        return False
    first, index = columns[0]
    if not first.strip() and index and all(cell.isdecimal() for cell in index):
        return True
    # Whole numbers below would be just like the names.
    unlike = [
        any(cell.strip() and not cell.strip().lstrip("-").isdecimal() for cell in column)
        and name not in column
        for name, column in numbered
    ]
    return 2 * sum(unlike) > len(unlike)
