"""Text in a numeric variable: missing words, amounts, dates and durations."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd

ANY = gd.Domain([gd.Real("x", -np.inf, np.inf, optional=True)])
DAY = 86400


def numbers(cells):
    return ANY.encode({"x": cells}).coordinates.ravel()


def stamp(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize("word", ["NA", "N/A", "null", "NULL", "nan", "<NA>", " NA ", "None", ""])
@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("dtype", [object, "str"])
def test_a_missing_word_is_an_empty_cell(word, copies, dtype):
    cells = pd.Series(["1.5", word] * copies, dtype=dtype)
    assert_array_equal(numbers(cells), [1.5, np.nan] * copies)


def test_a_missing_word_is_a_level_only_if_it_is_declared():
    table = {"region": ["EU", "NA"]}
    declared = gd.Domain([gd.Categorical("region", ["EU", "NA"])])
    assert declared.decode(table)["region"].tolist() == ["EU", "NA"]
    other = gd.Domain([gd.Categorical("region", ["EU", "AS"])], strict=False)
    assert other.decode(table)["region"].tolist() == ["EU", None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12%", "7.5 %", "-0.7%", "100%"], [0.12, 0.075, -0.007, 1]),
        (["12,5 %", "3 %"], [0.125, 0.03]),
        (["$1,200", "$5", "-$3.50", "$-2"], [1200, 5, -3.5, -2]),
        (["£1,234,567.50"], [1234567.5]),
        (["1.234,50 €", "2.000 €"], [1234.5, 2000]),
        (["€3.50", "€1,200"], [3.5, 1200]),
        (["1,234.5", "2,500", "7"], [1234.5, 2500, 7]),
        (["\N{MINUS SIGN}2.5", "1\N{NO-BREAK SPACE}000"], [-2.5, 1000]),
        (["2024/01/03", "2024/1/4"], [stamp(2024, 1, 3), stamp(2024, 1, 4)]),
        (["13/02/2024", "01/03/2024"], [stamp(2024, 2, 13), stamp(2024, 3, 1)]),
        (
            ["2/13/2024 1:05 PM", "1/3/2024 12:05 AM"],
            [stamp(2024, 2, 13, 13, 5), stamp(2024, 1, 3, 0, 5)],
        ),
        (["05/05/2024"], [stamp(2024, 5, 5)]),
        (["01.03.2024", "1.4.2024 09:30"], [stamp(2024, 3, 1), stamp(2024, 4, 1, 9, 30)]),
        (
            ["3 Jan 2024", "04-Feb-2024", "March 5, 2024"],
            [stamp(2024, m, m + 2) for m in (1, 2, 3)],
        ),
        (["1970-01-01T01:00:00Z", "1970-01-01 03:00:00 +0200", "1970-01-01 1:00 UTC"], [3600] * 3),
        (
            ["0 days 00:01:02.5", "1 day, 2:00:00", "-1 days +23:59:59", "3 days"],
            [62.5, DAY + 7200, -1, 3 * DAY],
        ),
        (["P1DT0H2M1.5S", "PT3S"], [DAY + 121.5, 3]),
        (["09:30", "00:00:01", "100:00:00"], [34200, 1, 360000]),
    ],
)
def test_formatted_text_is_the_number_that_it_spells(cells, expected):
    assert numbers(cells).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["01/02/2024", "03/02/2024"], "more than one date"),
        (["13/02/2024", "02/13/2024"], "in doubt"),
        (["31/01/24"], "more than one date"),
        (["64,32"], "a list or a number"),
        (["1,234"], "a list or a number"),
        (["128,256,512"], "a list or a number"),
        (["1.234 €"], "either decimal mark"),
        (["2024-02-31"], "must be a number"),
        (["20:40", "70:30"], "in doubt"),
    ],
)
def test_ambiguous_text_is_refused_with_its_cause(cells, reason):
    with pytest.raises(gd.InvalidPointError, match=f"row 0.*{reason}"):
        numbers(cells)


def test_printed_times_keep_every_bit():
    ticks = np.random.default_rng(0).integers(-(10**15), 10**18, 200)
    for times in (pd.to_datetime(ticks), pd.to_timedelta(ticks)):
        assert_array_equal(numbers([str(time) for time in times]), numbers(times))
    spans = pd.to_timedelta(ticks)
    assert_array_equal(numbers([span.isoformat() for span in spans]), numbers(spans))
