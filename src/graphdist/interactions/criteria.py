"""Information criteria, and the choice of one model on a solver's path."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from graphdist._runtime.arrays import Floats
from graphdist.interactions.solvers import Step

CRITERIA = ("ebic", "bic", "aic")
LEVEL = 0.05  # of the test against chance
TAIL_DEGREES = 3  # of freedom, of the Student law that stands for heavy-tailed noise


def _log_subsets(n: int, size: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)


@dataclass(frozen=True)
class Criterion:
    """AIC, BIC or extended BIC, for one set of candidates among ``n_models`` such sets."""

    name: str
    n_samples: int
    n_candidates: int
    n_models: int = 1

    def penalty(self, n_terms: int) -> float:
        if self.name == "aic":
            return 2.0 * n_terms
        bic = n_terms * math.log(self.n_samples)
        if self.name == "bic" or n_terms == 0:
            return bic
        return bic + 2 * _log_subsets(self.n_candidates, n_terms) + 2 * math.log(self.n_models)

    def __call__(self, step: Step) -> float:
        return self.n_samples * math.log(step.rss / self.n_samples) + self.penalty(len(step.terms))

    def best_beyond_chance(self, path: list[Step], n_fixed: int) -> Step:
        """Return the best model on a path, passing over those whose gain could be luck.

        The criteria hold for large N. With few samples and many candidates, a dozen terms picked
        from noise can fit well enough to pay their penalty.
        """
        ranked = sorted(path, key=self)
        return next(step for step in ranked if self._beats_chance(step, path[0], n_fixed))

    def _beats_chance(self, step: Step, empty: Step, n_fixed: int) -> bool:
        """Apply the F test, with Bonferroni's correction for every model that could be chosen."""
        s = len(step.terms)
        freedom = self.n_samples - n_fixed - s
        if s == 0:
            return True
        if freedom <= 0:
            return False
        p_value = betainc(freedom / 2, s / 2, step.rss / empty.rss)
        # Size s gets the share 1 / (s (s + 1)) of the level, and these shares add up to one.
        log_tests = _log_subsets(self.n_candidates, s) + math.log(s * (s + 1) * self.n_models)
        return bool(p_value == 0 or math.log(p_value) + log_tests < math.log(LEVEL))


def tolerant_deviance(residual: Floats, least_spread: float) -> float:
    """Return -2 log likelihood under normal or Student noise, whichever suits the residual.

    Products of variables are heavy-tailed, so among many of them one will match a few outliers of
    y, and a normal likelihood takes that for strong evidence. Under Student's law the outliers
    need no explaining. That law pays log N, as one more parameter would.

    Tied residuals, as from counts that are mostly zero, would shrink Student's squared scale to
    nothing. ``least_spread`` stops it, and must be the same for the models that are compared.
    """
    n, nu = len(residual), TAIL_DEGREES
    variance = float(residual @ residual) / n
    if variance == 0:
        return -math.inf
    normal = n * (math.log(2 * math.pi * variance) + 1)
    centre, spread = 0.0, variance
    for _ in range(20):  # EM for the location and scale
        squares = (residual - centre) ** 2
        weights = 1 / (nu + squares / spread)
        total = float(weights.sum())
        centre = float(weights @ residual) / total
        before = spread
        spread = max(float(weights @ squares) / total, least_spread)
        if abs(spread - before) < 0.01 * before:
            break
    constant = math.log(nu * math.pi) + 2 * (math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2))
    tails = float(np.log1p((residual - centre) ** 2 / (nu * spread)).sum())
    student = n * (constant + math.log(spread)) + (nu + 1) * tails
    return min(normal, student + math.log(n))
