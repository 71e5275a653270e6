"""Types of the compiled scanning.pyx."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from graphdist._runtime.arrays import Floats, Indices, Mask

FLOAT: int
INTEGER: int
BOOLEAN: int
TEXT: int
NONE: int
LARGE_INTEGER: int
OTHER: int

def scan(cells: list[Any]) -> tuple[int, Floats]: ...
def where_is(cells: list[Any], wanted: object) -> Mask: ...
def as_codes(cells: list[Any], key_of: Callable[[Any], Hashable]) -> tuple[Indices, list[Any]]: ...
def gather(
    records: Iterable[Mapping[Any, Any]],
) -> tuple[dict[str, list[Any]], dict[str, list[int]]]: ...
