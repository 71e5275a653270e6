"""Optuna studies give the domain that their objective implies, and their trials as a table."""

import warnings

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from graphdist import read_table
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
    assert domain["layers"] == Integer("layers", 1, "2 if optimizer == 'sgd' else 3")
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
    assert domain["shape"] == Categorical("shape", [(8,), (8, 4)])
    assert optuna_trials(study)["shape"].tolist() == [(8, 4)]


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


def drawn(domain, count=400):
    points = domain.sample(count, seed=0)
    return [domain.reduce(points[row : row + 1]) for row in range(count)]


def by_model(trial):
    if trial.suggest_categorical("model", ["knn", "tree", "net"]) == "knn":
        trial.suggest_int("size", 1, 9, step=2)
        return trial.suggest_float("share", 0.1, 0.7, step=0.2)
    trial.suggest_int("size", 10, 40, step=10)
    return trial.suggest_float("share", 0, 1)


def by_two_parents(trial):
    most = 3
    is_deep = trial.suggest_categorical("deep", [True, False])
    if trial.suggest_categorical("norm", [None, "batch"]) is None and is_deep:
        most = 9
    return trial.suggest_int("size", 1, most)


def by_a_nested_parent(trial):
    least = 1
    if trial.suggest_categorical("model", ["tree", "boost"]) == "boost":
        least = 5 if trial.suggest_categorical("booster", ["dart", "gb"]) == "dart" else 3
    return trial.suggest_int("size", least, 6)


def by_a_number(trial):
    first = trial.suggest_int("first", 2, 6)
    trial.suggest_int("size", first - 1, 2 * first)
    return trial.suggest_float("rest", 0, 1 - trial.suggest_float("share", 0, 1))


def by_arithmetic(trial):
    width = trial.suggest_int("width", 4, 90)
    trial.suggest_int("heads", width // 4, width // 2)
    trial.suggest_int("size", 0, width - width % 20, step=20)
    train = trial.suggest_float("train", 0, 1)
    test = trial.suggest_float("test", 0, 1 - train)
    return trial.suggest_float("spare", 0, 1 - train - test)


def by_a_threshold(trial):
    return trial.suggest_int("size", 1, 2 if trial.suggest_int("width", 1, 20) > 12 else 5)


def by_a_tuple(trial):
    shape = trial.suggest_categorical("shape", [(8,), (8, 4), (16, 4)])
    if len(shape) == 2:
        trial.suggest_float("drop", 0, 1)
    return trial.suggest_int("size", 0, len(shape))


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize(
    "objective",
    [
        by_model,
        by_two_parents,
        by_a_nested_parent,
        by_a_number,
        by_arithmetic,
        by_a_threshold,
        by_a_tuple,
    ],
)
def test_samples_are_just_the_trials_that_the_objective_can_draw(objective):
    study = run(objective, 150)
    points = drawn(from_optuna(study))
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Optuna warns of a value outside its distribution.
        warnings.filterwarnings("ignore", "Choices for a categorical")
        for point in points:
            replay = optuna.trial.FixedTrial(point)
            objective(replay)
            assert replay.params == point
    assert {point["size"] for point in points} >= {trial.params["size"] for trial in study.trials}


def test_a_range_that_was_changed_between_two_runs_becomes_the_widest():
    def objective(trial):
        trial.suggest_categorical("kind", ["a", "b", "c"])
        trial.suggest_int("seed", 0, 10**6)
        trial.suggest_float("rate", 0, 1)
        if trial.number < 15:
            return trial.suggest_int("trees", 100, 300, step=100)
        return trial.suggest_int("trees", 50, 650, step=200)

    assert from_optuna(run(objective, 30))["trees"] == Integer("trees", 50, 650, step=50)


def test_choices_that_differ_by_branch():
    study = optuna.create_study()
    solvers = {"l1": ["saga"], "l2": ["saga", "lbfgs"]}
    for penalty, solver in [("l1", "saga"), ("l2", "lbfgs"), ("l2", "saga")] * 4:
        distributions = {
            "penalty": CategoricalDistribution(list(solvers)),
            "solver": CategoricalDistribution(solvers[penalty]),
        }
        params = {"penalty": penalty, "solver": solver}
        study.add_trial(create_trial(params=params, distributions=distributions, value=0))
    pairs = {(point["penalty"], point["solver"]) for point in drawn(from_optuna(study))}
    assert pairs == {("l1", "saga"), ("l2", "saga"), ("l2", "lbfgs")}


def test_whole_numbers_in_one_branch_and_real_ones_in_another():
    study = optuna.create_study()
    kinds = {"count": (IntDistribution(2, 9), 3), "share": (FloatDistribution(0, 1), 0.5)}
    for unit in ["count", "share"] * 4:
        distributions = {"unit": CategoricalDistribution(list(kinds)), "x": kinds[unit][0]}
        params = {"unit": unit, "x": kinds[unit][1]}
        study.add_trial(create_trial(params=params, distributions=distributions, value=0))
    points = drawn(from_optuna(study))
    assert {point["x"] for point in points if point["unit"] == "count"} == set(range(2, 10))
    assert all(0 < point["x"] < 1 for point in points if point["unit"] == "share")


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_tuples_are_tuples_again_after_a_database(tmp_path):
    in_memory = run(by_a_tuple, 30)
    storage = f"sqlite:///{tmp_path / 'study.db'}"
    writer = optuna.create_study(storage=storage, study_name="s")
    for trial in in_memory.trials:
        # Optuna compares a new trial's choices with the stored ones, which are lists.
        shapes = CategoricalDistribution([[8], [8, 4], [16, 4]])
        params = trial.params | {"shape": list(trial.params["shape"])}
        distributions = trial.distributions | {"shape": shapes}
        writer.add_trial(create_trial(params=params, distributions=distributions, value=0))
    stored = optuna.load_study(storage=storage, study_name="s")
    assert isinstance(stored.trials[0].params["shape"], list)
    domain = from_optuna(stored)
    assert domain == from_optuna(in_memory)
    assert domain.reduce(stored.trials[0].params) == in_memory.trials[0].params
    stored.trials_dataframe().to_csv(tmp_path / "trials.csv")
    shapes = domain.decode(domain.encode(read_table(tmp_path / "trials.csv")))["shape"]
    assert shapes.tolist() == [trial.params["shape"] for trial in in_memory.trials]


@pytest.mark.parametrize("form", ["flat", "two levels", "file", "file and domain"])
def test_the_domain_reads_the_frame_of_its_study_with_unfinished_trials(tmp_path, form):
    def objective(trial):
        if trial.suggest_categorical("phase", ["solid", "gas"]) == "gas":
            trial.suggest_int("valves", 1, 9)
        if trial.number % 5 == 3:
            raise optuna.TrialPruned
        return 1 / (trial.number % 7) + trial.suggest_float("heat", 0, 1)

    study = run(objective, 30)
    study.ask().suggest_categorical("phase", ["solid", "gas"])
    domain = from_optuna(study)
    frame = study.trials_dataframe(multi_index=form == "two levels")
    if form.startswith("file"):
        frame.to_csv(tmp_path / "trials.csv")
        frame = read_table(tmp_path / "trials.csv", domain if form == "file and domain" else None)
    points = domain.encode(frame)
    for row, trial in enumerate(study.trials):
        assert domain.reduce(points[row : row + 1]) == pytest.approx(trial.params)


def test_a_parameter_is_not_the_frame_s_own_column_of_that_name():
    study = run(lambda trial: -trial.suggest_int("value", 1, 9), 5)
    domain = from_optuna(study)
    values = domain.decode(domain.encode(study.trials_dataframe()))["value"]
    assert values.tolist() == [trial.params["value"] for trial in study.trials]
