"""With strict=False, data that the domain did not foresee is accepted, and stays a metric."""

import math

import numpy as np
import pytest
from public_domains import space_domain

import graphdist as gd

LOOSE = gd.Domain(
    [
        gd.Integer("n", 1, 5),
        gd.Real("width", 0, 10, when="n >= 2"),
        gd.Real("rate", 0.01, 1, log=True),
    ],
    strict=False,
)


def test_an_integer_takes_a_fraction():
    assert gd.Distance(LOOSE)({"n": 1.5}, {"n": 1}) == 0.125
    assert LOOSE.reduce({"n": 1.5}) == {"n": 1.5}
    assert LOOSE.decode({"n": [1.5, 2], "width": [1, 1], "rate": [1, 1]})["n"].tolist() == [1.5, 2]
    assert LOOSE.decode({"n": 1e30})["n"].tolist() == [1e30]


def test_a_filled_cell_counts_as_included_unless_imputed():
    x, y = {"n": 1, "width": 2}, {"n": 1, "width": 7}
    assert gd.Distance(LOOSE)(x, y) == pytest.approx(0.5)
    assert gd.Distance(LOOSE.replace(imputed=True))(x, y) == 0


def test_values_with_no_logarithm_stay_apart():
    rates = [0.0, -1.0, math.nextafter(-1, 0), -2.0, -5e-324, -1e307, 0.1]
    points = LOOSE.encode([{"rate": rate} for rate in rates])
    assert LOOSE.decode(points)["rate"].tolist() == rates
    distance = gd.Distance(LOOSE, theta=1.5)
    assert distance.pdist(points[:-2]).all()
    assert distance({"rate": 0}, {"rate": -0.0}) == 0

    again = LOOSE.from_coordinates(points.coordinates)
    np.testing.assert_array_equal(again.coordinates, points.coordinates)
    assert LOOSE.decode(again[:4])["rate"].tolist() == rates[:4]
    with pytest.raises(gd.InvalidPointError, match="without its value"):
        LOOSE.decode(again)
    with pytest.raises(gd.InvalidPointError, match="rate"):
        LOOSE.from_coordinates([[1, 1, -1e4]])


def test_negative_values_of_a_log_variable_come_back_from_coordinates():
    rates = [-(2.0**-100), -(2.0**100), *-(10 ** np.random.default_rng(0).uniform(-30, 30, 200))]
    points = LOOSE.encode([{"rate": rate} for rate in rates])
    assert LOOSE.decode(LOOSE.from_coordinates(points.coordinates))["rate"].tolist() == rates


def test_an_unbounded_log_variable_has_no_cap_to_give():
    domain = gd.Domain([gd.Real("rate", 1, math.inf, log=True)], strict=False)
    with pytest.raises(gd.InvalidPointError, match="must be positive"):
        domain.encode({"rate": 0})


def test_the_triangle_inequality_holds_on_new_data():
    table = [
        {"n": n, "width": width, "rate": rate}
        for n in (None, 1, 1.5, 99)
        for width in (None, 3, -50)
        for rate in (None, 0, -1, 0.1, 1e9)
    ]
    d = gd.Distance(LOOSE, p=1, theta=0.5).cdist(table)
    assert (d + np.eye(len(d)) > 0).all()
    assert (d[:, None, :] <= (d[:, :, None] + d[None]) * (1 + 1e-12)).all()


def test_fresh_autoweka_samples_encode_under_an_inferred_domain(data):
    space = space_domain(data, "autoweka")
    seen, fresh = (space.decode(space.sample(2000, seed=seed)) for seed in (0, 1))
    points = gd.infer_domain(seen).encode(fresh)
    assert np.isfinite(gd.cdist(points[:100], points)).all()
