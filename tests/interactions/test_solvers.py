"""The solvers against scikit-learn and plain least squares on the explicit design."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import lars_path, orthogonal_mp

from graphdist.interactions import active_set, interaction_path

SOLVERS = ["stepwise", "omp", "lasso"]


def problem(seed, n=40, a=7, b=6):
    """Correlated columns, so that paths drop terms."""
    rng = np.random.default_rng(seed)
    left = rng.normal(size=(n, a)) + 1.5 * rng.normal(size=(n, 1))
    right = rng.normal(size=(n, b)) + 1.5 * rng.normal(size=(n, 1))
    y = (left[:, :4] * right[:, :4]) @ [2, -2, 1, -1] + rng.normal(size=n) + 3
    return left, right, y


def explicit(left, right, y, covariates=None):
    fixed = np.column_stack([np.ones(len(y))] + ([] if covariates is None else [covariates]))
    both = np.column_stack([(left[:, :, None] * right[:, None]).reshape(len(y), -1), y])
    both -= fixed @ np.linalg.lstsq(fixed, both, rcond=None)[0]
    norms = np.linalg.norm(both[:, :-1], axis=0)
    return both[:, :-1] / norms, both[:, -1], norms


def dense(terms, coef, norms):
    out = np.zeros(len(norms))
    out[list(terms)] = coef
    return out * norms


def rss(design, y, terms):
    columns = design[:, list(terms)]
    return np.sum((y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]) ** 2)


@pytest.mark.parametrize("seed", range(6))
def test_omp_equals_scikit_learn(seed):
    data = problem(seed)
    covariates = data[0][:, :2] if seed % 2 else None
    design, y, norms = explicit(*data, covariates)
    path = interaction_path(*data, solver="omp", max_terms=15, covariates=covariates)
    expected = orthogonal_mp(design, y, n_nonzero_coefs=15, return_path=True)
    assert_allclose([dense(s.terms, s.coef, norms) for s in path[1:]], expected.T, atol=1e-8)


def test_lasso_path_equals_scikit_learn_through_drops():
    drops = 0
    for seed in range(12):
        data = problem(seed)
        covariates = data[0][:, :2] if seed % 2 else None
        design, y, norms = explicit(*data, covariates)
        path = interaction_path(*data, solver="lasso", max_terms=25, covariates=covariates)
        alphas, _, coefs = lars_path(design, y, method="lasso", max_iter=len(path) - 1)
        assert_allclose([s.alpha for s in path], alphas, rtol=1e-8)
        assert_allclose([dense(s.terms, s.lasso_coef, norms) for s in path], coefs.T, atol=1e-7)
        drops += (np.diff([len(s.terms) for s in path]) < 0).sum()
    assert drops > 10


def test_stepwise_equals_floating_selection_by_brute_force():
    drops = 0
    for seed in range(5):
        design, y, _ = explicit(*problem(seed))
        terms, records, expected = set(), {}, [set()]
        while len(terms) < 10:
            terms = min(
                (terms | {j} for j in {*range(42)} - terms), key=lambda t: rss(design, y, t)
            )
            while True:
                records[len(terms)] = min(records.get(len(terms), np.inf), rss(design, y, terms))
                fewer = min((terms - {j} for j in terms), key=lambda t: rss(design, y, t))
                if not fewer or rss(design, y, fewer) >= records[len(fewer)] - 1e-7:
                    break
                terms, drops = fewer, drops + 1
            expected.append(terms)
        path = interaction_path(*problem(seed), max_terms=10)
        assert [set(step.terms) for step in path] == expected
        assert_allclose([step.rss for step in path], [rss(design, y, t) for t in expected])
    assert drops > 3


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("noise", [0, 1e-5, 1])
def test_single_precision_ranking_gives_the_double_precision_path(solver, noise, monkeypatch):
    left, right, _ = problem(0, n=150, a=300, b=200)
    y = (left[:, :3] * right[:, :3]) @ [2, -2, 1] + noise * np.random.default_rng(1).normal(
        size=150
    )
    assert active_set.ProductDesign(left, right).dtype == np.float32
    single = interaction_path(left, right, y, solver=solver)
    monkeypatch.setattr(active_set, "SINGLE_PRECISION_FROM", np.inf)
    double = interaction_path(left, right, y, solver=solver)
    assert [step.terms for step in single] == [step.terms for step in double]
    assert_allclose(single[-1].coef, double[-1].coef, atol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
class TestEverySolver:
    def test_copies_and_zero_columns_add_nothing(self, solver):
        left, right, y = problem(0, a=4, b=4)
        padded = np.column_stack([left, left, np.zeros(len(y))])
        last = interaction_path(padded, right, y, solver=solver, max_terms=30)[-1]
        assert len(last.terms) == 16
        assert last.rss == pytest.approx(rss(*explicit(left, right, y)[:2], range(16)))

    def test_stops_at_the_target_error(self, solver):
        path = interaction_path(*problem(0), solver=solver, target_mse=2)
        assert path[-1].rss / 40 <= 2 < min(step.rss for step in path[:-1]) / 40

    def test_stops_when_the_optimality_condition_holds(self, solver):
        design, y, norms = explicit(*problem(0))
        last = interaction_path(*problem(0), solver=solver, tol=0.05, max_terms=38)[-1]
        coef = last.lasso_coef if solver == "lasso" else last.coef
        pull = design.T @ (y - design @ dense(last.terms, coef, norms))
        assert 0 < len(last.terms) < 15
        assert np.abs(pull).max() <= 0.05 * np.linalg.norm(y) * (1 + 1e-9)

    def test_constant_response_gives_the_empty_model(self, solver):
        left, right, _ = problem(0)
        assert [
            s.terms for s in interaction_path(left, right, np.full(40, 0.1), solver=solver)
        ] == [()]

    def test_half_a_million_candidates_take_under_100_mb(self, solver):
        rng = np.random.default_rng(0)
        tracemalloc.start()
        try:
            left, right = rng.normal(size=(500, 1000)), rng.normal(size=(500, 500))
            y = left[:, 3] * right[:, 9] + rng.normal(size=500)
            path = interaction_path(left, right, y, solver=solver, max_terms=20)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert (path[1].terms, len(path[-1].terms)) == ((3 * 500 + 9,), 20)
        assert peak < 100e6


def test_bad_input_is_refused():
    left, right, y = problem(0)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        interaction_path(left, right[1:], y)
    with pytest.raises(ValueError, match="solver must be one of"):
        interaction_path(left, right, y, solver="ridge")
    with pytest.raises(ValueError, match="tol must be a number"):
        interaction_path(left, right, y, tol=np.nan)
    with pytest.raises(ValueError, match="right has values of size"):
        interaction_path(left, right * 1e-170, y)
    with pytest.raises(ValueError, match="candidate pairs"):
        interaction_path(np.ones((3, 20_000)), np.ones((3, 20_000)), y[:3])
