"""How well each law fits an outcome, as -2 log density in the outcome's own units."""

import math

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.interactions.criteria import least_spread, tolerant_deviance
from graphdist.interactions.likelihoods import Counts, Fit, Likelihood, LogNormal
from graphdist.interactions.solvers import least_squares

SHIFTS = np.array([0.03, 0.1, 0.3, 1, 3])  # of skewed noise from its floor, in medians
REFITS = 8


def density_deviance(law: Likelihood, fit: Fit, *, tolerant: bool = True) -> float:
    """Return a fit's deviance. If ``tolerant``, the noise of least squares may be heavy-tailed."""
    if isinstance(law, Counts):
        deviance = fit.deviance
    elif tolerant:
        deviance = tolerant_deviance(fit.residual, least_spread(fit.residual))
    else:
        deviance = float(normal_deviance(fit.residual))
    return deviance + change_of_scale(law)


def change_of_scale(law: Likelihood) -> float:
    """Return what turns a deviance on a law's own scale into one in the outcome's units."""
    if isinstance(law, Counts):
        return 2 * len(law.y) * math.log(law.unit)
    return 2 * float(law.y.sum()) if isinstance(law, LogNormal) else 0.0


def normal_deviance(noise: Floats) -> Floats:
    """Return the deviance of normal noise, along the first axis."""
    variance = np.maximum(noise.var(axis=0), np.finfo(np.float64).tiny)
    deviance: Floats = len(noise) * (np.log(2 * math.pi * variance) + 1)
    return deviance


def skewed_deviance(residual: Floats, columns: Floats) -> float:
    """Return the deviance if the noise that is added to some columns is a shifted log-normal.

    The errors of least squares blur the sharp floor of such noise, so the columns are refitted.
    """
    deviance, heights = _shifted(residual)
    length = 1.0
    for _ in range(REFITS if math.isfinite(deviance) else 0):
        # A step of Fisher's scoring: the samples nearest to the floor tell the most.
        logs = np.log(heights)
        variance = float(logs.var())
        pulls = (logs - logs.mean() + variance) / (1 + variance)
        step, _ = least_squares(columns / heights[:, None], pulls)
        moved = residual - length * (columns @ step)
        lower, moved_heights = _shifted(moved)
        if lower < deviance:
            residual, deviance, heights = moved, lower, moved_heights
        else:
            length /= 2
    return deviance


def _shifted(residual: Floats) -> tuple[float, Floats]:
    """Return the deviance with the best floor, and each residual's height above that floor."""
    heights = residual - residual.min()
    typical = float(np.median(heights))
    if typical == 0:
        return math.inf, heights
    shifted = heights[:, None] + typical * SHIFTS
    logs = np.log(shifted)
    deviances = normal_deviance(logs) + 2 * logs.sum(axis=0)
    best = int(deviances.argmin())
    return float(deviances[best]), shifted[:, best]
