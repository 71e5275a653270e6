"""Twenty steps among 1000 x 500 products of 500 samples, against scikit-learn's explicit design.

The explicit design takes 2 GB. The peers are not charged for building, scaling or checking it.
graphdist ranks this many candidates in single precision, so they run in both precisions. Stepwise
runs until it holds twenty terms, which with its pruning takes more than twenty moves.

The classifier's whole search is set against one sparse logistic fit to the same candidates, at a
penalty that keeps about the true terms. `significance` is set against SciPy's permutation test of
the largest score, which is one product with the ready design in single precision.
"""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, lars_path, orthogonal_mp

from graphdist.interactions import Hierarchy, InteractionClassifier, interaction_path, significance

N, LEFT, RIGHT, STEPS = 500, 1000, 500, 20


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(N, LEFT)), rng.normal(size=(N, RIGHT))
    y = (left[:, :10] * right[:, :10]).sum(axis=1) + rng.normal(size=N)
    return left, right, y - y.mean()


@pytest.fixture(scope="module")
def design(problem):
    left, right, _ = problem
    columns = np.empty((LEFT, RIGHT, N))
    for block, factor in zip(columns, left.T, strict=True):
        np.multiply(right.T, factor, out=block)
        block -= block.mean(axis=1, keepdims=True)
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return columns.reshape(-1, N).T  # Fortran order, which both peers use without a copy.


def lars(design, y):
    return lars_path(design, y, method="lasso", max_iter=STEPS, return_path=False, copy_X=False)[2]


def omp(design, y):
    with config_context(assume_finite=True):
        return orthogonal_mp(design, y, n_nonzero_coefs=STEPS, copy_X=False)


@pytest.mark.parametrize("contender", ["graphdist", "float64", "float32"])
@pytest.mark.parametrize("solver", ["stepwise", "lasso", "omp"])
def test_twenty_steps(race, problem, request, solver, contender):
    job = f"interactions: {solver}, {STEPS} steps among {LEFT} x {RIGHT}"
    if contender == "graphdist":
        call = partial(interaction_path, *problem, solver=solver, max_terms=STEPS)
        assert len(race(job, "graphdist", call)[-1].terms) == STEPS
    else:
        # Spared their 2 GB copy, the peers swap columns, which renumbers terms but adds no work.
        name, peer = ("orthogonal_mp", omp) if solver == "omp" else ("lars_path", lars)
        columns = request.getfixturevalue("design").astype(contender, copy=False)
        coef = race(
            job, f"{name} {contender}", partial(peer, columns, problem[2].astype(contender))
        )
        assert np.count_nonzero(coef) == STEPS


@pytest.fixture(scope="module")
def study():
    """Two views of 300 and 100 variables in groups of ten, and the products of all their groups."""
    rng = np.random.default_rng(0)
    views, trees, features = [], [], []
    for n_groups in (30, 10):
        factors = rng.normal(size=(600, n_groups)).repeat(10, axis=1)
        view = stats.zscore(factors + rng.normal(size=factors.shape))
        views.append(view)
        trees.append(Hierarchy.from_labels([np.arange(10 * n_groups) // 10]))
        means = view.reshape(600, n_groups, 10).mean(axis=2)
        features.append(np.column_stack([means, view, view.mean(axis=1)]))
    g, m = features
    y = rng.random(600) < expit(2.5 * (g[:, 0] * m[:, 0] - g[:, 1] * m[:, 1]))
    products = stats.zscore((g[:, :, None] * m[:, None]).reshape(600, -1))
    return tuple(views), trees, y, products


@pytest.mark.parametrize("contender", ["graphdist", "liblinear"])
def test_the_classifier(race, study, contender):
    views, trees, y, products = study
    job = "interactions: classifier, 600 rows of 300 x 100"
    if contender == "graphdist":
        model = race(job, contender, partial(InteractionClassifier(*trees).fit, views, y))
        assert len(model.interactions_) == 2
    else:
        peer = LogisticRegression(C=0.02, l1_ratio=1, solver="liblinear", tol=1e-2)
        with config_context(assume_finite=True):
            model = race(job, contender, partial(peer.fit, products, y))
        assert 2 <= np.count_nonzero(model.coef_) <= 20


@pytest.mark.parametrize("contender", ["graphdist", "permutation_test"])
@pytest.mark.parametrize("findings", ["clear", "doubtful"])
def test_significance(race, study, findings, contender):
    views, trees, y, products = study
    job = f"interactions: significance of {findings} findings, 999 resamples"
    if findings == "doubtful":
        y = np.random.default_rng(1).permutation(y)
    if contender == "graphdist":
        model = InteractionClassifier(*trees, criterion="bic", robust=False, max_terms=2)
        p_values = race(job, contender, partial(significance, model.fit(views, y), views, y))
        assert (p_values.max() < 0.001) == (findings == "clear")
    else:
        design = products.astype(np.float32)

        def largest_score(residuals, axis):
            return np.abs(residuals @ design).max(axis=-1)

        residual = (y - y.mean()).astype(np.float32)
        options = {"permutation_type": "pairings", "alternative": "greater", "n_resamples": 999}
        race(job, contender, partial(stats.permutation_test, [residual], largest_score, **options))
