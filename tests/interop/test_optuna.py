"""Optuna studies give the domain that their objective implies, and their trials as a table."""

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from graphdist.domain import Categorical, DomainError, Integer, Real
from graphdist.interop import from_optuna, optuna_trials


def run(objective, count, **options):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0), **options)
    study.optimize(objective, n_trials=count, catch=[ZeroDivisionError])
    return study


def network(trial):
    optimizer = trial.suggest_categorical("optimizer", ["sgd", "adam"])
    if trial.number % 10 == 9:
        raise ZeroDivisionError
    if optimizer == "sgd":
        trial.suggest_float("momentum", 0, 1, step=0.25)
    for i in range(trial.suggest_int("layers", 1, 2 if optimizer == "sgd" else 3)):
        trial.suggest_int(f"units{i}", 4, 64, log=True)
    if trial.suggest_categorical("penalty", [None, "l2"]) is None:
        trial.suggest_categorical("stop", [None, True, False])
    return trial.suggest_float("rate", 1e-5, 1e-1, log=True)


@pytest.fixture(scope="module")
def study():
    return run(network, 100)


def test_ranges_come_from_the_distributions(study):
    domain = from_optuna(study)
    assert domain["optimizer"] == Categorical("optimizer", ["sgd", "adam"])
    assert domain["penalty"] == Categorical("penalty", [None, "l2"])
    assert domain["layers"] == Integer("layers", 1, 3)
    assert domain["units0"] == Integer("units0", 4, 64, log=True)
    assert domain["rate"] == Real("rate", 1e-5, 1e-1, log=True)


def test_the_rules_are_those_of_the_objective(study):
    domain = from_optuna(study)
    columns = domain.decode(domain.sample(200, seed=0))
    for i in range(200):
        point = domain.reduce({name: column[i] for name, column in columns.items()})
        assert ("momentum" in point) == (point["optimizer"] == "sgd")
        assert ("units1" in point, "units2" in point) == (point["layers"] > 1, point["layers"] > 2)
        assert ("stop" in point) == (point["penalty"] is None)


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_the_table_encodes_to_the_trials_parameters(study, form):
    domain, table = from_optuna(study), optuna_trials(study)
    complete = study.get_trials(states=[TrialState.COMPLETE])
    assert table["value"].tolist() == [trial.value for trial in complete]
    columns = domain.decode(domain.encode(form(table)))
    for i, trial in enumerate(complete):
        point = domain.reduce({name: column[i] for name, column in columns.items()})
        assert point == pytest.approx(trial.params)


def test_other_states_on_request(study):
    states = ["complete", TrialState.FAIL]
    table = optuna_trials(study, states=states)
    assert table["number"].tolist() == list(range(100))
    assert np.flatnonzero(np.isnan(table["value"])).tolist() == list(range(9, 100, 10))
    assert from_optuna(study, states=states).check(table) == []
    with pytest.raises(ValueError, match="'done'"):
        optuna_trials(study, states="done")


def test_a_gap_is_not_taken_for_a_none_choice_that_no_trial_drew():
    study = optuna.create_study()
    kind = CategoricalDistribution([None, "l2"])
    study.add_trial(
        create_trial(params={"penalty": "l2"}, distributions={"penalty": kind}, value=0)
    )
    study.add_trial(create_trial(value=0))
    domain = from_optuna(study)
    assert len(set(domain.subproblems(optuna_trials(study)))) == 2


def test_a_parameter_keeps_a_name_that_a_result_wants():
    study = run(lambda trial: -trial.suggest_int("value", 1, 9), 3)
    with pytest.warns(UserWarning, match="trial_value"):
        table = optuna_trials(study)
    assert table["value"].tolist() == [trial.params["value"] for trial in study.trials]
    assert table["trial_value"].tolist() == [trial.value for trial in study.trials]


def test_several_objectives():
    study = run(lambda trial: (trial.suggest_int("x", 4, 4), 7), 2, directions=["minimize"] * 2)
    table = optuna_trials(study)
    assert (table["value_0"].tolist(), table["value_1"].tolist()) == ([4, 4], [7, 7])
    assert from_optuna(study)["x"] == Integer("x", 4, 4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tuple_choices_and_enqueued_values_out_of_range():
    study = optuna.create_study()
    study.enqueue_trial({"x": 12.0, "shape": (8, 4)})
    trial = study.ask()
    trial.suggest_float("x", 0, 10)
    trial.suggest_categorical("shape", [(8,), (8, 4)])
    study.tell(trial, 0)
    domain = from_optuna(study)
    assert domain["x"] == Real("x", 0, 12)
    assert domain["shape"] == Categorical("shape", ["(8,)", "(8, 4)"])
    assert optuna_trials(study)["shape"].tolist() == ["(8, 4)"]


def test_what_has_no_domain_is_refused():
    study = optuna.create_study()
    with pytest.raises(DomainError, match="no trial"):
        from_optuna(study)
    for value, kind in (0.5, FloatDistribution(0, 1)), ("auto", CategoricalDistribution(["auto"])):
        study.add_trial(create_trial(params={"x": value}, distributions={"x": kind}, value=0))
    with pytest.raises(DomainError, match="'x'"):
        from_optuna(study)
    with pytest.raises(TypeError, match="got list"):
        from_optuna(study.trials)
