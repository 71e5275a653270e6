"""The Dask layer beside Euclidean distances in Dask, and beside the same work in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist as scipy_cdist
from sklearn.neighbors import NearestNeighbors

import graphdist as gd
import graphdist.dask as gdask
from graphdist.datasets import load_mlp_runs

THREADS, K = 2, 10
DISTANCE = gd.Distance(load_mlp_runs().domain)


@pytest.fixture(autouse=True)
def _threads():
    with dask.config.set(scheduler="threads", num_workers=THREADS):
        yield


def tables(n, seed):
    """Return the same rows for pandas, for Dask, and scaled with empty cells filled for peers."""
    points = DISTANCE.domain.sample(n, seed=seed)
    frame = pd.DataFrame(DISTANCE.domain.decode(points))
    low, high = np.nanmin(points.coordinates, axis=0), np.nanmax(points.coordinates, axis=0)
    filled = np.ascontiguousarray(np.nan_to_num((points.coordinates - low) / (high - low), nan=-1))
    return frame, dd.from_pandas(frame, npartitions=8).persist(), filled


@pytest.mark.parametrize("contender", ["graphdist", "SciPy in Dask", "Distance.blocks"])
def test_row_sums_of_a_matrix(race, contender):
    frame, partitioned, filled = tables(12_000, 0)
    blocks = da.from_array(filled, chunks=(4096, -1))

    def scipy_in_dask():
        matrix = da.blockwise(
            scipy_cdist, "ij", blocks, "ik", blocks, "jk", concatenate=True, dtype=float
        )
        return matrix.sum(axis=1).compute()

    calls = {
        "graphdist": lambda: gdask.cdist(DISTANCE, partitioned).sum(axis=1).compute(),
        "SciPy in Dask": scipy_in_dask,
        "Distance.blocks": lambda: np.concatenate(
            [block.sum(axis=1) for _, block in DISTANCE.blocks(frame, threads=THREADS)]
        ),
    }
    sums = race("Dask: row sums of 12,000 x 12,000", contender, calls[contender])
    assert sums.shape == (12_000,)


@pytest.mark.parametrize("contender", ["graphdist", "scikit-learn in memory", "NeighborIndex"])
def test_nearest(race, contender):
    (X, dask_X, filled_X), (Q, dask_Q, filled_Q) = tables(200_000, 0), tables(20_000, 1)
    calls = {
        "graphdist": lambda: dask.compute(*gdask.nearest(DISTANCE, dask_Q, dask_X, K)),
        "scikit-learn in memory": lambda: (
            NearestNeighbors(n_neighbors=K, n_jobs=THREADS).fit(filled_X).kneighbors(filled_Q)
        ),
        "NeighborIndex": lambda: gd.NeighborIndex(DISTANCE, X, threads=THREADS).query(
            Q, K, threads=THREADS
        ),
    }
    _, indices = race("Dask: 10 nearest of 200,000, 20,000 queries", contender, calls[contender])
    assert indices.shape == (20_000, K)
