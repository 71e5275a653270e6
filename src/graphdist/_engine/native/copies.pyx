"""Find the rows that a distance cannot tell apart, with a hash table."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from graphdist._engine.native.layout cimport Plan, Rows

from graphdist._kernels cimport Engine


cdef inline uint64_t key_of(Rows rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """A cell's bits, with one spelling of zero and one of NaN."""
    cdef double value = rows.data[row * rows.row_step + column * rows.column_step] + 0.0
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits if value == value else <uint64_t>-1


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    """Round numbers differ only in their top bits, which a product alone would lose."""
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    return (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9ULL


cdef bint are_copies(const Plan* plan, Rows rows, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(plan.variable_count):
        if key_of(rows, a, plan.variables[v].column) != key_of(rows, b, plan.variables[v].column):
            return False
    return True


def first_copies(Engine engine, coordinates):
    """Return, for each row, the first one that equals it in every variable with a weight."""
    cdef const Plan* plan = &engine.plan
    cdef Rows rows = engine.rows_of(coordinates)
    cdef int bits = int(2 * rows.count + 1).bit_length()
    cdef uint64_t[::1] hashes = np.zeros(rows.count, np.uint64)
    cdef int64_t[::1] table = np.full(2 ** int(bits), -1, np.int64)
    cdef int64_t[::1] firsts = np.empty(rows.count, np.int64)
    cdef Py_ssize_t v, row, slot, other
    with nogil:
        for v in range(plan.variable_count):
            for row in range(rows.count):
                hashes[row] = mixed(hashes[row] ^ key_of(rows, row, plan.variables[v].column))
        for row in range(rows.count):
            slot = hashes[row] >> (64 - bits)
            while table[slot] >= 0:
                other = table[slot]
                if hashes[other] == hashes[row] and are_copies(plan, rows, row, other):
                    break
                slot = (slot + 1) & (table.shape[0] - 1)
            if table[slot] < 0:
                table[slot] = row
            firsts[row] = table[slot]
    return firsts.base
