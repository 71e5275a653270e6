"""The options that say how to read tables, and errors that point at a file's lines."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graphdist.cli.arguments import at_least
from graphdist.domain import Domain, InvalidPointError, Points
from graphdist.files.reading import read_tables
from graphdist.files.request import Request

if TYPE_CHECKING:
    import pandas as pd

TABLE_HELP = "a CSV, TSV, xlsx, Parquet or JSON Lines file"
_CELLS_AT_ONCE = 2**20


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `read_table`."""
    group = parser.add_argument_group("reading tables")
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave out a column, such as a result or an identifier; may be repeated",
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--header", type=at_least(1), metavar="LINE", help="the line of the names")
    group.add_argument("--separator", metavar="CHAR", help=r"what separates fields; \t is a tab")
    group.add_argument("--decimal", choices=".,", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding (default: UTF-8)")


def read(
    paths: Sequence[Path], args: argparse.Namespace, domain: Domain | None
) -> list[pd.DataFrame]:
    """Return the tables, indexed by line."""
    separator = "\t" if args.separator == r"\t" else args.separator
    options = args.sheet, args.header, separator, args.decimal, args.encoding
    labels = tuple(column.name for column in getattr(args, "categorical", ()))
    request = Request(domain, tuple(args.ignore), *options, labels=labels)
    return read_tables(paths, request)


def violations(path: Path, table: pd.DataFrame, domain: Domain) -> Iterator[tuple[int, str]]:
    """Yield each violation's line, and its message as FILE:LINE: TEXT, which editors follow."""
    # In slices, so that a table that is wrong throughout is never described all at once.
    step = max(1, _CELLS_AT_ONCE // len(domain))
    for start in range(0, max(len(table), 1), step):
        rows = table.iloc[start : start + step]
        try:
            found = domain.check(rows)
        except InvalidPointError as error:
            raise ValueError(f"{path}: {error}") from None
        lines = rows.index.tolist()
        for violation in found:
            yield lines[violation.row], f"{path}:{lines[violation.row]}: {violation.message}"


def encode(path: Path, table: pd.DataFrame, domain: Domain) -> Points:
    """Return the table's points, or raise an error that names the first bad line."""
    try:
        return domain.encode(table)
    except InvalidPointError as error:
        _, first = next(violations(path, table, domain))
        _, _, advice = str(error).partition("\n")
        raise ValueError(f"{first}\n{advice}".rstrip()) from None
