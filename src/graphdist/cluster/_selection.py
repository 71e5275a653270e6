"""From a linkage matrix to HDBSCAN's labels (Campello, Moulavi and Sander, 2013).

scikit-learn condenses the tree. No library with wheels for all our platforms has a public function
for that, so this is the one place that uses a private one. Its choice among the clusters takes
time by the square of their number, so that step is made here.
"""

import numpy as np
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, _condense_tree

from graphdist._runtime.arrays import Floats, Indices, Mask


def select_clusters(linkage: Floats, least_size: int, leaves: bool) -> tuple[Indices, Floats]:
    """Return each row's label and the strength of its membership."""
    size = len(linkage) + 1
    if size < 2 * least_size:  # Only a split makes clusters.
        return np.full(size, -1, np.intp), np.zeros(size)
    # Each entry says at what density a row, or a new cluster, leaves a cluster.
    tree = _condense_tree(np.rec.fromarrays(linkage.T, dtype=HIERARCHY_dtype), least_size)
    sources, densities = tree["parent"] - size, tree["value"]
    is_row = tree["child"] < size
    # Clusters are numbered from the root, 0, and each comes after its parent.
    parents = np.concatenate([[0], sources[~is_row]])

    if leaves:
        worthy = np.bincount(parents, minlength=len(parents)) == 0
    else:
        births = np.concatenate([[0], densities[~is_row]])
        with np.errstate(invalid="ignore"):  # Copies of a row split at an infinite density.
            masses = (densities - births[sources]) * tree["cluster_size"]
        worthy = _outlast_their_children(parents, np.bincount(sources, masses).tolist())
    owners = _highest_worthy(parents, worthy)

    last_cluster = np.empty(size, np.intp)
    last_cluster[tree["child"][is_row]] = sources[is_row]
    own_density = np.empty(size)
    own_density[tree["child"][is_row]] = densities[is_row]
    peaks = np.zeros(len(parents))
    np.maximum.at(peaks, sources, densities)

    clusters = owners[last_cluster]
    peak = peaks[clusters]
    strengths = np.divide(own_density, peak, out=np.ones(size), where=own_density < peak)
    strengths[clusters == 0] = 0
    # The root's rows are noise, and get the label -1.
    labels = np.searchsorted(np.unique(owners), clusters) - 1
    return labels, strengths


def _outlast_their_children(parents: Indices, stabilities: list[float]) -> Mask:
    """Say which clusters are at least as stable as the best choice among those below them."""
    worthy = np.zeros(len(parents), bool)
    below = [0.0] * len(parents)
    for cluster in range(len(parents) - 1, 0, -1):
        own = stabilities[cluster]
        worthy[cluster] = not below[cluster] > own
        below[parents[cluster]] += own if worthy[cluster] else below[cluster]
    return worthy


def _highest_worthy(parents: Indices, worthy: Mask) -> Indices:
    """Return the highest worthy cluster at or above each, or else 0. The root does not count."""
    owners = np.zeros(len(parents), np.intp)
    for cluster in range(1, len(parents)):
        above = owners[parents[cluster]]
        owners[cluster] = cluster if worthy[cluster] and not above else above
    return owners
