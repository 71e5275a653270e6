"""Encoding a table, validation included, in each of its forms."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from example_domains import paper_domain
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder

from graphdist.domain import Categorical, Domain, Real

DOMAIN = paper_domain()
CATEGORIES = ["o", "a"]

FORMS = {
    "pandas": lambda frame: frame,
    "pandas, object": lambda frame: frame.astype(dict.fromkeys(CATEGORIES, object)),
    "pandas, category": lambda frame: frame.astype(dict.fromkeys(CATEGORIES, "category")),
    "polars": lambda frame: pl.from_pandas(frame),
    "Arrow": lambda frame: pa.Table.from_pandas(frame),
    "dict of columns": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "object array": lambda frame: frame.to_numpy(dtype=object),
    "list of dicts": lambda frame: frame.to_dict("records"),
}


@cache
def sampled(rows):
    return pd.DataFrame(DOMAIN.decode(DOMAIN.sample(rows, seed=0)))


@pytest.mark.parametrize("contender", ["graphdist", "ColumnTransformer"])
@pytest.mark.parametrize(
    ("form", "rows"),
    [
        *((form, 1_000_000) for form in list(FORMS)[:4]),
        *((form, 100_000) for form in list(FORMS)[4:]),
        ("pandas", 1),
        ("list of dicts", 10),
        ("list of dicts", 1),
    ],
)
def test_encode(race, contender, form, rows):
    job = f"encode {rows:,} x 15, {form}"
    table = FORMS[form](sampled(rows))
    if contender == "graphdist":
        assert len(race(job, contender, lambda: DOMAIN.encode(table))) == rows
        return

    def accepted():
        """The peer takes frames alone, so it pays for making one where a user would."""
        if form == "Arrow":
            return table.to_pandas()
        if form.startswith(("pandas", "polars")):
            return table
        return pd.DataFrame(table, columns=DOMAIN.names)

    numbers = [name for name in DOMAIN.names if name not in CATEGORIES]
    steps = [("levels", OrdinalEncoder(), CATEGORIES), ("numbers", MinMaxScaler(), numbers)]
    peer = ColumnTransformer(steps).fit(sampled(1000))  # Fitting is not timed.
    assert len(race(job, contender, lambda: peer.transform(accepted()))) == rows


@pytest.mark.parametrize("contender", ["graphdist", "DictVectorizer"])
def test_encode_dicts_one_by_one(race, contender):
    """Each point is new to the domain, which would otherwise remember its formulas' results."""
    records = [DOMAIN.reduce(point) for point in DOMAIN.sample(1000, seed=0)]
    peer = DictVectorizer(sparse=False).fit(records)

    def one_by_one():
        encode = DOMAIN.replace().encode if contender == "graphdist" else peer.transform
        return [encode(record) for record in records]

    assert len(race("encode 1,000 dicts x 15, one by one", contender, one_by_one)) == 1000


@pytest.mark.parametrize("contender", ["graphdist", "DictVectorizer"])
def test_encode_sparse_dicts(race, contender):
    domain = Domain(
        [
            Categorical("model", [f"m{i}" for i in range(157)]),
            *(Real(f"x{i}", 0, 1, when=f"model == 'm{i // 5}'") for i in range(785)),
        ]
    )
    random = np.random.default_rng(0)
    records = [
        {"model": f"m{model}"} | {f"x{5 * model + i}": random.random() for i in range(5)}
        for model in random.integers(157, size=10_000).tolist()
    ]
    peer = DictVectorizer(sparse=False).fit(records)
    call = domain.encode if contender == "graphdist" else peer.transform
    assert len(race("encode 10,000 sparse dicts x 786", contender, lambda: call(records))) == 10_000
