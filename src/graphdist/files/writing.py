"""Write tables and matrices a batch at a time, so that they read back exactly."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphdist._runtime.wording import brief
from graphdist._tables import spellings
from graphdist._tables.cells import EXC, MAX_INTEGER
from graphdist._tables.levels import Level
from graphdist._tables.sources import read_column
from graphdist.domain import Points
from graphdist.files.arrow_text import object_column
from graphdist.files.errors import TableFileError
from graphdist.files.escaping import escape
from graphdist.files.levels import LevelMatcher
from graphdist.files.workbook_writing import write_workbook

SEPARATORS = {"csv": ",", "tsv": "\t"}
_CELLS_AT_ONCE = 2**18

Batch = Mapping[str, Any]


def point_columns(points: Points, kind: str) -> dict[str, Any]:
    """Return points that have no unseen levels as a batch for `write_table` in this format."""
    domain = points.domain
    folded = {fold.name for fold in domain.folds}
    columns = {}
    for name, cells in domain.decode(points).items():
        if name in folded:
            columns[name] = _folded_cells(cells, kind, has_keywords=name in domain)
        elif domain[name].is_numeric:
            numbers = pa.array(cells, from_pandas=True)
            columns[name] = numbers.cast(pa.int64()) if domain[name].is_whole else numbers
            if kind == "xlsx":
                columns[name] = _sheet_cells(columns[name].to_pylist())
        else:
            levels = domain[name].levels
            values = domain[name].read(read_column(cells), None)
            codes = np.fmin(values, len(levels)).astype(np.intp)  # NaN takes the last cell.
            columns[name] = level_cells(name, levels, kind).take(codes)
    return columns


def _sheet_cells(cells: Iterable[Any]) -> Any:
    """Return cells with a word for each that is excluded, since a blank may be still to fill."""
    return object_column([spellings.EXCLUDED if cell is None else cell for cell in cells])


def _folded_cells(cells: Iterable[Any], kind: str, *, has_keywords: bool) -> Any:
    """Return dicts, lists or keywords as they are for JSON Lines, and otherwise as text."""
    written: list[Any] = []
    for cell in cells:
        if cell is EXC or (type(cell) is float and math.isnan(cell)):
            # In JSON, null may be the keyword None.
            written.append(spellings.EXCLUDED if kind == "jsonl" and has_keywords else None)
        elif kind == "jsonl":
            written.append(cell)
        elif isinstance(cell, dict | tuple):
            text = json.dumps(cell, ensure_ascii=False)
            written.append(text_field(text) if kind in SEPARATORS else text)
        elif kind == "xlsx":
            written.append(_sheet_level(cell))
        else:
            written.append(str(cell) if kind == "parquet" else _field(cell))
    if kind == "xlsx":
        return _sheet_cells(written)
    return object_column(written) if kind == "jsonl" else pa.array(written, pa.string())


def level_cells(name: str, levels: Sequence[Level], kind: str) -> Any:
    """Return what to write for each level of a column, and then for an excluded cell."""
    match = LevelMatcher(levels)
    if kind == "jsonl":
        return object_column([*levels, match.excluded])
    if kind == "parquet" and _have_one_arrow_type(levels):
        return pa.array([*levels, None])
    for code, level in enumerate(levels):
        text = str(level)
        if not text.strip() or "\0" in text or match.index.find(match(text)) != code:
            raise TableFileError(
                f"the level {brief(level)} of {name!r} would not read back as itself from this "
                "format.",
                column=name,
                value=level,
                fix="Write a .jsonl file instead.",
            )
    if kind == "xlsx":
        return _sheet_cells([*map(_sheet_level, levels), None])
    if kind == "parquet":
        return pa.array([*map(str, levels), match.excluded])
    return pa.array([*map(_field, levels), None], pa.string())


def _have_one_arrow_type(levels: Sequence[Any]) -> bool:
    types = set(map(type, levels))
    if types == {int}:
        return all(abs(level) <= MAX_INTEGER for level in levels)
    return types in ({str}, {bool}, {float})


def _sheet_level(level: Level) -> Level:
    return level if isinstance(level, int | float) else str(level)


def _field(level: Level) -> str:
    """Return a level as a CSV field. The sign of a number starts no formula."""
    return str(level) if isinstance(level, int | float) else text_field(str(level))


def text_field(text: str) -> str:
    """Return text as a CSV field. Any separator is quoted, as a reader may split on any."""
    text = escape(text)
    if text != text.strip() or any(mark in text for mark in '",;|\t\r\n'):
        return in_quotes(text)
    return text


def in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def write_table(batches: Iterable[Batch], file: IO[bytes], kind: str) -> None:
    """Write one or more batches of numeric columns, or from `point_columns`, as one table."""
    rest = iter(batches)
    first = next(rest)
    every = chain([first], rest)
    if kind == "parquet":
        _write_parquet(first, every, file)
    elif kind == "jsonl":
        _write_json_lines(every, file)
    elif kind == "xlsx":
        write_workbook(list(first), chain.from_iterable(map(_rows, every)), file)
    else:
        _write_delimited(first, every, file, SEPARATORS[kind])


def _rows(batch: Batch) -> Iterable[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in batch.values()), strict=True)


def _write_parquet(first: Batch, batches: Iterable[Batch], file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, pa.table(first).schema) as writer:
        for batch in batches:
            writer.write_table(pa.table(batch))


def _write_json_lines(batches: Iterable[Batch], file: IO[bytes]) -> None:
    encode = json.JSONEncoder().encode
    for batch in batches:
        for row in _rows(batch):
            record = dict(zip(batch, row, strict=True))
            file.write(encode(record).encode() + b"\n")


def _write_delimited(
    names: Iterable[str], batches: Iterable[Batch], file: IO[bytes], separator: str
) -> None:
    file.write(separator.join(map(text_field, names)).encode() + b"\n")
    for batch in batches:
        texts = [pc.cast(column, pa.string()) for column in batch.values()]
        fields = [pc.fill_null(text, spellings.EXCLUDED) for text in texts]
        write_lines(pc.binary_join_element_wise(*fields, separator), file)


def write_matrix_rows(block: NDArray[np.floating[Any]], file: IO[bytes]) -> None:
    """Write rows of numbers as CSV, each with the fewest digits that identify it."""
    width = block.shape[1]
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    for start in range(0, len(block), step):
        rows = block[start : start + step]
        offsets = np.arange(len(rows) + 1, dtype=np.int32) * width
        cells = pa.ListArray.from_arrays(offsets, pc.cast(rows.ravel(), pa.string()))
        write_lines(pc.binary_join(cells, ","), file)


def write_lines(lines: Any, file: IO[bytes]) -> None:
    if len(lines):
        file.write("\n".join(lines.to_pylist()).encode() + b"\n")
