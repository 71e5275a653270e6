"""Cross-validate the neighbour models' recipes, which is how their defaults were chosen.

    python bench/compare_defaults.py idw power=3,4,6 weight_prior=0.5,2

Each combination of the values gets a line: the cross-validated RMSE on each data set (for
`classifier`, the root of the Brier score), over that of 100 extra trees. Fields that are not named
keep their defaults. The test rows of the paper's instances are never read into a fold.
"""

import argparse
import itertools
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.model_selection import RepeatedKFold

import graphdist as gd
from graphdist.datasets import load_mlp_runs
from graphdist.models import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from example_domains import instance_domain
from public_data import data_folder
from public_domains import space_domain, turbofan_domain

MODELS = {"idw": IDWRegressor, "knn": KNeighborsRegressor, "classifier": KNeighborsClassifier}


def data_sets(labels):
    """Yield (name, points, targets). Labels are a failure, or else the target's tercile."""
    data = data_folder()

    def targets(values):
        values = np.asarray(values)
        return np.digitize(values, np.quantile(values, [1 / 3, 2 / 3])) if labels else values

    for n in range(1, 6):
        table = pd.read_csv(data / f"mlp/instance{n}.csv").query("split != 'test'")
        yield f"mlp{n}", instance_domain(data, n).encode(table), targets(table.accuracy)
    designs = pd.read_csv(data / "runs/turbofan.csv")
    for rows in (200, 1000):
        table = designs if labels else designs[np.isfinite(designs.objective)]
        table = table.sample(rows, random_state=rows)
        y = np.isinf(table.objective).astype(int) if labels else table.objective
        yield f"fan{rows}", turbofan_domain().encode(table), y.to_numpy()
    for name in ("outlier", "smac2_mlp"):
        domain = space_domain(data, name)
        table = pd.DataFrame(gd.smac_runs(data / f"runs/{name}_runhistory.json", domain))
        table = table.query("status == 'SUCCESS'")
        domain = domain.replace(variables=[*domain, gd.Real("budget", 1, 100, log=True)])
        yield name[:7], domain.encode(table), targets(table.cost)
    runs = load_mlp_runs()
    for rows in (100, 600):
        yield f"dig{rows}", runs.points[:rows], targets(runs.accuracy[:rows])


def cross_validated(model, X, y, labels, repeats):
    errors = []
    for train, test in RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(y):
        model.fit(X[train], y[train])
        if labels:
            misses = model.predict_proba(X[test]) - (y[test, None] == model.classes_)
            errors.append(np.square(misses).sum(axis=1))
        else:
            errors.append(np.square(model.predict(X[test]) - y[test]))
    return np.sqrt(np.concatenate(errors).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("fields", nargs="*", metavar="FIELD=VALUE,...")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    labels = arguments.model == "classifier"
    grid = dict(field.split("=") for field in arguments.fields)

    def errors(model, form):
        return np.array(
            [cross_validated(model, form(X), y, labels, arguments.repeats) for _, X, y in sets]
        )

    def report(title, model):
        ratios = errors(model, lambda points: points) / yardstick
        cells = (f"{ratio:7.3f}" for ratio in (np.exp(np.log(ratios).mean()), *ratios))
        print(*cells, title, flush=True)

    sets = list(data_sets(labels))
    trees = (ExtraTreesClassifier if labels else ExtraTreesRegressor)(random_state=0)
    yardstick = errors(trees, lambda points: np.nan_to_num(points.coordinates, nan=-100))
    print(*(f"{name:>7}" for name in ("geomean", *(name for name, _, _ in sets))))
    report("tune=False", MODELS[arguments.model](tune=False))
    for values in itertools.product(*(text.split(",") for text in grid.values())):
        changes = dict(zip(grid, map(float, values), strict=True))
        model = MODELS[arguments.model]()
        model._recipe = replace(model._recipe, **changes)
        report(" ".join(f"{name}={value:g}" for name, value in changes.items()), model)


if __name__ == "__main__":
    main()
