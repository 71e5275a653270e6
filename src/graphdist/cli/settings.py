"""Tell the settings in a sheet of runs from its results and notes, and infer their domain."""

from __future__ import annotations

import argparse
import re
import shlex
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import graphdist as gd
from graphdist._runtime.arrays import Mask
from graphdist._tables.cells import parse_number
from graphdist._tables.exports import find_export
from graphdist.cli import inferring
from graphdist.cli.column_names import Hint, hint_of, series_among
from graphdist.cli.doubts import (
    results_among_settings,
    settings_among_results,
    settings_named_as_results,
)
from graphdist.cli.figures import Figures
from graphdist.cli.fillers import Filler, find_fillers
from graphdist.cli.forecasts import CHANCE, PREDICTED, named_as_forecasts
from graphdist.domain import Variable
from graphdist.files.request import selected
from graphdist.inference.identifiers import may_be_swept, named_as_identifier
from graphdist.inference.names import words_of

if TYPE_CHECKING:
    import pandas as pd

#: From this many on, labels that are all different are names. Fewer may be the levels of a design.
_MANY_LABELS = 8
_REMARK = re.compile(r"(best|worst|lowest|highest|minimum|maximum|optimum|goal)( .*)?|min|max")
_VERDICT = re.compile(
    r"ok|good|bad|done|pass(ed)?|fail(ed)?|success|error|oom|timeout|crash(ed)?|completed?"
    r"|finished|running|(not )?converged|diverged|(in)?feasible"
)


class Settings(NamedTuple):
    """A domain, and what the sheet writes for those variables that it does not leave empty."""

    domain: gd.Domain
    fillers: Mapping[str, Filler]


def infer_settings(
    path: Path, frame: pd.DataFrame, results: list[str], pending: Mask, args: argparse.Namespace
) -> Settings:
    """Return the domain of the columns that are settings. `pending` marks rows with no result."""
    names = [str(name) for name in frame.columns]
    outputs = {*results, *(name for name in names if PREDICTED + name in names)}
    never = named_as_forecasts(names, outputs) | outputs
    export = find_export(names)
    if export is not None and export.separated:
        return _infer(path, frame, never, args, {})
    ignored = selected(names, args.ignore)
    if args.columns is not None:
        named = selected(names, args.columns) - never - ignored
        return _infer(path, frame, never, args, _fillers(frame, named))

    declared = selected(names, [labels.name for labels in args.labels])
    doubtful = [name for name in names if name not in never | ignored | declared]
    # Beside R1, R2 is a resistor and no score.
    numbered = {name for own in series_among(names) if own.isdisjoint(outputs) for name in own}
    hints = {name: Hint.NOTHING if name in numbered else hint_of(name) for name in doubtful}
    reasons = {name: why for name in doubtful if (why := _reason(frame[name], name, hints[name]))}
    # People number rows before they have runs for them.
    is_run = frame.drop(columns=[*never, *reasons]).notna().any(axis=1).to_numpy()
    frame, pending = frame[is_run], pending[is_run]
    kept = [name for name in doubtful if name not in reasons]
    _refuse_remarks(path, frame[kept])
    measured = _measured(frame[kept], frame[results].isna().any(axis=1).to_numpy())
    reasons |= dict.fromkeys(measured, "only finished runs have it")
    kept = [name for name in kept if name not in reasons]

    first_result = min(map(names.index, outputs))
    earlier = [name for name in kept if names.index(name) < first_result]
    later = kept[len(earlier) :] if earlier else []
    reasons |= dict.fromkeys(later, "it stands after a result")
    towards_results = [*(name for name in names if name in declared), *(earlier or kept[::-1])]
    fillers = _fillers(frame, towards_results)
    # Before inference, which would stumble over a word among another result's numbers.
    doubts = _doubts(frame, towards_results, later, {*declared, *fillers}, pending)
    amid = names[: names.index(earlier[-1])] if earlier else []
    misnamed = [name for name in amid if hints.get(name) is Hint.RESULT and name in reasons]
    _refuse_doubts(path, doubts | settings_named_as_results(frame[misnamed]))

    settings = _infer(path, frame, reasons.keys() | never, args, fillers)
    variables = [variable for variable in settings.domain if variable.name in kept]
    if sparse := [v.name for v in variables if _is_sparse_text(v, frame[v.name])]:
        reasons |= dict.fromkeys(sparse, "mostly empty")
        settings = _infer(path, frame, reasons.keys() | never, args, fillers)
    if reasons:
        warnings.warn(
            f"these columns are not taken for settings: {_listed(reasons)}. --columns names the "
            "settings.",
            stacklevel=1,
        )
    return settings


def _listed(reasons: Mapping[str, str]) -> str:
    return ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items())


def _chosen_by_people(frame: pd.DataFrame) -> Mask:
    """Say which rows are no suggestions, whose settings crowd together and depend on each other."""
    return np.asarray(frame[CHANCE].isna()) if CHANCE in frame else np.ones(len(frame), dtype=bool)


def _fillers(frame: pd.DataFrame, names: Collection[str]) -> dict[str, Filler]:
    return find_fillers(frame[[name for name in frame if name in names]], _chosen_by_people(frame))


def _infer(
    path: Path,
    frame: pd.DataFrame,
    left_out: Collection[str],
    args: argparse.Namespace,
    fillers: Mapping[str, Filler],
) -> Settings:
    rest = frame.drop(columns=list(left_out))
    if not len(rest.columns):
        raise ValueError(
            f"{path} has no column that looks like a setting. Name them with --columns, or give a "
            "--domain."
        )
    emptied = {name: own for name, own in fillers.items() if name in rest}
    for name, filler in emptied.items():
        rest[name] = rest[name].mask(filler.rows)
    if args.columns is not None:
        chosen = sorted(selected(list(rest), args.columns))
        rest = rest.dropna(how="all", subset=chosen) if chosen else rest
    options = argparse.Namespace(**vars(args))
    options.ignore = [entry for entry in args.ignore if entry not in left_out]
    domain = inferring.infer([path], [rest], options)
    # Where inference finds no rule, the cells would be taken for unknown.
    ruled = {name: own for name, own in emptied.items() if name in domain and domain[name].when}
    if len(ruled) < len(emptied):
        return _infer(path, frame, left_out, args, ruled)
    return Settings(domain.replace(imputed=True) if ruled else domain, ruled)


def _doubts(
    frame: pd.DataFrame,
    towards_results: list[str],
    later: list[str],
    certain: Collection[str],
    pending: Mask,
) -> dict[str, str]:
    early = {name for name in frame if frame[name][pending].notna().any()}
    runs = frame[_chosen_by_people(frame)]
    branched = {name for name in towards_results if _is_of_a_branch(runs[towards_results], name)}
    doubts = settings_among_results(runs[later], early)
    last = max(towards_results, key=frame.columns.get_loc, default=None)
    doubts |= results_among_settings(runs[towards_results], {*certain, *early, *branched}, last)
    return doubts


def _refuse_doubts(path: Path, doubts: Mapping[str, str]) -> None:
    if doubts:
        ignoring = " ".join(f"--ignore {shlex.quote(name)}" for name in doubts)
        raise ValueError(
            f"{path}: these columns could be settings or results: {_listed(doubts)}. Leave "
            f"results out, as with {ignoring}, name each setting with --columns, or give a "
            "--domain."
        )


def _refuse_remarks(path: Path, settings: pd.DataFrame) -> None:
    """Refuse a row such as "Best", whose only word would become a level, and be suggested."""
    if len(settings.columns) < 2:
        return
    lone = settings[settings.notna().sum(axis=1) == 1]
    for line, cells in lone.iterrows():
        [(name, cell)] = cells.dropna().items()
        is_remark = isinstance(cell, str) and _REMARK.fullmatch(" ".join(words_of(cell)))
        if is_remark and (settings[name] == cell).sum() == 1:
            raise ValueError(
                f"{path}:{line}: the row has only {cell!r} among the settings, so it looks like a "
                "remark. Delete it or, if it is a run, give a --domain."
            )


def _measured(frame: pd.DataFrame, unrun: Mask) -> list[str]:
    """Return the columns that are empty exactly where a result is, unless a choice explains it."""
    if not unrun.any() or _a_choice_explains(frame, unrun):
        return []  # One branch has no results, and its variables may well differ.
    return [name for name in frame if (frame[name].isna() == unrun).all()]


def _is_of_a_branch(frame: pd.DataFrame, name: str) -> bool:
    is_empty = frame[name].isna().to_numpy()
    return bool(is_empty.any()) and _a_choice_explains(frame, is_empty)


def _a_choice_explains(frame: pd.DataFrame, rows: Mask) -> bool:
    """Say whether some rows are those with certain levels of one column."""
    for _, cells in frame.items():
        is_choice = cells.notna().all() and 2 * cells.nunique() <= len(cells)
        if is_choice and set(cells[rows]).isdisjoint(cells[~rows]):
            return True
    return False


def _reason(cells: pd.Series, name: str, hint: Hint) -> str | None:
    filled = cells.dropna()
    is_numeric = cells.dtype.kind in "iuf"
    if not len(filled):
        return "empty"
    if cells.dtype.kind == "M" or hint is Hint.NOTE:
        return "a note"
    if named_as_identifier(name) or (hint is Hint.RUN_NUMBER and filled.is_unique):
        return "a run number"
    if hint is Hint.REPEAT:
        return "a seed or a replicate"
    if is_numeric and len(filled) > 3 and not may_be_swept(name) and _counts_up(filled):
        return "a run number"
    if hint is Hint.RESULT and Figures.of(cells):
        return "a result"
    texts = [cell for cell in filled if isinstance(cell, str) and not cell.startswith(tuple("([{"))]
    words = sum(parse_number(text) is None for text in texts)
    if len(texts) < len(filled) or 2 * words < len(texts):
        return None
    if all(_VERDICT.fullmatch(" ".join(words_of(text))) for text in set(texts)):
        return "a result"
    return "a note" if _are_notes(texts) else None


def _are_notes(texts: list[str]) -> bool:
    distinct = set(texts)
    if all("://" in text for text in distinct):
        return True
    sentences = sum(len(text.split()) > 2 for text in distinct)
    if len(distinct) == len(texts):
        return sentences > 0 or len(texts) >= _MANY_LABELS
    # A remark such as "fine" may well come twice.
    return 2 * len(distinct) > len(texts) >= _MANY_LABELS and sentences > 1


def _counts_up(numbers: pd.Series) -> bool:
    return bool(numbers.iloc[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _is_sparse_text(variable: Variable, cells: pd.Series) -> bool:
    """Say whether a column holds a word here and there, by no rule."""
    is_unruled = not variable.is_numeric and variable.optional and variable.when is None
    return is_unruled and bool(cells.isna().mean() > 0.5)
