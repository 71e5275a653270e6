"""Read columns of numbers from text exactly, with either decimal mark."""

import re
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from graphdist._runtime.arrays import Mask
from graphdist._tables import spellings
from graphdist._tables.cells import MAX_INTEGER
from graphdist._tables.quantities import respellings, respelt
from graphdist.files.arrow_text import matches, may_hold, object_column

_NUMERAL = {mark: re.compile(pattern) for mark, pattern in spellings.NUMERAL.items()}


def is_numeral(text: str) -> bool:
    """Say whether the text is a number with either decimal mark."""
    return any(pattern.fullmatch(text.strip()) for pattern in _NUMERAL.values())


def read_numeral(text: str, mark: str | None) -> int | float | None:
    """Return the number that the text spells, if any. Without a mark, 1,234 spells none."""
    marks = [each for each in mark or ".," if _NUMERAL[each].fullmatch(text)]
    if not marks or (len(marks) > 1 and "," in text):
        return None
    plain = respelt(text, marks[0])
    is_whole = len(plain) < 100 and plain.lstrip("-").isdigit()
    return int(plain) if is_whole else float(plain)


def cast_numbers(text: Any) -> Any | None:
    """Return the Arrow column of integers or floats that plainly spelt cells hold, or None."""
    # Arrow would take 0x10 for an integer.
    if _casts(text[:100], pa.int64()) is not None and not may_hold(text, "x", "X"):
        integers = _casts(text, pa.int64())
        if integers is not None:
            return integers
    # A failing cast is slow, and most fail at once.
    if _casts(text[:100], pa.float64()) is None:
        return None
    return _casts(text, pa.float64())


def _casts(text: Any, kind: Any) -> Any | None:
    try:
        return pc.cast(text, kind)
    except pa.ArrowInvalid:
        return None


def cast_with_commas(text: Any) -> Any | None:
    """Return the numbers of a column that is plainly spelt but for decimal commas, or None."""
    if may_hold(text, "."):
        return None
    chunks = []
    for chunk in text.chunks:  # As one string, which is far quicker than cell by cell.
        validity, offsets, data = chunk.buffers()
        if data is not None:
            data = pa.py_buffer(data.to_pybytes().replace(b",", b"."))
        buffers = [validity, offsets, data]
        chunks.append(pa.Array.from_buffers(text.type, len(chunk), buffers, offset=chunk.offset))
    return cast_numbers(pa.chunked_array(chunks, text.type))


def has_codes(text: Any) -> bool:
    """Say whether a cell is like 007, whose zeros a number would lose."""
    from_zero = text.filter(pc.starts_with(text, "0"))
    return bool(matches(from_zero, spellings.CODE).any())


def exactly(text: Any, numbers: Any) -> Any | None:
    """Return the numbers cast from some text with nothing lost, or None if they are codes."""
    if pa.types.is_integer(numbers.type):
        return None if has_codes(text) else numbers
    # Floats that are all whole may be integers beyond int64, or codes such as 01234 beside NaN.
    if not pc.all(pc.equal(numbers[:100], pc.floor(numbers[:100])), min_count=0).as_py():
        return numbers
    if has_codes(text):
        return None
    largest = pc.max(pc.abs(numbers)).as_py() or 0
    filled = len(text) - text.null_count
    if largest >= MAX_INTEGER and matches(text, r"-?\d{1,99}").sum() == filled:
        return object_column([None if cell is None else int(cell) for cell in text.to_pylist()])
    return numbers


@dataclass(frozen=True)
class Numerals:
    """A trimmed column of text, and which cells are numbers under each decimal mark."""

    text: Any
    valid: dict[str, Mask]

    @classmethod
    def scan(cls, text: Any) -> Self:
        return cls(text, {mark: matches(text, spellings.NUMERAL[mark]) for mark in ".,"})

    def respelt(self, mark: str) -> Any:
        """Return the text with its numbers spelt plainly, and its other cells as they are."""
        plain = self.text
        for old, new in respellings(mark).items():
            if old != new and may_hold(plain, old):
                plain = pc.replace_substring(plain, old, new)
        return pc.if_else(self.valid[mark], plain, self.text)
