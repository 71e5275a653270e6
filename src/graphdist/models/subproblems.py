"""One model per subproblem: the baseline that shares nothing between them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.wording import brief
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection, entries
from graphdist._tables.sources import read_column
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.models._base import (
    MetricEstimator,
    TableEstimator,
    Training,
    accuracy,
    in_row_order,
    r_squared,
)
from graphdist.models._files.values import State
from graphdist.models._targets import Targets, positions_among
from graphdist.models._threads import delaying_forks
from graphdist.neighbors import NeighborIndex


class PerSubproblem(MetaEstimatorMixin, TableEstimator):  # type: ignore[misc]
    """Fit a separate model to each set of rows that include the same variables.

    This is the paper's "Sub" baseline. A query whose subproblem has no training row goes to the
    model that holds its nearest training row. An unknown cell makes no subproblem of its own.

    Parameters
    ----------
    estimator : estimator of graphdist.models
        Cloned, fitted and tuned once per subproblem. Its metric gives the domain.
    overrides : list of (dict, estimator)
        Other estimators for some subproblems, each named by values that all its rows have, as in
        ``({"layers": 2}, KNeighborsRegressor(n_neighbors=7))``. The first that matches is used.
    columns, ignore, empty
        As for the estimator. Where given here, they replace its own.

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
        self,
        estimator: Any,
        *,
        overrides: Sequence[tuple[Mapping[str, Any], Any]] = (),
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.estimator = estimator
        self.overrides = overrides
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    def _reader(self) -> MetricEstimator:
        """Return a copy of the estimator, with the options for inference that were given here."""
        _check_estimator(self.estimator)
        reader: MetricEstimator = clone(self.estimator)
        if self.columns is not None:
            reader.columns = self.columns
        if entries(self.ignore):
            reader.ignore = self.ignore
        if self.empty != "unknown":
            reader.empty = self.empty
        return reader

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        self._check_overrides(distance.domain)
        self.estimators_ = [
            self._fitted(distance, points[rows], targets.take(rows))
            for _, rows in _groups(distance.domain.subproblems(points))
        ]
        self._divide(points, targets)
        self.metric_ = distance

    def _divide(self, points: Points, targets: Targets) -> None:
        """Record the subproblems, and which one each training row is in."""
        self._points = points
        self._labels = points.domain.subproblems(points)
        self._examples = points[np.unique(self._labels, return_index=True)[1]]
        names = np.array(points.domain.names, dtype=object)
        self.subproblems_ = [tuple(names[~excluded]) for excluded in self._examples.excluded]
        if targets.classes is not None:
            self.classes_ = targets.classes

    def _stored(self) -> State:
        return {"estimators": self.estimators_}

    def _restore(self, state: State) -> None:
        self.estimators_ = state["estimators"]
        self._divide(*self._training.counted())

    def _fitted(self, distance: Distance, part: Points, targets: Targets) -> MetricEstimator:
        """Return a subproblem's model. The whole table was checked, so its parts are not."""
        estimator = self._estimator_for(part)
        model: MetricEstimator = clone(estimator)
        if model.metric is None:
            # An override may have options of its own, such as metric__p.
            metric = distance.replace(**model._metric_options)
            model.set_params(metric=metric, columns=None, ignore=(), empty="unknown")
        own = model._starting_metric(part)
        model._record_features(own.domain)
        part = own.encode(part)
        model._fit(own, part, targets)
        model._training = Training(own, part, targets)
        return model

    def predict(self, X: Any, **options: Any) -> Any:
        """Return each row's prediction by its own model, which also takes the options."""
        if self._has_several_targets:
            return self._for_each_target(X, lambda model, rows: model.predict(rows, **options))
        return self._predict(self._read_queries(X), **options)

    def _predict(self, queries: Points, **options: Any) -> Any:
        order, parts = [], []
        for model, rows in self._route(queries):
            order.append(rows)
            parts.append(model.predict(queries[rows], **options))
        if not parts:
            return self.estimators_[0].predict(queries, **options)
        if isinstance(parts[0], tuple) and any(array.ndim != 1 for array in parts[0]):
            raise ValueError("PerSubproblem returns one value per row, so no covariance matrix.")
        return in_row_order(parts, order)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows by ``classes_``."""
        return self._respond(self._read_queries(X))

    def _respond(self, queries: Points) -> Floats:
        if not is_classifier(self):
            return np.asarray(self._predict(queries))
        if not len(queries):
            return np.zeros((0, len(self.classes_)))
        return self._held_out(queries)  # type: ignore[no-any-return]

    def _held_out(self, queries: Points) -> Any:
        routes = list(self._route(queries))
        parts = [
            self._alike(model, model._held_out(model._read_queries(queries[rows])))
            for model, rows in routes
        ]
        return in_row_order(parts, [rows for _, rows in routes])

    def _leave_one_out(self) -> Any:
        parts, order = [], []
        for label, rows in _groups(self._labels):
            model = self.estimators_[label]
            if len(rows) > 1:
                answers = model._leave_one_out()
            else:  # Without its only row, the subproblem is one that has never been seen.
                gaps = self.metric_.cdist(self._points[rows], self._points)[0]
                others = np.delete(self._labels, rows)
                model = self.estimators_[others[np.delete(gaps, rows).argmin()]]
                answers = model._held_out(model._read_queries(self._points[rows]))
            parts.append(self._alike(model, answers))
            order.append(rows)
        return in_row_order(parts, order)

    def _alike(self, model: Any, answers: Any) -> Any:
        """Return one model's answers in the form that all share."""
        if is_classifier(self):
            shares = np.zeros((len(answers), len(self.classes_)))
            shares[:, positions_among(self.classes_, model.classes_)] = answers
            return shares
        # Error bars are of use only if every row has one.
        if isinstance(answers, tuple) and len(set(map(type, self.estimators_))) > 1:
            return answers[0]
        return answers

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R squared of a regressor."""
        if is_classifier(self):
            return accuracy(self, X, y, sample_weight)
        return r_squared(self, X, y, sample_weight)

    def _route(self, queries: Points) -> Iterator[tuple[Any, Indices]]:
        """Yield each model that has queries to answer, and their rows."""
        known = len(self._examples)
        # Labels count in order of first appearance, so the examples keep theirs.
        both = Points.concatenate([self._examples, queries])
        labels = self.metric_.domain.subproblems(both)[known:]
        unseen = labels >= known
        if unseen.any():
            with delaying_forks():
                _, nearest = NeighborIndex(self.metric_, self._points).query(queries[unseen])
            labels[unseen] = self._labels[nearest[:, 0]]
        return ((self.estimators_[label], rows) for label, rows in _groups(labels))

    def _check_overrides(self, domain: Domain) -> None:
        for entry in self.overrides:
            paired = isinstance(entry, tuple | list) and len(entry) == 2
            if not (paired and isinstance(entry[0], Mapping)):
                raise TypeError(f"overrides must hold (dict, estimator) pairs, not {brief(entry)}.")
            _check_estimator(entry[1])
            for name, value in entry[0].items():
                values = domain.universal_set(name)
                if value not in values:
                    raise ValueError(f"An override has {name}={value!r}, which is not in {values}.")

    def _estimator_for(self, part: Points) -> Any:
        for where, estimator in self.overrides:
            matches = np.ones(len(part), dtype=bool)
            for name, value in where.items():
                matches &= _has_value(part, name, value)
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
            tags.estimator_type = inner.estimator_type
            tags.target_tags = inner.target_tags
            tags.classifier_tags = inner.classifier_tags
            tags.regressor_tags = inner.regressor_tags
        return tags


def _check_estimator(estimator: object) -> None:
    if not isinstance(estimator, MetricEstimator):
        raise TypeError(
            "PerSubproblem needs an estimator of graphdist.models that has a metric, "
            f"not {brief(estimator)}."
        )


def _has_value(points: Points, name: str, value: Any) -> Mask:
    """Return which points have this value of a variable, which may be a part of a column."""
    variable = points.domain[name]
    wanted = variable.read(read_column([value]), None)
    coordinates = points.coordinates[:, points.domain.names.index(name)]
    return np.asarray(coordinates == (np.log(wanted) if variable.log else wanted))


def _groups(labels: Indices) -> Iterator[tuple[int, Indices]]:
    """Yield each label that occurs, in order, and its rows."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts)[1:], strict=True)
