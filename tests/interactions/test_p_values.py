"""p-values against the F test and Sidak's formula, under the null, and for true findings."""

import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError
from studies import TREES, Study, pairs

from graphdist.interactions import (
    Hierarchy,
    InteractionClassifier,
    InteractionRegressor,
    p_values,
    significance,
)

LAX = {"criterion": "aic", "robust": False, "max_terms": 4}
OUTCOMES = {
    "numeric": (InteractionRegressor, lambda s, index: index + s.noise()),
    "binary": (InteractionClassifier, lambda s, index: s.cases(1.5 * index - 1)),
    "counts": (InteractionRegressor, lambda s, index: s.rng.poisson(np.exp(0.5 * index))),
}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_lucky_findings_are_seldom_significant(kind):
    estimator, draw = OUTCOMES[kind]
    least = []
    for seed in range(8):
        study = Study(seed, 150)
        y = draw(study, study.a + study.c)
        p = significance(estimator(*TREES, **LAX).fit(study.X, y), study.X, y, n_resamples=199)
        least += [p.min()] if len(p) else []
    assert len(least) >= 6
    assert sum(p < 0.05 for p in least) <= 1


@pytest.mark.parametrize("kind", OUTCOMES)
def test_only_the_true_finding_is_significant(kind):
    estimator, draw = OUTCOMES[kind]
    study = Study(0, 400, noise=0.1)
    y = draw(study, study.b + study.a * study.c)
    model = estimator(
        *TREES,
        keep="last",
        rule="sparsity",
        max_terms=dict.fromkeys(np.ndindex(3, 3), 0) | {(1, 1): 4},
    )
    p = significance(model.fit(study.X, y), study.X, y)
    assert (len(p), pairs(model)[0]) == (4, ("A", "C"))
    assert 0 < p[0] < 1e-6
    assert p[1:].min() > 0.05


def test_independent_candidates_give_sidaks_correction_of_the_f_test(monkeypatch):
    rng = np.random.default_rng(1)
    g, m = stats.zscore(rng.normal(size=(2, 2000, 5)), axis=1)
    y = 0.09 * g[:, 0] * m[:, 0] + rng.normal(size=2000)
    tree = Hierarchy.from_labels([list("abcde")])
    only_leaves = {(0, 0): 0, (0, 1): 0, (1, 0): 0, (1, 1): 1}
    model = InteractionRegressor(tree, tree, keep="last", rule="error", max_terms=only_leaves)
    [(left, right)] = pairs(model.fit((g, m), y))
    a, b = g[:, "abcde".index(left)], m[:, "abcde".index(right)]
    design = np.column_stack([np.ones(2000), a, b, a * b])
    without, beside = (np.linalg.lstsq(design[:, :k], y)[1][0] for k in (3, 4))
    bound = 4 * 25 * stats.f.sf((without / beside - 1) * 1996, 1, 1996)
    assert 0.05 < bound < 1
    # The four models have 25, 5, 5 and 1 candidates, and overlap a little.
    sidak = 1 - np.prod([(1 - bound / 4 / size) ** size for size in (25, 5, 5, 1)])
    monkeypatch.setattr(p_values, "PLAINLY_CHANCE", 1)
    [p] = significance(model, (g, m), y, n_resamples=2000)
    assert 0.75 * sidak < p < 1.05 * sidak
    assert significance(model, (g, m), y, n_resamples=2000) == p
    monkeypatch.setattr(p_values, "MAX_RESAMPLED", 0)
    assert significance(model, (g, m), y)[0] == pytest.approx(bound, rel=0.02)


def test_new_samples_can_confirm_a_finding_or_not():
    first, second = Study(0, 200), Study(1, 200)
    model = InteractionRegressor(*TREES).fit(first.X, first.a * first.c + first.noise())
    assert significance(model, second.X, second.a * second.c + second.noise())[0] < 1e-6
    assert significance(model, second.X, second.noise())[0] > 0.05


def test_no_findings_no_fit_and_no_resamples():
    study = Study(0, 50)
    model, y = InteractionRegressor(*TREES), study.noise()
    with pytest.raises(NotFittedError):
        significance(model, study.X, y)
    assert significance(model.fit(study.X, y), study.X, y).shape == (0,)
    with pytest.raises(ValueError, match="n_resamples must be at least 1"):
        significance(model, study.X, y, n_resamples=0)
    with pytest.raises(ValueError, match="2 sample"):
        significance(model, study.X[:2], y[:2])
