"""Build the sdist and from it the wheel, install that elsewhere, and build the examples on it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphdist as gd

ROOT = Path(__file__).parents[2]
RUNS = gd.datasets.load_mlp_runs()
DISTANCE = gd.Distance(RUNS.domain)


def run(folder, *command, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def numbers(printed):
    return [[int(word) for word in line.split()[1:]] for line in printed.splitlines()]


def kmedoids(matrix, medoids):
    while True:
        labels = matrix[:, medoids].argmin(axis=1)
        clusters = [np.flatnonzero(labels == label) for label in range(len(medoids))]
        centres = [rows[matrix[np.ix_(rows, rows)].sum(axis=1).argmin()] for rows in clusters]
        if centres == medoids:
            return [medoids, list(map(len, clusters))]
        medoids = centres


def maximin(points, count):
    chosen = [0]
    while len(chosen) < count:
        chosen.append(DISTANCE.cdist(points[chosen], points).min(axis=0).argmax())
    return [chosen]


def leaders(matrix, radius):
    kept = []
    for row, gaps in enumerate(matrix):
        if (gaps[kept] > radius).all():
            kept.append(row)
    return [kept]


# One test, because its steps share a build that takes most of a minute.
@pytest.mark.skipif(sys.platform != "linux", reason="the examples' build files assume Linux")
def test_the_wheel_serves_python_c_cython_and_numba(tmp_path):
    litter = shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=litter)
    # What the wheel holds is in question here, and optimising would triple the time.
    compiler = tmp_path / "unoptimised-cc"
    compiler.write_text(f'#!/bin/sh\nexec {os.getenv("CC", "cc")} "$@" -O0\n')
    compiler.chmod(0o755)
    build = sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist"
    run(source, *build, CC=str(compiler))
    examples = shutil.move(source / "examples", tmp_path)
    shutil.rmtree(source)

    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "clean")
    python = tmp_path / "clean/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(tmp_path, *install, *(tmp_path / "dist").glob("*.whl"))
    assert str(tmp_path) in run(tmp_path, python, "-c", "import graphdist; print(graphdist)")
    assert "Its nearest runs" in run(examples, python, "demo.py")

    folder = Path(examples, "maximin_c")
    run(folder, "make", f"PYTHON={python}")
    expected = maximin(RUNS.domain.sample(10_000, seed=0), 12)
    assert numbers(run(folder, python, "run.py")) == expected

    folder = Path(examples, "leaders_numba")
    run(folder, *install, "Cython", "setuptools", "-r", "requirements.txt")
    matrix = DISTANCE.cdist(RUNS.points)
    assert numbers(run(folder, python, "run.py")) == leaders(matrix, 1.5)
    assert list(folder.glob("__pycache__/*.nbi")), "numba did not cache the loop"

    folder = Path(examples, "kmedoids_cython")
    run(folder, python, "setup.py", "build_ext", "--inplace")
    assert numbers(run(folder, python, "run.py")) == kmedoids(matrix, [0, 1, 2, 3, 4])
