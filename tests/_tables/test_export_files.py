"""Files as tuners and trackers write them give a distance on their settings, in one line.

MLflow 3.19 wrote the file of search_runs, and the loggers and ExperimentAnalysis of Ray 2.61 those
of Ray Tune, with stand-ins for the user and the host. ray_result.jsonl has each trial's last line.
What a web page saves is written here, after the page's own header.
"""

from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import graphdist as gd

pytestmark = pytest.mark.filterwarnings("ignore::graphdist.InferenceWarning")

FILES = Path(__file__).with_name("exports")
OPTIMIZERS = ["sgd", "adam"] * 3
RATES = [0.1, 0.3, 0.2, 0.5, 0.4, 0.1]
DROPS = [0.1, 0.3, 0.5, 0.2, 0.4, 0.3]
ACTS = ["relu", "tanh", "relu", "relu", "tanh", "tanh"]
NETS = [{"drop": drop, "act": act} for drop, act in zip(DROPS, ACTS, strict=True)]
SETTINGS = pd.DataFrame({"optimizer": OPTIMIZERS, "rate": RATES, "net": NETS})
RAY_FILES = ["ray_dataframe.csv", "ray_results_df.csv", "ray_result.jsonl"]
DECLARED = gd.Domain([gd.Categorical("optimizer", ["sgd", "adam"]), gd.Real("rate", 0, 1)])


@pytest.mark.parametrize("name", RAY_FILES)
def test_ray_tune(name):
    assert gd.pdist(gd.read_table(FILES / name)) == pytest.approx(gd.pdist(SETTINGS))


def test_ray_tune_s_progress_has_no_settings_so_its_metrics_are_left():
    assert gd.infer_domain(gd.read_table(FILES / "ray_progress.csv")).names == ("loss",)


@pytest.mark.parametrize("as_text", [False, True])
def test_mlflow_s_runs(as_text):
    path = FILES / "mlflow_search_runs.csv"
    # In memory, MLflow gives every parameter as text.
    table = pd.read_csv(path, dtype=str) if as_text else gd.read_table(path)
    logged = {
        "optimizer": OPTIMIZERS,
        "rate": RATES,
        "layers": [(64, 32), (64,), (16, 32), (16,), (32, 8), (32,)],
        "nesterov": [True, None, False, None, True, None],
        "momentum": [0.9, None, 0.5, None, 0.7, None],
    }
    expected = gd.pdist(logged, gd.infer_domain(logged, empty="excluded"))
    assert gd.pdist(table) == pytest.approx(expected)


@pytest.mark.parametrize("name", [*RAY_FILES, "mlflow_search_runs.csv"])
@pytest.mark.parametrize("domain", [None, DECLARED])
def test_a_declared_domain_finds_its_variables_in_an_export(name, domain):
    points = DECLARED.encode(gd.read_table(FILES / name, domain))
    assert points.coordinates.tolist() == DECLARED.encode(SETTINGS).coordinates.tolist()


def test_the_frame_of_wandb_s_guide(tmp_path):
    summaries = [{"loss": row / 7, "_step": 9, "_runtime": 3.5 + row} for row in range(6)]
    names = [f"run-{row}" for row in range(6)]
    runs = pd.DataFrame(
        {"summary": summaries, "config": SETTINGS.to_dict("records"), "name": names}
    )
    runs.to_csv(tmp_path / "project.csv")
    for table in (runs, gd.read_table(tmp_path / "project.csv")):
        assert gd.pdist(table) == pytest.approx(gd.pdist(SETTINGS))
        assert DECLARED.decode(DECLARED.encode(table))["rate"].tolist() == RATES


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (
            "Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status",
            "2024-05-01 10:0{0}:00,{0}.2s,{0}f3a,run-{0},LOCAL,train.py,user,FINISHED",
        ),
        (
            '"Name","State","Notes","User","Tags","Created","Runtime","Sweep"',
            '"run-{0}","finished","-","","","2024-05-01T10:0{0}:00.000Z","1{0}","a1"',
        ),
    ],
    ids=["MLflow", "Weights & Biases"],
)
def test_a_web_page_s_file_loses_its_bookkeeping(tmp_path, header, line):
    lines = [f"{line.format(row)},{OPTIMIZERS[row]},{RATES[row]},0.{row}1" for row in range(6)]
    (tmp_path / "runs.csv").write_text("\n".join([f"{header},optimizer,rate,loss", *lines]))
    table = gd.read_table(tmp_path / "runs.csv")
    assert gd.infer_domain(table).names == ("optimizer", "rate", "loss")
    assert gd.pdist(table, ignore="loss") == pytest.approx(gd.pdist(SETTINGS, ignore="net"))


@pytest.mark.parametrize("multi_index", [False, True])
def test_optuna_s_frame_and_its_file(tmp_path, multi_index):
    def objective(trial):
        trial.set_user_attr("fold", trial.number)
        optimizer = trial.suggest_categorical("optimizer", ["sgd", "adam"])
        return len(optimizer), trial.suggest_float("rate", 0, 1)

    study = optuna.create_study(directions=["minimize", "maximize"])
    for optimizer, rate in zip(OPTIMIZERS, RATES, strict=True):
        study.enqueue_trial({"optimizer": optimizer, "rate": rate})
    study.optimize(objective, 6)
    frame = study.trials_dataframe(multi_index=multi_index)
    frame.to_csv(tmp_path / "trials.csv")
    expected = gd.pdist(SETTINGS, ignore="net")
    assert gd.pdist(frame) == pytest.approx(expected)
    if not multi_index:
        assert gd.pdist(gd.read_table(tmp_path / "trials.csv")) == pytest.approx(expected)


def test_a_grid_search_and_its_file(tmp_path):
    grids = [{"kernel": ["linear"], "C": [1, 3]}, {"kernel": ["poly"], "C": [1], "degree": [2, 3]}]
    results = GridSearchCV(SVC(), grids, cv=2).fit(*load_iris(return_X_y=True)).cv_results_
    pd.DataFrame(results).to_csv(tmp_path / "results.csv")
    for table in (results, pd.DataFrame(results), gd.read_table(tmp_path / "results.csv")):
        assert np.array_equal(gd.pdist(table, p=1), [1, 2, 2, 3, 3, 1])
