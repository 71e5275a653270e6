"""Neighbour search, build included, against plain Euclidean search on the filled table."""

import faiss
import numpy as np
import pytest
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from workloads import distance_of, domain_of, filled, points_of

import graphdist as gd


@pytest.mark.parametrize(
    ("name", "n", "queries", "contender"),
    [
        (name, n, queries, contender)
        for name, n, queries in [
            ("MLP", 200_000, 5000),
            ("MLP", 500, 100),
            ("flat", 50_000, 5000),
            ("nb301", 50_000, 5000),
            ("autoweka", 50_000, 5000),
        ]
        for contender in ("graphdist", "scikit-learn brute force", "cKDTree")
        if contender != "cKDTree" or name in ("MLP", "flat")  # It takes minutes on the others.
    ],
)
def test_ten_nearest(race, name, n, queries, contender):
    distance, x, q = gd.Distance(domain_of(name)), points_of(name, n), points_of(name, queries, 1)
    a, b = filled(name, n), filled(name, queries, 1)
    brute = NearestNeighbors(n_neighbors=10, algorithm="brute")
    calls = {
        "graphdist": lambda: gd.NeighborIndex(distance, x).query(q, 10),
        "scikit-learn brute force": lambda: brute.fit(a).kneighbors(b),
        "cKDTree": lambda: cKDTree(a).query(b, 10, workers=-1),
    }
    race(f"10 nearest of {n:,} {name} points, {queries} queries", contender, calls[contender])


@pytest.mark.parametrize(
    ("name", "uneven", "n", "contender"),
    [
        (name, uneven, n, contender)
        for name, uneven, n in [
            ("MLP", False, 100_000),
            ("flights", False, 100_000),
            ("64 numbers", False, 100_000),
            ("30 optional numbers", False, 100_000),
            ("nb301", True, 100_000),
            ("diamonds", False, 50_000),
            ("loans", True, 7000),
            ("20 numbers", True, 100_000),
        ]
        for contender in ("graphdist", "faiss", "pykdtree")
        # On the others it is many times slower than faiss.
        if contender != "pykdtree" or name in ("MLP", "flights", "diamonds", "loans")
    ],
)
def test_against_float32(race, name, uneven, n, contender):
    distance = distance_of(name, uneven=uneven)
    x, q = points_of(name, n), points_of(name, 3000, 1)
    a, b = filled(name, n).astype(np.float32), filled(name, 3000, 1).astype(np.float32)
    calls = {
        "graphdist": lambda: gd.NeighborIndex(distance, x).query(q, 10),
        "faiss": lambda: faiss.knn(b, a, 10),
        "pykdtree": lambda: KDTree(a).query(b, k=10),
    }
    job = f"10 nearest of {n:,} {name}, 3000 queries" + (", uneven weights" if uneven else "")
    race(job, contender, calls[contender], seconds=1.5)
