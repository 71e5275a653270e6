"""Add a column of cluster labels to a table, and describe each cluster."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import graphdist as gd
from graphdist._runtime.arrays import Indices
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import counted
from graphdist._tables.names import distinct_names
from graphdist.cli import inferring, metric, output, reading
from graphdist.cli.arguments import MAX_ROWS, whole_number
from graphdist.files.reading import read_with_cells

_LABEL_COLUMN = "cluster"
_MOST_K = 10
# HDBSCAN may find thousands.
_MOST_DESCRIBED = 100


class Clustering(NamedTuple):
    labels: Indices
    #: By label, for the clusters that are to be described.
    medoids: dict[int, int]
    #: How the result came about.
    notes: list[str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV, and the rest on standard error")
    parser.add_argument(
        "--label-column", metavar="NAME", help=f"the new column (default: {_LABEL_COLUMN})"
    )
    add = parser.add_argument_group("the clusters").add_argument
    add(
        "-m",
        "--method",
        choices=("kmedoids", "hdbscan"),
        help="k groups around medoids, or dense groups with the rest as noise (default: kmedoids, "
        "or hdbscan with its options)",
    )
    count, size = whole_number(1, MAX_ROWS), whole_number(2, MAX_ROWS)
    add("-k", type=count, help="how many clusters (default: choose by silhouette)")
    add("--max-k", type=size, metavar="K", help=f"the most to try (default: {_MOST_K})")
    add("--seed", type=whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0")
    add("--min-cluster-size", type=size, metavar="N", help="for hdbscan (default: 5)")
    add("--min-samples", type=count, metavar="N", help="for hdbscan (default: the size above)")
    metric.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.files.copying import copy_table
    with needs_extra("models"):
        from threadpoolctl import threadpool_limits

        from graphdist.cli.descriptions import Descriptions

    method = _by_density if _method(args) == "hdbscan" else _by_medoids
    kind = output.validate(args.output, output.TABLE_SUFFIXES, [args.table, args.domain])
    given = metric.from_file(args)
    request = reading.request(args, None if given is None else given.domain)
    frame, cells = read_with_cells(args.table, request)
    if not len(frame):
        raise ValueError(f"{args.table} has no rows to cluster.")
    if given is None:
        given = gd.Distance(inferring.infer([args.table], [frame], args))
    distance = metric.with_options(given, args)
    name = _label_column(args, cells.names, distance.domain)
    points = reading.encode(args.table, frame, distance.domain)

    with threadpool_limits(args.threads):
        labels, medoids, notes = method(distance, points, args)
    with output.opened(args.output) as file:
        copy_table(cells, request, name, labels, file, kind)
        file.flush()
    paragraphs = ["\n".join(notes), *Descriptions(distance, frame, points).of(labels, medoids)]
    print(*paragraphs, sep="\n\n", file=sys.stderr if args.output is None else sys.stdout)
    return 0


def _method(args: argparse.Namespace) -> str:
    options = {
        "kmedoids": {"-k": args.k, "--max-k": args.max_k},
        "hdbscan": {"--min-cluster-size": args.min_cluster_size, "--min-samples": args.min_samples},
    }
    method = args.method or ("hdbscan" if any(options["hdbscan"].values()) else "kmedoids")
    for owner, values in options.items():
        for option, value in values.items():
            if value is not None and owner != method:
                raise ValueError(f"{option} is for --method {owner}, but the method is {method}.")
    if args.k and args.max_k:
        raise ValueError("--max-k limits the choice of k, so it cannot go with -k.")
    return method


def _label_column(args: argparse.Namespace, names: list[str], domain: gd.Domain) -> str:
    """Return a name for the labels that none of the table's columns has."""
    names = [name.strip() for name in names]
    if args.label_column is not None:
        if args.label_column.strip() in ("", *names):
            raise ValueError(
                f"--label-column must be a name that {args.table} does not have yet, "
                f"not {args.label_column!r}."
            )
        return str(args.label_column)
    if _LABEL_COLUMN in domain.columns:
        raise ValueError(
            f"{args.table} has a column {_LABEL_COLUMN!r} already. If it is an earlier result, "
            f"leave it out with --ignore {_LABEL_COLUMN}. If it is a variable, name the new column "
            "with --label-column."
        )
    return distinct_names([*names, _LABEL_COLUMN])[-1]


def _by_medoids(distance: gd.Distance, points: gd.Points, args: argparse.Namespace) -> Clustering:
    from graphdist.cluster import KMedoids

    most = args.max_k or _MOST_K
    counts = args.k or range(2, most + 1)
    model = KMedoids(counts, metric=distance, random_state=args.seed).fit(points)
    k = model.n_clusters_
    notes = [f"{counted(k, 'cluster')} of {counted(len(points), 'row')}, by k-medoids."]
    if model.silhouettes_:
        scores = (f"{count}: {score:.3f}" for count, score in model.silhouettes_.items())
        notes.append(f"k = {k} has the best silhouette ({', '.join(scores)}).")
        if k == most:
            notes.append("No larger k was tried; --max-k tries more.")
    if model.sample_size_ is not None:
        notes.append(f"The medoids come from samples of {model.sample_size_:,} rows.")
    return Clustering(model.labels_, dict(enumerate(model.medoid_indices_.tolist())), notes)


def _by_density(distance: gd.Distance, points: gd.Points, args: argparse.Namespace) -> Clustering:
    from graphdist.cluster import HDBSCAN, KMedoids

    model = HDBSCAN(args.min_cluster_size or 5, min_samples=args.min_samples, metric=distance)
    labels = model.fit_predict(points)
    noise, *sizes = np.bincount(labels + 1).tolist()
    notes = [
        f"{counted(len(sizes), 'cluster')} of {counted(len(points), 'row')}, by HDBSCAN.",
        f"Noise, with the label -1: {counted(noise, 'row')}.",
    ]
    if len(sizes) > _MOST_DESCRIBED:
        notes.append(f"These are the {_MOST_DESCRIBED} largest; --min-cluster-size makes fewer.")
    medoids = {}
    largest = np.argsort(sizes, kind="stable")[::-1][:_MOST_DESCRIBED]
    for label in sorted(largest.tolist()):
        rows = np.flatnonzero(labels == label)
        centre = KMedoids(1, metric=distance, random_state=args.seed).fit(points[rows])
        medoids[label] = int(rows[centre.medoid_indices_[0]])
    return Clustering(labels, medoids, notes)
