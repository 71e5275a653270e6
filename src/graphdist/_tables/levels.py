"""Cells as labels: what can be a level, and which level a cell means."""

import enum
import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from graphdist._tables.cells import (
    UNREADABLE,
    check_nesting,
    is_empty,
    is_missing_word,
    is_none_text,
    parse_boolean,
    parse_number,
    plain,
)
from graphdist._tables.literals import parse_literal
from graphdist._tables.names import normal_form
from graphdist._tables.quantities import read_number

Level = str | int | float | bool | tuple[Any, ...] | None

FIRST_UNSEEN_CODE = float(2**84)


def is_level(label: object) -> bool:
    """Say whether a plain value is of a type that levels can have."""
    if isinstance(label, int):
        return label.bit_length() <= 1020
    if type(label) is tuple:
        return all(map(is_level, label))
    return label is None or isinstance(label, str | float)


def level_key(level: Any) -> Hashable:
    """Return a dictionary key under which 1 and 1.0 are one level, and True is another."""
    if type(level) is bool:
        return bool, level
    return tuple(map(level_key, level)) if type(level) is tuple else level


def label_code(label: Level) -> float:
    """Return the coordinate of an unseen level: far from all others, and alike in any process."""
    from hashlib import blake2b

    text = str(_without_fractions(label))
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return float((2**52 + (int.from_bytes(digest, "big") >> 12)) * 2**32)


def _without_fractions(label: Level) -> Level:
    if type(label) is tuple:
        return tuple(map(_without_fractions, label))
    return int(label) if type(label) is float and label.is_integer() else label


def as_level(value: Any) -> Level:
    """Return any value as a level: a scalar or a tuple of them as it is, and others as text.

    The text is the same in every process, so that an object, its file and its logs agree.
    """
    level: Level = plain(value)
    # NaN is plainly None, but as a choice it must stay apart from None.
    is_nan = level is None and value is not None
    return level if is_level(level) and not is_nan else _text(value, 0)


def _text(value: Any, depth: int) -> str:
    check_nesting(depth)

    def each(items: Iterable[Any]) -> list[str]:
        return [_text(item, depth + 1) for item in items]

    def pairs(mapping: Mapping[Any, Any], form: str) -> str:
        texts = map(form.format, each(mapping), each(mapping.values()))
        return ", ".join(sorted(texts))

    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        comma = "," if len(value) == 1 else ""
        return f"({', '.join(each(value))}{comma})"
    if isinstance(value, Mapping):
        return "{" + pairs(value, "{}: {}") + "}"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(each(value))) + "}"
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, int) and not is_level(value):
        return hex(value)  # Python refuses to print a huge integer in decimals.
    name = getattr(value, "__name__", None)
    if isinstance(name, str):
        return _function_text(value, name, each)

    text, kind = repr(value), type(value).__name__
    if "..." in text and hasattr(value, "get_params"):  # scikit-learn cuts long ones short.
        return f"{kind}({pairs(value.get_params(deep=False), '{}={}')})"
    if text == object.__repr__(value):
        state = getattr(value, "__dict__", {})
        public = {key: item for key, item in state.items() if not key.startswith("_")}
        return f"{kind}({pairs(public, '{}={}')})" if public else kind
    return re.sub(" at 0x[0-9a-fA-F]+", "", text)


def _function_text(function: Any, name: str, each: Any) -> str:
    """Return a function's name, and what tells it from others of that name if there can be any."""
    code = getattr(function, "__code__", None)
    captured = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    is_local = "<" in getattr(function, "__qualname__", "")
    if code is None or not is_local or not (captured or name == "<lambda>"):
        return name
    captured = [value for value in captured if value is not function]
    traits = [code.co_code, code.co_names, code.co_consts, function.__defaults__, *captured]
    digest = int(label_code("".join(each(traits)))) >> 32 & 0xFFFFFFFF
    return f"{name} {digest:08x}"


def merged_order(orders: Iterable[Sequence[Level]]) -> tuple[Level, ...] | None:
    """Return the one order of all levels that agrees with each, or None if there is not one."""
    from graphlib import CycleError, TopologicalSorter

    levels: dict[Hashable, Level] = {}
    sorter: TopologicalSorter[Hashable] = TopologicalSorter()
    neighbours: set[tuple[Hashable, Hashable]] = set()
    for order in orders:
        keys = [level_key(level) for level in order]
        levels.update(zip(keys, order, strict=True))
        neighbours.update(pairwise(keys))
    for key in levels:
        sorter.add(key)
    for lower, higher in neighbours:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
    except CycleError:
        return None
    is_only_one = neighbours.issuperset(pairwise(merged))
    return tuple(levels[key] for key in merged) if is_only_one else None


def _meaning(text: str) -> Any:
    """Return the value that a file would write as this text, or else the text."""
    if (boolean := parse_boolean(text)) is not None:
        return boolean
    if is_none_text(text):
        return None
    if (number := parse_number(text)) is not None:
        return number
    if (literal := parse_literal(text)) is not None:
        return as_level(literal)
    quantity = read_number(text) if any(map(str.isdigit, text[:10])) else math.nan
    return quantity if math.isfinite(quantity) else text


def float32_twin(number: float) -> float | None:
    """Return what a float32 column makes of a number, if nobody could mean that for itself."""
    if not 1e-37 < abs(number) < 1e38:
        return None
    narrowed = float(np.float32(number))
    has_many_digits = float(f"{narrowed:.10e}") != narrowed
    return narrowed if narrowed != number and has_many_digits else None


def without_rounding_noise(number: float) -> float:
    """Return a number without its last two digits, where sums such as 0.1 + 0.2 go astray."""
    return float(f"{number:.14e}")


def loose_spelling(text: str) -> str:
    """Return what a word has in common with itself as others type it: Adam, ADAM and "adam ".

    Case is kept where it may mean something: in short codes such as Aa, and odd ones such as aBc.
    """
    tidy = " ".join(normal_form(text).split())
    is_word = sum(map(str.isalpha, tidy)) >= 3 or tidy.lower() == "no"
    is_plainly_cased = tidy in (tidy.lower(), tidy.upper(), tidy.title(), tidy.capitalize())
    return tidy.casefold() if is_word and is_plainly_cased else tidy


class LevelIndex:
    """Finds the level that a cell means, even after a file has changed its type."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels = levels
        self.exact = {level_key(level): code for code, level in enumerate(levels)}

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[int]]:
        codes: dict[Hashable, list[int]] = {}
        for code, level in enumerate(self.levels):
            meaning = _meaning(level) if isinstance(level, str) else level
            codes.setdefault(level_key(meaning), []).append(code)
            if type(level) is float and (twin := float32_twin(level)) is not None:
                codes.setdefault(twin, []).append(code)
        return codes

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = {}
        for code, level in enumerate(self.levels):
            if type(level) is str:
                codes.setdefault(loose_spelling(level), []).append(code)
        return codes

    def find(self, label: Any) -> int | None:
        """Return the position of the one level that a plain cell can mean, or None."""
        if not is_level(label):
            return None
        code = self.exact.get(level_key(label))
        if code is not None or label is None:
            return code
        is_text = isinstance(label, str)
        meaning = _meaning(label) if is_text else label
        codes = self._by_meaning.get(level_key(meaning))
        if codes is None and meaning in (0, 1):  # Arrays of numbers hold True as 1.
            twin = int(meaning) if type(meaning) is bool else bool(meaning)
            codes = self._by_meaning.get(level_key(twin))
        if codes is None and type(meaning) is float and not meaning.is_integer():
            codes = self._by_meaning.get(without_rounding_noise(meaning))
        if codes is None or len(codes) > 1:
            return None
        # Two different texts are two labels, even "1.1" and "1.10", unless they spell one dict.
        is_scalar_text = is_text and not isinstance(meaning, str)
        return None if is_scalar_text and isinstance(self.levels[codes[0]], str) else codes[0]

    def _find_loosely(self, text: str, any_case: bool) -> int | None:
        """Return the one level that differs from the text in spacing or, if allowed, in case."""
        codes = self._by_loose_spelling.get(loose_spelling(text), [])
        if not any_case:
            codes = [code for code in codes if str(self.levels[code]).split() == text.split()]
        return codes[0] if len(codes) == 1 else None

    def read(self, cell: Any, unseen: dict[float, Level] | None) -> float:
        """Return a cell's coordinate. New labels go into `unseen`, or without it are UNREADABLE."""
        if type(cell) is str and (code := self.exact.get(cell)) is not None:
            return float(code)
        label = plain(cell)
        if not is_empty(label):
            label = as_level(label)
        code = self.find(label)
        if code is not None:
            return float(code)
        if is_empty(label) or is_missing_word(label):
            return math.nan
        # Where any label is taken, no error would show that Adam is not the level adam.
        any_case = unseen is not None
        if type(label) is str and (code := self._find_loosely(label, any_case)) is not None:
            return float(code)
        if unseen is None:
            return UNREADABLE
        coordinate = label_code(label)
        unseen.setdefault(coordinate, label)
        return coordinate
