"""Tell the columns whose cells are dicts or lists of numbers, also as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphdist._runtime.wording import Message, Option
from graphdist._tables.literals import parse_numbers
from graphdist._tables.structure import MAX_ITEMS, as_fields, as_items
from graphdist.inference.contents import Contents
from graphdist.inference.problems import refusal

MAX_KEYS = 10_000

_AS_LABELS = Message("Declare it as Categorical in ", Option("overrides"))


def _words(contents: Contents) -> Iterator[Any]:
    for labels in contents.labelled:
        for word, _ in labels.words:
            yield word


def dict_keys(contents: Contents) -> list[str]:
    """Return the keys of a column that holds only dicts, and none for any other column."""
    keys: dict[str, None] = {}
    for word in _words(contents):
        fields = as_fields(word)
        if fields is None:
            return []
        keys.update(dict.fromkeys(map(str, fields)))
        if len(keys) > MAX_KEYS:
            cause = f"holds dicts with more keys than the limit, {MAX_KEYS:,}"
            raise refusal(contents.name, cause, remedy=_AS_LABELS)
    return [] if not keys or len(contents.ranked) else list(keys)


def list_lengths(contents: Contents) -> tuple[int, int] | None:
    """Return the least and the greatest length in a column of lists of numbers, or None.

    A number among lists is a list of one. Without brackets, 64,32 could be a decimal, so it takes
    a cell such as 64,32,16 to show that the column holds lists.
    """
    lengths = set()
    is_shown = False
    for word in _words(contents):
        items = as_items(word)
        if items is None and type(word) is str and "," in word:
            items = parse_numbers(word)
        if items is None:
            return None
        lengths.add(len(items))
        is_shown = is_shown or type(word) is not str or word not in contents.ambiguous
    if not is_shown or contents.has_units:
        return None
    for labels in contents.labelled:
        for number, _ in labels.where(np.isfinite(labels.numbers)):
            lengths.add(str(number).count(",") + 1)
    if len(contents.labelled) < len(contents.columns) and len(contents.ranked):
        lengths.add(1)
    if max(lengths) > MAX_ITEMS:
        cause = f"holds a list of {max(lengths):,} numbers, and the limit is {MAX_ITEMS:,}"
        raise refusal(contents.name, cause, remedy="Make a column of each position")
    return min(lengths), max(lengths)
