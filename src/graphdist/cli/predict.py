"""Learn a column of one table, or load a model, and predict it for the rows of another."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import graphdist as gd
from graphdist._runtime.extras import needs_extra
from graphdist._tables.levels import as_level
from graphdist._tables.names import distinct_names
from graphdist.cli import fitting, metric, output, reading
from graphdist.cli.report import MOST_ROWS, MOST_VARIABLES, Report
from graphdist.cli.wording import citing_lines
from graphdist.files.reading import read_tables

if TYPE_CHECKING:
    import pandas as pd

_CELLS_AT_ONCE = 2**18
_WHOLE_DOMAIN = "give --domain the file that `graphdist infer` writes from both tables"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help=f"{reading.TABLE_HELP} to learn, or a model file"
    )
    queries = parser.add_argument(
        "queries",
        type=Path,
        metavar="[QUERIES]",
        help="the rows to predict (default: only report on the model, and save what is asked)",
    )
    queries.required = False  # With nargs="?", no option could stand between the two files.
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV")
    fitting.add_options(parser)
    add = parser.add_argument_group("checking and keeping the model").add_argument
    add(
        "--report",
        action=argparse.BooleanOptionalAction,
        help="show a leave-one-out check and the variables' importances (default: after a fit to "
        f"at most {MOST_ROWS:,} rows and {MOST_VARIABLES:,} variables, or without QUERIES)",
    )
    add("--save-model", type=Path, metavar="FILE", help="write the model, to use as TABLE")
    add("--save-importances", type=Path, metavar="FILE", help="write them as a table")
    add(
        "--save-distance",
        type=Path,
        metavar="FILE",
        help="write the tuned distance alone, as .json, for the other commands' --distance",
    )
    metric.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("models"):
        from threadpoolctl import threadpool_limits

    kind, importances_kind = _validate_outputs(args)
    if reading.is_model_file(args.table):
        fit, model = None, fitting.load(args)
        domain = model._query_metric().domain
        if args.save_distance is not None and not hasattr(model, "metric_"):
            raise ValueError(f"{args.table} has a distance for each target, so none to save.")
    else:
        fit = fitting.Fit(args)
        domain = fit.domain
    # Before the fit, so that a mistake in them is found at once.
    queries = None if args.queries is None else _read_queries(args, domain)

    with threadpool_limits(args.threads):
        if fit is not None:
            model = fit.run()
        # Files first, since a pipe may close before the predictions end.
        if args.save_model is not None:
            model.save(args.save_model)
        if args.save_distance is not None:
            _save_distance(model, args)
        report = Report(model)
        if args.save_importances is not None:
            report.save_importances(args.save_importances, importances_kind)
        if queries is not None:
            _write_predictions(model, *queries, args, kind)
        _show(report, args, is_new=fit is not None)
    return 0


def _validate_outputs(args: argparse.Namespace) -> tuple[str, str]:
    """Return the formats of the predictions and of the importances."""
    if args.queries is None and args.output is not None:
        raise ValueError("-o is for predictions, so it needs QUERIES. --save-model saves a model.")
    inputs = [args.table, args.queries, args.domain]
    kind = output.validate(args.output, output.TABLE_SUFFIXES, inputs)
    importances_kind = output.validate(args.save_importances, output.TABLE_SUFFIXES, inputs)
    output.validate(args.save_distance, [".json"], inputs)
    output.validate(args.save_model, None, inputs)
    if args.save_model and args.save_model.suffix.lower() in (*output.TABLE_SUFFIXES, ".xlsx"):
        raise ValueError(f"{args.save_model}: a model is no table. End its name in .model.")
    outputs = [args.output, args.save_importances, args.save_distance, args.save_model]
    places = [path.resolve() for path in outputs if path is not None]
    for place in places:
        if places.count(place) > 1:
            raise ValueError(f"Two options would write {place}. Give each a file of its own.")
    return kind, importances_kind


def _read_queries(args: argparse.Namespace, domain: gd.Domain) -> tuple[pd.DataFrame, gd.Points]:
    from graphdist.models._reading import keyword_advice

    # With the domain at hand, the queries' other columns need no --ignore.
    request = replace(reading.request(args, domain), columns=None, ignore=())
    [frame] = read_tables([args.queries], request)
    try:
        with keyword_advice(domain, _WHOLE_DOMAIN):
            return frame, domain.encode(frame)
    except gd.InvalidPointError as error:
        raise reading.in_file(error, args.queries, frame) from None


def _write_predictions(
    model: Any, frame: pd.DataFrame, queries: gd.Points, args: argparse.Namespace, kind: str
) -> None:
    with needs_extra("files"):
        from graphdist.files.writing import write_table

    lines = frame.index.to_numpy()

    def batches() -> Iterator[dict[str, Any]]:
        width = 8 + len(getattr(model, "classes_", ()))
        step = max(1, _CELLS_AT_ONCE // width)
        for start in range(0, max(len(queries), 1), step):
            batch = queries[start : start + step]
            rows = np.arange(start, start + len(batch))
            with citing_lines([args.queries], [frame.iloc[rows]]):
                if hasattr(model, "classes_"):
                    predictions = _labels(model, batch, kind)
                else:
                    predictions = _numbers(model, batch)
            yield {"row": rows, "line": lines[rows], **predictions}
            advance(len(batch))

    with (
        output.opened(args.output) as file,
        output.progress(len(lines), args.output) as advance,
    ):
        write_table(batches(), file, kind)


def _numbers(model: Any, queries: gd.Points) -> dict[str, Any]:
    from graphdist.models._wrappers import each_target

    columns: dict[str, Any] = {}
    for name, own in each_target(model).items():
        suffix = f"_{name}" if name else ""
        # PerSubproblem has error bars if all of its models do.
        if all(hasattr(part, "covariance_") for part in getattr(own, "estimators_", [own])):
            mean, std = own.predict(queries, return_std=True)
            columns |= {f"prediction{suffix}": mean, f"std{suffix}": std}
        else:
            columns[f"prediction{suffix}"] = own.predict(queries)
    return columns


def _labels(model: Any, queries: gd.Points, kind: str) -> dict[str, Any]:
    from graphdist.files.writing import level_cells

    classes = [as_level(label) for label in model.classes_]
    shares = model.predict_proba(queries)
    winners = level_cells("prediction", classes, kind).take(shares.argmax(axis=1))
    names = distinct_names([f"probability_{label}" for label in classes])
    return {"prediction": winners, **dict(zip(names, shares.T, strict=True))}


def _save_distance(model: Any, args: argparse.Namespace) -> None:
    model.metric_.save(args.save_distance)
    if args.save_model is not None:
        return
    if hasattr(model, "covariance_"):
        loss = "holds only the weights and thetas of the Gaussian process"
    elif hasattr(model, "classes_") and getattr(model, "n_neighbors", None) and model.tune is True:
        loss = "lacks the calibrated vote, and -k with --no-tune gives a plain one"
    else:
        return
    advice = "To predict the same again, use --save-model."
    warnings.warn(f"{args.save_distance} {loss}. {advice}", stacklevel=1)


def _show(report: Report, args: argparse.Namespace, *, is_new: bool) -> None:
    """Print the report, beside any predictions and never among them."""
    stream = sys.stdout if args.queries is None else sys.stderr
    is_default = args.report is None and (is_new or args.queries is None)
    if not (args.report or is_default):
        return
    sys.stdout.flush()
    if is_default and is_new and not report.is_quick:
        print("The check and the importances would take a while: --report shows them.", file=stream)
    else:
        print(report.text(), file=stream)
