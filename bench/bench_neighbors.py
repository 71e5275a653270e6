"""Neighbour search, build included, against plain Euclidean search on the filled table."""

import pytest
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from workloads import domain_of, filled, points_of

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
