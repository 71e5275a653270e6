"""Rows that come back rounded or edited, and old ones that the domain no longer admits."""

import io

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist.optimize import Optimizer, OptimizeWarning

pytestmark = pytest.mark.filterwarnings("error::graphdist.optimize.OptimizeWarning")

AWKWARD = gd.Domain(
    [
        gd.Real("share", 1 / 7, 2 / 3),
        gd.Real("rest", 0, "1 - share"),
        gd.Real("rate", 1e-6 / 3, 1, log=True),
        gd.Real("third", 0, 2, step=1 / 3),
        gd.Ordinal("split", [1 / 3, 1 / 2, 2 / 3]),
        gd.Integer("n", 1, 5000, when="share > 0.4"),
    ]
)
CORNER = {"share": 2 / 3, "rest": 1 - 2 / 3, "rate": 1e-6 / 3, "third": 4 / 3, "split": 2 / 3}
CORNER["n"] = 5000


def through_a_sheet(points, digits):
    return pd.read_csv(io.StringIO(pd.DataFrame(points).to_csv(float_format=digits)))


@pytest.mark.parametrize("digits", ["%.15g", "%.6g", "%.4g", "%.3f", "float32"])
def test_rounded_rows_settle_their_pending_points(digits):
    optimizer = Optimizer(AWKWARD, seed=0)
    optimizer.add_pending([CORNER, {**CORNER, "share": 0.40001, "n": 7}])
    optimizer.ask(5)
    waiting, *finished = optimizer.pending[::-1]
    if digits == "float32":
        sheet = pd.DataFrame(finished).astype("float32")
    else:
        sheet = through_a_sheet(finished, digits)
    optimizer.tell(sheet, range(6))
    assert optimizer.pending == [waiting]
    assert optimizer.result.points.domain == AWKWARD
    assert AWKWARD.check(optimizer.result.table()) == []


@pytest.mark.parametrize("digits", ["%.15g", "%.4g"])
def test_rounding_past_a_bound_or_off_a_step_is_undone_without_a_pending_point(digits):
    optimizer = Optimizer(AWKWARD)
    optimizer.tell(through_a_sheet([CORNER], digits), [1])
    assert optimizer.result.best == pytest.approx(CORNER, rel=2e-4)
    assert AWKWARD.check(optimizer.result.best) == []


def test_a_step_that_arithmetic_has_blurred_is_not_suggested_again():
    optimizer = Optimizer([gd.Real("x", 0, 0.3, step=0.1)])
    optimizer.tell({"x": [0.0, np.float32(0.1), 0.1 + 0.2]}, [1, 2, 3])
    assert optimizer.ask() == {"x": 0.2}


def test_a_row_is_recorded_as_it_was_run_and_settles_the_nearest_point():
    optimizer = Optimizer([gd.Real("x", 0, 1), gd.Real("y", 0, 1, step=0.01)])
    pending = [{"x": 0.334, "y": 0.5}, {"x": 0.331, "y": 0.5}, {"x": 0.33, "y": 0.51}]
    optimizer.add_pending(pending)
    optimizer.tell({"x": 0.33, "y": 0.5}, 1)
    assert optimizer.result.best == {"x": 0.33, "y": 0.5}
    assert optimizer.pending == [pending[0], pending[2]]


def test_an_edited_row_settles_its_point_and_an_unrelated_one_does_not():
    optimizer = Optimizer([gd.Real("x", 0, 1), gd.Real("y", 0, 1), gd.Integer("n", 1, 9)])
    old = {"x": 0.123456, "y": 0.654321, "n": 3}
    optimizer.tell(old, 1)
    child, edited, on_bound = (
        {**old, "y": 0.777777},
        {"x": 0.864213, "y": 0.212121, "n": 5},
        {"x": 1.0, "y": 0.456789, "n": 8},
    )
    optimizer.add_pending([child, edited, on_bound])
    optimizer.tell([old, {**edited, "y": 0.9}, {**on_bound, "y": 0.1}], [1, 0, 2])
    assert optimizer.pending == [child, on_bound]
    assert optimizer.result.best == {**edited, "y": 0.9}


def test_rows_beyond_the_rules_are_kept_as_they_are_but_are_never_the_best():
    variables = [gd.Real("x", 0, 12.5), gd.Integer("n", 0, 10_000, step=2)]
    optimizer = Optimizer(gd.Domain(variables, forbidden=["x > 10 and n == 0"]))
    runs = {"x": [5, 13, 5, 5, 11], "n": [2, 2, 10_002, 3, 0]}
    with pytest.warns(OptimizeWarning, match="rule out 4 rows; the first is row 1"):
        optimizer.tell(runs, [9, 1, 2, 3, 4])
    table = optimizer.result.table()
    assert {name: table[name].tolist() for name in runs} == runs
    assert (optimizer.result.best, optimizer.result.value) == ({"x": 5, "n": 2}, 9)


def test_rows_beyond_the_bounds_inform_the_model():
    optimizer = Optimizer([gd.Real("x", 0, 1)], seed=0)
    old = np.r_[np.linspace(-1, -0.05, 8), np.linspace(1.05, 2, 8)]
    with pytest.warns(OptimizeWarning):
        optimizer.tell({"x": old}, 10 * (old - 0.3) ** 2)
    assert optimizer.predict({"x": [0, 1]}).mean["value"] == pytest.approx([0.9, 4.9], abs=0.5)
    assert 0.1 < optimizer.ask()["x"] < 0.55


def test_rows_that_no_distance_can_measure_do_no_harm():
    domain = gd.Domain([gd.Integer("n", 1, 3), gd.Real("x", 0, 1, when="n <= 3")])
    optimizer = Optimizer(domain, seed=0)
    optimizer.tell(domain.sample(12, seed=0), range(12))
    with pytest.warns(OptimizeWarning):
        optimizer.tell([{"n": 4}, {"n": 1, "x": 1e300}], [-1, -2])
    points = optimizer.ask(2)
    assert domain.check(points) == []
    assert np.isfinite(optimizer.predict(points).mean["value"]).all()


def test_a_frame_of_suggestions_need_not_have_the_columns_that_they_exclude():
    variables = [gd.Integer("layers", 1, 2), gd.Ordinal("units", [None, 8], when="layers == 2")]
    optimizer = Optimizer(variables)
    optimizer.tell(pd.DataFrame(optimizer.ask(1, where="layers == 1")), [0.5])
    assert (optimizer.result.best, optimizer.pending) == ({"layers": 1}, [])
    with pytest.raises(gd.InvalidPointError, match="'units' is empty"):
        optimizer.tell(pd.DataFrame({"layers": [2]}), [0.5])
    lenient = Optimizer(gd.Domain(variables, strict=False))
    with pytest.raises(gd.InvalidPointError, match="no column 'units'"):
        lenient.tell(pd.DataFrame({"layers": [2], "Units": [8]}), [0.5])


def test_a_tuple_of_words_is_one_level_and_no_column():
    optimizer = Optimizer([gd.Categorical("steps", [("scale", "pca"), ("scale", "select")])])
    point = optimizer.ask()
    optimizer.tell(point, 1)
    assert optimizer.result.best == point


def test_sharing_a_step_does_not_make_a_row_an_edit():
    optimizer = Optimizer([gd.Real("x", 0, 1000, step=0.25), gd.Real("y", 0, 1)])
    optimizer.add_pending({"x": 123.25, "y": 0.123456})
    optimizer.tell({"x": 123.25, "y": 0.9}, 1)
    assert len(optimizer.pending) == 1
