"""Run an optimiser on a ConfigSpace problem. Each takes a space, an objective, a budget and a seed.

The peers are told infinity for a failure, which they can learn from. TPE would skip a NaN.
"""

import math
import tempfile
from pathlib import Path

import ConfigSpace as cs
import optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)


def holds(condition, point):
    if isinstance(condition, cs.AndConjunction):
        return all(holds(part, point) for part in condition.components)
    if isinstance(condition, cs.OrConjunction):
        return any(holds(part, point) for part in condition.components)
    return condition.parent.name in point and condition.satisfied_by_value(point)


def suggest(trial, space):
    """Ask a trial for the variables that are included, as an objective's own `if`s would."""
    point = {}
    for name, variable in space.items():
        if not all(holds(condition, point) for condition in space.parent_conditions_of[name]):
            continue
        if isinstance(variable, cs.CategoricalHyperparameter):
            point[name] = trial.suggest_categorical(name, variable.choices)
        elif isinstance(variable, cs.UniformIntegerHyperparameter):
            point[name] = trial.suggest_int(name, variable.lower, variable.upper, log=variable.log)
        else:
            low, high = variable.lower, variable.upper
            point[name] = trial.suggest_float(name, low, high, log=variable.log)
    return point


def run_study(sampler, space, objective, budget):
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: objective(suggest(trial, space)), n_trials=budget)


def worst_if_failed(objective):
    def scored(point):
        value = objective(point)
        return math.inf if math.isnan(value) else value

    return scored


def random_search(space, objective, budget, seed):
    run_study(optuna.samplers.RandomSampler(seed), space, objective, budget)


def tpe(space, objective, budget, seed):
    run_study(optuna.samplers.TPESampler(seed=seed), space, worst_if_failed(objective), budget)


def grouped_sampler(seed):
    return optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)


def grouped_tpe(space, objective, budget, seed):
    run_study(grouped_sampler(seed), space, worst_if_failed(objective), budget)


def smac(space, objective, budget, seed):
    """SMAC's facade for hyperparameters. Its forest takes no infinity, so it gets the worst yet."""
    from smac import HyperparameterOptimizationFacade, Scenario
    from smac.runhistory import TrialValue

    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=budget, seed=seed
        )
        search = HyperparameterOptimizationFacade(
            scenario, lambda config, seed=0: 0.0, overwrite=True, logging_level=False
        )
        values, failed = [], []
        for _ in range(budget):
            trial = search.ask()
            value = objective({name: plain(cell) for name, cell in trial.config.items()})
            if math.isnan(value):
                failed.append(trial)
            else:
                values.append(value)
                search.tell(trial, TrialValue(value), save=False)
            # Failures wait for two results, so that there is a worst one that is not the best.
            while failed and len(values) > 1:
                search.tell(failed.pop(), TrialValue(max(values)), save=False)


def plain(cell):
    return cell.item() if hasattr(cell, "item") else cell


PEERS = {"Random": random_search, "TPE": tpe, "Grouped TPE": grouped_tpe, "SMAC": smac}
