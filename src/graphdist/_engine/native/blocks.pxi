# Run many programs over many tiles, and write the distances out.

from libc.float cimport FLT_MAX, FLT_MIN

from graphdist._engine.native.layout cimport OK, OUT_OF_RANGE, Output

cdef enum:
    # How many tiles a program runs over before the next one does: they stay in the first-level
    # cache, and the branch predictor learns the program.
    PANEL = 4


cdef inline bint all_between(const double* sums, double low, double high) noexcept nogil:
    # Sums are not negative, so their bits are in the same order, and a sign shows one outside.
    cdef uint64_t low_bits = bits_of(low), high_bits = bits_of(high), outside = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        outside |= (bits_of(sums[lane]) - low_bits) | (high_bits - bits_of(sums[lane]))
    return outside >> 63 == 0


cdef int write_lanes(norm_t* norm, const Plan* plan, Point x, Rows rows, const double* sums,
                     bint safe, const Output* out, Py_ssize_t at,
                     Py_ssize_t first_lane) noexcept nogil:
    """Write part of a tile, or a strided one, or one whose sums may have left the safe range."""
    cdef double distances[LANES]
    cdef double low = FLT_MIN if out.single else 0, high = FLT_MAX if out.single else DBL_MAX
    cdef double inverse_p = 1 / plan.p
    cdef Py_ssize_t lane, step = out.column_step
    cdef int status = OK
    for lane in range((rows.count + 3) & ~3):  # Rounded up to fours, which vectorise.
        distances[lane] = root(norm, inverse_p, sums[lane])
    if not safe:
        for lane in range(first_lane, rows.count):
            if not is_safe(sums[lane]):
                distances[lane] = careful_distance(plan, x, point_at(rows, lane))
            if not (low <= distances[lane] <= high or distances[lane] in (0, INFINITY)):
                status = OUT_OF_RANGE
    if out.single:
        for lane in range(first_lane, rows.count):
            (<float*>out.data)[at + lane * step] = <float>distances[lane]
    else:
        for lane in range(first_lane, rows.count):
            (<double*>out.data)[at + lane * step] = distances[lane]
    return status


cdef inline void write_all_roots(norm_t* norm, const Plan* plan, Pending* pending) noexcept nogil:
    while pending.done < LANES:
        write_roots(norm, plan, pending, lanes_at_once(norm))


cdef int block(norm_t* norm, const Plan* plan, const char* programs, Py_ssize_t x_start,
               Py_ssize_t x_stop, const char* tiles, Py_ssize_t y_start, Py_ssize_t y_stop,
               Output out) noexcept nogil:
    """Write the distances from rows x_start to x_stop of X to rows y_start to y_stop of Y."""
    cdef double buffers[2 * LANES + 8]
    cdef double* sums = <double*>on_cache_line(buffers)
    cdef Pending pending = Pending(sums + LANES, NULL, out.single, LANES)
    # No root is farther from 1 than its sum, so a sum that fits float32 has a root that does.
    cdef double low = FLT_MIN if out.single else SAFE_LOW
    cdef double high = FLT_MAX if out.single else SAFE_HIGH
    cdef const Program* program
    cdef const Tile* tile
    cdef Py_ssize_t tile_count = pieces(y_stop - y_start, LANES)
    cdef Py_ssize_t panel, i, t, j, row_at, at, first_column = 0
    cdef bint safe
    cdef int status = OK
    for panel in range(pieces(tile_count, PANEL)):
        for i in range(x_start, x_stop):
            program = <const Program*>(programs + (i - x_start) * plan.program_size)
            row_at = i * out.row_step
            if out.condensed:
                first_column = i + 1
                row_at = i * out.condensed - (i + 1) * (i + 2) // 2
            for t in range(panel * PANEL, min((panel + 1) * PANEL, tile_count)):
                j = y_start + t * LANES
                if j + LANES <= first_column:
                    continue
                tile = <const Tile*>(tiles + t * plan.tile_size)
                at = row_at + j * out.column_step
                tile_sums(norm, plan, program, tile, sums, &pending)
                safe = not (program.guarded | tile.outside) or all_between(sums, low, high)
                if safe and out.column_step == 1 and j >= first_column and tile.rows.count == LANES:
                    write_all_roots(norm, plan, &pending)
                    sums, pending.sums = <double*>pending.sums, sums
                    pending.out = <char*>out.data + at * (4 if out.single else 8)
                    pending.done = 0
                else:
                    status |= write_lanes(norm, plan, program.x, tile.rows, sums, safe, &out, at,
                                          max(0, first_column - j))
    write_all_roots(norm, plan, &pending)
    return status
