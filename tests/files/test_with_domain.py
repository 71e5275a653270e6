"""With a domain, names and levels are matched to it, and written points read back the same."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdist.domain import Categorical, Domain, Integer, Ordinal, Real
from graphdist.files import TableFileError, read_table
from graphdist.files.writing import point_columns, write_table
from graphdist.inference import infer_domain

DOMAIN = Domain(
    [
        Categorical("optimizer", ["ASGD", "ADAM"]),
        Real("learning_rate", 0, 2000),
        Categorical("penalty", ["None", "NA", "l2"], when="optimizer == 'ADAM'"),
        Ordinal("size", [0.5, 1, 1000]),
        Categorical("nesterov", [False, True]),
    ]
)
HEADER = "optimizer,learning_rate,penalty,size,nesterov\n"
CLEAN = HEADER + "ASGD,0.25,,0.5,True\nADAM,1500,NA,1000,False\nADAM,3,None,1,False\n"
NAN = np.nan
COORDINATES = [[0, 0.25, NAN, 0, 1], [1, 1500, 1, 2, 0], [1, 3, 0, 1, 0]]
KINDS = ["csv", "tsv", "parquet", "jsonl"]


def load(tmp_path, content, domain=DOMAIN, name="runs.csv"):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return read_table(tmp_path / name, domain)


SAME = {
    "clean": CLEAN,
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "spaces": CLEAN.replace(",", " , ").replace("learning_rate", "Learning Rate"),
    "wrapped header": CLEAN.replace("optimizer", '"\noptimizer"'),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "periods": CLEAN.replace("ADAM", "Adam."),
    "bits": CLEAN.replace("True", "1").replace("False", "0.0"),
    "wide title": "Runs,of,March,2024,by,lab\n" + CLEAN,
    "doubtful other column": "".join(
        f"{line},{extra}\n"
        for line, extra in zip(CLEAN.split(), ["x", '"1,234"', "7", '"0,5"'], strict=True)
    ),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_spellings_are_matched_to_the_domain(tmp_path, content):
    points = DOMAIN.encode(load(tmp_path, content))
    np.testing.assert_array_equal(points.coordinates, COORDINATES)


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        (["a", "A", "b"], ["a", "A", "B"], ["a", "A", "b"]),
        (["a"], ["café", "cafe\u0301"], ["café", "café"]),
        (["ab", "AB"], ["Ab"], ["Ab"]),
        (["3", "1e-3", "1.1"], ["3.0", "0.001", "1.10"], ["3", "1e-3", "1.10"]),
        ([None, "x"], ["none", "EXC", "NA"], ["None", "EXC", "EXC"]),
        ([1, 1000], ['"1,000"'], ["1,000"]),
        (["64,32", "8"], ['"64,32"'], ["64,32"]),
    ],
)
def test_levels_are_matched_only_where_one_fits(tmp_path, levels, cells, expected):
    domain = Domain([Categorical("c", levels)])
    assert load(tmp_path, "\n".join(["c", *cells]), domain)["c"].tolist() == expected


def test_only_the_stray_word_of_a_column_is_a_violation(tmp_path):
    content = SAME["decimal commas"].replace("1500", "fast")
    [violation] = DOMAIN.check(load(tmp_path, content))
    assert (violation.row, violation.variable) == (1, "learning_rate")


def test_two_spellings_of_one_variable_are_refused(tmp_path):
    with pytest.raises(TableFileError, match=r"'size' twice: column 1 is 'Size' and .* 'SIZE'"):
        load(tmp_path, "Size,SIZE\n1,1\n")


def test_a_key_that_no_record_has_is_excluded(tmp_path):
    line = '{"optimizer": "asgd", "learning_rate": "0.25", "size": 0.5, "nesterov": true}'
    points = DOMAIN.encode(load(tmp_path, line, name="runs.jsonl"))
    np.testing.assert_array_equal(points.coordinates, COORDINATES[:1])


def round_trip(folder, points, kind):
    path = folder / f"points.{kind}"
    with path.open("wb") as file:
        write_table((point_columns(part, kind) for part in (points[:3], points[3:])), file, kind)
    again = points.domain.encode(read_table(path, points.domain))
    np.testing.assert_array_equal(again.coordinates, points.coordinates)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_points_read_back_to_the_last_bit(tmp_path, kind):
    texts = ["=1+1", "'=1+1", "-", " a", "a", "A", "NA", "Total", 'say "x"', "a\r\nb", "1,5", "007"]
    domain = Domain(
        [
            Categorical("=text", texts, optional=True),
            Categorical("depth", [None, 3, "auto", True, -0.1], optional=True),
            Real("rate, log", 1e-300, 1e300, log=True, optional=True),
            Integer("Rate, log", -(2**53), 2**53, optional=True),
        ]
    )
    round_trip(tmp_path, domain.sample(300, seed=0), kind)


TEXT = st.text("aA1 ,;|\t\n\"'=#é", min_size=1, max_size=4).filter(str.strip)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=50)
@given(st.dictionaries(TEXT, st.lists(TEXT, min_size=1, max_size=4, unique=True), min_size=1))
def test_any_names_and_levels_read_back(tmp_path, kind, levels):
    domain = Domain([Categorical(name, each, optional=True) for name, each in levels.items()])
    round_trip(tmp_path, domain.sample(12, seed=0), kind)


def test_levels_that_only_json_tells_apart_are_refused_elsewhere(tmp_path):
    points = Domain([Categorical("c", [1, "1", True, "True"])]).sample(30, seed=0)
    round_trip(tmp_path, points, "jsonl")
    with pytest.raises(TableFileError, match=r"the level 1 of 'c'.*jsonl"):
        round_trip(tmp_path, points, "csv")


@pytest.mark.parametrize("kind", KINDS)
def test_folded_columns_read_back(tmp_path, kind):
    rows = [
        {"net": {"drop": 0.1, "act": "a,b"}, "units": (64, 32), "gamma": "scale", "depth": None},
        {"net": {"drop": 0.3, "act": "=c"}, "units": (8,), "gamma": 0.5, "depth": 3},
        {"net": {"drop": 0.2, "act": "=c"}, "units": (9, 16, 4), "gamma": -0.25, "depth": 9},
        {"gamma": "scale"},
    ] * 5
    domain = infer_domain(rows)
    assert domain.columns == ("net", "units", "gamma", "depth") != domain.names
    round_trip(tmp_path, domain.sample(200, seed=0), kind)


@pytest.mark.parametrize("kind", KINDS)
def test_tuple_levels_read_back(tmp_path, kind):
    domain = Domain([Categorical("units", [(8,), (64, 32), "auto"], optional=True)])
    round_trip(tmp_path, domain.sample(30, seed=0), kind)
