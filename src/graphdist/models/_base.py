"""The scikit-learn plumbing that all estimators share: metrics, tables, targets and tuners."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from graphdist._runtime.arrays import Floats, Indices
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.inference import infer_domain
from graphdist.models._threads import delaying_forks

Metric = Distance | Domain | None


@runtime_checkable
class Tuner(Protocol):
    """What an estimator's `tune` may be besides True and False."""

    def tune(
        self, estimator: Any, distance: Distance, points: Points, y: NDArray[Any]
    ) -> tuple[Distance, Mapping[str, Any]]:
        """Return a distance, and values for the estimator's parameters.

        The distance's domain is the given one, or differs only in its categories' `distances`.
        `estimator` is not fitted yet, and `y` holds the targets as given: labels, not codes.
        """


class MetricEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator on a graph-structured distance. Its `fit` sets ``metric_``."""

    metric_: Distance

    @delaying_forks()
    def _read_training(self, X: Any, metric: Metric) -> tuple[Distance, Points]:
        """Return the distance to start from and X's points, and record the features seen."""
        for name in ("metric_", "feature_names_in_"):  # A fit that fails leaves no mix of two.
            if hasattr(self, name):
                delattr(self, name)
        if not isinstance(metric, Distance | Domain | None):
            raise TypeError(f"metric must be a Distance, a Domain or None, not {metric!r:.80}.")
        X = _checked(X, self, two_dimensional=metric is None)
        if metric is None:
            metric = infer_domain(X)
        distance = Distance(metric) if isinstance(metric, Domain) else metric
        points = distance.encode(X)
        if not len(points):
            raise ValueError("X has 0 rows, and a model needs at least 1.")
        names = _column_names(X)
        if not set(names).issuperset(distance.domain.names):
            names = list(distance.domain.names)
        self.n_features_in_ = len(names)
        if _has_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        return distance, points

    @delaying_forks()
    def _read_queries(self, X: Any) -> Points:
        """Return a table as points of the fitted domain."""
        check_is_fitted(self, "metric_")
        domain = self.metric_.domain
        X = _checked(X, self, two_dimensional=True)
        if _has_names(X):
            return self.metric_.encode(X)
        # Unnamed columns are those of the training table, whose order may not be the domain's.
        names = list(getattr(self, "feature_names_in_", domain.names))
        own_order = names != list(domain.names)
        if own_order and not isinstance(X, np.ndarray):
            rows = list(X)
            if not rows or _has_names(rows):
                return self.metric_.encode(rows)
            X = _checked(np.array(rows, dtype=object), self, two_dimensional=True)
        if isinstance(X, np.ndarray) and X.shape[1] != len(names):
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input, in the order {names!r:.200}."
            )
        return self.metric_.encode(dict(zip(names, X.T, strict=True)) if own_order else X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True  # An empty cell is an excluded variable.
        tags.input_tags.string = True
        return tags


def read_targets(y: Any, rows: int) -> Floats:
    """Return a copy of a regressor's targets, one finite number per row."""
    column = _one_per_row(y, rows)
    if column.dtype.kind in "mM":  # As numbers they have no fixed unit, and NaT is -2**63.
        raise ValueError(f"y must hold numbers, not {column.dtype}. Convert it, say to seconds.")
    try:
        targets = np.array(column, dtype=np.float64)
    except (TypeError, ValueError) as error:
        _refuse_rows(_missing(column), column, "missing")
        raise ValueError(f"y must hold numbers ({error}). Labels need a classifier.") from None
    _refuse_rows(~np.isfinite(targets), targets, "NaN or infinite")
    return targets


def read_labels(y: Any, rows: int) -> tuple[NDArray[Any], Indices]:
    """Return a classifier's sorted classes, and each row's position among them."""
    column = _one_per_row(y, rows)
    if isinstance(y, list | tuple):  # Among strings, NumPy has turned a NaN into "nan".
        _refuse_rows(_missing(np.array(y, dtype=object).ravel()), column, "missing")
    if column.dtype.kind == "f":
        _refuse_rows(~np.isfinite(column), column, "NaN or infinite")
    elif column.dtype == object:
        _refuse_rows(_missing(column), column, "missing")
    check_classification_targets(column)
    classes, codes = np.unique(column, return_inverse=True)
    return classes, codes.astype(np.int64, copy=False)


def check_tune(tune: object) -> bool | Tuner:
    """Return an estimator's `tune` parameter, if it is valid."""
    if isinstance(tune, bool | np.bool_):
        return bool(tune)
    if isinstance(tune, Tuner) and not isinstance(tune, type):
        return tune
    raise TypeError(f"tune must be True, False or a tuner such as MADS(), not {tune!r:.80}.")


def _has_names(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping | Points)
    if hasattr(X, "keys") and not hasattr(X, "columns"):  # A dict, or a pandas row.
        return any(isinstance(key, str) for key in X.keys()) or isinstance(X, Mapping)  # noqa: SIM118
    return isinstance(X, Points) or hasattr(X, "columns")


def _column_names(X: Any) -> list[str]:
    """Return a table's columns in order, or none if it is made of rows."""
    if isinstance(X, np.ndarray):
        return list(X.dtype.names or ())
    if isinstance(X, Mapping):
        return list(map(str, X))
    frame = nw.from_native(X, pass_through=True)
    return list(map(str, frame.collect_schema())) if hasattr(frame, "collect_schema") else []


def _checked(X: Any, estimator: Any, *, two_dimensional: bool) -> Any:
    """Refuse what is no table with scikit-learn's own errors, and leave the cells to the domain."""
    if issparse(X):
        raise TypeError("Sparse input is not supported: a zero is a value. Use X.toarray().")
    if _has_names(X) or not hasattr(X, "__array__"):
        return X
    array = np.asarray(X)
    if array.ndim == 1 and array.dtype == object and _has_names(array[:1].tolist()):
        return array.tolist()
    return check_array(
        array, dtype=None, ensure_all_finite=False, ensure_2d=two_dimensional, estimator=estimator
    )


def _one_per_row(y: Any, rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # Through NumPy first, or scikit-learn would stop at a missing value without naming its row.
    column: NDArray[Any] = column_or_1d(np.asarray(y), warn=True)
    if len(column) != rows:
        raise ValueError(f"X has {rows:,} rows, but y has {len(column):,}.")
    if np.ma.isMaskedArray(y):
        _refuse_rows(np.ma.getmaskarray(y).ravel(), column, "masked")
    return column


def _missing(column: NDArray[Any]) -> NDArray[np.bool_]:
    # pandas' NA is neither equal nor unequal to itself.
    present = (cell is not None and str(cell == cell) == "True" for cell in column.tolist())
    return ~np.fromiter(present, bool, len(column))


def _refuse_rows(bad: NDArray[np.bool_], column: NDArray[Any], what: str) -> None:
    if bad.any():
        first = int(bad.argmax())
        raise ValueError(
            f"y is {what} in {int(bad.sum()):,} of {len(bad):,} rows; the first is row {first} "
            f"({column[first]}). Drop these rows, or give them a value."
        )
