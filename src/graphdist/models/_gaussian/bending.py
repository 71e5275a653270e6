"""Bend a variable's scale: u becomes log(1 + (exp(b) - 1) * u) / b, for u from 0 to 1.

A bend b > 0 is the logarithmic scale of a variable whose bounds have the ratio exp(b), a negative
one is its mirror image, and 0 is straight. The bounds stay put, so the diameter does too.
"""

import numpy as np

from graphdist._runtime.arrays import Floats

LARGEST_BEND = 12.0
_STRAIGHT = 1e-8


def bend(scaled: Floats, bends: Floats) -> tuple[Floats, Floats]:
    """Return rows of values, each under its own bend, and their derivatives in it."""
    inside = np.nan_to_num(scaled).clip(0, 1)
    bent = scaled.copy()
    speeds = inside * (1 - inside) / 2  # The limit as the bend goes to 0.
    rows = np.abs(bends) > _STRAIGHT
    b = bends[rows, None]
    u = inside[rows]
    growth = np.expm1(b) * u
    curve = np.log1p(growth) / b
    bent[rows] += curve - u  # Nothing is added past the bounds, where the scale goes on straight.
    speeds[rows] = ((growth + u) / (1 + growth) - curve) / b
    return bent, speeds
