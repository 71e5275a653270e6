# A task gets its shared context, its own number and its thread's number, and returns a Status.
ctypedef int (*Task)(void* context, Py_ssize_t task, int thread) noexcept nogil

cdef int threads_for(object requested, double work) except -1
cdef int raise_for(int failure) except -1
cdef int run_tasks(Task task, void* context, Py_ssize_t count, int threads) except -1


cdef class Scratch:
    cdef void* allocation
    cdef char* data
