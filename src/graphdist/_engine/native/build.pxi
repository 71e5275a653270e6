# Everything that is built once per instruction set. The capsule hands out the distance's kernels,
# and the other loops are functions of the module.

from cpython.pycapsule cimport PyCapsule_New

from graphdist._engine.native.layout cimport Kernels

include "arithmetic.pxi"
include "lanes.pxi"
include "dense.pxi"
include "pairs.pxi"
include "packing.pxi"
include "tiles.pxi"
include "blocks.pxi"
include "screening.pxi"
include "selection.pxi"
include "gradient.pxi"
include "means.pxi"
include "correlations.pxi"
include "sharing.pxi"
include "swaps.pxi"


cdef Kernels kernels_of(norm_t* norm) noexcept nogil:
    cdef Kernels kernels
    kernels.wide_code_size = sizeof(wide_code_t)
    kernels.pack = pack
    kernels.compile = compile_point
    kernels.pack_screen = pack_screen
    kernels.compile_screened = compile_screened
    kernels.term = term_of
    kernels.add_swap_changes = add_swap_changes
    # To C these casts change nothing; Cython needs them because it tells the tags apart.
    (<void**>&kernels.pair)[0] = <void*>pair[norm_t]
    (<void**>&kernels.regular_pair)[0] = <void*>regular_pair[norm_t]
    (<void**>&kernels.block)[0] = <void*>block[norm_t]
    (<void**>&kernels.scan)[0] = <void*>scan[norm_t]
    (<void**>&kernels.descend)[0] = <void*>descend[norm_t]
    (<void**>&kernels.term_sums)[0] = <void*>term_sums[norm_t]
    return kernels


cdef Kernels kernels_for_norm(double p) noexcept nogil:
    if p == 1:
        return kernels_of(<One*>NULL)
    if p == 1.5:
        return kernels_of(<ThreeHalves*>NULL)
    if p == 2:
        return kernels_of(<Two*>NULL)
    if p == 3:
        return kernels_of(<Three*>NULL)
    if p == INFINITY:
        return kernels_of(<Maximum*>NULL)
    return kernels_of(<AnyPower*>NULL)


capsule = PyCapsule_New(<void*>kernels_for_norm, b"graphdist.kernels_for_norm", NULL)
