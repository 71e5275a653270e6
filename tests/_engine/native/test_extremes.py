"""At the ends of floating point the result is right or refused, never a silent 0 or infinity."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_distances import NORMS

import graphdist as gd
from graphdist._engine.axes import Axis, Kind
from graphdist._engine.terms import Term
from graphdist._kernels import Engine

PLANE = gd.Domain([gd.Real(name, -math.inf, math.inf) for name in "xy"])


def every_route(distance, x, y):
    many = distance.domain.encode([y] * 64)
    return [
        distance(x, y),
        distance.cdist(x, many)[0, 5],
        distance.cdist(many, x)[5, 0],
        distance.pdist([x, y])[0],
        gd.NeighborIndex(distance, many).query(x, 1)[0][0, 0],
        gd.reference.cdist(distance, x, y)[0, 0],
    ]


@pytest.mark.parametrize("p", [*NORMS, 1e4])
@pytest.mark.parametrize("size", [1e-300, 1e-160, 1e-30, 1e-8, 1e30, 1e160, 1e300])
def test_tiny_and_huge_values(p, size):
    expected = 4 * size * (1 if p == math.inf else (1 + 0.75**p) ** (1 / p))
    found = every_route(
        gd.Distance(PLANE, p=p), {"x": 0, "y": size}, {"x": 3 * size, "y": 5 * size}
    )
    assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("weight", [1e-300, 1e-100, 1e100, 1e300])
def test_tiny_and_huge_weights(p, weight):
    domain = gd.Domain([gd.Categorical("c", ["a", "b"]), gd.Integer("n", 0, 4, when="c == 'b'")])
    distance = gd.Distance(domain, p=p, weights=weight)
    found = every_route(distance, {"c": "a"}, {"c": "b", "n": 1})
    assert_allclose(found, weight * 2 ** (1 / p), rtol=1e-13)
    found = every_route(distance, {"c": "b", "n": 2}, {"c": "b", "n": 1})
    assert_allclose(found, weight / 4, rtol=1e-13)


@pytest.mark.parametrize("p", NORMS)
def test_a_near_duplicate_keeps_its_digits_beside_large_shared_terms(p):
    domain = gd.Domain([gd.Real(name, 0, 1, optional=True) for name in "abc"])
    distance = gd.Distance(domain, p=p, weights={"a": 1e9 / 7, "b": 1 / 3}, theta=1.1)
    found = every_route(distance, {"a": 0.3, "c": 0.5}, {"a": 0.3, "c": 0.5 + 2**-53})
    assert_allclose(found, 2**-53, rtol=1e-13)


@pytest.mark.parametrize("p", NORMS)
def test_an_unbounded_excludable_variable_gives_infinity_and_never_nan(p):
    distance = gd.Distance(gd.Domain([gd.Real("x", 0, math.inf, optional=True)]), p=p)
    expected = [[0, 0, math.inf, math.inf]] * 2 + [[math.inf] * 2 + row for row in ([0, 2], [2, 0])]
    assert_allclose(distance.cdist({"x": [None, None, 1, 3]}), expected, rtol=1e-15)
    assert not distance.replace(weights=0).cdist({"x": [None, 1, 3]}).any()


@pytest.mark.parametrize("size", [1e-60, 1e60])
def test_what_float32_cannot_hold_is_refused(size):
    with pytest.raises(OverflowError, match="float64"):
        gd.pdist([[0, 0], [size, 0]], PLANE, dtype=np.float32)


def test_what_float64_cannot_hold_is_refused():
    distance, table = gd.Distance(PLANE, weights=1e300), [[0, 0], [1e300, 0]]
    for call in (
        lambda: distance.pdist(table),
        lambda: distance.explain(table[:1], table[1:]),
        lambda: gd.reference.pdist(distance, table),
        lambda: distance.paired(table, table[::-1]),
        lambda: gd.NeighborIndex(distance, table).query(k=1),
    ):
        with pytest.raises(OverflowError, match="Rescale"):
            call()
    with pytest.raises(ValueError, match="beyond the range"):
        gd.Distance(gd.Domain([gd.Real("x", 0, 1e-300)]), weights=1e300)


@pytest.mark.parametrize("p", [2, math.inf])
def test_more_labels_than_a_narrow_count_holds(p):
    count = 2**16
    label = Axis("label", Kind.LABEL)
    engine = Engine([Term(i, label, 1, 1, 1) for i in range(count)], count, p)
    out = np.empty((1, 1))
    engine.fill(np.zeros((1, count)), np.ones((1, count)), out)
    assert out[0, 0] == count ** (1 / p)
