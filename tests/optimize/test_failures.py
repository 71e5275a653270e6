"""Failures are heeded as far as they show a pattern."""

import numpy as np
import pytest
from scipy.special import betaln, ndtr

import graphdist as gd
from graphdist.optimize._search.evidence import Evidence
from graphdist.optimize._search.failures import (
    log_odds_of_likeness,
    log_odds_of_regions,
    share_of_wary_steps,
)
from graphdist.optimize._search.surrogates import Success

PLANE = gd.Domain([gd.Real("x", 0, 1), gd.Real("y", 0, 1)])


def wary_share(cells, succeeded):
    points = PLANE.encode(cells)
    values = np.where(succeeded, 0.0, np.nan)[:, None]
    evidence = Evidence(points, values, values[:, :0], points[:0], np.ones(len(cells), bool))
    success = Success(PLANE, None).belief(points.coordinates, succeeded, len(cells))
    return share_of_wary_steps(evidence, success, gd.Distance(PLANE))


@pytest.mark.parametrize("rate", [0.3, 0.6])
def test_failures_by_chance_are_seldom_heeded(rate):
    random = np.random.default_rng(0)
    shares = [wary_share(random.random((80, 2)), random.random(80) > rate) for _ in range(15)]
    assert np.median(shares) < 0.3


@pytest.mark.parametrize("rate", [0, 0.2])
def test_a_region_that_fails_is_heeded_even_beside_chance(rate):
    random = np.random.default_rng(0)
    cells = random.random((80, 2))
    assert wary_share(cells, (cells[:, 0] < 0.6) & (random.random(80) > rate)) > 0.95


def test_small_patches_are_heeded_once_runs_have_come_back_to_them():
    random = np.random.default_rng(0)
    cells = np.tile(random.uniform(0.1, 0.9, (12, 2)), (2, 1)) + random.normal(0, 1e-3, (24, 2))
    assert wary_share(cells, np.arange(24) % 2 == 0) > 0.95


def test_the_evidence_of_the_model_is_the_mean_likelihood_under_its_prior():
    cells = PLANE.sample(9, seed=0).coordinates
    succeeded = cells[:, 0] < np.median(cells[:, 0])
    belief = Success(PLANE, None).belief(cells, succeeded, 9)
    process = belief.process
    prior = process.covariance._between(process.placed, process.placed) + process.offset
    draws = np.random.default_rng(0).multivariate_normal([0] * 9, belief.variance * prior, 100_000)
    likelihood = ndtr(np.where(succeeded, draws, -draws)).prod(axis=1).mean()
    expected = np.log(likelihood) - betaln(1 + 4, 1 + 5)
    assert log_odds_of_regions(belief, succeeded) == pytest.approx(expected, abs=0.15)


def test_two_runs_at_one_point_weigh_as_by_hand():
    # At a rate that is not known, two runs end alike two times in three.
    pairs = [True, True], [True, False]
    odds = [np.exp(log_odds_of_likeness(np.zeros((2, 2)), np.array(ends))) for ends in pairs]
    assert odds == pytest.approx([0.98 * 3 / 2 + 0.02, 0.02], rel=0.01)
