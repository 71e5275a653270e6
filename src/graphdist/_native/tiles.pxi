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


cdef inline void count_band(const Tile* tile, const Step* band, Py_ssize_t start, Py_ssize_t lanes,
                            count_t* counts) noexcept nogil:
    """own(x) + own(y) - shared, for one band of the discrete part and some lanes."""
    cdef const count_t* row = <const count_t*>(<const char*>tile + band.offset) + start
    cdef count_t code = <count_t>band.value.count, shared
    cdef const Step* step = band + 1
    cdef Py_ssize_t lane
    for lane in range(lanes):
        counts[lane] = row[lane] + code
    while step <= band + band.index:
        row = <const count_t*>(<const char*>tile + step.offset) + start
        code, shared = <count_t>step.value.count, <count_t>step.factor.count
        for lane in range(lanes):
            counts[lane] -= shared & -<count_t>(row[lane] == code)
        step += 1


cdef inline void add_narrow_band(norm_t* norm, const Tile* tile, const Step* band, bint first,
                                 double* sums) noexcept nogil:
    cdef uint16_t counts[LANES]
    cdef double unit = band.factor.real
    cdef Py_ssize_t lane
    count_band[uint16_t](tile, band, 0, LANES, counts)
    for lane in range(LANES):
        sums[lane] = add_count(norm, 0.0 if first else sums[lane], <int32_t>counts[lane], unit)


cdef inline void add_wide_band(norm_t* norm, const Tile* tile, const Step* band, Py_ssize_t start,
                               double* sums) noexcept nogil:
    cdef uint64_t counts[STRIP]
    cdef double unit = band.factor.real
    cdef Py_ssize_t lane
    count_band[uint64_t](tile, band, start, STRIP, counts)
    for lane in range(STRIP):
        sums[start + lane] = add_count(norm, sums[start + lane], wide_to_double(counts[lane]), unit)


cdef void add_bands(norm_t* norm, const Plan* plan, const Program* program, const Tile* tile,
                    double* sums) noexcept nogil:
    cdef const Step* band = &program.steps[0]
    cdef Py_ssize_t b, lane, strip
    for lane in range(LANES):
        sums[lane] = 0
    for b in range(plan.band_count):
        if plan.wide:
            for strip in range(LANES // STRIP):
                add_wide_band(norm, tile, band, strip * STRIP, sums)
        else:
            add_narrow_band(norm, tile, band, False, sums)
        band += 1 + band.index


cdef inline void add_numbers(norm_t* norm, const Plan* plan, const Program* program,
                             const Tile* tile, Py_ssize_t start, bint outside,
                             double* sums) noexcept nogil:
    cdef double totals[STRIP]
    cdef const Step* step = &program.steps[0] + program.discrete
    cdef const Step* stop = step + program.numbers
    cdef const double* row
    cdef double p = plan.p, x, scale, cap
    cdef Py_ssize_t lane
    for lane in range(STRIP):
        totals[lane] = sums[start + lane]
    while step < stop:
        row = <const double*>(<const char*>tile + step.offset) + start
        x, scale = step.value.real, step.factor.real
        if outside:
            cap = plan.variables[step.index].cap
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], capped(x - row[lane], cap), scale)
        elif norm_t is not Maximum and (&tile.has_excluded[0])[step.index]:
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], masked(x - row[lane]), scale)
        else:
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], x - row[lane], scale)
        step += 1
    for lane in range(STRIP):
        sums[start + lane] = totals[lane]


cdef void add_capped_numbers(norm_t* norm, const Plan* plan, const Program* program,
                             const Tile* tile, double* sums) noexcept nogil:
    cdef Py_ssize_t strip
    for strip in range(LANES // STRIP):
        add_numbers(norm, plan, program, tile, strip * STRIP, True, sums)


cdef void add_matrices(norm_t* norm, const Plan* plan, const Program* program, const Tile* tile,
                       double* sums) noexcept nogil:
    cdef const Step* step = &program.steps[0] + program.discrete + program.numbers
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


cdef void sums_by_pairs(norm_t* norm, const Plan* plan, Point x, Rows rows,
                        double* sums) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        sums[lane] = pair_sum(norm, plan, x, point_at(rows, min(lane, rows.count - 1)))


cdef inline void tile_sums(norm_t* norm, const Plan* plan, const Program* program,
                           const Tile* tile, double* sums) noexcept nogil:
    """The sum of powers from x to each point of a tile.

    The less common work is in functions of its own, where it takes no registers from the rest.
    """
    cdef Py_ssize_t strip
    if program.has_rare_code & tile.has_rare_code:
        sums_by_pairs(norm, plan, program.x, tile.rows, sums)
        return
    if plan.band_count == 1 and not plan.wide:
        add_narrow_band(norm, tile, &program.steps[0], True, sums)
    else:
        add_bands(norm, plan, program, tile, sums)
    if program.outside | tile.outside:
        add_capped_numbers(norm, plan, program, tile, sums)
    elif program.numbers:
        for strip in range(LANES // STRIP):
            add_numbers(norm, plan, program, tile, strip * STRIP, False, sums)
    if program.matrices:
        add_matrices(norm, plan, program, tile, sums)


cdef inline bint all_between(const double* sums, double low, double high) noexcept nogil:
    # Sums are not negative, so their bits are in the same order, and a sign shows one outside.
    cdef uint64_t low_bits = bits_of(low), high_bits = bits_of(high), outside = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        outside |= (bits_of(sums[lane]) - low_bits) | (high_bits - bits_of(sums[lane]))
    return outside >> 63 == 0


cdef int mend_unsafe(const Plan* plan, Point x, Rows rows, const double* sums, double* distances,
                     bint single) noexcept nogil:
    """Redo the distances whose sums left the safe range, and see that all fit the output."""
    cdef double low = FLT_MIN if single else 0, high = FLT_MAX if single else DBL_MAX
    cdef Py_ssize_t lane
    cdef int status = OK
    for lane in range(rows.count):
        if not is_safe(sums[lane]):
            distances[lane] = careful_distance(plan, x, point_at(rows, lane))
        if not (low <= distances[lane] <= high or distances[lane] in (0, INFINITY)):
            status = OUT_OF_RANGE
    return status


cdef inline int write_tile(norm_t* norm, const Plan* plan, const Program* program,
                           const Tile* tile, const double* sums, real_t* out, Py_ssize_t at,
                           Py_ssize_t step, Py_ssize_t first_lane) noexcept nogil:
    cdef double distances[LANES]
    cdef double inverse_p = 1 / plan.p
    cdef Py_ssize_t lane
    cdef int status = OK
    # No root is farther from 1 than its sum, so a sum that fits float32 has a root that does.
    cdef bint safe = not program.guarded or (
        all_between(sums, FLT_MIN, FLT_MAX) if real_t is float
        else all_between(sums, SAFE_LOW, SAFE_HIGH))
    if safe and step == 1 and first_lane == 0 and tile.rows.count == LANES:
        for lane in range(LANES):
            out[at + lane] = <real_t>root(norm, inverse_p, sums[lane])
        return OK
    for lane in range((tile.rows.count + 3) & ~3):
        distances[lane] = root(norm, inverse_p, sums[lane])
    if not safe:
        status = mend_unsafe(plan, program.x, tile.rows, sums, distances, real_t is float)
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
