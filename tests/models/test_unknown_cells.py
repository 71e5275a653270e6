"""An unknown cell stands near the typical value in every model, and has no theta."""

import numpy as np
import pytest

import graphdist as gd
from graphdist.models import (
    MADS,
    Covariance,
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsRegressor,
    PerSubproblem,
)
from graphdist.models._gaussian.layout import lay_out
from graphdist.models._gaussian.tuning import Observed, Posterior, Settings
from graphdist.models._learning.metric import Objective, Recipe
from graphdist.models._targets import Targets

GAPS = {"optional": True}
HOUSES = gd.Domain(
    [
        gd.Categorical("garage", ["no", "yes"]),
        gd.Real("bays", 0, 4, when="garage == 'yes'", unknown=1, **GAPS),
        gd.Real("area", 0, 10, unknown=3, **GAPS),
        gd.Real("price", 1, 1000, log=True, unknown=20, **GAPS),
        gd.Ordinal("state", ["poor", "fair", "good"], unknown="fair", **GAPS),
        gd.Categorical("roof", ["tile", "tin", "reed"], unknown=True, **GAPS),
        gd.Categorical(
            "view", list("abc"), distances=[[0, 1, 2], [1, 0, 2], [2, 2, 0]], unknown=True, **GAPS
        ),
    ]
)
NO_RULES = HOUSES.replace(variables=HOUSES.variables[2:])


def houses(rows, seed=0):
    """Return points with a fifth of their cells unknown, and a target that follows the area."""
    rng = np.random.default_rng(seed)
    table = HOUSES.decode(HOUSES.sample(rows, seed=seed))
    for name in HOUSES.names[1:]:
        table[name] = np.where(rng.random(rows) < 0.2, np.nan, table[name])
    area = np.nan_to_num(table["area"], nan=3)
    return HOUSES.encode(table), np.sin(area / 2) + rng.normal(0, 0.05, rows)


def slopes(function, at, step):
    moves = step * np.eye(len(at))
    return [(function(at + move)[0] - function(at - move)[0]) / (2 * step) for move in moves]


@pytest.mark.parametrize("p", [1, 2])
def test_the_covariance_puts_an_unknown_cell_where_the_distance_does(p):
    distance = gd.Distance(NO_RULES, p=p, theta=4)
    points = NO_RULES.encode(HOUSES.decode(houses(60)[0]))
    assert np.isnan(points.coordinates).any(axis=0).all()
    expected = np.exp(-gd.reference.cdist(distance, points))
    np.testing.assert_allclose(Covariance(distance, kernel="exponential")(points), expected)


@pytest.mark.parametrize(("p", "kernel"), [(1, "exponential"), (2, "gaussian"), (2, "matern32")])
@pytest.mark.parametrize("weight", [0.02, 1])
def test_the_covariance_is_positive_semi_definite(p, kernel, weight):
    distance = gd.Distance(HOUSES, p=p, weights=weight)
    covariance = Covariance(distance, kernel=kernel, bends={"area": 4, "state": -2})
    assert np.linalg.eigvalsh(covariance(houses(200)[0]))[0] > -1e-12


def test_an_unknown_number_follows_the_typical_one_through_a_bend():
    domain = gd.Domain([HOUSES["area"]])
    straight, bent = (Covariance(domain, bends={"area": bend}) for bend in (0, 8))
    assert bent({"area": [3, None]}) == pytest.approx(straight({"area": [3, None]}))


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_gradient_of_metric_learning_is_right(p):
    points, y = houses(70)
    objective = Objective(gd.Distance(HOUSES, p=p), points.coordinates, Targets(y), Recipe())
    assert len(objective.lowest) == len(HOUSES) + 1  # Only `bays` has a theta.
    at = np.random.default_rng(0).uniform(-0.4, 0.4, len(objective.lowest))
    assert objective(at)[1] == pytest.approx(slopes(objective, at, 1e-6), abs=1e-7)


@pytest.mark.parametrize(("p", "kernel"), [(1, "exponential"), (2, "matern32")])
def test_the_gradient_of_the_gaussian_process_is_right(p, kernel):
    points, y = houses(70)
    layout = lay_out(gd.Distance(HOUSES, p=p))
    posterior = Posterior(layout, points.coordinates, [Observed(y, np.ones(70))], Settings(kernel))
    at = posterior.centre + np.random.default_rng(0).normal(0.5, 0.5, len(posterior.centre))
    assert posterior(at)[1] == pytest.approx(slopes(posterior, at, 1e-5), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        IDWRegressor(HOUSES),
        KNeighborsRegressor(HOUSES),
        KNeighborsRegressor(HOUSES, tune=MADS(300)),
        GaussianProcessRegressor(HOUSES),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_learn_through_gaps_and_leave_their_thetas_alone(model):
    assert model.fit(*houses(150)).score(*houses(100, seed=1)) > 0.9
    assert {model.metric_.theta[name] for name in NO_RULES.names} == {1}


def test_error_bars_cover_the_values_that_an_unknown_cell_may_have():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 400))
    y = a + b + rng.normal(0, 0.01, 400)
    model = GaussianProcessRegressor().fit({"a": a[:100], "b": b[:100]}, y[:100])
    gaps = np.arange(300) % 2 == 0
    mean, std = model.predict({"a": a[100:], "b": np.where(gaps, np.nan, b[100:])}, True)
    assert (np.abs(mean - y[100:]) < 1.96 * std)[gaps].mean() > 0.9
    assert std[~gaps].max() < 0.02
    assert std[gaps].max() < 3 * b.std()


def test_an_unknown_cell_is_no_subproblem():
    model = PerSubproblem(IDWRegressor(HOUSES)).fit(*houses(80))
    assert {"bays" in names for names in model.subproblems_} == {True, False}
    assert sorted(map(len, model.subproblems_)) == [6, 7]


@pytest.mark.parametrize(("empty", "subproblems"), [("unknown", 1), ("excluded", 2)])
def test_empty_says_what_an_inferred_gap_is(empty, subproblems):
    a, b = np.random.default_rng(0).random((2, 40))
    table = {"a": a, "b": np.where(np.arange(40) % 3, b, np.nan)}
    for model in (
        PerSubproblem(IDWRegressor(), empty=empty),
        PerSubproblem(IDWRegressor(empty=empty)),
    ):
        assert len(model.fit(table, a + b).estimators_) == subproblems
