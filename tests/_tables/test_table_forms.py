"""Every form of table gives the same hand-worked coordinates."""

import datetime as dt
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist._tables.frames import read_columns
from graphdist.domain import EXC, Categorical, Domain, Integer, InvalidPointError, Ordinal, Real

nan = np.nan
DOMAIN = Domain(
    [
        Categorical("kind", ["a", "b"]),
        Integer("n", -2, 9, when="kind == 'b'"),
        Ordinal("size", ["S", "L"], when="kind == 'b'"),
        Categorical("flag", [True, False], when="kind == 'a'"),
        Real("x", 0, 1),
    ]
)
ROWS = [{"kind": "a", "flag": False, "x": 0.5}, {"kind": "b", "n": -2, "size": "L", "x": 1.0}]
EXPECTED = [[0, nan, nan, 1, 0.5], [1, -2, 1, nan, 1]]


def frame(rows):
    return pd.DataFrame(rows, columns=DOMAIN.names)


def columns(rows, blank=None):
    return {name: [row.get(name, blank) for row in rows] for name in DOMAIN.names}


def chunked(rows):
    parts = [pa.table(columns(rows)), pa.table(columns(rows[::-1]))]
    parts = [part.set_column(0, "kind", part["kind"].dictionary_encode()) for part in parts]
    return pa.concat_tables([parts[0][:-1], parts[1][:1]])


FORMS = {
    "dicts": lambda rows: rows,
    "generator": iter,
    "columns": columns,
    "columns with EXC": lambda rows: columns(rows, EXC),
    "text": lambda rows: np.array(list(columns(rows, "EXC").values()), dtype=str).T,
    "lists": lambda rows: frame(rows).to_numpy().tolist(),
    "objects": lambda rows: frame(rows).to_numpy(),
    "structured": lambda rows: frame(rows).to_records(),
    "pandas": frame,
    "reordered": lambda rows: frame(rows).iloc[:, ::-1].assign(other=[[]] * len(rows)),
    "shuffled index": lambda rows: frame(rows).set_axis(range(len(rows), 0, -1)),
    "object": lambda rows: frame(rows).astype(object),
    "category": lambda rows: frame(rows).astype("category"),
    "nullable": lambda rows: frame(rows).convert_dtypes(),
    "python strings": lambda rows: frame(rows).astype({"size": "string[python]"}),
    "Arrow-backed": lambda rows: frame(rows).convert_dtypes(dtype_backend="pyarrow"),
    "CSV": lambda rows: pd.read_csv(io.StringIO(frame(rows).to_csv(na_rep="EXC"))),
    "polars": lambda rows: pl.DataFrame(columns(rows)),
    "polars categories": lambda rows: pl.DataFrame(columns(rows)).cast({"size": pl.Categorical}),
    "Arrow": lambda rows: pa.table(columns(rows)),
    "Arrow batch": lambda rows: pa.RecordBatch.from_pydict(columns(rows)),
    "Arrow chunks": chunked,
}


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("form", FORMS)
def test_forms_agree(form, copies):
    coordinates = DOMAIN.encode(FORMS[form](ROWS * copies)).coordinates
    assert_array_equal(coordinates, EXPECTED * copies)
    assert coordinates.flags.f_contiguous
    assert not coordinates.flags.writeable


@pytest.mark.parametrize("form", ["dicts", "columns", "pandas", "objects", "polars", "Arrow"])
@pytest.mark.parametrize("strict", [True, False])
def test_no_rows(form, strict):
    domain = DOMAIN.replace(strict=strict)
    points = domain.encode(FORMS[form]([]))
    assert points.shape == (0, 5)
    assert len(domain.subproblems(points)) == len(domain.decode(points)["n"]) == 0


@pytest.mark.parametrize(
    "row", [ROWS[1], frame(ROWS).iloc[1], ["b", "-2.0", "L", "", 1], ROWS[1] | {"log": [1, 2]}]
)
def test_one_point(row):
    assert_array_equal(DOMAIN.encode(row).coordinates, EXPECTED[1:])


def test_awkward_arrays():
    domain = Domain([Real("x", 0, 9), Categorical("y", [3, 1], optional=True)])
    base = np.array([[2.0, 1], [4, 3]])
    frozen = np.broadcast_to(base, (2, 2))
    for array in (base.astype(">f8"), base.astype(">i2"), np.repeat(base, 2, 0)[::2], frozen):
        assert_array_equal(domain.encode(array).coordinates, [[2, 1], [4, 0]])
    masked = np.ma.masked_equal(base.astype(int), 3)
    assert_array_equal(domain.encode(masked).coordinates, [[2, 1], [4, nan]])


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("wrap", [list, lambda cells: pd.Series(cells, dtype=object)])
def test_1_and_text_1_and_true_and_none_are_four_levels(wrap, copies):
    levels = [1, "1", True, None]
    domain = Domain([Categorical("c", levels)])
    points = domain.encode({"c": wrap([*levels, 1.0] * copies)})
    assert points.coordinates.ravel().tolist() == [0, 1, 2, 3, 0] * copies
    assert repr(domain.decode(points)["c"][:4].tolist()) == repr(levels)


def test_levels_match_across_types_when_unambiguous():
    domain = Domain([Categorical("c", [3, True, "7", "1.1"])])
    cells = ["3", 3.0, "3.0", "True", "TRUE", 7, 7.0]
    assert domain.encode({"c": cells}).coordinates.ravel().tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert len(domain.check({"c": ["1.10", "07"]})) == 2


def test_none_is_a_level_only_where_its_variable_is_included():
    domain = Domain([Integer("n", 0, 1), Categorical("c", ["x", None], when="n == 1")])
    table = pd.DataFrame({"n": [0, 1, 1], "c": [None, None, "x"]})
    assert_array_equal(domain.encode(table).coordinates[:, 1], [nan, 1, 0])


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_large_integers_are_exact_or_refused(wrap):
    domain = Domain([Integer("n", 0, np.inf)])
    exact = [10**15, 10**15 + 1, 2**53]
    assert domain.decode(domain.encode(wrap({"n": exact})))["n"].tolist() == exact
    with pytest.raises(InvalidPointError, match=r"9007199254740993, but integers beyond 2\*\*53"):
        domain.encode(wrap({"n": [1, 2**53 + 1]}))


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("cell", "seconds", "kind"),
    [
        (dt.date(1970, 1, 2), 86400, "datetime"),
        (dt.datetime(1969, 12, 31, 23, 59, 58, 500_000), -1.5, "datetime"),
        (dt.datetime(1970, 1, 1, 3, tzinfo=dt.timezone(dt.timedelta(hours=2))), 3600, "datetime"),
        (dt.timedelta(minutes=2), 120, "timedelta"),
    ],
)
def test_times_are_seconds(wrap, cell, seconds, kind):
    domain = Domain([Real("t", -1e9, 1e9, optional=True)])
    table = wrap({"t": [cell, None]})
    assert_array_equal(domain.encode(table).coordinates, [[seconds], [nan]])
    assert domain.extend({"t": cell}) == {"t": seconds}
    assert domain.extend({"t": pd.NaT}) == {"t": EXC}
    assert read_columns(table)["t"].kind == kind


def test_unseen_levels_have_one_code_in_every_process_and_decode():
    domain = Domain([Ordinal("c", ["a"])], strict=False)
    points = domain.encode({"c": ["new", "a", 7, None]})
    assert domain.decode(points)["c"].tolist() == ["new", "a", 7, None]
    script = (
        "from graphdist.domain import *;"
        "domain = Domain([Categorical('z', [0])], strict=False);"
        "print(domain.encode({'z': 'new'}).coordinates[0, 0])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "5"}
    code = float(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert 2**84 <= code == points.coordinates[0, 0] != points.coordinates[2, 0]


def test_read_columns_keeps_the_sources_types():
    found = read_columns([{"i": 1, "b": True, "s": "x"}, {"i": 2, "r": 0.5, "s": None}, {"i": 3}])
    assert [found[name].kind for name in "ibr"] == ["integer", "boolean", "real"]
    assert_array_equal(found["r"].values, [nan, 0.5, nan])
    assert [found["s"].cell(row) for row in range(3)] == ["x", None, None]
    assert found["s"].mask.tolist() == [False, False, True]
    assert found["s"].nones.tolist() == [False, True, False]
    assert list(read_columns(np.eye(2))) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame(ROWS).rename(columns={"size": "Size"}), "no column 'size'.*Did you mean 'Size'"),
        (pd.concat([frame(ROWS), frame(ROWS).x], axis=1), "2 columns named 'x'"),
        (columns(ROWS) | {"x": [0.5]}, "differ in length"),
        (columns(ROWS) | {"x": 0.5}, "single value"),
        (np.zeros((2, 4)), "need 5 values"),
        (np.zeros((2, 5, 1)), "2-D"),
        ([[1, 2], [1]], "one length"),
        ({"wrong": 1}, "None of the keys"),
    ],
)
def test_misshapen_tables_are_refused(table, message):
    with pytest.raises(InvalidPointError, match=message):
        DOMAIN.replace(strict=False).encode(table)


@pytest.mark.parametrize("table", ["runs.csv", None, pl.LazyFrame({"x": [1]})])
def test_what_is_no_table_is_refused(table):
    with pytest.raises(TypeError, match="table"):
        DOMAIN.encode(table)


@pytest.mark.parametrize("copies", [1, 100])
def test_keys_that_are_not_text_match_by_their_text(copies):
    domain = Domain([Real("0", 0, 9), Real("x", 0, 9)], strict=False)
    records = [{0: 4, "x": 5}] * copies
    for table in (records, pd.DataFrame(records), read_columns(records)):
        assert_array_equal(domain.encode(table).coordinates, [[4, 5]] * copies)


@pytest.mark.parametrize("extra", [None, 1.5, True, 10**30, "\ud800", {"un": "hashable"}])
def test_object_columns_of_unshared_text_keep_every_label(extra):
    cells = [f"a\0{row % 3}" for row in range(300)] + [extra]
    column = read_columns({"c": pd.Series(cells, dtype=object)})["c"]
    assert [column.cell(row) for row in range(len(column))] == cells


def test_buffer_is_one_row_major_array_for_all_threads():
    domain = Domain([Real("x", 0, 1), Real("y", 0, 1, optional=True)])
    for points in (domain.sample(200_000, seed=0), domain.sample(9, seed=0)[::2], domain.sample(0)):
        with ThreadPoolExecutor(8) as pool:
            buffers = list(pool.map(attrgetter("buffer"), [points] * 8))
        assert all(buffer is points.buffer for buffer in buffers)
        assert points.buffer.flags.c_contiguous
        assert not points.buffer.flags.writeable
        np.testing.assert_array_equal(points.buffer, points.coordinates)


def test_iso_text_reads_as_the_time_stamps_that_it_spells():
    stamps = pd.Series(pd.to_datetime([-1_234_567, 0, 1_700_000_000_123_456], unit="us", utc=True))
    domain = Domain([Real("t", -10, 2e9)])
    for times in (stamps, stamps.dt.tz_convert("Asia/Kolkata"), stamps.dt.tz_localize(None)):
        assert domain.decode({"t": times.astype(str)})["t"].tolist() == (
            domain.decode({"t": stamps})["t"].tolist()
        )
    assert domain.reduce({"t": "1970-01-02"}) == {"t": 86400}


def test_named_tuples_match_by_name():
    domain = Domain([Real("a", 0, 9), Real("b", 0, 9)])
    rows = list(pd.DataFrame({"b": [1, 2], "a": [3, 4]}).itertuples(index=False))
    assert domain.encode(rows).coordinates.tolist() == [[3, 1], [4, 2]]
    assert domain.reduce(rows[0]) == {"a": 3, "b": 1}


def test_a_series_without_names_is_a_column_or_a_point_in_order():
    assert gd.pdist(pd.Series([0, 1, 4], name="a")).tolist() == [0.25, 1, 0.75]
    assert Domain([Real("a", 0, 9), Real("b", 0, 9)]).reduce(pd.Series([3, 1])) == {"a": 3, "b": 1}
    with pytest.raises(gd.InvalidPointError, match="no column 'a'"):
        Domain([Real("a", 0, 9)]).encode(pd.Series([1, 2], name="b"))


def test_an_iterator_is_not_used_up_by_inference():
    with pytest.raises(TypeError, match="iterator"):
        gd.pdist({"a": a} for a in range(3))


def test_float32_cells_match_their_levels():
    domain = Domain([gd.Ordinal("rate", [0.01, 0.1, 0.5])], strict=False)
    column = np.array([0.5, 0.1, 0.01], dtype=np.float32)
    assert domain.encode({"rate": column}).coordinates.ravel().tolist() == [2, 1, 0]


def test_a_range_too_narrow_for_logarithms_is_refused():
    with pytest.raises(gd.DomainError, match="log=False"):
        gd.Integer("n", 10**15, 10**15 + 10, log=True)


@pytest.mark.parametrize(
    "cells",
    [
        pd.cut([0.5, 1.5, 4.5], range(6)),
        pd.PeriodIndex(["2024-01-01", "2024-01-02", "2024-01-05"], freq="D"),
        [dt.time(8), dt.time(9), dt.time(12)],
    ],
)
def test_bins_periods_and_times_of_day_keep_their_order(cells):
    assert gd.pdist(pd.DataFrame({"a": cells})) == pytest.approx([0.25, 1, 0.75])


def test_cells_with_no_agreed_order_are_refused():
    domain = Domain([Real("a", 0, 9), Real("b", 0, 9)])
    with pytest.raises(TypeError, match="got set"):
        domain.encode({1, 2})
    with pytest.raises(gd.InvalidPointError, match="different indexes"):
        domain.encode({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], index=[1, 0])})


def test_formula_bounds_near_the_float_limit_keep_a_finite_diameter():
    domain = Domain([gd.Integer("n", 1, 2), Real("a", "-n * 8e307", "n * 8e307")])
    assert gd.pdist({"n": [1, 1], "a": [0, 1e307]}, domain) == pytest.approx([0.5])


def test_a_row_of_a_messy_frame_is_the_same_point_in_every_form():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-01", None, "2024-01-05"]),
            "on": [True, None, False],
            "n": pd.array([1, 2, None], "Int64"),
            "tag": pd.array(["a", "a", None], "string"),
        }
    )
    distance = gd.Distance(gd.infer_domain(frame, empty="excluded"), p=1)
    x, y = frame.iloc[0], frame.iloc[1]
    for form in (pd.Series, dict, tuple, pd.Series.to_numpy):
        assert distance(form(x), form(y)) == 3


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_long_columns_of_text_give_exact_numbers(dtype):
    numbers = np.random.default_rng(0).standard_normal(200).tolist()
    domain = Domain([Real("x", -9, 1e17, optional=True)])
    texts = [*map(repr, numbers), "EXC", "", "None", None]
    for extra, value in (("1e1", 10), (" 3 ", 3), ("1970-01-02", 86400)):
        decoded = domain.decode({"x": pd.Series([*texts, extra], dtype=dtype)})["x"]
        np.testing.assert_array_equal(decoded, [*numbers, *[np.nan] * 4, value])
    for bad in ("1_0", "0x10", "1,5", "inf", str(2**53 + 1)):
        (violation,) = domain.check({"x": pd.Series([*texts, bad], dtype=dtype)})
        assert violation.row == len(texts)


def test_a_large_float_among_integers_leaves_the_column_numeric():
    for large in (np.inf, 1e30):
        assert read_columns({"a": [1, 2, large]})["a"].values.tolist() == [1, 2, large]
    assert read_columns({"a": [0.5, 2**53 + 1]})["a"].cell(1) == 2**53 + 1


def test_a_path_in_place_of_a_table_points_to_the_reader():
    with pytest.raises(TypeError, match="read_table"):
        gd.pdist("runs.csv")
