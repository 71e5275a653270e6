"""The transformer feeds scikit-learn's estimators what the whole matrix would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import neighbors as peers
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap, trustworthiness
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import graphdist as gd
from graphdist.datasets import load_mlp_runs
from graphdist.models import KNeighborsTransformer

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")

RUNS = load_mlp_runs()
FRAME = pd.DataFrame(RUNS.table)
X, QUERIES, Y = FRAME[:100], FRAME[100:130], RUNS.accuracy[:100]
DISTANCE = gd.Distance(gd.infer_domain(X))


def test_scikit_learns_estimator_checks():
    check_estimator(KNeighborsTransformer(), on_skip=None)


def test_the_matrix_is_scikit_learns_with_its_zeros_stored():
    rows = np.random.default_rng(0).random((30, 2))[np.arange(31) % 30]
    square = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)])
    ours = KNeighborsTransformer(square, n_neighbors=3)
    peer = peers.KNeighborsTransformer(n_neighbors=3, algorithm="kd_tree")
    found, expected = ours.fit_transform(rows), peer.fit_transform(rows)
    assert (found.format, found.shape) == ("csr", (31, 31))
    assert_array_equal(found.indptr, expected.indptr)
    assert found.data == pytest.approx(expected.data)
    assert found.data[:2].tolist() == [0, 0]
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


def test_it_feeds_a_regressor():
    peer = peers.KNeighborsRegressor(metric="precomputed", weights="distance")
    found = make_pipeline(KNeighborsTransformer(), peer).fit(X, Y).predict(QUERIES)
    expected = peer.fit(DISTANCE.cdist(X), Y).predict(DISTANCE.cdist(QUERIES, X))
    assert found == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")  # As after its own.
def test_it_feeds_dbscan():
    groups = DBSCAN(eps=0.9, min_samples=3, metric="precomputed")
    found = make_pipeline(KNeighborsTransformer(n_neighbors=40), groups).fit_predict(X)
    assert found.max() > 0
    assert_array_equal(found, groups.fit_predict(DISTANCE.cdist(X)))


def test_it_feeds_isomap():
    unfold = Isomap(n_neighbors=15, metric="precomputed", eigen_solver="dense")
    found = make_pipeline(KNeighborsTransformer(DISTANCE, n_neighbors=15), unfold).fit_transform(
        QUERIES
    )
    assert found == pytest.approx(unfold.fit_transform(DISTANCE.cdist(QUERIES)))


def test_it_feeds_tsne():
    draw = TSNE(perplexity=5, metric="precomputed", init="random", max_iter=300, random_state=0)
    found = make_pipeline(KNeighborsTransformer(n_neighbors=16), draw).fit_transform(X[:50])
    assert trustworthiness(DISTANCE.cdist(X[:50]), found, metric="precomputed") > 0.8


def test_options_of_the_metric_and_few_rows():
    step = KNeighborsTransformer(ignore="run").set_params(metric__p=1)
    table = {"a": [0.5, 1.5], "b": [0.5, 1.5], "run": ["p", "q"]}
    assert step.fit_transform(table).toarray().tolist() == [[0, 2], [2, 0]]
    with pytest.raises(ValueError, match="n_neighbors must be at least 1"):
        KNeighborsTransformer(n_neighbors=0).fit(table)


@pytest.mark.parametrize("y", [Y, np.where(Y > 0.8, "good", "poor")], ids=["numbers", "labels"])
def test_a_target_left_in_the_table_is_refused(y):
    with pytest.raises(gd.DomainError, match="'result' of X equals y"):
        KNeighborsTransformer().fit_transform(X.assign(result=y), y)
    step = KNeighborsTransformer(ignore="result").fit(X.assign(result=y), y)
    assert step.metric_ == KNeighborsTransformer().fit(X, np.full(100, np.nan)).metric_
