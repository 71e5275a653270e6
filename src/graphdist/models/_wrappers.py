"""Find our estimator inside scikit-learn's pipelines and searches, and each target's in it."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from graphdist.models._base import TableEstimator


def unwrap(model: Any, X: Any = None) -> tuple[TableEstimator, Any]:
    """Return the fitted estimator that a model ends in, and any X as it reaches that estimator."""
    if isinstance(model, Pipeline):
        if X is not None and len(model) > 1:
            X = model[:-1].transform(X)
        return unwrap(model[-1], X)
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, X)
    if not isinstance(model, TableEstimator):
        raise TypeError(
            "Expected a fitted model of graphdist.models, or a Pipeline or a fitted search that "
            f"ends in one, but got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model, X


def each_target(model: TableEstimator) -> dict[str, TableEstimator]:
    """Return the model of each target, by name. An only target's name is empty."""
    if model._has_several_targets:
        return dict(zip(model.target_names_, model.estimators_, strict=True))
    return {"": model}
