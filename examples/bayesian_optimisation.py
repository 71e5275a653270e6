"""Bayesian optimisation of a conditional search space, beside random search and Optuna's TPE.

Run: python examples/bayesian_optimisation.py [SEEDS]      (needs the models and optuna extras)
"""

import sys

import numpy as np
import optuna
from scipy.stats import norm

import graphdist as gd
from graphdist.models import GaussianProcessRegressor

BUDGET, RANDOM_START = 50, 10
SPACE = gd.Domain(
    [
        gd.Categorical("optimizer", ["sgd", "adam"]),
        gd.Real("rate", 1e-5, 1, log=True),
        gd.Real("momentum", 0, 1, when="optimizer == 'sgd'"),
        gd.Real("beta", 0, 1, when="optimizer == 'adam'"),
        gd.Integer("layers", 1, 3),
        *(gd.Integer(f"units{i}", 8, 128, when=f"layers >= {i}") for i in (1, 2, 3)),
    ]
)


def loss(run):
    """A made-up, instant stand-in for training a network. Its least value is 0."""
    if run["optimizer"] == "sgd":
        fit = (np.log10(run["rate"]) + 1.5) ** 2 / 4 + 2 * (run["momentum"] - 0.8) ** 2
    else:
        fit = (np.log10(run["rate"]) + 3) ** 2 / 4 + (run["beta"] - 0.6) ** 2 + 0.2
    widths = [
        run[f"units{i + 1}"] / best - 1 for i, best in enumerate([96, 64, 48][: run["layers"]])
    ]
    return fit + np.sum(np.square(widths)) / 2 + 0.15 * abs(run["layers"] - 2)


def losses(points):
    columns = SPACE.decode(points)
    runs = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [loss(SPACE.reduce(run)) for run in runs]


def gaussian_process(seed):
    rng = np.random.default_rng(seed)
    points = SPACE.sample(RANDOM_START, seed=rng)
    y = losses(points)
    while len(y) < BUDGET:
        # A warp would take the best loss so far for a floor, and the formula below is Gaussian.
        model = GaussianProcessRegressor(SPACE, warp=False).fit(points, y)
        candidates = SPACE.sample(5000, seed=rng)
        mean, std = model.predict(candidates, return_std=True, include_noise=False)
        z = (min(y) - mean) / std
        expected_improvement = std * (z * norm.cdf(z) + norm.pdf(z))
        chosen = candidates[expected_improvement.argmax()]
        points, y = gd.Points.concatenate([points, chosen]), y + losses(chosen)
    return min(y)


def random_search(seed):
    return min(losses(SPACE.sample(BUDGET, seed=seed)))


def tpe(seed, **options):
    def objective(trial):
        own = {"sgd": "momentum", "adam": "beta"}
        trial.suggest_float(own[trial.suggest_categorical("optimizer", list(own))], 0, 1)
        trial.suggest_float("rate", 1e-5, 1, log=True)
        for i in range(trial.suggest_int("layers", 1, 3)):
            trial.suggest_int(f"units{i + 1}", 8, 128)
        return loss(trial.params)

    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=seed, **options)
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=BUDGET)
    return study.best_value


def grouped_tpe(seed):
    """Optuna's setting for conditional spaces."""
    return tpe(seed, multivariate=True, group=True)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    print(f"Best loss after {BUDGET} runs: median and quartiles over {len(seeds)} seeds")
    for search in (gaussian_process, tpe, grouped_tpe, random_search):
        low, median, high = np.percentile([search(seed) for seed in seeds], [25, 50, 75])
        print(f"{search.__name__:17}{median:.3f}  ({low:.3f} to {high:.3f})")
