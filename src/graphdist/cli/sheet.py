"""A sheet of runs: read it with its domain, and write it again with new rows below."""

from __future__ import annotations

import argparse
import io
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import suggestion
from graphdist._tables import spellings
from graphdist._tables.frames import open_table
from graphdist.cli import output
from graphdist.cli.fillers import Filler, with_fillers
from graphdist.cli.spelling import spelt_like
from graphdist.cli.wording import CommandWording
from graphdist.domain import Domain, Points
from graphdist.files.appending import append_rows, write_sheet
from graphdist.files.carried import carried_lines
from graphdist.files.copying import as_text, decimal_mark
from graphdist.files.headings import file_names, headings_of
from graphdist.files.reading import WORKBOOK_SUFFIXES, interpret, read_raw
from graphdist.files.request import Request, selected
from graphdist.files.workbook import sheets_with_variables
from graphdist.files.writing import point_columns
from graphdist.optimize._intake import Intake


class Sheet:
    """The table in a file, less the rows that have none of the domain's cells and are no runs."""

    def __init__(self, path: Path, request: Request) -> None:
        if request.header is None:
            raise ValueError(f"{path} needs a row of names, for its results and for new columns.")
        self.path = path
        self._version = _version(path)
        self.table = read_raw(path, request)
        self.request = request
        #: The table's names, all different.
        self.names = file_names(self.table, request)

    def column(self, option: str, entry: str) -> str:
        """Return the one column that an option names, as the table spells it."""
        found = selected(self.names, [entry])
        if len(found) != 1:
            raise ValueError(
                f"{option} names {entry!r}, which is not a column of {self.path}."
                + suggestion(entry, self.names)
            )
        return found.pop()

    def texts(self, name: str) -> list[str]:
        """Return a column's cells as the file spells them, with no text in the empty ones."""
        cells = as_text(self.table.columns[self.names.index(name)]).to_pylist()
        empty = self.request.na_cells(name)
        return ["" if (text := (cell or "").strip()) in empty else text for cell in cells]

    def frame(self, failures: Sequence[str] = ()) -> pd.DataFrame:
        """Return the table, indexed by line, without some words in the request's targets."""
        request = self.request
        na_values = {name: request.na_cells(name) for name in self.names}
        for name in selected(self.names, request.targets):
            na_values[name] |= set(failures)
        return interpret(self.path, self.table, replace(request, na_values=na_values))

    def sources(self, domain: Domain) -> dict[str, str]:
        """Return the table's name for each of the domain's columns that it has."""
        request = _for_domain(self.request, domain)
        names = file_names(self.table, request)
        return {
            request.meanings(names[heading.position])[1][0]: self.names[heading.position]
            for heading in headings_of(self.table, request)
            if heading.needed
        }

    def runs(self, domain: Domain) -> Any:
        """Return a mask of the rows that are runs, and not a remark or a formula filled down."""
        columns = [self.texts(name) for name in self.sources(domain).values()]
        if not columns or all(variable.optional for variable in domain):
            return np.ones(len(self.table.lines), dtype=bool)
        return np.array([any(row) for row in zip(*columns, strict=True)], dtype=bool)

    def with_rows(
        self,
        points: Points,
        more: Mapping[str, Sequence[Any]],
        kind: str,
        carried: Domain | None,
        fillers: Mapping[str, Filler],
    ) -> bytes:
        """Return the file with a row for each point, which also has the cells of `more`."""
        domain = points.domain
        sources = self.sources(domain)
        cells = with_fillers(point_cells(points), fillers)
        texts = {text for name in sources.values() for text in self.texts(name)}
        if "" in texts and spellings.EXCLUDED not in texts:  # Follow the sheet's own way.
            for name, variable in Request(domain=domain).variables.items():
                if name in cells and None not in variable.levels:  # Or a blank would be None.
                    cells[name] = [None if c == spellings.EXCLUDED else c for c in cells[name]]
        mark = decimal_mark(self.table, self.request)
        for name, source in sources.items():
            if name in domain and domain[name].is_numeric:
                cells[name] = spelt_like(set(self.texts(source)), cells[name], mark)
        columns = {sources.get(name, name): column for name, column in cells.items()} | dict(more)
        spelt = dict(zip(self.names, self.table.names, strict=True))
        new = {spelt.get(name, name): column for name, column in columns.items()}

        file = io.BytesIO()
        lines = () if carried is None else carried_lines(carried)
        append_rows(self.path, self.table, self.request, new, file, kind, lines)
        self._check_unchanged()
        self._verify(file.getvalue(), kind, points)
        return file.getvalue()

    def _verify(self, content: bytes, kind: str, points: Points) -> None:
        """Refuse to write what would not read back as the old rows and then the new."""
        domain = points.domain
        request = own = _for_domain(self.request, domain)
        if self.path.suffix.lower() != f".{kind}":
            request = Request(domain=domain, na_values=own.na_values)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, f"copy.{kind}")
            copy.write_bytes(content)
            try:
                found = _values(domain, Sheet(copy, request).frame())
            except ValueError as error:
                raise self._unwritable(f" ({_cause(error, copy)})") from None
        old = _values(domain, interpret(self.path, self.table, own))
        new = _values(domain, domain.decode(points))
        expected = np.hstack([old, new])
        if found.shape != expected.shape or not np.allclose(
            found, expected, rtol=1e-9, atol=0, equal_nan=True
        ):
            raise self._unwritable("")

    def _unwritable(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.path} with the new rows would not read back as it should{cause}. Nothing was "
            "written. Give -o another format, or leave it out to print the rows."
        )

    def _check_unchanged(self) -> None:
        """Refuse to go on if someone has saved the file since it was read."""
        if _version(self.path) != self._version:
            raise ValueError(f"{self.path} has changed since it was read. Run the command again.")


def _for_domain(request: Request, domain: Domain) -> Request:
    """Return a request that reads the domain's columns, and doubts no other."""
    return replace(request, domain=domain, columns=None, ignore=(), targets=(), keeps_all=False)


def _values(domain: Domain, table: Any) -> Floats:
    """Return the variables' cells, valid or not, with the filler of excluded ones emptied."""
    values = Intake(domain).reading(table).values
    domain._validator.faults(values)
    return values


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def point_cells(points: Points) -> dict[str, list[Any]]:
    """Return the cells of some points, by column."""
    return {name: cells.tolist() for name, cells in point_columns(points, "xlsx").items()}


def destination(args: argparse.Namespace, table: Path | None) -> str:
    """Check --output, which may be the table itself, and return its format."""
    suffixes = list(output.SHEET_SUFFIXES)
    if table is not None and table.suffix.lower() in (*WORKBOOK_SUFFIXES, ".txt"):
        suffixes = list(dict.fromkeys([*suffixes, table.suffix.lower()]))
    # A link to the table under another extension would change its format.
    is_alike = args.output and table and args.output.suffix.lower() == table.suffix.lower()
    return output.validate(args.output, suffixes, [args.domain, None if is_alike else table])


def keep_results(
    path: Path | None, sheet: Sheet | None, domain: Domain, results: Sequence[str]
) -> None:
    """Refuse to replace a sheet of these runs that has results which the input lacks.

    That is what repeating the last command would do, once its output has been filled in.
    """
    if path is None or not path.is_file() or (sheet is not None and path.samefile(sheet.path)):
        return
    is_alike = sheet is not None and path.suffix.lower() == sheet.path.suffix.lower()
    request = sheet.request if sheet is not None and is_alike else Request()
    for old in _tables_in(path, _for_domain(request, domain)):
        settings = set(old.sources(domain).values())
        if not settings:
            continue  # It is no sheet of runs. One that has only some may be of an earlier domain.
        for name in selected(old.names, results) if results else sorted({*old.names} - settings):
            theirs = _results(old, name)
            ours = _results(sheet, name) if sheet and name in sheet.names else Counter[Any]()
            # Another sheet's output shares few results with this one.
            if theirs.total() > ours.total() and 2 * (ours & theirs).total() >= ours.total():
                lacking = "" if sheet is None else f" that {sheet.path} lacks"
                raise ValueError(
                    f"{path} has values of {name!r}{lacking}, which would be lost. To go on from "
                    f"them, give {path} as the runs so far. Otherwise delete it, or write another "
                    "file."
                )


def _tables_in(path: Path, request: Request) -> list[Sheet]:
    """Return each table in a file that is to be replaced. Refuse it if one cannot be read."""
    if not path.stat().st_size:
        return []
    try:
        if path.suffix.lower() not in WORKBOOK_SUFFIXES:
            return [Sheet(path, request)]
        names = sheets_with_variables(path, request)
        return [Sheet(path, replace(request, sheet=name)) for name in names]
    except ValueError as error:
        raise ValueError(
            f"{path} may have results that would be lost, since it cannot be read "
            f"({_cause(error, path)}). Delete it, or write another file."
        ) from None


def _cause(error: ValueError, path: Path) -> str:
    cause = error.worded(CommandWording()) if isinstance(error, Problem) else str(error)
    return cause.replace(f"{path}: ", "")


def _results(sheet: Sheet, name: str) -> Counter[Any]:
    """Count a column's filled cells. Numbers are alike however they are spelt or rounded."""
    texts = [text for text in sheet.texts(name) if text]
    numbers = open_table({name: texts}).read([name])[name].numbers().tolist() if texts else []
    return Counter(f"{number:.6g}" for number in numbers)


def write(
    args: argparse.Namespace,
    kind: str,
    sheet: Sheet | None,
    points: Points,
    more: Mapping[str, Sequence[Any]],
    carried: Domain | None,
    fillers: Mapping[str, Filler],
) -> None:
    """Write the sheet, if any, and the new rows to --output; without it, print only the new."""
    if sheet is None or args.output is None:
        columns = with_fillers(point_cells(points), fillers) | dict(more)
        lines = () if carried is None else carried_lines(carried)
        with output.opened(args.output) as file:
            write_sheet(list(columns), list(columns.values()), file, kind, lines)
        sys.stdout.flush()
        return
    content = sheet.with_rows(points, more, kind, carried, fillers)
    with output.opened(args.output) as file:
        file.write(content)
