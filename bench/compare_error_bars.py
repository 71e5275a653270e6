"""Print how often the Gaussian process's mean ± 1.96 std holds a held-out target.

Run: PYTHONPATH=tests python bench/compare_error_bars.py
Each table gets five-fold cross-validation, and twenty fits to a dozen of its rows. The density is
the mean log density of the held-out targets, in their standard deviations, under a normal with the
predicted mean and std. Wider bars lower it.
"""

import numpy as np
import pandas as pd
from public_data import data_folder
from public_domains import space_domain
from scipy.stats import norm
from sklearn.model_selection import KFold, ShuffleSplit

import graphdist as gd
from graphdist.models import GaussianProcessRegressor


def digits_runs(data, sampler):
    runs = pd.read_csv(data / "runs" / f"digits_optuna_{sampler}.csv").query("state == 'COMPLETE'")
    return runs.filter(like="params_"), runs["value"].to_numpy()


def tables(data):
    """Yield each table's name, rows and targets."""
    for path in sorted((data / "tables" / "numbers").iterdir()):
        table = pd.read_parquet(path).dropna(subset="target")
        yield path.stem, table.drop(columns="target"), table["target"].to_numpy(float)
    for sampler in ("random", "tpe"):
        yield f"digits runs, {sampler}", *digits_runs(data, sampler)
    for name in ("outlier", "smac2_mlp"):
        domain = space_domain(data, name)
        runs = pd.DataFrame(gd.smac_runs(data / "runs" / f"{name}_runhistory.json", domain))
        runs = runs.query("status == 'SUCCESS'")
        yield f"{name} runs", runs[[*domain.names, "budget"]], runs["cost"].to_numpy(float)
    designs = pd.read_csv(data / "runs" / "turbofan.csv").query("objective < inf")
    designs = designs.sample(500, random_state=1)
    yield "turbofan", designs.drop(columns="objective"), designs["objective"].to_numpy()


def scores(truth, mean, std):
    """Return the R², the coverage and the density."""
    r2 = 1 - np.mean((truth - mean) ** 2) / truth.var()
    density = np.mean(norm.logpdf(truth, mean, std)) + np.log(truth.std())
    return r2, np.mean(np.abs(truth - mean) < 1.96 * std), density


def held_out(X, y, folds, metric=None):
    found = []
    for fit, held in folds.split(y):
        model = GaussianProcessRegressor(metric).fit(X.iloc[fit], y[fit])
        found.append([y[held], *model.predict(X.iloc[held], return_std=True)])
    return scores(*np.hstack(found))


def print_row(name, numbers):
    print(f"| {name} |", " | ".join(f"{number:.3f}" for number in numbers), "|", flush=True)


def main():
    data = data_folder()
    print("| Table | R² | Coverage | Density | Coverage from 12 rows |\n|---|---|---|---|---|")
    rows = []
    for name, X, y in tables(data):
        # A dozen rows do not show every column's type, so those fits are given the domain.
        dozens = ShuffleSplit(20, train_size=12, test_size=90, random_state=1)
        _, from_a_dozen, _ = held_out(X, y, dozens, gd.infer_domain(X))
        rows.append([*held_out(X, y, KFold(5, shuffle=True, random_state=1)), from_a_dozen])
        print_row(name, rows[-1])
    print_row("Mean", np.mean(rows, axis=0))
    print_row("Least", np.min(rows, axis=0))
    X, y = digits_runs(data, "random")
    model = GaussianProcessRegressor().fit(*digits_runs(data, "tpe"))
    print_row("digits: from TPE's runs to random ones", scores(y, *model.predict(X, True)))


if __name__ == "__main__":
    main()
