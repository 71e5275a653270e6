"""The swaps of FasterPAM (Schubert and Rousseeuw, 2021), with distances made as they are needed.

Each row knows its two nearest medoids. So one pass over a candidate's distances gives the change in
loss from swapping it for each medoid. Many candidates are judged at once, as the lanes of tiles;
those that promise a gain are then judged again one by one, and swapped at once if they keep it.

Only a few points keep their distances: each is needed many times, and they take little room.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from graphdist._engine.native.layout cimport (
    LANES, OK, Assignment, Plan, Rows, pieces, row_range,
)
from graphdist._engine.native.packed cimport Packed, measure
from graphdist._engine.native.parallel cimport Scratch, raise_for, run_tasks, threads_for

from graphdist._kernels cimport Engine
from graphdist.cluster._matrix cimport Matrix

cdef enum:
    MOST_LANES = 8 * LANES  # candidates in a task
    STRIP = 12  # rows that are measured at once
    ASSIGN_ROWS = 1024
    # A swap spoils most promises that were made before it, and the next pass will renew the rest.
    MOST_BROKEN_PROMISES = 6

# A smaller share of the loss may be rounding, by which swaps could go round in a circle.
cdef double LEAST_GAIN = 1e-11


cdef inline void offer(Assignment* row, Py_ssize_t medoid, double distance) noexcept nogil:
    if distance < row.first:
        row.second, row.runner_up = row.first, row.nearest
        row.first, row.nearest = distance, medoid
    elif distance < row.second:
        row.second, row.runner_up = distance, medoid


cdef inline void subtract_least_losses(double* gains, double* losses, Py_ssize_t k,
                                       Py_ssize_t lanes) noexcept nogil:
    """Charge each candidate for the medoid that is missed least."""
    cdef Py_ssize_t medoid, lane
    for medoid in range(1, k):
        for lane in range(lanes):
            losses[lane] = min(losses[lane], losses[medoid * lanes + lane])
    for lane in range(lanes):
        gains[lane] -= losses[lane]


cdef int assign_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    return (<Medoids>context).assign_some(task * ASSIGN_ROWS, thread)


cdef int judge_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    return (<Medoids>context).judge_some(task * (<Medoids>context).lanes, thread)


@cython.final
@cython.auto_pickle(False)
cdef class Medoids:
    """k medoids among some distinct, weighted points. `place` or `seed` gives the first ones.

    Every point must then be at a finite distance from one. No swap undoes that. If the points are
    `few`, their distances are kept, and `descend` can be used.
    """

    cdef Engine engine
    cdef const Plan* plan
    cdef Packed points, medoids
    cdef Matrix matrix  # or None
    cdef readonly bint few
    cdef Py_ssize_t k
    cdef Py_ssize_t[::1] chosen
    cdef double[::1] distances  # from one candidate to every point
    cdef double[::1] losses  # by medoid, for that candidate
    cdef Scratch memory, scratch
    cdef Assignment* state
    cdef Py_ssize_t scratch_size
    cdef int team
    # What the running tasks work on.
    cdef Py_ssize_t[::1] stale
    cdef Py_ssize_t stale_count
    cdef Rows candidates
    cdef Py_ssize_t lanes
    cdef double[::1] gains

    def __cinit__(self, Engine engine, coordinates, const double[::1] weights, Py_ssize_t k,
                  bint few):
        cdef Py_ssize_t size = weights.shape[0], i
        self.engine, self.plan, self.k = engine, &engine.plan, k
        self.points = Packed(engine, coordinates)
        self.few, self.matrix = few, Matrix(self.points) if few else None
        self.chosen, self.stale = np.zeros(k, np.intp), np.empty(size, np.intp)
        self.distances, self.losses = np.empty(size), np.empty(k)
        self.memory = Scratch(size * sizeof(Assignment))
        self.state = <Assignment*>self.memory.data
        for i in range(size):
            self.state[i].weight = weights[i]
        self.team = threads_for(None, <double>size * size * engine.work_per_pair())
        # A thread's programs, then its tiles, distances, gains and losses.
        self.scratch_size = (STRIP * self.plan.program_size
                             + MOST_LANES // LANES * self.plan.tile_size
                             + (STRIP + 1 + k) * MOST_LANES * sizeof(double))
        self.scratch = Scratch(self.team * self.scratch_size)

    @property
    def rows(self):
        """The positions of the medoids among the points."""
        return np.array(self.chosen)

    @property
    def loss(self):
        """The weighted sum of each point's distance to its nearest medoid."""
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.points.rows.count):
            total += self.state[i].weight * self.state[i].first
        return total

    def assignments(self):
        """Return each point's nearest medoid and its distance. `place` gives ties to the first."""
        cdef Py_ssize_t[::1] nearest = np.empty(self.points.rows.count, np.intp)
        cdef double[::1] distances = np.empty(self.points.rows.count)
        cdef Py_ssize_t i
        for i in range(self.points.rows.count):
            nearest[i], distances[i] = self.state[i].nearest, self.state[i].first
        return nearest.base, distances.base

    def place(self, const Py_ssize_t[::1] rows):
        """Make these k points the medoids."""
        cdef Py_ssize_t i
        self.chosen[:] = rows
        for i in range(self.points.rows.count):
            self.stale[i] = i
        self.assign(self.points.rows.count)

    def seed(self, const Py_ssize_t[::1] first, const double[::1] draws):
        """Take some first medoids, and draw the others by their share of the loss (k-medoids++)."""
        cdef Py_ssize_t medoid, i
        for i in range(self.points.rows.count):
            self.state[i] = Assignment(INFINITY, INFINITY, self.state[i].weight, 0, 0)
        for medoid in range(self.k):
            PyErr_CheckSignals()
            if medoid < first.shape[0]:
                self.chosen[medoid] = first[medoid]
            else:
                self.chosen[medoid] = self.point_at_share(draws[medoid])
            self.measure_from(self.chosen[medoid])
            for i in range(self.points.rows.count):
                offer(&self.state[i], medoid, self.distances[i])

    def improve(self, candidates):
        """Swap in those of some points that lower the loss, and return how many did."""
        self.judge(candidates)
        cdef const Py_ssize_t[::1] rows = candidates
        return self.keep_promises(&rows[0], &self.gains[0], rows.shape[0])

    def descend(self):
        """Try a few points, a tile of them at a time, until none lowers the loss."""
        cdef Py_ssize_t size = self.points.rows.count, tiles = pieces(size, LANES)
        cdef Py_ssize_t tile = 0, idle = 0, lanes
        cdef const Py_ssize_t[::1] rows = np.arange(size, dtype=np.intp)
        cdef double[::1] sums = np.empty((1 + self.k) * LANES)
        cdef double* gains = &sums[0]
        while idle < tiles:
            memset(gains, 0, sums.shape[0] * sizeof(double))
            self.engine.kernels.add_swap_changes(self.matrix.to_tile(tile, 0), self.state, size,
                                                 LANES, gains, gains + LANES)
            subtract_least_losses(gains, gains + LANES, self.k, LANES)
            lanes = min(<Py_ssize_t>LANES, size - tile * LANES)
            idle = 0 if self.keep_promises(&rows[tile * LANES], gains, lanes) else idle + 1
            tile = (tile + 1) % tiles

    cdef Py_ssize_t keep_promises(self, const Py_ssize_t* candidates, double* gains,
                                  Py_ssize_t count) except -1:
        """Try the candidates that promise a gain, the best first. Return how many were swapped."""
        cdef double least = LEAST_GAIN * self.loss
        cdef Py_ssize_t swaps = 0, broken = 0, best, i
        while not (swaps and broken >= MOST_BROKEN_PROMISES + self.k // 8):
            PyErr_CheckSignals()
            best = 0
            for i in range(count):
                best = i if gains[i] > gains[best] else best
            if not gains[best] > least:
                break
            gains[best] = 0
            if self.try_swap(candidates[best], least):
                swaps, broken = swaps + 1, 0
            else:
                broken += 1
        return swaps

    cdef Py_ssize_t point_at_share(self, double share):
        cdef double left = share * self.loss
        cdef Py_ssize_t i, point = 0
        for i in range(self.points.rows.count):
            if self.state[i].first > 0:
                point = i
                left -= self.state[i].weight * self.state[i].first
                if left < 0:
                    break
        return point

    cdef int measure_from(self, Py_ssize_t point) except -1:
        cdef Rows rows = self.points.rows
        if self.few:
            self.matrix.copy_row(point, &self.distances[0])
            return 0
        return raise_for(self.points.measure(row_range(rows, point, 1), 0, rows.count,
                                             &self.distances[0], self.scratch.data))

    cdef bint try_swap(self, Py_ssize_t candidate, double least) except -1:
        """Swap a candidate for the medoid that is missed least, if that gains enough."""
        cdef double gain = 0
        cdef Py_ssize_t medoid = 0, stale = 0, i
        self.measure_from(candidate)
        self.losses[:] = 0
        self.engine.kernels.add_swap_changes(&self.distances[0], self.state, self.points.rows.count,
                                             1, &gain, &self.losses[0])
        for i in range(self.k):
            medoid = i if self.losses[i] < self.losses[medoid] else medoid
        if not gain - self.losses[medoid] > least:
            return False
        self.chosen[medoid] = candidate
        for i in range(self.points.rows.count):
            if self.is_still_known(&self.state[i], medoid, self.distances[i]):
                continue
            self.stale[stale] = i
            stale += 1
        self.assign(stale)
        return True

    cdef inline bint is_still_known(self, Assignment* row, Py_ssize_t medoid,
                                    double distance) noexcept nogil:
        """Tell a row where a medoid has moved, and say whether it still knows its nearest two."""
        if medoid == row.nearest or medoid == row.runner_up:
            if distance > row.second:
                return False
            if medoid == row.nearest:
                row.first, row.nearest = row.second, row.runner_up
            row.second = INFINITY
        offer(row, medoid, distance)
        return True

    cdef int assign(self, Py_ssize_t count) except -1:
        """Find the two nearest medoids of the first `count` stale points."""
        self.stale_count = count
        if self.few:
            return run_tasks(assign_task, <void*>self, pieces(count, ASSIGN_ROWS), 1)
        self.medoids = Packed(self.engine, self.points.coordinates[self.chosen.base], 1)
        cdef double work = count * max(self.k, <Py_ssize_t>LANES) * self.engine.work_per_pair()
        return run_tasks(assign_task, <void*>self, pieces(count, ASSIGN_ROWS),
                         min(self.team, threads_for(None, work)))

    cdef int assign_some(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef char* program = self.scratch.data + thread * self.scratch_size
        cdef double* distances = <double*>(program + self.plan.program_size)
        cdef Assignment* row
        cdef Py_ssize_t i, medoid
        cdef int status = OK
        for i in range(start, min(start + ASSIGN_ROWS, self.stale_count)):
            if self.few:
                for medoid in range(self.k):
                    distances[medoid] = self.matrix.between(self.chosen[medoid], self.stale[i])
            else:
                status |= self.medoids.measure(row_range(self.points.rows, self.stale[i], 1), 0,
                                               self.k, distances, program)
            row = &self.state[self.stale[i]]
            row[0] = Assignment(INFINITY, INFINITY, row.weight, 0, 0)
            for medoid in range(self.k):
                offer(row, medoid, distances[medoid])
        return status

    cdef int judge(self, candidates) except -1:
        """Find what each candidate's best swap would gain. The lanes of a task change no sum."""
        coordinates = self.points.coordinates[candidates]
        self.candidates = self.engine.rows_of(coordinates)
        cdef Py_ssize_t count = self.candidates.count
        cdef Py_ssize_t tiles = min(pieces(count, self.team * LANES), MOST_LANES // LANES)
        tiles = min(tiles, self.engine.pairs_per_task() // (self.points.rows.count * LANES))
        self.lanes = max(tiles, 1) * LANES
        self.gains = np.empty(count)
        return run_tasks(judge_task, <void*>self, pieces(count, self.lanes), self.team)

    cdef int judge_some(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef Rows candidates = row_range(self.candidates, start, self.lanes), x
        cdef Py_ssize_t lanes = candidates.count, strip
        cdef char* programs = self.scratch.data + thread * self.scratch_size
        cdef char* tiles = programs + STRIP * self.plan.program_size
        cdef double* distances = <double*>(tiles + MOST_LANES // LANES * self.plan.tile_size)
        cdef double* gains = distances + STRIP * MOST_LANES
        cdef double* losses = gains + lanes
        cdef int status = OK
        self.engine.kernels.pack(self.plan, candidates, tiles)
        memset(gains, 0, (1 + self.k) * lanes * sizeof(double))
        for strip in range(pieces(self.points.rows.count, STRIP)):
            x = row_range(self.points.rows, strip * STRIP, STRIP)
            status |= measure(self.engine, x, tiles, lanes, distances, programs)
            self.engine.kernels.add_swap_changes(distances, self.state + strip * STRIP, x.count,
                                                 lanes, gains, losses)
        subtract_least_losses(gains, losses, self.k, lanes)
        memcpy(&self.gains[start], gains, lanes * sizeof(double))
        return status
