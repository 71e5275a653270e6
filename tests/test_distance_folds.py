"""A column that unfolds into several variables is weighted and explained under its own name."""

import math
import pickle

import pytest

import graphdist as gd
from graphdist.domain import Fields, NumberOrWord

DOMAIN = gd.Domain(
    [
        gd.Real("net.drop", 0, 1),
        gd.Integer("net.width", 0, 10),
        gd.Categorical("gamma.kind", ["scale", "number"]),
        gd.Real("gamma", 0, 1, when="var('gamma.kind') == 'number'"),
        gd.Real("rate", 0, 1),
    ],
    folds=[Fields("net", ["drop", "width"]), NumberOrWord("gamma", ["scale"])],
)
X = {"net": {"drop": 0.1, "width": 2}, "gamma": "scale", "rate": 0.5}
Y = {"net": {"drop": 0.4, "width": 6}, "gamma": 0.3, "rate": 0.5}


@pytest.mark.parametrize(
    ("p", "net", "gamma"), [(1, 0.7, 2), (2, 0.5, math.sqrt(2)), (math.inf, 0.4, 1)]
)
def test_explain_gives_a_column_the_norm_of_its_parts(p, net, gamma):
    terms = gd.Distance(DOMAIN, p=p).explain(X, Y)
    assert terms == pytest.approx({"net": net, "gamma": gamma, "rate": 0})


def test_a_columns_name_sets_all_of_its_variables_but_those_that_are_named():
    distance = gd.Distance(
        DOMAIN, weights={"net.width": 5, "net": 2, "gamma": 0}, theta={"gamma": 3}
    )
    assert list(distance.weights.values()) == [2, 5, 0, 0, 1]
    assert list(distance.theta.values()) == [1, 1, 3, 3, 1]
    with pytest.raises(ValueError, match="Did you mean 'net'"):
        gd.Distance(DOMAIN, weights={"nets": 2})


def test_a_number_keeps_a_weight_that_the_rest_of_its_column_lacks(tmp_path):
    distance = gd.Distance(DOMAIN, weights={"gamma.kind": 1, "gamma": 4})
    distance.save(tmp_path / "distance.json")
    loaded = gd.Distance.load(tmp_path / "distance.json")
    for copy in (loaded, pickle.loads(pickle.dumps(distance)), distance.replace(p=1)):
        assert list(copy.weights.values()) == [1, 1, 1, 4, 1]
