cimport cython

from graphdist._engine.native.layout cimport LANES
from graphdist._engine.native.packed cimport Packed


@cython.final
cdef class Matrix:
    cdef Packed points
    cdef Py_ssize_t size, tiles
    cdef object memory
    cdef double* data  # tile by row by lane
    cdef char* programs  # while it is being filled: a tile of them per thread

    cdef int fill(self, Py_ssize_t own, int thread) noexcept nogil
    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil

    cdef inline double* to_tile(self, size_t tile, size_t row) noexcept nogil:
        return self.data + (tile * self.size + row) * LANES

    cdef inline double between(self, size_t row, size_t column) noexcept nogil:
        return self.to_tile(column // LANES, row)[column % LANES]
