"""Tell the columns that name or describe their rows from those that are variables."""

import re
from collections.abc import Sequence

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.inference.contents import Contents

# Below this many cells, honest labels are often all different.
ENOUGH_CELLS = 20
MANY_LEVELS = 100
SENTENCE_WORDS = 6

_IDENTIFIER = re.compile(
    r"(?i:|index|idx|unnamed: \d+|__index_level_\d+__|(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)"
)
_COUNTER = re.compile(
    r"(?i)#|no\.?|nr|number|(row|run|trial|sample|record|case)([\W_]?(no|nr|num|number|idx|index))?"
)


def named_as_identifier(name: str) -> bool:
    """Whether the name says that the column holds keys, such as `id`, `idx` or `run_id`."""
    return bool(_IDENTIFIER.fullmatch(name.strip()))


def why_no_variable(name: str, parts: Sequence[Contents], *, as_labels: bool) -> str | None:
    """Return what shows that the column is plainly no variable, or None.

    Each table is judged apart, since two tables may well hold the same rows.
    """
    if not name:
        return "it has no name"
    keyed = named_as_identifier(name)
    counter = bool(_COUNTER.fullmatch(name.strip()))
    if not (keyed or counter or as_labels):
        return None
    most = max(part.filled for part in parts)
    if not most:
        return None
    if all(len(part.tally) == len(part.column) for part in parts):
        whole = all(not (part.numbers[np.isfinite(part.numbers)] % 1).any() for part in parts)
        if whole and (keyed or (counter and all(_consecutive(part.numbers) for part in parts))):
            return "its name and its values, all different, are those of a row identifier"
    if not as_labels:
        return None
    for part in parts:
        if part.filled < most:
            continue
        distinct = len(part.tally)
        nearly_all = most >= ENOUGH_CELLS and distinct >= 0.9 * most
        if nearly_all or distinct > max(MANY_LEVELS, most / 2):
            return f"it holds {distinct} different labels in {most} cells, like names or free text"
        if distinct == most > 1:
            words = sum(len(str(label).split()) for label, _ in part.tally)
            if words >= SENTENCE_WORDS * most:
                return "it holds a different sentence in each cell"
    return None


def may_count_rows(numbers: Floats) -> bool:
    """Whether a long column holds 0 or 1 to n once each: a row number, or else a sweep."""
    return len(numbers) >= ENOUGH_CELLS and numbers.min() in (0, 1) and _consecutive(numbers)


def _consecutive(numbers: Floats) -> bool:
    if not len(numbers):
        return True
    if not np.isfinite(numbers).all() or np.ptp(numbers) != len(numbers) - 1:
        return False
    return bool((np.diff(np.sort(numbers)) == 1).all())
