"""The domains that the benchmarks run on, and the same rows as the peers need them."""

from functools import cache

import numpy as np
from example_domains import instance_domain
from public_data import data_folder
from public_domains import space_domain

import graphdist as gd


def flat_domain(distances=None):
    numbers = [gd.Real(f"x{i}", 0, 1) for i in range(8)]
    counts = [gd.Integer(f"n{i}", 0, 100) for i in range(4)]
    labels = [gd.Categorical(f"c{i}", list("abcde"), distances=distances) for i in range(4)]
    return gd.Domain([*numbers, *counts, *labels])


@cache
def domain_of(name):
    if name == "MLP":
        return instance_domain(data_folder(), 5)
    if name == "flat":
        return flat_domain()
    if name == "matrices":
        return flat_domain(np.sqrt(np.abs(np.subtract.outer(range(5), range(5)))))
    return space_domain(data_folder(), name)


@cache
def points_of(name, n, seed=0):
    return domain_of(name).sample(n, seed)


@cache
def filled(name, n, seed=0):
    """Return the points as a row-major array scaled to [0, 1], with -1 in the empty cells."""
    ranges = points_of(name, 2000, 99).coordinates
    low, high = np.fmin.reduce(ranges), np.fmax.reduce(ranges)
    scaled = (points_of(name, n, seed).coordinates - low) / np.where(high > low, high - low, 1)
    return np.ascontiguousarray(np.nan_to_num(scaled, nan=-1))
