# cython: language_level=3, boundscheck=False, wraparound=False
"""k-medoids by alternation, with the distance called from prange and no matrix stored.

This is a lesson in calling the distance from Cython. To cluster a table, use
graphdist.cluster.KMedoids, which finds better medoids.
"""

import numpy as np

cimport openmp
from cython.parallel cimport prange, threadid

from graphdist.api cimport api_from_capsule, graphdist_api


def kmedoids(distance, points, initial, int most_rounds=100):
    """Return the rows of the medoids, and each point's cluster."""
    capsule = distance.capsule  # Held for as long as `api` is used.
    cdef const graphdist_api* api = api_from_capsule(capsule)
    table = distance.domain.encode(points).buffer
    medoids = np.array(initial)
    labels = assign(api, table, table[medoids])
    for _ in range(most_rounds):
        previous = medoids.copy()
        for cluster in np.unique(labels):
            members = np.flatnonzero(labels == cluster)
            medoids[cluster] = members[summed_distances(api, table[members]).argmin()]
        if (medoids == previous).all():
            break
        labels = assign(api, table, table[medoids])
    return medoids, labels


cdef assign(const graphdist_api* api, const double[:, ::1] table, const double[:, ::1] medoids):
    cdef double[:, ::1] gaps = np.empty((table.shape[0], medoids.shape[0]))
    cdef Py_ssize_t i, j
    for i in prange(table.shape[0], nogil=True):
        for j in range(medoids.shape[0]):
            gaps[i, j] = api.pair(api.plan, &table[i, 0], &medoids[j, 0])
    return np.argmin(gaps, axis=1)


cdef summed_distances(const graphdist_api* api, const double[:, ::1] members):
    cdef Py_ssize_t n = members.shape[0], threads = openmp.omp_get_max_threads(), i, j, thread
    cdef double[::1] sums = np.zeros(n)
    # The threads share the packed members. Each has its own workspace and row of results.
    cdef unsigned char[::1] packed = np.empty(api.packed_size(api.plan, n), np.uint8)
    cdef unsigned char[:, ::1] workspaces = np.empty((threads, api.workspace_size), np.uint8)
    cdef double[:, ::1] rows = np.empty((threads, n))
    api.pack(api.plan, &members[0, 0], n, &packed[0])
    for i in prange(n, nogil=True, num_threads=threads):
        thread = threadid()
        api.one_to_many(api.plan, &members[i, 0], &members[0, 0], n, &packed[0], &rows[thread, 0],
                        &workspaces[thread, 0])
        for j in range(n):
            sums[i] += rows[thread, j]
    return np.asarray(sums)
