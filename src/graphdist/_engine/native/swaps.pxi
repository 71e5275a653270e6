# The inner loop of k-medoids: what swapping a candidate for each medoid does to the loss.

from graphdist._engine.native.layout cimport Assignment


cdef void add_swap_changes(const double* distances, const Assignment* rows, Py_ssize_t count,
                           Py_ssize_t lanes, double* gains, double* losses) noexcept nogil:
    """Add the share of some rows, given their distances to `lanes` candidates.

    A row gains by a nearer candidate, whichever medoid goes. It loses only if its own goes, so
    `losses` is medoid by candidate.
    """
    cdef double first, second, weight, change
    cdef double* lost
    cdef Py_ssize_t i, lane
    for i in range(count):
        first, second, weight = rows[i].first, rows[i].second, rows[i].weight
        lost = losses + rows[i].nearest * lanes
        for lane in range(lanes):
            change = ((distances[lane] if distances[lane] < second else second) - first) * weight
            gains[lane] -= change if change < 0 else 0.0
            lost[lane] += change if change > 0 else 0.0
        distances += lanes
