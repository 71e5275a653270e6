"""The rows and the scale of targets that leave-one-out errors are measured on."""

import numpy as np

from graphdist.models._base import Floats, Indices


def sample_rows(count: int, most: int) -> Indices:
    """Return at most `most` of `count` rows, in a random order that is the same at each call."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def standardized(targets: Floats) -> Floats:
    """Return targets with mean 0, and with variance 1 unless they are all equal."""
    scaled = targets / (np.abs(targets).max() or 1.0)  # Or their squares could overflow.
    scaled -= scaled.mean()
    return np.asarray(scaled / (scaled.std() or 1.0))
