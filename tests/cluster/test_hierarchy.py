"""HDBSCAN against scikit-learn's, and single linkage against SciPy's, on the matrix."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from cluster_tables import KINDS, hard_table
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import NORMS, awkward_points, random_distance
from scipy.cluster.hierarchy import cophenet, linkage

import graphdist as gd
from graphdist._engine import index
from graphdist.cluster import HDBSCAN, _spanning, single_linkage

pytestmark = pytest.mark.filterwarnings("ignore:The minimum spanning tree contains")


def assert_same_as_scikit_learn(distance, points, **options):
    peer = sklearn.cluster.HDBSCAN(metric="precomputed", copy=True, **options)
    expected = peer.fit(distance.cdist(points))
    found = HDBSCAN(metric=distance, **options).fit(points)
    assert_array_equal(found.labels_, expected.labels_)
    assert_allclose(found.probabilities_, expected.probabilities_)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_cluster_size": 25},
        {"min_cluster_size": 4, "min_samples": 1},
        {"min_samples": 3, "cluster_selection_method": "leaf"},
    ],
    ids=str,
)
def test_hdbscan_gives_scikit_learns_labels_whatever_the_ties(kind, options):
    assert_same_as_scikit_learn(*hard_table(kind, 700), **options)


def test_hdbscan_on_public_tables(data):
    for path in sorted((data / "tables/classes").iterdir()):
        table = pd.read_parquet(path).drop(columns="target")[:400]
        with warnings.catch_warnings(action="ignore", category=gd.InferenceWarning):
            distance = gd.Distance(gd.infer_domain(table))
        assert_same_as_scikit_learn(distance, distance.encode(table))


@pytest.mark.parametrize("p", NORMS)
def test_hdbscan_on_random_domains(p):
    for seed in range(4):
        distance = random_distance(seed, p, unknown=seed == 1)
        assert_same_as_scikit_learn(distance, awkward_points(distance.domain, 200, seed))


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("prunes", [True, False])
@pytest.mark.parametrize("screens", [True, False])
def test_every_way_to_search_finds_the_same_tree(monkeypatch, kind, prunes, screens):
    monkeypatch.setattr(index, "_PRUNING_PAYS_BELOW", 99 * prunes)
    monkeypatch.setattr(index, "_LEAST_TILES_TO_SCREEN", 0 if screens else math.inf)
    monkeypatch.setattr(_spanning, "_SPARE_WITHOUT_PRUNING", 1)
    distance, points = hard_table(kind, 1300)  # The tree has two levels.
    found = single_linkage(distance, points)
    found[:, 2] = found[:, 2].clip(max=1e9)
    assert_array_equal(found, linkage(distance.pdist(points).clip(max=1e9), "single"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_index_in_each_round_finds_the_same_tree(monkeypatch, kind):
    monkeypatch.setattr(index, "_PRUNING_PAYS_BELOW", 99)
    monkeypatch.setattr(_spanning, "_MOST_PARTS_TO_REINDEX", math.inf)
    monkeypatch.setattr(_spanning, "_COSTLY_TILES", -math.inf)
    monkeypatch.setattr(
        _spanning._Forest, "_private_columns", lambda forest: [0, forest.part_count]
    )
    assert_same_as_scikit_learn(*hard_table(kind, 1300), min_samples=2)


def test_variables_of_one_branch_do_not_slow_the_search_for_the_other(monkeypatch):
    visits = []
    search = index.Index.search_own

    def count_visits(self, rows, k, prune, threads, advance, partition=None):
        for batch, found, tiles in search(self, rows, k, prune, threads, advance, partition):
            visits.append(0 if partition is None else tiles)
            yield batch, found, tiles

    monkeypatch.setattr(index.Index, "search_own", count_visits)
    own = [gd.Real(f"{side}{i}", 0, 1, when=f"side == '{side}'") for side in "ab" for i in range(4)]
    domain = gd.Domain([gd.Categorical("side", ["a", "b"]), gd.Real("shared", 0, 1), *own])
    points = domain.sample(30_000, 0)
    merges = single_linkage(gd.Distance(domain, theta=1), points, threads=1)
    assert merges[-1, 2] == pytest.approx(3)  # The label and eight exclusions.
    assert sum(visits) < 35 * len(points)  # It is 18 for each row, and with one index 59.


@pytest.mark.parametrize("kind", ["labels", "grid"])
def test_the_tree_is_minimal_when_a_row_has_more_ties_than_it_may_keep(monkeypatch, kind):
    monkeypatch.setattr(_spanning, "_MOST_EDGES", 0)
    monkeypatch.setattr(_spanning, "_LEAST_EDGES_PER_ROW", 2)
    distance, points = hard_table(kind, 700)
    expected = linkage(distance.pdist(points), "single")
    assert_array_equal(cophenet(single_linkage(distance, points)), cophenet(expected))


def test_groups_that_are_infinitely_far_apart_merge_last():
    domain = gd.Domain([gd.Real("x", 0, 4, optional=True)])
    merges = single_linkage(gd.Distance(domain, theta=math.inf), {"x": [0, None, 1, None]})
    assert merges.tolist() == [[1, 3, 0, 2], [0, 2, 0.25, 2], [4, 5, math.inf, 4]]


def test_a_group_that_nothing_can_join_does_not_end_the_search_among_the_others():
    domain = gd.Domain([gd.Real("x", 0, 256, optional=True)])
    blobs = [start + step for start in (0, 64, 192) for step in range(30)]
    merges = single_linkage(gd.Distance(domain, theta=math.inf), {"x": [None, *blobs]})
    assert (merges[-4:, 2] * 256).tolist() == [1, 35, 99, math.inf]


def test_a_few_rows():
    line = gd.Distance(gd.Domain([gd.Real("x", 0, 4)]))
    assert single_linkage(line, {"x": [1]}).shape == (0, 4)
    assert single_linkage(line, {"x": [0.0, -0.0]}).tolist() == [[0, 1, 0, 2]]
    assert HDBSCAN(metric=line, min_samples=1).fit_predict({"x": [1]}).tolist() == [-1]
    assert_same_as_scikit_learn(line, {"x": [1] * 30})


def test_many_copies_take_no_search(monkeypatch):
    sizes = []
    build = index.Index.__init__

    def note_size(self, engine, terms, p, coordinates, *others):
        sizes.append(len(coordinates))
        build(self, engine, terms, p, coordinates, *others)

    monkeypatch.setattr(index.Index, "__init__", note_size)
    line = gd.Distance(gd.Domain([gd.Real("x", 0, 4)]))
    heights = single_linkage(line, {"x": np.tile([0, 1, 4], 20_000)})[:, 2]
    assert (sizes, heights[-3:].tolist()) == ([3], [0, 0.25, 0.75])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cluster_size": 1}, "min_cluster_size must be at least 2"),
        ({"min_samples": 0}, "min_samples must be at least 1"),
        ({"min_samples": 9}, "has 3 samples.*by 9. Lower min_samples"),
        ({}, "has 3 samples.*by 5. Lower min_cluster_size"),
        ({"cluster_selection_method": "best"}, "'eom' or 'leaf'"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit({"x": [1, 2, 4]})
