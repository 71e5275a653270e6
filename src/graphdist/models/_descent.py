"""Minimise a smooth loss by L-BFGS, and stop once it has learned what there is to learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from graphdist._runtime.arrays import Floats

#: Returns a value and its gradient.
Loss = Callable[[Floats], tuple[float, Floats]]

# Where irrelevant variables hide the one that matters, a search starts on a plateau and its first
# steps gain next to nothing. So a gain is small only beside what the search has gained in all.
_SMALL_SHARE = 0.02
# A slope below this is rounding, which has no direction to follow.
_LEVEL = 1e-10


class Pace(NamedTuple):
    """How a search starts and ends. Losses are logarithms, so a gain is a ratio and has no unit."""

    #: The length of the first step, however gentle the slope. None: the slope itself.
    first_step: float | None
    #: The search may end once `patience` steps together have gained less than `least_gain`.
    least_gain: float
    patience: int
    most_steps: int
    #: The search goes on from an earlier one, which has left the plateau behind.
    resumed: bool = False


class Visit(NamedTuple):
    """A point of the search, and the loss there."""

    point: Floats
    value: float


def descend(loss: Loss, start: Floats, bounds: Bounds, pace: Pace) -> Visit:
    """Return the lowest point that a search from `start` visits."""
    start_value, start_gradient = loss(start)
    best = Visit(start, start_value)
    slope = float(np.linalg.norm(start_gradient))
    if not slope > _LEVEL:
        return best
    # Within bounds, L-BFGS-B's first step is the gradient, so scaling the loss sets its length.
    scale = 1.0 if pace.first_step is None else pace.first_step / slope
    values = [start_value]

    def scaled_loss(point: Floats) -> tuple[float, Floats]:
        nonlocal best
        if np.array_equal(point, start):
            return start_value * scale, start_gradient * scale
        value, gradient = loss(point)
        # After a line search that runs out of tries, SciPy forgets what the tries found.
        if value < best.value:
            best = Visit(point.copy(), value)
        return value * scale, gradient * scale

    def stop_when_flat(intermediate_result: OptimizeResult) -> None:
        values.append(intermediate_result.fun / scale)
        if len(values) <= pace.patience:
            return
        recent_gain = values[-1 - pace.patience] - values[-1]
        whole_gain = start_value - values[-1]
        has_left_plateau = pace.resumed or recent_gain < _SMALL_SHARE * whole_gain
        if has_left_plateau and recent_gain < pace.least_gain:
            raise StopIteration

    # SciPy's own tests of the value and of the gradient depend on their scale.
    options = {"ftol": 0, "gtol": 0, "maxiter": pace.most_steps, "maxcor": 30, "maxls": 8}
    minimize(
        scaled_loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=stop_when_flat,
        options=options,
    )
    return best
