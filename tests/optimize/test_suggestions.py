"""What the optimiser suggests: valid, new and diverse points, which heed failures and limits."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from public_domains import turbofan_domain
from random_domains import random_domain

import graphdist as gd
from graphdist.optimize import Optimizer, minimize

pytestmark = pytest.mark.filterwarnings("ignore::graphdist.optimize.OptimizeWarning")

PLANE = gd.Domain([gd.Real("x", 0, 1), gd.Real("y", 0, 1)])
RULED = gd.Domain(
    [
        gd.Categorical("kind", ["a", "b", "c"], allowed={"c": "n >= 4"}),
        gd.Integer("n", 2, 20, step=2),
        gd.Integer("m", 1, "n", when="kind != 'a'"),
        gd.Real("share", 0.1, 0.9, step=0.05),
        gd.Real("rest", 0, "1 - share", closed="left"),
    ],
    forbidden=["kind == 'b' and m > 10", "share + rest > 0.95"],
)
SEEDS = range(3)


def assert_valid_and_new(domain, points):
    assert domain.check(points) == []
    distances = gd.Distance(domain).pdist(points)
    assert (distances > 0).all()


def recorded(objective, domain, budget, **options):
    """Return the dicts that the objective was called with."""
    points = []
    minimize(lambda point: points.append(point) or objective(point), domain, budget, **options)
    return points


def test_suggestions_keep_to_the_rules_that_the_objective_pushes_against():
    def greedy(point):
        return -point["share"] - 2 * point["rest"] - point.get("m", 0) * (point["kind"] == "b")

    assert_valid_and_new(RULED, recorded(greedy, RULED, 35, seed=0))


@pytest.mark.parametrize("seed", range(8))
def test_suggestions_are_valid_and_new_in_any_domain(seed):
    domain = random_domain(seed, n_variables=7, strict=seed != 7)
    optimizer, asked = Optimizer(domain, seed=seed), []
    for count in (14, 2, 3):
        batch = optimizer.ask(count)
        values = np.nansum(domain.encode(batch).coordinates, axis=1)
        values[0] = np.nan
        optimizer.tell(batch, values)
        asked += batch
    assert optimizer.pending == []
    assert_valid_and_new(domain.replace(strict=True), asked)


def test_every_point_of_a_small_space_is_tried_once():
    domain = gd.Domain(
        [gd.Categorical("kind", ["a", "b"]), gd.Integer("n", 1, 20, when="kind == 'b'")],
        forbidden=["n == 7"],
    )
    with pytest.warns(UserWarning, match="after 20 of 50 evaluations. The space is used up"):
        result = minimize(lambda point: point.get("n", 0), domain, 50, seed=0)
    assert sorted(result.values) == [n for n in range(21) if n != 7]
    assert result.stopped == "used up"


def test_where_narrows_new_points_and_old_ones_stay():
    old = RULED.sample(15, seed=0, where="kind != 'b'"), np.arange(15)
    options = {"where": "kind == 'b' and n <= 6", "warm_start": old, "seed": 0}
    points = recorded(lambda point: point["rest"], RULED, 6, **options)
    assert [(point["kind"], point["n"] <= 6) for point in points] == [("b", True)] * 6


def warmed(seed):
    optimizer, points = Optimizer(PLANE, seed=seed), PLANE.sample(14, seed=seed)
    optimizer.tell(points, np.sin(7 * points.coordinates).sum(axis=1))
    return optimizer


@pytest.mark.parametrize("ask", [lambda o: o.ask(5), lambda o: [o.ask() for _ in range(5)]])
def test_a_batch_is_diverse_whether_asked_at_once_or_one_by_one(ask):
    gaps = [np.median(gd.pdist(ask(warmed(seed)), PLANE)) for seed in SEEDS]
    assert np.median(gaps) > 0.05


def test_a_suggestion_keeps_away_from_a_point_that_was_declared_pending():
    gaps = []
    for seed in SEEDS:
        favourite = warmed(seed).ask()
        optimizer = warmed(seed)
        optimizer.add_pending(favourite)
        gaps.append(gd.Distance(PLANE)(optimizer.ask(), favourite))
    assert np.median(gaps) > 0.01


def test_it_learns_to_avoid_a_branch_that_always_fails():
    domain = gd.Domain([gd.Categorical("solver", ["sound", "broken"]), *PLANE])

    def objective(point):
        if point["solver"] == "broken":
            raise FloatingPointError
        return (point["x"] - 0.3) ** 2 + (point["y"] - 0.6) ** 2

    late = [minimize(objective, domain, 26, seed=seed).failed[14:] for seed in SEEDS]
    assert np.mean(late) < 0.2


def test_it_avoids_the_turbofan_architecture_that_always_fails(data):
    runs = pd.read_csv(data / "runs/turbofan.csv")
    assert np.isinf(runs.objective[runs.mixed_nozzle == 1]).all()
    optimizer = Optimizer(turbofan_domain(), seed=0)
    optimizer.tell(runs.sample(300, random_state=0), "objective")
    assert sum(point.get("mixed_nozzle", 0) for point in optimizer.ask(8)) <= 1


def test_it_finds_the_best_point_within_a_limit():
    def outputs(point):
        return {"gain": point["x"] + point["y"], "load": point["x"] ** 2 + point["y"] ** 2}

    goals = {"objectives": {"gain": "max"}, "constraints": {"load": (None, 0.5)}}
    results = [minimize(outputs, PLANE, 24, **goals, seed=seed) for seed in SEEDS]
    assert all(outputs(result.best)["load"] <= 0.5 for result in results)
    # The optimum is 1. One random point in 200 is feasible and above 0.97.
    assert np.median([result.value for result in results]) > 0.97


def test_it_spreads_over_a_front():
    def outputs(point):
        return point["x"], 1 - point["x"] ** 0.5 + 4 * abs(point["y"] - 0.5)

    areas = []
    for seed in SEEDS:
        first, second = minimize(outputs, PLANE, 40, objectives=["f", "g"], seed=seed).value.T
        areas.append(np.diff(first, append=1) @ np.maximum(1 - second, 0))
    # The true front dominates 2/3 of the unit square, and 40 random points about 0.43.
    assert np.median(areas) > 0.55


def test_the_example_beats_random_search():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/bayesian_optimisation.py"))
    space, loss = example["SPACE"], example["loss"]
    random = [loss(space.reduce(point)) or np.inf for point in space.sample(600, seed=0)]
    usual = np.median(np.reshape(random, (-1, 30)).min(axis=1))
    assert np.median([minimize(loss, space, 30, seed=seed).value for seed in SEEDS]) < usual
