# Divide sums over variables by the weight of the variables that each pair shares, as Gower does.

cdef enum:
    SHARING_ROWS = 32  # in a task
    # Columns whose weights stay in cache from row to row, and long enough to be prefetched.
    SHARING_COLUMNS = 16 * LANES


ctypedef struct SharingJob:
    double* sums  # rows by columns
    Py_ssize_t rows, columns, picks
    const int64_t* picked  # rows by picks
    const double* weights  # any number of rows, padded to whole tiles
    Py_ssize_t padded_columns


cdef inline void divide_strip(const SharingJob* job, Py_ssize_t row,
                              Py_ssize_t start) noexcept nogil:
    cdef double totals[STRIP]
    cdef const double* weights
    cdef double* sums = job.sums + row * job.columns + start
    cdef Py_ssize_t pick, lane
    for lane in range(STRIP):
        totals[lane] = 0
    for pick in range(job.picks):
        weights = job.weights + job.picked[row * job.picks + pick] * job.padded_columns + start
        for lane in range(STRIP):
            totals[lane] += weights[lane]
    if start + STRIP <= job.columns:  # A known length keeps the loop in whole vectors.
        for lane in range(STRIP):
            sums[lane] /= totals[lane]
    else:
        for lane in range(job.columns - start):
            sums[lane] /= totals[lane]


cdef int sharing_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef SharingJob job = (<SharingJob*>context)[0]
    cdef Py_ssize_t run, first, width, row, strip
    for run in range(pieces(job.columns, SHARING_COLUMNS)):
        first = run * SHARING_COLUMNS
        width = min(job.columns - first, <Py_ssize_t>SHARING_COLUMNS)
        for row in range(task * SHARING_ROWS, min((task + 1) * SHARING_ROWS, job.rows)):
            for strip in range(pieces(width, STRIP)):
                divide_strip(&job, row, first + strip * STRIP)
    return OK


def divide_by_shared(double[:, ::1] sums, const int64_t[:, ::1] picked,
                     const double[:, ::1] weights):
    """Divide row i of the sums by the total of the rows of `weights` that picked[i] lists.

    The rows of `weights` are padded to whole tiles.
    """
    cdef SharingJob job
    job.rows, job.columns, job.picks = sums.shape[0], sums.shape[1], picked.shape[1]
    job.padded_columns = pieces(job.columns, LANES) * LANES
    if picked.shape[0] != job.rows or np.min(picked) < 0 or np.max(picked) >= weights.shape[0]:
        raise ValueError("Each row must pick among the rows of weights.")
    if weights.shape[1] != job.padded_columns:
        raise ValueError("The weights must be padded to whole tiles.")
    job.sums, job.picked, job.weights = &sums[0, 0], &picked[0, 0], &weights[0, 0]
    cdef double work = (8.0 + job.picks) * job.rows * job.columns
    run_tasks(sharing_task, &job, pieces(job.rows, SHARING_ROWS), threads_for(None, work))
