"""Correlation as a function of distance, and its slope."""

import math
from typing import NamedTuple

from graphdist._kernels import loops
from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import brief, suggestion


class _Curve(NamedTuple):
    """The struct of _engine/native/correlations.pxi, which says what each field is."""

    rate: float = 0
    square_rate: float = 0
    linear: float = 0
    quadratic: float = 0
    slope: float = 0


_CURVES = {
    "exponential": _Curve(rate=1),
    "matern32": _Curve(rate=math.sqrt(3), linear=1),
    "matern52": _Curve(rate=math.sqrt(5), linear=1, quadratic=1 / 3, slope=1),
    "gaussian": _Curve(square_rate=0.5),
}
_SLOPE_FACTORS = {"exponential": -1.0, "matern32": -1.5, "matern52": -5 / 6, "gaussian": -0.5}


def check_kernel(kernel: object, p: float) -> None:
    """Refuse a kernel that is unknown, or not positive semi-definite under this norm."""
    if not isinstance(kernel, str) or kernel not in _CURVES:
        choices = ", ".join(map(repr, _CURVES))
        hint = suggestion(kernel, _CURVES)
        raise ValueError(f"kernel must be one of {choices}, not {brief(kernel)}.{hint}")
    if p != 2 and (p, kernel) != (1, "exponential"):
        raise ValueError(
            f"The {kernel!r} kernel is not a valid covariance for a distance with p={p:g}. "
            "Use p=2 with any kernel, or p=1 with kernel='exponential'."
        )


def correlate(kernel: str, r: Floats) -> None:
    """Overwrite distances with their correlations."""
    loops().correlate(_CURVES[kernel]._asdict(), r)


def correlate_with_slope(kernel: str, p: float, r: Floats, out: Floats, at: int) -> float:
    """Write the correlations into out[at:, at:], and overwrite r with their slopes in r**p.

    The slopes lack a constant factor, which is returned.
    """
    per_distance = kernel == "exponential" and p == 2
    loops().correlate_with_slope(_CURVES[kernel]._asdict(), per_distance, r, out, at)
    return -0.5 if per_distance else _SLOPE_FACTORS[kernel]
