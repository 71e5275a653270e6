"""One model per subproblem: the baseline that shares nothing between them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Domain, Points
from graphdist.domain.points import pattern_labels
from graphdist.models._base import MetricEstimator, read_labels, read_targets
from graphdist.neighbors import NeighborIndex


class PerSubproblem(MetaEstimatorMixin, MetricEstimator):  # type: ignore[misc]
    """Fit a separate model to each set of rows that include the same variables.

    This is the paper's "Sub" baseline. A query whose subproblem has no training row goes to the
    model that holds its nearest training row.

    Parameters
    ----------
    estimator : estimator of graphdist.models
        Cloned, fitted and tuned once per subproblem. Its metric gives the domain.
    overrides : list of (dict, estimator)
        Other estimators for some subproblems, each named by values that all its rows have, as in
        ``({"layers": 2}, KNeighborsRegressor(n_neighbors=7))``. The first that matches is used.

    Attributes
    ----------
    estimators_ : list
        The fitted models, in the order in which their subproblems first appear.
    subproblems_ : list of tuple of str
        The variables that each subproblem includes.
    metric_ : Distance
        The untuned distance, which places unseen subproblems. Each model has its own ``metric_``.

    Examples
    --------
    >>> from graphdist.models import KNeighborsRegressor
    >>> runs = {"layers": [1, 1, 2, 2], "units_2": [None, None, 8, 64]}
    >>> model = PerSubproblem(KNeighborsRegressor(n_neighbors=3)).fit(runs, [1, 2, 8, 9])
    >>> model.subproblems_
    [('layers',), ('layers', 'units_2')]
    >>> model.predict({"layers": 2, "units_2": 32})
    array([8.5])
    """

    def __init__(
        self, estimator: Any, *, overrides: Sequence[tuple[Mapping[str, Any], Any]] = ()
    ) -> None:
        self.estimator = estimator
        self.overrides = overrides

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a table in any form, and a target per row."""
        _check_estimator(self.estimator)
        distance, points = self._read_training(X, self.estimator.metric)
        self._check_overrides(distance.domain)
        if is_classifier(self.estimator):
            self.classes_, codes = read_labels(y, len(points))
            targets = self.classes_[codes]
        else:
            targets = read_targets(y, len(points))
        labels = pattern_labels(points.excluded)
        models, firsts = [], []
        for _, rows in _groups(labels):
            part = points[rows]
            model = clone(self._estimator_for(part))
            if model.metric is None:
                model.set_params(metric=distance)
            models.append(model.fit(part, targets[rows]))
            firsts.append(rows[0])
        names = np.array(distance.domain.names, dtype=object)
        self._examples = points.coordinates[firsts]
        self.subproblems_ = [tuple(names[~np.isnan(row)]) for row in self._examples]
        self.estimators_, self._points, self._labels = models, points, labels
        self.metric_ = distance
        return self

    def predict(self, X: Any, **options: Any) -> Any:
        """Return each row's prediction by its own model, which also takes the options."""
        queries = self._read_queries(X)
        order, parts = [], []
        for model, rows in self._route(queries):
            order.append(rows)
            parts.append(model.predict(queries[rows], **options))
        if not parts:
            return self.estimators_[0].predict(queries, **options)
        back = np.argsort(np.concatenate(order))
        if not isinstance(parts[0], tuple):
            return np.concatenate(parts)[back]
        if any(array.ndim != 1 for array in parts[0]):
            raise ValueError("PerSubproblem returns one value per row, so no covariance matrix.")
        return tuple(np.concatenate(arrays)[back] for arrays in zip(*parts, strict=True))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows by ``classes_``."""
        queries = self._read_queries(X)
        shares = np.zeros((len(queries), len(self.classes_)))
        for model, rows in self._route(queries):
            columns = np.searchsorted(self.classes_, model.classes_)
            shares[np.ix_(rows, columns)] = model.predict_proba(queries[rows])
        return shares

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R squared of a regressor."""
        measure = accuracy_score if is_classifier(self) else r2_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    def _route(self, queries: Points) -> Iterator[tuple[Any, Indices]]:
        """Yield each model that has queries to answer, and their rows."""
        known = len(self._examples)
        labels = pattern_labels(np.concatenate([np.isnan(self._examples), queries.excluded]))[
            known:
        ]
        if (unseen := labels >= known).any():
            nearest = NeighborIndex(self.metric_, self._points).query(queries[unseen])[1]
            labels[unseen] = self._labels[nearest[:, 0]]
        return ((self.estimators_[label], rows) for label, rows in _groups(labels))

    def _check_overrides(self, domain: Domain) -> None:
        for entry in self.overrides:
            paired = isinstance(entry, tuple | list) and len(entry) == 2
            if not (paired and isinstance(entry[0], Mapping)):
                raise TypeError(f"overrides must hold (dict, estimator) pairs, not {entry!r:.80}.")
            _check_estimator(entry[1])
            for name, value in entry[0].items():
                if value not in (values := domain.universal_set(name)):
                    raise ValueError(f"An override has {name}={value!r}, which is not in {values}.")

    def _estimator_for(self, part: Points) -> Any:
        columns = part.domain.decode(part) if self.overrides else {}
        for where, estimator in self.overrides:
            matches = np.ones(len(part), dtype=bool)
            for name, value in where.items():
                matches &= columns[name] == value
            if matches.all():
                return estimator
            if matches.any():
                raise ValueError(
                    f"The override {dict(where)} matches only {matches.sum()} of a subproblem's "
                    f"{len(part)} rows. Name it by variables that decide which others are included."
                )
        return self.estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, MetricEstimator):
            inner = get_tags(self.estimator)
            tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
            tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags


def _check_estimator(estimator: object) -> None:
    if not isinstance(estimator, MetricEstimator) or isinstance(estimator, PerSubproblem):
        raise TypeError(
            "PerSubproblem needs an estimator of graphdist.models that has a metric, "
            f"not {estimator!r:.80}."
        )


def _groups(labels: NDArray[np.intp]) -> Iterator[tuple[int, Indices]]:
    """Yield each label that occurs, in order, and its rows."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts)[1:], strict=True)
