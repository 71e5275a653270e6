"""The learning curves of the paper's Figures 4 and 5."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from graphdist._runtime.arrays import Floats
from graphdist.experiments.approaches import Case, tune
from graphdist.experiments.instances import Instance, Rows
from graphdist.experiments.markdown import table
from graphdist.experiments.paper import APPROACHES, MODELS
from graphdist.experiments.pictures import Curve, save_curves
from graphdist.experiments.study import Study, tracked

_FIGURE_4_SIZES = 20
_FIGURE_5_SIZES, _FIGURE_5_ROWS, _FIGURE_5_BUDGET = 10, 30, 250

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


def arrival_order(labels: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the rows in a random order that starts with one of each subproblem."""
    order = rng.permutation(len(labels))
    firsts = np.unique(labels[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _figure(
    study: Study, name: str, instances: Sequence[Instance], fit: Fit, count: int, most: int | None
) -> str:
    curves: dict[Case, Curve] = {}
    steps = product(instances, MODELS, APPROACHES, range(study.runs))
    for instance, model, approach, run in tracked(steps, "curve"):
        train, test = instance.train, instance.test
        ends = len(instance.subproblems), min(len(train.y), most or len(train.y))
        sizes = np.unique(np.linspace(*ends, count).round().astype(np.intp))
        # In a run, all models meet the same rows in the same order.
        rng = np.random.default_rng([study.seed, instance.number, run])
        order = arrival_order(train.subproblem, rng)
        models = (fit(instance, model, approach, train.take(order[:n]), run) for n in sizes)
        errors: Floats = np.array([test.rmse(fitted.predict(test.X)) for fitted in models])
        curves.setdefault((instance.number, model, approach), Curve(sizes, [])).runs.append(errors)
    save_curves(study.output / f"{name}.png", curves)
    rows = [
        (f"#{i.number}", *(np.mean(curves[i.number, *key].runs) for key in _COLUMNS))
        for i in instances
    ]
    summary = table(["Mean over the curve", *map(", ".join, _COLUMNS)], rows)
    return f"![Means and standard deviations of {study.runs} runs]({name}.png)\n\n{summary}"


_COLUMNS = list(product(MODELS, APPROACHES))
