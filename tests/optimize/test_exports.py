"""A tuner's export has trials that did not reach their end, and whose values are no results."""

import numpy as np
import optuna
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from optuna_studies import unfinished_study

import graphdist as gd
from graphdist.optimize import Optimizer, OptimizeWarning, design, minimize

pytestmark = pytest.mark.filterwarnings("error::graphdist.optimize.OptimizeWarning")

nan = np.nan
PLANE = gd.Domain([gd.Real("x", 0, 1), gd.Real("y", 0, 1)])
POINTS = {"x": [0.1, 0.2, 0.3], "y": [0.5, 0.5, 0.5]}


def told(*arguments, domain=PLANE):
    optimizer = Optimizer(domain)
    optimizer.tell(*arguments)
    return optimizer


@pytest.mark.parametrize(
    "export",
    [
        lambda study: study.trials_dataframe(),
        lambda study: study.trials_dataframe().to_dict("records"),
        lambda study: pl.from_pandas(study.trials_dataframe()),
        lambda study: study.trials_dataframe(attrs=("value", "params", "state")).assign(note="a"),
        lambda study: gd.optuna_trials(study, states=list(optuna.trial.TrialState)),
    ],
    ids=["frame", "rows", "polars", "trimmed", "optuna_trials"],
)
def test_only_optunas_complete_trials_have_results(export, tmp_path):
    told(export(unfinished_study()), "value").save(tmp_path / "optimizer.json")
    optimizer = Optimizer.load(tmp_path / "optimizer.json")
    assert_array_equal(optimizer.result.values, [5, 4, nan, nan])
    assert optimizer.pending == [{"x": 0.5, "y": 0.5}]


def test_an_export_with_two_levels_of_names_has_states_too():
    export = unfinished_study().trials_dataframe(multi_index=True)
    assert told(export, "('value', '')").result.value == 4


@pytest.mark.parametrize(
    "columns",
    [
        {"run_id": "r", "artifact_uri": "a", "status": ["FINISHED", "KILLED", "RUNNING"]},
        {"Runtime": 1, "Sweep": "s", "User": "u", "State": ["finished", "crashed", "running"]},
        {"config_id": [1, 2, 3], "status": ["SUCCESS", "TIMEOUT", "RUNNING"]},
    ],
    ids=["MLflow", "Weights & Biases", "SMAC"],
)
def test_other_tuners_have_their_own_words(columns):
    export = pd.DataFrame(POINTS | columns).assign(value=[3, 2, 1])
    if "run_id" in columns:
        export = export.rename(columns={"x": "params.x", "y": "params.y"})
    optimizer = told(export)
    assert_array_equal(optimizer.result.values, [3, nan])
    assert optimizer.pending == [{"x": 0.3, "y": 0.5}]


@pytest.mark.parametrize("states", [["PASS", "FAIL", "FAIL"], ["FAIL"] * 3, ["running"] * 3])
def test_the_state_of_a_specimen_or_a_machine_is_not_that_of_a_trial(states):
    assert told({**POINTS, "state": states, "value": [3, 2, 1]}).result.value == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"status": ["COMPLETE", "FAIL", "FAIL"]},
        {"config_id": [1, 2, 3], "status": ["pass", "fail", "pending"]},
        {"number": 0, "state": "COMPLETE", "datetime_start": 0, "status": ["ok", "fail", "fail"]},
        {"training_iteration": 1, "time_total_s": 1, "time_this_iter_s": 1, "state": "waiting"},
    ],
    ids=["Optuna's words", "SMAC's key", "beside Optuna's own", "a metric in Ray Tune"],
)
def test_a_users_own_status_costs_no_result(columns):
    table = pd.DataFrame(POINTS | columns).assign(value=[3, 2, 1])
    if "number" in columns:
        table = table.rename(columns={"x": "params_x", "y": "params_y"})
    assert_array_equal(told(table).result.values, [3, 2, 1])


def test_a_variable_is_no_state():
    domain = gd.Domain([gd.Categorical("state", ["COMPLETE", "PRUNED"])])
    assert told({"state": ["COMPLETE", "PRUNED"]}, [2, 1], domain=domain).result.value == 1


def test_values_that_are_given_apart_are_overruled_aloud():
    export = unfinished_study().trials_dataframe()
    with pytest.warns(OptimizeWarning, match="marks 1 run .* row 2.*leave out the column"):
        assert told(export, export["value"] * 2).result.value == 8


def test_a_running_trial_is_pending_once_until_it_is_complete():
    export = unfinished_study().trials_dataframe()
    optimizer = told(export)
    optimizer.tell(export[4:])
    optimizer.add_pending(export[4:])
    assert len(optimizer.pending) == 1
    optimizer.tell(export[4:5].assign(state="COMPLETE", value=3))
    assert (optimizer.pending, optimizer.result.value) == ([], 3)


def test_a_complete_trial_that_lacks_a_value_is_refused_by_its_own_row():
    export = unfinished_study().trials_dataframe()
    export.loc[7, "state"] = "COMPLETE"
    with pytest.raises(gd.InvalidPointError, match="row 7: 'x' is empty"):
        told(export)


def test_a_warm_start_neither_trusts_a_pruned_trial_nor_runs_a_running_one():
    export = unfinished_study().trials_dataframe()
    result = minimize(lambda point: 9, PLANE, 1, warm_start=export, seed=0)
    assert_array_equal(result.values, [5, 4, nan, nan, 9])
    assert PLANE.reduce(result.points[4]) != {"x": 0.5, "y": 0.5}
    assert len(design(PLANE, 2, existing=export, seed=0)) == 2
