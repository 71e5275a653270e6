"""Exact neighbour search that never stores the matrix."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdist._engine.index import Index
from graphdist._runtime.arguments import as_flag, as_integer, as_number
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import brief
from graphdist.distance import Distance, engine_of, terms_of
from graphdist.domain import Points

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class NeighborIndex:
    """The rows of a table, arranged for exact nearest-neighbour and radius queries.

    Results are those of a stable sort of ``distance.cdist(Q, X)``, to the bit: nearest first, and
    ties to the lower index. An index pickles, and any number of threads may query it.

    Parameters
    ----------
    distance : Distance
    X : table
    threads : int, optional
        For building the index.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> index = gd.NeighborIndex(distance, {"x": [0, 3, 4, 8]})
    >>> index.query({"x": [5]}, k=2)
    (array([[0.125, 0.25 ]]), array([[2, 1]]))
    """

    def __init__(self, distance: Distance, X: Any, *, threads: int | None = None) -> None:
        if not isinstance(distance, Distance):
            raise TypeError(f"distance must be a Distance, not {type(distance).__name__}.")
        self._distance = distance
        self._points = distance.encode(X)
        coordinates = self._points.coordinates
        engine, terms = engine_of(distance), terms_of(distance)
        self._index = Index(engine, terms, distance.p, coordinates, threads)

    @property
    def distance(self) -> Distance:
        """The distance that queries use."""
        return self._distance

    @property
    def points(self) -> Points:
        """The indexed rows, in the order given."""
        return self._points

    def query(
        self, Q: Any = None, k: int = 1, *, threads: int | None = None
    ) -> tuple[Floats, Indices]:
        """Return the distances and indices of each query's k nearest rows, as queries by k.

        With Q None, the queries are the indexed rows, and none is its own neighbour.
        """
        k = as_integer(k, "k")
        available = len(self) if Q is not None else max(len(self) - 1, 0)
        if not 1 <= k <= available:
            others = " besides the query itself" if Q is None else ""
            raise ValueError(
                f"k is {brief(k)}, but it must be at least 1, "
                f"and the index has {available} rows{others}."
            )
        distances, indices = self._search(Q, k, 0.0, threads)
        return distances, indices

    def query_radius(
        self, Q: Any, radius: float, *, threads: int | None = None
    ) -> tuple[list[Floats], list[Indices]]:
        """Return the distances and indices of the rows within a radius, an array per query.

        The radius is inclusive. With Q None, the queries are the indexed rows, without themselves.
        """
        distances, indices, counts = self._within(Q, radius, threads)
        bounds = [0, *np.cumsum(counts).tolist()]
        spans = [slice(start, stop) for start, stop in pairwise(bounds)]
        return [distances[span] for span in spans], [indices[span] for span in spans]

    def graph(
        self,
        k: int | None = None,
        *,
        radius: float | None = None,
        Q: Any = None,
        symmetric: bool = False,
        threads: int | None = None,
    ) -> csr_matrix:
        """Return a sparse matrix of neighbours' distances, for ``metric="precomputed"``.

        Give `k` or `radius`. Rows are sorted by distance and zeros are stored, as scikit-learn
        wants. It also wants each point among its own neighbours, so with Q None a row starts with
        its diagonal entry, which is not counted in k.

        With `symmetric`, a row also holds each row that has it among its own k nearest, as methods
        on undirected graphs need. A graph by radius is symmetric as it is.
        """
        with needs_extra("sparse"):
            from scipy.sparse import csr_matrix

        if as_flag(symmetric, "symmetric") and Q is not None:
            raise TypeError("A symmetric graph joins the indexed rows, so it cannot go with Q.")
        if k is not None and radius is None:
            distances, indices = self.query(Q, k, threads=threads)
            counts = np.full(len(indices), indices.shape[1])
            if symmetric:
                distances, indices, counts = _both_ways(distances, indices)
        elif radius is not None and k is None:
            distances, indices, counts = self._within(Q, radius, threads)
        else:
            raise TypeError("Give either k or radius.")
        starts = np.concatenate([[0], np.cumsum(counts)])
        if Q is None:
            distances = np.insert(distances, starts[:-1], 0.0)
            indices = np.insert(indices, starts[:-1], np.arange(len(self)))
            starts += np.arange(len(starts))
        return csr_matrix(
            (distances.ravel(), indices.ravel(), starts), shape=(len(counts), len(self))
        )

    def _within(self, Q: Any, radius: float, threads: int | None) -> tuple[Any, ...]:
        radius = as_number(radius, "radius")
        if not radius >= 0:
            raise ValueError(f"radius must not be negative or NaN, but it is {radius:g}.")
        return self._search(Q, 0, radius, threads)

    def _search(self, Q: Any, k: int, radius: float, threads: int | None) -> tuple[Any, ...]:
        queries = None if Q is None else self._distance.encode(Q).coordinates
        return self._index.search(queries, k, radius, threads)

    def __len__(self) -> int:
        return len(self._points)

    def __reduce__(self) -> tuple[type[NeighborIndex], tuple[Distance, Points]]:
        return type(self), (self._distance, self._points)

    def __repr__(self) -> str:
        return f"<NeighborIndex of {len(self):,} points under {self._distance!r}>"


def _both_ways(distances: Floats, indices: Indices) -> tuple[Floats, Indices, Indices]:
    """Add the way back of each edge that has none. Return flat arrays, and each row's count."""
    size, k = indices.shape
    rows = np.arange(size)[:, None]
    # A row lists just those that sort no later than its last neighbour.
    last_distance, last_index = distances[indices, -1], indices[indices, -1]
    is_later_tie = (distances == last_distance) & (rows > last_index)
    one_way = (distances > last_distance) | is_later_tie
    back_rows, back_distances = indices[one_way], distances[one_way]
    order = np.lexsort((back_distances, back_rows))
    row_ends = (back_rows[order] + 1) * k
    return (
        np.insert(distances, row_ends, back_distances[order]),
        np.insert(indices, row_ends, np.nonzero(one_way)[0][order]),
        k + np.bincount(back_rows, minlength=size),
    )
