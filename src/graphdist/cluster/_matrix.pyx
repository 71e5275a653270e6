"""All the distances among a few points, laid out so that those to one tile are in one piece."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy, memset

from graphdist._engine.native.layout cimport (
    LANES, OK, Output, Plan, Program, Rows, on_cache_line, pieces, point_at, row_range,
)
from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

cnp.import_array()


cdef int fill_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    return (<Matrix>context).fill(task, thread)


@cython.final
@cython.auto_pickle(False)
cdef class Matrix:
    """The spare lanes of the last tile hold zeros."""

    def __cinit__(self, Packed points):
        self.points, self.size = points, points.rows.count
        self.tiles = pieces(self.size, LANES)
        self.memory = np.empty(self.tiles * self.size * LANES + 8)
        self.data = <double*>on_cache_line(cnp.PyArray_DATA(self.memory))
        memset(self.to_tile(self.tiles - 1, 0), 0, self.size * LANES * sizeof(double))
        cdef double work = 0.5 * self.size * self.size * points.engine.work_per_pair()
        cdef int team = threads_for(None, work)
        cdef Scratch programs = Scratch(team * LANES * points.engine.plan.program_size)
        self.programs = programs.data
        run_tasks(fill_task, <void*>self, self.tiles, team)

    cdef int fill(self, Py_ssize_t own, int thread) noexcept nogil:
        """Measure the rows of one tile against it and the later ones, and mirror the result."""
        cdef const Plan* plan = &self.points.engine.plan
        cdef Rows x = row_range(self.points.rows, own * LANES, LANES)
        cdef char* programs = self.programs + thread * LANES * plan.program_size
        cdef double* block
        cdef double* mirror
        cdef Py_ssize_t tile, lanes, row, lane
        cdef int status = OK
        for row in range(x.count):
            self.points.engine.kernels.compile(plan, point_at(x, row),
                                               <Program*>(programs + row * plan.program_size))
        for tile in range(own, self.tiles):
            lanes = row_range(self.points.rows, tile * LANES, LANES).count
            block, mirror = self.to_tile(tile, own * LANES), self.to_tile(own, tile * LANES)
            status |= self.points.engine.kernels.block(
                NULL, plan, programs, 0, x.count, self.points.tiles + tile * plan.tile_size, 0,
                lanes, Output(block, False, LANES, 1, 0))
            if tile == own:
                continue
            for lane in range(lanes):
                for row in range(LANES):
                    mirror[lane * LANES + row] = block[row * LANES + lane]
        return status

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        cdef Py_ssize_t tile, lanes
        for tile in range(self.tiles):
            lanes = row_range(self.points.rows, tile * LANES, LANES).count
            memcpy(out + tile * LANES, self.to_tile(tile, row), lanes * sizeof(double))
