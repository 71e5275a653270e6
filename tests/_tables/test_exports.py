"""Exports are known by their column names, and ordinary tables are not taken for them."""

import itertools

import optuna
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RandomizedSearchCV
from sklearn.tree import DecisionTreeClassifier

from graphdist._tables.exports import Export, find_export

optuna.logging.set_verbosity(optuna.logging.ERROR)


def study(objectives=1, metric_names=None):
    def objective(trial):
        trial.set_user_attr("host", "a")
        value = trial.suggest_float("rate", 0, 1) + trial.suggest_int("depth", 1, 4)
        return [value] * objectives

    result = optuna.create_study(directions=["minimize"] * objectives)
    if metric_names:
        result.set_metric_names(metric_names)
    result.optimize(objective, 3)
    return result


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(
    ("objectives", "names"), [(1, None), (1, ["loss"]), (2, None), (2, ["loss", "size"])]
)
def test_optuna_with_any_attributes(objectives, names):
    trials = study(objectives, names)
    others = ["number", "value", "datetime_start", "duration", "user_attrs", "state"]
    for count in (1, 2, len(others)):
        for attrs in itertools.combinations(others, count):
            frame = trials.trials_dataframe(attrs=(*attrs, "params"))
            assert find_export(frame) == Export("Optuna", ("params_depth", "params_rate"), True)


def test_optuna_with_two_levels_of_names():
    frame = study().trials_dataframe(multi_index=True)
    assert find_export(frame).settings == (("params", "depth"), ("params", "rate"))
    stored = pa.table(frame).column_names
    assert find_export(stored).settings == ("('params', 'depth')", "('params', 'rate')")


@pytest.mark.parametrize(
    ("search", "options"),
    [
        (GridSearchCV, {"return_train_score": True}),
        (GridSearchCV, {"scoring": ["accuracy", "f1_macro"], "refit": False}),
        (RandomizedSearchCV, {"n_iter": 2}),
        (HalvingGridSearchCV, {}),
    ],
)
def test_scikit_learn_searches(search, options):
    fitted = search(DecisionTreeClassifier(), {"max_depth": [1, 2]}, cv=2, **options)
    results = fitted.fit(*load_iris(return_X_y=True)).cv_results_
    assert find_export(results) == Export("scikit-learn", ("param_max_depth",), True)
    assert find_export(pd.DataFrame(results).drop(columns="param_max_depth")).settings == (
        "params",
    )


@pytest.mark.parametrize(
    ("header", "settings", "separated"),
    [
        ("Unnamed: 0,number,value,params_a", "params_a", True),
        ("number,value,params_a,state,my note", "params_a", True),
        ("param_C,mean_test_score", "param_C", True),
        ("run_id,status,metrics.loss,params.rate,tags.team", "params.rate", True),
        ("metrics.loss,params.rate,params.depth", "params.rate,params.depth", True),
        ("loss,training_iteration,config/net/drop", "config/net/drop", True),
        ("loss,done,trial_id,time_total_s,training_iteration,config", "config", True),
        (",summary,config,name", "config", True),
        ("name,config.rate,summary.loss,summary._step", "config.rate", True),
        ("Run ID,Name,Source Type,Source Name,User,Status,rate,loss", "rate,loss", False),
        ("Start Time,Duration,Run ID,Name,User,Status,rate,loss", "rate,loss", False),
        ("Name,State,Notes,User,Tags,Created,Runtime,Sweep,rate,loss", "rate,loss", False),
        ("Name,State,Created,Runtime,Sweep,rate,loss", "rate,loss", False),
    ],
)
def test_an_export_with_columns_deleted_or_added(header, settings, separated):
    export = find_export(header.split(","))
    assert export.settings == tuple(settings.split(","))
    assert export.separated == separated


@pytest.mark.parametrize(
    "header",
    [
        "",
        "param_x,state",
        "params_a,state",
        "param_a,param_b,score",
        "params_millions,value,state,year",
        "model,params,mean_test_score",
        "model,params.rate,metrics.loss",
        "name,config,state",
        "name,config,summary,price",
        "config,date,done,timestamp,hostname,pid",
        "trial_id,date,done,dose",
        "run_id,experiment_id,status,start_time,end_time,yield",
        "Name,State,Notes,User,Tags,Created,Priority",
        "Name,Runtime,Tags,Created,Notes,Rating",
        "Name,Start Time,Duration,User,Status,Room",
        "Source Name,Source Type,Status,Flow",
    ],
)
def test_an_ordinary_table_is_no_export(header):
    assert find_export(header.split(",")) is None


def test_names_need_not_be_text():
    assert find_export([0, 1.5, None, ("a", 2)]) is None
