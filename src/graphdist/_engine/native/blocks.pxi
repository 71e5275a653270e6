# Run many programs over many tiles, and write the distances out.

from libc.float cimport FLT_MAX, FLT_MIN

from graphdist._engine.native.layout cimport OK, OUT_OF_RANGE, Output

cdef enum:
    # How many tiles a program runs over before the next one does: they stay in the first-level
    # cache, and the branch predictor learns the program.
    PANEL = 4
    # With more dense numbers than this, a panel would not stay even in the second-level cache.
    MOST_DENSE_IN_PANEL = 256


cdef inline bint may_overflow(const Plan* plan, const Program* program,
                              const Tile* tile) noexcept nogil:
    """If not, a sum is infinite only where its distance is."""
    return plan.guarded | program.outside | tile.outside


cdef inline bint all_between(const double* sums, double low, double high) noexcept nogil:
    # Sums are not negative, so their bits are in the same order, and a sign shows one outside.
    cdef uint64_t low_bits = bits_of(low), high_bits = bits_of(high), outside = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        outside |= (bits_of(sums[lane]) - low_bits) | (high_bits - bits_of(sums[lane]))
    return outside >> 63 == 0


cdef int write_lanes(norm_t* norm, const Plan* plan, Point x, Rows rows, const double* sums,
                     bint safe, Output out, Py_ssize_t at,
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


# What `block` carries from one tile to the next.
ctypedef struct Writer:
    Output out
    double* sums
    Pending pending
    double low, high  # of the sums whose roots are safe to store


cdef inline int write_tile(norm_t* norm, const Plan* plan, const Program* program, const Tile* tile,
                           const double* dots, Py_ssize_t i, Py_ssize_t j,
                           Writer* writer) noexcept nogil:
    """Write the distances from row i of X to the tile that starts at row j of Y."""
    cdef Py_ssize_t at = i * writer.out.row_step + j * writer.out.column_step, first_column = 0
    cdef double* sums = writer.sums
    cdef bint safe = True
    if writer.out.condensed:
        first_column = i + 1
        at = i * writer.out.condensed - (i + 1) * (i + 2) // 2 + j
        if j + LANES <= first_column:
            return OK
    tile_sums(norm, plan, program, tile, sums, &writer.pending)
    if dots != NULL:
        add_dense(plan, program, tile, dots, sums)
    if program.guarded | tile.outside:
        safe = all_between(sums, writer.low,
                           writer.high if may_overflow(plan, program, tile) else INFINITY)
    if not (safe and writer.out.column_step == 1 and j >= first_column
            and tile.rows.count == LANES):
        return write_lanes(norm, plan, program.x, tile.rows, sums, safe, writer.out, at,
                           max(0, first_column - j))
    write_all_roots(norm, plan, &writer.pending)
    writer.sums, writer.pending.sums = <double*>writer.pending.sums, sums
    writer.pending.out = <char*>writer.out.data + at * (4 if writer.out.single else 8)
    writer.pending.done = 0
    return OK


cdef inline int plain_block(norm_t* norm, const Plan* plan, const char* programs,
                            Py_ssize_t x_start, Py_ssize_t x_stop, const char* tiles,
                            Py_ssize_t y_start, Py_ssize_t tile_count,
                            Writer* writer) noexcept nogil:
    cdef Py_ssize_t panel, i, t
    cdef const Program* program
    cdef int status = OK
    for panel in range(pieces(tile_count, PANEL)):
        for i in range(x_start, x_stop):
            program = program_at(plan, programs, i - x_start)
            for t in range(panel * PANEL, min((panel + 1) * PANEL, tile_count)):
                status |= write_tile(norm, plan, program, <const Tile*>(tiles + t * plan.tile_size),
                                     NULL, i, y_start + t * LANES, writer)
    return status


cdef int dense_block(const Plan* plan, const char* programs, Py_ssize_t x_start, Py_ssize_t x_stop,
                     const char* tiles, Py_ssize_t y_start, Py_ssize_t tile_count,
                     Writer* writer) noexcept nogil:
    cdef double buffer[DOT_ROWS * LANES + 8]
    cdef double* dots = <double*>on_cache_line(buffer)
    cdef const Tile* tile
    cdef Py_ssize_t panel, group, first, count, t, j, i
    cdef Py_ssize_t size = PANEL if plan.dense <= MOST_DENSE_IN_PANEL else 1
    cdef int status = OK
    for panel in range(pieces(tile_count, size)):
        for group in range(pieces(x_stop - x_start, DOT_ROWS)):
            first = group * DOT_ROWS
            count = min(<Py_ssize_t>DOT_ROWS, x_stop - x_start - first)
            for t in range(panel * size, min((panel + 1) * size, tile_count)):
                j = y_start + t * LANES
                if writer.out.condensed and j + LANES <= x_start + first + 1:
                    continue
                tile = <const Tile*>(tiles + t * plan.tile_size)
                dot_rows(plan, program_at(plan, programs, first), count, tile, dots)
                for i in range(count):
                    status |= write_tile(<Two*>NULL, plan, program_at(plan, programs, first + i),
                                         tile, dots + i * LANES, x_start + first + i, j, writer)
    return status


cdef int block(norm_t* norm, const Plan* plan, const char* programs, Py_ssize_t x_start,
               Py_ssize_t x_stop, const char* tiles, Py_ssize_t y_start, Py_ssize_t y_stop,
               Output out) noexcept nogil:
    """Write the distances from rows x_start to x_stop of X to rows y_start to y_stop of Y."""
    cdef double buffers[2 * LANES + 8]
    cdef Py_ssize_t tile_count = pieces(y_stop - y_start, LANES)
    cdef Writer writer, dense_writer
    cdef int status
    writer.out = out
    writer.sums = <double*>on_cache_line(buffers)
    writer.pending = Pending(writer.sums + LANES, NULL, out.single, LANES)
    # No root is farther from 1 than its sum, so a sum that fits float32 has a root that does.
    writer.low = FLT_MIN if out.single else SAFE_LOW
    writer.high = FLT_MAX if out.single else SAFE_HIGH
    if norm_t is Two and plan.dense:
        dense_writer = writer  # A copy, so that the other one can stay in registers.
        status = dense_block(plan, programs, x_start, x_stop, tiles, y_start, tile_count,
                             &dense_writer)
        writer = dense_writer
    else:
        status = plain_block(norm, plan, programs, x_start, x_stop, tiles, y_start, tile_count,
                             &writer)
    write_all_roots(norm, plan, &writer.pending)
    return status
