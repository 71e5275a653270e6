"""Properties of random role graphs, and of very deep and very wide ones."""

import pickle

import numpy as np
import pytest
from random_domains import random_domain

from graphdist.domain import EXC, Categorical, Domain, DomainError, Integer, Ordinal, Real


@pytest.mark.parametrize("seed", range(60))
def test_samples_validate_and_survive_every_round_trip(seed):
    domain = random_domain(seed, strict=seed % 3 > 0, imputed=seed % 4 == 0)
    points = domain.sample(50, seed)
    for same in (domain.encode(domain.decode(points)), pickle.loads(pickle.dumps(points))):
        np.testing.assert_array_equal(same.coordinates, points.coordinates)
    again = domain.from_coordinates(points.coordinates)
    np.testing.assert_allclose(again.coordinates, points.coordinates, rtol=0, atol=1e-15)
    assert eval(repr(domain)) == Domain.from_dict(domain.to_dict()) == domain
    for row in points[:5]:
        point = domain.reduce(row)
        extended = domain.extend(point)
        assert domain.reduce(extended) == point
        for name, value in extended.items():
            assert value in domain.universal_set(name)
            assert value in domain.restricted_set(name, point)


@pytest.mark.parametrize("seed", range(40))
def test_universal_sets_of_discrete_domains_equal_a_full_listing(seed):
    domain = random_domain(seed, n_variables=4, types=(Integer, Ordinal, Categorical))
    order = sorted(domain.names, key=lambda name: len(domain.ancestors(name)))

    def listed(values):
        found = values.levels if hasattr(values, "levels") else range(-60, 61)
        return [value for value in (*found, EXC) if value in values]

    points = [{}]
    for name in order:
        choices = {}
        keys = [repr([point[parent] for parent in domain.parents(name)]) for point in points]
        for key, point in zip(keys, points, strict=True):
            if key not in choices:
                choices[key] = listed(domain.restricted_set(name, point))
        points = [p | {name: v} for key, p in zip(keys, points, strict=True) for v in choices[key]]
        reached = {repr(point[name]) for point in points}
        if reached != {"EXC"}:
            assert set(map(repr, listed(domain.universal_set(name)))) == reached


def test_a_deep_chain_needs_no_recursion():
    links = [Integer(f"x{i}", 1, 2, when=f"x{i - 1} > 0") for i in range(1, 2000)]
    domain = Domain([*links[::-1], Integer("x0", 1, 2)])
    assert len(domain.ancestors("x1999")) == 1999
    assert EXC not in domain.universal_set("x1999")
    assert domain.check(domain.decode(domain.sample(2, seed=0))) == []


def test_many_ancestors_take_no_exponential_time():
    parents = [Integer(f"x{i}", 0, 3) for i in range(60)]
    total = Real("total", 0, " + ".join(parent.name for parent in parents))
    assert Domain([*parents, total]).universal_set("total").high == 180


def test_a_switch_is_listed_even_after_wide_integers():
    domain = Domain(
        [
            *(Integer(name, 1, 250) for name in "ab"),
            Categorical("side", ["left", "right"]),
            Real("y", 0, "(a if side == 'left' else 0) + (b if side == 'right' else 0)"),
        ]
    )
    assert domain.universal_set("y").high == 250


def test_empty_parents_widen_a_universal_set():
    variables = [Integer("n", 1, 2), Real("y", 0, "n if n >= 1 else 7")]
    assert Domain(variables).universal_set("y").high == 2
    assert Domain(variables, strict=False).universal_set("y").high == 7


def test_gaps_and_variables_that_are_never_included():
    domain = Domain(
        [
            Integer("n", 0, 1),
            Real("gap", "5 * n", "5 * n + 1"),
            Real("never", 2, 4, when="n > 1"),
            Ordinal("size", ["S", "M", "L"], allowed={"L": "n > 1"}),
        ]
    )
    assert str(domain.universal_set("gap")) == "[0, 1] or [5, 6]"
    assert str(domain.universal_set("never")) == "[2, 4] or {EXC}"
    assert domain.universal_set("size").levels == ("S", "M")


def test_sampling_is_uniform_on_each_restricted_set():
    domain = Domain(
        [
            Integer("n", 1, 2),
            Categorical("c", ["a", "b", "c"], allowed={"a": "n == 2"}),
            Real("rate", 1e-4, 1, log=True),
            Real("x", 0, "n"),
        ]
    )
    table = domain.decode(domain.sample(40_000, seed=0))
    first = table["n"] == 1
    shares = [first, table["c"][first] == "b", table["c"][~first] == "a", table["rate"] < 1e-3]
    shares.append(table["x"][~first] < 1)
    assert list(map(np.mean, shares)) == pytest.approx(
        [1 / 2, 1 / 2, 1 / 3, 1 / 4, 1 / 2], abs=0.015
    )


def test_sampling_rejects_forbidden_points():
    domain = Domain([Integer("a", 0, 2), Integer("b", 0, 2)], forbidden=["a <= b"])
    rows = domain.sample(100, seed=1).coordinates
    assert set(map(tuple, rows.tolist())) == {(1, 0), (2, 0), (2, 1)}
    assert np.array_equal(rows, domain.sample(100, seed=1).coordinates)
    with pytest.raises(DomainError, match="rule out"):
        domain.replace(forbidden=["a >= 0"]).sample(1)
    with pytest.raises(DomainError, match="unbounded"):
        Domain([Real("x", 0, np.inf)]).sample(1)


@pytest.mark.parametrize("seed", range(30))
def test_one_point_gets_the_verdict_that_it_gets_in_a_table(seed):
    domain = random_domain(seed, strict=seed % 3 > 0, imputed=seed % 4 == 0)
    random = np.random.default_rng(seed)
    columns = domain.decode(domain.sample(60, seed=seed))
    for name, cells in columns.items():  # A cell of another row breaks a rule now and then.
        swapped = np.where(random.random(60) < 0.1, random.permutation(cells), cells)
        columns[name] = (
            swapped if cells.dtype == object else swapped + (random.random(60) < 0.03) / 2
        )
    rows = [{name: cells[row] for name, cells in columns.items()} for row in range(60)]
    bad = {violation.row for violation in domain.check(rows)}
    assert {at for at, row in enumerate(rows) if domain.check(row)} == bad
    good = [row for at, row in enumerate(rows) if at not in bad]
    alone = [domain.encode(row).coordinates[0] for row in good]
    np.testing.assert_array_equal(alone, domain.encode(good).coordinates)
