"""The one door to OpenMP: how many threads to use, and a task loop that Ctrl-C can stop."""

import os

from cpython.exc cimport PyErr_Occurred
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cython.parallel cimport prange, threadid

from graphdist._engine.native.layout cimport NO_MEMORY, OUT_OF_RANGE, on_cache_line

from graphdist._runtime.machine import cpu_quota, was_forked
from graphdist._runtime.wording import brief

cdef extern from *:
    """
    #include <time.h>
    #ifdef _OPENMP
    #include <omp.h>
    #define GRAPHDIST_OPENMP 1
    #else
    #define GRAPHDIST_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #define omp_get_wtime() ((double)clock() / CLOCKS_PER_SEC)
    #endif
    """
    const bint GRAPHDIST_OPENMP
    int omp_get_max_threads() noexcept nogil
    int omp_get_num_procs() noexcept nogil
    double omp_get_wtime() noexcept nogil

cdef enum:
    INTERRUPTED = 4
    WORK_PER_THREAD = 200_000  # in terms; waking a thread for less costs more than it saves

HAS_OPENMP = GRAPHDIST_OPENMP

# libgomp hangs in a forked child if the parent, through any library, has used its threads.
cdef bint serial_only = not GRAPHDIST_OPENMP or was_forked()


def _after_fork():
    global serial_only
    serial_only = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


cpdef int default_threads() except -1:
    """Read at each call, so that threadpoolctl and joblib are obeyed."""
    return 1 if serial_only else min(omp_get_max_threads(), cpu_quota())


cdef int threads_for(object requested, double work) except -1:
    if requested is not None:
        if isinstance(requested, bool) or not hasattr(requested, "__index__") or requested < 1:
            raise ValueError(f"threads must be a positive integer or None, not {brief(requested)}.")
    if serial_only or work < 2 * WORK_PER_THREAD:
        return 1
    cdef int most
    if requested is None:
        most = default_threads()
    else:
        # OpenMP ends the process when it cannot start the threads that it was asked for.
        most = 4 * omp_get_num_procs()
        if requested < most:  # Compared as Python's integers, which may be of any size.
            most = requested
    return <int>min(<double>most, work / WORK_PER_THREAD)


cdef inline int check_signals(double* last_check) noexcept nogil:
    """Leave a signal handler's exception pending on this thread."""
    cdef double now = omp_get_wtime()
    if now - last_check[0] < 0.05:
        return 0
    last_check[0] = now
    with gil:
        return INTERRUPTED if pending_signal() else 0


cdef extern from "Python.h":
    int pending_signal "PyErr_CheckSignals"() noexcept


cdef inline void run_task(Task task, void* context, Py_ssize_t number, int thread,
                          volatile int* failure, double* last_check) noexcept nogil:
    if failure[0]:
        return
    cdef int status = task(context, number, thread)
    if thread == 0 and last_check[0] and not status:  # Thread 0 is the caller's own.
        status = check_signals(last_check)
    if status:
        failure[0] = status


cdef int run_tasks(Task task, void* context, Py_ssize_t count, int threads) except -1:
    cdef int failure = 0
    cdef double last_check = omp_get_wtime() + 1e-9 if count > 1 else 0  # 0: never check.
    cdef Py_ssize_t number
    with nogil:
        if threads == 1 or count == 1:
            for number in range(count):
                run_task(task, context, number, 0, &failure, &last_check)
        else:
            for number in prange(count, schedule="dynamic", num_threads=threads):
                run_task(task, context, number, threadid(), &failure, &last_check)
    if PyErr_Occurred():
        return -1
    return raise_for(failure)


cdef int raise_for(int failure) except -1:
    if failure & NO_MEMORY:
        raise MemoryError("There is not enough memory for the result.")
    if failure & OUT_OF_RANGE:
        raise OverflowError(
            "A distance is too large or too small for the result's type. "
            "Rescale the weights, or use float64 in place of float32."
        )
    return 0


cdef class Scratch:
    """Uninitialised memory that starts on a cache line."""

    def __cinit__(self, Py_ssize_t size):
        self.allocation = PyMem_RawMalloc(size + 64)  # Which tracemalloc sees.
        if self.allocation == NULL:
            raise MemoryError(f"Could not allocate {size:,} bytes of working memory.")
        self.data = on_cache_line(self.allocation)

    def __dealloc__(self):
        PyMem_RawFree(self.allocation)
