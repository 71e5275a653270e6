"""Threads, forks, signals, and sizes near the machine's limits."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from example_domains import paper_domain
from numpy.testing import assert_allclose, assert_array_equal
from processes import linux_only, run_python

import graphdist as gd

DISTANCE = gd.Distance(paper_domain())
POINTS = DISTANCE.domain.sample(1000, seed=0)


def test_many_python_threads_share_a_distance_and_an_index():
    distance = DISTANCE.replace(p=1)
    index = gd.NeighborIndex(distance, POINTS)

    def work(start):
        queries = POINTS[start : start + 300]
        return distance.cdist(queries, POINTS), index.query(queries, 5)[1]

    with ThreadPoolExecutor(8) as pool:
        for start, found in enumerate(pool.map(work, range(24))):
            for part, expected in zip(found, work(start), strict=True):
                assert_array_equal(part, expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_child_processes_work_after_the_parent_has_used_threads(method):
    expected, index = DISTANCE.pdist(POINTS, threads=2), gd.NeighborIndex(DISTANCE, POINTS)
    with multiprocessing.get_context(method).Pool(1) as pool:
        for options in ({}, {"threads": 2}):
            assert_array_equal(
                pool.apply_async(DISTANCE.pdist, [POINTS], options).get(60), expected
            )
        assert_array_equal(pool.apply_async(index.query, [None, 3]).get(60), index.query(None, 3))


@linux_only
def test_a_fork_that_imports_graphdist_afterwards_is_serial_too():
    code = "import os\nif os.fork(): os.wait()\nelse: import graphdist; graphdist.show_config()"
    assert "threads: 1\n" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_joblib_workers_take_memory_mapped_points():
    index = gd.NeighborIndex(DISTANCE, POINTS)
    jobs = [joblib.delayed(DISTANCE.cdist)(POINTS), joblib.delayed(index.query)(POINTS, 3)]
    matrix, nearest = joblib.Parallel(2, max_nbytes=1000)(jobs)
    assert_array_equal(matrix, DISTANCE.cdist(POINTS))
    assert_array_equal(nearest, index.query(POINTS, 3))


@linux_only
def test_threadpool_limits_decides_how_many_threads_start():
    started = run_python("""
        from threadpoolctl import threadpool_limits
        from graphdist._runtime.machine import cpu_quota
        from graphdist._engine.native.parallel import HAS_OPENMP
        points = distance.domain.sample(1000, seed=0)
        before = len(os.listdir("/proc/self/task"))
        for limit in (1, 3):
            with threadpool_limits(limit, user_api="openmp"):
                distance.cdist(points)
            print(1 + len(os.listdir("/proc/self/task")) - before)
        print(min(3, cpu_quota()) if HAS_OPENMP else 1)
    """)
    assert started[:2] == ["1", started[2]]


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_leaves_a_long_call_unfinished(threads):
    printed = run_python(f"""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        domain = gd.Domain([gd.Real(f"x{{i}}", 0, 1) for i in range(500)])
        points, out = domain.sample(3000, seed=0), np.zeros((3000, 3000))
        def interrupt_once_begun():
            while not out[0, 1]:
                pass
            signal.raise_signal(signal.SIGINT)
        threading.Thread(target=interrupt_once_begun).start()
        try:
            gd.Distance(domain, p=2.5).cdist(points, out=out, threads={threads})
        except KeyboardInterrupt:
            print(np.count_nonzero(out) / out.size)
    """)
    assert 0 < float(printed[0]) < 0.5


@linux_only
def test_memory_beyond_the_output_does_not_grow_with_the_pairs():
    (extra,) = run_python("""
        points, out = distance.domain.sample(5000, seed=0), np.ones((5000, 5000), np.float32)
        before = peak_bytes()
        distance.cdist(points, out=out, dtype=np.float32, threads=2)
        print(peak_bytes() - before)
    """)
    assert int(extra) < 10 * 5000 * 13 * 8


@linux_only
@pytest.mark.slow
def test_all_neighbours_of_a_million_points_fit_in_a_gigabyte():
    peak, right = run_python("""
        points = distance.domain.sample(1_000_000, seed=0)
        found = gd.NeighborIndex(distance, points).query(k=10)[1]
        print(peak_bytes())
        order = distance.cdist(points[-5:], points).argsort(kind="stable")
        print((order[:, 1:11] == found[-5:]).all())
    """)
    assert int(peak) < 10**9
    assert right == "True"


@pytest.mark.slow
def test_pdist_is_right_past_two_to_the_31_pairs(tmp_path):
    n = 70_000
    points, path = DISTANCE.domain.sample(n, seed=0), tmp_path / "condensed"
    out = np.memmap(path, np.float32, "w+", shape=n * (n - 1) // 2)
    path.unlink()  # The mapping keeps the 10 GB only for as long as it is needed.
    DISTANCE.pdist(points, out=out, dtype=np.float32)
    assert len(out) > 2**31
    last = gd.reference.pdist(DISTANCE, points[-300:])
    assert_allclose(out[-len(last) :], last, rtol=1e-7)
    assert_allclose(out[: n - 1], gd.reference.cdist(DISTANCE, points[0], points[1:])[0], rtol=1e-7)
