"""Importances, against variances worked out by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from example_domains import paper_domain
from example_models import REGRESSORS
from public_domains import space_domain
from random_domains import random_domain
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import graphdist as gd
from graphdist import Categorical, Domain, Integer, Real
from graphdist.models import (
    GaussianProcessClassifier,
    IDWRegressor,
    KNeighborsClassifier,
    PerSubproblem,
    importances,
)


class Exact(IDWRegressor):
    """Predicts by a formula of the columns, and refuses every point that the domain does."""

    def _respond(self, queries):
        columns = queries.domain.decode(queries)
        queries.domain.encode(columns)
        self.asked += len(queries)
        return np.asarray(self.formula(columns), dtype=float)


def exact(domain, formula, X):
    model = Exact(domain, power=1, tune=False).fit(domain.encode(X)[:2], [0, 1])
    model.formula, model.asked = formula, 0
    return model


def shares_of(domain, formula, X=None, **options):
    X = domain.sample(8000, seed=1) if X is None else X
    return importances(exact(domain, formula, X), X, **options)


def near(variances, within=0.025):
    total = sum(variances.values())
    return pytest.approx({name: each / total for name, each in variances.items()}, abs=within)


def units(*names, **options):
    return [Real(name, 0, 1, **options) for name in names]


def centred(cells):
    """Return a uniform variable with variance 1, and 0 where it is excluded."""
    return np.nan_to_num((cells - 0.5) * math.sqrt(12))


def test_a_sum_has_its_sobol_indices_largest_first():
    shares = shares_of(Domain(units(*"abcd")), lambda x: x["a"] + 3 * x["b"] + 0.1 * x["c"])
    assert shares == near({"a": 1, "b": 9, "c": 0.01, "d": 0}, 0.01)
    assert list(shares) == ["b", "a", "c", "d"]
    assert shares["c"] == pytest.approx(0.001, rel=0.15)
    assert shares["d"] == 0
    assert sum(shares.values()) == pytest.approx(1, abs=1e-12)


def test_ishigamis_interaction_is_split_evenly():
    domain = Domain([Real(name, -math.pi, math.pi) for name in "abc"])
    shares = shares_of(
        domain, lambda x: np.sin(x["a"]) * (1 + 0.1 * x["c"] ** 4) + 7 * np.sin(x["b"]) ** 2
    )
    together = 0.01 * math.pi**8 * (1 / 18 - 1 / 50)
    alone = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2
    assert shares == near({"a": alone + together / 2, "b": 49 / 8, "c": together / 2})


def test_the_spread_in_x_counts_and_not_the_bounds():
    a, b = np.random.default_rng(0).random((2, 4000))
    shares = shares_of(Domain(units("a", "b")), lambda x: x["a"] + x["b"], {"a": a, "b": b / 3})
    assert shares == near({"a": 9, "b": 1}, 0.01)


def test_a_parent_gets_the_step_between_branches_and_a_child_its_own_branch():
    domain = Domain([Categorical("kind", list("abcd")), *units("child", when="kind == 'a'")])
    assert shares_of(domain, lambda x: centred(x["child"])) == near({"kind": 0, "child": 1})
    shares = shares_of(domain, lambda x: centred(x["child"]) + 2 * (x["kind"] == "a"))
    assert shares == near({"kind": 4 * 3 / 16, "child": 1 / 4})


def test_a_parent_gets_the_credit_where_the_model_only_sees_that_its_child_is_there():
    domain = Domain([Integer("on", 0, 1), *units("child", when="on == 1")])
    assert shares_of(domain, lambda x: np.isnan(x["child"])) == {"on": 1, "child": 0}


def test_a_parent_shares_an_interaction_with_a_stranger():
    domain = Domain([Integer("on", 0, 1), *units("child", when="on == 1"), *units("rate")])
    shares = shares_of(domain, lambda x: (2 * x["on"] - 1) * centred(x["rate"]))
    assert shares == near({"on": 1, "rate": 1, "child": 0})


def test_nested_conditions_follow_the_law_of_total_variance():
    gear = Integer("gear", 0, 1, when="fan == 1")
    domain = Domain([*units("ratio", when="gear == 1"), gear, Integer("fan", 0, 1)])
    shares = shares_of(domain, lambda x: 4 * (x["gear"] == 1) + 2 * centred(x["ratio"]))
    assert shares == near({"fan": 1, "gear": 4 / 2, "ratio": 4 / 4})


def test_two_parents_share_the_branch_that_needs_both():
    child = units("child", when="a == 1 and b == 1")
    domain = Domain([Integer("a", 0, 1), Integer("b", 0, 1), *child])
    shares = shares_of(domain, lambda x: 2 * ~np.isnan(x["child"]) + centred(x["child"]))
    assert shares == near({"a": 3 / 8, "b": 3 / 8, "child": 1 / 4})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        # The child's mean is half of the parent, and its variance a twelfth of the square.
        ([Real("top", 0, 1), Real("x", 0, "top")], {"top": 1 / 48, "x": 1 / 36}),
        ([Integer("top", 0, 2), Integer("x", 0, "top")], {"top": 1 / 6, "x": (1 / 4 + 2 / 3) / 3}),
        (
            [Integer("top", 0, 1), Categorical("x", [0, 1, 2], allowed={2: "top == 1"})],
            {"top": 1 / 16, "x": (1 / 4 + 2 / 3) / 2},
        ),
        (
            [Integer("top", 1, 2), Integer("x", 0, 2, step="top")],
            {"top": 0, "x": 1},
        ),
        ([*units("a", "b"), Real("x", "a + 2 * b", "a + 2 * b")], {"a": 1, "b": 4, "x": 0}),
    ],
)
def test_a_parent_that_sets_the_values_gets_what_that_moves(variables, expected):
    assert shares_of(Domain(variables), lambda x: x["x"]) == near(expected)


def test_a_forbidden_clause_gives_an_idle_variable_nothing():
    domain = Domain(units("a", "b", "c"), forbidden=["a + b > 1"])
    assert shares_of(domain, lambda x: x["a"]) == {"a": 1, "b": 0, "c": 0}


def test_variables_that_can_only_change_together_split_their_share():
    domain = Domain([Integer(name, 0, 1) for name in "abc"], forbidden=["a != b"])
    assert shares_of(domain, lambda x: x["a"] + x["c"]) == near({"a": 1, "b": 1, "c": 2})


def test_many_clauses_that_few_mixtures_would_pass():
    names = [f"x{i}" for i in range(80)]
    clauses = [f"x{i} == 1 and x{i + 1} == 1" for i in range(0, 80, 2)]
    domain = Domain([Integer(name, 0, 1) for name in names], forbidden=clauses)
    pairs = np.random.default_rng(0).integers(3, size=(4000, 40, 1))
    X = (pairs == [1, 2]).reshape(4000, 80).astype(float)
    shares = shares_of(domain, lambda x: x["x0"] + 2 * x["x7"], X)
    assert shares == near({**dict.fromkeys(names, 0), "x0": 1, "x7": 4}, 0.04)


def test_an_optional_variable_gets_the_credit_for_being_there():
    domain = Domain([*units("extra", optional=True), *units("rate")])
    shares = shares_of(domain, lambda x: 2 * np.isnan(x["extra"]) + centred(x["rate"]))
    assert shares == near({"extra": 1, "rate": 1})


def test_unknown_cells_occur_as_often_as_in_x_and_are_not_the_parents_doing():
    child = units("child", when="on == 1", optional=True, unknown=0.5)
    domain = Domain([Integer("on", 0, 1), *child])
    X = {"on": [0] * 4 + [1] * 4, "child": [None] * 5 + [0.1, 0.2, 0.9]}
    shares = shares_of(domain, lambda x: (x["on"] == 1) & np.isnan(x["child"]), X)
    assert shares == near({"on": 1 / 64, "child": 3 / 32})


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("seed", range(25))
def test_random_domains_are_only_asked_about_valid_points(seed, strict):
    domain = random_domain(seed)
    table = domain.decode(domain.sample(60, seed=seed))
    model = exact(domain.replace(strict=strict), None, table)

    def formula(columns):
        return np.nan_to_num(domain.encode(columns).coordinates, nan=-1).sum(axis=1)

    model.formula = formula
    shares = importances(model, table, n_trials=64)
    assert min(shares.values()) >= 0
    assert sum(shares.values()) == pytest.approx(float(np.ptp(formula(table)) > 0))


def test_a_space_with_79_forbidden_clauses(data):
    domain = space_domain(data, "autosklearn")
    X = domain.sample(500, seed=0)
    shares = shares_of(domain, lambda x: x["classifier:__choice__"] == "sgd", X, n_trials=256)
    assert shares["classifier:__choice__"] == 1


def test_a_rare_cliff_among_many_variables_is_found():
    names = [f"x{i}" for i in range(120)]
    domain = Domain(units(*names))
    cliffs = names[70::10]
    shares = shares_of(domain, lambda x: 10 * sum(x[name] > 0.99 for name in cliffs) + x["x0"])
    assert sum(shares[name] for name in cliffs) > 0.95


def test_the_cost_does_not_grow_with_the_rows_and_the_result_repeats():
    domain = paper_domain()
    X = domain.sample(100_000, seed=0)
    model = exact(domain, lambda x: x["r"] + x["rho"], X)
    shares = importances(model, X)
    assert model.asked < 4 * 4096
    assert importances(model, X) == shares


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_target_changes_nothing(scale):
    shares = shares_of(Domain(units("a", "b")), lambda x: scale * (x["a"] + 2 * x["b"]))
    assert shares == near({"a": 1, "b": 4})


def test_several_targets_count_equally_whatever_their_units():
    a, b = np.random.default_rng(0).random((2, 200))
    X = {"a": a, "b": b}
    model = IDWRegressor().fit(X, {"cost": np.sin(9 * a), "mass": 1e6 * (a + b), "fixed": 0 * a})
    assert importances(model, X) == near({"a": 3, "b": 1}, 0.04)


def runs(rows=160):
    random = np.random.default_rng(0)
    is_tree = random.random(rows) < 0.5
    table = pd.DataFrame(
        {
            "model": np.where(is_tree, "tree", "linear"),
            "leaves": np.where(is_tree, random.random(rows), np.nan),
            "rate": random.random(rows),
            "fixed": 7,
        }
    )
    return table, 2 * is_tree + 0.5 * centred(table["rate"])


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_each_regressor_on_an_inferred_domain(model):
    table, y = runs()
    shares = importances(clone(model).fit(table, y), table)
    assert shares.pop("fixed", 0) == 0
    assert shares == near({"model": 1, "rate": 0.25, "leaves": 0}, 0.04)


@pytest.mark.parametrize(
    "model",
    [KNeighborsClassifier(), GaussianProcessClassifier(), PerSubproblem(KNeighborsClassifier())],
    ids=repr,
)
def test_a_classifier_is_judged_by_its_probabilities(model):
    table, _ = runs()
    labels = table["model"] + np.where(table["rate"] > 0.5, " fast", " slow")
    shares = importances(clone(model).fit(table, labels), table)
    assert shares["model"] == pytest.approx(0.5, abs=0.08)
    assert shares["rate"] == pytest.approx(0.5, abs=0.08)


def test_pipelines_and_searches_are_opened():
    table, y = runs()
    fewer = FunctionTransformer(lambda frame: frame[["model", "rate"]])
    search = GridSearchCV(make_pipeline(fewer, IDWRegressor()), {"idwregressor__power": [4]}, cv=2)
    assert importances(search.fit(table, y), table) == near({"model": 1, "rate": 0.25}, 0.04)


def test_a_folded_column_has_the_sum_of_its_variables():
    random = np.random.default_rng(0)
    sizes = [tuple(random.integers(8, 99, random.integers(1, 3)).tolist()) for _ in range(80)]
    table = {"sizes": sizes, "rate": random.random(80)}
    domain = gd.infer_domain(table)
    model = exact(domain, lambda x: [len(cell) for cell in x["sizes"]], table)
    assert importances(model, table, n_trials=64) == {"sizes": 1, "rate": 0}
    parts = importances(model, table, unfold=True, n_trials=64)
    assert parts == {"sizes.length": 1, "sizes.0": 0, "sizes.1": 0, "rate": 0}


def test_levels_that_the_model_has_not_seen_take_part():
    model = IDWRegressor(power=1).fit({"kind": ["a", "b"] * 2, "x": [0, 0, 1, 1]}, [0, 0, 1, 5])
    assert importances(model, {"kind": ["a", "new"], "x": [1, 1]}) == {"kind": 1, "x": 0}


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_predictions_that_do_not_vary_give_no_shares(model):
    table, _ = runs(20)
    shares = importances(clone(model).fit(table, np.full(20, 0.1)), table, n_trials=64)
    assert set(shares.values()) == {0}


def test_mistakes_are_named():
    table, y = runs(20)
    model = IDWRegressor().fit(table, y)
    with pytest.raises(NotFittedError):
        importances(IDWRegressor(), table)
    with pytest.raises(TypeError, match="but got ExtraTreesRegressor"):
        importances(ExtraTreesRegressor(), table)
    with pytest.raises(gd.InvalidPointError, match="X has 1 row"):
        importances(model, table[:1])
    with pytest.raises(ValueError, match="n_trials must be at least 1"):
        importances(model, table, n_trials=0)
