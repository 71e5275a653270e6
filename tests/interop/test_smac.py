"""SMAC run histories of every layout become tables that their domains encode."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from public_domains import space_domain

from graphdist.domain import Categorical, Domain, Integer, Real
from graphdist.interop import smac_runs

DOMAIN = Domain(
    [
        Categorical("kernel", ["poly", None, (1, 2)]),
        Integer("degree", 2, 5, when="kernel == 'poly'"),
    ]
)
CONFIGS = {"1": {"kernel": "poly", "degree": 3}, "2": {"kernel": None}, "3": {"kernel": [1, 2]}}
CRASHED = {"__enum__": "StatusType.CRASHED"}


@pytest.fixture
def read(tmp_path):
    def read(entries, configs=CONFIGS, domain=None):
        path = tmp_path / "runhistory.json"
        path.write_text(json.dumps({"data": entries, "configs": configs}))
        return smac_runs(path, domain)

    return read


def run(config_id, cost=0.5):
    return {"config_id": config_id, "cost": cost, "status": 1}


def test_public_v1_history(data):
    runs = smac_runs(data / "runs/outlier_runhistory.json")
    assert space_domain(data, "outlier").encode(runs).shape == (501, 39)
    assert len(space_domain(data, "outlier").encode(pd.DataFrame(runs))) == 501
    assert Counter(runs["status"])["CRASHED"] == 8
    assert len(set(runs["budget"])) == 3
    assert (runs["config_id"][1], runs["cost"][1]) == (2, 0.9333897539178276)
    assert runs["data_loader:batch_size"][1] == 328
    assert runs["info_aupr"][1] == 0.06661024608217234


def test_public_v2_history(data):
    runs = smac_runs(data / "runs/smac2_mlp_runhistory.json")
    assert len(space_domain(data, "smac2_mlp").encode(runs)) == 179
    assert len(set(runs["config_id"])) == 143
    assert (runs["n_neurons"][0], runs["cost"][0]) == (123, 0.23093160012380076)
    assert runs["origin"][0] == "Initial Design: Random"


@pytest.mark.parametrize(
    "layout",
    [
        lambda i: [[i, "iris", 7], [0.5, 2.0, CRASHED, None]],
        lambda i: [[i, "iris", 7, 9.0], [0.5, 2.0, CRASHED, 10.0, 12.0, {}]],
        lambda i: [i, "iris", 7, 9.0, 0.5, 2.0, 2, 10.0, 12.0, {}],
        lambda i: [i, "iris", 7, 9.0, 0.5, 2.0, 1.0, 2, 10.0, 12.0, {}],
        lambda i: {**run(i), "instance": "iris", "seed": 7, "time": 2.0, "status": 2},
    ],
    ids=["v1 without budgets", "v1", "v2", "v2 with cpu time", "v2 with keys"],
)
def test_every_layout_gives_the_same_runs(read, layout):
    runs = read([layout(i) for i in (3, 1, 2, 1.0)])
    assert runs["kernel"].tolist() == [(1, 2), "poly", None, "poly"]
    np.testing.assert_array_equal(runs["degree"], [np.nan, 3, np.nan, 3])
    first = [runs[name][0] for name in ("cost", "time", "status", "instance", "seed")]
    assert first == [0.5, 2.0, "CRASHED", "iris", 7]
    assert DOMAIN.check(runs) == DOMAIN.check(pd.DataFrame(runs)) == []


def test_several_objectives_and_a_crash_with_one_cost(read):
    runs = read([run(1, [0.1, 20]), run(2, float("inf"))])
    assert runs["cost_0"].tolist() == [0.1, np.inf]
    assert runs["cost_1"].tolist() == [20, np.inf]


def test_a_hyperparameter_keeps_a_name_that_a_result_wants(read):
    with pytest.warns(UserWarning, match="'cost'.*'run_run_cost'"):
        runs = read([run(1)], {"1": {"cost": 100, "run_cost": 200}})
    assert [runs[name][0] for name in ("cost", "run_cost", "run_run_cost")] == [100, 200, 0.5]


def test_a_domain_adds_the_columns_that_no_run_included(read):
    domain = Domain([Integer("n", 0, 1), Real("time", 0, 1, when="n == 1")])
    with pytest.warns(UserWarning, match="run_time"):
        runs = read([{**run(1), "time": 60}], {"1": {"n": 0}}, domain)
    assert domain.check(runs) == []
    assert len(DOMAIN.encode(read([], domain=DOMAIN))) == 0


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (None, "expected a list 'data'"),
        ([run(1), [1, 2, 3]], "run 1 has a layout"),
        ([run(9)], "configuration 9"),
        ([{**run(1), "status": 17}], "status 17"),
        ([run(1, [1, 2]), run(1, [1, 2, 3])], "numbers of objectives"),
        ([run(1, "low")], "'low'"),
    ],
)
def test_a_faulty_history_is_refused_with_its_cause(read, entries, message):
    with pytest.raises(ValueError, match=rf"runhistory\.json.*{message}"):
        read(entries)
