"""The default Gaussian process on held-out rows of public data, and as an optimiser."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain
from public_domains import turbofan_domain
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import root_mean_squared_error

from graphdist.models import GaussianProcessRegressor


@pytest.mark.parametrize("inferred", [False, True])
def test_the_papers_instances(data, inferred):
    errors, covered = [], []
    for n in range(1, 6):
        table, domain = pd.read_csv(data / "mlp" / f"instance{n}.csv"), instance_domain(data, n)
        train, test = table.query("split != 'test'"), table.query("split == 'test'")
        model = GaussianProcessRegressor(None if inferred else domain)
        model.fit(train[list(domain.names)], train["accuracy"])
        mean, std = model.predict(test, return_std=True)
        errors.append(root_mean_squared_error(test["accuracy"], mean))
        covered.extend(np.abs(test["accuracy"] - mean) < 1.96 * std)
    overall = np.exp(np.mean(np.log(errors)))
    print(f"RMSE {np.round(errors, 2)}, overall {overall:.2f}, coverage {np.mean(covered):.3f}")
    assert overall <= 10.9
    assert 0.90 <= np.mean(covered) <= 0.98


def test_turbofan_errors_are_at_most_half_those_of_extra_trees(data):
    table = pd.read_csv(data / "runs" / "turbofan.csv").query("objective < inf")
    table = table.iloc[np.random.default_rng(0).permutation(len(table))]
    X, y = table.drop(columns="objective"), table["objective"]
    ours, trees = (
        root_mean_squared_error(y[400:], model.fit(X[:400], y[:400]).predict(X[400:]))
        for model in (
            GaussianProcessRegressor(turbofan_domain()),
            ExtraTreesRegressor(300, random_state=0),
        )
    )
    print(f"RMSE {ours:.3f}, extra trees {trees:.3f}")
    assert ours <= trees / 2


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_the_example_beats_random_search():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/bayesian_optimisation.py"))
    usual = np.median([example["random_search"](seed) for seed in range(10)])
    assert np.median([example["gaussian_process"](seed) for seed in range(3)]) < usual
    assert 0 < example["grouped_tpe"](0) < 1
