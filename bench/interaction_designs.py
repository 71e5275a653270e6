"""Simulated studies for interaction_error_rates.py, most of them with no interaction.

Each view hides four normal factors. Outcomes depend on the factors, of which the groups' means are
only noisy measures, so no model that the search can fit has the main effects exactly right.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import zscore

from graphdist.interactions import Hierarchy

#: The variables for each factor in G and in M, their noise, and the groups above the leaves.
SHAPES = {
    "small": (3, 3, 0.5, None),
    "flat": (3, 3, 0.5, [4]),
    "noisy": (2, 5, 1.2, [3]),
    "wide": (40, 8, 1.0, [4, 16]),
    "skewed": (3, 3, 0.5, [2, 4]),
}


@dataclass(frozen=True)
class Sample:
    """The factors of both views, and what a confounder adds to the outcome."""

    rng: np.random.Generator
    a: np.ndarray
    b: np.ndarray
    shift: np.ndarray | float = 0.0
    covariates: dict | None = None

    @property
    def mains(self):
        return self.a[:, 0] + self.b[:, 0] + self.shift

    @property
    def many_mains(self):
        """Weak effects of all the factors, of which the search finds only some."""
        return (self.a + self.b) @ [0.6, 0.4, -0.4, 0.3]

    @property
    def product(self):
        return self.a[:, 0] * self.b[:, 0]

    def noise(self):
        return self.rng.normal(size=len(self.a))

    def cases(self, index, prevalence):
        intercept = brentq(lambda c: expit(c + index).mean() - prevalence, -60, 60)
        return self.rng.random(len(index)) < expit(intercept + index)

    def gamma(self, shape):
        return self.rng.gamma(shape, 1 / shape, len(self.a))

    def counts(self, index, *, shape=None, zeros=0.0):
        mean = np.exp(index) * (1 if shape is None else self.gamma(shape))
        return self.rng.poisson(mean) * (self.rng.random(len(mean)) >= zeros)

    def beta(self, index, precision):
        return self.rng.beta(precision * expit(index), precision * expit(-index))


def unconfounded(rng, n):
    return Sample(rng, *rng.normal(size=(2, n, 4)))


def correlated(rng, n):
    """The two factors that act share 0 to 80% of their variance: their product is like a curve."""
    sample = unconfounded(rng, n)
    share, common = rng.choice([0, 0.5, 0.65, 0.8]), rng.normal(size=n)
    for factors in (sample.a, sample.b):
        factors[:, 0] = np.sqrt(1 - share) * factors[:, 0] + np.sqrt(share) * common
    return sample


def _confounded(sample, driver, shift, covariates):
    a, b = sample.a.copy(), sample.b.copy()
    a[:, 1] += 1.5 * driver
    b[:, 1] += 1.5 * driver
    return replace(sample, a=a, b=b, shift=shift, covariates=covariates)


def by_age(rng, n):
    """Age drives a factor of each view, and the outcome along a curve. Months repeat it."""
    age = rng.normal(size=n)
    covariates = {"age": 50 + 10 * age, "months": 600 + 120 * age, "sex": rng.choice(["f", "m"], n)}
    return _confounded(unconfounded(rng, n), age, 0.5 * age + 0.7 * age**2, covariates)


def by_batch(rng, n, levels=4, codes=False):
    batch = rng.integers(levels, size=n)
    driver = zscore(rng.permutation(levels))[batch]
    labels = np.array([f"b{code}" for code in batch], dtype=object)
    covariates = {"batch": batch if codes else labels}
    return _confounded(unconfounded(rng, n), driver, 1.2 * driver**2, covariates)


def views(sample, shape):
    """Return the two tables, and the trees that clustering finds in them."""
    *widths, noise, cuts = SHAPES[shape]
    tables, trees = [], []
    for factors, width in zip((sample.a, sample.b), widths, strict=True):
        table = factors.repeat(width, axis=1)
        table += noise * sample.rng.normal(size=table.shape)
        if shape == "skewed":
            table = np.exp(0.6 * table)
        tables.append(table)
        trees.append(Hierarchy.from_data(table, n_groups=cuts and [*cuts, 4 * width]))
    return tuple(tables), trees
