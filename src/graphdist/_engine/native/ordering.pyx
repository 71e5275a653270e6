"""Order points as the leaves of a k-d tree, so that each tile holds points that are near."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from graphdist._engine.native.layout cimport LANES, OK, Rows, pieces
from graphdist._engine.native.parallel cimport run_tasks, threads_for

from graphdist._kernels cimport Engine

cnp.import_array()

cdef enum:
    SAMPLES = 16  # rows that choose the variable of a split
    MOST_PIVOTS = 31
    TASK_ROWS = 16384  # a range up to this size is finished by one task

ctypedef struct Entry:
    double key
    int64_t row

ctypedef struct Job:
    Rows rows
    const int64_t* columns
    const double* slopes
    const double* caps
    const double* penalties
    const double* typicals
    const double* priorities
    Py_ssize_t candidates
    Entry* entries
    const int64_t* starts  # of this round's ranges
    const int64_t* stops
    int64_t* cuts  # where each was split, or 0 if it is finished


cdef inline double value_at(const Job* job, Py_ssize_t candidate, int64_t row) noexcept nogil:
    """A coordinate, with an unknown number at its typical value."""
    cdef Py_ssize_t at = row * job.rows.row_step + job.columns[candidate] * job.rows.column_step
    cdef double value = job.rows.data[at], typical = job.typicals[candidate]
    return value if value == value else typical


cdef Py_ssize_t widest(const Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The candidate with the largest terms among a few rows, or -1 if they are all alike."""
    cdef double values[SAMPLES]
    cdef double best_spread = 0, spread, term, u, v
    cdef Py_ssize_t best = -1, candidate, i, j
    for candidate in range(job.candidates):
        for i in range(SAMPLES):
            values[i] = value_at(job, candidate,
                                 job.entries[start + i * (stop - start) // SAMPLES].row)
        spread = 0
        for j in range(2):
            for i in range(SAMPLES):
                u, v = values[i], values[(i + 3 + 4 * j) % SAMPLES]
                term = fabs(u - v) * job.slopes[candidate]
                term = term if term < job.caps[candidate] else job.caps[candidate]
                if (u == u) != (v == v):
                    spread += job.penalties[candidate]
                else:
                    spread += term if u == u else 0.0
        spread *= job.priorities[candidate]
        if spread > best_spread:
            best, best_spread = candidate, spread
    return best


cdef inline Py_ssize_t partition(Entry* entries, Py_ssize_t start, Py_ssize_t stop, double pivot,
                                 bint with_equal) noexcept nogil:
    """Move the keys below the pivot to the front, without a branch to mispredict."""
    cdef Py_ssize_t i
    cdef Entry entry
    for i in range(start, stop):
        entry = entries[i]
        entries[i] = entries[start]
        entries[start] = entry
        start += (entry.key <= pivot) if with_equal else (entry.key < pivot)
    return start


cdef double pivot_near(const Entry* entries, Py_ssize_t count, Py_ssize_t rank,
                       uint64_t* state) noexcept nogil:
    """A sampled key a little to the middle of a rank, so that few keys stay on the rank's side."""
    cdef double keys[MOST_PIVOTS]
    cdef Py_ssize_t samples = 1, i, j
    cdef double key, smaller
    if count > 4096:
        samples = MOST_PIVOTS
    elif count > 48:
        samples = 7
    for i in range(samples):
        # A linear congruential generator, whose top 24 bits choose the entry.
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        key = entries[((state[0] >> 40) * count) >> 24].key
        for j in range(i):  # Insert it in order.
            smaller = min(keys[j], key)
            key, keys[j] = max(keys[j], key), smaller
        keys[i] = key
    cdef Py_ssize_t margin = samples // 7
    return keys[margin + rank * (samples - 2 * margin) // count]


cdef Py_ssize_t split_near(Entry* entries, Py_ssize_t start, Py_ssize_t stop,
                           Py_ssize_t cut) noexcept nogil:
    """Put smaller keys before the cut. A long run of equal keys there moves it to the run's end."""
    cdef Py_ssize_t low = start, high = stop, below, through
    cdef uint64_t state = cut
    cdef double pivot
    while True:
        pivot = pivot_near(entries + low, high - low, cut - low, &state)
        below = partition(entries, low, high, pivot, False)
        if cut < below:
            high = below
            continue
        if below > low and cut > below:
            low = below  # The pivot's equals stay in play: most keys have none.
            continue
        through = partition(entries, below, high, pivot, True)
        if cut < through:
            break
        low = through
    cdef Py_ssize_t equals = through - below
    if 4 * equals < stop - start or equals == stop - start:
        return cut
    # The nearer end of the run, unless that would leave one side empty.
    if through == stop or (below > start and cut - below < through - cut):
        return below
    return through


cdef Py_ssize_t split(const Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Split a range in two and return where, or 0 if it lies within one tile."""
    if start // LANES == (stop - 1) // LANES:
        return 0
    # Cut at the roundest position in the middle half: tiles and nodes then follow the splits.
    cdef Py_ssize_t quarter = (stop - start) // 4, size = LANES, candidate, i
    while (start + quarter) // (2 * size) != (stop - quarter - 1) // (2 * size):
        size *= 2
    cdef Py_ssize_t cut = (stop - quarter - 1) // size * size
    if cut <= start:
        cut = (stop - 1) // LANES * LANES
    cdef double key
    candidate = widest(job, start, stop)
    for i in range(start, stop):
        # Copies of one point go in index order, which is how their ties are broken.
        key = value_at(job, candidate, job.entries[i].row) if candidate >= 0 else job.entries[i].row
        job.entries[i].key = key if key == key else INFINITY
    return split_near(job.entries, start, stop, cut)


cdef void finish(const Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t cut = split(job, start, stop)
    if cut:
        finish(job, start, cut)
        finish(job, cut, stop)


cdef int range_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    if job.stops[task] - job.starts[task] > TASK_ROWS:
        job.cuts[task] = split(job, job.starts[task], job.stops[task])
    else:
        finish(job, job.starts[task], job.stops[task])
    return OK


def tree_order(Engine engine, coordinates, const int64_t[::1] columns, const double[::1] slopes,
               const double[::1] caps, const double[::1] penalties, const double[::1] typicals,
               const double[::1] priorities, threads=None, groups=None):
    """Return the rows in order, splitting on the given columns by their greatest terms.

    The rows of each of the `groups` stay together. Those are numbered from 0, with no gap.
    """
    cdef Job job
    job.rows = engine.rows_of(coordinates)
    job.columns, job.candidates = &columns[0], columns.shape[0]
    job.slopes, job.caps, job.penalties = &slopes[0], &caps[0], &penalties[0]
    job.typicals, job.priorities = &typicals[0], &priorities[0]
    cdef cnp.ndarray entries = np.empty((job.rows.count, 2), np.int64), starts, stops, cuts
    entries[:, 1] = np.arange(job.rows.count) if groups is None else groups.argsort(kind="stable")
    job.entries = <Entry*>cnp.PyArray_DATA(entries)
    cdef int team = threads_for(threads, 100.0 * job.rows.count)
    sizes = [job.rows.count] if groups is None else np.bincount(groups)
    stops = np.cumsum(sizes, dtype=np.int64)
    starts = stops - sizes
    while job.rows.count and len(starts):
        cuts = np.zeros_like(starts)
        job.starts = <int64_t*>cnp.PyArray_DATA(starts)
        job.stops = <int64_t*>cnp.PyArray_DATA(stops)
        job.cuts = <int64_t*>cnp.PyArray_DATA(cuts)
        run_tasks(range_task, &job, len(starts), team)
        was_split = cuts > 0
        starts = np.concatenate([starts[was_split], cuts[was_split]])
        stops = np.concatenate([cuts[was_split], stops[was_split]])
    return entries[:, 1].copy()


ctypedef struct GatherJob:
    Rows rows
    const int64_t* order
    double* stored
    double* ranges  # column by (low, high, excluded count) by tile


cdef int gather_task(void* context, Py_ssize_t column, int thread) noexcept nogil:
    cdef GatherJob* job = <GatherJob*>context
    cdef Py_ssize_t count = job.rows.count, tiles = pieces(count, LANES), t, i, excluded
    cdef const double* source = job.rows.data + column * job.rows.column_step
    cdef double* stored = job.stored + column * count
    cdef double* ranges = job.ranges + column * 3 * tiles
    cdef double low, high, value
    for t in range(tiles):
        low, high, excluded = INFINITY, -INFINITY, 0
        for i in range(t * LANES, min((t + 1) * LANES, count)):
            value = stored[i] = source[job.order[i] * job.rows.row_step]
            low = value if value < low else low
            high = value if value > high else high
            excluded += value != value
        ranges[t], ranges[tiles + t], ranges[2 * tiles + t] = low, high, excluded
    return OK


def gather(Engine engine, coordinates, const int64_t[::1] order, threads=None):
    """Return the rows in an order, and each column's low, high and excluded count in each tile."""
    cdef GatherJob job = GatherJob(engine.rows_of(coordinates), &order[0], NULL, NULL)
    cdef Py_ssize_t columns = engine.plan.columns
    cdef cnp.ndarray stored = np.empty((job.rows.count, columns), order="F")
    cdef cnp.ndarray ranges = np.empty((columns, 3, pieces(job.rows.count, LANES)))
    job.stored, job.ranges = <double*>cnp.PyArray_DATA(stored), <double*>cnp.PyArray_DATA(ranges)
    run_tasks(gather_task, &job, columns, threads_for(threads, 10.0 * job.rows.count * columns))
    return stored, ranges
