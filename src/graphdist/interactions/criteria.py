"""Information criteria, and the tests that a model must pass beside them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from graphdist._runtime.arrays import Floats

CRITERIA = ("ebic", "bic", "aic")
LEVEL = 0.05  # of the test against chance
TAIL_DEGREES = 3  # of freedom, of the Student law that stands for heavy-tailed noise


def _log_subsets(n: int, size: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)


def log_p_value(gain: float, n_terms: int, n_samples: int, spent: float) -> float:
    """Return the log of the chance that useless terms lower the deviance by this much.

    Under the normal law this is the F test. Under the others it is the likelihood ratio test, with
    the gain scaled by the share of the samples that the base model has not ``spent``. That matters
    for labels with many levels: a level for each matched pair doubles a logistic gain.
    """
    freedom = n_samples - spent - n_terms
    if freedom < 0.5 or gain <= 0:
        return 0.0
    p_value = betainc(freedom / 2, n_terms / 2, math.exp(-gain / n_samples))
    return math.log(p_value) if p_value else -math.inf


@dataclass(frozen=True)
class Criterion:
    """AIC, BIC or extended BIC, for one set of candidates among ``n_models`` such sets."""

    name: str
    n_samples: int
    n_candidates: int
    n_models: int = 1
    #: The sample size that the BIC charges for, where that is less than the number of samples.
    n_informative: int | None = None
    n_covariates: int = 0

    def penalty(self, n_terms: int) -> float:
        """Return what terms cost in deviance. Covariates inflate gains: see `log_p_value`."""
        return self._plain_penalty(n_terms) / (1 - self.n_covariates / self.n_samples)

    def _plain_penalty(self, n_terms: int) -> float:
        if self.name == "aic":
            return 2.0 * n_terms
        bic = n_terms * math.log(self.n_informative or self.n_samples)
        if self.name == "bic" or n_terms == 0:
            return bic
        return bic + 2 * _log_subsets(self.n_candidates, n_terms) + 2 * math.log(self.n_models)

    def beats_chance(self, gain: float, n_terms: int, spent: float) -> bool:
        """Test a gain in deviance, with Bonferroni's correction for every model that could win.

        The criteria hold for large N. With few samples and many candidates, a dozen terms picked
        from noise can fit well enough to pay their penalty.
        """
        s = n_terms
        if s == 0:
            return True
        # Size s gets the share 1 / (s (s + 1)) of the level, and these shares add up to one.
        log_tests = _log_subsets(self.n_candidates, s) + math.log(s * (s + 1) * self.n_models)
        return log_p_value(gain, s, self.n_samples, spent) + log_tests < math.log(LEVEL)


def tolerant_gain(before: Floats, after: Floats) -> float:
    """Return the fall in `tolerant_deviance` from one model's residuals to a larger one's."""
    floor = least_spread(before)
    return tolerant_deviance(before, floor) - tolerant_deviance(after, floor) if floor else 0.0


def least_spread(residual: Floats) -> float:
    """Return the floor for `tolerant_deviance`, from the residual of the smaller model."""
    return 0.01 * float(residual @ residual) / len(residual)


def tolerant_deviance(residual: Floats, floor: float) -> float:
    """Return -2 log likelihood under normal or Student noise, whichever suits the residual.

    Products of variables are heavy-tailed, so among many of them one will match a few outliers of
    y, and a normal likelihood takes that for strong evidence. Under Student's law the outliers
    need no explaining. That law pays log N, as one more parameter would.

    Tied residuals, as from counts that are mostly zero, would shrink Student's squared scale to
    nothing. ``floor`` stops it, and must be the same for the models that are compared.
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
        spread = max(float(weights @ squares) / total, floor)
        if abs(spread - before) < 0.01 * before:
            break
    constant = math.log(nu * math.pi) + 2 * (math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2))
    tails = float(np.log1p((residual - centre) ** 2 / (nu * spread)).sum())
    student = n * (constant + math.log(spread)) + (nu + 1) * tails
    return min(normal, student + math.log(n))
