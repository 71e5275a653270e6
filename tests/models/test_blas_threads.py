"""BLAS is shared by the whole process: its limit comes back, and a fork finds it at rest."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info

from graphdist.models._threads import serial_blas

PREAMBLE = """
import os, signal, threading
import numpy as np, threadpoolctl
from graphdist.models import GaussianProcessRegressor, IDWRegressor

def blas_threads():
    pools = threadpoolctl.threadpool_info()
    return [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]

X = np.random.default_rng(0).random((40, 2))
y = np.sin(3 * X[:, 0]) + X[:, 1]
before = blas_threads()
"""


def run(program):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    command = [sys.executable, "-c", PREAMBLE + program]
    subprocess.run(command, env=environment, check=True, timeout=240)


def test_the_first_thread_in_may_leave_first():
    run("""
from graphdist.models._threads import serial_blas
entered, may_leave = threading.Event(), threading.Event()

def second():
    with serial_blas():
        entered.set()
        may_leave.wait()

thread = threading.Thread(target=second)
with serial_blas():
    thread.start()
    entered.wait()
    inside = blas_threads()
may_leave.set()
thread.join()
assert set(inside) <= {1} and blas_threads() == before

# Nor does a fit keep another thread from setting a limit afterwards.
def limit():
    with threadpoolctl.threadpool_limits(1):
        seen.extend(blas_threads())

IDWRegressor().fit(X, y)
seen, thread = [], threading.Thread(target=limit)
thread.start()
thread.join()
assert seen == [1] * len(before)
""")


def test_an_error_lifts_the_limit():
    before = threadpool_info()
    with pytest.raises(KeyError), serial_blas(), serial_blas():
        raise KeyError
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_child_forked_beside_a_busy_thread_can_fit_and_has_all_of_blas():
    run("""
def work():
    IDWRegressor().fit(X, y)
    model = GaussianProcessRegressor().fit(X, y)
    model.predict(X, return_std=True)
    model.sample_y(X)

def serve():
    while True:
        work()

work()
threading.Thread(target=serve, daemon=True).start()
for _ in range(15):
    child = os.fork()
    if not child:
        signal.alarm(30)
        work()
        os._exit(0 if blas_threads() == before else 1)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
""")
