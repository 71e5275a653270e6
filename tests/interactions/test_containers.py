"""One table gives one model, whatever holds it."""

from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from graphdist.interactions import Hierarchy, InteractionRegressor, hmfa, interaction_path

FRAME = pd.DataFrame(np.random.default_rng(0).integers(-9, 9, (60, 4)), columns=list("abcd"))
Y = (FRAME.a * FRAME.d).to_numpy(float)
TREES = [Hierarchy.from_labels([["x", "x"]], names=list(names)) for names in ("ab", "cd")]


def named_tuples(frame):
    row = namedtuple("row", frame.columns)
    return [row(*cells) for cells in frame.itertuples(index=False)]


CONTAINERS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "text": lambda frame: frame.astype(object).fillna("NA").astype(str),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "columns": lambda frame: frame.to_dict("list"),
    "dicts": lambda frame: frame.to_dict("records"),
    "named tuples": named_tuples,
    "structured": lambda frame: frame.to_records(index=False),
}


@pytest.fixture(params=CONTAINERS)
def hold(request):
    return CONTAINERS[request.param]


def test_columns_match_by_name(hold):
    model = InteractionRegressor(*TREES).fit(hold(FRAME[list("dbca")]), Y)
    assert [(pair.variables_g, pair.variables_m) for pair in model.interactions_] == [
        (("a",), ("d",))
    ]
    assert model.feature_names_in_.tolist() == list("dbca")
    assert_allclose(model.predict(hold(FRAME[list("cadb")])), Y, atol=1e-9)
    pair = hold(FRAME[list("ba")]), hold(FRAME[list("dc")])
    assert_allclose(InteractionRegressor(*TREES).fit(pair, Y).predict(pair), Y, atol=1e-9)


def test_an_empty_cell_is_refused_where_it_is(hold):
    gappy = FRAME.astype(float)
    gappy.loc[7, "c"] = np.nan
    with pytest.raises(ValueError, match="first in row 7, column 'c'"):
        InteractionRegressor(*TREES).fit(hold(gappy), Y)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: InteractionRegressor(*TREES).fit(X, Y),
        lambda X: InteractionRegressor(*TREES).fit(list(X), Y),
        lambda X: InteractionRegressor(*TREES).fit((X[:, :2], X[:, 2:]), Y),
        lambda X: InteractionRegressor(*TREES).fit(FRAME, X[:, 2]),
        lambda X: InteractionRegressor(*TREES).fit(FRAME, Y).predict(X),
        lambda X: Hierarchy.from_data(X),
        lambda X: hmfa(X[:, 2:], TREES[1]),
        lambda X: interaction_path(X, FRAME, Y),
        lambda X: interaction_path(FRAME, FRAME, X[:, 2]),
        lambda X: interaction_path(FRAME, FRAME, Y, covariates=X),
    ],
)
def test_the_number_under_a_mask_is_never_used(call):
    masked = np.ma.array(FRAME.to_numpy())
    masked[7, 2] = np.ma.masked
    with pytest.raises(ValueError, match="NaN"):
        call(masked)


@pytest.mark.parametrize("column", [pl.Series, pa.array, list, pd.Series, np.ma.array])
def test_a_response_from_any_library(column):
    model = InteractionRegressor(*TREES).fit(FRAME, column(Y))
    assert_allclose(model.predict(FRAME), Y, atol=1e-9)


@pytest.mark.parametrize("name", sorted(set(CONTAINERS) - {"text", "columns"}))
def test_a_taxonomy_in_any_container(name):
    taxonomy = pd.DataFrame({"phylum": ["p", "p", "p", "q"], "clade": [1, None, None, 2]})
    tree = Hierarchy.from_taxonomy(CONTAINERS[name](taxonomy))
    assert tree.ranks[1:3] == ("phylum", "clade")
    assert tree.groups(2) == {"1": ("x0",), "p (other)": ("x1", "x2"), "2": ("x3",)}


def test_a_masked_label_is_missing():
    labels = np.ma.array([["p", "p", "q"], ["r", "s", "s"]], mask=[[0, 0, 0], [0, 1, 1]])
    assert list(Hierarchy.from_labels(labels).groups(2)) == ["r", "p (other)", "q (other)"]
