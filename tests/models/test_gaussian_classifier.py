"""The Gaussian process classifier against the exact posterior and known chances."""

import numpy as np
import pytest
from example_models import EXPECTED_FAILURES
from numpy.testing import assert_allclose
from scipy.special import ndtr
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphdist as gd
from graphdist.models import Covariance, GaussianProcessClassifier, gaussian_classifier
from graphdist.models._gaussian import algebra, propagation

DOMAIN = gd.Domain(
    [
        gd.Categorical("kind", ["a", "b"]),
        gd.Real("x", 0, 1, when="kind == 'b'"),
        gd.Real("idle", 0, 1),
    ]
)


def trials(n, seed):
    """Return points, whether each failed, and the chance that it had."""
    points = DOMAIN.sample(n, seed=seed)
    chances = ndtr(np.nan_to_num(6 * points.coordinates[:, 1] - 3, nan=-1))
    return points, np.random.default_rng(seed + 50).random(n) < chances, chances


def test_propagation_gives_the_posterior_that_sampling_does():
    points = DOMAIN.sample(6, seed=0)
    covariance, ratio = Covariance(DOMAIN), 0.25
    signs = np.array([1.0, 1, -1, 1, -1, -1])
    prior = (covariance(points) + propagation.OFFSET) / ratio
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(6), prior, 400_000)
    likelihoods = ndtr(signs * draws).prod(axis=1)
    exact_mean = np.average(draws, axis=0, weights=likelihoods)
    exact_variance = np.average((draws - exact_mean) ** 2, axis=0, weights=likelihoods)

    outcomes, placed = propagation.Outcomes(signs, np.ones(6)), covariance._place(points)
    sites = propagation.propagate(covariance, placed, outcomes, outcomes.first_sites(), ratio, 20)
    mean, unexplained = propagation.condition(covariance, placed, sites, ratio).marginals(placed)
    assert_allclose(mean, exact_mean, atol=0.04)
    assert_allclose(unexplained / ratio, exact_variance, rtol=0.08)


@pytest.mark.parametrize("metric", [DOMAIN, None])
def test_it_finds_the_true_chances(metric):
    (points, failed, own_chances), (queries, _, chances) = trials(300, 0), trials(300, 1)
    model = GaussianProcessClassifier(metric).fit(DOMAIN.decode(points), failed)
    assert model.classes_.tolist() == [False, True]
    assert np.abs(model.predict_proba(DOMAIN.decode(queries))[:, 1] - chances).mean() < 0.06
    assert np.abs(model.leave_one_out()[:, 1] - own_chances).mean() < 0.06


def test_a_row_does_not_vouch_for_itself():
    points = DOMAIN.sample(120, seed=0)
    coins = np.random.default_rng(1).random(120) < 0.5
    right = GaussianProcessClassifier(DOMAIN).fit(points, coins).leave_one_out().argmax(1) == coins
    assert right.mean() < 0.65


def test_separable_classes_leave_room_for_doubt():
    x = np.linspace(0, 1, 40)
    model = GaussianProcessClassifier().fit({"x": x}, np.array(list("abc"))[(2.99 * x).astype(int)])
    chances = model.predict_proba({"x": [0.1, 0.5, 0.9]})
    assert (chances.diagonal() > 0.8).all()
    assert chances.min() > 1e-4
    assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("blur", [0.03, 0.15])
def test_with_many_classes_it_is_as_sure_as_it_is_right(blur):
    rng = np.random.default_rng(0)
    centres, labels, truth = rng.random((25, 4)), np.arange(125) % 25, np.arange(500) % 25
    model = GaussianProcessClassifier().fit(rng.normal(centres[labels], blur), labels)
    chances = model.predict_proba(rng.normal(centres[truth], blur))
    accuracy = np.mean(chances.argmax(axis=1) == truth)
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_a_sample_of_the_rows_sharpens_the_chances_alike(monkeypatch):
    x = np.random.default_rng(0).random((120, 2))
    labels = (4 * x[:, 0]).astype(int)
    expected = GaussianProcessClassifier().fit(x, labels).predict_proba(x[:, ::-1])
    monkeypatch.setattr(gaussian_classifier, "_CHECKED_ROWS", 90)
    found = GaussianProcessClassifier().fit(x, labels).predict_proba(x[:, ::-1])
    assert_allclose(found, expected, atol=0.06)


def test_one_class_is_certain():
    model = GaussianProcessClassifier().fit({"x": [0.0, 1.0]}, ["ok", "ok"])
    assert model.predict_proba({"x": [3.0]}).tolist() == [[1.0]]


def test_weights_move_the_chances():
    x, y = np.tile([0.0, 1.0], 60), np.repeat([0, 1], 60)
    model = GaussianProcessClassifier().fit({"x": x}, y, np.where(y, 3, 1))
    assert model.predict_proba({"x": [0.0, 1.0]})[:, 1] == pytest.approx(0.75, abs=0.05)


def test_added_rows_count_without_a_factorisation(monkeypatch):
    (points, failed, _), (queries, _, _) = trials(200, 0), trials(200, 1)
    model = GaussianProcessClassifier(DOMAIN).partial_fit(points[:100], failed[:100])
    whole = GaussianProcessClassifier(DOMAIN).fit(points, failed).predict_proba(queries)
    before = np.abs(model.predict_proba(queries) - whole).mean()
    sizes, factor = [], algebra.factor_in_place
    monkeypatch.setattr(algebra, "factor_in_place", lambda m: sizes.append(len(m)) or factor(m))
    for start in range(100, 200, 10):
        model.partial_fit(points[start : start + 10], failed[start : start + 10])
    assert sizes == [10] * 10
    assert np.abs(model.predict_proba(queries) - whole).mean() < 0.5 * before


@pytest.mark.parametrize("classes", [None, ["a", "b", "c"]])
def test_a_class_may_come_later(classes):
    x, y = np.linspace(0, 1, 30), np.repeat(["c", "b", "a"], 10)
    model = GaussianProcessClassifier(gd.Domain([gd.Real("x", 0, 1)]))
    model.partial_fit({"x": x[:20]}, y[:20], classes)
    assert model.classes_.tolist() == (classes or ["b", "c"])
    model.partial_fit({"x": x[20:]}, y[20:])
    assert model.predict({"x": [0.1, 0.5, 0.95]}).tolist() == ["c", "b", "a"]


def test_a_new_class_does_not_take_the_name_of_one_without_rows():
    model = GaussianProcessClassifier(gd.Domain([gd.Real("x", 0, 1)]))
    model.partial_fit({"x": [0, 0.1, 0.9, 1]}, list("aabb"), classes=list("abc"))
    model.partial_fit({"x": [0.5, 0.55, 0.45]}, list("ddd"), sample_weight=[1, 1, 0])
    assert model.predict({"x": [0.5]}).tolist() == ["d"]


def test_a_warm_start_ends_near_a_cold_one():
    (points, failed, _), (queries, _, _) = trials(120, 0), trials(50, 1)
    warm = GaussianProcessClassifier(DOMAIN, warm_start=True).fit(points[:100], failed[:100])
    cold = GaussianProcessClassifier(DOMAIN).fit(points, failed)
    found = warm.fit(points, failed).predict_proba(queries)
    assert_allclose(found, cold.predict_proba(queries), atol=0.06)


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match=r"at most 500 classes.*KNeighborsClassifier"):
        GaussianProcessClassifier().fit(
            {"x": np.linspace(0, 1, 501) ** 2}, np.arange(501)[::-1] * 7 % 501
        )


@parametrize_with_checks(
    [GaussianProcessClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
