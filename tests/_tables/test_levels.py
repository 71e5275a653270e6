"""Any object is a label, and a column keeps what its source knew of its levels."""

import functools
import sqlite3
from argparse import Namespace
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import graphdist as gd
from graphdist._tables.levels import as_level, merged_order
from graphdist._tables.names import distinct_names, misspelling_of
from graphdist._tables.sources import read_column

GRADES = ["poor", "fair", "good", "top"]
ORDERED = pd.Series(pd.Categorical(["top", "poor", None], GRADES, ordered=True))


class Schedule:
    def __init__(self, rate):
        self.rate = rate


def scaled_by(factor):
    return lambda x: factor * x


@pytest.mark.parametrize(
    "make",
    [
        lambda i: SVC(C=i + 1),
        lambda i: make_pipeline(*[StandardScaler() for _ in range(40)], SVC(C=i + 1), SVC()),
        Schedule,
        scaled_by,
        lambda i: [lambda x: x + 1, lambda x: x + 2][i],
        lambda i: functools.partial(scaled_by, i),
        lambda i: {"a": 1, "b": [i]},
        lambda i: frozenset([i, "x"]),
        lambda i: ("a", i),
        lambda i: (1, [1, True][i]),
    ],
)
def test_objects_are_one_label_exactly_when_they_are_alike(make):
    first, again, other = make(0), make(0), make(1)
    assert as_level(first) == as_level(again)
    domain = gd.Domain([gd.Categorical("c", [as_level(first), as_level(other)])])
    points = domain.encode([{"c": cell} for cell in (other, again)])
    assert points.coordinates.ravel().tolist() == [1, 0]


def test_a_tuple_level_is_found_in_every_spelling_and_survives_a_file(tmp_path):
    domain = gd.Domain(
        [
            gd.Categorical("sizes", [(8,), (64, 32)], allowed={(8,): "n == 1"}),
            gd.Integer("n", 1, 2),
            gd.Real("drop", 0, 1, when="sizes == '(64, 32)'"),
        ]
    )
    domain.save(tmp_path / "domain.json")
    assert gd.Domain.load(tmp_path / "domain.json") == domain == eval(repr(domain), vars(gd))
    for cell in ((64, 32), [64, 32], np.array([64.0, 32]), "(64, 32)", "[64,32]", "[64 32]"):
        assert domain.reduce({"sizes": cell, "n": 2, "drop": 0})["sizes"] == (64, 32)


def test_a_cell_that_holds_itself_is_refused():
    cell = []
    cell.append(cell)
    with pytest.raises(gd.InvalidPointError, match="nested deeper"):
        read_column([cell, 1])


@pytest.mark.parametrize(
    "source",
    [
        ORDERED,
        ORDERED.array,
        pa.array(ORDERED),
        pa.chunked_array([pa.array(ORDERED[:1]), pa.array(ORDERED[1:])]),
        pl.Series(["top", "poor", None], dtype=pl.Enum(GRADES)),
    ],
)
def test_the_order_of_levels_is_kept(source):
    column = read_column(source)
    assert column.order == tuple(GRADES)
    assert [column.cell(row) for row in range(3)] == ["top", "poor", None]


def test_chunks_with_narrow_codes_may_hold_more_levels_than_those_count():
    words = [[f"{prefix}{i}" for i in range(120)] for prefix in "xy"]
    codes = pa.array(range(120), pa.int8())
    chunks = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, some) for some in words])
    column = read_column(chunks)
    assert [column.cell(row) for row in range(240)] == words[0] + words[1]


def test_orders_merge_only_where_they_leave_one():
    assert merged_order([["b", "c"], ["a", "b"], []]) == ("a", "b", "c")
    assert merged_order([["a", "b"], ["b", "a"]]) is None
    assert merged_order([["a", "b"], ["a", "c"]]) is None


def test_a_masked_cell_is_never_the_level_none():
    domain = gd.Domain([gd.Categorical("c", [None, 2], optional=True)])
    cells = np.ma.array([None, 2, 2], mask=[False, False, True], dtype=object)
    np.testing.assert_array_equal(domain.encode({"c": cells}).coordinates.ravel(), [0, 1, np.nan])


@dataclass
class Run:
    b: int
    a: int


def sqlite_rows():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    rows = connection.execute("select 1 as b, 3 as a union all select 2, 4").fetchall()
    connection.close()
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        [Run(1, 3), Run(2, 4)],
        [Namespace(b=1, a=3), Namespace(a=4, b=2)],
        [namedtuple("R", "b a")(1, 3), namedtuple("S", "a b")(4, 2)],
        [namedtuple("R", "b a")(1, 3), {"a": 4, "b": 2}],
        list(pd.DataFrame({"b": [1, 2], "a": [3, 4]}).to_records(index=False)),
        [row for _, row in pd.DataFrame({"b": [1, 2], "a": [3, 4]}).iterrows()],
        sqlite_rows(),
    ],
)
def test_rows_with_field_names_match_by_name(rows):
    domain = gd.Domain([gd.Real("a", 0, 9), gd.Real("b", 0, 9)])
    assert domain.encode(rows).coordinates.tolist() == [[3, 1], [4, 2]]
    assert domain.reduce(rows[0]) == {"a": 3, "b": 1}


def test_the_default_dict_of_a_frame_is_its_columns():
    frame = pd.DataFrame({"a": [0, 1, 4], "b": [2, 2, 2]}, index=["u", "v", "w"])
    assert gd.pdist(frame.to_dict()).tolist() == [0.25, 1, 0.75]


def test_repeated_names_are_numbered_past_those_that_are_taken():
    assert distinct_names(["a", "a", "a.1", "a"]) == ["a", "a.2", "a.1", "a.3"]


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("Rate", "rate"),
        ("rtae", "rate"),
        ("rat", "rate"),
        ("units-2", "units_2"),
        ("units_3", None),
        ("rank", None),
        ("y", None),
    ],
)
def test_misspellings(key, meant):
    assert misspelling_of(key, ["rate", "units_2", "x"]) == meant
