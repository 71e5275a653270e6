"""The files in tests/stored that version 0.2.0 wrote load whole, and keep their meaning.

The files of the first models are tested beside the models.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphdist as gd
from graphdist import cluster, models
from graphdist.cli import main
from graphdist.domain import Fields, Items, NumberOrWord
from graphdist.files.carried import carried_domain
from graphdist.optimize import Optimizer

STORED = Path(__file__).parent / "stored"
# It has everything that version 2 added to the file.
DOMAIN = gd.Domain(
    [
        gd.Categorical("gamma.kind", ["scale", "number"]),
        gd.Real("gamma", 0, 1, step=0.25, when="var('gamma.kind') == 'number'"),
        gd.Integer("sizes.length", 1, 2),
        gd.Integer("sizes.0", 16, 80, step=16),
        gd.Integer(
            "sizes.1", 16, 80, step="var('sizes.length') * 8", when="var('sizes.length') > 1"
        ),
        gd.Real("net.drop", 0, 1, optional=True, unknown=0.25),
        gd.Categorical("pool", [(2, 2), (3, 3), None]),
        gd.Categorical("site", ["Montréal", "Lyon"], optional=True, unknown=True),
        gd.Ordinal("grade", ["low", "fair", "high"], optional=True, unknown="fair"),
        gd.Real("day", 1_600_000_000, 1_700_000_000, dates=True),
    ],
    folds=[NumberOrWord("gamma", ["scale"]), Items("sizes", 2), Fields("net", ["drop"])],
)
WING = gd.Domain(
    [
        gd.Categorical("flap", ["none", "double slotted"]),
        gd.Real("angle", 0, 40, when="flap == 'double slotted'"),
        gd.Integer("ribs", 4, 24),
    ]
)
LINE = gd.Distance(gd.Domain([gd.Real("x", 0, 100)]))


def test_a_domain_of_version_2():
    assert gd.Domain.load(STORED / "domain-v2.json") == DOMAIN


def test_a_distance_of_version_2():
    distance = gd.Distance.load(STORED / "distance-v2.json")
    assert distance == gd.Distance(DOMAIN, p=1, weights={"sizes.0": 2}, theta={"gamma": 0.75})
    shared = {"net": {"drop": 0.5}, "site": "Lyon", "grade": "low", "day": 1.65e9}
    x = {**shared, "gamma": "scale", "sizes": (16,), "pool": (2, 2)}
    y = {**shared, "gamma": 0.5, "sizes": (32,), "pool": None}
    assert distance(x, y) == pytest.approx(1 + 0.75 + 2 * 16 / 64 + 1)


def test_a_neighbours_regressor():
    """It was fitted to x = 0, 4, 8 and 10, with y = 1, 2, 6 and 8."""
    model = models.load(STORED / "neighbors-regressor-v1.model")
    assert (type(model), model.n_neighbors) == (models.KNeighborsRegressor, 2)
    assert model.metric_.domain == LINE.domain
    assert model.predict({"x": [2, 9]}) == pytest.approx([1.5, 7])


def test_k_medoids():
    """It chose between 2 and 3 clusters for x = 0, 1, 3, 50, 52 and 53."""
    model = cluster.load(STORED / "kmedoids-v1.model")
    assert (list(model.n_clusters), model.n_clusters_, model.random_state) == ([2, 3], 2, 0)
    assert model.metric_ == LINE
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.medoid_indices_.tolist() == [1, 4]
    assert model.medoids_.coordinates.tolist() == [[1], [52]]
    assert model.inertia_ == pytest.approx((1 + 2 + 2 + 1) / 100)
    assert model.sample_size_ is None
    assert model.silhouettes_[2] > model.silhouettes_[3]
    assert model.predict({"x": [26, 27]}).tolist() == [0, 1]


def test_hdbscan():
    """It was fitted to x = 0, 1, 2, 4, then 30, 31, 32, 34, and 100."""
    model = cluster.load(STORED / "hdbscan-v1.model")
    assert (model.min_cluster_size, model.min_samples, model.metric_) == (3, 2, LINE)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1, 1, -1]
    assert model.probabilities_ == pytest.approx([1, 1, 1, 0.5, 1, 1, 1, 0.5, 0])


def test_an_optimiser_in_the_middle_of_its_search(tmp_path):
    """It ran 24 wings, of which those with over 20 ribs failed, and awaits two more."""
    path = STORED / "optimizer-searching-v2.json"
    stored = json.loads(path.read_text("utf-8"))
    assert len(stored["search"]) == 3  # The models of the drag, the mass and success.
    optimizer = Optimizer.load(path)
    optimizer.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text("utf-8"))
    assert {**again, "version": 2} == stored

    ribs = WING.decode(optimizer.result.points)["ribs"]
    assert optimizer.domain == WING
    assert optimizer.result.failed.tolist() == [count > 20 for count in ribs]
    assert (len(ribs), len(optimizer.pending)) == (24, 2)
    assert WING.check(optimizer.ask(2)) == []
    assert len(optimizer.pending) == 4


def test_a_workbook_and_the_domain_that_it_carries(tmp_path):
    """It is a design of four runs, with blank results."""
    path = shutil.copy(STORED / "design-v1.xlsx", tmp_path / "runs.xlsx")
    assert carried_domain(path) == WING
    assert main(["suggest", str(path), "-t", "drag", "-n", "2", "-o", str(path)]) == 0
    points = WING.encode(gd.read_table(path, WING))
    assert len(np.unique(np.nan_to_num(points.coordinates, nan=-1), axis=0)) == 6
    assert carried_domain(path) == WING
