"""Silhouettes against scikit-learn's, and by hand."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from cluster_tables import hard_table
from numpy.testing import assert_allclose

import graphdist as gd
from graphdist.cluster import silhouette_samples, silhouette_score

LINE = gd.Distance(gd.Domain([gd.Real("x", 0, 8, optional=True)]), theta=math.inf)
ROWS = {"x": [0, 1, 5]}


@pytest.mark.parametrize("kind", ["mixed", "copies", "wide"])
@pytest.mark.parametrize("clusters", [2, 9, 800])
def test_each_row_has_scikit_learns_silhouette(kind, clusters):
    distance, points = hard_table(kind, 1300)  # Three blocks, of which the last is short.
    labels = np.random.default_rng(0).integers(-1, clusters - 1, len(points))
    matrix = distance.cdist(points)
    expected = sklearn.metrics.silhouette_samples(matrix, labels, metric="precomputed")
    assert_allclose(silhouette_samples(distance, points, labels), expected, atol=1e-13)
    assert silhouette_score(distance, points, labels) == pytest.approx(expected.mean(), abs=1e-13)


def test_infinite_means_give_the_limits():
    rows = {"x": [0, 1, None, None, 2, None]}
    assert silhouette_samples(LINE, rows, list("aabbcc")).tolist() == [1, 1, 1, 1, -1, -1]
    assert silhouette_samples(LINE, rows, list("ababab"))[0] == 0


def test_rows_that_are_all_alike_have_silhouettes_of_zero():
    assert silhouette_samples(LINE, {"x": [3] * 4}, [0, 0, 1, 1]).tolist() == [0] * 4


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", "b"],
        (True, True, False),
        np.array([[7], [7], [-1]]),
        pd.Series(pd.Categorical(["b", "b", "c"], categories=list("abc"))),
        pl.DataFrame({"cluster": [0.5, 0.5, 2]}),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels_come_in_any_form(labels):
    assert silhouette_score(LINE, ROWS, labels) == pytest.approx((4 / 5 + 3 / 4 + 0) / 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "X has 3 rows, but labels has 2"),
        ([0, 0, 0], "make 1 cluster of 3 rows"),
        ([0, 1, 2], "make 3 clusters of 3 rows"),
        ([0, None, 1], "row 1 has no label"),
        ("aab", "must hold a value for each row"),
        (np.zeros((3, 2)), "must be one column"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        silhouette_score(LINE, ROWS, labels)
