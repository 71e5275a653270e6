"""The regressor's error bars, weights, targets and refits, against algebra and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import gaussian_process as peer
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern

import graphdist as gd
from graphdist import models
from graphdist.models import GaussianProcessRegressor
from graphdist.models._gaussian import algebra, error_bars, tuning

DOMAIN = gd.Domain(
    [
        gd.Categorical("kind", ["a", "b"]),
        gd.Real("x", 0, 1),
        gd.Real("z", 0, 1, when="kind == 'b'"),
        *(gd.Real(f"idle{n}", 0, 1) for n in range(4)),
    ]
)
FIXED = GaussianProcessRegressor(DOMAIN, amplitude=1.5, noise=0.2, tune=False)


def runs(n, seed, crowded=False):
    points = DOMAIN.sample(n, seed=seed)
    _, x, z = points.coordinates.T[:3]
    y = np.sin(5 * x) + np.nan_to_num(2 * z) + np.random.default_rng(seed).normal(0, 0.2, n)
    return points, expit(3 * y) if crowded else y


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize(("rows", "fits"), [(12, 20), (100, 3)])
def test_intervals_cover_new_measurements(rows, fits, crowded):
    queries, truth = runs(300, 99, crowded)
    shares = []
    for seed in range(fits):
        model = GaussianProcessRegressor(DOMAIN).fit(*runs(rows, seed, crowded))
        mean, std = model.predict(queries, return_std=True)
        shares.append(np.mean(np.abs(truth - mean) < 1.96 * std))
    assert 0.9 < np.mean(shares) < 0.997


def test_repeats_that_agreed_so_far_may_yet_differ():
    x = np.linspace(0, 1, 20).repeat(2)
    _, std = GaussianProcessRegressor().fit({"x": x}, np.sin(40 * x)).predict({"x": x}, True)
    assert std.min() > 0


def test_error_bars_from_a_sample_of_the_rows_are_alike(monkeypatch):
    (points, y), (queries, _) = runs(200, 0, crowded=True), runs(20, 1)
    _, expected = GaussianProcessRegressor(DOMAIN).fit(points, y).predict(queries, True)
    monkeypatch.setattr(error_bars, "_CHECKED_ROWS", 120)
    _, std = GaussianProcessRegressor(DOMAIN).fit(points, y).predict(queries, True)
    assert_allclose(std, expected, rtol=0.3)


@pytest.mark.parametrize("at_once", [3000, 4])
@pytest.mark.parametrize("weights", [None, np.arange(15) % 4], ids=["plain", "weighted"])
def test_leaving_one_out_is_a_fit_without_the_row(monkeypatch, weights, at_once):
    monkeypatch.setattr(algebra, "_ROWS_AT_ONCE", at_once)
    points, y = runs(15, 0)
    found = np.transpose(clone(FIXED).fit(points, y, weights).leave_one_out())
    for row in range(15):
        others = np.arange(15) != row
        own_weights = None if weights is None else weights[others]
        without = clone(FIXED).fit(points[others], y[others], own_weights)
        assert_allclose(found[row], np.ravel(without.predict(points[row], return_std=True)))


def test_leave_one_out_of_a_warped_model_is_in_the_targets_units():
    points, y = runs(120, 0, crowded=True)
    model = GaussianProcessRegressor(DOMAIN).fit(points, y)
    mean, std = model.leave_one_out()
    assert model.warped_
    assert np.std(mean - y) < y.std() / 3
    assert np.mean(np.abs(mean - y) < 1.96 * std) > 0.92


def test_a_weight_divides_the_noise_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, weights = rng.random((3, 30))
    line = gd.Domain([gd.Real("x", 0, 1)])
    ours = clone(FIXED).set_params(metric=line).fit({"x": x}, y, weights)
    centre = np.average(y, weights=weights)
    theirs = peer.GaussianProcessRegressor(
        2.25 * Matern(nu=1.5), alpha=0.04 / weights, optimizer=None
    ).fit(x[:, None], y - centre)
    mean, std = theirs.predict(x[:, None] / 2, return_std=True)
    assert_allclose(ours.predict({"x": x / 2}, True, include_noise=False), [mean + centre, std])


def test_light_rows_hardly_count_and_the_weights_unit_not_at_all():
    (points, y), (queries, truth) = runs(80, 0), runs(200, 1)
    y[::2] += np.random.default_rng(0).normal(0, 3, 40)
    weights = np.tile([0.005, 1], 40)
    plain = GaussianProcessRegressor(DOMAIN).fit(points, y)
    weighted = GaussianProcessRegressor(DOMAIN).fit(points, y, weights)
    assert weighted.score(queries, truth) > max(0.85, plain.score(queries, truth) + 0.1)
    scaled = GaussianProcessRegressor(DOMAIN).fit(points, y, weights * 2.0**900)
    assert_allclose(scaled.predict(queries, True), weighted.predict(queries, True))


def test_several_targets_have_scikit_learns_shapes_and_their_own_draws():
    (points, y), (queries, _) = runs(30, 0), runs(4, 1)
    both = GaussianProcessRegressor(DOMAIN).fit(points, np.column_stack([y, y]))
    alone = GaussianProcessRegressor(DOMAIN).fit(points, y)
    for option in ("return_std", "return_cov"):
        pairs = zip(*(m.predict(queries, **{option: True}) for m in (both, alone)), strict=True)
        for stacked, single in pairs:
            assert_array_equal(stacked, np.stack([single, single], axis=-1))
    draws = both.sample_y(queries, 3)
    assert draws.shape == (4, 2, 3)
    assert (draws[:, 0] != draws[:, 1]).all()


def test_added_rows_give_the_posterior_of_all_rows_without_a_factorisation(monkeypatch):
    (points, y), (queries, _) = runs(40, 0), runs(9, 1)
    model = clone(FIXED).fit(points[:30], y[:30])
    sizes, factor = [], algebra.factor_in_place
    monkeypatch.setattr(algebra, "factor_in_place", lambda m: sizes.append(len(m)) or factor(m))
    model.partial_fit(points[30:31], y[30:31]).partial_fit(points[31:], y[31:])
    assert sizes == [1, 9]
    whole = clone(FIXED).fit(points, y)
    assert_allclose(model.predict(queries, True), whole.predict(queries, True))
    assert_allclose(model.leave_one_out(), whole.leave_one_out())


@pytest.mark.parametrize("columns", [1, 2])
def test_a_warped_model_learns_from_added_rows_and_keeps_them(tmp_path, columns):
    (points, y), (queries, truth) = runs(300, 0, crowded=True), runs(200, 1, crowded=True)
    y[130 + y[130:].argmax()] = 1.01  # Past the range that the warp was made for.
    if columns == 2:
        y, truth = np.column_stack([y, -y]), np.column_stack([truth, -truth])
    model = GaussianProcessRegressor(DOMAIN).partial_fit(points[:130], y[:130])
    before = model.score(queries, truth)
    model.partial_fit(points[130:], y[130:], np.arange(170) % 3)
    assert model.score(queries, truth) > before
    model.save(tmp_path / "grown.model")
    loaded = models.load(tmp_path / "grown.model")
    assert_allclose(loaded.predict(queries, True), model.predict(queries, True))


def test_a_stream_that_starts_with_one_row_ends_with_honest_error_bars(tmp_path):
    (points, y), (queries, _) = runs(70, 0), runs(50, 1)
    model = GaussianProcessRegressor(DOMAIN)
    for row in range(70):
        model.partial_fit(points[row : row + 1], 500 + y[row : row + 1])
        if row == 40:
            model.save(tmp_path / "halfway.model")
            model = models.load(tmp_path / "halfway.model")
    # It was tuned at 2 rows, then 5, 11, 23 and 47.
    last_tuned = GaussianProcessRegressor(DOMAIN).fit(points[:47], 500 + y[:47])
    assert model.metric_ == last_tuned.metric_
    assert np.median(model.predict(queries, return_std=True)[1]) == pytest.approx(0.25, abs=0.1)


def test_targets_that_begin_to_vary_are_fitted_afresh():
    (points, y), (queries, _) = runs(30, 0), runs(9, 1)
    y[:20] = 0
    model = GaussianProcessRegressor(DOMAIN).fit(points[:20], y[:20])
    whole = GaussianProcessRegressor(DOMAIN).fit(points, y)
    assert_allclose(
        model.partial_fit(points[20:], y[20:]).predict(queries, True), whole.predict(queries, True)
    )


def test_added_targets_go_by_name_or_else_in_order():
    points, y = runs(30, 0)
    model = clone(FIXED).fit(points[:20], {"up": y[:20], "down": -y[:20]})
    model.partial_fit(points[20:25], {"down": -y[20:25], "up": y[20:25]})
    model.partial_fit(points[25:], np.column_stack([y, -y])[25:])
    alone = clone(FIXED).fit(points, y).predict(points)
    assert_allclose(model.predict(points).T, [alone, -alone])
    with pytest.raises(ValueError, match=r"each of the targets \['up', 'down'\]"):
        model.partial_fit(points, {"up": y, "sideways": y})


def test_a_saved_distance_gives_the_model_again_if_the_warps_are_learned():
    (points, y), (queries, _) = runs(120, 0, crowded=True), runs(50, 1)
    tuned = GaussianProcessRegressor(DOMAIN).fit(points, y)
    again = GaussianProcessRegressor(tuned.metric_, tune=False, warp="always").fit(points, y)
    assert again.warped_
    assert again.metric_ == tuned.metric_
    assert_allclose(again.predict(queries), tuned.predict(queries), atol=0.02)
    with pytest.raises(TypeError, match="or 'always', not 'Always'"):
        again.set_params(warp="Always").fit(points, y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan], "NaN"),
        ([[1, 2], [3, 4]], "one column"),
        ([1], "y has 1"),
        ([1, 1e30], "penalty"),
    ],
)
def test_bad_rows_are_not_added(y, message):
    points, targets = runs(20, 0)
    model = clone(FIXED).fit(points, targets)
    before = model.leave_one_out()
    with pytest.raises(ValueError, match=message):
        model.partial_fit(points[:2], y)
    assert_array_equal(model.leave_one_out(), before)


def test_a_point_may_be_added_again_without_noise():
    points, y = runs(20, 0)
    model = GaussianProcessRegressor(DOMAIN, noise=0).fit(points, y)
    assert_allclose(model.partial_fit(points, y).predict(points), y, atol=1e-5)


@pytest.mark.parametrize("metric", [DOMAIN, None])
def test_a_warm_start_is_as_good_in_half_the_steps(monkeypatch, metric):
    points, y = runs(130, 0)
    warm = GaussianProcessRegressor(metric, warm_start=True)
    warm.fit(DOMAIN.decode(points[:120]), y[:120])
    calls, evaluate = [], tuning.Posterior.__call__
    monkeypatch.setattr(tuning.Posterior, "__call__", lambda *a: calls.append(1) or evaluate(*a))
    warm.fit(DOMAIN.decode(points), y)
    warm_calls = len(calls)
    cold = GaussianProcessRegressor(metric).fit(DOMAIN.decode(points), y)
    assert warm_calls <= (len(calls) - warm_calls) / 2
    assert warm.log_marginal_likelihood_ > cold.log_marginal_likelihood_ - 2
