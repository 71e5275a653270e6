"""Exact neighbour search that never stores the matrix."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdist._engine.native.ordering import tree_order
from graphdist._engine.native.search import TILE_ROWS, Screen, Searcher
from graphdist._engine.screen import compile_screen
from graphdist._engine.tree import build_tree
from graphdist._runtime.arguments import as_integer, as_number
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.machine import require_memory
from graphdist._runtime.wording import brief
from graphdist.distance import Distance, engine_of, terms_of
from graphdist.domain import Points

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


# A few queries try the tree first. If they visit more than this share of the tiles, the rest scan
# them all, which shares each tile between queries while it is in cache.
_TRIAL_QUERIES = 16
_PRUNING_PAYS_BELOW = 0.4
# A screen costs about as much to make as this many passes of a query over all the rows.
_SCREEN_PAYS_FROM = 60
# The first tiles that a query visits hold its neighbours, so a screen rules out only later ones.
_LEAST_TILES_TO_SCREEN = 40
# A distance and an index. Results within a radius are held twice, as they are joined.
_NEIGHBOR_BYTES = 16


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
        engine = engine_of(distance)
        self._tree = build_tree(engine, terms_of(distance), distance.p, coordinates, threads)
        self._searcher = Searcher(engine, self._tree, threads)
        self._screen: Screen | None = None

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
        threads: int | None = None,
    ) -> csr_matrix:
        """Return a sparse matrix of neighbours' distances, for ``metric="precomputed"``.

        Give `k` or `radius`. Rows are sorted by distance and zeros are stored, as scikit-learn
        wants. It also wants each point among its own neighbours, so with Q None a row starts with
        its diagonal entry, which is not counted in k.
        """
        with needs_extra("sparse"):
            from scipy.sparse import csr_matrix

        if k is not None and radius is None:
            distances, indices = self.query(Q, k, threads=threads)
            counts = np.full(len(indices), indices.shape[1])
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
        """Find each query's k nearest rows, or with k = 0 those within the radius."""
        if Q is None:
            queries = self._tree.coordinates
            rows = np.arange(len(self), dtype=np.int64)
            slots = self._tree.order
        else:
            queries = self._distance.encode(Q).coordinates
            rows = slots = np.arange(len(queries), dtype=np.int64)

        found_per_query, prune = float(k or len(self)), True
        if len(queries) > 4 * _TRIAL_QUERIES:
            found_per_query, prune = self._trial(queries, k, radius, threads)
            if prune and Q is not None:
                # Similar queries in a row find the same tiles in cache.
                engine = engine_of(self._distance)
                rows = slots = tree_order(engine, queries, *self._tree.boxed, threads)

        copies = 1 if k else 2
        require_memory(
            int(found_per_query * len(queries) * copies * _NEIGHBOR_BYTES),
            f"About {found_per_query:,.0f} neighbours for each of {len(queries):,} queries",
            "Ask for fewer neighbours, or pass the queries in parts.",
        )
        skip_self, screen = Q is None, self._screen
        found, _ = self._searcher.search(
            queries, rows, slots, k, radius, found_per_query, skip_self, prune, threads, screen
        )
        return found

    def _trial(
        self, queries: Floats, k: int, radius: float, threads: int | None
    ) -> tuple[float, bool]:
        """Return how many neighbours a few of the queries have, and whether the tree helps them."""
        rows = np.linspace(0, len(queries) - 1, _TRIAL_QUERIES).astype(np.int64)
        slots = np.arange(_TRIAL_QUERIES, dtype=np.int64)
        # Only the statistics are used, so a point may as well be its own neighbour.
        (distances, *_), tiles_visited = self._searcher.search(
            queries, rows, slots, k, radius, k or len(self), False, True, threads, self._screen
        )
        tiles_per_query = tiles_visited / _TRIAL_QUERIES
        share_visited = tiles_per_query * TILE_ROWS / max(len(self), 1)
        is_long = tiles_per_query >= _LEAST_TILES_TO_SCREEN
        if self._screen is None and is_long and share_visited * len(queries) > _SCREEN_PAYS_FROM:
            self._add_screen(float(np.median(distances[:, -1])) if k else radius, threads)
        return distances.size / _TRIAL_QUERIES, share_visited < _PRUNING_PAYS_BELOW

    def _add_screen(self, wanted: float, threads: int | None) -> None:
        """Keep a screen for distances of about this size. It changes only the speed of a query."""
        stored, distance = self._tree.coordinates, self._distance
        plan = compile_screen(terms_of(distance), distance.p, stored, wanted)
        if plan is not None:
            self._screen = Screen(engine_of(distance), plan, stored, threads)

    def __len__(self) -> int:
        return len(self._points)

    def __reduce__(self) -> tuple[type[NeighborIndex], tuple[Distance, Points]]:
        return type(self), (self._distance, self._points)

    def __repr__(self) -> str:
        return f"<NeighborIndex of {len(self):,} points under {self._distance!r}>"
