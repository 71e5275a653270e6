"""The levels of a column of labels, and their order if the source gave one."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphdist._runtime.wording import Message, Option, brief
from graphdist._tables.cells import is_empty
from graphdist._tables.levels import (
    Level,
    LevelIndex,
    float32_twin,
    level_key,
    loose_spelling,
    merged_order,
    without_rounding_noise,
)
from graphdist._tables.names import fold
from graphdist.domain import Ordinal
from graphdist.inference.contents import Contents, is_boolean
from graphdist.inference.drafts import Draft
from graphdist.inference.problems import refusal

_TYPE_RANKS: dict[type, int] = {int: 0, float: 0, bool: 1, str: 2, tuple: 3, type(None): 4}


def categorical_draft(contents: Contents, *, none_is_level: bool = False) -> Draft:
    """Return the variable of the labels that occur."""
    tables = [[label for label, _ in tally] for tally in contents.tallies]
    levels = _in_one_spelling(_levels(tables), contents)
    if none_is_level and "None" not in levels:
        levels.append(None)
    filled = sum(count for tally in contents.tallies for _, count in tally)
    if not levels:
        # Nothing shows the type, and only labels take whatever later points bring.
        return Draft(contents, "categorical", {"levels": ["unknown"], "optional": True}, True)
    return Draft(contents, "categorical", {"levels": levels}, True, filled < contents.length)


def ordinal_draft(contents: Contents) -> Draft | None:
    """Return the variable of a column whose source ordered its levels, or else None."""
    orders = [column.order for column in contents.columns if column.order]
    if not orders:
        return None
    remedy = Message("Declare it as an Ordinal in ", Option("overrides"))
    order = merged_order(orders)
    if order is None:
        cause = f"has orders of levels that do not make one: {brief(orders)}"
        raise refusal(contents.name, cause, remedy=remedy)
    levels = [level for level in order if not is_empty(level)]
    if not levels:
        return None

    variable = Ordinal(contents.name, levels)
    codes = np.concatenate(contents.read_by(variable))
    ranks = np.sort(codes[~np.isnan(codes)])
    if len(ranks) and ranks[-1] >= len(levels):
        cells = [label for tally in contents.tallies for label, _ in tally]
        unplaced = [cell for cell in cells if variable.index.read(cell, {}) >= len(levels)]
        row, cell = contents.first_of(unplaced)
        cause = f" is {brief(cell)}, which has no place in that order"
        raise refusal(
            contents.name, f"is ordered as {brief(levels)}, but ", row, cause,
            remedy=remedy, value=cell,
        )  # fmt: skip
    middle = int(ranks[(len(ranks) - 1) // 2]) if len(ranks) else (len(levels) - 1) // 2
    has_gaps = len(ranks) < len(codes)
    return Draft(contents, "ordinal", {"levels": levels}, levels[middle], has_gaps)


def level_order(level: Any) -> tuple[int, Any]:
    """Return a key that sorts levels of any types."""
    if type(level) is tuple:
        return _TYPE_RANKS[tuple], [level_order(item) for item in level]
    return _TYPE_RANKS[type(level)], 0 if level is None else level


def _levels(tables: Sequence[list[Level]]) -> list[Level]:
    levels = [label for labels in tables for label in labels]
    if levels and all(map(is_boolean, levels)):
        return [False, True]
    if len(tables) > 1 and all(len(_ranks(labels)) <= 1 for labels in tables):
        levels = _across_types(tables)
    distinct: dict[Hashable, Level] = {level_key(level): level for level in levels}
    return _without_noise(sorted(distinct.values(), key=level_order))


def _in_one_spelling(levels: list[Level], contents: Contents) -> list[Level]:
    """Keep the commonest spelling of words that differ only in case or spacing."""
    texts = [level for level in levels if type(level) is str]
    caseless = {fold(text) for text in texts}
    if len(caseless) == len(texts):
        return levels
    spellings: dict[str, list[str]] = {}
    for text in texts:
        spellings.setdefault(loose_spelling(text), []).append(text)
    if len(spellings) > len(caseless):  # Case tells some apart, as in genotypes, so it may all.
        return levels
    counts: Counter[Level] = Counter()
    for tally in contents.tallies:
        counts.update({label: count for label, count in tally if type(label) is str})
    kept = {max(alike, key=lambda text: (counts[text], text)) for alike in spellings.values()}
    return [level for level in levels if type(level) is not str or level in kept]


def _ranks(labels: Sequence[Level]) -> set[int]:
    return {_TYPE_RANKS[kind] for kind in set(map(type, labels))}


def _across_types(tables: Sequence[list[Level]]) -> list[Level]:
    """Return the levels of tables of which one may hold as "1" what another holds as 1.

    A reader gives a whole column one type. In a column that mixes types, they were chosen.
    """
    levels: list[Level] = []
    filled = [labels for labels in tables if labels]
    for labels in sorted(filled, key=lambda labels: max(_ranks(labels)), reverse=True):
        known = LevelIndex(levels)
        levels = levels + [label for label in labels if known.find(label) is None]
    return levels


def _without_noise(levels: list[Level]) -> list[Level]:
    """Drop each number that is another level but for rounding, and so will be read as that."""
    floats = [level for level in levels if type(level) is float and not level.is_integer()]
    if not floats:
        return levels
    numbers = {level for level in levels if type(level) in (int, float)}
    noise = {float32_twin(number) for number in floats}
    for number in floats:
        tidy = without_rounding_noise(number)
        if tidy != number and tidy in numbers:
            noise.add(number)
    return [level for level in levels if type(level) is not float or level not in noise]
