"""An unknown cell stands beside the typical value, in a metric that every route gives alike."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import (
    NORMS,
    assert_is_metric,
    assert_routes_agree,
    awkward_points,
    random_distance,
)

import graphdist as gd
from graphdist._engine.plan import compile_plan
from graphdist.distance import terms_of

STAR = [[0, 1, 1], [1, 0, 2], [1, 2, 0]]


def from_an_unknown_cell(variable, values, **options):
    distance = gd.Distance(gd.Domain([variable], strict=False), **options)
    return distance.cdist({"v": [None]}, {"v": [None, *values]})[0]


def flat_domain(numbers, labels, *, unknown=True):
    variables = [gd.Real(f"x{i}", 0, 3 + i, unknown=1 if unknown else None) for i in range(numbers)]
    variables += [
        gd.Categorical(f"c{i}", list("abc"), unknown=unknown or None) for i in range(labels)
    ]
    return gd.Domain(variables, strict=not unknown)


def with_gaps(points, share):
    """Empty some cells of the later half of the rows, so that some tiles have no gap."""
    coordinates = points.coordinates.copy()
    later = coordinates[len(points) // 2 :]
    later[np.random.default_rng(0).random(later.shape) < share] = np.nan
    return points.domain.from_coordinates(coordinates)


@pytest.mark.parametrize("theta", [0.5, 7, math.inf])
@pytest.mark.parametrize(
    ("variable", "typical", "half_a_range_away"),
    [
        (gd.Real("v", 0, 8, unknown=2), 2, 6),
        (gd.Integer("v", 0, 8, unknown=5), 5, 1),
        (gd.Real("v", 0.01, 100, log=True, unknown=0.1), 0.1, 10),
        (gd.Ordinal("v", list("abcde"), unknown="b"), "b", "d"),
    ],
)
def test_a_number_is_lifted_off_its_typical_value(variable, typical, half_a_range_away, theta):
    for p, beside in ((1, 9 / 16), (2, math.sqrt(65) / 16), (math.inf, 0.5)):
        found = from_an_unknown_cell(variable, [typical, half_a_range_away], p=p, theta=theta)
        assert_allclose(found, [0, 1 / 16, beside], rtol=1e-14)


def test_a_number_without_bounds_is_a_finite_way_from_an_unknown_one():
    variable = gd.Real("v", -math.inf, math.inf, unknown=10)
    assert from_an_unknown_cell(variable, [10, -90], p=1).tolist() == [0, 1 / 16, 100 + 1 / 16]


@pytest.mark.parametrize("distances", [None, STAR])
@pytest.mark.parametrize(("p", "expected"), [(1, 0.5), (2, math.sqrt(0.5)), (math.inf, 1)])
def test_a_category_is_equally_far_from_every_level(distances, p, expected):
    variable = gd.Categorical("v", list("abc"), distances=distances, unknown=True)
    found = from_an_unknown_cell(variable, ["a", "b", "c", "unseen"], p=p, weights=3, theta=9)
    assert_allclose(found, [0, *[3 * expected] * 4], rtol=1e-14)


@pytest.mark.parametrize("p", NORMS)
def test_random_domains_give_one_metric_by_every_route(p):
    for seed in range(8):
        distance = random_distance(seed, p, unknown=True, strict=False, conditional=0.3)
        points = awkward_points(distance.domain, 140, seed)
        matrix = assert_routes_agree(distance, points)
        assert_is_metric(matrix[:70, :70])
        weighted = np.array(list(distance.weights.values())) > 0
        cells = np.nan_to_num(points.coordinates[:, weighted], nan=-1e300)
        assert_array_equal(matrix == 0, (cells[:, None] == cells).all(axis=2))


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("numbers", "labels"), [(3, 0), (0, 3), (4, 2), (2, 70)])
def test_tiles_with_and_without_gaps_agree(p, numbers, labels):
    domain = flat_domain(numbers, labels)
    points = with_gaps(domain.sample(150, seed=0), 0.3)
    uneven = dict(zip(domain.names, 1 + np.sqrt(np.arange(len(domain))), strict=True))
    for weights in (1, uneven):
        matrix = assert_routes_agree(gd.Distance(domain, p=p, weights=weights), points)
        plain = gd.Distance(flat_domain(numbers, labels, unknown=False), p=p, weights=weights)
        assert_allclose(matrix[:75, :75], plain.cdist(domain.decode(points[:75])), rtol=1e-14)


@pytest.mark.parametrize("p", NORMS)
def test_a_wide_table_of_plain_weights_counts_in_one_narrow_band(p):
    distance = gd.Distance(flat_domain(300, 2000), p=p)
    discrete = compile_plan(terms_of(distance), 2300, p).discrete
    assert (discrete.wide, discrete.plain_bands) == (False, 1)


def test_the_tree_prunes_around_unknown_cells():
    domain = flat_domain(3, 1)
    distance, points = gd.Distance(domain), with_gaps(domain.sample(30_000, seed=0), 0.2)
    index, queries = gd.NeighborIndex(distance, points), points[-60:]
    assert_array_equal(index.query(queries, 3)[0], np.sort(distance.cdist(queries, points))[:, :3])
    rows = np.arange(60)
    _, tiles, _ = index._index._searcher.search(
        queries.coordinates, rows, rows, 3, 0, 3, False, True, 1
    )
    assert tiles / 60 < 0.05 * len(points) / 64
