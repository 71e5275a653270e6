"""Farthest points against the same greedy rule on the matrix."""

import numpy as np
import pytest
from cluster_tables import KINDS, hard_table

import graphdist as gd
from graphdist.cluster import farthest_points

LINE = gd.Distance(gd.Domain([gd.Real("x", 0, 10)]))
ROWS = {"x": [0, 1, 4, 4, 10]}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("start", "expected"), [(None, [0]), (-1, [3999]), ([9, 2], [9, 2])])
def test_each_row_is_the_first_of_the_farthest(kind, start, expected):
    distance, points = hard_table(kind, 4000)
    expected = list(expected)
    while len(expected) < 20:
        expected.append(distance.cdist(points[expected], points).min(axis=0).argmax())
    assert farthest_points(distance, points, 20, start=start).tolist() == expected


def test_no_copy_is_picked_but_the_start_may_hold_some():
    assert farthest_points(LINE, ROWS, 4).tolist() == [0, 4, 2, 1]
    assert farthest_points(LINE, ROWS, 5, start=np.array([3, 2])).tolist() == [3, 2, 4, 0, 1]
    assert farthest_points(LINE, ROWS, 1, start=[]).tolist() == [0]


@pytest.mark.parametrize(
    ("k", "start", "message"),
    [
        (5, None, "k=5 .* only 4 distinct rows"),
        (0, None, "k must be at least 1"),
        (2, 5, "names row 5, but X has 5 rows"),
        (2, 1.0, "must be a row's position"),
        (2, [4, -1], "more than once"),
        (1, [0, 1], "start has 2 rows"),
    ],
)
def test_bad_arguments_are_named(k, start, message):
    with pytest.raises((TypeError, ValueError), match=message):
        farthest_points(LINE, ROWS, k, start=start)
