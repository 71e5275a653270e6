"""`minimize` with several workers, and under real signals."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from operator import itemgetter

import pytest
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist.optimize import Optimizer, minimize

pytestmark = pytest.mark.filterwarnings("ignore::graphdist.optimize.OptimizeWarning")
on_posix = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")

LINE = gd.Domain([gd.Real("x", 0, 1)])
PATIENCE = 60


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def unhurried(point):
    time.sleep(random.random() / 100)
    return (point["x"] - 0.3) ** 2


def test_a_count_runs_closures_in_processes_and_outlives_one_that_dies():
    class FussyError(Exception):
        def __init__(self, code, text):  # Unpickling would call it with one argument.
            super().__init__(f"{text} {code}")

    def objective(point):
        if point["n"] == 1:
            os._exit(3)
        if point["n"] == 2:
            raise FussyError(7, "code")
        return os.getpid()

    result = minimize(objective, [gd.Integer("n", 1, 8)], 8, workers=2, seed=0)
    errors = {result.table()["n"][row]: text for row, text in result.errors.items()}
    assert errors.keys() == {1, 2}
    assert "unexpectedly terminated" in errors[1]
    assert "FussyError: code 7" in errors[2]
    assert os.getpid() not in result.values


def test_a_count_runs_that_many_processes_at_once(tmp_path):
    def objective(_):
        # Without a meeting, one quick process could make every evaluation.
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + PATIENCE
        while len(os.listdir(tmp_path)) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        return os.getpid()

    processes = set(minimize(objective, LINE, 4, workers=2, seed=0).values)
    assert len(processes - {os.getpid()}) == 2


def test_an_objective_that_cannot_be_copied_runs_in_threads():
    all_three = threading.Barrier(3, timeout=PATIENCE)
    result = minimize(lambda point: all_three.wait(), LINE, 6, workers=3)
    assert sorted(result.values) == [0, 0, 1, 1, 2, 2]


def test_minus_one_is_a_worker_for_each_core(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    all_four = threading.Barrier(4, timeout=PATIENCE)
    assert sorted(minimize(lambda _: all_four.wait(), LINE, 4, workers=-1).values) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="at least 1"):
        minimize(len, LINE, 4, workers=0)


@pytest.mark.parametrize(("size", "at_once"), [(3, None), (8, 3)])
def test_an_executor_is_kept_busy_and_left_open(size, at_once):
    all_three = threading.Barrier(3, timeout=PATIENCE)
    running, most = set(), []

    def objective(point):
        running.add(point["x"])
        all_three.wait()
        most.append(len(running))
        all_three.wait()
        running.remove(point["x"])
        return 0

    with ThreadPoolExecutor(size) as pool:
        assert not minimize(objective, LINE, 6, workers=pool, at_once=at_once).failed.any()
        assert pool.submit(max, most).result() == 3


def test_without_a_seed_no_worker_waits_for_a_slow_one():
    calls, others_done = [], threading.Event()

    def objective(point):
        calls.append(point)
        if calls[0] is point:
            return others_done.wait(PATIENCE)
        if len(calls) == 6:
            others_done.set()
        return 1

    assert minimize(objective, LINE, 6, workers=2).values.tolist() == [1] * 6


def test_a_seed_gives_the_same_run_whichever_worker_is_faster(tmp_path):
    is_overtaken = threading.Event()

    def cut_short(point):
        place = whole.table()["x"].tolist().index(point["x"])
        if place == 15:  # With three workers, it starts once the first 13 have ended.
            is_overtaken.set()
        if place == 13:
            is_overtaken.wait(PATIENCE)
            raise KeyboardInterrupt
        return unhurried(point)

    with ThreadPoolExecutor(3) as pool:
        options = {"workers": pool, "seed": 0}
        whole = minimize(unhurried, LINE, 18, **options)
        options["checkpoint"] = tmp_path / "runs.json"
        part = minimize(cut_short, LINE, 18, **options)
        assert 13 <= len(part) < 18
        assert_array_equal(Optimizer.load(tmp_path / "runs.json").result.values, part.values)
        assert_array_equal(minimize(unhurried, LINE, 18, **options).values, whole.values)


def test_an_executor_that_breaks_is_no_failure_of_the_objective(tmp_path):
    class Breaking(ThreadPoolExecutor):
        left = 2

        def submit(self, *arguments):
            self.left -= 1
            if self.left >= 0:
                return super().submit(*arguments)
            future = Future()
            future.set_exception(BrokenExecutor("the cluster is gone"))
            return future

    with Breaking(1) as pool, pytest.raises(BrokenExecutor) as caught:
        minimize(unhurried, LINE, 9, workers=pool, checkpoint=tmp_path / "runs.json")
    assert caught.value.result.failed.tolist() == [False, False]
    assert len(Optimizer.load(tmp_path / "runs.json").pending) == 1


def test_the_standard_pool_of_processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert minimize(len, LINE, 3, workers=pool).values.tolist() == [1, 1, 1]
        with pytest.raises(KeyError, match="In the worker:\nTraceback"):
            minimize(itemgetter("rate"), LINE, 2, workers=pool)


# Each evaluation notes its process, and the sixth point of the seed never ends.
SCRIPT = """
import json, os, sys, time
import graphdist as gd
from graphdist.optimize import minimize

def objective(point):
    with open("processes", "a") as file:
        print(os.getpid(), file=file)
    if point["x"] == float(sys.argv[1]):
        time.sleep(600)
    return (point["x"] - 0.3) ** 2

options = dict(seed=0, workers=2, checkpoint="runs.json")
result = minimize(objective, [gd.Real("x", 0, 1)], 14, **options)
print(json.dumps([result.stopped, result.values.tolist()]))
"""


def is_alive(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@on_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_loses_no_finished_evaluation(tmp_path, name):
    path = tmp_path / "runs.json"
    with ThreadPoolExecutor(2) as pool:
        whole = minimize(unhurried, LINE, 14, seed=0, workers=pool)
    # The seventh ends while the sixth is still running.
    finished = whole.values[[0, 1, 2, 3, 4, 6]].tolist()
    command = [sys.executable, "-c", SCRIPT, str(whole.table()["x"][5])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as child:
        try:
            wait_for(lambda: path.exists() and len(Optimizer.load(path).result) == 6)
            if name == "SIGINT":
                os.killpg(child.pid, signal.SIGINT)  # A terminal signals the workers too.
            else:
                child.kill()
            output, errors = child.communicate(timeout=PATIENCE)
            processes = set((tmp_path / "processes").read_text().split())
            wait_for(lambda: not any(map(is_alive, processes)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    if name == "SIGINT":
        assert json.loads(output) == ["interrupted", finished]
        assert "Traceback" not in errors
    assert Optimizer.load(path).result.values.tolist() == finished
    with ThreadPoolExecutor(2) as pool:
        resumed = minimize(unhurried, LINE, 14, seed=0, workers=pool, checkpoint=path)
    assert_array_equal(resumed.values, whole.values)


@on_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_point_that_keeps_killing_the_process_becomes_a_failure(tmp_path):
    deadly = minimize(unhurried, LINE, 3, seed=0).table()["x"][2]

    def objective(point):
        return os.kill(os.getpid(), signal.SIGKILL) if point["x"] == deadly else 1

    options = {"seed": 0, "checkpoint": tmp_path / "runs.json"}
    statuses = []
    for _ in range(4):
        child = multiprocessing.get_context("fork").Process(
            target=minimize, args=(objective, LINE, 4), kwargs=options
        )
        child.start()
        child.join(PATIENCE)
        statuses.append(child.exitcode)
    assert statuses == [-signal.SIGKILL] * 3 + [0]
    result = Optimizer.load(tmp_path / "runs.json").result
    assert result.failed.tolist() == [False, False, True, False]
    assert "killed 3 times" in result.errors[2]
