"""Put rows in the order of Prim's method, and make a linkage matrix of that order.

SciPy and scikit-learn both go from the first row to the nearest one not yet reached, the lowest of
any that tie. Every cluster is then a run of rows. On a table with ties, the clusters that HDBSCAN
keeps depend on this order, so it is followed to the letter.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from graphdist._engine.native.heap cimport sift_down, sorts_before
from graphdist._engine.native.layout cimport Neighbor
from graphdist._engine.native.parallel cimport Scratch

# The rows within reach. The heap gives its largest first, so it holds them negated.
ctypedef struct Frontier:
    Neighbor* heap
    Py_ssize_t size


cdef inline void push(Frontier* frontier, double length, Py_ssize_t row) noexcept nogil:
    cdef Neighbor item = Neighbor(-length, -row)
    cdef Py_ssize_t slot = frontier.size
    while slot and sorts_before(frontier.heap[(slot - 1) // 2], item):
        frontier.heap[slot] = frontier.heap[(slot - 1) // 2]
        slot = (slot - 1) // 2
    frontier.heap[slot] = item
    frontier.size += 1


cdef inline Neighbor pop(Frontier* frontier) noexcept nogil:
    cdef Neighbor top = frontier.heap[0]
    frontier.size -= 1
    sift_down(frontier.heap, frontier.size, 0, frontier.heap[frontier.size])
    return Neighbor(-top.distance, -top.index)


cdef tuple chained(const Py_ssize_t[::1] keys, Py_ssize_t key_count):
    """Return the first position of each key, and each position's next of the same key, or -1."""
    cdef Py_ssize_t[::1] first = np.full(key_count, -1, np.intp)
    cdef Py_ssize_t[::1] following = np.empty(keys.shape[0], np.intp)
    cdef Py_ssize_t i
    for i in range(keys.shape[0] - 1, -1, -1):
        following[i], first[keys[i]] = first[keys[i]], i
    return first, following


cdef Py_ssize_t[::1] group_by_end(const Py_ssize_t[::1] tails, const Py_ssize_t[::1] heads,
                                  const double[::1] lengths, Py_ssize_t count, Neighbor* links):
    """Write each edge under both its ends, and return where each end's links start."""
    cdef Py_ssize_t[::1] starts = np.zeros(count + 1, np.intp)
    cdef Py_ssize_t edge, point
    for edge in range(lengths.shape[0]):
        starts[tails[edge]] += 1
        starts[heads[edge]] += 1
    for point in range(count):
        starts[point + 1] += starts[point]
    for edge in range(lengths.shape[0]):  # Each group fills from its back.
        starts[tails[edge]] -= 1
        links[starts[tails[edge]]] = Neighbor(lengths[edge], heads[edge])
        starts[heads[edge]] -= 1
        links[starts[heads[edge]]] = Neighbor(lengths[edge], tails[edge])
    return starts


def prim_order(tails, heads, const double[::1] lengths, const double[::1] cores,
               const Py_ssize_t[::1] of_rows):
    """Return the rows in order, and the length of the edge that reaches each but the first.

    The edges join distinct rows, and `of_rows` says which one each row is. Copies are their core
    distance apart, and what no edge reaches is infinitely far.
    """
    cdef Py_ssize_t size = of_rows.shape[0], edge_count = lengths.shape[0]
    cdef Scratch link_memory = Scratch(2 * edge_count * sizeof(Neighbor))
    cdef Neighbor* links = <Neighbor*>link_memory.data
    cdef Py_ssize_t[::1] starts = group_by_end(tails, heads, lengths, cores.shape[0], links)
    cdef Py_ssize_t[::1] first_copy, next_copy
    first_copy, next_copy = chained(of_rows, cores.shape[0])
    cdef double[::1] reach = np.full(cores.shape[0], INFINITY)
    cdef uint8_t[::1] reached = np.zeros(size, np.uint8)
    cdef Py_ssize_t[::1] rows = np.empty(size, np.intp)
    cdef double[::1] steps = np.empty(size)
    cdef Scratch memory = Scratch((edge_count + size) * sizeof(Neighbor))
    cdef Frontier frontier = Frontier(<Neighbor*>memory.data, 0)
    cdef Py_ssize_t position, lowest = 0, point, i
    cdef Neighbor step, link
    with nogil:
        for position in range(size):
            while frontier.size and reached[-frontier.heap[0].index]:
                pop(&frontier)
            while reached[lowest]:
                lowest += 1
            step = pop(&frontier) if frontier.size else Neighbor(INFINITY, lowest)
            rows[position], steps[position] = step.index, step.distance
            reached[step.index] = True
            point = of_rows[step.index]
            if next_copy[step.index] >= 0 and cores[point] < INFINITY:
                push(&frontier, cores[point], next_copy[step.index])
            if reach[point] < 0:  # A later copy has no new edges.
                continue
            reach[point] = -1
            for i in range(starts[point], starts[point + 1]):
                link = links[i]
                if link.distance < reach[link.index]:
                    reach[link.index] = link.distance
                    push(&frontier, link.distance, first_copy[link.index])
    return rows.base, steps.base[1:]


def linkage_of(const Py_ssize_t[::1] rows, const double[::1] lengths,
               const Py_ssize_t[::1] merges):
    """Return the linkage matrix that joins rows[i] to rows[i + 1], for each i of `merges`."""
    cdef Py_ssize_t size = rows.shape[0], number, gap, first, last
    # Both ends of a run know its cluster, and where its other end is.
    cdef Py_ssize_t[::1] clusters = np.array(rows)
    cdef Py_ssize_t[::1] other_end = np.arange(size, dtype=np.intp)
    cdef double[:, ::1] linkage = np.empty((size - 1, 4))
    for number in range(size - 1):
        gap = merges[number]
        first, last = other_end[gap], other_end[gap + 1]
        linkage[number, 0], linkage[number, 1] = clusters[gap], clusters[gap + 1]
        linkage[number, 2], linkage[number, 3] = lengths[gap], last - first + 1
        clusters[first] = clusters[last] = size + number
        other_end[first], other_end[last] = last, first
    return linkage.base
