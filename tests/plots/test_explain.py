"""The shares of one distance add up, and stand under the variable that decided them."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from public_domains import turbofan_domain
from random_domains import random_domain

import graphdist as gd
from graphdist import Categorical, Distance, Domain, Integer, Real, plots
from graphdist.models import (
    Covariance,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    IDWRegressor,
)

PLANE = Domain([Real("a", 0, 1), Real("b", 0, 1)])
JET = {"extra_shafts": 0, "overall_pressure_ratio": 1.1, "rpm_1": 1000, "offtake_1": 0}
JET |= {"offtake_2": 0, "fan": 0}
GEARED = JET | {"fan": 1, "bypass_ratio": 5, "fan_pressure_ratio": 1.5, "mixed_nozzle": 0}
GEARED |= {"gearbox": 1, "gear_ratio": 2}


def explained(*arguments, **options):
    return plots.explain(*arguments, ax=Figure().subplots(), **options)


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def widths(ax):
    return [patch.get_width() for patch in ax.patches]


@pytest.mark.parametrize(
    ("p", "expected"),
    [(1, [4 / 7, 3 / 7]), (2, [0.64, 0.36]), (3, [64 / 91, 27 / 91]), (math.inf, [1, 0])],
)
@pytest.mark.parametrize("weight", [1, 1e200])
def test_a_share_is_of_the_sum_of_powers(p, expected, weight):
    ax = explained(Distance(PLANE, p=p, weights=weight), {"a": 0, "b": 1}, {"a": 0.375, "b": 0.5})
    assert widths(ax) == pytest.approx(expected)
    assert labels(ax) == [f"b: {expected[0]:.0%}", f"a: {expected[1]:.0%}"]
    assert [text.get_text() for text in ax.texts] == ["1 → 0.5", "0 → 0.375"]


def test_what_a_missing_fan_takes_with_it_counts_for_the_fan():
    distance = Distance(turbofan_domain())
    jet = JET | {"rpm_1": 20_000, "extra_shafts": 1, "pressure_share_2": 0, "rpm_2": 1000}
    ax = explained(distance, GEARED, jet)
    # Of 9.25: the fan and five variables; half of the shafts' range and two variables; one range.
    assert labels(ax) == ["no fan: 65%", "with extra_shafts: 24%", "rpm_1: 11%"]
    assert ax.texts[0].get_text() == "1 → 0\ndecides bypass_ratio, fan_pressure_ratio and 3 more"
    assert ax.get_title() == f"Distance {math.sqrt(9.25):.4g} (p = 2)"
    assert labels(explained(distance, jet, GEARED))[:2] == ["with fan: 65%", "no extra_shafts: 24%"]


def test_a_parent_that_stays_decides_nothing():
    direct = GEARED | {"gearbox": 0, "gear_ratio": None, "bypass_ratio": 12.5}
    ax = explained(Distance(turbofan_domain()), GEARED | {"bypass_ratio": 2}, direct)
    assert labels(ax) == ["no gearbox: 67%", "bypass_ratio: 33%"]


def test_a_parent_without_weight_still_heads_its_children():
    ax = explained(Distance(turbofan_domain(), weights={"fan": 0}), GEARED, JET)
    assert labels(ax) == ["no fan: 100%"]


def test_of_two_parents_the_one_that_turns_the_condition_decides():
    child = Real("c", 0, 1, when="a > 0.1 and b > 0.5")
    points = {"a": 1, "b": 1, "c": 0}, {"a": 0.5, "b": 0.5}
    distance = Distance(Domain([*PLANE, child]), p=1)
    assert labels(explained(distance, *points)) == ["b: 75%", "a: 25%"]
    assert labels(explained(distance, *points[::-1])) == ["b: 75%", "a: 25%"]


def test_an_optional_cell_is_its_own_cause():
    domain = Domain([Integer("n", 1, 3), Real("c", 0, 1, when="n >= 2", optional=True)])
    ax = explained(Distance(domain, p=1), {"n": 2, "c": 0}, {"n": 3})
    assert labels(ax) == ["c: 67%", "n: 33%"]


def test_a_code_of_0_with_a_branch_of_its_own_is_not_called_absent():
    branches = [Real(f"x{code}", 0, 1, when=f"solver == {code}") for code in (0, 1)]
    distance = Distance(Domain([Categorical("solver", [0, 1]), *branches]))
    ax = explained(distance, {"solver": 1, "x1": 0}, {"solver": 0, "x0": 0})
    assert labels(ax) == ["solver: 100%"]


@pytest.mark.parametrize("seed", range(10))
def test_bars_and_percentages_add_up_whatever_is_left_out(seed):
    domain = random_domain(seed, n_variables=20)
    ax = explained(Distance(domain), *domain.sample(2, seed=seed), max_bars=1 + seed)
    assert sum(widths(ax)) == pytest.approx(1)
    assert sum(int(label.rpartition(" ")[2][:-1]) for label in labels(ax)) == 100
    assert len(labels(ax)) <= 2 + seed


def test_equal_points_have_no_bars():
    ax = explained(Distance(PLANE), {"a": 0, "b": 1}, {"a": 0, "b": 1})
    assert (labels(ax), ax.get_title()) == ([], "Distance 0 (p = 2)")


def test_a_bend_stretches_one_end():
    covariance = Covariance(PLANE, bends={"a": math.log(100)})
    ax = explained(covariance, {"a": 0, "b": 0}, {"a": 1 / 11, "b": 0.5})
    assert labels(ax) == ["a: 50%", "b: 50%"]  # 1 + 99 / 11 is half way from 1 to 100.


@pytest.mark.parametrize("seed", range(10))
def test_the_terms_of_a_covariance_give_its_value(seed):
    domain = random_domain(seed)
    covariance = Covariance(domain, kernel="exponential")
    x, y = domain.sample(2, seed=seed)
    length = math.hypot(*covariance.terms(x, y).values())
    assert math.exp(-length) == pytest.approx(covariance(x, y).item())


def test_a_classifier_is_explained_by_its_covariance():
    X = np.random.default_rng(0).random((40, 2))
    model = GaussianProcessClassifier(PLANE).fit(X, X[:, 0] > 0.5)
    ax = explained(model, X[:1], X[1:2])
    assert ax.get_title().endswith(f"correlation {model.covariance_(X[:2])[0, 1]:.3g}")


def test_a_gaussian_process_tells_a_step_that_matters_from_one_that_does_not():
    X = np.random.default_rng(0).random((120, 2)) ** 2
    model = GaussianProcessRegressor(PLANE).fit(X, np.log(X + 0.002).sum(axis=1))
    ax = explained(model, {"a": 0, "b": 0.9}, {"a": 0.1, "b": 1})
    assert labels(ax)[0].startswith("a")
    assert widths(ax)[0] > 0.95


def test_mistakes_are_named():
    X = PLANE.sample(5, seed=0)
    with pytest.raises(ValueError, match="one point, but got 5"):
        explained(Covariance(PLANE), X, X[0])
    with pytest.raises(TypeError, match="one of estimators_"):
        explained(IDWRegressor(PLANE).fit(X, X.coordinates), X[0], X[1])
    with pytest.raises(gd.InvalidPointError, match="'a' is 2"):
        explained(Distance(PLANE), {"a": 2, "b": 0}, X[0])


def test_a_row_without_names_has_the_columns_that_the_model_was_fitted_to():
    square = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)])
    model = IDWRegressor(square, tune=False).fit({"b": [0, 1], "a": [1, 0]}, [3, 4])
    ax = plots.explain(model, np.array([0, 0]), np.array([[1, 0]]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b: 100%"]
