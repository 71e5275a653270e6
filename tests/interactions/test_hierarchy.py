"""Trees from labels, taxonomies, linkages and data, and HMFA over them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.stats import zscore

from graphdist.interactions import Hierarchy, hmfa
from graphdist.interactions.selection import CompressedView

TAXONOMY = {"phylum": ["B", "A", "B", "A", "A"], "genus": ["b1", "a1", None, None, None]}
OTUS = ["v", "w", "x", "y", "z"]
LINEAGES = [["B", "b1"], ["A", "a1"], ["B"], ["A", ""], ["A", np.nan]]


def same_partition(a, b):
    return np.array_equal(a[:, None] == a, b[:, None] == b)


@pytest.mark.parametrize(
    "tree",
    [
        Hierarchy.from_taxonomy(pd.DataFrame(TAXONOMY, index=OTUS)),
        Hierarchy.from_taxonomy(pd.DataFrame(TAXONOMY, index=OTUS, dtype="string")),
        Hierarchy.from_taxonomy(pd.DataFrame(TAXONOMY, index=OTUS, dtype="category")),
        Hierarchy.from_taxonomy(pl.DataFrame(TAXONOMY), names=OTUS),
        Hierarchy.from_taxonomy(dict(zip(OTUS, LINEAGES, strict=True))),
        Hierarchy.from_labels(pd.DataFrame(TAXONOMY, index=OTUS).T),
        Hierarchy.from_taxonomy([*LINEAGES[:4], ["A", pd.NA]], names=OTUS),
        Hierarchy.from_taxonomy(
            pd.Series(["B; b1", "A;a1", "B", "A ; ", "A"], OTUS).str.split(";")
        ),
    ],
)
def test_a_ragged_taxonomy_keeps_unlabelled_variables_under_their_parent(tree):
    assert tree.n_groups == (1, 2, 4, 5)
    assert tree.groups(2) == {
        "b1": ("v",),
        "B (other)": ("x",),
        "a1": ("w",),
        "A (other)": ("y", "z"),
    }
    assert list(tree.groups(3)) == ["v", "x", "w", "y", "z"]


def test_a_root_and_leaves_are_added_only_where_absent():
    assert Hierarchy.from_labels([[0, 0, 0], [1, 1, 2], [3, 4, 5]]).n_groups == (1, 2, 3)
    assert Hierarchy.from_labels([[1, 1, 2]], leaves=False).n_groups == (1, 2)
    assert Hierarchy.from_taxonomy(pd.DataFrame(TAXONOMY)).ranks == ("", "phylum", "genus", "")


def test_labels_that_do_not_nest_are_named():
    labels = [["A", "A", "B"], ["a", "uncultured", "uncultured"]]
    with pytest.raises(ValueError, match="'uncultured' at genus lies under both 'A' and 'B'"):
        Hierarchy.from_labels(labels, ranks=["phylum", "genus"])
    assert Hierarchy.from_labels(labels, missing=["uncultured"]).n_groups == (1, 2, 3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Hierarchy.from_labels([]), "one row per height"),
        (lambda: Hierarchy.from_labels([[1, 1], [1]]), r"lengths \[2, 1\]"),
        (lambda: Hierarchy.from_labels(["ab", "cd"]), "must form a table"),
        (lambda: Hierarchy.from_labels([[1, 2]], names=["a"]), "1 names for 2"),
        (lambda: Hierarchy.from_labels([[1, 2]], names=["a", "a"]), "distinct names"),
        (lambda: Hierarchy.from_linkage(np.ones((3, 3))), "4 columns"),
        (lambda: Hierarchy.from_data(np.eye(3), n_groups=[4]), "from 1 to 3"),
        (lambda: Hierarchy.from_data([[1, 2], [3, np.nan]]), "row 1, column 1"),
        (lambda: Hierarchy.from_data(np.ones((2, 30_001))), "at most 30,000"),
    ],
)
def test_bad_trees_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_from_data_cuts_scipys_ward_tree():
    X = np.random.default_rng(0).normal(size=(20, 300)) * np.arange(1, 301)
    tree = Hierarchy.from_data(X)
    assert tree.n_groups == (1, 2, 4, 8, 16, 32, 64, 128, 300)
    merges = linkage(zscore(X).T, "ward")
    for codes, count in zip(tree.codes, tree.n_groups, strict=True):
        assert same_partition(codes, cut_tree(merges, count).ravel())


def test_one_variable_is_its_own_root():
    assert Hierarchy.from_data([[1], [2]], names=["dose"]).groups(0) == {"dose": ("dose",)}


def test_hmfa_equals_factominer_on_the_wine_data(data):
    def read(name):
        return pd.read_csv(data / "two_views" / f"{name}.csv", index_col=0)

    wine = read("wine").select_dtypes("number")
    groups = np.repeat(range(5), [5, 3, 10, 9, 2])
    tree = Hierarchy.from_labels([groups >= 3, groups])
    eigenvalues, scores = hmfa(wine, tree)
    expected = read("wine_hmfa_scores").to_numpy()
    assert_allclose(eigenvalues, read("wine_hmfa_eig")["eigenvalue"], atol=1e-8, rtol=0)
    signs = np.sign((scores[:, :5] * expected).sum(axis=0))
    assert_allclose(scores[:, :5] * signs, expected, atol=1e-8, rtol=0)
    root = CompressedView(zscore(wine.to_numpy()), tree, "hmfa").features(0)[:, 0]
    assert_allclose(root * signs[0], expected[:, 0], atol=1e-8, rtol=0)


def test_hmfa_is_unchanged_by_a_height_that_splits_nothing():
    X = np.random.default_rng(0).normal(size=(20, 6))
    coarse, fine = list("AAAABB"), list("aabbcc")
    once, twice = (Hierarchy.from_labels(r) for r in ([coarse, fine], [coarse, coarse, fine]))
    assert_allclose(hmfa(X, twice)[1], hmfa(X, once)[1])
    view = CompressedView(zscore(X), twice, "hmfa")
    assert_allclose(view.features(1), zscore(view.features(2)))


def test_a_flat_groups_features_are_its_mean_and_its_first_principal_component():
    rng = np.random.default_rng(0)
    Z = zscore(rng.normal(size=(8, 15)) + 2 * rng.normal(size=(8, 1)))
    tree = Hierarchy.from_labels([[0] * 3 + [1] * 12])
    means, components = (CompressedView(Z, tree, kind).features(1) for kind in ("mean", "hmfa"))
    for group, block in enumerate([Z[:, :3], Z[:, 3:]]):
        u, s, vt = np.linalg.svd(block)
        assert_allclose(means[:, group], block.mean(axis=1))
        assert_allclose(components[:, group], u[:, 0] * s[0] * np.sign(vt[0].sum()))
