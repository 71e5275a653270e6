"""The regressor on outcomes whose effects multiply, and on those that only look so."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from studies import TREES, Study, pairs

from graphdist.interactions import InteractionRegressor, selection_frequencies
from graphdist.interactions.densities import skewed_deviance
from graphdist.interactions.likelihoods import Counts, Normal

MULTIPLIED = {
    "poisson": ("counts", lambda s, mean: s.rng.poisson(3 * mean)),
    "sparse": ("counts", lambda s, mean: s.rng.poisson(0.4 * mean)),
    "overdispersed": ("counts", lambda s, mean: s.rng.poisson(mean * s.rng.gamma(2, 3, 500))),
    "zero-heavy": ("counts", lambda s, mean: s.rng.poisson(20 * mean) * (s.noise() > -0.4)),
    "amounts or none": ("counts", lambda s, m: m * s.rng.gamma(4, 1e-3, 500) * (s.noise() > -0.6)),
    "lognormal": ("lognormal", lambda s, mean: mean * np.exp(0.5 * s.noise())),
    "gamma": ("lognormal", lambda s, mean: mean * s.rng.gamma(2, 1, 500)),
}


def regressor(**options):
    return InteractionRegressor(*TREES, **options)


@pytest.mark.parametrize("kind", MULTIPLIED)
def test_main_effects_that_multiply_are_no_interaction(kind):
    family, draw = MULTIPLIED[kind]
    study = Study(1, 500)
    y = draw(study, np.exp(0.6 * (study.a + study.c)))
    model = regressor().fit(study.X, y)
    assert (model.family_, model.heights_) == (family, None)
    assert model.predict(study.X).mean() == pytest.approx(y.mean(), rel=0.15)


@pytest.mark.parametrize("kind", MULTIPLIED)
def test_an_interaction_is_found_on_the_scale_of_the_logarithm(kind):
    family, draw = MULTIPLIED[kind]
    study = Study(0, 500, noise=0.2)
    y = draw(study, np.exp(0.5 * (study.b + study.d) + 0.5 * study.a * study.c))
    model = regressor().fit(study.X, y)
    assert model.family_ == family
    assert model.coef_[:3, :3].sum() == pytest.approx(0.5, abs=0.15)


def test_large_counts_of_correlated_views_raise_few_alarms():
    # Their noise hardly widens, and the product of the factors is close to the square of their sum.
    alarms = 0
    for seed in range(9):
        study = Study(seed, 100, shift=1.2 * np.random.default_rng(seed + 100).normal(size=100))
        y = study.rng.poisson(150 * np.exp(0.07 * (study.a + study.c)))
        alarms += bool(regressor().fit(study.X, y).interactions_)
    assert alarms <= 1


ADDED = {
    "skewed by its interaction": lambda s: (s.X, s.a + s.c + s.a * s.c + 0.3 * s.noise()),
    "skewed inputs": lambda s: (np.exp(s.X), np.exp(s.X[:, [0, 6]]).sum(axis=1) + s.noise()),
    "skewed noise": lambda s: (s.X, s.a + s.b + s.a * s.c + np.exp(s.noise())),
    "uneven noise": lambda s: (s.X, s.b + s.a * s.c + np.exp(0.4 * s.a) * s.noise()),
    "whole numbers": lambda s: (s.X, np.round(4 * (s.a + s.c + s.a * s.c + s.noise()))),
}


@pytest.mark.parametrize("kind", ADDED)
def test_effects_that_add_up_keep_their_answer(kind):
    for seed in (0, 2):
        X, y = ADDED[kind](Study(seed, 300))
        y = y - y.min() + 1
        model, plain = regressor().fit(X, y), regressor(family="normal", robust=False).fit(X, y)
        assert model.family_ == "normal"
        assert bool(model.interactions_) == (kind != "skewed inputs")
        if kind in ("skewed by its interaction", "whole numbers"):
            assert_allclose(model.predict(X), plain.predict(X))


@pytest.mark.parametrize("seed", [4, 39])
def test_a_logarithm_does_not_explain_a_finding_away_by_taming_added_noise(seed):
    # The two scales seldom disagree, and these are two studies in which they do.
    study = Study(seed, 100, shift=np.random.default_rng(seed + 100).normal(size=100))
    y = study.a + study.c + 0.5 * study.a * study.c + np.exp(study.noise())
    y = y - y.min() + 1
    assert not regressor(family="lognormal").fit(study.X, y).interactions_
    assert regressor().fit(study.X, y).interactions_


def test_the_floor_of_skewed_noise_is_found_behind_the_errors_of_least_squares():
    study = Study(0, 100)
    columns = np.column_stack([np.ones(100), study.a, study.b, study.a * study.c])
    noise = np.exp(1.2 * study.noise())
    truth = -2 * stats.lognorm(1.2).logpdf(noise).sum()
    residual = Normal(columns.sum(axis=1) + noise).fit(columns).residual
    assert skewed_deviance(residual, columns) == pytest.approx(truth, abs=15)
    assert skewed_deviance(residual, columns[:, :1]) > skewed_deviance(residual, columns) + 10


@pytest.mark.parametrize(
    "outcome",
    [
        lambda s: s.a + s.c + np.abs(s.a * s.c + 0.5 * s.b * s.d) * s.noise(),
        lambda s: stats.zscore(np.exp(0.5 * (s.a + s.c) + 0.4 * s.noise())),
    ],
    ids=["uneven noise", "a centred log-normal"],
)
def test_lookalikes_on_the_outcomes_own_scale(outcome):
    data = [(study.X, outcome(study)) for study in (Study(seed, 300) for seed in range(10))]
    lax = regressor(family="normal", robust=False)
    assert sum(bool(lax.fit(*d).interactions_) for d in data) >= 2
    assert sum(bool(regressor().fit(*d).interactions_) for d in data) <= 1


def test_the_negative_binomial_is_scipys_at_its_maximum():
    study = Study(0, 400)
    y = study.rng.poisson(np.exp(1 + 0.5 * study.a) * study.rng.gamma(2, 0.5, 400))

    def deviance(values):
        mean, shape = np.exp(values[0] + values[1] * study.a), np.exp(values[2])
        return -2 * stats.nbinom.logpmf(y, shape, shape / (shape + mean)).sum()

    peer = optimize.minimize(deviance, np.zeros(3))
    fit = Counts(y.astype(float)).fit(np.column_stack([np.ones(400), study.a]))
    assert_allclose([*fit.coef, fit.log_shape], peer.x, atol=0.02)
    assert fit.deviance == pytest.approx(peer.fun, rel=0.002)


STUDY = Study(0, 100)


@pytest.mark.parametrize(
    "y", [STUDY.a > 0, 1.0 + (STUDY.a > 0), np.where(STUDY.a > 0, "case", "control")]
)
def test_two_values_name_the_classifier(y):
    with pytest.raises(ValueError, match="InteractionClassifier"):
        regressor().fit(STUDY.X, y)


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("lognormal", np.arange(100), "row 0 has 0. Use family='counts'"),
        ("counts", np.arange(100) - 1, "row 0 has -1. Use family='normal'"),
        ("gaussian", STUDY.a, "family must be one of"),
    ],
)
def test_a_family_that_cannot_be_is_refused(family, y, message):
    with pytest.raises(ValueError, match=message):
        regressor(family=family).fit(STUDY.X, y)


def test_subsamples_keep_the_family_even_if_two_values_are_left():
    y = (STUDY.noise() > 1).astype(int)
    y[0] = 2
    stability = selection_frequencies(regressor(), STUDY.X, y, n_subsamples=5, fraction=0.5)
    assert stability.heights == {None: 1.0}


def test_the_units_of_a_multiplied_outcome_change_nothing():
    study = Study(1, 200)
    y = np.exp(study.b + 0.7 * study.a * study.c + 0.3 * study.noise())
    model, scaled = regressor().fit(study.X, y), regressor().fit(study.X, 1e-50 * y)
    assert pairs(model)[0] == pairs(scaled)[0] == ("A", "C")
    assert_allclose(1e50 * scaled.predict(study.X), model.predict(study.X))


def test_rounding_is_not_taken_for_uneven_noise():
    # With no main effect the fitted mean is one number, along which nothing can widen.
    fit = Normal(STUDY.a).fit(np.ones((100, 1)))
    assert np.ptp(fit.index) == 0
