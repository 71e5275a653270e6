"""Spell values, and tests of a variable's value, as formulas have them."""

from collections.abc import Sequence
from typing import Any


def source(value: Any) -> str:
    """Return a number or a level as a literal."""
    if isinstance(value, tuple):
        return repr(str(value))  # A formula names a tuple level by its text.
    if isinstance(value, float):
        return repr(value).replace("inf", "1e999")  # In a formula, inf would be a name.
    return repr(value)


def is_among(name: str, literals: Sequence[str]) -> str:
    """Return the test that a variable has one of some values."""
    if len(literals) == 1:
        return f"{name} == {literals[0]}"
    return f"{name} in [{', '.join(literals)}]"


def never(name: str) -> str:
    """Return a test that holds for no point."""
    return f"included({name}) and not included({name})"
