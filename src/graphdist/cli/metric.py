"""Get a domain or a distance from a file or from tables, as the options ask."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import graphdist as gd
from graphdist._runtime.storage import MAX_FILE_BYTES
from graphdist._runtime.wording import suggestion
from graphdist._tables.cells import plain
from graphdist._tables.levels import level_key
from graphdist.cli import reading
from graphdist.cli.arguments import Labels, at_least, named_number, ordered_labels
from graphdist.cli.wording import with_lines

if TYPE_CHECKING:
    import pandas as pd

DOMAIN_HELP = "a graphdist domain or distance file, or a ConfigSpace JSON or PCS file"


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that define a distance."""
    group = parser.add_argument_group("the distance")
    group.add_argument(
        "-d",
        "--domain",
        "--distance",
        type=Path,
        metavar="FILE",
        help=f"{DOMAIN_HELP} (default: infer the domain from every column of the tables)",
    )
    group.add_argument("-p", "--p", type=float, help="the order of the norm: 1 to inf (default: 2)")
    for flags, meaning in (
        (["--weight", "--weights"], "the weight"),
        (["--theta"], "the cost of being excluded on one side only, in diameters,"),
    ):
        group.add_argument(
            *flags,
            type=named_number,
            action="append",
            default=[],
            metavar="[NAME=]NUMBER",
            help=f"{meaning} of one variable or of all (default: 1); may be repeated",
        )
    group.add_argument(
        "--normalize",
        action=argparse.BooleanOptionalAction,
        help="divide each variable by its diameter (default: yes)",
    )
    group.add_argument("--threads", type=at_least(1), metavar="N", help="default: every core")
    add_overrides(parser)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    """Add the options that guide inference. They share one list of `Labels`."""
    parser.add_argument(
        "--categorical",
        type=Labels,
        action="append",
        default=[],
        metavar="COLUMN",
        help="infer a column as unordered labels, even if it holds numbers; may be repeated",
    )
    parser.add_argument(
        "--ordinal",
        type=ordered_labels,
        action="append",
        dest="categorical",
        metavar="COLUMN=FIRST,...,LAST",
        help="infer a column as labels in this order; may be repeated",
    )


def _override(column: Labels, frames: Sequence[pd.DataFrame]) -> gd.Categorical | gd.Ordinal:
    name, option = column.name, "--ordinal" if column.order else "--categorical"
    cells = [frame[name].dropna() for frame in frames if name in frame]
    if not cells:
        hint = suggestion(name, frames[0].columns)
        raise ValueError(f"{option} names {name!r}, which is not a column.{hint}")
    labels = (plain(cell) for part in cells for cell in part.tolist())
    seen = list({level_key(label): label for label in labels}.values())
    if not column.order:
        return gd.Categorical(name, sorted(seen, key=str))
    # The table's own value stands for each word, so that the number 8 stays a number.
    words = gd.Ordinal(name, column.order)
    levels: list[Any] = list(column.order)
    for label in seen:
        if (code := words.index.find(label)) is None:
            raise ValueError(f"{name!r} holds {label!r}, which --ordinal does not list.")
        levels[code] = label
    return gd.Ordinal(name, levels)


def infer(
    paths: Sequence[Path], frames: Sequence[pd.DataFrame], labels: Sequence[Labels]
) -> gd.Domain:
    """Return the domain that the tables show."""
    overrides = [_override(column, frames) for column in dict.fromkeys(labels)]
    try:
        return gd.infer_domain(*frames, overrides=overrides)
    except gd.DomainError as error:
        raise ValueError(with_lines(error, paths, frames)) from None


def load(path: Path) -> gd.Distance:
    """Return the distance in a file, or the default distance on the domain in it."""
    if path.suffix.lower() in (".pcs", ".txt"):
        return gd.Distance(gd.from_configspace(path))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB. Expected {DOMAIN_HELP}."
        )
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Expected {DOMAIN_HELP}.") from None
    fields = content if isinstance(content, dict) else {}
    if fields.get("format") == "graphdist.distance":
        return gd.Distance.load(path)
    if "hyperparameters" in fields:
        return gd.Distance(gd.from_configspace(path))
    return gd.Distance(gd.Domain.load(path))


def from_file(args: argparse.Namespace) -> gd.Distance | None:
    """Return the distance that --domain names, if it was given."""
    if args.domain is None:
        return None
    if args.categorical:
        raise ValueError(
            "--categorical and --ordinal guide inference, so they cannot go with --domain."
        )
    return load(args.domain)


def prepare(
    paths: Sequence[Path], args: argparse.Namespace
) -> tuple[gd.Distance, list[pd.DataFrame], list[gd.Points]]:
    """Return the distance that the options describe, the tables, and their points."""
    given = from_file(args)
    frames = reading.read(paths, args, None if given is None else given.domain)
    distance = resolve(given, paths, frames, args)
    pairs = zip(paths, frames, strict=True)
    return distance, frames, [reading.encode(path, frame, distance.domain) for path, frame in pairs]


def resolve(
    given: gd.Distance | None,
    paths: Sequence[Path],
    frames: Sequence[pd.DataFrame],
    args: argparse.Namespace,
) -> gd.Distance:
    """Return the distance from a file, or else that of the tables, with the options applied.

    Variables that the options do not name keep their values.
    """
    distance = given or gd.Distance(infer(paths, frames, args.categorical))
    changes: dict[str, Any] = {"p": args.p, "normalize": args.normalize}
    for field, given in (("weights", args.weight), ("theta", args.theta)):
        if given:
            by_name = dict(given)
            values = dict(getattr(distance, field))
            if None in by_name:
                values = dict.fromkeys(distance.domain.names, by_name.pop(None))
            changes[field] = values | by_name
    return distance.replace(**{key: value for key, value in changes.items() if value is not None})
