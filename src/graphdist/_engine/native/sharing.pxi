# Divide sums over variables by the weight of the variables that each pair shares, as Gower does.

cdef enum:
    SHARING_ROWS = 32  # in a task


ctypedef struct SharingJob:
    double* sums  # rows by columns
    Py_ssize_t rows, columns, parts
    const uint8_t* chosen  # rows by parts
    const double* weights  # parts by columns, padded to whole strips
    Py_ssize_t padded_columns


cdef inline void divide_strip(const SharingJob* job, Py_ssize_t row,
                              Py_ssize_t start) noexcept nogil:
    cdef double totals[STRIP]
    cdef const double* weights
    cdef double* sums = job.sums + row * job.columns + start
    cdef Py_ssize_t part, lane
    for lane in range(STRIP):
        totals[lane] = 0
    for part in range(job.parts):
        if job.chosen[row * job.parts + part]:
            weights = job.weights + part * job.padded_columns + start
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
    cdef Py_ssize_t strip, row
    # A strip's weights stay in the first-level cache from one row to the next.
    for strip in range(pieces(job.columns, STRIP)):
        for row in range(task * SHARING_ROWS, min((task + 1) * SHARING_ROWS, job.rows)):
            divide_strip(&job, row, strip * STRIP)
    return OK


def divide_by_shared(double[:, ::1] sums, const uint8_t[:, ::1] chosen,
                     const double[:, ::1] weights):
    """Divide sums[i, j] by the total of weights[k, j] over the k for which chosen[i, k] is set.

    The rows of `weights` are padded to whole tiles.
    """
    cdef SharingJob job
    job.rows, job.columns, job.parts = sums.shape[0], sums.shape[1], weights.shape[0]
    job.padded_columns = pieces(job.columns, LANES) * LANES
    if chosen.shape[0] != job.rows or chosen.shape[1] != job.parts:
        raise ValueError("Each row must choose among all the rows of weights.")
    if weights.shape[1] != job.padded_columns:
        raise ValueError("The weights must be padded to whole tiles.")
    job.sums, job.chosen, job.weights = &sums[0, 0], &chosen[0, 0], &weights[0, 0]
    cdef double work = (8.0 + job.parts) * job.rows * job.columns
    run_tasks(sharing_task, &job, pieces(job.rows, SHARING_ROWS), threads_for(None, work))
