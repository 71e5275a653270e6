"""PerSubproblem keeps its subproblems apart, and tuners plug into any neighbour model."""

import numpy as np
import pytest
from sklearn.base import clone

import graphdist as gd
from graphdist.models import (
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

DOMAIN = gd.Domain(
    [gd.Categorical("kind", ["a", "b"]), gd.Real("x", 0, 9), gd.Real("z", 0, 1, when="kind == 'b'")]
)
X = DOMAIN.encode({"kind": list("baba"), "x": [0, 1, 8, 9], "z": [0, None, 1, None]})
Y = np.array([10, 1, 30, 3])


class WeighByRows:
    """A tuner whose answer shows what it was given."""

    def tune(self, estimator, distance, points, y):
        return distance.replace(weights={"x": y.sum()}), {"n_neighbors": len(points)}


def test_rows_of_other_subproblems_have_no_say():
    model = PerSubproblem(KNeighborsRegressor(n_neighbors=4)).fit(X, Y)
    assert model.predict(X).tolist() == [20, 2, 20, 2]
    assert model.subproblems_ == [("kind", "x", "z"), ("kind", "x")]


def test_a_subproblem_may_have_its_own_estimator():
    overrides = [({"kind": "a"}, KNeighborsRegressor(n_neighbors=1))]
    model = clone(PerSubproblem(KNeighborsRegressor(n_neighbors=2), overrides=overrides))
    assert model.fit(X, Y).predict(X).tolist() == [20, 1, 20, 3]


@pytest.mark.parametrize(
    ("where", "message"),
    [({"kind": "c"}, "not in"), ({"knd": "a"}, "kind"), ({"x": 1}, "only 1 of a subproblem's 2")],
)
def test_an_override_must_name_whole_subproblems(where, message):
    with pytest.raises((ValueError, KeyError), match=message):
        PerSubproblem(IDWRegressor(), overrides=[(where, IDWRegressor())]).fit(X, Y)


def test_probabilities_line_up_where_a_subproblem_lacks_a_class():
    model = PerSubproblem(KNeighborsClassifier(n_neighbors=2, tune=False)).fit(
        X, ["r", "p", "r", "q"]
    )
    assert model.predict_proba(X[:2]).tolist() == [[0, 0, 1], [0.5, 0.5, 0]]
    assert model.score(X, ["r", "p", "r", "q"]) == 0.75


def test_error_bars_come_from_each_rows_own_model():
    mean, std = PerSubproblem(GaussianProcessRegressor()).fit(X, Y).predict(X, return_std=True)
    own = GaussianProcessRegressor().fit(X[1::2], Y[1::2]).predict(X[1::2], return_std=True)
    assert np.array([mean[1::2], std[1::2]]) == pytest.approx(np.array(own))


def test_a_tuner_sets_the_metric_and_what_was_left_open():
    model = KNeighborsRegressor(tune=WeighByRows()).fit(X, Y)
    assert (model.metric_.weights["x"], model.n_neighbors_) == (44, 4)
    assert model.set_params(n_neighbors=1).fit(X, Y).n_neighbors_ == 1


def test_a_tuner_sees_one_subproblem_at_a_time():
    model = PerSubproblem(KNeighborsRegressor(tune=WeighByRows())).fit(X, Y)
    assert [each.metric_.weights["x"] for each in model.estimators_] == [40, 4]


def test_an_override_may_name_a_part_of_a_structured_column():
    rows = [{"sizes": sizes} for sizes in [(8,), (64,), (8, 8), (64, 32)]]
    overrides = [({"sizes.length": 2}, KNeighborsRegressor(n_neighbors=1))]
    model = PerSubproblem(KNeighborsRegressor(n_neighbors=2), overrides=overrides)
    assert model.fit(rows, [1, 3, 10, 30]).predict(rows).tolist() == [2, 2, 10, 30]
