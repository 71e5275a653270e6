"""A small study, and its sheet of runs, that the tests of `design` and `suggest` share."""

import io
import shlex

import openpyxl
import pandas as pd

import graphdist as gd
from graphdist.cli import main

DOMAIN = gd.Domain(
    [
        gd.Categorical("model", ["linear", "tree"]),
        gd.Integer("depth", 1, 12, when="model == 'tree'"),
        gd.Real("rate", 0, 2),
    ]
)
VARIABLES = list(DOMAIN.names)
OURS = ["predicted_cost", "std_cost", "chance_of_success"]


def cost(runs):
    return ((runs["rate"] - 0.7) ** 2 + (runs["depth"].fillna(0) - 8) ** 2 / 50).round(4)


def history(count=14):
    runs = pd.DataFrame(DOMAIN.decode(DOMAIN.sample(count, seed=3))).round(2)
    return runs.assign(cost=cost(runs))


def printed_rows(printed):
    return pd.read_csv(io.StringIO(printed.out), na_values="EXC")


def fill_in(path):
    runs = gd.read_table(path, DOMAIN)
    if path.endswith(".csv"):
        runs.assign(cost=cost(runs)).to_csv(path, index=False)
        return
    book = openpyxl.load_workbook(path)
    for line, value in enumerate(cost(runs), 2):
        book.active.cell(line, 4, value)
    book.save(path)


def command_runner(tmp_path, monkeypatch, capsys):
    """Return a function that runs a command, in a folder with domain.json and runs.csv."""
    monkeypatch.chdir(tmp_path)
    DOMAIN.save("domain.json")
    history().to_csv("runs.csv", index=False)

    def call(command, status=0, seed=0):
        found = main([*shlex.split(command), "--seed", str(seed)])
        printed = capsys.readouterr()
        assert found == status, printed.err
        assert "deprecated" not in printed.err
        return printed

    return call
