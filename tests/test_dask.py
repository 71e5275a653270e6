"""Dask results equal in-memory ones, however the tables are cut and whoever computes them."""

import math
import os
import pickle
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import zarr
from dask.callbacks import Callback
from distributed import Client, LocalCluster, WorkerPlugin
from example_domains import paper_domain
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphdist as gd
import graphdist.dask as gdask

DOMAIN = paper_domain()
DISTANCE = gd.Distance(DOMAIN, weights={"r": 3})
# Few values, so that ties and duplicates abound; an excluded "n" is infinitely far.
TIED = gd.Distance(
    gd.Domain([gd.Categorical("k", ["a", "b"]), gd.Integer("n", 0, math.inf, when="k == 'b'")])
)


@pytest.fixture(autouse=True)
def _default_scheduler():
    with dask.config.set(scheduler="threads", num_workers=2):
        yield


def runs(n, seed=0):
    return pd.DataFrame(DOMAIN.decode(DOMAIN.sample(n, seed=seed)))


def tied_rows(values):
    kinds = pd.Series(["a" if value is None else "b" for value in values], dtype="string")
    return pd.DataFrame({"k": kinds, "n": np.array(values, dtype=float)})


def cut(frame, *edges):
    parts = [frame.iloc[a:b] for a, b in pairwise([0, *edges, len(frame)])]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=frame.iloc[:0])


def sorted_matrix(distance, Q, X, k):
    matrix = distance.cdist(X if Q is None else Q, X)
    order = np.argsort(matrix, axis=1, kind="stable")
    if Q is None:
        order = order[order != np.arange(len(X))[:, None]].reshape(len(X), -1)
    return np.take_along_axis(matrix, order[:, :k], 1), order[:, :k]


def assert_same_neighbours(found, expected):
    for lazy, actual, wanted in zip(found, dask.compute(*found), expected, strict=True):
        assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
        assert_array_equal(actual, wanted)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_irregular_and_empty_partitions_give_regular_chunks_in_zarr(tmp_path, dtype):
    X, Y = runs(50), runs(23, seed=1)
    matrix = gdask.cdist(
        DISTANCE, cut(X, 0, 3, 3, 41, 50), cut(Y, 22), chunks=(16, 10), dtype=dtype
    )
    assert matrix.chunks == ((16, 16, 16, 2), (10, 10, 3))
    matrix.to_zarr(str(tmp_path / "d.zarr"))
    stored = zarr.open_array(tmp_path / "d.zarr")
    assert (stored.chunks, stored.dtype) == ((16, 10), dtype)
    assert_array_equal(stored[:], DISTANCE.cdist(X, Y, dtype=dtype))


@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.to_dict("records"), DOMAIN.encode])
@pytest.mark.parametrize("chunks", ["auto", 7, (7, -1), "1KiB"])
def test_tables_in_memory(form, chunks):
    X = runs(20)
    assert_array_equal(gdask.cdist(DISTANCE, form(X), chunks=chunks).compute(), DISTANCE.cdist(X))


def test_filtered_parquet_files_with_other_columns(tmp_path):
    X = runs(90).assign(score=np.arange(90) % 40)
    dd.from_pandas(X, npartitions=9).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    matrix = gdask.cdist(DISTANCE, frame[frame.score < 15], frame, chunks=32)
    assert_array_equal(matrix.compute(), DISTANCE.cdist(X[X.score < 15], X))


def test_dask_arrays_hold_values_in_column_order():
    distance = gd.Distance(gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)]))
    X = da.from_array(np.array([[0, 0], [0.375, 0.5], [0, 1]]), chunks=(2, 1))
    assert gdask.cdist(distance, X)[0].compute().tolist() == [0, 0.625, 1]


def test_tables_without_rows():
    X, nothing = runs(5), cut(runs(0), 0)
    assert gdask.cdist(DISTANCE, nothing, X).compute().shape == (0, 5)
    assert gdask.cdist(DISTANCE, X, runs(0)).compute().shape == (5, 0)
    assert gdask.cdist(DISTANCE, nothing).compute().shape == (0, 0)
    assert_same_neighbours(
        gdask.nearest(DISTANCE, nothing, X, 2), sorted_matrix(DISTANCE, X[:0], X, 2)
    )


@settings(max_examples=40)
@given(st.lists(st.none() | st.integers(0, 3), min_size=2, max_size=16), st.booleans(), st.data())
def test_nearest_is_a_stable_sort_of_the_matrix(values, own, data):
    X, Q = tied_rows(values), None if own else tied_rows([None, 0, 2, 7, 2])
    edges = sorted(data.draw(st.lists(st.integers(0, len(X)), max_size=3)))
    k = data.draw(st.integers(1, len(X) - own))
    chunks = data.draw(st.none() | st.tuples(st.integers(2, 9), st.integers(1, 9)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gdask, "_BLOCK_BYTES", data.draw(st.sampled_from([64, 1500, 2**26])))
        found = gdask.nearest(TIED, Q, cut(X, *edges), k, chunks=chunks)
    assert_same_neighbours(found, sorted_matrix(TIED, Q, X, k))


def test_each_row_is_encoded_once_and_indexed_once_on_one_thread(monkeypatch):
    X, rows, threads = runs(60), Counter(), []
    frame = cut(X, 10, 10, 45)
    encode, index, query = gd.Domain.encode, gd.NeighborIndex.__init__, gd.NeighborIndex.query

    def count_encode(self, table):
        rows["encoded"] += 0 if isinstance(table, gd.Points) else len(table)
        return encode(self, table)

    def count_index(self, distance, points, **options):
        rows["indexed"] += len(points)
        threads.append(options["threads"])
        index(self, distance, points, **options)

    def note_query(self, *arguments, **options):
        threads.append(options["threads"])
        return query(self, *arguments, **options)

    monkeypatch.setattr(gd.Domain, "encode", count_encode)
    monkeypatch.setattr(gd.NeighborIndex, "__init__", count_index)
    monkeypatch.setattr(gd.NeighborIndex, "query", note_query)
    found = gdask.nearest(DISTANCE, None, frame, 3, chunks=(7, 25))
    matrix = gdask.cdist(DISTANCE, frame, chunks=(7, 25))
    assert rows.total() == 0
    dask.compute(*found, scheduler="sync")
    assert rows == {"encoded": 60, "indexed": 60}
    assert set(threads) == {1}
    matrix.compute(scheduler="sync")
    assert rows["encoded"] == 120


def test_candidates_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(gdask, "_BLOCK_BYTES", 1000)
    found = gdask.nearest(DISTANCE, runs(40), cut(runs(300), 100), 5, chunks=10)
    held = []

    def count(key, result, graph, state, worker):
        held.append(sum(isinstance(value, tuple) for value in state["cache"].values()))

    with Callback(posttask=count):
        dask.compute(*found)
    # Four blocks of queries meet 30 indexes, and each holds its best so far and little else.
    assert 1 <= max(held) <= 8


def test_an_invalid_row_is_named_by_its_place_in_the_whole_table():
    X = runs(30)
    X.loc[27, "r"] = 5
    with pytest.raises(gd.InvalidPointError, match=r"(?s)^row 27: 'r' is 5.*rows 20 to 29"):
        gdask.cdist(DISTANCE, cut(X, 8, 8, 20)).compute()


def test_points_that_arrive_unaligned_are_accepted():
    points, buffers = DOMAIN.sample(9, seed=0), []
    message = pickle.dumps(points, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"." + buffer.raw().tobytes())[1:] for buffer in buffers]
    arrived = pickle.loads(message, buffers=shifted)
    assert_array_equal(DISTANCE.cdist(arrived), DISTANCE.cdist(points))
    assert_array_equal(gdask.cdist(DISTANCE, arrived).compute(), DISTANCE.cdist(points))
    found = gdask.nearest(DISTANCE, None, arrived, 2)
    assert_same_neighbours(found, sorted_matrix(DISTANCE, None, points, 2))


def test_new_levels_and_values_mean_the_same_in_every_partition():
    variables = [gd.Categorical("c", ["a", "b"]), gd.Real("x", 1, 9, log=True, when="c == 'a'")]
    distance, rng = gd.Distance(gd.Domain(variables, strict=False)), np.random.default_rng(0)
    X = pd.DataFrame({"c": rng.choice(list("abcde"), 40), "x": rng.choice([0, -1, 50, np.nan], 40)})
    frame = dd.from_pandas(X, npartitions=7)
    assert_array_equal(gdask.cdist(distance, frame, chunks=13).compute(), distance.cdist(X))
    found = gdask.nearest(distance, None, frame, 4, chunks=11)
    assert_same_neighbours(found, sorted_matrix(distance, None, X, 4))


def test_a_table_that_changes_after_counting_is_refused(tmp_path):
    X = runs(6)
    X.to_pickle(tmp_path / "part")
    matrix = gdask.cdist(DISTANCE, dd.from_map(pd.read_pickle, [tmp_path / "part"]))
    X[:4].to_pickle(tmp_path / "part")
    with pytest.raises(ValueError, match="changed after its rows were counted"):
        matrix.compute()


def test_rows_that_change_places_after_counting_are_refused(tmp_path):
    X = runs(100)
    X.to_pickle(tmp_path / "part")
    found = gdask.nearest(DISTANCE, X[:3], dd.from_map(pd.read_pickle, [tmp_path / "part"]))
    X[::-1].to_pickle(tmp_path / "part")
    with pytest.raises(ValueError, match="another order"):
        dask.compute(*found)


LINE = gd.Distance(gd.Domain([gd.Real("x", 0, 1)]))
GROUPS = pd.DataFrame({"group": range(10), "extra": range(10)})
SHUFFLES = {
    "shuffle": lambda frame: frame.shuffle("group"),
    "merge": lambda frame: frame.merge(dd.from_pandas(GROUPS, npartitions=4), on="group"),
    "set_index": lambda frame: frame.set_index("group").reset_index(),
    "sort_values": lambda frame: frame.sort_values("group"),
    "ties in tasks": lambda frame: frame.sort_values("group", shuffle_method="tasks"),
    "after a sort": lambda frame: frame.sort_values("key").shuffle("group"),
    "array": lambda frame: frame.shuffle("group")[["x"]].to_dask_array(),
}


@pytest.fixture
def stored(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"group": rng.integers(0, 10, 200), "key": rng.permutation(200), "x": rng.random(200)}
    columns |= {f"other{j}": rng.random(200) for j in range(8)}
    dd.from_pandas(pd.DataFrame(columns), npartitions=4).to_parquet(tmp_path / "runs")
    return dd.read_parquet(tmp_path / "runs")


def assert_positions_are_those_of_compute(table):
    in_memory = table.compute()
    found = gdask.nearest(LINE, in_memory[:20], table, 2)
    assert_same_neighbours(found, sorted_matrix(LINE, in_memory[:20], in_memory, 2))
    assert_array_equal(gdask.cdist(LINE, table).compute(), LINE.cdist(in_memory))


@pytest.mark.parametrize("name", SHUFFLES)
def test_a_shuffled_table_is_refused_until_it_is_persisted(stored, name):
    table = SHUFFLES[name](stored)
    with pytest.raises(ValueError, match=r"shuffle.*table\.persist\(\)"):
        gdask.cdist(LINE, table)
    with pytest.raises(ValueError, match="persist"):
        gdask.nearest(LINE, {"x": [0.5]}, table)
    assert_positions_are_those_of_compute(table.persist())


@pytest.mark.parametrize(
    "plan",
    [
        lambda frame: frame.set_index("key"),
        lambda frame: frame.shuffle("group").sort_values(["group", "key"]).query("x > 0.2"),
        lambda frame: frame.shuffle("group", shuffle_method="tasks"),
        lambda frame: frame.sort_values("key", shuffle_method="tasks"),
        lambda frame: frame.merge(GROUPS, on="group"),
        lambda frame: dd.from_pandas(GROUPS, npartitions=1).merge(frame, on="group"),
        lambda frame: frame.merge(dd.from_pandas(GROUPS, 2), on="group", broadcast=True),
        lambda frame: dd.concat([frame, frame]).repartition(npartitions=3),
    ],
)
def test_a_plan_with_one_order_stays_lazy_and_keeps_that_order(stored, plan):
    assert_positions_are_those_of_compute(plan(stored))


def test_columns_that_the_domain_lacks_are_not_read(stored, monkeypatch):
    seen, encode = set(), gd.Domain.encode

    def spy(domain, table):
        if isinstance(table, pd.DataFrame) and len(table):
            seen.update(table.columns)
        return encode(domain, table)

    monkeypatch.setattr(gd.Domain, "encode", spy)
    gdask.cdist(LINE, stored[stored.group > 2]).compute()
    assert seen == {"x"}


def test_masks_and_field_names_of_dask_arrays():
    distance = gd.Distance(gd.Domain([gd.Real("a", 0, 4), gd.Real("b", 0, 4, optional=True)]))
    expected = distance.cdist({"a": [0, 1, 4], "b": [2, None, 3]})
    masked = np.ma.array([[0, 2], [1, 0], [4, 3]], mask=[[0, 0], [0, 1], [0, 0]])
    records = np.array([(2, 0), (np.nan, 1), (3, 4)], [("b", float), ("a", float)])
    for array in (da.from_array(masked, (2, 1)), da.from_array(records, 2)):
        assert_array_equal(gdask.cdist(distance, array).compute(), expected)


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["low", "top", "mid", "low"], ["low", "mid", "top"], ordered=True),
        pd.Categorical([10, 30, 20, 10]),
        pd.to_datetime(["2024-01-01", None, "2024-03-01", "2024-01-09"]),
        pd.to_timedelta([1, 2, None, 9], unit="s"),
        pd.array([1, None, 7, 3], "Int64"),
        pd.array([True, None, False, True], "boolean"),
        ["1.5", "NA", "4.5", "2"],
        [(64, 32), (8,), (16, 32), (64,)],
        [{"drop": 0.1}, {"drop": 0.4}, {"drop": 0.2}, {"drop": 0.9}],
        [0.1, "scale", 0.7, 0.2],
    ],
)
def test_each_kind_of_column_means_what_it_does_in_memory(column):
    X = pd.DataFrame({"c": column, "x": [0.1, 0.9, 0.4, 0.3]})
    distance = gd.Distance(gd.infer_domain(X))
    matrix = gdask.cdist(distance, dd.from_pandas(X, npartitions=2), X)
    assert_array_equal(matrix.compute(), distance.cdist(X))


def test_a_tuner_s_frame_is_read_under_its_prefix():
    trials = pd.DataFrame({"number": [0, 1], "value": 0.5, "params_x": [0, 0.25], "state": "FAIL"})
    assert gdask.cdist(LINE, dd.from_pandas(trials, npartitions=2)).compute()[0, 1] == 0.25


def level_case(levels, cells, strict=True):
    distance = gd.Distance(gd.Domain([gd.Categorical("c", levels)], strict=strict))
    return distance, pd.DataFrame({"c": pd.Series(cells, dtype=object)})


@pytest.mark.parametrize(
    "levels",
    [[True, False, "auto"], [1, 2.5, "sqrt", None], [None, "None"], [1, True], ["1.1", "1.10"]],
)
def test_levels_survive_conversion_to_strings(levels):
    distance, X = level_case(levels, levels)
    matrix = gdask.cdist(distance, dd.from_pandas(X, npartitions=2), X)
    assert_array_equal(matrix.compute(), 1 - np.eye(len(levels)))


@pytest.mark.parametrize(
    ("levels", "cells", "strict"),
    [
        ([1, "1"], [1, "1"], True),
        ([True, "True"], [True, "True"], True),
        ([1, 2], [7.0, "x"], False),
    ],
)
def test_levels_that_strings_would_confuse_are_refused_with_a_remedy(levels, cells, strict):
    distance, X = level_case(levels, cells, strict)
    with pytest.raises(gd.InvalidPointError, match="convert-string"):
        gdask.cdist(distance, dd.from_pandas(X, npartitions=2), X).compute()
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(X, npartitions=2)
    assert_array_equal(gdask.cdist(distance, frame, X).compute(), 1 - np.eye(2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda X: gdask.nearest(DISTANCE, X, X, 5), ValueError, "k is 5, but X has 4 rows"),
        (lambda X: gdask.nearest(DISTANCE, None, X, 4), ValueError, "3 rows besides"),
        (lambda X: gdask.nearest(DISTANCE, X, X, 0), ValueError, "k must be at least 1"),
        (lambda X: gdask.nearest(DISTANCE, X, X, 1.5), TypeError, "k must be an integer"),
        (lambda X: gdask.cdist(DOMAIN, X), TypeError, "must be a Distance"),
        (lambda X: gdask.cdist(DISTANCE, X, threads=0), ValueError, "threads must be"),
        (lambda X: gdask.cdist(DISTANCE, X, dtype=int), TypeError, "float64 or float32"),
        (lambda X: gdask.cdist(DISTANCE, X, chunks=0), ValueError, "chunks must be"),
        (lambda X: gdask.nearest(DISTANCE, X, X, chunks=(2, -3)), ValueError, "chunks must be"),
        (lambda X: gdask.cdist(DISTANCE, X.r), TypeError, "Expected a Dask DataFrame"),
        (
            lambda X: gdask.cdist(DISTANCE, X.drop(columns="r")),
            gd.InvalidPointError,
            "no column 'r'",
        ),
    ],
)
def test_bad_arguments_fail_at_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call(cut(runs(4), 2))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("workers"),
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_two_worker_processes_store_to_zarr_and_report_bad_rows(client, tmp_path):
    X = runs(200)
    with dask.config.set(scheduler="distributed"), client.as_current():
        gdask.cdist(DISTANCE, cut(X, 30, 30, 170), chunks=64).to_zarr(str(tmp_path / "d.zarr"))
        assert_array_equal(zarr.open_array(tmp_path / "d.zarr")[:], DISTANCE.cdist(X))
        found = gdask.nearest(DISTANCE, X[:50], cut(X, 99), 4, chunks=(20, 64))
        assert_same_neighbours(found, sorted_matrix(DISTANCE, X[:50], X, 4))
        X.loc[180, "a"] = "GELU"
        with pytest.raises(gd.InvalidPointError, match=r"^row 180: 'a' is 'GELU'") as caught:
            gdask.cdist(DISTANCE, cut(X, 30, 170)).compute()
        assert (caught.value.row, caught.value.column, caught.value.value) == (180, "a", "GELU")


def test_a_shuffle_between_workers_is_refused_and_a_rechunk_is_not(client, stored):
    with dask.config.set(scheduler="distributed"), client.as_current():
        for name in ("shuffle", "merge"):
            with pytest.raises(ValueError, match="persist"):
                gdask.cdist(LINE, SHUFFLES[name](stored))
        values = np.linspace(0, 1, 12)[:, None]
        array = da.from_array(values, 5).rechunk(3, method="p2p")
        assert_array_equal(gdask.cdist(LINE, array).compute(), LINE.cdist(values))


def test_a_worker_lost_in_mid_run_changes_nothing(client, tmp_path):
    X, armed, lost = runs(300), tmp_path / "armed", tmp_path / "lost"

    class CrashOnce(WorkerPlugin):
        searches = 0

        def transition(self, key, start, finish, **_):
            self.searches += finish == "memory" and "graphdist-search" in str(key)
            if self.searches == 5:
                with suppress(FileNotFoundError):  # Only one of the workers can move the file.
                    armed.rename(lost)
                    os._exit(1)

    armed.touch()
    client.register_plugin(CrashOnce())
    before = set(client.run(os.getpid).values())
    with dask.config.set(scheduler="distributed"), client.as_current():
        found = gdask.nearest(DISTANCE, None, cut(X, 70, 70, 210), 5, chunks=50)
        assert_same_neighbours(found, sorted_matrix(DISTANCE, None, X, 5))
    assert lost.exists()
    client.wait_for_workers(2, timeout=60)
    assert len(before & set(client.run(os.getpid).values())) == 1
