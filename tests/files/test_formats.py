"""Workbooks, Parquet and JSON Lines."""

import datetime
import decimal
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from graphdist.files import TableFileError, read_table

ROWS = [["penalty", "layers", "rate", "on"], ["None", 1, 0.125, True], ["NA", 2, "EXC", False]]
EXPECTED = pd.DataFrame(
    {"penalty": ["None", "NA"], "layers": [1, 2], "rate": [0.125, np.nan], "on": [True, False]}
)


@pytest.fixture
def workbook(tmp_path):
    def save(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
        book.save(tmp_path / "runs.xlsx")
        return tmp_path / "runs.xlsx"

    return save


@pytest.fixture
def jsonl(tmp_path):
    def save(*lines):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        (tmp_path / "runs.jsonl").write_text(text)
        return tmp_path / "runs.jsonl"

    return save


def test_a_table_is_found_below_a_title_and_beside_notes(workbook):
    rows = [[], ["Runs"], [], *([None, *row] for row in ROWS)]
    path = workbook(notes=[["Made in March"], ["by the lab"]], empty=[], runs=rows)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    assert read_table(path, lines=True).index.tolist() == [5, 6]


def test_one_of_several_tables_must_be_chosen(workbook):
    path = workbook(first=ROWS[:2], second=ROWS)
    with pytest.raises(TableFileError, match=r"'first', 'second' each hold a table.*sheet='first'"):
        read_table(path)
    with pytest.raises(TableFileError, match="no sheet 'third'"):
        read_table(path, sheet="third")
    pd.testing.assert_frame_equal(read_table(path, sheet="second"), EXPECTED)


def test_error_cells_do_not_pass_for_empty_ones(workbook):
    assert read_table(workbook(s=[["a"], [1], ["#DIV/0!"], [2]]))["a"][1] == "#DIV/0!"


def test_formulas_without_results_are_refused(workbook):
    with pytest.raises(TableFileError, match="cell B2 holds a formula that was never computed"):
        read_table(workbook(s=[["a", "b"], [1, "=A2*2"]]))


def test_a_merged_cell_fills_its_rows(workbook):
    path = workbook(merge="A2:A3", s=[["a", "b"], ["x", 1], [None, 2]])
    assert read_table(path)["a"].tolist() == ["x", "x"]


def test_the_decimal_mark_applies_to_text_cells_only(workbook):
    path = workbook(s=[["a", "day"], [1.234, datetime.date(2024, 1, 31)], ["1.234", None]])
    table = read_table(path, decimal=",")
    assert table["a"].tolist() == [1.234, 1234]
    assert table["day"][0] == pd.Timestamp(2024, 1, 31)


def test_a_sheet_of_billions_of_empty_cells_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "a"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(TableFileError, match="limit"):
        read_table(tmp_path / "far.xlsx")


def test_the_papers_workbook_matches_openpyxl(data):
    [path] = (data / "mlp" / "workbooks" / "RMSE_variant5").glob("*.xlsx")
    for name, expected in pd.read_excel(
        path, sheet_name=None, na_values="EXC", engine="openpyxl"
    ).items():
        pd.testing.assert_frame_equal(read_table(path, sheet=name), expected, check_exact=True)


def test_parquet_keeps_its_types(tmp_path):
    table = EXPECTED.assign(code=["1", "2"], kind=pd.Categorical(["a", "A"]))
    table.assign(cost=[decimal.Decimal("0.1"), None]).set_axis([7, 3]).to_parquet(tmp_path / "t.pq")
    expected = table.assign(cost=[0.1, np.nan])
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.pq"), expected, check_exact=True)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl", "t.docx"])
def test_a_file_of_another_format_is_refused(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(TableFileError, match=name):
        read_table(tmp_path / name)


@pytest.mark.parametrize("excluded", [{}, {"rate": None}, {"rate": "EXC"}, {"rate": "n/a"}])
def test_json_lines_give_the_same_table(jsonl, excluded):
    first = dict(zip(*ROWS[:2], strict=True))
    path = jsonl(first, {"on": False, "layers": 2, "penalty": "NA", **excluded})
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)


def test_json_values_keep_their_types_and_lines(jsonl):
    table = read_table(jsonl({"a": 1}, "", {"a": "1"}, {"a": True}, {}), lines=True)
    assert [repr(cell) for cell in table["a"]] == ["1", "'1'", "True", "nan"]
    assert table.index.tolist() == [1, 3, 4, 5]


def test_any_white_space_around_a_json_line_is_ignored(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_bytes('{"a": 1}\u00a0\n\u00a0\n\u3000{"a": 2}\f\n'.encode())
    assert read_table(path, lines=True)["a"].to_dict() == {1: 1, 3: 2}


def test_a_key_may_first_appear_late(jsonl):
    values = np.random.default_rng(0).random(5000).tolist()
    table = read_table(jsonl(*({"x": x} for x in values), {"y": 1}))
    assert table["x"].tolist()[:-1] == values
    assert table["y"].count() == 1


@pytest.mark.parametrize(
    "line",
    ['{"a": 1,}', "[1]", '{"a": 1, "a": 2}', '{"a": 1} {"a": 2}', '{"a":' * 10**5],
    ids=["comma", "array", "repeated key", "two objects", "deep"],
)
def test_a_bad_json_line_is_named(jsonl, line):
    with pytest.raises(TableFileError, match=r"line 2, .* is not a JSON object"):
        read_table(jsonl({"a": 0}, line))


def test_parquet_keeps_the_order_of_levels_and_a_named_range_index(tmp_path):
    heat = pd.Categorical(["hot", "cold", "mild"], ["cold", "mild", "hot"], ordered=True)
    frame = pd.DataFrame({"heat": heat}, index=pd.RangeIndex(2, 8, 2, name="layers"))
    frame.to_parquet(tmp_path / "runs.parquet")
    expected = pd.DataFrame({"heat": heat, "layers": [2, 4, 6]})
    pd.testing.assert_frame_equal(read_table(tmp_path / "runs.parquet"), expected)


def test_json_integers_beyond_int64_stay_distinct(tmp_path):
    (tmp_path / "runs.jsonl").write_text(f'{{"seed": {2**64}}}\n{{"seed": {2**64 + 1}}}\n')
    assert read_table(tmp_path / "runs.jsonl")["seed"].tolist() == [2**64, 2**64 + 1]


def test_hidden_sheets_are_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("height", 150, 170):
        book.active.append([cell])
    for state in ("hidden", "veryHidden"):
        sheet = book.create_sheet(state)
        sheet.sheet_state = state
        for row in ROWS:
            sheet.append(row)
    book.save(tmp_path / "runs.xlsx")
    assert read_table(tmp_path / "runs.xlsx").to_dict("list") == {"height": [150, 170]}
    pd.testing.assert_frame_equal(read_table(tmp_path / "runs.xlsx", sheet="hidden"), EXPECTED)


def test_one_column_of_numbers_is_no_page_of_notes(workbook):
    with pytest.raises(TableFileError, match="each hold a table"):
        read_table(workbook(data=[["height"], [150], [170]], lookup=ROWS))


def test_placeholder_results_are_refused_on_the_chosen_sheet_only(tmp_path):
    path = tmp_path / "runs.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name, result in (("pending", 0), ("given", 6)):
            sheet = book.add_worksheet(name)
            sheet.write_row("A1", ["a", "b"])
            sheet.write("A2", 3)
            sheet.write_formula("B2", "=A2*2", value=result)
    assert read_table(path, sheet="given").to_dict("list") == {"a": [3], "b": [6]}
    with pytest.raises(TableFileError, match="cell B2 holds a formula"):
        read_table(path, sheet="pending")


def test_a_sheet_may_have_no_names(workbook):
    table = read_table(workbook(s=[["x", 1], ["y", 2]]), header=None)
    assert table.to_dict("list") == {0: ["x", "y"], 1: [1, 2]}


def test_a_duration_in_a_workbook_is_a_duration(workbook):
    took = [datetime.timedelta(seconds=90), datetime.timedelta(days=2, seconds=1)]
    assert read_table(workbook(s=[["took"], *([each] for each in took)]))["took"].tolist() == took


FLAT_RECORDS = st.fixed_dictionaries(
    {},
    optional={
        "n": st.none() | st.integers(-(2**65), 2**65) | st.floats(),
        "a:b": st.none() | st.sampled_from(["x", "NA", "EXC", "1", "9:30", "null", "2024-01-31"]),
        "on": st.none() | st.booleans(),
    },
)


@given(st.lists(FLAT_RECORDS, min_size=1, max_size=4))
def test_a_blank_line_changes_nothing_in_json_lines(tmp_path, records):
    """With one, the file is not of the plain kind that Arrow takes."""
    text = "".join(json.dumps(record) + "\n" for record in records)
    (tmp_path / "plain.jsonl").write_text(text)
    (tmp_path / "spaced.jsonl").write_text("\n" + text)
    plain, spaced = (read_table(tmp_path / name) for name in ("plain.jsonl", "spaced.jsonl"))
    pd.testing.assert_frame_equal(plain, spaced, check_exact=True)
