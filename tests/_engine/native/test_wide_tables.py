"""Many plain numbers are summed as products, and searches are screened in small integers."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import awkward_points, random_distance
from scipy.spatial.distance import cdist

import graphdist as gd
from graphdist._engine import index as indexing


def clustered(rows, columns, seed, tightness):
    random = np.random.default_rng(seed)
    centres = random.normal(1e3, 5, (4, columns))
    return centres[random.integers(4, size=rows)] + tightness * random.normal(size=(rows, columns))


@pytest.mark.parametrize("columns", [16, 70])
@pytest.mark.parametrize("tightness", [5, 1, 1e-3, 1e-11, 0])
def test_wide_tables_keep_their_digits_and_their_bits(columns, tightness):
    table = clustered(203, columns, 0, tightness)
    distance = gd.Distance(gd.infer_domain(table), normalize=False)
    points, matrix = distance.encode(table), distance.cdist(table)
    assert_allclose(matrix, cdist(table, table), rtol=2e-14, atol=0)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(distance.pdist(points), matrix[np.triu_indices(203, 1)])
    assert_array_equal(distance.paired(points[1:], points[:-1]), np.diag(matrix, -1))
    for count in range(1, 8):
        assert_array_equal(distance.cdist(points[:count], points), matrix[:count])
    found, _ = gd.NeighborIndex(distance, points).query(points, 60)
    assert_array_equal(found, np.sort(matrix)[:, :60])


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_products_beyond_a_double_are_redone(size):
    table = np.random.default_rng(0).random((70, 20))
    domain = gd.Domain([gd.Real(f"x{i}", 0, size) for i in range(20)])
    found = gd.cdist(table * size, domain=domain, normalize=False)
    assert_allclose(found, cdist(table, table) * size, rtol=1e-13)


def test_a_search_finds_rows_whose_norms_just_overflow():
    numbers = [gd.Real(f"x{i}", 0, 1, optional=True, unknown=0.5) for i in range(16)]
    distance = gd.Distance(gd.Domain(numbers, strict=False))
    table = np.random.default_rng(0).random((200, 16))
    table[:, 0] = 1.1e154
    _, rows = gd.NeighborIndex(distance, table).query(table[:3], 3)
    assert_array_equal(rows, np.argsort(cdist(table[:3], table))[:, :3])


def test_dense_numbers_beside_gaps_labels_and_far_values_match_the_reference():
    random = np.random.default_rng(1)
    table = {f"x{i}": random.lognormal(size=900) for i in range(20)}
    table |= {f"c{i}": random.choice(["a", "b", "c", ""], 900) for i in range(20)}
    for name in ("x0", "x1", "x2"):
        table[name][random.random(900) < 0.2] = np.nan
    domain = gd.infer_domain({name: cells[:100] for name, cells in table.items()})
    table["x3"][::50] = 1e180
    weights = dict(zip(domain.names, random.lognormal(size=40), strict=True))
    distance = gd.Distance(domain, weights=weights)
    matrix = distance.cdist(table, threads=1)
    assert_allclose(matrix, gd.reference.cdist(distance, table), rtol=1e-13)
    assert_array_equal(distance.cdist(table, threads=2), matrix.T)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("prunes_below", [0, 99])
def test_a_screened_search_is_a_stable_sort(p, prunes_below, monkeypatch):
    monkeypatch.setattr(indexing, "_PRUNING_PAYS_BELOW", prunes_below)
    monkeypatch.setattr(indexing, "_SCREEN_PAYS_FROM", 0)
    monkeypatch.setattr(indexing, "_LEAST_TILES_TO_SCREEN", 0)
    screened = 0
    for seed in range(24):
        types = {"types": (gd.Integer, gd.Categorical)} if seed % 4 == 0 else {}
        distance = random_distance(seed, p, strict=seed % 3 > 0, n_variables=25, **types)
        points = awkward_points(distance.domain, 1500, seed)
        queries, points = points[:100], points[60:]
        index, matrix = gd.NeighborIndex(distance, points), distance.cdist(queries, points)
        order = np.argsort(matrix, axis=1, kind="stable")
        for k in (10, 1):
            assert_array_equal(index.query(queries, k)[1], order[:, :k])
        radius = np.median(np.sort(matrix)[:, 5])
        counts = list(map(len, index.query_radius(queries, radius)[1]))
        assert counts == (matrix <= radius).sum(axis=1).tolist()
        screened += index._index._screen is not None
    assert screened >= 8


@pytest.mark.parametrize("p", [1, 2])
def test_a_screen_loses_no_neighbour_that_is_only_just_near_enough(p, monkeypatch):
    monkeypatch.setattr(indexing, "_SCREEN_PAYS_FROM", 0)
    monkeypatch.setattr(indexing, "_LEAST_TILES_TO_SCREEN", 0)
    random = np.random.default_rng(0)
    # Thousands of rows lie within a millionth of one distance from the queries.
    directions = random.normal(size=(3000, 30))
    table = directions / np.linalg.norm(directions, p, axis=1, keepdims=True)
    queries = 1e-6 * random.normal(size=(80, 30))
    distance = gd.Distance(gd.infer_domain(table), p=p, normalize=False)
    index = gd.NeighborIndex(distance, table)
    expected = np.argsort(distance.cdist(queries, table), axis=1, kind="stable")[:, :5]
    assert_array_equal(index.query(queries, 5)[1], expected)
    assert index._index._screen is not None


@pytest.mark.parametrize("p", [1, 1.5, 2, 2.5, 3, math.inf])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_infinite_theta_gives_infinity_exactly_between_patterns(p, dtype):
    domain = gd.Domain([gd.Real(f"x{i}", 0, 1, optional=True) for i in range(8)])
    points = domain.sample(700, seed=0)
    distance = gd.Distance(domain, p=p, theta=math.inf)
    matrix = distance.cdist(points, dtype=dtype)
    labels = domain.subproblems(points)
    assert_array_equal(np.isinf(matrix), labels[:, None] != labels)
    assert_allclose(matrix, gd.reference.cdist(distance, points), rtol=1e-6)
    order = np.argsort(distance.cdist(points), axis=1, kind="stable")
    assert_array_equal(gd.NeighborIndex(distance, points).query(points, 9)[1], order[:, :9])


@pytest.mark.parametrize("p", [1, 2, math.inf])
@pytest.mark.parametrize("uneven", [False, True])
def test_levels_beyond_a_tiles_codes_match_each_other(p, uneven):
    random = np.random.default_rng(2)
    labels = [gd.Categorical(f"c{i}", range(40_000)) for i in range(5)]
    domain = gd.Domain([gd.Real("x", 0, 1), *labels])
    table = {label.name: random.choice([0, 31_999, 32_000, 39_999], 700) for label in labels}
    points = domain.encode(table | {"x": random.random(700)})
    weights = dict(zip(domain.names, random.lognormal(size=6), strict=True)) if uneven else None
    distance = gd.Distance(domain, p=p, weights=weights)
    matrix = distance.cdist(points)
    assert_allclose(matrix, gd.reference.cdist(distance, points, points), rtol=1e-13)
    found, _ = gd.NeighborIndex(distance, points).query(points, 5)
    assert_array_equal(found, np.sort(matrix)[:, :5])


@pytest.mark.parametrize("p", [16, 200, 5000])
def test_a_search_under_a_large_p_is_a_stable_sort(p):
    domain = gd.Domain([gd.Real(f"x{i}", 0, 1, optional=i == 0) for i in range(4)])
    distance, points = gd.Distance(domain, p=p), domain.sample(3000, seed=0)
    _, rows = gd.NeighborIndex(distance, points).query(points[:80], 7)
    assert_array_equal(rows, np.argsort(distance.cdist(points[:80], points), kind="stable")[:, :7])
