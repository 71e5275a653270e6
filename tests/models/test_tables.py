"""What every model makes of its X: each container, chosen columns, gaps and structured cells."""

from collections import namedtuple
from dataclasses import make_dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from example_models import REGRESSORS
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score

import graphdist as gd
from graphdist.models import (
    MADS,
    Covariance,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    PerSubproblem,
)

every_regressor = pytest.mark.parametrize("model", REGRESSORS, ids=repr)
every_model = pytest.mark.parametrize(
    "model",
    [*REGRESSORS, KNeighborsClassifier(), GaussianProcessClassifier(), IDWRegressor(tune=MADS(30))],
    ids=repr,
)


def bakes(rows=60, seed=0):
    """Return a table of settings, and a whole-numbered grade that classifiers take too."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.random(rows) for name in ("heat", "time", "salt")})
    return table, np.round(3 * table["heat"] + 3 * table["time"]).to_numpy()


def with_metric(model, metric):
    prefix = "estimator__" if isinstance(model, PerSubproblem) else ""
    return clone(model).set_params(**{f"{prefix}metric": metric})


@every_model
def test_every_container_gives_one_answer(model):
    table, y = bakes()
    table.loc[::4, "salt"] = np.nan
    backwards = table.iloc[:, ::-1]
    bake = namedtuple("bake", backwards.columns)
    record = make_dataclass("record", backwards.columns)
    forms = [
        backwards,
        pl.from_pandas(table),
        pa.table(table),
        table.to_dict("list"),
        table.to_dict("records"),
        backwards.to_records(index=False),
        [bake(*row) for row in backwards.to_numpy()],
        [record(*row) for row in backwards.to_numpy()],
        table.to_numpy().tolist(),
        np.ma.array(table.fillna(0.9).to_numpy(), mask=table.isna().to_numpy()),
    ]
    fitted = clone(model).fit(table, y)
    expected = fitted.predict(table)
    for form in forms:
        assert np.array_equal(fitted.predict(form), expected)
    for form in forms[1:5] + forms[-2:]:
        assert clone(model).fit(form, y).predict(form) == pytest.approx(expected)


@every_model
def test_a_model_refuses_what_its_domain_does(model):
    table, y = bakes()
    fitted = with_metric(model, gd.Domain([gd.Real(name, 0, 1) for name in table])).fit(table, y)
    with pytest.raises(gd.InvalidPointError) as refusal:
        fitted.predict({"heat": [0.5, 7], "time": [0, 0], "salt": [0, 0]})
    assert (refusal.value.row, refusal.value.column) == (1, "heat")


@every_model
def test_a_key_in_another_case_is_not_a_gap(model):
    with pytest.raises(gd.InvalidPointError, match="'salt'"):
        clone(model).fit(*bakes()).predict([{"heat": 0.5, "time": 0.5, "SALT": 0.5}])


@every_model
@pytest.mark.parametrize("choice", [{"columns": ["heat", "t*"]}, {"ignore": "sa*"}])
def test_columns_are_chosen_by_pattern(model, choice):
    table, y = bakes()
    fitted = clone(clone(model).set_params(**choice)).fit(table, y)
    assert fitted.metric_.domain.names == ("heat", "time")
    assert fitted.feature_names_in_.tolist() == ["heat", "time", "salt"]
    expected = clone(model).fit(table[["heat", "time"]], y).predict(table)
    for queries in (table, table[["time", "heat"]], table.to_numpy()):
        assert np.array_equal(fitted.predict(queries), expected)


def test_options_for_inference_cannot_go_with_a_metric():
    table, y = bakes()
    with pytest.raises(TypeError, match="cannot go with a metric"):
        IDWRegressor(gd.infer_domain(table), ignore="salt").fit(table, y)


def test_a_search_and_the_models_of_subproblems_keep_the_choice_of_columns():
    table, y = bakes()
    found = MADS(20).search(IDWRegressor(ignore="salt"), table, y).estimator
    outer = PerSubproblem(IDWRegressor(ignore="salt")).fit(table, y)
    for model in (found, clone(found).fit(table, y), *outer.estimators_):
        assert model.metric_.domain.names == ("heat", "time")


@pytest.mark.parametrize("convert", [pd.DataFrame, lambda X: gd.infer_domain(X).encode(X)])
def test_a_dict_of_columns_is_cross_validated_in_one_line(convert):
    table, y = bakes()
    assert cross_val_score(IDWRegressor(), convert(table.to_dict("list")), y, cv=2).min() > 0.5


@pytest.mark.parametrize("model", [KNeighborsRegressor(n_neighbors=1), IDWRegressor(power=400)])
@pytest.mark.parametrize(
    ("seen", "far"), [(np.arange(12.0), [-40, 60]), (np.geomspace(1e-6, 1e5, 12), [0, 1e20])]
)
def test_a_far_query_is_nearest_to_its_own_end(model, seen, far):
    fitted = clone(model).fit({"dose": seen}, np.arange(12.0))
    assert fitted.predict({"dose": far}) == pytest.approx([0, 11], abs=0.01)


@pytest.mark.parametrize("bend", [0, 5, -5])
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("options", [{}, {"optional": True}, {"unknown": 2}, {"log": True}])
def test_far_values_keep_their_order_in_a_covariance(options, p, bend):
    domain = gd.Domain([gd.Real("dose", 1, 9, **options)], strict=False)
    distance = gd.Distance(domain, p=p, weights=0.01)
    covariance = Covariance(distance, kernel="exponential", bends={"dose": bend})
    for end, outwards in [(9, [9, 12, 30, 200, 4000]), (1, [1, 0.5, 0, -3, -200])]:
        assert (np.diff(covariance({"dose": [end]}, {"dose": outwards})) < 0).all()
    assert np.isfinite(covariance({"dose": [-1e300, 0, 5, 1e300]})).all()


def test_a_warped_process_is_finite_and_unsure_far_away():
    table, _ = bakes()
    model = GaussianProcessRegressor().fit(table, np.exp(-9 * table["heat"] - table["time"]))
    queries = {"heat": [0.5, 1e6, -1e300], "time": [0.5] * 3, "salt": [0.5] * 3}
    mean, std = model.predict(queries, return_std=True)
    assert model.warped_
    assert np.isfinite([mean, std]).all()
    assert (std[1:] > 10 * std[0]).all()


def finished_runs():
    """Return settings beside two noisy measures of the score, and the score."""
    table, _ = bakes(80)
    rng = np.random.default_rng(1)
    score = (table["heat"] + rng.normal(0, 0.15, 80)).to_numpy()
    measures = {f"taste_{n}": score + rng.normal(0, 0.03, 80) for n in (1, 2)}
    return table.assign(**measures), score


@every_model
@pytest.mark.parametrize("count", [1, 2, 30])
def test_planned_runs_that_lack_their_results_are_refused(model, count):
    log, score = finished_runs()
    y = score > 0.5 if is_classifier(model) else score
    planned = bakes(count, seed=2)[0].assign(taste_1=np.nan, taste_2=np.nan)
    with pytest.raises(gd.InvalidPointError, match=r"ignore=\['taste_1', 'taste_2'\]"):
        clone(model).fit(log, y).predict(planned)
    assert len(clone(model).set_params(ignore="taste_*").fit(log, y).predict(planned)) == count


@every_regressor
def test_so_are_planned_runs_among_finished_ones(model):
    log, score = finished_runs()
    log.loc[3, ["taste_1", "taste_2"]] = np.nan  # A run that nobody tasted.
    fitted = clone(model).fit(log, score)
    queries = log[10:40].copy()
    queries.loc[37:, ["taste_1", "taste_2"]] = np.nan
    assert len(fitted.predict(queries)) == 30
    queries.loc[25:, ["taste_1", "taste_2"]] = np.nan
    with pytest.raises(gd.InvalidPointError, match="taste_1") as refusal:
        fitted.predict(queries)
    assert refusal.value.row == 15


@every_regressor
def test_a_single_result_is_missed_by_a_single_query(model):
    log, score = finished_runs()
    fitted = clone(model).fit(log.drop(columns="taste_2"), score)
    with pytest.raises(gd.InvalidPointError) as refusal:
        fitted.predict({"heat": 0.2, "time": 0.5, "salt": 0.5})
    assert refusal.value.column == "taste_1"


@every_regressor
@pytest.mark.parametrize("seed", range(3))
def test_so_is_a_result_that_shares_the_work_with_a_setting(model, seed):
    rng = np.random.default_rng(seed)
    oven = rng.choice(["gas", "wood"], 70)
    score = np.where(oven == "gas", 2, 8) + rng.normal(0, 0.2, 70)
    log = {"oven": oven, "salt": rng.random(70), "taste": score + rng.normal(0, 0.2, 70)}
    with pytest.raises(gd.InvalidPointError, match="'taste'"):
        clone(model).fit(log, score).predict({"oven": "gas", "salt": 0.5, "taste": None})


def test_a_bend_of_a_structured_column_is_that_of_its_parts():
    rows = [{"net": {"drop": drop, "decay": 1 - drop**2}} for drop in (0.1, 0.25, 0.7)]
    covariance = Covariance(gd.infer_domain(rows), bends={"net": 2})
    assert dict(covariance.bends) == {"net.drop": 2, "net.decay": 2}


@every_regressor
def test_ordinary_gaps_in_queries_are_accepted(model):
    table, y = bakes(120)
    fitted = clone(model).fit(table, y)
    typical = {"heat": 0.5, "time": table["time"].median(), "salt": 0.5}
    assert fitted.predict(typical | {"time": None}) == pytest.approx(
        fitted.predict(typical), abs=0.3
    )
    assert fitted.score(table.assign(salt=np.nan), y) > 0.85
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.15)
    assert fitted.score(gappy, y) > 0.6


@every_regressor
def test_a_single_query_may_have_several_gaps(model):
    table = pd.DataFrame(np.random.default_rng(0).random((150, 4)), columns=list("abcd"))
    fitted = clone(model).fit(table, table.sum(axis=1))
    [prediction] = fitted.predict({"a": None, "b": None, "c": 0.2, "d": 0.4})
    unknown_spread = (2 / 12) ** 0.5  # The standard deviation of a + b.
    assert prediction == pytest.approx(0.5 + 0.5 + 0.2 + 0.4, abs=unknown_spread)


@every_regressor
def test_structured_cells_go_through(model):
    rng = np.random.default_rng(0)
    rows = [
        {
            "net": {"drop": rng.random(), "act": str(rng.choice(["relu", "tanh"]))},
            "sizes": tuple(rng.integers(8, 99, rng.integers(1, 3)).tolist()),
            "gamma": "auto" if rng.random() < 0.3 else rng.random(),
        }
        for _ in range(160)
    ]
    y = np.array([row["net"]["drop"] + len(row["sizes"]) for row in rows])
    fitted = clone(model).fit(rows[:130], y[:130])
    assert fitted.feature_names_in_.tolist() == ["net", "sizes", "gamma"]
    assert fitted.score(pd.DataFrame(rows[130:]), y[130:]) > 0.9
    first = fitted.predict(rows[:1])
    assert fitted.predict(rows[0]) == fitted.predict([list(rows[0].values())]) == first


def test_a_keyword_that_a_fold_never_saw_is_refused_with_a_remedy_that_works():
    X = pd.DataFrame({"max_features": [0.1, 0.3, 0.5, 0.9, 0.7, "sqrt"]})
    y = [1, 2, 3, 5, 4, 2.5]
    with pytest.raises(gd.InvalidPointError, match=r"keyword.*infer_domain\(X\)") as caught:
        cross_val_score(IDWRegressor(), X, y, cv=2, error_score="raise")
    assert (caught.value.row, caught.value.column) == (2, "max_features")
    assert np.isfinite(cross_val_score(IDWRegressor(gd.infer_domain(X)), X, y, cv=2)).all()
