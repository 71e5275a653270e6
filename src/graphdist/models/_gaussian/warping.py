"""A rising map of the targets that stretches the ends of their range, and the way back.

Scores crowd against a floor or a ceiling, where they also vary less. With t from 0 to 1 across the
training targets, the map is t + a log(t + MARGIN) - b log(1 - t + MARGIN), and straight outside.
"""

import math
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander

from graphdist._runtime.arrays import Floats

MARGIN = 0.01

_NODES, _WEIGHTS = hermegauss(32)
_WEIGHTS /= _WEIGHTS.sum()
# Takes a function's values at the nodes to its orthonormal Hermite coefficients.
_TO_HERMITE = _WEIGHTS[:, None] * hermevander(_NODES, len(_NODES) - 1)
_TO_HERMITE /= [math.sqrt(math.factorial(degree)) for degree in range(len(_NODES))]
# In standard deviations of the warped targets. A knot much further out would cost digits.
_FAR = 1e4
_CACHED_ROWS = 64
_KNOTS = (1 - np.cos(np.linspace(0, math.pi, 1001))) / 2


def _basis(t: Floats) -> tuple[Floats, Floats]:
    """Return the map's three terms, and their slopes."""
    below, above = t + MARGIN, 1 - t + MARGIN
    return (
        np.array([t, np.log(below), -np.log(above)]),
        np.array([np.ones_like(t), 1 / below, 1 / above]),
    )


class Warp:
    """The map for targets y, which are not all equal, scaled to give them mean 0 and variance 1.

    `span` holds their least and greatest, or those of a set that they are drawn from.
    """

    def __init__(self, y: Floats, span: tuple[float, float], strengths: Floats) -> None:
        self.low, high = span
        self.width = high - self.low
        self.strengths = strengths
        self._t = (y - self.low) / self.width
        self._terms, self._slopes = _basis(self._t)
        self._mix = np.array([1, *strengths])
        raw = self._mix @ self._terms
        self._mean = float(raw.mean())
        self._unit = float(raw.std())
        self.targets: Floats = (raw - self._mean) / self._unit
        self._slope = self._mix @ self._slopes
        self.log_jacobian = float(np.log(self._slope / (self._unit * self.width)).sum())

    def gradient(self, by_target: Floats) -> Floats:
        """Differentiate a loss less the log Jacobian in the strengths' logarithms."""
        terms = self._terms[1:] - self._terms[1:].mean(axis=1, keepdims=True)
        by_unit = terms @ self.targets / len(self.targets)
        loss = terms @ by_target + by_unit * (len(by_target) - self.targets @ by_target)
        jacobian = (self._slopes[1:] / self._slope).sum(axis=1)
        gradient: Floats = self.strengths * (loss / self._unit - jacobian)
        return gradient

    def invert(self, z: Floats) -> Floats:
        """Return the targets that map to z."""
        y: Floats = np.interp(z, *self._table)
        return y

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Warped and plain targets, with a knot far out on each of the straight ends."""
        knots = np.union1d(_KNOTS, self._t)
        terms, slopes = _basis(knots)
        heights = (self._mix @ terms - self._mean) / self._unit
        end_slopes = self._mix @ slopes[:, [0, -1]]
        below, above = _FAR * self._unit / end_slopes
        knots = np.r_[-below, knots, 1 + above]
        heights = np.r_[heights[0] - _FAR, heights, heights[-1] + _FAR]
        return heights, self.low + self.width * knots

    def mean(self, mean: Floats, std: Floats) -> Floats:
        """Return the mean of the inverse of each normal variable."""
        return np.asarray(np.einsum("j,ij->i", _WEIGHTS, self._at_nodes(mean, std)))

    def moments(self, mean: Floats, std: Floats) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation of the inverse of each normal variable."""
        values = self._at_nodes(mean, std)
        # Not matmul: BLAS's threads would go on spinning while the distance's work.
        mean = np.einsum("j,ij->i", _WEIGHTS, values)
        values -= mean[:, None]
        return mean, np.sqrt(np.einsum("j,ij,ij->i", _WEIGHTS, values, values))

    def _at_nodes(self, mean: Floats, std: Floats) -> Floats:
        return self.invert(mean[:, None] + std[:, None] * _NODES)

    def expand(self, mean: Floats, std: Floats) -> Floats:
        """Return a row of Hermite coefficients for the inverse of each normal variable.

        The first is its mean, and the squares of the others add up to its variance.
        """
        coefficients: Floats = np.einsum("ij,jk->ik", self._at_nodes(mean, std), _TO_HERMITE)
        return coefficients


def covariance_of(expansions: Floats, joint: Floats) -> Floats:
    """Turn normal variables' covariance into their images', in place, by Mehler's formula."""
    std = np.sqrt(np.maximum(joint.diagonal(), 1e-300))
    for start in range(0, len(joint), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        correlations = np.clip(joint[rows] / np.outer(std[rows], std), -1, 1)
        joint[rows] = 0
        # Horner's rule, from the highest degree down to 1.
        for coefficients in expansions.T[:0:-1]:
            joint[rows] += np.outer(coefficients[rows], coefficients)
            joint[rows] *= correlations
    return joint
