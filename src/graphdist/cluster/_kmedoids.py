"""k-medoids, as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_random_state

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Indices
from graphdist._runtime.progress import progress_bar
from graphdist._tables.cells import Empty
from graphdist._tables.rows import is_sequence
from graphdist._tables.selection import Selection
from graphdist.cluster._choosing import choose_medoids
from graphdist.cluster._distinct import distinct_rows
from graphdist.cluster._pam import Budget, find_medoids
from graphdist.distance import engine_of
from graphdist.models._files.values import State
from graphdist.models._reading import Metric, MetricReader
from graphdist.neighbors import NeighborIndex

_FITTED = (
    "labels_",
    "medoid_indices_",
    "medoids_",
    "inertia_",
    "sample_size_",
    "n_clusters_",
    "silhouettes_",
)


class KMedoids(ClusterMixin, MetricReader):  # type: ignore[misc]
    """Choose k rows as medoids, so that the distances from all rows to their nearest sum least.

    The search is FasterPAM, with no matrix beyond 1,500 rows. It ends where no swap of a medoid for
    another row lowers the sum. More than `sample_size` distinct rows are sampled, as in CLARA.

    Parameters
    ----------
    n_clusters : int or sequence of int
        Of several, such as ``range(2, 11)``, the one with the best silhouette is taken. They are
        compared on at most 10,000 random rows.
    metric : Distance, Domain or None
        None infers a domain from the table.
    random_state : int, RandomState or Generator, optional
    sample_size : int
        The most distinct rows to search among at once. Time grows with its square.
    columns, ignore, empty
        As in `graphdist.infer_domain`, if there is no metric.
    progress : bool, optional
        Show a bar. By default, long work shows one on a terminal.

    Attributes
    ----------
    labels_ : ndarray
        Each row's nearest medoid, or the first of several.
    medoid_indices_ : ndarray
        The medoids' positions in the table, ascending.
    medoids_ : Points
    inertia_ : float
        The sum, over all rows, of the distance to the nearest medoid.
    sample_size_ : int or None
        How many distinct rows each sample had, or None if the search went over all.
    n_clusters_ : int
    silhouettes_ : dict
        The silhouette of each number of clusters that was tried, if there was a choice.
    metric_ : Distance

    Examples
    --------
    >>> table = {"kind": ["a", "a", "a", "b", "b", "b"], "size": [1, 2, 4, 6, 8, 9]}
    >>> model = KMedoids(2, random_state=0).fit(table)
    >>> model.labels_, model.medoid_indices_, model.inertia_
    (array([0, 0, 0, 1, 1, 1]), array([1, 4]), 0.75)
    >>> model.predict({"kind": ["b"], "size": [3]})
    array([1])
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 8,
        *,
        metric: Metric = None,
        random_state: Any = None,
        sample_size: int = 30_000,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.random_state = random_state
        self.sample_size = sample_size
        self.columns = columns
        self.ignore = ignore
        self.empty = empty
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster a table in any form. `y` is not used."""
        counts: Any = self.n_clusters
        sample_size = as_count(self.sample_size, "sample_size")
        random = _generator(self.random_state)
        distance, points, table = self._read_table(X)
        distinct = distinct_rows(distance, points)
        with progress_bar(None, " candidates", self.progress) as advance:
            budget = Budget(sample_size, random, advance)
            if is_sequence(counts):
                found, scores = choose_medoids(distance, points, distinct, counts, budget)
            else:
                k = as_count(counts, "n_clusters")
                found, scores = find_medoids(engine_of(distance), distinct, k, budget), {}

        self.labels_ = found.labels[distinct.of_rows]
        self.medoid_indices_ = distinct.first_rows[found.medoids]
        self.medoids_ = points[self.medoid_indices_]
        self.n_clusters_ = len(found.medoids)
        self.silhouettes_ = scores
        self.inertia_ = found.loss
        self.sample_size_ = found.sample_size
        self._record_features(distance.domain, table)
        self.metric_ = distance
        return self

    def predict(self, X: Any) -> Indices:
        """Return each row's nearest medoid, or -1 where all are infinitely far."""
        queries = self._read_queries(X)
        distances, nearest = NeighborIndex(self.metric_, self.medoids_).query(queries)
        return np.where(distances < np.inf, nearest, -1).ravel()

    def _to_file(self) -> State:
        state = super()._to_file()
        if isinstance(self.n_clusters, range):
            state["parameters"]["n_clusters"] = list(self.n_clusters)
        return state

    def _stored(self) -> State:
        return {name: getattr(self, name) for name in _FITTED}

    def _restore(self, state: State) -> None:
        for name in _FITTED:
            setattr(self, name, state[name])


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral):  # Seeding a RandomState takes as long as a small fit.
        return np.random.default_rng(as_count(random_state, "random_state", least=0))
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
