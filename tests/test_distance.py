"""A Distance as a value and a file, its results' arrays, and the errors for bad arguments."""

import json
import math
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from example_domains import paper_domain
from numpy.testing import assert_array_equal
from random_distances import random_distance

import graphdist as gd

DOMAIN = paper_domain()
DISTANCE = gd.Distance(DOMAIN)
POINTS = DOMAIN.sample(5, seed=0)
FIXTURES = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 0.5}, "p must be at least 1"),
        ({"p": math.nan}, "p must be at least 1"),
        ({"p": "2"}, "p must be a number"),
        ({"theta": 0.49}, "theta must be at least 0.5"),
        ({"theta": {"u2": math.nan}}, r"theta\['u2'\] must be at least 0.5"),
        ({"weights": {"rho": -1}}, r"weights\['rho'\] must be finite and not negative"),
        ({"weights": math.inf}, "must be finite"),
        ({"weights": {"alpha": 1}}, "'alpha', which is not in the domain. Did you mean 'alpha"),
        ({"weights": [1] * 15}, "a number or a dict"),
        ({"normalize": "no"}, "True or False"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gd.Distance(DOMAIN, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": np.empty((5, 4))}, r"shape \(5, 4\), but the result has shape \(5, 5\)"),
        ({"out": np.empty((5, 5), np.float32)}, "dtype float32, but the result has dtype float64"),
        ({"out": np.empty((5, 5), ">f8")}, "dtype >f8"),
        ({"out": np.empty((5, 5), order="F")}, "C-contiguous"),
        ({"out": np.empty((5, 10))[:, ::2]}, "C-contiguous"),
        ({"out": np.broadcast_to(np.empty((5, 5)), (5, 5))}, "read-only"),
        ({"out": [[0.0] * 5] * 5}, "NumPy array, not list"),
        ({"dtype": np.int64}, "float64 or float32, not int64"),
        ({"threads": 0}, "threads must be a positive integer"),
        ({"threads": 1.5}, "threads must be a positive integer"),
        ({"Y": gd.Domain([gd.Real("x", 0, 1)]).sample(2)}, "another domain"),
    ],
)
def test_bad_call_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DISTANCE.cdist(POINTS, **options)


def test_mismatched_rows_are_refused():
    with pytest.raises(ValueError, match="X has 5 rows and Y has 2"):
        DISTANCE.paired(POINTS, POINTS[:2])
    with pytest.raises(ValueError, match="one point, but got 5"):
        DISTANCE(POINTS, POINTS[0])


def test_a_result_too_large_for_memory_is_refused_with_the_ways_out():
    distance = gd.Distance(gd.Domain([gd.Real("x", 0, 1)]))
    points = distance.domain.sample(3_000_000, seed=0)
    for call in (distance.cdist, distance.pdist):
        with pytest.raises(MemoryError, match=r"GiB.*memory-mapped"):
            call(points)


def test_out_may_be_a_memory_mapped_file(tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", np.float32, (10,))
    assert DISTANCE.pdist(POINTS, out=out, dtype=np.float32) is out
    out.flush()
    expected = gd.reference.pdist(DISTANCE, POINTS).astype(np.float32)
    assert_array_equal(np.load(tmp_path / "d.npy"), expected)


def test_blocks_cover_the_matrix_within_their_budget(capsys):
    points = DOMAIN.sample(1000, seed=1)
    expected, covered = DISTANCE.cdist(points), 0
    for start, block in DISTANCE.blocks(points, memory=100_000, progress=True):
        assert start == covered
        assert block.nbytes <= 100_000
        assert_array_equal(block, expected[start : start + len(block)])
        covered += len(block)
    assert covered == 1000
    assert "/1000" in capsys.readouterr().err
    with pytest.raises(ValueError, match="one row takes 8,000"):
        DISTANCE.blocks(points, memory=100)


def test_blocks_do_not_accumulate():
    points = DOMAIN.sample(3000, seed=1)
    tracemalloc.start()
    rows = sum(len(block) for _, block in DISTANCE.blocks(points, memory=10**6))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 3000
    assert peak < 3 * 10**6


@pytest.mark.parametrize("seed", range(8))
def test_a_distance_survives_a_file_and_a_pickle(seed, tmp_path):
    distance = random_distance(seed, p=[2.5, math.inf][seed % 2])
    points = distance.domain.sample(10, seed)
    expected = distance.cdist(points)
    distance.save(tmp_path / "d.json")
    json.loads((tmp_path / "d.json").read_text(), parse_constant=pytest.fail)
    for copy in (gd.Distance.load(tmp_path / "d.json"), pickle.loads(pickle.dumps(distance))):
        assert copy == distance
        assert hash(copy) == hash(distance)
        assert_array_equal(copy.cdist(points), expected)


def test_a_distance_is_an_immutable_value():
    heavier = DISTANCE.replace(weights={"r": 3})
    assert heavier != DISTANCE == gd.Distance(paper_domain(), weights={"r": 1.0})
    assert (heavier.weights["r"], heavier.weights["a"], DISTANCE.weights["r"]) == (3, 1, 1)
    assert "weights={'r': 3.0}" in repr(heavier)
    with pytest.raises(AttributeError, match="replace"):
        DISTANCE.p = 1
    with pytest.raises(TypeError):
        DISTANCE.weights["r"] = 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version"),
        ({"format": "graphdist.domain"}, "domain"),
        ({"wieghts": 2}, "unknown key 'wieghts'"),
        ({"theta": 0.1}, r"d\.json: theta must be at least"),
        ({"p": 10**400}, "beyond the range"),
    ],
)
def test_a_bad_file_is_refused_by_name(change, message, tmp_path):
    DISTANCE.save(tmp_path / "d.json")
    (tmp_path / "d.json").write_text(
        json.dumps(json.loads((tmp_path / "d.json").read_text()) | change)
    )
    with pytest.raises(ValueError, match=message):
        gd.Distance.load(tmp_path / "d.json")


def test_files_of_format_version_1_keep_their_meaning():
    domain = gd.Domain(
        [
            gd.Categorical(
                "solver", ["sgd", "adam", None], distances=[[0, 1, 2], [1, 0, 2], [2, 2, 0]]
            ),
            gd.Integer("layers", 1, "2 if solver == 'sgd' else 3"),
            gd.Ordinal("size", ["S", "M", "L"], allowed={"L": "layers < 3"}),
            gd.Real("lambda", 1e-4, 1, log=True, closed="left", when="solver == 'sgd'"),
            gd.Real("budget", 0, math.inf, optional=True),
        ],
        forbidden=["layers == 1 and size == 'S'"],
        imputed=True,
    )
    assert gd.Domain.load(FIXTURES / "domain-v1.json") == domain
    distance = gd.Distance.load(FIXTURES / "distance-v1.json")
    theta = {"lambda": 0.75, "budget": math.inf}
    assert distance == gd.Distance(domain, p=1, weights={"layers": 3}, theta=theta)
    x = {"solver": "sgd", "layers": 1, "size": "L", "lambda": 0.01}
    y = {"solver": "adam", "layers": 3, "size": "M"}
    assert distance(x, y) == pytest.approx(0.5 + 3 + 0.5 + 0.75)


def test_show_config_names_the_build(capsys):
    gd.show_config()
    lines = dict(line.split(": ", 1) for line in capsys.readouterr().out.splitlines())
    assert lines["instruction set"].split()[0] in {"avx512", "avx2", "baseline"}
    assert int(lines["threads"]) >= 1
