"""Fit a model to a table, or load one from its file, as the options of `predict` ask."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import graphdist as gd
from graphdist._runtime.wording import counted
from graphdist._tables.exports import PREFIXES
from graphdist.cli import inferring, metric, reading
from graphdist.cli.arguments import MAX_ROWS, whole_number
from graphdist.cli.targets import Targets, read_targets, target_name
from graphdist.cli.wording import citing_lines
from graphdist.files.reading import read_tables

if TYPE_CHECKING:
    import pandas as pd

#: The options that only a fit can heed, by their attribute.
_FOR_A_FIT = {
    "target": "--target",
    "model": "--model",
    "k": "-k",
    "power": "--power",
    "classify": "--classify",
    "no_tune": "--no-tune",
    "skip_missing": "--skip-missing",
    "domain": "--domain",
    "p": "-p",
    "weight": "--weight",
    "theta": "--theta",
    "normalize": "--normalize or --no-normalize",
    "labels": "--categorical or --ordinal",
    "empty": "--empty",
    "columns": "--columns",
    "ignore": "--ignore",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose a model."""
    add = parser.add_argument_group("the model").add_argument
    add("-t", "--target", metavar="COLUMN", help="what to predict; needed unless TABLE is a model")
    add(
        "-m",
        "--model",
        choices=("knn", "idw", "gp"),
        help="nearest neighbours, inverse distance weighting, or a Gaussian process, which gives "
        "numbers error bars (default: idw for numbers, knn for labels or with -k)",
    )
    add("-k", type=whole_number(1, MAX_ROWS), help="the neighbours of knn (default: choose)")
    add("--power", type=float, help="the power of idw (default: choose)")
    add("--classify", action="store_true", default=None, help="take numbers as labels")
    add("--no-tune", action="store_true", default=None, help="keep the weights and thetas")
    add(
        "--skip-missing",
        action="store_true",
        default=None,
        help="leave out rows with an empty or infinite target",
    )


def load(args: argparse.Namespace) -> Any:
    """Return the model in the file that stands in TABLE's place."""
    from graphdist import models

    model = models.load(args.table)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.table} holds a {type(model).__name__}, which predicts nothing.")
    for attribute, option in _FOR_A_FIT.items():
        if getattr(args, attribute) not in (None, []):
            raise ValueError(
                f"{args.table} is a fitted model, which {option} cannot change. Leave the option "
                "out, or give the table to learn from in its place."
            )
    return model


class Fit:
    """A model and its table, read and checked. The fit itself, which takes time, comes later."""

    def __init__(self, args: argparse.Namespace) -> None:
        if args.target is None:
            raise ValueError(
                f"{args.table} is no model file, so -t/--target must name the column to learn. "
                "--save-model writes a model file."
            )
        self._path = args.table
        distance, self._frame, self._targets = _training(args)
        self.domain = distance.domain
        self._points = reading.encode(args.table, self._frame, self.domain)
        if args.k is not None and args.k > len(self._points):
            rows = counted(len(self._points), "row")
            raise ValueError(f"-k is {args.k}, but {args.table} has only {rows} to learn from.")
        self._model = _model(args, distance, labels=self._targets.are_labels)

    def run(self) -> Any:
        """Return the fitted model."""
        with citing_lines([self._path], [self._frame]):
            return self._model.fit(self._points, self._targets.y)


def _training(args: argparse.Namespace) -> tuple[gd.Distance, pd.DataFrame, Targets]:
    """Return the distance, the rows to learn from, and their targets."""
    given = metric.from_file(args)
    request = reading.request(args, None if given is None else given.domain)
    labels = [*request.labels, args.target] if args.classify else request.labels
    [frame] = read_tables([args.table], replace(request, targets=[args.target], labels=labels))
    name = target_name(frame, args)
    if given is not None and _is_read_by(given.domain, name, frame):
        raise ValueError(
            f"The target {name!r} is a variable of {args.domain}, so it would be predicted from "
            f"itself. Leave it out of the domain, as `graphdist infer --ignore {name!r}` does."
        )
    targets = read_targets(frame, name, args)
    frame = frame[targets.usable]
    if given is None:
        # From TABLE alone, so that a prediction does not depend on the other queries.
        given = gd.Distance(inferring.infer([args.table], [frame], args, target=name))
    return metric.with_options(given, args), frame, targets


def _is_read_by(domain: gd.Domain, name: str, frame: pd.DataFrame) -> bool:
    """Say whether the domain reads this column, and not a tuner's setting of the same name."""
    if name in domain.columns or name in domain:
        return not any(prefix + name in frame for prefix in PREFIXES)
    return any(name.removeprefix(prefix) in domain.columns for prefix in PREFIXES)


def _model(args: argparse.Namespace, distance: gd.Distance, *, labels: bool) -> Any:
    from graphdist import models

    name = args.model or ("knn" if labels or args.k else "idw")
    if labels and name == "idw":
        raise ValueError(f"{args.target!r} holds labels, which need --model knn or gp.")
    for option, value, owner in (("-k", args.k, "knn"), ("--power", args.power, "idw")):
        if value is not None and name != owner:
            raise ValueError(f"{option} is for --model {owner}, but the model is {name}.")
    tune = not args.no_tune
    if name == "gp":
        process = models.GaussianProcessClassifier if labels else models.GaussianProcessRegressor
        # A distance file holds no bends and no warp, so they are learned whatever is tuned.
        return process(distance, tune=tune, warp="always")
    if name == "idw":
        return models.IDWRegressor(distance, power=args.power, tune=tune)
    neighbors = models.KNeighborsClassifier if labels else models.KNeighborsRegressor
    return neighbors(distance, n_neighbors=args.k, tune=tune)
