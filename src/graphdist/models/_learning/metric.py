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
from graphdist.models._learning.sampling import (
    effective_rows,
    sample_rows,
    standardized,
    take_masses,
)
from graphdist.models._learning.votes import TYPICAL_RANK, typical_distance
from graphdist.models._targets import Targets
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
_QUERY_ROWS = 2000
_REFERENCE_ROWS = 8000
# Labels start near their optimum, and gain nothing from more queries and references than these.
_LABEL_ROWS = 1000, 3000
# A classifier's start is judged on the pairs that this many rows are in...
_PROBE_ROWS = 128
# ...but for those of an outlier, which are this many times farther apart than the terms allow.
_OUTLYING = 4.0
# A variable that alone tells no classes apart may do so with others, so each starts with this
# share of the mean relevance.
_LEAST_RELEVANCE = 0.2


@dataclass(frozen=True)
class Recipe:
    """The smooth model and its prior. bench/compare_defaults.py chose the values."""

    #: A neighbour's weight is (distance ** 2 + softness) ** (-power / 2).
    power: float = 4.0
    #: In squares of the longest term at the start; for labels, of the distance between neighbours.
    softness: float = 0.02
    #: Errors beyond this many standard deviations of the target count linearly, not squared. For
    #: labels, probabilities below this count linearly, not by their logarithm.
    knee: float = 0.3
    #: The precision of the normal prior on each log weight, about their mean.
    weight_prior: float = 3.0
    #: The same for each log theta, about where it started.
    theta_prior: float = 0.5
    #: The search may end once a step lowers the root of the loss by less than this share,
    #: or the log loss by less than this.
    tolerance: float = 1e-3
    most_steps: int = 40
    #: The length of the first step. A plateau's end is some factors of e away, in log weights.
    first_step: float = 2.0
    #: For labels, a weight starts in proportion to this power of its variable's relevance, and
    #: over this power of its mean term.
    trust: float = 0.7
    leveling: float = 0.5
    #: Every relevance gets this over the root of the number of pairs, so that chance favours none.
    doubt: float = 4.0


#: Chosen on the usual tables of bench/compare_classifiers.py.
FOR_LABELS = Recipe(
    power=5.0, softness=0.4, knee=0.02, theta_prior=1.0, tolerance=1e-2, first_step=1.0
)


@delaying_forks()
def learn_metric(
    distance: Distance, coordinates: Floats, targets: Targets, recipe: Recipe
) -> Distance:
    """Return the distance with learned weights and thetas."""
    if len(coordinates) < 3 or targets.values.min() == targets.values.max():
        return distance
    objective = Objective(distance, coordinates, targets, recipe)
    if not len(objective.varying):
        return distance
    objective.choose_start()
    start = np.zeros(len(objective.lowest))
    tolerance = recipe.tolerance
    # The loss of many rows is that of a sample, and each step is at its dearest.
    if len(coordinates) > _QUERY_ROWS:
        tolerance *= 2
    pace = Pace(recipe.first_step, tolerance, patience=1, most_steps=int(recipe.most_steps))
    with serial_blas():
        best = descend(objective, start, Bounds(objective.lowest, _LOG_REACH), pace)
    weights, thetas = objective.parameters(best.point)
    names = distance.domain.names
    return distance.replace(
        weights=dict(zip(names, (weights / weights.max()).tolist(), strict=True)),
        theta=dict(zip(names, thetas.tolist(), strict=True)),
    )


class Objective:
    """The log of the mean loss, or the mean log loss, plus the prior, by log offsets.

    The offsets are those of the weights of the `varying` columns, then those of the thetas of the
    `mixed` ones, which some training rows include and some do not. Nothing else can be learned.
    """

    def __init__(
        self, distance: Distance, coordinates: Floats, targets: Targets, recipe: Recipe
    ) -> None:
        self.recipe = recipe
        self.labels = targets.classes is not None
        values, self.masses = targets.values, targets.masses
        self.axes = axes_of(distance.domain)
        self.normalize = distance.normalize
        self.p = min(distance.p, _LARGEST_P)
        count = len(values)
        if count > _QUERY_ROWS:
            count, references = _LABEL_ROWS if self.labels else (_QUERY_ROWS, _REFERENCE_ROWS)
            rows = sample_rows(len(values), references)
            coordinates = np.asfortranarray(coordinates[rows])
            values, self.masses = values[rows], take_masses(self.masses, rows)
        ranges = _ranges(coordinates)
        coordinates = _within_reach(coordinates, ranges, self.axes)
        self.coordinates = coordinates
        self.targets = values if self.labels else standardized(values, self.masses)
        self.queries = coordinates[:count]
        self.all_masses = np.ones(len(values)) if self.masses is None else self.masses
        self.query_masses = self.all_masses[:count]
        self.evidence = effective_rows(len(self.queries), self.query_masses)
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
        starts = [given, level] if spreads.max() > _UNEVEN * spreads.min() else [given]
        if self.labels:
            starts = [self._informed(weights) for weights in starts]
        self.weights = starts[0]
        if len(starts) > 1:
            self.weights = min(starts, key=lambda weights: self.loss(weights, self.thetas)[0])

    def _informed(self, weights: Floats) -> Floats:
        """Return weights that favour the variables which tell classes apart, on a new scale.

        A variable's relevance is its Gini correlation with the label: the share by which its term
        is smaller between rows of one class than between any two.
        """
        rows = sample_rows(len(self.targets), _PROBE_ROWS)
        probes = np.asfortranarray(self.coordinates[rows])
        distances = np.empty((len(rows), len(self.targets)))
        engine, penalties = self._engine(weights, self.thetas)
        engine.fill(probes, self.coordinates, distances)
        reach = _OUTLYING * len(self.varying) ** (1 / self.p)
        partners = (distances < reach) * self.all_masses
        partners[np.arange(len(rows)), rows] = 0
        classmates = partners * (self.targets[rows, None] == self.targets)
        # A row that has no classmate says nothing of what classmates share.
        counts = self.all_masses[rows] * classmates.any(axis=1)

        def mean_terms(pairs: Floats) -> Floats:
            totals = pairs.sum(axis=1)
            shares = counts / np.where(totals > 0, totals, 1.0) / (counts.sum() or 1.0)
            both, one = engine.term_sums(probes, self.coordinates, pairs * shares[:, None])
            return np.asarray(both + one * penalties)

        overall, within = mean_terms(partners), mean_terms(classmates)
        judged = self.varying[overall[self.varying] > 0]
        relevance = np.maximum(1 - within[judged] / overall[judged], 0)
        weights = weights.copy()
        if relevance.any():
            by_chance = self.recipe.doubt / math.sqrt(distances.size)
            relevance += _LEAST_RELEVANCE * relevance.mean() + by_chance
            factors = relevance**self.recipe.trust / overall[judged] ** self.recipe.leveling
            weights[judged] *= (factors / np.median(factors)) ** (1 / self.p)

        # The softness is in units of the distance between neighbours.
        engine, _ = self._engine(weights, self.thetas)
        engine.fill(probes, self.coordinates, distances)
        distances[distances == 0] = math.inf
        return weights / typical_distance(np.sort(distances, axis=1)[:, :TYPICAL_RANK])

    def _engine(self, weights: Floats, thetas: Floats) -> tuple[Engine, Floats]:
        """Return the engine, and the power p of each penalty that can be learned, or else 0."""
        terms = weigh(self.axes, weights.tolist(), thetas.tolist(), self.normalize)
        penalties = np.zeros(len(self.axes))
        for term in terms:
            penalties[term.column] = term.penalty
        powers = np.zeros(len(self.axes))
        powers[self.mixed] = penalties[self.mixed] ** self.p
        return Engine(terms, len(self.axes), self.p), powers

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
        engine, penalties = self._engine(weights, thetas)
        losses_and_slopes = loops().losses_and_slopes
        shape = self.labels, self.recipe.power, self.recipe.softness, self.recipe.knee, self.p
        total = 0.0
        sums = np.zeros((2, len(self.axes)))
        for span, block in distance_blocks(engine, self.queries, self.coordinates, self.buffer):
            own, own_masses = self.targets[: len(self.queries)][span], self.query_masses[span]
            losses = losses_and_slopes(block, own, own_masses, self.targets, self.masses, *shape)
            total += losses.sum()
            sums += engine.term_sums(self.queries[span], self.coordinates, block)
        # Over the pairs of rows that both include a variable, and those in which just one does.
        both, one = sums
        by_theta = one * penalties
        by_weight = both + by_theta
        gradient = np.concatenate([by_weight[self.varying], by_theta[self.mixed]])
        mass = float(self.query_masses.sum())
        return total / mass, gradient * (self.p / mass)

    def __call__(self, offsets: Floats) -> tuple[float, Floats]:
        loss, gradient = self.loss(*self.parameters(offsets))
        count = len(self.varying)
        deviations = offsets.copy()
        deviations[:count] -= offsets[:count].mean()
        # As in a normal likelihood, the prior counts for less with each row.
        pull = deviations / self.evidence
        pull[:count] *= self.recipe.weight_prior
        pull[count:] *= self.recipe.theta_prior
        if self.labels:
            return loss + float(pull @ deviations) / 2, gradient + pull
        loss += _LOSS_FLOOR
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
