"""The error for a table file that is malformed or ambiguous."""

import shlex


class TableFileError(ValueError):
    """A file cannot be read or written as a table without guessing."""


def option(name: str, value: object) -> str:
    """Spell an option of `read_table` for both kinds of user, in Python and in a shell."""
    in_python = [value] if name == "ignore" else value
    return f"{name}={in_python!r} (--{name} {shlex.quote(str(value))})"


def shown(text: str) -> str:
    """Quote a cell for a message, cut to a length that a terminal can show."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
