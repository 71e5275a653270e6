"""Nearest-neighbour and inverse-distance models."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from graphdist._runtime.arguments import as_count, as_number
from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance, engine_of
from graphdist.domain import Points
from graphdist.models._base import Metric, MetricEstimator, Tuner, accuracy, check_tune
from graphdist.models._learning.choices import choose_neighbors, choose_power, voters
from graphdist.models._learning.means import inverse_distance_means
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
            distance, found = tune.tune(self, distance, points, targets.as_given())
            distance.encode(points)  # Refuses a distance that would misread the points.
            if value is None and found.get(self._parameter) is not None:
                value = self._check_parameter(found[self._parameter])
        return distance, value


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
        self._rows = tie_order(len(points)) if self.tune is True else np.arange(len(points))
        with delaying_forks():
            self._index = NeighborIndex(distance, points[self._rows])
            if count is None:
                labels = targets.classes is not None
                count = choose_neighbors(self._index, targets.values[self._rows], labels=labels)
        self.n_neighbors_: int = min(count, len(points))
        self.metric_ = distance

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """Return the distances and positions of the nearest training rows, by default K of them."""
        queries = self._read_queries(X)
        count = self.n_neighbors_ if n_neighbors is None else self._check_parameter(n_neighbors)
        distances, found = self._index.query(queries, min(count, len(self._index)))
        return distances, self._rows[found]

    def _neighbors(self, queries: Points, width: int = 1) -> Iterator[tuple[slice, Indices, Mask]]:
        """Yield some rows, their neighbours and which count; a row may need `width` numbers."""
        rows = max(1, _NEIGHBORS_AT_ONCE // max(self.n_neighbors_, width))
        for start in range(0, len(queries), rows):
            span = slice(start, start + rows)
            distances, found = self._index.query(queries[span], self.n_neighbors_)
            yield span, self._rows[found], voters(distances)


class KNeighborsRegressor(RegressorMixin, _KNeighbors):  # type: ignore[misc]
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

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        super()._fit(distance, points, targets)
        self._targets = _Summands.of(targets.values)

    def predict(self, X: Any) -> Floats:
        """Return a prediction for each row of a table."""
        return self._respond(self._read_queries(X))

    def _respond(self, queries: Points) -> Floats:
        means = np.empty(len(queries))
        for span, neighbors, counted in self._neighbors(queries):
            means[span] = self._targets.scaled[neighbors].mean(axis=1, where=counted)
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

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        super()._fit(distance, points, targets)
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

    def _respond(self, queries: Points) -> Floats:
        shares = np.empty((len(queries), len(self.classes_)))
        for span, votes in self._votes(queries):
            shares[span] = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def _votes(self, queries: Points) -> Iterator[tuple[slice, Indices]]:
        width = len(self.classes_)
        for span, neighbors, counted in self._neighbors(queries, width):
            # One count for all rows: each has a stretch of its own, with a cell per class.
            cells = self._codes[neighbors] + width * np.arange(len(neighbors))[:, None]
            votes = np.bincount(cells[counted], minlength=width * len(cells))
            yield span, votes.reshape(-1, width)


class IDWRegressor(RegressorMixin, _NeighborModel):  # type: ignore[misc]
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
        self._points = points
        self._targets = _Summands.of(targets.values)
        self.metric_ = distance

    def predict(self, X: Any) -> Floats:
        """Return a prediction for each row of a table."""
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
