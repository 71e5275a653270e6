"""`graphdist design` plans runs as a sheet to fill in."""

from pathlib import Path

import pandas as pd
import pytest
from run_sheets import DOMAIN, VARIABLES, command_runner, printed_rows

import graphdist as gd

run = pytest.fixture(command_runner)


@pytest.mark.parametrize("path", ["plan.xlsx", "plan.csv", "plan.tsv"])
def test_a_design_has_valid_short_points_and_blank_results(run, path):
    run(f"design domain.json -n 12 -t cost -t mass -o {path}")
    plan = gd.read_table(path, DOMAIN)
    assert list(plan) == [*VARIABLES, "cost", "mass"]
    assert plan[["cost", "mass"]].isna().all(axis=None)
    assert DOMAIN.check(plan) == []
    assert plan["model"].value_counts().to_dict() == {"linear": 6, "tree": 6}
    assert plan["rate"].equals(plan["rate"].round(3))


def test_a_design_is_narrowed_and_printed(run):
    plan = printed_rows(run("design domain.json -n 4 --cover depth --where 'depth > 8'"))
    assert sorted(plan["depth"]) == [9, 10, 11, 12]
    assert list(plan) == [*VARIABLES, "result"]


def test_a_design_extends_the_runs_so_far(run):
    before = Path("runs.csv").read_text()
    run("design domain.json -n 10 --existing runs.csv -o runs.csv")
    assert Path("runs.csv").read_text().startswith(before)
    assert pd.read_csv("runs.csv")["model"].value_counts().to_dict() == {"linear": 12, "tree": 12}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("design domain.json -t Rate", "is a variable"),
        ("design domain.json --cover modle", "Did you mean 'model'"),
        ("design domain.json --where 'rate == 1'", "only 13 points"),
    ],
)
def test_mistakes_are_named(run, command, message):
    assert message in run(command, 2).err
