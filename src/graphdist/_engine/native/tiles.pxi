# Run a program over a tile: the sums of powers from one point to 64.

cdef enum:
    FEW_BANDS = 3
    BAND_RUN = 16  # bands between two looks at whether every lane has its largest

# The last tile's sums, waiting to be written. Square roots, and stores that miss the cache, stall
# everything behind them when they come in a row; so each step of the next tile takes a few.
ctypedef struct Pending:
    const double* sums
    void* out
    bint single
    Py_ssize_t done


cdef inline void write_roots(norm_t* norm, const Plan* plan, Pending* pending,
                             Py_ssize_t lanes) noexcept nogil:
    cdef double roots[LANES]
    cdef double inverse_p = 1 / plan.p
    cdef Py_ssize_t lane, done = pending.done
    for lane in range(lanes):
        roots[lane] = root(norm, inverse_p, pending.sums[done + lane])
    if pending.single:
        for lane in range(lanes):
            (<float*>pending.out)[done + lane] = <float>roots[lane]
    else:
        for lane in range(lanes):
            (<double*>pending.out)[done + lane] = roots[lane]
    pending.done = done + lanes


cdef inline Py_ssize_t lanes_at_once(norm_t* norm) noexcept nogil:
    # One vector, but for roots that compete with the terms for the same units.
    if norm_t is One or norm_t is Two or norm_t is Maximum:
        return STRIP // 8
    else:
        return LANES


cdef inline void write_some_roots(norm_t* norm, const Plan* plan, Pending* pending) noexcept nogil:
    if lanes_at_once(norm) < LANES and pending != NULL and pending.done < LANES:
        write_roots(norm, plan, pending, lanes_at_once(norm))


cdef inline count_t plus_if(count_t count, count_t amount, bint condition) noexcept nogil:
    cdef count_t more = count + amount
    if HAS_MASKS:
        return more if condition else count  # One instruction there, and a branch elsewhere.
    return count + (amount & -<count_t>condition)


cdef inline bint has_code(count_t* counts, const char* row, Py_ssize_t lane,
                          uint64_t code) noexcept nogil:
    if count_t is uint16_t:
        return (<const uint16_t*>row)[lane] == <uint16_t>code
    else:
        return (<const wide_code_t*>row)[lane] == <wide_code_t>code


cdef inline void count_band(norm_t* norm, const Plan* plan, const Tile* tile, const Step* band,
                            Py_ssize_t start, Py_ssize_t lanes, count_t* counts,
                            Pending* pending) noexcept nogil:
    """own(x) + own(y) - shared, for one band of the discrete part and some lanes."""
    cdef const count_t* row = <const count_t*>(<const char*>tile + band.offset) + start
    cdef count_t own = <count_t>band.value.count, shared
    cdef const char* codes
    cdef uint64_t code
    cdef bint is_shared
    cdef const Step* step = band + 1
    cdef const Step* stop = step + band.index
    cdef Py_ssize_t lane
    for lane in range(lanes):
        counts[lane] = row[lane] + own
    while step < stop:
        write_some_roots(norm, plan, pending)
        codes = <const char*>tile + step.offset
        code, shared = step.value.count, <count_t>step.factor.count
        for lane in range(lanes):
            is_shared = has_code(counts, codes, start + lane, code)
            counts[lane] = plus_if(counts[lane], -shared, is_shared)
        step += 1


cdef inline void share_rare_codes(const Plan* plan, const Program* program, const Tile* tile,
                                  Py_ssize_t b, Py_ssize_t start, Py_ssize_t lanes,
                                  count_t* counts) noexcept nogil:
    """A tile has no code for a rare level, so band b compares those in the points themselves."""
    cdef double values[LANES]
    cdef const Feature* feature
    cdef count_t shared
    cdef double level
    cdef Py_ssize_t f, lane
    if not program.has_rare_code & tile.has_rare_code:
        return
    for f in range(plan.bands[b - 1].stop if b else 0, plan.bands[b].stop):
        feature = &plan.features[f]
        level = program.x.data[feature.column * program.x.step]
        if feature.test == LEVEL and level >= RARE_CODE:
            load_lanes(tile.rows, feature.column, values)
            shared = <count_t>feature.shared
            for lane in range(lanes):
                counts[lane] = plus_if(counts[lane], -shared, values[start + lane] == level)


cdef inline void add_band(norm_t* norm, const Plan* plan, const Program* program, const Tile* tile,
                          Py_ssize_t b, const Step* band, Py_ssize_t start, Py_ssize_t lanes,
                          count_t* counts, double* sums) noexcept nogil:
    cdef double unit = band.factor.real, count
    cdef Py_ssize_t lane
    count_band(norm, plan, tile, band, start, lanes, counts, NULL)
    share_rare_codes(plan, program, tile, b, start, lanes, counts)
    for lane in range(lanes):
        if count_t is uint16_t:
            count = <int32_t>counts[lane]
        else:
            count = <int64_t>counts[lane] if HAS_MASKS else wide_to_double(counts[lane])
        sums[start + lane] = add_count(norm, sums[start + lane], count, unit)


cdef inline void find_largest_band(const Plan* plan, const Program* program, const Tile* tile,
                                   double* sums) noexcept nogil:
    """At p = inf, only a lane's first band that counts matters: the bands' units descend."""
    cdef uint16_t counts[LANES]
    cdef uint16_t found[LANES]  # One more than the band's number in this run, or 0.
    cdef double units[BAND_RUN + 1]
    cdef const Step* band = &program.steps[0]
    cdef Py_ssize_t run, b, lane
    cdef int64_t unsettled
    cdef bint is_first
    units[0] = 0
    for run in range(pieces(plan.band_count, BAND_RUN)):
        for lane in range(LANES):
            found[lane] = 0
        for b in range(1, 1 + min(<Py_ssize_t>BAND_RUN, plan.band_count - run * BAND_RUN)):
            count_band(<Maximum*>NULL, plan, tile, band, 0, LANES, counts, NULL)
            share_rare_codes(plan, program, tile, run * BAND_RUN + b - 1, 0, LANES, counts)
            for lane in range(LANES):
                is_first = (found[lane] == 0) & (counts[lane] != 0)
                found[lane] = <uint16_t>b if is_first else found[lane]
            units[b] = band_power(<Maximum*>NULL, 2, band.factor.real)
            band += 1 + band.index
        unsettled = 0
        for lane in range(LANES):
            sums[lane] = add_power(<Maximum*>NULL, sums[lane], units[found[lane]])
            unsettled |= -<int64_t>(sums[lane] == 0)
        if not unsettled:
            return


cdef inline void add_matrices(norm_t* norm, const Plan* plan, const Program* program,
                              const Tile* tile, double* sums) noexcept nogil:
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


cdef inline void add_numbers(norm_t* norm, const Plan* plan, const Program* program,
                             const Tile* tile, Py_ssize_t start, bint outside, double* totals,
                             Pending* pending) noexcept nogil:
    cdef const Step* step = &program.steps[0] + program.discrete
    cdef const Step* stop = step + program.numbers
    cdef const double* row
    cdef double p = plan.p, x, scale, cap, gap
    cdef Py_ssize_t lane
    while step < stop:
        write_some_roots(norm, plan, pending)
        row = <const double*>(<const char*>tile + step.offset) + start
        x, scale = step.value.real, step.factor.real
        if outside:
            cap = plan.variables[step.index].cap
            for lane in range(STRIP):
                gap = capped(x - row[lane], cap)
                totals[lane] = add_if_included(norm, p, totals[lane], gap, scale)
        # With no value outside, the one flag that can be set is HAS_EXCLUDED.
        elif norm_t is not Maximum and (&tile.number_flags[0])[step.index]:
            for lane in range(STRIP):
                totals[lane] = add_if_included(norm, p, totals[lane], x - row[lane], scale)
        else:
            for lane in range(STRIP):
                totals[lane] = add_term(norm, p, totals[lane], x - row[lane], scale)
        step += 1


cdef void add_tile_growth(norm_t* norm, const Plan* plan, Point x, const Tile* tile,
                          double* sums) noexcept nogil:
    """Add the growth of each number that one side excludes while the other is far out."""
    cdef Variable variable
    cdef const double* row
    cdef double p = plan.p, value
    cdef Py_ssize_t v, lane
    cdef uint8_t flags
    for v in range(plan.numbers):
        if not plan.variables[v].grows:
            continue
        value = x.data[plan.variables[v].column * x.step]
        flags = (&tile.number_flags[0])[v]
        if value != value:
            if not flags & HAS_OUTSIDE:
                continue
        elif not (flags & HAS_EXCLUDED and is_outside(&plan.variables[v], value)):
            continue
        variable = plan.variables[v]  # A copy, which the stores below cannot change.
        row = <const double*>(<const char*>tile + plan.numbers_at) + v * LANES
        for lane in range(LANES):
            sums[lane] = add_growth(norm, p, sums[lane], &variable, value, row[lane])


cdef bint begin_sums(norm_t* norm, const Plan* plan, const Program* program, const Tile* tile,
                     double* out) noexcept nogil:
    """Sum the bands and the matrices, and return whether the numbers are still to be added."""
    cdef double sums[LANES]
    cdef double totals[STRIP]
    cdef uint64_t wide_counts[STRIP]
    cdef uint16_t counts[LANES]
    cdef const Step* band = &program.steps[0]
    cdef Py_ssize_t b, lane, strip
    cdef Py_ssize_t bands = plan.band_count if program.lifted | tile.lifted else plan.plain_bands
    cdef bint outside = program.outside | tile.outside
    # All unseen levels share one row of a matrix, so only a pair's own sum tells equal ones.
    if program.matrices and program.has_rare_code & tile.has_rare_code:
        for lane in range(LANES):
            out[lane] = any_pair_sum(norm, plan, program.x,
                                     point_at(tile.rows, min(lane, tile.rows.count - 1)))
        return False
    for lane in range(LANES):
        sums[lane] = 0
    if norm_t is Maximum and plan.band_count > FEW_BANDS:
        find_largest_band(plan, program, tile, sums)
        bands = 0
    for b in range(bands):
        if plan.wide:
            for strip in range(LANES // STRIP):
                add_band(norm, plan, program, tile, b, band, strip * STRIP, STRIP, wide_counts,
                         sums)
        else:
            add_band(norm, plan, program, tile, b, band, 0, LANES, counts, sums)
        band += 1 + band.index
    add_matrices(norm, plan, program, tile, sums)
    for strip in range(LANES // STRIP):
        for lane in range(STRIP):
            totals[lane] = sums[strip * STRIP + lane]
        if outside:
            add_numbers(norm, plan, program, tile, strip * STRIP, True, totals, NULL)
        for lane in range(STRIP):
            out[strip * STRIP + lane] = totals[lane]
    if outside:
        add_tile_growth(norm, plan, program.x, tile, out)
    return not outside


cdef inline void tile_sums(norm_t* norm, const Plan* plan, const Program* program,
                           const Tile* tile, double* sums, Pending* pending) noexcept nogil:
    """The sum of powers from x to each point of a tile.

    The less common cases are in `begin_sums`, where they take no registers from the rest.
    """
    cdef uint16_t counts[LANES]
    cdef double totals[STRIP]
    cdef const Step* band = &program.steps[0]
    cdef bint simple = program.simple and tile.simple
    cdef Py_ssize_t strip, lane
    cdef double unit
    if simple:
        count_band(norm, plan, tile, band, 0, LANES, counts, pending)
    elif not begin_sums(norm, plan, program, tile, sums):
        return
    for strip in range(LANES // STRIP):
        if simple:
            unit = band.factor.real
            for lane in range(STRIP):
                totals[lane] = band_power(norm, <int32_t>counts[strip * STRIP + lane], unit)
        else:
            for lane in range(STRIP):
                totals[lane] = sums[strip * STRIP + lane]
        add_numbers(norm, plan, program, tile, strip * STRIP, False, totals, pending)
        for lane in range(STRIP):
            sums[strip * STRIP + lane] = totals[lane]
