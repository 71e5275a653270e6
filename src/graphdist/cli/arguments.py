"""Types of command-line values."""

import argparse
from collections.abc import Callable
from typing import NamedTuple


class Labels(NamedTuple):
    """A column to infer as labels, and their order if they have one."""

    name: str
    order: tuple[str, ...] = ()


def at_least(least: int) -> Callable[[str], int]:
    """Return the type of whole numbers from `least` up."""

    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
        return int(text)

    return whole_number


def ordered_labels(text: str) -> Labels:
    """Parse COLUMN=FIRST,...,LAST."""
    name, _, levels = text.partition("=")
    order = tuple(level.strip() for level in levels.split(","))
    if not name or not all(order):
        raise argparse.ArgumentTypeError(f"expected COLUMN=FIRST,...,LAST, not {text!r}")
    return Labels(name, order)


def named_number(text: str) -> tuple[str | None, float]:
    """Parse NUMBER or NAME=NUMBER."""
    name, equals, number = text.rpartition("=")
    try:
        return (name if equals else None), float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected NUMBER or NAME=NUMBER, not {text!r}") from None
