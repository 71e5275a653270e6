"""Types, ranges and scales, and what is said about columns that have none."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graphdist as gd
from graphdist.domain import (
    Categorical,
    Domain,
    DomainError,
    Integer,
    InvalidPointError,
    Ordinal,
    Real,
)
from graphdist.inference import InferenceWarning

pytestmark = pytest.mark.filterwarnings("error::graphdist.inference.InferenceWarning")

DAY = 86400
# Typical values have their own tests.
infer_domain = partial(gd.infer_domain, empty="excluded")


def uniform(n, seed=0):
    return np.random.default_rng(seed).random(n)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2, 3], Integer("c", 1, 3)),
        ([0.5, -1, 2], Real("c", -1, 2)),
        ([3.0, np.nan, 5.0], Integer("c", 3, 5, optional=True)),
        (["3", "EXC", " 5 ", ""], Integer("c", 3, 5, optional=True)),
        ([1e20, 2e20], Real("c", 1e20, 2e20)),
        ([1e-5, 1e-3, 1e-1], Real("c", 1e-5, 1e-1, log=True)),
        ([1, 10, 100], Integer("c", 1, 100)),
        (["b", "c", "a"], Categorical("c", ["a", "b", "c"])),
        (["None", "NA", "x"], Categorical("c", ["NA", "None", "x"])),
        (["sqrt", "log2", 0.5], Categorical("c", [0.5, "log2", "sqrt"])),
        (["+", "-", "0"], Categorical("c", ["+", "-", "0"])),
        (["1_0", "2_0"], Categorical("c", ["1_0", "2_0"])),
        ([True, True], Categorical("c", [False, True])),
        (["TRUE", "false", True], Categorical("c", [False, True])),
        ([None, None], Categorical("c", ["unknown"], optional=True)),
        (["1970-01-02", "1970-01-04T01:00:00+01:00"], Real("c", DAY, 3 * DAY, dates=True)),
        (
            ["1970-01-02 00:00:00.5", "EXC", "1970-01-03"],
            Real("c", DAY + 0.5, 2 * DAY, optional=True, dates=True),
        ),
        ([3, 5, "None", "10"], Integer("c", 3, 10, optional=True)),
        (
            [datetime.date(1970, 1, 2), datetime.date(1970, 1, 4)],
            Real("c", DAY, 3 * DAY, dates=True),
        ),
        (pd.to_timedelta([1, 1000, 10**6], unit="s"), Real("c", 1, 10**6)),
        (["12%", "50%", "0"], Real("c", 0, 0.5)),
        (["$1,200.50", "$3", "7"], Real("c", 3, 1200.5)),
        (["02/01/1970", "13/01/1970"], Real("c", DAY, 12 * DAY, dates=True)),
        (["0 days 00:01:02", "1 days 00:00:00"], Real("c", 62, DAY)),
        (["1.5", "NA", "4"], Real("c", 1.5, 4, optional=True)),
        (["true", "NA", "false"], Categorical("c", [False, True], optional=True)),
        (["02134", "10001"], Categorical("c", ["02134", "10001"])),
        (["0", "0.5", "10"], Real("c", 0, 10)),
        (
            ["7", "red", "blue", "12", "green"],
            Categorical("c", ["12", "7", "blue", "green", "red"]),
        ),
        (pd.Categorical([0.3, 0.1 + 0.2, 0.5]), Categorical("c", [0.3, 0.5])),
        (pd.Categorical([0.1, float(np.float32(0.1))]), Categorical("c", [0.1])),
        (pd.Categorical([30, 10, 20]), Categorical("c", [10, 20, 30])),
        (pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True), Ordinal("c", ["S", "M", "L"])),
    ],
)
def test_a_column_gets_its_type(cells, expected):
    table = pd.DataFrame({"c": cells})
    domain = infer_domain(table)
    assert domain == Domain([expected], strict=False)
    assert domain.check(table) == []


@pytest.mark.parametrize("n", [100, 10_000])
@pytest.mark.parametrize(
    ("shape", "log"),
    [
        (lambda u: 10 ** (4 * u - 5), True),
        (lambda u: np.rint(8 * 32**u), True),
        (lambda u: u, False),
        (lambda u: 1e-5 + u / 10, False),
        (lambda u: u * uniform(len(u), seed=1), False),
    ],
)
def test_only_values_spread_evenly_over_decades_get_a_log_scale(shape, log, n):
    assert infer_domain({"c": shape(uniform(n))}).variables[0].log is log


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("idx", [1, 5, 9]),
        ("run_id", ["a7", "b2", "c1"]),
        ("trialId", [7, 3, 5]),
        ("Unnamed: 0", [0, 1, 2]),
        ("", [0, 1, 2]),
        ("trial", [11, 13, 12]),
        ("number", [0, 3, 1, 4]),
        ("Row No.", [40, 3, 17]),
        ("Lfd", list(range(1, 31))),
        ("X", list(range(30))),
        ("HouseNum", list(range(1, 31))),
        ("#", [1, 2, 4]),
        ("rownames", [8, 90, 700]),
        ("Sample #", [5, None, 9, 2]),
        ("Order", list(range(900, 0, -30))),
        ("PID", list(range(526301100, 526301130))),
        ("lot", list(range(526301100, 926301100, 9999991))),
        ("answer", ["12", "40", *(f"about {i} or so" for i in range(30))]),
        ("name", [f"run-{i}" for i in range(30)]),
        ("remark", [f"note {i % 200}" for i in range(300)]),
        ("remark", ["this one ran out of memory", "stopped by hand after two long days"]),
    ],
)
def test_identifiers_and_free_text_are_left_out_by_name(name, cells):
    table = {name: cells, "x": uniform(len(cells))}
    for tables in ([table], [table, table]):
        with pytest.warns(InferenceWarning, match=f"{name!r} is left out.*ignore=") as caught:
            assert infer_domain(*tables).names == ("x",)
        assert caught[0].filename == __file__
    assert infer_domain(table, ignore=[name]).names == ("x",)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("grid", [1, 2, 3], Integer),
        ("index", [1.33, 1.5, 2.42], Real),
        ("year", list(range(1990, 2025)), Integer),
        ("city", [f"city {i % 300}" for i in range(3000)], Categorical),
        ("user_id", [7, 900, 7, 12], Categorical),
        ("ZipCode", [10001, 90210, 60601], Categorical),
        ("MS SubClass", [20, 60, 120, 20], Categorical),
        ("soil_type", [1, 2, 7] * 10, Categorical),
        ("Postleitzahl", [10115, 80331, 50667], Categorical),
        ("age_category", [1, 2, 3] * 10, Integer),
        ("hour", ["00", "09", "23"], Integer),
        ("revenue", list(range(100_000_001, 900_000_000, 25_000_003)), Integer),
        ("lines_of_code", [120, 4000, 900], Integer),
        ("num_class", [2, 10, 5], Integer),
        ("trial", [1, 2, 3, 1, 2, 3], Integer),
        ("number", [1, 50, 20], Integer),
        ("started", list(range(1_700_000_001, 1_700_900_000, 9999)), Integer),
        ("budget", list(range(100_000_000, 900_000_000, 25_000_000)), Integer),
    ],
)
def test_honest_columns_pass_in_silence(name, cells, kind):
    assert type(infer_domain({name: cells}).variables[0]) is kind


def test_a_column_that_may_be_a_sweep_or_a_row_number_is_kept_and_reported():
    with pytest.warns(InferenceWarning, match="'k' counts up by one"):
        assert infer_domain({"k": np.arange(1, 41)}).variables == (Integer("k", 1, 40),)


@pytest.mark.parametrize("names", [("depth", "y"), ("layers", "y"), ("k", "y"), ("y", "Lfd")])
def test_a_count_stays_if_it_is_named_like_a_quantity_or_does_not_come_first(names):
    table = {name: uniform(30) if name == "y" else np.arange(30) for name in names}
    with pytest.warns(InferenceWarning, match="taken as a variable"):
        assert infer_domain(table).names == names


@pytest.mark.parametrize("number", [0, 45292, "45292", 20240101, 1_704_067_200_000])
def test_a_number_in_another_unit_is_not_taken_for_a_date(number):
    dates = {"day": pd.to_datetime(["2024-01-01", "2024-01-11"])}
    domain = Domain.from_dict(infer_domain(dates).to_dict())
    with pytest.raises(InvalidPointError, match="row 1: 'day' holds dates"):
        domain.encode({"day": ["2024-01-02", number]})
    with pytest.raises(DomainError, match="dates"):
        infer_domain(dates, {"day": [number]})


def test_seconds_and_early_dates_are_dates():
    domain = infer_domain({"day": ["2024-01-01", "2024-01-11"]})
    assert gd.pdist({"day": [1_704_067_200, "2024-01-21"]}, domain) == pytest.approx([2])
    assert gd.pdist({"day": ["1970-01-02", "1970-01-07"]}, domain) == pytest.approx([0.5])


@pytest.mark.parametrize("name", [None, "height"])
def test_a_series_that_is_no_row_is_a_column_whatever_its_index(name):
    heights = pd.Series([0.0, 1.0, 4.0], index=["ann", "bo", "cy"], name=name)
    assert len(infer_domain(heights).names) == 1
    assert gd.pdist(heights).tolist() == [0.25, 1, 0.75]
    assert gd.gower(heights)[0].tolist() == [0, 0.25, 1]
    assert gd.cdist(heights[:1], heights).tolist() == [[0, 0.25, 1]]


def test_rows_of_a_frame_stay_rows():
    frame = pd.DataFrame({"a": [0.0, 2.0], "b": [1.0, 5.0]})
    assert gd.cdist(frame.iloc[0], frame.iloc[1], p=1).tolist() == [[2]]
    assert gd.cdist(frame.iloc[0], frame, p=1).tolist() == [[0, 2]]


def test_an_override_keeps_a_column_that_would_be_left_out():
    assert infer_domain({"idx": [1, 5, 9]}, overrides=[Integer("idx", 0, 9)]).names == ("idx",)
    assert infer_domain({"idx": [1, 5, 9]}, columns="idx").names == ("idx",)


@pytest.mark.parametrize(
    "cells",
    [
        [0.3, 0.1 + 0.2],
        [-1e9 - 0.25, np.nextafter(-1e9 - 0.25, 0)],
        [0.1, float(np.float32(0.1))],
        np.float32([0.7, np.nextafter(np.float32(0.7), np.float32(1))]),
    ],
)
def test_rounding_noise_is_no_range(cells):
    assert gd.pdist({"c": cells})[0] < 2e-7


@pytest.mark.parametrize("cells", [[48.858001, 48.858002], [1.7e9 + 0.25, 1.7e9 + 0.5]])
def test_a_narrow_range_is_still_a_range(cells):
    assert gd.pdist({"c": cells}).tolist() == [1]


def test_na_among_numbers_is_empty_among_the_words_too():
    countries = {"country": ["NA", "ZA", "BW"]}
    assert "NA" in infer_domain(countries | {"area": [8, 12, 6]}).variables[0].levels
    assert infer_domain(countries | {"area": [8, "NA", 6]}).variables[0].levels == ("BW", "ZA")


@pytest.mark.parametrize("other", ["Learning Rate", "learning_rtae"])
def test_a_key_in_two_spellings_is_refused(other):
    rows = [{"learning_rate": 0.1}, {"learning_rate": 0.2}, {other: 0.3}]
    for tables in ([rows], [rows[2:], rows[:2]], [[{"opt": row} for row in rows]]):
        with pytest.raises(DomainError, match=other):
            infer_domain(*tables)


def test_keys_that_differ_on_purpose_are_kept():
    rows = [{"C": 1, "beta1": 0.9}, {"C": 2, "beta1": 0.8}, {"c": 3, "beta2": 0.9}]
    assert infer_domain(rows).names == ("C", "beta1", "c", "beta2")


def ordered(*levels):
    return pd.DataFrame({"g": pd.Categorical(levels, levels, ordered=True)})


def test_orders_of_levels_merge_whichever_table_comes_first():
    tables = ordered("mid", "high"), ordered("low", "mid"), {"g": ["high"]}
    expected = (Ordinal("g", ["low", "mid", "high"]),)
    assert infer_domain(*tables).variables == infer_domain(*tables[::-1]).variables == expected


@pytest.mark.parametrize("other", [ordered("b", "a"), ordered("a", "c"), {"g": ["c"]}])
def test_orders_that_do_not_make_one_are_refused(other):
    with pytest.raises(DomainError, match=r"'g' .*order"):
        infer_domain(ordered("a", "b"), other)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.5, 2.5, "oops"], "row 2 is 'oops'"),
        (["1", "2", "3", "4O"], "row 3 is '4O'"),
        ([1, 2, "?", 1, 2, "?"], r"row 2 is '\?' \(and 1 more\)"),
        ([1, 2, "#DIV/0!", "#DIV/0!"], "row 2 is '#DIV/0!'"),
        (["auto", 1, 2, 3, 4, "auto", "atuo"], "row 6 is 'atuo'"),
        (["3", "2024-01-05", "4"], "mixes numbers with dates: row 1"),
        (["$3", "$4", "£5"], "row 2 is '£5'"),
        (["30%", "5", "45%"], "mixes percentages with numbers: row 1"),
        (["2024-01-05", "2024-01-06", "2024-02-31"], "holds dates, but row 2"),
        ([1.5, np.inf], "row 1 is inf"),
        ([2**53 + 1, 2**53 + 3], "too large to be held exactly"),
        (["01/02/2024", "03/02/2024"], "more than one date"),
        (["3", "1,5", "2,25"], "row 1 is '1,5'"),
    ],
)
def test_a_variable_that_cannot_be_read_is_refused_by_name(cells, message):
    with pytest.raises(DomainError, match=f"'c' .*{message}.*ignore="):
        infer_domain({"c": cells})


def test_all_unreadable_columns_are_reported_at_once():
    table = {f"c{i}": [1, 2, "x"] for i in range(30)}
    with pytest.raises(DomainError) as caught:
        infer_domain(table)
    assert all(repr(name) in str(caught.value) for name in table)
    assert (caught.value.column, caught.value.row, caught.value.value) == ("c0", 2, "x")


def test_every_form_of_table_gives_one_domain():
    columns = {"m": ["a", "b", "b"], "k": [None, 2, 4], "on": [True, False, True]}
    columns["took"] = [datetime.timedelta(seconds=s) for s in (1, 2, 5)]
    expected = (
        Categorical("m", ["a", "b"]),
        Integer("k", 2, 4, when="m == 'b'"),
        Categorical("on", [False, True]),
        Real("took", 1, 5),
    )
    rows = pa.table(columns).to_pylist()
    for table in (columns, rows, pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        assert infer_domain(table).variables == expected


def test_arrow_keeps_categories_and_their_order():
    frame = ordered("S", "M", "L").assign(code=pd.Categorical([30, 10, 20]))
    expected = Ordinal("g", ["S", "M", "L"]), Categorical("code", [10, 20, 30])
    assert infer_domain(pa.table(frame)).variables == expected


def test_tables_are_read_as_one():
    first = [{"m": "a"}]
    second = pd.DataFrame({"k": [2, 4], "m": ["b", "b"]})
    expected = Categorical("m", ["a", "b"]), Integer("k", 2, 4, when="m == 'b'")
    assert infer_domain(first, second).variables == expected


def test_tables_may_spell_a_level_differently():
    (variable,) = infer_domain({"c": [1, 1]}, {"c": ["1", "x"]}).variables
    assert variable.levels == ("1", "x")


def test_tables_with_different_columns_are_refused():
    tables = {"a": [1], "y": [2]}, {"a": [3]}
    with pytest.raises(InvalidPointError, match=r"table 2 lacks \['y'\]"):
        infer_domain(*tables)
    assert infer_domain(*tables, ignore="y").names == ("a",)


def test_arrays_get_names_and_keep_all_their_columns():
    array = np.array([[1, 0.5], [2, 1.5]])
    assert infer_domain(array).variables == (Integer("x0", 1, 2), Real("x1", 0.5, 1.5))
    with pytest.raises(DomainError, match="match by position"):
        infer_domain(array, ignore=["x0"])


def test_points_give_their_own_domain():
    domain = Domain([Real("a", 0, 10)])
    points = domain.encode({"a": [1, 2]})
    assert infer_domain({"a": [3]}, points) is domain
    with pytest.raises(DomainError, match="different domains"):
        infer_domain(points, Domain([Real("a", 0, 5)]).encode({"a": [1]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["acuracy"]}, "Did you mean 'accuracy'"),
        ({"overrides": [Real("rat", 0, 1)]}, "Did you mean 'rate'"),
        ({"overrides": {"rate": Real("rate", 0, 1)}}, "must be a list of"),
        ({"overrides": [Real("rate", 0, 1)] * 2}, "twice"),
        ({"overrides": [Real("rate", 0, 1)], "ignore": ["rate"]}, "both"),
        ({"ignore": ["rate", "accuracy"]}, "no column to use"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(DomainError, match=message):
        infer_domain({"rate": [0.1, 0.2], "accuracy": [0.5, 0.7]}, **options)


def test_an_inferred_domain_survives_its_file(tmp_path):
    domain = infer_domain({"m": [1, "1", True, "x"], "k": [None, None, 0.5, None]})
    domain.save(tmp_path / "domain.json")
    assert Domain.load(tmp_path / "domain.json") == domain
    assert domain.variables[1].when == "m == True"


@pytest.mark.parametrize("form", [pd.DataFrame, dict])
def test_an_ordered_category_keeps_its_order_in_a_dict_of_columns_too(form):
    sizes = pd.Categorical(["small", "large"], ["small", "medium", "large"], ordered=True)
    domain = infer_domain(form({"a": sizes, "b": pd.Series(sizes)}))
    assert domain.variables == tuple(Ordinal(name, ["small", "medium", "large"]) for name in "ab")
