"""The neighbour classifier is as accurate as a forest, and its probabilities mean what they say."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

import graphdist as gd
from graphdist.models import KNeighborsClassifier


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).random((rows, columns))


def coins(chances):
    return np.random.default_rng(9).random(len(chances)) < chances


def test_turbofans_that_are_called_safe_rarely_fail(data):
    designs = pd.read_csv(data / "runs/turbofan.csv")
    failed = np.isinf(designs.pop("objective")).to_numpy()
    said, happened = [], []
    for seed in range(5):
        known, new = np.split(np.random.default_rng(seed).permutation(len(failed))[:900], [80])
        model = KNeighborsClassifier().fit(designs.iloc[known], failed[known])
        said += list(model.predict_proba(designs.iloc[new])[:, 1])
        happened += list(failed[new])
    said, happened = np.array(said), np.array(happened)
    assert 0 < said.min() < said.max() < 1
    assert happened[said < 0.01].sum() <= 0.03 * np.sum(said < 0.01)
    assert happened[said < 0.1].mean() < 0.1


def test_it_is_level_with_a_forest_and_tuning_does_no_harm(data):
    figures = []
    for path in sorted((data / "tables/classes").glob("*.parquet")):
        table = pd.read_parquet(path).sample(frac=1, random_state=0)
        y = table.pop("target").to_numpy(str)
        numbers, half = pd.get_dummies(table).to_numpy(float), len(y) // 2
        contenders = [
            (KNeighborsClassifier(), table),
            (KNeighborsClassifier(tune=False), table),
            (RandomForestClassifier(random_state=0), numbers),
        ]
        figures.append([m.fit(X[:half], y[:half]).score(X[half:], y[half:]) for m, X in contenders])
    tuned, untuned, forest = np.transpose(figures)
    assert tuned.mean() > forest.mean() - 0.015
    assert (tuned > untuned - 0.03).all()


@pytest.mark.parametrize("options", [{}, {"tune": False}, {"n_neighbors": 30}], ids=str)
def test_probabilities_are_near_the_true_ones(options):
    X = uniform(2600, 2)
    truth = 1 / (1 + np.exp(4 - 8 * X[:, 0]))
    model = KNeighborsClassifier(**options).fit(X[:600], coins(truth)[:600])
    chances = model.predict_proba(X[600:])
    assert chances.min() > 0
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.abs(chances[:, 1] - truth[600:]).mean() < 0.07
    assert_array_equal(model.predict(X[600:]), chances[:, 1] > chances[:, 0])


def test_labels_that_are_noise_get_no_confidence():
    X, y = uniform(700, 30), coins(np.full(700, 0.5))
    chances = KNeighborsClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
    assert log_loss(y[200:], chances) < math.log(2) + 0.03


def test_copies_of_rows_give_no_confidence_about_new_points():
    X = uniform(700, 3)
    y, thrice = coins(X[:, 0]), np.arange(600) % 200
    model = KNeighborsClassifier().fit(X[thrice], y[thrice])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < 0.65  # The truth has 0.5.
    assert log_loss(y[:200], model.predict_proba(X[:200])) < 0.1


def test_a_repeated_point_gets_the_frequencies_of_its_copies():
    X = np.round(uniform(160, 2))
    truth = np.where(X[:, 0] == X[:, 1], 0.9, 0.1)
    chances = KNeighborsClassifier().fit(X, coins(truth)).predict_proba(X)
    assert chances[:, 1] == pytest.approx(truth, abs=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_two_variables_that_matter_only_together_are_found_among_thirty(seed):
    X = uniform(700, 30, seed)
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    assert KNeighborsClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


@pytest.mark.parametrize("wild", [-1e9, 1e200])
@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_one_wild_value_does_not_hide_a_variable(p, wild):
    domain = gd.Domain([gd.Real(name, 0, 1) for name in "abcde"], strict=False)
    X = uniform(400, 5)
    y = np.sin(12 * X[:, 0]) > 0
    X[0, 0] = wild
    model = KNeighborsClassifier(gd.Distance(domain, p=p)).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_p_is_1_only_where_it_tunes_a_metric_that_it_made():
    square = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)])
    X = uniform(20, 2)
    for model, p in (
        (KNeighborsClassifier(), 1),
        (KNeighborsClassifier(square), 1),
        (KNeighborsClassifier(square).set_params(metric__theta=2), 1),
        (KNeighborsClassifier().set_params(metric__p=2), 2),
        (KNeighborsClassifier(gd.Distance(square)), 2),
        (KNeighborsClassifier(square, tune=False), 2),
    ):
        assert model.get_params()["metric__p"] == p
        assert clone(model).fit(X, X[:, 0] > 0.5).metric_.p == p


def test_zero_weights_and_infinite_thetas_are_kept():
    domain = gd.Domain([gd.Real("x", 0, 1), gd.Real("z", 0, 1, optional=True), gd.Real("w", 0, 1)])
    metric = gd.Distance(domain, weights={"w": 0}, theta={"z": math.inf})
    points = domain.sample(200, seed=0)
    y = points.coordinates[:, 0] > 0.5
    model = KNeighborsClassifier(metric).fit(points[:100], y[:100])
    assert (model.metric_.weights["w"], model.metric_.theta["z"]) == (0, math.inf)
    assert model.score(points[100:], y[100:]) > 0.9


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1.0], "a"),
        ([1.0, 2], "ab"),
        ([1.0] * 30, "ab" * 15),
        ([1.0, 2, 3, 4], "abcd"),
        ([1.0, 2, 3], "aaa"),
    ],
)
def test_degenerate_tables_give_probabilities(x, y):
    chances = KNeighborsClassifier().fit({"x": x}, list(y)).predict_proba({"x": [1, 9, 1e300]})
    assert chances.min() > 0
    assert chances.sum(axis=1) == pytest.approx(1)
