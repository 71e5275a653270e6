"""Read how each run in a sheet ended: with numbers, in failure, or not yet."""

from __future__ import annotations

import shlex
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.wording import brief, counted
from graphdist._tables.cells import parse_number
from graphdist._tables.frames import open_table
from graphdist._tables.names import fold

if TYPE_CHECKING:
    import pandas as pd

    from graphdist.optimize._states import States


class Outcomes(NamedTuple):
    """Each result by name, with NaN where there is none, and which rows are still to be run."""

    values: dict[str, Floats]
    pending: Mask


def says_failed(texts: Collection[str], words: Collection[str]) -> Mask:
    """Say which cells are one of some words, in any letter case, or one of those numbers."""
    folded = {fold(word.strip()) for word in words}
    numbers = {parse_number(word) for word in words} - {None}
    found = {text for text in set(texts) if fold(text) in folded or parse_number(text) in numbers}
    return np.array([text in found for text in texts], dtype=bool)


def read_outcomes(
    path: Path,
    frame: pd.DataFrame,
    results: Mapping[str, Sequence[str]],
    notes: Mapping[str, Sequence[str]],
    failures: Collection[str],
    states: States,
) -> Outcomes:
    """Return the outcomes. `results` and `notes` have the text of each cell, empty if it is blank.

    A run failed if a result is NaN, infinite or among `failures`, if a note is one of those
    words, or if its tuner says so.
    """
    from graphdist.optimize._outputs import measurements

    values, blanks = {}, []
    failed = np.zeros(len(frame), dtype=bool)
    for name, texts in results.items():
        column = open_table(frame).read([name])[name]
        numbers, _ = measurements(column)
        is_blank = np.array([not text for text in texts], dtype=bool)
        is_failure = says_failed(texts, [*failures, "nan", "inf", "-inf"]) & ~is_blank
        is_stray = ~np.isfinite(numbers) & ~is_blank & ~is_failure
        if is_stray.any():
            raise _stray(path, frame, name, texts, is_stray)
        values[name] = numbers
        blanks.append(is_blank)
        failed |= is_failure

    is_incomplete = np.any(blanks, axis=0)
    words = [word for word in failures if parse_number(word) is None]
    if words:
        for texts in notes.values():
            failed |= says_failed(texts, words)
    failed = (failed & ~states.under_way) | states.cut_short
    pending = (is_incomplete | states.under_way) & ~failed
    if (partly := pending & ~states.under_way & ~np.all(blanks, axis=0)).any():
        warnings.warn(
            f"{path}:{frame.index[partly.argmax()]}: some results are blank, as they are in "
            f"{counted(partly.sum(), 'row')} in all. Such a run counts as pending.",
            stacklevel=1,
        )
    return Outcomes({name: np.where(failed, np.nan, own) for name, own in values.items()}, pending)


def _stray(
    path: Path, frame: pd.DataFrame, name: str, texts: Sequence[str], is_stray: Mask
) -> ValueError:
    words = list(dict.fromkeys(texts[row] for row in np.flatnonzero(is_stray).tolist()))
    word = shlex.quote(words[0])
    joint = "=" if words[0].startswith("-") else " "
    others = f" The column also holds {brief(words[1:])}." if len(words) > 1 else ""
    return ValueError(
        f"{path}:{frame.index[is_stray.argmax()]}: {name!r} is {brief(words[0])}, which is no "
        f"number. If the run failed, pass --failed{joint}{word}. If it is still to come, leave the "
        f"cell blank or pass --na-values{joint}{word}.{others}"
    )
