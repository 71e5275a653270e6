"""Of a tuner's export, inference keeps the settings."""

import warnings

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

import graphdist as gd

pytestmark = pytest.mark.filterwarnings("error::graphdist.InferenceWarning")


@pytest.fixture(scope="module")
def trials():
    def objective(trial):
        if trial.suggest_categorical("model", ["knn", "ridge"]) == "knn":
            return trial.suggest_int("k", 1, 30)
        return trial.suggest_float("alpha", 0, 1)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(1))
    study.optimize(objective, 25)
    return study.trials_dataframe()


def test_the_settings_are_kept_and_named_once(trials):
    with pytest.warns(gd.InferenceWarning, match="Optuna.*params_alpha") as caught:
        domain = gd.infer_domain(trials)
    assert len(caught) == 1
    assert domain.names == ("params_alpha", "params_k", "params_model")
    assert [variable.unknown for variable in domain.variables] == [None] * 3


def test_columns_replaces_the_signature_and_ignore_narrows_it(trials):
    assert gd.infer_domain(trials, columns=["value", "*_k"]).names == ("value", "params_k")
    with pytest.warns(gd.InferenceWarning):
        assert gd.infer_domain(trials, ignore=["value", "*_k", "*a"]).names == ("params_model",)


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_none_in_a_grid_is_a_setting_and_not_a_gap(form):
    grids = [{"max_depth": [1, 3, None]}, {"min_samples_leaf": [2]}]
    X = np.arange(12.0)[:, None]
    results = GridSearchCV(DecisionTreeRegressor(), grids, cv=2).fit(X, X[:, 0]).cv_results_
    with pytest.warns(gd.InferenceWarning, match="scikit-learn"):
        distance = gd.Distance(gd.infer_domain(form(results)))
    points = distance.domain.encode(form(results))
    assert distance.explain(points[2], points[3])["param_max_depth"] >= 1
    assert distance(points[0], points[1]) == 1


@pytest.mark.parametrize("more", [[], [{"min_samples_leaf": [2, 3]}]])
def test_a_grid_keeps_its_nones_as_a_frame_and_as_a_file(more, tmp_path):
    grids = [{"max_depth": [1, 3, None], "max_features": ["sqrt", None]}, *more]
    X = np.arange(12.0)[:, None]
    results = GridSearchCV(DecisionTreeRegressor(), grids, cv=2).fit(X, X[:, 0]).cv_results_
    path = tmp_path / "results.csv"
    pd.DataFrame(results).to_csv(path)
    for table in (pd.DataFrame(results), pd.read_csv(path), gd.read_table(path)):
        assert "param_max_depth.kind" in gd.infer_domain(table, columns="param_*").names
        expected = gd.pdist(results, columns="param_*")
        assert gd.pdist(table, columns="param_*") == pytest.approx(expected)


@pytest.mark.parametrize("columns", [None, "params_*"])
def test_a_setting_is_no_typo_and_no_code(columns):
    frame = {
        "number": [0, 1, 2],
        "value": [0.5, 0.1, 0.2],
        "state": ["COMPLETE"] * 3,
        "params_noise": [0.5, 2, "learnt"],
        "params_region": [1, 2, 5],
    }
    with warnings.catch_warnings(action="ignore"):
        domain = gd.infer_domain(frame, columns=columns)
    assert domain.names == ("params_noise.kind", "params_noise", "params_region")
    assert domain.variables[-1] == gd.Integer("params_region", 1, 5)


def test_without_a_mark_on_settings_only_the_bookkeeping_goes():
    page = {
        "Name": ["calm-sun-1", "warm-sky-2"],
        "State": ["finished", "crashed"],
        "User": ["ann", "bo"],
        "Created": ["2024-01-01", "2024-01-02"],
        "Runtime": [30, 4],
        "Sweep": ["x1", "x1"],
        "rate": [0.1, 0.2],
        "loss": [1.5, 0.5],
    }
    with pytest.warns(gd.InferenceWarning, match="Choose the settings with columns="):
        assert gd.infer_domain(page).names == ("rate", "loss")


def test_a_column_that_is_left_out_is_not_read():
    table = {"x": [1, 2], "spectrum": np.array([1j, 2j])}
    assert gd.pdist(table, ignore="spectrum").tolist() == [1]


def crowded(best, seed):
    """Where on its scale a tuner goes: 20 times anywhere, and 80 times near the best place."""
    random = np.random.default_rng(seed)
    near = best + random.normal(0, 0.03, 80)
    return np.concatenate([random.random(20), 1 - np.abs(1 - np.abs(near))])


def variables_of_export(values):
    book = {"number": range(len(values)), "value": 0.5, "state": "COMPLETE"}
    return gd.infer_domain(pd.DataFrame({**book, "params_x": values}), columns="params_*").variables


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("best", [0, 0.2, 0.5, 0.8, 1])
def test_a_setting_keeps_the_scale_of_its_search_wherever_the_runs_crowd(best, seed):
    places = crowded(best, seed)
    assert variables_of_export(10 ** (4 * places - 5))[0].log
    assert not variables_of_export(places / 2)[0].log


def test_a_linear_setting_whose_best_value_is_zero_stays_one_number():
    (variable,) = variables_of_export([0, 0, 0, *crowded(0, seed=0)])
    assert (variable.low, variable.log) == (0, False)


def test_a_fine_grid_of_a_setting_keeps_its_log_scale():
    assert variables_of_export(np.tile(np.logspace(-1.5, 0, 10), 20))[0].log
