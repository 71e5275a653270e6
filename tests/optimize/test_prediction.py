"""What an optimiser expects of points that have not been run."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist.optimize import Optimizer

nan = np.nan
X = np.linspace(0, 1, 21)


def predicted(x, values, at, **options):
    optimizer = Optimizer([gd.Real("x", 0, 1)], **options)
    optimizer.tell({"x": x}, values)
    return optimizer.predict({"x": at})


def test_each_output_is_in_its_own_units_and_sign():
    values = {"thrust": 5000 + 1000 * X, "mass": X**2 / 100}
    goals = {"objectives": {"thrust": "max"}, "constraints": {"mass": (None, 1)}}
    mean, std, success = predicted(X, values, [0.125, 0.625], **goals)
    assert mean["thrust"] == pytest.approx([5125, 5625], abs=10)
    assert mean["mass"] == pytest.approx([0.00016, 0.0039], abs=2e-4)
    assert (std["mass"] < 1e-3).all()
    assert (std["thrust"] > 100 * std["mass"]).all()
    assert success.tolist() == [1, 1]


@pytest.mark.parametrize("failure", [nan, 1e30, 1.7e308])
def test_failures_and_penalties_lower_the_chance_and_leave_the_mean_alone(failure):
    mean, _, success = predicted(X, np.where(X > 0.7, failure, 1 + X), [0.225, 0.925])
    assert mean["value"][0] == pytest.approx(1.225, abs=0.02)
    assert success[0] > 0.8 > 0.2 > success[1]


@pytest.mark.parametrize(
    ("values", "mean", "success"),
    [([], nan, nan), ([None, None], nan, 0.25), ([3], 3, 1), ([3, 3], 3, 1)],
)
def test_too_few_runs_give_nan_for_what_they_cannot_tell(values, mean, success):
    found = predicted(X[: len(values)], values, [0.5])
    assert_array_equal([found.mean["value"], found.std["value"]], [[mean], [nan]])
    assert_array_equal(found.success, [success])


@pytest.mark.parametrize("values", [[1, 2], [1, None, 2], [1, 1e300, 2]])
def test_two_values_are_enough_for_a_spread(values):
    found = predicted(X[: len(values)], values, [0.5])
    assert np.isfinite([found.mean["value"], found.std["value"], found.success]).all()


def test_the_first_rows_of_a_long_sorted_table_count_too(monkeypatch):
    monkeypatch.setattr("graphdist.optimize.prediction._MOST_ROWS", 40)
    x = np.linspace(0, 1, 200)
    _, _, success = predicted(x, np.where(x < 0.4, nan, x), [0.1, 0.9])
    assert success[0] < 0.2 < 0.8 < success[1]


def test_a_prediction_follows_new_runs_and_leaves_the_suggestions_alone():
    asked = []
    for looks in (False, True):
        optimizer = Optimizer([gd.Real("x", 0, 1)], seed=0)
        optimizer.tell({"x": X[:12]}, X[:12])
        if looks:
            before = optimizer.predict({"x": 1}).std["value"]
        optimizer.tell({"x": X[12:]}, X[12:])
        if looks:
            assert optimizer.predict({"x": 1}).std["value"] < before / 2
        asked.append(optimizer.ask())
    assert asked[0] == asked[1]
