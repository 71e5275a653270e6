"""A NeighborIndex's arguments, its pickle, and its graphs in scikit-learn."""

import math
import pickle

import numpy as np
import pytest
from example_domains import paper_domain
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE
from sklearn.neighbors import KNeighborsRegressor, KNeighborsTransformer

import graphdist as gd

DISTANCE = gd.Distance(paper_domain())
POINTS = DISTANCE.domain.sample(200, seed=0)
INDEX = gd.NeighborIndex(DISTANCE, POINTS)
MATRIX = DISTANCE.cdist(POINTS)

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: INDEX.query(POINTS, 201), "k is 201.*has 200 rows"),
        (lambda: INDEX.query(None, 200), "199 rows besides the query itself"),
        (lambda: INDEX.query(POINTS, 0), "at least 1"),
        (lambda: INDEX.query(POINTS, 2.5), "k must be an integer"),
        (lambda: INDEX.query_radius(POINTS, -1), "radius must not be negative"),
        (lambda: INDEX.query_radius(POINTS, math.nan), "NaN"),
        (lambda: INDEX.graph(), "either k or radius"),
        (lambda: INDEX.graph(k=1, radius=1), "either k or radius"),
        (lambda: INDEX.graph(k=1, Q=POINTS, symmetric=True), "cannot go with Q"),
        (lambda: gd.NeighborIndex(DISTANCE.domain, POINTS), "must be a Distance"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_no_queries_and_no_rows():
    assert INDEX.query(POINTS[:0], 3)[1].shape == (0, 3)
    assert INDEX.query_radius(POINTS[:0], 1) == ([], [])
    empty = gd.NeighborIndex(DISTANCE, POINTS[:0])
    assert [len(rows) for rows in empty.query_radius(POINTS[:70], 9)[1]] == [0] * 70
    assert empty.graph(radius=1).shape == (0, 0)


def test_an_index_pickles():
    assert_array_equal(pickle.loads(pickle.dumps(INDEX)).query(k=5), INDEX.query(k=5))


def test_the_graph_is_what_scikit_learns_own_transformer_makes():
    expected = KNeighborsTransformer(n_neighbors=5, metric="precomputed").fit_transform(MATRIX)
    graph = INDEX.graph(k=5)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(graph, part), getattr(expected, part))


@pytest.mark.parametrize("rows", [np.arange(200), np.arange(200) % 30], ids=["distinct", "copies"])
def test_a_symmetric_graph_has_each_edge_both_ways_and_in_order(rows):
    index, matrix = gd.NeighborIndex(DISTANCE, POINTS[rows]), MATRIX[np.ix_(rows, rows)]
    joined = np.zeros(matrix.shape, bool)
    np.put_along_axis(joined, index.query(k=4)[1], True, axis=1)
    assert (joined != joined.T).any()
    graph = index.graph(k=4, symmetric=True)
    for row, others in enumerate(map(np.flatnonzero, joined | joined.T)):
        expected = [row, *others[np.argsort(matrix[row, others], kind="stable")]]
        span = slice(*graph.indptr[row : row + 2])
        assert graph.indices[span].tolist() == expected
        assert_array_equal(graph.data[span], matrix[row, expected])


def test_dbscan_finds_the_same_clusters_in_the_graph_as_in_the_matrix():
    with_copies = POINTS[np.arange(260) % 200]
    graph = gd.NeighborIndex(DISTANCE, with_copies).graph(radius=0.9)
    clustering = DBSCAN(eps=0.9, min_samples=2, metric="precomputed")
    expected = clustering.fit_predict(DISTANCE.cdist(with_copies))
    assert len(set(expected)) > 5
    assert_array_equal(clustering.fit_predict(graph), expected)


def test_tsne_embeds_the_graph_as_it_does_the_matrix():
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0)
    assert_allclose(tsne.fit_transform(INDEX.graph(k=16)), tsne.fit_transform(MATRIX), atol=1e-4)


def test_a_graph_of_new_points_serves_prediction():
    new, y = DISTANCE.domain.sample(20, seed=1), np.arange(200.0)
    model = KNeighborsRegressor(3, metric="precomputed")
    expected = model.fit(MATRIX, y).predict(DISTANCE.cdist(new, POINTS))
    assert_allclose(model.fit(INDEX.graph(k=3), y).predict(INDEX.graph(k=3, Q=new)), expected)
