"""The error for columns that cannot be read, which keeps the places of the cells that it cites."""

from typing import NamedTuple

from graphdist.domain import DomainError


class Place(NamedTuple):
    """A row of one of the tables, both counted from 0."""

    table: int
    row: int
    #: Whether there are other tables to tell this one from.
    among_others: bool

    def __str__(self) -> str:
        return f"row {self.row}" + f" of table {self.table + 1}" * self.among_others


class ColumnError(DomainError):
    """Columns cannot be read. The message is kept in `parts`, so a caller can reword a `Place`."""

    def __init__(self, *parts: str | Place) -> None:
        super().__init__(*parts)
        self.parts = parts

    def __str__(self) -> str:
        return "".join(map(str, self.parts))
