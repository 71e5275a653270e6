"""Lists and dicts that a file has turned into text."""

import ast
import json
import re
import warnings
from typing import Any

from graphdist._tables import spellings
from graphdist._tables.cells import parse_number

MAX_LITERAL_LENGTH = 100_000

_BRACKETS = ("()", "[]", "{}")


def parse_literal(text: str) -> list[Any] | tuple[Any, ...] | dict[Any, Any] | None:
    """Return the list or the dict that text spells as Python, JSON or NumPy prints it, or None."""
    text = text.strip()
    if text[:1] + text[-1:] not in _BRACKETS or len(text) > MAX_LITERAL_LENGTH:
        return None
    if re.fullmatch(spellings.ACCOUNTING_NEGATIVE, text):
        return None
    text = re.sub(r"np\.(?:u?int|float)[0-9]+\(([^()]*)\)", r"\1", text)
    if text[0] != "{" and (numbers := parse_numbers(text[1:-1])) is not None:
        return numbers
    for parse in (json.loads, _parse_python):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | tuple | dict) else None
    return None


def _parse_python(text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The compiler warns about text such as "(1 if)".
        return ast.literal_eval(text)


def parse_numbers(text: str) -> tuple[int | float, ...] | None:
    """Return the numbers in text such as 64,32 or 64 32, or None if it holds anything else."""
    items = text.strip().removesuffix(",").split(",") if "," in text else text.split()
    numbers = []
    for item in items:
        number = parse_number(item)
        if number is None:
            return None
        is_integer = item.strip().lstrip("+-").isdecimal() and abs(number) < 2**1020
        numbers.append(int(number) if is_integer else number)
    return tuple(numbers)
