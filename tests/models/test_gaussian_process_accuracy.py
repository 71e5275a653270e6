"""The default Gaussian process on held-out rows of public data."""

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain
from public_domains import turbofan_domain
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ShuffleSplit, cross_val_score

from graphdist.models import GaussianProcessClassifier, GaussianProcessRegressor, load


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
    assert overall <= 10.5
    assert 0.92 <= np.mean(covered) <= 0.98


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


def digits_runs(data, sampler):
    runs = pd.read_csv(data / "runs" / f"digits_optuna_{sampler}.csv").query("state == 'COMPLETE'")
    return runs.filter(like="params_"), runs["value"].to_numpy()


def covered(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return np.abs(y - mean) < 1.96 * std


def test_error_bars_hold_on_the_runs_of_a_random_search(data):
    X, y = digits_runs(data, "random")
    shares = [
        covered(GaussianProcessRegressor().fit(X.iloc[fit], y[fit]), X.iloc[held], y[held]).mean()
        for fit, held in ShuffleSplit(10, train_size=70, test_size=50, random_state=0).split(y)
    ]
    assert 0.9 <= np.mean(shares) <= 0.99


def test_error_bars_hold_where_a_greedy_search_never_went(data):
    model = GaussianProcessRegressor().fit(*digits_runs(data, "tpe"))
    assert covered(model, *digits_runs(data, "random")).mean() >= 0.85


def test_a_saved_turbofan_model_has_the_same_errors(data, tmp_path):
    table = pd.read_csv(data / "runs" / "turbofan.csv").query("objective < inf")
    X, y = table.drop(columns="objective"), table["objective"]
    model = GaussianProcessRegressor().fit(X[::8], y[::8])
    model.save(tmp_path / "turbofan.model")
    loaded = load(tmp_path / "turbofan.model")
    np.testing.assert_allclose(loaded.predict(X, True), model.predict(X, True), rtol=1e-9)


@pytest.mark.parametrize(("rows", "splits"), [(80, 3), (400, 1)])
def test_turbofan_failures_are_foreseen_better_than_by_a_forest(data, rows, splits):
    table = pd.read_csv(data / "runs" / "turbofan.csv")
    X, failed = table.drop(columns="objective"), np.isinf(table["objective"])
    folds = ShuffleSplit(splits, train_size=rows, test_size=1500, random_state=0)
    ours, forests = (
        cross_val_score(model, X, failed, cv=folds, scoring="neg_log_loss").mean()
        for model in (GaussianProcessClassifier(), RandomForestClassifier(300, random_state=0))
    )
    assert ours > forests
