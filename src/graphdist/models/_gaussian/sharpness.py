"""Reconcile the chances of several classes, each of which was set against all the others.

No latent function knows that only one class can hold. Each leaves its own class a small chance far
from its rows, and with many classes those add up: 60 that are told apart 97% of the time would
leave the right one 45%. So all chances are raised to one power, which leave-one-out chooses.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from graphdist._runtime.arrays import Floats, Indices

# The power's logarithm has a normal prior about 0, with this deviation, and these bounds.
_SPREAD = 0.5
_BOUNDS = (-2.0, 2.0)


def best_power(log_chances: Floats, codes: Indices, weights: Floats) -> float:
    """Return the power with the least log loss, from each left-out row's chances and class."""
    rows = np.arange(len(codes))
    weights = weights / weights.mean()

    def cost(log_power: float) -> float:
        logs = log_softmax(math.exp(log_power) * log_chances, axis=1)
        log_loss = -np.sum(weights * logs[rows, codes])
        return float(log_loss + (log_power / _SPREAD) ** 2 / 2)

    return math.exp(minimize_scalar(cost, bounds=_BOUNDS, method="bounded").x)
