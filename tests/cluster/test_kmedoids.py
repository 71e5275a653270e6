"""k-medoids against every possible swap on the matrix, and against the kmedoids package."""

import math
from itertools import combinations

import numpy as np
import pytest
import sklearn.metrics
from cluster_tables import KINDS, hard_table
from numpy.testing import assert_array_equal
from random_distances import awkward_points, random_distance

import graphdist as gd
from graphdist.cluster import KMedoids, _choosing, _pam, load


def assert_no_swap_helps(model, matrix):
    medoids = model.medoid_indices_
    to_medoids = matrix[:, medoids]
    assert_array_equal(model.labels_, to_medoids.argmin(axis=1))
    assert model.inertia_ == pytest.approx(to_medoids.min(axis=1).sum(), rel=1e-12)
    assert len(set(model.labels_)) == model.n_clusters
    for leaving in range(len(medoids)):
        to_rest = np.delete(to_medoids, leaving, axis=1).min(axis=1, initial=math.inf)
        assert np.minimum(matrix, to_rest).sum(axis=1).min() >= model.inertia_ * (1 - 1e-10)


@pytest.fixture(params=["distances kept", "distances made"])
def each_way(request, monkeypatch):
    if request.param == "distances made":
        monkeypatch.setattr(_pam, "_FEW_ROWS", 0)


@pytest.mark.usefixtures("each_build", "each_way")
@pytest.mark.parametrize("kind", KINDS)
def test_no_swap_lowers_the_loss(kind):
    distance, points = hard_table(kind, 700)
    model = KMedoids(12, metric=distance, random_state=0).fit(points)
    assert_no_swap_helps(model, distance.cdist(points))
    assert_array_equal(model.predict(points), model.labels_)
    assert model.sample_size_ is None


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("size", [1, 2, 63, 64, 65, 128, 129])
def test_the_last_row_is_a_candidate_wherever_a_tile_ends(size):
    angles = np.linspace(0, 2 * np.pi, size - 1, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    distance = gd.Distance(gd.Domain([gd.Real(name, -1, 1) for name in "xy"]))
    model = KMedoids(1, metric=distance, random_state=0).fit(np.vstack([ring, [0, 0]]))
    assert model.inertia_ == pytest.approx((size - 1) / 2)


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize(("k", "p"), [(1, 2), (2, 1), (3, math.inf), (70, 2.7)])
def test_any_number_of_clusters_on_random_domains(k, p):
    for seed in range(3):
        distance = random_distance(seed, p)
        points = awkward_points(distance.domain, 300, seed)
        matrix = distance.cdist(points)
        clusters = min(k, len(np.unique(matrix, axis=0)))
        model = KMedoids(clusters, metric=distance, random_state=seed).fit(points)
        assert_no_swap_helps(model, matrix)


def test_a_small_table_gets_the_best_medoids_of_all():
    distance, points = hard_table("mixed", 20)
    matrix = distance.cdist(points)
    best = min(combinations(range(20), 3), key=lambda rows: matrix[:, rows].min(axis=1).sum())
    assert tuple(KMedoids(3, metric=distance, random_state=0).fit(points).medoid_indices_) == best


@pytest.mark.parametrize("kind", ["mixed", "copies", "uneven", "wide"])
def test_the_loss_is_within_half_a_percent_of_the_kmedoids_package(kind):
    kmedoids = pytest.importorskip("kmedoids")
    distance, points = hard_table(kind, 1300)
    peer = kmedoids.fasterpam(distance.cdist(points), 10, random_state=0, n_cpu=1)
    assert KMedoids(10, metric=distance, random_state=0).fit(points).inertia_ < 1.005 * peer.loss


@pytest.mark.parametrize("kind", ["mixed", "copies"])
def test_a_large_table_is_sampled_and_the_result_says_so(kind):
    distance, points = hard_table(kind, 4000)
    whole = KMedoids(5, metric=distance, random_state=0).fit(points)
    sampled = KMedoids(5, metric=distance, random_state=0, sample_size=600).fit(points)
    to_medoids = distance.cdist(points, sampled.medoids_)
    assert sampled.sample_size_ == 600
    assert_array_equal(sampled.labels_, to_medoids.argmin(axis=1))
    assert sampled.inertia_ == pytest.approx(to_medoids.min(axis=1).sum())
    assert sampled.inertia_ < 1.02 * whole.inertia_


def test_copies_pull_a_medoid_and_the_first_of_them_is_named():
    model = KMedoids(1).fit({"x": [0, 1, 2, 9, 9, 9, 9]})
    assert model.medoid_indices_.tolist() == [3]


def test_each_infinitely_far_group_gets_a_medoid_however_rare():
    domain = gd.Domain([gd.Real(name, 0, 1, optional=True) for name in "xy"])
    distance = gd.Distance(domain, theta=math.inf)
    table = {"x": [*np.linspace(0, 1, 2000), None], "y": [None] * 2001}
    model = KMedoids(2, metric=distance, sample_size=50, random_state=0).fit(table)
    assert model.medoid_indices_[1] == 2000
    assert model.predict({"x": [0.1, 0.1], "y": [None, 0.5]}).tolist() == [0, -1]
    with pytest.raises(gd.InvalidPointError, match=r"infinitely far apart.*Raise n_clusters"):
        KMedoids(1, metric=distance).fit(table)


def test_more_clusters_than_distinct_rows_is_refused():
    table = {"x": [1, 1, 2, 2, 3], "y": [1, 2, 3, 4, 5]}
    assert KMedoids(5).fit(table).inertia_ == 0
    with pytest.raises(gd.InvalidPointError, match=r"n_clusters=4 .* only 3 distinct rows"):
        KMedoids(4).set_params(metric__weights={"y": 0}).fit(table)


@pytest.mark.parametrize("most_rows", [10_000, 150])
def test_of_several_counts_the_one_with_the_best_silhouette_is_taken(monkeypatch, most_rows):
    monkeypatch.setattr(_choosing, "_MOST_ROWS", most_rows)
    distance, points = hard_table("wide", 700)  # Six blobs.
    model = KMedoids(range(4, 9), metric=distance, random_state=0).fit(points)
    matrix = distance.cdist(points)
    expected = sklearn.metrics.silhouette_score(matrix, model.labels_, metric="precomputed")
    assert (model.n_clusters_, list(model.silhouettes_)) == (6, [4, 5, 6, 7, 8])
    assert model.silhouettes_[6] == pytest.approx(expected, abs=0.03 if most_rows < 700 else 1e-12)
    assert_array_equal(model.labels_, matrix[:, model.medoid_indices_].argmin(axis=1))


def test_counts_that_the_rows_do_not_allow_are_passed_over(tmp_path):
    domain = gd.Domain([gd.Real(name, 0, 9, optional=True) for name in "xy"])
    table = {"x": [0, 1, 1, None, None], "y": [None, None, None, 5, None]}
    model = KMedoids(range(2, 10**9), metric=gd.Distance(domain, theta=math.inf)).fit(table)
    assert list(model.silhouettes_) == [3, 4]
    model.set_params(n_clusters=range(2, 5)).save(tmp_path / "model")
    assert load(tmp_path / "model").silhouettes_ == model.silhouettes_
    with pytest.raises(gd.InvalidPointError, match="no silhouette for 2 clusters or more"):
        KMedoids([2, 3]).fit({"x": [1, 2]})


def test_a_seed_in_any_form_repeats_the_result():
    distance, points = hard_table("labels", 300)
    for seed in (int, np.random.RandomState, np.random.default_rng):
        first, again, other = (
            KMedoids(40, metric=distance, random_state=seed(number)).fit(points).medoid_indices_
            for number in (1, 1, 2)
        )
        assert first.tolist() == again.tolist() != other.tolist()
    with pytest.raises(ValueError, match="random_state must be at least 0"):
        KMedoids(2, metric=distance, random_state=-1).fit(points)
