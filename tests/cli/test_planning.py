"""`design` and `suggest`: a sheet goes round, gains rows, and loses nothing."""

import io
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import graphdist as gd
from graphdist.cli import main
from graphdist.cli.digits import rounded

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


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DOMAIN.save("domain.json")
    history().to_csv("runs.csv", index=False)

    def call(command, status=0):
        found = main([*shlex.split(command), "--seed", "0"])
        printed = capsys.readouterr()
        assert found == status, printed.err
        assert "deprecated" not in printed.err
        return printed

    return call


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
    ("options", "low", "high"),
    [
        ("-t up", 0, 0.2),
        ("-t up --maximize", 1.8, 2),
        ("--maximize up --limit 'mass<=10'", 0.8, 1.05),
        ("-t up --limit '12 <= mass <= 30'", 1.15, 1.4),
        ("-t up --limit 'mass>=12'", 1.15, 1.4),
    ],
)
def test_directions_and_limits_steer_the_suggestion(run, options, low, high):
    rates = np.linspace(0.1, 1.9, 12).round(2)
    pd.DataFrame({"rate": rates, "up": 3 * rates, "mass": 10 * rates}).to_csv("r.csv", index=False)
    gd.Domain([DOMAIN["rate"]]).save("rate.json")
    assert low <= printed_rows(run(f"suggest r.csv -d rate.json {options}"))["rate"][0] <= high


def test_several_targets_each_get_a_forecast_and_a_half_filled_row_is_pending(run):
    runs = history().assign(gain=lambda runs: runs["rate"])
    runs.loc[3, "gain"] = None
    runs.to_csv("runs.csv", index=False)
    printed = run("suggest runs.csv -t cost --maximize gain -d domain.json")
    [new] = printed_rows(printed).to_dict("records")
    assert new["predicted_gain"] == pytest.approx(new["rate"], abs=0.1)
    assert new["std_cost"] > 0
    assert "runs.csv:5: some results are blank" in printed.err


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


def test_a_result_may_have_more_digits_than_a_float(run):
    Path("runs.csv").write_text("rate,flops\n0.1,7000000000000000001\n0.9,3000000000000000001\n")
    assert "lowest flops is 3e+18" in run("suggest runs.csv -t flops").err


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


@pytest.mark.parametrize("option", ["", "-d domain.json"])
def test_a_tuners_export_says_which_runs_failed(run, option):
    runs = history().rename(columns=lambda name: "value" if name == "cost" else f"params_{name}")
    runs = runs.assign(number=range(14), state=["FAIL", "FAIL", "RUNNING", *["COMPLETE"] * 11])
    runs.loc[:2, "value"] = None
    runs.to_csv("study.csv", index=False)
    assert (
        "13 runs finished, 2 failed, 1 pending" in run(f"suggest study.csv -t value {option}").err
    )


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


def test_a_file_that_is_saved_meanwhile_is_left_alone(run, monkeypatch):
    def save_meanwhile(*arguments):
        history(20).to_csv("runs.csv", index=False)
        return rounded(*arguments)

    monkeypatch.setattr("graphdist.cli.digits.rounded", save_meanwhile)
    assert "has changed" in run("suggest runs.csv -t cost -o runs.csv", 2).err
    assert len(pd.read_csv("runs.csv")) == 20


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
        ("design domain.json -t Rate", "is a variable"),
        ("design domain.json --cover modle", "Did you mean 'model'"),
        ("design domain.json --where 'rate == 1'", "only 13 points"),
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
