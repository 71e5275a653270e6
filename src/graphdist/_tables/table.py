"""An opened table: its names, its length, and its columns on demand."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Row, brief, suggestion
from graphdist._tables import scanning
from graphdist._tables.columns import Column, LabelColumn, spread
from graphdist._tables.names import distinct_names
from graphdist._tables.searches import ALL_PARAMETERS, PARAMETER_PREFIX, with_nones
from graphdist._tables.sources import read_cells, read_column

#: A column's name, the rows that have it or None for all, and its cells in those rows.
Present = tuple[str, Indices | None, Column]


class Table:
    """Named columns of one length. A column is not touched until it is read.

    Attributes
    ----------
    names : list of str
        All different. Columns without names are ``x0``, ``x1`` and so on, unless some were given.
    named : bool
        False if the columns had no names, and so match by position.
    sparse : bool
        True for rows of keys, where an absent key is an empty cell.
    """

    names: list[str]
    named = True
    sparse = False

    def __len__(self) -> int:
        raise NotImplementedError

    def __contains__(self, name: str) -> bool:
        raise NotImplementedError

    def present(self, names: Collection[str]) -> Iterator[Present]:
        """Yield the cells that these columns have, in any order."""
        raise NotImplementedError

    def repeats(self) -> dict[str, str]:
        """Return the name that each column came with, where an earlier column had it too."""
        return {}

    def read(self, names: Sequence[str] | None = None) -> dict[str, Column]:
        """Return these columns, or all. One that is not there is an error, unless `sparse`."""
        wanted = dict.fromkeys(self.names if names is None else names)
        found = {
            name: column if rows is None else spread(column, rows, len(self))
            for name, rows, column in self.present(wanted)
        }
        for name in wanted.keys() - found.keys():
            found[name] = spread(read_cells([]), np.empty(0, np.intp), len(self))
        return {name: found[name] for name in wanted}


class ColumnTable(Table):
    """A table that is stored by column. `source(position)` gives a column as its library has it."""

    def __init__(
        self,
        keys: Sequence[Any],
        source: Callable[[int], Any],
        length: int,
        *,
        named: bool = True,
        excluded: Collection[str] = (),
    ) -> None:
        self._given_names = [str(key) for key in keys]
        self.names = distinct_names(self._given_names)
        self.named = named
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._source = source
        self._length = length
        self._excluded = excluded

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def present(self, names: Collection[str]) -> Iterator[Present]:
        self._refuse_missing(names)
        is_search = ALL_PARAMETERS in self._positions
        for name in names:
            column = read_column(self._source(self._positions[name]))
            if len(column) != self._length:
                raise InvalidPointError(
                    f"The columns differ in length: {name!r} has {len(column)}, and another has "
                    f"{self._length}.",
                    column=name,
                )
            if name in self._excluded:
                column.marked_excluded = True
            if is_search and name.startswith(PARAMETER_PREFIX) and column.mask is None:
                has_rows = len(self._parameters) == self._length
                column = with_nones(column, name, self._parameters) if has_rows else column
            yield name, None, column

    @cached_property
    def _parameters(self) -> LabelColumn:
        return read_column(self._source(self._positions[ALL_PARAMETERS])).factorize()

    def _refuse_missing(self, names: Collection[str]) -> None:
        missing = [name for name in names if name not in self._positions]
        if not missing:
            return
        others = f", nor {brief(missing[1:])}" if missing[1:] else ""
        wanted = set(names)
        hint = suggestion(missing[0], (name for name in self.names if name not in wanted))
        raise InvalidPointError(
            f"The table has no column {brief(missing[0])}{others}. "
            f"Its columns are {brief(self.names)}.{hint}",
            column=missing[0],
        )

    def repeats(self) -> dict[str, str]:
        if self.names == self._given_names:
            return {}
        pairs = zip(self.names, self._given_names, strict=True)
        return {name: given for name, given in pairs if name != given}


class RecordTable(Table):
    """A table of rows that name their cells."""

    sparse = True

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        self._length = len(records)
        self._cells, self._rows = scanning.gather(records)
        self.names = list(self._cells)

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    def cells_of(self, name: str) -> list[Any]:
        """Return a key's cells as they were given, one for each of `rows_with`."""
        return self._cells[name]

    def rows_with(self, name: str) -> Indices:
        """Return the rows that have this key."""
        if name not in self._rows:
            return np.arange(len(self._cells.get(name, ())))
        rows = np.array(self._rows[name], dtype=np.intp)
        if len(rows) != len(self._cells[name]) or (rows[1:] == rows[:-1]).any():
            raise InvalidPointError(f"A row has two keys that read {name!r}.", column=name)
        return rows

    def side_by_side(self, first: str, second: str) -> bool:
        """Say whether some row has both keys, which shows that they are two things."""
        return bool(np.isin(self.rows_with(first), self.rows_with(second)).any())

    def present(self, names: Collection[str]) -> Iterator[Present]:
        for name, cells in self._cells.items():
            if name in names:
                in_every_row = len(cells) == self._length and name not in self._rows
                yield name, None if in_every_row else self.rows_with(name), read_cells(cells)


def misspelt_key(row: int, key: str, name: str) -> InvalidPointError:
    """Return the error for a key that would leave the column that it resembles empty."""
    return InvalidPointError(
        Row(row),
        f": the key {brief(key)} is not read, and may be meant for {brief(name)}.",
        column=name,
        value=key,
        fix=f"Spell it as the domain does, or give {brief(name)} too, even as None.",
    )
