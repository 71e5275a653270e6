"""Solve a Cholesky factor against many rows, with SciPy's BLAS on the kernel's threads.

BLAS's own threads would spin between calls and starve the distance's, so limit it to one.
"""

import numpy as np
from scipy.linalg import cython_blas, solve_triangular

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid

from graphdist._engine.native.layout cimport OK, pieces
from graphdist._engine.native.parallel cimport run_tasks, threads_for

cdef enum:
    TASK_ROWS = 256

ctypedef void (*Dtrsm)(const char* side, const char* triangle, const char* transpose,
                       const char* diagonal, int* m, int* n, double* alpha, const double* a,
                       int* a_step, double* b, int* b_step) noexcept nogil


cdef Dtrsm find_dtrsm() except? NULL:
    """Return SciPy's dtrsm, or NULL if it takes other arguments, such as 64-bit integers.

    It is taken at run time, so that building graphdist needs no SciPy.
    """
    # Cython names a capsule after its function's signature.
    doubles = "__pyx_t_5scipy_6linalg_11cython_blas_d *"
    arguments = f"int *, int *, {doubles}, {doubles}, int *, {doubles}, int *"
    cdef bytes signature = f"void (char *, char *, char *, char *, {arguments})".encode()
    capsule = cython_blas.__pyx_capi__["dtrsm"]
    if not PyCapsule_IsValid(capsule, signature):
        return NULL
    return <Dtrsm>PyCapsule_GetPointer(capsule, signature)


cdef Dtrsm dtrsm = find_dtrsm()

ctypedef struct Job:
    const double* factor
    double* rows
    Py_ssize_t count
    int size


cdef int whitening_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int count = <int>min(<Py_ssize_t>TASK_ROWS, job.count - task * TASK_ROWS)
    cdef double one = 1
    dtrsm("L", "L", "N", "N", &job.size, &count, &one, job.factor, &job.size,
          job.rows + task * TASK_ROWS * job.size, &job.size)
    return OK


cdef whiten_through_python(factor, rows):
    """SciPy's own wrapper knows the integers of its BLAS, but uses none of the kernel's threads."""
    for start in range(0, len(rows), TASK_ROWS):
        block = rows[start : start + TASK_ROWS]
        block[:] = solve_triangular(factor, block.T, lower=True, check_finite=False).T


def whiten(const double[::1, :] factor, double[:, ::1] rows):
    """Replace each row by the inverse of the lower triangular factor times it."""
    if not factor.shape[0] == factor.shape[1] == rows.shape[1]:
        raise ValueError("There must be one column per row of the factor.")
    if dtrsm == NULL:
        whiten_through_python(np.asarray(factor), np.asarray(rows))
        return
    cdef Job job = Job(&factor[0, 0], &rows[0, 0], rows.shape[0], <int>rows.shape[1])
    run_tasks(whitening_task, &job, pieces(job.count, TASK_ROWS),
              threads_for(None, 0.25 * job.count * job.size * job.size))
