"""Turn the raw columns of any format into a DataFrame of numbers, levels and dates."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphdist.domain import Categorical, Ordinal
from graphdist.files.errors import TableFileError
from graphdist.files.levels import LevelMatcher
from graphdist.files.numerals import (
    MISSING,
    Numerals,
    cast_numbers,
    cast_with_commas,
    decimal_mark,
    is_numeral,
    matches,
)
from graphdist.files.raw import RawTable
from graphdist.files.request import Request, normal_form
from graphdist.files.words import map_distinct, read_dates, read_words

_T = TypeVar("_T")
#: How many cells are tried before a pass over the whole column.
_FIRST = 1000


@dataclass(frozen=True)
class _Column:
    """A column after the pass that needs no decimal mark."""

    name: str
    cells: Any
    #: The numbers that the cells spell plainly, if they all do.
    numbers: Any = None
    #: The cells that may be numbers, once the decimal mark is known.
    numerals: Numerals | None = None
    #: The numbers, if all have a decimal comma. `numerals` then has only the first, which prove it.
    with_commas: Any = None


def to_frame(table: RawTable, request: Request) -> pd.DataFrame:
    """Return the table with the domain's names, and each column in the type that it holds."""
    raw: dict[str, Any] = {}
    spelt: dict[str, tuple[int, str]] = {}
    names = request.match_names(table.names)
    ignored = request.ignored(table.names)
    for i, (name, original) in enumerate(zip(names, table.names, strict=True)):
        if original in ignored:
            continue
        if name in raw:
            raise TableFileError(
                f"the header names {name!r} twice: column {spelt[name][0] + 1} is "
                f"{spelt[name][1]!r} and column {i + 1} is {original!r}. Rename or delete one."
            )
        raw[name], spelt[name] = table.columns[i], (i, original)

    columns = _map(lambda name: _scan(name, raw[name], table, request), raw, table)
    needed = [column for column in columns if request.needs(column.name)]
    mark = request.decimal or _mark(needed, columns, table)
    other_mark = mark
    if mark is None and request.domain is not None:
        try:
            other_mark = _mark(columns, columns, table)
        except TableFileError:
            other_mark = None  # The doubtful column is no variable, and stays text.

    def finish(column: _Column) -> Any:
        chosen = mark if request.needs(column.name) else other_mark
        return _for_pandas(_interpret(column, chosen, table, request))

    values = dict(zip(raw, _map(finish, columns, table), strict=True))
    return pd.DataFrame(values, index=pd.RangeIndex(len(table.lines)), copy=False)


def _map(work: Callable[[Any], _T], items: Iterable[Any], table: RawTable) -> list[_T]:
    """Work on long columns in threads: Arrow releases the GIL."""
    if len(table.lines) < 20_000:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def _mark(columns: list[_Column], every: list[_Column], table: RawTable) -> str | None:
    scanned = [column.numerals for column in columns if column.numerals is not None]
    plain = [(column.name, column.cells) for column in columns if column.numbers is not None]
    witnesses = [column.cells for column in every if column.numbers is not None]
    return decimal_mark(scanned, plain, witnesses, table)


def _is_text(cells: Any) -> bool:
    return isinstance(cells, pa.ChunkedArray) and cells.type in (pa.string(), pa.large_string())


def _emptied(text: Any, words: Iterable[str]) -> Any:
    empty = pc.is_in(text, pa.array(words, text.type))
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def _scan(name: str, cells: Any, table: RawTable, request: Request) -> _Column:
    variable = request.variables.get(name)
    if isinstance(cells, pa.ChunkedArray) and pa.types.is_dictionary(cells.type):
        if cells.type.ordered and variable is None:
            return _Column(name, cells)  # The order makes it an ordinal.
        cells = cells.cast(cells.type.value_type)
    if not _is_text(cells) or isinstance(variable, Ordinal | Categorical):
        return _Column(name, cells)
    if table.typed and variable is None:
        return _Column(name, _emptied(cells, ["", "EXC"]))

    def plainly(text: Any) -> Any:
        numbers = None if request.decimal == "," else cast_numbers(text)
        if numbers is None or variable is not None:
            return numbers
        if pa.types.is_integer(numbers.type):
            return None if _has_codes(text) else numbers
        return _long_integers(text, numbers)

    if name in request.labels and _has_versions(cells):
        return _Column(name, cells)
    if (numbers := plainly(cells)) is not None:
        return _Column(name, cells, numbers)
    first = Numerals.scan(name, cells[:_FIRST])
    if first.decimal_commas.any() and (numbers := cast_with_commas(cells)) is not None:
        return _Column(name, cells, numerals=first, with_commas=numbers)
    if variable is None and not _starts_with_numbers(cells):
        return _Column(name, cells)
    cells = _emptied(cells, ["EXC"])
    if (numbers := plainly(cells)) is not None:
        return _Column(name, cells, numbers)
    cells = _emptied(pc.utf8_trim_whitespace(cells), ["", "EXC"])

    # No level survives in a numeric variable, so there None can only mean a missing number.
    text = _emptied(cells, MISSING if variable is None else (*MISSING, "None"))
    if (numbers := plainly(text)) is not None:
        return _Column(name, text, numbers)
    numerals = Numerals.scan(name, text)
    if variable is None:
        valid = numerals.valid["."] | numerals.valid[","]
        strays = pc.drop_null(text.filter(~valid))
        # Beside 128,64,32 the cell 128,64 is a list too.
        if len(strays) >= valid.sum() or matches(strays, r"[\d, ]+").any():
            return _Column(name, cells)
    return _Column(name, cells, numerals=numerals)


def _has_codes(text: Any) -> bool:
    """Say whether a cell is like 007, whose zeros a number would lose."""
    return bool(matches(text.filter(pc.starts_with(text, "0")), r"0\d+").any())


def _has_versions(text: Any) -> bool:
    """Say whether two cells are like 3.1 and 3.10, which as numbers would be one label."""
    words = pc.drop_null(text.unique())
    versions = words.filter(matches(words, r"\d+\.\d*[1-9]\d*")).to_pylist()
    return len(set(map(float, versions))) < len(versions)


def _long_integers(text: Any, floats: Any) -> Any:
    """Return whole numbers beyond int64 as Python's, which stay distinct; else the floats."""
    largest = pc.max(pc.abs(floats)).as_py() or 0
    if largest < 2**53 or matches(text, r"-?\d{1,99}").sum() < len(text) - text.null_count:
        return floats
    return np.array([cell and int(cell) for cell in text.to_pylist()], dtype=object)


def _starts_with_numbers(text: Any) -> bool:
    for sample in (text[:_FIRST], text):
        words = [word.strip() for word in pc.drop_null(sample.unique())[:50].to_pylist()]
        if not {"", "EXC", *MISSING}.issuperset(words):
            break
    return any(map(is_numeral, words)) and not _has_codes(pc.utf8_trim_whitespace(text))


def _interpret(column: _Column, mark: str | None, table: RawTable, request: Request) -> Any:
    variable = request.variables.get(column.name)
    match = LevelMatcher(variable, mark) if isinstance(variable, Ordinal | Categorical) else None
    cells = column.cells
    if column.numbers is not None:
        return column.numbers
    if column.with_commas is not None:
        return column.with_commas if mark == "," else cells
    if isinstance(cells, np.ndarray):
        read = match or _mixed_reader(cells)
        mixed = (read(cell) if type(cell) is str else cell for cell in cells)
        return np.fromiter(mixed, dtype=object, count=len(cells))
    if not _is_text(cells) or (table.typed and variable is None):
        return cells
    if match is not None:
        return map_distinct(cells, match)
    if column.numerals is None:
        strict = request.needs(column.name) and column.name not in request.labels
        return read_words(column.name, cells, table, strict=strict)

    text = column.numerals.text
    # Without a mark, a comma in a number is one that nothing has explained.
    if mark is not None or not matches(text, ".*,.*").any():
        text = column.numerals.respelt(mark or ".")
        if column.numerals.valid[mark or "."].sum() == len(text) - text.null_count:
            return cast_numbers(text)
    # Stray words stay as they are, for `check` and `infer_domain` to report.
    dates = read_dates(text, pc.drop_null(text.unique()))
    return text if dates is None else dates


def _mixed_reader(cells: Any) -> Callable[[str], object]:
    """Return the reader of the text in a JSON column that also holds other values."""
    words = {cell: normal_form(cell) for cell in cells if type(cell) is str}
    empty = {"", "EXC"}
    if empty.union(MISSING).issuperset(words.values()):
        empty.update(MISSING)
    return {cell: None if word in empty else word for cell, word in words.items()}.get


def _for_pandas(cells: Any) -> Any:
    if isinstance(cells, np.ndarray):
        kind = pd.api.types.infer_dtype(cells, skipna=True)
        if kind in ("integer", "floating", "mixed-integer-float"):
            try:
                return _for_pandas(pa.chunked_array([pa.array(cells)]))
            except (pa.ArrowInvalid, OverflowError):
                pass
        return pd.Series(cells, dtype=object, copy=False)
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan)
    if pa.types.is_decimal(cells.type):  # Through text, which rounds correctly.
        cells = cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(cells.type) and cells.null_count:
        extremes = pc.min_max(cells).as_py()
        if max(extremes["max"], -extremes["min"]) > 2**53:  # A float would round these.
            return pd.Series(cells.to_pylist(), dtype=object)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return np.require(cells.to_numpy(), requirements="W")
    return cells.to_pandas(date_as_object=False)
