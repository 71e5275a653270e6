"""Order points as the leaves of a k-d tree, and group the leaves into nodes of many children."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from graphdist._engine.native.layout cimport FAN, LANES, OK, Rows
from graphdist._engine.native.parallel cimport run_tasks, threads_for

from graphdist._kernels cimport Engine

cnp.import_array()

cdef enum:
    SAMPLES = 16  # rows that choose the variable of a split
    PAIRS = 2 * SAMPLES
    MOST_PIVOTS = 31
    LONG_RUN = LANES // 2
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
    int64_t* spans  # by position: the size of the range that was split there, or 0
    const int64_t* starts  # of this round's ranges
    const int64_t* stops
    int64_t* cuts  # where each was split, or 0 if it is finished


cdef inline double value_at(const Job* job, Py_ssize_t candidate, int64_t row) noexcept nogil:
    """A coordinate, with an unknown number at its typical value."""
    cdef Py_ssize_t at = row * job.rows.row_step + job.columns[candidate] * job.rows.column_step
    cdef double value = job.rows.data[at], typical = job.typicals[candidate]
    return value if value == value else typical


cdef inline double sum_of_squares(const double* terms) noexcept nogil:
    """Add in four chains, which do not wait for each other."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, chain
    for i in range(PAIRS // 4):
        for chain in range(4):
            sums[chain] += terms[4 * i + chain] * terms[4 * i + chain]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef Py_ssize_t widest(const Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The candidate with the largest terms among a few rows, or -1 if they are all alike."""
    cdef int64_t rows[SAMPLES]
    cdef double values[2 * SAMPLES]  # Twice over, for the pairs that wrap round.
    cdef double terms[PAIRS]
    cdef double best_spread = 0, spread, slope, cap, penalty, term, without_v, u, v
    cdef Py_ssize_t best = -1, candidate, i, j
    for i in range(SAMPLES):
        rows[i] = job.entries[start + i * (stop - start) // SAMPLES].row
    for candidate in range(job.candidates):
        slope, cap, penalty = job.slopes[candidate], job.caps[candidate], job.penalties[candidate]
        for i in range(SAMPLES):
            values[i] = values[SAMPLES + i] = value_at(job, candidate, rows[i])
        for j in range(2):
            for i in range(SAMPLES):
                u, v = values[i], values[i + 3 + 4 * j]
                term = fabs(u - v) * slope
                term = term if term < cap else cap
                term = term if u == u else penalty
                without_v = penalty if u == u else 0.0
                terms[j * SAMPLES + i] = term if v == v else without_v
        spread = sum_of_squares(terms) * job.priorities[candidate]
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


cdef inline bint is_long_run(Py_ssize_t equals, Py_ssize_t count) noexcept nogil:
    """Say whether equal keys are worth keeping together, at the cost of a cut within a tile."""
    if count <= LANES or equals == count:
        return False
    return equals >= LONG_RUN or 4 * equals >= count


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
    if not is_long_run(equals, stop - start):
        return cut
    # The nearer end of the run, unless that would leave one side empty.
    if through == stop or (below > start and cut - below < through - cut):
        return below
    return through


cdef inline Py_ssize_t round_cut(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """A cut near the middle with a round number of tiles before it, so that nodes fill up."""
    cdef Py_ssize_t origin = start // LANES * LANES, quarter = (stop - start) // 4, size = LANES
    cdef Py_ssize_t low = start + quarter - origin, high = stop - quarter - 1 - origin
    while low // (2 * size) != high // (2 * size):
        size *= 2
    return origin + max(high // size * size, <Py_ssize_t>LANES)


cdef inline Py_ssize_t set_keys(const Job* job, Py_ssize_t candidate, Py_ssize_t start,
                                Py_ssize_t stop) noexcept nogil:
    """Give a range its keys, and return how many rows exclude the variable. Those sort last."""
    cdef Py_ssize_t excluded = 0, i
    cdef double key
    if candidate < 0:
        # Copies of one point go in index order, which is how their ties are broken.
        for i in range(start, stop):
            job.entries[i].key = job.entries[i].row
        return 0
    cdef const double* values = job.rows.data + job.columns[candidate] * job.rows.column_step
    cdef double typical = job.typicals[candidate]
    cdef double if_empty = typical if typical == typical else INFINITY
    for i in range(start, stop):
        key = values[job.entries[i].row * job.rows.row_step]
        job.entries[i].key = key if key == key else if_empty
        excluded += key != key
    return 0 if typical == typical else excluded


cdef Py_ssize_t split(const Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Split a range in two and return where, or 0 if it lies within one tile."""
    if start // LANES == (stop - 1) // LANES:
        return 0
    cdef Py_ssize_t excluded = set_keys(job, widest(job, start, stop), start, stop), cut
    if is_long_run(excluded, stop - start):
        cut = partition(job.entries, start, stop, INFINITY, False)
    else:
        cut = split_near(job.entries, start, stop, round_cut(start, stop))
    job.spans[cut] = stop - start
    return cut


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
               const double[::1] priorities, threads=None):
    """Return the rows in order, splitting on the given columns by their greatest terms.

    Also return, for each position, the size of the range that was split there, or 0. Both ends
    count as splits. The rows from one to the next are a *leaf*, which lies within a tile.
    """
    cdef Job job
    job.rows = engine.rows_of(coordinates)
    job.columns, job.candidates = &columns[0], columns.shape[0]
    job.slopes, job.caps, job.penalties = &slopes[0], &caps[0], &penalties[0]
    job.typicals, job.priorities = &typicals[0], &priorities[0]
    cdef cnp.ndarray entries = np.empty((job.rows.count, 2), np.int64), starts, stops, cuts
    entries[:, 1] = np.arange(job.rows.count)
    job.entries = <Entry*>cnp.PyArray_DATA(entries)
    cdef int team = threads_for(threads, 100.0 * job.rows.count)
    starts, stops = np.zeros(1, np.int64), np.full(1, job.rows.count, np.int64)
    cdef cnp.ndarray spans = np.zeros(job.rows.count + 1, np.int64)
    spans[0] = spans[job.rows.count] = job.rows.count + 1
    job.spans = <int64_t*>cnp.PyArray_DATA(spans)
    while job.rows.count and len(starts):
        cuts = np.zeros_like(starts)
        job.starts = <int64_t*>cnp.PyArray_DATA(starts)
        job.stops = <int64_t*>cnp.PyArray_DATA(stops)
        job.cuts = <int64_t*>cnp.PyArray_DATA(cuts)
        run_tasks(range_task, &job, len(starts), team)
        was_split = cuts > 0
        starts = np.concatenate([starts[was_split], cuts[was_split]])
        stops = np.concatenate([cuts[was_split], stops[was_split]])
    return entries[:, 1].copy(), spans


cdef Py_ssize_t first_split(const int64_t* spans, Py_ssize_t start, Py_ssize_t stop) noexcept:
    """The leaf before which a run of leaves was split first."""
    cdef Py_ssize_t best = start + 1, leaf
    for leaf in range(start + 2, stop):
        best = leaf if spans[leaf] > spans[best] else best
    return best


cdef void divide(const int64_t* spans, Py_ssize_t start, Py_ssize_t stop,
                 int64_t* edges) noexcept:
    """Write where the children of a node start, and then where it stops."""
    cdef Py_ssize_t full_size = 1, count, largest, child
    # To split a child that can be one full node would leave two half empty.
    while full_size * FAN < stop - start:
        full_size *= FAN
    edges[0] = start
    for child in range(FAN):
        edges[child + 1] = stop
    for count in range(1, FAN):
        largest = 0
        for child in range(count):
            if edges[child + 1] - edges[child] > edges[largest + 1] - edges[largest]:
                largest = child
        if edges[largest + 1] - edges[largest] <= full_size:
            return
        for child in range(count, largest, -1):
            edges[child + 1] = edges[child]
        edges[largest + 1] = first_split(spans, edges[largest], edges[largest + 1])


def group_leaves(const int64_t[::1] spans):
    """Return the nodes, given the span of the split before each leaf, and after the last.

    A node is a row of leaf numbers: where each child starts, and where the last one stops. The
    root is first, and each child of several leaves is a later node, in the order of their mention.
    """
    cdef Py_ssize_t leaves = spans.shape[0] - 1, count = 1, node = 0, child
    cdef int64_t[:, ::1] edges = np.empty((max(leaves, 1), FAN + 1), np.int64)
    divide(&spans[0], 0, leaves, &edges[0, 0])
    while node < count:
        for child in range(FAN):
            if edges[node, child + 1] - edges[node, child] > 1:
                divide(&spans[0], edges[node, child], edges[node, child + 1], &edges[count, 0])
                count += 1
        node += 1
    return edges.base[:count].copy()


ctypedef struct GatherJob:
    Rows rows
    const int64_t* order
    const int64_t* leaf_starts  # and then the number of rows
    Py_ssize_t leaves
    double* stored
    double* ranges  # column by (low, high, excluded count) by leaf


cdef int gather_task(void* context, Py_ssize_t column, int thread) noexcept nogil:
    cdef GatherJob* job = <GatherJob*>context
    cdef Py_ssize_t count = job.rows.count, leaves = job.leaves, leaf, i, excluded
    cdef const double* source = job.rows.data + column * job.rows.column_step
    cdef double* stored = job.stored + column * count
    cdef double* ranges = job.ranges + column * 3 * leaves
    cdef double low, high, value
    for leaf in range(leaves):
        low, high, excluded = INFINITY, -INFINITY, 0
        for i in range(job.leaf_starts[leaf], job.leaf_starts[leaf + 1]):
            value = stored[i] = source[job.order[i] * job.rows.row_step]
            low = value if value < low else low
            high = value if value > high else high
            excluded += value != value
        ranges[leaf], ranges[leaves + leaf], ranges[2 * leaves + leaf] = low, high, excluded
    return OK


def gather(Engine engine, coordinates, const int64_t[::1] order, const int64_t[::1] leaf_starts,
           threads=None):
    """Return the rows in an order, and each column's low, high and excluded count in each leaf."""
    cdef GatherJob job = GatherJob(engine.rows_of(coordinates), &order[0], &leaf_starts[0],
                                   leaf_starts.shape[0] - 1, NULL, NULL)
    cdef Py_ssize_t columns = engine.plan.columns
    cdef cnp.ndarray stored = np.empty((job.rows.count, columns), order="F")
    cdef cnp.ndarray ranges = np.empty((columns, 3, job.leaves))
    job.stored, job.ranges = <double*>cnp.PyArray_DATA(stored), <double*>cnp.PyArray_DATA(ranges)
    run_tasks(gather_task, &job, columns, threads_for(threads, 10.0 * job.rows.count * columns))
    return stored, ranges
