"""Factor the training rows' correlation matrix, and differentiate the likelihood through it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist.models._gaussian.algebra import factored
from graphdist.models._gaussian.kernels import correlate_with_slope

# Only one triangle is needed. It is made in strips, which stay in cache from pass to pass.
_STRIP = 64
_ABOVE_DIAGONAL = np.triu(np.ones((_STRIP, _STRIP)), 1)


class Solution(NamedTuple):
    """What one factorisation of C = correlations + offset + diag(nuggets) gives."""

    #: The lower Cholesky factor, column-major. The other triangle holds nothing of use.
    factor: Floats
    #: C^-1 y.
    coefficients: Floats
    #: y' C^-1 y.
    misfit: float
    log_determinant: float

    def residual(self, variance: float) -> Floats:
        """Return the derivative of misfit / variance + log_determinant in C's upper triangle.

        It takes the factor's memory.
        """
        inverse, _ = lapack.dpotri(self.factor, lower=True, overwrite_c=True)
        lower = blas.dsyr(-1 / variance, self.coefficients, lower=True, a=inverse, overwrite_a=True)
        return np.asarray(lower.T)


class Likelihood:
    """The working memory for a number of training rows.

    `offset` is the prior variance of a constant that all rows share, over that of the signal.
    """

    def __init__(self, n: int, kernel: str, p: float, offset: float = 0.0) -> None:
        self.kernel, self.p, self.offset = kernel, p, offset
        self._upper = np.zeros((n, n))
        self._slopes = {at: np.empty((min(_STRIP, n - at), n - at)) for at in range(0, n, _STRIP)}
        self._slope_factor = 0.0

    def correlate(self, engine: Engine, x: Floats) -> None:
        """Work out the rows' correlations, which any number of functions may share."""
        upper = self._upper
        for at, strip in self._slopes.items():
            # One thread: OpenMP's would spin while LAPACK's do the real work.
            engine.fill(x[at : at + _STRIP], x[at:], strip, 1)
            self._slope_factor = correlate_with_slope(self.kernel, self.p, strip, upper, at)
            if self.offset:
                upper[at : at + _STRIP, at:] += self.offset

    def solve(self, nuggets: Floats, y: Floats, *, is_last: bool = True) -> Solution:
        """After `correlate`: return the solution for centred y. The last takes their memory."""
        upper = self._upper if is_last else self._upper.copy()
        np.fill_diagonal(upper, 1 + self.offset + nuggets)
        factor = factored(upper.T)
        whitened = blas.dtrsv(factor, y, lower=True)
        coefficients = blas.dtrsv(factor, whitened, lower=True, trans=1)
        log_determinant = 2 * float(np.log(factor.diagonal()).sum())
        misfit = float(np.square(whitened).sum())
        return Solution(factor, coefficients, misfit, log_determinant)

    def gradient(self, engine: Engine, x: Floats, residual: Floats) -> Floats:
        """Return the engine's term sums, weighted by the derivative in each pair's distance**p.

        `residual` is the sum of the functions' own.
        """
        sums = np.zeros((2, x.shape[1]))
        for at, strip in self._slopes.items():
            rows = len(strip)
            strip *= residual[at : at + rows, at:]
            strip[:, :rows] *= _ABOVE_DIAGONAL[:rows, :rows]
            sums += engine.term_sums(x[at : at + rows], x[at:], strip, 1)
        return sums * self._slope_factor

    def along(self, x: Floats, velocities: Floats) -> Floats:
        """After `gradient`, with p = 2: the derivative as each unit-weight column moves."""
        included = ~np.isnan(x)
        x = np.where(included, x, 0)
        v = np.where(included, velocities, 0)
        # The sum of slope[i, j] * (x[i] - x[j]) * (v[i] - v[j]), multiplied out.
        right = np.ascontiguousarray(np.hstack([included, x * v, v, x]))
        left = np.hstack([x * v, included, -x, -v])
        sums = np.zeros(right.shape[1])
        for at, strip in self._slopes.items():
            products = blas.dgemm(1.0, right[at:].T, strip.T)
            sums += np.einsum("ci,ic->c", products, left[at : at + _STRIP])
        total: Floats = 2 * self._slope_factor * sums.reshape(4, -1).sum(axis=0)
        return total
