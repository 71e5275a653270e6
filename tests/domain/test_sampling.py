"""Steps, and samples that a condition narrows."""

import numpy as np
import pandas as pd
import pytest

import graphdist as gd

DOMAIN = gd.Domain(
    [
        gd.Categorical("model", ["forest", "boost", "net"]),
        gd.Integer(
            "trees", 50, 520, step="50 if model == 'forest' else 200", when="model != 'net'"
        ),
        gd.Real("drop", 0.1, 0.5, step=0.1),
        gd.Real("rate", 1e-4, 1, log=True, optional=True),
        gd.Integer("width", 16, 1024, log=True, step=16),
        gd.Real("share", 0, 1, step=0.25, closed="neither"),
        gd.Ordinal("size", ["S", "M", "L"]),
    ]
)
POINT = {"model": "boost", "trees": 250, "drop": 0.3, "width": 32, "share": 0.5, "size": "S"}


def sample(n, where=None, domain=DOMAIN):
    return pd.DataFrame(domain.decode(domain.sample(n, seed=0, where=where)))


def test_samples_are_uniform_on_the_steps():
    drawn = sample(5000)
    assert DOMAIN.check(drawn) == []
    assert set(drawn.trees[drawn.model == "forest"]) == set(range(50, 501, 50))
    assert set(drawn.trees[drawn.model == "boost"]) == {50, 250, 450}
    assert set(drawn.share) == {0.25, 0.5, 0.75}
    shares = drawn["drop"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(dict.fromkeys([0.1, 0.2, 0.3, 0.4, 0.5], 0.2), abs=0.02)
    assert not (drawn.width % 16).any()
    assert 100 < drawn.width.median() < 160


@pytest.mark.parametrize("drop", [0.3, 0.1 + 0.2, np.float32(0.3)])
def test_rounding_does_not_take_a_value_off_its_step(drop):
    assert DOMAIN.check(POINT | {"drop": drop}) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [({"drop": 0.31}, "0.1 plus a multiple of 0.1"), ({"trees": 100}, "50 plus a multiple of 200")],
)
def test_a_value_between_steps_is_refused_unless_the_domain_is_loose(change, message):
    with pytest.raises(gd.InvalidPointError, match=message):
        DOMAIN.encode(POINT | change)
    assert DOMAIN.replace(strict=False).check(POINT | change) == []


def test_sets_and_files_know_the_steps(tmp_path):
    assert [x in DOMAIN.universal_set("drop") for x in (0.3, 0.35)] == [True, False]
    boosted = DOMAIN.restricted_set("trees", {"model": "boost"})
    assert [x in boosted for x in (250, 100)] == [True, False]
    DOMAIN.save(tmp_path / "domain.json")
    assert gd.Domain.load(tmp_path / "domain.json") == DOMAIN


@pytest.mark.parametrize(
    "arguments", [{"step": 0}, {"step": -1}, {"step": 0.5}, {"step": 2, "low": -np.inf}]
)
def test_a_bad_step_is_refused(arguments):
    with pytest.raises(gd.DomainError, match="step"):
        gd.Integer(**{"name": "n", "low": 0, "high": 9} | arguments)


@pytest.mark.parametrize(
    "where",
    [
        "trees == 450 and rate == 0.01 and drop == 0.3 and share == 0.75 and size == 'L'",
        {"trees": 450, "rate": 0.01, "drop": 0.3, "share": 0.75, "size": "L"},
    ],
)
def test_variables_are_held_fixed_and_the_others_vary(where):
    drawn = sample(200, where)
    fixed = drawn[["trees", "rate", "drop", "share", "size"]].drop_duplicates()
    assert fixed.to_numpy().tolist() == [[450, 0.01, 0.3, 0.75, "L"]]
    assert set(drawn.model) == {"forest", "boost"}
    assert drawn.width.nunique() > 10


def test_any_formula_narrows_a_sample():
    drawn = sample(500, "model in ['forest', 'net'] and size >= 'M' and drop + share > 1")
    assert set(drawn.model) == {"forest", "net"}
    assert set(drawn["size"]) == {"M", "L"}
    assert (drawn["drop"] + drawn.share > 1).all()
    assert set(sample(50, {"trees": gd.EXC, "rate": None}).model) == {"net"}


def test_many_fixed_variables_are_not_left_to_chance():
    variables = [gd.Categorical(f"c{i}", list("abcd"), optional=True) for i in range(30)]
    domain = gd.Domain([*variables, gd.Real("x", 0, np.inf)])
    drawn = sample(3, dict.fromkeys(domain.names, "c") | {"x": 7}, domain)
    assert drawn.drop_duplicates().to_numpy().tolist() == [["c"] * 30 + [7]]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("drop == 0.35", "rule out"),
        ({"model": "tree"}, "'model' a value outside"),
        ({"modle": "net"}, "Did you mean 'model'"),
        ("modle == 'net'", "Did you mean 'model'"),
    ],
)
def test_an_impossible_condition_is_refused(where, message):
    with pytest.raises(ValueError, match=message):
        DOMAIN.sample(1, where=where)
