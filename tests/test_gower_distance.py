"""Gower's distance has the values of R's daisy, whatever form the table has."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphdist as gd

NAN = math.nan
STATES = ["ruin", "worn", "fair", "good", "new"]
HOMES = pd.DataFrame({
    "area": [54.5, 120, None, 80.25, None],
    "rooms": pd.array([2, 5, 3, None, None], "Int64"),
    "heating": ["gas", "oil", "gas", None, None],
    "state": pd.Categorical(["fair", "new", None, "fair", "worn"], STATES, ordered=True),
    "garden": pd.array([False, True, False, None, False], "boolean"),
    "storeys": [1, 1, 1, 1, None],
})  # fmt: skip
WEIGHTS = [2.5, 1, 0.3, 4, 1.7, 0]

# as.vector(daisy(homes, metric = "gower")) in R, with cluster 2.1.4.
FROM_R = [
    0.777777777777778, 0.111111111111111, 0.131043256997455, 0.333333333333333, 0.666666666666667,
    0.4245122985581, 1, 0, NAN, 0.333333333333333,
]  # fmt: skip
FROM_R_WEIGHTED = [
    0.859649122807017, 0.256410256410256, 0.151203758073987, 0.333333333333333, 0.888888888888889,
    0.643668036797808, 1, NAN, NAN, 0.333333333333333,
]  # fmt: skip
FROM_R_GARDEN_AS_FACTOR = [
    0.777777777777778, 0.0833333333333333, 0.131043256997455, 0.166666666666667, 0.666666666666667,
    0.4245122985581, 1, 0, 0, 0.333333333333333,
]  # fmt: skip


def assert_equals_r(matrix, expected):
    assert_allclose(matrix[np.triu_indices(5, 1)], expected, rtol=1e-13)
    assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()


def test_the_values_are_those_of_daisy():
    assert_equals_r(gd.gower(HOMES), FROM_R)
    assert_equals_r(gd.gower(HOMES.astype({"garden": "category"})), FROM_R_GARDEN_AS_FACTOR)


@pytest.mark.parametrize("factor", [1, 1e-300, 1e300])
def test_weights_go_by_position_or_by_name_and_only_their_ratios_count(factor):
    listed = np.array(WEIGHTS) * factor
    named = dict(zip(HOMES, listed, strict=True))
    for weights in (listed, named, pd.Series(named)[::-1]):
        assert_equals_r(gd.gower(HOMES, weights=weights), FROM_R_WEIGHTED)


def test_every_form_of_table_gives_the_same_matrix(tmp_path):
    frame = HOMES.drop(columns="state")
    arrow = pa.Table.from_pandas(frame)
    frame.to_csv(tmp_path / "homes.csv", index=False, na_rep="NA")
    sparse = [{k: v for k, v in row.items() if v is not None} for row in arrow.to_pylist()]
    forms = [
        arrow,
        pl.from_arrow(arrow),
        arrow.to_pydict(),
        sparse,
        frame.to_numpy(),
        pd.read_csv(tmp_path / "homes.csv", dtype=str, keep_default_na=False),
        gd.read_table(tmp_path / "homes.csv"),
    ]
    expected = gd.gower(frame)
    for form in forms:
        assert_array_equal(gd.gower(form), expected)
        assert_array_equal(gd.gower(form, frame[:2]), expected[:, :2])
    assert_equals_r(gd.gower(pa.Table.from_pandas(HOMES)), FROM_R)


def test_two_tables_share_their_ranges_and_levels_and_match_by_name():
    whole = gd.gower(HOMES)
    X, Y = HOMES[:1], HOMES[1:][list(HOMES)[::-1]]
    assert_allclose(gd.gower(X, Y), whole[:1, 1:], rtol=1e-15)
    assert_allclose(gd.gower(Y, X), whole[1:, :1], rtol=1e-15)
    point = {"area": 54.5, "rooms": 2, "heating": "gas", "state": "fair", "garden": False}
    assert gd.gower(point, HOMES)[0, 0] == 0
    assert gd.gower(HOMES[:0], HOMES).shape == (0, 5)


def test_no_column_is_dropped_or_rescaled_unless_asked():
    table = {"id": [1, 2, 3], "rate": [1e-4, 1e-2, 1.0001], "sizes": [(1, 2), (1, 2), (1, 3)]}
    assert_allclose(gd.gower(table)[0], [0, (0.5 + 0.0099) / 3, 1])
    assert_allclose(gd.gower(table, ignore="id")[0], [0, 0.0099 / 2, 1])
    assert_allclose(gd.gower(table, columns=["s*", "id"], weights=[3, 1])[0], [0, 1.5 / 4, 1])


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("gaps", [0, 0.4])
@pytest.mark.parametrize(("n", "m"), [(1, 200), (200, 3), (64, 128), (150, 4100)])
def test_random_tables_follow_the_definition(n, m, gaps):
    rng = np.random.default_rng(n)
    cells = np.column_stack([rng.normal(size=(n + m, 2)), rng.integers(4, size=(n + m, 2))])
    cells[rng.random(cells.shape) < gaps] = NAN
    weights = rng.uniform(0.1, 3, 4)
    differences = np.abs(cells[:n, None] - cells[n:])
    differences[..., :2] /= np.nanmax(cells[:, :2], axis=0) - np.nanmin(cells[:, :2], axis=0)
    differences[..., 2:] = np.sign(differences[..., 2:])
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(differences) @ weights / (~np.isnan(differences) @ weights)
    frame = pd.DataFrame(cells).astype({2: "category", 3: "category"})
    found = gd.gower(frame[:n], frame[n:], weights=weights)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-15)


def ordered(values, levels):
    return {"v": pd.Categorical(values, levels, ordered=True)}


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([{"v": [1, math.inf]}], {}, "row 1: 'v' is inf"),
        ([{"v": [1]}, {"v": ["2", "-inf"]}], {}, "row 1 of table 2"),
        ([{"v": ["01/02/2024", "03/04/2024"]}], {}, "more than one date"),
        ([ordered(["a"], ["a", "b"]), {"v": ["c"]}], {}, "'c', which has no rank"),
        ([ordered(["a"], ["a", "b"]), ordered(["a"], ["b", "a"])], {}, "order of the levels"),
        ([{"rate": [1, 2]}, {"Rate": 1}], {}, "no column 'Rate'"),
        ([HOMES], {"weights": [1, 2]}, "2 numbers for 6 columns"),
        ([HOMES], {"weights": {"room": 2}}, "Did you mean 'rooms'"),
        ([HOMES], {"weights": {"rooms": -1}}, "not negative"),
        ([HOMES], {"weights": 0}, "a weight above 0"),
    ],
)
def test_what_has_no_value_is_refused_with_its_cause(tables, options, message):
    with pytest.raises(ValueError, match=message):
        gd.gower(*tables, **options)
