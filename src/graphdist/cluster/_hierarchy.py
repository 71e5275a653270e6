"""What is made from the minimum spanning tree: single linkage, and HDBSCAN."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClusterMixin

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option, brief, counted
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.cluster._distinct import read_points
from graphdist.cluster._prim import linkage_of
from graphdist.cluster._selection import select_clusters
from graphdist.cluster._spanning import spanning_order
from graphdist.distance import Distance
from graphdist.models._files.values import State
from graphdist.models._reading import Metric, MetricReader


def single_linkage(
    distance: Distance, X: Any, *, threads: int | None = None, progress: bool | None = None
) -> Floats:
    """Return the matrix that SciPy's ``linkage(distance.pdist(X), "single")`` gives.

    Groups of rows that are infinitely far apart, which SciPy refuses, merge last, at that height.

    Parameters
    ----------
    distance : Distance
    X : table
    threads : int, optional
    progress : bool, optional
        Show a bar. By default, long work shows one on a terminal.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 8)]))
    >>> single_linkage(distance, {"x": [0, 6, 2]})
    array([[0.  , 2.  , 0.25, 2.  ],
           [1.  , 3.  , 0.5 , 3.  ]])
    """
    rows, lengths = spanning_order(distance, read_points(distance, X), 1, threads, progress)
    linkage = linkage_of(rows, lengths, np.argsort(lengths, kind="stable"))
    linkage[:, :2].sort(axis=1)
    return linkage


class HDBSCAN(ClusterMixin, MetricReader):  # type: ignore[misc]
    """Find clusters of any shape and number where rows are dense, and call the rest noise.

    The result is that of scikit-learn's HDBSCAN on the matrix of distances, which is never made.

    Parameters
    ----------
    min_cluster_size : int
    min_samples : int, optional
        A row's density is judged by this many nearest rows, itself included. More make more noise.
        The default is `min_cluster_size`.
    metric : Distance, Domain or None
        None infers a domain from the table.
    cluster_selection_method : {"eom", "leaf"}
        Keep the clusters that last longest (excess of mass), or the smallest.
    columns, ignore, empty
        As in `graphdist.infer_domain`, if there is no metric.
    progress : bool, optional
        Show a bar. By default, long work shows one on a terminal.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster, from 0, or -1 for noise.
    probabilities_ : ndarray
        How firmly each row belongs to its cluster: 1 in its densest part, and 0 for noise.
    metric_ : Distance

    Examples
    --------
    >>> HDBSCAN(3).fit_predict({"x": [0, 1, 2, 3, 20, 21, 22, 60]})
    array([ 0,  0,  0,  0,  1,  1,  1, -1])
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        *,
        min_samples: int | None = None,
        metric: Metric = None,
        cluster_selection_method: Literal["eom", "leaf"] = "eom",
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
        progress: bool | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.metric = metric
        self.cluster_selection_method = cluster_selection_method
        self.columns = columns
        self.ignore = ignore
        self.empty = empty
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster a table in any form. `y` is not used."""
        least_size = as_count(self.min_cluster_size, "min_cluster_size", least=2)
        option = "min_cluster_size" if self.min_samples is None else "min_samples"
        min_samples = as_count(getattr(self, option), option)
        method = self.cluster_selection_method
        if method not in ("eom", "leaf"):
            raise ValueError(
                f"cluster_selection_method must be 'eom' or 'leaf', not {brief(method)}."
            )
        distance, points, table = self._read_table(X)
        if min_samples > len(points):
            raise InvalidPointError(
                f"The table has {counted(len(points), 'sample')}, but a row's density is to be "
                f"judged by {min_samples:,}.",
                fix=Message("Lower ", Option(option), "."),
            )

        rows, lengths = spanning_order(distance, points, min_samples, None, self.progress)
        # scikit-learn's sort, which is not stable: the order of tied merges can change clusters.
        linkage = linkage_of(rows, lengths, np.argsort(lengths))
        self.labels_, self.probabilities_ = select_clusters(linkage, least_size, method == "leaf")
        self._record_features(distance.domain, table)
        self.metric_ = distance
        return self

    def _stored(self) -> State:
        return {"labels": self.labels_, "probabilities": self.probabilities_}

    def _restore(self, state: State) -> None:
        self.labels_, self.probabilities_ = state["labels"], state["probabilities"]
