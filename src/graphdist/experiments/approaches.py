"""The paper's models, Graph and Sub, from given parameters or tuned afresh."""

import json
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphdist.distance import Distance
from graphdist.domain import Domain
from graphdist.experiments.instances import Instance, Rows
from graphdist.experiments.paper import APPROACHES, MODELS
from graphdist.models import MADS, IDWRegressor, KNeighborsRegressor, PerSubproblem

#: An instance's number, "IDW" or "KNN", and "Sub" or "Graph".
Case = tuple[int, str, str]


class Tuned(NamedTuple):
    """A fitted estimator with ``tune=False``, and what it cost to find its parameters."""

    estimator: Any
    evaluations: int
    parameters: int


def _estimator(model: str, metric: Distance | Domain, n_neighbors: int | None = None) -> Any:
    if model == "IDW":
        return IDWRegressor(metric, power=1, tune=False)
    return KNeighborsRegressor(metric, n_neighbors=n_neighbors, tune=False)


def tune(
    instance: Instance, model: str, approach: str, train: Rows, budget: int, seed: int
) -> Tuned:
    """Tune a model on some training rows, against the instance's validation rows."""
    start = _estimator(model, instance.domain)
    held = instance.validation.X, instance.validation.y
    if approach == "Graph":
        found = MADS(budget, validation=held, seed=seed).search(start, train.X, train.y)
        return Tuned(found.estimator, found.evaluations, found.parameters)
    # No subproblem's error depends on another's parameters, so each gets a search of its own,
    # with a share of the budget that follows its number of variables.
    sizes = np.array([len(instance.variables(i)) for i in range(len(instance.subproblems))])
    spent_so_far = budget * sizes.cumsum() // sizes.sum()
    shares = np.diff(spent_so_far, prepend=0)
    searches = []
    for position, share in enumerate(shares):
        part = train.take(train.subproblem == position)
        tuner = MADS(max(share, 1), validation=held, seed=seed)
        searches.append(tuner.search(start, part.X, part.y))
    estimators = [search.estimator for search in searches]
    overrides = list(zip(instance.subproblems, estimators, strict=True))
    return Tuned(
        PerSubproblem(start, overrides=overrides).fit(train.X, train.y),
        sum(search.evaluations for search in searches),
        sum(search.parameters for search in searches),
    )


def read_parameters(path: Path, instances: list[Instance]) -> dict[Case, Any]:
    """Return the estimators that a file of parameters describes."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    estimators = {}
    for instance, model, approach in product(instances, MODELS, APPROACHES):
        keys = f"instance{instance.number}", model, approach.lower()
        try:
            entry = document[keys[0]][keys[1]][keys[2]]
            build = _sub if approach == "Sub" else _given
            estimator = build(instance, model, entry)
            estimator.fit(instance.train.X, instance.train.y)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            reason = f"the key {error} is missing." if isinstance(error, KeyError) else error
            raise ValueError(f"{path}, at {'.'.join(keys)}: {reason}") from None
        estimators[instance.number, model, approach] = estimator
    return estimators


def _given(instance: Instance, model: str, entry: Mapping[str, Any]) -> Any:
    weights, theta = entry["weights"], entry.get("theta")
    distance = Distance(instance.domain, weights=weights, theta=theta, normalize=False)
    return _estimator(model, distance, entry["n_neighbors"] if model == "KNN" else None)


def _sub(instance: Instance, model: str, entry: Mapping[str, Any]) -> Any:
    overrides = [(part["where"], _given(instance, model, part)) for part in entry["subproblems"]]
    named = [where for where, _ in overrides]
    for where in instance.subproblems:
        if where not in named:
            raise ValueError(f"there is no subproblem where {where}.")
    return PerSubproblem(_estimator(model, instance.domain), overrides=overrides)
