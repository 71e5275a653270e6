"""Find the weights, thetas, amplitude, noise and warp of highest posterior density."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from graphdist._engine.axes import Kind
from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats
from graphdist.models._gaussian.bending import LARGEST_BEND, bend
from graphdist.models._gaussian.layout import Layout, Shape
from graphdist.models._gaussian.likelihood import Likelihood, Solution
from graphdist.models._gaussian.warping import Warp

#: The least noise variance, as a share of the signal's. It lets repeated points be factored.
LEAST_NUGGET = 1e-10
# A search stops once _PATIENCE steps have gained less than this much log density per row.
_GAIN = 0.005
_PATIENCE = 2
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
        self.y, self.scales, self.tune, self.span = y, scales, tune, span
        self.likelihood = Likelihood(len(y), kernel, layout.p)
        self.scaled = layout.scale(coordinates)
        self.straight = placed = layout.place(self.scaled)
        widths = np.array([len(part.axes) for part in layout.parts], dtype=np.intp)
        self.owners = np.repeat(np.arange(len(widths)), widths)
        self.last_columns = np.cumsum(widths) - 1
        excluded = np.isnan(placed[:, self.last_columns]).T
        patterns = [mask.tobytes() if mask.any() else None for mask in excluded]
        self.layout = layout.regrouped(patterns)

        self.least = np.array([part.least_theta for part in layout.parts])
        varies = excluded.any(axis=1) & ~excluded.all(axis=1)
        self.lifted = np.flatnonzero(varies & np.isfinite(layout.thetas))
        numbers: dict[bytes | None, int] = {}
        self.groups = np.array(
            [numbers.setdefault(patterns[i], len(numbers)) for i in self.lifted], dtype=np.intp
        )
        self.sizes = np.bincount(self.groups)[self.groups]

        medians, spreads = [], []
        if tune:
            included = max(float((~excluded).sum()) / len(y), 1.0)
            medians += list(PRIOR.reach / included ** (1 / layout.p) / _extents(layout, placed))
            medians += [PRIOR.lift] * len(numbers)
            spreads += [PRIOR.weight_spread] * len(widths) + [PRIOR.lift_spread] * len(numbers)
        self.bent = np.flatnonzero([bent and part.bendable for part in layout.parts])
        self.bends_at = slice(len(medians), len(medians) + len(self.bent))
        medians += [1.0] * len(self.bent)
        spreads += [PRIOR.bend_spread] * len(self.bent)
        self.warp_at = slice(len(medians), len(medians) + 2)
        if span:
            medians += [PRIOR.warp] * 2
            spreads += [PRIOR.warp_spread] * 2
        if scales.fixed_ratio() is None:
            # With one scale given, the prior is on the other, in the targets' standard deviations.
            medians.append(scales.noise or PRIOR.noise / (scales.amplitude or 1))
            spreads.append(PRIOR.noise_spread)
        self.centre, self.spreads = np.log(medians), np.array(spreads)

    def unpack(self, logs: Floats) -> Parameters:
        """Return the parameters that some logarithms stand for."""
        if (ratio := self.scales.fixed_ratio()) is None:
            ratio = math.exp(2 * logs[-1])
        strengths = np.exp(logs[self.warp_at]) if self.span else None
        weights, thetas = self.layout.weights, self.layout.thetas.copy()
        if self.tune:
            p, lifted = self.layout.p, self.lifted
            weights = np.exp(logs[: len(weights)])
            spare = (np.exp(logs[len(weights) + self.groups]) / weights[lifted]) ** p / self.sizes
            thetas[lifted] = (self.least[lifted] ** p + spare) ** (1 / p)
        bends = np.zeros(len(weights))
        bends[self.bent] = logs[self.bends_at]
        return Parameters(weights, thetas, bends, ratio, strengths)

    def _place(self, at: Parameters) -> tuple[Floats, Floats | None]:
        if not len(self.bent):
            return self.straight, None
        values, speeds = bend(self.scaled, at.bends)
        return self.layout.place(values), speeds

    def _evaluate(
        self, at: Parameters, x: Floats
    ) -> tuple[float, Engine, Solution, float, Warp | None]:
        """Return the likelihood's share of the value, and what its gradient needs."""
        engine = self.layout.engine(at.weights, at.thetas)
        warp = (
            Warp(self.y, self.span, at.strengths)
            if self.span and at.strengths is not None
            else None
        )
        solution = self.likelihood.solve(engine, x, at.nugget, warp.targets if warp else self.y)
        rows = len(self.y)
        variance = self.scales.variance(solution.misfit, rows, at.ratio)
        value = solution.misfit / variance
        if self.scales.amplitude is None:  # Else a constant, which could swamp the rest.
            value += 1 / variance + (rows + 1) * math.log(variance)
        value = (value + solution.log_determinant) / 2 - (warp.log_jacobian if warp else 0)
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
            p, lifted, count = self.layout.p, self.lifted, len(at.weights)
            one = p * one[self.last_columns[lifted]]
            gradient[:count] += p * np.bincount(self.owners, both[: len(self.owners)])
            gradient[lifted] += one * (at.weights * self.least)[lifted] ** p
            lifts = count + self.groups
            np.add.at(gradient, lifts, one * np.exp(p * logs[lifts]) / self.sizes)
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
            value -= float(np.square((logs - self.centre) / self.spreads).sum()) / 2
            if self._evaluate(plain, self._place(plain)[0])[0] < value + _WARP_EVIDENCE:
                return plain
        return mode

    def _descend(self) -> tuple[Floats, float]:
        rows, count = len(self.y), len(self.least) * self.tune
        low, high = self.centre - LARGEST_BEND, self.centre + 9
        if self.scales == (None, None):
            low[-1] = math.log(LEAST_NUGGET) / 2
        # These only save steps. The way down is quicker from weights and warps above their
        # medians, with longer strides in lifts and bends, and with a first step, which is the
        # gradient, that does not grow with the rows.
        start, strides, size = self.centre.copy(), np.ones(len(self.centre)), rows / 4
        start[:count] += math.log(2)
        if self.span:
            start[self.warp_at] += math.log(3)
        strides[count : self.bends_at.stop] = 2
        values: list[float] = []

        def rescaled(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self(steps * strides)
            return value / size, gradient * strides / size

        def stop_when_flat(intermediate_result: OptimizeResult) -> None:
            values.append(intermediate_result.fun * size)
            if len(values) > _PATIENCE and values[-1 - _PATIENCE] - values[-1] < _GAIN * rows:
                raise StopIteration

        result = minimize(
            rescaled,
            start / strides,
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([low / strides, high / strides]),
            callback=stop_when_flat,
            options={"maxfun": 200, "maxcor": 30},
        )
        return result.x * strides, result.fun * size


def _extents(layout: Layout, placed: Floats) -> Floats:
    """Return how far each variable's values reach: bounds may be loose, or infinite."""
    ranges = np.fmax.reduce(placed) - np.fmin.reduce(placed)
    extents, at = [], 0
    for part in layout.parts:
        # An arc runs along its second column.
        extent = ranges[at + (part.shape is Shape.ARC)]
        extents.append(extent if part.source.kind == Kind.NUMBER and extent > 1e-100 else 1.0)
        at += len(part.axes)
    return np.array(extents)
