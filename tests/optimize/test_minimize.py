"""`minimize` in one process: failures, warm starts, checkpoints, and what an interruption keeps."""

import itertools
import math
import re
import signal
import tempfile

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist.optimize import Optimizer, OptimizeWarning, minimize
from graphdist.optimize._search.strategy import Strategy

pytestmark = pytest.mark.filterwarnings("ignore::graphdist.optimize.OptimizeWarning")

PLANE = gd.Domain([gd.Real("x", 0, 1), gd.Real("y", 0, 1)])


def bowl(point):
    return (point["x"] - 0.3) ** 2 + (point["y"] - 0.6) ** 2


def scripted(*steps, then=bowl):
    """Return an objective that returns or raises each step in turn, and counts its calls."""

    def objective(point):
        objective.calls += 1
        step = steps[objective.calls - 1] if objective.calls <= len(steps) else then
        if isinstance(step, BaseException):
            raise step
        return step(point) if callable(step) else step

    objective.calls = 0
    return objective


def test_a_seed_gives_the_same_run_and_no_seed_does_not():
    first, again, other = (minimize(bowl, PLANE, 14, seed=seed).values for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert minimize(bowl, PLANE, 2).best != minimize(bowl, PLANE, 2).best


def test_the_objective_may_change_its_dict():
    result = minimize(lambda point: point.pop("x"), PLANE, 3)
    assert result.values.tolist() == result.table()["x"].tolist()
    assert result.stopped == "budget"


def test_each_kind_of_failure_counts_against_the_budget():
    objective = scripted(math.nan, None, math.inf, -math.inf, OSError("no licence"), OSError(), 5)
    with pytest.warns(OptimizeWarning, match="raised OSError: no licence") as caught:
        result = minimize(objective, PLANE, 7)
    assert [warning.filename for warning in caught] == [__file__]
    assert result.failed.tolist() == [True] * 6 + [False]
    assert (result.value, result.errors) == (5, {4: "OSError: no licence", 5: "OSError"})


@pytest.mark.parametrize(
    ("error", "budget", "calls"),
    [(KeyError("rate"), 500, 10), (ArithmeticError("diverged"), 500, 30), (OSError("gone"), 3, 3)],
)
def test_if_every_start_fails_the_objectives_own_error_is_raised(error, budget, calls):
    objective = scripted(None if calls > 10 else error, then=error)
    with pytest.raises(type(error), match="all failed") as caught:
        minimize(objective, PLANE, budget)
    assert caught.value is error
    assert caught.traceback[-1].name == "objective"
    assert objective.calls == len(error.result) == calls


def test_an_objective_that_returns_nothing_is_reported():
    with pytest.raises(RuntimeError, match=r"4 evaluations all failed\. .* returned None"):
        minimize(lambda point: None, PLANE, 4)


def test_a_broken_objective_leaves_no_false_failures_in_the_checkpoint(tmp_path):
    options = {"checkpoint": tmp_path / "runs.json", "seed": 0}
    minimize(bowl, PLANE, 2, **options)
    with pytest.raises(NameError):
        minimize(scripted(then=NameError("typo")), PLANE, 50, **options)
    result = minimize(bowl, PLANE, 5, **options)
    assert_array_equal(result.values, minimize(bowl, PLANE, 5, seed=0).values)


def test_no_feasible_run_is_said_aloud():
    with pytest.warns(OptimizeWarning, match="of 3 runs, none keeps to the limits"):
        result = minimize(lambda point: (1, 9), PLANE, 3, constraints={"mass": (None, 2)})
    assert result.best is None


OLD = {"x": [0.3, 0.9], "y": [0.6, 0.1]}


@pytest.mark.parametrize(
    "warm_start",
    [
        (OLD, [-1, None]),
        (OLD, {"value": [-1, None]}),
        (pd.DataFrame(OLD).assign(cost=[-1, None]), "cost"),
        {**OLD, "value": [-1, None]},
        ({"x": 0.3, "y": 0.6, "value": -1}, {"x": 0.9, "y": 0.1, "value": None}),
    ],
)
def test_a_warm_start_is_no_part_of_the_budget(warm_start):
    result = minimize(bowl, PLANE, 3, warm_start=warm_start)
    assert (len(result), result.best) == (5, {"x": 0.3, "y": 0.6})
    assert len(minimize(bowl, PLANE, 1, warm_start=result)) == 6


def test_progress_shows_the_count_and_the_best(capsys, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("tqdm.std.time", lambda: next(ticks))  # Or it would skip quick steps.
    minimize(scripted(7, None, 2), PLANE, 3, progress=True)
    assert re.search(r"3/3 .*value=2, 1 failed", capsys.readouterr().err)
    minimize(bowl, PLANE, 3)
    assert capsys.readouterr().err == ""


def test_ctrl_c_returns_the_finished_runs():
    with pytest.warns(OptimizeWarning, match="after 2 of 9 evaluations. It was interrupted"):
        result = minimize(scripted(4, 3, lambda _: signal.raise_signal(signal.SIGINT)), PLANE, 9)
    assert (result.values.tolist(), result.stopped) == ([4, 3], "interrupted")


@pytest.mark.parametrize("crash", [SystemExit(1), "no number"])
def test_a_crash_leaves_the_runs_in_the_error_and_in_a_file(crash, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises((SystemExit, ValueError), match="To resume") as caught:
        minimize(scripted(4, 3, crash), PLANE, 9)
    assert caught.value.result.values.tolist() == [4, 3]
    [rescued] = tmp_path.iterdir()
    assert rescued.name in caught.value.__notes__[0]
    assert minimize(scripted(2), PLANE, 3, checkpoint=rescued).values.tolist() == [4, 3, 2]


def test_a_rerun_gives_the_run_that_was_cut_short(tmp_path, monkeypatch):
    options = {"warm_start": (OLD, [1, None]), "seed": 3}
    whole = minimize(bowl, PLANE, 15, **options)
    options["checkpoint"] = tmp_path / "runs.json"
    minimize(scripted(*[bowl] * 12, KeyboardInterrupt()), PLANE, 15, **options)

    def interrupted(*arguments, propose=Strategy.propose):
        propose(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Strategy, "propose", interrupted)
        assert len(minimize(bowl, PLANE, 15, **options)) == 2 + 13
    objective = scripted()
    for _ in range(2):
        assert_array_equal(minimize(objective, PLANE, 15, **options).values, whole.values)
    assert objective.calls == 2


def test_a_saved_optimiser_is_a_checkpoint_whose_pending_points_run_first(tmp_path):
    optimizer = Optimizer(PLANE)
    optimizer.add_pending(OLD)
    optimizer.save(tmp_path / "runs.json")
    result = minimize(scripted(1, OSError("gone")), PLANE, 3, checkpoint=tmp_path / "runs.json")
    assert result.table()["x"][:2].tolist() == OLD["x"]
    assert Optimizer.load(tmp_path / "runs.json").result.errors == {1: "OSError: gone"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"domain": [gd.Real("x", 0, 2), gd.Real("y", 0, 1)]}, "another domain"),
        ({"objectives": "max"}, "other objectives"),
        ({"seed": 1}, "another seed"),
        ({"warm_start": (OLD, [1, 2])}, "another warm start"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused_and_left_alone(tmp_path, changes, message):
    path = tmp_path / "runs.json"
    options = {"domain": PLANE, "budget": 3, "seed": 0, "checkpoint": path}
    minimize(bowl, **options)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        minimize(bowl, **options | changes)
    assert path.read_bytes() == before


def test_a_checkpoint_that_cannot_be_used_is_refused_before_any_evaluation(tmp_path):
    objective = scripted()
    (tmp_path / "runs.csv").write_text("x,y\n")
    with pytest.raises(ValueError, match="not valid JSON"):
        minimize(objective, PLANE, 3, checkpoint=tmp_path / "runs.csv")
    with pytest.raises(FileNotFoundError):
        minimize(objective, PLANE, 3, checkpoint=tmp_path / "absent/runs.json")
    assert (objective.calls, (tmp_path / "runs.csv").read_text()) == (0, "x,y\n")


@pytest.mark.parametrize(("way", "sign"), [("min", 1), ("max", -1)])
def test_a_penalty_steers_the_search_as_a_failure_does(way, sign):
    start = [{"x": x, "y": y} for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]

    def suggestions(failure):
        optimizer = Optimizer(PLANE, objectives=way, seed=0)
        optimizer.tell(start, [sign * (failure if p["x"] > 0.8 else bowl(p)) for p in start])
        return optimizer.ask(2)

    assert suggestions(1e9) == suggestions(math.nan)
    assert suggestions(-1e9) != suggestions(math.nan)
