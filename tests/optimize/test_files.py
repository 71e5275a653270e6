"""An optimiser's file keeps everything, and is read by every later version."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_domains import random_domain

import graphdist as gd
from graphdist.optimize import Optimizer, _file

pytestmark = pytest.mark.filterwarnings("ignore::graphdist.optimize.OptimizeWarning")

STORED = Path(__file__).parents[1] / "stored/optimizer-v2.json"


def reloaded(optimizer, folder):
    optimizer.save(folder / "optimizer.json")
    return Optimizer.load(folder / "optimizer.json")


def assert_same_runs(first, second):
    assert first.points.domain == second.points.domain
    assert_array_equal(first.points.coordinates, second.points.coordinates)
    assert_array_equal(list(first.outputs.values()), list(second.outputs.values()))
    assert_array_equal(first.feasible, second.feasible)


@pytest.mark.parametrize("seed", range(3))
def test_a_loaded_optimiser_goes_on_as_the_saved_one_does(tmp_path, seed):
    domain = random_domain(seed, n_variables=6)
    goals = {"objectives": {"gain": "max"}, "constraints": {"load": (-3, None)}}
    original = Optimizer(domain, **goals, seed=seed)
    twin = reloaded(original, tmp_path)
    for count in (14, 2, 2):
        batch = original.ask(count)
        assert twin.ask(count) == batch
        sums = np.nansum(domain.encode(batch[1:]).coordinates, axis=1)
        values = {"gain": np.where(np.arange(count - 1) == 3, np.nan, sums), "load": -sums}
        for optimizer in (original, twin):
            optimizer.tell(batch[1:], values)
        twin = reloaded(twin, tmp_path)
        assert twin.pending == original.pending
        assert_same_runs(twin.result, original.result)
    assert len(twin.pending) == 3


def test_an_optimiser_without_a_seed_keeps_the_one_that_it_drew(tmp_path):
    optimizer = Optimizer([gd.Real("x", 0, 1)])
    assert reloaded(optimizer, tmp_path).ask() == optimizer.ask()


def test_lists_keywords_new_labels_and_unknown_cells_are_kept(tmp_path):
    runs = {
        "sizes": [(64, 32), (8,), (16, 16), (4,)],
        "gamma": ["scale", 0.5, None, 0.25],
        "solver": ["é", "lbfgs", "é", "lbfgs"],
        "rate": [0.5, np.nan, 0.25, 1.0],
    }
    optimizer = Optimizer(gd.infer_domain(runs))
    optimizer.tell(runs, [4, 3, 2, None])
    new = {"sizes": (8, 2), "gamma": "scale", "solver": "adam", "rate": 7.0}
    optimizer.tell(new, 1)
    optimizer.add_pending({**new, "solver": "sgd"})
    loaded = reloaded(optimizer, tmp_path)
    assert_same_runs(loaded.result, optimizer.result)
    assert (loaded.result.best, loaded.pending) == (new, [{**new, "solver": "sgd"}])


def test_levels_that_json_would_confuse_are_kept_apart(tmp_path):
    levels = [None, "1", 1, True, np.inf, (1, "a"), ""]
    optimizer = Optimizer([gd.Categorical("level", levels, optional=True)])
    optimizer.tell([*({"level": level} for level in levels), {}], range(8))
    coordinates = reloaded(optimizer, tmp_path).result.points.coordinates
    assert_array_equal(coordinates[:, 0], [*range(7), np.nan])


def test_the_stored_file_still_loads():
    optimizer = Optimizer.load(STORED)
    result = optimizer.result
    assert result.objectives == {"cost": "min"}
    assert (result.best, result.value) == ({"kind": "b", "x": 0.5, "n": 4}, 4.5)
    assert np.flatnonzero(result.failed).tolist() == [0]
    assert np.flatnonzero(~result.feasible).tolist() == [0, 1, 2, 3, 13]
    assert len(optimizer.pending) == 2
    assert optimizer.domain.check(optimizer.ask(2)) == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda body: body.update(version=99), "Upgrade graphdist"),
        (lambda body: body.update(format="graphdist.domain"), "its format is 'graphdist.domain'"),
        (lambda body: body.pop("runs"), "lacks 'runs'"),
        (lambda body: body["runs"][0]["point"].update(kind="z"), "'kind' is 'z'"),
        (lambda body: body["runs"][1]["outputs"].update(cost="low"), "must be a number"),
        (lambda body: body.update(pending=[3]), "damaged"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, message):
    body = json.loads(STORED.read_text("utf-8"))
    damage(body)
    (tmp_path / "bad.json").write_text(json.dumps(body))
    with pytest.raises(ValueError, match=rf"bad\.json: .*{message}"):
        Optimizer.load(tmp_path / "bad.json")


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    optimizer = Optimizer.load(STORED)
    optimizer.save(tmp_path / "optimizer.json")
    optimizer.cancel()

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        optimizer.save(tmp_path / "optimizer.json")
    assert len(Optimizer.load(tmp_path / "optimizer.json").pending) == 2


def test_saving_again_words_only_the_new_runs(tmp_path, monkeypatch):
    optimizer, worded, entry = Optimizer([gd.Real("x", 0, 1)]), [], _file._entry
    optimizer.tell(optimizer.domain.sample(50), range(50))
    optimizer.save(tmp_path / "optimizer.json")
    monkeypatch.setattr(_file, "_entry", lambda *parts: worded.append(parts) or entry(*parts))
    optimizer.tell({"x": 0.5}, -1)
    assert reloaded(optimizer, tmp_path).result.values.tolist() == [*range(50), -1]
    assert len(worded) == 1
