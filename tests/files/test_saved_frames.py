"""A frame that pandas, polars or Arrow saved reads back as the points that it was in memory."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import graphdist as gd

MOMENTS = pd.to_datetime(
    ["2024-03-30 23:00", "2024-03-31 12:00:00.25", None, "2024-07-01"], format="ISO8601"
)
GRADES = ["poor", "fair", "good", "top"]
COLUMNS = {
    "duration": pd.to_timedelta([1.5, 90_000, None, -2.25], unit="s"),
    "time of day": [dt.time(9, 30), dt.time(0, 0, 1), None, dt.time(23, 59, 58)],
    "date": [dt.date(2024, 1, 2), dt.date(1999, 12, 31), None, dt.date(2024, 2, 1)],
    "moment": MOMENTS,
    "zone": MOMENTS.tz_localize("Europe/Paris"),
    "boolean": pd.array([True, False, None, True], "boolean"),
    "large": pd.array([2**62, 2**62 + 1, None, 2**62], "Int64"),
    "code": ["007", "120", None, "007"],
    "order": pd.Categorical(["top", "poor", None, "fair"], GRADES, ordered=True),
    "numbered": pd.Categorical([10, 20, None, 90]),
    "ranked": pd.Categorical([10, 20, None, 90], ordered=True),
    "list": [[64, 32], [8], None, [16, 32]],
    "dict": [{"a": 1.5, "b": "x"}, {"a": 2.5, "b": "y"}, None, {"a": 0.5, "b": "x"}],
}


def as_polars(frame):
    if "order" in frame:
        return pl.from_pandas(frame).with_columns(pl.col("order").cast(pl.Enum(GRADES)))
    return pl.from_pandas(frame)


CATEGORIES = {"order", "numbered", "ranked"}
NESTED = {"list", "dict"}
# Each way to save a frame, and the columns that it cannot hold.
WRITERS = {
    "pandas.csv": (lambda t, p: t.to_csv(p), CATEGORIES),
    "pandas.tsv": (lambda t, p: t.to_csv(p, sep="\t", index=False), CATEGORIES),
    "pandas.xlsx": (
        lambda t, p: t.to_excel(p, index=False),
        {*CATEGORIES, "zone", "large", "duration"},
    ),
    "pandas.parquet": (lambda t, p: t.to_parquet(p), set()),
    "pandas.jsonl": (
        lambda t, p: t.to_json(p, orient="records", lines=True, date_format="iso"),
        CATEGORIES,
    ),
    "polars.csv": (lambda t, p: as_polars(t).write_csv(p), {*CATEGORIES, *NESTED, "duration"}),
    "polars.parquet": (lambda t, p: as_polars(t).write_parquet(p), {"numbered", "ranked"}),
    "polars.jsonl": (lambda t, p: as_polars(t).write_ndjson(p), CATEGORIES),
    "arrow.csv": (
        lambda t, p: pyarrow.csv.write_csv(pa.table(t), p),
        {*CATEGORIES, *NESTED, "duration"},
    ),
    "arrow.parquet": (lambda t, p: pyarrow.parquet.write_table(pa.table(t), p), set()),
}
GRID = [
    (writer, name) for writer, (_, lost) in WRITERS.items() for name in COLUMNS if name not in lost
]


@pytest.mark.parametrize(("writer", "name"), GRID)
def test_a_saved_column_gives_the_same_points(tmp_path, writer, name):
    frame = pd.DataFrame({"x": [0.5, 0.25, 1.0, 0.75], name: COLUMNS[name]})
    frame = pd.concat([frame] * 3, ignore_index=True)
    write, _ = WRITERS[writer]
    write(frame, tmp_path / writer)
    if (writer, name) == ("pandas.jsonl", "large") and "e+18" in (tmp_path / writer).read_text():
        pytest.skip("this pandas writes nullable integers as floats of ten digits")

    # No float tells the large integers apart, so only levels can.
    overrides = [gd.Categorical(name, [2**62, 2**62 + 1])] if name == "large" else []
    domain = gd.infer_domain(frame, overrides=overrides)
    table = gd.read_table(tmp_path / writer)
    inferred = gd.infer_domain(table, overrides=overrides)
    np.testing.assert_allclose(gd.pdist(table, inferred), gd.pdist(frame, domain))
    points = domain.encode(gd.read_table(tmp_path / writer, domain))
    np.testing.assert_array_equal(points.coordinates, domain.encode(frame).coordinates)
