"""A domain finds its columns in a table, and does not take a near miss for an empty cell."""

import pickle

import numpy as np
import pandas as pd
import pytest

import graphdist as gd

LOOSE = gd.Domain([gd.Real("rate", 0, 1), gd.Real("decay", 0, 1, optional=True)], strict=False)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        ([{"Rate": 0.9, "decay": 0.1}], "rate"),
        ([{"rate": 0.9}, {"rtae": 0.2}], "rate"),
        ([{"rate": 0.9, "decai": 0.1}], "decay"),
        ([{"lr": 0.9, "decay": 0.1}], "rate"),
    ],
)
def test_a_misspelt_key_is_refused(rows, name):
    with pytest.raises(gd.InvalidPointError, match=name) as caught:
        LOOSE.encode(rows)
    assert caught.value.column == name


def test_a_misspelt_optional_key_is_refused_by_a_strict_domain_too():
    with pytest.raises(gd.InvalidPointError, match="'Decay'"):
        LOOSE.replace(strict=True).encode({"rate": 0.9, "Decay": 0.1})


@pytest.mark.parametrize(
    "rows",
    [
        [{"rate": 0.9, "loss": 3}],
        [{"rate": 0.9, "rates": [1, 2]}],
        [{"rate": None, "decay": 0.1, "date": 3}],
        [{"decay": 0.1}],
    ],
)
def test_other_keys_are_ignored(rows):
    assert len(LOOSE.encode(rows)) == 1


def test_a_tuners_prefix_wins_over_its_own_column_of_that_name():
    domain = gd.Domain([gd.Real("value", 0, 9), gd.Real("rate", 0, 9)])
    trials = {"number": [0], "value": [7], "state": ["COMPLETE"], "duration": [1]}
    assert domain.reduce(trials | {"params_value": [2], "params_rate": [3]}) == {
        "value": 2,
        "rate": 3,
    }
    assert domain.reduce({"value": [7], "rate": [3], "param_value": [2]})["value"] == 7


def test_settings_that_a_tuner_keeps_in_one_dict_are_found():
    domain = gd.Domain([gd.Real("rate", 0, 9), gd.Real("decay", 0, 9, optional=True)])
    results = pd.DataFrame(
        {
            "config": [{"rate": 1}, {"rate": 2, "decay": 3}],
            "training_iteration": 1,
            "time_total_s": 2,
        }
    )
    np.testing.assert_array_equal(domain.encode(results).coordinates, [[1, np.nan], [2, 3]])


@pytest.mark.parametrize("wrap", [np.float32, lambda cells: np.float32(cells).tolist()])
def test_float32_cells_stay_on_bounds_and_thresholds(wrap):
    domain = gd.Domain(
        [
            gd.Real("a", 0.01, 0.1),
            gd.Real("b", 0, "0.3 if a < 0.05 else 0.6", when="a <= 0.1"),
        ],
        imputed=True,
    )
    table = {"a": wrap([0.01, 0.1]), "b": wrap([0.3, 0.6])}
    assert domain.encode(table).coordinates.tolist() == [[0.01, 0.3], [0.1, 0.6]]
    assert domain.check({"a": [np.nextafter(np.float32(0.1), 1)], "b": [0]})


def test_a_whole_number_is_not_taken_for_a_rounded_bound():
    assert gd.Domain([gd.Real("t", 1_000_000_001, 2e9)]).check({"t": 1e9})


def test_an_error_carries_its_row_column_value_and_fix():
    domain = gd.Domain([gd.Categorical("kind", ["a", "b"])])
    with pytest.raises(gd.InvalidPointError) as caught:
        domain.encode({"kind": ["a", "c"]})
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.row, error.column, error.value) == (1, "kind", "c")
        assert "strict=False" in str(error.fix)
        assert str(error).startswith("row 1: 'kind' is 'c'")
