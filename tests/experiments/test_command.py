"""The command reproduces the paper's figures, and answers a mistake with one line."""

import io
import json
import re
import shutil
import sys
from dataclasses import replace

import manual
import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.image import imread

from graphdist import Domain
from graphdist.experiments import defaults
from graphdist.experiments.__main__ import main
from graphdist.experiments.approaches import read_parameters, tune
from graphdist.experiments.curves import arrival_order
from graphdist.experiments.instances import domain_of, load_instance, sheets_of, workbook_path
from graphdist.experiments.paper import printed_rmse


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A made-up instance 1, with 16 rows in each subproblem."""
    root, domain = tmp_path_factory.mktemp("workbooks"), domain_of(1)
    table = pd.DataFrame(domain.decode(domain.sample(200, seed=0)))
    table["accuracy"] = 100 + 20 * table["lr"]
    workbook_path(root, 1).parent.mkdir()
    with pd.ExcelWriter(workbook_path(root, 1)) as book:
        for sheet, where in sheets_of(1).items():
            part = table[table["l"] == where["l"]].head(16)
            part.to_excel(book, sheet_name=sheet, index=False, na_rep="EXC")
    return root


@pytest.fixture(scope="module")
def instances(data):
    return [load_instance(data / "mlp/workbooks", number) for number in range(1, 6)]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(defaults, "_TREES", 5)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_table_1_has_the_papers_counts(data, run):
    _, out, _ = run(data / "mlp/workbooks", "--parts", "counts")
    assert out.strip().splitlines()[-5:] == [
        "| #1 | 2, 3, 4 | 40, 60, 80 | 5 | 2 | 180 |",
        "| #2 | 5, 6, 7 | 100, 120, 140 | 8 | 2 | 360 |",
        "| #3 | 5, 6, 5, 6 | 100, 120, 100, 120 | 11 | 7 | 440 |",
        "| #4 | 5, 6, 5, 6, 7 | 100, 120, 100, 120, 140 | 12 | 8 | 580 |",
        "| #5 | 6, 7, 6, 7, 8 | 120, 140, 120, 140, 160 | 13 | 8 | 680 |",
    ]


def test_the_published_parameters_give_the_published_errors(data, instances):
    path = data / "mlp/published.json"
    published, estimators = json.loads(path.read_text()), read_parameters(path, instances)
    assert len(estimators) == 20
    for (number, model, approach), estimator in estimators.items():
        instance, entry = instances[number - 1], published[f"instance{number}"]
        assert instance.domain == Domain.from_dict({"variables": entry["variables"]})
        figures = entry[model][approach.lower()]
        for split, expected in figures["recomputed_rmse"].items():
            rows = getattr(instance, split)
            assert rows.rmse(estimator.predict(rows.X)) == pytest.approx(expected, abs=1e-3)
            assert printed_rmse(number, model, approach, split) == figures["paper_rmse"][split]


@pytest.mark.parametrize(("approach", "parameters"), [("Sub", 9), ("Graph", 7)])
def test_tuning_afresh_reaches_the_papers_validation_error(instances, approach, parameters):
    first = instances[0]
    found = tune(first, "IDW", approach, first.train, 600, 0)
    assert first.validation.rmse(found.estimator.predict(first.validation.X)) < 11.49 * 1.02
    assert found.evaluations <= 600
    assert found.parameters == parameters


def test_every_part_prints_what_it_writes_and_repeats(folder, run, tmp_path):
    arguments = folder, "--instances", 1, "--runs", 1, "--budget-scale", 0.02
    status, out, _ = run(*arguments, "-o", "a/b")
    parts = "counts", "tuned", "figure4", "figure5", "defaults"
    assert status == 0
    assert out == "".join((tmp_path / f"a/b/{part}.md").read_text() + "\n" for part in parts)
    assert "| #1 | 2, 3, 4 | 16, 16, 16 | 5 | 2 | 48 |" in out
    assert "| #1 | IDW | 30 | 30 / 30 | 9 / 7 |" in out
    assert "nan" not in out
    # The target is linear in one variable, with a standard deviation of 23.
    assert [float(error) < 2 for error in re.findall(r"graphdist GP \| (\S+)", out)] == [True] * 2
    for name in ("figure4", "figure5"):
        assert imread(tmp_path / f"a/b/{name}.png").std() > 0
    assert run(*arguments, "--parts", "tuned")[1] in out
    assert run(*arguments, "--parts", "tuned", "--seed", 1)[1] not in out


def test_the_command_in_the_manual_runs(folder, run, tmp_path):
    [words] = manual.commands_of(manual.blocks_of(manual.ROOT / "docs/experiments.md")[0])
    fitted = {"weights": {"lr": 1}, "theta": {}, "n_neighbors": 3}
    subproblems = [{"where": where, **fitted} for where in sheets_of(1).values()]
    model = {"graph": fitted, "sub": {"subproblems": subproblems}}
    parameters = {"instance1": {"IDW": model, "KNN": model}}
    (tmp_path / "published.json").write_text(json.dumps(parameters))
    (tmp_path / "FOLDER").symlink_to(folder)
    status, _, errors = run(*words[3:], "--instances", 1, "--parts", "given")
    assert status == 0, errors
    assert "| #1 | KNN |" in (tmp_path / "results/given.md").read_text()


def test_test_targets_reach_no_model(folder, monkeypatch):
    monkeypatch.setattr(defaults, "_TREES", 5)
    instance = load_instance(folder, 1)
    blind = replace(instance, test=instance.test._replace(y=instance.test.y * np.nan))
    for kind in defaults._OURS.values():
        assert np.array_equal(defaults._ours(kind, instance), defaults._ours(kind, blind))
    for kind in defaults._FORESTS.values():
        assert np.array_equal(defaults._forest(kind, instance, 0), defaults._forest(kind, blind, 0))


def test_a_curve_starts_with_a_row_of_each_subproblem():
    labels = np.repeat([0, 1, 2], [50, 1, 2])
    order = arrival_order(labels, np.random.default_rng(0))
    assert sorted(labels[order[:3]]) == [0, 1, 2]
    assert sorted(order) == list(range(53))


def test_a_terminal_gets_a_progress_bar(folder, run, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    run(folder, "--instances", 1, "--parts", "tuned", "--budget-scale", 0.01)
    assert "0/4" in terminal.getvalue()


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["--instances", 2], "", "data_variant2_size3_MLP.xlsx. FOLDER must hold"),
        (["--instances", 6], "", "invalid choice"),
        (["--parts", "given"], "", "needs --parameters"),
        (["--budget-scale", "nan"], "", "--budget-scale must be"),
        (["--runs", 0], "", "--runs must be"),
        (["--seed", -1], "", "--seed must be"),
        (["-o", "file"], "", "file is a file"),
        (["--parameters", "absent"], "", "absent: No such file"),
        (["--parameters", "file"], "{", "file is not valid JSON"),
        (["--parameters", "file"], "[]", "at instance1.IDW.sub"),
        (["--parameters", "file"], "{}", "the key 'instance1' is missing"),
        (
            ["--parameters", "file"],
            '{"instance1": {"IDW": {"sub": {"subproblems": []}}}}',
            "no subproblem where {'l': 1}",
        ),
    ],
)
def test_a_mistake_is_named_before_any_work(folder, run, tmp_path, arguments, content, message):
    (tmp_path / "file").write_text(content)
    status, out, err = run(folder, "--instances", 1, *arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda sheet: sheet.cell(3, 2, 99), "'u1' is 99"),
        (lambda sheet: sheet.cell(3, 6, ""), "row 1 has no finite accuracy"),
        (lambda sheet: sheet.cell(3, 6, "high"), "'high'"),
        (lambda sheet: sheet.cell(1, 6, "score"), "no column 'accuracy'"),
        (lambda sheet: (sheet.cell(3, 1, 2), sheet.cell(3, 3, 9)), "every row must have"),
        (lambda sheet: sheet.delete_rows(4, 20), "it has 2 rows"),
        (lambda sheet: setattr(sheet, "title", "other"), "there is no sheet"),
    ],
)
def test_a_damaged_sheet_is_named(folder, run, tmp_path, damage, message):
    path = workbook_path(shutil.copytree(folder, tmp_path / "copy"), 1)
    book = openpyxl.load_workbook(path)
    damage(book["sub1"])
    book.save(path)
    status, _, err = run("copy", "--instances", 1)
    assert status == 2
    assert message in err
    assert "'sub1'" in err


def test_a_missing_extra_is_named_before_any_work(folder, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "PyNomad", None)
    status, out, err = run(folder, "--instances", 1)
    assert (status, out) == (2, "")
    assert "'nomad' extra" in err
    assert run(folder, "--instances", 1, "--parts", "counts")[0] == 0
