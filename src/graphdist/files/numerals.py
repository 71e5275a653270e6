"""Read numbers from text exactly, and settle which mark is a file's decimal mark."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphdist.files.errors import TableFileError, option, shown
from graphdist.files.raw import NO_SEPARATOR, RawTable

#: What programs write for a missing number. In a column of words, these are levels.
MISSING = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "<NA>")


def _grammar(decimal: str, group: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}\xa0\u202f][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return f"[-+\N{MINUS SIGN}]?(?:{digits}|(?i:inf|infinity))"


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_COMPILED = {mark: re.compile(grammar) for mark, grammar in _GRAMMAR.items()}


def _respellings(mark: str) -> dict[str, str]:
    group = "," if mark == "." else "."
    return {group: "", "\xa0": "", "\u202f": "", "\N{MINUS SIGN}": "-", "+": "", mark: "."}


def is_numeral(text: str) -> bool:
    """Say whether the text is a number with either decimal mark."""
    return any(pattern.fullmatch(text.strip()) for pattern in _COMPILED.values())


def read_numeral(text: str, mark: str | None) -> int | float | None:
    """Return the number that the text spells, if any. Without a mark, 1,234 spells none."""
    marks = [m for m in mark or ".," if _COMPILED[m].fullmatch(text)]
    if not marks or (len(marks) > 1 and "," in text):
        return None
    plain = text.translate(str.maketrans(_respellings(marks[0])))
    return int(plain) if len(plain) < 100 and plain.lstrip("-").isdigit() else float(plain)


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    """Say which cells match the pattern in full. An empty cell does not."""
    return np.asarray(pc.fill_null(pc.match_substring_regex(text, f"^(?:{pattern})$"), False))


def _holds(text: Any, mark: str) -> NDArray[np.bool_]:
    return np.asarray(pc.fill_null(pc.match_substring(text, mark), False))


def cast_numbers(text: Any) -> Any | None:
    """Return the Arrow column of integers or floats that plainly spelt cells hold, or None."""
    try:
        # A failing cast is slow, and most fail at once. Floats go first: 0x10 casts to an integer.
        pc.cast(text[:100], pa.float64())
        floats = pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None
    if floats.null_count < len(floats) and pc.all(pc.equal(floats, pc.floor(floats))).as_py():
        try:
            pc.cast(pc.drop_null(text)[:100], pa.int64())
            return pc.cast(text, pa.int64())
        except pa.ArrowInvalid:
            pass
    return floats


@dataclass(frozen=True)
class Numerals:
    """A trimmed column of text, and which cells are numbers under each decimal mark."""

    name: str
    text: Any
    valid: dict[str, NDArray[np.bool_]]

    @classmethod
    def scan(cls, name: str, text: Any) -> "Numerals":
        return cls(name, text, {mark: matches(text, _GRAMMAR[mark]) for mark in ".,"})

    @property
    def decimal_commas(self) -> NDArray[np.bool_]:
        """Which cells have a comma that cannot group thousands."""
        return _holds(self.text, ",") & self.valid[","] & ~self.valid["."]

    def respelt(self, mark: str) -> Any:
        """Return the text with its numbers spelt plainly, and its other cells as they are."""
        plain = self.text
        for old, new in _respellings(mark).items():
            if old != new and _may_hold(plain, old):
                plain = pc.replace_substring(plain, old, new)
        return pc.if_else(self.valid[mark], plain, self.text)


def cast_with_commas(text: Any) -> Any | None:
    """Return the numbers of a column that is plainly spelt but for decimal commas, or None."""
    if _may_hold(text, "."):
        return None
    chunks = []
    for chunk in text.chunks:  # As one string, which is far quicker than cell by cell.
        *layout, data = chunk.buffers()
        data = data and pa.py_buffer(data.to_pybytes().replace(b",", b"."))
        chunks.append(
            pa.Array.from_buffers(text.type, len(chunk), [*layout, data], offset=chunk.offset)
        )
    return cast_numbers(pa.chunked_array(chunks, text.type))


def _may_hold(text: Any, part: str) -> bool:
    """Search the column's bytes as one string, which is far quicker than cell by cell."""
    buffers = (chunk.buffers()[2] for chunk in text.chunks)
    return any(buffer is not None and part.encode() in buffer.to_pybytes() for buffer in buffers)


def _proves_point(columns: Iterable[Any]) -> bool:
    """Say whether a plainly spelt number has a point that cannot group thousands."""
    pointed = (text for text in columns if _may_hold(text, "."))
    return any((_holds(text, ".") & ~matches(text, _GRAMMAR[","])).any() for text in pointed)


def decimal_mark(
    scanned: Iterable[Numerals],
    plain: Iterable[tuple[str, Any]],
    witnesses: Iterable[Any],
    table: RawTable,
) -> str | None:
    """Return the mark that the cells prove, or None if no number holds a comma.

    `plain` has the columns that read as numbers with a decimal point as they stand.
    `witnesses` has the text of all such columns, including those whose doubts do not matter.
    """
    found: dict[str, str] = {}

    def note(kind: str, name: str, text: Any, cells: NDArray[np.bool_]) -> None:
        if kind not in found and cells.any():
            row = int(cells.argmax())
            found[kind] = f"{shown(text[row].as_py())} ({table.place(row)}, column {name!r})"

    for column in scanned:
        name, text = column.name, column.text
        comma, point = _holds(text, ","), _holds(text, ".")
        note("decimal comma", name, text, column.decimal_commas)
        note("either", name, text, comma & ~point & column.valid["."])
        note("thousands", name, text, comma & point & column.valid["."])
        note("point", name, text, point & column.valid["."])
        note("decimal point", name, text, point & column.valid["."] & ~column.valid[","])

    fix = f"Pass {option('decimal', ',')} or {option('decimal', '.')} to name the decimal mark."
    if "decimal comma" in found:
        for name, text in plain:
            note("point", name, text, _holds(text, "."))
        if "point" in found:
            raise TableFileError(
                f"{found['decimal comma']} has a decimal comma, but {found['point']} has a point, "
                f"which could mark decimals or thousands. {fix}"
            )
        if table.separator in (",", NO_SEPARATOR):
            raise TableFileError(
                f"{found['decimal comma']} could be a list or have a decimal comma. {fix}"
            )
        return ","
    if "either" in found and "thousands" not in found:
        raise TableFileError(
            f"the comma in {found['either']} could mark decimals or thousands. {fix}"
        )
    # Spreadsheets write semicolons where the comma marks decimals, and 1.234 is a thousand.
    if table.separator == ";" and "decimal point" not in found and not _proves_point(witnesses):
        for name, text in plain:
            note("point", name, text, _holds(text, "."))
        if "point" in found:
            raise TableFileError(
                f"the point in {found['point']} could mark decimals or thousands. {fix}"
            )
    return "." if "thousands" in found else None
