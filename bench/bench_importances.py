"""From runs to importances, the fit included, beside Optuna's fANOVA and PED-ANOVA."""

import pytest
from importance_problems import PEERS, as_study

from graphdist.datasets import load_mlp_runs
from graphdist.models import IDWRegressor, importances


@pytest.mark.parametrize("contender", ["graphdist", *PEERS])
def test_importances(race, contender):
    runs = load_mlp_runs()
    points, y = runs.points, -runs.accuracy  # A study minimises.
    title = "Importances of 600 runs, with the fit"
    if contender == "graphdist":
        race(title, contender, lambda: importances(IDWRegressor().fit(points, y), points))
    else:
        study = as_study(points, y)
        race(title, contender, lambda: PEERS[contender](study))
