"""The passes that Borůvka's method makes over its lists of neighbours and edges."""

import numpy as np

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY


def core_distances(const double[:, ::1] distances, const Py_ssize_t[:, ::1] neighbors,
                   const Py_ssize_t[::1] counts, Py_ssize_t min_samples):
    """Return the distance at which each row's neighbours, with their copies, are enough."""
    cdef double[::1] cores = np.empty(distances.shape[0])
    cdef Py_ssize_t row, rank = 0, seen
    for row in range(distances.shape[0]):
        seen = 0
        for rank in range(distances.shape[1]):
            seen += counts[neighbors[row, rank]]
            if seen >= min_samples:
                break
        cores[row] = distances[row, rank]
    return cores.base


def keep_between(const Py_ssize_t[::1] parts, Py_ssize_t part_count, Py_ssize_t[::1] tails,
                 Py_ssize_t[::1] heads, double[::1] lengths):
    """Move the finite edges between two parts to the front.

    Return their number, and the least length out of each part, or else the largest float.
    """
    cdef double[::1] shortest = np.full(part_count, DBL_MAX)
    cdef Py_ssize_t kept = 0, edge, tail, head
    cdef double length
    for edge in range(lengths.shape[0]):
        tail, head, length = tails[edge], heads[edge], lengths[edge]
        tails[kept], heads[kept], lengths[kept] = tail, head, length
        kept += (parts[tail] != parts[head]) & (length < INFINITY)
    for edge in range(kept):
        tail = parts[tails[edge]]
        shortest[tail] = min(shortest[tail], lengths[edge])
    return kept, shortest.base


def as_long_as(const double[::1] wanted, const Py_ssize_t[::1] parts, const Py_ssize_t[::1] tails,
               const double[::1] lengths):
    """Return the positions of the edges that have the length wanted for the part they leave."""
    cdef Py_ssize_t[::1] positions = np.empty(lengths.shape[0], np.intp)
    cdef Py_ssize_t count = 0, edge
    for edge in range(lengths.shape[0]):
        positions[count] = edge
        count += lengths[edge] == wanted[parts[tails[edge]]]
    return positions.base[:count]
