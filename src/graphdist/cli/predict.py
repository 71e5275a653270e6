"""Learn a column of one table, and predict it for the rows of another."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import graphdist as gd
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import counted
from graphdist._tables.exports import PREFIXES
from graphdist._tables.levels import Level
from graphdist._tables.names import distinct_names
from graphdist.cli import inferring, metric, output, reading
from graphdist.cli.arguments import MAX_ROWS, whole_number
from graphdist.cli.targets import Targets, read_targets, target_name
from graphdist.cli.wording import citing_lines
from graphdist.files.reading import read_tables

if TYPE_CHECKING:
    import pandas as pd

_CELLS_AT_ONCE = 2**18


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help=f"{reading.TABLE_HELP} to learn")
    parser.add_argument("queries", type=Path, metavar="QUERIES", help="the rows to predict")
    parser.add_argument("-t", "--target", required=True, metavar="COLUMN", help="what to predict")
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV")
    group = parser.add_argument_group("the model")
    group.add_argument(
        "-m",
        "--model",
        choices=("knn", "idw", "gp"),
        help="nearest neighbours, inverse distance weighting, or a Gaussian process with error "
        "bars (default: idw for numbers, knn for labels or with -k)",
    )
    group.add_argument(
        "-k", type=whole_number(1, MAX_ROWS), help="the neighbours of knn (default: choose)"
    )
    group.add_argument("--power", type=float, help="the power of idw (default: choose)")
    group.add_argument("--classify", action="store_true", help="take numbers as labels")
    group.add_argument("--no-tune", action="store_true", help="keep the weights and thetas")
    group.add_argument(
        "--skip-missing",
        action="store_true",
        help="leave out rows with an empty or infinite target",
    )
    group.add_argument("--save-distance", type=Path, metavar="FILE", help="a .json file to write")
    metric.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.files.writing import write_table
    with needs_extra("models"):
        from threadpoolctl import threadpool_limits

    inputs = [args.table, args.queries, args.domain]
    kind = output.validate(args.output, output.TABLE_SUFFIXES, inputs)
    output.validate(args.save_distance, [".json"], inputs)
    distance, training, targets = _training(args)
    known = reading.encode(args.table, training, distance.domain)
    if args.k is not None and args.k > len(known):
        rows = counted(len(known), "row")
        raise ValueError(f"-k is {args.k}, but {args.table} has only {rows} to learn from.")
    model = _model(args, distance, labels=targets.classes is not None)
    # With the domain at hand, the queries' other columns need no --ignore.
    request = replace(reading.request(args, distance.domain), columns=None, ignore=())
    [frame] = read_tables([args.queries], request)
    queries = reading.encode(args.queries, frame, distance.domain)
    lines = frame.index.to_numpy()

    def batches() -> Iterator[dict[str, Any]]:
        width = 8 + len(targets.classes or ())
        step = max(1, _CELLS_AT_ONCE // width)
        for start in range(0, max(len(queries), 1), step):
            batch = queries[start : start + step]
            rows = np.arange(start, start + len(batch))
            with citing_lines([args.queries], [frame.iloc[rows]]):
                if targets.classes is None:
                    predictions = _numbers(model, batch, with_std=args.model == "gp")
                else:
                    predictions = _labels(model, batch, targets.classes, kind)
            yield {"row": rows, "line": lines[rows], **predictions}
            advance(len(batch))

    with threadpool_limits(args.threads):
        with citing_lines([args.table], [training]):
            model.fit(known, targets.values)
        with (
            output.opened(args.output) as file,
            output.progress(len(lines), args.output) as advance,
        ):
            write_table(batches(), file, kind)
    if args.save_distance is not None:
        model.metric_.save(args.save_distance)
    return 0


def _training(args: argparse.Namespace) -> tuple[gd.Distance, pd.DataFrame, Targets]:
    """Return the distance, the rows to learn from, and their targets."""
    given = metric.from_file(args)
    request = reading.request(args, None if given is None else given.domain)
    labels = [*request.labels, args.target] if args.classify else request.labels
    [frame] = read_tables([args.table], replace(request, target=args.target, labels=labels))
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
    if labels and name != "knn":
        raise ValueError(f"{args.target!r} holds labels, which only --model knn predicts.")
    for option, value, owner in (("-k", args.k, "knn"), ("--power", args.power, "idw")):
        if value is not None and name != owner:
            raise ValueError(f"{option} is for --model {owner}, but the model is {name}.")
    tune = not args.no_tune
    if name == "gp":
        return models.GaussianProcessRegressor(distance, tune=tune)
    if name == "idw":
        return models.IDWRegressor(distance, power=args.power, tune=tune)
    neighbors = models.KNeighborsClassifier if labels else models.KNeighborsRegressor
    return neighbors(distance, n_neighbors=args.k, tune=tune)


def _numbers(model: Any, queries: gd.Points, *, with_std: bool) -> dict[str, Any]:
    if not with_std:
        return {"prediction": model.predict(queries)}
    mean, std = model.predict(queries, return_std=True)
    return {"prediction": mean, "std": std}


def _labels(model: Any, queries: gd.Points, classes: list[Level], kind: str) -> dict[str, Any]:
    from graphdist.files.writing import level_cells

    shares = model.predict_proba(queries)
    winners = level_cells("prediction", classes, kind).take(shares.argmax(axis=1))
    names = distinct_names([f"probability_{label}" for label in classes])
    return {"prediction": winners, **dict(zip(names, shares.T, strict=True))}
