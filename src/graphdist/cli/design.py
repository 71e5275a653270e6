"""Plan runs that cover every architecture and fill the space, as a sheet to fill in."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import counted
from graphdist.cli import metric, planning, reading
from graphdist.cli.wording import citing_lines
from graphdist.files.request import selected

_RESULT = "result"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", type=Path, metavar="DOMAIN", help=metric.DOMAIN_HELP)
    planning.add_options(parser, 20)
    parser.add_argument(
        "-t",
        "--target",
        action="append",
        metavar="COLUMN",
        help=f"a blank column for a result; may be repeated (default: {_RESULT})",
    )
    parser.add_argument(
        "--cover",
        action="append",
        metavar="VARIABLE",
        help="a variable whose combinations with the others named all occur; may be repeated "
        "(default: the categories, and the variables that decide others)",
    )
    parser.add_argument(
        "--existing", type=Path, metavar="TABLE", help="runs to add to, which the output keeps"
    )
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.cli import sheet as sheets
    from graphdist.cli.digits import rounded
    from graphdist.optimize import design
    from graphdist.optimize._intake import Intake

    kind = sheets.destination(args, args.existing)
    domain = metric.load(args.domain).domain
    results = list(dict.fromkeys(args.target or ()))
    sheet = old = None
    if args.existing is not None:
        sheet = sheets.Sheet(args.existing, reading.request(args, domain))
        runs = sheet.frame()[sheet.runs(domain)]
        with citing_lines([args.existing], [runs]):
            old = Intake(domain).points(runs)
        results = [min(selected(sheet.names, [name]), default=name) for name in results]
    elif not results and _RESULT not in domain.columns:
        results = [_RESULT]
    planning.check_results(results, domain, args.domain)
    sheets.keep_results(args.output, sheet, domain, ())

    points = design(
        domain, args.n, existing=old, cover=args.cover, where=args.where, seed=args.seed
    )
    blanks = {name: [None] * len(points) for name in results}
    sheets.write(args, kind, sheet, rounded(points, old, args.where), blanks, domain, {})
    if args.output is not None:
        option = "" if kind.startswith("xls") else f" -d {args.domain}"
        print(
            f"Wrote {counted(len(points), 'new run')} to {args.output}. Fill in the results, and "
            f"then: graphdist suggest {args.output}{option} -t {next(iter(results), 'COLUMN')}",
            file=sys.stderr,
        )
    return 0
