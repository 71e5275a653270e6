"""Types of command-line values."""

import argparse
from collections.abc import Callable
from typing import Literal, NamedTuple

from graphdist._runtime.wording import brief

#: More rows than any table in memory has.
MAX_ROWS = 10**9


class Labels(NamedTuple):
    """A column to infer as labels, and their order if they have one."""

    name: str
    order: tuple[str, ...] = ()


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """Return the type of whole numbers between two bounds, both included."""

    def parse(text: str) -> int:
        is_short_number = text.isdecimal() and len(text) < 100
        if not is_short_number or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most:,}, not {brief(text)}"
            )
        return int(text)

    return parse


def header_line(text: str) -> int | Literal["infer"] | None:
    """Parse the number of a line, or "none" for a file without names."""
    if text == "infer":
        return "infer"
    return None if text.lower() == "none" else whole_number(1, MAX_ROWS)(text)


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
