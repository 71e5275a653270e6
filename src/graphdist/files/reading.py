"""Read a table from a file: pick the format's reader, then interpret its cells."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import suggestion
from graphdist.domain import Domain
from graphdist.files.errors import TableFileError
from graphdist.files.request import Request, name_key

if TYPE_CHECKING:
    import pandas as pd

    from graphdist.files.raw import RawTable


def read_table(
    path: str | os.PathLike[str],
    domain: Domain | None = None,
    *,
    ignore: Iterable[str] = (),
    lines: bool = False,
    sheet: str | None = None,
    header: int | None = None,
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
    ignore : iterable of str
        Columns to leave out.
    lines : bool
        Index the rows by their line in the file (their row, in xlsx and Parquet), from 1.
    sheet : str, optional
        The sheet of a workbook that holds several tables.
    header : int, optional
        The line that holds the column names, from 1. By default it is found below any title.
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
    ignored = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    request = Request(domain, ignored, sheet, header, separator, decimal, encoding)
    [table] = read_tables([Path(path)], request)
    return table if lines else table.reset_index(drop=True)


def read_tables(paths: Sequence[Path], request: Request) -> list[pd.DataFrame]:
    """Return each file's table, indexed by line. An ignored column need be in only one of them."""
    with needs_extra("files"):
        from graphdist.files.columns import to_frame

    tables, names = [], []
    for path in paths:
        try:
            raw = _read_raw(path, request)
            tables.append(to_frame(raw, request).set_axis(raw.lines).rename_axis(raw.unit))
        except TableFileError as error:
            raise TableFileError(f"{path}: {error}") from None
        names += raw.names
    known = set(map(name_key, names))
    for name in request.ignore:
        if name_key(name) not in known:
            hint = suggestion(name, names)
            files = " or ".join(map(str, paths))
            raise TableFileError(f"there is no column {name!r} to ignore in {files}.{hint}")
    return tables


def _read_raw(path: Path, request: Request) -> RawTable:
    from graphdist.files import delimited, records, workbook

    readers = {
        **dict.fromkeys([".csv", ".tsv", ".txt"], delimited.read_delimited),
        **dict.fromkeys([".xlsx", ".xlsm"], workbook.read_workbook),
        **dict.fromkeys([".parquet", ".pq"], records.read_parquet),
        **dict.fromkeys([".jsonl", ".ndjson"], records.read_json_lines),
    }
    status = path.stat()
    if path.suffix.lower() not in readers:
        raise TableFileError(f"the extension must name a table format: {', '.join(readers)}.")
    if status.st_size == 0 and path.is_file():
        raise TableFileError("the file is empty.")
    return readers[path.suffix.lower()](path, request)
