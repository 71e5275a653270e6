"""List every cell of the tables that breaks a rule of the domain, with its line."""

import argparse
from pathlib import Path

from graphdist.cli import metric, reading

VIOLATIONS_FOUND = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    parser.add_argument(
        "-d", "--domain", type=Path, required=True, metavar="FILE", help=metric.DOMAIN_HELP
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="enforce bounds, levels and rules even if the domain is not strict",
    )
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    domain = metric.load(args.domain).domain
    if args.strict:
        domain = domain.replace(strict=True)
    status = 0
    for path, table in zip(args.tables, reading.read(args.tables, args, domain), strict=True):
        count, bad_lines = 0, set()
        for line, message in reading.violations(path, table, domain):
            print(message)
            count += 1
            bad_lines.add(line)
        rows = _counted(len(table), "row")
        if count:
            status = VIOLATIONS_FOUND
            print(f"{path}: {_counted(count, 'violation')} in {len(bad_lines):,} of {rows}")
        else:
            print(f"{path}: no violations in {rows}")
    if not domain.strict:
        print("This domain accepts new values and empty cells. To list those too, pass --strict.")
    return status


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
