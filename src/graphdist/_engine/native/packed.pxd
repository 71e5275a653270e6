# Points in tiles, for the compiled modules that pass over them many times.

from graphdist._engine.native.layout cimport Plan, Rows

from graphdist._kernels cimport Engine

ctypedef void (*Pack)(const Plan*, Rows, char*) noexcept nogil

cdef object tiles_of(Engine engine, const Plan* plan, Pack pack, Rows rows, threads)
cdef int measure(Engine engine, Rows x, const char* tiles, Py_ssize_t count, double* out,
                 char* programs) noexcept nogil


cdef class Packed:
    cdef Engine engine
    cdef Rows rows
    cdef const char* tiles
    cdef object coordinates, memory

    cdef int measure(self, Rows x, Py_ssize_t start, Py_ssize_t count, double* out,
                     char* programs) noexcept nogil
