"""Without a domain, `suggest` tells the settings from the results and the notes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_sheets import OURS, VARIABLES, command_runner, cost, history, printed_rows

run = pytest.fixture(command_runner)


def test_notes_numbers_results_and_forecasts_never_become_variables(run):
    runs = history(12)
    runs.insert(0, "Run #", range(1, 13))
    runs.insert(1, "day", pd.date_range("2024-03-01", periods=12))
    runs.insert(2, "Operator", ["Ann", "Bo"] * 6)
    runs.insert(3, "flag", ["redo", *[None] * 10, "odd"])
    runs.insert(7, "val_accuracy", 1 - runs["cost"])
    runs = runs.assign(mass=runs["cost"] * 2 + 1, Notes=["fine", "noisy"] * 6)
    runs.to_csv("runs.csv", index=False)
    for count in (14, 16):
        printed = run("suggest runs.csv -t cost -n 2 -o runs.csv")
        runs = pd.read_csv("runs.csv")
        assert len(runs) == count
        assert set(runs[-2:].dropna(axis=1, how="all")) - {"depth"} == {"model", "rate", *OURS}
        assert "'mass' (" in printed.err
        runs.fillna({"cost": 1, "mass": 3, "val_accuracy": 0.5}).to_csv("runs.csv", index=False)


def test_settings_may_follow_the_result_if_all_do_or_if_they_are_named(run):
    history()[["cost", *VARIABLES]].to_csv("first.csv", index=False)
    assert list(printed_rows(run("suggest first.csv -t cost")))[:3] == VARIABLES
    history()[["model", "cost", "rate"]].to_csv("middle.csv", index=False)
    assert "rate" in printed_rows(run("suggest middle.csv -t cost --columns model --columns rate"))


def test_a_column_that_may_be_a_setting_or_a_result_is_asked_about(run):
    runs = history().assign(mass=np.linspace(2, 9, 14) ** 2)
    runs[[*VARIABLES, "mass", "cost"]].to_csv("before.csv", index=False)
    runs.assign(cost=runs["cost"][:-1]).to_csv("after.csv", index=False)
    for path in ("before.csv", "after.csv"):
        assert "--ignore mass" in run(f"suggest {path} -t cost", 2).err
    assert "mass" not in printed_rows(run("suggest before.csv -t cost --ignore mass"))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_results_with_neutral_names_are_told_by_how_they_follow_from_the_settings(run, order):
    runs = history(16)[VARIABLES]
    runs = runs.assign(lift=np.sqrt(runs["rate"]), drag=cost(runs) * 3 + runs["rate"])
    runs.assign(cost=cost(runs)).iloc[:, order].to_csv("runs.csv", index=False)
    options = "--ignore drag --ignore lift"
    assert options in run("suggest runs.csv -t cost", 2).err
    assert set(printed_rows(run(f"suggest runs.csv -t cost {options}"))) == {
        *VARIABLES,
        "cost",
        *OURS,
    }


def test_a_setting_may_be_named_like_the_spread_of_another(run):
    runs = history()
    runs.insert(0, "std_rate", [0.1, 0.2] * 7)
    runs.to_csv("runs.csv", index=False)
    assert 0.1 <= printed_rows(run("suggest runs.csv -t cost"))["std_rate"][0] <= 0.2


def test_a_remark_below_the_runs_is_no_run_and_no_level(run):
    Path("runs.csv").write_text(Path("runs.csv").read_text() + "Best so far,,,0.01\n")
    assert "runs.csv:16: the row has only 'Best so far'" in run("suggest runs.csv -t cost", 2).err


@pytest.mark.parametrize("options", ["", "-d domain.json", "--columns model --columns '*t[eh]'"])
def test_rows_that_are_only_numbered_are_no_runs(run, options):
    history().rename(columns=str.title).reindex(range(20)).to_csv("runs.csv", index_label="Run")
    printed = run(f"suggest runs.csv -t cost {options}")
    assert "14 runs finished, 0 failed, 0 pending" in printed.err
    assert "rate" in printed.out.lower()


def test_a_column_that_only_finished_runs_have_is_a_result_unless_a_branch_always_fails(run):
    runs = history()
    runs.insert(1, "lift", runs["cost"][:-1] * 2)
    runs.assign(cost=runs["cost"][:-1]).to_csv("runs.csv", index=False)
    assert "lift" not in printed_rows(run("suggest runs.csv -t cost"))
    history().assign(cost=runs["cost"].where(runs["depth"] > 0, np.inf)).to_csv("runs.csv")
    Path("runs.csv").write_text(Path("runs.csv").read_text().replace("inf", "FAILED"))
    assert "depth" in printed_rows(run("suggest runs.csv -t cost --failed FAILED"))


def test_a_tuners_export_gives_its_settings(run):
    runs = history().rename(columns=lambda name: "value" if name == "cost" else f"params_{name}")
    runs = runs.assign(number=range(14), state="COMPLETE", duration="0 days 00:00:01")
    runs.assign(datetime_start="2024-01-01", datetime_complete="2024-01-01").to_csv("study.csv")
    for option in ("", "-d domain.json"):
        run(f"suggest study.csv -t value {option} -o next{len(option)}.csv")
        new = pd.read_csv(f"next{len(option)}.csv").iloc[-1].dropna()
        assert {"params_model", "params_rate"} <= set(new.index)
        assert not {"model", "number", "state"} & set(new.index)
