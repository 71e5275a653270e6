"""Columns that let the effect of one number bend, and the choice of how much it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.interactions.criteria import log_p_value
from graphdist.interactions.inputs import Standardizer
from graphdist.interactions.likelihoods import Fit, Likelihood

#: The first columns of a `Spline` make a parabola, then a cubic, then the whole spline.
WIDTHS = 1, 2, 4


@dataclass(frozen=True, eq=False)
class Spline:
    """A cubic spline with knots at the terciles, less its straight line. It is flat outside."""

    standardizer: Standardizer
    #: The least value, the terciles and the greatest value, standardised.
    knots: Floats
    line: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        standardizer = Standardizer.of(values[:, None])
        scaled = standardizer(values)
        knots = np.quantile(scaled, [0, 1 / 3, 2 / 3, 1])
        line, curves = _line_and_curves(scaled, knots)
        return cls(standardizer, knots, line.T @ curves / len(values))

    def __call__(self, values: Floats) -> Floats:
        scaled = np.clip(self.standardizer(values), self.knots[0], self.knots[-1])
        line, curves = _line_and_curves(scaled, self.knots)
        bends: Floats = curves - line @ self.line
        # Of a number with two values, only rounding is left.
        return bends * (np.abs(bends) > 1e-9)


def _line_and_curves(scaled: Floats, knots: Floats) -> tuple[Floats, Floats]:
    below = np.maximum(knots[1] - scaled, 0)
    above = np.maximum(scaled - knots[2], 0)
    line = np.column_stack([np.ones(len(scaled)), scaled])
    return line, np.column_stack([scaled**2, scaled**3, below**3, above**3])


def needed_bend(
    likelihood: Likelihood, straight: Fit, bends: Sequence[Floats], level: float
) -> int | None:
    """Return which block of columns best improves a fit beyond chance, if any does."""
    n = len(likelihood.y)
    chosen, best_net_gain = None, 0.0
    for number, bend in enumerate(bends):
        width = bend.shape[1]
        if straight.spent + 2 * width >= n or not bend.any():
            continue
        bent = likelihood.extend(straight, bend)
        gain = (straight.deviance - bent.deviance) / likelihood.dispersion(straight)
        is_real = log_p_value(gain, width, n, straight.spent) < math.log(level)
        if is_real and gain - 2 * width > best_net_gain:
            chosen, best_net_gain = number, gain - 2 * width
    return chosen


def bends_of(values: Floats) -> list[Floats]:
    """Return ever more flexible blocks of columns for `needed_bend`."""
    columns = Spline.of(values)(values)
    return [columns[:, :width] for width in WIDTHS]
