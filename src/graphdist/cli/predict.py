"""Learn a column of one table, and predict it for the rows of another."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import graphdist as gd
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import suggestion
from graphdist.cli import metric, output, reading
from graphdist.cli.arguments import at_least
from graphdist.files.request import name_key

if TYPE_CHECKING:
    import pandas as pd

_CELLS_AT_ONCE = 2**18
_LIKE_A_NUMBER = r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"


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
    group.add_argument("-k", type=at_least(1), help="the neighbours of knn (default: choose)")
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
    distance, known, targets, labels = _training(args)
    model = _model(args, distance, labels)
    # With the domain at hand, the queries' other columns need no --ignore.
    options = argparse.Namespace(**{**vars(args), "ignore": []})
    [frame] = reading.read([args.queries], options, distance.domain)
    queries, lines = reading.encode(args.queries, frame, distance.domain), frame.index.to_numpy()

    def batches() -> Iterator[dict[str, Any]]:
        step = max(1, _CELLS_AT_ONCE // (8 + len(getattr(model, "classes_", ()))))
        for start in range(0, max(len(queries), 1), step):
            batch = queries[start : start + step]
            rows = np.arange(start, start + len(batch))
            yield {"row": rows, "line": lines[rows], **_predictions(model, batch, args.model, kind)}
            advance(len(batch))

    with threadpool_limits(args.threads):
        model.fit(known, targets)
        with (
            output.opened(args.output) as file,
            output.progress(len(lines), args.output) as advance,
        ):
            write_table(batches(), file, kind)
    if args.save_distance is not None:
        model.metric_.save(args.save_distance)
    return 0


def _training(args: argparse.Namespace) -> tuple[gd.Distance, gd.Points, NDArray[Any], bool]:
    """Return the distance, the rows to learn from, their targets, and whether those are labels."""
    given = metric.from_file(args)
    [frame] = reading.read([args.table], args, None if given is None else given.domain)
    loose = [name for name in frame.columns if name_key(name) == name_key(args.target)]
    name = loose[0] if len(loose) == 1 else args.target
    if name not in frame:
        hint = suggestion(name, frame.columns)
        raise ValueError(f"--target names {name!r}, which is not a column of {args.table}.{hint}")
    if given is not None and name in given.domain:
        raise ValueError(
            f"The target {name!r} is a variable of {args.domain}, so it would be predicted from "
            f"itself. Leave it out of the domain, as `graphdist infer --ignore {name!r}` does."
        )
    column = frame.pop(name)
    usable, targets, labels = _targets(column, args)
    frame = frame[usable]
    # From TABLE alone, so that a prediction does not depend on the other queries.
    distance = metric.resolve(given, [args.table], [frame], args)
    points = reading.encode(args.table, frame, distance.domain)
    return distance, points, targets, labels


def _targets(column: pd.Series, args: argparse.Namespace) -> tuple[Any, NDArray[Any], bool]:
    """Return which rows have a target, those targets, and whether they are labels."""
    usable = ~(column.isna() | column.astype(str).isin(["inf", "-inf", "EXC"]))
    if not usable.any():
        raise ValueError(f"{args.table} has no row with a value of {column.name!r}.")
    if not (usable.all() or args.skip_missing):
        raise ValueError(
            f"{args.table}:{usable.idxmin()}: {column.name!r} is empty or infinite, as it is in "
            f"{(~usable).sum():,} of {len(column):,} rows. --skip-missing leaves such rows out."
        )
    column = column[usable].infer_objects()
    if column.dtype.kind in "iuf":
        whole = args.classify and (column % 1 == 0).all() and column.abs().max() < 2**63
        if whole or not args.classify:
            return usable, column.to_numpy(np.int64 if whole else np.float64), args.classify
    if column.dtype.kind == "b":
        return usable, column.to_numpy(bool), True
    texts = column.astype(str)
    numeric = texts.str.fullmatch(_LIKE_A_NUMBER)
    if not args.classify and numeric.mean() >= 0.5:
        line = numeric.idxmin()
        raise ValueError(
            f"{args.table}:{line}: {column.name!r} looks like numbers, but {texts[line]!r} was not "
            "read as one. Correct it, give --decimal, or take the column as labels by --classify."
        )
    return usable, texts.to_numpy(object), True


def _model(args: argparse.Namespace, distance: gd.Distance, labels: bool) -> Any:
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


def _predictions(model: Any, queries: gd.Points, name: str | None, kind: str) -> dict[str, Any]:
    from graphdist.files.writing import point_columns

    if name == "gp":
        return dict(
            zip(("prediction", "std"), model.predict(queries, return_std=True), strict=True)
        )
    if not hasattr(model, "classes_"):
        return {"prediction": model.predict(queries)}
    shares = model.predict_proba(queries)
    names = (f"probability_{label}" for label in model.classes_)
    # As levels of a variable, labels are quoted and escaped for the format.
    labels = gd.Domain([gd.Categorical("prediction", model.classes_.tolist())])
    winners = labels.from_coordinates(shares.argmax(axis=1)[:, None])
    return {**point_columns(winners, kind), **dict(zip(names, shares.T, strict=True))}
