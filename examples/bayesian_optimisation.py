"""Bayesian optimisation of a conditional search space.

Run: python examples/bayesian_optimisation.py      (needs the models extra)
"""

import math

import graphdist as gd
from graphdist.optimize import minimize

SPACE = gd.Domain(
    [
        gd.Categorical("optimizer", ["sgd", "adam"]),
        gd.Real("rate", 1e-5, 1, log=True),
        gd.Real("momentum", 0, 1, when="optimizer == 'sgd'"),
        gd.Integer("layers", 1, 3),
        *(gd.Integer(f"units{i}", 8, 128, when=f"layers >= {i}") for i in (1, 2, 3)),
    ]
)


def loss(run):
    """A made-up, instant stand-in for training a network. Its least value is 0."""
    if run["rate"] > 0.3:
        return None  # The training diverged.
    fit = (math.log10(run["rate"]) + 2) ** 2 / 4 + (run.get("momentum", 0.4) - 0.8) ** 2
    return fit + (run["units1"] / 96 - 1) ** 2 + (run.get("units2", 32) / 64 - 1) ** 2


if __name__ == "__main__":
    print(minimize(loss, SPACE, budget=50, seed=0))
