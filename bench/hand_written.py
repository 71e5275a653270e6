"""The distance as a careful user would write it for one domain, with p = 2 and the defaults."""

import numba
import numpy as np

import graphdist as gd
from graphdist._engine.axes import Kind, axes_of


def flat_arrays(domain):
    """Return each variable's scale, and whether it is a label."""
    axes = axes_of(domain)
    scales = np.array([1 / axis.diameter for axis in axes])
    return scales, np.array([axis.kind == Kind.LABEL for axis in axes])


def numpy_by_column(x: gd.Points, y: gd.Points):
    """Whole-matrix NumPy operations, in place, with masks only for columns that need them."""
    total, term = np.zeros((len(x), len(y))), np.empty((len(x), len(y)))
    columns = zip(x.coordinates.T, y.coordinates.T, *flat_arrays(x.domain), strict=True)
    for u, v, scale, is_label in columns:
        if is_label:
            np.not_equal.outer(u, v, out=term)
        else:
            np.subtract.outer(u * scale, v * scale, out=term)
            term *= term
        no_u, no_v = np.isnan(u), np.isnan(v)
        if no_u.any() or no_v.any():
            term[:, no_v] = 1
            term[no_u] = ~no_v
        total += term
    return np.sqrt(total, out=total)


@numba.njit(parallel=True)
def numba_loop(x, y, scales, is_label):
    out = np.empty((len(x), len(y)))
    for i in numba.prange(len(x)):
        for j in range(len(y)):
            total = 0.0
            for k in range(len(scales)):
                u, v = x[i, k], y[j, k]
                if u != u or v != v:
                    total += (u != u) != (v != v)
                elif is_label[k]:
                    total += u != v
                else:
                    total += ((u - v) * scales[k]) ** 2
            out[i, j] = np.sqrt(total)
    return out
