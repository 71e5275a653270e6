"""The kernel equals the NumPy reference, and all its routes give the same bits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import NORMS, awkward_points, random_distance
from scipy.spatial import distance as scipy_distance

import graphdist as gd
from graphdist.distance import engine_of, terms_of

EDGES = [0, 1, 63, 64, 65]


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("strict", [True, False])
def test_random_domains_match_the_reference(p, strict):
    for seed in range(16):
        distance = random_distance(seed, p, strict=strict)
        points = awkward_points(distance.domain, 130, seed)
        matrix = distance.cdist(points)
        assert_allclose(matrix, gd.reference.cdist(distance, points), rtol=1e-12, atol=0)
        assert_array_equal(matrix, matrix.T)
        assert_array_equal(distance.pdist(points), matrix[np.triu_indices(130, 1)])
        assert_array_equal(distance.paired(points[1:], points[:-1]), np.diag(matrix, -1))
        assert_array_equal(distance.cdist(points[70:], points[3:5]), matrix[70:, 3:5])


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("threads", [1, 2])
def test_sizes_around_the_tile_edges(p, threads):
    distance = random_distance(5, p, n_variables=60)
    points = awkward_points(distance.domain, 765, seed=0)
    expected = gd.reference.cdist(distance, points[:65], points)
    for n in EDGES:
        for m in [*EDGES, 765]:  # The last is enough work for a second thread to start.
            found = distance.cdist(points[:n], points[:m], threads=threads)
            assert_allclose(found, expected[:n, :m], rtol=1e-12, atol=0)
            assert_array_equal(distance.cdist(points[:m], points[:n], threads=threads), found.T)
        found = distance.pdist(points[:n], threads=threads)
        assert_allclose(found, gd.reference.pdist(distance, points[:n]), rtol=1e-12, atol=0)


@pytest.mark.parametrize("seed", range(4))
def test_threads_and_float32_change_nothing_but_rounding(seed):
    distance = random_distance(seed, n_variables=20)
    points = awkward_points(distance.domain, 1100, seed)
    matrix = distance.cdist(points, threads=1)
    condensed = matrix[np.triu_indices(len(points), 1)]
    for threads in (2, 3):
        assert_array_equal(distance.cdist(points, threads=threads), matrix)
        assert_array_equal(distance.pdist(points, threads=threads), condensed)
    assert_array_equal(distance.cdist(points, dtype=np.float32), matrix.astype(np.float32))
    assert_array_equal(distance.pdist(points, dtype=np.float32), condensed.astype(np.float32))
    assert_array_equal(distance.cdist(points[::-3], points[::2]), matrix[::-3, ::2])


@pytest.mark.parametrize("threads", [10**6, 10**30, np.uint64(2**64 - 1)])
def test_a_huge_number_of_threads_gives_the_same_result(threads):
    distance = random_distance(0)
    points = distance.domain.sample(400, 0)
    assert_array_equal(distance.cdist(points, threads=threads), distance.cdist(points))
    found = gd.NeighborIndex(distance, points, threads=threads).query(k=2, threads=threads)
    assert_array_equal(found, gd.NeighborIndex(distance, points).query(k=2))
    with pytest.raises(ValueError, match="threads must be a positive integer"):
        distance.cdist(points, threads=-(10**5000))


@pytest.mark.parametrize("p", NORMS)
def test_a_flat_domain_gives_scipys_minkowski(p):
    table = np.random.default_rng(0).normal(size=(100, 7))
    domain = gd.Domain([gd.Real(f"x{i}", -np.inf, np.inf) for i in range(7)])
    expected = scipy_distance.pdist(table, "minkowski", p=p)
    assert_allclose(gd.pdist(table, domain, p=p), expected, rtol=1e-13)


def test_labels_give_scipys_hamming_even_with_more_levels_than_a_tile_can_code():
    table = np.random.default_rng(0).choice([0, 31_999, 32_000, 32_001, 39_999], size=(100, 2))
    domain = gd.Domain([gd.Categorical(name, range(40_000)) for name in "ab"])
    assert_array_equal(gd.pdist(table, domain, p=1), 2 * scipy_distance.pdist(table, "hamming"))


@pytest.mark.parametrize("levels", [3, 16, 17, 40])
def test_a_category_matrix_is_looked_up(levels):
    rng = np.random.default_rng(levels)
    matrix = scipy_distance.squareform(scipy_distance.pdist(rng.random((levels, 3))))
    domain = gd.Domain([gd.Categorical("c", range(levels), distances=matrix)])
    codes = rng.integers(levels, size=150)
    found = gd.cdist({"c": codes}, domain=domain, normalize=False)
    assert_allclose(found, matrix[np.ix_(codes, codes)], rtol=1e-15)


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_sparse_domain_matches_the_reference(seed):
    distance = random_distance(seed, n_variables=150, conditional=0.97, formula_bounds=0)
    points = awkward_points(distance.domain, 70, seed)
    assert_allclose(distance.cdist(points), gd.reference.cdist(distance, points), rtol=1e-12)


@pytest.mark.parametrize("p", [1, 2, 2.7])
@pytest.mark.parametrize(("strict", "unknown"), [(True, False), (False, False), (False, True)])
def test_term_sums_equal_the_sums_of_the_reference_terms(p, strict, unknown):
    distance = random_distance(
        2, p, n_variables=24, conditional=0.3, strict=strict, unknown=unknown
    )
    points = awkward_points(distance.domain, 70, seed=0)
    excluded = np.isnan(points.coordinates)
    weights = np.random.default_rng(0).random((70, 70))
    expected = np.zeros((2, len(distance.domain)))
    for term in terms_of(distance):
        name = term.axis.name
        only_this = dict.fromkeys(distance.weights, 0) | {name: distance.weights[name]}
        terms = gd.reference.cdist(distance.replace(weights=only_this), points)
        one_side = excluded[:, term.column, None] != excluded[:, term.column]
        penalised = one_side & np.isclose(terms, term.penalty, rtol=1e-13, atol=0)
        penalised &= not term.axis.unknown
        expected[0, term.column] = (weights * terms**p)[~penalised].sum()
        expected[1, term.column] = weights[penalised].sum()
    found = engine_of(distance).term_sums(points.coordinates, points.coordinates, weights)
    assert_allclose(found, expected, rtol=1e-11)
