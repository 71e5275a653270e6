"""Search stored points: down the tree or over all tiles, and with a screen where one pays."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.native.ordering import tree_order
from graphdist._engine.native.search import TILE_ROWS, Partition, Screen, Searcher
from graphdist._engine.screen import compile_screen
from graphdist._engine.terms import Term
from graphdist._engine.tree import build_tree
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist._runtime.machine import require_memory

# A few queries try the tree first. If their visits come to more than this share of the tiles, the
# rest scan them all, which shares each tile between queries while it is in cache.
_TRIAL_QUERIES = 16
_PRUNING_PAYS_BELOW = 0.4
# A screen costs about as much to make as this many passes of a query over all the rows.
_SCREEN_PAYS_FROM = 60
# The first tiles that a query visits hold its neighbours, so a screen rules out only later ones.
_LEAST_TILES_TO_SCREEN = 16
# A distance and an index. Results within a radius are held twice, as they are joined.
_NEIGHBOR_BYTES = 16
# A batch of queries is long enough to keep threads busy, and short enough to report progress.
_BATCH_QUERIES = 8192
_BATCH_NEIGHBORS = 2**20

Rows = NDArray[np.int64]


class Index:
    """Points in a search tree. Results name them by their positions in `coordinates`.

    The tree does not split on the values of the `unsplit` columns, but only on their inclusion.
    """

    def __init__(
        self,
        engine: Engine,
        terms: Sequence[Term],
        p: float,
        coordinates: Floats,
        threads: int | None,
        unsplit: Sequence[int] = (),
    ) -> None:
        self._engine, self._terms, self._p = engine, terms, p
        self.tree = build_tree(engine, terms, p, coordinates, threads, unsplit)
        self._searcher = Searcher(engine, self.tree, threads)
        self._screen: Screen | None = None

    def search(
        self, queries: Floats | None, k: int, radius: float, threads: int | None
    ) -> tuple[Any, ...]:
        """Find each query's k nearest rows, or with k = 0 those within the radius.

        Without queries, each point is one, and is not its own neighbour.
        """
        skip_self = queries is None
        if queries is None:
            queries = self.tree.coordinates
            rows = np.arange(len(self), dtype=np.int64)
            slots = self.tree.order
        else:
            rows = slots = np.arange(len(queries), dtype=np.int64)

        found_per_query, prune = float(k or len(self)), True
        if len(queries) > 4 * _TRIAL_QUERIES:
            found_per_query, prune = self._trial(queries, k, radius, threads)
            if prune and not skip_self:
                # Similar queries in a row find the same tiles in cache.
                rows, _ = tree_order(self._engine, queries, *self.tree.boxed, threads)
                slots = rows

        copies = 1 if k else 2
        require_memory(
            int(found_per_query * len(queries) * copies * _NEIGHBOR_BYTES),
            f"About {found_per_query:,.0f} neighbours for each of {len(queries):,} queries",
            "Ask for fewer neighbours, or pass the queries in parts.",
        )
        screen = self._screen
        found, _, _ = self._searcher.search(
            queries, rows, slots, k, radius, found_per_query, skip_self, prune, threads, screen
        )
        return found

    def prepare_own(self, k: int, threads: int | None) -> bool:
        """Get ready to search from every stored row, and return whether the tree helps."""
        return self._trial(self.tree.coordinates, k, 0.0, threads)[1]

    def search_own(
        self,
        rows: Rows,
        k: int,
        prune: bool,
        threads: int | None,
        advance: Callable[[int], object],
        partition: Partition | None = None,
    ) -> Iterator[tuple[Rows, tuple[Any, ...], int]]:
        """Yield batches of some stored rows, each with what `Searcher.search` returns."""
        expected = k if partition is None else 1
        step = int(np.clip(_BATCH_NEIGHBORS // expected, 1, _BATCH_QUERIES))
        stored, screen = self.tree.coordinates, self._screen
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            slots = np.arange(len(batch), dtype=np.int64)
            found, tiles_visited, _ = self._searcher.search(
                stored, batch, slots, k, 0.0, expected, False, prune, threads, screen, partition
            )
            yield batch, found, tiles_visited
            advance(len(batch))

    def _trial(
        self, queries: Floats, k: int, radius: float, threads: int | None
    ) -> tuple[float, bool]:
        """Return how many neighbours a few of the queries have, and whether the tree helps them."""
        rows = np.linspace(0, len(queries) - 1, _TRIAL_QUERIES).astype(np.int64)
        slots = np.arange(_TRIAL_QUERIES, dtype=np.int64)
        # Only the statistics are used, so a point may as well be its own neighbour.
        (distances, *_), tiles_visited, nodes_visited = self._searcher.search(
            queries, rows, slots, k, radius, k or len(self), False, True, threads, self._screen
        )
        tiles_per_query = tiles_visited / _TRIAL_QUERIES
        share_visited = tiles_per_query * TILE_ROWS / max(len(self), 1)
        is_long = tiles_per_query >= _LEAST_TILES_TO_SCREEN
        if self._screen is None and is_long and share_visited * len(queries) > _SCREEN_PAYS_FROM:
            self._add_screen(float(np.median(distances[:, -1])) if k else radius, threads)
        # Beside a screened tile, a node's boxes cost about as much.
        visits = tiles_visited if self._screen is None else tiles_visited + nodes_visited
        visits_per_query = visits / _TRIAL_QUERIES
        pruning_pays = visits_per_query * TILE_ROWS < _PRUNING_PAYS_BELOW * len(self)
        return distances.size / _TRIAL_QUERIES, bool(pruning_pays)

    def _add_screen(self, wanted: float, threads: int | None) -> None:
        """Keep a screen for distances of about this size. It changes only the speed of a query."""
        stored = self.tree.coordinates
        plan = compile_screen(self._terms, self._p, stored, wanted)
        if plan is not None:
            self._screen = Screen(self._engine, plan, stored, threads)

    def __len__(self) -> int:
        return len(self.tree.order)
