"""Find the columns of a sheet of runs that could be settings as well as results.

People write down what they set, and then what came of it, or the other way round. So a column's
place decides, unless its name or its cells speak against that.
"""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphdist.cli.column_names import Hint, hint_of
from graphdist.cli.figures import Figures, numbers_of

if TYPE_CHECKING:
    import pandas as pd

#: A column is doubted if the others predict this share of its variance, in rows that a model has
#: not seen. With fewer rows, chance does that too often; more would only take time.
_EXPLAINED, _FEWEST_ROWS, _MOST_ROWS = 0.6, 10, 150
#: From this many rows on, the share falls in proportion, but not below the least.
_MANY_ROWS, _LEAST_EXPLAINED = 20, 0.3
#: The log odds from which on the shape of some numbers counts as evidence.
_TELLING = 1.5


def settings_among_results(runs: pd.DataFrame, early: Collection[str]) -> dict[str, str]:
    """Return why some columns that stand after a result could be settings, by name.

    The `early` ones are filled in for runs that are still pending.
    """
    doubts = {}
    for name in runs:
        figures, hint = Figures.of(runs[name]), hint_of(name)
        is_varied = runs[name].nunique() > 1
        if figures and name in early:
            doubts[name] = "pending runs have it"
        elif hint is Hint.SETTING and is_varied:
            doubts[name] = "it is named like a setting"
        elif hint not in (Hint.TIME, Hint.EXPENSE, Hint.MAYBE_RESULT) and _is_grid(figures):
            doubts[name] = "it repeats a few round numbers"
    return doubts


def settings_named_as_results(runs: pd.DataFrame) -> dict[str, str]:
    """Return why some columns that stand amid the settings could be some, despite their names."""
    figures = {name: Figures.of(runs[name]) for name in runs}
    return {
        name: "it is named like a result, but repeats a few round numbers"
        for name, own in figures.items()
        if len(own.values) > 1 and own.repeat and own.are_round
    }


def _is_grid(figures: Figures) -> bool:
    return bool(figures) and figures.are_by_hand and figures.repeat and figures.are_round


def results_among_settings(
    runs: pd.DataFrame, certain: Collection[str], last: str | None
) -> dict[str, str]:
    """Return why some columns could be results, by name. They are in order towards a result.

    The `certain` ones are settings. `last` is the one that stands furthest to the right.
    """
    figures = {name: Figures.of(runs[name]) for name in runs}
    doubts: dict[str, str] = {}
    is_beside_results = True  # Results stand together, or are added at the far end.
    for name in list(runs)[::-1]:
        others = [other for other in runs if other != name and other not in doubts]
        doubt = None
        if others and figures[name] and name not in certain:
            is_outermost = is_beside_results or name == last
            doubt = _by_name(name, others, figures, is_outermost)
            if doubt is None and is_outermost:
                doubt = _by_cells(runs, name, others, figures)
        if doubt is None:
            is_beside_results = False
        else:
            doubts[name] = doubt
    return doubts


def _by_name(
    name: str, others: Sequence[str], figures: dict[str, Figures], is_outermost: bool
) -> str | None:
    own, hint = figures[name], hint_of(name)
    is_odd = len(own.values) > 2 and not (own.are_round or (own.repeat and own.are_whole))
    if hint is Hint.TIME and is_odd and (own.repeat or own.are_evenly_spaced):
        is_doubted = own.are_crowded  # A clock repeats itself only if it is coarse.
    elif hint in (Hint.TIME, Hint.EXPENSE):
        # Amid settings that were drawn at random, a time is most likely one of them.
        are_free = [figures[other].are_free for other in others if figures[other]]
        is_drawn = not is_outermost and own.are_free and any(are_free) and all(are_free)
        is_doubted = is_odd and not (is_drawn and own.evenness > -_TELLING)
    else:
        is_doubted = hint is Hint.MAYBE_RESULT and is_outermost and (is_odd or not own.repeat)
    return "it is named like a result" if is_doubted else None


def _by_cells(
    runs: pd.DataFrame, name: str, others: Sequence[str], figures: dict[str, Figures]
) -> str | None:
    own, hint = figures[name], hint_of(name)
    if hint is Hint.SETTING or own.repeat:
        return None
    if own.are_free and not own.are_evenly_spaced and (evenness := own.evenness) < _TELLING:
        # Whoever draws one setting at random draws the others too.
        free = [other for other in others if figures[other].are_free]
        drawn = [other for other in free if _is_named_as_setting(other)]
        by_hand = [other for other in others if figures[other] and figures[other].are_by_hand]
        # A random search may have one setting with a step.
        is_excused = hint is Hint.MAYBE_SETTING and len(by_hand) == 1 and evenness > -_TELLING
        if by_hand and not is_excused and not drawn and len(free) < len(others) / 2:
            return "its values vary like measurements, and the settings' do not"
        is_mostly_known = sum(map(_is_named_as_setting, others)) > len(free) - len(drawn)
        if hint is Hint.NOTHING and is_mostly_known:
            return "neither its name nor its values show that it was set"
        are_even = bool(free) and np.median([figures[other].evenness for other in free]) > 0
        if are_even and evenness < -_TELLING:
            return "its values scatter like measurements, and the settings' do not"
    return "the other columns predict it" if _is_predicted(runs, name, others) else None


def _is_named_as_setting(name: str) -> bool:
    return hint_of(name) in (Hint.SETTING, Hint.MAYBE_SETTING)


def _is_predicted(runs: pd.DataFrame, name: str, others: Sequence[str]) -> bool:
    from graphdist.models import GaussianProcessRegressor

    cells = numbers_of(runs[name])
    rows = np.flatnonzero(np.isfinite(cells))[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return False
    cells = cells[rows]
    with warnings.catch_warnings(action="ignore"):  # Inference has its say later.
        try:
            model = GaussianProcessRegressor(warp=False).fit(runs[others].iloc[rows], cells)
        except ValueError:
            return False
    predicted, _ = model._leave_one_out()
    explained = np.clip(_EXPLAINED * _MANY_ROWS / len(rows), _LEAST_EXPLAINED, _EXPLAINED)
    return bool(np.mean((predicted - cells) ** 2) < (1 - explained) * cells.var())
