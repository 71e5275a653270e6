"""Read a study from its files: two views and a table of samples, matched by the samples' names."""

from __future__ import annotations

import argparse
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from graphdist._runtime.arrays import Indices, Mask
from graphdist._runtime.wording import brief, counted, suggestion
from graphdist._tables import spellings
from graphdist._tables.cells import is_empty, parse_number, plain
from graphdist._tables.frames import open_table
from graphdist._tables.names import normal_form
from graphdist.cli import reading
from graphdist.cli.targets import read_targets, target_name
from graphdist.files.reading import read_tables
from graphdist.files.request import Request, selected
from graphdist.inference.identifiers import named_as_identifier

if TYPE_CHECKING:
    import pandas as pd

    from graphdist._tables.columns import Column
    from graphdist.interactions import Hierarchy

ROW_LABELS = "(row names)"  # For the first column, where R or pandas left it without a name.


@dataclass(frozen=True, eq=False)
class StudyFiles:
    """The samples that all three files have, in the order of the table of samples."""

    views: tuple[pd.DataFrame, pd.DataFrame]
    #: The rows of the table of samples, indexed by line.
    samples: pd.DataFrame
    target: str
    y: Column
    covariates: list[str]


@dataclass(frozen=True, eq=False)
class _Rows:
    """A file's table, and the name of each row's sample if it has them."""

    path: Path
    frame: pd.DataFrame
    names: list[str] | None


def read_study(args: argparse.Namespace) -> StudyFiles:
    """Return the study that the command's files and options describe."""
    paths = [args.g, args.m, args.table]
    request = replace(reading.request(args, None), row_labels=ROW_LABELS)
    frames = read_tables(paths[:2], request)
    wanted = [args.target, *args.covariates, *request.labels]
    request = replace(request, columns=wanted, ignore=(), targets=[args.target])
    frames += read_tables(paths[2:], request)
    frames = [frame.rename(columns=str) for frame in frames]

    target = target_name(frames[2], args)
    labels = _chosen(frames[2], request.labels, "--categorical", args.table)
    covariates = _chosen(frames[2], args.covariates, "--covariate", args.table)
    covariates = [name for name in dict.fromkeys([*covariates, *labels]) if name != target]
    taken = [target, *covariates]
    keys = _key_columns(frames, paths, args.id, taken)
    samples = _Rows(args.table, frames[2], _sample_names(frames[2], keys[2], args.table))
    _refuse_unmatched(args, frames[:2])
    views = [
        _view(path, frame, key, samples, taken, args)
        for path, frame, key in zip(paths[:2], frames, keys, strict=False)
    ]

    rows_g, rows_m, rows = _matched_rows([*views, samples], skip=args.skip_missing)
    table = samples.frame.iloc[rows]
    usable = read_targets(table, target, args).usable & _adjustable(table, covariates, args)
    table = table[usable].astype(dict.fromkeys(labels, "category"))
    g = views[0].frame.iloc[rows_g[usable]].set_axis(table.index)
    m = views[1].frame.iloc[rows_m[usable]].set_axis(table.index)
    y = open_table(table).read([target])[target]
    return StudyFiles((g, m), table, target, y, covariates)


def read_tree(path: Path | None, view: pd.DataFrame, args: argparse.Namespace) -> Hierarchy:
    """Return the tree in a file of lineages or, without one, that which clustering finds."""
    from graphdist.interactions import Hierarchy

    if path is None:
        return Hierarchy.from_data(view)
    given = reading.request(args, None)
    request = Request(separator=given.separator, encoding=given.encoding, row_labels=ROW_LABELS)
    [frame] = read_tables([path], request)
    variables = [_spelt(name) for name in view.columns]
    shared = [len(set(map(_spelt, frame[name])) & set(variables)) for name in frame]
    key = frame.columns[int(np.argmax(shared))]
    places = {name: row for row, name in enumerate(_names(frame, key, path, "variable"))}
    if absent := [name for name in variables if name not in places]:
        raise ValueError(
            f"{path} has no row for {counted(len(absent), 'variable')}: {brief(absent)}. Add them, "
            "or leave them out with --ignore."
        )
    ranks = [name for name in frame if name not in (key, ROW_LABELS)]
    if not ranks:
        raise ValueError(f"{path} needs a column for each rank, beside the variables' names.")
    lineages = frame[ranks].iloc[[places[name] for name in variables]]
    missing = [*spellings.MISSING, *(args.na_values or ())]
    try:
        return Hierarchy.from_taxonomy(lineages, names=view.columns, missing=missing)
    except ValueError as error:
        raise ValueError(f"{path}: {error} Here that is --na-values.") from None


def _adjustable(table: pd.DataFrame, covariates: Sequence[str], args: argparse.Namespace) -> Mask:
    """Return which samples have all their covariates."""
    from graphdist.interactions.covariates import gaps

    complete = np.ones(len(table), dtype=bool)
    for name, column in open_table(table).read(covariates).items():
        is_gap = gaps(column)
        if is_gap.any() and not args.skip_missing:
            raise ValueError(
                f"{args.table}:{table.index[is_gap.argmax()]}: {name!r} is empty, as it is in "
                f"{is_gap.sum():,} of {len(table):,} rows. --skip-missing leaves such rows out."
            )
        complete &= ~is_gap
    if not complete.any():
        raise ValueError(f"{args.table} has no row with all of {brief(list(covariates))}.")
    return complete


def _chosen(frame: pd.DataFrame, entries: Sequence[str], flag: str, path: Path) -> list[str]:
    names = list(frame.columns)
    for entry in entries:
        if not selected(names, [entry]):
            hint = suggestion(entry, names)
            raise ValueError(f"{flag} names {entry!r}, which is not a column of {path}.{hint}")
    found = selected(names, entries)
    return [name for name in names if name in found]


def _refuse_unmatched(args: argparse.Namespace, views: Sequence[pd.DataFrame]) -> None:
    # A view may list its variables in its first column.
    names = [str(name) for view in views for name in [*view.columns, *view.iloc[:, 0]]]
    for flag, entries in (("--columns", args.columns or ()), ("--ignore", args.ignore)):
        for entry in entries:
            if not selected(names, [entry]):
                hint = suggestion(entry, names)
                raise ValueError(f"{flag} names {entry!r}, which is in neither view.{hint}")


def _key_columns(
    frames: Sequence[pd.DataFrame], paths: Sequence[Path], given: str | None, taken: Sequence[str]
) -> list[str | None]:
    """Return the column of each file that names its rows, or None."""
    if given is not None:
        _chosen(frames[2], [given], "--id", paths[2])
    free = [name for name in frames[2] if name not in (*taken, ROW_LABELS)]
    shared = [name for name in free if all(selected(list(f), [name]) for f in frames[:2])]
    keys: list[str | None] = []
    for frame in frames:
        names = [name for name in frame if name not in taken]
        named = selected(names, shared[:1] if given is None else [given])
        keys.append(min(named) if named else _first_key(frame, names))
    # Whole numbers name the samples too, if another file has the same ones.
    firsts = [frozenset(map(_spelt, frame.iloc[:, 0])) for frame in frames]
    for at, frame in enumerate(frames):
        is_distinct = len(firsts[at]) == len(frame) and frame.dtypes.iloc[0].kind in "iu"
        is_free = frame.columns[0] not in (*taken, ROW_LABELS)
        others = [firsts[other] for other in range(3) if paths[other] != paths[at]]
        if keys[at] is None and is_distinct and is_free and firsts[at] in others:
            keys[at] = frame.columns[0]
    return keys


def _first_key(frame: pd.DataFrame, names: Sequence[str]) -> str | None:
    """Return a first column that holds names, looking past one that just counts the rows."""
    for name in names[:2]:
        cells = frame[name]
        if name == ROW_LABELS:
            counts = [list(range(start, start + len(cells))) for start in (0, 1)]
            if cells.tolist() in counts:
                continue
            return name
        words = [cell for cell in cells if isinstance(cell, str) and parse_number(cell) is None]
        is_varied = 2 * len(set(words)) > len(cells)
        return name if is_varied or named_as_identifier(name) else None
    return None


def _spelt(cell: object) -> str:
    """Return a name as every file would spell it: 7, 7.0 and "007" are one."""
    label = plain(cell)
    if is_empty(label):
        return ""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    text = normal_form(str(label))
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def _sample_names(frame: pd.DataFrame, key: str | None, path: Path) -> list[str] | None:
    return None if key is None else _names(frame, key, path, "sample")


def _names(frame: pd.DataFrame, key: str, path: Path, noun: str) -> list[str]:
    names = [_spelt(cell) for cell in frame[key]]
    first_lines: dict[str, int] = {}
    for line, name in zip(frame.index, names, strict=True):
        if not name:
            raise ValueError(f"{path}:{line}: the {noun} has no name in {key!r}.")
        if first_lines.setdefault(name, line) != line:
            raise ValueError(
                f"{path}:{line}: the {noun} {brief(name)} is on {frame.index.name} "
                f"{first_lines[name]} too. Each needs one row, and its own name in {key!r}."
            )
    return names


def _view(
    path: Path,
    frame: pd.DataFrame,
    key: str | None,
    samples: _Rows,
    taken: Sequence[str],
    args: argparse.Namespace,
) -> _Rows:
    """Return a view's numbers with a row for each sample, whichever way round its file has them."""
    names = _sample_names(frame, key, path)
    frame = frame.drop(columns=[key, ROW_LABELS], errors="ignore")
    headings = [_spelt(name) for name in frame.columns]
    known = set(samples.names or ())
    if names is not None and len(known.intersection(headings)) > len(known.intersection(names)):
        kept = _kept(names, taken, args)
        frame = frame.loc[kept].drop(columns=list(selected(list(frame), args.ignore)))
        numbers = _numbers(path, frame).set_axis(list(compress(names, kept))).T
        return _Rows(path, numbers, [_spelt(name) for name in numbers.index])
    return _Rows(path, _numbers(path, frame.loc[:, _kept(list(frame), taken, args)]), names)


def _kept(variables: Sequence[str], taken: Sequence[str], args: argparse.Namespace) -> list[bool]:
    kept = set(variables) if args.columns is None else selected(variables, args.columns)
    # The outcome may be one of a view's own columns, and must not explain itself.
    kept -= selected(variables, args.ignore) | set(taken)
    return [name in kept for name in variables]


def _numbers(path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    if frame.empty:
        raise ValueError(f"{path} has no variables to use, or no samples.")
    columns = open_table(frame).read()
    values = np.column_stack([column.numbers() for column in columns.values()])
    faulty = ~np.isfinite(values)
    if faulty.any():
        row, at = np.argwhere(faulty)[0].tolist()
        name = frame.columns[at]
        fault = "empty" if np.isnan(values[row, at]) else brief(columns[name].cell(row))
        raise ValueError(
            f"{path}:{frame.index[row]}: {name!r} is {fault}, but a view must hold finite numbers; "
            f"it fails to in {counted(int(faulty.sum()), 'cell')}. Correct or impute them, or use "
            "--ignore for a column that is no variable, or --id for the samples' names."
        )
    return pd.DataFrame(values, index=frame.index, columns=frame.columns)


def _matched_rows(files: Sequence[_Rows], *, skip: bool) -> list[Indices]:
    """Return each file's rows for the same samples, in the last file's order."""
    named = [file for file in files if file.names is not None]
    if len(named) < len(files):
        _check_in_order(files, named)
        return [np.arange(len(file.frame)) for file in files]
    places = [{name: row for row, name in enumerate(file.names or ())} for file in files]
    counts = Counter(name for place in reversed(places) for name in place)
    shared = [name for name, count in counts.items() if count == len(files)]
    if len(shared) < len(counts):
        lone = next(name for name, count in counts.items() if count < len(files))
        lacking = next(f.path for f, place in zip(files, places, strict=True) if lone not in place)
        cause = (
            f"{len(counts) - len(shared):,} of {len(counts):,} samples are not in all three files: "
            f"{lacking} has no {brief(lone)}."
        )
        if not shared:
            raise ValueError(f"{cause} Say which column names the samples with --id.")
        if not skip:
            raise ValueError(f"{cause} --skip-missing leaves such samples out.")
        warnings.warn(f"{cause} They are left out.", stacklevel=1)
    return [np.array([place[name] for name in shared], dtype=np.intp) for place in places]


def _check_in_order(files: Sequence[_Rows], named: Sequence[_Rows]) -> None:
    """Refuse to match rows by position if their number or their names speak against it."""
    nameless = next(file.path for file in files if file.names is None)
    fix = f"{nameless} does not name its samples: give it a column of names, and pass it as --id."
    if len({len(file.frame) for file in files}) > 1:
        sizes = ", ".join(f"{len(file.frame):,} in {file.path}" for file in files)
        raise ValueError(f"The files differ in their numbers of rows: {sizes}. {fix}")
    if len(named) == 2 and named[0].names != named[1].names:
        raise ValueError(f"{named[0].path} and {named[1].path} differ in their samples. {fix}")
