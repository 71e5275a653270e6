"""What a bad declaration or a bad point raises, and the pieces of those messages."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice


class DomainError(ValueError):
    """A variable, a formula or a domain is not well declared."""


class InvalidPointError(ValueError):
    """A table, or a point in it, does not belong to the domain."""


@dataclass(frozen=True, slots=True)
class Violation:
    """One broken rule.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    variable : str
        The variable at fault. For a forbidden combination, the first one that it names.
    message : str
        The value and the rule that it breaks.
    """

    row: int
    variable: str
    message: str

    def __str__(self) -> str:
        return f"row {self.row}: {self.message}"


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 160
_SHORT.maxlist = _SHORT.maxtuple = 12


def brief(value: object) -> str:
    """Return a repr that stays short, however large the value."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    return _SHORT.repr(value)


def suggestion(wrong: object, choices: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the closest choice, or nothing if none is close."""
    from difflib import get_close_matches

    def folded(value: object) -> str:
        return value[:100].casefold() if isinstance(value, str) else brief(value)

    by_text = {folded(choice): choice for choice in islice(choices, 2000)}
    close = get_close_matches(folded(wrong), by_text, n=1)
    return f" Did you mean {brief(by_text[close[0]])}?" if close else ""
