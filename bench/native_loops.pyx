# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Loops that call the C interface, and the scalar loop that a user would write without it."""

import numpy as np

from libc.math cimport sqrt

from graphdist.api cimport api_from_capsule, graphdist_api


def api_pairs(capsule, const double[:, ::1] x, const double[:, ::1] y):
    cdef const graphdist_api* api = api_from_capsule(capsule)
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        total += api.pair(api.plan, &x[i, 0], &y[i, 0])
    return total


def plain_pairs(const double[:, ::1] x, const double[:, ::1] y, const double[::1] scales,
                const unsigned char[::1] is_label):
    cdef double total = 0, squares, u, v, term
    cdef Py_ssize_t i, k
    for i in range(x.shape[0]):
        squares = 0
        for k in range(scales.shape[0]):
            u, v = x[i, k], y[i, k]
            if u != u or v != v:
                term = (u != u) != (v != v)
            elif is_label[k]:
                term = u != v
            else:
                term = (u - v) * scales[k]
            squares += term * term
        total += sqrt(squares)
    return total


def api_rows(capsule, const double[:, ::1] x, const double[:, ::1] y, bint pack):
    """Call one_to_many for each row of x, without the GIL, and return the last result."""
    cdef const graphdist_api* api = api_from_capsule(capsule)
    cdef Py_ssize_t n = y.shape[0], i
    cdef unsigned char[::1] workspace = np.empty(api.workspace_size, np.uint8)
    cdef unsigned char[::1] packed = np.empty(api.packed_size(api.plan, n), np.uint8)
    cdef double[::1] out = np.empty(n)
    with nogil:
        if pack:
            api.pack(api.plan, &y[0, 0], n, &packed[0])
        for i in range(x.shape[0]):
            api.one_to_many(api.plan, &x[i, 0], &y[0, 0], n, &packed[0] if pack else NULL, &out[0],
                            &workspace[0])
    return np.asarray(out)
