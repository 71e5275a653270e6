"""Get a domain or a distance from a file or from tables, as the options ask."""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import graphdist as gd
from graphdist._runtime.storage import MAX_FILE_BYTES
from graphdist.cli import inferring, reading
from graphdist.cli.arguments import named_number, whole_number
from graphdist.files.reading import read_tables

if TYPE_CHECKING:
    import pandas as pd

DOMAIN_HELP = "a graphdist domain or distance file, or a ConfigSpace JSON or PCS file"
_MAX_THREADS = 1024


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that define a distance."""
    group = parser.add_argument_group("the distance")
    group.add_argument(
        "-d",
        "--domain",
        "--distance",
        type=Path,
        metavar="FILE",
        help=f"{DOMAIN_HELP} (default: infer the domain from the tables)",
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
    group.add_argument(
        "--threads", type=whole_number(1, _MAX_THREADS), metavar="N", help="default: every core"
    )
    inferring.add_options(parser)


def load(path: Path) -> gd.Distance:
    """Return the distance in a file, or the default distance on the domain in it."""
    if path.suffix.lower() in (".pcs", ".txt"):
        return gd.Distance(gd.from_configspace(path))
    if reading.is_model_file(path):
        raise ValueError(
            f"{path} is a model, which `graphdist predict` takes in place of its TABLE. There, "
            "--save-distance writes its distance."
        )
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
    if args.labels or args.empty:
        raise ValueError(
            "--categorical, --ordinal and --empty guide inference, so they cannot go with --domain."
        )
    return load(args.domain)


def prepare(
    paths: Sequence[Path], args: argparse.Namespace
) -> tuple[gd.Distance, list[pd.DataFrame], list[gd.Points]]:
    """Return the distance that the options describe, the tables, and their points."""
    given = from_file(args)
    frames = read_tables(paths, reading.request(args, None if given is None else given.domain))
    if given is None:
        given = gd.Distance(inferring.infer(paths, frames, args))
    distance = with_options(given, args)
    pairs = zip(paths, frames, strict=True)
    points = [reading.encode(path, frame, distance.domain) for path, frame in pairs]
    return distance, frames, points


def with_options(distance: gd.Distance, args: argparse.Namespace) -> gd.Distance:
    """Return a distance changed as the options ask. What they do not name keeps its value."""
    changes: dict[str, Any] = {}
    if args.p is not None:
        changes["p"] = args.p
    if args.normalize is not None:
        changes["normalize"] = args.normalize
    if args.weight:
        changes["weights"] = _updated(distance.weights, args.weight, distance.domain)
    if args.theta:
        changes["theta"] = _updated(distance.theta, args.theta, distance.domain)
    return distance.replace(**changes)


def _updated(
    values: Mapping[str, Any], given: Sequence[tuple[str | None, float]], domain: gd.Domain
) -> dict[str, Any]:
    """Return a value for each variable: a number without a name is for all that are not named."""
    updated = dict(values)
    for name, number in given:
        if name is None:
            updated = dict.fromkeys(domain.names, number)
    for name, number in given:
        if name is not None:
            variables = domain.variables_of(name) if name in domain.columns else [name]
            updated.update(dict.fromkeys(variables, number))
    return updated
