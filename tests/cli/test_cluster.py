"""`graphdist cluster`: its labels, its words, and the cells that it copies."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphdist as gd
from graphdist.cli import main

ROWS = "kind,size\na,1\na,2\na,4\nb,16\nb,18\nb,19\n"
LABELS = [0, 0, 0, 1, 1, 1]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)

    def call(options, status=0):
        assert main(["cluster", *options.split()]) == status
        return capsys.readouterr()

    return call


def test_k_is_chosen_and_each_cluster_is_described(run):
    first, *clusters = run("rows.csv -o out.csv").out.split("\n\n")
    assert pd.read_csv("out.csv")["cluster"].tolist() == LABELS
    assert first.startswith(
        "2 clusters of 6 rows, by k-medoids.\nk = 2 has the best silhouette (2:"
    )
    assert clusters[1].splitlines() == [
        "Cluster 1: 3 rows (50%)",
        "  medoid, line 6: kind=b, size=18",
        "  kind is b in 100% (elsewhere 0%)",
        "  size is higher: median 18 (overall 4)",
    ]


def test_without_a_file_the_table_is_printed_apart_from_the_words(run):
    out, err = run("rows.csv -k 1")
    assert out == "kind,size,cluster\n" + "".join(f"{row},0\n" for row in ROWS.split()[1:])
    assert "Cluster 0: 6 rows (100%)" in err
    assert "silhouette" not in err


def test_a_day_is_described_without_a_time(run):
    Path("days.csv").write_text("day\n2020-01-01\n2020-01-02\n2020-01-09\n")
    assert "medoid, line 3: day=2020-01-02\n" in run("days.csv -k 1").err


def test_hdbscan_labels_noise(run):
    Path("rows.csv").write_text("x\n0\n1\n2\n20\n21\n22\n60\n")
    out = run("rows.csv --min-cluster-size 3 -o out.csv").out
    assert pd.read_csv("out.csv")["cluster"].tolist() == [*LABELS, -1]
    assert "Noise, with the label -1: 1 row." in out
    assert "medoid, line 6: x=21" in out
    assert "0 clusters of 7 rows" in run("rows.csv -m hdbscan -o out.csv").out


def test_exclusions_and_folded_columns_are_described(run):
    records = [{"net": {"deep": "no"}}] * 3
    records += [{"net": {"deep": "yes", "drop": drop}} for drop in (0.1, 0.2, 0.4)]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, records)))
    out = run("rows.jsonl -k 2 -o out.csv").out
    assert "net.drop is excluded in 100% (elsewhere 0%)" in out
    assert "line 5: net.deep=yes, net.drop=0.2" in out


@pytest.mark.parametrize(
    "lines",
    [
        ["x,zip,version,note", "1.50,007,3.10,NA", "2e0,,3.1,ok", '-9,020,4,"a, ""b"""'],
        ["x;part;note", "1,5;-5%;a b", "2;+3;-", '-9,25;1.000,5;"two\nlines"'],
        [",x,x.1", "ann,1,EXC", "bo,2,é", "cy,-9,'=1+1"],
        ['"","x","land"', '"ann",1,"NA"', '"bo",2,NA', '"cy",-9,"DE"'],
    ],
    ids=["spellings", "decimal commas", "row labels", "R"],
)
def test_a_text_file_is_copied_to_the_letter(run, lines):
    Path("rows.csv").write_text("\n".join(lines), "utf-8")
    run("rows.csv -k 2 --columns x -o out.csv")
    separator = ";" if ";" in lines[0] else ","
    added = ['"cluster"' if lines[0][0] == '"' else "cluster", "0", "0", "1"]
    expected = [separator.join(pair) + "\n" for pair in zip(lines, added, strict=True)]
    assert Path("out.csv").read_text("utf-8") == "".join(expected)


def test_text_stays_text_in_a_spreadsheet_and_on_a_terminal(run):
    table = {"=name": ["=1+1", "=1+1", "@x\x1b[2J", "@x\x1b[2J"], "x": [-1, -2, 8, 9]}
    pq.write_table(pa.table(table), "rows.parquet")
    out = run("rows.parquet -k 2 -o out.csv").out
    assert Path("out.csv").read_text().splitlines()[:2] == ["'=name,x,cluster", "'=1+1,-1,0"]
    assert gd.read_table("out.csv", ignore="cluster").to_dict("list") == table
    assert "\x1b" not in out


TYPED = {
    "x": [1.5, 2.0, 9.0],
    "big": [2**62 + 1, None, 3],
    "price": [Decimal("1.10"), None, Decimal("2.00")],
    "day": [dt.date(2020, 1, 2), None, None],
    "tags": [["a"], [], None],
}


def test_parquet_keeps_its_types_and_its_index(run):
    frame = pa.table(TYPED).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    frame.set_axis(["ann", "bo", "cy"]).to_parquet("rows.parquet")
    for suffix in ("parquet", "csv", "jsonl"):
        run(f"rows.parquet -k 2 --columns x -o out.{suffix}")
    expected = pd.read_parquet("rows.parquet").assign(cluster=[0, 0, 1])
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    assert Path("out.csv").read_text().splitlines()[:3] == [
        ",x,big,price,day,tags,cluster",
        f'ann,1.5,{2**62 + 1},1.10,2020-01-02,"[""a""]",0',
        "bo,2,,,,[],0",
    ]
    first = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert list(first.values()) == ["ann", 1.5, 2**62 + 1, "1.10", "2020-01-02", ["a"], 0]


def test_json_lines_keep_their_records(run):
    records = ['{"x": 1.50, "note": null', '{"x":2, "more": {"a": [1]}', '{"note": 7, "x": 9e0']
    Path("rows.jsonl").write_text("}\n\n".join(records) + "}")
    for suffix in ("jsonl", "parquet"):
        run(f"rows.jsonl -k 2 --columns x -o out.{suffix}")
    expected = [f'{text}, "cluster": {k}}}' for text, k in zip(records, [0, 0, 1], strict=True)]
    assert Path("out.jsonl").read_text().splitlines() == expected
    assert pq.read_table("out.parquet")["more"].to_pylist() == [None, '{"a": [1]}', None]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_text_becomes_numbers_only_where_nothing_is_lost(run, suffix):
    Path("rows.csv").write_text("x;zip;part;gap\n1,5;007;5%;NA\n2;010;6%;2\n9;020;7%;3\n")
    run(f"rows.csv -k 2 --columns x -o out.{suffix}")
    if suffix == "parquet":
        first = pq.read_table("out.parquet").to_pylist()[0]
    else:
        first = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert first == {"x": 1.5, "zip": "007", "part": "5%", "gap": None, "cluster": 0}


def test_a_workbook_and_a_file_without_names(run):
    pd.read_csv("rows.csv").to_excel("rows.xlsx", index=False)
    assert run("rows.xlsx").out == run("rows.csv").out
    Path("bare.csv").write_text(ROWS.partition("\n")[2])
    assert run("bare.csv --header none").out == run("rows.csv").out.partition("\n")[2]


def test_earlier_labels_are_neither_lost_nor_clustered_unasked(run):
    run("rows.csv -o once.csv")
    assert "--ignore cluster" in run("once.csv", status=2).err
    assert run("once.csv --ignore cluster").out.startswith("kind,size,cluster,cluster.1\n")
    assert run("once.csv --label-column again").out.startswith("kind,size,cluster,again\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o rows.csv", "is an input of this command"),
        ("-k 7", "-k 7 needs that many rows that differ, but the table has only 6 distinct"),
        ("-k 2 -m hdbscan", "-k is for --method kmedoids"),
        ("-k 2 --max-k 4", "cannot go with -k"),
        ("--min-cluster-size 9", "Lower --min-cluster-size"),
        ("--label-column size", "does not have yet"),
    ],
)
def test_mistakes_are_named_and_the_input_is_left_alone(run, options, message):
    assert message in run(f"rows.csv {options}", status=2).err
    assert Path("rows.csv").read_text() == ROWS


def test_a_table_without_rows_is_refused(run):
    Path("rows.csv").write_text("kind,size\n")
    assert "no rows" in run("rows.csv", status=2).err
