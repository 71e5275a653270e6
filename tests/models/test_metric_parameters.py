"""A metric's options are parameters of its model, as scikit-learn's searches need."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import graphdist as gd
from graphdist.models import (
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

DOMAIN = gd.Domain([gd.Real("signal", 0, 1), gd.Real("noise", 0, 1)])
X = pd.DataFrame(DOMAIN.decode(DOMAIN.sample(60, seed=0)))
Y = np.round(3 * np.sin(7 * X["signal"].to_numpy()))
every_metric = pytest.mark.parametrize("metric", [None, DOMAIN, gd.Distance(DOMAIN)], ids=type)


@every_metric
@pytest.mark.parametrize(
    "kind", [IDWRegressor, KNeighborsRegressor, KNeighborsClassifier, GaussianProcessRegressor]
)
def test_options_reach_the_fit_through_clone_and_pickle(kind, metric):
    model = kind(metric, tune=False)
    assert model.get_params()["metric__p"] == 2
    model.set_params(metric__theta=3).set_params(metric__weights={"noise": 0.5})
    copy = pickle.loads(pickle.dumps(clone(model)))
    assert copy.get_params()["metric__theta"] == 3
    fitted = copy.fit(X, Y).metric_
    assert (fitted.theta["noise"], dict(fitted.weights)) == (3, {"signal": 1, "noise": 0.5})


def test_the_given_distance_is_not_changed():
    given = gd.Distance(DOMAIN, theta=2)
    model = IDWRegressor(given).set_params(metric__p=1)
    assert (given.p, model.metric) == (2, gd.Distance(DOMAIN, p=1, theta=2))


def test_a_new_metric_comes_with_its_own_options():
    model = IDWRegressor().set_params(metric__p=1).set_params(metric=DOMAIN)
    assert model.get_params()["metric__p"] == 2
    assert model.set_params(metric__p=3, metric=None).fit(X, Y).metric_.p == 3


@every_metric
@pytest.mark.parametrize("per_subproblem", [False, True])
def test_a_grid_search_finds_the_better_weights(metric, per_subproblem):
    model, prefix = KNeighborsRegressor(metric, tune=False), "metric__"
    if per_subproblem:
        model, prefix = PerSubproblem(model), "estimator__metric__"
    grid = {f"{prefix}p": [1], f"{prefix}weights": [{"signal": 0}, {"noise": 0}]}
    best = GridSearchCV(model, grid, cv=2).fit(X, Y).best_estimator_
    used = best.estimators_[0].metric_ if per_subproblem else best.metric_
    assert (used.p, used.weights["noise"]) == (1, 0)


def test_a_misspelt_option_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'weights'"):
        IDWRegressor().set_params(metric__weight=2)
