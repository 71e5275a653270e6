"""Find the weights, thetas, amplitude, noise and warp of highest posterior density."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds

from graphdist._engine.axes import Kind
from graphdist._runtime.arrays import Floats
from graphdist.models._descent import Pace, descend
from graphdist.models._gaussian.arrangement import Shape
from graphdist.models._gaussian.bending import LARGEST_BEND
from graphdist.models._gaussian.layout import Layout
from graphdist.models._gaussian.likelihood import Likelihood, Solution
from graphdist.models._gaussian.warping import Warp

#: The least noise variance, as a share of the signal's. It lets repeated points be factored.
LEAST_NUGGET = 1e-10
# At the search's lower bound, a nugget is the least one only to rounding.
_AT_THE_FLOOR = LEAST_NUGGET * (1 - 1e-9)
# A search stops once _PATIENCE steps have gained less than this much log density per row.
_GAIN = 0.005
_PATIENCE = 2
# New errors are larger than the training rows' by these shares over the number of rows: for the
# root of the number of parameters, and for each squared deviation of one from its prior.
_OPTIMISM_PER_ROOT = 3.0
_OPTIMISM_PER_DEVIATION = 0.6
# No parameter's logarithm rises further above that of its prior's median.
_LOG_HEADROOM = 9.0
# A warp that gains less log density than this is dropped, and predictions stay Gaussian.
_WARP_EVIDENCE = 5.0


@dataclass(frozen=True)
class Prior:
    """Log-normal priors, each a median and the standard deviation of its logarithm."""

    #: The distance across the training data, when every variable has its median weight.
    reach: float = 0.5
    weight_spread: float = 1.5
    #: The distance that an exclusion adds to the least that the layout needs.
    lift: float = 0.3
    lift_spread: float = 1.5
    #: The noise's standard deviation over the signal's.
    noise: float = 0.2
    noise_spread: float = 1.5
    #: The strength of the warp at each end of the targets' range.
    warp: float = 0.05
    warp_spread: float = 2.0
    #: Bends are logarithms already: their prior is normal, about 0.
    bend_spread: float = 3.0


class Scales(NamedTuple):
    """The standard deviations of signal and noise that the user fixed, for standardised targets."""

    amplitude: float | None
    noise: float | None

    def fixed_ratio(self) -> float | None:
        """Return the noise's variance over the signal's, or None if it is to be learned."""
        if self.noise == 0:
            return 0.0
        if self.amplitude is None or self.noise is None:
            return None
        return (self.noise / self.amplitude) ** 2

    def variance(self, misfit: float, rows: int, ratio: float) -> float:
        """Return the signal's variance, which is never a parameter of the search."""
        if self.amplitude is not None:
            return self.amplitude**2
        if self.noise:
            return self.noise**2 / ratio
        # One imagined row of unit variance keeps it positive when the targets are constant.
        return (misfit + 1) / (rows + 1)


class Settings(NamedTuple):
    """What is learned, and under which assumptions."""

    kernel: str
    scales: Scales = Scales(None, None)
    #: Learn the weights and thetas.
    tune: bool = True
    bent: bool = True
    prior: Prior = Prior()
    #: See `Likelihood`.
    offset: float = 0.0
    most_steps: int = 150


class Observed(NamedTuple):
    """One function's values at the training rows, and each one's multiple of the noise variance."""

    targets: Floats
    noise_factors: Floats


class Parameters(NamedTuple):
    """One point of the search."""

    weights: Floats
    thetas: Floats
    bends: Floats
    #: The noise's variance over the signal's.
    ratio: float
    #: The warp's, if there is one.
    strengths: Floats | None


class Mode(NamedTuple):
    """Where a search ended."""

    parameters: Parameters
    #: The logarithms by name, from which a later search can start, even in another domain.
    logs: dict[str, float]
    #: How many times the variance of errors at new rows exceeds what the fit suggests.
    optimism: float


def nuggets_of(ratio: float, noise_factors: Floats) -> Floats:
    """Return each row's noise variance over the signal's, raised to what a factorisation needs."""
    return np.maximum(ratio * noise_factors, LEAST_NUGGET)


class Posterior:
    """The negative log posterior, over the logarithms of weights, lifts, bends, warp and noise.

    Variables that the training rows exclude together share one lift, as the data can tell no more:
    (weight * theta)**p = (weight * least_theta)**p + lift**p / (the size of the group).
    The `observed` functions are independent, and share all parameters. With a `span` of targets,
    these are warped.
    """

    def __init__(
        self,
        layout: Layout,
        coordinates: Floats,
        observed: Sequence[Observed],
        settings: Settings,
        span: tuple[float, float] | None = None,
    ) -> None:
        self.observed = observed
        self.settings = settings
        self.scales = settings.scales
        self.tune = settings.tune and bool(layout.parts)
        self.span = span
        self.rows = len(coordinates)
        self.likelihood = Likelihood(self.rows, settings.kernel, layout.p, settings.offset)
        self.scaled = layout.scale(coordinates)
        self.straight, _ = layout.place(self.scaled)

        widths = np.array([len(part.axes) for part in layout.parts], dtype=np.intp)
        #: The part that each placed column belongs to.
        self.owners = np.repeat(np.arange(len(widths)), widths)
        self.last_columns = np.cumsum(widths) - 1
        excluded = np.isnan(self.straight[:, self.last_columns]).T
        patterns = [mask.tobytes() if mask.any() else None for mask in excluded]
        self.layout = layout.regrouped(patterns)

        self.least = np.array([part.least_theta for part in layout.parts])
        varies = excluded.any(axis=1) & ~excluded.all(axis=1)
        unknown = np.array([part.source.unknown for part in layout.parts], dtype=bool)
        #: The parts whose empty cells are unknown, and so at a fixed distance in diameters.
        self.unknown = np.flatnonzero(unknown)
        #: The parts whose theta can be learned, each one's group, and the size of that.
        self.lifted = np.flatnonzero(varies & ~unknown & np.isfinite(layout.thetas))
        numbers: dict[bytes | None, int] = {}
        groups = [numbers.setdefault(patterns[part], len(numbers)) for part in self.lifted]
        self.groups = np.array(groups, dtype=np.intp)
        self.sizes = np.bincount(self.groups)[self.groups]

        bent = settings.bent and layout.p == 2
        self.bent = np.flatnonzero([bent and part.bendable for part in layout.parts])
        included_per_row = np.count_nonzero(~excluded | unknown[:, None]) / self.rows
        self._set_priors(max(included_per_row, 1.0))

    def _set_priors(self, included_per_row: float) -> None:
        """Line the parameters up: weights, lifts, bends, the warp's two strengths, the noise."""
        prior = self.settings.prior
        names = [part.source.name for part in self.layout.parts]
        priors: dict[str, tuple[float, float]] = {}
        if self.tune:
            reach = prior.reach / included_per_row ** (1 / self.layout.p)
            for name, extent in zip(names, _extents(self.layout, self.straight), strict=True):
                priors[f"weight {name}"] = reach / extent, prior.weight_spread
            _, first_members = np.unique(self.groups, return_index=True)
            for part in self.lifted[first_members]:
                priors[f"lift {names[part]}"] = prior.lift, prior.lift_spread
        self.bends_at = slice(len(priors), len(priors) + len(self.bent))
        for part in self.bent:
            priors[f"bend {names[part]}"] = 1.0, prior.bend_spread
        self.warp_at = slice(len(priors), len(priors) + 2)
        if self.span:
            priors["floor"] = priors["ceiling"] = prior.warp, prior.warp_spread
        if self.scales.fixed_ratio() is None:
            # With one scale given, the prior is on the other, in the targets' standard deviations.
            ratio = self.scales.noise or prior.noise / (self.scales.amplitude or 1)
            priors["noise"] = ratio, prior.noise_spread
        self.names = list(priors)
        self.centre = np.log([median for median, _ in priors.values()])
        self.spreads = np.array([spread for _, spread in priors.values()])

    def unpack(self, logs: Floats) -> Parameters:
        """Return the parameters that some logarithms stand for."""
        ratio = self.scales.fixed_ratio()
        if ratio is None:
            ratio = math.exp(2 * logs[-1])
        strengths = np.exp(logs[self.warp_at]) if self.span else None
        weights = self.layout.weights
        thetas = self.layout.thetas.copy()
        if self.tune:
            p, lifted = self.layout.p, self.lifted
            weights = np.exp(logs[: len(weights)])
            lifts = np.exp(logs[len(weights) + self.groups])
            spare = (lifts / weights[lifted]) ** p / self.sizes
            thetas[lifted] = (self.least[lifted] ** p + spare) ** (1 / p)
        bends = np.zeros(len(weights))
        bends[self.bent] = logs[self.bends_at]
        return Parameters(weights, thetas, bends, ratio, strengths)

    def _place(self, at: Parameters) -> tuple[Floats, Floats | None]:
        if not len(self.bent):
            return self.straight, None
        return self.layout.place(self.scaled, at.bends)

    def _evaluate(
        self, at: Parameters, position: int
    ) -> tuple[float, Solution, float, Warp | None]:
        """Return one function's share of the value, and what its gradient needs."""
        observed = self.observed[position]
        targets, warp = observed.targets, None
        if self.span and at.strengths is not None:
            warp = Warp(targets, self.span, at.strengths)
            targets = warp.targets
        nuggets = nuggets_of(at.ratio, observed.noise_factors)
        is_last = position == len(self.observed) - 1
        solution = self.likelihood.solve(nuggets, targets, is_last=is_last)
        variance = self.scales.variance(solution.misfit, self.rows, at.ratio)
        value = solution.misfit / variance
        if self.scales.amplitude is None:  # Else a constant, which could swamp the rest.
            value += 1 / variance + (self.rows + 1) * math.log(variance)
        value = (value + solution.log_determinant) / 2
        if warp:
            value -= warp.log_jacobian
        return value, solution, variance, warp

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """Return the value, up to a constant, and its gradient."""
        at = self.unpack(logs)
        x, speeds = self._place(at)
        engine = self.layout.engine(at.weights, at.thetas)
        scores = (logs - self.centre) / self.spreads
        total = float(np.square(scores).sum()) / 2
        gradient = scores / self.spreads
        self.likelihood.correlate(engine, x)
        for position, observed in enumerate(self.observed):
            value, solution, variance, warp = self._evaluate(at, position)
            total += value
            residual = solution.residual(variance)
            if warp:
                gradient[self.warp_at] += warp.gradient(solution.coefficients / variance)
            if self.scales.fixed_ratio() is None:
                nuggets = at.ratio * observed.noise_factors
                by_row = nuggets * residual.diagonal()
                gradient[-1] += np.sum(by_row, where=nuggets > _AT_THE_FLOOR)
                if self.scales.noise:
                    gradient[-1] += (solution.misfit + 1) / variance - (self.rows + 1)
            if position == 0:
                residuals = residual
            else:
                residuals += residual

        # The functions share their pairs of rows, so one pass over those serves them all.
        sums = self.likelihood.gradient(engine, x, residuals)
        if self.tune:
            self._add_metric_gradient(gradient, logs, at, sums)
        if speeds is not None:
            by_column = self.likelihood.along(x, self.layout.velocities(x, speeds))
            by_bend = at.weights**2 * np.bincount(self.owners, by_column)
            gradient[self.bends_at] += by_bend[self.bent]
        return total, gradient

    def _add_metric_gradient(
        self, gradient: Floats, logs: Floats, at: Parameters, term_sums: Floats
    ) -> None:
        p, lifted, unknown = self.layout.p, self.lifted, self.unknown
        count = len(at.weights)
        both, one = term_sums
        one = p * one[self.last_columns]
        gradient[:count] += p * np.bincount(self.owners, both[: len(self.owners)])
        gradient[unknown] += one[unknown] * (at.weights * at.thetas)[unknown] ** p
        gradient[lifted] += one[lifted] * (at.weights * self.least)[lifted] ** p
        lifts = count + self.groups
        np.add.at(gradient, lifts, one[lifted] * np.exp(p * logs[lifts]) / self.sizes)

    def maximise(self, start: Mapping[str, float] | None = None) -> Mode:
        """Return the mode, without its warp unless the data call for one.

        `start` is the `logs` of an earlier mode.
        """
        logs, value = self._descend(start) if self.names else (self.centre, 0.0)
        deviations = float(np.square((logs - self.centre) / self.spreads).sum())
        best = self.unpack(logs)
        if self.span:
            plain = best._replace(strengths=None)
            if self._misfit(plain) < value - deviations / 2 + _WARP_EVIDENCE:
                best = plain
        return self._as_mode(best, logs, deviations)

    def guess(self, start: Mapping[str, float] | None = None) -> Mode:
        """Return the point from which `maximise` would set out."""
        logs = self._start(start)
        return self._as_mode(self.unpack(logs), logs, 0.0)

    def _as_mode(self, at: Parameters, logs: Floats, deviations: float) -> Mode:
        learned = len(logs) + (self.scales == (None, None))
        excess = _OPTIMISM_PER_ROOT * math.sqrt(learned) + _OPTIMISM_PER_DEVIATION * deviations
        named = dict(zip(self.names, logs.tolist(), strict=True))
        return Mode(at, named, (1 + excess / self.rows) ** 2)

    def _misfit(self, at: Parameters) -> float:
        x, _ = self._place(at)
        self.likelihood.correlate(self.layout.engine(at.weights, at.thetas), x)
        return sum(self._evaluate(at, position)[0] for position in range(len(self.observed)))

    def _bounds(self) -> tuple[Floats, Floats]:
        low = self.centre - LARGEST_BEND
        if self.scales == (None, None):
            low[-1] = math.log(LEAST_NUGGET) / 2
        return low, self.centre + _LOG_HEADROOM

    def _start(self, earlier: Mapping[str, float] | None) -> Floats:
        # The way down is quicker from weights and warps above their medians.
        start = self.centre.copy()
        if self.tune:
            start[: len(self.least)] += math.log(2)
        if self.span:
            start[self.warp_at] += math.log(3)
        if earlier:
            start[:] = [earlier.get(*pair) for pair in zip(self.names, start, strict=True)]
        return np.clip(start, *self._bounds())

    def _descend(self, earlier: Mapping[str, float] | None) -> tuple[Floats, float]:
        # These only save steps: longer strides in lifts and bends, and a first step, which is the
        # gradient, that does not grow with the rows.
        strides = np.ones(len(self.centre))
        strides[len(self.least) if self.tune else 0 : self.bends_at.stop] = 2
        size = self.rows / 4

        def rescaled(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self(steps * strides)
            return value / size, gradient * strides / size

        least_gain = _GAIN * self.rows / size
        pace = Pace(None, least_gain, _PATIENCE, self.settings.most_steps, resumed=bool(earlier))
        low, high = self._bounds()
        start = self._start(earlier) / strides
        best = descend(rescaled, start, Bounds(low / strides, high / strides), pace)
        return best.point * strides, best.value * size


def _extents(layout: Layout, placed: Floats) -> Floats:
    """Return how far each variable's values reach: bounds may be loose, or infinite."""
    ranges = np.fmax.reduce(placed) - np.fmin.reduce(placed)
    extents = []
    for part, at in zip(layout.parts, layout.first_columns(), strict=True):
        # An arc runs along its second column.
        extent = ranges[at + 1] if part.shape is Shape.ARC else ranges[at]
        has_extent = part.source.kind == Kind.NUMBER and extent > 1e-100
        extents.append(extent if has_extent else 1.0)
    return np.array(extents)
