"""Each subcommand's result, against distances worked out by hand."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist.cli import main

DOMAIN = gd.Domain(
    [
        gd.Categorical("model", ["linear", "tree"]),
        gd.Integer("depth", 1, 5, when="model == 'tree'"),
        gd.Real("rate", 0, 2),
    ]
)
RUNS = "Runs\n\nmodel,depth,rate,score\nlinear,,0,7\ntree,1,2,8\n\ntree,5,1,9\n"
# With p = 1: a model differs by 1, an excluded depth by 1, a depth by d / 4 and a rate by d / 2.
MATRIX = np.array([[0, 3, 2.5], [3, 0, 1.5], [2.5, 1.5, 0]])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DOMAIN.save("domain.json")
    Path("runs.csv").write_text(RUNS)
    Path("new.csv").write_text("RATE;Model;Depth\n0,5;Tree;3\n")

    def call(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return err if status == 2 else out

    return call


def numbers(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", ndmin=2)


def test_infer_prints_and_saves_the_rule(run):
    assert "model == 'tree'" in run("infer runs.csv --ignore score -o inferred.json")
    domain = gd.Domain.load("inferred.json")
    assert domain.names == ("model", "depth", "rate")
    assert domain["depth"].when == "model == 'tree'"


def test_numbers_can_be_inferred_as_labels(run):
    run("infer runs.csv --categorical depth -o inferred.json")
    expected = gd.Categorical("depth", [1, 5], when="model == 'tree'")
    assert gd.Domain.load("inferred.json")["depth"] == expected


def test_check_lists_every_violation_with_its_line(run):
    assert run("check runs.csv -d domain.json") == "runs.csv: no violations in 3 rows\n"
    Path("bad.csv").write_text(RUNS.replace("linear,,0", "linear,2,9").replace("tree,5", "tree,"))
    *found, summary = run("check runs.csv bad.csv -d domain.json", status=1).splitlines()[1:]
    assert sorted(line.partition(", but")[0] for line in found) == [
        "bad.csv:4: 'depth' is 2",
        "bad.csv:4: 'rate' is 9",
        "bad.csv:7: 'depth' is empty",
    ]
    assert summary == "bad.csv: 3 violations in 2 of 3 rows"


def test_check_can_enforce_a_lenient_domain(run):
    DOMAIN.replace(strict=False).save("domain.json")
    Path("far.csv").write_text("model,depth,rate\ntree,9,1\n")
    assert "--strict" in run("check far.csv -d domain.json")
    assert "far.csv:2: 'depth' is 9" in run("check far.csv -d domain.json --strict", status=1)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
def test_samples_read_back_as_the_librarys_points(run, suffix):
    run(f"sample domain.json -n 50 --seed 3 -o drawn.{suffix}")
    points = DOMAIN.encode(gd.read_table(f"drawn.{suffix}", DOMAIN))
    np.testing.assert_array_equal(points.coordinates, DOMAIN.sample(50, seed=3).coordinates)


def test_text_is_never_written_as_a_formula(run):
    levels = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1"]
    gd.Domain([gd.Categorical("=name", levels), gd.Integer("n", -1, -1)]).save("domain.json")
    header, *rows = csv.reader(io.StringIO(run("sample domain.json -n 99 --seed 0")))
    assert header == ["'=name", "n"]
    assert set(map(tuple, rows)) == {(f"'{level}", "-1") for level in levels}


@pytest.mark.parametrize("name", ["auto-sklearn_2017_11_17.pcs", "yahpo_nb301.json"])
def test_samples_of_a_configspace_file_pass_its_check(run, data, name):
    Path(name).symlink_to(data / "spaces" / name)
    run(f"sample {name} -n 100 --seed 0 -o drawn.csv")
    assert "no violations in 100 rows" in run(f"check drawn.csv -d {name}")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-d domain.json -p 1", MATRIX),
        ("--ignore score -p 1", MATRIX),
        ("new.csv -d domain.json -p 1", [[2.25], [1.25], [0.75]]),
        ("new.csv -d domain.json -p inf --threads 1", [[1], [0.75], [0.5]]),
        ("new.csv -d domain.json -p 1 --weight 0 --weight rate=4", [[1], [3], [1]]),
        ("new.csv -d domain.json -p 1 --theta depth=2", [[3.25], [1.25], [0.75]]),
        ("new.csv -d domain.json -p 1 --no-normalize", [[5.5], [3.5], [2.5]]),
    ],
)
def test_matrix_follows_its_options(run, options, expected):
    np.testing.assert_allclose(numbers(run(f"matrix runs.csv {options}")), expected, rtol=1e-14)


def test_options_change_only_what_they_name_in_a_distance_file(run):
    gd.Distance(DOMAIN, p=1, weights={"model": 10}).save("distance.json")
    result = numbers(run("matrix new.csv runs.csv --distance distance.json --weight rate=4"))
    np.testing.assert_allclose(result, [[12, 3.5, 1.5]], rtol=1e-14)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_matrix_of_many_blocks_is_written_exactly(run, dtype):
    run("sample domain.json -n 700 --seed 0 -o drawn.csv")
    expected = gd.Distance(DOMAIN).cdist(DOMAIN.sample(700, seed=0), dtype=dtype)
    for name in ("d.npy", "d.csv"):
        run(f"matrix drawn.csv -d domain.json --memory 1 --dtype {dtype} -o {name}")
    np.testing.assert_array_equal(np.load("d.npy"), expected, strict=True)
    np.testing.assert_array_equal(np.loadtxt("d.csv", dtype, delimiter=","), expected)


def test_a_table_without_rows_gives_empty_results(run):
    Path("none.csv").write_text("model,depth,rate\n")
    run("matrix runs.csv none.csv -d domain.json -o d.npy")
    assert np.load("d.npy").shape == (3, 0)
    assert run("neighbors runs.csv none.csv -d domain.json -k 1").count("\n") == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-k 1", [[0, 1, 2, 2.5, 4, 7], [1, 1, 2, 1.5, 5, 7], [2, 1, 1, 1.5, 7, 5]]),
        ("--radius 2", [[1, 1, 2, 1.5, 5, 7], [2, 1, 1, 1.5, 7, 5]]),
        ("new.csv -k 2", [[0, 1, 2, 0.75, 2, 7], [0, 2, 1, 1.25, 2, 5]]),
        ("new.csv --radius 0.1", []),
    ],
)
def test_neighbors_are_listed_with_their_lines(run, options, expected):
    found = pd.read_csv(io.StringIO(run(f"neighbors runs.csv {options} -d domain.json -p 1")))
    assert list(found) == ["row", "rank", "neighbor", "distance", "line", "neighbor_line"]
    assert found.to_numpy().tolist() == expected


def test_a_duplicated_row_is_never_its_own_neighbor(run):
    Path("same.csv").write_text("model,depth,rate\n" + "linear,,1\n" * 4)
    run("neighbors same.csv -d domain.json -k 1 -o found.jsonl")
    found = [json.loads(line) for line in Path("found.jsonl").read_text().splitlines()]
    assert [(pair["row"], pair["neighbor"]) for pair in found] == [(0, 1), (1, 0), (2, 0), (3, 0)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("matrix absent.csv", "absent.csv: No such file"),
        ("matrix runs.csv -d runs.csv", "runs.csv is not valid JSON"),
        ("matrix runs.csv -o d.xlsx", "must end in .npy or .csv"),
        ("matrix runs.csv -o absent/d.npy", "there is no folder absent"),
        ("matrix runs.csv -o runs.csv", "is an input"),
        ("matrix runs.csv -o link.csv", "is an input"),
        ("matrix runs.csv -p 0.5", "0.5"),
        ("matrix runs.csv --theta 0.1", "0.1"),
        ("matrix runs.csv --weight rat=2", "'rate'"),
        ("matrix runs.csv --ignore scor", "Did you mean 'score'"),
        ("matrix bad.csv -d domain.json", "bad.csv:4: 'depth' is 2"),
        ("matrix bad.csv -d domain.json", '"imputed": true in the domain file'),
        ("check runs.csv -d domain.json --ignore rate", "'rate'"),
        ("infer stray.csv", "line 5 of stray.csv is 'fast'"),
        ("infer stray.csv", "leave it out with --ignore b."),
        ("infer stray.csv", "--ordinal COLUMN="),
        ("infer runs.csv --ordinal model=linear", "'tree', which --ordinal does not list"),
        ("infer runs.csv --categorical dept", "Did you mean 'depth'"),
        ("neighbors runs.csv -k 3", "only 2 neighbours"),
        ("neighbors runs.csv --radius -1", "radius"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(run, command, message):
    Path("link.csv").symlink_to("runs.csv")
    Path("bad.csv").write_text(RUNS.replace("linear,,", "linear,2,"))
    Path("stray.csv").write_text("a,b\n\nx,0.5\nx,1.5\ny,fast\n" + "y,2.5\nx,3.5\ny,4.5\nx,5.5\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = run(command, status=2)
    assert error.startswith("graphdist: error: ")
    assert message in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_labels_keep_their_spelling_and_take_the_given_order(run):
    Path("labels.csv").write_text(
        "python,unit,load,batch,size\n3.1,M,5%,full,8\n3.10,m,10%,8,2\n3.9,M,5%,64,8\n"
    )
    run(
        "infer labels.csv --categorical python --categorical unit --ordinal load=5%,10%,20% "
        "--ordinal batch=8,64,full --ordinal size=2,8 -o inferred.json"
    )
    assert gd.Domain.load("inferred.json").variables == (
        gd.Categorical("python", ["3.1", "3.10", "3.9"]),
        gd.Categorical("unit", ["M", "m"]),
        gd.Ordinal("load", ["5%", "10%", "20%"]),
        gd.Ordinal("batch", ["8", "64", "full"]),
        gd.Ordinal("size", [2, 8]),
    )


def test_a_stray_word_among_dates_is_reported_by_its_line(run):
    Path("days.csv").write_text("day,n\n2024-01-01,5\n\n2024-01-02,2\nsoon,7\n2024-01-04,2\n")
    assert "line 5 of days.csv is 'soon'" in run("infer days.csv", status=2)


def test_a_pcs_file_may_be_named_as_text(run):
    Path("params.txt").write_text("mode {fast} [fast]\n")
    assert run("sample params.txt -n 1") == "mode\nfast\n"


def test_every_stray_cell_is_cited_by_its_own_file_and_line(run):
    Path("first.csv").write_text("a,b\n1,1\n2,?\n3,3\n")
    Path("second.csv").write_text("Title\n\na,b\n4,4\n?,5\n")
    message = run("infer first.csv second.csv", status=2)
    assert "'a' holds numbers, but line 5 of second.csv is '?'" in message
    assert "'b' holds numbers, but line 3 of first.csv is '?'" in message


@pytest.mark.parametrize(
    "options", ["--ignore sc*", "--columns model --columns Depth --columns r*", "--ignore SCORE"]
)
def test_columns_are_chosen_by_name_or_pattern(run, options):
    np.testing.assert_allclose(numbers(run(f"matrix runs.csv -p 1 {options}")), MATRIX)


def test_a_column_that_is_left_out_refuses_nothing(run):
    Path("days.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,5\n")
    assert "or leave the column out with --ignore day." in run("matrix days.csv", status=2)
    assert numbers(run("matrix days.csv --ignore day")).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("cell", "options", "is_unknown"),
    [("", "", True), ("", "--empty excluded", False), ("EXC", "", False)],
)
def test_an_empty_cell_is_unknown_unless_something_says_excluded(run, cell, options, is_unknown):
    Path("gaps.csv").write_text(f"a,b\n0.5,1.5\n0.1,3.5\n0.3,{cell}\n0.9,9.5\n0.2,2.5\n")
    run(f"infer gaps.csv -o inferred.json {options}")
    assert (gd.Domain.load("inferred.json")["b"].unknown is not None) == is_unknown


def test_a_file_without_names_is_read_by_position(run):
    Path("bare.csv").write_text("linear,?,0\ntree,1,2\ntree,5,1\n")
    assert "pass --header none." in run("matrix bare.csv", status=2)
    for domain in ("", "-d domain.json"):
        result = run(f"matrix bare.csv -p 1 --header none --na-values ? {domain}")
        np.testing.assert_allclose(numbers(result), MATRIX)


def test_a_warning_speaks_of_flags(run, capsys):
    rows = "".join(f"run-{i},{i % 3}.5\n" for i in range(40))
    Path("named.csv").write_text("id,rate\n" + rows)
    assert main(["infer", "named.csv"]) == 0
    warning = capsys.readouterr().err
    assert warning.startswith("graphdist: warning: ")
    assert "--ignore id" in warning


@pytest.mark.parametrize("changes", [{"imputed": True}, {"strict": False}])
def test_a_strict_check_finds_a_value_in_an_excluded_cell(run, changes):
    DOMAIN.replace(**changes).save("domain.json")
    Path("filled.csv").write_text("model,depth,rate\nlinear,3,1\n")
    assert "pass --strict" in run("check filled.csv -d domain.json")
    assert "filled.csv:2: 'depth' is 3" in run("check filled.csv -d domain.json --strict", status=1)


def test_a_strict_check_says_where_it_has_no_rule(run):
    gd.Domain([gd.Integer("depth", 1, 5, optional=True)]).save("domain.json")
    assert "No rule says where ['depth']" in run("check runs.csv -d domain.json --strict")


@pytest.mark.parametrize(
    "command",
    [
        "matrix runs.csv --threads",
        "matrix runs.csv --header",
        "matrix runs.csv --memory",
        "neighbors runs.csv -k",
        "predict runs.csv new.csv -t score -k",
        "sample domain.json -n",
    ],
)
@pytest.mark.parametrize("digits", [20, 5000])
def test_a_huge_number_is_refused_with_its_limit(run, capsys, command, digits):
    with pytest.raises(SystemExit, match="2"):
        run(f"{command} {'9' * digits}")
    assert "expected a whole number from 1 to" in capsys.readouterr().err


def test_a_sample_in_a_workbook_reads_back_to_the_last_bit(run):
    run("sample domain.json -n 200 --seed 0 -o points.xlsx")
    points = DOMAIN.encode(gd.read_table("points.xlsx", DOMAIN))
    np.testing.assert_array_equal(points.coordinates, DOMAIN.sample(200, seed=0).coordinates)
    assert "rows that a sheet holds" in run("sample domain.json -n 2000000 -o points.xlsx", 2)


@pytest.mark.parametrize(
    "command",
    [
        "neighbors runs.csv -d domain.json -k 2",
        "predict runs.csv runs.csv -t model --ignore score --no-tune -k 1",
        "cluster runs.csv -d domain.json -k 2",
    ],
)
def test_a_workbook_holds_what_a_csv_file_does(run, command):
    run(f"{command} -o result.csv")
    run(f"{command} -o result.xlsx")
    found = pd.read_excel("result.xlsx", engine="openpyxl")
    pd.testing.assert_frame_equal(found, pd.read_csv("result.csv"), False)
