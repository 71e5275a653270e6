"""`graphdist predict`, against predictions worked out by hand."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist.cli import main

DOMAIN = gd.Domain(
    [gd.Categorical("model", ["linear", "tree"]), gd.Real("depth", 0, 4, when="model == 'tree'")]
)
ROWS = ["linear,", "tree,0", "tree,4"]


def write_runs(*targets):
    lines = (f"{row},{target}\n" for row, target in zip(ROWS, targets, strict=True))
    Path("runs.csv").write_text("model,depth,Score\n" + "".join(lines))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DOMAIN.save("domain.json")
    write_runs(10, 20, 40)
    Path("new.csv").write_text("model,depth,note\ntree,1,first\n\nlinear,,second\n")

    def call(options, status=0):
        assert main(["predict", "runs.csv", "new.csv", *options.split()]) == status
        out, err = capsys.readouterr()
        return err if status else out and pd.read_csv(io.StringIO(out))

    return call


@pytest.mark.parametrize("domain", ["", "-d domain.json"])
def test_inverse_distance_weighting(run, domain):
    result = run(f"-t score --no-tune -p 1 --power 1 {domain}")
    # The first query is 2, 1/4 and 3/4 away, and the second is a training row.
    expected = (10 / 2 + 20 * 4 + 40 * 4 / 3) / (1 / 2 + 4 + 4 / 3)
    assert result.to_dict("list") == {
        "row": [0, 1],
        "line": [2, 4],
        "prediction": pytest.approx([expected, 10]),
    }


def test_k_chooses_nearest_neighbours(run):
    assert run("-t Score -k 2 --no-tune").prediction.tolist() == [30, 15]


def test_gaussian_process_has_error_bars_that_grow_away_from_the_data(run):
    x = np.linspace(0, 2, 30)
    pd.DataFrame({"x": x, "y": np.sin(3 * x)}).to_csv("runs.csv", index=False)
    Path("new.csv").write_text("x\n1.01\n5\n")
    result = run("-t y -m gp")
    assert result.prediction[0] == pytest.approx(np.sin(3.03), abs=0.01)
    assert 0 < 10 * result["std"][0] < result["std"][1]


def test_labels_are_classified_and_stay_text(run):
    write_runs("=1+1", '"ok, good"', '"ok, good"')
    run("-t Score -k 1 --no-tune -o out.csv")
    assert "'=1+1" in Path("out.csv").read_text()
    result = gd.read_table("out.csv")
    assert result.prediction.tolist() == ["ok, good", "=1+1"]
    assert result["probability_ok, good"].tolist() == [1, 0]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("targets", "option"), [((3, 7, 7), "--classify"), ((False, True, True), "")]
)
def test_numbers_and_booleans_as_labels(run, targets, option, suffix):
    write_runs(*targets)
    run(f"-t Score -k 1 --no-tune {option} -o out.{suffix}")
    assert gd.read_table(f"out.{suffix}").prediction.tolist() == [targets[1], targets[0]]


@pytest.mark.parametrize("domain", ["", "-d domain.json"])
@pytest.mark.parametrize("cell", ["", "inf"])
def test_missing_targets_are_refused_or_skipped(run, cell, domain):
    write_runs(10, cell, 40)
    assert "runs.csv:3: 'Score' is empty or infinite" in run(f"-t Score {domain}", status=2)
    assert run(f"-t Score -k 2 --skip-missing {domain}").prediction.tolist() == [25, 25]


@pytest.mark.parametrize("domain", ["", "-d domain.json"])
def test_a_stray_word_does_not_turn_numbers_into_labels(run, domain):
    write_runs(10, "crashed", 40)
    assert "'crashed'" in run(f"-t Score {domain}", status=2)


def test_the_saved_distance_repeats_the_predictions(run):
    x = np.random.default_rng(0).random((60, 2))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] ** 2}).to_csv("runs.csv", index=False)
    Path("new.csv").write_text("a,b\n0.5,0.5\n")
    tuned = run("-t y --save-distance tuned.json")
    weights = gd.Distance.load("tuned.json").weights
    assert weights["a"] > 5 * weights["b"]
    assert run("-t y -d tuned.json --no-tune").equals(tuned)


@pytest.mark.parametrize("model", ["idw", "knn", "gp"])
def test_no_queries_give_a_header(run, model):
    Path("new.csv").write_text("model,depth\n")
    result = run(f"-t Score -m {model}")
    assert result.empty
    assert "prediction" in result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-t Scor", "Did you mean 'Score'"),
        ("-t depth -d domain.json", "predicted from itself"),
        ("-t model -m idw", "holds labels"),
        ("-t Score -m idw -k 2", "-k is for --model knn"),
        ("-t Score -k 4", "only 3 rows"),
        ("-t Score --power 0", "power must be positive"),
        ("-t Score -o runs.csv", "is an input"),
        ("-t Score -d domain.json --save-distance domain.json", "is an input"),
    ],
)
def test_mistakes_are_named(run, options, message):
    assert message in run(options, status=2)


@pytest.mark.parametrize("domain", ["", "-d domain.json"])
def test_a_failed_run_is_blamed_and_can_be_left_out(run, domain):
    write_runs(10, "FAILED", 40)
    message = run(f"-t Score {domain}", status=2)
    assert "runs.csv:3" in message
    assert "--na-values FAILED --skip-missing" in message
    assert "classify" not in message
    result = run(f"-t Score -k 2 --na-values FAILED --skip-missing {domain}")
    assert result.prediction.tolist() == [25, 25]


def test_numbers_stay_numbers_when_most_runs_failed(run):
    rows = [f"{x},{'FAILED' if x % 3 else x / 7}\n" for x in range(12)]
    Path("runs.csv").write_text("x,y\n" + "".join(rows))
    assert "'FAILED'" in run("-t y", status=2)


@pytest.mark.parametrize("domain", ["", "-d domain.json"])
def test_versions_stay_different_labels(run, domain):
    write_runs("3.1", "3.10", "3.9")
    run(f"-t Score --classify -k 1 --no-tune -o out.csv {domain}")
    result = pd.read_csv("out.csv", dtype=str)
    assert result.prediction.tolist() == ["3.10", "3.1"]
    assert list(result)[3:] == ["probability_3.1", "probability_3.10", "probability_3.9"]


def test_the_target_of_an_export_is_not_among_its_settings(run):
    Path("runs.csv").write_text(
        "number,value,datetime_start,duration,params_rate,state\n"
        "0,10,2024-01-01 10:00,0 days 00:00:01,0.1,COMPLETE\n"
        "1,20,2024-01-01 10:01,0 days 00:00:02,0.5,COMPLETE\n"
        "2,40,2024-01-01 10:02,0 days 00:00:04,0.9,COMPLETE\n"
    )
    Path("new.csv").write_text("params_rate\n0.8\n")
    assert run("-t value -k 1 --no-tune").prediction.tolist() == [40]
    assert run("-t value -k 1 --no-tune --columns params_*").prediction.tolist() == [40]
    assert run("-t duration -k 1 --no-tune").prediction.tolist() == [4]


def test_a_pruned_trials_value_is_no_result(run, capsys):
    Path("runs.csv").write_text(
        "number,value,params_depth,state\n"
        "0,10,0.5,COMPLETE\n1,0.25,1.5,PRUNED\n2,30,2.5,COMPLETE\n3,40,3.5,COMPLETE\n"
    )
    Path("new.csv").write_text("params_depth\n1.4\n")
    assert "runs.csv:3" in run("-t value", status=2)
    assert run("-t value --skip-missing -m knn -k 1").iloc[0, -1] == 10
    assert main(["suggest", "runs.csv", "-t", "value", "-n", "1"]) == 0
    assert "1 failed" in "".join(capsys.readouterr())
