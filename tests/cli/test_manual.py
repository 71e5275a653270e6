"""The commands that the manual shows run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_docs import ROOT, blocks_of

from graphdist.cli import main
from graphdist.interactions.__main__ import main as simulation


def test_the_shell_blocks_of_the_command_line_page_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "model,depth,rate,accuracy\nlinear,,0.1,70\ntree,1,0.9,80\ntree,5,0.5,90\n"
    rows += "linear,,0.3,60\ntree,2,0.4,85\nlinear,,0.7,65\n"
    Path("runs.csv").write_text(rows)
    Path("new.csv").write_text("model,depth,rate\ntree,3,0.2\n")
    commands = "".join(blocks_of(ROOT / "docs/cli.md", "sh")).splitlines()
    for program, *arguments in map(shlex.split, commands):
        assert (program, main(arguments)) == ("graphdist", 0)
    assert len(pd.read_csv("candidates.csv")) == 1000
    # The model and the depth add 1 each, and the rate, at its two ends, its weight of 3.
    assert np.load("distances.npy")[0, 1] == pytest.approx(5)


def test_the_clustering_page_shows_what_its_command_prints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/clustering.md"
    exec(blocks_of(page, "python")[0])
    assert main(shlex.split(blocks_of(page, "sh")[0])[1:]) == 0
    assert capsys.readouterr().out == blocks_of(page, "text")[0]


def test_the_commands_of_the_interactions_page_run_at_a_small_size(capsys):
    page = (ROOT / "docs/interactions.md").read_text("utf-8")
    measured = page.partition("## Measured recovery")[2]
    commands = re.findall(r"`(?:python -m graphdist.interactions )?(--[^`]*)`", measured)
    assert commands
    for command in commands:
        simulation([*shlex.split(command), "--runs", "1", "--samples", "30", "--sigmas", "0.25"])
        assert "\n| 30 | " in capsys.readouterr().out


def test_the_study_of_the_interactions_page_gives_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/interactions.md"
    exec(blocks_of(page, "python")[0], {})
    [command], [summary] = blocks_of(page, "sh"), blocks_of(page, "text")
    assert main(shlex.split(command)[1:]) == 0
    assert capsys.readouterr().err == summary
    [row] = pd.read_csv("findings.csv").itertuples()
    shown = f"| {row.group_g} | {row.group_m} | {row.coef:.2f} | {row.p_value:.0e} |"
    assert shown in page.read_text("utf-8")
