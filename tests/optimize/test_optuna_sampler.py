"""What the sampler makes of trials in every state, and of the ways in which studies are run."""

import logging
import math
import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState
from optuna_studies import (
    SMALL_SIZE,
    bowl,
    learners,
    new_study,
    points_of,
    small,
    studied,
    values_of,
)

from graphdist.optimize import OptunaSampler

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def test_it_finds_the_minimum_in_a_nested_branch():
    study = studied(learners, 35)
    assert (study.best_params["kernel"], study.best_params["degree"]) == ("poly", 3)
    assert study.best_value < 1e-3


def test_maximising_mirrors_minimising():
    mirrored = studied(lambda trial: -bowl(trial), 12, direction="maximize")
    assert points_of(mirrored) == points_of(studied(bowl, 12))


def test_several_objectives_spread_over_the_front():
    def objective(trial):
        x, waste = trial.suggest_float("x", 0, 1), trial.suggest_float("waste", 0, 1)
        return x + waste, math.sqrt(x) - waste

    study = studied(objective, 28, directions=["minimize", "maximize"])
    front = [trial.params["x"] for trial in study.best_trials if trial.params["waste"] < 0.05]
    assert len(front) >= 8
    assert np.ptp(front) > 0.6


@pytest.mark.parametrize("through", ["constraints_func", "set_constraint"])
def test_the_search_closes_in_on_a_constraint(through):
    if through == "set_constraint" and not hasattr(optuna.Trial, through):
        pytest.skip("Optuna has it from version 5 on")

    def excess(trial):
        return [0.6 - trial.params["x"]]

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if through == "set_constraint":
            trial.set_constraint("least", *excess(trial))
        return x

    function = excess if through == "constraints_func" else None
    study = optuna.create_study(sampler=OptunaSampler(seed=0, constraints_func=function))
    study.optimize(objective, n_trials=20)
    assert 0.6 <= study.best_value < 0.615


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="seed"):
        OptunaSampler(seed=-1)
    with pytest.raises(TypeError, match="constraints_func must be a function"):
        OptunaSampler(constraints_func=[0.0])
    study = optuna.create_study(sampler=OptunaSampler(constraints_func=lambda _: [math.nan]))
    with pytest.raises(ValueError, match="NaN for trial 0"):
        study.optimize(bowl, n_trials=1)


def raise_error():
    raise ZeroDivisionError


def prune():
    raise optuna.TrialPruned


@pytest.mark.parametrize("fail", [raise_error, prune, lambda: math.inf, lambda: math.nan])
def test_a_branch_that_fails_before_the_shared_parameters_is_avoided(fail):
    def objective(trial):
        if trial.suggest_categorical("kind", ["good", "bad"]) == "bad":
            trial.suggest_float("own", 0, 1)
            return fail()
        return bowl(trial)

    study = studied(objective, 24)
    assert values_of(study, "kind", start=10).count("bad") <= 3
    assert study.best_value < 0.02


def test_one_accident_between_two_questions_hides_no_branch():
    accidents = [ZeroDivisionError()]

    def objective(trial):
        if trial.suggest_categorical("kind", ["a", "b", "c"]) != "b":
            return 1 + trial.suggest_float("x", 0, 1)
        if accidents:
            raise accidents.pop()
        return trial.suggest_float("y", 0, 1)

    assert "y" in studied(objective, 8).best_params


def test_a_choice_that_always_fails_at_once_is_tried_twice():
    def objective(trial):
        return bowl(trial) if trial.suggest_categorical("fine", [True, False]) else raise_error()

    assert values_of(studied(objective, 16), "fine").count(False) == 2


def test_a_study_in_which_every_trial_fails_goes_on():
    study = studied(lambda trial: bowl(trial) / 0, 12)
    assert len(set(points_of(study))) == 12


def test_minus_infinity_is_the_best_result_and_no_failure():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return -math.inf if x < 0.25 else x

    assert np.median(values_of(studied(objective, 18), "x", start=10)) < 0.25


@pytest.mark.parametrize(
    "pruner", [optuna.pruners.MedianPruner(), optuna.pruners.HyperbandPruner(1, 9)]
)
def test_pruned_trials_do_not_mislead_though_their_early_values_look_better(pruner):
    def objective(trial):
        loss = bowl(trial)
        for step in range(1, 10):
            trial.report(step * (1 + loss), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return 9 * (1 + loss)

    study = studied(objective, 30, pruner=pruner, study_name="pruned")
    assert study.get_trials(states=[TrialState.PRUNED])
    assert study.best_value < 9 * 1.01


def test_a_study_in_which_every_trial_is_pruned_still_learns():
    def objective(trial):
        trial.report(bowl(trial), 0)
        raise optuna.TrialPruned

    assert min(trial.intermediate_values[0] for trial in studied(objective, 22).trials) < 0.01


def test_running_trials_are_kept_apart():
    study = studied(bowl, 12)
    batch = [study.ask() for _ in range(5)]
    # Each has been asked for x alone when the next one is planned.
    xs = [trial.suggest_float("x", -1, 1) for trial in batch]
    ys = [trial.suggest_float("y", -1, 1) for trial in batch]
    gaps = np.hypot(np.subtract.outer(xs, xs), np.subtract.outer(ys, ys))
    assert gaps[np.triu_indices(5, 1)].min() > 0.01


def test_trials_that_are_all_running_use_up_a_finite_space():
    study = new_study()
    for _ in range(SMALL_SIZE):
        small(study.ask())
    assert len(set(points_of(study))) == SMALL_SIZE


def test_a_waiting_trial_is_not_anticipated():
    def objective(trial):
        return trial.suggest_int("n", 0, 5)

    study = studied(objective, 4)
    trial = study.ask()
    for seed, queued in enumerate(left := sorted(set(range(6)) - set(values_of(study, "n")))):
        twin = pickle.loads(pickle.dumps(study))
        twin.enqueue_trial({"n": queued})
        assert objective(optuna.Trial(twin, trial._trial_id)) == left[1 - seed]


def valley(trial):
    y, x = trial.suggest_float("y", 0, 1), trial.suggest_float("x", 0, 1)
    return (x - y) ** 2


def test_a_partly_enqueued_trial_gets_the_values_that_suit_the_fixed_one():
    study = studied(valley, 12)
    for _ in range(4):
        study.enqueue_trial({"x": 0.8})
    study.optimize(valley, n_trials=4)
    assert values_of(study, "x", start=12) == [0.8] * 4
    assert min(abs(y - 0.8) for y in values_of(study, "y", start=12)) < 0.1


def test_an_enqueued_value_leads_the_trial_into_its_branch():
    study = studied(learners, 10)
    study.enqueue_trial({"depth": 9})
    study.optimize(learners, n_trials=1)
    assert study.trials[-1].params["depth"] == 9


def test_a_partial_fixed_sampler_gets_the_values_that_suit_the_fixed_one():
    study = studied(valley, 12)
    study.sampler = optuna.samplers.PartialFixedSampler({"x": 0.8}, study.sampler)
    study.optimize(valley, n_trials=8)
    assert min(abs(y - 0.8) for y in values_of(study, "y", start=12)) < 0.05


@pytest.mark.filterwarnings("ignore:Fixed parameter")
@pytest.mark.parametrize(
    "fixed",
    [
        {"learner": "svm", "cost": 40.0},
        {"learner": "tree", "cost": 0.5},
        {"learner": "linear", "kernel": "no such level", "no such name": 1},
        {"learner": "dummy"},
    ],
)
def test_odd_enqueued_values_are_run_and_widen_no_range(fixed):
    study = studied(learners, 10)
    study.enqueue_trial(fixed)
    study.optimize(learners, n_trials=4)
    assert study.trials[10].params["learner"] == fixed["learner"]
    assert all(0 <= cost <= 1 for cost in values_of(study, "cost", start=11))


@pytest.mark.parametrize("seed", range(3))
def test_no_trial_repeats_until_a_finite_space_is_used_up(seed):
    assert len(set(points_of(studied(small, SMALL_SIZE, seed)))) == SMALL_SIZE


def test_failed_trials_are_not_repeated_in_a_small_space():
    def objective(trial):
        a = trial.suggest_int("a", 0, 3)
        return 1 / a + 1 / trial.suggest_int("b", 0, 2)

    assert len(set(points_of(studied(objective, 10)))) == 10


def test_a_used_up_space_is_run_again_in_turn_and_the_best_first(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("optuna"), "propagate", True)
    study = studied(lambda trial: abs(trial.suggest_int("n", 0, 3) - 1.9), 12)
    assert values_of(study, "n", start=4) == [2, 1, 3, 0] * 2
    (warning,) = set(caplog.records)
    assert "Every point of the search space has been tried" in warning.message


def test_a_seed_gives_the_same_study_and_reseeding_another():
    first = points_of(studied(learners, 14, seed=1))
    assert points_of(studied(learners, 14, seed=1)) == first
    study = new_study(seed=1)
    study.sampler.reseed_rng()
    study.optimize(learners, n_trials=6)
    assert points_of(study) != first[:6]


def test_a_pickled_sampler_goes_on_as_it_would_have():
    study = studied(learners, 14)
    twin = pickle.loads(pickle.dumps(study))
    for one in (study, twin):
        one.optimize(learners, n_trials=4)
    assert points_of(twin) == points_of(study)


@pytest.mark.parametrize("names", [("one", "two"), ("same", "same")])
def test_one_sampler_keeps_two_studies_apart(names):
    sampler = OptunaSampler(seed=0)
    studies = [optuna.create_study(sampler=sampler, study_name=name) for name in names]
    for _ in range(16):
        for study, best in zip(studies, (0.1, 0.9), strict=True):
            trial = study.ask()
            study.tell(trial, (trial.suggest_float("x", 0, 1) - best) ** 2)
    late = [np.median(values_of(study, "x", start=9)) for study in studies]
    assert late == pytest.approx([0.1, 0.9], abs=0.1)


def test_trials_of_another_sampler_are_a_warm_start():
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(bowl, n_trials=30)
    before = study.best_value
    study.sampler = OptunaSampler(seed=0)
    study.optimize(bowl, n_trials=8)
    assert study.best_value < before / 3


def test_a_trial_reads_the_storage_twice_however_many_values_it_asks_for(monkeypatch):
    study = studied(learners, 12)
    study.enqueue_trial({"learner": "svm", "kernel": "poly"})
    trial, reads = study.ask(), []
    read = study._storage.get_all_trials
    monkeypatch.setattr(
        study._storage, "get_all_trials", lambda *a, **k: reads.append(a) or read(*a, **k)
    )
    learners(trial)
    assert len(reads) == 2


def test_only_the_sampler_needs_optuna():
    code = (
        "import sys\n"
        "sys.modules['optuna'] = None\n"
        "from graphdist.optimize import *\n"
        "print(minimize.__name__)\n"
        "from graphdist.optimize import OptunaSampler"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "minimize\n"
    assert "with its 'optuna' extra" in result.stderr.splitlines()[-1]
