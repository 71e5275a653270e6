"""MADS lowers the validation error that the fitted model really has, and leaves no trace."""

import math
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error

import graphdist as gd
from graphdist.models import (
    MADS,
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)
from graphdist.models._mads.problem import Problem

DOMAIN = gd.Domain(
    [
        gd.Integer("layers", 1, 2),
        gd.Real("signal", 0, 1),
        gd.Real("noise", 0, 1),
        gd.Real("units", 0, 1, when="layers == 2"),
    ]
)


def rows(count, seed):
    X = DOMAIN.sample(count, seed=seed)
    return X, np.sin(6 * DOMAIN.decode(X)["signal"])


TRAIN, HELD, TEST = rows(80, 0), rows(40, 1), rows(200, 2)


def rmse(model, X, y):
    return root_mean_squared_error(y, model.predict(X))


def tuned_weights(seed):
    model = IDWRegressor(DOMAIN, tune=MADS(40, validation=HELD, seed=seed)).fit(*TRAIN)
    return dict(model.metric_.weights)


@pytest.fixture
def evaluations(monkeypatch):
    """Record the problem of each evaluation."""
    calls, evaluate = [], Problem.__call__
    monkeypatch.setattr(
        Problem, "__call__", lambda self, x: calls.append(self) or evaluate(self, x)
    )
    return calls


@pytest.mark.parametrize("kind", [KNeighborsRegressor, IDWRegressor])
@pytest.mark.parametrize("validation", [HELD, 0.3], ids=["given", "held out"])
@pytest.mark.parametrize("wrap", [lambda model: model, PerSubproblem], ids=["Graph", "Sub"])
def test_tuning_halves_the_error_on_new_rows(kind, validation, wrap):
    tuned = wrap(kind(DOMAIN, tune=MADS(150, validation=validation))).fit(*TRAIN)
    plain = wrap(kind(DOMAIN, tune=False)).fit(*TRAIN)
    assert rmse(tuned, *TEST) < rmse(plain, *TEST) / 2


@pytest.mark.parametrize("p", [1, 2, math.inf])
@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (KNeighborsRegressor(), 6),
        (KNeighborsRegressor(n_neighbors=7), 5),
        (IDWRegressor(), 6),
        (IDWRegressor(power=1), 5),
    ],
)
def test_the_reported_error_is_the_fitted_models(estimator, parameters, p):
    estimator = clone(estimator).set_params(metric=gd.Distance(DOMAIN, p=p))
    found = MADS(60, validation=HELD).search(estimator, *TRAIN)
    assert found.error == pytest.approx(rmse(found.estimator, *HELD), rel=1e-9)
    assert found.parameters == parameters  # Four weights, one theta, and what was left at None.
    for name in ("n_neighbors", "power"):
        if getattr(estimator, name, None):
            assert getattr(found.estimator, f"{name}_") == getattr(estimator, name)


def test_k_is_the_best_for_the_metric():
    noisy = TRAIN[0], TRAIN[1] + np.random.default_rng(0).normal(size=80)
    model = KNeighborsRegressor(DOMAIN, tune=MADS(30, validation=HELD)).fit(*noisy)
    fixed = (KNeighborsRegressor(model.metric_, n_neighbors=k, tune=False) for k in range(1, 25))
    errors = [rmse(other.fit(*noisy), *HELD) for other in fixed]
    assert model.n_neighbors_ == np.argmin(errors) + 1 > 1


def test_a_classifier_is_tuned_on_labels():
    def labelled(X, y):
        return X, np.where(y > 0.5, "high", np.where(y < -0.5, "low", "middle"))

    model = KNeighborsClassifier(DOMAIN, tune=MADS(150, validation=labelled(*HELD)))
    plain = KNeighborsClassifier(DOMAIN, tune=False).fit(*labelled(*TRAIN))
    score = model.fit(*labelled(*TRAIN)).score(*labelled(*TEST))
    assert score > max(0.85, plain.score(*labelled(*TEST)))


def test_category_distances_find_the_twins_and_stay_a_metric():
    effects = {"a": 0, "b": 0, "c": 3, "d": 3}
    domain = gd.Domain([gd.Categorical("kind", list(effects)), gd.Real("x", 0, 1)])

    def sample(count, seed):
        table = domain.decode(domain.sample(count, seed=seed))
        return table, np.array([effects[kind] for kind in table["kind"]]) + np.sin(9 * table["x"])

    held = sample(100, 1)
    found = MADS(400, validation=held).search(IDWRegressor(domain), *sample(40, 0))
    gaps = np.array(found.estimator.metric_.domain["kind"].distances)
    assert max(gaps[0, 1], gaps[2, 3]) < gaps[:2, 2:].min() / 3
    assert (gaps[:, None, :] <= (gaps[:, :, None] + gaps[None, :, :]) * (1 + 1e-12)).all()
    assert found.error == pytest.approx(rmse(found.estimator, *held), rel=1e-9)


def test_a_zero_weight_and_an_infinite_theta_are_kept():
    start = gd.Distance(DOMAIN, weights={"signal": 0}, theta={"units": math.inf})
    metric = IDWRegressor(start, tune=MADS(40)).fit(*TRAIN).metric_
    assert (metric.weights["signal"], metric.theta["units"]) == (0, math.inf)


@pytest.mark.parametrize("budget", [1, 2, 37])
@pytest.mark.parametrize("quadratic_models", [False, True])
def test_the_budget_is_spent_and_not_passed(budget, quadratic_models, evaluations, capfd):
    tuner = MADS(budget, quadratic_models=quadratic_models)
    assert tuner.search(IDWRegressor(DOMAIN), *TRAIN).evaluations == len(evaluations) == budget
    assert capfd.readouterr() == ("", "")


def test_a_subproblem_is_judged_by_its_own_validation_rows(evaluations):
    PerSubproblem(IDWRegressor(DOMAIN, tune=MADS(1, validation=HELD))).fit(*TRAIN)
    expected = np.unique(DOMAIN.decode(HELD[0])["layers"], return_counts=True)[1]
    assert sorted(len(problem.queries) for problem in evaluations) == sorted(expected)


def test_the_seed_alone_decides_the_result_in_any_thread():
    first, again, other, last = map(tuned_weights, [1, 1, 2, 1])
    assert first == again == last != other
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(tuned_weights, [1, 2, 1, 2])) == [first, other] * 2


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_of_the_targets_do_not_matter(scale):
    errors = [
        MADS(30).search(IDWRegressor(DOMAIN), TRAIN[0], TRAIN[1] * unit).error / unit
        for unit in (1, scale)
    ]
    assert errors[1] == pytest.approx(errors[0], rel=1e-6)


@pytest.mark.parametrize("kind", [KNeighborsRegressor, IDWRegressor])
@pytest.mark.parametrize("positions", [[0], [0, 1], [0, 0, 0], range(20)])
def test_few_rows_repeats_and_constant_targets(kind, positions):
    X = TRAIN[0][list(positions)]
    model = kind(DOMAIN, tune=MADS(20)).fit(X, [2.5] * len(X))
    assert model.predict(HELD[0]) == pytest.approx(2.5)


def test_it_clones_and_pickles():
    model = IDWRegressor(DOMAIN, tune=MADS(20, validation=HELD))
    copies = clone(model), pickle.loads(pickle.dumps(model))
    assert [copy.fit(*TRAIN).metric_ for copy in copies] == [model.fit(*TRAIN).metric_] * 2


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("after", [0, 9])
def test_an_error_in_an_evaluation_ends_the_fit(error, after, monkeypatch):
    expected, calls, evaluate = tuned_weights(0), [], Problem.__call__

    def failing(self, offsets):
        calls.append(offsets)
        if len(calls) > after:
            raise error
        return evaluate(self, offsets)

    with monkeypatch.context() as patch:
        patch.setattr(Problem, "__call__", failing)
        with pytest.raises(error):
            IDWRegressor(DOMAIN, tune=MADS(10**9)).fit(*TRAIN)
    assert len(calls) == after + 1
    assert tuned_weights(0) == expected


def test_ctrl_c_works_during_a_search_and_after_it(monkeypatch, capfd):
    monkeypatch.setattr(Problem, "__call__", lambda *_: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            IDWRegressor(DOMAIN, tune=MADS()).fit(*TRAIN)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"budget": 0}, ValueError, "budget must be at least 1"),
        ({"budget": 1.5}, TypeError, "budget must be an integer"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"quadratic_models": "no"}, TypeError, "True or False"),
        ({"validation": 1}, ValueError, "between 0 and 1"),
        ({"validation": HELD[0]}, TypeError, r"tuple \(X, y\)"),
        ({"validation": (HELD[0], [1.0])}, ValueError, "validation set: X has 40 rows"),
        ({"validation": (HELD[0][:0], [])}, ValueError, "validation set: it has no rows"),
        ({"validation": (HELD[0][:1], [math.nan])}, ValueError, "validation set: y is NaN"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        IDWRegressor(DOMAIN, tune=MADS(**options)).fit(*TRAIN)


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="not GaussianProcessRegressor"):
        MADS().search(GaussianProcessRegressor(DOMAIN), *TRAIN)


def test_a_missing_nomad_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyNomad", None)
    with pytest.raises(ModuleNotFoundError, match="'nomad' extra"):
        IDWRegressor(DOMAIN, tune=MADS()).fit(*TRAIN)
