"""The learning curves of the paper's Figures 4 and 5."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from graphdist._runtime.arrays import Floats, Indices
from graphdist.experiments.approaches import Case, tune
from graphdist.experiments.instances import Instance, Rows
from graphdist.experiments.markdown import table
from graphdist.experiments.paper import APPROACHES, MODELS
from graphdist.experiments.pictures import Curve, save_curves
from graphdist.experiments.study import Study, tracked

_FIGURE_4_SIZES = 20
_FIGURE_5_SIZES = 10
_FIGURE_5_ROWS = 30
_FIGURE_5_BUDGET = 250
_COLUMNS = list(product(MODELS, APPROACHES))

#: Returns a model of an instance, fitted to some of its training rows in a numbered run.
Fit = Callable[[Instance, str, str, Rows, int], Any]


def figure4(study: Study) -> str:
    """Figure 4: test RMSE as training rows are added, with fixed parameters."""
    source = study.given_estimator if study.given else study.tuned_estimator

    def fit(instance: Instance, model: str, approach: str, rows: Rows, run: int) -> Any:
        return clone(source(instance, model, approach)).fit(rows.X, rows.y)

    return _figure(study, "figure4", study.instances, fit, _FIGURE_4_SIZES, None)


def figure5(study: Study) -> str:
    """Figure 5: test RMSE as training rows are added, with parameters tuned at each size."""
    fit = partial(_retuned, study)
    return _figure(study, "figure5", study.instances[:1], fit, _FIGURE_5_SIZES, _FIGURE_5_ROWS)


def _retuned(
    study: Study, instance: Instance, model: str, approach: str, rows: Rows, run: int
) -> Any:
    budget = study.budget(_FIGURE_5_BUDGET)
    return tune(instance, model, approach, rows, budget, study.seed + run).estimator


def arrival_order(labels: Indices, rng: np.random.Generator) -> Indices:
    """Return the rows in a random order that starts with one of each subproblem."""
    order = rng.permutation(len(labels))
    _, firsts = np.unique(labels[order], return_index=True)
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _figure(
    study: Study, name: str, instances: Sequence[Instance], fit: Fit, count: int, most: int | None
) -> str:
    curves: dict[Case, Curve] = {}
    steps = product(instances, MODELS, APPROACHES, range(study.runs))
    for instance, model, approach, run in tracked(steps, "curve"):
        train, test = instance.train, instance.test
        smallest = len(instance.subproblems)
        largest = len(train.y) if most is None else min(len(train.y), most)
        sizes = np.unique(np.linspace(smallest, largest, count).round().astype(np.intp))
        # In a run, all models meet the same rows in the same order.
        rng = np.random.default_rng([study.seed, instance.number, run])
        order = arrival_order(train.subproblem, rng)
        models = (fit(instance, model, approach, train.take(order[:n]), run) for n in sizes)
        errors: Floats = np.array([test.rmse(fitted.predict(test.X)) for fitted in models])
        curve = curves.setdefault((instance.number, model, approach), Curve(sizes, []))
        curve.runs.append(errors)
    save_curves(study.output / f"{name}.png", curves)
    rows = []
    for instance in instances:
        means = [np.mean(curves[instance.number, *column].runs) for column in _COLUMNS]
        rows.append((f"#{instance.number}", *means))
    titles = [f"{model}, {approach}" for model, approach in _COLUMNS]
    summary = table(["Mean over the curve", *titles], rows)
    return f"![Means and standard deviations of {study.runs} runs]({name}.png)\n\n{summary}"
