"""Columns of real files get their ordinary meaning, and only real doubt refuses a file."""

import json

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist.files import TableFileError


def lines_of(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5%", "12.5%"], [0.05, 0.125]),
        (['"$1,250.50"', "$3"], [1250.5, 3]),
        (["13/02/2024", "01/03/2024"], list(pd.to_datetime(["2024-02-13", "2024-03-01"]))),
        (["5 Jan 2024", "7 March 2023"], list(pd.to_datetime(["2024-01-05", "2023-03-07"]))),
        (["0 days 00:00:01.500000", "2 days"], list(pd.to_timedelta([1.5, 172800], unit="s"))),
        (["02134", "10001"], ["02134", "10001"]),
        (["0" + "1" * 25, "2" * 26], ["0" + "1" * 25, "2" * 26]),
        (['"(64, 32)"', '"(8,)"'], ["(64, 32)", "(8,)"]),
        (["yes", "Yes"], ["yes", "Yes"]),
    ],
)
def test_a_column_gets_its_ordinary_meaning(read, cells, expected):
    assert read("a,b\n" + "".join(f"x,{cell}\n" for cell in cells))["b"].tolist() == expected


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
@pytest.mark.parametrize("cells", [["64,32", "64,320"], ["100,50", "50,100"], ["64,128", "32,256"]])
def test_layer_sizes_are_never_taken_for_numbers(read, separator, cells):
    content = f"units{separator}n\n" + "".join(f"{cell}{separator}1\n" for cell in cells)
    with pytest.raises(TableFileError, match="list"):
        read(content, "runs.txt")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('n,rate\n"64,32",0.1\n"128,64",0.01\n', ["64,32", "128,64"]),
        ("n\trate\n1,75\t0,5\n1,82\t0,25\n", [1.75, 1.82]),
        ('n,b\n"1,05",x\n"2,5",y\n', [1.05, 2.5]),
        ('n,rate\n"1,234",0.5\n"250,000",0.25\n', [1234, 250_000]),
        ("n;b\n1.500;1.234,5\n20;0,5\n", [1500, 20]),
        ("n;b\n0,5;0.25\n1,5;2\n", [0.5, 1.5]),
        ("n;b\n20,50;x\n10,50;y\n", [20.5, 10.5]),
        ("n;b\n1.234 €;0,5\n17 €;0,25\n", [1234, 17]),
    ],
)
def test_the_rest_of_the_file_explains_a_comma(read, content, expected):
    assert read(content)["n"].tolist() == expected


def test_every_doubtful_column_is_named_at_once(read):
    with pytest.raises(TableFileError) as caught:
        read('from,fine,to,size\n01/02/2024,1,03/04/2024,"1,234"\n')
    assert [problem.column for problem in caught.value.problems] == ["from", "to", "size"]
    assert all(f"column {name!r}" in str(caught.value) for name in ("from", "to", "size"))


def test_the_odd_cell_is_blamed(read):
    with pytest.raises(TableFileError) as caught:
        read("a,day\nx,13/01/2024\ny,14/01/2024\nz,31/02/2024\n")
    assert (caught.value.line, caught.value.value) == (4, "31/02/2024")


def test_a_spreadsheet_error_does_not_spoil_free_text(read):
    answers = [f"answer number {i}" for i in range(30)] + ["#NAME?"]
    assert len(read("age,why\n" + "".join(f"40,{answer}\n" for answer in answers))) == 31


def test_two_columns_of_one_name_are_both_kept(read):
    content = "other,pet,other \nferret,dog,bus\n"
    assert read(content).to_dict("list") == {
        "other": ["ferret"],
        "pet": ["dog"],
        "other.1": ["bus"],
    }
    with pytest.raises(TableFileError, match="'other' twice"):
        read(content, domain=gd.Domain([gd.Categorical("other", ["bus", "ferret"])]))


def test_columns_are_chosen_by_name_or_pattern(read):
    content = "hp_a,hp_b,Day,fold 1\n1,2,01/02/2024,3\n"
    assert list(read(content, columns="hp_*")) == ["hp_a", "hp_b"]
    assert list(read(content, ignore=["fold*", "day"])) == ["hp_a", "hp_b"]
    assert list(read(content, columns=["hp_*", "fold 1"], ignore="hp_b")) == ["hp_a", "fold 1"]
    with pytest.raises(TableFileError, match="no column 'lr_\\*'"):
        read(content, columns="lr_*")


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl", "runs.parquet", "runs.xlsx"])
def test_na_values_empty_words_and_numbers(tmp_path, name):
    frame = pd.DataFrame({"age": [-99.0, 30, 41], "job": ["cook", "?", "-99"], "n": [1, -99, 3]})
    path = tmp_path / name
    {
        ".csv": lambda: frame.to_csv(path, index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        ".parquet": lambda: frame.to_parquet(path),
        ".xlsx": lambda: frame.to_excel(path, index=False),
    }[path.suffix]()
    gaps = gd.read_table(path, na_values=["?", -99]).isna()
    assert gaps.to_numpy().tolist() == [[1, 0, 0], [0, 1, 1], [0, 1, 0]]
    assert gd.read_table(path, na_values={"age": -99}).isna().sum().tolist() == [1, 0, 0]


def test_columns_that_say_exc_are_listed(read):
    table = read("a,b,c,d\nEXC,,x,EXCEL\n1,2, EXC ,y\n")
    assert table.attrs["graphdist.excluded"] == ["a", "c"]
    assert table.isna().sum().tolist() == [1, 1, 1, 0]


EXPORT = (
    "number,value,datetime_start,duration,params_rate,params_depth,user_attrs_size,state\n"
    '0,0.5,01/02/2024 10:00,0 days 00:00:01,0.1,,"1,5",COMPLETE\n'
    '1,0.7,01/03/2024 10:01,0 days 00:00:02,0.3,4,"2,5",FAIL\n'
    '2,0.6,01/04/2024 10:02,0 days 00:00:03,0.5,6,"3,5",fail\n'
)


def test_the_bookkeeping_of_an_export_refuses_nothing(read):
    with pytest.warns(UserWarning, match="Optuna"):
        assert gd.infer_domain(read(EXPORT)).names == ("params_rate", "params_depth")


def test_the_chosen_settings_of_an_export_have_no_unknown_cells(read):
    assert gd.infer_domain(read(EXPORT, columns="params_*"))["params_depth"].unknown is None


def test_a_domain_reads_the_settings_of_an_export(read):
    content = EXPORT.replace("params_depth", "params_Duration")
    domain = gd.Domain([gd.Real("rate", 0, 1), gd.Integer("duration", 1, 9, optional=True)])
    points = domain.encode(read(content, domain=domain))
    np.testing.assert_array_equal(points.coordinates, [[0.1, np.nan], [0.3, 4], [0.5, 6]])


def test_json_keeps_dicts_and_lists(read):
    rows = [{"net": {"drop": 0.1}, "units": [64, 32]}, {"net": {"act": "relu"}, "units": [8]}]
    assert read(lines_of(*rows), "runs.jsonl").to_dict("records") == rows


@pytest.mark.parametrize(
    "cells",
    [
        [{"depth": None}, {"depth": 3}, {"depth": 9}, {}, {"depth": None}, {"depth": 5}],
        [{"depth": None}, {"depth": 3}, {"depth": 9}, {"depth": 4}],
        [{"penalty": None}, {"penalty": "l1"}, {"penalty": "l2"}, {}, {"penalty": "l1"}],
        [{"gamma": "scale"}, {"gamma": 0.1}, {"gamma": 0.4}, {"gamma": "scale"}, {}],
    ],
)
def test_json_lines_mean_what_their_dicts_mean(read, cells):
    rows = [{"x": at % 3 / 2, **cell} for at, cell in enumerate(cells)]
    np.testing.assert_allclose(gd.pdist(read(lines_of(*rows), "runs.jsonl")), gd.pdist(rows))
    domain = gd.infer_domain(rows)
    points = domain.encode(read(lines_of(*rows), "runs.jsonl", domain=domain))
    np.testing.assert_array_equal(points.coordinates, domain.encode(rows).coordinates)


def test_an_absent_key_is_not_the_level_none(read):
    domain = gd.Domain([gd.Categorical("penalty", [None, "l2"], optional=True), gd.Real("x", 0, 1)])
    table = read(lines_of({"x": 0, "penalty": None}, {"x": 1}), "runs.jsonl", domain=domain)
    np.testing.assert_array_equal(domain.encode(table).coordinates, [[0, 0], [np.nan, 1]])


def test_a_key_in_two_spellings_is_one_variable(read):
    domain = gd.Domain([gd.Real("drop_out", 0, 1)], strict=False)
    content = lines_of({"drop_out": 0.1}, {"Drop out": 0.2}, {"DROPOUT": 0.3})
    assert read(content, "runs.jsonl", domain=domain)["drop_out"].tolist() == [0.1, 0.2, 0.3]
    with pytest.raises(TableFileError, match="'Drop out' on line 2"):
        read(content, "runs.jsonl")
    with pytest.raises(TableFileError, match="'drop_ouf' on line 2"):
        read(lines_of({"drop_out": 0.1}, {"drop_ouf": 0.2}), "runs.jsonl", domain=domain)
