"""Choosing columns by name and by pattern."""

import pytest

import graphdist as gd
from graphdist._tables.selection import select

NAMES = ["hp_rate", "hp_*", "w[0]", "w0", "7", "loss"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, NAMES),
        ({"columns": "loss"}, ["loss"]),
        ({"columns": ["loss", "hp_r*"]}, ["hp_rate", "loss"]),
        ({"columns": "hp_*"}, ["hp_*"]),
        ({"columns": "w[0]"}, ["w[0]"]),
        ({"columns": 7}, ["7"]),
        ({"columns": "w*", "ignore": ["w?", "loss"]}, ["w[0]"]),
        ({"ignore": iter(["h*", "w*"])}, ["7", "loss"]),
    ],
)
def test_names_and_patterns_select_in_the_order_of_the_table(options, expected):
    assert select(NAMES, **options) == expected


@pytest.mark.parametrize("option", ["columns", "ignore"])
def test_an_entry_that_matches_nothing_is_refused(option):
    with pytest.raises(gd.DomainError, match=f"{option}.*Did you mean 'loss'") as caught:
        select(NAMES, **{option: ["w0", "Los"]})
    assert caught.value.column == "Los"


def test_the_one_line_matrices_take_a_selection():
    table = {"set_a": [0, 2], "set_b": [5, 1], "score": [0.1, 0.9]}
    assert gd.pdist(table, columns="set_*", p=1).tolist() == [2]
    assert gd.cdist(table, table, ignore="set_*", p=1).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(TypeError, match="cannot go with a domain"):
        gd.pdist(table, gd.infer_domain(table), ignore="score")
