"""One regressor of each kind, for the tests that all of them must pass."""

from graphdist.models import (
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsRegressor,
    PerSubproblem,
)

REGRESSORS = [
    IDWRegressor(),
    KNeighborsRegressor(),
    GaussianProcessRegressor(),
    PerSubproblem(IDWRegressor()),
]
