"""What the caller asked of the reader, and what its domain says of a name or a cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

from graphdist._runtime.wording import brief
from graphdist._tables import selection
from graphdist._tables.cells import parse_number, plain
from graphdist._tables.exports import PREFIXES
from graphdist._tables.names import name_key
from graphdist.domain import Domain, Variable

_Values = str | float | Iterable[str | float]
NaValues = _Values | Mapping[Any, _Values] | None


def selected(names: Sequence[str], entries: Iterable[str]) -> set[str]:
    """Return the names that these names and patterns match exactly or, failing that, loosely."""
    found: set[str] = set()
    for entry in entries:
        exact = selection.matches(names, entry)
        found.update(exact or (name for name in names if name_key(name) == name_key(entry)))
    return found


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `read_table` that say how to read."""

    domain: Domain | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    sheet: str | None = None
    header: int | Literal["infer"] | None = "infer"
    na_values: NaValues = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    #: Columns that hold labels, whatever those look like, although no domain lists them.
    labels: Sequence[str] = ()
    #: Columns that are no variables, but are kept and must be read without doubt.
    targets: Sequence[str] = ()
    #: Keep the columns that `columns` and `ignore` leave out, and never refuse them, so that
    #: inference sees the whole table and does the choosing.
    keeps_all: bool = False
    #: A name under which to keep the row labels that pandas and R write without one.
    row_labels: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError(f"separator must be one character, such as ';', not {separator!r}.")
        if isinstance(self.header, Integral) and self.header >= 1:
            object.__setattr__(self, "header", int(self.header))
        elif self.header not in ("infer", None):
            raise ValueError(
                "header is a line number, from 1, or None for a file without names, not "
                f"{brief(self.header)}."
            )

    @property
    def first_line(self) -> int:
        """The line above which nothing is read."""
        return self.header if isinstance(self.header, int) else 1

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The variables that read a column as it is, without a fold."""
        if self.domain is None:
            return {}
        return {each.name: each for each in self.domain if each.name not in self.folded}

    @cached_property
    def folded(self) -> frozenset[str]:
        """The columns that the domain splits into several variables."""
        return frozenset(() if self.domain is None else (fold.name for fold in self.domain.folds))

    @cached_property
    def known_names(self) -> dict[str, list[str]]:
        """The names that the domain can read, by `name_key`."""
        names: dict[str, list[str]] = {}
        for name in [*self.variables, *sorted(self.folded)]:
            names.setdefault(name_key(name), []).append(name)
        return names

    def is_known(self, name: str) -> bool:
        return name in self.variables or name in self.folded

    def meanings(self, name: str) -> tuple[str, list[str]]:
        """Return a tuner's prefix on a file's name, if any, and the domain's names that fit."""
        for prefix in ("", *PREFIXES):
            if name.startswith(prefix):
                rest = name.removeprefix(prefix)
                fitting = [rest] if self.is_known(rest) else self.known_names.get(name_key(rest))
                if fitting:
                    return prefix, fitting
        return "", []

    def count_known(self, names: Iterable[str]) -> int:
        """Count the domain's names among a row's cells."""
        if self.domain is None:
            return 0
        return len({known for name in names for known in self.meanings(name)[1]})

    def has_all_wanted(self, names: Sequence[str]) -> bool:
        """Say whether a domain or `columns` lists the columns to read, and these are among them."""
        if self.columns is not None:
            return all(selected(names, [entry]) for entry in self.columns)
        if self.domain is None:
            return False
        found = {known for name in names for known in self.meanings(name)[1]}
        return found.issuperset(self.domain.columns)

    def is_level(self, name: str, cell: str) -> bool:
        """Say whether the domain has a level like this cell, for a column of the file."""
        _, fitting = self.meanings(name)
        variables = [self.variables[known] for known in fitting if known in self.variables]
        levels = (level for variable in variables for level in variable.levels)
        return any(name_key(str(level)) == name_key(cell) for level in levels)

    def is_any_level(self, cell: str) -> bool:
        return any(cell in variable.levels for variable in self.variables.values())

    def na_cells(self, name: str) -> set[str | float]:
        """Return what `na_values` empties in a column: each value as text, and as a number."""
        given: Any = self.na_values
        if isinstance(given, Mapping):
            by_name = {str(key): values for key, values in given.items()}
            by_key = {name_key(key): values for key, values in by_name.items()}
            given = by_name.get(name, by_key.get(name_key(name)))
        if given is None:
            return set()
        is_single = isinstance(given, str) or not isinstance(given, Iterable)
        cells: set[str | float] = set()
        for value in [given] if is_single else given:
            text = str(plain(value)).strip()
            cells.add(text)
            number = parse_number(text)
            if number is not None:
                cells.update([number, str(number), str(number).removesuffix(".0")])
        return cells
