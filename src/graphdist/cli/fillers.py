"""Find the cells of a sheet of runs that only fill the place of a setting that does not apply.

A setting that no one has varied at some level looks the same. So new runs get the filler too, which
is right in both cases.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from graphdist._runtime.arrays import Mask
from graphdist._tables.cells import parse_number
from graphdist._tables.spellings import EXCLUDED, MISSING_MARK
from graphdist.cli.figures import Figures

if TYPE_CHECKING:
    import pandas as pd

_MARK = re.compile(rf"{MISSING_MARK}|(?i:unused|not used)")
#: These may be true settings too.
_NOTHING = re.compile(r"(?i:none)|(0|-1|-?999+)(\.0)?")
_MOST_LEVELS = 12
#: How often chance may give the pattern: of a value such as 0 that occurs nowhere else, and of any.
_CHANCE_OF_NOTHING, _CHANCE_OF_ANY = 0.04, 0.01


class Filler(NamedTuple):
    """The value that a column has at some levels of a choice, and in all of their rows."""

    value: Any
    choice: str
    levels: list[Any]
    rows: Mask
    #: Whether it is a value such as 0 or "none", as opposed to a default.
    says_nothing: bool
    chance: float


def find_fillers(settings: pd.DataFrame, chosen: Mask) -> dict[str, Filler]:
    """Return the filler of each column that has one. Only the `chosen` rows are evidence for it."""
    counts = settings.nunique()
    is_choice = (counts > 1) & (counts <= min(_MOST_LEVELS, len(settings) / 2))
    found: dict[str, Filler] = {}
    for position, name in enumerate(settings):
        cells = settings[name]
        if counts[name] < 2 or cells.dtype.kind in "bmM":
            continue
        # A number that decides others stands before them.
        choices = [
            other
            for at, other in enumerate(settings)
            if is_choice[other] and other != name
            if at < position or settings[other].dtype.kind not in "iuf"
            if other not in found or found[other].choice != name
        ]
        fillers = [
            filler
            for choice in choices
            for filler in _fillers(cells, settings[choice], chosen, len(choices))
        ]
        if fillers:
            found[name] = min(fillers, key=lambda filler: (not filler.says_nothing, filler.chance))
    deciding = {filler.choice for filler in found.values()}
    return {name: own for name, own in found.items() if own.says_nothing or name not in deciding}


def with_fillers(
    cells: Mapping[str, list[Any]], fillers: Mapping[str, Filler]
) -> dict[str, list[Any]]:
    """Return the cells of new runs, by column, with the fillers where the old runs have them."""
    filled = dict(cells)
    for name, filler in fillers.items():
        if _MARK.fullmatch(str(filler.value)):
            continue  # To stay text in a spreadsheet, "-" would be written with a quote.
        levels = filler.levels
        above = fillers.get(filler.choice)
        if filler.choice not in cells or (
            above is not None and str(above.value) in map(str, levels)
        ):
            levels = [*levels, EXCLUDED]
        choices = cells.get(filler.choice, [EXCLUDED] * len(cells[name]))
        filled[name] = [
            filler.value if cell == EXCLUDED and choice in levels else cell
            for cell, choice in zip(cells[name], choices, strict=True)
        ]
    return filled


def _fillers(cells: pd.Series, choice: pd.Series, chosen: Mask, rivals: int) -> Iterator[Filler]:
    # The choice may itself belong to a branch, and be blank elsewhere.
    keys = choice.astype(object).mask(choice.isna(), EXCLUDED)
    groups = cells.groupby(keys, sort=False)
    lone_values = groups.first()[groups.nunique() == 1]
    counted = chosen & cells.notna().to_numpy()
    tries = rivals * groups.ngroups / 2
    for value in lone_values.drop_duplicates().tolist():
        levels = lone_values.index[lone_values == value].tolist()
        if not _may_switch_off(choice, levels):
            continue
        has_value = (cells == value).to_numpy(dtype=bool, na_value=False)
        rows = has_value & keys.isin(levels).to_numpy()
        # The chance that all rows of those levels have the value, if it falls on rows at random.
        size = int((rows & counted).sum())
        ways = math.comb(int((has_value & counted).sum()), size)
        chance = ways / math.comb(int(counted.sum()), size)
        is_striking = chance * tries < _CHANCE_OF_ANY

        text, is_only_there = str(value), rows.sum() == has_value.sum()
        is_mark, is_nothing = _MARK.fullmatch(text), _NOTHING.fullmatch(text)
        if is_mark or is_nothing:
            if is_striking or (is_only_there and (is_mark or chance < _CHANCE_OF_NOTHING)):
                yield Filler(_plain(value), str(choice.name), levels, rows, True, chance)
        elif is_striking and _vary_at_a_level(cells[counted & ~rows], choice):
            yield Filler(_plain(value), str(choice.name), levels, rows, False, chance)


def _may_switch_off(choice: pd.Series, levels: list[Any]) -> bool:
    """Say whether other settings could well not apply at some levels of a column.

    Of numbers, only a count, a code or an amount of 0 does that, and not from the middle of its
    range. The centre points of a factorial design would look just so.
    """
    if choice.dtype.kind not in "iuf":
        return True
    has_an_end = choice.min() in levels or choice.max() in levels
    return has_an_end and (Figures.of(choice).are_counts or set(levels) <= {0, EXCLUDED})


def _plain(value: Any) -> Any:
    """Return the 0 of a column of words or of fractions as the sheet spells it."""
    number = parse_number(value) if isinstance(value, str) else value
    return int(number) if isinstance(number, int | float) and number % 1 == 0 else value


def _vary_at_a_level(cells: pd.Series, choice: pd.Series) -> bool:
    """Say whether some cells hold numbers, and not simply one for each level."""
    is_varied = (cells.groupby(choice, observed=True).nunique() > 1).any()
    return bool(is_varied and Figures.of(cells))
