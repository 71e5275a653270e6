"""A Gaussian process with fixed parameters, given its values at some rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from graphdist._runtime.arrays import Floats, Indices
from graphdist.models._gaussian.algebra import factored, inverse_diagonal, subtract_gram
from graphdist.models._gaussian.likelihood import Likelihood
from graphdist.models._gaussian.whitening import whiten
from graphdist.models._threads import lapack_threads, serial_blas
from graphdist.models.covariance import Covariance

# Few, large blocks: on a busy machine, each start of the threads can cost milliseconds.
_PAIRS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Conditioned:
    """The prior mean is 0, variances are shares of the signal's, and points are placed."""

    covariance: Covariance
    #: The prior variance of a constant that all rows share.
    offset: float
    placed: Floats
    #: Each row's noise variance.
    nuggets: Floats
    targets: Floats
    #: The lower Cholesky factor of C, the rows' covariance. The other triangle is of no use.
    factor: Floats
    #: C^-1 targets.
    coefficients: Floats

    @classmethod
    def on(
        cls,
        covariance: Covariance,
        placed: Floats,
        targets: Floats,
        nuggets: Floats,
        offset: float = 0.0,
    ) -> Self:
        """Return the process that has seen these rows."""
        likelihood = Likelihood(len(placed), covariance.kernel, covariance.metric.p, offset)
        with lapack_threads(len(placed)):
            likelihood.correlate(covariance._engine, placed)
            solution = likelihood.solve(nuggets, targets)
        factor, coefficients = solution.factor, solution.coefficients
        return cls(covariance, offset, placed, nuggets, targets, factor, coefficients)

    def __len__(self) -> int:
        return len(self.targets)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays from another process may be views into a message, at offsets the kernel refuses.
        for name in ("placed", "factor"):
            state[name] = np.require(state[name], requirements="A")
        vars(self).update(state)

    @property
    def misfit(self) -> float:
        """targets' C^-1 targets."""
        return max(float(np.einsum("i,i", self.targets, self.coefficients)), 0.0)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.factor.diagonal()).sum())

    def solve(self, vector: Floats) -> Floats:
        """Return C^-1 vector."""
        solution, _ = lapack.dpotrs(self.factor, vector, lower=True)
        return np.asarray(solution)

    def with_targets(self, targets: Floats) -> Self:
        """Return the process that has seen other values at the same rows."""
        return replace(self, targets=targets, coefficients=self.solve(targets))

    def extended(self, placed: Floats, targets: Floats, nuggets: Floats) -> Self:
        """Return the process that has seen more rows. The factor only gains rows."""
        old, size = len(self), len(self) + len(placed)
        _, below = self.project(placed)
        self.unexplained(below)
        corner = self._remaining(placed, below)
        np.fill_diagonal(corner, np.maximum(corner.diagonal(), 0) + nuggets)
        factor = np.zeros((size, size), order="F")
        factor[:old, :old] = self.factor
        factor[old:, :old] = below
        factor[old:, old:] = factored(corner.T)
        grown = replace(
            self,
            placed=np.hstack([self.placed.T, placed.T]).T,
            nuggets=np.concatenate([self.nuggets, nuggets]),
            factor=factor,
        )
        return grown.with_targets(np.concatenate([self.targets, targets]))

    def project(self, x: Floats, out: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the mean at some points, and their covariances with the rows seen."""
        cross = self.covariance._between(x, self.placed, out)
        if self.offset:
            cross += self.offset
        # Not matmul: BLAS's threads would go on spinning while the distance's work.
        return np.einsum("ij,j->i", cross, self.coefficients), cross

    def unexplained(self, cross: Floats) -> Floats:
        """Return the signal's variance. Each row becomes the factor's inverse times it."""
        with serial_blas():
            whiten(self.factor, cross)
        return np.asarray(np.maximum(1 + self.offset - np.einsum("ij,ij->i", cross, cross), 0))

    def blocks(self, x: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield some of the points and what `project` gives for them, in one reused buffer."""
        step = _PAIRS_AT_ONCE // max(len(self), 256)
        buffer = np.empty((min(step, len(x)), len(self)))
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            yield rows, *self.project(x[rows], buffer[: len(x) - start])

    def marginals(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the signal's mean and variance at some points."""
        means, variances = np.empty((2, len(x)))
        for rows, mean, cross in self.blocks(x):
            means[rows], variances[rows] = mean, self.unexplained(cross)
        return means, variances

    def joint(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the signal's mean and covariance at some points."""
        mean, cross = self.project(x)
        variances = self.unexplained(cross)
        joint = self._remaining(x, cross)
        np.fill_diagonal(joint, variances)
        return mean, joint

    def _remaining(self, x: Floats, whitened: Floats) -> Floats:
        joint = self.covariance._between(x, x)
        if self.offset:
            joint += self.offset
        subtract_gram(joint, whitened)
        return joint

    def leave_one_out(self, rows: Indices | None = None) -> tuple[Floats, Floats]:
        """Return the signal's mean and variance at the rows seen, each from all the others."""
        with lapack_threads(len(self)):
            precisions = inverse_diagonal(self.factor, rows)
        chosen = slice(None) if rows is None else rows
        means = self.targets[chosen] - self.coefficients[chosen] / precisions
        return means, np.clip(1 / precisions - self.nuggets[chosen], 0, 1 + self.offset)
