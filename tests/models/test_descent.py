"""A search crosses plateaus, whatever the scale of its loss or of the targets."""

import numpy as np
import pytest
from scipy.optimize import Bounds

from graphdist.models import (
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
)
from graphdist.models._descent import Pace, descend

REGRESSORS = [IDWRegressor, KNeighborsRegressor, GaussianProcessRegressor]


@pytest.mark.parametrize("depth", [1e-4, 1, 1e6])
def test_a_well_beyond_a_plateau_is_reached(depth):
    def well(point):
        value = -depth * np.exp(-np.square(point - 3).sum() / 2)
        return value, -value * (point - 3)

    pace = Pace(first_step=1, least_gain=1e-3, patience=1, most_steps=40)
    best = descend(well, np.zeros(2), Bounds(-9, 9), pace)
    assert best.point == pytest.approx([3, 3], abs=0.1)


def test_a_level_start_is_kept():
    best = descend(lambda point: (5.0, 0 * point), np.ones(2), Bounds(-9, 9), Pace(1, 1e-3, 1, 40))
    assert (best.point.tolist(), best.value) == ([1, 1], 5)


def claims(rows, seed):
    """Return many labels that do not matter, a skewed number that does, and a noisy target."""
    rng = np.random.default_rng(seed)
    table = {
        f"code{position}": np.char.add("k", rng.integers(levels, size=rows).astype(str))
        for position, levels in enumerate([4, 6, 6, 9, 12, 20, 30, 30, 45, 60])
    }
    table["balance"] = rng.lognormal(0, 1, rows) - 2
    return table, table["balance"] + rng.normal(0, 0.4, rows)


@pytest.mark.parametrize("model", REGRESSORS)
def test_a_skewed_number_among_many_labels_is_found(model):
    rows = 300 if model is GaussianProcessRegressor else 900
    assert model().fit(*claims(rows, 0)).score(*claims(400, 1)) > 0.7


def test_a_classifier_finds_it_too():
    (table, y), (queries, truth) = claims(900, 0), claims(400, 1)
    assert KNeighborsClassifier().fit(table, y > -1).score(queries, truth > -1) > 0.75


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_the_targets_changes_nothing(model, unit):
    (table, y), (queries, _) = claims(120, 0), claims(20, 1)
    expected = model().fit(table, y).predict(queries)
    assert model().fit(table, y * unit).predict(queries) / unit == pytest.approx(expected, rel=1e-5)
