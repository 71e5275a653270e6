"""Neighbours equal a stable sort of the full matrix."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_distances import NORMS, awkward_points, random_distance

import graphdist as gd
from graphdist._engine import index as indexing


@pytest.fixture(params=["tree", "scan"])
def route(request, monkeypatch):
    monkeypatch.setattr(indexing, "_PRUNING_PAYS_BELOW", {"tree": 99, "scan": 0}[request.param])


def assert_sorted_like(found, matrix, k):
    order = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    assert_array_equal(found[1], order)
    assert_array_equal(found[0], np.take_along_axis(matrix, order, axis=1))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("p", NORMS)
def test_nearest_and_radius_on_random_domains(p):
    for seed in range(8):
        # Every third domain is discrete, and so full of ties.
        types = {"types": (gd.Integer, gd.Categorical)} if seed % 3 == 0 else {}
        distance = random_distance(seed, p, strict=seed < 5, **types)
        points = awkward_points(distance.domain, 1200, seed)
        queries, points = points[:70], points[40:]
        index, matrix = gd.NeighborIndex(distance, points), distance.cdist(queries, points)
        for k in (1, 10):
            assert_sorted_like(index.query(queries, k), matrix, k)
        radius = np.sort(matrix[0])[20]
        for row, *found in zip(matrix, *index.query_radius(queries, radius), strict=True):
            assert_sorted_like([part[None] for part in found], row[None], (row <= radius).sum())


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n", [1, 2, 63, 64, 65, 200])
@pytest.mark.parametrize("seed", [1, 3])
def test_all_rows_as_neighbours_with_and_without_the_query_itself(n, seed):
    distance = random_distance(seed, n_variables=40)
    points = awkward_points(distance.domain, n, seed)
    index, matrix = gd.NeighborIndex(distance, points), distance.cdist(points)
    assert_sorted_like(index.query(points, n), matrix, n)
    np.fill_diagonal(matrix, np.nan)  # NaN sorts after infinity.
    assert_sorted_like(list(map(np.array, index.query_radius(None, math.inf))), matrix, n - 1)
    if n > 1:
        assert_sorted_like(index.query(None, n - 1), matrix, n - 1)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", [0, 2])
def test_a_tree_of_three_levels(seed, threads):
    distance = random_distance(seed, n_variables=6)
    points = distance.domain.sample(40_000, seed)
    found = gd.NeighborIndex(distance, points, threads=threads).query(
        points[:80], 7, threads=threads
    )
    assert_sorted_like(found, distance.cdist(points[:80], points), 7)


def lopsided_columns(kind, n):
    random = np.random.default_rng(0)
    if kind == "short runs":
        return [random.permutation(n) // 33]
    if kind == "mostly excluded":
        return np.where(random.random((30, n)) < 0.04, random.random((30, n)), np.nan)
    return random.zipf(1.5, (6, n)) % 200


@pytest.mark.parametrize("kind", ["short runs", "mostly excluded", "one common value"])
def test_a_lopsided_tree_of_short_leaves(monkeypatch, kind):
    monkeypatch.setattr(indexing, "_PRUNING_PAYS_BELOW", 99)
    table = {f"x{i}": column for i, column in enumerate(lopsided_columns(kind, 5000))}
    distance = gd.Distance(gd.Domain([gd.Real(name, 0, 200, optional=True) for name in table]))
    points = distance.encode(table)
    index, matrix = gd.NeighborIndex(distance, points), distance.cdist(points[:70], points)
    for k in (3, 40):
        assert_sorted_like(index.query(points[:70], k), matrix, k)
    leaves = np.count_nonzero(index._index.tree.nodes[:, 2])
    assert len(points) / 50 < leaves < len(points) / 8


def test_copies_of_one_point_are_found_in_index_order_without_visiting_them_all():
    distance = gd.Distance(gd.Domain([gd.Integer("n", 0, 9)]))
    index = gd.NeighborIndex(distance, {"n": np.arange(50_000) % 2})
    assert index.query(k=3)[1][[0, 1, -1]].tolist() == [[2, 4, 6], [3, 5, 7], [1, 3, 5]]
    first = np.zeros(1, np.int64)
    for query in (0, 1, 5):
        at = np.full((1, 1), float(query))
        assert index._index._searcher.search(at, first, first, 3, 0, 3, False, True, 1)[1] < 10


def test_a_query_visits_few_tiles_although_labels_part_the_rows_within_tiles():
    labels = [gd.Categorical(f"c{i}", list("abcdefg")) for i in range(2)]
    domain = gd.Domain([*labels, gd.Real("x", 0, 1, optional=True), gd.Real("y", 0, 1)])
    distance, points = gd.Distance(domain), domain.sample(10_000, 0)
    index = gd.NeighborIndex(distance, points)
    assert_sorted_like(index.query(points[:200], 5), distance.cdist(points[:200], points), 5)
    rows = np.arange(200)
    _, tiles, _ = index._index._searcher.search(
        points.coordinates, rows, rows, 5, 0, 5, False, True, 1
    )
    assert tiles < 2.5 * len(rows)  # With a box for each whole tile, it is 6 for each.


def test_all_weights_zero_makes_every_row_a_tie():
    distance = gd.Distance(gd.Domain([gd.Real("x", 0, 1)]), weights=0)
    gaps, rows = gd.NeighborIndex(distance, distance.domain.sample(300, 0)).query({"x": 0.5}, 3)
    assert (gaps.tolist(), rows.tolist()) == ([[0, 0, 0]], [[0, 1, 2]])
