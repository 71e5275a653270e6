# Inverse-distance means over rows of a distance matrix, and the derivative of their error.
#
# Every weight is taken relative to the row's nearest point, so none overflows whatever the power.

import numpy as np

from libc.math cimport log

from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

cdef enum:
    SUMS = 32  # running sums; the compiler may not reorder a single one into a vector
    TASK_ROWS = 8
    WHOLE_POWERS = 64  # those below are found by squaring


cdef inline double least(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double bests[SUMS]
    cdef double best = INFINITY
    cdef Py_ssize_t strip, lane
    for lane in range(SUMS):
        bests[lane] = values[lane] if lane < count % SUMS else INFINITY
    values += count % SUMS
    for strip in range(count // SUMS):
        for lane in range(SUMS):
            bests[lane] = values[lane] if values[lane] < bests[lane] else bests[lane]
        values += SUMS
    for lane in range(SUMS):
        best = bests[lane] if bests[lane] < best else best
    return best


cdef inline double squared(double value) noexcept nogil:
    """Flushed to 0 early, as products that turn subnormal are slow."""
    return value * value if value > 1e-70 else 0.0


cdef inline void raise_all(const double* bases, Py_ssize_t count, double exponent,
                           double* out) noexcept nogil:
    """Raise bases that lie between 0 and 1."""
    cdef Py_ssize_t j
    cdef int whole = <int>exponent if exponent < WHOLE_POWERS else 0
    cdef int bit = WHOLE_POWERS
    cdef const double* so_far = bases
    if exponent != whole or whole < 2:
        for j in range(count):
            out[j] = bases[j] if exponent == 1 else raised(bases[j], exponent)
        return
    # Square and multiply, from the exponent's highest bit down.
    while bit > whole:
        bit >>= 1
    while bit > 1:
        bit >>= 1
        for j in range(count):
            out[j] = squared(so_far[j]) * (bases[j] if whole & bit else 1.0)
        so_far = out


cdef inline double weighted_mean(const double* weights, const double* values, Py_ssize_t count,
                                 double* total) noexcept nogil:
    cdef double above[SUMS]
    cdef double below[SUMS]
    cdef Py_ssize_t strip, lane, rest = count % SUMS
    cdef double numerator = 0
    for lane in range(SUMS):
        above[lane] = below[lane] = 0
    for strip in range(count // SUMS):
        for lane in range(SUMS):
            above[lane] = multiply_add(weights[lane], values[lane], above[lane])
            below[lane] += weights[lane]
        weights += SUMS
        values += SUMS
    total[0] = 0
    for lane in range(SUMS):
        numerator += above[lane]
        total[0] += below[lane]
    for lane in range(rest):
        numerator += weights[lane] * values[lane]
        total[0] += weights[lane]
    return numerator / total[0]


cdef inline void apply_masses(const double* masses, Py_ssize_t count,
                              double* weights) noexcept nogil:
    cdef Py_ssize_t j
    if masses != NULL:
        for j in range(count):
            weights[j] *= masses[j]


ctypedef struct MeansJob:
    double* distances
    Py_ssize_t rows, columns
    const double* targets  # of the columns
    const double* masses  # of the columns; NULL if all count alike
    double* out
    double* scratch  # three rows per thread
    # For the means:
    const double* powers
    Py_ssize_t power_count
    bint leave_out
    # For the losses:
    const double* own_targets  # of the rows
    const double* own_masses
    bint labels
    double power, softness, knee, p


cdef int means_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef MeansJob* job = <MeansJob*>context
    cdef Py_ssize_t n = job.columns, i, j, k
    cdef double* weights = job.scratch + 3 * n * thread
    cdef double* row
    cdef double nearest, total
    for i in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.rows)):
        row = job.distances + i * n
        if job.leave_out:
            for j in range(n):
                row[j] = row[j] if row[j] > 0 else INFINITY
        nearest = least(row, n)
        # The select also serves a nearest distance of 0 or infinity, where the ratio is NaN.
        for j in range(n):
            row[j] = 1.0 if row[j] == nearest else nearest / row[j]
        for k in range(job.power_count):
            raise_all(row, n, job.powers[k], weights)
            apply_masses(job.masses, n, weights)
            job.out[i * job.power_count + k] = weighted_mean(weights, job.targets, n, &total)
    return OK


cdef int losses_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef MeansJob* job = <MeansJob*>context
    cdef Py_ssize_t n = job.columns, i, j
    cdef double* ratios = job.scratch + 3 * n * thread
    cdef double* weights = ratios + n
    cdef double* matches = weights + n
    cdef const double* values = <const double*>matches if job.labels else job.targets
    cdef double* row
    cdef double nearest, total, mean, own, error, damping, loss, slope, factor
    cdef double softness = job.softness, p = job.p
    for i in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.rows)):
        row, own = job.distances + i * n, job.own_targets[i]
        if job.labels:
            for j in range(n):
                matches[j] = 1.0 if job.targets[j] == own else 0.0
        for j in range(n):
            ratios[j] = multiply_add(row[j], row[j], softness) if row[j] > 0 else INFINITY
        nearest = least(ratios, n)
        if not is_safe(nearest):  # No neighbour: the row says nothing about the metric.
            job.out[i] = 0
            for j in range(n):
                row[j] = 0
            continue
        for j in range(n):
            ratios[j] = nearest / ratios[j]
        raise_all(ratios, n, job.power / 2, weights)
        apply_masses(job.masses, n, weights)
        mean = weighted_mean(weights, values, n, &total)
        if job.labels:
            loss = log((1 + job.knee) / (mean + job.knee))
            slope = -1 / (mean + job.knee)
        else:
            error = mean - own
            damping = sqrt(1 + (error / job.knee) * (error / job.knee))
            loss = 2 * error * error / (1 + damping)
            slope = 2 * error / damping
        job.out[i] = job.own_masses[i] * loss
        factor = -job.own_masses[i] * slope * job.power / (p * total * nearest)
        if p == 1:
            for j in range(n):
                ratios[j] *= row[j] if ratios[j] > 0 else 0.0
        elif p != 2:
            for j in range(n):
                ratios[j] *= raised(row[j], 2 - p) if ratios[j] > 0 else 0.0
        for j in range(n):
            row[j] = factor * (values[j] - mean) * weights[j] * ratios[j]
    return OK


cdef int run_rows(MeansJob* job, int (*task)(void*, Py_ssize_t, int) noexcept nogil,
                  double[:, ::1] distances, const double[::1] targets,
                  const double[::1] masses, double work) except -1:
    if not 0 < distances.shape[1] == targets.shape[0]:
        raise ValueError("There must be one target per column, and at least one.")
    job.masses = NULL
    if masses is not None:
        if masses.shape[0] != targets.shape[0]:
            raise ValueError("There must be one mass per column.")
        job.masses = &masses[0]
    job.distances, job.targets = &distances[0, 0], &targets[0]
    job.rows, job.columns = distances.shape[0], distances.shape[1]
    cdef int team = threads_for(None, work * job.rows * job.columns)
    cdef Scratch scratch = Scratch.__new__(Scratch, team * 3 * job.columns * sizeof(double))
    job.scratch = <double*>scratch.data
    return run_tasks(task, job, pieces(job.rows, TASK_ROWS), team)


def weighted_means(double[:, ::1] distances, const double[::1] targets, const double[::1] masses,
                   const double[::1] powers, bint leave_out):
    """Return, by row and power, the mean of the targets weighted by mass * distance ** -power.

    Columns at distance 0 take all the weight, or none with `leave_out`. Overwrites the distances.
    Masses of None are all 1.
    """
    cdef MeansJob job
    means = np.empty((distances.shape[0], powers.shape[0]))
    cdef double[:, ::1] out = means
    job.out, job.leave_out = &out[0, 0], leave_out
    job.powers, job.power_count = &powers[0], powers.shape[0]
    run_rows(&job, means_task, distances, targets, masses, 6 + 4 * job.power_count)
    return means


def losses_and_slopes(double[:, ::1] distances, const double[::1] own_targets,
                      const double[::1] own_masses, const double[::1] targets,
                      const double[::1] masses, bint labels, double power, double softness,
                      double knee, double p):
    """Return each row's mass * loss, and turn the distances into its slopes by distance ** p.

    A row is predicted from the columns that are not at distance 0, each weighted by
    mass * (distance ** 2 + softness) ** (-power / 2). The loss is the pseudo-Huber one: the
    squared error up to about `knee`, and linear beyond. With `labels`, it is the log loss of the
    row's own label down to a probability of about `knee`, and linear below.
    """
    if not own_targets.shape[0] == own_masses.shape[0] == distances.shape[0]:
        raise ValueError("There must be one own target and one own mass per row.")
    cdef MeansJob job
    losses = np.empty(distances.shape[0])
    cdef double[::1] out = losses
    job.out, job.own_targets, job.labels = &out[0], &own_targets[0], labels
    job.own_masses = &own_masses[0]
    job.power, job.softness, job.knee, job.p = power, softness, knee, p
    run_rows(&job, losses_task, distances, targets, masses, 12)
    return losses
