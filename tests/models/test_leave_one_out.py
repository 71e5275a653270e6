"""`leave_one_out` gives what a fit without each row would."""

import math

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import graphdist as gd
from graphdist.models import (
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

DOMAIN = gd.Domain(
    [
        gd.Integer("n", 1, 3),
        gd.Real("x", 0, 1),
        gd.Real("u2", 0, 1, when="n >= 2"),
        gd.Real("u3", 0, 1, when="n == 3"),
    ]
)
# The first two points are repeated, and the last is alone in its subproblem.
COMMON = DOMAIN.sample(16, seed=0, where="n < 3")[np.arange(18) % 16]
POINTS = gd.Points.concatenate([COMMON, DOMAIN.sample(1, seed=0, where="n == 3")])
NUMBERS = np.random.default_rng(0).normal(size=19)
LABELS = np.array(list("abc"))[np.arange(19) % 3]
PLAIN = [
    IDWRegressor(power=2, tune=False),
    KNeighborsRegressor(n_neighbors=3, tune=False),
    KNeighborsRegressor(n_neighbors=50, tune=False),
    KNeighborsClassifier(n_neighbors=3, tune=False),
]


@pytest.mark.parametrize("weights", [np.ones(19), (np.arange(19) + 1) % 4], ids=["equal", "uneven"])
@pytest.mark.parametrize("model", [*PLAIN, *map(PerSubproblem, PLAIN)], ids=repr)
def test_it_agrees_with_a_fit_without_each_row(model, weights):
    y, method = (LABELS, "predict_proba") if is_classifier(model) else (NUMBERS, "predict")
    found = clone(model).fit(POINTS, y, weights).leave_one_out()
    for row in range(19):
        others = np.arange(19) != row
        without = clone(model).fit(POINTS[others], y[others], weights[others])
        assert found[row] == pytest.approx(getattr(without, method)(POINTS[row])[0])


def test_gaussian_subproblems_agree_with_a_fit_without_each_row():
    model = PerSubproblem(GaussianProcessRegressor(DOMAIN, amplitude=1, noise=0.3, tune=False))
    found = np.transpose(clone(model).fit(POINTS, NUMBERS).leave_one_out())
    for row in range(19):
        others = np.arange(19) != row
        without = clone(model).fit(POINTS[others], NUMBERS[others])
        assert found[row] == pytest.approx(np.ravel(without.predict(POINTS[row], return_std=True)))


def test_gaussian_subproblems_give_their_chances_to_the_right_classes():
    points = DOMAIN.sample(45, seed=1)
    layers, x = points.coordinates.T[:2]
    labels = layers + (x > 0.5)  # Each subproblem has two of the four classes.
    model = PerSubproblem(GaussianProcessClassifier(DOMAIN)).fit(points, labels)
    chances = model.leave_one_out()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.mean(model.classes_[chances.argmax(axis=1)] == labels) > 0.8


def test_a_tuned_model_keeps_its_metric_and_the_order_of_the_rows(monkeypatch):
    monkeypatch.setattr("graphdist.models._neighbor_base._NEIGHBORS_AT_ONCE", 20)
    points, y = POINTS[2:], NUMBERS[2:]
    model = KNeighborsRegressor(n_neighbors=3).fit(points, y)
    nearest = model.metric_.cdist(points).argsort(axis=1)[:, 1:4]
    assert model.leave_one_out() == pytest.approx(y[nearest].mean(axis=1))


def test_a_row_infinitely_far_from_the_others_gets_their_mean():
    metric = gd.Distance(gd.Domain([gd.Real("x", 0, 1, optional=True)]), theta=math.inf)
    model = IDWRegressor(metric, tune=False).fit({"x": [0.0, 1.0, None]}, [1, 3, 100])
    assert model.leave_one_out().tolist() == [3, 1, 2]


def test_it_needs_a_fit_to_two_rows():
    with pytest.raises(NotFittedError):
        IDWRegressor().leave_one_out()
    with pytest.raises(ValueError, match="no other row"):
        IDWRegressor().fit({"x": [1.0]}, [7]).leave_one_out()
