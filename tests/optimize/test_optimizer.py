"""What `Optimizer` takes in and gives back, whatever its search suggests."""

import copy
import math
import pickle
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from ConfigSpace import ConfigurationSpace, EqualsCondition
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist.optimize import Optimizer, OptimizeWarning, SpaceUsedUpError

nan, inf = math.nan, math.inf
DOMAIN = gd.Domain(
    [
        gd.Categorical("kind", ["a", "b"]),
        gd.Real("x", 0, 1),
        gd.Integer("n", 1, 9, when="kind == 'b'"),
    ]
)
THREE = [{"kind": "a", "x": 0.25}, {"kind": "b", "x": 0.5, "n": 2}, {"kind": "a", "x": 0.75}]
ENGINE = {"objectives": {"cost": "min", "thrust": "max"}, "constraints": {"mass": (None, 2)}}
COLUMNS = {"mass": [1, None, 3], "thrust": [20, None, 40], "cost": [5, None, 6]}
Engine = namedtuple("Engine", "mass cost thrust")


class Tensor:
    """Like a loss of PyTorch's or JAX's: no dimensions, and yet a `__len__`."""

    ndim = 0

    def __float__(self):
        return 2.5

    def __len__(self):
        raise TypeError("len() of a 0-d tensor")


def told(points, *values, **options):
    optimizer = Optimizer(DOMAIN, **options)
    optimizer.tell(points, *values)
    return optimizer.result


@pytest.mark.parametrize(
    "value",
    [
        2.5,
        np.float32(2.5),
        np.array(2.5),
        np.array([2.5]),
        "2.5",
        [2.5],
        Tensor(),
        {"value": 2.5, "log": [1, 2]},
        {"loss": Tensor()},
        pd.Series({"value": 2.5, "time": 9}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_one_value_in_any_form(value):
    assert told(THREE[0], value).values.tolist() == [2.5]


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3],
        (1.0, inf, 3.0),
        [1, -inf, 3],
        ["1", "NA", "3"],
        np.array([1, nan, 3]),
        np.array([[1], [nan], [3]]),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], index=["r1", "r2", "r3"], dtype="Int64"),
        pd.Series([{"value": 1}, None, {"value": 3}]),
        pl.Series([1, None, 3]),
        pa.array([1, None, 3]),
        pd.DataFrame({"loss": [1, None, 3]}),
        {"value": [1, None, 3], "note": ["x", "y", "z"]},
        [{"value": 1}, None, {"value": 3}],
        iter([1, None, 3]),
    ],
    ids=lambda values: type(values).__name__,
)
def test_several_values_in_any_form(values):
    result = told(THREE, values)
    assert_array_equal(result.values, [1, nan, 3])
    assert result.failed.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "values",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        pd.DataFrame(COLUMNS).to_records(),
        pd.DataFrame(COLUMNS).to_dict("records"),
        [Engine(1, 5, 20), None, {"cost": 6, "thrust": 40, "mass": 3, "note": "x"}],
        [(5, 20, 1), nan, [6, 40, 3]],
        np.array([(5, 20, 1), (nan, nan, nan), (6, 40, 3)]),
    ],
    ids=lambda values: type(values).__name__,
)
def test_named_outputs_in_any_form(values):
    result = told(THREE, values, **ENGINE)
    assert_array_equal(result.values, [[5, 20], [nan, nan], [6, 40]])
    assert_array_equal(result.outputs["mass"], [1, nan, 3])


@pytest.mark.parametrize("values", [(5, 20, 1), np.array([5, 20, 1]), Engine(1, 5, 20)])
def test_the_outputs_of_one_point(values):
    assert told(THREE[0], values, **ENGINE).value.tolist() == [[5, 20]]


@pytest.mark.parametrize("values", [None, nan, inf, {}, {"cost": None}, (5, 20, nan)])
def test_a_run_fails_if_any_output_does(values):
    assert told(THREE[0], values, **ENGINE).failed.tolist() == [True]


@pytest.mark.parametrize("form", [list, np.array, lambda values: list(map(str, values))])
def test_an_integer_with_more_digits_than_a_float_is_no_failure(form):
    optimizer = Optimizer([gd.Real("x", 0, 1)])
    optimizer.tell({"x": [0, 1]}, form([2**62 + 1, 2**60 + 1]))
    assert optimizer.result.values.tolist() == [2.0**62, 2.0**60]


def test_outputs_may_be_columns_of_the_table_of_points():
    runs = pd.DataFrame(THREE).assign(**COLUMNS, note="old")
    assert_array_equal(told(runs, **ENGINE).values, [[5, 20], [nan, nan], [6, 40]])
    assert_array_equal(told(runs, "thrust").values, [20, nan, 40])
    assert told(iter([{**THREE[0], "value": 4}])).value == 4


def test_a_variable_is_not_taken_for_the_unnamed_objective():
    with pytest.raises(ValueError, match="'value' is a variable"):
        Optimizer([gd.Real("value", 0, 1)]).tell({"value": [0.5], "cost": [3]})


def test_a_result_or_its_table_starts_another_optimiser():
    result = told(THREE, COLUMNS, **ENGINE)
    for again in (told(result, **ENGINE), told(pd.DataFrame(result.table()), **ENGINE)):
        assert_array_equal(again.points.coordinates, result.points.coordinates)
        assert_array_equal(again.values, result.values)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((THREE, [1, 2]), {}, "3 points, but values for 2"),
        ((THREE, None), {}, "3 points, but values for 1"),
        ((THREE, [1, "FAILED", 3]), {}, "row 1: 'value' is 'FAILED'.*None or NaN"),
        ((THREE,), {}, "'value' is not among"),
        ((THREE, "cost"), {}, "'cost' is not among"),
        ((THREE[0], 1.0), ENGINE, "the outputs are"),
        ((THREE[0], {"cost": 1, "trust": 2, "mass": 1}), ENGINE, "Did you mean 'trust'"),
        ((THREE[0], {"cots": 1}), {"objectives": "cost"}, "'cost' is not among"),
        (([*THREE, {"kind": "c", "x": 0.5}], [1, 2, 3, 4]), {}, "row 3: 'kind' is 'c'"),
        (([*THREE, {"kind": "b", "x": 0.5}], [1, 2, 3, 4]), {}, "row 3: 'n' is empty"),
        (({"kind": "a", "x": 0.5, "n": 3}, 1), {}, "excluded there"),
        (({"kind": "b", "x": 0.5, "n": 2.5}, 1), {}, "whole number"),
        (({"kind": "a", "x": "high"}, 1), {}, "must be a number"),
    ],
)
def test_a_bad_tell_changes_nothing(arguments, options, message):
    optimizer = Optimizer(DOMAIN, **options)
    optimizer.add_pending(THREE)
    with pytest.raises(ValueError, match=message):
        optimizer.tell(*arguments)
    assert (len(optimizer.result), optimizer.pending) == (0, THREE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objectives": {"cost": "low"}}, "'min' or 'max'"),
        ({"objectives": {}}, "at least one"),
        ({"objectives": ["min", "max"]}, "Name each output"),
        ({"constraints": {"mass": 1.8}}, r"\(low, high\)"),
        ({"constraints": {"mass": (2, 1)}}, "no value lies between"),
        ({"constraints": {"mass": (nan, 1)}}, "no value lies between"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Optimizer(DOMAIN, **options)


def test_the_best_is_feasible_and_in_the_users_own_sign():
    values = {"thrust": [9, 7, 8], "mass": [2.5, 2, 0.5]}
    result = told(THREE, values, objectives={"thrust": "max"}, constraints={"mass": (1, 2)})
    assert (result.best, result.value) == (THREE[1], 7)
    assert result.feasible.tolist() == [False, True, False]
    assert told(THREE, [1, 3, 2], objectives="max").best == THREE[1]


@pytest.mark.parametrize(
    ("values", "reason"), [((1, 5), "none keeps to the limits"), (None, "none has succeeded")]
)
def test_without_a_feasible_run_there_is_no_best(values, reason):
    result = told(THREE[0], values, constraints={"mass": (None, 2)})
    assert result.best is None
    assert math.isnan(result.value)
    assert reason in repr(result)


def test_the_front_has_the_feasible_runs_that_none_beats():
    runs = [(3, 30, 1), (1, 10, 1), (0, 99, 3), (3, 20, 1), None, (2, 20, 2), (2, 10, 1)]
    result = told([{"kind": "a", "x": row / 8} for row in range(7)], runs, **ENGINE)
    assert result.value.tolist() == [[1, 10], [2, 20], [3, 30]]
    assert [point["x"] * 8 for point in result.best] == [1, 5, 0]
    assert result.front.outputs["mass"].tolist() == [1, 2, 1]


def test_a_result_is_a_snapshot():
    optimizer = Optimizer(DOMAIN)
    optimizer.tell(THREE[0], 2)
    result = optimizer.result
    result.values[0] = result.outputs["value"][0] = -5
    result.best["x"] = 1
    optimizer.tell(THREE[1], 1)
    assert (len(result), result.best, result.value) == (1, THREE[0], 2)
    assert optimizer.result.values.tolist() == [2, 1]


def test_a_small_space_is_used_up_and_a_cancelled_point_comes_back():
    optimizer = Optimizer([gd.Integer("n", 1, 6)])
    optimizer.tell({"n": [1, 2]}, [1, None])
    optimizer.add_pending({"n": 3})
    with pytest.warns(OptimizeWarning, match="Only 3 points of the 5"):
        assert sorted(point["n"] for point in optimizer.ask(5)) == [4, 5, 6]
    with pytest.raises(SpaceUsedUpError, match=r"used up.*4 pending points"):
        optimizer.ask()
    with pytest.raises(gd.InvalidPointError, match=r"row 1: .* is not pending"):
        optimizer.cancel({"n": [3, 2]})
    optimizer.cancel({"n": 5})
    assert optimizer.ask() == {"n": 5}
    optimizer.cancel()
    assert (optimizer.pending, optimizer.ask(0)) == ([], [])


def test_using_up_a_part_leaves_the_rest():
    optimizer = Optimizer([gd.Integer("n", 1, 6)])
    assert optimizer.ask(where={"n": 2}) == {"n": 2}
    with pytest.raises(SpaceUsedUpError, match="satisfies 'n == 2'"):
        optimizer.ask(where="n == 2")
    assert len(optimizer.ask(5)) == 5


def test_each_tell_settles_one_of_two_replicates():
    optimizer = Optimizer(DOMAIN)
    optimizer.add_pending([THREE[0], THREE[0]])
    optimizer.add_pending(THREE[0])
    optimizer.tell(THREE[0], 1)
    assert optimizer.pending == [THREE[0]]


def test_a_space_of_configspace_is_a_domain():
    space = ConfigurationSpace({"kernel": ["linear", "poly"], "degree": (2, 5), "c": (0.1, 9.0)})
    space.add(EqualsCondition(space["degree"], space["kernel"], "poly"))
    space.seed(0)
    optimizer = Optimizer(space, seed=0)
    optimizer.tell(space.sample_configuration(3), [1, 2, 3])
    assert all(("degree" in point) == (point["kernel"] == "poly") for point in optimizer.ask(4))
    with pytest.raises(TypeError, match="infer_domain"):
        Optimizer({"x": (0, 1)})


def test_an_optuna_export_is_a_warm_start():
    export = {
        "number": [0, 1],
        "value": [0.5, None],
        "params_kind": ["b", "a"],
        "params_n": [3, None],
        "params_x": [0.125, 0.5],
        "state": ["COMPLETE", "FAIL"],
    }
    assert told(pd.DataFrame(export)).best == {"kind": "b", "x": 0.125, "n": 3}


def test_a_copy_goes_on_alike_and_on_its_own():
    optimizer = Optimizer(DOMAIN, seed=0)
    optimizer.tell(THREE, [1, 2, 3])
    twins = copy.deepcopy(optimizer), pickle.loads(pickle.dumps(optimizer))
    assert optimizer.ask(2) == twins[0].ask(2) == twins[1].ask(2)
