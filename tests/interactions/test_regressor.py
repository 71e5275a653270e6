"""The estimator and its selection frequencies, as a user meets them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import check_estimator

from graphdist.interactions import (
    Hierarchy,
    InteractionClassifier,
    InteractionRegressor,
    selection_frequencies,
)

rng = np.random.default_rng(0)
G = pd.DataFrame(5 + 3 * rng.normal(size=(120, 6)), columns=list("abcdef"))
M = pd.DataFrame(rng.normal(size=(120, 4)), columns=list("wxyz"))
X = pd.concat([G, M], axis=1)
ZG, ZM = zscore(G.to_numpy()), zscore(M.to_numpy())
SIGNAL = 7 + 6 * ZG[:, :3].mean(axis=1) * ZM[:, 2:].mean(axis=1) + 2 * ZG[:, 5]
Y = SIGNAL + 0.3 * rng.normal(size=120)
TREE_G = Hierarchy.from_labels([list("PPPQQQ")], names=G.columns)
TREE_M = Hierarchy.from_labels([list("RRSS")], names=M.columns)


def regressor(**options):
    return InteractionRegressor(TREE_G, TREE_M, **options)


def found(model):
    return [(pair.variables_g, pair.variables_m) for pair in model.interactions_]


TRUTH = [(("a", "b", "c"), ("y", "z"))]


@pytest.mark.parametrize("solver", ["stepwise", "omp", "lasso"])
@pytest.mark.parametrize("search", ["exhaustive", "diagonal", "greedy"])
def test_noise_free_data_gives_back_the_model(solver, search):
    model = regressor(solver=solver, search=search).fit(X, SIGNAL)
    assert (model.heights_, found(model)) == ((1, 1), TRUTH)
    assert (model.interactions_[0].group_g, model.interactions_[0].group_m) == ("P", "S")
    assert [(e.view, e.variables) for e in model.main_effects_] == [("G", ("f",))]
    assert_allclose([model.intercept_, model.interactions_[0].coef], [7, 6])
    assert_allclose(model.coef_, np.outer([1, 1, 1, 0, 0, 0], [0, 0, 1, 1]), atol=1e-10)
    assert_allclose(model.predict(X[:1]), SIGNAL[:1])
    assert np.isfinite(model.criterion_).sum() == len(model.visits_)


@pytest.mark.parametrize("compression", ["mean", "hmfa"])
def test_leaf_coefficients_give_the_predictions_and_the_reported_error(compression):
    model = regressor(compression=compression).fit(X, Y)
    products = np.einsum("ig,gm,im->i", ZG, model.coef_, ZM)
    expected = model.intercept_ + np.hstack([ZG, ZM]) @ model.main_coef_ + products
    assert_allclose(model.predict(X), expected)
    assert np.mean((Y - expected) ** 2) == pytest.approx(model.visits_[model.heights_].mse)


def test_hmfa_finds_a_group_whose_variables_cancel_in_the_mean():
    g = np.column_stack([ZG[:, 0], -ZG[:, 0]])
    tree = Hierarchy.from_labels([["both", "both"]], leaves=False)
    y = ZG[:, 0] * ZM[:, 0] + Y - SIGNAL
    assert InteractionRegressor(tree, TREE_M).fit((g, M), y).heights_ is None
    assert InteractionRegressor(tree, TREE_M, compression="hmfa").fit((g, M), y).heights_ == (0, 2)


@pytest.mark.parametrize(
    "table",
    [
        X.to_numpy(),
        X[list("zawbxcydfe")],
        pl.from_dict({name: X[name].to_numpy() for name in "zawbxcydfe"}),
        (G[list("fedcba")], M),
        (G.to_numpy(), M),
        pd.DataFrame(X.to_numpy()),
    ],
)
def test_every_layout_gives_the_same_fit(table):
    model = regressor().fit(table, Y)
    assert found(model) == TRUTH
    assert_allclose(model.predict(table), regressor().fit(X, Y).predict(X))


def test_unnamed_trees_take_the_tables_names():
    trees = Hierarchy.from_labels([list("PPPQQQ")]), Hierarchy.from_labels([list("RRSS")])
    assert found(InteractionRegressor(*trees).fit(X, Y)) == TRUTH
    assert found(InteractionRegressor(trees[0], TREE_M).fit(X[list("zyxwabcdef")], Y)) == TRUTH


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_units_change_nothing(scale):
    model = regressor().fit(X * scale, Y * scale)
    assert_allclose(model.predict(X * scale) / scale, regressor().fit(X, Y).predict(X))


@pytest.mark.parametrize("compression", ["mean", "hmfa"])
def test_a_constant_column_gets_no_weight(compression):
    model = regressor(compression=compression).fit(X.assign(a=0.1), Y)
    assert model.coef_[1].any()
    assert not model.coef_[0].any()
    assert_allclose(model.predict(X), model.predict(X.assign(a=0.1)))
    assert regressor(compression=compression).fit(X * 0, Y).heights_ is None


@pytest.mark.parametrize("y", [np.full(120, 0.1), np.zeros(120), 2 * ZG[:, 5], Y - SIGNAL])
def test_nothing_is_selected_where_there_is_nothing(y):
    model = regressor().fit(X, y)
    assert (model.heights_, model.interactions_, model.coef_.any()) == (None, [], False)
    assert model.predict(X).mean() == pytest.approx(y.mean())


def test_an_outlier_is_no_interaction():
    y = Y - SIGNAL
    y[np.abs(ZG[:, 0] * ZM[:, 0]).argmax()] += 30
    assert regressor(robust=False).fit(X, y).heights_ is not None
    assert regressor().fit(X, y).heights_ is None


# Each of these draws can be fitted exactly by a dozen terms, or nearly so by two.
@pytest.mark.parametrize("seed", [9, 15, 17, 35, 79, 82])
def test_sparse_counts_do_not_explain_a_few_random_cases(seed):
    rng = np.random.default_rng(seed)
    views = rng.poisson(0.05, (40, 30)), rng.poisson(0.05, (40, 30))
    trees, y = list(map(Hierarchy.from_data, views)), rng.random(40) < 0.15
    for model in InteractionRegressor(*trees, family="normal"), InteractionClassifier(*trees):
        assert model.fit(views, y).heights_ is None


def test_the_number_of_terms_can_be_fixed_by_heights():
    model = regressor(max_terms={(1, 1): 3, (2, 2): 5}, keep="last").fit(X, Y)
    assert [len(model.visits_[at].terms) for at in [(1, 1), (2, 2)]] == [3, 5]
    assert regressor(target_mse=100).fit(X, Y).heights_ is None
    assert regressor(tol=1).fit(X, Y).heights_ is None


@pytest.mark.parametrize(
    ("table", "y", "message"),
    [
        (X, Y[1:], "X has 120 rows and y has 119"),
        ((G, M[1:]), Y, "G has 120 rows and M has 119"),
        ((G, M[::-1]), Y, "different samples"),
        ((G.rename(index=str), M[::-1]), Y, "different samples"),
        (X.assign(x=np.nan), Y, "NaN or infinity in 120 of its cells, first in row 0, column 'x'"),
        (X, Y * np.nan, "y contains NaN"),
        (X, pd.Series(Y)[::-1], "X and y list different samples"),
        ((G.to_numpy(), M.rename(index=str)), pd.Series(Y)[::-1], "M and y list different"),
        (X.assign(a="mouse"), Y, r"not numbers: \['a'\]"),
        (X, Y * 1e-170, "y has values of size"),
        (X, Y * 1e170, "y has values of size"),
        (X.drop(columns="a"), Y, "9 columns, but tree_g has 6 and tree_m has 4"),
        ((M, G), Y, "4 columns, but tree_g has 6"),
        (X.rename(columns={"x": "X"}), Y, r"variables of tree_m: \['x'\]"),
        (X.rename(columns={"x": "w"}), Y, "'w'"),
    ],
)
def test_bad_data_is_refused(table, y, message):
    with pytest.raises(ValueError, match=message):
        regressor().fit(table, y)


@pytest.mark.parametrize(
    "option",
    [
        {"solver": "x"},
        {"tol": np.nan},
        {"max_terms": -1},
        {"max_terms": {(9, 9): 1}},
        {"tree_g": 3},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        regressor().set_params(**option).fit(X, Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seen", [X, X.to_numpy(), (G, M), X[list("zawbxcydfe")]])
@pytest.mark.parametrize("given", [X[list("fzewdxcyba")], (G[list("cabfde")], M[list("zyxw")])])
def test_predict_finds_columns_by_name(seen, given):
    model = pickle.loads(pickle.dumps(regressor().fit(seen, SIGNAL)))
    assert_allclose(model.predict(given), SIGNAL)


def test_predict_takes_unnamed_columns_in_the_order_of_the_fit():
    mixed = X[list("zbwcxdyefa")]
    model = regressor().fit(mixed, SIGNAL)
    assert_allclose(model.predict(mixed.to_numpy()), SIGNAL)
    assert_allclose(model.predict((G[list("bcdefa")].values, M[list("zwxy")].values)), SIGNAL)


def test_predict_refuses_other_columns():
    model = InteractionRegressor(Hierarchy.from_labels([list("PPPQQQ")]), TREE_M).fit((G, M), Y)
    with pytest.raises(ValueError, match=r"variables of tree_g: \['a'\]"):
        model.predict((G.rename(columns={"a": "A"}), M))
    with pytest.raises(ValueError, match="4 columns, but tree_g has 6"):
        model.predict((M.to_numpy(), G.to_numpy()))


def test_a_sorted_taxonomy_still_finds_its_numbered_columns():
    tree = Hierarchy.from_taxonomy(pd.DataFrame({"genus": list("RRSS")}).iloc[[2, 0, 3, 1]])
    views = pd.DataFrame(ZG), pd.DataFrame(ZM)
    for table in views, pd.concat(views, axis=1).to_numpy()[:, [*range(6), 8, 6, 9, 7]]:
        model = InteractionRegressor(TREE_G, tree).fit(table, SIGNAL)
        assert [(pair.group_g, pair.group_m) for pair in model.interactions_] == [("P", "S")]
        assert_allclose(model.predict(views), SIGNAL)


def test_rows_are_checked_in_scores_and_pass_in_cross_validation():
    named = X.rename(index="mouse{}".format)
    folds = KFold(2, shuffle=True, random_state=0)
    for y in pd.Series(Y), pd.Series(Y, named.index):
        assert cross_val_score(regressor(), named, y, cv=folds).min() > 0.95
    with pytest.raises(ValueError, match="row 0 is 'mouse0' in X and 'mouse119' in y"):
        regressor().fit(named, y).score(named, y[::-1])


def test_a_tree_cut_at_every_merge_does_not_hold_every_heights_features():
    wide = np.random.default_rng(0).normal(size=(600, 200))
    deep = Hierarchy.from_data(wide, n_groups=range(1, 201))
    model = InteractionRegressor(deep, Hierarchy.from_labels([[0]]), max_terms=1)
    tracemalloc.start()
    try:
        model.fit((wide, wide[:, :1]), wide[:, 5] * wide[:, 0])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found(model) == [(("g5",), ("m0",))]
    assert peak < 30e6  # All the features would take 96 MB.


def test_works_in_a_grid_search():
    search = GridSearchCV(regressor(), {"main_effects": [False, True]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"main_effects": True}
    assert search.best_score_ > 0.97


class AnyWidth:
    """scikit-learn's checks vary the number of columns, which the trees would fix."""

    def fit(self, X, y, covariates=None):
        width = check_array(X, ensure_min_features=2).shape[1]
        given = self.tree_g, self.tree_m
        self.tree_g, self.tree_m = (Hierarchy.from_labels([[0] * n]) for n in (1, width - 1))
        try:
            return super().fit(X, y)
        finally:
            self.tree_g, self.tree_m = given


class AnyWidthRegressor(AnyWidth, InteractionRegressor):
    pass


class AnyWidthClassifier(AnyWidth, InteractionClassifier):
    pass


# Several checks give a regressor a target with two values, which "auto" refuses.
@pytest.mark.parametrize(
    "model", [AnyWidthRegressor(None, None, family="normal"), AnyWidthClassifier(None, None)]
)
def test_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


def test_a_real_interaction_is_stable():
    model = regressor()
    noisy = SIGNAL + 4 * (Y - SIGNAL)
    stable = selection_frequencies(model, X[list("zawbxcydfe")], noisy, n_subsamples=8)
    assert stable.heights[1, 1] >= 0.75
    assert list(stable.interactions.values()) == [1.0]
    assert list(stable.exact.values()) == [stable.heights[1, 1]]
    assert stable.pairs[:3, 2:].min() == 1
    assert stable.pairs[3:].max() < 0.3
    assert not hasattr(model, "heights_")


def test_an_hmfa_feature_that_turns_round_between_subsamples_is_still_found():
    noise = np.random.default_rng(3).normal(size=(120, 4))
    g = ZG[:, :1] * [1, 1, -1, -1] + 0.5 * noise
    tree = Hierarchy.from_labels([[0] * 4], leaves=False)
    model = InteractionRegressor(tree, TREE_M, compression="hmfa")
    y = ZG[:, 0] * ZM[:, 0] + Y - SIGNAL
    stable = selection_frequencies(model, (g, M), y, n_subsamples=20, fraction=0.5)
    assert list(stable.interactions.values()) == list(stable.exact.values()) == [1.0]


def test_lucky_interactions_are_not():
    greedy = regressor(criterion="aic", robust=False)
    lucky = selection_frequencies(greedy, (G, M), Y - SIGNAL, n_subsamples=10, fraction=0.5)
    assert np.mean(list(lucky.exact.values())) < 0.6
    again = selection_frequencies(clone(greedy), X, Y - SIGNAL, n_subsamples=10, fraction=0.5)
    assert again.heights == lucky.heights
    with pytest.raises(ValueError, match="fraction must keep"):
        selection_frequencies(greedy, X, Y, fraction=1)
