"""Matrices from Points, allocation included, against plain distances on a table of that shape."""

import math

import numpy as np
import pytest
from hand_written import flat_arrays, numba_loop, numpy_by_column
from scipy.spatial import distance as scipy_distance
from sklearn.metrics.pairwise import euclidean_distances
from workloads import distance_of, domain_of, filled, points_of

import graphdist as gd

SCIPY_METRICS = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}


def scipy_options(p):
    return {"metric": SCIPY_METRICS[p]} if p in SCIPY_METRICS else {"metric": "minkowski", "p": p}


@pytest.mark.parametrize(
    "contender",
    [
        "graphdist",
        "NumPy by column",
        "graphdist.reference",
        "SciPy",
        "scikit-learn",
        "numba",
        "np.full",
        "one thread",
    ],
)
def test_headline(race, contender):
    distance = gd.Distance(domain_of("MLP"))
    x, y = points_of("MLP", 5000), points_of("MLP", 5000, 1)
    a, b = filled("MLP", 5000), filled("MLP", 5000, 1)
    arrays = flat_arrays(distance.domain)
    calls = {
        "graphdist": lambda: distance.cdist(x, y),
        "NumPy by column": lambda: numpy_by_column(x, y),
        "graphdist.reference": lambda: gd.reference.cdist(distance, x, y),
        "SciPy": lambda: scipy_distance.cdist(a, b),
        "scikit-learn": lambda: euclidean_distances(a, b),
        "numba": lambda: numba_loop(x.buffer, y.buffer, *arrays),
        "np.full": lambda: np.full((5000, 5000), 1.0),
        "one thread": lambda: distance.cdist(x, y, threads=1),
    }
    if contender == "numba":
        numba_loop(x[:2].buffer, y[:2].buffer, *arrays)
    result = race("MLP, 5000 x 5000, p = 2", contender, calls[contender], seconds=3)
    if contender not in ("SciPy", "scikit-learn", "np.full"):
        np.testing.assert_allclose(result[:50], gd.reference.cdist(distance, x[:50], y), rtol=1e-9)


@pytest.mark.parametrize("contender", ["graphdist", "SciPy"])
@pytest.mark.parametrize("p", [1, math.inf, 3, 1.5, 2.5])
def test_other_norms(race, p, contender):
    distance = gd.Distance(domain_of("MLP"), p=p)
    x, y = points_of("MLP", 5000), points_of("MLP", 5000, 1)
    a, b = filled("MLP", 5000), filled("MLP", 5000, 1)
    calls = {
        "graphdist": lambda: distance.cdist(x, y),
        "SciPy": lambda: scipy_distance.cdist(a, b, **scipy_options(p)),
    }
    race(f"MLP, 5000 x 5000, p = {p}", contender, calls[contender], seconds=2)


@pytest.mark.parametrize("contender", ["graphdist", "SciPy"])
def test_pdist(race, contender):
    distance, x, a = gd.Distance(domain_of("MLP")), points_of("MLP", 5000), filled("MLP", 5000)
    calls = {"graphdist": lambda: distance.pdist(x), "SciPy": lambda: scipy_distance.pdist(a)}
    race("MLP, pdist of 5000", contender, calls[contender])


@pytest.mark.parametrize("contender", ["graphdist", "SciPy", "scikit-learn"])
@pytest.mark.parametrize(
    ("name", "n", "m", "variant"),
    [
        *((name, 2000, 2000, "") for name in ("nb301", "autosklearn", "autoweka")),
        *((name, 2000, 2000, "") for name in ("flat", "matrices")),
        *((name, 2000, 2000, "uneven weights") for name in ("MLP", "nb301", "autoweka")),
        ("MLP", 2000, 2000, "strict=False"),
        ("MLP", 5000, 5000, "float32"),
        *(("MLP", n, m, "") for n, m in [(10, 10), (1000, 1000), (10_000, 10_000)]),
        *(("MLP", n, m, "") for n, m in [(1, 10**6), (10**6, 1)]),
    ],
)
def test_domains_and_shapes(race, name, n, m, variant, contender):
    domain, x, y = domain_of(name), points_of(name, n), points_of(name, m, 1)
    dtype = np.float32 if variant == "float32" else np.float64
    a, b = filled(name, n).astype(dtype), filled(name, m, 1).astype(dtype)
    distance = distance_of(name, uneven=variant == "uneven weights")
    if variant == "strict=False":
        loose = domain.replace(strict=False)
        x, y = loose.encode(domain.decode(x)), loose.encode(domain.decode(y))
        distance = gd.Distance(loose)
    calls = {
        "graphdist": lambda: distance.cdist(x, y, dtype=dtype),
        "SciPy": lambda: scipy_distance.cdist(a, b),
        "scikit-learn": lambda: euclidean_distances(a, b),
    }
    race(f"{name}, {n} x {m}, {variant}".strip(", "), contender, calls[contender])


@pytest.mark.parametrize("contender", ["graphdist", "scikit-learn"])
@pytest.mark.parametrize(
    ("name", "uneven"),
    [
        *((name, uneven) for name in ("housing", "loans", "diamonds") for uneven in (False, True)),
        ("nb301", True),
        *((f"{count} numbers", False) for count in (64, 256, 1000)),
    ],
)
def test_wide_tables(race, name, uneven, contender):
    distance = distance_of(name, uneven=uneven)
    x, y = points_of(name, 4000), points_of(name, 4000, 1)
    a, b = filled(name, 4000), filled(name, 4000, 1)
    calls = {
        "graphdist": lambda: distance.cdist(x, y),
        "scikit-learn": lambda: euclidean_distances(a, b),
    }
    job = f"{name}, 4000 x 4000" + (", uneven weights" if uneven else "")
    race(job, contender, calls[contender], seconds=1.5)
