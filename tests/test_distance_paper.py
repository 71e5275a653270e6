"""The paper's worked example, by hand, and its Table 2."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain, paper_domain

import graphdist as gd

GAMMAS = [[0, 2, 1.5], [2, 0, 1], [1.5, 1, 0]]
ASGD = {"o": "ASGD", "alpha1": 0.1, "alpha2": 0.2, "alpha3": 0.3}
ADAM = {"o": "ADAM", "beta1": 0.4, "beta2": 0.5, "beta3": 0.6}
X = {**ASGD, "l": 1, "u1": 30, "rho": 0.15, "r": 0.5, "a": "ReLU"}
Y = {**ADAM, "l": 3, "u1": 10, "u2": 20, "u3": 25, "rho": 0.25, "r": 0.25, "a": "Tanh"}
Z = {**ASGD, "alpha2": 0.7, "l": 2, "u1": 27, "u2": 5, "rho": 0.15, "r": 0.5, "a": "Sig"}

# Section 4.2 with sigma = 4: an excluded unit count costs 1.5 * (30 - 5), an alpha or beta 1.5.
X_TO_Y = {"o": 4, "l": 2, "u1": 20, "u2": 37.5, "u3": 37.5, "rho": 0.1, "r": 0.25, "a": 1.5}
X_TO_Y |= {f"{name}{i}": 1.5 for name in ("alpha", "beta") for i in (1, 2, 3)}
X_TO_Z = {"l": 1, "u1": 3, "u2": 37.5, "alpha2": 0.5, "a": 2}


@pytest.mark.parametrize(("other", "terms"), [(Y, X_TO_Y), (Z, X_TO_Z), (X, {})])
@pytest.mark.parametrize("p", [1, 2, 3, math.inf])
def test_distances_worked_out_by_hand(other, terms, p):
    domain = paper_domain(GAMMAS)
    distance = gd.Distance(domain, p=p, weights={"o": 4}, theta=1.5, normalize=False)
    assert distance.explain(X, other) == pytest.approx(dict.fromkeys(domain.names, 0) | terms)
    expected = pytest.approx(np.linalg.norm([0, *terms.values()], p), rel=1e-14, abs=0)
    assert distance(X, other) == expected
    assert distance.cdist([X], [other])[0, 0] == expected
    assert gd.reference.pdist(distance, [X, other])[0] == expected


@pytest.mark.parametrize("model", ["IDW", "KNN"])
@pytest.mark.parametrize("n", range(1, 6))
def test_table_2(data, n, model):
    published = json.loads((data / "mlp/published.json").read_text())[f"instance{n}"][model][
        "graph"
    ]
    table = pd.read_csv(data / f"mlp/instance{n}.csv")
    distance = gd.Distance(
        instance_domain(data, n),
        weights=published["weights"],
        theta=published["theta"],
        normalize=False,
    )
    train = table[table.split == "train"]
    known = train.accuracy.to_numpy()
    for split, expected in published["recomputed_rmse"].items():
        rows = table[table.split == split]
        matrix = distance.cdist(rows, train)
        if model == "IDW":
            predicted = (1 / matrix) @ known / (1 / matrix).sum(axis=1)
        else:
            predicted = known[matrix.argsort(kind="stable")[:, : published["n_neighbors"]]].mean(1)
        assert np.sqrt(np.mean((predicted - rows.accuracy) ** 2)) == pytest.approx(
            expected, abs=1e-3
        )
