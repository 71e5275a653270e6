"""Find the weights, thetas, amplitude and noise of highest posterior density."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from graphdist._axes import Kind
from graphdist.models._gaussian.kernels import Floats
from graphdist.models._gaussian.layout import Layout, Shape
from graphdist.models._gaussian.likelihood import Likelihood

#: The least noise variance, as a share of the signal's. It lets repeated points be factored.
LEAST_NUGGET = 1e-10
# A search stops once _PATIENCE steps have gained less than this much log density.
_GAIN = 0.05
_PATIENCE = 2


@dataclass(frozen=True)
class Prior:
    """Log-normal priors, each a median and the standard deviation of its logarithm."""

    #: The distance across the training data, when every variable has its median weight.
    reach: float = 1.5
    weight_spread: float = 1.5
    #: The distance that an exclusion adds to the least that the layout needs.
    lift: float = 0.3
    lift_spread: float = 1.5
    #: The noise's standard deviation over the signal's.
    noise: float = 0.1
    noise_spread: float = 2.0


PRIOR = Prior()


class Scales(NamedTuple):
    """The standard deviations of signal and noise that the user fixed, for standardised targets."""

    amplitude: float | None
    noise: float | None

    def fixed_nugget(self) -> float | None:
        if self.noise == 0:
            return LEAST_NUGGET
        if self.amplitude is None or self.noise is None:
            return None
        return max((self.noise / self.amplitude) ** 2, LEAST_NUGGET)

    def variance(self, misfit: float, rows: int, nugget: float) -> float:
        """Return the signal's variance, which is never a parameter of the search."""
        if self.amplitude is not None:
            return self.amplitude**2
        if self.noise:
            return self.noise**2 / nugget
        # One imagined row of unit variance keeps it positive when the targets are constant.
        return (misfit + 1) / (rows + 1)


class Posterior:
    """The negative log posterior, over the logarithms of weights, lifts and noise ratio.

    Variables that the training rows exclude together share one lift, as the data can tell no more:
    (weight * theta)**p = (weight * least_theta)**p + lift**p / (the size of the group).
    """

    def __init__(
        self, layout: Layout, placed: Floats, y: Floats, kernel: str, scales: Scales, tune: bool
    ) -> None:
        self.scales, self.tune = scales, tune
        self.likelihood = Likelihood(placed, y, kernel, layout.p)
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
        if scales.fixed_nugget() is None:
            medians.append(PRIOR.noise)
            spreads.append(PRIOR.noise_spread)
        self.centre, self.spreads = np.log(medians), np.array(spreads)

    def unpack(self, logs: Floats) -> tuple[Floats, Floats, float]:
        """Return the weights, thetas and nugget."""
        nugget = self.scales.fixed_nugget() or math.exp(2 * logs[-1])
        if not self.tune:
            return self.layout.weights, self.layout.thetas, nugget
        p, lifted = self.layout.p, self.lifted
        weights, thetas = np.exp(logs[: len(self.least)]), self.layout.thetas.copy()
        spare = (np.exp(logs[len(weights) + self.groups]) / weights[lifted]) ** p / self.sizes
        thetas[lifted] = (self.least[lifted] ** p + spare) ** (1 / p)
        return weights, thetas, nugget

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """Return the value, up to a constant, and its gradient."""
        weights, thetas, nugget = self.unpack(logs)
        engine = self.layout.engine(weights, thetas)
        solution = self.likelihood.solve(engine, nugget)
        rows = len(solution.coefficients)
        variance = self.scales.variance(solution.misfit, rows, nugget)
        surprise = (solution.misfit + 1) / variance
        value = (surprise + (rows + 1) * math.log(variance) + solution.log_determinant) / 2
        (both, one), by_nugget = self.likelihood.gradient(engine, solution, variance)

        scores = (logs - self.centre) / self.spreads
        gradient = scores / self.spreads
        if self.tune:
            p, lifted, count = self.layout.p, self.lifted, len(weights)
            one = p * one[self.last_columns[lifted]]
            gradient[:count] += p * np.bincount(self.owners, both[: len(self.owners)])
            gradient[lifted] += one * (weights * self.least)[lifted] ** p
            lifts = count + self.groups
            np.add.at(gradient, lifts, one * np.exp(p * logs[lifts]) / self.sizes)
        if self.scales.fixed_nugget() is None:
            gradient[-1] += 2 * nugget * by_nugget
            if self.scales.noise:
                gradient[-1] += surprise - (rows + 1)
        return value + float(np.square(scores).sum()) / 2, gradient

    def maximise(self) -> tuple[Floats, Floats, float]:
        """Return the weights, thetas and nugget at the mode."""
        if not len(self.centre):
            return self.unpack(self.centre)
        low, high = self.centre - 12, self.centre + 9
        if self.scales.fixed_nugget() is None:
            low[-1] = math.log(LEAST_NUGGET) / 2
        # L-BFGS-B first steps by the gradient, which grows with the rows; this makes it modest.
        rows = len(self.likelihood.y)
        values: list[float] = []

        def per_row(logs: Floats) -> tuple[float, Floats]:
            value, gradient = self(logs)
            return value * 4 / rows, gradient * 4 / rows

        def stop_when_flat(intermediate_result: OptimizeResult) -> None:
            values.append(intermediate_result.fun * rows / 4)
            if len(values) > _PATIENCE and values[-1 - _PATIENCE] - values[-1] < _GAIN:
                raise StopIteration

        result = minimize(
            per_row,
            self.centre,
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([low, high]),
            callback=stop_when_flat,
            options={"maxfun": 200, "maxcor": 30},
        )
        return self.unpack(result.x)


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
