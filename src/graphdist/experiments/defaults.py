"""Our models with their defaults, beside the paper's and beside forests."""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from graphdist._runtime.arrays import Floats
from graphdist.experiments.instances import Instance, Rows, joined
from graphdist.experiments.markdown import by_instance
from graphdist.experiments.paper import MODELS, printed_rmse
from graphdist.experiments.study import Study, tracked
from graphdist.models import GaussianProcessRegressor, IDWRegressor, KNeighborsRegressor

_OURS = {"KNN": KNeighborsRegressor, "IDW": IDWRegressor, "GP": GaussianProcessRegressor}
_FORESTS = {"Random forest": RandomForestRegressor, "Extra trees": ExtraTreesRegressor}
_TREES = 300
_LEAF_SIZES = (1, 3, 5)


def defaults(study: Study) -> str:
    """Our defaults, the paper's models and forests of 300 trees: test RMSE."""
    pooled, apart = defaultdict(list), defaultdict(list)
    for instance, name in tracked(product(study.instances, [*_OURS, *_FORESTS]), "model"):
        if name in _OURS:
            label = f"graphdist {name}"
            from_all, from_train = _ours(_OURS[name], instance)
        else:
            label = name
            from_all, from_train = _forest(_FORESTS[name], instance, study.seed)
        pooled[label].append(instance.test.rmse(from_all))
        apart[label].append(instance.test.rmse(from_train))
    numbers = [instance.number for instance in study.instances]
    for model in reversed(MODELS):
        apart[f"Paper's {model}, Graph"] = [
            printed_rmse(n, model, "Graph", "test") for n in numbers
        ]
    return "\n\n".join(
        [
            by_instance("Fitted on train + validation", numbers, pooled),
            by_instance("Validation for tuning only", numbers, apart),
        ]
    )


def _ours(kind: Any, instance: Instance) -> tuple[Floats, Floats]:
    """Return test predictions from all rows, and from the training rows with the same metric."""
    train = instance.train
    both = joined(train, instance.validation)
    pooled = kind(instance.domain).fit(both.X, both.y)
    apart = kind(pooled.metric_, tune=False).fit(train.X, train.y)
    return pooled.predict(instance.test.X), apart.predict(instance.test.X)


def _forest(kind: Any, instance: Instance, seed: int) -> tuple[Floats, Floats]:
    """Return test predictions from all rows, and from the training rows with a tuned leaf size."""
    train, validation = instance.train, instance.validation
    filler = np.nanmean(train.X.coordinates, axis=0)

    def filled(rows: Rows) -> Floats:
        # The meta variables tell a tree which cells are filler.
        return np.where(np.isnan(rows.X.coordinates), filler, rows.X.coordinates)

    def fitted(rows: Rows, leaf: int) -> Any:
        return kind(_TREES, min_samples_leaf=leaf, random_state=seed).fit(filled(rows), rows.y)

    candidates = (fitted(train, leaf) for leaf in _LEAF_SIZES)
    apart = min(candidates, key=lambda forest: validation.rmse(forest.predict(filled(validation))))
    pooled = fitted(joined(train, validation), 1)
    return pooled.predict(filled(instance.test)), apart.predict(filled(instance.test))
