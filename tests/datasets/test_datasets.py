"""The bundled runs load with NumPy alone and are what their script makes."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphdist import datasets
from graphdist.datasets import load_mlp_runs
from graphdist.domain import Domain

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "make_mlp_runs.py"


def test_the_runs_are_those_of_the_file():
    runs = load_mlp_runs()
    file = pd.read_csv(Path(datasets.__file__).with_name("mlp_runs.csv"))
    assert runs.points.shape == (600, 13)
    assert list(runs.table) == list(file.columns.drop("accuracy"))
    np.testing.assert_allclose(runs.accuracy, file["accuracy"])
    for name in "learning_rate", "units_3", "momentum":
        np.testing.assert_allclose(runs.table[name], file[name])
    assert runs.domain.check(pd.DataFrame(runs.table)) == []
    with pytest.raises(dataclasses.FrozenInstanceError):
        runs.accuracy = None


def test_the_runs_cover_five_subproblems_and_good_and_bad_networks():
    runs = load_mlp_runs()
    assert len(set(runs.domain.subproblems(runs.points))) == 5
    assert 0 <= runs.accuracy.min() < 0.2
    assert 0.95 < runs.accuracy.max() <= 1


def test_loading_needs_only_numpy():
    program = (
        "import sys; from graphdist.datasets import load_mlp_runs; load_mlp_runs();"
        "assert not {'sklearn', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_script_writes_the_bundled_domain_and_valid_runs(tmp_path):
    subprocess.run([sys.executable, SCRIPT, "--runs", "3", "--folder", tmp_path], check=True)
    domain = Domain.load(tmp_path / "mlp_domain.json")
    assert domain == load_mlp_runs().domain
    assert len(domain.encode(pd.read_csv(tmp_path / "mlp_runs.csv"))) == 3
