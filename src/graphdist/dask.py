"""Distance matrices and nearest neighbours of partitioned tables, as lazy Dask arrays."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from numbers import Real
from operator import getitem
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.results import result_type
from graphdist._runtime.wording import Message, Row, brief
from graphdist._tables.partitions import (
    checksum,
    confused_text,
    is_dask_frame,
    no_rows,
    open_partitions,
)
from graphdist.distance import Distance
from graphdist.domain import InvalidPointError, Points
from graphdist.neighbors import NeighborIndex

with needs_extra("dask"):
    import dask
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph
    from dask.sizeof import sizeof

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["cdist", "nearest"]

Found = tuple[Floats, Indices]

_BLOCK_BYTES = 64 * 2**20  # of encoded rows in a block, and of neighbours in one merge
_NEIGHBOR_BYTES = 16
_QUERY_ROWS = 2**14


def cdist(
    distance: Distance,
    X: Any,
    Y: Any = None,
    *,
    chunks: Any = "auto",
    dtype: DTypeLike = np.float64,
    threads: int = 1,
) -> da.Array:
    """Return the distance from each row of X to each row of Y, as a lazy array.

    The call counts the rows of a Dask collection, since an array needs its shape. The rest waits
    until the result is computed or stored.

    Parameters
    ----------
    distance : Distance
    X, Y : table
        A Dask DataFrame, a 2-D Dask array in column order, or anything that `Domain.encode` takes.
        Without Y, the result is X's square matrix. A DataFrame whose order of rows a shuffle has
        left open is refused: persist it first.
    chunks : int, tuple or str
        The shape of a block, in any form that ``dask.array`` takes. It does not depend on how the
        tables are partitioned, so the result can go straight to Zarr.
    dtype : float64 or float32
    threads : int
        For each task. Dask already runs a task on each of its threads.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> matrix = cdist(distance, {"x": [0, 2, 8]}, chunks=2)
    >>> matrix.chunks
    ((2, 1), (2, 1))
    >>> matrix[0].compute()
    array([0.  , 0.25, 1.  ])
    """
    _check_distance(distance)
    threads = as_count(threads, "threads")
    dtype = result_type(dtype)
    x = _Table.open(distance, X)
    y = x if Y is None or Y is X else _Table.open(distance, Y)
    shape = len(x), len(y)
    sizes = _chunk_sizes(chunks, shape, dtype)
    if chunks == "auto":
        # A thin matrix would get blocks whose points take far more room than their distances.
        capped = tuple(max(1, min(axis[0], _block_rows(distance))) for axis in sizes)
        sizes = _chunk_sizes(capped, shape, dtype)
    rows = x.blocks(sizes[0])
    columns = rows if y is x and sizes[0] == sizes[1] else y.blocks(sizes[1])
    return da.blockwise(
        partial(Distance.cdist, dtype=dtype, threads=threads),
        "ij",
        *(x.distance, None, rows, "i", columns, "j"),
        name=_name("cdist"),
        meta=np.empty((0, 0), dtype),
        align_arrays=False,
    )


def nearest(
    distance: Distance,
    Q: Any,
    X: Any,
    k: int = 1,
    *,
    chunks: int | tuple[int, int] | None = None,
    threads: int = 1,
) -> tuple[da.Array, da.Array]:
    """Return the distances and row positions of each query's k nearest rows, as lazy arrays.

    They equal those of ``NeighborIndex(distance, X).query(Q, k)``, ties included. Positions count
    from 0 through the whole of X. Compute both in one call, or the search runs twice.

    Parameters
    ----------
    distance : Distance
    Q, X : table
        As for `cdist`. With Q None, the queries are the rows of X, and none is its own neighbour.
    k : int
    chunks : int or (int, int), optional
        How many queries one task takes, and how many rows of X one index holds.
    threads : int
        For each task. Dask already runs a task on each of its threads.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> dask.compute(*nearest(distance, {"x": [5]}, {"x": [0, 3, 4, 8]}, k=2))
    (array([[0.125, 0.25 ]]), array([[2, 1]]))
    """
    _check_distance(distance)
    k = as_count(k, "k")
    threads = as_count(threads, "threads")
    if chunks is None:
        index_rows = _block_rows(distance)
        rows_in_a_merge = _BLOCK_BYTES // (4 * _NEIGHBOR_BYTES * k)
        chunks = max(1, min(_QUERY_ROWS, index_rows, rows_in_a_merge)), index_rows
    x = _Table.open(distance, X)
    q = x if Q is None or Q is X else _Table.open(distance, Q)
    wanted = k + 1 if Q is None else k  # A row finds itself too, and is dropped at the end.
    if Q is None and wanted > len(x):
        raise ValueError(f"k is {k}, but X has {max(len(x) - 1, 0)} rows besides the query itself.")
    if wanted > len(x):
        raise ValueError(f"k is {k}, but X has {len(x)} rows.")
    query_sizes, index_sizes = _chunk_sizes(chunks, (len(q), len(x)), np.float64)
    queries, indexed = q.blocks(query_sizes), x.blocks(index_sizes)

    index, search, merge = _name("index"), _name("search"), _name("merge")
    tasks: dict[Any, Any] = {
        (index, j): (_Shard, x.distance.key, (indexed.name, j), start, threads)
        for j, start in enumerate(accumulate(index_sizes[:-1], initial=0))
    }
    # A block of queries carries its best so far along a chain of indexes, so candidates cannot
    # pile up in whatever order tasks run. Where they are few, several chains run side by side.
    affordable = _BLOCK_BYTES // (_NEIGHBOR_BYTES * wanted * max(len(q), 1))
    chains = np.array_split(np.arange(len(index_sizes)), np.clip(affordable, 1, len(index_sizes)))
    for i, start in enumerate(accumulate(query_sizes[:-1], initial=0)):
        ends = []
        for chain in chains:
            best = None
            for j in chain.tolist():
                tasks[search, i, j] = (_Shard.improve, (index, j), (queries.name, i), wanted, best)
                best = search, i, j
            ends.append(best)
        tasks[merge, i] = (_finish, ends, wanted, start if Q is None else None)
    graph = HighLevelGraph.from_collections(merge, tasks, [x.distance, queries, indexed])

    def output(part: int, label: str, dtype: type) -> da.Array:
        name = _name(label)
        layer = {(name, i, 0): (getitem, (merge, i), part) for i in range(len(query_sizes))}
        whole = HighLevelGraph({**graph.layers, name: layer}, {**graph.dependencies, name: {merge}})
        return da.Array(whole, name, (query_sizes, (k,)), meta=np.empty((0, 0), dtype))

    return output(0, "distances", np.float64), output(1, "indices", np.int64)


def _check_distance(distance: Distance) -> None:
    if not isinstance(distance, Distance):
        raise TypeError(f"distance must be a Distance, not {type(distance).__name__}.")


def _chunk_sizes(chunks: Any, shape: tuple[int, int], dtype: DTypeLike) -> Any:
    """Return the sizes of the blocks along each axis. Only an empty axis has an empty block."""
    asked = chunks if isinstance(chunks, tuple | list) else [chunks]
    numbers = [size for size in asked if isinstance(size, Real) and size != -1]
    if any(size < 1 or size % 1 for size in numbers):
        raise ValueError(f"chunks must be positive integers, or -1 for a whole axis, not {chunks}.")
    never_empty = tuple(max(length, 1) for length in shape)
    axes = da.core.normalize_chunks(chunks, never_empty, dtype=dtype)
    sizes = []
    for axis, length in zip(axes, shape, strict=True):
        sizes.append(tuple(size for size in axis if size) if length else (0,))
    return sizes


def _name(step: str) -> str:
    return f"graphdist-{step}-{uuid4().hex}"


def _block_rows(distance: Distance) -> int:
    return _BLOCK_BYTES // (8 * len(distance.domain))


@dataclass(frozen=True)
class _Table:
    """Rows as one `Points`, or as a 1-D array with the `Points` of a partition in each chunk."""

    distance: Any  # Delayed, so that a worker unpickles and compiles it once for all its tasks.
    rows: Any

    @classmethod
    def open(cls, distance: Distance, table: Any) -> _Table:
        domain = distance.domain
        shared = dask.delayed(distance, name=_name("distance"), traverse=False)
        if not dask.is_dask_collection(table):
            return cls(shared, distance.encode(table))
        if is_dask_frame(table):
            domain.encode(no_rows(table))  # A missing column is found before anything is read.
        parts = open_partitions(table, domain.columns)
        # Count these very partitions: Dask may cut another query of the same files differently.
        surveying = [(_survey, shared.key, part.key) for part in parts]
        pairs = _array("count", surveying, [shared, parts[0]], [2] * len(parts))
        surveys = pairs.compute().reshape(-1, 2).tolist()

        tasks, lengths, start = [], [], 0
        for part, (length, digest) in zip(parts, surveys, strict=True):
            if length:
                tasks.append((_encode, shared.key, part.key, start, length, digest))
                lengths.append(length)
            start += length
        if not tasks:
            return cls(shared, domain.encode([]))
        return cls(shared, _array("encode", tasks, [shared, parts[0]], lengths))

    def __len__(self) -> int:
        return len(self.rows)

    def blocks(self, sizes: Sequence[int]) -> da.Array:
        """Return a 1-D array whose chunks are `Points` of these sizes."""
        spans = pairwise(accumulate(sizes, initial=0))
        if isinstance(self.rows, Points):
            return _array("points", [self.rows[start:stop] for start, stop in spans], [], sizes)
        bounds = [0, *accumulate(self.rows.chunks[0])]
        tasks = []
        for start, stop in spans:
            first = bisect_right(bounds, start) - 1
            keys = [(self.rows.name, part) for part in range(first, bisect_left(bounds, stop))]
            tasks.append((_cut, keys, start - bounds[first], stop - start))
        return _array("points", tasks, [self.rows], sizes)


def _array(step: str, tasks: list[Any], inputs: list[Any], sizes: Sequence[int]) -> da.Array:
    """Return a 1-D array with a chunk per task."""
    # One layer for all: with a `delayed` call per task, Dask's culling takes quadratic time.
    name = _name(step)
    layer = {(name, i): task for i, task in enumerate(tasks)}
    graph = HighLevelGraph.from_collections(name, layer, inputs)
    return da.Array(graph, name, (tuple(sizes),), meta=np.empty(0, np.int64))


def _cut(parts: list[Points], skip: int, count: int) -> Points:
    """Return a copy of `count` rows of some parts, after the first `skip`."""
    pieces = []
    for part in parts:
        pieces.append(part[skip : skip + count])
        count -= len(pieces[-1])
        skip = 0
    return Points.concatenate(pieces)


def _survey(distance: Distance, partition: Any) -> Indices:
    """Return a partition's length, and a checksum of some of its rows in their order."""
    return np.array([len(partition), checksum(partition, distance.domain.columns)])


def _encode(distance: Distance, partition: Any, start: int, length: int, digest: int) -> Points:
    where = f"the partition of rows {start} to {start + length - 1}"
    if _survey(distance, partition).tolist() != [length, digest]:
        raise ValueError(
            f"The table changed after its rows were counted: {where} has other rows, or another "
            "order. Persist a table that is not the same each time it is computed."
        )
    try:
        points = distance.domain.encode(partition)
    except InvalidPointError as error:
        raise InvalidPointError(
            _shifted(error.cause, start),
            column=error.column,
            value=error.value,
            fix=Message(_shifted(error.fix, start), f"\nThis report covers {where}."),
        ) from None
    _refuse_confused_levels(distance, partition)
    return points


def _shifted(message: Message, start: int) -> Message:
    """Return a message about a partition, with its rows numbered as in the whole table."""
    parts = []
    for part in message.parts:
        parts.append(Row(start + part.position) if isinstance(part, Row) else part)
    return Message(*parts)


def _refuse_confused_levels(distance: Distance, partition: Any) -> None:
    for variable in distance.domain.variables:
        if not variable.levels:
            continue
        text = confused_text(partition, variable.name, variable.index)
        if text is not None:
            raise InvalidPointError(
                f"{brief(variable.name)} holds the text {brief(text)}, which may have been the "
                f"different level {text} before Dask turned the column into strings.",
                column=variable.name,
                value=text,
                fix='Build the DataFrame under dask.config.set({"dataframe.convert-string": '
                "False}), with dtype object.",
            )


class _Shard:
    """The index of the block of rows from `start` on."""

    def __init__(self, distance: Distance, points: Points, start: int, threads: int) -> None:
        self.index = NeighborIndex(distance, points, threads=threads)
        self.start = start
        self.threads = threads

    def improve(self, queries: Points, k: int, best: Found | None) -> Found:
        """Return the k nearest among these rows and `best`, which comes from earlier rows."""
        count = min(k, len(self.index))
        distances, indices = self.index.query(queries, count, threads=self.threads)
        found = distances, indices + self.start
        return found if best is None else _merge([best, found], k)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled NeighborIndex would rebuild itself on all of the worker's cores.
        return _Shard, (self.index.distance, self.index.points, self.start, self.threads)


def _merge(candidates: list[Found], k: int) -> Found:
    """Return the k nearest of some lists in row order; a stable sort keeps ties in that order."""
    if len(candidates) == 1:
        return candidates[0]
    distances, indices = (np.hstack(arrays) for arrays in zip(*candidates, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def _finish(candidates: list[Found], k: int, own_start: int | None) -> Found:
    """Merge the chains. If the queries are the rows from `own_start` on, drop each one's own."""
    distances, indices = _merge(candidates, k)
    if own_start is None:
        return distances, indices
    keep = indices != own_start + np.arange(len(indices))[:, None]
    keep[keep.all(axis=1), -1] = False  # Earlier duplicates have crowded the row itself out.
    return distances[keep].reshape(-1, k - 1), indices[keep].reshape(-1, k - 1)


# The scheduler needs true sizes to move the smaller operand of a task, and to spill in time.
sizeof.register(Points, lambda points: points.nbytes)
sizeof.register(_Shard, lambda shard: 3 * sizeof(shard.index.points))
