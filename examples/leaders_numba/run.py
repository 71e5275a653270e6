"""Thin out similar runs in a numba loop: keep each one that is far from all that were kept."""

import numpy as np
from numba import njit

import graphdist as gd


# `pair` is an argument, because numba cannot cache a function that reads it as a global.
@njit(cache=True, nogil=True)
def leaders(pair, plan, table, radius):
    kept = np.empty(len(table), np.int64)
    count = 0
    for row in range(len(table)):
        for leader in kept[:count]:
            if pair(plan, table[row].ctypes.data, table[leader].ctypes.data) <= radius:
                break
        else:
            kept[count] = row
            count += 1
    return kept[:count]


runs = gd.datasets.load_mlp_runs()
api = gd.Distance(runs.domain).ctypes  # Held for as long as its plan is used.
print("leaders:", *leaders(api.pair, api.plan, runs.points.buffer, 1.5))
