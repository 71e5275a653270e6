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

#: Those of scikit-learn's checks that a model which learns from its rows cannot pass, and why.
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A heavy row is not several rows: copies take up places among the K nearest, and predict "
        "each other when parameters are tuned."
    ),
}
