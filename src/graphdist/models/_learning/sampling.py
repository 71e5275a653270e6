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


def effective_rows(count: int, masses: Floats | None) -> float:
    """Return how many rows of equal weight would tell as much as these do: Kish's sample size."""
    return count if masses is None else float(masses.sum() ** 2 / np.square(masses).sum())


def take_masses(masses: Floats | None, rows: Indices) -> Floats | None:
    """Return the masses of some rows, if rows have masses."""
    return None if masses is None else masses[rows]


def standardized(targets: Floats, masses: Floats | None = None) -> Floats:
    """Return targets with mean 0, and with variance 1 unless they are all equal."""
    scaled = targets / (np.abs(targets).max() or 1.0)  # Or their squares could overflow.
    scaled -= np.average(scaled, weights=masses)
    deviation = np.sqrt(np.average(np.square(scaled), weights=masses))
    return np.asarray(scaled / (deviation or 1.0))
