"""Values far outside the range of a domain that is not strict keep their order, in a metric."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import NORMS, assert_is_metric, assert_routes_agree

import graphdist as gd

DOMAIN = gd.Domain(
    [
        gd.Real("a", 0, 1),
        gd.Integer("b", -5, 20),
        gd.Real("c", 0.01, 10, log=True),
        gd.Real("fixed", 3, 3),
        gd.Categorical("label", list("uv")),
    ],
    strict=False,
)


def strayed_points(n, seed, reach):
    """Return points of which the first half are ordinary, and the rest have far or empty cells."""
    rng = np.random.default_rng(seed)
    table = DOMAIN.decode(DOMAIN.sample(n, seed))
    later = np.arange(n) >= n // 2
    for name in ("a", "b", "c", "fixed"):
        values = np.array(table[name], dtype=float)
        far = later & (rng.random(n) < 0.2)
        signs = 1 if name == "c" else rng.choice([-1, 1], n)
        values[far] = np.round(signs * 10 ** rng.uniform(0, reach, n))[far]
        values[later & (rng.random(n) < 0.25)] = np.nan
        table[name] = values
    return DOMAIN.encode(table)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("theta", "reach"), [(0.5, 2), (1, 12), (3.3, 200), (math.inf, 5)])
def test_every_route_gives_the_same_metric(p, theta, reach):
    distance = gd.Distance(DOMAIN, p=p, theta=theta, weights={"a": 0.37})
    points = strayed_points(260, seed=reach, reach=reach)
    matrix = assert_routes_agree(distance, points)
    assert_is_metric(matrix[100:170, 100:170])


@pytest.mark.parametrize("p", NORMS)
def test_far_rows_do_not_change_the_bits_of_other_pairs(p):
    distance = gd.Distance(DOMAIN, p=p)
    points = strayed_points(100, seed=0, reach=100)
    assert_array_equal(distance.cdist(points)[:50, :50], distance.cdist(points[:50]))


def test_a_far_query_finds_the_nearer_end_of_the_range():
    distance = gd.Distance(gd.Domain([gd.Real("x", 0, 999)], strict=False))
    index = gd.NeighborIndex(distance, {"x": np.arange(1000.0)})
    gaps, rows = index.query({"x": [1e6, -5000]}, k=2)
    assert rows.tolist() == [[999, 998], [0, 1]]
    assert_allclose(gaps[1], [5000 / 999, 5001 / 999])


def test_a_far_value_that_the_result_cannot_hold_is_refused():
    distance = gd.Distance(gd.Domain([gd.Real("x", 0, 1)], strict=False))
    near, far = {"x": np.linspace(0, 1, 64)}, {"x": np.full(64, 1e60)}
    for X, Y in ((near, far), (far, near)):
        with pytest.raises(OverflowError, match="float64"):
            distance.cdist(X, Y, dtype=np.float32)
