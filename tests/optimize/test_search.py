"""The search's formulas against quadrature, and its habits on problems made to need them."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, stats

import graphdist as gd
from graphdist.optimize import minimize
from graphdist.optimize._search.acquisition import Acquisition, Limit, log_expected_improvement
from graphdist.optimize._search.branches import fork_of

PLANE = gd.Domain([gd.Real("x", -5, 5), gd.Real("y", -5, 5)])


def believing(means, deviations):
    return SimpleNamespace(at=lambda _: (np.array(means, float), np.array(deviations, float)))


def median_best(objective, domain, budget, **options):
    return np.median(
        [minimize(objective, domain, budget, seed=s, **options).value for s in range(3)]
    )


@pytest.mark.parametrize("mean", [-3, -0.1, 0, 2, 12, 60])
def test_expected_improvement_is_the_integral(mean):
    def scaled(gain):
        return gain * math.exp(stats.norm.logpdf(-gain, mean, 2) - stats.norm.logpdf(0, mean, 2))

    expected = math.log(integrate.quad(scaled, 0, 30)[0]) + stats.norm.logpdf(0, mean, 2)
    assert log_expected_improvement(0, np.array([mean]), np.array([2])) == pytest.approx(expected)


@pytest.mark.parametrize(("low", "high"), [(-math.inf, 1), (0, math.inf), (-1, 0.5), (6, 7)])
def test_the_chance_of_a_range_is_the_normal_distributions(low, high):
    found = Limit(believing([0.2], [0.8]), low, high).log_chance(np.zeros((1, 1)))
    assert np.exp(found) == pytest.approx(
        stats.norm.sf(low, 0.2, 0.8) - stats.norm.sf(high, 0.2, 0.8)
    )


def test_points_rank_by_the_area_that_they_add_to_a_front():
    # Beside (0, 1) and (1, 0), these add 0.64, 0.25, 0.04 and nothing.
    places, sure = [0.2, 0.5, 0.8, 1.1], [1e-9] * 4
    objectives = [believing(places, sure), believing(places, sure)]
    objectives[0].fitted, objectives[1].fitted = np.eye(2)
    both = np.ones(2, bool)
    acquisition = Acquisition.of(objectives, [], None, both, both, np.random.default_rng(0))
    gains = np.exp(acquisition(np.zeros((4, 1))))
    assert (np.diff(gains) < 0).all()
    assert gains[1] / gains[0] == pytest.approx(0.25 / 0.64, abs=0.15)
    assert gains[3] < 0.01 * gains[2]


def test_a_smooth_minimum_is_closed_in_on():
    assert median_best(lambda p: (p["x"] - 1) ** 2 + p["y"] ** 2, PLANE, 35) < 0.01


def test_values_that_span_decades_are_told_apart_near_the_best():
    assert median_best(lambda p: math.expm1(3 * math.hypot(p["x"] - 1, p["y"])), PLANE, 40) < 0.3


def test_a_better_run_outside_where_does_not_distract():
    def bowl(point):
        return (point["x"] - 1) ** 2 + point["y"] ** 2

    old = [PLANE.reduce(point) for point in PLANE.sample(30, seed=0, where="x < 3")]
    for seed in range(3):
        warm = minimize(
            bowl, PLANE, 15, where="x >= 3", warm_start=(old, list(map(bowl, old))), seed=seed
        )
        assert warm.values[30:].min() < 4.02


def test_a_branch_that_is_poor_at_random_but_best_when_tuned_is_found():
    domain = gd.Domain(
        [
            gd.Categorical("learner", ["easy", "hard"]),
            gd.Real("e", 0, 1, when="learner == 'easy'"),
            *(gd.Real(f"h{n}", 0, 1, when="learner == 'hard'") for n in range(4)),
        ]
    )

    def error(point):
        if point["learner"] == "easy":
            return 0.2 + 0.1 * (point["e"] - 0.5) ** 2
        return 0.1 + sum(abs(point[f"h{n}"] - 0.1) for n in range(4)) / 2

    assert fork_of(domain) == 0
    assert fork_of(PLANE) is None
    assert median_best(error, domain, 80) < 0.2


def test_few_runs_fail_when_the_minimum_is_on_the_edge_of_failure():
    def bowl(point):
        return point["x"] ** 2 + point["y"] ** 2 if point["x"] < -3.8 else None

    failures = [minimize(bowl, PLANE, 50, seed=seed).failed[25:].mean() for seed in range(3)]
    assert np.mean(failures) < 0.6  # Of random points, 88% fail.


def test_a_narrow_range_far_from_zero_is_searched():
    domain = gd.Domain([gd.Real("hertz", 1_420_405_751, 1_420_405_752)])
    assert median_best(lambda point: (point["hertz"] - 1_420_405_751.77) ** 2, domain, 20) < 1e-5


def test_runs_that_often_fail_by_chance_do_not_stop_the_search():
    luck = np.random.default_rng(0)

    def flaky(point):
        return (point["x"] - 1) ** 2 + point["y"] ** 2 if luck.random() < 0.5 else None

    bests = [minimize(flaky, PLANE, 60, seed=seed).value for seed in range(5)]
    assert np.median(bests) < 0.05  # Of 30 random points, the best has about 0.7.


def test_a_run_that_failed_by_chance_does_not_hide_the_minimum_at_its_place():
    line = gd.Domain([gd.Real("x", 0, 1)])
    # Each of these has failed once and succeeded once, so failure owes nothing to the point.
    twice = np.repeat(np.r_[np.linspace(0, 0.3, 7), np.linspace(0.7, 1, 7)], 2)
    values = np.where(np.arange(28) % 2, (twice - 0.5) ** 2, np.nan)
    old = {"x": [*twice, 0.47, 0.5, 0.53]}, [*values, None, None, None]
    firsts = [minimize(lambda p: p["x"], line, 1, warm_start=old, seed=s) for s in range(9)]
    assert np.median([abs(result.values[-1] - 0.5) for result in firsts]) < 0.05
