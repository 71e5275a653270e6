"""Fit and predict with the neighbour models, beside extra trees and scikit-learn's neighbours."""

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain
from public_data import data_folder
from sklearn import neighbors as peers
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from graphdist.models import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor

MODELS = [IDWRegressor, KNeighborsRegressor, KNeighborsClassifier]


def filled(points):
    """Return the numbers that the peers get, with a filler below every range."""
    return np.ascontiguousarray(np.nan_to_num(points.coordinates, nan=-100))


def sampled(rows, seed):
    """Return points of instance 5's domain, and a smooth target with noise."""
    domain = instance_domain(data_folder(), 5)
    points = domain.sample(rows, seed=seed)
    table = domain.decode(points)
    signal = np.sin(table["lr"] * table["l"]) + np.nan_to_num(table["beta1"]) + table["u1"] / 25
    return points, signal + np.random.default_rng(seed).normal(0, 0.1, rows)


def fit(race, job, contender, model, points, y):
    trees = ExtraTreesRegressor
    if model is KNeighborsClassifier:
        trees, y = ExtraTreesClassifier, np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    if contender == "graphdist":
        race(job, contender, lambda: model().fit(points, y))
    else:
        X = filled(points)
        race(job, contender, lambda: trees(300, n_jobs=-1).fit(X, y))


@pytest.mark.parametrize("contender", ["graphdist", "300 extra trees"])
@pytest.mark.parametrize("model", MODELS)
def test_fit_instance_5(race, model, contender):
    table = pd.read_csv(data_folder() / "mlp/instance5.csv").query("split != 'test'")
    points = instance_domain(data_folder(), 5).encode(table)
    fit(race, f"Fit {model.__name__}, instance 5", contender, model, points, table.accuracy)


@pytest.mark.parametrize("contender", ["graphdist", "300 extra trees"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rows", [5000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_fit_many_rows(race, rows, model, contender):
    fit(race, f"Fit {model.__name__}, {rows:,} rows", contender, model, *sampled(rows, 0))


@pytest.mark.parametrize("contender", ["graphdist", "scikit-learn, Euclidean"])
def test_predict_by_neighbours(race, contender):
    (points, y), (queries, _) = sampled(20_000, 0), sampled(5000, 1)
    if contender == "graphdist":
        model = KNeighborsRegressor(n_neighbors=5, tune=False).fit(points, y)
    else:
        model, queries = (
            peers.KNeighborsRegressor(5, n_jobs=-1).fit(filled(points), y),
            filled(queries),
        )
    race("Predict 5,000 rows from 5 of 20,000", contender, lambda: model.predict(queries))
