"""Choose the next runs: designs of experiments, and Bayesian optimisation."""

from graphdist._runtime.extras import needs_extra

with needs_extra("models"):
    from graphdist.optimize.designs import SpaceUsedUpError, design
    from graphdist.optimize.minimization import minimize
    from graphdist.optimize.optimizer import Optimizer, OptimizeWarning
    from graphdist.optimize.prediction import Prediction
    from graphdist.optimize.result import Result

__all__ = [
    "OptimizeWarning",
    "Optimizer",
    "Prediction",
    "Result",
    "SpaceUsedUpError",
    "design",
    "minimize",
]
