"""CSV and TSV files as people save them give the clean file's table, or a precise message."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdist.domain import Domain, Real
from graphdist.files import TableFileError, read_table

CLEAN = """optimizer,layers,u2,rate,penalty,nesterov
ASGD,1,,0.5,None,True
ADAM,2,20,1234.25,l2,False
ADAM,2,9,-0.125,NA,True
"""
EXPECTED = pd.DataFrame(
    {
        "optimizer": ["ASGD", "ADAM", "ADAM"],
        "layers": [1, 2, 2],
        "u2": [np.nan, 20, 9],
        "rate": [0.5, 1234.25, -0.125],
        "penalty": ["None", "l2", "NA"],
        "nesterov": [True, False, True],
    }
)
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "boolean case": CLEAN.replace("True", "TRUE", 1).replace("False", "false"),
    "empty rows": CLEAN.replace("True\n", "True\n\n,,,,,\n"),
    "line of spaces": CLEAN.replace("True\n", "True\n   \n"),
    "title": "Runs of March\n\n" + CLEAN,
    "padded title": "Runs of March,,,,,\n,,,,,\n" + CLEAN,
    "export details": "# Exported: today\nSource,lab 4\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "pandas index": EXPECTED.to_csv(),
    "EXC": CLEAN.replace(",,", ",EXC,"),
    "null among numbers": CLEAN.replace(",,", ",null,"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_saved_forms_give_the_clean_table(read, content):
    pd.testing.assert_frame_equal(read(content), EXPECTED)


REFUSED = {
    "point beside decimal commas": ("a;b\n0,5;1\n2,5;1.234\n", r"'1.234' \(line 3.*decimal="),
    "comma that may group": ("a;b\nx;7\ny;1,234\n", r"'1,234' \(line 3, column 'b'\).*decimal="),
    "list or decimal": ('a,b\nx,"64,32"\ny,"8,4"\n', r"'64,32' \(line 2.*list"),
    "short row": (CLEAN + "ADAM,2\n", "line 5, 'ADAM,2', has 2 fields.* has 6"),
    "long row": ("a,b,c\n1,2,3\n1,2,5,\n4,5,6\n", "line 3, '1,2,5,', has 4 fields"),
    "unclosed quote": ('a,b\n1,"x\n2,y\n3,z\n', "line 2.*not valid CSV"),
    "cut inside a quote": ('a,b\n1,"x"\n2,"y', "line 3.*not valid CSV"),
    "not UTF-8": ("a,b\n1,x\n2,café\n".encode("cp1252"), "line 3: the byte 0xe9.*encoding="),
    "UTF-16": (CLEAN.encode("utf-16"), "line 1: the byte 0xf.*utf-16"),
    "NUL": ("a,b\n1,x\0\n", "line 2 holds a NUL"),
    "no header": ("x,1\ny,2\n", "line 1 should name the columns, but holds the number '1'"),
    "unnamed column": ("a,,c\n1,2,3\n", "column 2 has no name on line 1, but holds '2' on line 2"),
    "repeated header": (CLEAN + CLEAN, "line 5 repeats the header"),
    "totals": (CLEAN + "Total,5,29,1234.625,,\n", "line 5 starts with 'Total'"),
    "units": ("a,b\nkg,m\n1,2\n3,4\n", "line 2 has 'kg' above the values of 'a'"),
    "local dates": ("a,day\n1,01/02/2024\n", r"'01/02/2024' \(line 2.*2024-01-31.*ignore="),
    "impossible date": ("a,day\n1,2024-01-05\n2,2024-02-31\n", r"'2024-02-31' \(line 3"),
    "error among words": ("a,b\n1,x\n2,#REF!\n", r"'#REF!' \(line 3.*spreadsheet error"),
    "brackets": ("a,b\nx,(2.5)\ny,1\n", r"'\(2.5\)' \(line 2.*negative number"),
    "trailing minus": ("a,b\nx,2.5-\n", r"'2.5-' \(line 2.*negative number"),
    "nothing": ("", "is empty"),
    "only blanks": ("\n \n", "is empty"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_ambiguous_files_are_refused_with_their_place(read, content, message):
    with pytest.raises(TableFileError, match=f"(?s)runs.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n0,5;1.234\n", {"decimal": ","}, {"a": [0.5], "b": [1234]}),
        ("a;b\nx;1,234\n", {"decimal": ","}, {"a": ["x"], "b": [1.234]}),
        ("a;b\nx;1,234\n", {"decimal": "."}, {"a": ["x"], "b": [1234]}),
        ('a,b\nx,"64,32"\n', {"decimal": "."}, {"a": ["x"], "b": ["64,32"]}),
        ("a,b\n1,é\n".encode("cp1252"), {"encoding": "cp1252"}, {"a": [1], "b": ["é"]}),
        ("a,b\n1,é\n".encode("utf-16"), {"encoding": "utf-16"}, {"a": [1], "b": ["é"]}),
        ("x,y,z\n2023,2024\n1,2\n", {"header": 2}, {"2023": [1], "2024": [2]}),
        ("a b\n1 2\n", {"separator": " "}, {"a": [1], "b": [2]}),
        ("a,Day\n1,01/02/2024\n", {"ignore": ["day"]}, {"a": [1]}),
    ],
)
def test_options_settle_what_the_file_leaves_open(read, content, options, expected):
    assert read(content, **options).to_dict("list") == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "NA"], ["NA", "NA"]),
        (["None", "3", "5"], ["None", "3", "5"]),
        (["007", "7"], ["007", "7"]),
        (["0x10", "0x11"], ["0x10", "0x11"]),
        (['"128,64"', '"128,64,32"', "64"], ["128,64", "128,64,32", "64"]),
        (["0.5", "#DIV/0!", "2"], ["0.5", "#DIV/0!", "2"]),
        (["inf", "-1e-3"], [np.inf, -0.001]),
        (["9007199254740993", ""], [9007199254740993, np.nan]),
        (["café", "cafe\u0301"], ["café", "café"]),
        (["'=1+1", "'tis"], ["=1+1", "'tis"]),
        (
            ["2024-01-31", "2024-02-01T01:00+01:00"],
            list(pd.to_datetime(["2024-01-31", "2024-02-01"])),
        ),
    ],
)
def test_cells_keep_their_meaning(read, cells, expected):
    table = read("a,b\n" + "".join(f"x,{cell}\n" for cell in cells))
    np.testing.assert_equal(table["b"].tolist(), expected)


def test_a_misspelt_ignored_column_is_an_error(read):
    with pytest.raises(TableFileError, match=r"no column 'rat'.*Did you mean 'rate'"):
        read(CLEAN, ignore=["rat"])


def test_a_header_alone_is_a_table_without_rows(read):
    table = read(LINES[0])
    assert (list(table), len(table)) == (list(EXPECTED), 0)


def test_rows_of_excluded_cells_are_kept(read):
    assert read("a,b\nEXC,EXC\n1,2\n")["a"].isna().tolist() == [True, False]
    assert read('a\n""\n\n1\n')["a"].isna().tolist() == [True, False]


def test_the_table_can_be_edited(read):
    table = read(CLEAN)
    table.loc[0, ["layers", "rate", "nesterov"]] = [3, 0.75, False]
    assert table.loc[0, ["layers", "rate", "nesterov"]].tolist() == [3, 0.75, False]


def test_a_long_irregular_file_keeps_its_cells_in_place(read):
    table = read("a,b,c\n \n" + "".join(f"{i},{-i},x\n" for i in range(100_000)))
    assert table["a"].tolist() == (-table["b"]).tolist() == list(range(100_000))


def test_a_tsv_file_may_hold_commas(read):
    assert read("a\tb\nx, y\t1\n", "RUNS.TSV").to_dict("list") == {"a": ["x, y"], "b": [1]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("note", "lines"), [("x", [4, 6, 7]), ('"x\ny"', [4, 7, 8])])
def test_rows_know_their_lines(read, end, note, lines):
    content = f"Title\n\na,b\n1,{note}\n\n2,x\n3,x\n".replace("\n", end)
    assert read(content, lines=True).index.tolist() == lines


@pytest.mark.parametrize("mark", [".", ","])
def test_floats_are_read_to_the_last_bit(read, mark):
    values = np.random.default_rng(0).integers(0, 0x7FF0 << 48, 25_000).view(np.float64).tolist()
    content = "i;x\n" + "".join(f"{i};{x!r}\n" for i, x in enumerate(values))
    assert read(content.replace(".", mark))["x"].tolist() == values


@given(st.lists(st.text(',;"\n\r xy', max_size=6), min_size=1, max_size=6))
def test_no_row_that_the_csv_module_writes_is_lost(tmp_path, notes):
    path = tmp_path / "notes.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("i", "note"), *((i, f"<{n}{i}>") for i, n in enumerate(notes))]
        )
    expected = {"i": list(range(len(notes))), "note": [f"<{n}{i}>" for i, n in enumerate(notes)]}
    assert read_table(path).to_dict("list") == expected


def test_public_files_match_pandas(data):
    path = data / "runs" / "autosklearn_configurations.csv"
    assert (read_table(path) == "None").sum().sum() == 207
    for path in (data / "mlp" / "instance5.csv", data / "runs" / "turbofan.csv"):
        expected = pd.read_csv(path, na_values="EXC", engine="pyarrow")
        pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True)


def test_importing_the_reader_loads_no_parser():
    parsers = {"pandas", "pyarrow", "clevercsv", "jiter", "python_calamine"}
    code = f"import sys, graphdist.files; assert not {parsers} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;n\nx;1.234\ny;12.500\nz;900\n", r"'1.234' \(line 2.*point.*decimal="),
        ("a;n\nx; 1.234\ny;2.000.000\n", r"'1.234' \(line 2.*point.*decimal="),
        ("rate\n1\n0,5\n0,25\n", "line 3, '0,5'.*separator=';'"),
        ("name n\nsgd 2\nadam 5\n", "separator=' '"),
        ("a,b\nx,1\ny,2\n,\nSource: our lab,\n", "line 5 starts with 'Source: our lab'"),
        ("a,b\nx,1\ny,2\n\nAverage,1.5\n", "line 5 starts with 'Average'"),
    ],
)
def test_what_would_pass_for_other_data_is_refused(read, content, message):
    with pytest.raises(TableFileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;n\nx;1.234\ny;900\n", {"decimal": ","}, [1234, 900]),
        ("n;b\n1.234;0.125\n2.500;1\n", {}, [1.234, 2.5]),
        ("n\n1\n0,5\n", {"separator": ";"}, [1, 0.5]),
        ("n;b\n1.234;0.5\n", {"domain": Domain([Real("n", 0, 2)])}, [1.234]),
        ("name n\nsgd 2\nadam  5\n", {"separator": " "}, [2, 5]),
        ("n,b\nzero,1\nmedian,2\nmean,3\n", {}, ["zero", "median", "mean"]),
        (f"n\n{2**64}\n{2**64 + 1}\n", {}, [2**64, 2**64 + 1]),
        ("n\n" + "12\n" * 1500 + "007\n", {}, ["12"] * 1500 + ["007"]),
        ("n;b\n" + "1;x\n" * 1500 + "0,5;x\n", {}, [1] * 1500 + [0.5]),
        ("n;b\n" + "0,5;x\n" * 1500 + "1,250;x\n", {}, [0.5] * 1500 + [1.25]),
        ("n;b\n" + "0,5;x\n" * 1500 + "1.250,5;x\n", {"decimal": ","}, [0.5] * 1500 + [1250.5]),
    ],
    ids=range(11),
)
def test_a_column_is_read_by_all_of_its_cells(read, content, options, expected):
    assert read(content, **options)["n"].tolist() == expected


@pytest.mark.parametrize("content", ['a\n"64,32"\n"8,4"\n', '"a"\n"64,32"\n', "a\n64,32\n8,4\n"])
def test_one_column_of_lists_is_not_taken_for_decimals(read, content):
    with pytest.raises(TableFileError, match="'64,32'"):
        read(content)


def test_the_second_argument_must_be_a_domain(read):
    with pytest.raises(TypeError, match="must be a Domain or None, not str"):
        read(CLEAN, domain="domain.json")
