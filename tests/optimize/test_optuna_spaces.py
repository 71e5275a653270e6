"""The sampler learns the spaces that objectives spell out in code."""

import math
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna_studies import learners, new_study, points_of, studied, values_of

from graphdist.optimize._optuna.history import History
from graphdist.optimize._optuna.outcomes import constraints_of, objectives_of
from graphdist.optimize._optuna.space import Space


def runs_of(trials):
    history = History([1])
    history.read(trials)
    return history.finished


def random_runs(objective, count):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: objective(trial) or 0, n_trials=count)
    return runs_of(study.trials)


def layers(trial):
    for layer in range(trial.suggest_int("layers", 1, 4)):
        if trial.suggest_categorical(f"kind {layer}", ["dense", "conv"]) == "conv":
            trial.suggest_int(f"kernel {layer}", 3, 7, step=2)


def shared_by_two_branches(trial):
    model = trial.suggest_categorical("model", ["svm", "gp", "tree"])
    has_kernel = model == "svm" and trial.suggest_categorical("kernel", [None, "rbf"])
    if has_kernel or model == "gp":
        trial.suggest_float("gamma", 1e-3, 1, log=True)


def either_or_both(trial):
    a, b, c = (trial.suggest_categorical(name, "pqr") for name in "abc")
    if a == "p" or b == "q":
        trial.suggest_float("either", 0, 1)
    if a != "p" and c == "r":
        trial.suggest_float("both", 0, 1)


def ranges_by_branch(trial):
    model = trial.suggest_categorical("model", ["tree", "forest", "boost"])
    trial.suggest_int("depth", 1, {"tree": 30, "forest": 12, "boost": 6}[model])
    low, step = (10, 10) if model == "boost" else (1, 1)
    trial.suggest_int("count", low, 100, step=step)


def ranges_by_number(trial):
    first = trial.suggest_float("first", 0, 1)
    trial.suggest_float("second", 0, 1 - first)
    width = trial.suggest_int("width", 2, 64)
    trial.suggest_int("heads", 1, width // 2)


def order_by_branch(trial):
    for name in trial.suggest_categorical("order", ["xy", "yx", "x"]):
        trial.suggest_float(name, 0, 1)


@pytest.mark.parametrize(
    "objective",
    [
        learners,
        layers,
        shared_by_two_branches,
        either_or_both,
        ranges_by_branch,
        ranges_by_number,
        order_by_branch,
    ],
)
def test_the_points_of_the_guessed_domain_are_what_the_objective_asks_for(objective):
    runs = random_runs(objective, 160)
    space = Space(runs[:80])
    assert space.relative == set()
    assert space.fits(runs[80:], 160)
    # Validation raises for a cell that is missing, or that a rule or a bound excludes.
    space.domain.encode([run.values for run in runs])


def test_a_later_parameter_is_no_parent_however_well_it_fits():
    def objective(trial):
        is_high = trial.suggest_float("x", 0, 1) > 0.5
        if is_high:
            trial.suggest_float("y", 0, 1)
        trial.suggest_int("echo", 2 * is_high, 2 * is_high + 1)

    assert Space(random_runs(objective, 40)).domain.parents("y") == ("x",)


def test_the_domain_is_guessed_again_only_when_a_trial_contradicts_it(monkeypatch):
    guesses = []
    guess = Space.__init__
    monkeypatch.setattr(Space, "__init__", lambda *given: guesses.append(guess(*given)))
    study = studied(learners, 14)
    early = len(guesses)
    study.optimize(learners, n_trials=10)
    assert len(guesses) == early < 10


@pytest.mark.parametrize("seed", range(3))
def test_every_level_is_tried_early_and_evenly(seed):
    study = studied(learners, 8, seed)
    assert len(set(values_of(study, "learner")[:5])) == 5
    assert set(values_of(study, "kernel")) == {"rbf", "sigmoid", "poly"}


def test_more_levels_than_starting_points_are_all_tried():
    def objective(trial):
        return trial.suggest_categorical("level", range(16)) + trial.suggest_float("x", 0, 1)

    assert len(set(values_of(studied(objective, 16), "level"))) == 16


def test_choices_of_any_type_reach_the_objective():
    choices = [None, math.nan, "nan", "None", "", 1, 1.0, True, "1", 0, False, math.inf]
    given = []

    def objective(trial):
        given.append(trial.suggest_categorical("odd", choices))
        return len(given)

    studied(objective, len(choices))
    assert Counter(map(repr, given)) == Counter(map(repr, choices))


def test_any_name_that_optuna_takes_will_do():
    def objective(trial):
        names = ["", "if", " a`b"] if trial.suggest_categorical(0, [False, True]) else [1]
        return sum(trial.suggest_float(name, -1, 0) for name in names)

    assert studied(objective, 14).best_value < -2.9


def test_extreme_and_single_valued_ranges_are_kept():
    def objective(trial):
        trial.suggest_float("narrow", 1, 1 + 1e-9, log=True)
        trial.suggest_float("wide", -1e308, 1e308)
        assert 0 <= trial.suggest_int("huge", 0, 2**63 - 1) < 2**63
        trial.suggest_float("fine", 0, 1e3, step=1e-6)
        trial.suggest_float("single", 2, 2)
        trial.suggest_categorical("only", ["one"])
        return trial.suggest_float("tiny", 1e-300, 1e-200, log=True)

    for trial in studied(objective, 12).trials:
        for name, distribution in trial.distributions.items():
            if name not in ("only", "huge"):
                assert distribution.low <= trial.params[name] <= distribution.high


def test_a_range_that_no_formula_explains_is_searched_in_full():
    def objective(trial):
        x = trial.suggest_float("x", 1, 3)
        low, width = math.exp(2 * x), 0.1 * x**2
        place = (trial.suggest_float("y", low, low + width) - low) / width
        return (x - 2) ** 2 + (place - 0.6) ** 2

    assert studied(objective, 20).best_value < 0.03


def test_a_finite_space_that_no_rule_explains_is_used_up_without_a_repeat():
    def objective(trial):
        a = trial.suggest_int("a", 0, 7)
        b = trial.suggest_int("b", 0, a * a % 5)
        return a - b + ((a + b) % 3 == 0 and trial.suggest_int("c", 0, 1))

    size = sum(1 + ((a + b) % 3 == 0) for a in range(8) for b in range(a * a % 5 + 1))
    assert len(set(points_of(studied(objective, size)))) == size


def test_a_parameter_that_no_rule_explains_causes_no_repeats_on_a_bound():
    def objective(trial):
        x, n = trial.suggest_float("x", 0, 1), trial.suggest_int("n", 0, 2)
        if int(x * 1e9) % 3 == 1:
            trial.suggest_float("whim", 0, 1)
        return x + n

    assert len(set(points_of(studied(objective, 24)))) == 24


def test_a_branch_behind_a_threshold_is_found_and_searched():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if x < 0.6:
            return 1 - x / 2
        return (x - 0.7) ** 2 + (trial.suggest_float("y", 0, 1) - 0.4) ** 2

    assert studied(objective, 20).best_value < 0.02


@pytest.mark.parametrize(("low", "high"), [(2, 2.5), (-30, 30), (2.2, 2.2)])
def test_a_range_that_is_edited_takes_the_place_of_the_old_one(low, high):
    def objective(trial, low, high):
        return (trial.suggest_float("x", low, high) - 2.2) ** 2 + trial.suggest_float("y", 0, 1)

    study = studied(lambda trial: objective(trial, -10, 0), 10)
    study.optimize(lambda trial: objective(trial, low, high), n_trials=20)
    assert len(set(points_of(study))) == 30
    assert study.best_value < 0.2


def test_a_parameter_that_is_added_later_is_searched():
    def objective(trial, y=0):
        return (trial.suggest_float("x", 0, 1) - 0.5) ** 2 + (y - 0.3) ** 2

    studies = [studied(objective, 5, seed) for seed in range(5)]
    for study in studies:
        study.optimize(lambda trial: objective(trial, trial.suggest_float("y", 0, 1)), n_trials=25)
    # Of 25 random points, the best has about 0.009.
    assert np.median([study.best_value for study in studies]) < 0.003


def test_added_trials_may_have_other_choices_and_kinds():
    study = new_study()
    for number, old in enumerate("abcabc"):
        distributions = {"c": CategoricalDistribution("abc"), "n": FloatDistribution(0, 9)}
        params = {"c": old, "n": number + 0.5}
        study.add_trial(optuna.create_trial(params=params, distributions=distributions, value=-1))

    def objective(trial):
        return ord(trial.suggest_categorical("c", "bcd")) + trial.suggest_int("n", 0, 3)

    study.optimize(objective, n_trials=12)
    assert len(set(points_of(study)[6:])) == 12


def finished(state="COMPLETE", **fields):
    return optuna.create_trial(
        state=optuna.trial.TrialState[state],
        params={"x": 0.5},
        distributions={"x": FloatDistribution(0, 1)},
        **fields,
    )


def added(*trials):
    study = optuna.create_study()
    study.add_trials(trials)
    return runs_of(study.trials)


def test_a_pruned_trial_counts_as_the_result_that_its_rank_foretells():
    complete = [finished(value=v, intermediate_values={0: 10 * v}) for v in (1, 2, 3)]
    curves = [{0: 25}, {0: 50}, {0: 1}, {7: 1}, {0: math.nan}, {}]
    pruned = [finished("PRUNED", intermediate_values=curve) for curve in curves]
    results = objectives_of(added(*complete, *pruned), 1)[3:, 0]
    np.testing.assert_allclose(results, [2.5, 5, 2, 3, math.nan, math.nan])


def test_a_constraint_that_a_trial_does_not_report_is_met():
    reports = [{"constraints": [-2.0]}, {"constraints": [3.0]}, {}]
    runs = added(*(finished(value=0, system_attrs=report) for report in reports))
    assert constraints_of(runs).tolist() == [[-2], [3], [-2]]
