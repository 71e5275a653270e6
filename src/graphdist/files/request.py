"""What the caller asked of the reader, and how a file's names match the domain's."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from graphdist.files.errors import TableFileError

if TYPE_CHECKING:
    from graphdist.domain import Domain, Variable


def fold(text: str) -> str:
    """Return the text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_spelling(text: str) -> str:
    """Return what 'Adam', 'ADAM' and 'adam.' have in common."""
    return fold(text).removesuffix(".")


def name_key(name: str) -> str:
    """Return what 'Learning rate' and 'learning_rate' have in common."""
    return fold(name).replace("_", "").replace(" ", "")


@dataclass(frozen=True)
class Request:
    """The arguments of `read_table` that say how to read."""

    domain: Domain | None = None
    ignore: tuple[str, ...] = ()
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    #: Columns that hold labels, whatever those look like, although no domain lists them.
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError(f"separator must be one character, such as ';', not {separator!r}.")
        if self.header is not None and self.header < 1:
            raise ValueError(f"header is a line number, from 1, not {self.header!r}.")

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {} if self.domain is None else {v.name: v for v in self.domain.variables}

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(name_key, self.variables))

    def ignored(self, names: Sequence[str]) -> set[str]:
        """Return the column names that `ignore` spells exactly or, failing that, loosely."""
        loose = {name_key(name) for name in self.ignore if name not in names}
        return {name for name in names if name in self.ignore or name_key(name) in loose}

    def needs(self, name: str) -> bool:
        """Say whether a doubt about this column must stop the reading."""
        return self.domain is None or name in self.variables

    def match_names(self, names: Sequence[str]) -> list[str]:
        """Respell the column names as the domain does. An exact match is never displaced."""
        exact = self.variables.keys() & set(names)
        unmatched: dict[str, list[str]] = {}
        for name in self.variables:
            if name not in exact:
                unmatched.setdefault(name_key(name), []).append(name)
        matched = []
        for name in names:
            candidates = [name] if name in exact else unmatched.get(name_key(name), [])
            if len(candidates) > 1:
                raise TableFileError(
                    f"the column {name!r} could be the variable {candidates[0]!r} or "
                    f"{candidates[1]!r}. Spell it exactly as the domain does."
                )
            matched.append(candidates[0] if candidates else normal_form(name))
        return matched


def normal_form(text: str) -> str:
    """Return the text trimmed, with each accent composed with its letter."""
    return unicodedata.normalize("NFC", text.strip())
