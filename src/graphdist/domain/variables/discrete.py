"""`Ordinal` and `Categorical`: variables of listed levels."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import EXC, MAX_MAGNITUDE, plain
from graphdist._tables.columns import Column
from graphdist._tables.levels import FIRST_UNSEEN_CODE, Level, LevelIndex, is_level, level_key
from graphdist.domain.sets import Closed, LevelSet
from graphdist.domain.variables.declaration import Declaration, Room, Unseen, source

MAX_LEVELS = 1_000_000
MAX_MATRIX_LEVELS = 1_000  # Checking the triangle inequality takes cubic time.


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
        pairs = [(source(level, is_level=True), repr(rule)) for level, rule in self.pairs]
        if len(dict(self.pairs)) < len(self):  # A dict cannot hold both 1 and True.
            return "[" + ", ".join(f"[{level}, {rule}]" for level, rule in pairs) + "]"
        return "{" + ", ".join(f"{level}: {rule}" for level, rule in pairs) + "}"


class _Discrete(Declaration):
    is_numeric: ClassVar[bool] = False
    is_whole: ClassVar[bool] = True
    log: ClassVar[bool] = False
    step: ClassVar[None] = None
    closed: ClassVar[Closed] = "both"
    open_ends: ClassVar[tuple[bool, bool]] = (False, False)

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

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, len(self.levels) - 1

    @property
    def blank(self) -> Any:
        """What stands for an empty cell. None would be read back as the level, where it is one."""
        return EXC if None in self.index.exact else None

    def limits(self, strict: bool) -> tuple[float, float]:
        return 0.0, MAX_MAGNITUDE

    def read(self, column: Column, unseen: Unseen | None) -> Floats:
        labels = column.factorize()
        read = self.index.read
        null = self.index.exact.get(None, math.nan)
        by_label = np.array([*[read(label, unseen) for label in labels.labels], null], np.float64)
        values = by_label.take(labels.codes, mode="wrap")  # The code of a null is -1.
        if labels.mask is not None and not math.isnan(null):
            values[labels.mask] = math.nan
        return values

    def cells(self, values: Floats, unseen: Unseen) -> NDArray[Any]:
        choices = np.fromiter([*self.levels, self.blank], dtype=object)
        cells = choices[np.fmin(values, len(self.levels)).astype(np.intp)]
        for row in np.flatnonzero(values >= FIRST_UNSEEN_CODE):
            cells[row] = self.cell(values[row], unseen)
        return cells

    def cell(self, value: float, unseen: Unseen) -> Any:
        if value < FIRST_UNSEEN_CODE:
            return self.levels[int(value)]
        if value not in unseen:
            raise InvalidPointError(
                f"{self.name!r} holds an unseen level that came as a coordinate, "
                "without its label.",
                column=self.name,
            )
        return unseen[value]

    def are_coordinates(self, coordinates: Floats, strict: bool) -> Mask:
        listed: Mask = (coordinates >= 0) & (coordinates < len(self.levels))
        listed &= coordinates == np.floor(coordinates)
        if strict:
            return listed
        return listed | ((coordinates >= FIRST_UNSEEN_CODE) & (coordinates < 2 * FIRST_UNSEEN_CODE))

    def as_set(self, low: Floats, high: Floats, excludable: bool) -> LevelSet:
        levels: list[Level] = []
        for first, last in zip(low, high, strict=True):
            levels += self.levels[int(first) : int(last) + 1]
        return LevelSet(tuple(levels), excludable)

    def fallback_range(self) -> tuple[float, float]:
        return self.bounds

    def draw(self, room: Room, count: int, random: np.random.Generator) -> Floats:
        """Number the levels that are open to each point, and pick one of the numbers."""
        codes = np.arange(len(self.levels), dtype=np.float64)
        is_free = (codes >= room.low) & (codes <= room.high)
        conditional = {code: where for code, where in room.allowed.items() if is_free[code]}
        is_free[list(conditional)] = False
        free = codes[is_free]
        choices = len(free) + sum(conditional.values(), np.zeros(count, dtype=np.intp))
        pick = (random.random(count) * choices).astype(np.intp)
        values = np.append(free, np.nan)[np.minimum(pick, len(free))]
        pick -= len(free)
        for code, where in conditional.items():
            values[where & (pick == 0)] = code
            pick -= where
        return values

    def describe(self) -> str:
        rules = [f"{self.levels[code]!r} if {rule}" for code, rule in self.allowed_by_code]
        return "; ".join([str(LevelSet(tuple(self.levels))), *rules])

    def to_json(self) -> dict[str, Any]:
        arguments = self.arguments()
        arguments["levels"] = [level_to_json(level) for level in self.levels]
        if "unknown" in arguments:
            arguments["unknown"] = level_to_json(arguments["unknown"])
        if self.allowed is not None:
            pairs = [[level_to_json(level), rule] for level, rule in self.allowed.items()]
            # The keys of a JSON object are all text.
            all_text = all(isinstance(level, str) for level in self.allowed)
            arguments["allowed"] = dict(pairs) if all_text else pairs
        return arguments

    @classmethod
    def from_json(cls, arguments: dict[str, Any]) -> Self:
        return cls(**{key: level_from_json(value) for key, value in arguments.items()})

    def _comparable_arguments(self) -> dict[str, Any]:
        arguments = self.arguments()
        arguments["levels"] = tuple(map(level_key, self.levels))
        if self.allowed is not None:
            arguments["allowed"] = self.allowed_by_code
        return arguments

    def _check_levels(self) -> None:
        self._check_shared()
        given: Any = self.levels
        is_unordered = isinstance(given, Mapping | set | frozenset)
        if is_unordered or isinstance(given, str | bytes) or not isinstance(given, Iterable):
            self._refuse(f"levels must be a list, in a fixed order; got {brief(given)}.")
        cells = list(islice(given, MAX_LEVELS + 1))
        if not 1 <= len(cells) <= MAX_LEVELS:
            self._refuse(f"there must be at least 1 level, and the limit is {MAX_LEVELS}.")
        self._set("levels", tuple(map(plain, cells)))
        for cell, level in zip(cells, self.levels, strict=True):
            if not is_level(level) or (level is None and cell is not None):
                self._refuse(
                    "a level must be a str, int, float, bool or None, or a tuple of those; "
                    f"got {brief(cell)}."
                )
        for code, level in enumerate(self.levels):
            if self.index.exact[level_key(level)] != code:
                self._refuse(f"the level {brief(level)} is listed twice.")
        if self.allowed is not None:
            self._set("allowed", self._checked_allowed(self.allowed) or None)

    def _checked_allowed(self, given: Any) -> _Allowed:
        pairs = given.items() if isinstance(given, Mapping) else given
        if not isinstance(pairs, list | tuple | Set) or not all(map(_is_pair, pairs)):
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


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2


def level_to_json(level: Any) -> Any:
    """Return a level as JSON holds it, which has no infinity and no tuple."""
    if isinstance(level, tuple):
        return [level_to_json(item) for item in level]
    return {"number": str(level)} if level in (math.inf, -math.inf) else level


def level_from_json(data: Any) -> Any:
    """Return data with the levels in it as `level_to_json` got them, but with lists for tuples."""
    if isinstance(data, list):
        return [level_from_json(item) for item in data]
    is_infinite = isinstance(data, dict) and data in ({"number": "inf"}, {"number": "-inf"})
    return float(data["number"]) if is_infinite else data


@dataclass(frozen=True, eq=False, repr=False)
class Ordinal(_Discrete):
    """A variable of ordered levels, compared by rank.

    Parameters
    ----------
    name : str
    levels : sequence of str, int, float, bool, None or tuples of those
        From the lowest to the highest.
    allowed : dict, optional
        For a level that only some parents admit, the formula that admits it.
    when, optional
        As for `Real`.
    unknown : level, optional
        The typical level. An empty cell that `when` does not explain is then unknown, and stands
        near this level.

    Examples
    --------
    >>> Ordinal("size", ["S", "M", "L"], allowed={"L": "budget > 10"}).levels
    ('S', 'M', 'L')
    """

    is_ordered: ClassVar[bool] = True

    name: str
    levels: Sequence[Level]
    _: KW_ONLY
    allowed: Mapping[Any, str] | None = None
    when: str | None = None
    optional: bool = False
    unknown: Level = None

    def __post_init__(self) -> None:
        self._check_levels()
        if self.unknown is not None:
            code = self.index.find(plain(self.unknown))
            if code is None or self.levels[code] is None:
                self._refuse(f"unknown must be the typical level, got {brief(self.unknown)}.")
            self._set("unknown", self.levels[code])

    @property
    def typical(self) -> float | None:
        return None if self.unknown is None else float(self.index.exact[level_key(self.unknown)])


@dataclass(frozen=True, eq=False, repr=False)
class Categorical(_Discrete):
    """A variable of unordered levels.

    Parameters
    ----------
    name : str
    levels : sequence of str, int, float, bool, None or tuples of those
    distances : square matrix, optional
        The distance between each two levels; it must be a metric. By default all are 1.
    allowed, when, optional
        As for `Ordinal`.
    unknown : True, optional
        An empty cell that `when` does not explain is unknown, and equally far from every level.

    Examples
    --------
    >>> Categorical("activation", ["ReLU", "Tanh"], distances=[[0, 2], [2, 0]]).distances
    ((0.0, 2.0), (2.0, 0.0))
    """

    is_ordered: ClassVar[bool] = False

    name: str
    levels: Sequence[Level]
    _: KW_ONLY
    distances: Sequence[Sequence[float]] | None = None
    allowed: Mapping[Any, str] | None = None
    when: str | None = None
    optional: bool = False
    unknown: bool | None = None

    def __post_init__(self) -> None:
        self._check_levels()
        if self.distances is not None:
            self._check_distances()
        if self.unknown is not None:
            self._check_flag("unknown")
            self._set("unknown", self.unknown or None)

    @property
    def typical(self) -> None:
        return None

    def describe(self) -> str:
        text = super().describe()
        return text if self.distances is None else f"{text}; with distances"

    def to_json(self) -> dict[str, Any]:
        arguments = super().to_json()
        if self.distances is not None:
            arguments["distances"] = [list(row) for row in self.distances]
        return arguments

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
