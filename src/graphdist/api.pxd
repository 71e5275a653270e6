# graphdist.h for Cython; the header says what each member does. Compile with gd.get_include().

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int64_t, uint32_t


cdef extern from "graphdist.h" nogil:
    enum:
        GRAPHDIST_ABI_VERSION
        GRAPHDIST_OK
        GRAPHDIST_OUT_OF_RANGE
        GRAPHDIST_WRONG_PACKED

    const char* GRAPHDIST_CAPSULE_NAME

    ctypedef struct graphdist_plan:
        pass

    ctypedef struct graphdist_api:
        uint32_t abi_version
        uint32_t size
        const graphdist_plan* plan
        int64_t n_variables
        size_t workspace_size
        double (*pair)(const graphdist_plan* plan, const double* x, const double* y) noexcept nogil
        int (*one_to_many)(const graphdist_plan* plan, const double* x, const double* Y, int64_t ny,
                           const void* packed, double* out, void* workspace) noexcept nogil
        int (*block)(const graphdist_plan* plan, const double* X, int64_t nx, const double* Y,
                     int64_t ny, const void* packed, double* out, int64_t out_stride,
                     void* workspace) noexcept nogil
        size_t (*packed_size)(const graphdist_plan* plan, int64_t ny) noexcept nogil
        void (*pack)(const graphdist_plan* plan, const double* Y, int64_t ny,
                     void* packed) noexcept nogil

    const char* graphdist_check(const graphdist_api* api)


cdef inline const graphdist_api* api_from_capsule(object capsule) except NULL:
    """The struct in distance.capsule. It is valid for as long as the capsule lives."""
    if not PyCapsule_IsValid(capsule, GRAPHDIST_CAPSULE_NAME):
        raise TypeError("Expected the capsule of a graphdist Distance: distance.capsule.")
    cdef const graphdist_api* api = <const graphdist_api*>PyCapsule_GetPointer(
        capsule, GRAPHDIST_CAPSULE_NAME)
    cdef const char* problem = graphdist_check(api)
    if problem != NULL:
        raise RuntimeError(problem.decode("ascii"))
    return api
