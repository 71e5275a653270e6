"""Find a domain's columns in a table, and read them as values.

*Values* are a C-ordered array with a row per variable: raw numbers and level positions.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables import exports
from graphdist._tables.columns import spread
from graphdist._tables.frames import open_table
from graphdist._tables.names import misspelling_of
from graphdist._tables.structure import Fields, Fold, NumberOrWord
from graphdist._tables.table import Present, RecordTable, Table, misspelt_key
from graphdist.domain.folding import Folding
from graphdist.domain.graph import RoleGraph
from graphdist.domain.variables.declaration import Unseen


class Reading(NamedTuple):
    """A table's values, its unseen labels, and `cell(column, row)` for messages."""

    values: Floats
    unseen: Unseen
    cell: Callable[[int, int], Any]


class Reader:
    """Reads the tables of one domain."""

    def __init__(self, graph: RoleGraph, folding: Folding, strict: bool) -> None:
        self.graph = graph
        self.folding = folding
        self.strict = strict
        #: The table's column for each of ours, where nothing is renamed or already unfolded.
        self._plain_sources = {name: name for name in folding.columns}
        self._lookalike = lru_cache(maxsize=1024)(self._find_lookalike)
        tuples = (v.name for v in graph.variables if tuple in map(type, v.levels))
        # A cell of numbers and keywords is never a list, so a list of them is a column.
        scalars = {fold.name for fold in folding.folds if isinstance(fold, NumberOrWord)}
        self._nested = folding.nested.difference(scalars).union(tuples)

    def open(self, source: Any, names: Sequence[str]) -> Table:
        """Open a table, whose columns take these names if they have none."""
        return open_table(source, names, self._nested)

    def read(self, source: Any) -> Reading:
        """Return the values of a table, not yet validated."""
        table = self.open(source, self.folding.columns)
        variables, positions = self.graph.variables, self.graph.positions
        unseen: Unseen = {}
        new_labels = None if self.strict else unseen
        values = np.empty((len(variables), len(table)))
        if table.sparse:
            values.fill(np.nan)
        found = {}
        for name, rows, column in self._columns(table):
            position = positions[name]
            found[position] = rows, column
            if rows is None:
                values[position] = variables[position].read(column, new_labels)
            else:
                values[position, rows] = variables[position].read(column, new_labels)

        def cell(position: int, row: int) -> Any:
            rows, column = found[position]
            return column.cell(row if rows is None else int(np.searchsorted(rows, row)))

        return Reading(values, unseen, cell)

    def read_some(self, point: Mapping[str, Any]) -> dict[int, float]:
        """Return the values of the variables that one point names, by column."""
        for name in point:
            if name not in self.folding.variables_of:
                hint = suggestion(name, self.folding.variables_of)
                raise InvalidPointError(f"The domain has no variable {brief(name)}.{hint}")
        values = self.read([point]).values[:, 0]
        names = (name for key in point for name in self.folding.variables_of[key])
        return {column: values[column] for column in map(self.graph.position, names)}

    def _columns(self, table: Table) -> Iterable[Present]:
        """Return the cells of each variable that the table has."""
        sources, folds = self._plain_sources, self.folding.folds
        if folds:
            sources, folds = self._without_unfolded(table)
        if foreign := [name for name in table.names if name not in sources]:
            if (settings := _nested_settings(table, sources)) is not None:
                return self._from_settings(settings, table)
            sources = _with_prefixes(table, sources, foreign)
            self._refuse_confusion(table, sources)
        elif sources is self._plain_sources and not folds:
            return table.present(sources)
        present = ((sources[name], rows, column) for name, rows, column in table.present(sources))
        return _unfolded(present, folds, len(table)) if folds else present

    def _from_settings(self, settings: str, table: Table) -> Iterable[Present]:
        """Read the dicts in which a tuner keeps all the settings of each run."""
        labels = table.read([settings])[settings].factorize()
        records = Fields(settings, self.folding.columns).records(labels)
        found = {name: (rows, column) for name, rows, column in self._columns(records)}
        for name in self.graph.positions:
            rows, column = found.get(name) or (np.empty(0, np.intp), labels.take(np.empty(0, int)))
            whole = column if rows is None else spread(column, rows, len(records))
            yield name, None, whole.take(labels.codes)

    def _without_unfolded(self, table: Table) -> tuple[dict[str, str], list[Fold]]:
        """Return the columns to read and the folds to apply: a table may hold the parts instead."""
        sources, folds = dict(self._plain_sources), []
        for fold in self.folding.folds:
            below = (*fold.parts, *self.folding.variables_of[fold.name])
            has_parts = any(name in table and name != fold.name for name in below)
            has_whole = fold.name in table and fold.name not in fold.parts
            if fold.name in sources and has_parts and not has_whole:
                del sources[fold.name]
                sources.update({part: part for part in fold.parts})
            else:
                folds.append(fold)
        return sources, folds

    def _refuse_confusion(self, table: Table, sources: dict[str, str]) -> None:
        """Refuse columns that are not ours by name, but may be meant for ours."""
        for name, given in table.repeats().items():
            if given in sources and name not in sources:
                raise InvalidPointError(
                    f"The table has {list(table.repeats().values()).count(given) + 1} columns "
                    f"named {brief(given)}.",
                    column=given,
                    fix="Rename or drop all but one.",
                )
        if isinstance(table, RecordTable):
            foreign = [name for name in table.names if name not in sources]
            self._refuse_misspelt_keys(table, foreign)
            if foreign and not self.strict:
                self._refuse_absent_keys(table, sources, foreign)

    def _find_lookalike(self, key: str) -> str | None:
        return misspelling_of(key, self.folding.variables_of)

    def _refuse_misspelt_keys(self, table: RecordTable, foreign: list[str]) -> None:
        for key in foreign:
            name = self._lookalike(key)
            if name is None or not self._may_be_empty(name):
                continue
            if name == key or not table.side_by_side(key, name):
                raise misspelt_key(int(table.rows_with(key)[0]), key, name)

    def _may_be_empty(self, name: str) -> bool:
        positions = map(self.graph.position, self.folding.variables_of[name])
        return not self.strict or any(self.graph.variables[at].optional for at in positions)

    def _refuse_absent_keys(
        self, table: Table, sources: dict[str, str], foreign: list[str]
    ) -> None:
        if len(foreign) == len(table.names):
            raise InvalidPointError(
                f"None of the keys {brief(foreign)} is among the variables "
                f"{brief(list(self.folding.columns))}."
            )
        for source, name in sources.items():
            if source not in table and self._is_always_filled(name):
                raise InvalidPointError(
                    f"No row has the key {brief(name)}, and {brief(foreign)} are not read.",
                    column=name,
                    fix=f"Rename the one that is meant, or give {brief(name)} as None.",
                )

    def _is_always_filled(self, name: str) -> bool:
        first = self.graph.variables[self.graph.position(self.folding.variables_of[name][0])]
        return first.when is None and not first.optional


def _nested_settings(table: Table, sources: dict[str, str]) -> str | None:
    """Return the column of a tuner's export that holds our columns as dicts, if there is one."""
    if not any(name in table and name not in sources for name in exports.NESTED):
        return None
    export = exports.find_export(table.names)
    is_nested = export is not None and export.settings[0] in exports.NESTED
    return export.settings[0] if export and is_nested else None


def _with_prefixes(table: Table, sources: dict[str, str], foreign: list[str]) -> dict[str, str]:
    """Return the sources, with those that a tuner has put a prefix before under that name."""
    prefixed: dict[str, str] = {}
    for column in foreign:
        flat = exports.flat_name(column) if column.startswith("(") else column
        if flat in sources and flat not in table:
            prefixed.setdefault(flat, column)  # A prefixed setting of that name comes first.
        elif flat.startswith(exports.PREFIXES):
            prefix = next(prefix for prefix in exports.PREFIXES if flat.startswith(prefix))
            # Ray Tune joins the keys of nested settings by slashes.
            for name in (flat[len(prefix) :], flat[len(prefix) :].replace("/", ".")):
                if name in sources:
                    prefixed[name] = column
    # In an export, a setting called "value" or "state" is not the tool's own column of that name.
    if any(name in table for name in prefixed) and exports.find_export(table.names) is None:
        prefixed = {name: column for name, column in prefixed.items() if name not in table}
    return {prefixed.get(name, name): name for name in sources}


def _unfolded(present: Iterable[Present], folds: Iterable[Fold], length: int) -> Iterator[Present]:
    found = {name: (rows, column) for name, rows, column in present}
    for fold in folds:
        if fold.name in found:
            rows, column = found.pop(fold.name)
            parts = fold.split(column if rows is None else spread(column, rows, length))
            found.update({name: (None, part) for name, part in parts.items()})
    for name, (rows, column) in found.items():
        yield name, rows, column
