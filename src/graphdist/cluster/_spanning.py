"""Core distances, and the edges of the minimum spanning trees, by Borůvka's method on the index.

An edge is as long as the distance between its ends or, if more, the core distance of either. In
each round, some *parts* of the forest are joined along their shortest edges to other parts. A list
of each row's nearest rows settles many parts; for the others, rows search the index.

A part is joined along one of its shortest edges, but all that tie are kept. The rounds then find
every edge of every minimum spanning tree, so `_prim.pyx` can break ties as if it had the matrix.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graphdist._engine.index import Index
from graphdist._engine.native.search import Partition
from graphdist._engine.tree import parts_below
from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.progress import progress_bar
from graphdist.cluster._distinct import distinct_rows
from graphdist.cluster._edges import as_long_as, core_distances, keep_between
from graphdist.cluster._prim import prim_order
from graphdist.distance import Distance, engine_of, terms_of
from graphdist.domain import Points

# All rows may tie with all others, so a row keeps only its share of this many edges at a time.
_MOST_EDGES = 2**22
_LEAST_EDGES_PER_ROW = 16
# Neighbours beyond the core distance spare later searches, which cost most where no box prunes.
_SPARE_NEIGHBORS = 1
_SPARE_WITHOUT_PRUNING = 12
# The lists alone make a round if they settle this share of the parts.
_SETTLED_SHARE = 0.1
_ROWS_PER_SCOUT = 64
# While many rounds are left, a row looks a little farther than it must, and so can sit some out.
_SLACK = 1.01
_MOST_PARTS_WITHOUT_SLACK = 16
# A new index can pay when few parts are left, and a round would visit this many tiles for each row.
_MOST_PARTS_TO_REINDEX = 32
_COSTLY_TILES = 12


class Edges(NamedTuple):
    """Edges between rows of a forest."""

    tails: Indices
    heads: Indices
    lengths: Floats

    def at(self, positions: Indices | slice) -> "Edges":
        return Edges(self.tails[positions], self.heads[positions], self.lengths[positions])


def spanning_order(
    distance: Distance, points: Points, min_samples: int, threads: int | None, progress: bool | None
) -> tuple[Indices, Floats]:
    """Return the rows as Prim's method reaches them from the first, and each later one's edge.

    A row's core distance is that of its `min_samples`-th nearest row, counting itself.
    """
    distinct = distinct_rows(distance, points)
    engine, terms = engine_of(distance), terms_of(distance)
    make_index = partial(Index, engine, terms, distance.p, distinct.coordinates, threads)
    forest = _Forest(make_index, threads)
    with progress_bar(len(distinct.counts), "row", progress) as advance:
        forest.list_neighbors(distinct.counts, min_samples, advance)
    return prim_order(*forest.grow(progress), forest.cores, forest.stored_at[distinct.of_rows])


class _Forest:
    """The state of Borůvka's method. Rows are numbered as the first index stores them."""

    def __init__(self, make_index: Callable[[list[int]], Index], threads: int | None) -> None:
        self.make_index = make_index
        #: The columns that the present index does not split on.
        self.unsplit: list[int] = []
        self.index = make_index(self.unsplit)
        size = len(self.index)
        self.threads = threads
        self.most_edges = min(size, max(_MOST_EDGES // size, _LEAST_EDGES_PER_ROW))
        self.stored_at = np.empty(size, np.intp)
        self.stored_at[self.index.tree.order] = np.arange(size)
        #: The rows, as the present index stores them.
        self.stored = np.arange(size)
        self.parts = np.arange(size)
        self.part_count = size

    def list_neighbors(
        self, counts: Indices, min_samples: int, advance: Callable[[int], object]
    ) -> None:
        """Find the core distances, and list the edges to each row's nearest rows."""
        size = len(self.index)
        self.prune = self.index.prepare_own(min(min_samples + _SPARE_NEIGHBORS, size), self.threads)
        spare = _SPARE_NEIGHBORS if self.prune else _SPARE_WITHOUT_PRUNING
        k = self.neighbor_count = min(min_samples + spare, size)
        # A list that ends within the core distance settles nothing, so it may as well be short.
        kept = k if k <= self.most_edges else min(_LEAST_EDGES_PER_ROW, self.most_edges)
        self.cores = np.empty(size)
        heads = np.empty((size, kept), np.intp)
        lengths = np.empty((size, kept))
        batches = self.index.search_own(np.arange(size), k, self.prune, self.threads, advance)
        for rows, (distances, neighbors), _ in batches:
            batch = slice(rows[0], rows[-1] + 1)
            self.cores[batch] = core_distances(distances, neighbors, counts, min_samples)
            heads[batch] = self.stored_at[neighbors[:, :kept]]
            lengths[batch] = np.maximum(distances[:, :kept], self.cores[batch, None])

        #: No edge that a row's list leaves out is shorter than this.
        self.unlisted = lengths[:, -1].copy() if kept < size else np.full(size, np.inf)
        #: The same, but raised by every search. It depends on how the threads ran, so it may
        #: only spare searches, and decide nothing else.
        self.least = self.unlisted.copy()
        np.maximum(lengths, self.cores[heads], out=lengths)
        tails = np.repeat(np.arange(size), kept)
        self.listed = Edges(tails, heads.ravel(), lengths.ravel())

    def grow(self, progress: bool | None) -> Edges:
        """Join the parts until no finite edge is left between two, and return the edges."""
        found = []
        while True:
            edges = self._shortest_edges(progress)
            found.append(edges)
            self._join(edges)
            if self.part_count == 1 or not len(edges.tails):
                return _joined(found)

    def _shortest_edges(self, progress: bool | None) -> Edges:
        """Return all the shortest edges out of some parts."""
        count, shortest = keep_between(self.parts, self.part_count, *self.listed)
        self.listed = self.listed.at(slice(count))
        settled = shortest < self._least_by_part(slice(None), self.unlisted)
        if settled.mean() < _SETTLED_SHARE:
            # The largest part would take most of the time, and the others find it anyway.
            settled = np.arange(self.part_count) != np.bincount(self.parts).argmax()
            shortest = self._settle(settled[self.parts], shortest, progress)
        return self._of_length(self.listed, np.where(settled, shortest, np.nan))

    def _of_length(self, edges: Edges, by_part: Floats) -> Edges:
        return edges.at(as_long_as(by_part, self.parts, edges.tails, edges.lengths))

    def _settle(self, members: Mask, bounds: Floats, progress: bool | None) -> Floats:
        """List the shortest edges out of the parts of some rows, and return each part's length."""
        wanted = members & (self.least <= bounds[self.parts])
        if self.prune and self.part_count <= _MOST_PARTS_TO_REINDEX:
            private = self._private_columns()
            if private != self.unsplit and self._is_costly(wanted, bounds):
                self._reindex(private)
        found, _ = self._search(wanted, bounds.copy(), progress)
        shortest = np.minimum(bounds, self._least_by_part(found.tails, found.lengths))
        found = self._of_length(found, shortest)
        self.listed = _joined([self.listed, found])

        has_all_ties = np.bincount(found.tails, minlength=len(members)) < self.most_edges
        with np.errstate(over="ignore"):
            beyond = np.nextafter(shortest, np.inf)[self.parts]
        np.maximum(self.unlisted, beyond, out=self.unlisted, where=members & has_all_ties)
        np.maximum(self.least, self.unlisted, out=self.least)
        return shortest

    def _private_columns(self) -> list[int]:
        """Return the variables that just one part includes, in a sample of the rows."""
        tree = self.index.tree
        sample = tree.coordinates[::_ROWS_PER_SCOUT]
        parts = self.parts[self.stored[::_ROWS_PER_SCOUT]]
        private = []
        for column in tree.boxed.columns.tolist():
            owners = parts[~np.isnan(sample[:, column])]
            if len(owners) and (owners == owners[0]).all():
                private.append(column)
        return private

    def _is_costly(self, wanted: Mask, bounds: Floats) -> bool:
        """Try a few of the wanted rows. The answer may vary, and changes only the speed."""
        scouts = np.zeros_like(wanted)
        scouts[::_ROWS_PER_SCOUT] = wanted[::_ROWS_PER_SCOUT]
        _, tiles_visited = self._search(scouts, bounds.copy(), False)
        return tiles_visited * _ROWS_PER_SCOUT > _COSTLY_TILES * len(wanted)

    def _reindex(self, private: list[int]) -> None:
        """Sort the rows again, without the variables that are private to a part.

        Those say nothing of the way to another part, whose rows visit both sides of each split.
        """
        del self.index  # Not to hold two at once.
        self.unsplit = private
        self.index = self.make_index(private)
        self.index.prepare_own(self.neighbor_count, self.threads)
        self.stored = self.stored_at[self.index.tree.order]

    def _least_by_part(self, rows: Indices | slice, lengths: Floats) -> Floats:
        least = np.full(self.part_count, sys.float_info.max)
        np.minimum.at(least, self.parts[rows], lengths)
        return least

    def _search(self, wanted: Mask, shortest: Floats, progress: bool | None) -> tuple[Edges, int]:
        """Return edges from some rows, and how many tiles were visited.

        Among the edges are all that are shortest for their parts.
        """
        slack = _SLACK if self.part_count > _MOST_PARTS_WITHOUT_SLACK else 1.0
        stored = self.stored
        rows, least = np.flatnonzero(wanted[stored]), self.least[stored]
        parts = parts_below(self.index.tree, self.parts[stored])
        partition = Partition(*parts, self.cores[stored], shortest, least, slack)
        # A few rows from all over go first, and give the others a close bound.
        scouts = slice(None, None, _ROWS_PER_SCOUT)
        rows = np.concatenate([rows[scouts], np.delete(rows, scouts)])
        found = [Edges(rows[:0], rows[:0], np.empty(0))]
        tiles_visited = 0
        with progress_bar(len(rows), "row", progress) as advance:
            batches = self.index.search_own(
                rows, self.most_edges, self.prune, self.threads, advance, partition
            )
            for batch, (lengths, neighbors, counts), tiles in batches:
                tiles_visited += tiles
                tails = np.repeat(stored[batch], counts)
                found.append(Edges(tails, self.stored_at[neighbors], lengths))
        self.least[stored] = least
        return _joined(found), tiles_visited

    def _join(self, edges: Edges) -> None:
        # One edge to a part: two that tie could join parts that have a shorter edge of their own.
        count = self.part_count
        targets = np.full(count, count)
        np.minimum.at(targets, self.parts[edges.tails], self.parts[edges.heads])
        sources = np.flatnonzero(targets < count)
        graph = coo_array((np.ones(len(sources)), (sources, targets[sources])), (count, count))
        self.part_count, joined = connected_components(graph, directed=False)
        self.parts = joined.astype(np.intp)[self.parts]


def _joined(edges: list[Edges]) -> Edges:
    return Edges._make(map(np.concatenate, zip(*edges, strict=True)))
