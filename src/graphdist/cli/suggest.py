"""Add the most promising next runs to a sheet of runs."""

from __future__ import annotations

import argparse
import math
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import brief, counted
from graphdist._tables.quantities import read_number
from graphdist.cli import forecasts, inferring, metric, planning, reading
from graphdist.cli.outcomes import Outcomes, read_outcomes, says_failed
from graphdist.cli.settings import Settings, infer_settings
from graphdist.cli.wording import citing_lines
from graphdist.domain import Domain
from graphdist.files.reading import WORKBOOK_SUFFIXES

if TYPE_CHECKING:
    import pandas as pd

    from graphdist.cli.sheet import Sheet
    from graphdist.optimize import Optimizer

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?"
_LIMIT = re.compile(rf"(?:({_NUMBER}) *<=? *)?([^<>=]+?)(?: *([<>])=? *({_NUMBER}))?")


class Limit(NamedTuple):
    """A result's name, and the least and the greatest that it may be."""

    name: str
    low: float
    high: float


def _limit(text: str) -> Limit:
    found = _LIMIT.fullmatch(text.strip())
    if found is None or not (found[1] or found[4]) or (found[1] and found[3] == ">"):
        raise argparse.ArgumentTypeError(
            f"expected 'COLUMN<=HIGH', 'COLUMN>=LOW' or 'LOW<=COLUMN<=HIGH', not {brief(text)}"
        )
    low, name, symbol, bound = found.groups()
    if symbol == ">":
        return Limit(name, _bound(bound), math.inf)
    return Limit(name, _bound(low or "-inf"), _bound(bound or "inf"))


def _bound(text: str) -> float:
    """Return a number, or a percentage as the same float as a cell that says so."""
    return read_number(text) if text.endswith("%") else float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help=f"the runs so far: {reading.TABLE_HELP}"
    )
    planning.add_options(parser, 1)
    parser.add_argument(
        "-d",
        "--domain",
        type=Path,
        metavar="FILE",
        help=f"{metric.DOMAIN_HELP} (default: the one that the workbook carries, or else infer it)",
    )
    results = parser.add_argument_group("the results (each option may be repeated)")

    def add(*flags: str, **options: Any) -> None:
        results.add_argument(*flags, action="append", default=[], **options)

    add("-t", "--target", metavar="COLUMN", help="a result to minimise; blank while it is pending")
    add(
        "--maximize",
        "--maximise",
        nargs="?",
        metavar="COLUMN",
        help="a result to maximise; without a column, every --target",
    )
    add("--limit", type=_limit, metavar="RANGE", help="a limit on a result, such as 'mass<=1.8'")
    add("--failed", metavar="WORD", help="what a failed run says, such as FAILED or -999")
    inferring.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.cli import sheet as sheets
    from graphdist.cli.digits import rounded
    from graphdist.optimize import Optimizer
    from graphdist.optimize._intake import Intake

    if not args.target and not any(args.maximize):
        raise ValueError("Name the result to minimise with -t COLUMN, or with --maximize COLUMN.")
    kind = sheets.destination(args, args.table)
    given = _given_domain(args)
    named = [*args.target, *filter(None, args.maximize), *(limit.name for limit in args.limit)]
    sheet = sheets.Sheet(args.table, replace(reading.request(args, given), targets=named))
    objectives, limits = _goals(sheet, args)
    results = list(dict.fromkeys([*objectives, *limits]))
    (domain, fillers), runs, outcomes = _read_runs(sheet, given, results, args)
    sheets.keep_results(args.output, sheet, domain, results)

    optimizer = Optimizer(domain, objectives=objectives, constraints=limits, seed=args.seed)
    finished, pending = runs[~outcomes.pending], runs[outcomes.pending]
    with citing_lines([args.table], [finished]):
        values = {name: cells[~outcomes.pending] for name, cells in outcomes.values.items()}
        optimizer.tell(finished, values)
    with citing_lines([args.table], [pending]):
        optimizer.add_pending(pending)
    summary = _summary(optimizer, finished, len(pending))
    asked = optimizer.ask(args.n, where=args.where)
    points = rounded(domain.encode(asked), Intake(domain).points(runs), args.where)

    more: dict[str, list[Any]] = {name: [None] * len(points) for name in results}
    taken = {*domain.columns, *results, *forecasts.users_columns(sheet, results)}
    more |= forecasts.columns(optimizer.predict(points), taken)
    sheets.write(args, kind, sheet, points, more, given, fillers)
    if given is None:
        summary.append(f"The new runs keep to what the rows show; --domain widens it.\n{domain}")
    if fillers:
        held = ", ".join(f"{name}={brief(filler.value)}" for name, filler in fillers.items())
        summary.append(f"Where these are not included, the runs have {held}.")
    if args.output is not None:
        summary.append(f"Wrote the runs so far and {len(points):,} new to {args.output}.")
    print(*summary, sep="\n", file=sys.stderr)
    return 0


def _given_domain(args: argparse.Namespace) -> Domain | None:
    """Return the domain of --domain, or else the workbook's own unless options guide inference."""
    from graphdist.files.carried import carried_domain

    if (distance := metric.from_file(args)) is not None:
        return distance.domain
    asks_to_infer = args.columns or args.labels or args.empty
    if asks_to_infer or args.table.suffix.lower() not in WORKBOOK_SUFFIXES:
        return None
    return carried_domain(args.table)


def _goals(sheet: Sheet, args: argparse.Namespace) -> tuple[dict[str, str], dict[str, Any]]:
    """Return each objective's direction and each limited result's range, by the table's names."""
    way = "max" if None in args.maximize else "min"
    objectives = {sheet.column("--target", entry): way for entry in args.target}
    objectives |= {
        sheet.column("--maximize", entry): "max" for entry in filter(None, args.maximize)
    }
    limits: dict[str, Any] = {}
    for entry, low, high in args.limit:
        name = sheet.column("--limit", entry)
        least, greatest = limits.get(name, (low, high))
        limits[name] = max(low, least), min(high, greatest)
    return objectives, limits


def _read_runs(
    sheet: Sheet, given: Domain | None, results: list[str], args: argparse.Namespace
) -> tuple[Settings, pd.DataFrame, Outcomes]:
    """Return the settings, the rows that are runs, and how each ended."""
    from graphdist.optimize._intake import Intake

    texts = {name: np.array(sheet.texts(name), dtype=object) for name in sheet.names}
    # In every spelling that the sheet has, or they would turn their columns into text.
    words = {
        word for name in results for word in texts[name][says_failed(texts[name], args.failed)]
    }
    frame = sheet.frame(sorted(words))
    if given is not None:
        settings = set(sheet.sources(given).values())
        for name in settings.intersection(results):
            raise ValueError(
                f"{name!r} is a variable of the domain, so it cannot be a result. To narrow a "
                "variable, use --where."
            )
        domain, fillers = Settings(given, {})
    else:
        if not len(frame):
            raise ValueError(f"{args.table} has no rows to infer a domain from. Give a --domain.")
        pending = np.all([texts[name] == "" for name in results], axis=0)
        domain, fillers = infer_settings(args.table, frame, results, pending, args)
        settings = set(sheet.sources(domain).values())

    intake, rows = Intake(domain), sheet.runs(domain)
    with citing_lines([args.table], [frame[rows]]):
        rows[rows] = ~intake.stubs(intake.open(frame[rows]))
    runs = frame[rows]
    own = {name: texts[name][rows] for name in results}
    notes = {name: cells[rows] for name, cells in texts.items() if name not in settings}
    states = intake.states(intake.open(runs))
    outcomes = read_outcomes(args.table, runs, own, notes, args.failed, states)
    return Settings(domain, fillers), runs, outcomes


def _summary(optimizer: Optimizer, finished: pd.DataFrame, pending: int) -> list[str]:
    result = optimizer.result
    failed = int(result.failed.sum())
    lines = [f"{counted(len(result), 'run')} finished, {failed:,} failed, {pending:,} pending."]
    if not result.feasible.any():
        return lines if result.failed.all() else [*lines, f"So far, {result._standing()}."]
    for name, way in result.objectives.items():
        values = np.where(result.feasible, result.outputs[name], np.nan)
        row = int(np.nanargmax(values) if way == "max" else np.nanargmin(values))
        extreme, place = "highest" if way == "max" else "lowest", finished.index
        lines.append(f"The {extreme} {name} is {values[row]:g}, on {place.name} {place[row]}.")
    return lines
