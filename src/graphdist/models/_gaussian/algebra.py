"""Dense algebra in steps of well under a second, since Ctrl-C cannot stop a call of BLAS."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from graphdist._runtime.arrays import Floats, Indices

_BLOCK = 512
# Up to this size, a whole factorisation is one short step.
_ROWS_AT_ONCE = 3000
# As shares of the prior variance, which is the scale of a posterior covariance's rounding errors.
_JITTERS = (1e-12, 1e-10, 1e-8, 1e-6, 1e-4)
_SINGULAR = "The covariance is singular to rounding; raise the noise."


def factor_in_place(matrix: Floats) -> bool:
    """Overwrite the lower triangle of a column-major matrix with its Cholesky factor.

    Return whether the matrix was positive definite. The other triangle holds nothing of use.
    """
    size = len(matrix)
    if size <= _ROWS_AT_ONCE:
        _, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
        return not failed
    for start in range(0, size, _BLOCK):
        stop = min(start + _BLOCK, size)
        done = matrix[start:, :start]
        panel = matrix[start:, start:stop]
        panel -= (done[: stop - start] @ done.T).T
        corner, failed = lapack.dpotrf(matrix[start:stop, start:stop], lower=True)
        if failed:
            return False
        matrix[start:stop, start:stop] = corner
        if stop < size:
            below = matrix[stop:, start:stop]
            below[:] = solve_triangular(corner, below.T, lower=True, check_finite=False).T
    return True


def factored(covariance: Floats) -> Floats:
    """Return a column-major covariance, overwritten as `factor_in_place` does."""
    if not factor_in_place(covariance):
        raise np.linalg.LinAlgError(_SINGULAR)
    return covariance


def inverse_diagonal(factor: Floats, rows: Indices | None = None) -> Floats:
    """Return the diagonal of a matrix's inverse, or some of it, from its Cholesky factor."""
    size = len(factor)
    if rows is None and size <= _ROWS_AT_ONCE:
        inverse, _ = lapack.dtrtri(np.triu(factor.T).T, lower=True, overwrite_c=True)
        return np.asarray(np.einsum("ij,ij->j", inverse, inverse))
    rows = np.arange(size) if rows is None else rows
    diagonal = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        units = (rows[block, None] == np.arange(size)).astype(np.float64)
        columns = solve_triangular(factor, units.T, lower=True, check_finite=False)
        diagonal[block] = np.einsum("ij,ij->j", columns, columns)
    return diagonal


def subtract_gram(matrix: Floats, rows: Floats) -> None:
    """Subtract ``rows @ rows.T`` from a symmetric matrix, in place."""
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        matrix[block, block] -= rows[block] @ rows[block].T
        matrix[block, :start] -= rows[block] @ rows[:start].T
        matrix[:start, block] = matrix[block, :start].T


def correlate_in_place(normals: Floats, covariance: Floats, prior_variance: float) -> None:
    """Give each column of independent standard normal numbers a covariance."""
    factor = _jittered_factor(covariance, prior_variance)
    # From the last rows up, because each row needs those above it as they were.
    for start in reversed(range(0, len(factor), _BLOCK)):
        stop = start + _BLOCK
        triangle = np.tril(factor[start:stop, :stop], start)
        normals[start:stop] = triangle @ normals[:stop]


def _jittered_factor(covariance: Floats, prior_variance: float) -> Floats:
    """Factor a covariance that may be singular, as it is for repeated rows without noise."""
    factor = np.empty(covariance.shape, order="F")
    for jitter in _JITTERS:
        factor.T[:] = covariance
        np.fill_diagonal(factor, covariance.diagonal() + jitter * prior_variance)
        if factor_in_place(factor):
            return factor
    raise np.linalg.LinAlgError(_SINGULAR)
