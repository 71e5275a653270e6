"""What the neighbour models share: tuning their metric, and finding the K nearest rows."""

import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats, Indices
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import Metric, MetricEstimator, Tuner, check_tune
from graphdist.models._files.values import State
from graphdist.models._learning.choices import (
    nearest_others,
    says_of,
)
from graphdist.models._learning.metric import Recipe, learn_metric
from graphdist.models._learning.sampling import tie_order
from graphdist.models._targets import Targets
from graphdist.models._threads import delaying_forks
from graphdist.neighbors import NeighborIndex

_NEIGHBORS_AT_ONCE = 2**21


class Block(NamedTuple):
    """Some rows and, as rows by K, their neighbours and the say of each in a plain mean."""

    rows: Indices
    distances: Floats
    neighbors: Indices
    says: Floats


class NeighborModel(MetricEstimator):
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
            distance = learn_metric(distance, points.coordinates, targets, recipe)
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


class KNeighborsModel(NeighborModel):
    """A model that predicts from the K nearest rows."""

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
        with delaying_forks():
            count = self._choose(targets.take(rows), count)
        self.n_neighbors_: int = min(count, len(points))
        self.metric_ = distance

    def _choose(self, indexed: Targets, count: int | None) -> int:
        """Return K, which may be given, from the targets in the order of the index."""
        raise NotImplementedError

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

    def _neighbors(self, queries: Points | None, width: int = 1) -> Iterator[Block]:
        """Yield the neighbours of some rows at a time; a row may need `width` numbers more.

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
            yield Block(span, distances, neighbors, says_of(distances, neighbors, self._masses))
