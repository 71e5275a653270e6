# From rows of coordinates to tiles (for Y) and to programs (for x).

from libc.stdint cimport uint8_t

from graphdist._engine.native.layout cimport (
    HAS_EXCLUDED, HAS_OUTSIDE, RARE_CODE, TABLED_LEVELS, Step, matrix_rows, on_cache_line, pieces,
    point_at, row_range,
)

ctypedef fused count_t:
    uint16_t
    uint64_t


cdef inline int32_t level_code(double value) noexcept nogil:
    """From 1 up, or 0, which matches nothing, for an excluded or rare one."""
    return <int32_t>(fabs(value) if fabs(value) < RARE_CODE else -1.0) + 1


cdef inline void pack_number(const Variable* variable, Py_ssize_t index, Tile* tile,
                             double* row) noexcept nogil:
    cdef double low = variable.low, high = variable.high
    cdef int64_t excluded = 0, outside = 0
    cdef Py_ssize_t lane
    load_lanes(tile.rows, variable.column, row)
    for lane in range(LANES):
        excluded |= -<int64_t>(row[lane] != row[lane])
        outside |= -<int64_t>(row[lane] < low) | -<int64_t>(row[lane] > high)
    if excluded and variable.lift > 0:
        fill_lanes(variable, row)
        outside |= is_outside(variable, variable.typical)
        excluded = 0
    cdef uint8_t flags = 0
    if excluded:
        flags |= HAS_EXCLUDED
    if outside:
        flags |= HAS_OUTSIDE
        tile.outside, tile.simple = True, False
    (&tile.number_flags[0])[index] = flags


cdef inline void pack_matrix(const Plan* plan, const Variable* variable, Tile* tile,
                             double* rows) noexcept nogil:
    cdef double values[LANES]
    cdef int32_t indices[LANES]
    cdef const double* powers = plan.matrix_powers + variable.matrix_start
    cdef Py_ssize_t lane, level
    load_lanes(tile.rows, variable.column, values)
    for lane in range(LANES):
        indices[lane] = matrix_index(values[lane], variable.levels)
        tile.has_rare_code |= values[lane] >= RARE_CODE
    if variable.levels > TABLED_LEVELS:
        memcpy(rows, indices, sizeof(indices))
        return
    for level in range(variable.levels + 1):
        for lane in range(LANES):
            rows[level * LANES + lane] = powers[level * (variable.levels + 2) + indices[lane]]


cdef inline void put_code(count_t* counts, char* row, Py_ssize_t lane, int32_t code) noexcept nogil:
    """The type of the counts decides that of the codes."""
    if count_t is uint16_t:
        (<uint16_t*>row)[lane] = <uint16_t>code
    else:
        (<wide_code_t*>row)[lane] = <wide_code_t>code


cdef inline void pack_feature(const Feature* feature, Tile* tile, char* codes,
                              count_t* owns) noexcept nogil:
    cdef double values[LANES]
    cdef count_t own = <count_t>feature.own
    cdef int64_t rare = 0
    cdef int32_t has_feature, if_empty = feature.test == UNKNOWN
    cdef Py_ssize_t lane
    load_lanes(tile.rows, feature.column, values)
    if feature.test == LEVEL:
        for lane in range(LANES):
            put_code(owns, codes, lane, level_code(values[lane]))
        for lane in range(LANES):
            rare |= -<int64_t>(values[lane] >= RARE_CODE)
        tile.has_rare_code |= rare != 0
        if own:
            for lane in range(LANES):
                owns[lane] += own & -<count_t>(values[lane] == values[lane])
        return
    for lane in range(LANES):
        has_feature = (values[lane] == values[lane]) ^ if_empty
        put_code(owns, codes, lane, has_feature)
        owns[lane] += own & -<count_t>has_feature


cdef inline void note_lifts(Tile* tile, const count_t* owns) noexcept nogil:
    cdef count_t any_count = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        any_count |= owns[lane]
    if any_count:
        tile.lifted, tile.simple = True, False


cdef inline void pack_features(const Plan* plan, char* tiles, Py_ssize_t size,
                               count_t* first_owns) noexcept nogil:
    cdef count_t* owns
    cdef char* codes = tiles + plan.codes_at
    cdef Py_ssize_t b, t, lane, at, f = 0
    for b in range(plan.band_count):
        for t in range(size):
            owns = <count_t*>(<char*>first_owns + t * plan.tile_size)
            for lane in range(LANES):
                owns[lane] = 0
        while f < plan.bands[b].stop:
            for t in range(size):
                at = t * plan.tile_size
                pack_feature(&plan.features[f], <Tile*>(tiles + at), codes + at,
                             <count_t*>(<char*>first_owns + at))
            f += 1
            codes += LANES * plan.code_size
        if b >= plan.plain_bands:
            for t in range(size):
                at = t * plan.tile_size
                note_lifts(<Tile*>(tiles + at), <count_t*>(<char*>first_owns + at))
        first_owns += LANES


cdef inline void begin_tile(Tile* tile, Rows rows) noexcept nogil:
    tile.rows = rows
    tile.has_rare_code = tile.outside = tile.lifted = False
    tile.simple = True


cdef void pack_run(const Plan* plan, Rows rows, char* tiles) noexcept nogil:
    cdef Py_ssize_t size = pieces(rows.count, LANES), offset = plan.numbers_at
    cdef Py_ssize_t t, v, lane, tile_rows
    cdef char* tile
    for t in range(size):
        tile = tiles + t * plan.tile_size
        begin_tile(<Tile*>tile, row_range(rows, t * LANES, LANES))
        if plan.dense:
            for lane in range(LANES):
                tile_norms(plan, <Tile*>tile)[lane] = 0
    for v in range(plan.numbers + plan.matrices):
        for t in range(size):
            tile = tiles + t * plan.tile_size
            if v < plan.numbers:
                pack_number(&plan.variables[v], v, <Tile*>tile, <double*>(tile + offset))
                if v < plan.dense:
                    centre_row(plan, v, <double*>(tile + offset), <Tile*>tile)
            else:
                pack_matrix(plan, &plan.variables[v], <Tile*>tile, <double*>(tile + offset))
        tile_rows = 1 if v < plan.numbers else matrix_rows(&plan.variables[v])
        offset += tile_rows * LANES * 8
    if plan.wide:
        pack_features(plan, tiles, size, <uint64_t*>(tiles + plan.owns_at))
    else:
        pack_features(plan, tiles, size, <uint16_t*>(tiles + plan.owns_at))


cdef void pack(const Plan* plan, Rows rows, char* tiles) noexcept nogil:
    """Write the tiles of some rows. They point back to the rows, which must outlive them."""
    # Columns are read in long runs, which the prefetcher follows. Rows are read while in cache.
    cdef Py_ssize_t size = 32 if rows.row_step == 1 else 1, run
    for run in range(pieces(rows.count, size * LANES)):
        pack_run(plan, row_range(rows, run * size * LANES, size * LANES),
                 tiles + run * size * plan.tile_size)


cdef inline Step* compile_bands(const Plan* plan, Point x, Program* program) noexcept nogil:
    cdef Py_ssize_t row_size = LANES * (8 if plan.wide else 2), b, f = 0
    cdef Step* step = &program.steps[0]
    cdef Step* band
    cdef uint64_t start, code
    cdef bint rare = False, lifted = False
    cdef double value
    for b in range(plan.band_count):
        band = step
        step += 1
        start = plan.bands[b].constant
        while f < plan.bands[b].stop:
            value = x.data[plan.features[f].column * x.step]
            code = value != value if plan.features[f].test == UNKNOWN else value == value
            start += plan.features[f].own * code
            if plan.features[f].test == LEVEL:
                code = level_code(value)
                rare |= value >= RARE_CODE
            # Written in any case and kept if x has the feature: a branch would be mispredicted.
            step.offset = <int32_t>(plan.codes_at + f * LANES * plan.code_size)
            step.value.count = code
            step.factor.count = plan.features[f].shared
            step += code != 0
            f += 1
        band.offset = <int32_t>(plan.owns_at + b * row_size)
        band.index = <int32_t>(step - band - 1)
        band.value.count = start
        band.factor.real = plan.bands[b].unit
        lifted |= b >= plan.plain_bands and band.index > 0
    program.has_rare_code, program.lifted = rare, lifted
    return step


cdef void compile_point(const Plan* plan, Point x, Program* program) noexcept nogil:
    cdef Step* first = compile_bands(plan, x, program)
    cdef Step* step = first
    cdef const Variable* variable
    cdef Py_ssize_t v, level, offset = plan.numbers_at
    cdef bint guarded = plan.guarded, outside = False
    cdef double* centred_x = centred_values(plan, program)
    cdef double value, norm = 0
    for v in range(plan.numbers):
        variable = &plan.variables[v]
        value = filled(variable, x.data[variable.column * x.step])
        guarded |= fabs(value) < variable.least
        outside |= is_outside(variable, value)
        if v < plan.dense:
            centred_x[v] = centred(variable, value)
            norm = multiply_add(centred_x[v], centred_x[v], norm)
        else:
            step.offset = <int32_t>offset
            step.index = <int32_t>v
            step.value.real = value
            step.factor.real = variable.scale
            step += value == value  # The step is kept only if x includes the variable.
        offset += LANES * 8
    program.x, program.norm = x, norm
    program.guarded, program.outside = guarded | outside, outside
    program.discrete = first - &program.steps[0]
    program.numbers = step - first
    for v in range(plan.numbers, plan.numbers + plan.matrices):
        variable = &plan.variables[v]
        value = x.data[variable.column * x.step]
        level = matrix_index(value, variable.levels)
        program.has_rare_code |= value >= RARE_CODE
        step.index = variable.levels <= TABLED_LEVELS
        step.offset = <int32_t>offset
        if step.index:  # The tile has a row of powers for x's level.
            step.offset += <int32_t>(level * LANES * 8)
        step.value.count = variable.matrix_start + level * (variable.levels + 2)
        step += value == value
        offset += LANES * 8 * matrix_rows(variable)
    program.matrices = step - first - program.numbers
    program.simple = plan.plain_bands == 1 and not (
        plan.wide or program.matrices or program.has_rare_code or program.lifted or outside)
