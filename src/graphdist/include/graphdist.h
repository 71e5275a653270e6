/* graphdist's C interface, for C99 and C++. There is nothing to link against: a Python process
 * builds the plan and hands over one struct, as distance.capsule or distance.ctypes.api.
 *
 * A point is n_variables doubles in the domain's order, and a table is points end to end:
 *
 *     excluded variable      NAN
 *     unknown value          NAN, for a variable with `unknown` and no `when`
 *     Real, Integer          the value, or its natural logarithm with log=True
 *     Ordinal, Categorical   the level's position, from 0
 *
 * Points are not validated here. One that breaks the domain's rules gets a meaningless distance,
 * but no value makes these functions touch memory outside their arguments.
 *
 * The functions need no GIL, start no threads and allocate nothing. Any number of threads may call
 * them at once, each with a workspace of its own.
 */
#ifndef GRAPHDIST_H
#define GRAPHDIST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever members are appended. None is ever moved, removed or given a new meaning. */
#define GRAPHDIST_ABI_VERSION 1
#define GRAPHDIST_CAPSULE_NAME "graphdist.api"

enum {
    GRAPHDIST_OK = 0,
    GRAPHDIST_OUT_OF_RANGE = 1, /* a finite distance was beyond a double; NAN stands in its place */
    GRAPHDIST_WRONG_PACKED = -1 /* `packed` is of another plan, Y or ny; nothing was written */
};

typedef struct graphdist_plan graphdist_plan;

typedef struct graphdist_api {
    uint32_t abi_version;
    uint32_t size; /* of this struct, as the library knows it */
    const graphdist_plan *plan;
    int64_t n_variables;
    size_t workspace_size; /* in bytes; any alignment will do */

    /* The distance between two points. */
    double (*pair)(const graphdist_plan *plan, const double *x, const double *y);

    /* out[j] = distance(x, Y[j]). `packed` is NULL, or what `pack` made of Y. */
    int (*one_to_many)(const graphdist_plan *plan, const double *x, const double *Y, int64_t ny,
                       const void *packed, double *out, void *workspace);

    /* out[i * out_stride + j] = distance(X[i], Y[j]). */
    int (*block)(const graphdist_plan *plan, const double *X, int64_t nx, const double *Y,
                 int64_t ny, const void *packed, double *out, int64_t out_stride, void *workspace);

    /* Rearrange Y once, into packed_size(plan, ny) bytes, where it is to be used many times.
     * While the result is in use, neither it nor Y may move or change. Threads may share it. */
    size_t (*packed_size)(const graphdist_plan *plan, int64_t ny);
    void (*pack)(const graphdist_plan *plan, const double *Y, int64_t ny, void *packed);
} graphdist_api;

/* NULL if the library has all that this header declares, or else why not. Call it first. */
static inline const char *graphdist_check(const graphdist_api *api)
{
    if (api == NULL)
        return "the graphdist_api pointer is NULL";
    if (api->abi_version < GRAPHDIST_ABI_VERSION || api->size < sizeof(graphdist_api))
        return "this program was built for a newer graphdist ABI than the installed one: "
               "upgrade graphdist, or rebuild the program";
    return NULL;
}

#ifdef __cplusplus
}
#endif

#endif
