"""The paper's example and its five instances."""

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain, paper_domain

from graphdist.domain import EXC, InvalidPointError

DOMAIN = paper_domain()
POINT = {"o": "ADAM", "l": 2, "u1": 10, "u2": 20, "rho": 0.15, "r": 0.5, "a": "Sig"}
POINT |= {"beta1": 0.1, "beta2": 0.2, "beta3": 0.3}


def test_roles_are_the_papers():
    assert DOMAIN.roles == {
        "o": "meta",
        **dict.fromkeys(["l", "u1", "u2", "u3", "u4"], "meta-decreed"),
        **{f"{name}{i}": "decreed" for name in ("alpha", "beta") for i in (1, 2, 3)},
        "rho": "decreed",
        "r": "neutral",
        "a": "neutral",
    }


def test_the_optimizer_is_the_dropouts_grandparent():
    assert DOMAIN.parents("u2") == ("o", "l")
    assert DOMAIN.parents("rho") == ("l", "u1", "u2", "u3", "u4")
    assert DOMAIN.ancestors("rho") == ("o", "l", "u1", "u2", "u3", "u4")
    assert DOMAIN.ancestors("r") == ()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rho", "[0, 0.5]"),
        ("l", "{0, ..., 4}"),
        ("u3", "{5, ..., 30} or {EXC}"),
        ("u4", "{5, ..., 25} or {EXC}"),  # Only ADAM has a fourth layer.
        ("alpha1", "(0, 1) or {EXC}"),
        ("a", "{'ReLU', 'Sig', 'Tanh'}"),
    ],
)
def test_universal_sets(name, expected):
    assert str(DOMAIN.universal_set(name)) == expected


def test_restricted_sets_need_only_the_parents():
    assert DOMAIN.restricted_set("rho", POINT).high == 0.15
    assert DOMAIN.restricted_set("rho", {"l": 1, "u1": 30}).high == 0.15
    assert DOMAIN.restricted_set("u1", {"o": "ASGD", "l": 1}).high == 30
    excluded = DOMAIN.restricted_set("u3", POINT)
    assert EXC in excluded
    assert 10 not in excluded
    with pytest.raises(InvalidPointError, match="'o' is empty"):
        DOMAIN.restricted_set("l", {})
    with pytest.raises(InvalidPointError, match="'l' is 9"):
        DOMAIN.restricted_set("u1", {"o": "ASGD", "l": 9})


def test_transfer_mapping():
    extended = DOMAIN.extend(POINT)
    assert extended == POINT | dict.fromkeys(["u3", "u4", "alpha1", "alpha2", "alpha3"], EXC)
    assert DOMAIN.reduce(extended) == POINT


def test_there_are_nine_subproblems():
    assert len(np.unique(DOMAIN.subproblems(DOMAIN.sample(500, seed=0)))) == 4 + 5


@pytest.mark.parametrize("n", range(1, 6))
def test_instances_encode_as_pandas_reads_them(data, n):
    table = pd.read_csv(data / "mlp" / f"instance{n}.csv")
    domain = instance_domain(data, n)
    decoded = domain.decode(domain.encode(table))
    for name in set(domain.names) - {"o"}:
        expected = pd.to_numeric(table[name], errors="coerce")
        np.testing.assert_allclose(decoded[name], expected, rtol=1e-12)


def test_25_rows_of_instance_5_break_equation_1(data):
    domain = instance_domain(data, 5)
    dropout = domain["p"].replace(high="sum(u1, u2, u3) / 150")
    domain = domain.replace(variables=[*domain.variables[:-1], dropout])
    violations = domain.check(pd.read_csv(data / "mlp" / "instance5.csv"))
    assert [violation.variable for violation in violations] == ["p"] * 25
