"""Which empty cells are unknown, and which are excluded."""

import numpy as np
import pandas as pd
import pytest

import graphdist as gd


def unknowns(domain):
    return {variable.name: variable.unknown for variable in domain.variables}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_every_variable_stores_its_typical_value():
    table = {
        "odd": [1, 9, 2, None],
        "even": [1.0, 2.0, 4.0, 100.0],
        "rate": [1e-6, 1e-4, 1e-2, 1.0],
        "label": ["a", "b", "b", "a"],
        "grade": pd.Categorical(list("SLLL"), list("SML"), ordered=True),
    }
    expected = {"odd": 2, "even": 3, "rate": pytest.approx(1e-3), "label": True, "grade": "L"}
    assert unknowns(gd.infer_domain(table)) == expected
    assert set(unknowns(gd.infer_domain(table, empty="excluded")).values()) == {None}


def test_an_unknown_cell_stands_at_the_median():
    table = {"x": [0.0, 2.0, 10.0, None]}
    assert gd.cdist(table)[3] == pytest.approx([0.2, 0, 0.8, 0], abs=0.1)
    assert gd.cdist(table)[3, 1] > 0
    assert gd.cdist(table, empty="excluded")[3].tolist() == [1, 1, 1, 0]


def test_rows_do_not_group_by_their_gaps(rng):
    table = pd.DataFrame(rng.random((300, 4)), columns=list("abcd"))
    has_gap = rng.random(300) < 0.2
    table.loc[has_gap, "d"] = np.nan

    def share_of_neighbours_with_gaps(**options):
        nearest = gd.cdist(table, **options).argsort(axis=1)[:, 1:6]
        return has_gap[nearest[has_gap]].mean()

    assert share_of_neighbours_with_gaps() < 0.6
    assert share_of_neighbours_with_gaps(empty="excluded") > 0.99


@pytest.mark.parametrize("mark", ["EXC", gd.EXC, "None"])
def test_a_cell_that_says_so_is_excluded(mark):
    assert gd.cdist({"x": [0.0, 2.0, 10.0, mark]})[3].tolist() == [1, 1, 1, 0]


def test_an_override_keeps_its_own_meaning():
    table = {"x": [0.0, 2.0, None], "y": [None, 1.0, 3.0]}
    domain = gd.infer_domain(table, overrides=[gd.Real("x", 0, 2), gd.Real("y", 0, 3, unknown=1)])
    assert unknowns(domain) == {"x": None, "y": 1}


def test_a_gap_that_the_rule_does_not_explain_is_unknown(rng):
    pool = rng.choice(["no", "indoor", "outdoor"], 300)
    depth = np.where(pool == "no", np.nan, rng.uniform(1, 3, 300))
    depth[np.flatnonzero(pool == "indoor")[0]] = np.nan
    distance = gd.Distance(gd.infer_domain({"pool": pool, "depth": depth}))
    usual = {"pool": "indoor", "depth": np.nanmedian(depth)}
    assert 0 < distance.explain(usual, {"pool": "indoor"})["depth"] < 0.1
    assert distance.explain(usual, {"pool": "no"})["depth"] == pytest.approx(1)


def test_columns_that_are_never_filled_together_are_excluded(rng):
    is_tree = rng.random(60) < 0.6
    table = {
        "depth": np.where(is_tree, rng.random(60), np.nan),
        "cost": np.where(is_tree, np.nan, rng.random(60)),
        "age": np.where(rng.random(60) < 0.3, np.nan, rng.random(60)),
    }
    found = unknowns(gd.infer_domain(table))
    assert [name for name in found if found[name] is None] == ["depth", "cost"]


@pytest.mark.parametrize(("share", "excluded"), [(0.2, True), (0.9, False)])
def test_a_block_is_excluded_only_if_it_is_mostly_empty(rng, share, excluded):
    table = pd.DataFrame(rng.random((100, 3)), columns=list("abc"))
    table.loc[rng.random(100) > share, ["a", "b"]] = np.nan
    assert (unknowns(gd.infer_domain(table))["a"] is None) == excluded


def test_another_word_for_empty_is_refused():
    with pytest.raises(gd.DomainError, match="'unknown' or 'excluded'"):
        gd.pdist({"x": [1, 2]}, empty="skip")
