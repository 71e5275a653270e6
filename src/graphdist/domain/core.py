"""Domain: the variables of a problem and the rules between them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Indices
from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.storage import FilePath, load_json, save_json
from graphdist._runtime.wording import brief
from graphdist._tables.cells import EXC
from graphdist.domain import display, encoding, serialization
from graphdist.domain.graph import Role, RoleGraph
from graphdist.domain.points import Points
from graphdist.domain.reports import Report, Violation
from graphdist.domain.restricted import restricted_set
from graphdist.domain.sampling import sample_values
from graphdist.domain.shortcut import Shortcut
from graphdist.domain.universal import UniversalSets
from graphdist.domain.validation import Validator
from graphdist.domain.variables import Variable

MAX_VARIABLES = 100_000


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Domain:
    """A set of points that need not share the same variables.

    Parameters
    ----------
    variables : iterable of Real, Integer, Ordinal or Categorical
        In any order, which becomes the order of the columns.
    forbidden : iterable of str
        Formulas that no point may satisfy.
    imputed : bool
        Ignore what stands in an excluded cell, instead of refusing it.
    strict : bool
        With False, bounds only set the scale, new values and unseen levels are accepted, and
        the cells decide inclusion: an empty one is excluded, and a filled one included.

    Examples
    --------
    >>> from graphdist.domain import Categorical, Integer
    >>> domain = Domain([
    ...     Categorical("model", ["linear", "tree"]),
    ...     Integer("depth", 1, 8, when="model == 'tree'"),
    ... ])
    >>> domain.roles
    {'model': 'meta', 'depth': 'decreed'}
    >>> domain.extend({"model": "linear"})
    {'model': 'linear', 'depth': EXC}
    >>> print(domain.universal_set("depth"))
    {1, ..., 8} or {EXC}
    >>> print(domain.check([{"model": "tree", "depth": 9}])[0])
    row 0: 'depth' is 9, but it must be in {1, ..., 8}.
    """

    variables: tuple[Variable, ...]
    forbidden: tuple[str, ...]
    imputed: bool
    strict: bool

    def __init__(
        self,
        variables: Iterable[Variable],
        *,
        forbidden: Iterable[str] = (),
        imputed: bool = False,
        strict: bool = True,
    ) -> None:
        if isinstance(forbidden, str):
            forbidden = [forbidden]
        for name, flag in (("imputed", imputed), ("strict", strict)):
            if not isinstance(flag, bool | np.bool_):
                raise DomainError(f"{name} must be True or False, got {brief(flag)}.")
        self.__dict__.update(
            variables=_items(
                "variables", variables, Variable, "Real, Integer, Ordinal or Categorical"
            ),
            forbidden=tuple(map(str, _items("forbidden", forbidden, str, "formulas"))),
            imputed=bool(imputed),
            strict=bool(strict),
        )
        if not self.variables:
            raise DomainError("A domain needs at least one variable.")
        self._graph  # noqa: B018 - Building it finds unknown names, misspelt levels and cycles.
        for column in self._graph.log_columns.tolist():
            variable: Any = self.variables[column]
            if isinstance(variable.low, str) or isinstance(variable.high, str):
                universal = self._universal_sets[column]
                variable._check_log_range(universal.low, universal.high)

    @cached_property
    def _graph(self) -> RoleGraph:
        return RoleGraph(self.variables, self.forbidden)

    @cached_property
    def _validator(self) -> Validator:
        # Only a finite diameter caps the difference to a value that has no logarithm.
        any_sign = [
            column
            for column in self._graph.log_columns.tolist()
            if not self.strict and self._universal_sets[column].high < math.inf
        ]
        return Validator(self._graph, imputed=self.imputed, strict=self.strict, any_sign=any_sign)

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self._validator)

    @cached_property
    def _universal_sets(self) -> list[Any]:
        return UniversalSets(self._graph, self.strict).sets

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return self._graph.roles()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the variables, in column order."""
        return tuple(self._graph.positions)

    @property
    def roles(self) -> dict[str, Role]:
        """Each variable's role: "meta", "meta-decreed", "decreed" or "neutral"."""
        return self._roles.copy()

    def parents(self, name: str) -> tuple[str, ...]:
        """Return the variables that this one's formulas name, in column order."""
        return self._graph.names(self._graph.parents[self._graph.position(name)])

    def ancestors(self, name: str) -> tuple[str, ...]:
        """Return a variable's parents, their parents and so on, in column order."""
        return self._graph.names(self._graph.ancestors(self._graph.position(name)))

    def universal_set(self, name: str) -> Any:
        """Return all that a variable can be, as a `NumericSet` or a `LevelSet`.

        The set is never too small, and is exact where the discrete ancestors can be listed.
        """
        return self._universal_sets[self._graph.position(name)]

    def restricted_set(self, name: str, point: Mapping[str, Any]) -> Any:
        """Return what a variable can be at a point, of which only its parents are needed."""
        column = self._graph.position(name)
        return restricted_set(self._validator, column, self._read_one(point), self.universal_set)

    def extend(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """Return a valid point with every variable, and `EXC` for those that it excludes."""
        return encoding.to_extended(self._graph, self._validated(self._read_one(point)))

    def reduce(self, extended: Mapping[str, Any]) -> dict[str, Any]:
        """Return a valid point with only its included variables: the inverse of `extend`."""
        return {name: value for name, value in self.extend(extended).items() if value is not EXC}

    def encode(self, table: Any) -> Points:
        """Return a table as `Points`, or raise `InvalidPointError` at its first violation.

        Parameters
        ----------
        table : table
            A pandas, polars or Arrow table, a dict of columns, a list of dicts, one dict, a 2-D
            array in column order, or `Points` of this domain, which are returned as they are.
            Those of a domain that differs only in its categories' `distances` are taken too.
        """
        if isinstance(table, Points):
            if table.domain == self:
                return table
            if table.domain._encoding_key != self._encoding_key:
                raise InvalidPointError(
                    "These Points belong to another domain. To validate them against this one, "
                    "pass points.domain.decode(points)."
                )
            return Points(self, table.coordinates, table._raw_logs, table._unseen)
        values, unseen, _ = self._validated(encoding.read_table(self, self._graph, table))
        return encoding.to_points(self, self._graph, values, unseen)

    def decode(self, points: Points) -> dict[str, NDArray[Any]]:
        """Return points as a dict of columns, which `pandas.DataFrame` and `encode` take.

        An excluded number is NaN. An excluded level is None, or `EXC` where None is a level.
        """
        return encoding.to_columns(self._graph, self.encode(points))

    def from_coordinates(self, array: Any) -> Points:
        """Return `Points` from a copy of an array in the form of `Points.coordinates`, if valid."""
        given = encoding.as_coordinates(self._graph, array)
        reading = self._validated(encoding.read_coordinates(self._graph, given, self.strict))
        return encoding.to_points(self, self._graph, reading.values, {}, given)

    def check(self, table: Any) -> list[Violation]:
        """Return every violation in a table, by row. A table that cannot be read still raises."""
        if isinstance(table, Points):
            self.encode(table)
            return []
        report = self._report(encoding.read_table(self, self._graph, table))
        return report.violations() if report else []

    def sample(self, n: int, seed: "int | np.random.Generator | None" = None) -> Points:
        """Return `n` random points, each variable uniform on its restricted set.

        A variable with ``log=True`` is uniform in its logarithm, and an optional one is empty
        half of the time. A point that is forbidden is drawn again.
        """
        if not isinstance(n, int | np.integer):
            raise TypeError(f"n must be an integer, got {brief(n)}.")
        if n < 0:
            raise ValueError(f"n must not be negative, got {n}.")
        values = sample_values(self._graph, int(n), np.random.default_rng(seed))
        return encoding.to_points(self, self._graph, values, {})

    def subproblems(self, table: Any) -> Indices:
        """Return a label per row, shared by the rows that include the same variables.

        The labels count from 0, in order of first appearance in this table.
        """
        return encoding.pattern_labels(self.encode(table).coordinates)

    def replace(self, **changes: Any) -> "Domain":
        """Return a copy with some arguments changed, as in ``domain.replace(strict=False)``."""
        return Domain(**{"variables": self.variables, **self._options(), **changes})

    def to_dict(self) -> dict[str, Any]:
        """Return the domain as data that is valid JSON."""
        return {
            "variables": list(map(serialization.variable_to_dict, self.variables)),
            **self._options(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Domain":
        """Return the domain that `to_dict` describes."""
        keys = ("variables", "forbidden", "imputed", "strict")
        serialization.check_keys("The domain", data, keys, keys[:1])
        entries = _items("variables", data["variables"], object, "objects")
        variables = [
            serialization.variable_from_dict(entry, at) for at, entry in enumerate(entries)
        ]
        return cls(variables, **{key: data[key] for key in keys[1:] if key in data})

    def save(self, path: FilePath) -> None:
        """Write the domain, atomically, as JSON that a person can edit."""
        save_json(path, "domain", self.to_dict())

    @classmethod
    def load(cls, path: FilePath) -> "Domain":
        """Read a domain from its JSON file, or raise `DomainError`."""
        try:
            data = load_json(path, "domain")
        except ValueError as error:
            raise DomainError(str(error)) from None
        try:
            return cls.from_dict(data)
        except DomainError as error:
            raise DomainError(f"{path}: {error}") from None

    def _options(self) -> dict[str, Any]:
        options = {"forbidden": [*self.forbidden], "imputed": self.imputed, "strict": self.strict}
        defaults = {"forbidden": [], "imputed": False, "strict": True}
        return {name: value for name, value in options.items() if value != defaults[name]}

    def _read_one(self, point: Any) -> encoding.Reading:
        reading = encoding.read_table(self, self._graph, point)
        if reading.values.shape[1] != 1:
            raise InvalidPointError(f"Expected one point, got {reading.values.shape[1]}.")
        return reading

    def _report(self, reading: encoding.Reading) -> Report | None:
        if reading.values.shape[1] == 1 and self._shortcut.passes(reading.values[:, 0]):
            return None
        faults = self._validator.faults(reading.values)
        return None if faults is None else Report(self._graph, reading.values, faults, reading.cell)

    def _validated(self, reading: encoding.Reading) -> encoding.Reading:
        if report := self._report(reading):
            raise report.error()
        return reading

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self._graph.position(name)]

    def __contains__(self, item: object) -> bool:
        return item in self._graph.positions if isinstance(item, str) else item in self.variables

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return tuple(v._key for v in self.variables), self.forbidden, self.imputed, self.strict

    @cached_property
    def _encoding_key(self) -> tuple[Any, ...]:
        """All that decides which points are valid and how they are encoded."""
        keys = ([part for part in v._key if part[0] != "distances"] for v in self.variables)
        return tuple(keys), *self._key[1:]

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Domain):
            return NotImplemented
        if self is other or self._key is other._key:
            return True
        equal = self._hash == other._hash and self._key == other._key
        if equal:  # Share the key, so that the next comparison is by identity.
            other.__dict__["_key"] = self._key
        return equal

    def __getstate__(self) -> dict[str, Any]:
        # Leave the caches behind: the hash of a string differs between processes.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        variables = "".join(f"    {variable!r},\n" for variable in self.variables)
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"Domain([\n{variables}]{options})"

    def __str__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def _items(name: str, given: Any, kind: Any, described: str) -> tuple[Any, ...]:
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        raise DomainError(f"{name} must be a list of {described}, got {brief(given)}.")
    items = tuple(islice(given, MAX_VARIABLES + 1))
    if len(items) > MAX_VARIABLES:
        raise DomainError(f"{name} has more entries than the limit, {MAX_VARIABLES}.")
    for item in items:
        if not isinstance(item, kind):
            raise DomainError(f"{name} must be a list of {described}, but holds {brief(item)}.")
    return items
