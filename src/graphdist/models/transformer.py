"""A step that turns any table into the sparse distances that scikit-learn's estimators take."""

from contextlib import suppress
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from graphdist._runtime.arguments import as_count
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._files.values import State
from graphdist.models._reading import Metric, MetricReader
from graphdist.models._targets import Targets, read_several, read_targets
from graphdist.models._threads import delaying_forks
from graphdist.neighbors import NeighborIndex


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricReader):  # type: ignore[misc]
    """Turn a table into the distances to its nearest training rows, for ``metric="precomputed"``.

    As in scikit-learn, each row of the sparse result holds ``n_neighbors + 1`` distances, since a
    training row is its own nearest. They are sorted, and those that are 0 are stored.

    Parameters
    ----------
    metric : Distance or Domain, optional
        It is used as given. If omitted, the domain is inferred from X.
    n_neighbors : int
        At least as many as the next step needs. With fewer training rows, all are used.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted.

    Attributes
    ----------
    metric_ : Distance
    n_samples_fit_ : int
        The number of training rows, and so of the result's columns.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.pipeline import make_pipeline
    >>> runs = {"layers": [1, 1, 2, 2], "units_2": [None, None, 60, 64]}
    >>> groups = DBSCAN(eps=1, min_samples=2, metric="precomputed")
    >>> make_pipeline(KNeighborsTransformer(n_neighbors=2), groups).fit_predict(runs)
    array([0, 0, 1, 1])
    """

    def __init__(
        self,
        metric: Metric = None,
        *,
        n_neighbors: int = 5,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of a table in any form. It must not hold `y`, which has no other use."""
        as_count(self.n_neighbors, "n_neighbors")
        distance, points, table = self._read_table(X)
        if table is not None and table.named and (targets := _as_targets(y, len(points))):
            self._refuse_leaks(distance.domain, table, y, targets)
        self._record_features(distance.domain, table)
        self._index_rows(distance, points)
        self.metric_ = distance
        return self

    def transform(self, X: Any) -> Any:
        """Return a CSR matrix, with a row for each of X and a column for each training row."""
        queries = self._read_queries(X)
        count = as_count(self.n_neighbors, "n_neighbors") + 1
        return self._index.graph(min(count, len(self._index)), Q=queries)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Return the square matrix of a table's own neighbours."""
        return self.fit(X, y).transform(self._index.points)

    @delaying_forks()
    def _index_rows(self, distance: Distance, points: Points) -> None:
        self._index = NeighborIndex(distance, points)
        self.n_samples_fit_ = self._n_features_out = len(points)

    def _stored(self) -> State:
        return {"points": self._index.points}

    def _restore(self, state: State) -> None:
        self._index_rows(self.metric_, state["points"])


def _as_targets(y: Any, rows: int) -> Targets | None:
    """Return y as numbers or as labels, or None: it is the next step's to refuse."""
    for labels in (False, True):
        with suppress(TypeError, ValueError):
            return read_several(y, rows, None) or read_targets(y, rows, labels=labels)
    return None
