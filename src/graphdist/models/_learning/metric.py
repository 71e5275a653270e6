"""Learn weights and thetas by the gradient of a smooth neighbour model's leave-one-out error."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from graphdist._engine.axes import Kind, axes_of
from graphdist._engine.plan import weigh
from graphdist._kernels import Engine, loops
from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance, terms_of
from graphdist.models._learning.means import block_buffer, distance_blocks
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.models._threads import serial_blas

# Past this p the norm is all but a maximum, whose gradient says too little to follow.
_LARGEST_P = 8.0
# A learned weight or theta stays within this factor of where it started.
_LOG_REACH = math.log(1e4)
# Keeps the logarithm of the loss finite where the targets can be predicted exactly.
_LOSS_FLOOR = 1e-6
# Variables whose spreads differ by more than this may be better off starting level.
_UNEVEN = 4.0
# A range this many times that of the middle 90% of the values is the work of outliers.
_STRETCHED = 20.0
_QUERY_ROWS = 2000
_REFERENCE_ROWS = 8000


@dataclass(frozen=True)
class Recipe:
    """The smooth model and its prior. bench/compare_defaults.py chose the values."""

    #: A neighbour's weight is (distance ** 2 + softness) ** (-power / 2).
    power: float = 4.0
    #: In squares of the longest term at the start.
    softness: float = 0.02
    #: Errors beyond this many standard deviations of the target count linearly, not squared.
    knee: float = 0.3
    #: The precision of the normal prior on each log weight, about their mean.
    weight_prior: float = 3.0
    #: The same for each log theta, about where it started.
    theta_prior: float = 0.5
    #: The search ends when a step lowers the loss by less than about this share.
    tolerance: float = 1e-3
    most_steps: int = 40


def learn_metric(
    distance: Distance, coordinates: Floats, targets: Floats, recipe: Recipe, *, labels: bool
) -> Distance:
    """Return the distance with learned weights and thetas; with `labels`, targets are codes."""
    if len(targets) < 3 or targets.min() == targets.max():
        return distance
    objective = Objective(distance, coordinates, targets, recipe, labels)
    if not len(objective.varying):
        return distance
    objective.choose_start()
    with serial_blas():
        result = minimize(
            objective,
            np.zeros(len(objective.lowest)),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(objective.lowest, _LOG_REACH),
            options={
                "maxiter": recipe.most_steps,
                "ftol": recipe.tolerance,
                "maxcor": 20,
                "maxls": 8,
            },
        )
    weights, thetas = objective.parameters(result.x)
    names = distance.domain.names
    return distance.replace(
        weights=dict(zip(names, (weights / weights.max()).tolist(), strict=True)),
        theta=dict(zip(names, thetas.tolist(), strict=True)),
    )


class Objective:
    """The log of the mean loss, plus the prior, as a function of log offsets.

    The offsets are those of the weights of the `varying` columns, then those of the thetas of the
    `mixed` ones, which some training rows include and some do not. Nothing else can be learned.
    """

    def __init__(
        self, distance: Distance, coordinates: Floats, targets: Floats, recipe: Recipe, labels: bool
    ) -> None:
        self.recipe, self.labels = recipe, labels
        self.axes, self.normalize = axes_of(distance.domain), distance.normalize
        self.p = min(distance.p, _LARGEST_P)
        if len(targets) > _QUERY_ROWS:
            rows = sample_rows(len(targets), _REFERENCE_ROWS)
            coordinates, targets = np.asfortranarray(coordinates[rows]), targets[rows]
        self.coordinates = coordinates
        self.targets = targets if labels else standardized(targets)
        self.queries = coordinates[:_QUERY_ROWS]
        # Kept between steps: faulting in fresh memory would cost as much as filling it.
        self.buffer = block_buffer(self.queries, coordinates)

        # Each variable's longest term between included values, and its penalty, at the start.
        excluded = np.isnan(coordinates)
        ranges = _ranges(coordinates)
        self.spreads, penalties = np.zeros((2, len(self.axes)))
        for column, axis, scale, penalty, cap in terms_of(distance):
            if ranges[column] > 0:
                gap = min(ranges[column], cap) if axis.kind == Kind.NUMBER else axis.diameter
                self.spreads[column] = scale * gap
            penalties[column] = penalty
        mixed = excluded.any(axis=0) & ~excluded.all(axis=0) & (penalties > 0)
        mixed &= penalties < math.inf
        self.weights = np.array(list(distance.weights.values()))
        self.thetas = np.array(list(distance.theta.values()))
        only_mixed = mixed & (self.spreads == 0)
        self.spreads[only_mixed] = penalties[only_mixed] / self.thetas[only_mixed]
        self.varying, self.mixed = np.flatnonzero(self.spreads), np.flatnonzero(mixed)
        self.lowest = np.concatenate(
            [np.full(len(self.varying), -_LOG_REACH), np.log(0.5 / self.thetas[self.mixed])]
        )

    def choose_start(self) -> None:
        """Start from the given weights, or from level ones if those are far off and do better.

        Raw units, outliers and loose bounds give weights that say nothing of what matters.
        """
        spreads = self.spreads[self.varying]
        given = self.weights / spreads.max()
        level = given.copy()
        level[self.varying] = self.weights[self.varying] / spreads
        self.weights = given
        if spreads.max() > _UNEVEN * spreads.min():
            losses = [self.loss(weights, self.thetas)[0] for weights in (given, level)]
            self.weights = given if losses[0] <= losses[1] else level

    def parameters(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Return every variable's weight and theta."""
        count = len(self.varying)
        shifts = np.full(len(self.axes), offsets[:count].mean())
        shifts[self.varying] = offsets[:count]
        thetas = self.thetas.copy()
        thetas[self.mixed] = np.maximum(thetas[self.mixed] * np.exp(offsets[count:]), 0.5)
        return self.weights * np.exp(shifts), thetas

    def loss(self, weights: Floats, thetas: Floats) -> tuple[float, Floats]:
        """Return the mean loss, and its gradient in the offsets."""
        terms = weigh(self.axes, weights.tolist(), thetas.tolist(), self.normalize)
        engine = Engine(terms, len(self.axes), self.p)
        losses_and_slopes = loops().losses_and_slopes
        shape = self.recipe.power, self.recipe.softness, self.recipe.knee
        total, sums = 0.0, np.zeros((2, len(self.axes)))
        for span, block in distance_blocks(engine, self.queries, self.coordinates, self.buffer):
            own = self.targets[: len(self.queries)][span]
            total += losses_and_slopes(block, own, self.targets, self.labels, *shape, self.p).sum()
            sums += engine.term_sums(self.queries[span], self.coordinates, block)
        both, one = sums
        penalties = np.zeros(len(self.axes))
        penalties[[term.column for term in terms]] = [term.penalty for term in terms]
        by_theta = np.zeros(len(self.axes))
        by_theta[self.mixed] = one[self.mixed] * penalties[self.mixed] ** self.p
        gradient = np.concatenate([(both + by_theta)[self.varying], by_theta[self.mixed]])
        return total / len(self.queries), gradient * (self.p / len(self.queries))

    def __call__(self, offsets: Floats) -> tuple[float, Floats]:
        loss, gradient = self.loss(*self.parameters(offsets))
        loss += _LOSS_FLOOR
        count = len(self.varying)
        deviations = offsets.copy()
        deviations[:count] -= offsets[:count].mean()
        # As in a normal likelihood, the prior counts for less with each row.
        pull = deviations / len(self.queries)
        pull[:count] *= self.recipe.weight_prior
        pull[count:] *= self.recipe.theta_prior
        # Halved, so that the value stays near 1 in size and the tolerance means what it says.
        return (math.log(loss) + float(pull @ deviations)) / 2, gradient / (2 * loss) + pull


def _ranges(coordinates: Floats) -> Floats:
    """Return the range of each column's included values, less far outliers; NaN if it has none."""
    ordered, columns = np.sort(coordinates, axis=0), np.arange(coordinates.shape[1])
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    whole = ordered[last, columns] - ordered[0]
    middle = ordered[last - last // 20, columns] - ordered[last // 20, columns]
    return np.asarray(np.where((middle > 0) & (middle < whole / _STRETCHED), middle, whole))
