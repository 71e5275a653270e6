# The dense part of a sum of squares: many numbers that no point excludes.
#
# With u and v the centred, scaled values of two points, it is |u|^2 + |v|^2 - 2 u.v, which takes
# one operation a variable where (u - v)^2 takes three. That form loses digits for points much
# nearer to each other than to the origin, so such a pair is redone from its differences.

cdef extern from *:
    # How many lanes' products, for DOT_ROWS rows, fit in the vector registers.
    enum: DOT_LANES "GRAPHDIST_DOT_LANES"

    # A sum is kept if it is at least this share of the squared norms: four bits are then lost.
    const double LEAST_SHARE "0.0625"

cdef enum:
    DOT_ROWS = 6


cdef inline double centred(const Variable* variable, double value) noexcept nogil:
    return (value - variable.origin) * variable.scale


cdef inline double with_products(double rest, double norms, double dot) noexcept nogil:
    return rest + multiply_add(-2.0, dot, norms)


cdef inline bint keeps_its_digits(double total, double norms) noexcept nogil:
    """A difference, so that norms beyond a double make it NaN, and false."""
    return total - norms * LEAST_SHARE >= 0


cdef inline double* centred_values(const Plan* plan, const Program* program) noexcept nogil:
    return <double*>(<char*>program + plan.centred_at)


cdef inline double* tile_norms(const Plan* plan, const Tile* tile) noexcept nogil:
    return <double*>(<char*>tile + plan.norms_at)


cdef inline double* centred_rows(const Plan* plan, const Tile* tile) noexcept nogil:
    return tile_norms(plan, tile) + LANES


cdef double add_dense_pair(const Plan* plan, double rest, Point x, Point y) noexcept nogil:
    """Add the dense part to the rest of one pair's sum."""
    cdef double x_norm = 0, y_norm = 0, dot = 0, squares = 0, u, v, total
    cdef const Variable* variable
    cdef Py_ssize_t i
    for i in range(plan.dense):
        variable = &plan.variables[i]
        u = centred(variable, filled(variable, x.data[variable.column * x.step]))
        v = centred(variable, filled(variable, y.data[variable.column * y.step]))
        x_norm = multiply_add(u, u, x_norm)
        y_norm = multiply_add(v, v, y_norm)
        dot = multiply_add(u, v, dot)
    total = with_products(rest, x_norm + y_norm, dot)
    if keeps_its_digits(total, x_norm + y_norm):
        return total
    for i in range(plan.dense):
        variable = &plan.variables[i]
        u = filled(variable, x.data[variable.column * x.step])
        v = filled(variable, y.data[variable.column * y.step])
        squares = add_term(<Two*>NULL, 2, squares, u - v, variable.scale)
    return rest + squares


cdef inline void centre_row(const Plan* plan, Py_ssize_t v, const double* values,
                            Tile* tile) noexcept nogil:
    """Write the centred row of one packed number, and add its squares to the norms."""
    cdef Variable variable = plan.variables[v]  # A copy, which the stores below cannot change.
    cdef double* norms = tile_norms(plan, tile)
    cdef double* row = centred_rows(plan, tile) + v * LANES
    cdef double value
    cdef Py_ssize_t lane
    for lane in range(LANES):
        value = centred(&variable, values[lane])
        row[lane] = value
        norms[lane] = multiply_add(value, value, norms[lane])


cdef inline void dot_one(const Plan* plan, const Program* program, const Tile* tile,
                         double* dots) noexcept nogil:
    """The products of one x with each point of a tile."""
    cdef double totals[STRIP]
    cdef const double* x = centred_values(plan, program)
    cdef const double* row
    cdef Py_ssize_t strip, i, lane
    for strip in range(LANES // STRIP):
        row = centred_rows(plan, tile) + strip * STRIP
        for lane in range(STRIP):
            totals[lane] = 0
        for i in range(plan.dense):
            for lane in range(STRIP):
                totals[lane] = multiply_add(x[i], row[lane], totals[lane])
            row += LANES
        for lane in range(STRIP):
            dots[strip * STRIP + lane] = totals[lane]


cdef inline void add_products(double x, const double* row, double* totals) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(DOT_LANES):
        totals[lane] = multiply_add(x, row[lane], totals[lane])


cdef inline void clear_products(double* totals) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(DOT_LANES):
        totals[lane] = 0


cdef inline void store_products(const double* totals, double* dots) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(DOT_LANES):
        dots[lane] = totals[lane]


cdef void dot_rows(const Plan* plan, const Program* first, Py_ssize_t count, const Tile* tile,
                   double* dots) noexcept nogil:
    """The products of up to DOT_ROWS programs with a tile, each of whose values is loaded once.

    The rows are written out, since the compiler keeps only separate arrays in registers.
    """
    cdef double a[DOT_LANES]
    cdef double b[DOT_LANES]
    cdef double c[DOT_LANES]
    cdef double d[DOT_LANES]
    cdef double e[DOT_LANES]
    cdef double f[DOT_LANES]
    cdef const double* x[DOT_ROWS]
    cdef const double* row
    cdef Py_ssize_t strip, i
    if count == 1:
        dot_one(plan, first, tile, dots)
        return
    for i in range(DOT_ROWS):  # Spare rows repeat the last one.
        x[i] = centred_values(plan, program_at(plan, first, min(i, count - 1)))
    for strip in range(LANES // DOT_LANES):
        row = centred_rows(plan, tile) + strip * DOT_LANES
        clear_products(a)
        clear_products(b)
        clear_products(c)
        clear_products(d)
        clear_products(e)
        clear_products(f)
        for i in range(plan.dense):
            add_products(x[0][i], row, a)
            add_products(x[1][i], row, b)
            add_products(x[2][i], row, c)
            add_products(x[3][i], row, d)
            add_products(x[4][i], row, e)
            add_products(x[5][i], row, f)
            row += LANES
        store_products(a, dots)
        store_products(b, dots + LANES)
        store_products(c, dots + 2 * LANES)
        store_products(d, dots + 3 * LANES)
        store_products(e, dots + 4 * LANES)
        store_products(f, dots + 5 * LANES)
        dots += DOT_LANES


cdef void sum_differences(const Plan* plan, Point x, const Tile* tile,
                          double* squares) noexcept nogil:
    """The dense part from x to each point of a tile, with all its digits."""
    cdef double totals[STRIP]
    cdef const Variable* variable
    cdef const double* row
    cdef double u, scale
    cdef Py_ssize_t strip, i, lane
    for strip in range(LANES // STRIP):
        row = <const double*>(<const char*>tile + plan.numbers_at) + strip * STRIP
        for lane in range(STRIP):
            totals[lane] = 0
        for i in range(plan.dense):
            variable = &plan.variables[i]
            u, scale = filled(variable, x.data[variable.column * x.step]), variable.scale
            for lane in range(STRIP):
                totals[lane] = add_term(<Two*>NULL, 2, totals[lane], u - row[lane], scale)
            row += LANES
        for lane in range(STRIP):
            squares[strip * STRIP + lane] = totals[lane]


cdef inline void add_dense(const Plan* plan, const Program* program, const Tile* tile,
                           const double* dots, double* sums) noexcept nogil:
    """Add the dense part to the rest of a tile's sums, given the products."""
    cdef double totals[LANES]
    cdef double squares[LANES]
    cdef const double* norms = tile_norms(plan, tile)
    cdef double x_norm = program.norm
    cdef int64_t any_lost = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        totals[lane] = with_products(sums[lane], x_norm + norms[lane], dots[lane])
        any_lost |= -<int64_t>(not keeps_its_digits(totals[lane], x_norm + norms[lane]))
    if any_lost:
        sum_differences(plan, program.x, tile, squares)
        for lane in range(LANES):
            if not keeps_its_digits(totals[lane], x_norm + norms[lane]):
                totals[lane] = sums[lane] + squares[lane]
    for lane in range(LANES):
        sums[lane] = totals[lane]
