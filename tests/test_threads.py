"""Python threads that start at the same moment, which without the GIL truly run at once."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import graphdist as gd

THREADS = 6
RUNS = gd.datasets.load_mlp_runs()
RECORDS = [RUNS.domain.reduce(RUNS.points[row]) for row in range(120)]


def at_once(job):
    barrier = threading.Barrier(THREADS)

    def after_the_others(_):
        barrier.wait()
        return job()

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(after_the_others, range(THREADS)))


def new_distance():
    """One whose engine, and whose domain's tables, have yet to be made."""
    return gd.Distance(gd.Domain.from_dict(RUNS.domain.to_dict()))


JOBS = {
    "matrix": lambda distance: distance.cdist(RECORDS),
    "inference": lambda _: gd.pdist(RECORDS),
    "gower": lambda _: gd.gower(RECORDS),
    "neighbours": lambda distance: gd.NeighborIndex(distance, RECORDS).query(k=3),
    "medoids": lambda distance: (
        gd.cluster.KMedoids(3, metric=distance, random_state=0).fit(RECORDS).labels_
    ),
    "linkage": lambda distance: gd.cluster.single_linkage(distance, RECORDS),
    "design": lambda distance: gd.optimize.design(distance.domain, 8, seed=0).coordinates,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_threads_share_a_table_and_a_distance_from_its_first_use(job):
    expected, shared = job(new_distance()), new_distance()
    for found in at_once(lambda: job(shared)):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", ["IDWRegressor", "GaussianProcessRegressor"])
def test_threads_share_a_fitted_model(kind):
    model = getattr(gd.models, kind)().fit(RUNS.points[:30], RUNS.accuracy[:30])
    for found in at_once(lambda: model.predict(RECORDS)):
        assert_array_equal(found, model.predict(RECORDS))


def test_threads_may_share_an_optimiser():
    optimizer = gd.optimize.Optimizer([gd.Integer("n", 1, 12)])

    def work(_):
        point = optimizer.ask()
        optimizer.tell(point, point["n"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert sorted(optimizer.result.values) == list(range(1, 13))


def test_threads_may_be_the_first_to_use_the_names_that_load_late():
    code = """
from concurrent.futures import ThreadPoolExecutor
import graphdist as gd
with ThreadPoolExecutor(len(gd.__all__)) as pool:
    found = list(pool.map(lambda name: getattr(gd, name), gd.__all__))
assert found == [getattr(gd, name) for name in gd.__all__]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
