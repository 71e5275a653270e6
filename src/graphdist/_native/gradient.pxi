# Weighted sums of each variable's term over pairs: the gradient of any loss in weights and thetas.

cdef enum:
    NARROW = 16  # lanes of running sums; they stay in registers across the rows of X


cdef inline void add_pair_terms(norm_t* norm, const Plan* plan, const Variable* variable, double u,
                                const double* values, const double* weights, double* both,
                                double* one) noexcept nogil:
    cdef double p = plan.p, scale = variable.scale, cap = variable.cap, power
    cdef Py_ssize_t lane
    if u != u:
        for lane in range(NARROW):
            one[lane] += weights[lane] if values[lane] == values[lane] else 0.0
        return
    for lane in range(NARROW):
        one[lane] += 0.0 if values[lane] == values[lane] else weights[lane]
    if variable.kind == MATRIX:
        for lane in range(NARROW):
            power = matrix_entry(plan.matrix_powers, variable, u, values[lane])
            both[lane] = multiply_add(weights[lane], power, both[lane])
    else:
        # A label is a number whose gaps are capped at 1.
        for lane in range(NARROW):
            power = add_term(norm, p, 0.0, capped(u - values[lane], cap), scale)
            both[lane] = multiply_add(weights[lane], power, both[lane])


cdef void term_sums(norm_t* norm, const Plan* plan, Rows x, Rows y, const double* weights,
                    Py_ssize_t weight_step, double* both_sums, double* one_sums) noexcept nogil:
    """Add, by column: weight * term ** p where both include it, and weight where just one does.

    X has at most LANES rows.
    """
    cdef double local_weights[LANES][LANES]
    cdef double x_values[LANES]
    cdef double values[LANES]
    cdef double both[NARROW]
    cdef double one[NARROW]
    cdef const Variable* variable
    cdef Py_ssize_t t, v, i, lane, strip
    cdef Rows tile
    for t in range(pieces(y.count, LANES)):
        tile = row_range(y, t * LANES, LANES)
        for i in range(x.count):
            memcpy(local_weights[i], weights + i * weight_step + t * LANES, tile.count * 8)
            for lane in range(tile.count, LANES):
                local_weights[i][lane] = 0
        for v in range(plan.variable_count):
            variable = &plan.variables[v]
            load_lanes(x, variable.column, x_values)
            load_lanes(tile, variable.column, values)
            for lane in range(NARROW):
                both[lane] = one[lane] = 0
            for strip in range(pieces(tile.count, NARROW)):
                for i in range(x.count):
                    add_pair_terms(norm, plan, variable, x_values[i], values + strip * NARROW,
                                   local_weights[i] + strip * NARROW, both, one)
            for lane in range(NARROW):
                both_sums[variable.column] += both[lane]
                one_sums[variable.column] += one[lane]
