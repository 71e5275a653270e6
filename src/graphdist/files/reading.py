"""Read a table from a file: pick the format's reader, then interpret its cells."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import Option, brief, suggestion
from graphdist._tables.selection import Selection, entries
from graphdist.domain import Domain
from graphdist.files.errors import TableFileError
from graphdist.files.headings import file_names
from graphdist.files.raw import RawTable
from graphdist.files.request import NaValues, Request, selected

if TYPE_CHECKING:
    import pandas as pd

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def read_table(
    path: str | os.PathLike[str],
    domain: Domain | None = None,
    *,
    columns: Selection | None = None,
    ignore: Selection = (),
    lines: bool = False,
    sheet: str | None = None,
    header: int | Literal["infer"] | None = "infer",
    na_values: NaValues = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return the table in a CSV, TSV, xlsx, Parquet or JSON Lines file as a DataFrame.

    Parameters
    ----------
    path : str or path
        The file. Its extension gives the format.
    domain : Domain, optional
        Column names and levels are matched to it, whatever their letter case and spacing, and
        each column is read as its variable's type. Other columns are kept, and never refused.
    columns, ignore : str or list of str, optional
        The columns to keep, and those to leave out, by name or by a pattern such as "params_*".
    lines : bool
        Index the rows by their line in the file (their row, in xlsx and Parquet), from 1.
    sheet : str, optional
        The sheet of a workbook that holds several tables.
    header : int, "infer" or None
        The line that holds the column names, from 1. By default it is found below any title.
        None says that there are no names: the columns are then the domain's, in order, or else
        are numbered from 0.
    na_values : scalar, list or dict, optional
        Further values that stand for an empty cell, as in pandas. A dict gives them by column.
    separator : str, optional
        The character between the fields of a text file. By default it is detected.
    decimal : {".", ","}, optional
        The decimal mark. The other mark then groups thousands.
    encoding : str, optional
        The encoding of a text file that is not UTF-8.

    Raises
    ------
    TableFileError
        If the file is malformed or ambiguous. The message names the line, the value and the fix.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "runs.csv")
    ...     _ = path.write_text("penalty;rate\\nNone;0,5\\nl2;0,25\\n")
    ...     read_table(path).to_dict("list")
    {'penalty': ['None', 'l2'], 'rate': [0.5, 0.25]}
    """
    if not isinstance(domain, Domain | None):
        raise TypeError(f"domain must be a Domain or None, not {type(domain).__name__}.")
    request = Request(
        domain=domain,
        columns=None if columns is None else entries(columns),
        ignore=entries(ignore),
        sheet=sheet,
        header=header,
        na_values=na_values,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
    )
    [table] = read_tables([Path(path)], request)
    return table if lines else table.reset_index(drop=True)


def read_tables(paths: Sequence[Path], request: Request) -> list[pd.DataFrame]:
    """Return each file's table, indexed by line. A chosen column need be in only one of them."""
    tables, names = [], []
    for path in paths:
        raw = read_raw(path, request)
        tables.append(_to_frame(path, raw, request))
        names += file_names(raw, request)
    _check_selection(request, names, paths)
    return tables


def read_with_cells(path: Path, request: Request) -> tuple[pd.DataFrame, RawTable]:
    """Return a file's table, indexed by line, and its cells as they stand in the file."""
    raw = read_raw(path, request)
    return interpret(path, raw, request), raw


def interpret(path: Path, raw: RawTable, request: Request) -> pd.DataFrame:
    """Return the table, indexed by line, that a file's cells make."""
    table = _to_frame(path, raw, request)
    _check_selection(request, file_names(raw, request), [path])
    return table


def _to_frame(path: Path, raw: RawTable, request: Request) -> pd.DataFrame:
    with needs_extra("files"):
        from graphdist.files.frames import to_frame

    with naming_file(path):
        return to_frame(raw, request)


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Start the message of a block's `TableFileError` with the path."""
    try:
        yield
    except TableFileError as error:
        error.name_file(path)
        raise


def _check_selection(request: Request, names: Sequence[str], paths: Sequence[Path]) -> None:
    if not request.keeps_all:
        _refuse_unmatched("columns", request.columns or (), names, paths)
        _refuse_unmatched("ignore", request.ignore, names, paths)


def _refuse_unmatched(
    option: str, given: Sequence[str], names: Sequence[str], paths: Sequence[Path]
) -> None:
    for entry in given:
        if not selected(names, [entry]):
            files = " or ".join(map(str, paths))
            raise TableFileError(
                f"there is no column {brief(entry)} in {files}, but ",
                Option(option),
                " names it.",
                column=entry,
                fix=suggestion(entry, names).strip(),
            )


def _readers() -> dict[str, Callable[[Path, Request], RawTable]]:
    """Return the reader of each extension. Importing them loads Arrow."""
    from graphdist.files.delimited import read_delimited
    from graphdist.files.json_lines import read_json_lines
    from graphdist.files.parquet import read_parquet
    from graphdist.files.workbook import read_workbook

    return {
        ".csv": read_delimited,
        ".tsv": read_delimited,
        ".txt": read_delimited,
        **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
        ".parquet": read_parquet,
        ".pq": read_parquet,
        ".jsonl": read_json_lines,
        ".ndjson": read_json_lines,
    }


def read_raw(path: Path, request: Request) -> RawTable:
    """Return a file's cells as they stand in it."""
    with needs_extra("files"):
        readers = _readers()
    size = path.stat().st_size
    read = readers.get(path.suffix.lower())
    with naming_file(path):
        if read is None:
            raise TableFileError(f"the extension must name a table format: {', '.join(readers)}.")
        if size == 0 and path.is_file():
            raise TableFileError("the file is empty.")
        return read(path, request)
