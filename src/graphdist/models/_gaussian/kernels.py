"""Correlation as a function of distance, and its slope."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Each kernel's exponent is this multiple of the distance, or the square of that for "gaussian".
RATES = {
    "exponential": 1.0,
    "matern32": math.sqrt(3),
    "matern52": math.sqrt(5),
    "gaussian": math.sqrt(0.5),
}
# Correlations stop falling here, far below rounding: subnormal numbers would slow LAPACK down.
_LARGEST_EXPONENT = 100.0


def check_kernel(kernel: object, p: float) -> None:
    """Refuse a kernel that is unknown, or not positive semi-definite under this norm."""
    if not isinstance(kernel, str) or kernel not in RATES:
        raise ValueError(
            f"kernel must be one of {', '.join(map(repr, RATES))}, not {kernel!r:.80}."
        )
    if p != 2 and (p, kernel) != (1, "exponential"):
        raise ValueError(
            f"The {kernel!r} kernel is not a valid covariance for a distance with p={p:g}. "
            "Use p=2 with any kernel, or p=1 with kernel='exponential'."
        )


def correlate_with_slope(kernel: str, p: float, r: Floats, out: Floats) -> float:
    """Write the correlations into out, and overwrite r with their slopes in r**p.

    The slopes lack a constant factor, which is returned, to save a pass over them.
    """
    decay = correlate(kernel, r, out)
    if kernel == "matern52":
        r += 1
        r *= decay
        return -5 / 6
    if kernel == "exponential" and p == 2:
        # At r = 0 every term is 0 too, and so is the gradient.
        np.divide(decay, r, out=r, where=r > 0)
        return -0.5
    r[...] = decay
    return {"exponential": -1.0, "matern32": -1.5, "gaussian": -0.5}[kernel]


def correlate(kernel: str, r: Floats, out: Floats) -> Floats:
    """Write the correlations at distances r, leave the exponent in r, and return exp(-exponent)."""
    r *= RATES[kernel]
    if kernel == "gaussian":
        r *= r
    np.minimum(r, _LARGEST_EXPONENT, out=r)
    decay = np.negative(r)
    np.exp(decay, out=decay)
    if kernel == "matern52":
        np.multiply(r * (r * (1 / 3) + 1) + 1, decay, out=out)
    elif kernel == "matern32":
        np.multiply(r + 1, decay, out=out)
    else:
        out[...] = decay
    return decay
