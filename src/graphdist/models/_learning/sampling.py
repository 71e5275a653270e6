"""The rows and the scale of targets that leave-one-out errors are measured on."""

import numpy as np

from graphdist._runtime.arrays import Floats, Indices


def sample_rows(count: int, most: int) -> Indices:
    """Return at most `most` of `count` rows, in a random order that is the same at each call."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def tie_order(count: int) -> Indices:
    """Return the order in which equally near rows become neighbours.

    It is not the table's, which is often sorted by the target and would bias every tie one way.
    """
    return sample_rows(count, count)


def standardized(targets: Floats) -> Floats:
    """Return targets with mean 0, and with variance 1 unless they are all equal."""
    scaled = targets / (np.abs(targets).max() or 1.0)  # Or their squares could overflow.
    scaled -= scaled.mean()
    return np.asarray(scaled / (scaled.std() or 1.0))
