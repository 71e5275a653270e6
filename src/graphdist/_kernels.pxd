# An engine's plan and kernels, for the other compiled modules.

from graphdist._engine.native.layout cimport Kernels, Plan, Rows


cdef int load_plan(Plan* plan, object arrays, const Kernels* kernels,
                   Py_ssize_t number_size) except -1


cdef class Engine:
    cdef Plan plan
    cdef Kernels kernels
    cdef object arrays

    cdef Rows rows_of(self, object coordinates) except *
    cdef double work_per_pair(self) noexcept
    cdef Py_ssize_t pairs_per_task(self) noexcept
