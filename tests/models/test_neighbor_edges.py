"""Column order, ties, infinite distances and odd targets in the neighbour models."""

import math

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist.models import (
    MADS,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

SQUARE = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)])


def test_unnamed_query_columns_follow_the_training_table_and_not_the_domain():
    table = pd.DataFrame({"b": [0.0, 1.0], "a": [1.0, 0.0]})
    model = KNeighborsRegressor(SQUARE, n_neighbors=1, tune=False).fit(table, [10, 20])
    for queries in (table, table.to_numpy(), table.to_numpy().tolist()):
        assert model.predict(queries).tolist() == [10, 20]


def test_ties_in_a_table_sorted_by_its_target_do_not_all_fall_one_way():
    table, y = {"kind": ["a", "b"] * 200}, np.arange(400.0)
    assert KNeighborsRegressor(n_neighbors=40).fit(table, y).predict(table).mean() > 150
    in_order = KNeighborsRegressor(n_neighbors=2, tune=False).fit(table, y)
    assert in_order.predict({"kind": ["a", "b"]}).tolist() == [1, 2]


def test_infinitely_far_neighbours_do_not_count():
    metric = gd.Distance(gd.Domain([gd.Real("x", 0, 1, optional=True)]), theta=math.inf)
    table, query = {"x": [0.0, 1.0, None]}, {"x": [0.5, None]}
    regressor = KNeighborsRegressor(metric, n_neighbors=3, tune=False).fit(table, [1, 3, 100])
    assert regressor.predict(query).tolist() == [2, 100]
    classifier = KNeighborsClassifier(metric, n_neighbors=3, tune=False).fit(table, list("ppq"))
    assert classifier.predict_proba(query).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("model", [KNeighborsRegressor(n_neighbors=2), IDWRegressor()])
def test_targets_near_the_largest_float_do_not_overflow(model):
    fitted = model.fit({"x": [0.0, 2.0]}, [1.2e308, 1.6e308])
    assert fitted.predict({"x": [1.0]}) == pytest.approx([1.4e308])


@pytest.mark.parametrize(
    ("y", "message"),
    [(np.ma.array([1.0, 2.0], mask=[0, 1]), "masked"), (np.array([1, 2], "m8[s]"), "seconds")],
)
def test_targets_that_only_look_like_numbers_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        IDWRegressor().fit({"x": [0.0, 2.0]}, y)


@pytest.mark.parametrize("wrap", [lambda model: model, PerSubproblem], ids=["Graph", "Sub"])
def test_mads_learns_which_levels_are_alike(wrap):
    domain = gd.Domain([gd.Categorical("c", list("pqr")), gd.Real("x", 0, 1)])
    points = domain.sample(90, seed=0)
    table = domain.decode(points)
    y = np.sin(9 * table["x"]) + 5 * (table["c"] == "r")
    model = wrap(IDWRegressor(domain, power=4, tune=MADS(400))).fit(points, y)
    assert np.corrcoef(model.predict(points), y)[0, 1] > 0.99
    fitted = model.estimators_[0] if wrap is PerSubproblem else model
    (_, p_to_q, p_to_r), *_ = fitted.metric_.domain["c"].distances
    assert p_to_q < p_to_r / 2
