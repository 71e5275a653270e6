"""What every type of variable shares, and what each must be able to say about its values.

A *value* is a float: a number as it is, or a level's position. NaN is an empty cell.
"""

from __future__ import annotations  # Or the annotations would import numpy.random.

import abc
import dataclasses
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief
from graphdist._tables.cells import plain
from graphdist._tables.columns import Column
from graphdist._tables.levels import Level
from graphdist.domain.formulas.parsing import parse
from graphdist.domain.sets import LevelSet, NumericSet

#: The label behind each code of a level that the domain does not list.
Unseen = dict[float, Level]

_POSITIONAL = ("name", "low", "high", "levels")


class Room(NamedTuple):
    """What the rules leave a variable. Each entry is one number, or one for each point."""

    low: Any
    high: Any
    #: Values are `origin` plus a multiple of `step`, unless that is 0.
    origin: Any = 0.0
    step: Any = 0.0
    #: For the levels that are not open to every point: where they are.
    allowed: Mapping[int, Any] = {}


class Declaration(abc.ABC):
    """The base of all variables."""

    name: str
    when: str | None
    optional: bool

    #: Whether the values are numbers, and not levels.
    is_numeric: ClassVar[bool]
    #: Whether the values are whole, so that they can be listed.
    is_whole: ClassVar[bool]
    #: Whether one value can be less than another.
    is_ordered: ClassVar[bool]

    @property
    @abc.abstractmethod
    def bounds(self) -> tuple[float | str, float | str]:
        """The least and the greatest value, as numbers or formulas."""

    @property
    @abc.abstractmethod
    def typical(self) -> float | None:
        """The value at which an unknown cell stands, if `unknown` names one."""

    @abc.abstractmethod
    def limits(self, strict: bool) -> tuple[float, float]:
        """Return the least and the greatest valid value, whatever the parents are."""

    def tightened(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Return the least and the greatest value between bounds that formulas gave."""
        return low, high

    @abc.abstractmethod
    def read(self, column: Column, unseen: Unseen | None) -> Floats:
        """Return a column's values, or `UNREADABLE`. New labels go into `unseen`, if it is given.

        The result may be a view of the caller's table.
        """

    @abc.abstractmethod
    def cells(self, values: Floats, unseen: Unseen) -> NDArray[Any]:
        """Return values as a new column of cells, which `read` takes back."""

    @abc.abstractmethod
    def cell(self, value: float, unseen: Unseen) -> Any:
        """Return a value that is not empty as a Python object."""

    @abc.abstractmethod
    def are_coordinates(self, coordinates: Floats, strict: bool) -> Mask:
        """Say which of some numbers, written by other code, stand for a value."""

    @abc.abstractmethod
    def as_set(self, low: Floats, high: Floats, excludable: bool) -> NumericSet | LevelSet:
        """Return the set of the values in some disjoint, increasing ranges."""

    @abc.abstractmethod
    def fallback_range(self) -> tuple[float, float]:
        """Return a range to give a scale to a variable that is never included."""

    @abc.abstractmethod
    def draw(self, room: Room, count: int, random: np.random.Generator) -> Floats:
        """Return a random value for each of `count` points, or NaN where there is no room."""

    @abc.abstractmethod
    def describe(self) -> str:
        """Return the values, for a table of the domain."""

    @abc.abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return the constructor's arguments as data that is valid JSON."""

    @classmethod
    def from_json(cls, arguments: dict[str, Any]) -> Self:
        """Return the variable that `to_json` describes."""
        return cls(**arguments)

    def arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments, without those left at their defaults."""
        declared: Any = self
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(declared)
            if getattr(self, field.name) != field.default
        }

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some arguments changed."""
        return type(self)(**{**self.arguments(), **changes})

    def _comparable_arguments(self) -> dict[str, Any]:
        return self.arguments()

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return type(self).__name__, *self._comparable_arguments().items()

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, Declaration) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        parts = [
            source(value) if key in _POSITIONAL else f"{key}={source(value)}"
            for key, value in self.arguments().items()
        ]
        return f"{type(self).__name__}({', '.join(parts)})"

    def _refuse(self, reason: str) -> NoReturn:
        raise DomainError(f"{type(self).__name__} {brief(self.name)}: {reason}") from None

    def _set(self, attribute: str, value: object) -> None:
        object.__setattr__(self, attribute, value)

    def _check_shared(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            self._refuse("the name must be a string, and not empty.")
        self._set("name", plain(self.name))
        self._check_flag("optional")
        if self.when is not None:
            self._set("when", self._formula("when", self.when))

    def _check_flag(self, attribute: str) -> None:
        flag = plain(getattr(self, attribute))
        if type(flag) is not bool:
            self._refuse(f"{attribute} must be True or False, got {brief(flag)}.")
        self._set(attribute, flag)

    def _formula(self, purpose: str, text: object) -> str:
        if not isinstance(text, str):
            self._refuse(f"{purpose} must be a formula in a string, got {brief(text)}.")
        try:
            parse(text)
        except DomainError as error:
            self._refuse(f"{purpose}={brief(text)}: {error}")
        return str(text)


def source(value: Any, *, is_level: bool = False) -> str:
    """Return Python source for an argument. A tuple is shown as a list, unless it is a level."""
    if isinstance(value, tuple) and not is_level:
        return f"[{', '.join(source(item, is_level=True) for item in value)}]"
    return f"float('{value}')" if value in (math.inf, -math.inf) else repr(value)
