"""How much a point promises: the logarithm of its expected improvement, if it succeeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import erfcx, log_ndtr

from graphdist._runtime.arrays import Floats, Mask
from graphdist.optimize._search.branches import Branch
from graphdist.optimize._search.evidence import non_dominated
from graphdist.optimize._search.surrogates import Belief

# The improvement that a model promises is greatest where it knows least, as beside failed runs. So
# the chance of success counts twice.
_SUCCESS_POWER = 2.0
# Where the objective keeps improving into a region that fails, no power is enough. So the score
# drops steeply where failure is the likelier. But runs may fail by chance as well, so half of
# the steps heed that only where the belief is well below its best.
_CONTRASTS = 0.1, 1.5
_CLIFF = 1e3
_RAYS = 128
# How far the corner that volumes are measured from lies past the front, in the front's extents.
_CORNER_MARGIN = 0.2
# Gains are smoothed on this scale, so that points that gain on no ray are still ranked.
_SOFTNESS = 0.003


class Limit(NamedTuple):
    """An output that must lie in a range, on its belief's scale."""

    belief: Belief
    low: float
    high: float

    def log_chance(self, coordinates: Floats) -> Floats:
        """Return the log probability of the range at some points."""
        means, deviations = self.belief.at(coordinates)
        below_high = log_ndtr((self.high - means) / deviations)
        above_low = log_ndtr((means - self.low) / deviations)
        if math.isinf(self.low) or math.isinf(self.high):
            return np.asarray(below_high + above_low)
        # Of the two ways to take the difference of tails, the one in the small ones keeps digits.
        larger = np.minimum(below_high, above_low)
        smaller = log_ndtr(-np.maximum(self.high - means, means - self.low) / deviations)
        return np.asarray(larger + np.log(np.maximum(-np.expm1(smaller - larger), 1e-12)))


@dataclass(frozen=True)
class Acquisition:
    """Scores points. With no `front` yet, only the chance of a feasible point counts."""

    objectives: Sequence[Belief]
    limits: Sequence[Limit]
    success: Belief | None
    #: The mean of `success` below which points are shunned.
    edge: float
    #: The objectives of the feasible points so far, a row each.
    front: Floats
    #: For several objectives: random directions, and a standard normal draw for each.
    rays: Floats
    normals: Floats

    @classmethod
    def of(
        cls,
        objectives: Sequence[Belief],
        limits: Sequence[Limit],
        success: Belief | None,
        feasible: Mask,
        eligible: Mask,
        random: np.random.Generator,
    ) -> Self:
        """Return the acquisition for beliefs, of whose rows some are feasible and eligible."""
        fitted = np.column_stack([belief.fitted for belief in objectives])
        front = fitted[feasible & eligible]
        if feasible.any() and not eligible.any():
            front = fitted.max(axis=0, keepdims=True)  # Anything decent would be an improvement.
        rays = np.empty((0, 1))
        if len(objectives) > 1:
            rays = np.abs(random.standard_normal((_RAYS, len(objectives)))) + 1e-6
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        edge = 0.0
        if success is not None:
            contrast = _CONTRASTS[random.integers(len(_CONTRASTS))]
            edge = min(float(success.fitted.max() - contrast), 0.0)
        normals = random.standard_normal(rays.shape)
        return cls(objectives, limits, success, edge, front, rays, normals)

    def __call__(self, coordinates: Floats, margin: float = 0.0, doubt: float = 1.0) -> Floats:
        """Return scores. A lone objective must gain `margin`, and `doubt` scales its spread."""
        scores = self._log_chance(coordinates)
        if not len(self.front):
            return scores
        if len(self.objectives) > 1:
            means, deviations = np.stack([own.at(coordinates) for own in self.objectives], axis=-1)
            return scores + self._log_volume_gain(means, deviations)
        means, deviations = self.objectives[0].at(coordinates)
        goal = float(self.front.min()) - margin
        return scores + log_expected_improvement(goal, means, doubt * deviations)

    def _log_chance(self, coordinates: Floats) -> Floats:
        logs = np.zeros(len(coordinates))
        for limit in self.limits:
            logs += limit.log_chance(coordinates)
        if self.success is not None:
            means, deviations = self.success.at(coordinates)
            logs += _SUCCESS_POWER * log_ndtr(means / np.hypot(1, deviations))
            logs -= _CLIFF * np.maximum(self.edge - means, 0)
        return logs

    def _log_volume_gain(self, means: Floats, deviations: Floats) -> Floats:
        """Estimate the gain in hypervolume, by rays from a corner (Zhang and Golovin, 2020).

        The volume is the mean, over rays, of a power of how far each runs in the dominated region.
        """
        front = self.front[non_dominated(self.front)]
        extents = np.maximum(np.ptp(front, axis=0), 0.25)
        corner = front.max(axis=0) + _CORNER_MARGIN * extents
        strides = self.rays * extents
        reached = ((corner - front[:, None]) / strides).min(axis=2).max(axis=0)
        lengths = np.full((len(means), len(strides)), np.inf)
        for at in range(len(corner)):
            outcomes = means[:, at, None] + deviations[:, at, None] * self.normals[:, at]
            np.minimum(lengths, (corner[at] - outcomes) / strides[:, at], out=lengths)
        beyond = lengths - reached
        gains = (beyond + np.hypot(beyond, _SOFTNESS)) / 2 * reached ** (len(corner) - 1)
        return np.asarray(np.log(gains.mean(axis=1) + 1e-300))

    def avoiding(self, coordinates: Floats) -> Self:
        """Return the acquisition that sees nothing more to learn at some points."""
        return replace(
            self,
            objectives=[belief.assuming(coordinates) for belief in self.objectives],
            limits=[own._replace(belief=own.belief.assuming(coordinates)) for own in self.limits],
        )

    def awaiting(self, coordinates: Floats, branch: Branch | None) -> Self:
        """Return the acquisition once some pending points have turned out as expected."""
        after = self.avoiding(coordinates)
        expected = np.column_stack([own.fitted[-len(coordinates) :] for own in after.objectives])
        likely = self._log_chance(coordinates) > math.log(0.5)
        if branch is not None:
            likely &= coordinates[:, branch.column] == branch.code
        return replace(after, front=np.vstack([self.front, expected[likely]]))


def log_expected_improvement(best: float, means: Floats, deviations: Floats) -> Floats:
    """Return log E[max(best - y, 0)] for normal y, with its digits far into the tail."""
    z = np.maximum((best - means) / deviations, -1e4)
    distance = np.abs(z)
    mills_ratio = math.sqrt(math.pi / 2) * erfcx(distance / math.sqrt(2))
    log_tail = np.log1p(-np.minimum(distance * mills_ratio, 1 - 1e-15))
    log_tail -= z * z / 2 + math.log(2 * math.pi) / 2
    logs = np.where(z > 0, np.log(distance + np.exp(log_tail) + 1e-300), log_tail)
    return np.asarray(logs + np.log(deviations))
