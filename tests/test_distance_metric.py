"""The metric axioms, and what each option means."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_distances import NORMS, assert_is_metric, awkward_points, random_distance

import graphdist as gd


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("strict", [True, False])
def test_the_axioms_hold_on_random_domains(p, strict):
    for seed in range(24):
        distance = random_distance(seed, p, strict=strict)
        # Half a diameter is the least theta, where the triangle inequality is tight.
        distance = distance.replace(theta=0.5) if seed % 8 < 4 else distance
        points = awkward_points(distance.domain, 40, seed)
        matrix = distance.cdist(points)
        assert_is_metric(matrix)
        weighted = np.array(list(distance.weights.values())) > 0
        cells = np.nan_to_num(points.coordinates[:, weighted], nan=-1e300)
        assert_array_equal(matrix == 0, (cells[:, None] == cells).all(axis=2))


def first_row(variable, values, *, strict=True, **options):
    domain = gd.Domain([variable], strict=strict)
    return gd.cdist({variable.name: values}, domain=domain, **options)[0]


def test_numbers_are_measured_in_diameters_unless_normalize_is_off():
    x = gd.Real("x", 10, 30, optional=True)
    assert_allclose(first_row(x, [10, 15, None], weights=2, theta=0.75), [0, 0.5, 1.5])
    assert_allclose(
        first_row(x, [10, 15, None], weights=2, theta=0.75, normalize=False), [0, 10, 30]
    )


def test_a_log_scale_measures_ratios():
    rate = gd.Real("rate", 1e-5, 1e-1, log=True)
    assert_allclose(first_row(rate, [1e-4, 1e-3, 1e-1]), [0, 0.25, 0.75])
    assert_allclose(first_row(rate, [1e-4, 1e-3], normalize=False), [0, math.log(10)])


def test_ordinals_are_measured_by_rank():
    size = gd.Ordinal("size", [1, 10, 1000], optional=True)
    assert_allclose(first_row(size, [1, 10, 1000, None], theta=2), [0, 0.5, 1, 2])


@pytest.mark.parametrize(
    "variable", [gd.Integer("v", 3, 3, optional=True), gd.Categorical("v", [3], optional=True)]
)
def test_a_variable_with_one_value_still_tells_included_from_excluded(variable):
    assert first_row(variable, [3, 3, None], theta=1.5).tolist() == [0, 0, 1.5]


def test_infinite_theta_keeps_subproblems_apart():
    found = first_row(gd.Real("x", 0, 4, optional=True), [1, 2, None], theta=math.inf)
    assert found.tolist() == [0, 0.25, math.inf]


def test_without_strict_far_values_keep_their_differences():
    found = first_row(gd.Real("x", 0, 10), [0, 15, 1e6, -30, None], strict=False, theta=0.9)
    assert_allclose(found, [0, 1.5, 1e5, 3, 0.9])


def test_an_excluded_cell_is_as_far_from_a_far_value_as_the_centre_of_the_range_is():
    x = gd.Real("x", 0, 10, optional=True)
    found = first_row(x, [None, 3, 14, 15, 105, -95], strict=False, theta=0.9, weights=2)
    assert_allclose(found, [0, 1.8, 1.8, 2, 20, 20])


@pytest.mark.parametrize(
    ("variable", "near"),
    [
        (gd.Categorical("v", list("abc")), 1),
        (gd.Ordinal("v", list("abc")), 0.5),
        (gd.Categorical("v", list("abc"), distances=[[0, 1, 4], [1, 0, 4], [4, 4, 0]]), 0.25),
    ],
)
def test_an_unseen_level_is_one_diameter_from_every_other(variable, near):
    distance = gd.Distance(gd.Domain([variable], strict=False), theta=3)
    found = distance.cdist({"v": ["a", "new"]}, {"v": ["b", "other", "new", None]})
    assert_allclose(found, [[near, 1, 1, 3], [1, 1, 0, 3]])


def test_a_value_without_a_logarithm_lies_below_the_range_or_is_refused_if_theta_is_infinite():
    rate = gd.Real("rate", 0.01, 1, log=True)
    assert (first_row(rate, [0.1, 0, -1], strict=False, theta=3)[1:] > 1).all()
    assert_allclose(first_row(rate, [0.1, 1e4], strict=False, theta=math.inf), [0, 2.5])
    with pytest.raises(gd.InvalidPointError, match="row 1: 'rate' has log=True"):
        first_row(rate, [0.1, 0], strict=False, theta=math.inf)
