"""The C interface, called from Cython loops, on the MLP domain."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import pyximport
from hand_written import flat_arrays
from scipy.spatial.distance import euclidean
from workloads import domain_of, filled, points_of

import graphdist as gd


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    hooks = pyximport.install(
        build_dir=str(tmp_path_factory.mktemp("loops")),
        setup_args={"include_dirs": [gd.get_include(), str(Path(gd.__file__).parents[1])]},
    )
    import native_loops

    pyximport.uninstall(*hooks)
    return native_loops


@pytest.mark.parametrize("contender", ["graphdist", "plain Cython loop", "SciPy euclidean"])
def test_one_pair(race, loops, contender):
    distance = gd.Distance(domain_of("MLP"))
    x, y = points_of("MLP", 10_000), points_of("MLP", 10_000, 1)
    rows = list(zip(filled("MLP", 10_000), filled("MLP", 10_000, 1), strict=True))
    scales, is_label = flat_arrays(distance.domain)
    calls = {
        "graphdist": lambda: loops.api_pairs(distance.capsule, x.buffer, y.buffer),
        "plain Cython loop": lambda: loops.plain_pairs(x.buffer, y.buffer, scales, is_label),
        "SciPy euclidean": lambda: sum(euclidean(u, v) for u, v in rows),
    }
    total = race("C: 10,000 calls of pair", contender, calls[contender])
    if contender != "SciPy euclidean":
        assert total == pytest.approx(distance.paired(x, y).sum())


@pytest.mark.parametrize(
    "contender", ["graphdist", "unpacked", "one cdist of all", "a cdist per row", "two callers"]
)
def test_one_to_many(race, loops, contender):
    distance = gd.Distance(domain_of("MLP"))
    x, y = points_of("MLP", 2000), points_of("MLP", 10_000, 1)
    rows = list(x)

    def one_to_many(table, pack=True):
        return loops.api_rows(distance.capsule, table, y.buffer, pack)

    def cdist_per_row():
        for row in rows:
            last = distance.cdist(row, y, threads=1)[0]
        return last

    with ThreadPoolExecutor(2) as pool:
        calls = {
            "graphdist": lambda: one_to_many(x.buffer),
            "unpacked": lambda: one_to_many(x.buffer, pack=False),
            "one cdist of all": lambda: distance.cdist(x, y, threads=1)[-1],
            "a cdist per row": cdist_per_row,
            "two callers": lambda: list(pool.map(one_to_many, np.split(x.buffer, 2)))[-1],
        }
        last = race(
            "C: 2000 calls of one_to_many on 10,000, one thread", contender, calls[contender]
        )
    np.testing.assert_array_equal(last, distance.cdist(x[-1], y)[0])
