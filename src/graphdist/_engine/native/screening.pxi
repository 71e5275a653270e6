# A quick lower bound on the sums of a tile, in 16-bit integers. screen.py says why it holds.
#
# A screen is a plan with one narrow band, whose numbers are rounded to 16 bits. A vector then holds
# four times as many points, and a tile takes a quarter of the memory.

cdef enum:
    NO_VALUE = -32768  # an excluded number
    NO_LIMIT = 65535


cdef inline int16_t rounded(const Variable* variable, double value) noexcept nogil:
    """A number within the screen's range, as a count of its steps from the lowest."""
    cdef double inside = value if value > variable.low else variable.low
    inside = inside if inside < variable.high else variable.high
    cdef double steps = (inside - variable.low) * variable.scale
    return <int16_t><int32_t>(steps if value == value else NO_VALUE)


cdef void pack_screen(const Plan* screen, Rows rows, char* tiles) noexcept nogil:
    cdef double values[LANES]
    cdef Variable variable
    cdef int16_t* row
    cdef Tile* tile
    cdef Py_ssize_t size = pieces(rows.count, LANES), t, v, lane
    for t in range(size):
        begin_tile(<Tile*>(tiles + t * screen.tile_size), row_range(rows, t * LANES, LANES))
    for v in range(screen.numbers):
        variable = screen.variables[v]
        for t in range(size):
            tile = <Tile*>(tiles + t * screen.tile_size)
            row = <int16_t*>(<char*>tile + screen.numbers_at) + v * LANES
            load_lanes(tile.rows, variable.column, values)
            fill_lanes(&variable, values)
            for lane in range(LANES):
                row[lane] = rounded(&variable, values[lane])
    pack_features(screen, tiles, size, <uint16_t*>(tiles + screen.owns_at))


cdef void compile_screened(const Plan* screen, Point x, Program* program) noexcept nogil:
    """The first `dense` numbers of a screen are those that no point excludes."""
    cdef Step* first = compile_bands(screen, x, program)
    cdef Step* step = first
    cdef const Variable* variable
    cdef double value
    cdef Py_ssize_t v
    for v in range(screen.numbers):
        variable = &screen.variables[v]
        value = filled(variable, x.data[variable.column * x.step])
        step.offset = <int32_t>(screen.numbers_at + v * LANES * 2)
        step.value.count = <uint16_t>rounded(variable, value)
        step += value == value
    program.x = x
    program.discrete = first - &program.steps[0]
    program.numbers = step - first


cdef inline int16_t screened_power(norm_t* norm, int16_t x, int16_t y) noexcept nogil:
    """The result is signed: for an unsigned one, gcc 12 may multiply the gaps as unsigned too."""
    cdef int16_t gap = <int16_t>(x - y)
    if norm_t is Two:
        return <int16_t>((<int32_t>gap * gap) >> 16)
    else:
        return <int16_t>(gap if gap > 0 else -gap)


cdef inline uint16_t screen_limit(norm_t* norm, const Plan* screen, double limit) noexcept nogil:
    """The count that no sum up to `limit` passes, although each gap may be off by one step."""
    cdef double count = limit / screen.bands[0].unit
    if norm_t is Two:
        count = sqrt(count) + sqrt(<double>screen.numbers) / 256
        count *= count
    else:
        count += screen.numbers
    return <uint16_t>(count + 1) if count + 1 < NO_LIMIT else <uint16_t>NO_LIMIT


cdef inline bint screen_tile(norm_t* norm, const Plan* screen, const Program* program,
                             const Tile* tile, uint16_t limit, uint16_t* out) noexcept nogil:
    """Say whether some lane's count is within the limit, and if so write the counts."""
    cdef uint16_t counts[LANES]
    cdef const Step* step = &program.steps[0] + program.discrete
    cdef const Step* dense_stop = step + screen.dense
    cdef const Step* stop = step + program.numbers
    cdef const int16_t* row = <const int16_t*>(<const char*>tile + screen.numbers_at)
    cdef int16_t x, power
    cdef uint16_t least = NO_LIMIT
    cdef Py_ssize_t lane
    count_band(norm, screen, tile, &program.steps[0], 0, LANES, counts, NULL)
    share_rare_codes(screen, program, tile, 0, 0, LANES, counts)
    while step < dense_stop:
        x = <int16_t>step.value.count
        for lane in range(LANES):
            power = screened_power(norm, x, row[lane])
            counts[lane] += <uint16_t>power
        row += LANES
        step += 1
    while step < stop:
        row = <const int16_t*>(<const char*>tile + step.offset)
        x = <int16_t>step.value.count
        for lane in range(LANES):
            power = screened_power(norm, x, row[lane])
            counts[lane] = plus_if(counts[lane], <uint16_t>power, row[lane] != NO_VALUE)
        step += 1
    for lane in range(LANES):
        least = counts[lane] if counts[lane] < least else least
    if least > limit:
        return False
    for lane in range(LANES):
        out[lane] = counts[lane]
    return True
