"""The scikit-learn plumbing that all estimators share: metrics, tables and tuners."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_array, check_is_fitted

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection, entries
from graphdist._tables.table import Table
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.domain.core import open_for
from graphdist.inference import infer_domain
from graphdist.models._leaks import refuse_target_among
from graphdist.models._reliance import Reliance
from graphdist.models._targets import Targets, positions_among, read_targets
from graphdist.models._threads import delaying_forks

Metric = Distance | Domain | None

_METRIC_DEFAULTS = {"p": 2.0, "weights": None, "theta": 1.0, "normalize": True}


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


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that reads tables through a distance. Its `_fit` sets ``metric_``."""

    columns: Selection | None
    ignore: Selection
    empty: Empty
    metric_: Distance
    _reliance: Reliance | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a table in any form, and a target for each of its rows."""
        self._fit_read(*self._read_training(X, y))
        return self

    def _fit_read(self, distance: Distance, points: Points, targets: Targets) -> None:
        """Fit to what `_read_training` returned."""
        self._fit(distance, points, targets)
        if not distance.domain.strict:  # A strict one refuses the gaps that it does not foresee.
            self._reliance = Reliance(points, targets)

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        raise NotImplementedError

    def _respond(self, queries: Points) -> Floats:
        """Return each query's prediction or, for a classifier, its probabilities."""
        raise NotImplementedError

    def _reader(self) -> "MetricEstimator":
        """Return the estimator whose metric, columns, ignore and empty say how to read X."""
        raise NotImplementedError

    @delaying_forks()
    def _read_training(self, X: Any, y: Any) -> tuple[Distance, Points, Targets]:
        """Return the distance to start from, X's points and y, and record the features seen."""
        # A fit that fails leaves no mix of two.
        for name in ("metric_", "feature_names_in_", "_reliance"):
            self.__dict__.pop(name, None)
        reader = self._reader()
        inferred = reader.metric is None
        _check_array(X, self, two_dimensional=inferred)
        distance = reader._starting_metric(X)
        domain = distance.domain
        table = None if isinstance(X, Points) else open_for(domain, X, domain.columns)
        points = distance.encode(X if table is None else table)
        if not len(points):
            raise InvalidPointError("X has 0 rows, and a model needs at least 1.")
        targets = read_targets(y, len(points), labels=is_classifier(self))
        if table is not None and not domain.strict:
            meant = entries(reader.columns)
            suspects = [name for name in domain.columns if name not in meant]
            refuse_target_among(table, suspects, y, targets, inferred=inferred)
        self._record_features(domain, table)
        return distance, points, targets

    def _record_features(self, domain: Domain, table: Table | None = None) -> None:
        #: The columns of a query that has no names, whose order may not be the domain's.
        self._features = list(domain.columns)
        if table is not None and not table.sparse and set(table.names).issuperset(domain.columns):
            self._features = list(table.names)
        self.n_features_in_ = len(self._features)
        if table is None or table.named:
            self.feature_names_in_ = np.array(self._features, dtype=object)

    def _read_queries(self, X: Any) -> Points:
        """Return a table as points of the fitted domain, if the model can predict them."""
        check_is_fitted(self, "metric_")
        with delaying_forks():
            width = _check_array(X, self, two_dimensional=True)
            if width not in (None, len(self._features)):
                raise InvalidPointError(
                    f"X has {width} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input, "
                    f"in the order {brief(self._features)}."
                )
            if not isinstance(X, Points):
                X = open_for(self.metric_.domain, X, self._features)
            queries = self.metric_.encode(X)
            if self._reliance is not None:
                self._reliance.check(queries, self._respond)
        return queries

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True  # An empty cell is excluded or unknown.
        tags.input_tags.string = True
        return tags


class MetricEstimator(TableEstimator):
    """An estimator with a `metric`, whose options are its parameters ``metric__p`` and so on."""

    metric: Metric
    #: Options for a distance that does not exist yet, since its domain is still to be inferred.
    _metric_options: Mapping[str, Any] = MappingProxyType({})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also the metric's p, weights, theta and normalize."""
        parameters: dict[str, Any] = super().get_params(deep)
        if deep:
            options = {**_METRIC_DEFAULTS, **self._metric_options}
            if isinstance(self.metric, Distance):
                options = self.metric.__getstate__()
            parameters.update({f"metric__{name}": options[name] for name in _METRIC_DEFAULTS})
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. ``metric__p=1`` and the like replace the metric by a changed copy."""
        options = {}
        for key in [key for key in parameters if key.startswith("metric__")]:
            name = key.removeprefix("metric__")
            if name not in _METRIC_DEFAULTS:
                raise ValueError(
                    f"Invalid parameter {brief(key)}: a metric has {', '.join(_METRIC_DEFAULTS)}."
                    + suggestion(name, _METRIC_DEFAULTS)
                )
            options[name] = parameters.pop(key)
        super().set_params(**parameters)
        if "metric" in parameters:
            self.__dict__.pop("_metric_options", None)
        if not options:
            return self
        if isinstance(self.metric, Distance):
            self.metric = self.metric.replace(**options)
        elif isinstance(self.metric, Domain):
            self.metric = Distance(self.metric, **options)
        else:
            self._metric_options = {**self._metric_options, **options}
        return self

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        if self._metric_options:
            copy._metric_options = dict(self._metric_options)
        return copy

    def _reader(self) -> "MetricEstimator":
        return self

    def _starting_metric(self, X: Any) -> Distance:
        """Return the distance that a fit to this table starts from."""
        if self.metric is None:
            domain = infer_domain(X, columns=self.columns, ignore=self.ignore, empty=self.empty)
            return Distance(domain, **self._metric_options)
        if not isinstance(self.metric, Distance | Domain):
            raise TypeError(
                f"metric must be a Distance, a Domain or None, not {brief(self.metric)}."
            )
        if self.columns is not None or entries(self.ignore) or self.empty != "unknown":
            raise TypeError(
                "columns, ignore and empty guide inference, so they cannot go with a metric."
            )
        return Distance(self.metric) if isinstance(self.metric, Domain) else self.metric


def accuracy(classifier: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Return the share of right predictions. scikit-learn's would take 1 and True for one class."""
    predicted = classifier.predict_proba(X).argmax(axis=1)
    truth = positions_among(classifier.classes_, y)
    if len(truth) != len(predicted):
        raise ValueError(f"X has {len(predicted):,} rows, but y has {len(truth):,}.")
    right = truth == predicted
    return float(np.average(right, weights=sample_weight))


def check_tune(tune: object) -> bool | Tuner:
    """Return an estimator's `tune` parameter, if it is valid."""
    if isinstance(tune, bool | np.bool_):
        return bool(tune)
    if isinstance(tune, Tuner) and not isinstance(tune, type):
        return tune
    raise TypeError(f"tune must be True, False or a tuner such as MADS(), not {brief(tune)}.")


def _check_array(X: Any, estimator: Any, *, two_dimensional: bool) -> int | None:
    """Refuse the arrays that scikit-learn does, in its words. Return the width of a plain one."""
    if issparse(X):
        raise TypeError("Sparse input is not supported: a zero is a value. Use X.toarray().")
    if not isinstance(X, np.ndarray) or X.dtype.names or (X.ndim == 1 and X.dtype == object):
        return None
    options = {"dtype": None, "ensure_all_finite": False, "ensure_2d": two_dimensional}
    check_array(np.asarray(X), estimator=estimator, **options)
    return int(X.shape[-1])
