"""Weights count in predictions, in what is learned, and not at all where they are 0."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier

import graphdist as gd
from graphdist.models import (
    MADS,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

LINE = gd.Domain([gd.Real("x", 0, 10)])
X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
EVEN = np.arange(200) % 2 == 0
NOISE = np.random.default_rng(1).normal(size=200)
LEARNERS = [IDWRegressor(), KNeighborsRegressor(), KNeighborsClassifier()]


def target_for(model, numbers):
    return np.asarray(numbers > np.median(numbers) if is_classifier(model) else numbers)


def answers(model):
    return model.predict_proba(X / 2) if is_classifier(model) else model.predict(X / 2)


def test_the_k_nearest_count_by_their_weights():
    table, weights, query = {"x": [0, 1, 9]}, [3, 1, 50], {"x": [0.4]}
    regressor = KNeighborsRegressor(LINE, n_neighbors=2, tune=False)
    assert regressor.fit(table, [10, 30, 0], weights).predict(query) == pytest.approx([15])
    classifier = KNeighborsClassifier(LINE, n_neighbors=2, tune=False)
    shares = classifier.fit(table, list("pqq"), weights).predict_proba(query)
    assert shares[0] == pytest.approx([0.75, 0.25])


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("wrap", [clone, PerSubproblem])
def test_in_idw_a_whole_weight_is_as_many_copies(wrap):
    points = LINE.sample(40, seed=0)[np.arange(45) % 40]
    y, weights = NOISE[:45], np.arange(45) % 4
    copies = np.repeat(np.arange(45), weights)
    model = wrap(IDWRegressor(LINE, power=3, tune=False))
    expected = clone(model).fit(points[copies], y[copies]).predict(points)
    assert model.fit(points, y, weights).predict(points) == pytest.approx(expected)


@pytest.mark.parametrize("model", [*LEARNERS, PerSubproblem(IDWRegressor())], ids=repr)
def test_a_row_of_weight_0_changes_nothing(model):
    table = X.assign(a=X.a.mask(~EVEN, 1e6), b=X.b.mask(~EVEN))
    y = target_for(model, np.where(EVEN, X.a + X.b, 1e10))
    y = y if not is_classifier(model) else np.where(EVEN, np.sign(X.a - 0.5), 7)
    weighted = clone(model).fit(table, y, sample_weight=EVEN)
    dropped = clone(model).fit(table[EVEN], y[EVEN])
    assert weighted.metric_ == dropped.metric_
    assert_array_equal(answers(weighted), answers(dropped))


def test_neighbours_are_positions_among_all_the_rows():
    model = KNeighborsRegressor(LINE, n_neighbors=2).fit(
        {"x": [0, 1, 2, 9]}, NOISE[:4], [0, 1, 0, 1]
    )
    assert model.kneighbors({"x": [0]})[1].tolist() == [[1, 3]]


@pytest.mark.parametrize("model", LEARNERS, ids=repr)
def test_only_the_ratios_of_the_weights_matter(model):
    y, weights = target_for(model, X.a + NOISE / 9), 1.0 + np.arange(200) % 3
    expected = answers(clone(model).fit(X, y, weights))
    for factor in (2.0**-1000, 2.0**1000):
        assert_array_equal(answers(clone(model).fit(X, y, weights * factor)), expected)
    equal = answers(clone(model).fit(X, y, np.full(200, 0.3)))
    assert_array_equal(equal, answers(clone(model).fit(X, y)))
    assert np.isfinite(answers(clone(model).fit(X, y, np.geomspace(1e-300, 1e300, 200)))).all()


@pytest.mark.parametrize("model", [*LEARNERS, IDWRegressor(tune=MADS(60))], ids=repr)
@pytest.mark.parametrize(("heavy", "light"), ["ab", "ba"])
def test_the_metric_follows_the_heavy_rows(model, heavy, light):
    if model.tune is not True:
        pytest.importorskip("PyNomad")
    y = target_for(model, np.where(EVEN, X[heavy], X[light]))
    weights = clone(model).fit(X, y, np.where(EVEN, 1, 1e-4)).metric_.weights
    assert weights[heavy] > 2.5 * weights[light]


def test_k_the_power_and_the_vote_follow_the_heavy_rows():
    left = X.a < 0.5
    y = np.where(left, np.sin(60 * X.a), NOISE)

    def both(kind, y):
        return [kind(tune=False).fit(X[["a"]], y, np.where(left, w, 1)) for w in (1e4, 1e-4)]

    smooth, noisy = both(KNeighborsRegressor, y)
    assert smooth.n_neighbors_ < 5 < noisy.n_neighbors_
    smooth, noisy = both(IDWRegressor, y)
    assert smooth.power_ > noisy.power_
    smooth, noisy = both(KNeighborsClassifier, y > 0)
    assert smooth.n_neighbors_ < noisy.n_neighbors_ / 2


def test_a_tuner_that_would_ignore_the_weights_is_refused():
    class Blind:
        def tune(self, estimator, distance, points, y):
            return distance, {}

    class Seeing:
        def tune(self, estimator, distance, points, y, sample_weight=None):
            return distance, {"power": sample_weight.sum()}

    table, y, weights = {"x": [1, 2, 3]}, [1, 5, 2], [2, 0, 5]
    assert IDWRegressor(tune=Seeing()).fit(table, y, weights).power_ == 7
    with pytest.raises(TypeError, match="no parameter sample_weight"):
        IDWRegressor(tune=Blind()).fit(table, y, weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "row 1 is -1"),
        ([1, 1, math.nan], "row 2"),
        ([math.inf, 1, 1], "row 0"),
        ([1, "heavy", 1], "row 1 is 'heavy'"),
        ([0, 0, 0], "zero in every row"),
        ([1, 1], "3 rows, but sample_weight has 2"),
        ([1, 0, 1, 1], "3 rows, but sample_weight has 4"),
        (2.0, "one number for each row"),
        ({"a": 1}, "one number for each row"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        IDWRegressor().fit({"x": [1, 2, 3]}, [1, 5, 2], weights)
