"""How messages are worded: their parts, the words for each part, and the phrases that all share.

A message keeps a row or an argument as data, so that each interface can put it in its own terms.
`Wording` speaks Python. The command line overrides it to speak of lines and flags.
"""

import enum
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 160
_SHORT.maxlist = _SHORT.maxtuple = 12
_MOST_COMPARED = 2000


class _Unset(enum.Enum):
    UNSET = enum.auto()


@dataclass(frozen=True)
class Row:
    """A row's position, and its table's among those of the call if there are several. From 0."""

    position: int
    table: int | None = None


@dataclass(frozen=True)
class Option:
    """An argument that mends the fault, with its value and its function where those help."""

    name: str
    value: object = _Unset.UNSET
    of: str | None = None

    @property
    def has_value(self) -> bool:
        return self.value is not _Unset.UNSET


@dataclass(frozen=True)
class Call:
    """A public function that helps, such as ``Domain.check``."""

    name: str


class Wording:
    """Words the parts of a message for someone who writes Python."""

    def row(self, row: Row) -> str:
        if row.table is None:
            return f"row {row.position}"
        return f"row {row.position} of table {row.table + 1}"

    def option(self, option: Option) -> str:
        argument = f"{option.name}={option.value!r}" if option.has_value else f"{option.name}="
        return argument if option.of is None else f"{option.of}(..., {argument})"

    def call(self, call: Call) -> str:
        return call.name


class Message:
    """A sentence or several, in parts. A part that is a message is spliced in."""

    def __init__(self, *parts: "Part") -> None:
        self.parts: tuple[str | Row | Option | Call, ...] = tuple(_flattened(parts))

    @classmethod
    def joined(cls, separator: str, parts: Iterable["Part"]) -> Self:
        """Return the parts that are not empty, with a separator between them."""
        separated: list[Part] = []
        for part in filter(None, parts):
            separated += [separator, part]
        return cls(*separated[1:])

    def worded(self, wording: Wording) -> str:
        """Return the text for one interface."""
        words = []
        for part in self.parts:
            match part:
                case Row():
                    words.append(wording.row(part))
                case Option():
                    words.append(wording.option(part))
                case Call():
                    words.append(wording.call(part))
                case _:
                    words.append(part)
        return "".join(words)

    def __bool__(self) -> bool:
        return any(self.parts)

    def __str__(self) -> str:
        return self.worded(Wording())

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"


Part = str | Row | Option | Call | Message


def _flattened(parts: Iterable[Part]) -> Iterator[str | Row | Option | Call]:
    for part in parts:
        if isinstance(part, Message):
            yield from part.parts
        else:
            yield part


def brief(value: object) -> str:
    """Return a repr that stays short, however large the value."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    return _SHORT.repr(value)


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percentages(shares: Sequence[float]) -> list[int]:
    """Return shares as whole percentages, rounded so that they keep their sum."""
    exact = [100 * share for share in shares]
    whole = [int(percent) for percent in exact]
    most_cut = sorted(range(len(exact)), key=lambda at: whole[at] - exact[at])
    for at in most_cut[: round(sum(exact)) - sum(whole)]:
        whole[at] += 1
    return whole


def suggestion(wrong: object, choices: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the closest choice, or nothing if none is close."""
    from difflib import get_close_matches

    def folded(value: object) -> str:
        return value[:100].casefold() if isinstance(value, str) else brief(value)

    by_text = {folded(choice): choice for choice in islice(choices, _MOST_COMPARED)}
    close = get_close_matches(folded(wrong), by_text, n=1)
    return f" Did you mean {brief(by_text[close[0]])}?" if close else ""
