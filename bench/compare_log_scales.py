"""How often inference finds the scale on which an Optuna study searched each setting."""

import argparse
import warnings

import numpy as np
import optuna
import pandas as pd

import graphdist as gd
from graphdist.optimize import OptunaSampler

SAMPLERS = [optuna.samplers.TPESampler, optuna.samplers.RandomSampler, OptunaSampler]


def random_settings(random):
    """Return a real and a whole setting on each scale, all with ranges of tenfold or more."""
    top = 10.0 ** random.integers(-2, 3)
    least = int(random.choice([1, 2, 8, 16]))
    real, whole = optuna.distributions.FloatDistribution, optuna.distributions.IntDistribution
    return {
        "real, log": real(top / 10.0 ** random.choice([2, 3, 4, 5, 8]), top, log=True),
        "real, linear": real(top * random.choice([0, 0, 0.001, 0.01, 0.05]), top),
        "whole, log": whole(least, least * int(random.choice([16, 32, 64, 256])), log=True),
        "whole, linear": whole(least, least * int(random.choice([10, 20, 60, 200]))),
    }


def place(value, setting):
    scale = np.log if setting.log else float
    return (scale(value) - scale(setting.low)) / (scale(setting.high) - scale(setting.low))


def exported_study(sampler, seed):
    random = np.random.default_rng(seed)
    settings = random_settings(random)
    # About a quarter of the best values lie on a bound, where a crowd misleads most.
    best = random.uniform(-0.15, 1.15, len(settings)).clip(0, 1)
    weights = random.choice([0.1, 1, 1, 5], len(settings))
    study = optuna.create_study(sampler=sampler(seed=seed))
    for _ in range(random.choice([20, 40, 80, 150])):
        trial = study.ask(settings)
        places = [place(trial.params[name], setting) for name, setting in settings.items()]
        study.tell(trial, weights @ np.abs(places - best) ** 1.5 + random.normal(0, 0.02))
    return study.trials_dataframe()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100, help="for each sampler")
    parser.add_argument("--seed", type=int, default=9000)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", gd.InferenceWarning)
    rows = []
    for sampler in SAMPLERS:
        for seed in range(args.seed, args.seed + args.studies):
            export = exported_study(sampler, seed)
            plain = export.filter(like="params_").add_prefix("my_")
            for form, table in {"export": export, "plain table": plain}.items():
                numbers = [one for one in gd.infer_domain(table).variables if one.is_numeric]
                scales = {one.name.partition("params_")[2]: one.log for one in numbers}
                rows.append({"sampler": sampler.__name__, "read as": form, **scales})
    print("The share of settings that are given a log scale:")
    print(pd.DataFrame(rows).groupby(["sampler", "read as"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
