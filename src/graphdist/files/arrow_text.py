"""Small operations on Arrow columns of text, in which null is an empty cell."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphdist._runtime.arrays import Mask


def text_column(cells: Sequence[str]) -> Any:
    """Return the cells as a column in which the empty ones are null."""
    return emptied(pa.chunked_array([pa.array(cells, pa.large_string())]), [""])


def is_text(cells: Any) -> bool:
    return isinstance(cells, pa.ChunkedArray) and cells.type in (pa.string(), pa.large_string())


def as_mask(flags: Any) -> Mask:
    """Return Arrow's booleans as NumPy's, with null as false."""
    return np.asarray(pc.fill_null(flags, False))


def matches(text: Any, pattern: str) -> Mask:
    """Say which cells match the pattern in full."""
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def holds(text: Any, part: str) -> Mask:
    """Say which cells have this part."""
    return as_mask(pc.match_substring(text, part))


def may_hold(text: Any, *parts: str) -> bool:
    """Search the column's bytes as one string, which is far quicker than cell by cell."""
    buffers = (chunk.buffers()[2] for chunk in text.chunks)
    strings = (buffer.to_pybytes() for buffer in buffers if buffer is not None)
    return any(part.encode() in string for string in strings for part in parts)


def is_blank(text: Any) -> Mask:
    """Say which cells are null or hold only spaces."""
    return np.asarray(pc.fill_null(pc.utf8_is_space(text), True))


def emptied(text: Any, words: Iterable[str]) -> Any:
    """Return the column with null for each of these words."""
    empty = pc.is_in(text, pa.array(list(words), text.type))
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def distinct(text: Any) -> Any:
    """Return the different cells that are not null, in the order of their first rows."""
    return pc.drop_null(text.unique())


def first_row(text: Any, cell: str) -> int:
    return int(pc.index(text, cell).as_py())


def map_distinct(text: Any, read: Callable[[str], object]) -> Any:
    """Return a column of `read(cell)`, called once for each different cell."""
    words = distinct(text)
    values = [read(word) for word in words.to_pylist()]
    codes = pc.index_in(text, words)
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= {str, bool, float}:
        return pa.chunked_array([pa.array(values)]).take(codes)
    objects = object_column([*values, None])
    return objects[np.asarray(pc.fill_null(codes, len(values)))]


def object_column(cells: Sequence[object]) -> Any:
    """Return a NumPy column of any objects. Lists stay cells, which `np.array` would unpack."""
    return np.fromiter(cells, dtype=object, count=len(cells))
