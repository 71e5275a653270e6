"""The regressor on outcomes with a floor, a ceiling or a few levels."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit, logit
from studies import TREES, Study, pairs

from graphdist.interactions import InteractionRegressor, selection_frequencies, significance
from graphdist.interactions.ordinal import Ordinal

BOUNDED = {
    "proportion": lambda s, sum_: expit(1 + sum_ + 0.5 * s.noise()),
    "percentage": lambda s, sum_: np.round(100 * expit(sum_ + 0.5 * s.noise() - 1), 1),
    "out of 12": lambda s, sum_: s.rng.binomial(12, expit(1 + sum_)),
    "rating": lambda s, sum_: 1 + np.digitize(sum_ + 0.7 * s.noise(), [-3, -2, -1, 0.3]),
    "detection limit": lambda s, sum_: np.maximum(sum_ + 0.5 * s.noise(), -0.7),
    "zero or more": lambda s, sum_: np.maximum(sum_ + 0.5 * s.noise(), 0),
    "clipped": lambda s, sum_: np.minimum(sum_ + 0.5 * s.noise(), 1),
}


def regressor(**options):
    return InteractionRegressor(*TREES, **options)


def correlated(seed, n):
    return Study(seed, n, shift=1.2 * np.random.default_rng(seed + 100).normal(size=n))


def test_effects_that_add_up_between_bounds_raise_few_alarms():
    alarms = {"auto": 0, "normal": 0}
    for seed, draw in enumerate(2 * list(BOUNDED.values())):
        study = correlated(seed, 100)
        y = draw(study, 0.7 * (study.a + study.c))
        alarms["auto"] += bool(regressor().fit(study.X, y).interactions_)
        alarms["normal"] += bool(
            regressor(family="normal", robust=False).fit(study.X, y).interactions_
        )
    assert alarms["auto"] <= 2
    assert alarms["normal"] >= 6


@pytest.mark.parametrize("kind", BOUNDED)
def test_an_interaction_between_bounds_is_found_and_predicted(kind):
    study = Study(0, 200, noise=0.2)
    y = BOUNDED[kind](study, study.b + 1.3 * study.a * study.c)
    model = pickle.loads(pickle.dumps(regressor().fit(study.X, y)))
    assert model.family_ == "ordinal"
    assert model.coef_[:3, :3].sum() > 0.7 * np.abs(model.coef_).sum()
    assert significance(model, study.X, y)[0] < 0.01
    assert model.score(study.X, y) > 0.5
    assert model.predict(study.X).mean() == pytest.approx(y.mean(), abs=0.05 * y.std())
    far = model.predict(50 * study.X)
    assert y.min() <= far.min() < far.max() <= y.max()


@pytest.mark.parametrize(
    "shape",
    [lambda y: (y - y.min()) / np.ptp(y), np.round, lambda y: np.round(50 + 4 * y)],
    ids=["scaled to [0, 1]", "rounded", "a percentage far from its bounds"],
)
def test_an_ordinary_outcome_in_the_same_range_keeps_its_answer(shape):
    study = Study(0, 300)
    y = shape(study.a + study.c + study.a * study.c + study.noise())
    model, plain = regressor().fit(study.X, y), regressor(family="normal").fit(study.X, y)
    assert model.family_ == "normal"
    assert model.interactions_ == plain.interactions_ != []


def test_many_samples_do_not_make_a_rounded_outcome_ordinal():
    study = Study(0, 2000)
    y = np.round(study.a + study.c + study.a * study.c + 0.5 * study.rng.standard_t(5, 2000))
    assert regressor().fit(study.X, y).family_ == "normal"


def test_zeros_that_strike_at_random_are_no_floor():
    study = Study(0, 400)
    y = (10 + study.b + 2 * study.a * study.c + study.noise()).clip(0.1) * (study.noise() > -0.8)
    assert regressor().fit(study.X, y).family_ != "ordinal"


def test_a_confounder_of_a_rating_gives_no_finding_once_it_is_passed():
    batch = np.arange(300) % 3
    study = Study(0, 300, shift=2.0 * (batch - 1))
    y = BOUNDED["rating"](study, study.b - 2.5 * (batch == 1))
    model = regressor().fit(study.X, y, covariates=np.array(list("xyz"))[batch])
    assert (model.family_, model.heights_) == ("ordinal", None)
    assert model.covariate_coef_["x0=y"] < -2
    assert regressor(family="ordinal", robust=False).fit(study.X, y).interactions_


def test_matched_pairs_do_not_inflate_the_log_odds_of_a_rating():
    study = Study(0, 300, noise=0.01)
    sets = np.arange(300) // 2
    sum_ = study.noise()[sets] + 1.5 * study.a * study.c
    y = np.digitize(sum_ + study.rng.logistic(size=300), [-2, -0.5, 0.5, 2])
    labels = np.char.add("pair", sets.astype(str))
    model = regressor(family="ordinal", robust=False, max_terms=1).fit(study.X, y, labels)
    # An effect for each pair would give about 3.
    assert model.coef_.sum() == pytest.approx(1.5, abs=0.8)
    assert model.score(study.X, y, covariates=labels) > 0.6
    assert model.predict(study.X, labels).mean() == pytest.approx(y.mean(), abs=0.01)


def test_the_fit_is_the_maximum_of_the_proportional_odds_likelihood():
    study = Study(0, 400)
    y = np.digitize(study.a - 0.5 * study.c + study.rng.logistic(size=400), [-1, 0, 2])
    columns = np.column_stack([np.ones(400), study.a, study.c])

    def deviance(values):
        cuts = np.array([-np.inf, *values[:3], np.inf])
        noise = stats.logistic(columns[:, 1:] @ values[3:])
        return -2 * np.log(noise.cdf(cuts[y + 1]) - noise.cdf(cuts[y])).sum()

    # The bounds keep the thresholds in order.
    truth = [-1, 0, 2, 1, -0.5]
    peer = optimize.minimize(deviance, truth, bounds=[(v - 0.49, v + 0.49) for v in truth])
    fit = Ordinal(y.astype(float)).fit(columns)
    assert_allclose([*fit.thresholds - fit.coef[0], *fit.coef[1:]], peer.x, atol=0.002)
    assert fit.deviance == pytest.approx(peer.fun, abs=0.01)


def test_only_the_order_of_an_ordinal_outcome_matters():
    study = Study(0, 200)
    y = BOUNDED["proportion"](study, study.a * study.c)
    model, other = (regressor(family="ordinal").fit(study.X, v) for v in (y, -logit(y)))
    assert pairs(model)[0] == pairs(other)[0] == ("A", "C")
    assert model.interactions_[0].coef == pytest.approx(-other.interactions_[0].coef, rel=0.05)


def test_rounding_errors_do_not_rank_equal_changes_in_a_score():
    study = Study(0, 200)
    change = BOUNDED["rating"](study, study.b + 1.3 * study.a * study.c) / 10
    before = np.round(50 + 20 * study.noise(), 1)
    computed = np.round(before + change, 1) - before
    assert len(np.unique(computed)) > len(np.unique(change))
    exact, model = (regressor().fit(study.X, y) for y in (change, computed))
    assert exact.family_ == model.family_ == "ordinal"
    assert_allclose(model.coef_, exact.coef_, rtol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["auto", "ordinal"])
@pytest.mark.parametrize(
    "outcome",
    [
        lambda x: np.ones(len(x)),
        lambda x: np.digitize(x, [-1, 0, 1]),
        lambda x: expit(40 * x),
        lambda x: 1e110 * np.minimum(x, 0),
        lambda x: 1e-110 * expit(2 * x),
    ],
    ids=["constant", "separated", "saturated", "huge", "tiny"],
)
def test_outcomes_without_noise_give_finite_answers(family, outcome):
    X = Study(0, 60).X
    y = outcome(X[:, 0])
    model = regressor(family=family).fit(X, y)
    assert model.heights_ is None
    assert np.isfinite(model.predict(X)).all()


def test_subsamples_of_a_rating_may_lack_a_level():
    study = Study(0, 200)
    y = BOUNDED["rating"](study, 1.5 * study.a * study.c)
    y[y.argmax()] = 9
    stability = selection_frequencies(regressor(), study.X, y, n_subsamples=3, fraction=0.6)
    assert next(iter(stability.interactions.values())) == 1
