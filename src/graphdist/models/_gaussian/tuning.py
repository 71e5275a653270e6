"""Find the weights, thetas, amplitude, noise and warp of highest posterior density."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds

from graphdist._engine.axes import Kind
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist.models._descent import Pace, descend
from graphdist.models._gaussian.bending import LARGEST_BEND
from graphdist.models._gaussian.layout import Layout, Shape
from graphdist.models._gaussian.likelihood import Likelihood, Solution
from graphdist.models._gaussian.warping import Warp

#: The least noise variance, as a share of the signal's. It lets repeated points be factored.
LEAST_NUGGET = 1e-10
# A search stops once _PATIENCE steps have gained less than this much log density per row.
_GAIN = 0.005
_PATIENCE = 2
_MOST_STEPS = 150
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


PRIOR = Prior()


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


class Parameters(NamedTuple):
    """One point of the search."""

    weights: Floats
    thetas: Floats
    bends: Floats
    #: The noise's variance over the signal's.
    ratio: float
    #: The warp's, if there is one.
    strengths: Floats | None

    @property
    def nugget(self) -> float:
        """The ratio, raised to what a factorisation needs."""
        return max(self.ratio, LEAST_NUGGET)


class Posterior:
    """The negative log posterior, over the logarithms of weights, lifts, bends, warp and noise.

    Variables that the training rows exclude together share one lift, as the data can tell no more:
    (weight * theta)**p = (weight * least_theta)**p + lift**p / (the size of the group).
    With a `span` of targets, these are warped.
    """

    def __init__(
        self,
        layout: Layout,
        coordinates: Floats,
        y: Floats,
        *,
        kernel: str,
        scales: Scales,
        tune: bool,
        bent: bool,
        span: tuple[float, float] | None,
    ) -> None:
        self.y = y
        self.scales = scales
        self.tune = tune
        self.span = span
        self.likelihood = Likelihood(len(y), kernel, layout.p)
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

        self.bent = np.flatnonzero([bent and part.bendable for part in layout.parts])
        included_per_row = np.count_nonzero(~excluded | unknown[:, None]) / len(y)
        self._set_priors(max(included_per_row, 1.0), len(numbers))

    def _set_priors(self, included_per_row: float, lifts: int) -> None:
        """Line the parameters up: weights, lifts, bends, the warp's two strengths, the noise."""
        priors: list[tuple[float, float]] = []
        if self.tune:
            reach = PRIOR.reach / included_per_row ** (1 / self.layout.p)
            extents = _extents(self.layout, self.straight)
            priors += [(reach / extent, PRIOR.weight_spread) for extent in extents]
            priors += [(PRIOR.lift, PRIOR.lift_spread)] * lifts
        self.bends_at = slice(len(priors), len(priors) + len(self.bent))
        priors += [(1.0, PRIOR.bend_spread)] * len(self.bent)
        self.warp_at = slice(len(priors), len(priors) + 2)
        if self.span:
            priors += [(PRIOR.warp, PRIOR.warp_spread)] * 2
        if self.scales.fixed_ratio() is None:
            # With one scale given, the prior is on the other, in the targets' standard deviations.
            ratio = self.scales.noise or PRIOR.noise / (self.scales.amplitude or 1)
            priors.append((ratio, PRIOR.noise_spread))
        self.centre = np.log([median for median, _ in priors])
        self.spreads = np.array([spread for _, spread in priors])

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
        self, at: Parameters, x: Floats
    ) -> tuple[float, Engine, Solution, float, Warp | None]:
        """Return the likelihood's share of the value, and what its gradient needs."""
        engine = self.layout.engine(at.weights, at.thetas)
        warp = None
        if self.span and at.strengths is not None:
            warp = Warp(self.y, self.span, at.strengths)
        solution = self.likelihood.solve(engine, x, at.nugget, warp.targets if warp else self.y)
        rows = len(self.y)
        variance = self.scales.variance(solution.misfit, rows, at.ratio)
        value = solution.misfit / variance
        if self.scales.amplitude is None:  # Else a constant, which could swamp the rest.
            value += 1 / variance + (rows + 1) * math.log(variance)
        value = (value + solution.log_determinant) / 2
        if warp:
            value -= warp.log_jacobian
        return value, engine, solution, variance, warp

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """Return the value, up to a constant, and its gradient."""
        at = self.unpack(logs)
        x, speeds = self._place(at)
        value, engine, solution, variance, warp = self._evaluate(at, x)
        (both, one), by_nugget = self.likelihood.gradient(engine, x, solution, variance)

        scores = (logs - self.centre) / self.spreads
        gradient = scores / self.spreads
        if self.tune:
            p, lifted, unknown = self.layout.p, self.lifted, self.unknown
            count = len(at.weights)
            one = p * one[self.last_columns]
            gradient[:count] += p * np.bincount(self.owners, both[: len(self.owners)])
            gradient[unknown] += one[unknown] * (at.weights * at.thetas)[unknown] ** p
            gradient[lifted] += one[lifted] * (at.weights * self.least)[lifted] ** p
            lifts = count + self.groups
            np.add.at(gradient, lifts, one[lifted] * np.exp(p * logs[lifts]) / self.sizes)
        if speeds is not None:
            by_column = self.likelihood.along(x, self.layout.velocities(x, speeds))
            by_bend = at.weights**2 * np.bincount(self.owners, by_column)
            gradient[self.bends_at] += by_bend[self.bent]
        if warp:
            gradient[self.warp_at] += warp.gradient(solution.coefficients / variance)
        if self.scales.fixed_ratio() is None:
            if at.ratio >= LEAST_NUGGET:
                gradient[-1] += 2 * at.ratio * by_nugget
            if self.scales.noise:
                gradient[-1] += (solution.misfit + 1) / variance - (len(self.y) + 1)
        return value + float(np.square(scores).sum()) / 2, gradient

    def maximise(self) -> Parameters:
        """Return the mode, without its warp unless the data call for one."""
        if not len(self.centre):
            return self.unpack(self.centre)
        logs, value = self._descend()
        mode = self.unpack(logs)
        if self.span:
            plain = mode._replace(strengths=None)
            prior = float(np.square((logs - self.centre) / self.spreads).sum()) / 2
            placed, _ = self._place(plain)
            plain_value, *_ = self._evaluate(plain, placed)
            if plain_value < value - prior + _WARP_EVIDENCE:
                return plain
        return mode

    def _descend(self) -> tuple[Floats, float]:
        rows = len(self.y)
        count = len(self.least) if self.tune else 0
        low = self.centre - LARGEST_BEND
        high = self.centre + _LOG_HEADROOM
        if self.scales == (None, None):
            low[-1] = math.log(LEAST_NUGGET) / 2
        # These only save steps. The way down is quicker from weights and warps above their
        # medians, with longer strides in lifts and bends, and with a first step, which is the
        # gradient, that does not grow with the rows.
        start = self.centre.copy()
        strides = np.ones(len(self.centre))
        size = rows / 4
        start[:count] += math.log(2)
        if self.span:
            start[self.warp_at] += math.log(3)
        strides[count : self.bends_at.stop] = 2

        def rescaled(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self(steps * strides)
            return value / size, gradient * strides / size

        pace = Pace(None, _GAIN * rows / size, _PATIENCE, _MOST_STEPS)
        best = descend(rescaled, start / strides, Bounds(low / strides, high / strides), pace)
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
