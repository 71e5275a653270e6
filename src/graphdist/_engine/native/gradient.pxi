# Weighted sums of each variable's term over pairs: the gradient of any loss in weights and thetas.

cdef enum:
    NARROW = 32  # lanes of running sums; they stay in registers across the rows of X

# The rows of X that include a variable, and the rest.
ctypedef struct Split:
    Py_ssize_t included, count
    Py_ssize_t rows[LANES]  # the included ones first
    double values[LANES]


cdef inline void split_rows(Rows x, Py_ssize_t column, Split* split) noexcept nogil:
    cdef Py_ssize_t first = 0, last = x.count - 1, i
    cdef double value
    for i in range(x.count):
        value = x.data[i * x.row_step + column * x.column_step]
        # Written at both ends and kept at one, as a branch would be mispredicted.
        split.rows[first] = split.rows[last] = i
        split.values[first] = value
        first += value == value
        last -= value != value
    split.included, split.count = first, x.count


cdef inline void add_weights(const Split* x, Py_ssize_t start, Py_ssize_t stop,
                             const double* weights, const double* y, bint y_included,
                             double* sums) noexcept nogil:
    """Add the weights of some rows, in the lanes where y is included, or where it is not."""
    cdef double totals[NARROW]
    cdef const double* row
    cdef Py_ssize_t i, lane
    for lane in range(NARROW):
        totals[lane] = 0
    for i in range(start, stop):
        row = weights + x.rows[i] * LANES
        for lane in range(NARROW):
            totals[lane] += row[lane]
    for lane in range(NARROW):
        if y_included:
            sums[lane] += totals[lane] if y[lane] == y[lane] else 0.0
        else:
            sums[lane] += 0.0 if y[lane] == y[lane] else totals[lane]


cdef inline void add_powers(norm_t* norm, const Plan* plan, const Variable* variable,
                            const Split* x, const double* weights, const double* y,
                            double* sums) noexcept nogil:
    """Add weight * term ** p over the rows that include a variable, in the lanes that do."""
    cdef double totals[NARROW]
    cdef const double* row
    cdef double p = plan.p, scale = variable.scale, cap = variable.cap, u, power
    cdef Py_ssize_t i, lane
    for lane in range(NARROW):
        totals[lane] = 0
    for i in range(x.included):
        u, row = x.values[i], weights + x.rows[i] * LANES
        # A label is a number whose gaps are capped at 1. Excluded lanes are dropped below.
        for lane in range(NARROW):
            power = add_term(norm, p, 0.0, capped(u - y[lane], cap), scale)
            totals[lane] = multiply_add(row[lane], power, totals[lane])
    for lane in range(NARROW):
        sums[lane] += totals[lane] if y[lane] == y[lane] else 0.0


cdef void add_matrix_powers(const Plan* plan, const Variable* variable, const Split* x,
                            const double* weights, const double* y, double* sums) noexcept nogil:
    cdef Py_ssize_t i, lane
    for i in range(x.included):
        for lane in range(NARROW):
            sums[lane] += weights[x.rows[i] * LANES + lane] * matrix_entry(
                plan.matrix_powers, variable, x.values[i], y[lane])


cdef void add_filled_powers(norm_t* norm, const Plan* plan, const Variable* variable, Split* x,
                            const double* weights, double* y, double* sums) noexcept nogil:
    """`add_powers` over a whole tile, after it puts unknown numbers at the typical value."""
    cdef Py_ssize_t i, strip
    for i in range(x.included, x.count):
        x.values[i] = variable.typical
    x.included = x.count
    fill_lanes(variable, y)
    for strip in range(LANES // NARROW):
        add_powers(norm, plan, variable, x, weights + strip * NARROW, y + strip * NARROW, sums)


cdef void move_grown(norm_t* norm, const Plan* plan, const Variable* variable, const Split* x,
                     const double* weights, const double* y, double* powers,
                     double* penalised) noexcept nogil:
    """Move the pairs whose term has grown past the penalty from one sum to the other."""
    cdef Py_ssize_t i, lane
    cdef double power, weight
    for lane in range(LANES):
        if is_outside(variable, y[lane]):
            power = add_term(norm, plan.p, 0.0, y[lane] - variable.centre, variable.scale)
            for i in range(x.included, x.count):
                weight = weights[x.rows[i] * LANES + lane]
                powers[0] += weight * power
                penalised[0] -= weight
    for i in range(x.included):
        if is_outside(variable, x.values[i]):
            power = add_term(norm, plan.p, 0.0, x.values[i] - variable.centre, variable.scale)
            for lane in range(LANES):
                weight = weights[x.rows[i] * LANES + lane] if y[lane] != y[lane] else 0.0
                powers[0] += weight * power
                penalised[0] -= weight


cdef inline void add_variable_sums(norm_t* norm, const Plan* plan, const Variable* variable, Rows x,
                                   Rows tile, const double* weights, double* powers,
                                   double* penalised) noexcept nogil:
    """Add to one variable's two sums, over the pairs of some rows and a tile."""
    cdef double values[LANES]
    cdef double both[NARROW]
    cdef double one[NARROW]
    cdef Py_ssize_t lane, strip, at
    cdef int64_t excluded = 0
    cdef Split split
    split_rows(x, variable.column, &split)
    load_lanes(tile, variable.column, values)
    for lane in range(LANES):
        excluded |= -<int64_t>(values[lane] != values[lane])
    cdef bint has_empty = excluded != 0 or split.included < split.count
    cdef bint fills = has_empty and variable.lift > 0 and variable.kind == NUMBER
    for lane in range(NARROW):
        both[lane] = one[lane] = 0
    for strip in range(pieces(tile.count, NARROW)):
        at = strip * NARROW
        if variable.kind == MATRIX:
            add_matrix_powers(plan, variable, &split, weights + at, values + at, both)
        elif not fills:
            add_powers(norm, plan, variable, &split, weights + at, values + at, both)
        if excluded:
            add_weights(&split, 0, split.included, weights + at, values + at, False, one)
        add_weights(&split, split.included, split.count, weights + at, values + at, True, one)
    if fills:
        add_filled_powers(norm, plan, variable, &split, weights, values, both)
    powers[0] += total_of(both)
    if not has_empty:
        return
    if variable.lift > 0:
        powers[0] += total_of(one) * add_term(norm, plan.p, 0.0, variable.lift, 1.0)
        return
    penalised[0] += total_of(one)
    if variable.grows:
        move_grown(norm, plan, variable, &split, weights, values, powers, penalised)


cdef void term_sums(norm_t* norm, const Plan* plan, Rows x, Rows y, const double* weights,
                    Py_ssize_t weight_step, double* powers, double* penalised) noexcept nogil:
    """Add, by column: the weight of pairs that pay the penalty, and weight * term ** p of the rest.

    X has at most LANES rows.
    """
    cdef double local[LANES * LANES]
    cdef const Variable* variable
    cdef Py_ssize_t t, v, i, lane
    cdef Rows tile
    for t in range(pieces(y.count, LANES)):
        tile = row_range(y, t * LANES, LANES)
        for i in range(x.count):
            memcpy(local + i * LANES, weights + i * weight_step + t * LANES, tile.count * 8)
            for lane in range(tile.count, LANES):
                local[i * LANES + lane] = 0
        for v in range(plan.variable_count):
            variable = &plan.variables[v]
            add_variable_sums(norm, plan, variable, x, tile, local, powers + variable.column,
                              penalised + variable.column)


cdef inline double total_of(double* lanes) noexcept nogil:
    cdef double quarters[4]
    cdef Py_ssize_t i, j
    for i in range(4):
        quarters[i] = 0
        for j in range(NARROW // 4):
            quarters[i] += lanes[4 * j + i]
    return (quarters[0] + quarters[1]) + (quarters[2] + quarters[3])
