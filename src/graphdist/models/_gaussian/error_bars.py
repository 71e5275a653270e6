"""Widen a fitted process's own variances to those of its errors at new rows.

Its own are too small for three reasons. The parameters were fitted to the very rows that set the
amplitude. A warp promises tiny errors wherever the mean is near a crowded end, although the mean
may be wrong. And a search crowds its rows around good values, so their spread says little about
places where no row is.
"""

from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.models._gaussian.conditioning import Conditioned
from graphdist.models._gaussian.tuning import Scales
from graphdist.models._gaussian.warping import Warp
from graphdist.models._learning.sampling import sample_rows

_CHECKED_ROWS = 1_000
# Shares of the mean squared error that no warp can shrink: one grows away from the rows seen, and
# one remains at a row that is repeated.
_UNWARPED_SIGNAL = 0.05
_UNWARPED_NOISE = 0.02
# Far from all rows, a 95% interval reaches this quantile of the lone rows' targets, and a bit more.
_REACHED_QUANTILE = 0.975
_REACH = 1.05 / 1.96


class ErrorBars(NamedTuple):
    """The variances of a new measurement, where the process leaves a share u unexplained.

    The warped target has ``signal * u + noise``. After the warp is undone, an independent error
    adds ``plain_signal * u + plain_noise``.
    """

    signal: float
    noise: float
    plain_signal: float = 0.0
    plain_noise: float = 0.0


def moments(warp: Warp | None, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the variance of a target, from those of the warped one."""
    if warp is None:
        return means, variances
    means, deviations = warp.moments(means, np.sqrt(variances))
    return means, np.square(deviations)


def calibrate(
    process: Conditioned,
    fitted: ErrorBars,
    warp: Warp | None,
    targets: Floats,
    optimism: float,
    given: Scales,
) -> ErrorBars:
    """Return the error bars for a fit to some targets. A scale that the user gave is kept."""
    noise = fitted.noise * optimism if given.noise is None else fitted.noise
    if given.amplitude is not None:
        return ErrorBars(fitted.signal, noise)
    signal = fitted.signal * optimism

    rows = sample_rows(len(process), _CHECKED_ROWS) if len(process) > _CHECKED_ROWS else None
    means, unexplained = process.leave_one_out(rows)
    nuggets = process.nuggets
    if rows is not None:
        targets, nuggets = targets[rows], nuggets[rows]
    means, _ = moments(warp, means, fitted.signal * (unexplained + nuggets))
    error = optimism * float(np.average(np.square(targets - means), weights=1 / nuggets))
    ratio = fitted.noise / fitted.signal
    plain_signal = _UNWARPED_SIGNAL * error / (float(unexplained.mean()) + ratio)
    plain_noise = plain_signal * ratio + _UNWARPED_NOISE * error if given.noise is None else 0.0

    [far_mean], [far_variance] = moments(warp, np.zeros(1), np.array([signal + noise]))
    loneliness = (unexplained + ratio / len(process)) / nuggets
    reach = _quantile(np.abs(targets - far_mean), loneliness, _REACHED_QUANTILE)
    plain_signal = max(plain_signal, float((_REACH * reach) ** 2 - far_variance - plain_noise))
    return ErrorBars(signal, noise, plain_signal, plain_noise)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, share * totals[-1])]])
