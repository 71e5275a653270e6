"""An empty cell that no rule explains is unknown, and one that a rule explains is excluded."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd

HAS_GARAGE = {"when": "garage == 'yes'", "optional": True}
DOMAIN = gd.Domain(
    [
        gd.Categorical("garage", ["no", "yes"]),
        gd.Real("area", 10, 60, unknown=30, **HAS_GARAGE),
        gd.Real("price", 1, 100, log=True, unknown=100, **HAS_GARAGE),
        gd.Ordinal("state", ["bad", "fair", "good"], unknown="good", **HAS_GARAGE),
        gd.Categorical("door", ["up", "side"], unknown=True, **HAS_GARAGE),
        gd.Integer("age", 0, 100, unknown=40, optional=True),
    ]
)
TYPICAL = {"garage": "yes", "area": 30, "price": 100, "state": "good", "door": "up", "age": 40}
ROWS = [TYPICAL, {"garage": "yes"}, {"garage": "no", "age": 40}]


def test_an_unknown_cell_is_near_the_typical_value_and_far_from_an_excluded_one():
    distance = gd.Distance(DOMAIN)
    near = distance.explain(ROWS[0], ROWS[1])
    far = distance.explain(ROWS[1], ROWS[2])
    for name in ("area", "price", "state"):
        assert near[name] == pytest.approx(0.05, abs=0.02)
        assert far[name] == 1
    assert near["door"] == far["door"] == 1


def test_unknown_cells_come_back_empty():
    points = DOMAIN.encode(ROWS)
    columns = DOMAIN.decode(points)
    assert_array_equal(columns["area"], [30, np.nan, np.nan])
    assert columns["state"].tolist() == ["good", None, None]
    assert columns["door"].tolist() == ["up", None, None]
    for again in (DOMAIN.encode(columns), DOMAIN.from_coordinates(points.coordinates)):
        assert_array_equal(again.coordinates, points.coordinates)
    assert [DOMAIN.reduce(point) for point in points] == ROWS


def test_unknown_is_told_from_excluded():
    assert all(math.isnan(DOMAIN.extend(ROWS[1])[name]) for name in DOMAIN.names[1:])
    assert DOMAIN.extend(ROWS[2])["area"] is gd.EXC
    assert DOMAIN.subproblems(ROWS).tolist() == [0, 0, 1]


def test_a_sample_has_no_unknown_cell():
    drawn = DOMAIN.decode(DOMAIN.sample(100, seed=0))
    assert not np.isnan(drawn["age"]).any()
    assert_array_equal(np.isnan(drawn["area"]), drawn["garage"] == "no")


def test_a_file_keeps_the_typical_values(tmp_path):
    DOMAIN.save(tmp_path / "domain.json")
    assert gd.Domain.load(tmp_path / "domain.json") == DOMAIN


@pytest.mark.parametrize(
    "declare",
    [
        lambda: gd.Real("x", 0, 1, unknown=2),
        lambda: gd.Real("x", 0, 1, unknown=True),
        lambda: gd.Ordinal("x", ["a"], unknown="b"),
        lambda: gd.Categorical("x", ["a"], unknown="a"),
    ],
)
def test_a_bad_typical_value_is_refused(declare):
    with pytest.raises(gd.DomainError, match="unknown"):
        declare()
