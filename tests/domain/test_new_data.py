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


def test_values_with_no_logarithm_continue_the_scale_in_order():
    rates = [-1e307, -2.0, -1.0, -1e-5, 0.0, 1e-9, 1e-4, 1e-3, 0.1]
    points = LOOSE.encode([{"rate": rate} for rate in rates])
    assert LOOSE.decode(points)["rate"].tolist() == rates
    coordinates = points.coordinates[:, 2]
    assert (np.diff(coordinates) > 0).all()
    # The range spans a factor of 100, so the curve is mirrored at 1e-4, and 0 is where 5e-5 was.
    np.testing.assert_allclose(coordinates[[4, 6, 7, 8]], np.log([5e-5, 1e-4, 1e-3, 0.1]))
    assert gd.Distance(LOOSE)({"rate": 0}, {"rate": -0.0}) == 0


def test_values_with_no_logarithm_come_back_from_coordinates():
    rates = [0.0, *-(10 ** np.random.default_rng(0).uniform(-8, 30, 200))]
    points = LOOSE.encode([{"rate": rate} for rate in rates])
    again = LOOSE.decode(LOOSE.from_coordinates(points.coordinates))["rate"]
    np.testing.assert_allclose(again, rates, rtol=1e-9)
    with pytest.raises(gd.InvalidPointError, match="rate"):
        LOOSE.from_coordinates([[1, 1, -1e4]])


def test_an_unbounded_log_variable_has_no_place_for_zero():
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
