"""Sweep domains, shapes, norms and result types, against the faster plain Euclidean peer.

Run it with PYTHONPATH=tests:bench. Each figure is that peer's time over ours, so below 1 we lose.
"""

import math
import time
from functools import partial

import numpy as np
from scipy.spatial import distance as scipy_distance
from sklearn.metrics.pairwise import euclidean_distances
from workloads import domain_of, filled, points_of

import graphdist as gd

DOMAINS = ["MLP", "nb301", "autosklearn", "autoweka", "flat", "matrices"]
SHAPES = [(10, 10), (1, 10**6), (10**6, 1), (1000, 1000), (10_000, 10_000)]
NORMS = [1, 2, 3, 1.5, math.inf]
MOST_CELLS = 10**8  # in one table; wide domains get fewer rows


def best_time(call):
    times = []
    while len(times) < 2 or sum(times) < 0.1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def ratios(name, n, m):
    x, y, a, b = points_of(name, n), points_of(name, m, 1), filled(name, n), filled(name, m, 1)
    peer = best_time(partial(euclidean_distances, a, b))
    if n * m * a.shape[1] < 2 * 10**8:  # Beyond this SciPy is far behind, and takes minutes.
        peer = min(peer, best_time(partial(scipy_distance.cdist, a, b)))
    time.sleep(0.2)  # BLAS threads spin before they sleep.
    plain = gd.Distance(domain_of(name))
    calls = [partial(plain.replace(p=p).cdist, x, y) for p in NORMS]
    found = [peer / best_time(call) for call in calls]
    found.append(peer / best_time(partial(plain.cdist, x, y, dtype=np.float32)))
    if n == m:
        found.append(peer / 2 / best_time(partial(plain.pdist, x)))
    return found


if __name__ == "__main__":
    heads = [*(f"p = {p}" for p in NORMS), "float32", "pdist, per pair"]
    print("| Domain | Shape |", " | ".join(heads), "|")
    print("|---" * (2 + len(heads)) + "|")
    for name in DOMAINS:
        for shape in SHAPES:
            n, m = (min(rows, MOST_CELLS // len(domain_of(name))) for rows in shape)
            cells = " | ".join(f"{ratio:.2g}" for ratio in ratios(name, n, m))
            print(f"| {name} | {n} x {m} | {cells} |", flush=True)
        points_of.cache_clear()
        filled.cache_clear()
