"""What the models make of y: labels, penalties for crashes, and a target that is still in X."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from example_models import REGRESSORS
from sklearn.base import clone

import graphdist as gd
from graphdist.models import (
    MADS,
    IDWRegressor,
    KNeighborsClassifier,
    PerSubproblem,
)
from graphdist.models._penalties import penalty_rows

NEAREST = KNeighborsClassifier(n_neighbors=1)
THREE = {"x": [0.0, 0.1, 5.0, 5.1, 9.0, 9.1]}


@pytest.mark.parametrize(
    "model", [NEAREST, PerSubproblem(NEAREST), clone(NEAREST).set_params(tune=MADS(9))], ids=repr
)
@pytest.mark.parametrize(
    "labels",
    [
        [True, 1, "1"],
        [3.1, "3.1", "3.10"],
        ["3.1", "3.10", "NA"],
        [2**60, 2**60 + 1, 2**60 + 2],
        [(8,), (8, 8), (9,)],
    ],
    ids=repr,
)
@pytest.mark.parametrize("container", [list, lambda y: pd.Series(y, dtype=object)])
def test_labels_that_differ_stay_different(model, labels, container):
    y = [label for label in labels for _ in range(2)]
    fitted = clone(model).fit(THREE, container(y))
    assert list(map(repr, fitted.classes_.tolist())) == list(map(repr, labels))
    assert list(map(repr, fitted.predict(THREE).tolist())) == list(map(repr, y))
    assert fitted.score(THREE, y) == 1
    assert fitted.score(THREE, y[2:4] + y[:2] + y[4:]) == pytest.approx(1 / 3)


def test_fractions_are_labels_only_if_typed_as_categories():
    y = [0.5, 0.5, 2.5, 2.5, 1.5, 1.5]
    categories = pd.Categorical(y, [2.5, 1.5, 0.5, 7.5])
    for typed in (categories, pd.Series(categories), pa.array(y).dictionary_encode()):
        fitted = clone(NEAREST).fit(THREE, typed)
        assert (fitted.classes_.tolist(), fitted.predict(THREE).tolist()) == ([0.5, 1.5, 2.5], y)
    with pytest.raises(ValueError, match="continuous"):
        clone(NEAREST).fit(THREE, y)


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pl.Series, pa.array])
def test_every_container_gives_the_same_targets(container):
    words, numbers = list("ppqqrr"), [1.5, 2.0, 3.0, 4.0, 5.0, 7.0]
    assert clone(NEAREST).fit(THREE, container(words)).predict(THREE).tolist() == words
    for y in (numbers, list(map(str, numbers))):
        assert IDWRegressor().fit(THREE, container(y)).predict(THREE).tolist() == numbers


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (dict(enumerate(range(6))), "in order"),
        (set(range(6)), "in order"),
        ("abcdef", "in order"),
        ([f"2024-05-1{day}" for day in range(6)], "seconds"),
    ],
)
def test_what_is_no_column_of_numbers_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        IDWRegressor().fit(THREE, y)


def test_a_stray_word_is_blamed_and_is_no_reason_to_classify():
    with pytest.raises(ValueError, match="Drop such rows") as refusal:
        IDWRegressor().fit(THREE, [1, 2, 3, "crashed", 5, 6])
    assert (refusal.value.row, refusal.value.value) == (3, "crashed")
    with pytest.raises(ValueError, match="classifier"):
        IDWRegressor().fit(THREE, list("ppqqrr"))


@pytest.mark.parametrize("model", [*REGRESSORS, IDWRegressor(tune=MADS(9))], ids=repr)
def test_a_penalty_is_refused_with_its_row(model):
    X = np.random.default_rng(0).random((30, 2))
    y = X.sum(axis=1)
    y[[7, 20]] = 2**31 - 1
    with pytest.raises(ValueError, match="in 2 of 30 rows; the first is row 7") as refusal:
        clone(model).fit(X, y)
    assert (refusal.value.row, refusal.value.value) == (7, 2**31 - 1)


@pytest.mark.parametrize("crashes", [1, 5, 35])
@pytest.mark.parametrize(
    ("scores", "penalties"),
    [
        *(((0.7, 1), [code]) for code in (999, 9999, 1e10, 1e30, -1e9, sys.float_info.max, 54321)),
        ((0, 100), [-999]),
        ((0, 100), [9999]),
        ((1, 30), [999]),
        ((1e6, 1e8), [2**31 - 1]),
        ((-5e5, 4e6), [2**31 - 1]),
        ((0, 1), [1e10, -1e9, 1e30]),
    ],
)
def test_penalties_are_found(scores, penalties, crashes):
    y = np.random.default_rng(0).uniform(*scores, 50)
    y[:crashes] = np.resize(penalties, crashes)
    assert np.array_equal(penalty_rows(y), np.arange(50) < crashes)


def test_penalties_added_to_scores_or_among_decades_and_diverged_runs_are_found():
    losses = np.geomspace(1e-6, 100, 40)
    assert penalty_rows(np.r_[losses, 1e10]).sum() == 1
    assert penalty_rows(np.r_[losses, 1e6 + losses]).sum() == 40
    assert penalty_rows(np.r_[np.linspace(0.2, 2, 40), 3e7, 8e11, 2e15, 6e21, 4e33]).sum() == 5


def test_a_penalty_is_found_beyond_a_round_timeout():
    seconds = np.minimum(np.geomspace(1, 9000, 40), 5000)
    assert np.flatnonzero(penalty_rows(np.r_[seconds, 999_999])).tolist() == [40]


HONEST = {
    "rounded zeros": lambda rng, n: rng.choice([0, 0, 0, 1, 2], n) + rng.normal(0, 1e-16, n),
    "residuals": lambda rng, n: np.where(rng.random(n) < 0.85, 1e-9, 1) * rng.uniform(1, 5, n),
    "error rates": lambda rng, n: np.where(rng.random(n) < 0.5, rng.uniform(0, 1e-3, n), 1),
    "prices": lambda rng, n: np.round(rng.lognormal(11, 1.5, n), -3),
    "counts": lambda rng, n: rng.negative_binomial(0.2, 0.002, n),
    "claims": lambda rng, n: rng.lognormal(7, 2, n) * (rng.random(n) < 0.1),
    "losses": lambda rng, n: 10 ** rng.uniform(-9, 6, n),
    "wealth": lambda rng, n: rng.pareto(1.2, n),
    "returns": lambda rng, n: rng.standard_t(1.5, n),
    "timeouts": lambda rng, n: np.minimum(rng.lognormal(5, 2.5, n), 5000),
    "regimes": lambda rng, n: rng.uniform(1, 2, n) * 1e6 ** (np.arange(n) % 2),
    "steps": lambda rng, n: 1000.0 * (np.arange(n) % 2),
    "powers": lambda rng, n: 10.0 ** rng.integers(0, 9, n),
}


@pytest.mark.parametrize("rows", [25, 400])
@pytest.mark.parametrize("kind", HONEST)
def test_honest_tails_are_no_penalties(kind, rows):
    rng = np.random.default_rng(0)
    assert not any(penalty_rows(HONEST[kind](rng, rows) * 1.0).any() for _ in range(50))


def test_no_public_table_has_a_penalty(data):
    for path in (data / "tables/numbers").iterdir():
        for _, column in pd.read_parquet(path).select_dtypes("number").items():
            assert not penalty_rows(column.dropna().to_numpy(float)).any()


def trials():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.random(40) for name in ("rate", "depth", "error")})
    return table.assign(verdict=rng.choice(["keep", "drop", "retry"], 40))


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
@pytest.mark.parametrize(
    "target",
    [
        lambda table: table["error"],
        lambda table: table["error"].tolist(),
        lambda table: table["error"].to_numpy(np.float32),
        lambda table: -np.log(table["error"]),
    ],
)
def test_a_target_left_in_the_table_is_refused(model, target):
    table = trials()
    with pytest.raises(gd.DomainError, match=r"ignore=\['error'\]") as refusal:
        clone(model).fit(table, target(table))
    assert refusal.value.column == "error"
    fitted = clone(model).set_params(ignore="error").fit(table, target(table))
    assert "error" not in fitted.metric_.domain


@pytest.mark.parametrize(
    ("column", "target"),
    [
        ("verdict", lambda table: table["verdict"].tolist()),
        ("verdict", lambda table: table["verdict"] == "keep"),
        ("verdict", lambda table: pd.factorize(table["verdict"])[0]),
        ("error", lambda table: table["error"] < 0.3),
    ],
)
def test_so_is_one_of_labels(column, target):
    with pytest.raises(gd.DomainError, match=f"'{column}' of X"):
        KNeighborsClassifier().fit(trials(), target(trials()))


def test_so_is_one_in_a_domain_that_was_inferred_beforehand():
    table = trials()
    with pytest.raises(gd.DomainError, match="Leave it out of the domain"):
        IDWRegressor(gd.infer_domain(table)).fit(table, table["error"])


def test_an_array_that_holds_its_target_is_fitted_with_a_warning():
    array = trials().to_numpy()[:, :3].astype(float)
    with pytest.warns(gd.InferenceWarning, match="'x2' of X equals y"):
        assert IDWRegressor().fit(array, array[:, 2]).n_features_in_ == 3


def test_a_variable_may_equal_the_target_where_that_is_meant():
    table = trials()
    rate = table["rate"]
    declared = gd.Domain([gd.Real("rate", 0, 1), gd.Real("depth", 0, 1)])
    for model, X, y in [
        (IDWRegressor(), {"rate": rate}, rate),
        (IDWRegressor(declared), table, rate),
        (IDWRegressor(columns=["rate", "d*"]), table, rate),
        (IDWRegressor(), table, rate + np.random.default_rng(0).normal(0, 0.05, 40)),
    ]:
        assert "rate" in model.fit(X, y).metric_.domain
