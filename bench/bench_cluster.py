"""Clustering against each peer, and how time and memory grow at ten times the size."""

import tracemalloc

import kmedoids
import numpy as np
import pytest
import quitefastmst
import sklearn.metrics
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from workloads import distance_of, filled, points_of

from graphdist import cluster


def job_name(job, name, n, uneven=False):
    return f"{job}, {n:,} {name}" + (", uneven weights" if uneven else "")


@pytest.mark.parametrize("contender", ["graphdist", "kmedoids"])
@pytest.mark.parametrize(
    ("name", "uneven", "n", "k"),
    [
        ("MLP", False, 20_000, 10),
        ("MLP", False, 1000, 10),
        ("MLP", False, 8000, 200),
        ("flights", False, 8000, 10),
        ("housing", False, 2900, 10),
        ("nb301", True, 8000, 10),
        ("64 numbers", False, 8000, 10),
    ],
)
def test_kmedoids(race, name, uneven, n, k, contender):
    distance, x = distance_of(name, uneven=uneven), points_of(name, n)
    model = cluster.KMedoids(k, metric=distance, random_state=0)
    calls = {
        "graphdist": lambda: model.fit(x).inertia_,
        # The peer needs the matrix, and ours, in float32, is the quickest way to it.
        "kmedoids": lambda: (
            kmedoids.fasterpam(distance.cdist(x, dtype=np.float32), k, random_state=0).loss
        ),
    }
    loss = race(job_name(f"{k} medoids", name, n, uneven), contender, calls[contender])
    if contender == "kmedoids":
        # On smaller tables, the peer's own seeds differ by more than half a percent.
        assert calls["graphdist"]() < (1.005 if n == 20_000 else 1.015) * loss


@pytest.mark.parametrize("contender", ["graphdist", "quitefastmst, the tree alone"])
@pytest.mark.parametrize(
    ("name", "uneven", "n"),
    [
        ("MLP", False, 100_000),
        ("MLP", False, 200_000),
        ("2 numbers", False, 100_000),
        ("flights", False, 50_000),
        ("diamonds", False, 50_000),
        ("loans", False, 10_000),
        ("nb301", True, 15_000),
        ("64 numbers", False, 10_000),
    ],
)
def test_hdbscan(race, name, uneven, n, contender):
    model = cluster.HDBSCAN(5, metric=distance_of(name, uneven=uneven))
    x, a = points_of(name, n), filled(name, n)
    calls = {
        "graphdist": lambda: model.fit(x),
        # It does not count a row among its own neighbours.
        "quitefastmst, the tree alone": lambda: quitefastmst.mst_euclid(a, 4),
    }
    race(job_name("HDBSCAN", name, n, uneven), contender, calls[contender])


@pytest.mark.parametrize("contender", ["graphdist", "SciPy", "quitefastmst, the tree alone"])
def test_single_linkage(race, contender):
    distance, x, a = distance_of("MLP"), points_of("MLP", 20_000), filled("MLP", 20_000)
    calls = {
        "graphdist": lambda: cluster.single_linkage(distance, x),
        "SciPy": lambda: linkage(distance.pdist(x), "single"),
        "quitefastmst, the tree alone": lambda: quitefastmst.mst_euclid(a),
    }
    race(job_name("Single linkage", "MLP", len(x)), contender, calls[contender])


@pytest.mark.parametrize("contender", ["graphdist", "scikit-learn", "scikit-learn on our matrix"])
@pytest.mark.parametrize(
    ("name", "n"), [("MLP", 20_000), ("loans", 10_000), ("64 numbers", 10_000)]
)
def test_silhouette(race, name, n, contender):
    distance, x, a = distance_of(name), points_of(name, n), filled(name, n)
    labels = distance.cdist(x, x[:10]).argmin(axis=1)
    peer = sklearn.metrics.silhouette_score
    calls = {
        "graphdist": lambda: cluster.silhouette_score(distance, x, labels),
        "scikit-learn": lambda: peer(a, labels),
        "scikit-learn on our matrix": lambda: peer(distance.cdist(x), labels, metric="precomputed"),
    }
    race(job_name("Silhouette", name, n), contender, calls[contender])


def farthest_by_scipy(table, k):
    rows, gaps = [0], np.full(len(table), np.inf)
    while len(rows) < k:
        np.minimum(gaps, cdist(table[rows[-1:]], table, "sqeuclidean")[0], out=gaps)
        rows.append(gaps.argmax())
    return rows


@pytest.mark.parametrize("contender", ["graphdist", "a loop over SciPy's cdist"])
def test_farthest_points(race, contender):
    distance, x, a = distance_of("MLP"), points_of("MLP", 100_000), filled("MLP", 100_000)
    calls = {
        "graphdist": lambda: cluster.farthest_points(distance, x, 300),
        "a loop over SciPy's cdist": lambda: farthest_by_scipy(a, 300),
    }
    race(job_name("300 farthest points", "MLP", len(x)), contender, calls[contender])


GROWING = {
    "10 medoids": (2000, lambda d, x: cluster.KMedoids(10, metric=d, random_state=0).fit(x)),
    "10 medoids, sampled": (
        100_000,
        lambda d, x: cluster.KMedoids(10, metric=d, random_state=0).fit(x),
    ),
    "HDBSCAN": (20_000, lambda d, x: cluster.HDBSCAN(metric=d).fit(x)),
    "Single linkage": (20_000, cluster.single_linkage),
    "Silhouette": (5000, lambda d, x: cluster.silhouette_score(d, x, np.arange(len(x)) % 10)),
    "100 farthest points": (100_000, lambda d, x: cluster.farthest_points(d, x, 100)),
}


@pytest.mark.parametrize("factor", [1, 10])
@pytest.mark.parametrize("job", GROWING)
def test_growth(race, note_memory, job, factor):
    n, call = GROWING[job]
    distance, x = distance_of("MLP"), points_of("MLP", n * factor)
    name = job_name(f"Growth of {job}", "MLP", n)
    contender = "graphdist" if factor == 1 else "ten times the rows"
    race(name, contender, lambda: call(distance, x))
    tracemalloc.start()
    call(distance, x)
    note_memory(name, contender, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
