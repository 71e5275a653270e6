"""`graphdist interactions`: from a study's files to its findings."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from studies import TREES, Study

from graphdist.cli import main
from graphdist.interactions import InteractionClassifier, significance
from graphdist.interactions.__main__ import main as module_main

N = 300
STUDY = Study(0, N)
NAMES = pd.Index([f"P{number}" for number in range(N)], name="sample")
G = pd.DataFrame(STUDY.X[:, :6], NAMES).add_prefix("gene")
M = pd.DataFrame(STUDY.X[:, 6:], NAMES).add_prefix("otu")
ILL = STUDY.cases(2 * STUDY.a * STUDY.c)
SAMPLES = pd.DataFrame(
    {
        "status": np.where(ILL, "case", "control"),
        "age": STUDY.rng.integers(20, 80, N),
        "plate": STUDY.rng.integers(3, size=N),
        "load": np.exp(STUDY.b + 0.6 * STUDY.a * STUDY.c + 0.3 * STUDY.noise()),
    },
    NAMES,
)
TREE_FLAGS = "--tree-g pathways.csv --tree-m taxa.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    G.to_csv("g.csv")
    M.to_csv("m.csv")
    SAMPLES.to_csv("s.csv")
    pd.DataFrame({"gene": G.columns, "pathway": list("AAABBB")}).to_csv("pathways.csv", index=False)
    taxa = pd.DataFrame({"genus": ["=C()"] * 3 + ["D"] * 4}, [*M.columns, "unused"])
    taxa[::-1].to_csv("taxa.csv")

    def command(options="-t status", files="g.csv m.csv s.csv", status=0):
        arguments = f"interactions {files} {TREE_FLAGS} {options}".split()
        assert main(arguments) == status
        return capsys.readouterr()

    return command


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_the_findings_are_the_librarys(run):
    printed = run("-t status -c age --categorical plate --subsamples 2 --plot plot.png")
    covariates = SAMPLES[["age", "plate"]].astype({"plate": "category"})
    model = InteractionClassifier(*TREES).fit(STUDY.X, ILL, covariates)
    [row] = table(printed).itertuples()
    assert (row.group_g, row.variables_g, row.stability) == ("A", "gene0; gene1; gene2", 1)
    assert row.group_m == "'=C()"
    assert row.coef == pytest.approx(model.interactions_[0].coef)
    assert np.log(row.p_value) == pytest.approx(np.log(significance(model, STUDY.X, ILL)[0]))
    assert "log odds of status = case\nAdjusted for: age, plate\n" in printed.err
    assert imread("plot.png").std() > 0.05


def test_a_workbook_keeps_a_label_as_text(run):
    run("-t status -o out.xlsx")
    assert pd.read_excel("out.xlsx", engine="openpyxl").group_m.tolist() == ["=C()"]


def test_the_other_class_turns_the_sign(run):
    usual, other = table(run()), table(run("-t status --case control --plot plot.svg"))
    assert other.coef[0] == pytest.approx(-usual.coef[0])
    assert (usual.odds_of[0], other.odds_of[0]) == ("case", "control")
    assert "Log odds of control" in Path("plot.svg").read_text()


def test_a_skewed_outcome_and_its_family(run):
    printed = run("-t load")
    assert "logarithm of load" in printed.err
    assert table(printed).coef[0] == pytest.approx(0.6, abs=0.15)
    assert "add up to load" in run("-t load --family normal").err


def test_a_rating_is_ordinal(run):
    hidden = STUDY.b + STUDY.a * STUDY.c + 0.5 * np.random.default_rng(1).normal(size=N)
    SAMPLES.assign(pain=np.digitize(hidden, [-2, -1.5, -1, 0]) + 1).to_csv("s.csv")
    printed = run("-t pain -c age")
    assert "log odds of a higher pain" in printed.err
    [row] = table(printed).itertuples()
    assert (row.group_g, row.coef > 0, row.p_value < 1e-6) == ("A", True, True)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_no_finding_gives_an_empty_table(run, suffix):
    assert "No interaction" in run(f"-t age -o out.{suffix}").err
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "jsonl": Path.read_text}
    read["xlsx"] = partial(pd.read_excel, engine="openpyxl")
    assert len(read[suffix](Path(f"out.{suffix}"))) == 0


def numbered(frame, name):
    return frame.set_axis(pd.Index(100 + frame.index.str[1:].astype(int), name=name))


LAYOUTS = {
    "shuffled": lambda: (G[::-1], M.sample(frac=1, random_state=0), SAMPLES),
    "row names without a heading": lambda: (G[::-1].rename_axis(None), M, SAMPLES),
    "samples in columns": lambda: (G, M[::-1].T.rename_axis("otu"), SAMPLES),
    "numbers as names": lambda: (numbered(G[::-1], "a"), numbered(M, "b"), numbered(SAMPLES, "c")),
    "row numbers before the names": lambda: (G[::-1].reset_index(), M, SAMPLES.reset_index()),
    "no names": lambda: [frame.reset_index(drop=True) for frame in (G, M, SAMPLES)],
    "the outcome in a view": lambda: (G.assign(status=ILL), M, SAMPLES),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_samples_are_matched_by_name(run, layout):
    expected = table(run())
    for name, frame in zip("gms", LAYOUTS[layout](), strict=True):
        frame.to_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(table(run()), expected)


def test_the_index_of_a_parquet_file_names_its_samples(run):
    G[::-1].rename_axis(None).to_parquet("g.parquet")
    assert run(files="g.parquet m.csv s.csv").out == run().out


def test_samples_that_a_file_lacks(run):
    M[2:].to_csv("m.csv")
    SAMPLES.assign(status=SAMPLES.status.mask(NAMES == "P9")).to_csv("s.csv")
    assert "m.csv has no 'P0'. --skip-missing" in run(status=2).err
    assert "297 samples" in run("-t status --skip-missing").err


@pytest.mark.parametrize(
    ("name", "frame", "options", "message"),
    [
        ("g", G.rename(index={"P1": "P0"}), "", "g.csv:3: the sample 'P0' is on line 2 too"),
        ("g", G.assign(gene1=G.gene1.mask(NAMES == "P2")), "", "g.csv:4: 'gene1' is empty"),
        ("g", G.assign(note="fine"), "", "g.csv:2: 'note' is 'fine'"),
        ("g", G.assign(extra=1.5), "", "pathways.csv has no row for 1 variable: ['extra']"),
        ("g", G[1:].reset_index(drop=True), "", "299 in g.csv, 300 in m.csv"),
        ("s", SAMPLES.assign(status=["a", "b", "c"] * 100), "", "If they have an order"),
        ("s", SAMPLES.assign(age=["old", *SAMPLES.age[1:]]), "-c age", "line 2"),
        ("s", SAMPLES, "-c agee", "Did you mean 'age'?"),
        ("s", SAMPLES, "--ignore gene9", "in neither view"),
        ("s", SAMPLES, "--case ill", "the classes are"),
        ("s", SAMPLES, "--family counts", "--family is for numbers"),
        ("s", SAMPLES, "--solver ridge", "solver must be one of"),
        ("s", SAMPLES, "-o s.csv", "is an input"),
    ],
)
def test_mistakes_are_named(run, name, frame, options, message):
    frame.to_csv(f"{name}.csv")
    assert message in run(f"-t status {options}", status=2).err


def test_the_module_runs_a_study_too(run, capsys):
    expected = run().out
    assert module_main(f"study g.csv m.csv s.csv -t status {TREE_FLAGS}".split()) == 0
    assert capsys.readouterr().out == expected


def test_a_gap_in_a_covariate_is_refused_or_skipped(run):
    SAMPLES.assign(age=SAMPLES.age.mask(NAMES.isin(["P1", "P7"]))).to_csv("s.csv")
    assert "s.csv:3: 'age' is empty, as it is in 2 of" in run("-t status -c age", status=2).err
    assert "298 samples" in run("-t status -c age --skip-missing").err


def test_a_tree_of_one_rank_may_have_excels_separator_hint(run):
    plain = run().out
    tree = Path("pathways.csv")
    tree.write_text("sep=;\n" + tree.read_text().replace(",", ";"))
    assert run().out == plain
