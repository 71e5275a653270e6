"""Inference on other people's tables and search spaces, whose true rules are known."""

import numpy as np
import pandas as pd
import pytest
from public_domains import space_domain

import graphdist as gd
from graphdist.inference import InferenceWarning

MLP_RULES = {
    "u2": "l >= 2",
    "u3": "l >= 3",
    **dict.fromkeys(["lambda", "alpha", "t0"], "o == 'ASGD'"),
    **dict.fromkeys(["beta1", "beta2", "eps"], "o == 'ADAM'"),
}


def sampled(data, name, n, seed):
    truth = space_domain(data, name)
    return truth, pd.DataFrame(truth.decode(truth.sample(n, seed=seed)))


def assert_rules_give_every_empty_cell(domain, table):
    assert not any(variable.optional for variable in domain.variables)
    assert gd.Domain(domain.variables, strict=True).check(table) == []


@pytest.mark.parametrize("instance", [1, 2, 3, 4, 5])
def test_the_mlp_files_give_their_true_rules(data, instance):
    table = pd.read_csv(data / f"mlp/instance{instance}.csv").drop(columns=["accuracy", "split"])
    domain = gd.infer_domain(table)
    # Instances 1 and 2 have one optimizer, and so no column for it.
    rules = {name: when for name, when in MLP_RULES.items() if when[0] in table}
    assert {v.name: v.when for v in domain.variables} == {name: rules.get(name) for name in table}
    assert not any(getattr(variable, "log", False) for variable in domain.variables)
    assert_rules_give_every_empty_cell(domain, table)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", ["outlier", "paramnet"])
def test_samples_give_the_rules_and_scales_of_their_space(data, name, seed):
    truth, table = sampled(data, name, 1000, seed)
    domain = gd.infer_domain(table)
    assert_rules_give_every_empty_cell(domain, table)
    assert gd.infer_domain(table.sample(frac=1, random_state=0)) == domain
    for ours, true in zip(domain.variables, truth.variables, strict=True):
        assert domain.parents(ours.name) == truth.parents(true.name)
        assert getattr(ours, "log", False) == getattr(true, "log", False)
    assert domain.check(sampled(data, name, 1000, seed + 10)[1]) == []


@pytest.mark.filterwarnings("ignore:.*mixes numbers")
def test_autoweka_gives_true_parents_wherever_ten_rows_show_them(data):
    truth, table = sampled(data, "autoweka", 2000, seed=0)
    domain = gd.infer_domain(table)
    assert domain.names == truth.names
    assert domain.check(table) == []
    shown = [name for name in truth.names if table[name].count() >= 10]
    assert len(shown) > 200
    for name in shown:
        assert bool(domain.parents(name)) == bool(truth.parents(name))
        assert set(domain.parents(name)) <= set(truth.ancestors(name))


def test_autosklearn_configurations_give_a_finite_matrix_with_none_intact(data):
    path = data / "runs/autosklearn_configurations.csv"
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    with pytest.warns(InferenceWarning, match="'idx' is left out"):
        matrix = gd.cdist(table)
    assert matrix.shape == (205, 205)
    assert np.isfinite(matrix).all()

    domain = gd.infer_domain(table, ignore=["idx"])
    decoded = pd.DataFrame(domain.decode(domain.encode(table)))
    assert (decoded == "None").sum().sum() == 207
    # Each name spells out the component that it belongs to.
    for variable in domain.variables:
        for parent in domain.parents(variable.name):
            assert variable.name.startswith(parent.rpartition(":")[0]), variable
