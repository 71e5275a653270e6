"""Twenty steps among 1000 x 500 products of 500 samples, against scikit-learn's explicit design.

The explicit design takes 2 GB. The peers are not charged for building, scaling or checking it.
graphdist ranks this many candidates in single precision, so they run in both precisions. Stepwise
runs until it holds twenty terms, which with its pruning takes more than twenty moves.
"""

from functools import partial

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import lars_path, orthogonal_mp

from graphdist.interactions import interaction_path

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
