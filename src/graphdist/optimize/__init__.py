"""Choose the next runs: designs of experiments, and Bayesian optimisation."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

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
    "OptunaSampler",
    "Prediction",
    "Result",
    "SpaceUsedUpError",
    "design",
    "minimize",
]
if find_spec("optuna") is None:  # Or `import *` would fail.
    __all__.remove("OptunaSampler")

if TYPE_CHECKING:
    from graphdist.optimize.optuna_sampler import OptunaSampler
else:

    def __getattr__(name: str) -> object:
        if name != "OptunaSampler":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # On first use, since nothing else here needs Optuna.
        from graphdist.optimize.optuna_sampler import OptunaSampler

        return OptunaSampler
