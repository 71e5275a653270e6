"""Small studies whose outcomes depend on hidden factors, for the statistical tests."""

import numpy as np
from scipy.special import expit

from graphdist.interactions import Hierarchy

TREES = [Hierarchy.from_labels([list(groups)]) for groups in ("AAABBB", "CCCDDD")]


class Study:
    """Two views of two factors each. Groups A and C measure the factors a and c."""

    def __init__(self, seed, n, *, shift=0.0, noise=0.4):
        self.rng = np.random.default_rng(seed)
        factors = self.rng.normal(size=(n, 4)) + np.outer(shift * np.ones(n), [1, 0, 1, 0])
        self.a, self.b, self.c, self.d = factors.T
        self.X = factors.repeat(3, axis=1) + noise * self.rng.normal(size=(n, 12))

    def noise(self):
        return self.rng.normal(size=len(self.X))

    def cases(self, log_odds):
        return self.rng.random(len(self.X)) < expit(log_odds)


def pairs(model):
    return [(pair.group_g, pair.group_m) for pair in model.interactions_]
