# One column of up to 64 rows, as the lanes of a tile.

from graphdist._engine.native.layout cimport LANES, Program, Rows, Tile, program_at

cdef extern from *:
    """
    #ifdef __AVX512F__
    #define GRAPHDIST_HAS_MASKS 1
    #else
    #define GRAPHDIST_HAS_MASKS 0
    #endif

    /* Widening the result of a comparison costs more than it saves, but for masks and for SSE2,
       which cannot compare 64 bits. */
    #if GRAPHDIST_HAS_MASKS || (defined(__SSE2__) && !defined(__AVX2__))
    typedef uint16_t graphdist_wide_code;
    #else
    typedef uint64_t graphdist_wide_code;
    #endif
    """
    # A feature's code in a tile whose counts are wide.
    ctypedef uint64_t wide_code_t "graphdist_wide_code"

    # AVX-512, whose instructions can leave some lanes as they are.
    enum: HAS_MASKS "GRAPHDIST_HAS_MASKS"

    # How many lanes' sums fit in the vector registers.
    enum: STRIP "GRAPHDIST_STRIP"


cdef inline void load_lanes(Rows rows, Py_ssize_t column, double* lanes) noexcept nogil:
    cdef const double* source = rows.data + column * rows.column_step
    cdef Py_ssize_t lane
    if rows.row_step == 1 and rows.count == LANES:
        for lane in range(LANES):
            lanes[lane] = source[lane]
        return
    for lane in range(rows.count):
        lanes[lane] = source[lane * rows.row_step]
    cdef double last = source[(rows.count - 1) * rows.row_step]
    for lane in range(rows.count, LANES):
        lanes[lane] = last


cdef inline void fill_lanes(const Variable* variable, double* lanes) noexcept nogil:
    cdef double typical = variable.typical
    cdef Py_ssize_t lane
    for lane in range(LANES):
        lanes[lane] = lanes[lane] if lanes[lane] == lanes[lane] else typical
