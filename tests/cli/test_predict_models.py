"""`graphdist predict` reports on its model, saves it, and predicts from the file."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphdist as gd
from graphdist import models
from graphdist.cli import main, report


def runs(rows, seed):
    """A rate that acts on a log scale, which its even spread does not give away."""
    random = np.random.default_rng(seed)
    kind = random.choice(["flat", "deep"], rows)
    rate = random.random(rows)
    idle = np.where(kind == "deep", random.random(rows), np.nan)
    score = np.log(rate + 0.01) + (kind == "deep")
    return pd.DataFrame({"kind": kind, "rate": rate, "idle": idle, "score": score})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runs(60, 0).to_csv("runs.csv", index=False)
    runs(200, 1).drop(columns="score").to_csv("new.csv", index=False)

    def call(arguments, status=0):
        assert main(["predict", *arguments.split()]) == status
        return capsys.readouterr()

    return call


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


def label_the_runs():
    frame = runs(60, 0)
    frame["score"] = np.where(frame.score > -0.3, "=good", "3.10")
    frame.to_csv("runs.csv", index=False)


@pytest.mark.parametrize(
    ("model", "labels"), [("idw", 0), ("knn", 0), ("gp", 0), ("knn", 1), ("gp", 1)]
)
def test_a_model_file_predicts_the_same_without_its_table(run, model, labels):
    if labels:
        label_the_runs()
    fitted = run(f"runs.csv new.csv -t score -m {model} --save-model kept")
    Path("runs.csv").unlink()
    assert run("kept new.csv") == (fitted.out, "")
    assert run("kept new.csv --report") == fitted
    assert run("kept") == (fitted.err, "")


def test_the_gaussian_process_classifies(run):
    label_the_runs()
    run("runs.csv new.csv -t score -m gp -o out.csv --save-model runs.model")
    is_good = gd.read_table("out.csv")["probability_=good"] > 0.5
    assert np.mean(is_good == (runs(200, 1).score > -0.3)) > 0.9
    model = models.load("runs.model")
    assert isinstance(model, models.GaussianProcessClassifier)
    assert model.classes_.tolist() == ["3.10", "=good"]


def test_a_model_from_python_with_several_targets(run):
    frame = runs(30, 0)
    model = models.GaussianProcessRegressor().fit(
        frame.drop(columns="score"), {"score": frame.score, "cost": frame.score**2}
    )
    model.save("two.model")
    mean, std = model.predict(runs(200, 1), return_std=True)
    printed = run("two.model new.csv --report")
    assert table(printed)[["prediction_score", "prediction_cost"]].values == pytest.approx(mean)
    assert table(printed)[["std_score", "std_cost"]].values == pytest.approx(std)
    assert "  cost: RMSE" in printed.err
    assert "a distance for each target" in run("two.model --save-distance d.json", 2).err


@pytest.mark.parametrize("model", ["idw", "knn", "gp"])
def test_a_saved_distance_leads_to_no_worse_model(run, model):
    def waves(x):
        return np.sin(3 * np.log(x + 0.01))  # Short at one end, which only a bend can follow.

    x, new = np.linspace(0, 1, 60) ** 1.5, np.linspace(0, 1, 200)
    noise = np.random.default_rng(0).normal(0, 0.1, 60)
    pd.DataFrame({"x": x, "score": waves(x) + noise}).to_csv("runs.csv", index=False)
    pd.DataFrame({"x": new}).to_csv("new.csv", index=False)

    def error(printed):
        return np.sqrt(np.mean((table(printed).prediction - waves(new)) ** 2))

    tuned = run(f"runs.csv new.csv -t score -m {model} --no-report --save-distance d.json")
    rebuilt = run(f"runs.csv new.csv -t score -m {model} --no-report -d d.json --no-tune")
    assert error(rebuilt) < 1.2 * error(tuned)


def test_the_distance_of_a_gaussian_process_is_not_passed_off_as_the_model(run):
    assert "use --save-model" in run("runs.csv -t score -m gp --save-distance d.json").err


def test_a_distance_that_would_lose_the_calibrated_vote_says_so(run):
    label_the_runs()
    assert "calibrated vote" in run("runs.csv -t score -k 7 --save-distance d.json").err
    assert not run("runs.csv -t score --save-distance d.json").err


def test_a_keyword_that_only_the_queries_hold_is_refused_with_a_remedy_that_works(run):
    Path("runs.csv").write_text("share,y\n0.1,1\n0.3,2.5\n0.5,3\n0.9,2\n")
    Path("new.csv").write_text("share\n0.2\nsqrt\n")
    assert re.search(r"new.csv:3: .*keyword.*--domain", run("runs.csv new.csv -t y", 2).err)
    assert main(["infer", "runs.csv", "new.csv", "--ignore", "y", "-o", "both.json"]) == 0
    run("runs.csv new.csv -t y --domain both.json")


def test_the_report_is_worked_out_by_hand(run):
    Path("runs.csv").write_text("x,idle,y\n0,a,10\n1,b,12\n5,a,40\n6,b,42\n")
    assert run("runs.csv -t y -k 1 --no-tune --weight idle=0").out == (
        "Leave-one-out check on 4 rows:\n"
        "  RMSE 2, R² 0.982\n"
        "Importances, as shares of the variance of the predictions:\n"
        "  100%  x\n"
        "    0%  idle\n"
    )


def test_the_report_stays_out_of_the_predictions_and_gives_the_coverage(run):
    printed = run("runs.csv -t score new.csv -m gp")
    assert list(table(printed)) == ["row", "line", "prediction", "std"]
    assert re.search(r"95% intervals cover (8\d|9\d|100)\.\d%", printed.err)
    assert re.findall(r"%  (\w+)", printed.err) == ["rate", "kind", "idle"]
    assert run("runs.csv new.csv -t score --no-report").err == ""


def test_a_wide_report_adds_up_and_the_file_has_every_column_as_text(run):
    X = pd.DataFrame(np.random.default_rng(0).random((40, 14))).add_prefix("=x")
    X.assign(y=X.sum(axis=1)).to_csv("runs.csv", index=False)
    printed = run("runs.csv -t y --no-tune --save-importances shares.csv")
    assert "%  (4 others)" in printed.out
    assert sum(map(int, re.findall(r"(\d+)%  ", printed.out))) == 100
    assert "\n=" not in Path("shares.csv").read_text()
    shares = gd.read_table("shares.csv")
    assert set(shares.variable) == set(X)
    assert shares.importance.sum() == pytest.approx(1)


def test_a_long_table_gets_its_report_on_request(run, monkeypatch):
    monkeypatch.setattr(report, "MOST_ROWS", 59)
    assert "--report shows them" in run("runs.csv new.csv -t score").err
    assert "RMSE" in run("runs.csv new.csv -t score --report").err


@pytest.mark.parametrize(
    ("rows", "message"), [("1,5\n", "cannot be checked"), ("1,5\n2,5\n", "do not vary")]
)
def test_a_model_with_nothing_to_report_still_predicts(run, rows, message):
    Path("runs.csv").write_text(f"rate,y\n{rows}")
    printed = run("runs.csv new.csv -t y")
    assert set(table(printed).prediction) == {5}
    assert message in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("runs.csv new.csv", "--target must name the column"),
        ("runs.csv -t score -o out.csv", "needs QUERIES"),
        ("runs.csv -t score --save-model new.csv", "a model is no table"),
        ("runs.csv new.csv -t score -o a.csv --save-importances ./a.csv", "Two options"),
        ("runs.csv new.csv -t score -d runs.model", "in place of its TABLE"),
        ("runs.model new.csv --save-model runs.model", "is an input"),
        ("runs.model new.csv -m gp", "--model cannot change"),
        ("runs.model new.csv --no-normalize", "--no-normalize cannot change"),
        ("runs.model new.csv --weight rate=2", "--weight cannot change"),
        ("runs.model other.csv", "'rate'"),
        ("cut.model new.csv", "cut short or damaged"),
        ("graph.model new.csv", "predicts nothing"),
        ("absent.model new.csv", "No such file"),
    ],
)
def test_mistakes_are_named(run, arguments, message):
    frame = runs(9, 0)
    models.IDWRegressor(ignore="score", tune=False).fit(frame, frame.score).save("runs.model")
    models.KNeighborsTransformer().fit(frame).save("graph.model")
    Path("cut.model").write_bytes(Path("runs.model").read_bytes()[:-40])
    Path("other.csv").write_text("kind,idle\nflat,\n")
    assert message in run(arguments, 2).err
