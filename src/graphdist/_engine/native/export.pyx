"""Fill in the public struct of graphdist.h, as a thin layer over an engine's kernels."""

import itertools

cimport cython
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_New, PyCapsule_SetContext
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport int64_t

from graphdist._engine.native.layout cimport (
    LANES, Kernels, Output, Plan, Point, Program, Rows, on_cache_line, pieces, point_at,
    row_range,
)

from graphdist._kernels cimport Engine
from graphdist.api cimport (
    GRAPHDIST_ABI_VERSION, GRAPHDIST_CAPSULE_NAME, GRAPHDIST_OK, GRAPHDIST_WRONG_PACKED,
    graphdist_api, graphdist_plan,
)

cdef enum:
    X_BLOCK = 64  # programs in a workspace
    Y_BLOCK = 2 * LANES  # points that a workspace holds packed

# What the opaque plan points to.
ctypedef struct Bound:
    Plan plan
    Kernels kernels
    int64_t serial  # unlike its address, never that of another plan

# Kept in front of packed tiles, to catch a later call with another plan or other points.
ctypedef struct Origin:
    int64_t serial
    const double* Y
    int64_t ny

cdef object serials = itertools.count(1)  # Unlike `+=`, its step is atomic without the GIL too.


cdef inline Rows table(const Bound* bound, const double* data, int64_t count) noexcept nogil:
    return Rows(data, count, bound.plan.columns, 1)


cdef double pair(const graphdist_plan* plan, const double* x, const double* y) noexcept nogil:
    cdef const Bound* bound = <const Bound*>plan
    return bound.kernels.pair(NULL, &bound.plan, Point(x, 1), Point(y, 1))


cdef size_t packed_size(const graphdist_plan* plan, int64_t ny) noexcept nogil:
    return 128 + pieces(max(ny, 0), LANES) * (<const Bound*>plan).plan.tile_size


cdef void pack(const graphdist_plan* plan, const double* Y, int64_t ny,
               void* packed) noexcept nogil:
    cdef const Bound* bound = <const Bound*>plan
    cdef char* tiles = on_cache_line(<char*>packed + sizeof(Origin))
    (<Origin*>tiles - 1)[0] = Origin(bound.serial, Y, ny)
    bound.kernels.pack(&bound.plan, table(bound, Y, ny), tiles)


cdef int block(const graphdist_plan* plan, const double* X, int64_t nx, const double* Y,
               int64_t ny, const void* packed, double* out, int64_t out_stride,
               void* workspace) noexcept nogil:
    cdef const Bound* bound = <const Bound*>plan
    cdef char* programs = on_cache_line(workspace)
    cdef char* tiles = programs + X_BLOCK * bound.plan.program_size
    cdef Py_ssize_t chunk = Y_BLOCK, x_block, y_block, x_start, y_start, i
    cdef Rows x, y
    cdef const Origin* origin
    cdef int status = GRAPHDIST_OK
    if ny <= 0:
        return status
    if packed != NULL:
        tiles, chunk = on_cache_line(<char*>packed + sizeof(Origin)), ny
        origin = <Origin*>tiles - 1
        if origin.serial != bound.serial or origin.Y != Y or origin.ny != ny:
            return GRAPHDIST_WRONG_PACKED
    for x_block in range(pieces(nx, X_BLOCK)):
        x_start = x_block * X_BLOCK
        x = row_range(table(bound, X, nx), x_start, X_BLOCK)
        for i in range(x.count):
            bound.kernels.compile(&bound.plan, point_at(x, i),
                                  <Program*>(programs + i * bound.plan.program_size))
        for y_block in range(pieces(ny, chunk)):
            y_start = y_block * chunk
            y = row_range(table(bound, Y, ny), y_start, chunk)
            if packed == NULL:
                bound.kernels.pack(&bound.plan, y, tiles)
            status |= bound.kernels.block(
                NULL, &bound.plan, programs, x_start, x_start + x.count, tiles, y_start,
                y_start + y.count, Output(out, False, out_stride, 1, 0))
    return status


cdef int one_to_many(const graphdist_plan* plan, const double* x, const double* Y, int64_t ny,
                     const void* packed, double* out, void* workspace) noexcept nogil:
    return block(plan, x, 1, Y, ny, packed, out, 0, workspace)


@cython.final
@cython.auto_pickle(False)
cdef class Export:
    """Owns the struct, and through its engine the arrays that the plan points to."""

    cdef Engine engine
    cdef Bound bound
    cdef graphdist_api api

    def __cinit__(self, Engine engine):
        self.engine = engine
        self.bound = Bound(engine.plan, engine.kernels, next(serials))
        cdef const graphdist_plan* plan = <const graphdist_plan*>&self.bound
        self.api = graphdist_api(
            GRAPHDIST_ABI_VERSION, sizeof(graphdist_api), plan, engine.plan.columns,
            X_BLOCK * engine.plan.program_size + packed_size(plan, Y_BLOCK),
            pair, one_to_many, block, packed_size, pack)

    @property
    def address(self):
        return <size_t>&self.api

    def capsule(self):
        """Return a new capsule that keeps this object alive."""
        capsule = PyCapsule_New(&self.api, GRAPHDIST_CAPSULE_NAME, release)
        Py_INCREF(self)
        PyCapsule_SetContext(capsule, <void*>self)
        return capsule


cdef void release(object capsule) noexcept:
    Py_XDECREF(<PyObject*>PyCapsule_GetContext(capsule))
