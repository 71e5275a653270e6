"""Infer a domain from tables, print it, and save it as a file to edit."""

import argparse
from pathlib import Path

from graphdist.cli import metric, output, reading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    output.add_option(parser, [".json"], "only print the domain")
    metric.add_overrides(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    output.validate(args.output, [".json"], args.tables)
    domain = metric.infer(args.tables, reading.read(args.tables, args, None), args.categorical)
    if args.output is not None:
        domain.save(args.output)
    print(domain)
    return 0
