"""What the page on interactions shows outside its blocks. test_docs.py runs the blocks."""

import re
import shlex

import manual
import pandas as pd

from graphdist.interactions.__main__ import main as simulation

PAGE = manual.ROOT / "docs/interactions.md"


def test_the_commands_of_the_measurements_run_at_a_small_size(capsys):
    measured = PAGE.read_text("utf-8").partition("## Measured recovery")[2]
    commands = re.findall(r"`(?:python -m graphdist.interactions )?(--[^`]*)`", measured)
    assert commands
    for command in commands:
        simulation([*shlex.split(command), "--runs", "1", "--samples", "30", "--sigmas", "0.25"])
        assert "\n| 30 | " in capsys.readouterr().out


def test_the_table_of_findings_is_what_the_command_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    next(block for block, _ in manual.run(PAGE) if block.language == "sh")
    [row] = pd.read_csv("findings.csv").itertuples()
    shown = f"| {row.group_g} | {row.group_m} | {row.coef:.2f} | {row.p_value:.0e} |"
    assert shown in PAGE.read_text("utf-8")
