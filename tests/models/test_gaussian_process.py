"""The Gaussian process against scikit-learn, finite differences, simulation and odd input."""

import math
import pickle

import numpy as np
import pytest
from example_models import EXPECTED_FAILURES
from random_domains import random_domain
from scipy.linalg import solve_triangular
from scipy.special import expit
from sklearn import gaussian_process as peer
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphdist as gd
from graphdist.models import Covariance, GaussianProcessRegressor, gaussian_process
from graphdist.models._gaussian import conditioning
from graphdist.models._gaussian.layout import lay_out
from graphdist.models._gaussian.tuning import Observed, Posterior, Scales, Settings
from graphdist.models._gaussian.whitening import whiten

PEERS = {
    "exponential": Matern(nu=0.5),
    "matern32": Matern(nu=1.5),
    "matern52": Matern(nu=2.5),
    "gaussian": RBF(),
}
LINE = gd.Domain([gd.Real("x", 0, 1)])
WING = gd.Domain(
    [
        gd.Categorical("flap", ["none", "plain", "slotted"]),
        gd.Real("angle", 0, 1, when="flap != 'none'"),
        gd.Real("span", 0, 1),
        gd.Real("idle", 0, 1),
    ]
)


def wings(n, seed, noise=0.0):
    points = WING.sample(n, seed=seed)
    _, angle, span, _ = points.coordinates.T
    lift = np.where(np.isnan(angle), -1, np.sin(4 * angle)) + 2 * span**2
    return points, lift + noise * np.random.default_rng(seed).normal(size=n)


def scores(n, seed):
    """Return targets that crowd against 0 and 1."""
    points, lift = wings(n, seed, noise=0.15)
    return points, expit(3 * lift - 2)


@pytest.mark.parametrize("rows", [1, 2, 3, 64, 200])
@pytest.mark.parametrize("queries", [1, 17, 700])
def test_whitening_is_a_triangular_solve(rows, queries):
    rng = np.random.default_rng(rows)
    factor = np.linalg.cholesky(np.cov(rng.normal(size=(rows, 300))) + np.eye(rows))
    cross = rng.normal(size=(queries, rows))
    expected = solve_triangular(factor, cross.T, lower=True).T
    whiten(np.asfortranarray(factor + np.triu(np.full_like(factor, np.nan), 1)), cross)
    np.testing.assert_allclose(cross, expected, rtol=0, atol=1e-13)


@pytest.mark.usefixtures("each_build")
def test_correlations_are_right_to_rounding():
    x = np.r_[0, np.geomspace(1e-18, 99, 5000)]
    covariance = Covariance(gd.Domain([gd.Real("x", 0, math.inf)]), kernel="exponential")
    np.testing.assert_allclose(covariance({"x": [0]}, {"x": x})[0], np.exp(-x), rtol=5e-14)


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("kernel", PEERS)
def test_fixed_parameters_give_scikit_learns_posterior(kernel):
    rng = np.random.default_rng(0)
    X, Q = np.split(rng.uniform(-2, 2, (200, 3)), [150])
    y = 7 + 3 * np.sin(X.sum(axis=1)) + rng.normal(0, 0.3, 150)
    domain = gd.Domain([gd.Real(name, -2, 2) for name in "abc"])
    distance = gd.Distance(domain, weights={"a": 0.5, "c": 2}, normalize=False)
    ours = GaussianProcessRegressor(distance, kernel=kernel, amplitude=3, noise=0.2, tune=False)
    theirs = peer.GaussianProcessRegressor(
        9 * PEERS[kernel] + WhiteKernel(0.04), alpha=0, optimizer=None
    )
    ours.fit(X, y)
    theirs.fit(X * [0.5, 1, 2], y - y.mean())
    for option in ("return_std", "return_cov"):
        mean, spread = ours.predict(Q, **{option: True})
        their_mean, their_spread = theirs.predict(Q * [0.5, 1, 2], **{option: True})
        np.testing.assert_allclose(mean, their_mean + y.mean(), rtol=0, atol=1e-10)
        np.testing.assert_allclose(spread, their_spread, rtol=0, atol=1e-10)
    signal = ours.predict(Q, return_std=True, include_noise=False)[1]
    assert signal**2 == pytest.approx(their_spread.diagonal() - 0.04)
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_)
    assert ours.metric_ == distance


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("p", "kernel"), [(1, "exponential"), *((2, name) for name in PEERS)])
def test_gradients_match_finite_differences(p, kernel, seed):
    rng = np.random.default_rng(seed)
    domain = random_domain(seed + 10 * len(kernel), n_variables=6, strict=seed != 1)
    layout = lay_out(gd.Distance(domain, p=p))
    coordinates = domain.sample(70, seed=seed).coordinates.copy()
    if not domain.strict:
        coordinates[rng.random(coordinates.shape) < 0.1] = np.nan
    y = rng.normal(size=70)
    scales = [Scales(None, None), Scales(None, None), Scales(2, None), Scales(None, 0.3)][seed]
    observed = [Observed(y, rng.uniform(0.5, 2, 70))]
    if seed == 3:  # As a classifier has them.
        observed.append(Observed(y[::-1], np.ones(70)))
    settings = Settings(kernel, scales, offset=0.3 * (seed % 2))
    span = (y.min(), y.max()) if seed < 2 else None
    posterior = Posterior(layout, coordinates, observed, settings, span)
    logs = posterior.centre + rng.normal(0.5, 0.5, len(posterior.centre))
    steps = 1e-5 * np.eye(len(logs))
    expected = [(posterior(logs + step)[0] - posterior(logs - step)[0]) / 2e-5 for step in steps]
    assert posterior(logs)[1] == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("metric", [WING, None])
def test_it_learns_the_function_the_noise_and_what_matters(metric):
    (points, y), (queries, truth) = wings(150, 0, noise=0.05), wings(200, 1)
    model = GaussianProcessRegressor(metric).fit(WING.decode(points), y)
    assert np.std(model.predict(WING.decode(queries)) - truth) < 0.04
    assert model.noise_ == pytest.approx(0.05, rel=0.25)
    assert model.metric_.weights["idle"] < model.metric_.weights["span"] / 10
    assert not model.warped_


@pytest.mark.parametrize(("p", "kernel"), [(1, "exponential"), (2, "matern32")])
def test_the_fitted_attributes_are_the_whole_model(p, kernel):
    (points, y), (queries, _) = wings(60, 0, noise=0.1), wings(20, 1)
    given = gd.Distance(WING, p=p, theta=0.6, weights={"idle": 0, "span": 50}, normalize=False)
    model = GaussianProcessRegressor(given, kernel=kernel, warp=False).fit(points, y)
    covariance = Covariance(model.metric_, kernel=kernel)
    matrix = covariance(points) + (model.noise_ / model.amplitude_) ** 2 * np.eye(60)
    expected = y.mean() + covariance(queries, points) @ np.linalg.solve(matrix, y - y.mean())
    assert model.predict(queries) == pytest.approx(expected)
    assert model.metric_.weights["idle"] == 0
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict(queries), model.predict(queries)
    )


def test_a_model_that_arrives_unaligned_predicts_the_same():
    (points, y), buffers = scores(40, 0), []
    model = GaussianProcessRegressor(WING).fit(points, y)
    message = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"." + buffer.raw().tobytes())[1:] for buffer in buffers]
    arrived = pickle.loads(message, buffers=shifted)
    assert np.array_equal(arrived.predict(points, True), model.predict(points, True))


def test_crowded_targets_are_warped_and_predicted_better():
    (points, y), (queries, truth) = scores(150, 0), scores(500, 1)
    warped = GaussianProcessRegressor(WING).fit(points, y)
    plain = GaussianProcessRegressor(WING, warp=False).fit(points, y)
    assert (warped.warped_, plain.warped_) == (True, False)
    assert warped.score(queries, truth) > plain.score(queries, truth)
    assert warped.log_marginal_likelihood_ > plain.log_marginal_likelihood_ + 50
    mean, std = warped.predict(queries, return_std=True)
    assert std[truth < 0.02].mean() < std[np.abs(truth - 0.5) < 0.2].mean() / 5
    assert 0.9 < np.mean(np.abs(truth - mean) < 1.96 * std) < 0.99


@pytest.mark.parametrize("include_noise", [False, True])
@pytest.mark.parametrize("warp", [False, True])
def test_draws_have_the_predicted_mean_and_covariance(warp, include_noise):
    model = GaussianProcessRegressor(WING, warp=warp).fit(*scores(60, 0))
    assert model.warped_ == warp
    queries = [{"flap": "plain", "angle": 0.9, "span": s, "idle": 0} for s in (0.5, 0.7, 0.7, 1)]
    mean, joint = model.predict(queries, return_cov=True, include_noise=include_noise)
    draws = model.sample_y(queries, 100_000, include_noise=include_noise)
    std = np.sqrt(joint.diagonal())
    assert (np.abs(draws.mean(axis=1) - mean) < 0.02 * std).all()
    assert (np.abs(np.cov(draws) - joint) < 0.03 * np.outer(std, std)).all()
    np.testing.assert_allclose(
        model.predict(queries, return_std=True, include_noise=include_noise), [mean, std]
    )
    assert np.array_equal(model.sample_y(queries, 2, 5), model.sample_y(queries, 2, 5))


def test_a_logarithmic_variable_is_recognised():
    domain = gd.Domain([gd.Real("x", 1, 1000, optional=True), gd.Real("z", 0, 1)])
    rng = np.random.default_rng(0)
    x, z = 1000 ** rng.random(80), rng.random(80)
    y = np.sin(2 * np.log(x)) + z
    model = GaussianProcessRegressor(domain, noise=0.01).fit({"x": x, "z": z}, y)
    assert model.covariance_.bends["x"] == pytest.approx(math.log(1000), abs=1)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict({"x": [2], "z": [0.5]}) == pytest.approx(
        [math.sin(math.log(4)) + 0.5], 0.02
    )


def test_a_straight_line_is_extrapolated():
    x = np.linspace(0, 0.7, 15)
    model = GaussianProcessRegressor(LINE).fit({"x": x}, 10 * x)
    assert model.predict({"x": [0.8]}) == pytest.approx([8], abs=0.1)


@pytest.mark.parametrize("noise", [1e-30, 1e-12, 1e-8, 1e-6, 1e-4])
def test_a_tiny_noise_is_much_like_none(noise):
    x, queries = np.linspace(0, 1, 12), {"x": np.linspace(0.02, 0.98, 9)}
    (mean, std), (exact_mean, exact_std) = (
        GaussianProcessRegressor(LINE, noise=given)
        .fit({"x": x}, np.sin(9 * x))
        .predict(queries, return_std=True)
        for given in (noise, 0)
    )
    assert mean == pytest.approx(exact_mean, abs=0.01)
    assert std == pytest.approx(exact_std, rel=0.1)


@pytest.mark.parametrize("amplitude", [1e-9, 1e-6, 1e-3])
def test_what_a_tiny_amplitude_leaves_is_noise(amplitude):
    points, y = wings(50, 0)
    model = GaussianProcessRegressor(WING, amplitude=amplitude).fit(points, y)
    assert model.noise_ == pytest.approx(y.std(), rel=0.1)


@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize(("p", "kernel"), [(1, "exponential"), (2, "matern32")])
def test_a_value_without_a_logarithm_does_not_spoil_its_variable(p, kernel, optional):
    domain = gd.Domain([gd.Real("x", 1e-4, 1, log=True, optional=optional)], strict=False)
    x = np.geomspace(1e-4, 1, 41)
    model = GaussianProcessRegressor(gd.Distance(domain, p=p), kernel=kernel)
    model.fit({"x": [0, *x[::2]]}, [2, *np.sin(np.log(x[::2]))])
    assert model.predict({"x": [0, *x]}) == pytest.approx([2, *np.sin(np.log(x))], abs=0.15)


def test_no_noise_interpolates():
    points, y = wings(40, 0, noise=0.3)
    mean, std = GaussianProcessRegressor(WING, noise=0).fit(points, y).predict(points, True)
    assert mean == pytest.approx(y, abs=1e-5)
    assert std.max() < 1e-3


@pytest.mark.parametrize("kernel", PEERS)
@pytest.mark.parametrize("noise", [None, 0])
def test_repeated_points_are_averaged(kernel, noise):
    model = GaussianProcessRegressor(LINE, kernel=kernel, noise=noise)
    model.fit({"x": [0.2] * 50 + [0.8] * 50}, [0.9, 1.1] * 25 + [2.9, 3.1] * 25)
    assert model.predict({"x": [0.2, 0.8]}) == pytest.approx([1, 3], abs=0.02)


@pytest.mark.parametrize("value", [0.0, 0.1, -4e9])
@pytest.mark.parametrize("rows", [1, 2, 40])
def test_constant_targets_are_predicted_exactly(rows, value):
    model = GaussianProcessRegressor(WING).fit(WING.sample(rows, seed=0), [value] * rows)
    mean, std = model.predict(WING.sample(5, seed=1), return_std=True)
    assert mean.tolist() == [value] * 5
    assert (np.isfinite(std) & (std > 0)).all()


@pytest.mark.parametrize("metric", [LINE, None])
def test_two_rows_are_enough(metric):
    model = GaussianProcessRegressor(metric).fit({"x": [0.1, 0.9]}, [1, 3])
    low, middle, high = model.predict({"x": [0.1, 0.5, 0.9]})
    assert 1 <= low < middle < high <= 3
    assert middle == pytest.approx(2)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_the_targets_change_nothing(unit):
    points, y = scores(40, 0)
    expected = GaussianProcessRegressor(WING).fit(points, y).predict(points, True)
    found = GaussianProcessRegressor(WING).fit(points, y * unit).predict(points, True)
    np.testing.assert_allclose(np.divide(found, unit), expected, rtol=1e-5)


@pytest.mark.parametrize("high", [1e12, math.inf])
@pytest.mark.parametrize("optional", [False, True])
def test_loose_bounds_do_no_harm(high, optional):
    domain = gd.Domain([gd.Real("x", 0, high, optional=optional)])
    x = np.linspace(0, 6000, 30)
    X, y = {"x": [*x, *[None] * optional]}, [*np.sin(x / 1000), *[2] * optional]
    model = GaussianProcessRegressor(domain).fit(X, y)
    assert model.predict({"x": [2500]}) == pytest.approx([math.sin(2.5)], abs=0.01)


def test_what_an_inferred_domain_never_saw_gets_wide_error_bars():
    points, y = wings(80, 0, noise=0.02)
    model = GaussianProcessRegressor().fit(WING.decode(points), y)
    usual = {"flap": "plain", "angle": 0.5, "span": 0.5, "idle": 0.5}
    odd = [{"span": None}, {"span": 3}, {"angle": 6}]
    _, std = model.predict([usual, *(usual | change for change in odd)], return_std=True)
    assert (std[1:] > 5 * std[0]).all()
    assert np.isfinite(model.predict([usual | {"flap": "fowler"}])).all()


def test_with_every_variable_dropped_it_predicts_the_mean():
    model = GaussianProcessRegressor(gd.Distance(LINE, weights=0)).fit({"x": [0, 1]}, [1, 3])
    assert model.predict({"x": [0.2]}) == pytest.approx([2])


def test_large_tables_are_tuned_on_a_sample_and_predicted_in_pieces(monkeypatch):
    (points, y), (queries, _) = scores(200, 0), scores(50, 1)
    monkeypatch.setattr(gaussian_process, "_TUNING_ROWS", 80)
    model = GaussianProcessRegressor(WING).fit(points, y)
    assert model.score(points, y) > 0.95
    whole = model.predict(queries, return_std=True)
    monkeypatch.setattr(conditioning, "_PAIRS_AT_ONCE", 2000)
    np.testing.assert_allclose(model.predict(queries, return_std=True), whole)
    assert model.predict(queries[:0], return_cov=True)[1].shape == (0, 0)


def test_too_many_rows_are_refused():
    X = {"x": np.linspace(0, 1, 10_001)}
    with pytest.raises(ValueError, match=r"at most 10,000 rows.*KNeighborsRegressor"):
        GaussianProcessRegressor(LINE).fit(X, X["x"])
    model = GaussianProcessRegressor(LINE).fit({"x": [0, 1]}, [0, 1])
    with pytest.raises(ValueError, match="return_std has no limit"):
        model.sample_y(X)
    assert len(model.predict(X, return_std=True)[1]) == 10_001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "kernel must be one of"),
        ({"noise": -1}, "noise must be finite and not negative"),
        ({"amplitude": 0}, "amplitude is 0"),
        ({"amplitude": "big"}, "amplitude must be a number"),
        ({"tune": "yes"}, "tune must be True or False"),
        ({"metric": gd.Distance(LINE, p=3)}, "p=3"),
    ],
)
def test_bad_parameters_are_named_and_leave_no_model(options, message):
    model = GaussianProcessRegressor(LINE).set_params(**options)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit({"x": [0, 1]}, [0, 1])
    with pytest.raises(NotFittedError):
        model.predict({"x": [0]})


@parametrize_with_checks(
    [GaussianProcessRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
