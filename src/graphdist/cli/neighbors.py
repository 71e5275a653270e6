"""List each row's nearest rows, or all the rows within a radius of it."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import graphdist as gd
from graphdist._runtime.extras import needs_extra
from graphdist.cli import metric, output, reading
from graphdist.cli.arguments import MAX_ROWS, whole_number

_PAIRS_AT_ONCE = 2**22


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help=f"{reading.TABLE_HELP} to search")
    parser.add_argument(
        "queries",
        nargs="?",
        type=Path,
        metavar="QUERIES",
        help="the rows to find neighbours for (default: each row of TABLE, without itself)",
    )
    reach = parser.add_mutually_exclusive_group(required=True)
    reach.add_argument("-k", type=whole_number(1, MAX_ROWS), help="how many neighbours")
    reach.add_argument("-r", "--radius", type=float, help="the greatest distance")
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV")
    metric.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.files.writing import write_table

    paths = [path for path in (args.table, args.queries) if path is not None]
    kind = output.validate(args.output, output.TABLE_SUFFIXES, [*paths, args.domain])
    distance, frames, points = metric.prepare(paths, args)
    within = args.queries is None
    itself = 1 if within else 0  # Each row of TABLE finds itself, which is then dropped.
    candidates = max(len(points[0]) - itself, 0)
    if args.k is not None and args.k > candidates:
        raise ValueError(
            f"-k is {args.k}, but {args.table} offers only {candidates} neighbours to each row."
        )
    index = gd.NeighborIndex(distance, points[0])
    queries = points[-1]
    lines, query_lines = frames[0].index.to_numpy(), frames[-1].index.to_numpy()
    most_found = args.k or candidates
    step = int(np.clip(_PAIRS_AT_ONCE // max(most_found, 1), 32, 2**15))

    def batches() -> Iterator[dict[str, Any]]:
        for start in range(0, max(len(queries), 1), step):
            batch = queries[start : start + step]
            rows, neighbors, distances = _search(index, batch, args, extra=itself)
            rows += start
            if within:
                other = rows != neighbors
                rows, neighbors, distances = rows[other], neighbors[other], distances[other]
            first_of_query = np.searchsorted(rows, rows)
            ranks = np.arange(1, len(rows) + 1) - first_of_query
            # A row with many duplicates before it is not among its own k + 1 nearest.
            kept = ranks <= most_found
            yield {
                "row": rows[kept],
                "rank": ranks[kept],
                "neighbor": neighbors[kept],
                "distance": distances[kept],
                "line": query_lines[rows[kept]],
                "neighbor_line": lines[neighbors[kept]],
            }
            advance(len(batch))

    with output.opened(args.output) as file, output.progress(len(queries), args.output) as advance:
        write_table(batches(), file, kind)
    return 0


def _search(
    index: gd.NeighborIndex, queries: gd.Points, args: argparse.Namespace, *, extra: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Return the query, neighbour and distance of each pair found, by query and then distance."""
    if args.k is not None:
        distances, neighbors = index.query(queries, args.k + extra, threads=args.threads)
        rows = np.repeat(np.arange(len(queries)), args.k + extra)
        return rows, neighbors.ravel(), distances.ravel()
    lengths, found = index.query_radius(queries, args.radius, threads=args.threads)
    rows = np.repeat(np.arange(len(queries)), [len(each) for each in found])
    # The empty arrays give the types when there is no query.
    neighbors = np.concatenate([np.empty(0, np.int64), *found])
    distances = np.concatenate([np.empty(0), *lengths])
    return rows, neighbors, distances
