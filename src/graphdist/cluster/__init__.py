"""Clustering without the matrix: k-medoids, HDBSCAN, single linkage and silhouettes."""

from graphdist._runtime.extras import needs_extra

with needs_extra("models"):
    from graphdist.cluster._farthest import farthest_points
    from graphdist.cluster._hierarchy import HDBSCAN, single_linkage
    from graphdist.cluster._kmedoids import KMedoids
    from graphdist.cluster._silhouette import silhouette_samples, silhouette_score
    from graphdist.models import load

__all__ = [
    "HDBSCAN",
    "KMedoids",
    "farthest_points",
    "load",
    "silhouette_samples",
    "silhouette_score",
    "single_linkage",
]
