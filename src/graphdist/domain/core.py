"""Domain: the variables of a problem and the rules between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.storage import FilePath, load_json, save_json
from graphdist._runtime.wording import brief
from graphdist._tables.cells import EXC
from graphdist._tables.structure import Fold
from graphdist._tables.table import Table
from graphdist.domain import decoding, display, serialization
from graphdist.domain.coordinates import Coordinates
from graphdist.domain.folding import Folding
from graphdist.domain.graph import Role, RoleGraph
from graphdist.domain.points import Points, pattern_labels
from graphdist.domain.reading import Reader, Reading
from graphdist.domain.reports import Report, Violation
from graphdist.domain.restricted import restricted_set
from graphdist.domain.sampling import Where, sample_values, where_test
from graphdist.domain.universal import UniversalSets
from graphdist.domain.validation import Validator
from graphdist.domain.variables import Variable

MAX_VARIABLES = 100_000

_DEFAULTS: dict[str, Any] = {"forbidden": [], "imputed": False, "strict": True, "folds": []}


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
        any cell may be empty or filled.
    folds : iterable of Fields, Items or NumberOrWord
        For columns of dicts, of lists, or of numbers beside keywords: how each unfolds into
        several variables. Inference makes these.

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
    folds: tuple[Fold, ...]

    def __init__(
        self,
        variables: Iterable[Variable],
        *,
        forbidden: Iterable[str] = (),
        imputed: bool = False,
        strict: bool = True,
        folds: Iterable[Fold] = (),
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
            folds=_items("folds", folds, Fold, "Fields, Items or NumberOrWord"),
        )
        if not self.variables:
            raise DomainError("A domain needs at least one variable.")
        self._graph  # noqa: B018 - Building it finds unknown names, misspelt levels and cycles.
        if self.folds:
            self._folding  # noqa: B018 - And this, the parts that are no variables.
        for column in self._graph.log_columns.tolist():
            variable: Any = self.variables[column]
            if any(isinstance(bound, str) for bound in variable.bounds):
                variable.check_log_range(*self._range_of(column))

    @cached_property
    def _graph(self) -> RoleGraph:
        return RoleGraph(self.variables, self.forbidden)

    @cached_property
    def _folding(self) -> Folding:
        return Folding(self.names, self.folds)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._graph, self._folding, self.strict)

    @cached_property
    def _coordinates(self) -> Coordinates:
        return Coordinates(self._graph, self.strict, self._range_of)

    @cached_property
    def _validator(self) -> Validator:
        any_sign = self._graph.log_columns[self._coordinates.floors[:, 0] > 0]
        return Validator(self._graph, imputed=self.imputed, strict=self.strict, any_sign=any_sign)

    @cached_property
    def _universal(self) -> UniversalSets:
        return UniversalSets(self._graph, self.strict)

    def _range_of(self, column: int) -> tuple[float, float]:
        return self._universal.range_of(column)

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return self._graph.roles()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the variables, in column order."""
        return tuple(self._graph.positions)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table must have: `names`, unless some are folded."""
        return self._folding.columns

    def variables_of(self, column: str) -> tuple[str, ...]:
        """Return the names of the variables that a column, or a part of one, unfolds into."""
        if column not in self._folding.variables_of:
            self._graph.position(column)  # Raises the KeyError, with a suggestion.
        return self._folding.variables_of[column]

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
        return self._universal.sets[self._graph.position(name)]

    def restricted_set(self, name: str, point: Mapping[str, Any]) -> Any:
        """Return what a variable can be at a point, of which only its parents are needed."""
        column = self._graph.position(name)
        return restricted_set(self._validator, column, self._read_one(point), self._universal.sets)

    def extend(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """Return a valid point with every column: `EXC` if it is excluded, NaN if it is unknown."""
        values, unseen, _ = self._validated(self._read_one(point))
        cells = decoding.to_point(self.variables, self._folding, values[:, 0], unseen)
        unknown = self._graph.names(self._coordinates.unknown_columns(values))
        return decoding.with_unknown(cells, self._folding, set(unknown)) if unknown else cells

    def reduce(self, extended: Mapping[str, Any]) -> dict[str, Any]:
        """Return a valid point with only its filled cells: the inverse of `extend`."""
        values, unseen, _ = self._validated(self._read_one(extended))
        cells = decoding.to_point(self.variables, self._folding, values[:, 0], unseen)
        return {name: cell for name, cell in cells.items() if cell is not EXC}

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
        values, unseen, _ = self._validated(self._reader.read(table))
        return self._points(values, unseen)

    def decode(self, points: Points) -> dict[str, NDArray[Any]]:
        """Return points as a dict of columns, which `pandas.DataFrame` and `encode` take.

        An empty number is NaN. An empty level is None, or `EXC` where None is a level.
        """
        points = self.encode(points)
        values = self._coordinates.exact_values(points.coordinates.T, points._raw_logs.T)
        return decoding.to_columns(self.variables, self._folding, values, dict(points._unseen))

    def from_coordinates(self, array: Any) -> Points:
        """Return `Points` from a copy of an array in the form of `Points.coordinates`, if valid."""
        given = np.atleast_2d(np.ma.filled(np.ma.asarray(array, dtype=np.float64), np.nan))
        if given.ndim != 2 or given.shape[1] != len(self):
            raise InvalidPointError(
                f"Coordinates must have shape (n, {len(self)}), got {np.shape(array)}."
            )
        values = self._coordinates.to_values(np.asarray(given).T)
        self._validated(Reading(values, {}, lambda column, row: given[row, column]))
        return self._points(values, {})

    def check(self, table: Any) -> list[Violation]:
        """Return every violation in a table, by row. A table that cannot be read still raises."""
        if isinstance(table, Points):
            self.encode(table)
            return []
        report = self._report(self._reader.read(table))
        return report.violations() if report else []

    def sample(
        self, n: int, seed: "int | np.random.Generator | None" = None, *, where: Where = None
    ) -> Points:
        """Return `n` random points, each variable uniform on its restricted set.

        A variable with ``log=True`` is uniform in its logarithm, and an optional one is excluded
        half of the time. A point that is forbidden is drawn again.

        Parameters
        ----------
        n : int
        seed : int or Generator, optional
        where : str or dict, optional
            A formula that every point satisfies, or values by name to hold fixed.

        Examples
        --------
        >>> from graphdist.domain import Integer, Real
        >>> domain = Domain([Integer("layers", 1, 4), Real("rate", 0, 1)])
        >>> domain.reduce(domain.sample(1, where="layers > 3 and rate == 0.1"))
        {'layers': 4, 'rate': 0.1}
        """
        count = as_count(n, "n", least=0)
        test = where_test(self._reader, where)
        values = sample_values(self._graph, count, np.random.default_rng(seed), test)
        return self._points(values, {})

    def subproblems(self, table: Any) -> Indices:
        """Return a label per row, shared by the rows that include the same variables.

        The labels count from 0, in order of first appearance in this table.
        """
        return pattern_labels(self.encode(table).excluded)

    def replace(self, **changes: Any) -> "Domain":
        """Return a copy with some arguments changed, as in ``domain.replace(strict=False)``."""
        return Domain(**{"variables": self.variables, **self._options(), **changes})

    def to_dict(self) -> dict[str, Any]:
        """Return the domain as data that is valid JSON."""
        data = {"variables": list(map(serialization.variable_to_dict, self.variables))}
        data |= self._options()
        if self.folds:
            data["folds"] = list(map(serialization.fold_to_dict, self.folds))
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Domain":
        """Return the domain that `to_dict` describes."""
        serialization.check_keys("The domain", data, ["variables", *_DEFAULTS], ["variables"])
        arguments = dict(data)
        for key, read in (
            ("variables", serialization.variable_from_dict),
            ("folds", serialization.fold_from_dict),
        ):
            entries = _items(key, data.get(key, ()), object, "objects")
            arguments[key] = [read(entry, position) for position, entry in enumerate(entries)]
        return cls(**arguments)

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
        """Return the keyword arguments that are not at their defaults."""
        options = {
            "forbidden": list(self.forbidden),
            "imputed": self.imputed,
            "strict": self.strict,
            "folds": list(self.folds),
        }
        return {name: value for name, value in options.items() if value != _DEFAULTS[name]}

    def _read_one(self, point: Any) -> Reading:
        reading = self._reader.read(point)
        if reading.values.shape[1] != 1:
            raise InvalidPointError(f"Expected one point, got {reading.values.shape[1]}.")
        return reading

    def _report(self, reading: Reading) -> Report | None:
        faults = self._validator.faults(reading.values)
        return None if faults is None else Report(self._graph, reading.values, faults, reading.cell)

    def _validated(self, reading: Reading) -> Reading:
        if report := self._report(reading):
            raise report.error()
        return reading

    def _points(self, values: Floats, unseen: Mapping[float, Any]) -> Points:
        """Return valid values as `Points`, which take the array over."""
        raw_logs = self._coordinates.overwrite(values)
        return Points(self, values.T, raw_logs.T, unseen)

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
        variables = tuple(variable._key for variable in self.variables)
        return variables, self.forbidden, self.imputed, self.strict, self.folds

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
        return display.as_text(self._graph, self._notes())

    def _repr_html_(self) -> str:
        return display.as_html(self._graph, self._notes())

    def _notes(self) -> list[str]:
        notes = [f"forbidden: {formula}" for formula in self.forbidden]
        notes += [f"{fold.name} unfolds into {', '.join(fold.parts)}" for fold in self.folds]
        if self.imputed:
            notes.append("imputed=True: what stands in an excluded cell is ignored")
        if not self.strict:
            notes.append("strict=False: bounds only set the scale, and any cell may be empty")
        return notes


def open_for(domain: Domain, table: Any, names: Sequence[str]) -> Table:
    """Open a table as `Domain.encode` would, but with these names for columns that have none."""
    return domain._reader.open(table, names)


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
