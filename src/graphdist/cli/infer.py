"""Infer a domain from tables, print it, and save it as a file to edit."""

import argparse
from pathlib import Path

from graphdist.cli import inferring, output, reading
from graphdist.files.reading import read_tables


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    output.add_option(parser, [".json"], "only print the domain")
    inferring.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    output.validate(args.output, [".json"], args.tables)
    tables = read_tables(args.tables, reading.request(args, None))
    domain = inferring.infer(args.tables, tables, args)
    if args.output is not None:
        domain.save(args.output)
    print(domain)
    return 0
