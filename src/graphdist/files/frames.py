"""Turn the raw columns of any format into a DataFrame of numbers, levels and times."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphdist._tables import spellings
from graphdist._tables.cells import MAX_INTEGER
from graphdist._tables.exports import find_export
from graphdist._tables.frames import EXCLUDED_COLUMNS
from graphdist.files.arrow_text import object_column
from graphdist.files.columns import Interpreter
from graphdist.files.errors import TableFileError, together
from graphdist.files.headings import Heading, file_names, headings_of
from graphdist.files.numerals import cast_numbers, exactly
from graphdist.files.raw import RawTable
from graphdist.files.request import Request
from graphdist.files.scanning import Scanned, scan
from graphdist.files.totals import refuse_totals

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def to_frame(table: RawTable, request: Request) -> pd.DataFrame:
    """Return the table indexed by line, with the domain's names and each column in its type."""
    headings = headings_of(table, request)
    scanned = _map(lambda heading: scan(heading, table, request), headings, table)
    interpreter = Interpreter(table, scanned, request)

    def read(column: Scanned) -> Any:
        try:
            return _for_pandas(interpreter.read(column), column.heading)
        except TableFileError as doubt:
            return doubt

    columns = _map(read, scanned, table)
    if table.grid:
        numbers = {
            heading.position: values
            for heading, values in zip(headings, columns, strict=True)
            if isinstance(values, np.ndarray)
        }
        refuse_totals(table, numbers, request)
    doubts = [column for column in columns if isinstance(column, TableFileError)]
    if doubts:
        raise together(doubts)

    names: list[Any] = [heading.name for heading in headings]
    if table.headless and request.domain is None:
        names = [heading.position for heading in headings]
    rows = pd.RangeIndex(len(table.lines))
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)), index=rows, copy=False)
    frame.index = pd.Index(table.lines, name=table.unit)
    excluded = _excluded_columns(table, scanned, request)
    if excluded:
        frame.attrs[EXCLUDED_COLUMNS] = excluded
    return frame


def _map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], table: RawTable
) -> list[_Result]:
    """Work on long columns in threads: Arrow releases the GIL."""
    if len(table.lines) < 20_000:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def _excluded_columns(table: RawTable, columns: Sequence[Scanned], request: Request) -> list[str]:
    """Return the columns whose empty cells are known to be excluded, and not unknown."""
    names = [column.heading.name for column in columns]
    # A tuner leaves empty only what does not apply, and the chosen columns may not show the tuner.
    export = find_export(file_names(table, request)) if len(names) < len(table.names) else None
    settings = set(() if export is None or export.is_survey else export.settings)
    return [
        name
        for name, column in zip(names, columns, strict=True)
        if name in settings or column.says_excluded
    ]


def _for_pandas(cells: Any, heading: Heading) -> Any:
    """Return numbers as a NumPy array, and any other column as a Series."""
    if isinstance(cells, np.ndarray):
        return _from_objects(cells, heading)
    kind = cells.type
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan)
    if pa.types.is_nested(kind):
        values = cells.to_pylist()
        if pa.types.is_map(kind):
            values = [None if pairs is None else dict(pairs) for pairs in values]
        return _objects(object_column(values), heading)
    if pa.types.is_decimal(kind):  # Through text, which rounds correctly.
        text = cells.cast(pa.string())
        numbers = cast_numbers(text)
        exact = exactly(text, numbers)
        return _for_pandas(numbers if exact is None else exact, heading)
    if pa.types.is_integer(kind) and cells.null_count:
        extremes = pc.min_max(cells).as_py()
        if max(extremes["max"], -extremes["min"]) > MAX_INTEGER:  # A float would round these.
            return _objects(object_column(cells.to_pylist()), heading)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.require(cells.to_numpy(), requirements="W")
    series = cells.to_pandas(date_as_object=False)
    if pa.types.is_dictionary(kind):
        categories = series.cat.categories
        empty = {*spellings.EMPTY, *heading.na_cells}
        return series.cat.set_categories(categories[~categories.isin(empty)])
    return _objects(series.to_numpy(), heading) if series.dtype == object else series


def _objects(cells: Any, heading: Heading) -> Any:
    """Return a Series with NaN in its gaps, since None could pass for a keyword."""
    if heading.variable is None:
        cells = np.where(pd.isna(cells), np.nan, cells)
    return pd.Series(cells, dtype=object, copy=False)


def _from_objects(cells: Any, heading: Heading) -> Any:
    if heading.folded:  # Here None is what JSON's null left, and may be the fold's keyword.
        return pd.Series(cells, dtype=object, copy=False)
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    if kind in ("integer", "floating", "mixed-integer-float"):
        try:
            return _for_pandas(pa.chunked_array([pa.array(cells, from_pandas=True)]), heading)
        except (pa.ArrowInvalid, OverflowError):
            pass  # Python holds what Arrow cannot, such as an integer of 30 digits.
    return _objects(cells, heading)
