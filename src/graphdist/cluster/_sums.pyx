"""Each row's mean distance to its own cluster and to the nearest other, with no matrix.

The rows are sorted by cluster, so a row needs one running sum, which it closes at each cluster's
end. A block of the matrix serves both its rows and its columns. Block (i, j) runs in wave i + j:
every row then meets the others in order, and no two blocks of a wave share a row.
"""

import numpy as np

from libc.math cimport INFINITY

from graphdist._engine.native.layout cimport LANES, OK, Rows, pieces, row_range
from graphdist._engine.native.packed cimport Packed
from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

cdef enum:
    BLOCK = 8 * LANES
    STRIP = 24  # rows of a block that are measured at once
    SUMS = 8  # running sums; the compiler may not reorder a single one into a vector

ctypedef struct Job:
    void* packed
    const Py_ssize_t* labels  # by row, ascending
    const Py_ssize_t* stops  # by cluster: one past its last row
    double* running
    double* own
    double* nearest
    Py_ssize_t wave, first_block
    char* scratch  # per thread: a strip's distances, then its programs
    Py_ssize_t scratch_size


cdef inline double total_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double sums[SUMS]
    cdef double total = 0
    cdef Py_ssize_t strip, lane
    for lane in range(SUMS):
        sums[lane] = 0
    for strip in range(count // SUMS):
        for lane in range(SUMS):
            sums[lane] += values[strip * SUMS + lane]
    for lane in range(count - count % SUMS, count):
        total += values[lane]
    for lane in range(SUMS):
        total += sums[lane]
    return total


cdef inline void close_sum(const Job* job, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
    cdef Py_ssize_t size = job.stops[cluster] - (job.stops[cluster - 1] if cluster else 0)
    if cluster != job.labels[row]:
        job.nearest[row] = min(job.nearest[row], job.running[row] / size)
    elif size > 1:
        job.own[row] = job.running[row] / (size - 1)
    job.running[row] = 0


cdef void add_to_row(const Job* job, Py_ssize_t row, const double* distances, Py_ssize_t start,
                     Py_ssize_t stop) noexcept nogil:
    """Add a row's distances to some columns to its own sum."""
    cdef Py_ssize_t cluster, count
    while start < stop:
        cluster = job.labels[start]
        count = min(stop, job.stops[cluster]) - start
        job.running[row] += total_of(distances, count)
        distances += count
        start += count
        if start == job.stops[cluster]:
            close_sum(job, row, cluster)


cdef void add_to_columns(const Job* job, Py_ssize_t row, const double* distances, Py_ssize_t start,
                         Py_ssize_t stop) noexcept nogil:
    """Add a row's distances to some columns to each column's sum."""
    cdef double* running = job.running + start
    cdef Py_ssize_t i, cluster = job.labels[row]
    for i in range(stop - start):
        running[i] += distances[i]
    if row + 1 == job.stops[cluster]:
        for i in range(start, stop):
            close_sum(job, i, cluster)


cdef int block_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Rows every = (<Packed>job.packed).rows, x
    cdef Py_ssize_t top = (job.first_block + task) * BLOCK, left = job.wave * BLOCK - top
    cdef Py_ssize_t width = min(<Py_ssize_t>BLOCK, every.count - left), strip, i, row
    cdef Rows rows = row_range(every, top, BLOCK)
    cdef double* distances = <double*>(job.scratch + thread * job.scratch_size)
    cdef char* programs = <char*>(distances + STRIP * BLOCK)
    cdef int status = OK
    for strip in range(pieces(rows.count, STRIP)):
        x = row_range(rows, strip * STRIP, STRIP)
        status |= (<Packed>job.packed).measure(x, left, width, distances, programs)
        for i in range(x.count):
            row = top + strip * STRIP + i
            add_to_row(job, row, distances + i * width, left, left + width)
            if top != left:
                add_to_columns(job, row, distances + i * width, left, left + width)
    return status


def cluster_means(Packed packed, const Py_ssize_t[::1] labels, const Py_ssize_t[::1] stops, threads,
                  advance):
    """Return each row's mean distance to the rest of its cluster, and its least to another.

    The calls of `advance` count up to the square of the number of rows.
    """
    cdef Py_ssize_t size = packed.rows.count, blocks = pieces(size, BLOCK), tasks
    cdef double[::1] running = np.zeros(size), own = np.zeros(size)
    cdef double[::1] nearest = np.full(size, INFINITY)
    cdef int team = threads_for(threads, 0.5 * size * size * packed.engine.work_per_pair())
    cdef Job job
    job.packed, job.labels, job.stops = <void*>packed, &labels[0], &stops[0]
    job.running, job.own, job.nearest = &running[0], &own[0], &nearest[0]
    job.scratch_size = STRIP * (BLOCK * sizeof(double) + packed.engine.plan.program_size)
    cdef Scratch scratch = Scratch(team * job.scratch_size)
    job.scratch = scratch.data
    heights = np.minimum(size - np.arange(blocks) * BLOCK, BLOCK)
    for wave, pairs in enumerate(np.convolve(heights, heights).tolist()):
        job.wave, job.first_block = wave, max(0, wave - blocks + 1)
        tasks = job.wave // 2 + 1 - job.first_block
        run_tasks(block_task, &job, tasks, team)
        advance(pairs)
    return own.base, nearest.base
