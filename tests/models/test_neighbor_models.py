"""KNN and IDW on a given metric: hand calculations, the paper's figures and awkward data."""

import json
import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from example_domains import instance_domain, paper_domain
from example_models import EXPECTED_FAILURES
from sklearn import neighbors as peers
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import graphdist as gd
from graphdist.datasets import load_mlp_runs
from graphdist.models import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor, PerSubproblem

REGRESSORS = [KNeighborsRegressor(), IDWRegressor(), PerSubproblem(IDWRegressor())]
CLASSIFIERS = [KNeighborsClassifier(), PerSubproblem(KNeighborsClassifier())]
LINE = gd.Domain([gd.Real("x", 0, 10)])


@pytest.fixture(scope="module")
def runs():
    return load_mlp_runs()


@pytest.mark.parametrize("model", REGRESSORS + CLASSIFIERS, ids=repr)
def test_scikit_learns_estimator_checks(model):
    results = check_estimator(
        model, expected_failed_checks=EXPECTED_FAILURES, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("approach", ["graph", "sub"])
@pytest.mark.parametrize("name", ["IDW", "KNN"])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_published_parameters_give_the_recomputed_errors(data, n, name, approach):
    published = json.loads((data / "mlp/published.json").read_text())[f"instance{n}"]
    published, domain = published[name][approach], instance_domain(data, n)
    table = pd.read_csv(data / f"mlp/instance{n}.csv")

    def build(given):
        theta = given.get("theta", 1)
        metric = gd.Distance(domain, weights=given["weights"], theta=theta, normalize=False)
        if name == "IDW":
            return IDWRegressor(metric, power=1, tune=False)
        return KNeighborsRegressor(metric, n_neighbors=given["n_neighbors"], tune=False)

    if approach == "graph":
        model = build(published)
    else:
        overrides = [(given["where"], build(given)) for given in published["subproblems"]]
        model = PerSubproblem(IDWRegressor(domain), overrides=overrides)
    train = table[table.split == "train"]
    model.fit(train, train.accuracy)
    for split in ("validation", "test"):
        rows = table[table.split == split]
        error = np.sqrt(np.mean((model.predict(rows) - rows.accuracy) ** 2))
        assert error == pytest.approx(published["recomputed_rmse"][split], abs=1e-3)


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("power", [0.5, 1, 2, 3.7, 7, 63, 64, 500])
def test_idw_follows_its_formula(power):
    distance = gd.Distance(paper_domain())
    X, queries = distance.domain.sample(101, seed=0), distance.domain.sample(20, seed=1)
    y = np.random.default_rng(0).normal(size=101)
    gaps = gd.reference.cdist(distance, queries, X)
    weights = (gaps.min(axis=1, keepdims=True) / gaps) ** power
    found = IDWRegressor(distance, power=power, tune=False).fit(X, y).predict(queries)
    assert found == pytest.approx(weights @ y / weights.sum(axis=1), abs=1e-11)


def test_knn_agrees_with_scikit_learn_on_the_matrix(runs):
    distance, X, queries = gd.Distance(runs.domain), runs.points[:400], runs.points[400:]
    y = runs.accuracy[:400]
    labels = np.array(["low", "fair", "high"])[np.digitize(y, [0.3, 0.8])]
    square, across = distance.cdist(X), distance.cdist(queries, X)
    ours = KNeighborsRegressor(distance, n_neighbors=6, tune=False).fit(X, y)
    peer = peers.KNeighborsRegressor(6, metric="precomputed").fit(square, y)
    assert ours.predict(queries) == pytest.approx(peer.predict(across))
    assert np.array_equal(ours.kneighbors(queries)[1], peer.kneighbors(across)[1])
    ours = KNeighborsClassifier(distance, n_neighbors=6, tune=False).fit(X, labels)
    peer = peers.KNeighborsClassifier(6, metric="precomputed").fit(square, labels)
    assert ours.predict_proba(queries) == pytest.approx(peer.predict_proba(across))
    assert ours.predict(queries).tolist() == peer.predict(across).tolist()


def test_idw_gives_coinciding_rows_their_mean():
    model = IDWRegressor(LINE).fit({"x": [1, 1, 1, 2, 5]}, [1, 2, 6, 50, 70])
    assert model.predict({"x": [1, 2]}).tolist() == [3, 50]


def test_idw_gives_a_query_infinitely_far_from_all_the_mean():
    domain = gd.Domain([gd.Real("x", 0, math.inf, optional=True)])
    model = IDWRegressor(domain).fit({"x": [1, 2, 9]}, [1, 2, 6])
    assert model.predict({"x": [None]}).tolist() == [3]


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
class TestAwkwardData:
    def test_constant_targets(self, model, runs):
        model = clone(model).fit(runs.points[:50], np.full(50, 0.1))
        assert set(model.predict(runs.points[50:99])) == {0.1}

    def test_one_row(self, model):
        assert clone(model).fit({"x": [1.0]}, [7]).predict({"x": [1, 3]}).tolist() == [7, 7]

    def test_one_point_repeated(self, model):
        y = np.array([0, 2] * 20)
        model = clone(model).fit({"x": [1.0] * 40}, y)
        rows = model.kneighbors({"x": [1]})[1][0] if hasattr(model, "kneighbors") else slice(None)
        expected = y[rows].mean()
        assert model.predict({"x": [1, 3]}) == pytest.approx([expected] * 2)

    def test_no_queries(self, model, runs):
        model = clone(model).fit(runs.points[:50], runs.accuracy[:50])
        assert model.predict(runs.points[:0]).shape == (0,)

    @pytest.mark.parametrize("bad", [math.nan, math.inf, None, pd.NA])
    def test_a_bad_target_is_refused_with_its_count_and_row(self, model, bad):
        with pytest.raises(ValueError, match="in 2 of 4 rows; the first is row 1"):
            clone(model).fit({"x": [1, 2, 3, 4]}, [0.5, bad, 1, bad])

    def test_later_changes_to_the_inputs_do_not_reach_the_model(self, model):
        X, y = np.asfortranarray([[0.5], [1.5], [4.5]]), np.array([1.0, 2, 3])
        model = clone(model).fit(X, y)
        before = model.predict([[1.0]])
        X[:], y[:] = 0, 0
        assert model.predict([[1.0]]) == before


@pytest.mark.parametrize("labels", [["a", None, "b"], ["a", math.nan, "b"], [0, math.nan, 1]])
def test_a_missing_label_is_refused(labels):
    with pytest.raises(ValueError, match="in 1 of 3 rows; the first is row 1"):
        KNeighborsClassifier().fit({"x": [1, 2, 3]}, labels)


def test_fewer_rows_than_k_uses_them_all():
    model = KNeighborsRegressor(n_neighbors=9).fit({"x": [1, 2, 3]}, [1, 2, 6])
    assert (model.n_neighbors_, model.predict({"x": [1]})[0]) == (3, 3)


def test_an_unseen_subproblem_is_predicted_from_the_others():
    domain = gd.Domain(
        [gd.Integer("n", 1, 3), *(gd.Real(f"u{i}", 0, 1, when=f"n >= {i}") for i in (2, 3))]
    )
    X = [{"n": 1}, {"n": 2, "u2": 0.0}, {"n": 2, "u2": 1.0}]
    nearest = KNeighborsRegressor(domain, n_neighbors=1)
    for model in (nearest, PerSubproblem(nearest)):
        assert model.fit(X, [1, 2, 3]).predict({"n": 3, "u2": 0.9, "u3": 0.5}) == [3]


def test_every_table_form_gives_the_same_model(runs):
    points, y = runs.points[:60], runs.accuracy[:60]
    frame = pd.DataFrame(runs.domain.decode(points))
    records = [runs.domain.reduce(row) for row in frame.to_dict("records")]
    forms = [frame, frame.iloc[:, ::-1], pl.from_pandas(frame), records, frame.to_numpy()]
    expected = IDWRegressor(runs.domain).fit(points[:40], y[:40]).predict(points)
    assert IDWRegressor().fit(points[:40], y[:40]).predict(frame.iloc[50]) == expected[50]
    for X in forms:
        assert np.array_equal(IDWRegressor(runs.domain).fit(X[:40], y[:40]).predict(X), expected)


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_pipelines_cross_validation_and_pickle(model, runs):
    frame, y = pd.DataFrame(runs.table)[:300], runs.accuracy[:300]
    pipeline = make_pipeline(FunctionTransformer(), clone(model))
    assert cross_val_score(pipeline, frame, y, cv=2).min() > 0.2
    model = clone(model).fit(frame, y)
    assert model.feature_names_in_.tolist() == list(frame)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict(runs.table), model.predict(runs.table))


def test_grid_search_over_points(runs):
    grid = {"tune": [False, True], "n_neighbors": [5, 150]}
    search = GridSearchCV(KNeighborsRegressor(), grid, cv=2).fit(runs.points, runs.accuracy)
    assert search.best_params_ == {"tune": True, "n_neighbors": 5}


def test_prediction_never_holds_the_matrix():
    X, queries = LINE.sample(5000, seed=0), LINE.sample(5000, seed=1)
    model = IDWRegressor(power=2, tune=False).fit(X, X.coordinates[:, 0])
    tracemalloc.start()
    found = model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 20
    assert found == pytest.approx(queries.coordinates[:, 0], abs=0.02)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (KNeighborsRegressor(n_neighbors=0), ValueError, "at least 1"),
        (KNeighborsRegressor(n_neighbors=2.5), TypeError, "must be an integer"),
        (IDWRegressor(power=math.nan), ValueError, "positive and finite"),
        (IDWRegressor(tune="yes"), TypeError, "tune must be"),
        (IDWRegressor("euclidean"), TypeError, "metric must be"),
        (PerSubproblem(peers.KNeighborsRegressor()), TypeError, "estimator of graphdist.models"),
    ],
)
def test_bad_parameters_are_named(model, error, message):
    with pytest.raises(error, match=message):
        model.fit({"x": [1, 2, 3]}, [1, 2, 3])
