"""Changed points are made valid, and keep what they can."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_domains import random_domain

import graphdist as gd
from graphdist.domain.repair import REDRAW, Repair
from graphdist.domain.sampling import where_test

nan = np.nan


def repaired(domain, values, where=None):
    repair = Repair(domain._graph, where_test(domain._reader, where))
    return repair(np.array(values, dtype=np.float64), np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(20))
def test_any_values_become_valid_and_valid_ones_stay(seed):
    domain, random = random_domain(seed), np.random.default_rng(seed)
    valid = domain.sample(60, seed=seed)._values()
    assert_array_equal(repaired(domain, valid), valid)

    moved = valid + random.normal(scale=3, size=valid.shape)
    changed = np.choose(random.integers(4, size=valid.shape), [valid, moved, nan, REDRAW])
    mended = repaired(domain, changed)
    assert mended.shape[1] > 0
    assert domain._validator.faults(mended) is None


def test_a_number_moves_to_the_nearest_value_that_its_rules_and_where_allow():
    domain = gd.Domain(
        [
            gd.Real("share", 0, 1, step=0.25),
            gd.Real("rest", 0, "1 - share"),
            gd.Integer("n", 1, 9, when="share > 0"),
        ],
        forbidden=["n == 2"],
    )
    points = [[0.7, 0.9, 8.6], [-3, 0.4, 5], [0.5, 0.1, 2.2]]
    found = repaired(domain, np.transpose(points), where="rest <= 0.3")
    assert_allclose(found.T, [[0.75, 0.25, 9], [0, 0.3, nan]])


def test_each_of_many_levels_can_be_drawn():
    domain = gd.Domain([gd.Categorical("ligand", range(700))])
    assert len(np.unique(repaired(domain, [[REDRAW] * 20_000]))) == 700
