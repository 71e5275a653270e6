"""The pictures of a model's importances, and of its predictions against the truth."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from graphdist import models, plots
from graphdist.models import KNeighborsClassifier, KNeighborsRegressor

X = {"x": [0, 1, 5, 6]}
Y = [10, 12, 40, 44]


def nearest(y=Y, **options):
    return KNeighborsRegressor(n_neighbors=1).fit(X, y, **options)


def parity(*arguments, **options):
    return plots.parity(*arguments, ax=Figure().subplots(), **options)


def dots(ax):
    return ax.collections[0].get_offsets().tolist()


def test_importances_are_drawn_largest_first_and_the_rest_together():
    shares = {"a": 0.125, "b": 0.5, "c": 0.125, "d": 0.25}
    ax = plots.importances(shares, max_bars=2, ax=Figure().subplots())
    assert [bar.get_width() for bar in ax.patches] == [0.5, 0.25, 0.25]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["b: 50%", "d: 25%", "2 others: 25%"]


def test_the_importances_of_a_model_are_those_of_the_function():
    table = np.random.default_rng(0).random((40, 2))
    model = KNeighborsRegressor().fit(table, table @ [1, 2])
    ax = plots.importances(model, table, ax=Figure().subplots())
    assert [bar.get_width() for bar in ax.patches] == [*models.importances(model, table).values()]


def test_each_row_is_predicted_without_itself():
    ax = parity(nearest())
    assert dots(ax) == [[10, 12], [12, 10], [40, 44], [44, 40]]
    r2 = 1 - 10 / np.var(Y)
    assert ax.get_title() == f"4 rows, each left out in turn\nRMSE 3.16, R² {r2:.3f}"
    assert ax.get_xlim() == ax.get_ylim()


def test_a_row_of_weight_0_is_not_judged():
    assert dots(parity(nearest(sample_weight=[1, 1, 0, 1]))) == [[10, 12], [12, 10], [44, 12]]


def test_held_out_rows_pass_through_a_pipeline():
    halve = FunctionTransformer(lambda table: table / 2)
    model = make_pipeline(halve, KNeighborsRegressor(n_neighbors=1)).fit(np.c_[X["x"]], Y)
    ax = parity(model, np.c_[[0.2, 5.2]], [13, 37])
    assert dots(ax) == [[13, 10], [37, 40]]
    assert ax.get_title().startswith("2 held-out rows\nRMSE 3,")


def test_a_sample_is_drawn_but_all_rows_are_judged():
    ax = parity(nearest(), max_rows=1)
    assert len(dots(ax)) == 1
    assert "(1 drawn)\nRMSE 3.16" in ax.get_title()


@pytest.mark.parametrize("y", [{"mass": [3], "cost": [9]}, [[9, 3]], [3]])
def test_one_of_several_targets(y):
    model = nearest({"cost": Y, "mass": [1, 2, 3, 4]})
    assert dots(parity(model, {"x": [1]}, y, target="mass")) == [[3, 2]]


@pytest.mark.parametrize("held_out", [False, True])
def test_the_coverage_is_the_share_of_rows_inside_their_intervals(held_out):
    random = np.random.default_rng(0)
    table = random.random((200, 1))
    y = np.sin(5 * table[:, 0]) + random.normal(0, 0.1, 200)
    model = models.GaussianProcessRegressor(noise=0.05).fit(table[:100], y[:100])
    if held_out:
        ax, truth = parity(model, table[100:], y[100:]), y[100:]
        mean, std = model.predict(table[100:], return_std=True)
    else:
        ax, truth = parity(model), y[:100]
        mean, std = model.leave_one_out()
    inside = abs(truth - mean) < 1.96 * std
    assert 0.5 < inside.mean() < 0.95  # The noise is understated.
    assert ax.get_title().endswith(f"95% intervals cover {inside.mean():.1%}")
    assert [np.ptp(line[:, 1]) for line in ax.collections[1].get_segments()] == pytest.approx(
        2 * 1.96 * std
    )
    colors = ax.collections[0].get_facecolors()
    assert (colors == colors[inside.argmax()]).all(axis=1).tolist() == inside.tolist()


class Hedging(KNeighborsClassifier):
    def _held_out(self, queries):
        chances = queries.coordinates
        return np.hstack([1 - chances, chances])


def test_a_classifier_shows_how_often_each_probability_comes_true():
    model = Hedging().fit(X, ["fine", "fine", "fails", "fails"])
    truth = ["fine"] * 3 + ["fails"] * 5
    ax = parity(model, {"x": [0.75] * 4 + [0.25] * 4}, truth)
    assert dots(ax) == [[0.25, 0], [0.75, 0.75]]
    assert ax.get_xlabel() == "predicted probability of fine"
    loss = -(7 * math.log(0.75) + math.log(0.25)) / 8
    assert ax.get_title().endswith(f"accuracy 87.5% (commonest class 62.5%), log loss {loss:.3g}")
    # Wilson's interval for 0 of 4.
    assert ax.collections[1].get_segments()[0][:, 1] == pytest.approx([0, 0.4899], abs=1e-4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: parity(nearest(), X), TypeError, "both X and y"),
        (lambda: parity(nearest(), X, [1, 2]), ValueError, "X has 4 rows, but y has 2"),
        (lambda: parity(nearest(), {"x": []}, []), ValueError, "0 rows"),
        (lambda: parity(nearest(), target="cost"), ValueError, "only one target"),
        (lambda: parity(nearest({"a": Y, "b": Y})), ValueError, r"one of \['a', 'b'\]"),
        (
            lambda: parity(nearest({"a": Y, "b": Y}), X, {"b": Y, "c": Y}, target="a"),
            ValueError,
            "but not 'a'",
        ),
        (lambda: plots.importances(nearest()), TypeError, "and a table X"),
        (lambda: plots.importances({"a": 3}), ValueError, "from 0 to 1"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
