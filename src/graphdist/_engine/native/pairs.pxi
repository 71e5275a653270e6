# The distance of one pair, with the bits that a lane of a tile gets.

from graphdist._engine.native.layout cimport INCLUDED, LEVEL, UNKNOWN, Feature

# What a pair's NaNs can be. It is a constant at each call, so the compiler drops the other cases.
cdef enum Empties:
    NO_EMPTIES
    ONLY_PENALISED  # no term grows or has a lift
    ANY_EMPTIES


cdef inline uint64_t is_given(double value, Empties empties) noexcept nogil:
    return empties == NO_EMPTIES or value == value


cdef inline uint64_t add_feature(uint64_t count, const Feature* feature, double u, double v,
                                 Empties empties) noexcept nogil:
    """Add own(x) + own(y) - shared.

    The count is changed step by step: gcc would vectorise a plain sum, with slow gathers.
    """
    cdef uint64_t has_u, has_v
    if feature.test == LEVEL:
        if empties != ONLY_PENALISED:
            count += feature.own * (is_given(u, empties) + is_given(v, empties))
        count -= feature.shared * <uint64_t>(u == v)
    else:
        has_u, has_v = is_given(u, empties), is_given(v, empties)
        if empties != ONLY_PENALISED and feature.test == UNKNOWN:
            has_u, has_v = 1 - has_u, 1 - has_v
        count += feature.own * (has_u + has_v)
        count -= feature.shared * (has_u & has_v)
    return count


cdef inline double pair_sum(norm_t* norm, const Plan* plan, Point x, Point y,
                            Empties empties) noexcept nogil:
    """The sum of powers, all but the growth and the dense part."""
    cdef double total = 0, u, v
    cdef uint64_t count
    cdef Py_ssize_t b, i, f = 0
    cdef const Feature* feature
    cdef const Variable* variable
    for b in range(plan.band_count):
        count = plan.bands[b].constant
        while f < plan.bands[b].stop:
            feature = &plan.features[f]
            u, v = x.data[feature.column * x.step], y.data[feature.column * y.step]
            count = add_feature(count, feature, u, v, empties)
            f += 1
        total = add_count(norm, total, <double><int64_t>count, plan.bands[b].unit)
    for i in range(plan.numbers, plan.numbers + plan.matrices):
        variable = &plan.variables[i]
        u, v = x.data[variable.column * x.step], y.data[variable.column * y.step]
        total = add_power(norm, total, matrix_entry(plan.matrix_powers, variable, u, v))
    for i in range(plan.dense, plan.numbers):
        variable = &plan.variables[i]
        u, v = x.data[variable.column * x.step], y.data[variable.column * y.step]
        if empties == ANY_EMPTIES:
            u, v = filled(variable, u), filled(variable, v)
        total = add_if_included(norm, plan.p, total, capped(u - v, variable.cap), variable.scale)
    return total


cdef double any_pair_sum(norm_t* norm, const Plan* plan, Point x, Point y) noexcept nogil:
    """What `tile_sums` gives for one lane, whatever the plan and the points."""
    cdef double total = pair_sum(norm, plan, x, y, ANY_EMPTIES), u, v
    cdef const Variable* variable
    cdef Py_ssize_t i
    for i in range(plan.numbers):
        variable = &plan.variables[i]
        if variable.grows:
            u, v = x.data[variable.column * x.step], y.data[variable.column * y.step]
            if is_outside(variable, u) | is_outside(variable, v):
                total = add_growth(norm, plan.p, total, variable, u, v)
    return total


cdef inline bint has_empties(const Plan* plan, Point x, Point y) noexcept nogil:
    cdef int64_t found = 0
    cdef Py_ssize_t column
    cdef double u, v
    for column in range(plan.columns):
        u, v = x.data[column * x.step], y.data[column * y.step]
        found |= (u != u) | (v != v)
    return found != 0


cdef inline double pair_distance(norm_t* norm, const Plan* plan, Point x, Point y,
                                 Empties empties) noexcept nogil:
    cdef double total
    if x.step == 1 and y.step == 1:  # Known steps save two multiplications per variable.
        total = pair_sum(norm, plan, Point(x.data, 1), Point(y.data, 1), empties)
    else:
        total = pair_sum(norm, plan, x, y, empties)
    return distance_from(norm, plan, total, x, y)


cdef double pair(norm_t* norm, const Plan* plan, Point x, Point y) noexcept nogil:
    """The distance under any plan."""
    cdef double total
    if norm_t is Two and plan.dense:
        total = add_dense_pair(plan, any_pair_sum(norm, plan, x, y), x, y)
        return distance_from(norm, plan, total, x, y)
    if has_empties(plan, x, y):
        return distance_from(norm, plan, any_pair_sum(norm, plan, x, y), x, y)
    return pair_distance(norm, plan, x, y, NO_EMPTIES)


cdef double regular_pair(norm_t* norm, const Plan* plan, Point x, Point y) noexcept nogil:
    """The same, and quicker, where no term grows, has a lift or is dense."""
    return pair_distance(norm, plan, x, y, ONLY_PENALISED)
