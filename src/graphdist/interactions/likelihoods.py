"""The laws that an outcome may follow, each with its fit on explicit columns.

The search knows a likelihood only by its `Fit`. Around a fit, every likelihood is a weighted least
squares problem, which the solvers can follow without building the design.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, expit, logsumexp

from graphdist._runtime.arrays import Floats
from graphdist.interactions.active_set import COLLINEAR, project
from graphdist.interactions.solvers import EXACT_FIT, centred, least_squares

MAX_NEWTON_STEPS = 50
CONVERGED = 1e-6  # in deviance
MANY_ZEROS = 0.1  # of the samples
LOG_SHAPES = -7.0, 14.0  # The negative binomial's, from a few bursts to Poisson's law.


@dataclass(frozen=True, eq=False)
class Fit:
    """A likelihood at its maximum over some columns."""

    columns: Floats
    coef: Floats
    #: The linear predictor.
    index: Floats
    #: -2 log likelihood, but for a constant of the outcome.
    deviance: float
    #: The square root of each sample's weight.
    roots: Floats
    #: Pearson's residuals; plain ones under the normal law.
    residual: Floats
    mse: float
    #: The negative binomial's; 0 for the other laws.
    log_shape: float = 0.0
    #: The log odds between the levels of an ordinal outcome; none for the other laws.
    thresholds: Floats = field(default_factory=lambda: np.empty(0))

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal rows that span the weighted columns."""
        return project(self.columns * self.roots[:, None], self.residual)[0].basis

    @cached_property
    def leverage(self) -> Floats:
        leverage: Floats = np.einsum("ij,ij->j", self.basis, self.basis)
        return leverage

    @cached_property
    def spent(self) -> float:
        """The number of samples that the columns use up. Those with no weight cost nothing."""
        weights = self.roots**2
        return float(self.leverage @ weights / weights.mean())

    @property
    def variance(self) -> float:
        """The variance of the residuals, allowing for the columns."""
        return float(self.residual @ self.residual) / max(len(self.index) - len(self.basis), 1)

    def outside(self, columns: Floats) -> Floats:
        """Return what the model leaves of some more columns, weighted."""
        weighted = columns * self.roots[:, None]
        rest: Floats = weighted - self.basis.T @ (self.basis @ weighted)
        return rest

    def directions(self, columns: Floats) -> Floats:
        """Return the unit vector that each of some columns would add, or zeros if it adds none."""
        rest = self.outside(columns)
        squares = np.einsum("ij,ij->j", rest, rest)
        adds = squares > COLLINEAR * (self.roots**2 @ columns**2)
        inverse = np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=adds)
        directions: Floats = rest * inverse
        return directions


class Likelihood(ABC):
    """An outcome and its law."""

    name: str

    def __init__(self, y: Floats) -> None:
        self.y = y

    @cached_property
    def n_to_fit(self) -> int:
        """The samples that need explaining. The intercept fits all that share the commonest y."""
        _, counts = np.unique(self.y, return_counts=True)
        return len(self.y) - int(counts.max()) + 1

    @property
    def n_informative(self) -> int:
        """The sample size that a coefficient's precision grows with."""
        return len(self.y)

    @abstractmethod
    def fit(self, columns: Floats, start: Fit | None = None) -> Fit:
        """Return the best fit. The first column is ones; ``start`` is a fit on the first few."""

    def extend(self, fit: Fit, columns: Floats) -> Fit:
        """Return the best fit on a fit's columns and some more."""
        return self.fit(np.hstack([fit.columns, columns]), fit)

    def dispersion(self, fit: Fit) -> float:
        """Return what a deviance must be divided by to count as evidence."""
        return 1.0

    def offset(self, fit: Fit) -> float:
        """Return what the intercept lacks to predict the outcome's mean, in its own units."""
        return 0.0


class Normal(Likelihood):
    """Effects add up, and so does the noise. Its deviation is one constant, or that over roots."""

    name = "normal"

    def __init__(self, y: Floats, roots: Floats | None = None) -> None:
        super().__init__(y)
        self._roots = np.ones(len(y)) if roots is None else roots

    def fit(self, columns: Floats, start: Fit | None = None) -> Fit:
        n, roots = len(self.y), self._roots
        deviations, size = centred(self.y)
        coef, residual = least_squares(columns * roots[:, None], deviations * roots)
        coef[0] += self.y.mean()
        mse = max(float(residual @ residual), EXACT_FIT * size**2) / n
        # Not y less the residual: that rounding grows with y, and would pass for a trend.
        index = columns @ coef
        return Fit(columns, coef, index, n * math.log(mse), roots, residual, mse)


class LogNormal(Normal):
    """Effects multiply, and so does the noise, which may as well be gamma."""

    name = "lognormal"

    def __init__(self, y: Floats) -> None:
        super().__init__(np.log(y))

    def offset(self, fit: Fit) -> float:
        # Duan's smearing: the mean of the noise, whatever its law.
        return float(logsumexp(fit.residual)) - math.log(len(self.y))


class Logistic(Likelihood):
    """Effects add up to the log odds of a 1.

    One more sample, with the mean outcome, is spread over all the rows (the conjugate prior). No
    row is then wholly a 0 or a 1, so the maximum is finite even if the classes can be separated.
    """

    name = "logistic"

    def __init__(self, y: Floats) -> None:
        super().__init__(y)
        self._ones = y + y.mean() / len(y)
        self._zeros = 1 - y + (1 - y.mean()) / len(y)

    @property
    def n_informative(self) -> int:
        # Beside few cases, more controls tell next to nothing.
        return self.n_to_fit

    def fit(self, columns: Floats, start: Fit | None = None) -> Fit:
        mean = float(self.y.mean())
        coef = _first_guess(columns, start, math.log(mean / (1 - mean)))
        coef, deviance = maximise_odds(columns, coef, self._ones, self._zeros)
        index = columns @ coef
        chance = expit(index)
        trials = self._ones + self._zeros
        roots = _roots(trials * chance * (1 - chance))
        residual = (self._ones - trials * chance) / roots
        mse = float(np.mean((self.y - chance) ** 2))
        return Fit(columns, coef, index, deviance, roots, residual, mse)

    def fit_beside(self, columns: Floats, known: Floats) -> Floats:
        """Return the best coefficients of some columns, given the rest of the log odds."""
        # What was matched on can put whole sets far out, where Newton's steps are tiny.
        start, _ = least_squares(columns, -known)
        return maximise_odds(columns, start, self._ones, self._zeros, known)[0]


class Counts(Likelihood):
    """Effects multiply the mean of a negative binomial, whose shape is fitted with them.

    Amounts that are not whole are counted in units of their lower quartile above zero. As for
    `Logistic`, a little is added to every row, so that a group of zeros has a finite effect.
    """

    name = "counts"

    def __init__(self, y: Floats) -> None:
        is_countable = not (y % 1).any() and y.max() < 2**53
        self.unit = 1.0 if is_countable else float(np.quantile(y[y > 0], 0.25))
        super().__init__(y / self.unit)
        self._counts = self.y + np.clip(self.y.mean(), 1 / len(y), 1) / len(y)
        self._distinct, self._repeats = np.unique(self._counts, return_counts=True)

    def fit(self, columns: Floats, start: Fit | None = None) -> Fit:
        coef = _first_guess(columns, start, math.log(self._counts.mean()))
        log_shape = 0.0 if start is None else start.log_shape
        for _ in range(10):
            # Given its shape, the law is that of the ones among ones and zeros.
            shape = math.exp(log_shape)
            coef[0] -= log_shape
            coef, _ = maximise_odds(columns, coef, self._counts, shape)
            coef[0] += log_shape
            index = columns @ coef
            best = minimize_scalar(
                self._deviance, args=(index,), bounds=LOG_SHAPES, options={"xatol": 0.02}
            )
            gain = self._deviance(log_shape, index) - best.fun
            log_shape = float(best.x)
            if gain < 0.5:
                break
        shape = math.exp(log_shape)
        share = expit(index - log_shape)
        roots = _roots(shape * share)
        residual = (self._counts - (self._counts + shape) * share) / roots
        errors = self.y - np.exp(np.minimum(index, math.log(self._counts.sum())))
        mse = max(float(np.mean(errors**2)), EXACT_FIT) * self.unit**2
        return Fit(columns, coef, index, float(best.fun), roots, residual, mse, log_shape)

    def dispersion(self, fit: Fit) -> float:
        # Many zeros beside large counts make the fitted law far wider than the outcome.
        return min(max(fit.variance, 0.1), 1.0)

    def offset(self, fit: Fit) -> float:
        return math.log(self.unit)

    def _deviance(self, log_shape: float, index: Floats) -> float:
        shape = math.exp(log_shape)
        orders = betaln(shape, self._distinct + 1) + np.log(self._distinct + shape)
        odds = odds_deviance(index - log_shape, self._counts, shape)
        return odds + 2 * float(self._repeats @ orders)


def has_many_zeros(y: Floats) -> bool:
    """Say whether an outcome rests on a floor of 0, which added effects would go through."""
    return bool(y.min() == 0 and np.mean(y == 0) >= MANY_ZEROS)


def _first_guess(columns: Floats, start: Fit | None, intercept: float) -> Floats:
    known = [intercept] if start is None else start.coef
    coef = np.zeros(columns.shape[1])
    coef[: len(known)] = known
    return coef


def _roots(weights: Floats) -> Floats:
    # A weight that vanished would make its row's residual infinite.
    roots: Floats = np.sqrt(np.maximum(weights, 1e-3 * weights.mean() / len(weights)))
    return roots


def odds_deviance(log_odds: Floats, ones: Floats | float, zeros: Floats | float) -> float:
    shared = np.log1p(np.exp(-np.abs(log_odds)))
    lost = ones * (shared - np.minimum(log_odds, 0)) + zeros * (shared + np.maximum(log_odds, 0))
    return 2 * float(lost.sum())


def maximise_odds(
    columns: Floats, coef: Floats, ones: Floats, zeros: Floats | float, known: Floats | float = 0.0
) -> tuple[Floats, float]:
    """Return the coefficients of a logistic regression, and its deviance.

    ``known`` is a part of the log odds that is not fitted.
    """

    def deviance(coef: Floats) -> float:
        return odds_deviance(known + columns @ coef, ones, zeros)

    def slopes(coef: Floats) -> tuple[Floats, Floats]:
        index = known + columns @ coef
        chance, against = expit(index), expit(-index)
        score = (ones * against - zeros * chance) @ columns
        return score, (columns.T * ((ones + zeros) * chance * against)) @ columns

    return newton(coef, deviance, slopes, lambda step: columns @ step)


def newton(
    coef: Floats,
    deviance_at: Callable[[Floats], float],
    slopes_at: Callable[[Floats], tuple[Floats, Floats]],
    change_by: Callable[[Floats], Floats],
) -> tuple[Floats, float]:
    """Return the coefficients with the least deviance, and that deviance.

    ``slopes_at`` gives the score and the information, and ``change_by`` a step's effect on the
    linear predictor.
    """
    deviance = deviance_at(coef)
    diagonal = np.diag_indices(len(coef))
    for _ in range(MAX_NEWTON_STEPS):
        score, information = slopes_at(coef)
        # The slight ridge lets columns repeat each other, and does not move the maximum.
        information[diagonal] = information[diagonal] * (1 + 1e-9) + 1e-12
        step = np.linalg.solve(information, score).astype(np.float64, copy=False)
        if step @ score < CONVERGED:
            break
        # Far from the maximum a full step overshoots.
        length = 10 / max(float(np.abs(change_by(step)).max()), 10)
        while (lower := deviance_at(coef + length * step)) > deviance:
            length /= 2
            if length < 1e-10:
                return coef, deviance
        coef, deviance = coef + length * step, lower
    return coef, deviance
