"""The steps of a design that go one point at a time.

Coordinates have a row per variable, and are scaled so that the square of the default distance is
the sum of min(gap**2, 1): a range is 1 wide, and other labels and empty cells are at least 1 away.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


def deal(
    const Py_ssize_t[::1] order,
    const uint64_t[::1] groups,
    Py_ssize_t[::1] classes,
    const int32_t[:, ::1] limits,
    const Py_ssize_t[::1] limits_of,
    float[:, ::1] matches,
    const double[::1] chances,
):
    """Give each new point the open class that is rarest in its group, and then among all points.

    Ties go to the class whose points are least like it. The old points come first in `classes`, and
    `order` lists the points that take part, by group. `limits[limits_of[new], k]` is how many new
    points of that group may take class k; a point with no open class keeps -1. `matches` counts
    the classes that each new point shares with each point, or is empty.
    """
    cdef Py_ssize_t kinds = limits.shape[1], old = classes.shape[0] - limits_of.shape[0]
    cdef Py_ssize_t[::1] overall = np.zeros(kinds, np.intp)
    cdef Py_ssize_t[::1] in_group = np.zeros(kinds, np.intp)
    cdef Py_ssize_t[::1] dealt = np.zeros(kinds, np.intp)
    cdef double[::1] likeness = np.zeros(kinds)
    cdef Py_ssize_t at, point, new, other, step, k, best
    cdef double shared

    for at in range(order.shape[0]):
        if order[at] < old:
            overall[classes[order[at]]] += 1
    for at in range(order.shape[0]):
        point = order[at]
        if at and groups[point] != groups[order[at - 1]]:
            in_group[:] = 0
            dealt[:] = 0
        if point < old:
            in_group[classes[point]] += 1
            continue
        new = point - old
        if matches.shape[0]:
            likeness[:] = 0
            for other in range(classes.shape[0]):
                if classes[other] >= 0:
                    shared = matches[new, other] * matches[new, other]
                    likeness[classes[other]] += shared * shared
        best = -1
        for step in range(kinds):
            k = (<Py_ssize_t>(chances[new] * kinds) + step) % kinds
            if dealt[k] >= limits[limits_of[new], k]:
                continue
            if best < 0:
                best = k
            elif in_group[k] != in_group[best]:
                best = k if in_group[k] < in_group[best] else best
            elif overall[k] != overall[best]:
                best = k if overall[k] < overall[best] else best
            elif likeness[k] < likeness[best]:
                best = k
        classes[point] = best
        if best >= 0:
            overall[best] += 1
            in_group[best] += 1
            dealt[best] += 1

    for new in range(matches.shape[0]):
        k = classes[old + new]
        if k >= 0:
            for other in range(classes.shape[0]):
                matches[new, other] += classes[other] == k


cdef inline float term(float a, float b) noexcept nogil:
    cdef float square = (a - b) * (a - b)
    return square if square < <float>1 else <float>1


cdef void measure(
    const float[:, ::1] coordinates, Py_ssize_t point, float* squares, Py_ssize_t count
) noexcept nogil:
    """Write the squared distances from a point to the first `count` points."""
    cdef Py_ssize_t column, other
    cdef const float* cells
    cdef float own
    for other in range(count):
        squares[other] = 0
    for column in range(coordinates.shape[0]):
        cells = &coordinates[column, 0]
        own = cells[point]
        for other in range(count):
            squares[other] += term(own, cells[other])


cdef inline Py_ssize_t least(const float* numbers, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at, best = 0
    cdef float smallest = numbers[0]
    for at in range(1, count):
        if numbers[at] < smallest:
            best, smallest = at, numbers[at]
    return best


cdef inline bint stays_beyond(
    const float* squares, const float* cells, Py_ssize_t count, float old, float new, float bound
) noexcept nogil:
    """Say whether a point whose cell goes from `old` to `new` is beyond `bound` from all."""
    cdef Py_ssize_t other
    for other in range(count):
        if squares[other] - term(old, cells[other]) + term(new, cells[other]) <= bound:
            return False
    return True


def separate(
    float[:, ::1] coordinates,
    double[:, ::1] quantiles,
    const Py_ssize_t[:, ::1] slices,
    const Py_ssize_t[::1] block_starts,
    const Py_ssize_t[::1] block_sizes,
    float[::1] nearest,
    const double[:, ::1] chances,
):
    """Swap cells between two points of a block wherever the worse placed of them gains by it.

    A swap leaves every margin as it was. The points that may move come first, and have
    `quantiles`, which follow their cells. Two cells may be swapped if their `slices` are the same
    and not negative. `nearest` guesses each one's squared distance to its nearest neighbour, and
    each row of `chances`, three numbers from 0 to 1, makes one try.
    """
    cdef Py_ssize_t width = coordinates.shape[0], count = coordinates.shape[1]
    cdef Py_ssize_t movable = quantiles.shape[1]
    cdef float[:, ::1] rows = np.empty((2, count), np.float32)
    cdef float* from_one = &rows[0, 0]
    cdef float* from_two = &rows[1, 0]
    cdef float* cells
    cdef Py_ssize_t trial, one, two, close, step, column, other
    cdef float between, bound, a, b

    with nogil:
        for trial in range(chances.shape[0]):
            # Not always the worst point: it may be stuck until others make room.
            if trial % 2:
                one = <Py_ssize_t>(chances[trial, 0] * movable)
            else:
                one = least(&nearest[0], movable)
            two = block_starts[one] + <Py_ssize_t>(chances[trial, 1] * block_sizes[one])
            if block_sizes[one] == 1:
                nearest[one] = INFINITY
            if one == two:
                continue
            measure(coordinates, one, from_one, count)
            measure(coordinates, two, from_two, count)
            between = from_one[two]  # No swap changes it.
            from_one[one] = from_one[two] = from_two[one] = from_two[two] = INFINITY

            close = least(from_one, count)
            bound = min(from_one[close], from_two[least(from_two, count)])
            for step in range(width):
                column = (<Py_ssize_t>(chances[trial, 2] * width) + step) % width
                if slices[column, one] < 0 or slices[column, one] != slices[column, two]:
                    continue
                cells = &coordinates[column, 0]
                a, b = cells[one], cells[two]
                if (
                    a != b
                    and stays_beyond(from_one + close, cells + close, 1, a, b, bound)
                    and stays_beyond(from_one, cells, count, a, b, bound)
                    and stays_beyond(from_two, cells, count, b, a, bound)
                ):
                    for other in range(count):
                        from_one[other] += term(b, cells[other]) - term(a, cells[other])
                        from_two[other] += term(a, cells[other]) - term(b, cells[other])
                    cells[one], cells[two] = b, a
                    quantiles[column, one], quantiles[column, two] = (
                        quantiles[column, two], quantiles[column, one]
                    )
                    close = least(from_one, count)
                    bound = min(from_one[close], from_two[least(from_two, count)])
            # The others' guesses can only be too low, and are put right when their turn comes.
            nearest[one] = min(between, from_one[close])
            nearest[two] = min(between, from_two[least(from_two, count)])


def pick_farthest(const float[:, ::1] coordinates, float[::1] gaps, const Py_ssize_t[::1] starts):
    """Return, for each run of candidates in turn, the one farthest from the points so far.

    `gaps` are the squared distances to the points that there are already, and are overwritten.
    The last entry of `starts` is the number of candidates. Runs are taken from the last.
    """
    cdef Py_ssize_t[::1] picked = np.empty(starts.shape[0] - 1, np.intp)
    cdef float[::1] squares = np.empty(gaps.shape[0], np.float32)
    cdef Py_ssize_t run, other, best
    with nogil:
        for run in range(picked.shape[0] - 1, -1, -1):
            best = starts[run]
            for other in range(starts[run], starts[run + 1]):
                best = other if gaps[other] > gaps[best] else best
            picked[run] = best
            measure(coordinates, best, &squares[0], starts[run])
            for other in range(starts[run]):
                gaps[other] = min(gaps[other], squares[other])
    return np.asarray(picked)
