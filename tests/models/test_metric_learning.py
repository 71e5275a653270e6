"""Metric learning: the gradient is right, and what is learned predicts better."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain, paper_domain
from sklearn import neighbors as peers
from threadpoolctl import threadpool_limits

import graphdist as gd
from graphdist.datasets import load_mlp_runs
from graphdist.models import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor
from graphdist.models._learning.choices import POWERS
from graphdist.models._learning.metric import Objective, Recipe
from graphdist.models._targets import Targets

REGRESSORS = [IDWRegressor, KNeighborsRegressor]
DOMAIN = gd.Domain(
    [
        gd.Categorical("kind", ["a", "b"]),
        gd.Real("signal", 0, 1),
        gd.Real("extra", 0, 1, when="kind == 'b'"),
        *(gd.Real(f"noise{i}", 0, 1) for i in range(4)),
    ]
)


def problem(rows, seed=0):
    """Return a table whose target depends on `signal` alone."""
    table = DOMAIN.decode(DOMAIN.sample(rows, seed=seed))
    return table, np.sin(6 * table["signal"])


def held_out(model):
    model.fit(*problem(200))
    return model.score(*problem(300, seed=1))


def objective_on_the_papers_domain(p, labels, softness, weights=None):
    domain = paper_domain([[0, 1, 2], [1, 0, 2], [2, 2, 0]])
    points = domain.sample(70, seed=0)[np.arange(75) % 70]
    values = np.random.default_rng(0).integers(3, size=75).astype(float)
    targets = Targets(values, np.arange(3) if labels else None, weights)
    distance = gd.Distance(domain, p=p, weights={"r": 0, "l": 2}, theta={"u3": 3})
    recipe = replace(Recipe(), power=5, softness=softness)
    return distance, points, Objective(distance, points.coordinates, targets, recipe)


@pytest.mark.parametrize("weights", [None, np.arange(75) % 4 + 0.5], ids=["plain", "weighted"])
@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("p", [1, 1.5, 2, 3.3])
def test_the_gradient_matches_finite_differences(p, labels, weights):
    *_, objective = objective_on_the_papers_domain(p, labels, 0.3, weights)
    at = np.random.default_rng(1).uniform(-0.5, 0.5, len(objective.lowest))
    steps = 1e-6 * np.eye(len(at))
    slopes = [(objective(at + step)[0] - objective(at - step)[0]) / 2e-6 for step in steps]
    assert objective(at)[1] == pytest.approx(slopes, abs=1e-7)


def test_the_loss_leaves_out_a_row_and_its_copies():
    distance, points, objective = objective_on_the_papers_domain(2, False, softness=0.3)
    gaps, y = gd.reference.cdist(distance, points, points), objective.targets
    weights = np.where(gaps > 0, (gaps**2 + 0.3) ** -2.5, 0)
    errors, knee = weights @ y / weights.sum(axis=1) - y, objective.recipe.knee
    expected = np.mean(2 * knee**2 * (np.sqrt(1 + (errors / knee) ** 2) - 1))
    assert objective.loss(objective.weights, objective.thetas)[0] == pytest.approx(expected)


@pytest.mark.usefixtures("each_build")
def test_the_loss_of_labels_is_their_weighted_log_loss():
    masses = np.arange(75) % 4 + 0.5
    distance, points, objective = objective_on_the_papers_domain(1, True, 0.3, masses)
    gaps, y = gd.reference.cdist(distance, points, points), objective.targets
    says = np.where(gaps > 0, masses * (gaps**2 + 0.3) ** -2.5, 0)
    chances, knee = (says * (y == y[:, None])).sum(axis=1) / says.sum(axis=1), objective.recipe.knee
    expected = -np.average(np.log((chances + knee) / (1 + knee)), weights=masses)
    assert objective.loss(objective.weights, objective.thetas)[0] == pytest.approx(expected)


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize("p", [1, 2, 2.5, 40, math.inf])
def test_the_variable_that_matters_is_found(model, p):
    distance = gd.Distance(DOMAIN, p=p)
    tuned = model(distance)
    assert held_out(model(distance, tune=False)) < 0.85 < 0.97 < held_out(tuned)
    weights = dict(tuned.metric_.weights)
    assert weights.pop("signal") == 1 > 4 * max(weights.values())
    assert tuned.metric_.p == p
    assert min(tuned.metric_.theta.values()) >= 0.5


def test_a_classifier_learns_its_metric():
    (X, y), (queries, truth) = problem(200), problem(300, seed=1)
    y, truth = np.digitize(y, [-0.5, 0.5]), np.digitize(truth, [-0.5, 0.5])
    assert KNeighborsClassifier(tune=False).fit(X, y).score(queries, truth) < 0.8
    assert KNeighborsClassifier().fit(X, y).score(queries, truth) > 0.9


def test_theta_grows_where_exclusion_matters():
    domain = gd.Domain([gd.Real("x", 0, 1), gd.Real("z", 0, 1, optional=True)])
    table = domain.decode(domain.sample(200, seed=0))
    y = np.sin(9 * table["x"]) * np.where(np.isnan(table["z"]), 1, -1)
    assert IDWRegressor(domain).fit(table, y).metric_.theta["z"] > 2


@pytest.mark.parametrize("model", REGRESSORS)
def test_zero_weights_and_infinite_thetas_are_kept(model):
    tuned = model(gd.Distance(DOMAIN, weights={"noise0": 0}, theta={"extra": math.inf}))
    assert held_out(tuned) > 0.95
    assert (tuned.metric_.weights["noise0"], tuned.metric_.theta["extra"]) == (0, math.inf)


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize(("high", "normalize"), [(math.inf, True), (1e12, True), (1e9, False)])
def test_units_and_loose_bounds_do_not_matter(model, high, normalize):
    domain = gd.Domain(
        [
            gd.Real("signal", 0, high),
            gd.Real("noise0", 0, high),
            gd.Real("extra", 0, high, optional=True),
        ]
    )
    (X, y), (queries, truth) = problem(200), problem(300, seed=1)
    X["noise0"], queries["noise0"] = X["noise0"] * 1e8, queries["noise0"] * 1e8
    tuned = model(gd.Distance(domain, normalize=normalize)).fit(X, y)
    assert tuned.score(queries, truth) > 0.95


@pytest.mark.parametrize("model", REGRESSORS)
def test_one_wild_value_does_not_hide_a_variable(model):
    X, y = problem(200)
    X["signal"] = np.append(X["signal"][:-1], -1e9)
    assert model().fit(X, y).score(*problem(300, seed=1)) > 0.95


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_unit_of_the_target_does_not_matter(factor):
    X, y = problem(100)
    plain, scaled = (IDWRegressor(DOMAIN).fit(X, y * each) for each in (1, factor))
    assert dict(scaled.metric_.weights) == pytest.approx(dict(plain.metric_.weights), rel=1e-6)


def test_repeating_every_run_does_not_hide_what_matters():
    X, y = problem(150)
    rows = np.arange(450) % 150
    model = IDWRegressor().fit(DOMAIN.encode(X)[rows], y[rows])
    assert model.score(*problem(300, seed=1)) > 0.95


def nearest_good(errors, usual):
    """Apply the one-standard-error rule to a dict of each candidate's errors by row."""
    best = min(errors.values(), key=np.mean)
    good = [c for c, e in errors.items() if np.mean(e - best) <= np.std(e - best) / len(e) ** 0.5]
    return min(good, key=lambda candidate: abs(math.log(candidate / usual)))


@pytest.mark.parametrize("noise", [0, 2])
def test_k_follows_the_leave_one_out_errors(noise):
    rng = np.random.default_rng(0)
    X = rng.random((400, 1))
    y = np.sin((6 if noise else 90) * X[:, 0]) + rng.normal(0, noise, 400)
    others = peers.NearestNeighbors().fit(X).kneighbors(n_neighbors=24)[1]
    errors = {k: (y[others[:, :k]].mean(axis=1) - y) ** 2 for k in range(1, 25)}
    model = KNeighborsRegressor().fit(X, y)
    assert model.n_neighbors_ == nearest_good(errors, 5)
    assert model.n_neighbors_ > 5 if noise else model.n_neighbors_ < 5


def test_the_power_follows_the_leave_one_out_errors():
    rng = np.random.default_rng(0)
    X, y = rng.random((100, 1)), rng.normal(size=100)
    gaps = np.abs(X - X.T) + np.diag(np.full(100, np.inf))
    errors = {q: (gaps**-q @ y / (gaps**-q).sum(axis=1) - y) ** 2 for q in POWERS}
    assert IDWRegressor().fit(X, y).power_ == nearest_good(errors, 4) < 4


@pytest.mark.parametrize("model", REGRESSORS)
def test_large_tables_are_sampled_whatever_their_order(model, monkeypatch):
    monkeypatch.setattr("graphdist.models._learning.metric._QUERY_ROWS", 100)
    monkeypatch.setattr("graphdist.models._learning.metric._REFERENCE_ROWS", 400)
    monkeypatch.setattr("graphdist.models._learning.choices._QUERY_ROWS", 100)
    X, y = problem(3000)
    order = np.argsort(X["signal"])
    noisy = y + np.random.default_rng(0).normal(0, 0.3, 3000)
    tuned = model().fit(DOMAIN.encode(X)[order], noisy[order])
    assert tuned.score(*problem(300, seed=1)) > 0.93


def test_threads_change_nothing_and_the_metric_saves(tmp_path):
    runs = load_mlp_runs()
    with threadpool_limits(1, "openmp"):
        IDWRegressor().fit(runs.points, runs.accuracy).metric_.save(tmp_path / "metric.json")
    with threadpool_limits(2, "openmp"):
        learned = IDWRegressor().fit(runs.points, runs.accuracy).metric_
    assert gd.Distance.load(tmp_path / "metric.json") == learned


@pytest.mark.parametrize(("model", "paper"), [(IDWRegressor, 17.55), (KNeighborsRegressor, 13.63)])
def test_defaults_beat_the_geometric_mean_of_table_2(data, model, paper):
    errors = []
    for n in range(1, 6):
        table = pd.read_csv(data / f"mlp/instance{n}.csv")
        known, test = table[table.split != "test"], table[table.split == "test"]
        found = model(instance_domain(data, n)).fit(known, known.accuracy).predict(test)
        errors.append(np.sqrt(np.mean((found - test.accuracy) ** 2)))
    assert np.exp(np.log(errors).mean()) < paper


@pytest.mark.parametrize(("p", "outlier"), [(2, 1e200), (8, -1e60)])
def test_a_value_whose_power_overflows_does_not_stop_learning(p, outlier):
    domain = gd.Domain([gd.Real(name, 0, 1) for name in "abcd"], strict=False)
    X = np.random.default_rng(0).random((100, 4))
    X[0, 1] = outlier
    model = KNeighborsRegressor(gd.Distance(domain, p=p)).fit(X, np.sin(5 * X[:, 0]))
    weights = model.metric_.weights
    assert weights["a"] > 5 * max(weights["c"], weights["d"])
