"""What `design` and `suggest` share: their options, and the names that results may have."""

import argparse
from collections.abc import Iterable

from graphdist.cli import output
from graphdist.cli.arguments import whole_number
from graphdist.domain import Domain
from graphdist.files.request import Request

_MAX_RUNS = 10**6
_MAX_SEED = 2**128 - 1


def add_options(parser: argparse.ArgumentParser, count: int) -> None:
    """Add the options that say which new runs to write, and where. `count` is the default -n."""
    parser.add_argument(
        "-n",
        type=whole_number(1, _MAX_RUNS),
        default=count,
        help=f"how many new runs (default: {count})",
    )
    parser.add_argument("--where", metavar="FORMULA", help="what each new run must satisfy")
    parser.add_argument("--seed", type=whole_number(0, _MAX_SEED), help="make the runs repeatable")
    output.add_option(parser, output.SHEET_SUFFIXES, "print the new rows as CSV")


def check_results(names: Iterable[str], domain: Domain, source: object) -> None:
    """Refuse a result without a name, or with one that a reader would take for a variable's."""
    for name in names:
        if not name.strip():
            raise ValueError("The name of a result cannot be blank.")
        if Request(domain=domain).meanings(name)[1]:
            raise ValueError(f"{name!r} is a variable of {source}, so it cannot be a result.")
