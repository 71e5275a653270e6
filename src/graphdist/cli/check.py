"""List every cell of the tables that breaks a rule of the domain, with its line."""

import argparse
from pathlib import Path

from graphdist._runtime.wording import brief, counted
from graphdist.cli import metric, reading
from graphdist.domain import Domain
from graphdist.files.reading import read_tables

VIOLATIONS_FOUND = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    parser.add_argument(
        "-d", "--domain", type=Path, required=True, metavar="FILE", help=metric.DOMAIN_HELP
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="enforce bounds, levels and rules, even if the domain is not strict or is imputed",
    )
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    domain = metric.load(args.domain).domain
    if args.strict:
        domain = domain.replace(strict=True, imputed=False)
    tables = read_tables(args.tables, reading.request(args, domain))
    status = 0
    for path, table in zip(args.tables, tables, strict=True):
        count, bad_lines = 0, set()
        for line, violation in reading.violations(path, table, domain):
            print(f"{path}:{line}: {violation.message}")
            count += 1
            bad_lines.add(line)
        rows = counted(len(table), "row")
        if count:
            status = VIOLATIONS_FOUND
            print(f"{path}: {counted(count, 'violation')} in {len(bad_lines):,} of {rows}")
        else:
            print(f"{path}: no violations in {rows}")
    _say_what_is_unchecked(domain, asked_for_all=args.strict)
    return status


def _say_what_is_unchecked(domain: Domain, *, asked_for_all: bool) -> None:
    without_rule = [each.name for each in domain if each.optional and each.when is None]
    if not domain.strict:
        print("This domain accepts new values and empty cells. To list those too, pass --strict.")
    elif domain.imputed:
        print("This domain ignores values in excluded cells. To list those too, pass --strict.")
    elif asked_for_all and without_rule:
        print(
            f"No rule says where {brief(without_rule)} are excluded, so a value in an excluded "
            'cell cannot be found there. Give each a "when" in the domain file.'
        )
