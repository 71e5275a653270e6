"""The graph-structured distance."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from graphdist._engine.axes import axes_of
from graphdist._engine.parameters import (
    PerVariable,
    abbreviate,
    check_p,
    check_theta,
    check_weight,
    per_variable,
    to_json,
)
from graphdist._engine.terms import Term, weigh
from graphdist._kernels import Engine
from graphdist._runtime.arguments import as_flag, as_number
from graphdist._runtime.progress import progress_bar
from graphdist._runtime.results import Distances, result_array, result_type
from graphdist._runtime.storage import load_json, save_json
from graphdist._runtime.wording import Row
from graphdist.domain import Domain, InvalidPointError, Points

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from graphdist._engine.embedding import CtypesApi
    from graphdist._engine.native.export import Export

_OPTIONS = ("p", "weights", "theta", "normalize")


class Distance:
    """A metric on a domain: the p-norm of one term per variable.

    A variable's term is ``w * d`` where both points include it, 0 where neither does, and
    ``w * theta * D`` where just one does. ``d`` is the difference of the values, and ``D`` the
    largest that it can be within the variable's bounds. An unknown value stands just beside the
    variable's typical one. A distance is immutable, and any number of threads may share one.

    Parameters
    ----------
    domain : Domain
    p : float
        At least 1, or ``math.inf``.
    weights : float or dict, optional
        ``w``, for all variables or by name; the default is 1. A weight of 0 drops the variable.
        The name of a folded column stands for all of its variables, here and in `theta`.
    theta : float or dict
        The cost of an exclusion in diameters, for all variables or by name. At least 0.5.
    normalize : bool
        Divide each weight by the variable's diameter, where that is finite.

    Examples
    --------
    >>> import graphdist as gd
    >>> domain = gd.Domain([
    ...     gd.Integer("layers", 1, 2),
    ...     gd.Integer("units", 10, 50, when="layers == 2"),
    ... ])
    >>> distance = gd.Distance(domain, p=1)
    >>> distance({"layers": 2, "units": 10}, {"layers": 2, "units": 20})
    0.25
    >>> distance.explain({"layers": 1}, {"layers": 2, "units": 20})
    {'layers': 1.0, 'units': 1.0}
    """

    domain: Domain
    p: float
    weights: Mapping[str, float]
    theta: Mapping[str, float]
    normalize: bool
    _terms: list[Term]

    def __init__(
        self,
        domain: Domain,
        *,
        p: float = 2,
        weights: PerVariable = None,
        theta: PerVariable = 1.0,
        normalize: bool = True,
    ) -> None:
        if isinstance(domain, Distance):
            raise TypeError("Expected a Domain, but got a Distance: call its own pdist or cdist.")
        if not isinstance(domain, Domain):
            raise TypeError(
                f"domain must be a Domain, not {type(domain).__name__}. "
                "graphdist.infer_domain(table) makes one from data."
            )
        normalize = as_flag(normalize, "normalize")
        weights = per_variable(domain, weights, "weights", check_weight)
        theta = per_variable(domain, theta, "theta", check_theta)
        vars(self).update(
            domain=domain,
            p=check_p(p),
            weights=MappingProxyType(weights),
            theta=MappingProxyType(theta),
            normalize=normalize,
            _terms=weigh(axes_of(domain), weights.values(), theta.values(), normalize),
        )

    @cached_property
    def _compiled(self) -> Engine:
        return Engine(self._terms, len(self.domain), self.p)

    def __call__(self, x: Any, y: Any) -> float:
        """Return the distance between two points, each a dict or a one-row table."""
        return float(self._compiled.paired(self._one(x).coordinates, self._one(y).coordinates)[0])

    def explain(self, x: Any, y: Any) -> dict[str, float]:
        """Return each column's term, by name. The distance is their p-norm.

        A column that unfolds into several variables has the p-norm of their terms.
        """
        terms = self._compiled.terms(self._one(x).coordinates, self._one(y).coordinates)
        by_variable = dict(zip(self.domain.names, terms.tolist(), strict=True))
        if not self.domain.folds:
            return by_variable
        return {
            column: _norm([by_variable[name] for name in self.domain.variables_of(column)], self.p)
            for column in self.domain.columns
        }

    def pdist(
        self,
        X: Any,
        *,
        out: Distances | None = None,
        dtype: DTypeLike = np.float64,
        threads: int | None = None,
    ) -> Distances:
        """Return the distances between the rows of X, in SciPy's condensed order.

        The parameters are those of `cdist`.
        """
        x = self.encode(X).coordinates
        out = result_array((len(x) * (len(x) - 1) // 2,), dtype, out)
        self._compiled.fill(x, None, out, threads)
        return out

    def cdist(
        self,
        X: Any,
        Y: Any = None,
        *,
        out: Distances | None = None,
        dtype: DTypeLike = np.float64,
        threads: int | None = None,
    ) -> Distances:
        """Return the distance from each row of X to each row of Y.

        Parameters
        ----------
        X, Y : table
            Anything that `Domain.encode` takes. Without Y, the result is X's square matrix.
        out : ndarray, optional
            Where to write: C-contiguous, of the result's shape and dtype. It may be memory-mapped,
            and a disk without room for it raises OSError before anything is written.
        dtype : float64 or float32
            Distances are computed in float64 either way, and rounded as they are stored.
        threads : int, optional
            The default is OpenMP's, within the CPU quota of the container or job. More than four
            to a core are not started.
        """
        x = self.encode(X).coordinates
        y = x if Y is None else self.encode(Y).coordinates
        out = result_array((len(x), len(y)), dtype, out)
        self._compiled.fill(x, y, out, threads)
        return out

    def paired(self, X: Any, Y: Any, *, threads: int | None = None) -> NDArray[np.float64]:
        """Return the distance from each row of X to the same row of Y."""
        x, y = self.encode(X), self.encode(Y)
        return self._compiled.paired(x.coordinates, y.coordinates, threads)

    def blocks(
        self,
        X: Any,
        Y: Any = None,
        *,
        memory: int = 256 * 2**20,
        dtype: DTypeLike = np.float64,
        threads: int | None = None,
        progress: bool = False,
    ) -> Iterator[tuple[int, Distances]]:
        """Yield ``(start, block)``: the rows of ``cdist(X, Y)`` from `start` on, in order.

        Each block is a new array of at most `memory` bytes. `progress` shows a bar.

        Examples
        --------
        >>> import graphdist as gd
        >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 1)]))
        >>> blocks = distance.blocks({"x": [0, 0.5, 1]}, memory=48)
        >>> [(start, block.shape) for start, block in blocks]
        [(0, (2, 3)), (2, (1, 3))]
        """
        x = self.encode(X)
        y = x if Y is None else self.encode(Y)
        row_size = max(len(y), 1) * result_type(dtype).itemsize
        self.cdist(x[:0], y, threads=threads)  # Checks `threads`.
        if not as_number(memory, "memory, in bytes,") >= row_size:
            raise ValueError(f"memory is {memory:,} bytes, but one row takes {row_size:,}.")
        whole_size = row_size * max(len(x), 1)
        rows = int(min(memory, whole_size) // row_size)

        # An inner generator, so that bad arguments fail at the call and not at the first block.
        def generate() -> Iterator[tuple[int, Distances]]:
            with progress_bar(len(x), "row", progress) as advance:
                for start in range(0, len(x), rows):
                    part = x[start : start + rows]
                    yield start, self.cdist(part, y, dtype=dtype, threads=threads)
                    advance(len(part))

        return generate()

    @property
    def capsule(self) -> object:
        """The C interface as a PyCapsule named "graphdist.api". It keeps the plan alive."""
        return self._export().capsule()

    @property
    def ctypes(self) -> CtypesApi:
        """The C interface as a ctypes structure, for C and numba. It keeps the plan alive."""
        from graphdist._engine.embedding import as_ctypes

        return as_ctypes(self._export())

    def _export(self) -> Export:
        from graphdist._engine.native.export import Export

        # Its address is handed out, so of two threads that make one at once, the first must win.
        attributes = vars(self)
        if "_exported" not in attributes:
            attributes.setdefault("_exported", Export(self._compiled))
        export: Export = attributes["_exported"]
        return export

    def encode(self, table: Any) -> Points:
        """Return a table as `Points`, as `Domain.encode` does, if this distance can measure them.

        The domain takes one thing that a distance may not: with ``strict=False``, a value without
        a logarithm in a ``log=True`` variable. It is refused where theta or D is infinite.
        """
        points = self.domain.encode(table)
        for _, axis, *_ in self._unbounded_logs:
            row = points.first_without_logarithm(axis.name)
            if row is not None:
                raise InvalidPointError(
                    Row(row),
                    f": {axis.name!r} has log=True but is not positive, which a distance takes "
                    "only if the variable's theta and diameter are finite.",
                    column=axis.name,
                )
        return points

    @cached_property
    def _unbounded_logs(self) -> list[Term]:
        """The log variables that take any number, and whose theta or diameter is infinite."""
        logs = [term for term in self._terms if term.axis.log and term.axis.open_ended]
        return [
            term for term in logs if math.inf in (self.theta[term.axis.name], term.axis.diameter)
        ]

    def _one(self, point: Any) -> Points:
        points = self.encode(point)
        if len(points) != 1:
            raise ValueError(
                f"Expected one point, but got {len(points)}. Use cdist or paired for tables."
            )
        return points

    def replace(self, **changes: Any) -> Distance:
        """Return a distance with some of the constructor's arguments replaced."""
        return Distance(**{**self.__getstate__(), **changes})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the distance and its domain as versioned JSON, atomically."""
        body = {
            "p": to_json(self.p),
            "weights": abbreviate(self.domain, self.weights, to_json),
            "theta": abbreviate(self.domain, self.theta, to_json),
            "normalize": self.normalize,
            "domain": self.domain.to_dict(),
        }
        save_json(path, "distance", body)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Distance:
        """Return the distance in a file that `save` or a person wrote."""
        options = load_json(path, "distance")
        try:
            if "domain" not in options:
                raise ValueError('the key "domain" is missing.')
            domain = Domain.from_dict(options.pop("domain"))
            if unknown := options.keys() - set(_OPTIONS):
                raise ValueError(
                    f"unknown key {min(unknown)!r}; the options are {', '.join(_OPTIONS)}."
                )
            return cls(domain, **options)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {
            "domain": self.domain,
            "p": self.p,
            "weights": abbreviate(self.domain, self.weights),
            "theta": abbreviate(self.domain, self.theta),
            "normalize": self.normalize,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Distance.__init__(self, **state)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distance):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.domain, self.p, *self.weights.values(), *self.theta.values()))

    def __repr__(self) -> str:
        state = self.__getstate__()
        options = ", ".join(f"{name}={state[name]!r}" for name in _OPTIONS)
        return f"Distance(<domain of {len(self.domain)} variables>, {options})"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A Distance is immutable; use distance.replace({name}=...).")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Distance is immutable.")


def _norm(terms: list[float], p: float) -> float:
    largest = max(terms)
    if p == math.inf or largest in (0, math.inf):
        return largest
    # Divided by the largest, no power overflows.
    return largest * math.pow(math.fsum((term / largest) ** p for term in terms), 1 / p)


# With `Distance.encode`, these two are all that the rest of the package may know of the inside.


def terms_of(distance: Distance) -> Sequence[Term]:
    """Return the term of each variable that has a positive weight, in column order."""
    return distance._terms


def engine_of(distance: Distance) -> Engine:
    """Return a distance's engine, which takes the coordinates that `Distance.encode` gives."""
    return distance._compiled
