"""A regressor fits each column of a table of targets as it would fit that column alone."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.metrics import r2_score

import graphdist as gd
from graphdist.models import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor, PerSubproblem

X = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
Y = pd.DataFrame({"cost": np.sin(5 * X.a), "mass": 100 * X.b**2})


@pytest.mark.parametrize(
    "model", [IDWRegressor(), KNeighborsRegressor(), PerSubproblem(IDWRegressor())], ids=repr
)
def test_each_target_is_fitted_as_if_alone(model):
    weights = np.arange(60) % 3
    both = clone(model).fit(X, Y, weights)
    alone = [clone(model).fit(X, Y[name], weights) for name in Y]
    assert both.target_names_ == ["cost", "mass"]
    assert_array_equal(both.predict(X / 2).T, [one.predict(X / 2) for one in alone])
    assert_array_equal(both.leave_one_out().T, [one.leave_one_out() for one in alone])
    assert both.predict(X[:0]).shape == (0, 2)
    assert both.score(X, Y) == r2_score(Y, both.predict(X))


def test_each_target_has_its_own_metric():
    cost, mass = (one.metric_.weights for one in IDWRegressor().fit(X, Y).estimators_)
    assert cost["a"] > 3 * cost["b"]
    assert mass["b"] > 3 * mass["a"]


@pytest.mark.parametrize(
    "y",
    [
        Y.to_numpy(),
        Y.to_numpy().tolist(),
        list(Y.itertuples(index=False, name=None)),
        Y.to_dict("list"),
        Y.to_dict("records"),
        Y.to_records(index=False),
        pl.from_pandas(Y),
        pa.Table.from_pandas(Y),
    ],
    ids=lambda y: type(y).__name__,
)
def test_targets_come_in_every_form_of_table(y):
    model = KNeighborsRegressor(n_neighbors=1, tune=False)
    assert_array_equal(model.fit(X, y).predict(X), Y)
    assert model.score(X, y) == model.score(X, Y) == 1


@pytest.mark.parametrize("model", [IDWRegressor(), PerSubproblem(IDWRegressor())], ids=repr)
def test_a_score_matches_named_targets_by_name(model):
    model = clone(model).fit(X[:40], Y[:40])
    expected = r2_score(Y, model.predict(X))
    assert model.score(X, Y[["mass", "cost"]].assign(note="x")) == pytest.approx(expected)
    for other in (Y.cost, Y.rename(columns={"mass": "weight"})):
        with pytest.raises(ValueError, match="a column for each of the targets"):
            model.score(X, other)


def test_a_column_vector_is_one_target():
    with pytest.warns(DataConversionWarning):
        assert IDWRegressor().fit(X, Y[["cost"]]).predict(X).shape == (60,)


def test_a_dict_of_one_column_is_one_target_wherever_y_goes():
    model = IDWRegressor().fit(X[:40], {"cost": Y.cost[:40]})
    assert model.score(X, {"cost": Y.cost}) == r2_score(Y.cost, model.predict(X))
    labels = {"heavy": Y.mass > 50}
    assert KNeighborsClassifier(n_neighbors=1, tune=False).fit(X, labels).score(X, labels) == 1


def test_a_fit_leaves_nothing_of_the_last_one():
    model = KNeighborsRegressor().fit(X, Y.cost).fit(X, Y)
    assert not hasattr(model, "metric_")
    assert not hasattr(model, "n_neighbors_")
    with pytest.raises(ValueError, match="one of estimators_"):
        model.kneighbors(X)
    assert model.fit(X, Y.cost).predict(X).shape == (60,)
    assert not hasattr(model, "estimators_")
    with pytest.raises(ValueError, match="rows"):
        model.fit(X, Y).fit(X, Y[:5])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_every_target_is_checked_and_named():
    with pytest.raises(ValueError, match=r"target 'mass'.*row 3") as caught:
        IDWRegressor().fit(X, Y.assign(mass=Y.mass.mask(Y.index == 3)))
    assert (caught.value.column, caught.value.row) == ("mass", 3)
    with pytest.raises(gd.DomainError, match="'mass' of X equals y"):
        IDWRegressor().fit(X.assign(mass=Y.mass), Y)
    with pytest.raises(gd.InvalidPointError, match="predicts from 'b'"):
        IDWRegressor().fit(X, Y).predict(X.assign(b=np.nan))


def test_a_classifier_takes_one_target():
    with pytest.raises(ValueError, match="1d array"):
        KNeighborsClassifier().fit(X, Y > 0.5)
