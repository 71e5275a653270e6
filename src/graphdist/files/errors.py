"""The error for a table file that is malformed or ambiguous."""

from collections.abc import Sequence
from pathlib import Path

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Message, Part

_MOST_EXPLAINED = 10


class TableFileError(Problem, ValueError):
    """A file cannot be read or written as a table without guessing.

    Attributes
    ----------
    path : Path or None
        The file.
    line : int or None
        The line at fault, from 1. In xlsx and Parquet it is the row.
    column : str or None
        The column at fault.
    value : object
        The cell or the line's text, or None.
    fix : Message
        What to do about it. `str` gives its words.
    problems : tuple of TableFileError
        One error for each column, if several are at fault. The other attributes are the first's.
    """

    def __init__(
        self,
        *cause: Part,
        line: int | None = None,
        column: str | None = None,
        value: object = None,
        fix: Part = "",
    ) -> None:
        super().__init__(*cause, column=column, value=value, fix=fix)
        self.path: Path | None = None
        self.line = None if line is None else int(line)
        self.problems: tuple[TableFileError, ...] = ()

    def name_file(self, path: Path) -> None:
        """Start the message with the file's path, which the parsers need not know."""
        self.path = path
        self.cause = Message(f"{path}: ", self.cause)
        self.args = (str(self.message),)


def together(problems: Sequence[TableFileError]) -> TableFileError:
    """Return one error that names every column at fault, and explains the first few."""
    first = problems[0]
    if len(problems) == 1:
        return first
    names = ", ".join(repr(problem.column) for problem in problems)
    error = TableFileError(
        f"the columns {names} cannot be read without guessing.\n",
        Message.joined("\n", [problem.message for problem in problems[:_MOST_EXPLAINED]]),
        line=first.line,
        column=first.column,
        value=first.value,
    )
    error.problems = tuple(problems)
    return error
