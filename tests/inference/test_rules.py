"""Inclusion rules: the true ones where there are some, and none where there are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdist.domain import EXC, Categorical, Domain, Integer, Ordinal, Real
from graphdist.inference import infer_domain, screen


def whens(domain):
    return {v.name: v.when or "optional" for v in domain.variables if v.when or v.optional}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    n = 600
    return pd.DataFrame(
        {
            "kernel": rng.choice(["linear", "poly", "rbf", "sigmoid", "cosine"], n),
            "layers": rng.integers(1, 7, n),
            "fan": rng.integers(0, 2, n),
            "early": rng.random(n) < 0.5,
            "ratio": rng.random(n),
            "units": rng.integers(1, 200, n),
            "clf:__choice__": rng.choice(["it's", "tree"], n),
            "child": rng.random(n),
        }
    )


@pytest.mark.parametrize(
    ("when", "filled"),
    [
        ("kernel == 'rbf'", lambda t: t.kernel == "rbf"),
        ("kernel != 'linear'", lambda t: t.kernel != "linear"),
        ("kernel in ['poly', 'sigmoid']", lambda t: t.kernel.isin(["poly", "sigmoid"])),
        ("layers >= 2", lambda t: t.layers >= 2),
        ("layers >= 6", lambda t: t.layers == 6),
        ("layers <= 3", lambda t: t.layers < 4),
        ("layers == 3", lambda t: t.layers == 3),
        ("layers != 3", lambda t: t.layers != 3),
        ("layers in [2, 5]", lambda t: t.layers.isin([2, 5])),
        ("layers >= 2 and layers <= 4", lambda t: t.layers.between(2, 4)),
        ("fan == 1", lambda t: t.fan == 1),
        ("early == False", lambda t: ~t.early),
        ("ratio >= 0.3", lambda t: t.ratio > 0.3),
        ("ratio >= 0.2 and ratio <= 0.7", lambda t: t.ratio.between(0.2, 0.7)),
        ("var('clf:__choice__') == \"it's\"", lambda t: t["clf:__choice__"] == "it's"),
        ("kernel == 'rbf' and layers >= 3", lambda t: (t.kernel == "rbf") & (t.layers >= 3)),
        ("early == True and ratio <= 0.5", lambda t: t.early & (t.ratio < 0.5)),
        ("fan == 1 or kernel == 'rbf'", lambda t: (t.fan == 1) | (t.kernel == "rbf")),
        ("early == True or layers > 4", lambda t: t.early | (t.layers >= 5)),
        ("optional", lambda t: t.early ^ (t.fan == 1)),
    ],
)
def test_the_rule_that_emptied_the_cells_is_found(table, when, filled):
    table["child"] = table["child"].where(filled(table))
    domain = infer_domain(table)
    assert whens(domain) == {"child": when}
    assert Domain(domain.variables, strict=True).check(table) == []


def test_a_rule_on_an_amount_that_may_be_zero_covers_all_other_amounts(table):
    table["pool"] = (table.units + 100).where(table.fan == 1, 0)
    table["child"] = table["child"].where(table.pool > 0)
    assert whens(infer_domain(table, ignore="fan")) == {"child": "pool >= 1"}


def test_a_nested_rule_names_only_its_own_parent(table):
    table["layers"] = table["layers"].where(table.kernel == "rbf")
    table["child"] = table["child"].where(table.layers >= 4)
    assert whens(infer_domain(table)) == {"layers": "kernel == 'rbf'", "child": "layers >= 4"}


@pytest.mark.parametrize("share", [0.002, 0.01, 0.1, 0.5, 0.9, 0.998])
def test_cells_emptied_at_random_get_no_rule(table, share):
    rng = np.random.default_rng(1)
    holes = {
        f"h{i}": np.where(rng.permutation(600) < share * 600, rng.random(600), np.nan)
        for i in range(20)
    }
    assert whens(infer_domain(table.assign(**holes))) == dict.fromkeys(holes, "optional")


@pytest.mark.parametrize(("gaps", "strays"), [(2, 0), (0, 2), (3, 3), (20, 0)])
@pytest.mark.parametrize(
    ("when", "filled"),
    [
        ("kernel != 'linear'", lambda t: t.kernel != "linear"),
        ("kernel == 'rbf'", lambda t: t.kernel == "rbf"),
        ("layers >= 3", lambda t: t.layers >= 3),
        ("ratio >= 0.3", lambda t: t.ratio > 0.3),
        ("early == True and layers >= 2", lambda t: t.early & (t.layers >= 2)),
    ],
)
def test_a_rule_survives_slips_in_either_direction(table, when, filled, gaps, strays):
    mask = filled(table).to_numpy().copy()
    included, excluded = np.flatnonzero(mask), np.flatnonzero(~mask)
    mask[included[:gaps]] = False
    mask[excluded[:strays]] = True
    table["child"] = table["child"].where(mask)
    domain = infer_domain(table)
    assert whens(domain) == {"child": when}
    assert domain.variables[-1].optional == (gaps > 0)
    assert infer_domain(table.sample(frac=1, random_state=0)) == domain


def test_a_column_that_is_only_more_often_empty_for_one_level_gets_no_rule(table):
    chance = np.where(table.kernel == "rbf", 0.7, 0.05)
    table["child"] = table["child"].mask(np.random.default_rng(2).random(600) < chance)
    assert whens(infer_domain(table)) == {"child": "optional"}


@pytest.mark.parametrize(("rows", "most"), [(12, 12), (30, 1), (200, 0)])
def test_blanked_tables_seldom_get_a_rule(rows, most):
    """Of 300 columns, at most one in `rows` may be fitted by chance; far fewer are."""
    rng = np.random.default_rng(rows)
    found = 0
    for _ in range(50):
        whole = {f"k{size}": rng.choice(list("abcdefgh")[:size], rows) for size in (2, 4, 8)}
        whole |= {"count": rng.integers(0, 6, rows), "measure": rng.random(rows)}
        gappy = {f"g{i}": np.where(rng.random(rows) < 0.15, np.nan, i) for i in range(6)}
        found += sum(bool(v.when) for v in infer_domain(whole | gappy).variables)
    assert found <= most


@pytest.mark.parametrize("repeated", [1, 2, 3])
def test_labels_that_hardly_repeat_are_no_parent(repeated):
    notes = [f"note {i}" for i in [*range(13), *range(repeated)]]
    cost = [1.5 if notes.count(note) > 1 else None for note in notes]
    assert whens(infer_domain({"note": notes, "cost": cost})) == {"cost": "optional"}


def test_a_wide_sparse_table_is_searched_without_comparing_all_pairs(monkeypatch):
    compared = []
    original = screen._covers
    monkeypatch.setattr(screen, "_covers", lambda *pair: compared.append(1) or original(*pair))
    rng = np.random.default_rng(0)
    values = np.where(rng.random((600, 400)) < 0.03, rng.random((600, 400)), np.nan)
    assert set(whens(infer_domain(values)).values()) == {"optional"}
    assert len(compared) < 400


def test_a_rule_in_a_table_of_eight_rows_is_found():
    table = {"m": list("abcabcab"), "x": [1.5, None, None, 2.5, None, None, 0.5, None]}
    assert whens(infer_domain(table)) == {"x": "m == 'a'"}


def test_the_extreme_row_of_a_measurement_is_no_rule(table):
    table["child"] = table["child"].where(table.ratio == table.ratio.max())
    assert whens(infer_domain(table)) == {"child": "optional"}


def test_rare_columns_that_share_a_row_each_find_their_own_parent():
    table = {
        "model": ["tree", "tree", "svm", "lda"],
        "scaler": ["robust", "none", "quantile", "none"],
        "svm_cost": [None, None, 2.5, None],
        "quantile_count": [None, None, 100, None],
    }
    assert whens(infer_domain(table)) == {
        "svm_cost": "model == 'svm'",
        "quantile_count": "scaler == 'quantile'",
    }


def test_an_override_keeps_its_type_and_gets_its_rule(table):
    table["child"] = table["child"].where(table.layers.isin([5, 6]))
    overrides = [Real("child", 0, 2), Categorical("layers", [6, 5, 4, 3, 2, 1, 0])]
    domain = infer_domain(table, overrides=overrides)
    assert domain.variables[-1] == Real("child", 0, 2, when="layers in [6, 5]")
    assert domain.variables[1] == overrides[1]


@pytest.mark.parametrize("own", [{"optional": True}, {"when": "layers > 1"}])
def test_an_override_keeps_its_own_rule(table, own):
    table["child"] = table["child"].where(table.layers >= 2)
    override = Real("child", 0, 1, **own)
    assert infer_domain(table, overrides=[override]).variables[-1] == override


def test_an_ordinal_parent_is_compared_by_rank():
    table = {"size": ["S", "L", "M", "S"], "extra": [None, 1.5, 2.5, None]}
    domain = infer_domain(table, overrides=[Ordinal("size", ["S", "M", "L"])])
    assert whens(domain) == {"extra": "size >= 'M'"}


def test_no_rule_closes_a_cycle_with_an_override():
    table = {"cap": [1, 2, 2, 1], "width": [None, 5, 6, None]}
    assert whens(infer_domain(table)) == {"width": "cap >= 2"}
    domain = infer_domain(table, overrides=[Integer("cap", 1, "1 + sum(width)")])
    assert whens(domain) == {"width": "optional"}


def test_a_declared_level_none_differs_from_an_absent_key():
    rows = [{"m": "tree", "depth": None}, {"m": "tree", "depth": 3}, {"m": "svm"}]
    domain = infer_domain(rows, overrides=[Categorical("depth", [None, 3])])
    assert whens(domain) == {"depth": "m == 'tree'"}


def test_a_level_that_an_override_omits_is_in_no_rule():
    table = {"m": ["a", "b", "c", "c"], "x": [None, None, 1.5, 2.5]}
    domain = infer_domain(table, overrides=[Categorical("m", ["a", "b"])])
    assert whens(domain) == {"x": "optional"}


CELLS = [
    ["a", "b", "c", "None", None],
    ["a", "", "EXC", EXC, " a"],
    [1, 2, 3, 40, None],
    [0, 1, None],
    [-0.5, 1e-7, 0.25, 3.0, np.nan],
    [True, False, None],
    [1, "1", True, "x", None],
    ["1", "2.5", "EXC"],
]


@st.composite
def small_tables(draw):
    n = draw(st.integers(1, 14))
    pools = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=6))
    columns = [draw(st.lists(st.sampled_from(pool), min_size=n, max_size=n)) for pool in pools]
    return {f"c{i}": cells for i, cells in enumerate(columns)}, draw(st.permutations(range(n)))


@given(small_tables())
def test_every_table_obeys_its_domain_in_any_order(case):
    table, order = case
    domain = infer_domain(table)
    assert Domain(domain.variables, strict=True).check(table) == []
    shuffled = {name: [table[name][row] for row in order] for name in reversed(table)}
    assert infer_domain(shuffled).variables == domain.variables[::-1]
