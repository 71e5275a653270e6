"""Draw random points from a domain."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist.cli import metric, output
from graphdist.cli.arguments import whole_number

_CELLS_AT_ONCE = 2_000_000
_MAX_POINTS = 10**10
_MAX_SEED = 2**128 - 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", type=Path, metavar="DOMAIN", help=metric.DOMAIN_HELP)
    parser.add_argument(
        "-n", type=whole_number(1, _MAX_POINTS), default=10, help="how many points (default: 10)"
    )
    parser.add_argument("--seed", type=whole_number(0, _MAX_SEED), help="make the draw repeatable")
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV")


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.files.workbook_writing import check_size
        from graphdist.files.writing import point_columns, write_table

    kind = output.validate(args.output, output.TABLE_SUFFIXES, [args.domain])
    domain = metric.load(args.domain).domain
    if kind == "xlsx":
        check_size(args.n, len(domain.columns))
    generator = np.random.default_rng(args.seed)
    step = max(1, _CELLS_AT_ONCE // len(domain.variables))

    def batches() -> Iterator[dict[str, Any]]:
        for start in range(0, args.n, step):
            points = domain.sample(min(step, args.n - start), seed=generator)
            yield point_columns(points, kind)
            advance(len(points))

    with output.opened(args.output) as file, output.progress(args.n, args.output) as advance:
        write_table(batches(), file, kind)
    return 0
