"""The classifier: its likelihood against scikit-learn's, its errors, and its labels."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from studies import TREES, Study, pairs

from graphdist.interactions import (
    InteractionClassifier,
    plot_interactions,
    plot_lattice,
    selection_frequencies,
)

STUDY = Study(0, 600)
X, ILL = STUDY.X, STUDY.cases(-1 + STUDY.b + 1.5 * STUDY.a * STUDY.c)


def classifier(**options):
    return InteractionClassifier(*TREES, **options)


@pytest.mark.parametrize("solver", ["stepwise", "omp", "lasso"])
def test_the_fit_is_a_logistic_regression_on_the_true_terms(solver):
    model = classifier(solver=solver).fit(X, ILL)
    assert pairs(model) == [("A", "C")]
    assert [effect.group for effect in model.main_effects_] == ["B"]
    a, b, c, _ = zscore(X).reshape(-1, 4, 3).mean(axis=2).T
    design = np.column_stack([b, a * c])
    peer = LogisticRegression(C=np.inf, tol=1e-8).fit(design, ILL)
    assert model.interactions_[0].coef == pytest.approx(peer.coef_[0, 1], rel=0.02)
    assert_allclose(model.predict_proba(X), peer.predict_proba(design), atol=0.005)
    assert model.score(X, ILL) == np.mean(model.predict(X) == ILL)


@pytest.mark.parametrize(("n", "intercept"), [(100, -2.8), (100, 0), (1000, -2.8), (1000, 0)])
def test_additive_odds_raise_few_alarms(n, intercept):
    studies = [Study(seed, n) for seed in range(10)]
    models = [classifier().fit(s.X, s.cases(intercept + s.a + s.c)) for s in studies]
    assert sum(bool(model.interactions_) for model in models) <= 1


def test_strong_effects_of_skewed_variables_are_no_interaction():
    studies = [Study(seed, 600) for seed in range(4)]
    data = [(np.exp(0.6 * s.X), s.cases(3 * (s.a + s.c))) for s in studies]
    assert sum(bool(classifier(robust=False).fit(*d).interactions_) for d in data) >= 3
    assert sum(bool(classifier().fit(*d).interactions_) for d in data) <= 1


def test_log_odds_of_one_and_a_half_are_found_in_600_rows():
    studies = [Study(seed, 600) for seed in range(10)]
    models = [classifier().fit(s.X, s.cases(-2.5 + s.a + s.c + 1.5 * s.a * s.c)) for s in studies]
    assert sum(bool(model.interactions_) for model in models) >= 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("interacts", [False, True])
def test_separated_classes_give_finite_coefficients(interacts):
    g, m = zscore(X)[:, 0], zscore(X)[:, 6]
    y = (g * m if interacts else g + m) > 0
    model = classifier().fit(X, y)
    assert pairs(model) == [("g0", "m0")] * interacts
    assert model.score(X, y) > 0.97
    assert np.abs(model.coef_).max() + np.abs(model.main_coef_).max() < 100


def test_a_single_case_explains_nothing():
    model = classifier().fit(X, np.arange(600) == 7)
    assert model.heights_ is None
    assert_allclose(model.predict_proba(X)[:, 1], 1 / 600)


@pytest.mark.parametrize("hold", [np.array, list, pd.Series, pd.Categorical, pl.Series])
def test_labels_come_back_and_the_odds_are_of_the_second_class(hold):
    status = np.where(ILL, "case", "control")
    model = pickle.loads(pickle.dumps(classifier().fit(X, hold(status.tolist()))))
    plain = classifier().fit(X, ILL)
    assert model.classes_.tolist() == ["case", "control"]
    assert_allclose(model.decision_function(X), -plain.decision_function(X), atol=1e-3)
    assert_array_equal(model.predict(X) == "case", plain.predict(X))


def test_every_finding_says_whose_odds_it_is():
    for other, odds_of, sign in [("control", "control", -1), ("absent", "case", 1)]:
        model = classifier().fit(X, np.where(ILL, "case", other))
        for findings in (model.interactions_, model.main_effects_):
            [row] = pd.DataFrame(findings).itertuples()
            assert (row.odds_of, np.sign(row.coef)) == (odds_of, sign)
        figure = plot_interactions(model, ax=Figure().subplots()).figure
        assert figure.axes[-1].get_ylabel() == f"Log odds of {odds_of}"


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.arange(600) % 3, "3 classes"),
        (["case"] * 600, "one class, 'case'"),
        (STUDY.a, "continuous"),
        (["case", None, "control"] * 200, "missing in 200 of 600"),
        (ILL[1:], "599"),
    ],
)
def test_other_outcomes_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(X, y)


def test_the_stopping_options_hold():
    assert len(classifier(max_terms=3, keep="last").fit(X, ILL).visits_[2, 2].terms) == 3
    assert classifier(target_mse=0.25).fit(X, ILL).heights_ is None


def test_cross_validation_stability_and_plots():
    status = np.where(ILL, "ill", "well")
    assert cross_val_score(classifier(), X, status, cv=2, scoring="roc_auc").min() > 0.75
    stability = selection_frequencies(classifier(), X, status, n_subsamples=4)
    assert list(stability.interactions.values()) == [1.0]
    model = classifier().fit(X, status)
    left, right = Figure().subplots(1, 2)
    assert plot_lattice(model, ax=left).get_title().startswith("Heights (1, 1)")
    assert plot_interactions(model, ax=right).get_title().startswith("1 interaction")
    left.figure.savefig(io.BytesIO())


def test_every_subsample_keeps_a_rare_class():
    rare = np.arange(600) < 2
    stability = selection_frequencies(classifier(), X, rare, n_subsamples=6, fraction=0.2)
    assert stability.heights == {None: 1.0}
