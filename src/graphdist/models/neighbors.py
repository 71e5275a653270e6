"""Nearest-neighbour and inverse-distance models."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from graphdist._runtime.arguments import as_number
from graphdist._runtime.arrays import Floats, Indices
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance, engine_of
from graphdist.domain import Points
from graphdist.models._base import Metric, Regressor, Tuner, accuracy
from graphdist.models._files.values import State
from graphdist.models._learning.choices import (
    choose_neighbors,
    choose_power,
)
from graphdist.models._learning.means import inverse_distance_means, means_of_others
from graphdist.models._learning.metric import FOR_LABELS, Recipe
from graphdist.models._learning.votes import Vote, calibrate, class_frequencies
from graphdist.models._neighbor_base import KNeighborsModel, NeighborModel
from graphdist.models._targets import Targets
from graphdist.models._threads import delaying_forks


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


class KNeighborsRegressor(Regressor, KNeighborsModel):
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

    def _choose(self, indexed: Targets, count: int | None) -> int:
        return count or choose_neighbors(self._index, indexed.values, indexed.masses)

    def predict(self, X: Any) -> Floats:
        """Return a prediction for each row of a table, and for each target if there are several."""
        if self._has_several_targets:
            return np.asarray(self._for_each_target(X, KNeighborsRegressor.predict))
        return self._respond(self._read_queries(X))

    def _respond(self, queries: Points | None) -> Floats:
        means = np.empty(len(self._index if queries is None else queries))
        for rows, _, neighbors, says in self._neighbors(queries):
            means[rows] = np.average(self._targets.scaled[neighbors], axis=1, weights=says)
        return self._targets.restored(means)


class KNeighborsClassifier(ClassifierMixin, KNeighborsModel):  # type: ignore[misc]
    """Predict a label, and calibrated probabilities, from the votes of the nearest training rows.

    A vote fades with distance, and a share of the probability goes by the classes' frequencies, so
    that none is 0. Leave-one-out chooses both. The parameters and attributes are those of
    `KNeighborsRegressor`, with these differences.

    Parameters
    ----------
    metric : Distance or Domain, optional
        With ``tune=True``, a domain stands for its distance with ``p=1``, which classifies better.
    n_neighbors : int, optional
        How many vote. If omitted, as many as have a say worth counting. Given with ``tune=False``,
        or with or by a tuner, it asks for the paper's and scikit-learn's plain vote: the
        probabilities are the shares among the K nearest.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels. A tie goes to the first.

    Examples
    --------
    >>> runs = {"layers": [1, 1, 2, 2], "units_2": [None, None, 8, 64]}
    >>> model = KNeighborsClassifier(n_neighbors=2).fit(runs, ["poor", "poor", "good", "good"])
    >>> model.predict({"layers": 2, "units_2": 32}).tolist()
    ['good']
    """

    _recipe = FOR_LABELS

    def _default_options(self) -> Mapping[str, Any]:
        options = super()._default_options()
        return {**options, "p": 1.0} if self.tune is True else options

    def _arrange(self, distance: Distance, points: Points, targets: Targets, rows: Indices) -> None:
        super()._arrange(distance, points, targets, rows)
        self.classes_ = np.asarray(targets.classes)
        self._codes = targets.codes
        self._frequencies = class_frequencies(self._codes, self._masses)

    def _choose(self, indexed: Targets, count: int | None) -> int:
        self._vote = Vote()
        if count is None or self.tune is True:
            self._vote, count = calibrate(self._index, indexed.codes, indexed.masses, count)
        return count

    def _stored(self) -> State:
        return {**super()._stored(), "vote": self._vote._asdict()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._vote = Vote(**state["vote"])

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable label for each row of a table."""
        queries = self._read_queries(X)
        winners = np.empty(len(queries), dtype=np.intp)
        for rows, chances in self._chances(queries):
            winners[rows] = chances.argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows by ``classes_``."""
        return self._respond(self._read_queries(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose label is predicted right."""
        return accuracy(self, X, y, sample_weight)

    def _respond(self, queries: Points | None) -> Floats:
        shares = np.empty((len(self._index if queries is None else queries), len(self.classes_)))
        for rows, chances in self._chances(queries):
            shares[rows] = chances
        return shares

    def _chances(self, queries: Points | None) -> Iterator[tuple[Indices, Floats]]:
        for rows, distances, neighbors, says in self._neighbors(queries, len(self.classes_)):
            codes = self._codes[neighbors]
            yield rows, self._vote.probabilities(distances, codes, says, self._frequencies)


class IDWRegressor(Regressor, NeighborModel):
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
            self.power_: float = power or choose_power(
                distance, points.coordinates, targets.values, targets.masses
            )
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
            self._masses,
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
