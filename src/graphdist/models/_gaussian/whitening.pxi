# Solve a Cholesky factor against many rows of correlations, by forward substitution.
#
# BLAS's dtrsm does the same on threads of its own, which spin between calls and starve the
# distance's. Here a vector holds several queries, and BAND rows of the factor advance together.

import numpy as np

cdef extern from *:
    """
    /* Given calls to fma, clang keeps two copies of each running sum, and spills them. */
    static inline double graphdist_accumulate(double a, double b, double sum) {
    #ifdef __clang__
    #pragma clang fp contract(fast)
        return a * b + sum;
    #else
        return graphdist_multiply_add(a, b, sum);
    #endif
    }
    """
    double accumulate "graphdist_accumulate"(double, double, double) noexcept nogil

    # Four vectors, so that a band's sums fill twelve registers. Under 16 lanes, gcc would unroll
    # the loop before it is vectorised.
    enum: WIDTH "(GRAPHDIST_STRIP > 32 ? 32 : 16)"

cdef enum:
    BAND = 3
    TASK_QUERIES = 64


def pack(factor):
    """Return a lower triangle as bands of rows, each column by column, padded with the identity."""
    cdef Py_ssize_t n = len(factor), count = pieces(n, BAND), b, start
    packed = np.zeros(band_start(count))
    for b in range(count):
        start = b * BAND
        band = packed[band_start(b):band_start(b + 1)].reshape(-1, BAND)
        band[start:] = np.eye(BAND)
        rows = factor[start:start + BAND, :start + BAND]
        band[:rows.shape[1], :rows.shape[0]] = rows.T
    return packed


cdef inline Py_ssize_t band_start(Py_ssize_t band) noexcept nogil:
    return BAND * BAND * (band * (band + 1) // 2)


cdef inline void subtract_solved(const double* band, Py_ssize_t start,
                                 double* panel) noexcept nogil:
    """Take the solved rows of a panel of WIDTH columns off the BAND rows from `start` on."""
    cdef double first[WIDTH]
    cdef double second[WIDTH]
    cdef double third[WIDTH]
    cdef Py_ssize_t _, lane
    for lane in range(WIDTH):
        first[lane] = second[lane] = third[lane] = 0
    for _ in range(start):
        for lane in range(WIDTH):
            first[lane] = accumulate(band[0], panel[lane], first[lane])
            second[lane] = accumulate(band[1], panel[lane], second[lane])
            third[lane] = accumulate(band[2], panel[lane], third[lane])
        band += BAND
        panel += WIDTH
    for lane in range(WIDTH):
        panel[lane] -= first[lane]
        panel[WIDTH + lane] -= second[lane]
        panel[2 * WIDTH + lane] -= third[lane]


cdef inline void solve_corner(const double* corner, double* rows) noexcept nogil:
    cdef double a = corner[0], b = corner[1], c = corner[2], d = corner[4], e = corner[5]
    cdef double f = corner[8], u, v
    cdef Py_ssize_t lane
    for lane in range(WIDTH):
        rows[lane] = u = rows[lane] / a
        rows[WIDTH + lane] = v = (rows[WIDTH + lane] - b * u) / d
        rows[2 * WIDTH + lane] = (rows[2 * WIDTH + lane] - c * u - e * v) / f


ctypedef struct WhiteningJob:
    const double* packed
    double* cross
    double* squares
    double* scratch
    Py_ssize_t queries, n, bands
    bint in_place


cdef int whitening_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef WhiteningJob job = (<WhiteningJob*>context)[0]
    cdef Py_ssize_t first = task * TASK_QUERIES, size = job.bands * BAND * WIDTH, b, s, k, lane
    cdef Py_ssize_t count = min(<Py_ssize_t>TASK_QUERIES, job.queries - first)
    cdef double* panels = job.scratch + thread * size * (TASK_QUERIES // WIDTH)
    cdef double* panel
    cdef double* rows[WIDTH]
    cdef double squares[WIDTH]
    cdef const double* band
    for s in range(pieces(count, WIDTH)):
        panel = panels + s * size
        for lane in range(WIDTH):  # Spare lanes repeat the last query.
            rows[lane] = job.cross + (first + min(s * WIDTH + lane, count - 1)) * job.n
        for k in range(job.n):
            for lane in range(WIDTH):
                panel[k * WIDTH + lane] = rows[lane][k]
        for k in range(job.n * WIDTH, size):
            panel[k] = 0
    for b in range(job.bands):
        band = job.packed + band_start(b)
        for s in range(pieces(count, WIDTH)):
            subtract_solved(band, b * BAND, panels + s * size)
            solve_corner(band + b * BAND * BAND, panels + s * size + b * BAND * WIDTH)
    for s in range(pieces(count, WIDTH)):
        panel = panels + s * size
        for lane in range(WIDTH):
            squares[lane] = 0
        for k in range(job.n):
            for lane in range(WIDTH):
                squares[lane] += panel[k * WIDTH + lane] * panel[k * WIDTH + lane]
        for lane in range(min(<Py_ssize_t>WIDTH, count - s * WIDTH)):
            job.squares[first + s * WIDTH + lane] = squares[lane]
            if job.in_place:
                for k in range(job.n):
                    job.cross[(first + s * WIDTH + lane) * job.n + k] = panel[k * WIDTH + lane]
    return OK


def whiten(const double[::1] packed, double[:, ::1] cross, bint in_place):
    """Return |L^-1 row|**2 for each row of cross. With `in_place`, L^-1 row replaces the row."""
    cdef Py_ssize_t queries = cross.shape[0], n = cross.shape[1], bands = pieces(n, BAND)
    if packed.shape[0] != band_start(bands):
        raise ValueError("There must be one column per row of the factor.")
    result = np.empty(queries)
    cdef double[::1] squares = result
    cdef int team = threads_for(None, 0.25 * queries * n * n)
    cdef Scratch scratch = Scratch.__new__(
        Scratch, team * bands * BAND * TASK_QUERIES * sizeof(double))
    cdef WhiteningJob job = WhiteningJob(
        &packed[0], &cross[0, 0], &squares[0], <double*>scratch.data, queries, n, bands, in_place)
    run_tasks(whitening_task, &job, pieces(queries, TASK_QUERIES), team)
    return result
