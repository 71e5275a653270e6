"""Infer a domain from tables, as the options ask."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import graphdist as gd
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.frames import open_table
from graphdist._tables.levels import Level, LevelIndex, as_level, level_key
from graphdist._tables.selection import matches
from graphdist.cli.arguments import Labels, ordered_labels
from graphdist.cli.wording import citing_lines
from graphdist.files.request import selected

if TYPE_CHECKING:
    import pandas as pd


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that guide inference. Those for labels share one list of `Labels`."""
    add = parser.add_argument_group("inferring the domain").add_argument
    add(
        "--categorical",
        type=Labels,
        action="append",
        dest="labels",
        default=[],
        metavar="COLUMN",
        help="infer a column as unordered labels, even if it holds numbers; may be repeated",
    )
    add(
        "--ordinal",
        type=ordered_labels,
        action="append",
        dest="labels",
        metavar="COLUMN=FIRST,...,LAST",
        help="infer a column as labels in this order; may be repeated",
    )
    add(
        "--empty",
        choices=("unknown", "excluded"),
        help="what an empty cell is that no rule explains (default: unknown)",
    )


def infer(
    paths: Sequence[Path],
    frames: Sequence[pd.DataFrame],
    args: argparse.Namespace,
    target: str | None = None,
) -> gd.Domain:
    """Return the domain that the tables show, without any target."""
    names = list(dict.fromkeys(str(name) for frame in frames for name in frame.columns))
    columns = None if args.columns is None else _respelt(args.columns, names)
    ignore = _respelt(args.ignore, names)
    if target is not None:
        ignore.append(target)
    overrides = [_override(labels, names, frames) for labels in dict.fromkeys(args.labels)]
    with citing_lines(paths, frames):
        return gd.infer_domain(
            *frames,
            columns=columns,
            ignore=ignore,
            overrides=overrides,
            empty=args.empty or "unknown",
        )


def _respelt(entries: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return names and patterns, with each name that matches only loosely as the table has it."""
    respelt = []
    for entry in entries:
        loose = [] if matches(names, entry) else sorted(selected(names, [entry]))
        respelt += loose or [entry]
    return respelt


def _override(
    labels: Labels, names: Sequence[str], frames: Sequence[pd.DataFrame]
) -> gd.Categorical | gd.Ordinal:
    [name, *_] = _respelt([labels.name], names)
    if name not in names:
        option = "--ordinal" if labels.order else "--categorical"
        hint = suggestion(name, names)
        raise ValueError(f"{option} names {name!r}, which is not a column.{hint}")
    seen = _levels_in(name, frames)
    if not labels.order:
        return gd.Categorical(name, sorted(seen, key=str))
    # The table's own value stands for each word, so that the number 8 stays a number.
    words = LevelIndex(labels.order)
    levels: list[Level] = list(labels.order)
    for label in seen:
        code = words.find(label)
        if code is None:
            raise ValueError(f"{name!r} holds {brief(label)}, which --ordinal does not list.")
        levels[code] = label
    return gd.Ordinal(name, levels)


def _levels_in(name: str, frames: Sequence[pd.DataFrame]) -> list[Level]:
    levels = {}
    for table in map(open_table, frames):
        if name in table:
            column = table.read([name])[name].factorize()
            for code in sorted(set(column.codes[~column.empty()].tolist())):
                level = as_level(column.labels[code])
                levels[level_key(level)] = level
    return list(levels.values())
