"""Points: a table that has been validated and encoded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._tables.frames import Encoded
from graphdist._tables.levels import Level


class Points(Encoded):
    """Valid points of one domain, encoded. Get them from `Domain.encode` or `Domain.sample`.

    Indexing by an integer, a slice, a mask or an array of positions gives `Points` again.

    Examples
    --------
    >>> from graphdist.domain import Categorical, Domain, Integer
    >>> domain = Domain([Categorical("kind", ["a", "b"]), Integer("n", 1, 9, when="kind == 'b'")])
    >>> points = domain.encode([{"kind": "a"}, {"kind": "b", "n": 4}])
    >>> points.shape, points[1].coordinates.tolist()
    ((2, 2), [[1.0, 4.0]])
    """

    __slots__ = ("__weakref__", "_buffers", "_coordinates", "_domain", "_raw_logs", "_unseen")

    def __init__(
        self, domain: Any, coordinates: Floats, raw_logs: Floats, unseen: Mapping[float, Level]
    ) -> None:
        # Arrays from another process may be views into a message, at offsets the kernel refuses.
        if not coordinates.flags.aligned:
            coordinates = coordinates.copy("F")
        coordinates.setflags(write=False)
        if isinstance(coordinates.base, np.ndarray):
            coordinates.base.setflags(write=False)
        self._domain = domain
        self._coordinates = coordinates
        self._raw_logs = raw_logs  # exp(log(x)) is not always x.
        self._unseen = unseen
        self._buffers: list[Floats] = []

    @property
    def domain(self) -> Any:
        """The `Domain` that these points belong to."""
        return self._domain

    @property
    def coordinates(self) -> Floats:
        """A read-only, column-major float64 array: a row per point, a column per variable.

        It holds NaN for an empty cell, a number as it is, its natural logarithm with ``log=True``,
        and a level's position. An unseen level has a code of at least 2**84.
        """
        return self._coordinates

    @property
    def buffer(self) -> Floats:
        """The coordinates as a read-only, row-major float64 array, for native code.

        It is made on first use, and its address stays valid for as long as these points live.
        """
        if not self._buffers:
            rows = np.ascontiguousarray(self._coordinates)
            rows.flags.writeable = False
            self._buffers.append(rows)
        return self._buffers[0]  # Threads that race to append all get the first.

    @property
    def excluded(self) -> Mask:
        """Which cells are excluded, as a new array. An unknown cell is not."""
        excluded: Mask = np.isnan(self._coordinates)
        excluded[:, self._domain._coordinates.unknown_if_empty] = False
        return excluded

    @property
    def nbytes(self) -> int:
        """The memory that the points take."""
        return self._coordinates.nbytes + self._raw_logs.nbytes

    def first_without_logarithm(self, name: str) -> int | None:
        """Return the first row in which a log variable is 0 or negative, if there is one.

        :meta private:
        """
        graph = self._domain._graph
        place = graph.log_columns.searchsorted(graph.position(name))
        rows = np.flatnonzero(self._raw_logs[:, place] <= 0)
        return int(rows[0]) if len(rows) else None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of points, and of variables."""
        rows, columns = self._coordinates.shape
        return rows, columns

    def __len__(self) -> int:
        return len(self._coordinates)

    def __iter__(self) -> Iterator[Points]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, rows: Any) -> Points:
        if isinstance(rows, tuple):
            # scikit-learn writes X[rows, ...].
            if len(rows) != 2 or not _is_everything(rows[1]):
                raise IndexError("Points are indexed by row alone; use decode() to get columns.")
            rows = rows[0]
        if isinstance(rows, int | np.integer) and not isinstance(rows, bool):
            if not -len(self) <= rows < len(self):
                raise IndexError(f"Row {rows} is out of range for {len(self)} points.")
            row = int(rows) % len(self)
            rows = slice(row, row + 1)
        if isinstance(rows, slice):
            return Points(self._domain, self._coordinates[rows], self._raw_logs[rows], self._unseen)
        rows = np.asarray(rows)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise IndexError("Points take an integer, a slice, a mask or a 1-D array of integers.")
        if rows.dtype.kind == "b":
            if len(rows) != len(self):
                raise IndexError(f"The mask has {len(rows)} entries for {len(self)} points.")
            rows = np.flatnonzero(rows)
        rows = rows.astype(np.intp, copy=False)
        coordinates, raw_logs = _take(self._coordinates, rows), _take(self._raw_logs, rows)
        return Points(self._domain, coordinates, raw_logs, self._unseen)

    @staticmethod
    def concatenate(parts: Iterable[Points]) -> Points:
        """Return the points of several `Points` of one domain, in order."""
        parts = list(parts)
        if not parts or not all(isinstance(part, Points) for part in parts):
            raise ValueError("concatenate needs a list of one or more Points.")
        domain = parts[0].domain
        if any(part.domain != domain for part in parts):
            raise InvalidPointError("Points of different domains cannot be concatenated.")
        return Points(
            domain,
            _stack([part._coordinates for part in parts]),
            _stack([part._raw_logs for part in parts]),
            {code: label for part in parts for code, label in part._unseen.items()},
        )

    def _values(self) -> Floats:
        """Return what the coordinates stand for, as a new array with a row per variable."""
        exact = self._domain._coordinates.exact_values(self._coordinates.T, self._raw_logs.T)
        return np.array(exact)

    def _decoded(self) -> Mapping[str, Any]:
        columns: Mapping[str, Any] = self._domain.decode(self)
        return columns

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        # An array is read as values, so codes must not turn into one unnoticed.
        raise TypeError("Points are no array: use .coordinates, or domain.decode(points).")

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = (np.asfortranarray(array) for array in (self._coordinates, self._raw_logs))
        return Points, (self._domain, *arrays, self._unseen)

    def __repr__(self) -> str:
        return f"<Points: {self.shape[0]} rows, {self.shape[1]} variables>"


def pattern_labels(excluded: Mask) -> Indices:
    """Return a label for each row's set of excluded variables, numbered by first appearance."""
    varying = excluded[:, excluded.any(axis=0) & ~excluded.all(axis=0)]
    bits = np.packbits(varying, axis=1)
    # Integers sort far faster than strings of bytes.
    width = max(8, bits.shape[1])
    padded = np.zeros((len(bits), width), dtype=np.uint8)
    padded[:, : bits.shape[1]] = bits
    keys = padded.view(np.uint64 if width == 8 else f"V{width}").ravel()
    _, first_rows, labels = np.unique(keys, return_index=True, return_inverse=True)
    ranks = np.argsort(np.argsort(first_rows))
    return np.asarray(ranks[labels], dtype=np.intp)


def _is_everything(index: Any) -> bool:
    return index is ... or (isinstance(index, slice) and index == slice(None))


def _take(array: Floats, rows: Any) -> Floats:
    if array.flags.f_contiguous and array.size:
        return np.asarray(array.T.take(rows, axis=1).T)
    return np.asfortranarray(array[rows])  # take() would first copy the whole of a strided view.


def _stack(arrays: list[Floats]) -> Floats:
    out = np.empty((sum(map(len, arrays)), arrays[0].shape[1]), order="F")
    return np.concatenate(arrays, out=out)
