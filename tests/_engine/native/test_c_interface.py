"""The C functions, called through ctypes, give the bits of the Python API."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_distances import NORMS, awkward_points, random_distance

import graphdist as gd


def address(array):
    return None if array is None else array.ctypes.data


def misaligned(size):
    return np.empty(size + 1, np.uint8)[1:]


def pack(api, Y):
    packed = misaligned(api.packed_size(api.plan, len(Y)))
    api.pack(api.plan, address(Y), len(Y), address(packed))
    return packed


def block(api, X, Y, packed=None):
    out, workspace = np.full((len(X), len(Y) + 3), -1.0), misaligned(api.workspace_size)
    status = api.block(
        api.plan, address(X), len(X), address(Y), len(Y), address(packed),
        address(out), out.shape[1], address(workspace),
    )  # fmt: skip
    assert (out[:, -3:] == -1).all()
    return status, out[:, :-3]


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("seed", "n"), list(enumerate([1, 63, 129, 200])))
def test_each_function_equals_cdist(p, seed, n):
    distance = random_distance(seed, p, strict=seed % 2 == 0)
    points = awkward_points(distance.domain, n, seed)
    api, table, expected = distance.ctypes, points.buffer, distance.cdist(points)
    assert api.n_variables == len(distance.domain)
    pairs = [api.pair(api.plan, address(table[-1]), address(row)) for row in table]
    assert_array_equal(pairs, expected[-1])
    for packed in (None, pack(api, table)):
        status, found = block(api, table, table, packed)
        assert status == 0
        assert_array_equal(found, expected)
        row, workspace = np.empty(n), misaligned(api.workspace_size)
        pointers = map(address, (packed, row, workspace))
        assert api.one_to_many(api.plan, address(table[-1]), address(table), n, *pointers) == 0
        assert_array_equal(row, expected[-1])


def test_points_written_by_hand_follow_the_documented_layout():
    domain = gd.Domain([
        gd.Categorical("kind", ["a", "b"]),
        gd.Real("rate", 1e-4, 1, log=True),
        gd.Integer("depth", 0, 8, when="kind == 'b'"),
    ])  # fmt: skip
    api = gd.Distance(domain, p=1).ctypes
    table = np.array([[0, np.log(1e-3), np.nan], [1, np.log(1e-1), 2]])
    assert api.pair(api.plan, address(table[0]), address(table[1])) == pytest.approx(1 + 0.5 + 1)
    assert domain.reduce(domain.from_coordinates(table)[1])["depth"] == 2


def test_invalid_points_stay_within_their_buffers():
    distance = random_distance(2, n_variables=30, matrices=1)
    junk = [np.nan, np.inf, -np.inf, -1, -1e9, 1e300, 0.5, 17, 2.0**31, -(2.0**31)]
    table = np.random.default_rng(0).choice(junk, (70, 30))
    assert (block(distance.ctypes, table, table)[1] != -1).all()


def test_packed_points_of_another_table_are_refused_and_empty_tables_are_not():
    distance = random_distance(0)
    api, table = distance.ctypes, distance.domain.sample(70, 0).buffer
    for other in (table[:69], table.copy()):
        status, out = block(api, table, other, pack(api, table))
        assert status == -1
        assert (out == -1).all()
    assert block(distance.replace(p=1).ctypes, table, table, pack(api, table))[0] == -1
    assert block(api, table[:0], table)[0] == block(api, table, table[:0])[0] == 0


def test_the_interface_outlives_its_distance_and_serves_many_threads():
    distance = random_distance(2)
    points = distance.domain.sample(300, 0)
    api, expected = distance.ctypes, distance.cdist(points)
    del distance
    gc.collect()
    packed = pack(api, points.buffer)
    with ThreadPoolExecutor(4) as pool:
        for _, found in pool.map(
            lambda _: block(api, points.buffer, points.buffer, packed), range(8)
        ):
            assert_array_equal(found, expected)
