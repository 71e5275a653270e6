"""A sheet of runs goes round, gains rows, and loses nothing."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from run_sheets import DOMAIN, OURS, VARIABLES, command_runner, fill_in, history

import graphdist as gd
from graphdist.cli.digits import rounded

run = pytest.fixture(command_runner)


def test_a_text_file_keeps_its_bytes_and_its_ways(run):
    lines = history().assign(note='é; "so"\nsaid').to_csv(sep=";", decimal=",", index=False)
    Path("runs.csv").write_bytes(f"\ufeffMy runs\r\n\r\n{lines}".replace('"\n', '"\r\n').encode())
    Path("runs.csv").write_bytes(Path("runs.csv").read_bytes().replace(b"note\n", b"note\r\n"))
    before = Path("runs.csv").read_bytes()
    run("suggest runs.csv -t cost -d domain.json -o runs.csv")
    *kept, new, _ = Path("runs.csv").read_bytes().split(b"\r\n")
    added = (";" + ";".join(OURS)).encode()
    assert [line.removesuffix(b";;;").removesuffix(added) for line in kept] == before.split(
        b"\r\n"
    )[:-1]
    assert b"," in new
    assert b"." not in new


@pytest.mark.parametrize(
    "text",
    [
        "share,price,wait,y\n12%,$3.50,00:05:00,1\n50%,$20,01:10:30,2\n20%,$8,00:20:00,3\n",
        '"k" "x" "y"\n"1" "a" 0.5 2\n"2" "b" 0.7 NA\n"3" "a" 0.1 3\n"4" "b" 0.9 1\n',
        'sizes,gamma,y,\n"(64, 32)",scale,1,\n"(8,)",0.5,2,\n"(16, 8)",0.1,3,\n',
    ],
    ids=["units", "from R", "folded"],
)
def test_new_rows_are_spelt_so_that_the_loop_goes_on(run, text):
    Path("odd.csv").write_text(text)
    count = len(gd.read_table("odd.csv"))
    for _ in range(2):
        run("suggest odd.csv -t y -o odd.csv")
    assert len(gd.read_table("odd.csv")) == count + 2


def lab_book(path):
    """Write runs whose cost is a formula, amid all else that a workbook may have."""
    runs = history()
    with xlsxwriter.Workbook(path) as book:
        other = book.add_worksheet("Prices")
        other.write_row(0, 0, ["item", "price"])
        other.write_row(1, 0, ["steel", 3])
        sheet = book.add_worksheet("Runs")
        sheet.merge_range("B1:E1", "Trials of March", book.add_format({"bold": True}))
        names = [{"header": name} for name in runs]
        sheet.add_table(2, 1, 16, 4, {"columns": names})
        shaded = book.add_format({"num_format": "0.000", "bg_color": "yellow"})
        for line, (model, depth, rate, value) in enumerate(runs.itertuples(index=False), 3):
            sheet.write_row(line, 1, [model, None if np.isnan(depth) else depth])
            sheet.write(line, 3, rate, shaded)
            sheet.write_formula(line, 4, f"={value}*1", None, value)
        sheet.write_comment("D4", "Check this", {"width": 300})
        sheet.insert_textbox("K2", "Keep me")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Runs!$E$4:$E$17"})
        sheet.insert_chart("K10", chart)


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_keeps_its_sheets_formulas_formats_comments_and_drawings(run):
    lab_book("runs.xlsx")
    before = parts_of("runs.xlsx")
    old = openpyxl.load_workbook("runs.xlsx")["Runs"]
    for _ in range(2):  # The second needs the formulas' results too.
        run("suggest runs.xlsx -t cost -n 2 -o runs.xlsx")
    after = parts_of("runs.xlsx")
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed == {"xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}
    assert list(after) == list(before)

    new = openpyxl.load_workbook("runs.xlsx")["Runs"]
    for cell in (cell for row in old.iter_rows() for cell in row):
        twin = new[cell.coordinate]
        assert (twin.value, twin.number_format) == (cell.value, cell.number_format)
    assert new["D4"].comment.text == "Check this"
    assert [cell.value for cell in new[3][5:]] == OURS
    assert (new["D21"].number_format, new["E21"].value, new.max_row) == ("0.000", None, 21)
    [table] = new.tables.values()
    assert (table.ref, table.autoFilter.ref) == ("B3:H21", "B3:H21")
    assert table.column_names == [cell.value for cell in new[3][1:]]


@pytest.mark.parametrize(("old", "new"), [("A1:D15", "A1:G17"), ("A:D", "A:D")])
def test_a_filter_takes_in_the_new_rows_and_columns(run, old, new):
    with pd.ExcelWriter("runs.xlsx", engine="openpyxl") as book:
        history().to_excel(book, index=False)
        book.sheets["Sheet1"].auto_filter.ref = old
    run("suggest runs.xlsx -t cost -n 2 -o runs.xlsx")
    assert openpyxl.load_workbook("runs.xlsx").active.auto_filter.ref == new


def test_a_formula_that_waits_below_the_runs_gets_the_new_run(run):
    with xlsxwriter.Workbook("made.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([["rate", "cost"], [0.5, 2], [1.5, 3]]):
            sheet.write_row(line, 0, row)
        sheet.write_formula("B4", '=IF(Z4="","",Z4)', None, "?")
    with zipfile.ZipFile("runs.xlsx", "w") as archive:  # As a spreadsheet saves it.
        for name, part in parts_of("made.xlsx").items():
            archive.writestr(
                name, part.replace(b">?<", b"><").replace(b'OnLoad="1"', b'OnLoad="0"')
            )
    run("suggest runs.xlsx -t cost -o runs.xlsx")
    rate, formula = openpyxl.load_workbook("runs.xlsx").active[4][:2]
    assert 0.5 <= rate.value <= 1.5
    assert formula.value == '=IF(Z4="","",Z4)'


@pytest.mark.parametrize("source", ["runs.csv", "runs.xlsx", "runs.jsonl"])
@pytest.mark.parametrize("path", ["next.csv", "next.xlsx"])
def test_another_format_gets_every_cell_and_text_stays_text(run, source, path):
    runs = history(3).assign(cost=[0.1 + 0.2, "FAILED", 2], batch=["007", "=1+1", "<r>x</r>"])
    runs.to_csv("runs.csv", index=False)
    runs.to_json("runs.jsonl", orient="records", lines=True)
    if source == "runs.xlsx":
        run("design domain.json -n 1 --existing runs.csv -o runs.xlsx")
    run(f"suggest {source} -t cost -d domain.json --failed FAILED -o {path}")
    found = gd.read_table(path, DOMAIN)[:3]
    assert found["batch"].tolist() == runs["batch"].tolist()
    assert found["rate"].tolist() == runs["rate"].tolist()
    if path.endswith("xlsx"):
        sheet = openpyxl.load_workbook(path).active
        assert [sheet[cell].data_type for cell in ("D2", "D3", "E2", "E3")] == ["n", "s", "s", "s"]
    elif source != "runs.csv":  # Which keeps its own bytes.
        assert "'=1+1" in Path(path).read_text()


@pytest.mark.parametrize("path", ["plan.xlsx", "plan.csv"])
def test_odd_levels_come_back_as_themselves(run, path):
    levels = ["=cmd()", " a_x0041_ ", "007", "1.50", None, 2.5, True, (8, 4), "<b>&\x01"]
    domain = gd.Domain([gd.Categorical("+kind", levels), gd.Real("x", 0, 1)])
    domain.save("odd.json")
    run(f"design odd.json -n 9 -o {path}")
    run(f"suggest {path} -t result -d odd.json -n 9 -o {path}")
    codes = domain.encode(gd.read_table(path, domain)).coordinates[:, 0]
    assert sorted(codes) == sorted([*range(9)] * 2)
    if path.endswith("xlsx"):
        assert b"<f>" not in b"".join(parts_of(path).values())


@pytest.mark.parametrize("path", ["next.csv", "next.xlsx"])
def test_repeating_a_command_does_not_wipe_the_results_filled_in_since(run, path):
    for command in (f"suggest runs.csv -t cost -o {path}", f"design domain.json -t cost -o {path}"):
        Path(path).unlink(missing_ok=True)
        run(command)
        run(command)
        fill_in(path)
        filled = Path(path).read_bytes()
        assert "would be lost" in run(command, 2).err
        assert Path(path).read_bytes() == filled


@pytest.mark.parametrize("change", ["a wider domain", "a second sheet", "another encoding"])
def test_results_are_not_wiped_because_their_file_has_changed_otherwise(run, change):
    path = Path("runs.xlsx" if change == "a second sheet" else "runs.csv")
    if change == "a wider domain":
        gd.Domain([*DOMAIN, gd.Real("decay", 0, 1)]).save("domain.json")
    elif change == "a second sheet":
        with pd.ExcelWriter(path) as book:
            history(3)[VARIABLES].to_excel(book, sheet_name="Plan", index=False)
            history().to_excel(book, sheet_name="Done", index=False)
    else:
        history().assign(note="é").to_csv(path, index=False, encoding="cp1252")
    before = path.read_bytes()
    assert "would be lost" in run(f"design domain.json -t cost -o {path}", 2).err
    assert path.read_bytes() == before


def test_a_workbook_with_other_sheets_and_no_new_results_is_replaced(run):
    lab_book("runs.xlsx")
    for count in (1, 2):
        run(f"suggest runs.xlsx -t cost -n {count} -o next.xlsx")
    assert len(gd.read_table("next.xlsx", DOMAIN)) == 16


@pytest.mark.parametrize("options", ["-d domain.json", "--limit 'std_cost<=1'"])
def test_a_forecast_never_goes_into_a_column_of_the_users(run, options):
    history().assign(std_cost=np.linspace(0.1, 0.5, 14)).to_csv("runs.csv", index=False)
    for _ in range(2):
        run(f"suggest runs.csv -t cost {options} -o runs.csv")
    runs = pd.read_csv("runs.csv")
    assert runs["std_cost"].count() == 14
    assert runs["std_cost_2"].count() == runs["predicted_cost"].count() == 2


def test_a_file_that_is_saved_meanwhile_is_left_alone(run, monkeypatch):
    def save_meanwhile(*arguments):
        history(20).to_csv("runs.csv", index=False)
        return rounded(*arguments)

    monkeypatch.setattr("graphdist.cli.digits.rounded", save_meanwhile)
    assert "has changed" in run("suggest runs.csv -t cost -o runs.csv", 2).err
    assert len(pd.read_csv("runs.csv")) == 20


def test_rounding_keeps_points_valid_new_and_in_their_architecture():
    domain = gd.Domain(
        [
            gd.Real("x", 0, 0.98765, closed="right"),
            gd.Real("y", "1 - x", "1 - x"),
            gd.Real("rate", 1e-6, 1, log=True, when="x > 0.5"),
        ]
    )
    x = np.array([1e-7, 0.98765, 0.5000123, 0.2500123, 0.2500456, 0.3333333])
    rates = [None, 1.234567e-5, 0.7654321, None, None, None]
    points = domain.encode({"x": x, "y": 1 - x, "rate": rates})
    short = domain.decode(rounded(points, domain.encode({"x": 0.333, "y": 1 - 0.333}), None))
    assert short["x"].tolist() == [0.001, 0.987, 0.50001, 0.25, 0.25005, 0.3333]
    assert short["rate"][1] == 1.23e-5
    assert domain.check(short) == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_loop_survives_a_spreadsheet(run, tmp_path):
    def resave(path):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
        subprocess.run([*command, path], check=True, capture_output=True)
        Path("saved", path).replace(path)

    run("design domain.json -n 10 -t cost -o plan.xlsx")
    fill_in("plan.xlsx")
    lab_book("runs.xlsx")
    for path, option, count in (("plan.xlsx", "", 10), ("runs.xlsx", "-d domain.json", 14)):
        run(f"suggest {path} -t cost -n 2 {option} -o {path}")
        resave(path)
        printed = run(f"suggest {path} -t cost -n 2 -o {path}")
        assert f"{count} runs finished, 0 failed, 2 pending" in printed.err
        assert "--domain" not in printed.err
        resave(path)
        assert len(gd.read_table(path, DOMAIN)) == count + 4
