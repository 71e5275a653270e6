"""Tell the settings in a sheet of runs from its results and notes, and infer their domain."""

from __future__ import annotations

import argparse
import re
import shlex
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import graphdist as gd
from graphdist._runtime.arrays import Mask
from graphdist._tables.exports import find_export
from graphdist.cli import inferring
from graphdist.cli.forecasts import CHANCE, PREDICTED, named_as_forecasts
from graphdist.domain import Variable
from graphdist.files.request import selected
from graphdist.inference.identifiers import may_be_swept, named_as_identifier
from graphdist.inference.names import words_of

if TYPE_CHECKING:
    import pandas as pd

# Each pattern is matched against the words of a name, in lower case, with a space between them.
_NOTE = re.compile(
    r"(.* )?(notes?|comments?|remarks?|observations?|description|status|date|timestamp)( .*)?"
    r"|(.* )?by|who|operator|technician|author|owner|user|initials|done|(run|trial|job) name|name"
)
_RESULT = re.compile(
    r"(?!(base|min|max|target|initial) )(.* )?"
    r"(accuracy|acc|loss|error|score|rmse|mse|mae|auc|f1|r2|yield|result|objective|runtime"
    r"|run time|wall time|fit time|train(ing)? time|latency)|(measured|observed|elapsed)( .*)?"
)
_MAYBE_RESULT = re.compile(
    r"(total )?(cost|price|profit|mass|purity|conversion|efficiency|throughput|thrust|duration"
    r"|seconds|memory)( \w+)?"
)
_RUN_NUMBER = re.compile(r"(run|trial|exp|experiment|test|row|std)( ?(no|nr|number|order))?|no|nr|")
#: From this many on, labels that are all different are names. Fewer may be the levels of a design.
_MANY_LABELS = 8
_REMARK = re.compile(r"(best|worst|lowest|highest|minimum|maximum|optimum|goal)( .*)?|min|max")
#: A column is doubted if the others predict this share of its variance, in rows that a model has
#: not seen. With fewer rows, chance does that too often; more would only take time.
_EXPLAINED, _FEWEST_ROWS, _MOST_ROWS = 0.6, 10, 150


def infer_settings(
    path: Path, frame: pd.DataFrame, results: list[str], pending: Mask, args: argparse.Namespace
) -> gd.Domain:
    """Return the domain of the columns that are settings. `pending` marks rows with no result."""
    names = [str(name) for name in frame.columns]
    outputs = {*results, *(name for name in names if PREDICTED + name in names)}
    never = named_as_forecasts(names, outputs) | outputs
    export = find_export(names)
    if args.columns is not None or (export is not None and export.separated):
        return _infer(path, frame, never, args)

    settled = never | selected(names, [*args.ignore, *(labels.name for labels in args.labels)])
    doubtful = [name for name in names if name not in settled]
    reasons = {name: reason for name in doubtful if (reason := _reason(frame[name], name))}
    # People number rows before they have runs for them.
    is_run = frame.drop(columns=[*never, *reasons]).notna().any(axis=1).to_numpy()
    frame, pending = frame[is_run], pending[is_run]
    kept = [name for name in doubtful if name not in reasons]
    _refuse_remarks(path, frame[kept])
    measured = _measured(frame[kept], frame[results].isna().any(axis=1).to_numpy())
    reasons |= dict.fromkeys(measured, "only finished runs have it")
    kept = [name for name in kept if name not in reasons]
    later = _after_results(path, frame, kept, min(map(names.index, outputs)), pending)
    reasons |= dict.fromkeys(later, "it stands after a result")
    domain = _infer(path, frame, {*never, *reasons}, args)
    if sparse := [v.name for v in domain if v.name in kept and _is_sparse_text(v, frame[v.name])]:
        reasons |= dict.fromkeys(sparse, "mostly empty")
        domain = _infer(path, frame, {*never, *reasons}, args)
    if reasons:
        listed = ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items())
        warnings.warn(
            f"these columns are not taken for settings: {listed}. --columns names the settings.",
            stacklevel=1,
        )
    return domain


def _infer(
    path: Path, frame: pd.DataFrame, left_out: Collection[str], args: argparse.Namespace
) -> gd.Domain:
    rest = frame.drop(columns=list(left_out))
    if not len(rest.columns):
        raise ValueError(
            f"{path} has no column that looks like a setting. Name them with --columns, or give a "
            "--domain."
        )
    if args.columns is not None:
        chosen = sorted(selected(list(rest), args.columns))
        rest = rest.dropna(how="all", subset=chosen) if chosen else rest
    options = argparse.Namespace(**vars(args))
    options.ignore = [entry for entry in args.ignore if entry not in left_out]
    return inferring.infer([path], [rest], options)


def _after_results(
    path: Path, frame: pd.DataFrame, names: list[str], first_result: int, pending: Mask
) -> list[str]:
    """Return those of some columns that their place shows to be no settings.

    People write down what they set, and then what came of it, unless the result comes first.
    """
    earlier = [name for name in names if frame.columns.get_loc(name) < first_result]
    later = names[len(earlier) :] if earlier else []
    known_early = {name for name in names if pending.any() and frame[name].notna().all()}
    numeric = {name for name in names if frame[name].dtype.kind in "iuf"}
    unclear = [name for name in later if name in known_early & numeric]

    # Results stand together, so the doubt starts beside the one that is known.
    settings = earlier[:] or names[::-1]
    while len(settings) > 1 and settings[-1] in numeric - known_early:
        name = settings.pop()
        if not _may_be_result(frame, name, settings):
            break
        unclear.append(name)
    if unclear:
        ignoring = " ".join(f"--ignore {shlex.quote(name)}" for name in unclear)
        raise ValueError(
            f"{path}: {' and '.join(map(repr, unclear))} could be a setting or another result. "
            f"Leave results out, as with {ignoring}, name each setting with --columns, or give a "
            "--domain."
        )
    return later


def _may_be_result(frame: pd.DataFrame, name: str, others: list[str]) -> bool:
    """Say whether a column of numbers is named like a result, or follows from the others."""
    from graphdist.models import GaussianProcessRegressor

    if _MAYBE_RESULT.fullmatch(" ".join(words_of(name))) and frame[name].dropna().is_unique:
        return True
    if CHANCE in frame:  # The settings of suggested runs depend on each other too.
        frame = frame[frame[CHANCE].isna()]
    frame = frame[np.isfinite(frame[name])].head(_MOST_ROWS)
    cells = frame[name].to_numpy(dtype=np.float64)
    # People set the same value again and again, and seldom measure it twice.
    if len(cells) < _FEWEST_ROWS or 2 * len(np.unique(cells)) <= len(cells):
        return False
    with warnings.catch_warnings(action="ignore"):  # Inference has its say later.
        try:
            model = GaussianProcessRegressor(warp=False).fit(frame[others], cells)
        except ValueError:
            return False
    predicted, _ = model._leave_one_out()
    return bool(np.mean((predicted - cells) ** 2) < (1 - _EXPLAINED) * cells.var())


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
    for _, cells in frame.items():
        is_choice = cells.notna().all() and 2 * cells.nunique() <= len(cells)
        if is_choice and set(cells[unrun]).isdisjoint(cells[~unrun]):
            return []  # One branch has no results, and its variables may well differ.
    return [name for name in frame if unrun.any() and (frame[name].isna() == unrun).all()]


def _reason(cells: pd.Series, name: str) -> str | None:
    words = " ".join(words_of(name))
    filled = cells.dropna()
    is_numeric = cells.dtype.kind in "iuf"
    if not len(filled):
        return "empty"
    if cells.dtype.kind == "M" or _NOTE.fullmatch(words):
        return "a note"
    if named_as_identifier(name) or (_RUN_NUMBER.fullmatch(words) and filled.is_unique):
        return "a run number"
    if is_numeric and len(filled) > 3 and not may_be_swept(name) and _counts_up(filled):
        return "a run number"
    if is_numeric and _RESULT.fullmatch(words):
        return "a result"
    texts = [cell for cell in filled if isinstance(cell, str) and not cell.startswith(tuple("([{"))]
    is_prose = any(len(text.split()) > 2 for text in texts)
    if len(set(texts)) == len(filled) and (is_prose or len(texts) >= _MANY_LABELS):
        return "a note"
    return None


def _counts_up(numbers: pd.Series) -> bool:
    return bool(numbers.iloc[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _is_sparse_text(variable: Variable, cells: pd.Series) -> bool:
    """Say whether a column holds a word here and there, by no rule."""
    is_unruled = not variable.is_numeric and variable.optional and variable.when is None
    return is_unruled and bool(cells.isna().mean() > 0.5)
