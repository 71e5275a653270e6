"""Cells with structure unfold into variables, and fold back."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist.domain import Fields, Items, NumberOrWord

nan = np.nan
DOMAIN = gd.Domain(
    [
        gd.Real("net.drop", 0, 1),
        gd.Integer("net.sizes.length", 1, 2),
        gd.Integer("net.sizes.0", 8, 64),
        gd.Integer("net.sizes.1", 8, 64, when="var('net.sizes.length') >= 2"),
        gd.Categorical("gamma.kind", ["scale", 0, "number"]),
        gd.Real("gamma", 0.1, 1, when="var('gamma.kind') == 'number'"),
    ],
    folds=[
        Fields("net", ["drop", "sizes"]),
        Items("net.sizes", 2),
        NumberOrWord("gamma", ["scale", 0]),
    ],
)
ROWS = [
    {"net": {"drop": 0.1, "sizes": (64, 32)}, "gamma": "scale"},
    {"net": {"drop": 0.2, "sizes": (8,)}, "gamma": 0.5},
    {"net": {"drop": 0.3, "sizes": (16,)}, "gamma": 0},
]
EXPECTED = [[0.1, 2, 64, 32, 0, nan], [0.2, 1, 8, nan, 2, 0.5], [0.3, 1, 16, nan, 1, nan]]
AS_TEXT = [row | {"gamma": str(row["gamma"])} for row in ROWS]


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).to_dict("list"),
        pd.DataFrame(ROWS).to_numpy(),
        pd.DataFrame(ROWS).to_numpy().tolist(),
        pd.read_csv(io.StringIO(pd.DataFrame(ROWS).to_csv())),
        pd.json_normalize(ROWS),
        pa.Table.from_pylist(AS_TEXT),
        pl.from_arrow(pa.Table.from_pylist(AS_TEXT)),
    ],
)
def test_every_form_unfolds_alike(table):
    assert_array_equal(DOMAIN.encode(table).coordinates, EXPECTED)


def test_points_fold_back():
    points = DOMAIN.encode(ROWS)
    assert DOMAIN.columns == ("net", "gamma")
    assert [DOMAIN.reduce(point) for point in points] == [DOMAIN.extend(r) for r in ROWS] == ROWS
    assert pd.DataFrame(DOMAIN.decode(points)).to_dict("records") == ROWS
    drawn = DOMAIN.sample(50, seed=0)
    assert_array_equal(DOMAIN.encode(DOMAIN.decode(drawn)).coordinates, drawn.coordinates)


def test_a_file_keeps_the_folds(tmp_path):
    DOMAIN.save(tmp_path / "domain.json")
    assert gd.Domain.load(tmp_path / "domain.json") == DOMAIN != DOMAIN.replace(folds=[])


def test_a_folded_value_can_be_held_fixed():
    drawn = DOMAIN.decode(DOMAIN.sample(5, seed=0, where={"net.sizes": (9, 10), "gamma": 0}))
    assert [net["sizes"] for net in drawn["net"]] == [(9, 10)] * 5
    assert drawn["gamma"].tolist() == [0] * 5


def test_one_list_is_one_point_and_a_list_of_lists_a_column():
    variables = [gd.Integer("s.length", 0, 2), *(gd.Real(f"s.{i}", 0, 9) for i in range(2))]
    domain = gd.Domain(variables, strict=False, folds=[Items("s", 2)])
    assert domain.reduce({"s": [1, 2]}) == {"s": (1, 2)}
    cells = [(1, 2), "1,2", 3, "()", None]
    assert domain.decode({"s": cells})["s"][:4].tolist() == [(1, 2), (1, 2), (3,), ()]


def test_none_is_a_keyword_and_not_a_masked_cell():
    variables = [gd.Categorical("d.kind", ["None", "number"]), gd.Integer("d", 1, 9)]
    domain = gd.Domain(variables, strict=False, folds=[NumberOrWord("d", [None])])
    cells = np.ma.array([None, 2, "None", "auto", 5], mask=[0, 0, 0, 0, 1], dtype=object)
    assert domain.decode({"d": cells})["d"].tolist() == [None, 2, None, "auto", gd.EXC]


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ("wide", "row 1: 'net' is 'wide', but it must be a dict"),
        ({"drop": 0.1, "sizes": ["a"]}, "row 1: 'net.sizes' .* a list of numbers"),
        ({"drop": 0.1, "sizes": (8, 8, 8)}, "row 1: 'net.sizes' .* room for 2 numbers"),
        ({"Drop": 0.1, "sizes": (8,)}, "row 1: .*'Drop'"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(net, message):
    with pytest.raises(gd.InvalidPointError, match=message):
        DOMAIN.replace(strict=False).encode([ROWS[0], {"net": net, "gamma": 1}])


def test_a_fold_needs_its_parts():
    with pytest.raises(gd.DomainError, match=r"'net\.width'"):
        DOMAIN.replace(folds=[Fields("net", ["drop", "width"])])
