"""The paper's Tables 1 and 2."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any

from graphdist.domain import EXC
from graphdist.experiments.instances import Instance, joined
from graphdist.experiments.markdown import by_instance, table
from graphdist.experiments.paper import APPROACHES, BUDGETS, MODELS, printed_rmse
from graphdist.experiments.study import Study, tracked

_SPLITS = ("validation", "test")
_TITLES = [f"{split.title()}, {approach}" for split, approach in product(_SPLITS, APPROACHES)]


def counts(study: Study) -> str:
    """Table 1: the variables and rows of each instance."""
    rows = []
    for instance in study.instances:
        domain = instance.domain
        positions = range(len(instance.subproblems))
        labels = joined(instance.train, instance.validation, instance.test).subproblem
        variables = ", ".join(str(len(instance.variables(i))) for i in positions)
        sizes = ", ".join(str((labels == i).sum()) for i in positions)
        thetas = sum(EXC in domain.universal_set(name) for name in domain.names)
        rows.append((f"#{instance.number}", variables, sizes, len(domain), thetas, len(labels)))
    titles = "Sub: variables", "Sub: rows", "Graph: variables", "Graph: thetas", "Graph: rows"
    return table(["Instance", *titles], rows)


def given(study: Study) -> str:
    """Table 2 from the given parameters: RMSE, with the paper's in brackets."""
    rows = [
        (f"#{instance.number}", model, *_errors(instance, model, study.given_estimator))
        for instance, model in product(study.instances, MODELS)
    ]
    return table(["Instance", "Model", *_TITLES], rows)


def tuned(study: Study) -> str:
    """Table 2 tuned afresh by MADS: RMSE, with the paper's in brackets."""
    errors = defaultdict(list)
    for instance, model, approach in tracked(study.cases(), "model"):
        predictions = study.tuned_estimator(instance, model, approach).predict(instance.test.X)
        errors[f"{model}, {approach}"].append(instance.test.rmse(predictions))
        printed = printed_rmse(instance.number, model, approach, "test")
        errors[f"{model}, {approach}, paper"].append(printed)
    rows = []
    for instance, model in product(study.instances, MODELS):
        found = [study.tuned(instance, model, approach) for approach in APPROACHES]
        costs = (
            study.budget(BUDGETS[instance.number]),
            " / ".join(str(one.evaluations) for one in found),
            " / ".join(str(one.parameters) for one in found),
        )
        cells = _errors(instance, model, study.tuned_estimator)
        rows.append((f"#{instance.number}", model, *costs, *cells))
    titles = "Instance", "Model", "Budget", "Evaluations, Sub / Graph", "Parameters, Sub / Graph"
    summary = by_instance("Test RMSE", [instance.number for instance in study.instances], errors)
    return f"{table([*titles, *_TITLES], rows)}\n\n{summary}"


def _errors(
    instance: Instance, model: str, estimator: Callable[[Instance, str, str], Any]
) -> list[str]:
    cells = []
    for split, approach in product(_SPLITS, APPROACHES):
        rows = getattr(instance, split)
        ours = rows.rmse(estimator(instance, model, approach).predict(rows.X))
        printed = printed_rmse(instance.number, model, approach, split)
        cells.append(f"{ours:.2f} ({printed:.2f})")
    return cells
