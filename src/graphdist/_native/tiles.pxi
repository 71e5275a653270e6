# Run programs over tiles, and write the distances out.

from libc.float cimport FLT_MAX, FLT_MIN

from graphdist._native.layout cimport OK, OUT_OF_RANGE, Output

cdef extern from *:
    # How many tiles a program runs over before the next one does: they stay in the first-level
    # cache, and the branch predictor learns the program.
    enum: PANEL "GRAPHDIST_PANEL"
    # How many lanes' sums fit in the vector registers.
    enum: STRIP "GRAPHDIST_STRIP"

ctypedef fused real_t:
    float
    double


cdef inline const Step* add_band(norm_t* norm, const count_t* tile, const Step* band,
                                 double* sums, bint first) noexcept nogil:
    """Add one band of the discrete part to the sums, and return the step after it."""
    cdef count_t counts[LANES]
    cdef const count_t* row = <const count_t*>(<const char*>tile + band.offset)
    cdef count_t code = <count_t>band.value.count, shared
    cdef double unit = band.factor.real, count
    cdef const Step* step = band + 1
    cdef const Step* stop = step + band.index
    cdef Py_ssize_t lane
    for lane in range(LANES):
        counts[lane] = row[lane] + code
    while step < stop:
        row = <const count_t*>(<const char*>tile + step.offset)
        code, shared = <count_t>step.value.count, <count_t>step.factor.count
        for lane in range(LANES):
            counts[lane] -= shared & -<count_t>(row[lane] == code)
        step += 1
    for lane in range(LANES):
        if count_t is uint16_t:
            count = <int32_t>counts[lane]
        else:
            count = wide_to_double(counts[lane])
        sums[lane] = add_count(norm, 0.0 if first else sums[lane], count, unit)
    return stop


cdef inline void add_continuous(norm_t* norm, const Plan* plan, const Program* program,
                                const Step* step, const Tile* tile, Py_ssize_t start,
                                double* sums) noexcept nogil:
    cdef double totals[STRIP]
    cdef const double* row
    cdef const int32_t* indices
    cdef double p = plan.p, x, scale, cap
    cdef Py_ssize_t i, lane
    cdef int care
    for lane in range(STRIP):
        totals[lane] = sums[start + lane]
    for i in range(program.numbers):
        row = <const double*>(<const char*>tile + step.offset) + start
        x, scale = step.value.real, step.factor.real
        care = step.care | (&tile.care[0])[step.index]
        if care == PLAIN:
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], x - row[lane], scale)
        elif care == MASKED:
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], masked(x - row[lane]), scale)
        else:
            cap = plan.variables[step.index].cap
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], capped(x - row[lane], cap), scale)
        step += 1
    for lane in range(STRIP):
        sums[start + lane] = totals[lane]


cdef inline void add_matrices(norm_t* norm, const Plan* plan, const Program* program,
                              const Step* step, const Tile* tile, double* sums) noexcept nogil:
    cdef const double* row
    cdef const int32_t* indices
    cdef Py_ssize_t i, lane
    for i in range(program.matrices):
        if step[i].index:
            row = <const double*>(<const char*>tile + step[i].offset)
            for lane in range(LANES):
                sums[lane] = add_power(norm, sums[lane], row[lane])
        else:
            row = plan.matrix_powers + step[i].value.count
            indices = <const int32_t*>(<const char*>tile + step[i].offset)
            for lane in range(LANES):
                sums[lane] = add_power(norm, sums[lane], row[indices[lane]])


cdef inline void tile_sums(norm_t* norm, const Plan* plan, const Program* program,
                           const Tile* tile, double* sums) noexcept nogil:
    """The sum of powers from x to each point of a tile."""
    cdef const Step* step = &program.steps[0]
    cdef Py_ssize_t b, lane, strip
    if program.has_rare_code & tile.has_rare_code:
        for lane in range(LANES):
            sums[lane] = pair_sum(norm, plan, program.x,
                                  point_at(tile.rows, min(lane, tile.rows.count - 1)))
        return
    if plan.band_count == 1 and not plan.wide:
        step = add_band(norm, <const uint16_t*>tile, step, sums, True)
    else:
        for lane in range(LANES):
            sums[lane] = 0
        for b in range(plan.band_count):
            if plan.wide:
                step = add_band(norm, <const uint64_t*>tile, step, sums, False)
            else:
                step = add_band(norm, <const uint16_t*>tile, step, sums, False)
    for strip in range(LANES // STRIP):
        add_continuous(norm, plan, program, step, tile, strip * STRIP, sums)
    add_matrices(norm, plan, program, step + program.numbers, tile, sums)


cdef int mend_unsafe(const Plan* plan, const Program* program, const Tile* tile,
                     const double* sums, double* distances, bint single) noexcept nogil:
    """Redo the distances whose sums left the safe range, and see that all fit the output."""
    cdef double low = FLT_MIN if single else 0, high = FLT_MAX if single else DBL_MAX, distance
    cdef int64_t doubtful = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        doubtful |= -<int64_t>(
            (is_safe(sums[lane]) == 0) | (distances[lane] < low) | (distances[lane] > high))
    for lane in range(tile.rows.count if doubtful else 0):
        if not is_safe(sums[lane]):
            distances[lane] = careful_distance(plan, program.x, point_at(tile.rows, lane))
        distance = distances[lane]
        if not (low <= distance <= high or distance == 0 or distance == INFINITY):
            doubtful = 1
    return OUT_OF_RANGE if doubtful == 1 else OK


cdef inline int write_tile(norm_t* norm, const Plan* plan, const Program* program,
                           const Tile* tile, const double* sums, real_t* out, Py_ssize_t at,
                           Py_ssize_t step, Py_ssize_t first_lane) noexcept nogil:
    cdef double distances[LANES]
    cdef double inverse_p = 1 / plan.p
    cdef Py_ssize_t lane
    cdef int status = OK
    if step == 1 and first_lane == 0 and tile.rows.count == LANES and not program.guarded:
        for lane in range(LANES):
            out[at + lane] = <real_t>root(norm, inverse_p, sums[lane])
        return OK
    for lane in range(LANES if program.guarded else (tile.rows.count + 7) & ~7):
        distances[lane] = root(norm, inverse_p, sums[lane])
    if program.guarded:
        status = mend_unsafe(plan, program, tile, sums, distances, real_t is float)
    for lane in range(first_lane, tile.rows.count):
        out[at + lane * step] = <real_t>distances[lane]
    return status


cdef int block(norm_t* norm, const Plan* plan, const char* programs, Py_ssize_t x_start,
               Py_ssize_t x_stop, const char* tiles, Py_ssize_t y_start, Py_ssize_t y_stop,
               Output out) noexcept nogil:
    """Write the distances from rows x_start to x_stop of X to rows y_start to y_stop of Y."""
    cdef double sums[LANES]
    cdef const Program* program
    cdef const Tile* tile
    cdef Py_ssize_t tile_count = pieces(y_stop - y_start, LANES)
    cdef Py_ssize_t panel, i, t, j, row_at, at, first_lane = 0
    cdef int status = OK
    for panel in range(pieces(tile_count, PANEL)):
        for i in range(x_start, x_stop):
            program = <const Program*>(programs + (i - x_start) * plan.program_size)
            row_at = i * out.row_step
            if out.condensed:
                row_at = i * out.condensed - (i + 1) * (i + 2) // 2
            for t in range(panel * PANEL, min((panel + 1) * PANEL, tile_count)):
                j = y_start + t * LANES
                if out.condensed:
                    first_lane = max(0, i + 1 - j)
                    if first_lane >= LANES:
                        continue
                tile = <const Tile*>(tiles + t * plan.tile_size)
                at = row_at + j * out.column_step
                tile_sums(norm, plan, program, tile, sums)
                if out.single:
                    status |= write_tile(norm, plan, program, tile, sums, <float*>out.data, at,
                                         out.column_step, first_lane)
                else:
                    status |= write_tile(norm, plan, program, tile, sums, <double*>out.data, at,
                                         out.column_step, first_lane)
    return status
