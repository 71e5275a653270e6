"""Columns that unfold: dicts, lists of numbers, and numbers beside keywords."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge

import graphdist as gd

pytestmark = pytest.mark.filterwarnings("error")


def whens(domain):
    return {variable.name: variable.when for variable in domain.variables}


@pytest.mark.parametrize("written", [lambda cell: cell, repr])
def test_dicts_give_a_variable_for_each_key_at_any_depth(written):
    cells = [
        {"name": "sgd", "schedule": {"warmup": 0}},
        {"name": "sgd", "schedule": {"warmup": 100}},
        {"name": "adam", "schedule": {"warmup": 400}},
    ]
    table = {"opt": [written(cell) for cell in cells]}
    domain = gd.infer_domain(table)
    assert domain.names == ("opt.name", "opt.schedule.warmup")
    assert gd.pdist(table, p=1) == pytest.approx([0.25, 2, 1.75])
    assert list(domain.decode(domain.encode(table))["opt"]) == cells


@pytest.mark.parametrize(
    "cells",
    [
        [(10,), (30, 8), (50, 4, 2)],
        [[10], [30, 8], [50, 4, 2]],
        ["(10,)", "(30, 8)", "(50, 4, 2)"],
        ["[10]", "[30, 8]", "[50, 4, 2]"],
        ["10", "30,8", "50,4,2"],
        [10, (30, 8), (50, 4, 2)],
    ],
)
def test_the_length_of_a_list_decrees_its_positions(cells):
    rows = [{"units": cell} for cell in cells]
    assert whens(gd.infer_domain(rows)) == {
        "units.length": None,
        "units.0": None,
        "units.1": "var('units.length') >= 2",
        "units.2": "var('units.length') >= 3",
    }
    assert gd.pdist(rows, p=1)[0] == pytest.approx(0.5 + 0.5 + 1)


@pytest.mark.parametrize("word", ["scale", "log2", "learned", "not sure yet", "3+", True])
def test_numbers_keep_their_scale_beside_a_keyword(word):
    table = {"g": [2.0, 2.5, 4.0, word, word]}
    assert gd.cdist(table, p=1)[0] == pytest.approx([0, 0.25, 1, 2, 2])
    domain = gd.infer_domain(table)
    assert list(domain.decode(domain.encode(table))["g"]) == table["g"]


def test_none_is_a_keyword_only_where_a_gap_has_another_spelling():
    rows = [{"depth": 2}, {"depth": 8}, {"depth": None}]
    assert gd.infer_domain(rows).names == ("depth",)
    domain = gd.infer_domain([*rows, {}])
    assert domain.variables[0].levels == ("None", "number")
    assert domain.reduce(rows[2]) == rows[2]
    assert gd.infer_domain({"depth": ["2", "8", "None", ""]}).names == domain.names


def test_none_is_a_level_beside_an_absent_key():
    rows = [{"weight": "balanced"}, {"weight": None}, {}]
    assert gd.pdist(rows, empty="excluded").tolist() == [1, 1, 1]


def test_zero_is_off_among_numbers_on_a_log_scale():
    matrix = gd.cdist({"l2": [0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]}, p=1)
    assert matrix[1] == pytest.approx([2, 0, 0.25, 0.5, 0.75, 1])


def test_zero_is_a_count_among_counts():
    counts = np.rint(np.geomspace(1, 5000, 200)) - 1
    (variable,) = gd.infer_domain({"visits": counts}).variables
    assert (variable.low, variable.log) == (0, False)


def test_zero_is_an_amount_among_skewed_amounts():
    areas = np.rint(np.random.default_rng(0).lognormal(6, 0.8, 1000))
    assert gd.infer_domain({"deck": [0, 0, *areas]}).names == ("deck",)


def test_one_word_among_a_few_recurring_numbers_is_a_keyword():
    domain = gd.infer_domain({"cylinders": [4, 6, 8] * 20 + ["rotary"]})
    assert domain.variables[0].levels == ("number", "rotary")


def test_a_gap_beside_keywords_is_unknown_in_both_parts():
    table = {"g": [1.0, 2.0, 3.0, "auto", "auto", np.nan, 2.0, 2.0]}
    distance = gd.Distance(gd.infer_domain(table))
    # An unknown kind costs 0.71, and an unknown number little. An excluded one would cost 1.
    assert 0.708 < distance.explain({"g": np.nan}, {"g": 2.0})["g"] < 0.72


def test_other_objects_are_labels():
    cells = [Ridge(), Lasso(), Ridge(), Ridge(alpha=3), {"a": 1}, ("x", "y")]
    assert gd.cdist([{"step": cell} for cell in cells])[0].tolist() == [0, 1, 0, 1, 1, 1]


NESTED = [
    {"net": {"units": (8, 4), "seed": 1, "id": "a"}, "gamma": 0.5},
    {"net": {"units": (2,), "seed": 7, "id": "b"}, "gamma": "auto"},
    {"net": {"units": (4,), "seed": 3, "id": "c"}, "gamma": 0.7},
]
UNITS = ("net.units.length", "net.units.0", "net.units.1")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"ignore": "net"}, ("gamma.kind", "gamma")),
        ({"ignore": ["gamma", "*.seed", "net.id"]}, UNITS),
        ({"columns": "net.seed"}, ("net.seed",)),
        ({"columns": ["net.u*"]}, UNITS),
        ({"columns": "net.units", "overrides": [gd.Categorical("net.units", [(2,), (4,), (8, 4)])]},
         ("net.units",)),
        ({"columns": "gamma", "overrides": [gd.Categorical("gamma", [0.5, 0.7, "auto"])]},
         ("gamma",)),
        ({"columns": "gamma", "overrides": [gd.Real("gamma", 0, 1)]}, ("gamma.kind", "gamma")),
    ],
)  # fmt: skip
def test_options_name_a_part_or_a_whole_column(options, names):
    domain = gd.infer_domain(NESTED, **options)
    assert domain.names == names
    assert domain.check(NESTED) == []


def test_an_override_of_a_position_keeps_the_rule_of_its_list():
    domain = gd.infer_domain(NESTED, ignore="*.id", overrides=[gd.Integer("net.units.1", 1, 99)])
    assert domain.variables[2] == gd.Integer(
        "net.units.1", 1, 99, when="var('net.units.length') >= 2"
    )


def test_an_identifier_inside_a_dict_is_left_out():
    with pytest.warns(gd.InferenceWarning, match="'net.id' is left out"):
        assert gd.pdist(NESTED).shape == (3,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "net.sead"}, "Did you mean 'net.seed'"),
        ({"ignore": "net.units.0"}, "weights="),
    ],
)
def test_a_part_that_cannot_be_left_out_is_refused(options, message):
    with pytest.raises(gd.DomainError, match=message):
        gd.infer_domain(NESTED, **options)


def test_cells_past_the_limits_are_refused():
    endless = {}
    endless["again"] = endless
    with pytest.raises(gd.DomainError, match="limit, 20"):
        gd.infer_domain([{"c": endless}])
    with pytest.raises(gd.DomainError, match="limit is 1,000"):
        gd.infer_domain([{"c": list(range(1001))}])
    with pytest.raises(gd.DomainError, match="limit, 10,000"):
        gd.infer_domain([{"c": {f"k{i}": 1}} for i in range(10_001)])


def test_two_columns_of_one_name_are_both_kept():
    frame = pd.DataFrame([[0, 0], [1, 1]], columns=["other", "other"])
    assert gd.pdist(frame, p=1).tolist() == [2]
