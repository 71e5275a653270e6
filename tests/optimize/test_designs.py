"""Designs cover the architectures, and never repeat a point."""

import pytest

import graphdist as gd
from graphdist.optimize import SpaceUsedUpError, design


def test_a_small_space_is_used_up():
    domain = gd.Domain([gd.Integer("n", 1, 5)])
    assert sorted(domain.decode(design(domain, 3, existing={"n": [2, 4]}))["n"]) == [1, 3, 5]
    with pytest.raises(SpaceUsedUpError):
        design(domain, 6)
