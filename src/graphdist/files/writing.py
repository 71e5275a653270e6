"""Write tables and matrices a batch at a time, so that they read back exactly."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphdist._tables.cells import MAX_INTEGER
from graphdist.domain import Categorical, Integer, Ordinal, Points, Real
from graphdist.files.errors import TableFileError
from graphdist.files.escaping import escape
from graphdist.files.levels import LevelMatcher

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_CELLS_AT_ONCE = 2**18

Batch = Mapping[str, Any]


def point_columns(points: Points, kind: str) -> dict[str, Any]:
    """Return points that have no unseen levels as a batch for `write_table` in this format."""
    values = points.domain.decode(points)
    columns = {}
    for variable, coordinates in zip(points.domain, points.coordinates.T, strict=True):
        if isinstance(variable, Real | Integer):
            numbers = pa.array(values[variable.name], from_pandas=True)
            whole = isinstance(variable, Integer)
            columns[variable.name] = numbers.cast(pa.int64()) if whole else numbers
        else:
            codes = np.fmin(coordinates, len(variable.levels)).astype(np.intp)
            columns[variable.name] = _level_cells(variable, kind).take(codes)
    return columns


def _level_cells(variable: Ordinal | Categorical, kind: str) -> Any:
    """Return what to write for each level and then for an excluded cell."""
    levels = variable.levels
    match = LevelMatcher(variable)
    if kind == "jsonl":
        return np.array([*levels, match.excluded], dtype=object)
    types = set(map(type, levels))
    if kind == "parquet" and (
        types in ({str}, {bool}, {float})
        or (types == {int} and all(abs(level) <= MAX_INTEGER for level in levels))  # type: ignore[arg-type]
    ):
        return pa.array([*levels, None])
    for code, level in enumerate(levels):
        text = str(level)
        if not text.strip() or "\0" in text or variable.index.find(match(text)) != code:
            raise TableFileError(
                f"the level {level!r} of {variable.name!r} would not read back as itself from "
                f"this format. Write a .jsonl file instead."
            )
    if kind == "parquet":
        return pa.array([*map(str, levels), match.excluded])
    cells = (_quoted(level) if isinstance(level, str) else str(level) for level in levels)
    return pa.array([*cells, None], pa.string())


def _quoted(text: str) -> str:
    """Return text as a CSV field. Any separator is quoted, as a reader may split on any."""
    text = escape(text)
    if text != text.strip() or any(mark in text for mark in '",;|\t\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def write_table(batches: Iterable[Batch], file: IO[bytes], kind: str) -> None:
    """Write one or more batches of numeric columns, or from `point_columns`, as one table."""
    rest: Iterator[Batch] = iter(batches)
    first = next(rest)
    rest = chain([first], rest)
    if kind == "parquet":
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(file, pa.table(first).schema) as writer:
            for batch in rest:
                writer.write_table(pa.table(batch))
    elif kind == "jsonl":
        encode = json.JSONEncoder().encode
        for batch in rest:
            rows = zip(*(column.tolist() for column in batch.values()), strict=True)
            for row in rows:
                file.write(encode(dict(zip(batch, row, strict=True))).encode() + b"\n")
    else:
        separator = _SEPARATORS[kind]
        file.write(separator.join(map(_quoted, first)).encode() + b"\n")
        for batch in rest:
            cells = (pc.fill_null(pc.cast(column, pa.string()), "EXC") for column in batch.values())
            _write_lines(pc.binary_join_element_wise(*cells, separator), file)


def write_matrix_rows(block: NDArray[np.floating[Any]], file: IO[bytes]) -> None:
    """Write rows of numbers as CSV, each with the fewest digits that identify it."""
    width = block.shape[1]
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    for start in range(0, len(block), step):
        rows = block[start : start + step]
        offsets = np.arange(len(rows) + 1, dtype=np.int32) * width
        cells = pa.ListArray.from_arrays(offsets, pc.cast(rows.ravel(), pa.string()))
        _write_lines(pc.binary_join(cells, ","), file)


def _write_lines(lines: Any, file: IO[bytes]) -> None:
    if len(lines):
        file.write("\n".join(lines.to_pylist()).encode() + b"\n")
