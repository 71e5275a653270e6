"""`read_table` beside pandas' readers."""

import numpy as np
import pandas as pd
import pytest

from graphdist.files import read_table

# Name -> (rows, how pandas writes it, how pandas reads it).
FILES = {
    "plain.csv": (500_000, lambda t, p: t.to_csv(p, index=False), pd.read_csv),
    "decimal-commas.csv": (
        500_000,
        lambda t, p: t.to_csv(p, index=False, sep=";", decimal=","),
        lambda p: pd.read_csv(p, sep=";", decimal=","),
    ),
    "runs.jsonl": (
        200_000,
        lambda t, p: t.to_json(p, orient="records", lines=True),
        lambda p: pd.read_json(p, lines=True),
    ),
    "runs.parquet": (500_000, lambda t, p: t.to_parquet(p), pd.read_parquet),
    "runs.xlsx": (
        10_000,
        lambda t, p: t.to_excel(p, index=False),
        lambda p: pd.read_excel(p, engine="calamine"),
    ),
}


def runs(n):
    rng = np.random.default_rng(0)
    reals = {f"x{i}": np.where(rng.random(n) < 0.3, np.nan, rng.random(n)) for i in range(6)}
    integers = {f"i{i}": rng.integers(0, 100, n) for i in range(3)}
    levels = {f"c{i}": rng.choice(["adam", "sgd", "rmsprop"], n) for i in range(3)}
    return pd.DataFrame(reals | integers | levels)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("contender", ["graphdist", "pandas"])
def test_read(race, tmp_path_factory, name, contender):
    rows, write, read = FILES[name]
    path = tmp_path_factory.getbasetemp() / name
    if not path.exists():
        write(runs(rows), path)
    read = read_table if contender == "graphdist" else read
    table = race(f"read {name}, {rows:,} x 12", contender, lambda: read(path))
    assert table.shape == (rows, 12)
