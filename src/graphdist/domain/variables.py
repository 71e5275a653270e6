"""The four types of variable, as immutable values that check their own declaration."""

import dataclasses
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NoReturn, Self

import numpy as np

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import (
    MAX_MAGNITUDE,
    Level,
    LevelIndex,
    is_level,
    level_key,
    plain,
)
from graphdist.domain.formulas.parsing import parse

MAX_LEVELS = 1_000_000
MAX_MATRIX_LEVELS = 1_000  # Checking the triangle inequality takes cubic time.

Closed = Literal["both", "left", "right", "neither"]


class _Declaration:
    """Value semantics and checks that all variables share."""

    name: str
    when: str | None
    optional: bool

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

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        arguments = self.arguments()
        if "levels" in arguments:
            arguments["levels"] = tuple(map(level_key, arguments["levels"]))
        if "allowed" in arguments:
            arguments["allowed"] = arguments["allowed"].by_code
        return type(self).__name__, *arguments.items()

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, _Declaration) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        positional = ("name", "low", "high", "levels")
        parts = (
            _source(value) if key in positional else f"{key}={_source(value)}"
            for key, value in self.arguments().items()
        )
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


def _source(value: Any) -> str:
    """Return Python source for an argument."""
    if isinstance(value, _Allowed):
        if len(dict(value.pairs)) < len(value):  # A dict cannot hold both 1 and True.
            return _source(value.pairs)
        return "{" + ", ".join(f"{_source(level)}: {rule!r}" for level, rule in value.pairs) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_source, value))}]"
    return f"float('{value}')" if value in (math.inf, -math.inf) else repr(value)


class _Numeric(_Declaration):
    low: float | str
    high: float | str
    log: bool

    def _check_bounds(self, *, whole: bool, closed: str) -> None:
        self._check_shared()
        self._check_flag("log")
        for side in ("low", "high"):
            bound = plain(getattr(self, side))
            if isinstance(bound, str):
                tree = parse(self._formula(side, bound)).tree
                if tree.op == "literal" and type(tree.data) in (int, float):
                    bound = tree.data
            if not isinstance(bound, str):
                bound = self._number(side, bound, whole)
            self._set(side, bound)
        low = -math.inf if isinstance(self.low, str) else self.low
        high = math.inf if isinstance(self.high, str) else self.high
        if low > high or (low == high and (closed != "both" or math.isinf(low))):
            self._refuse(f"no value lies between low={self.low!r} and high={self.high!r}.")
        if self.log and (high <= 0 or (low <= 0 and not isinstance(self.low, str))):
            self._refuse(f"log=True needs positive bounds, got {self.low!r} and {self.high!r}.")
        self._check_log_range(low, high)

    def _check_log_range(self, low: float, high: float) -> None:
        if self.log and 0 < low < high < low * (1 + 1e-7):
            self._refuse(
                f"{low!r} and {high!r} are too close for their logarithms to tell values apart. "
                "Use log=False, which gives the same scale on so narrow a range."
            )

    def _number(self, side: str, bound: object, whole: bool) -> float:
        if isinstance(bound, bool) or not isinstance(bound, int | float):
            given = brief(getattr(self, side))
            self._refuse(f"{side} must be a number or a formula, got {given}.")
        if abs(bound) == math.inf:
            return bound
        if abs(bound) > MAX_MAGNITUDE:
            self._refuse(f"{side} is beyond {MAX_MAGNITUDE}; for no bound, use infinity.")
        if whole and bound != int(bound):
            self._refuse(f"{side} must be a whole number, got {bound}.")
        return int(bound) if whole else bound


@dataclass(frozen=True, eq=False, repr=False)
class Real(_Numeric):
    """A continuous variable.

    Parameters
    ----------
    name : str
    low, high : float or str
        The bounds: numbers, which may be infinite, or formulas of other variables.
    log : bool
        Compare and sample the values by their logarithms.
    closed : {"both", "left", "right", "neither"}
        Which bounds are values themselves.
    when : str, optional
        A formula that says when the variable is included. By default it always is.
    optional : bool
        Let an included cell be empty; it then counts as excluded.

    Examples
    --------
    >>> Real("decay", 1e-5, 1, log=True, when="optimizer == 'ASGD'")
    Real('decay', 1e-05, 1, log=True, when="optimizer == 'ASGD'")
    """

    name: str
    low: float | str
    high: float | str
    _: KW_ONLY
    log: bool = False
    closed: Closed = "both"
    when: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        if self.closed not in ("both", "left", "right", "neither"):
            self._refuse(
                f"closed must be 'both', 'left', 'right' or 'neither', got {brief(self.closed)}."
            )
        self._check_bounds(whole=False, closed=self.closed)


@dataclass(frozen=True, eq=False, repr=False)
class Integer(_Numeric):
    """A variable of whole numbers, from `low` to `high` inclusive.

    Parameters
    ----------
    name, low, high, log, when, optional
        As for `Real`.

    Examples
    --------
    >>> Integer("layers", 1, "2 if optimizer == 'ASGD' else 3").low
    1
    """

    name: str
    low: float | str
    high: float | str
    _: KW_ONLY
    log: bool = False
    when: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        self._check_bounds(whole=True, closed="both")


class _Allowed(Mapping[Level, str]):
    """A read-only mapping from level to formula, in which 1 and True are different keys."""

    def __init__(self, levels: Sequence[Level], by_code: Mapping[int, str]) -> None:
        self.by_code = tuple(sorted(by_code.items()))
        self.pairs = tuple((levels[code], rule) for code, rule in self.by_code)
        self._rules: dict[Hashable, str] = {level_key(level): rule for level, rule in self.pairs}

    def __getitem__(self, level: Level) -> str:
        return self._rules[level_key(level)]

    def __iter__(self) -> Iterator[Level]:
        return (level for level, _ in self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __repr__(self) -> str:
        return _source(self)


class _Discrete(_Declaration):
    levels: Sequence[Level]
    allowed: Mapping[Any, str] | None

    @cached_property
    def index(self) -> LevelIndex:
        """Finds the position of the level that a cell means."""
        return LevelIndex(self.levels)

    @property
    def allowed_by_code(self) -> tuple[tuple[int, str], ...]:
        """The position and the formula of each level in `allowed`."""
        return self.allowed.by_code if isinstance(self.allowed, _Allowed) else ()

    def _check_levels(self) -> None:
        self._check_shared()
        given: Any = self.levels
        if isinstance(given, str | bytes | Mapping | set | frozenset) or not isinstance(
            given, Iterable
        ):
            self._refuse(f"levels must be a list, in a fixed order; got {brief(given)}.")
        cells = list(islice(given, MAX_LEVELS + 1))
        if not 1 <= len(cells) <= MAX_LEVELS:
            self._refuse(f"there must be at least 1 level, and the limit is {MAX_LEVELS}.")
        self._set("levels", tuple(map(plain, cells)))
        for cell, level in zip(cells, self.levels, strict=True):
            if not is_level(level) or (level is None and cell is not None):
                self._refuse(f"a level must be a str, int, float, bool or None, got {brief(cell)}.")
        for code, level in enumerate(self.levels):
            if self.index.exact[level_key(level)] != code:
                self._refuse(f"the level {brief(level)} is listed twice.")
        if self.allowed is not None:
            self._set("allowed", self._checked_allowed(self.allowed) or None)

    def _checked_allowed(self, given: Any) -> _Allowed:
        pairs = given.items() if isinstance(given, Mapping) else given
        if not isinstance(pairs, list | tuple | Set) or not all(
            isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
        ):
            self._refuse(f"allowed must map levels to formulas, got {brief(given)}.")
        by_code = {}
        for level, rule in pairs:
            code = self.index.find(plain(level))
            if code is None:
                hint = suggestion(level, self.levels)
                self._refuse(f"allowed names {brief(level)}, which is not a level.{hint}")
            if code in by_code:
                self._refuse(f"allowed names {brief(level)} twice.")
            by_code[code] = self._formula(f"allowed[{brief(level)}]", rule)
        return _Allowed(self.levels, by_code)


@dataclass(frozen=True, eq=False, repr=False)
class Ordinal(_Discrete):
    """A variable of ordered levels, compared by rank.

    Parameters
    ----------
    name : str
    levels : sequence of str, int, float, bool or None
        From the lowest to the highest.
    allowed : dict, optional
        For a level that only some parents admit, the formula that admits it.
    when, optional
        As for `Real`.

    Examples
    --------
    >>> Ordinal("size", ["S", "M", "L"], allowed={"L": "budget > 10"}).levels
    ('S', 'M', 'L')
    """

    name: str
    levels: Sequence[Level]
    _: KW_ONLY
    allowed: Mapping[Any, str] | None = None
    when: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        self._check_levels()


@dataclass(frozen=True, eq=False, repr=False)
class Categorical(_Discrete):
    """A variable of unordered levels.

    Parameters
    ----------
    name : str
    levels : sequence of str, int, float, bool or None
    distances : square matrix, optional
        The distance between each two levels; it must be a metric. By default all are 1.
    allowed, when, optional
        As for `Ordinal`.

    Examples
    --------
    >>> Categorical("activation", ["ReLU", "Tanh"], distances=[[0, 2], [2, 0]]).distances
    ((0.0, 2.0), (2.0, 0.0))
    """

    name: str
    levels: Sequence[Level]
    _: KW_ONLY
    distances: Sequence[Sequence[float]] | None = None
    allowed: Mapping[Any, str] | None = None
    when: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        self._check_levels()
        if self.distances is not None:
            self._check_distances()

    def _check_distances(self) -> None:
        count = len(self.levels)
        if count > MAX_MATRIX_LEVELS:
            self._refuse(f"with distances, the limit is {MAX_MATRIX_LEVELS} levels.")
        try:
            matrix = np.array(self.distances, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            self._refuse(f"distances must be a {count} x {count} matrix of numbers.")
        if matrix.shape != (count, count):
            self._refuse(f"distances must be {count} x {count}, got shape {matrix.shape}.")

        def require(holds: Any, rule: str) -> None:
            if not holds.all():
                i, j = np.argwhere(~holds)[0]
                pair = f"d({brief(self.levels[i])}, {brief(self.levels[j])})"
                self._refuse(f"distances is not a metric: {pair} is {matrix[i, j]}, but {rule}.")

        diagonal = np.eye(count, dtype=bool)
        slack = 1 + 1e-13  # A computed matrix is a metric only up to rounding.
        require(np.abs(matrix) <= MAX_MAGNITUDE, "it must be finite")
        require(~diagonal | (matrix == 0), "the diagonal must be 0")
        require(diagonal | (matrix > 0), "different levels must be at a positive distance")
        require(matrix <= matrix.T * slack, "the matrix must be symmetric")
        matrix = np.maximum(matrix, matrix.T)
        widened = matrix * slack
        for via, level in enumerate(self.levels):
            require(
                matrix <= widened[via, :, None] + widened[via],
                f"the way through {brief(level)} is shorter, against the triangle inequality",
            )
        self._set("distances", tuple(map(tuple, matrix.tolist())))


Variable = Real | Integer | Ordinal | Categorical
