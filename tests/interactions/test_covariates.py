"""Covariates: what they remove, the forms they take, and how they travel with X."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import zscore
from sklearn import config_context
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from studies import TREES, Study, pairs

from graphdist.interactions import (
    InteractionClassifier,
    InteractionRegressor,
    selection_frequencies,
    significance,
)

N = 400
rng = np.random.default_rng(5)
AGE, BATCH = rng.normal(size=N), rng.integers(12, size=N)
SHIFT = zscore(rng.permutation(12))[BATCH]
NAMES = np.array([f"run {code}" for code in BATCH], dtype=object)
CONFOUNDERS = {
    "a number with a curved effect": (AGE, 50 + 10 * AGE),
    "collinear numbers": (AGE, np.column_stack([AGE, 12 * AGE, np.ones(N)])),
    "labels": (SHIFT, NAMES),
    "labels coded as numbers": (SHIFT, BATCH),
    "nested labels": (SHIFT, {"batch": NAMES, "site": BATCH < 6}),
}


@pytest.mark.parametrize("estimator", [InteractionRegressor, InteractionClassifier])
@pytest.mark.parametrize("kind", CONFOUNDERS)
def test_a_confounder_gives_no_finding_once_it_is_passed(estimator, kind):
    driver, covariates = CONFOUNDERS[kind]
    study = Study(1, N, shift=1.5 * driver)
    index = 2 * (driver**2 - 1)
    y = study.cases(index) if estimator is InteractionClassifier else index + study.noise()
    assert estimator(*TREES).fit(study.X, y).interactions_
    assert not estimator(*TREES).fit(study.X, y, covariates=covariates).interactions_


def test_a_level_for_each_matched_pair_does_not_double_the_evidence():
    pair = pd.Categorical(np.arange(120) // 2)
    model = InteractionClassifier(*TREES, criterion="aic", main_effects=False, max_terms=2)
    y = np.arange(120) % 2
    assert sum(bool(model.fit(Study(s, 120).X, y, pair).interactions_) for s in range(12)) <= 1
    study = Study(0, 120)
    y = (study.a * study.c + 0.3 * study.noise()).reshape(-1, 2).argsort(axis=1).ravel()
    assert model.fit(study.X, y, pair).interactions_


def matched(size, n_sets):
    """Return a study with one case in each set, drawn by the conditional logistic law."""
    study = Study(3, size * n_sets)
    a, _, c, _ = zscore(study.X).reshape(-1, 4, 3).mean(axis=2).T
    risks = (a * c + study.rng.gumbel(size=len(a))).reshape(n_sets, size)
    y = (risks == risks.max(axis=1, keepdims=True)).ravel()
    sets = np.arange(len(y)) // size
    covariates = {"age": study.noise()[sets], "set": pd.Categorical(sets)}
    model = InteractionClassifier(*TREES, main_effects=False).fit(study.X, y, covariates)
    assert pairs(model) == [("A", "C")]
    risk = model.predict_proba(study.X, covariates)[:, 1]
    assert_allclose(risk.reshape(n_sets, size).sum(axis=1), 1, atol=0.01)
    return model.interactions_[0].coef, (a * c).reshape(n_sets, size), y.reshape(n_sets, size)


@pytest.mark.parametrize(("size", "tolerance"), [(2, 0.05), (4, 0.1)])
def test_matched_sets_get_the_log_odds_of_conditional_logistic_regression(size, tolerance):
    coef, products, y = matched(size, 100)
    peer = minimize_scalar(lambda b: -log_softmax(b * products, axis=1)[y].sum())
    assert coef == pytest.approx(peer.x, rel=tolerance)


STUDY = Study(2, 150)
TABLE = pd.DataFrame({"age": 40 + 10 * STUDY.noise(), "sex": ["f", "f", "m"] * 50})
a, _, c, _ = zscore(STUDY.X).reshape(-1, 4, 3).mean(axis=2).T
Y = (2 * a * c + 0.1 * TABLE.age - 3 * (TABLE.sex == "m")).to_numpy()
WHOLE = pd.concat([TABLE, pd.DataFrame(STUDY.X).add_prefix("v")], axis=1)


def regressor():
    return InteractionRegressor(*TREES)


@pytest.mark.parametrize(
    "hold",
    [
        lambda table: table,
        lambda table: table.astype({"sex": "category"}),
        lambda table: table.astype(str),
        lambda table: table.to_dict("list"),
        lambda table: table.to_dict("records"),
        pl.from_pandas,
        pa.table,
    ],
)
def test_effects_are_recovered_from_any_table(hold):
    model = regressor().fit(STUDY.X, Y, covariates=hold(TABLE))
    assert (pairs(model), model.main_effects_) == ([("A", "C")], [])
    assert model.covariate_coef_ == pytest.approx({"age": 0.1, "sex=f": 0, "sex=m": -3})
    assert_allclose(model.predict(STUDY.X[2:3], hold(TABLE[["sex", "age"]][2:3])), Y[2:3])
    assert_allclose(model.predict(STUDY.X, TABLE.to_numpy()), Y)
    inside = regressor().fit(hold(WHOLE), Y, covariates=["age", "sex"])
    assert inside.score(hold(WHOLE[WHOLE.columns[::-1]]), Y) == pytest.approx(1)


def test_a_useless_covariate_stays_in_the_model():
    useless = STUDY.noise()
    y = 2 * a * c + STUDY.noise()
    model = regressor().fit(STUDY.X, y, covariates=useless)
    design = np.column_stack([np.ones(150), useless, a * c])
    assert model.covariate_coef_["x0"] == pytest.approx(np.linalg.lstsq(design, y)[0][1])


def test_gaps_are_predicted_at_the_average():
    model = regressor().fit(STUDY.X, Y, TABLE)
    unknown = model.predict(STUDY.X[:2], {"age": [None, None], "sex": [None, "new"]})
    average = [model.predict(STUDY.X[[row] * 150], TABLE).mean() for row in (0, 1)]
    assert_allclose(unknown, average, atol=0.01)


@pytest.mark.parametrize("estimator", [InteractionRegressor, InteractionClassifier])
def test_named_columns_travel_through_pipelines_and_scorers(estimator):
    classifies = estimator is InteractionClassifier
    pipeline = make_pipeline(FunctionTransformer(), estimator(*TREES))
    params = {f"{pipeline.steps[-1][0]}__covariates": ["age", "sex"]}
    y, scoring = (np.median(Y) < Y, "roc_auc") if classifies else (Y, "r2")
    assert cross_val_score(pipeline, WHOLE, y, cv=3, scoring=scoring, params=params).min() > 0.9


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_separate_table_travels_by_metadata_routing(in_pipeline):
    model = regressor()
    if in_pipeline:
        pytest.importorskip("sklearn", "1.8")  # 1.6 routes nothing to a Pipeline's own score.
        model = make_pipeline(FunctionTransformer(), model)
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(model, STUDY.X, Y, cv=2, params={"covariates": TABLE})
    assert scores.min() > 0.95


def test_stability_and_significance_are_adjusted_too():
    study = Study(1, N, shift=1.5 * SHIFT)
    y = 2 * SHIFT**2 + study.b * study.d + study.noise()
    model = regressor().fit(study.X, y, NAMES)
    for covariates in NAMES, None:
        stability = selection_frequencies(model, study.X, y, covariates, n_subsamples=3)
        assert list(stability.interactions.values()) == [1.0]
        assert not stability.pairs[:3].any()
    assert significance(model, study.X, y) == significance(model, study.X, y, NAMES) < 1e-6
    with pytest.raises(ValueError, match="pass them as covariates="):
        significance(model, study.X[1:], y[1:])


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (TABLE[1:], "X has 150 rows and covariates has 149"),
        (TABLE[::-1], "X and covariates list different samples"),
        (TABLE.assign(age=["old", *TABLE.age[1:]]), "'age' holds numbers, but row 0 has 'old'"),
        (TABLE.assign(age=np.inf), "row 0 has inf"),
        (TABLE.assign(age=TABLE.age.mask(TABLE.index > 146)), "3 of 150 samples, first in row 147"),
        (TABLE.assign(sex=["NA", *TABLE.sex[1:]]), "'sex' is missing in 1 of 150"),
        (TABLE.assign(name=[f"s{i}" for i in range(150)]), "'name' has 150 levels"),
        (["agee"], "no column 'agee'"),
    ],
)
def test_bad_covariates_are_refused(covariates, message):
    with pytest.raises(ValueError, match=message):
        regressor().fit(WHOLE.iloc[:, 2:], Y, covariates)


def test_predict_needs_the_covariates_of_the_fit():
    with pytest.raises(ValueError, match=r"\['age', 'sex'\]: pass them"):
        regressor().fit(STUDY.X, Y, TABLE).predict(STUDY.X)
    with pytest.raises(ValueError, match="fitted without covariates"):
        regressor().fit(STUDY.X, Y).predict(STUDY.X, TABLE)
