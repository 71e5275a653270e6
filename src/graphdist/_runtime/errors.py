"""Errors and warnings that carry their row, column, value and fix as data."""

from graphdist._runtime.wording import Message, Part, Row, Wording


class Problem(Exception):
    """What graphdist's own errors and warnings share.

    Attributes
    ----------
    row : int or None
        The position of the first row that the message cites, from 0.
    column : str or None
        The column or the variable at fault.
    value : object
        The cell at fault, or None.
    fix : Message
        What to do about it. It may be empty, and `str` gives its words.
    message : Message
        The cause and then the fix.
    """

    def __init__(
        self, *cause: Part, column: str | None = None, value: object = None, fix: Part = ""
    ) -> None:
        self.cause = Message(*cause)
        self.column = column
        self.value = value
        self.fix = Message(fix)
        super().__init__(str(self.message))

    @property
    def message(self) -> Message:
        starts_a_line = str(self.cause).endswith("\n")
        return Message.joined("" if starts_a_line else " ", [self.cause, self.fix])

    @property
    def row(self) -> int | None:
        rows = (part.position for part in self.cause.parts if isinstance(part, Row))
        return next(rows, None)

    def worded(self, wording: Wording) -> str:
        """Return the message in the terms of one interface."""
        return self.message.worded(wording)


class DomainError(Problem, ValueError):
    """A variable, a formula or a domain is not well declared."""


class InvalidPointError(Problem, ValueError):
    """A table, or a point in it, does not belong to the domain.

    It is a ValueError, and has the `row`, `column` and `value` at fault and a `fix` as attributes.
    """
