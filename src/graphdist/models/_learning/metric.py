"""Learn weights and thetas by the gradient of a smooth neighbour model's leave-one-out error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds

from graphdist._engine.axes import Axis, Kind, axes_of
from graphdist._engine.terms import weigh
from graphdist._kernels import Engine, loops
from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance, terms_of
from graphdist.models._descent import Pace, descend
from graphdist.models._learning.means import block_buffer, distance_blocks
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.models._threads import delaying_forks, serial_blas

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
# This many ranges away, a row is no one's neighbour. Much farther, its term's power overflows.
_FARTHEST = 1e12
# A plateau's end is some factors of e away, in log weights.
_FIRST_STEP = 2.0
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
    #: The search may end once a step lowers the root of the loss by less than this share.
    tolerance: float = 1e-3
    most_steps: int = 40


@delaying_forks()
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
    start = np.zeros(len(objective.lowest))
    tolerance = recipe.tolerance
    if len(targets) > _QUERY_ROWS:  # The loss is that of a sample, and each step is at its dearest.
        tolerance *= 2
    pace = Pace(_FIRST_STEP, tolerance, patience=1, most_steps=int(recipe.most_steps))
    with serial_blas():
        best = descend(objective, start, Bounds(objective.lowest, _LOG_REACH), pace)
    weights, thetas = objective.parameters(best.point)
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
        self.recipe = recipe
        self.labels = labels
        self.axes = axes_of(distance.domain)
        self.normalize = distance.normalize
        self.p = min(distance.p, _LARGEST_P)
        if len(targets) > _QUERY_ROWS:
            rows = sample_rows(len(targets), _REFERENCE_ROWS)
            coordinates = np.asfortranarray(coordinates[rows])
            targets = targets[rows]
        ranges = _ranges(coordinates)
        coordinates = _within_reach(coordinates, ranges, self.axes)
        self.coordinates = coordinates
        self.targets = targets if labels else standardized(targets)
        self.queries = coordinates[:_QUERY_ROWS]
        # Kept between steps: faulting in fresh memory would cost as much as filling it.
        self.buffer = block_buffer(self.queries, coordinates)

        # Each variable's longest term between included values, and its penalty, at the start.
        empty = np.isnan(coordinates)
        sometimes_empty = np.asarray(empty.any(axis=0) & ~empty.all(axis=0))
        self.spreads = np.zeros(len(self.axes))
        penalties = np.zeros(len(self.axes))
        for term in terms_of(distance):
            column, axis, scale, penalty, cap = term
            if ranges[column] > 0:
                gap = min(ranges[column], cap) if axis.kind == Kind.NUMBER else axis.diameter
                self.spreads[column] = scale * gap
            elif sometimes_empty[column]:
                self.spreads[column] = term.lift(self.p)
            if axis.group is not None:  # An unknown cell pays no penalty, so it has no theta.
                penalties[column] = penalty
        mixed = sometimes_empty & (penalties > 0) & (penalties < math.inf)
        self.weights = np.array(list(distance.weights.values()))
        self.thetas = np.array(list(distance.theta.values()))
        # A variable with one value can still tell rows apart by being excluded.
        only_mixed = mixed & (self.spreads == 0)
        self.spreads[only_mixed] = penalties[only_mixed] / self.thetas[only_mixed]
        self.varying = np.flatnonzero(self.spreads)
        self.mixed = np.flatnonzero(mixed)
        lowest_weights = np.full(len(self.varying), -_LOG_REACH)
        lowest_thetas = np.log(0.5 / self.thetas[self.mixed])
        self.lowest = np.concatenate([lowest_weights, lowest_thetas])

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
            given_loss, _ = self.loss(given, self.thetas)
            level_loss, _ = self.loss(level, self.thetas)
            if level_loss < given_loss:
                self.weights = level

    def parameters(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Return every variable's weight and theta."""
        count = len(self.varying)
        # The weights that cannot be learned move with the mean of the others.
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
        total = 0.0
        sums = np.zeros((2, len(self.axes)))
        for span, block in distance_blocks(engine, self.queries, self.coordinates, self.buffer):
            own = self.targets[: len(self.queries)][span]
            losses = losses_and_slopes(block, own, self.targets, self.labels, *shape, self.p)
            total += losses.sum()
            sums += engine.term_sums(self.queries[span], self.coordinates, block)
        # Over the pairs of rows that both include a variable, and those in which just one does.
        both, one = sums
        penalties = np.zeros(len(self.axes))
        for term in terms:
            penalties[term.column] = term.penalty
        by_theta = np.zeros(len(self.axes))
        by_theta[self.mixed] = one[self.mixed] * penalties[self.mixed] ** self.p
        by_weight = both + by_theta
        gradient = np.concatenate([by_weight[self.varying], by_theta[self.mixed]])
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
        # Halved, so that it is the logarithm of an error and not of a squared one.
        value = (math.log(loss) + float(pull @ deviations)) / 2
        return value, gradient / (2 * loss) + pull


def _within_reach(coordinates: Floats, ranges: Floats, axes: Sequence[Axis]) -> Floats:
    """Return the coordinates, with numbers that are absurdly far from the rest drawn nearer."""
    sizes = np.fmax.reduce(np.abs(coordinates), axis=0)
    may_be_far = (ranges > 0) & (sizes / _FARTHEST > ranges)
    for column in np.flatnonzero(may_be_far).tolist():
        if axes[column].kind == Kind.NUMBER:
            numbers = coordinates[:, column]
            middle = np.nanmedian(numbers)
            reach = _FARTHEST * ranges[column]
            coordinates = coordinates.copy(order="F")
            coordinates[:, column] = np.clip(numbers, middle - reach, middle + reach)
    return coordinates


def _ranges(coordinates: Floats) -> Floats:
    """Return the range of each column's included values, less far outliers; NaN if it has none."""
    ordered = np.sort(coordinates, axis=0)  # NaN comes last.
    columns = np.arange(coordinates.shape[1])
    included = np.count_nonzero(~np.isnan(ordered), axis=0)
    last = np.maximum(included - 1, 0)
    tail = last // 20
    whole = ordered[last, columns] - ordered[0]
    middle = ordered[last - tail, columns] - ordered[tail, columns]
    stretched = (middle > 0) & (middle < whole / _STRETCHED)
    return np.asarray(np.where(stretched, middle, whole))
