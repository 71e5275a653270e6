# Turn distances into correlations, and their slopes, in one pass.

cdef enum:
    TASK_PAIRS = 8192


# The correlation at distance r is (1 + linear * t + quadratic * t**2) * exp(-t), and its slope
# (1 + slope * t) * exp(-t), where t = rate * r + square_rate * r**2.
ctypedef struct Curve:
    double rate, square_rate, linear, quadratic, slope


cdef inline double exponent_at(Curve curve, double r) noexcept nogil:
    """It stops growing far below rounding, as subnormal correlations would slow LAPACK down."""
    cdef double t = r * multiply_add(curve.square_rate, r, curve.rate)
    return t if t < 100 else 100.0


cdef inline double decay(double t) noexcept nogil:
    """exp(-t), for t from 0 to 700."""
    # Adding 1.5 * 2**52 rounds to an integer, and leaves it in the low bits.
    cdef double shifted = multiply_add(t, -1.4426950408889634, 6755399441055744.0)
    cdef double rest = multiply_add(t, -1.4426950408889634, 6755399441055744.0 - shifted)
    return from_bits(bits_of(exp2_near_zero(rest)) + (bits_of(shifted) << 52))


cdef inline double polynomial(Curve curve, double t) noexcept nogil:
    return multiply_add(multiply_add(curve.quadratic, t, curve.linear), t, 1)


ctypedef struct CorrelationJob:
    Curve curve
    double* values
    Py_ssize_t count


cdef int correlation_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef CorrelationJob job = (<CorrelationJob*>context)[0]
    cdef Py_ssize_t j
    cdef double t
    for j in range(task * TASK_PAIRS, min((task + 1) * TASK_PAIRS, job.count)):
        t = exponent_at(job.curve, job.values[j])
        job.values[j] = polynomial(job.curve, t) * decay(t)
    return OK


def correlate(dict shape, double[:, ::1] r):
    """Overwrite distances with their correlations."""
    cdef CorrelationJob job
    job.curve, job.values, job.count = shape, &r[0, 0], r.shape[0] * r.shape[1]
    run_tasks(correlation_task, &job, pieces(job.count, TASK_PAIRS),
              threads_for(None, 6.0 * job.count))


def correlate_with_slope(dict shape, bint per_distance, double[:, ::1] r, double[:, ::1] out,
                         Py_ssize_t at):
    """Write correlations into out[at:, at:], and overwrite their distances r with the slopes.

    With `per_distance`, the slopes are divided by r. It runs on one thread, as OpenMP's would spin
    while LAPACK's do the real work.
    """
    if at < 0 or at + r.shape[0] > out.shape[0] or at + r.shape[1] > out.shape[1]:
        raise ValueError("The distances do not fit into out.")
    cdef Curve curve = shape
    cdef Py_ssize_t i, j, count = r.shape[1]
    cdef double t, fall
    cdef double* slopes
    cdef double* values
    with nogil:
        for i in range(r.shape[0]):
            slopes, values = &r[i, 0], &out[at + i, at]
            if per_distance:
                for j in range(count):
                    t = exponent_at(curve, slopes[j])
                    values[j] = fall = decay(t)
                    # At r = 0 every term is 0 too, and so is the gradient.
                    slopes[j] = fall / slopes[j] if slopes[j] > 0 else 0.0
            else:
                for j in range(count):
                    t = exponent_at(curve, slopes[j])
                    fall = decay(t)
                    values[j] = polynomial(curve, t) * fall
                    slopes[j] = multiply_add(curve.slope, t, 1) * fall
