"""Nearest-neighbour and inverse-distance models."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from graphdist._runtime.arguments import as_count, as_number
from graphdist._runtime.arrays import Floats, Indices
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance, engine_of
from graphdist.domain import Points
from graphdist.models._base import Metric, MetricEstimator, Tuner, accuracy, check_tune
from graphdist.models._files.values import State
from graphdist.models._learning.choices import (
    choose_neighbors,
    choose_power,
    nearest_others,
    says_of,
)
from graphdist.models._learning.means import inverse_distance_means, means_of_others
from graphdist.models._learning.metric import Recipe, learn_metric
from graphdist.models._learning.sampling import tie_order
from graphdist.models._targets import Targets
from graphdist.models._threads import delaying_forks
from graphdist.neighbors import NeighborIndex

_NEIGHBORS_AT_ONCE = 2**21


class _Summands(NamedTuple):
    """Targets over a power of two, which is exact, so that no sum of them overflows."""

    scaled: Floats
    unit: float
    low: float
    high: float

    @classmethod
    def of(cls, targets: Floats) -> Self:
        unit = 2.0**64 if np.abs(targets).max() > 2.0**900 else 1.0
        scaled = targets / unit
        return cls(scaled, unit, scaled.min(), scaled.max())

    def restored(self, means: Floats) -> Floats:
        # Rounding can take a mean outside the range of its targets.
        return np.asarray(np.clip(means, self.low, self.high) * self.unit)


class _NeighborModel(MetricEstimator):
    """A model with a metric and one parameter of its own, which `_parameter` names."""

    tune: bool | Tuner
    _parameter: ClassVar[str]
    _recipe = Recipe()

    def _check_parameter(self, value: Any) -> Any:
        raise NotImplementedError

    def _recipe_for(self, value: Any) -> Recipe:
        return self._recipe

    def _tuned(self, distance: Distance, points: Points, targets: Targets) -> tuple[Distance, Any]:
        """Return the metric to use, and the parameter or None if it is still to be chosen."""
        tune = check_tune(self.tune)
        value = getattr(self, self._parameter)
        if value is not None:
            value = self._check_parameter(value)
        if tune is True:
            recipe = self._recipe_for(value)
            labels = targets.classes is not None
            coordinates = points.coordinates
            distance = learn_metric(distance, coordinates, targets.values, recipe, labels=labels)
        elif tune is not False:
            distance, found = tune.tune(
                self, distance, points, targets.as_given(), **_weights_for(tune, targets)
            )
            distance.encode(points)  # Refuses a distance that would misread the points.
            if value is None and found.get(self._parameter) is not None:
                value = self._check_parameter(found[self._parameter])
        return distance, value


def _weights_for(tuner: Tuner, targets: Targets) -> dict[str, Any]:
    """Return the keywords that give a tuner the weights, if there are any."""
    if targets.masses is None:
        return {}
    parameters = inspect.signature(tuner.tune).parameters.values()
    if not any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters):
        raise TypeError(
            f"{type(tuner).__name__}.tune has no parameter sample_weight, so it would ignore the "
            "weights. Give it one."
        )
    return {"sample_weight": targets.weights}


class _KNeighbors(_NeighborModel):
    _parameter = "n_neighbors"

    def __init__(
        self,
        metric: Metric = None,
        *,
        n_neighbors: int | None = None,
        tune: bool | Tuner = True,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.tune = tune
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    def _check_parameter(self, value: Any) -> int:
        return as_count(value, "n_neighbors")

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        distance, count = self._tuned(distance, points, targets)
        rows = tie_order(len(points)) if self.tune is True else np.arange(len(points))
        self._arrange(distance, points, targets, rows)
        if count is None:
            labels = targets.classes is not None
            with delaying_forks():
                count = choose_neighbors(self._index, targets.values[rows], labels=labels)
        self.n_neighbors_: int = min(count, len(points))
        self.metric_ = distance

    @delaying_forks()
    def _arrange(self, distance: Distance, points: Points, targets: Targets, rows: Indices) -> None:
        """Index the points in the order of `rows`, which decides ties, and keep their targets."""
        self._rows = rows
        self._index = NeighborIndex(distance, points[rows])
        self._masses = targets.masses

    def _stored(self) -> State:
        return {"rows": self._rows, "n_neighbors": self.n_neighbors_}

    def _restore(self, state: State) -> None:
        self._arrange(self.metric_, *self._training.counted(), state["rows"])
        self.n_neighbors_ = state["n_neighbors"]

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """Return the distances and positions of the nearest training rows, by default K of them."""
        if self._has_several_targets:
            raise ValueError(
                "Each target has its own neighbours. Call kneighbors on one of estimators_."
            )
        queries = self._read_queries(X)
        count = self.n_neighbors_ if n_neighbors is None else self._check_parameter(n_neighbors)
        distances, found = self._index.query(queries, min(count, len(self._index)))
        return distances, self._training.rows[self._rows[found]]

    def _leave_one_out(self) -> Floats:
        return self._respond(None)

    def _respond(self, queries: Points | None) -> Floats:
        raise NotImplementedError

    def _neighbors(
        self, queries: Points | None, width: int = 1
    ) -> Iterator[tuple[slice | Indices, Indices, Floats]]:
        """Yield some rows, their neighbours and the say of each; a row may need `width` numbers.

        Without queries, the rows are the training rows, and none is its own neighbour.
        """
        count = self.n_neighbors_
        total = len(self._index if queries is None else queries)
        step = max(1, _NEIGHBORS_AT_ONCE // max(count, width))
        for start in range(0, total, step):
            span = np.arange(start, min(start + step, total))
            if queries is None:
                distances, found = nearest_others(self._index, span, min(count, total - 1))
                span = self._rows[span]
            else:
                distances, found = self._index.query(queries[start : start + step], count)
            neighbors = self._rows[found]
            yield span, neighbors, says_of(distances, neighbors, self._masses)


class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _KNeighbors):  # type: ignore[misc]
    """Predict the mean target of the nearest training rows.

    Parameters
    ----------
    metric : Distance or Domain, optional
        A domain stands for its default distance. If omitted, the domain is inferred from X.
    n_neighbors : int, optional
        If omitted, it is chosen by leave-one-out. With fewer training rows, all are used.
    tune : bool or tuner
        True learns the metric's weights and thetas, False uses them as given, and a tuner such as
        `MADS` searches for them in its own way.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted: the columns to use and to leave out, by
        name or by pattern, and what an empty cell means.

    Attributes
    ----------
    metric_ : Distance
        The distance in use. Learned weights are scaled so that the largest is 1.
    n_neighbors_ : int

    Examples
    --------
    >>> runs = {"layers": [1, 1, 2, 2], "units_2": [None, None, 8, 64]}
    >>> model = KNeighborsRegressor(n_neighbors=2).fit(runs, [0.5, 0.6, 0.8, 0.9])
    >>> model.predict([{"layers": 1}, {"layers": 2, "units_2": 32}]).round(2)
    array([0.55, 0.85])
    """

    def _arrange(self, distance: Distance, points: Points, targets: Targets, rows: Indices) -> None:
        super()._arrange(distance, points, targets, rows)
        self._targets = _Summands.of(targets.values)

    def predict(self, X: Any) -> Floats:
        """Return a prediction for each row of a table, and for each target if there are several."""
        if self._has_several_targets:
            return np.asarray(self._for_each_target(X, KNeighborsRegressor.predict))
        return self._respond(self._read_queries(X))

    def _respond(self, queries: Points | None) -> Floats:
        means = np.empty(len(self._index if queries is None else queries))
        for span, neighbors, says in self._neighbors(queries):
            means[span] = np.average(self._targets.scaled[neighbors], axis=1, weights=says)
        return self._targets.restored(means)


class KNeighborsClassifier(ClassifierMixin, _KNeighbors):  # type: ignore[misc]
    """Predict the most common label among the nearest training rows.

    A tie goes to the first of the classes. The parameters and attributes are those of
    `KNeighborsRegressor`, with ``classes_``, the sorted labels.

    Examples
    --------
    >>> runs = {"layers": [1, 1, 2, 2], "units_2": [None, None, 8, 64]}
    >>> model = KNeighborsClassifier(n_neighbors=2).fit(runs, ["poor", "poor", "good", "good"])
    >>> model.predict({"layers": 2, "units_2": 32}).tolist()
    ['good']
    """

    _recipe = Recipe(knee=math.inf, weight_prior=10.0)

    def _arrange(self, distance: Distance, points: Points, targets: Targets, rows: Indices) -> None:
        super()._arrange(distance, points, targets, rows)
        self.classes_ = np.asarray(targets.classes)
        self._codes = targets.codes

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label for each row of a table."""
        queries = self._read_queries(X)
        winners = np.empty(len(queries), dtype=np.intp)
        for span, votes in self._votes(queries):
            winners[span] = votes.argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of the neighbours, as rows by ``classes_``."""
        return self._respond(self._read_queries(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose label is predicted right."""
        return accuracy(self, X, y, sample_weight)

    def _respond(self, queries: Points | None) -> Floats:
        shares = np.empty((len(self._index if queries is None else queries), len(self.classes_)))
        for span, votes in self._votes(queries):
            shares[span] = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def _votes(self, queries: Points | None) -> Iterator[tuple[slice | Indices, Any]]:
        width = len(self.classes_)
        for span, neighbors, says in self._neighbors(queries, width):
            # One count for all rows: each has a stretch of its own, with a cell per class.
            cells = self._codes[neighbors] + width * np.arange(len(neighbors))[:, None]
            votes = np.bincount(cells.ravel(), says.ravel(), minlength=width * len(cells))
            yield span, votes.reshape(-1, width)


class IDWRegressor(MultiOutputMixin, RegressorMixin, _NeighborModel):  # type: ignore[misc]
    """Predict the mean of all training targets, each weighted by ``distance ** -power``.

    A query that coincides with training rows gets their mean, and one that is infinitely far from
    all of them gets the mean of all.

    Parameters
    ----------
    metric : Distance or Domain, optional
        A domain stands for its default distance. If omitted, the domain is inferred from X.
    power : float, optional
        If omitted, it is chosen by leave-one-out. The paper's model has ``power=1``.
    tune : bool or tuner
        True learns the metric's weights and thetas, False uses them as given, and a tuner such as
        `MADS` searches for them in its own way.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted: the columns to use and to leave out, by
        name or by pattern, and what an empty cell means.

    Attributes
    ----------
    metric_ : Distance
        The distance in use. Learned weights are scaled so that the largest is 1.
    power_ : float

    Examples
    --------
    >>> model = IDWRegressor(power=1).fit({"x": [0.0, 4.0]}, [10, 20])
    >>> model.predict({"x": [0.0, 1.0, 2.0]})
    array([10. , 12.5, 15. ])
    """

    _parameter = "power"

    def __init__(
        self,
        metric: Metric = None,
        *,
        power: float | None = None,
        tune: bool | Tuner = True,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.metric = metric
        self.power = power
        self.tune = tune
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    def _check_parameter(self, value: Any) -> float:
        power = as_number(value, "power")
        if not 0 < power < math.inf:
            raise ValueError(f"power must be positive and finite, not {power:g}.")
        return power

    def _recipe_for(self, value: Any) -> Recipe:
        # A higher power is all but the nearest neighbour, whose error has no gradient to follow.
        return self._recipe if value is None else replace(self._recipe, power=min(value, 8.0))

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        distance, power = self._tuned(distance, points, targets)
        with delaying_forks():
            self.power_: float = power or choose_power(distance, points.coordinates, targets.values)
        self._keep(points, targets)
        self.metric_ = distance

    def _keep(self, points: Points, targets: Targets) -> None:
        self._points = points
        self._targets = _Summands.of(targets.values)
        self._masses = targets.masses

    def _stored(self) -> State:
        return {"power": self.power_}

    def _restore(self, state: State) -> None:
        self.power_ = state["power"]
        self._keep(*self._training.counted())

    def predict(self, X: Any) -> Floats:
        """Return a prediction for each row of a table, and for each target if there are several."""
        if self._has_several_targets:
            return np.asarray(self._for_each_target(X, IDWRegressor.predict))
        return self._respond(self._read_queries(X))

    def _respond(self, queries: Points) -> Floats:
        with delaying_forks():
            engine = engine_of(self.metric_)
        means = inverse_distance_means(
            engine,
            queries.coordinates,
            self._points.coordinates,
            self._targets.scaled,
            [self.power_],
            leave_out=False,
        )
        return self._targets.restored(means[:, 0])

    def _leave_one_out(self) -> Floats:
        with delaying_forks():
            engine = engine_of(self.metric_)
        coordinates, targets = self._points.coordinates, self._targets.scaled
        means = means_of_others(engine, coordinates, targets, self._masses, self.power_)
        return self._targets.restored(means)
