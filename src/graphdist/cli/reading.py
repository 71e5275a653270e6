"""The options that say how to read tables, and errors that point at a file's lines."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from graphdist._runtime.storage import ARCHIVE_START, stated_kind
from graphdist.cli.arguments import header_line
from graphdist.cli.wording import EditorWording
from graphdist.domain import Domain, InvalidPointError, Points, Violation
from graphdist.files.request import Request

if TYPE_CHECKING:
    import pandas as pd

TABLE_HELP = "a CSV, TSV, xlsx, Parquet or JSON Lines file"
_CELLS_AT_ONCE = 2**20


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `read_table`."""
    add = parser.add_argument_group("reading tables").add_argument
    add(
        "--columns",
        action="append",
        metavar="COLUMN",
        help="use only this column, or those of a pattern such as 'params_*'; may be repeated",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave out a column, such as a result, or those of a pattern; may be repeated",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add(
        "--header",
        type=header_line,
        default="infer",
        metavar="LINE",
        help="the line of the names, or 'none' if there are no names",
    )
    add(
        "--na-values",
        action="append",
        metavar="VALUE",
        help="a further value that stands for an empty cell; may be repeated",
    )
    add("--separator", metavar="CHAR", help=r"what separates fields; \t is a tab")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the text encoding (default: UTF-8)")


def request(args: argparse.Namespace, domain: Domain | None) -> Request:
    """Return how the options ask to read tables, for a domain or else for inference."""
    return Request(
        domain=domain,
        columns=args.columns,
        ignore=args.ignore,
        sheet=args.sheet,
        header=args.header,
        na_values=args.na_values,
        separator="\t" if args.separator == r"\t" else args.separator,
        decimal=args.decimal,
        encoding=args.encoding,
        labels=[column.name for column in args.labels] if domain is None else (),
        keeps_all=domain is None,
    )


def is_model_file(path: Path) -> bool:
    """Say whether a file is named as a model's is, or starts as one does."""
    if path.suffix.lower() == ".model":
        return True
    if path.exists() and not path.is_file():  # What is read from a pipe is gone.
        return False
    with path.open("rb") as file:
        start = file.read(256)
    return start.startswith(ARCHIVE_START) and stated_kind(start) == "model"


def violations(path: Path, table: pd.DataFrame, domain: Domain) -> Iterator[tuple[int, Violation]]:
    """Yield each violation with its line."""
    # In slices, so that a table that is wrong throughout is never described all at once.
    step = max(1, _CELLS_AT_ONCE // len(domain))
    for start in range(0, max(len(table), 1), step):
        rows = table.iloc[start : start + step]
        try:
            found = domain.check(rows)
        except InvalidPointError as error:
            raise in_file(error, path, rows) from None
        lines = rows.index.tolist()
        for violation in found:
            yield lines[violation.row], violation


def encode(path: Path, table: pd.DataFrame, domain: Domain) -> Points:
    """Return the table's points, or raise an error that names the first bad line."""
    try:
        return domain.encode(table)
    except InvalidPointError as error:
        raise in_file(error, path, table) from None


def in_file(error: InvalidPointError, path: Path, table: pd.DataFrame) -> ValueError:
    """Return an error about a table's cell, as one that starts with its file and line."""
    message = error.worded(EditorWording([path], [table]))
    return ValueError(f"{path}: {message}" if error.row is None else message)
