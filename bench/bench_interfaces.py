"""The same matrix through each way in, validation included, and the cost of the import."""

import os
import signal
import subprocess
import sys
import threading
import time

import gower
import pandas as pd
import pytest
from scipy.spatial import distance as scipy_distance
from sklearn.metrics.pairwise import nan_euclidean_distances

import graphdist as gd

DOMAIN = gd.datasets.load_mlp_runs().domain


@pytest.mark.parametrize(
    "contender",
    [
        "graphdist",
        "from a DataFrame",
        "from dicts",
        "from a DataFrame, inferred",
        "pandas + SciPy",
        "pandas + nan_euclidean",
        "gower",
    ],
)
@pytest.mark.parametrize("n", [10, 300, 3000])
def test_ways_in(race, n, contender):
    distance, points = gd.Distance(DOMAIN), DOMAIN.sample(n, seed=5)
    frame = pd.DataFrame(DOMAIN.decode(points))
    dicts = [DOMAIN.reduce(point) for point in points]

    is_label = [isinstance(variable, gd.Categorical) for variable in DOMAIN]

    def scaled():
        numbers = pd.get_dummies(frame, dtype=float).astype(float)
        return (numbers - numbers.min()) / (numbers.max() - numbers.min())

    def with_scipy():
        table = scaled().fillna(-1).to_numpy()
        return scipy_distance.cdist(table, table)

    calls = {
        "graphdist": lambda: distance.cdist(points),
        "from a DataFrame": lambda: distance.cdist(frame),
        "from dicts": lambda: distance.cdist(dicts),
        "from a DataFrame, inferred": lambda: gd.cdist(frame),
        "pandas + SciPy": with_scipy,
        "pandas + nan_euclidean": lambda: nan_euclidean_distances(scaled()),
        "gower": lambda: gower.gower_matrix(frame, cat_features=is_label),
    }
    race(f"square matrix of {n} runs, from Points", contender, calls[contender])


@pytest.mark.parametrize("contender", ["graphdist", "on dicts", "SciPy euclidean"])
def test_one_call(race, contender):
    distance, (x, y) = gd.Distance(DOMAIN), DOMAIN.sample(2, seed=5)
    a, b = DOMAIN.reduce(x), DOMAIN.reduce(y)
    u, v = [0.5] * len(DOMAIN), [0.25] * len(DOMAIN)
    calls = {
        "graphdist": lambda: distance(x, y),
        "on dicts": lambda: distance(a, b),
        "SciPy euclidean": lambda: scipy_distance.euclidean(u, v),
    }
    race("distance(x, y) on Points", contender, calls[contender])


@pytest.mark.parametrize("module", ["graphdist", "numpy"])
def test_import(race, module):
    command = [sys.executable, "-c", f"import {module}"]
    race("start Python and import", module, lambda: subprocess.run(command, check=True), seconds=2)


@pytest.mark.parametrize("job", ["cdist", "neighbours"])
def test_ctrl_c_stops_a_long_call_within_three_tenths_of_a_second(job):
    domain = gd.Domain([gd.Real(f"x{i}", 0, 1) for i in range(300)])
    distance, points = gd.Distance(domain, p=2.5), domain.sample(10_000, seed=0)
    index = gd.NeighborIndex(distance, points)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.perf_counter()
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        distance.cdist(points) if job == "cdist" else index.query(k=5)
    delay = time.perf_counter() - start - 1
    signal.signal(signal.SIGINT, handler)
    print(f"stopped after {delay:.3f} s")
    assert delay < 0.3
