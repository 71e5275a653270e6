/* Farthest-point selection: a space-filling design out of many candidates. */
#include <math.h>
#include <stdlib.h>

#include "graphdist.h"

/* Write the rows of `count` of the n candidates, starting from row 0, each the farthest from those
 * before it. Returns NULL, or what went wrong. */
const char *maximin(const graphdist_api *api, const double *candidates, int64_t n, int64_t count,
                    int64_t *chosen)
{
    const char *problem = graphdist_check(api);
    if (problem)
        return problem;
    if (count < 1 || count > n)
        return "count must be between 1 and the number of candidates";

    void *workspace = malloc(api->workspace_size);
    void *packed = malloc(api->packed_size(api->plan, n));
    double *to_latest = malloc((size_t)n * sizeof(double));
    double *to_design = malloc((size_t)n * sizeof(double));
    if (!workspace || !packed || !to_latest || !to_design) {
        problem = "out of memory";
        goto done;
    }

    api->pack(api->plan, candidates, n, packed);
    for (int64_t j = 0; j < n; j++)
        to_design[j] = INFINITY;
    chosen[0] = 0;
    for (int64_t i = 1; i < count; i++) {
        const double *latest = candidates + chosen[i - 1] * api->n_variables;
        if (api->one_to_many(api->plan, latest, candidates, n, packed, to_latest, workspace)) {
            problem = "a distance is out of range";
            goto done;
        }
        to_design[chosen[i - 1]] = -1;
        int64_t farthest = 0;
        for (int64_t j = 0; j < n; j++) {
            if (to_latest[j] < to_design[j])
                to_design[j] = to_latest[j];
            if (to_design[j] > to_design[farthest])
                farthest = j;
        }
        chosen[i] = farthest;
    }

done:
    free(workspace);
    free(packed);
    free(to_latest);
    free(to_design);
    return problem;
}
