"""Choose the next runs: designs of experiments, and Bayesian optimisation."""

from graphdist._runtime.extras import needs_extra

with needs_extra("models"):
    from graphdist.optimize.designs import SpaceUsedUpError, design

__all__ = ["SpaceUsedUpError", "design"]
