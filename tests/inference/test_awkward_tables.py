"""Tables that trip other mixed-data distances, with distances worked out by hand.

Each term is a difference over its column's range, 1 for two labels, or 1 for a cell against an
excluded one. The distance is the root of their summed squares.
"""

from math import hypot, sqrt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphdist as gd

pytestmark = pytest.mark.filterwarnings("error")

BIG = 10**15


def objects(*cells):
    return pd.Series(cells, dtype=object)


# Three rows each; the distances are those of the pairs (0, 1), (0, 2) and (1, 2).
CASES = {
    "all integers": (
        {"a": [1, 2, 5], "b": [10, 30, 20]},
        [hypot(0.25, 1), hypot(1, 0.5), hypot(0.75, 0.5)],
    ),
    "a maximum of zero": ({"a": [-2, -1, 0]}, [0.5, 1, 0.5]),
    "a constant column": ({"a": [0, 1, 4], "b": [7.5] * 3, "c": ["k"] * 3}, [0.25, 1, 0.75]),
    "only a constant column": ({"a": [0, 0, 0]}, [0, 0, 0]),
    "an empty column": ({"a": [0, 1, 4], "b": [np.nan] * 3, "c": [None] * 3}, [0.25, 1, 0.75]),
    "only categories": ({"a": ["x", "y", "z"], "b": ["u", "u", "v"]}, [1, sqrt(2), sqrt(2)]),
    "an empty number": ({"a": [0.5, np.nan, 2.5], "b": [0, 1, 4]}, [hypot(1, 0.25), sqrt(2), 1.25]),
    "an empty category": (
        {"a": ["x", None, None], "b": [0, 1, 4]},
        [hypot(1, 0.25), sqrt(2), 0.75],
    ),
    "str": ({"a": pd.array(["x", None, "x"], dtype="str")}, [1, 0, 1]),
    "string": ({"a": pd.array(["x", pd.NA, "x"], dtype="string")}, [1, 0, 1]),
    "category": ({"a": pd.Categorical(["x", None, "x"], ["unused", "x"])}, [1, 0, 1]),
    "category of integers": ({"a": pd.Categorical([1, 2, 5])}, [1, 1, 1]),
    "ordered category": (
        {"a": pd.Categorical(list("SML"), list("SML"), ordered=True)},
        [0.5, 1, 0.5],
    ),
    "Int64": (
        {"a": pd.array([1, 2, 5], dtype="Int64"), "b": pd.array([3, None, 3], dtype="Int64")},
        [hypot(0.25, 1), 1, 1.25],
    ),
    "Float64": ({"a": pd.array([0.5, None, 0.5], dtype="Float64")}, [1, 0, 1]),
    "boolean": ({"a": pd.array([True, None, False], dtype="boolean")}, [1, 1, 1]),
    "1, '1' and True": ({"a": objects(1, "1", True)}, [1, 1, 1]),
    "the level 'None'": ({"a": ["None", None, "None"]}, [1, 0, 1]),
    "the level None": ({"a": objects(None, "balanced", None)}, [1, 0, 1]),
    "integers near 1e15": ({"a": [BIG, BIG + 1, BIG + 4]}, [0.25, 1, 0.75]),
    "dates": ({"a": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-05"])}, [0.25, 1, 0.75]),
}


@pytest.mark.parametrize(("columns", "expected"), CASES.values(), ids=CASES)
def test_distances_are_the_hand_worked_ones(columns, expected):
    table = pd.DataFrame(columns)
    a, b, c = expected
    square = np.array([[0, a, b], [a, 0, c], [b, c, 0]])
    # With no absolute tolerance, each 0 has to be exact.
    assert_allclose(gd.pdist(table, empty="excluded"), expected, rtol=1e-14)
    assert_allclose(gd.cdist(table, table, empty="excluded"), square, rtol=1e-14)
    assert_allclose(gd.cdist(table[:1], table[1:], empty="excluded"), square[:1, 1:], rtol=1e-14)


def test_integers_that_became_floats_beside_nan():
    holed = pd.DataFrame({"a": [1, np.nan, 5]})
    whole = pd.DataFrame({"a": [1, 2]})
    assert gd.infer_domain(holed).variables == (gd.Integer("a", 1, 5, optional=True, unknown=3),)
    assert_allclose(gd.cdist(holed, whole, empty="excluded"), [[0, 0.25], [1, 1], [1, 0.75]])


def test_one_row():
    row = pd.DataFrame({"a": [1.5], "b": ["x"], "c": [np.nan]})
    assert gd.pdist(row).shape == (0,)
    assert_array_equal(gd.cdist(row), [[0]])
    assert_allclose(gd.cdist(row, row.assign(a=4.0, b="y")), [[sqrt(2)]])


def test_no_rows():
    table = pd.DataFrame({"a": [1.5, 2.5], "b": ["x", "y"]})
    assert gd.pdist(table[:0]).shape == (0,)
    assert gd.cdist(table[:0]).shape == (0, 0)
    assert gd.cdist(table[:0], table).shape == (0, 2)
    assert gd.cdist(table, table[:0]).shape == (2, 0)


@pytest.fixture
def pair():
    first = pd.DataFrame({"a": [0, 1], "b": ["x", "y"]})
    second = pd.DataFrame({"a": [4, 3], "b": ["x", "z"]})
    return first, second, np.array([[1, 1.25], [1.25, hypot(0.5, 1)]])


def test_tables_of_equal_length_and_different_content(pair):
    first, second, expected = pair
    assert_allclose(gd.cdist(first, second), expected)


def test_columns_in_another_order(pair):
    first, second, expected = pair
    assert_allclose(gd.cdist(first, second[["b", "a"]]), expected)


def test_a_shuffled_index_is_not_aligned_on(pair):
    first, second, expected = pair
    assert_allclose(gd.cdist(first.set_axis([7, 3]), second[::-1]), expected[:, ::-1])
    shuffled = pd.DataFrame({"a": [0, 1, 4]}).iloc[[2, 0, 1]]
    assert_allclose(gd.pdist(shuffled), [1, 0.75, 0.25])
