"""`graphdist suggest` reads how the runs ended, and adds promising ones."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from optuna_studies import unfinished_study
from run_sheets import DOMAIN, OURS, VARIABLES, command_runner, cost, fill_in, history, printed_rows

import graphdist as gd

run = pytest.fixture(command_runner)


@pytest.mark.parametrize(("path", "option"), [("plan.xlsx", ""), ("plan.csv", "-d domain.json")])
def test_the_loop_closes_in_on_the_best_run(run, path, option):
    run(f"design domain.json -n 10 -t cost -o {path}")
    for _ in range(3):
        fill_in(path)
        run(f"suggest {path} -t cost -n 3 {option} -o {path}")
    runs = gd.read_table(path, DOMAIN)
    assert list(runs) == [*VARIABLES, "cost", *OURS]
    assert runs["cost"].isna().tolist() == [False] * 16 + [True] * 3
    assert not runs.duplicated(VARIABLES).any()
    assert cost(runs).min() < 0.03
    last = runs[16:]
    assert (abs(last["predicted_cost"] - cost(last)) < 4 * last["std_cost"] + 0.05).all()


def test_a_workbook_carries_the_levels_and_bounds_that_its_rows_do_not_show(run):
    run("design domain.json -n 1 -t cost --where 'rate < 0.1' -o plan.xlsx")
    new = printed_rows(run("suggest plan.xlsx -t cost -n 6"))
    assert set(new["model"]) == {"linear", "tree"}
    assert new["rate"].max() > 1.5


@pytest.mark.parametrize("start", ["design domain.json -t cost -n 2 -o runs.xlsx", None])
def test_a_domain_that_is_named_is_carried_from_then_on(run, start):
    if start:
        run(start)
    else:
        history(2).to_excel("runs.xlsx", index=False)
    gd.Domain([*DOMAIN.variables[:2], gd.Real("rate", 0, 2000)]).save("wide.json")
    run("suggest runs.xlsx -t cost -d wide.json -o runs.xlsx")
    assert printed_rows(run("suggest runs.xlsx -t cost -n 4"))["rate"].max() > 1000
    assert [sheet.sheet_state for sheet in openpyxl.load_workbook("runs.xlsx")] == [
        "visible",
        "hidden",
    ]


def test_pending_and_failed_rows_are_not_suggested_again_until_the_space_is_used_up(run):
    gd.Domain([gd.Integer("k", 1, 6)]).save("small.json")
    Path("small.csv").write_text("k,cost\n1,5\n2,\n3,failed\n4,inf\n")
    printed = run("suggest small.csv -t cost -d small.json --failed FAILED -n 3 -o small.csv")
    assert "3 runs finished, 2 failed, 1 pending" in printed.err
    assert "used up" in printed.err
    assert sorted(pd.read_csv("small.csv")["k"]) == [1, 2, 3, 4, 5, 6]
    assert "used up" in run("suggest small.csv -t cost -d small.json --failed FAILED", 2).err


def test_a_word_among_results_is_refused_until_it_is_named(run):
    runs = history(30).astype({"cost": object})
    runs.loc[runs["rate"] > 1.2, "cost"] = "out of memory"
    runs.to_csv("runs.csv", index=False)
    line = 2 + (runs["rate"] > 1.2).argmax()
    error = run("suggest runs.csv -t cost -d domain.json", 2).err
    assert f"runs.csv:{line}: 'cost' is 'out of memory'" in error
    assert "--failed 'out of memory'" in error

    named = "suggest runs.csv -t cost -d domain.json --failed 'out of memory'"
    assert printed_rows(run(named))["chance_of_success"][0] > 0.6
    assert printed_rows(run(f"{named} --where 'rate > 1.7'"))["chance_of_success"][0] < 0.4


def test_a_number_or_a_status_may_mark_a_failure(run):
    Path("runs.csv").write_text(
        "rate,cost,status\n0.1,5,\n0.5,-999.0,\n0.9,,crashed\n1.5,,queued\n"
    )
    printed = run("suggest runs.csv -t cost --failed=-999 --failed crashed")
    assert "3 runs finished, 2 failed, 1 pending" in printed.err


@pytest.mark.parametrize(
    ("options", "low", "high", "share"),
    [
        ("-t up", 0, 0.2, 0.6),
        ("-t up --maximize", 1.8, 2, 0.6),
        ("--maximize up --limit 'mass<=10'", 0.9, 1.05, 0.15),
        ("-t up --limit '12 <= mass <= 30'", 1.15, 1.3, 0.15),
        ("-t up --limit 'mass>=12'", 1.15, 1.3, 0.15),
    ],
)
def test_directions_and_limits_steer_the_suggestion(run, options, low, high, share):
    rates = np.linspace(0.1, 1.9, 12).round(2)
    pd.DataFrame({"rate": rates, "up": 3 * rates, "mass": 10 * rates}).to_csv("r.csv", index=False)
    gd.Domain([DOMAIN["rate"]]).save("rate.json")
    printed = [run(f"suggest r.csv -d rate.json {options}", seed=seed) for seed in range(12)]
    # Beside a limit there is little left to gain, so many steps look elsewhere.
    assert pd.concat(map(printed_rows, printed))["rate"].between(low, high).mean() > share


def test_several_targets_each_get_a_forecast_and_a_half_filled_row_is_pending(run):
    runs = history(30).assign(gain=lambda runs: runs["rate"])
    runs.loc[3, "gain"] = None
    runs.to_csv("runs.csv", index=False)
    printed = run(
        "suggest runs.csv -t cost --maximize gain -d domain.json --where '0.5 < rate < 1.5'"
    )
    [new] = printed_rows(printed).to_dict("records")
    assert new["predicted_gain"] == pytest.approx(new["rate"], abs=0.2)
    assert new["std_cost"] > 0
    assert "runs.csv:5: some results are blank" in printed.err


def test_a_result_may_have_more_digits_than_a_float(run):
    Path("runs.csv").write_text("rate,flops\n0.1,7000000000000000001\n0.9,3000000000000000001\n")
    assert "lowest flops is 3e+18" in run("suggest runs.csv -t flops").err


@pytest.mark.parametrize("option", ["", "-d domain.json"])
def test_a_tuners_export_says_which_runs_have_no_result(run, option):
    runs = history().rename(columns=lambda name: "value" if name == "cost" else f"params_{name}")
    runs = runs.assign(number=range(14), state=["FAIL", "PRUNED", "RUNNING", *["COMPLETE"] * 11])
    runs.loc[:2, "value"] = [np.nan, -1, -2]
    runs.to_csv("study.csv", index=False)
    summary = run(f"suggest study.csv -t value {option}").err
    assert "13 runs finished, 2 failed, 1 pending" in summary
    assert f"lowest value is {runs['value'][3:].min():g}," in summary


def test_trials_that_lack_some_values_are_left_out_and_stay_in_the_file(run):
    unfinished_study().trials_dataframe().to_csv("study.csv", index=False)
    gd.Domain([gd.Real("x", 0, 1), gd.Real("y", 0, 1)]).save("plane.json")
    summary = run("suggest study.csv -t value -d plane.json -o study.csv").err
    assert "4 runs finished, 2 failed, 1 pending" in summary
    assert "lowest value is 4, on line 3" in summary
    assert len(pd.read_csv("study.csv")) == 9


def test_a_domain_may_gain_a_branch_that_the_sheet_has_no_column_for(run):
    model = gd.Categorical("model", ["linear", "tree", "net"])
    width = gd.Integer("width", 8, 64, when="model == 'net'")
    gd.Domain([model, *DOMAIN.variables[1:], width]).save("domain.json")
    for _ in range(2):
        run("suggest runs.csv -t cost -d domain.json --where 'width > 8' -o runs.csv")
    assert pd.read_csv("runs.csv")["width"].notna().tolist() == [False] * 14 + [True] * 2


def test_a_limit_may_be_a_percentage_and_one_that_no_run_meets_is_pointed_out(run):
    Path("runs.csv").write_text("rate,cost,purity\n0.1,1,56%\n0.5,2,57%\n0.9,3,99%\n")
    assert "lowest cost is 2," in run("suggest runs.csv -t cost --limit 'purity>=57%'").err
    assert "none keeps to the limits" in run("suggest runs.csv -t cost --limit 'purity>=57'").err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("suggest runs.csv", "-t COLUMN"),
        ("suggest runs.csv -t cots", "Did you mean 'cost'"),
        ("suggest runs.csv -t rate -d domain.json", "is a variable"),
        ("suggest runs.csv -t cost --limit 'mass<1'", "--limit names 'mass'"),
        ("suggest runs.csv -t cost --where 'speed > 1'", "'speed' is not a variable"),
        ("suggest runs.csv -t cost -o next.parquet", "must end in .xlsx or .csv"),
        ("suggest wrong.csv -t cost -d domain.json", "line 3 of wrong.csv"),
        ("suggest empty.csv -t cost", "Give a --domain"),
    ],
)
def test_mistakes_are_named(run, command, message):
    Path("wrong.csv").write_text("model,depth,rate,cost\nlinear,,1,2\nnet,,1,\n")
    Path("empty.csv").write_text("model,depth,rate,cost\n")
    assert message in run(command, 2).err


def test_a_sheet_of_names_alone_starts_the_search(run):
    Path("empty.csv").write_text("model,depth,rate,cost")
    run("suggest empty.csv -t cost -d domain.json -n 2 -o empty.csv")
    assert set(pd.read_csv("empty.csv")["model"]) == {"linear", "tree"}
