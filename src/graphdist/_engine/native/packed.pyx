"""Pack points into tiles once, and measure other points against them many times."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from graphdist._engine.native.layout cimport (
    LANES, OK, Output, Program, on_cache_line, pieces, point_at, row_range,
)
from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

cnp.import_array()

cdef enum:
    PACK_ROWS = 16 * LANES
    APPROACH_ROWS = 32 * LANES

ctypedef struct PackJob:
    const Plan* plan
    Pack pack
    Rows rows
    char* tiles


cdef int pack_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef PackJob* job = <PackJob*>context
    job.pack(job.plan, row_range(job.rows, task * PACK_ROWS, PACK_ROWS),
             job.tiles + task * (PACK_ROWS // LANES) * job.plan.tile_size)
    return OK


cdef object tiles_of(Engine engine, const Plan* plan, Pack pack, Rows rows, threads):
    """Return an array with the tiles of some points, which start at its first cache line."""
    # From NumPy, which asks for huge pages: queries jump about in this memory.
    cdef cnp.ndarray tiles = np.empty(pieces(rows.count, LANES) * plan.tile_size + 64, np.uint8)
    cdef PackJob job = PackJob(plan, pack, rows, on_cache_line(cnp.PyArray_DATA(tiles)))
    run_tasks(pack_task, &job, pieces(rows.count, PACK_ROWS),
              threads_for(threads, 8 * rows.count * engine.work_per_pair()))
    return tiles


cdef int measure(Engine engine, Rows x, const char* tiles, Py_ssize_t count, double* out,
                 char* programs) noexcept nogil:
    """Write the distances from x to `count` packed points. `programs` has room for all of x."""
    cdef const Plan* plan = &engine.plan
    cdef Py_ssize_t i
    for i in range(x.count):
        engine.kernels.compile(plan, point_at(x, i), <Program*>(programs + i * plan.program_size))
    return engine.kernels.block(NULL, plan, programs, 0, x.count, tiles, 0, count,
                                Output(out, False, count, 1, 0))


ctypedef struct ApproachJob:
    void* packed
    Rows x
    double* gaps
    char* programs  # one per thread
    double* widest  # by task: its widest gap, and the first row that has it
    int64_t* rows


cdef int approach_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef ApproachJob* job = <ApproachJob*>context
    cdef double distances[APPROACH_ROWS]
    cdef Py_ssize_t start = task * APPROACH_ROWS, i, farthest = 0
    cdef Py_ssize_t count = row_range((<Packed>job.packed).rows, start, APPROACH_ROWS).count
    cdef char* program = job.programs + thread * (<Packed>job.packed).engine.plan.program_size
    cdef int status = (<Packed>job.packed).measure(job.x, start, count, distances, program)
    cdef double* gaps = job.gaps + start
    cdef double widest = -1
    for i in range(count):
        gaps[i] = distances[i] if distances[i] < gaps[i] else gaps[i]
    for i in range(count):
        if gaps[i] > widest:
            widest, farthest = gaps[i], i
    job.widest[task], job.rows[task] = widest, start + farthest
    return status


@cython.final
@cython.auto_pickle(False)
cdef class Packed:
    """Points and their tiles. It is immutable, so any thread may use it."""

    def __cinit__(self, Engine engine, coordinates, threads=None):
        self.engine, self.coordinates, self.rows = engine, coordinates, engine.rows_of(coordinates)
        self.memory = tiles_of(engine, &engine.plan, engine.kernels.pack, self.rows, threads)
        self.tiles = on_cache_line(cnp.PyArray_DATA(self.memory))

    cdef int measure(self, Rows x, Py_ssize_t start, Py_ssize_t count, double* out,
                     char* programs) noexcept nogil:
        """Measure x against some whole tiles of the points, of which the last may be short."""
        cdef const char* tiles = self.tiles + start // LANES * self.engine.plan.tile_size
        return measure(self.engine, x, tiles, count, out, programs)

    def approach(self, Py_ssize_t row, double[::1] gaps, threads=None):
        """Lower each point's gap to its distance from a row. Return the first with the widest."""
        if not 0 <= row < self.rows.count == gaps.shape[0]:
            raise ValueError("The row must be one of the points, and each must have a gap.")
        cdef Py_ssize_t tasks = pieces(self.rows.count, APPROACH_ROWS)
        cdef int team = threads_for(threads, self.rows.count * self.engine.work_per_pair())
        cdef Scratch programs = Scratch(team * self.engine.plan.program_size)
        cdef double[::1] widest = np.empty(tasks)
        cdef int64_t[::1] rows = np.empty(tasks, np.int64)
        cdef ApproachJob job = ApproachJob(<void*>self, row_range(self.rows, row, 1), &gaps[0],
                                           programs.data, &widest[0], &rows[0])
        run_tasks(approach_task, &job, tasks, team)
        return rows[<Py_ssize_t>widest.base.argmax()]
