"""scikit-learn estimators on the graph-structured distance, which tune their own metric."""

from graphdist._runtime.extras import needs_extra

with needs_extra("models"):
    from graphdist.models._base import Tuner
    from graphdist.models.covariance import Covariance
    from graphdist.models.gaussian_classifier import GaussianProcessClassifier
    from graphdist.models.gaussian_process import GaussianProcessRegressor
    from graphdist.models.importance import importances
    from graphdist.models.loading import load
    from graphdist.models.neighbors import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor
    from graphdist.models.subproblems import PerSubproblem
    from graphdist.models.transformer import KNeighborsTransformer
    from graphdist.models.tuning import MADS

__all__ = [
    "MADS",
    "Covariance",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "IDWRegressor",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "PerSubproblem",
    "Tuner",
    "importances",
    "load",
]
