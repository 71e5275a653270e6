"""ConfigSpace objects and JSON files import with the meaning that ConfigSpace gives them."""

import itertools
import json
import math
import random
import subprocess
import sys
import warnings

import ConfigSpace as CS
import numpy as np
import pandas as pd
import pytest
from public_domains import SPACES, space_domain

from graphdist.domain import Categorical, Domain, DomainError, Integer, Ordinal, Real
from graphdist.interop import configspace_table, from_configspace


def read_with_configspace(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from ConfigSpace.read_and_write import pcs, pcs_new

        if path.suffix == ".json":
            return CS.ConfigurationSpace.from_json(path)
        reader = pcs_new if "paramnet" in path.name else pcs
        return reader.read(path.read_text().splitlines())


def samples_as_dicts(domain, count):
    columns = domain.decode(domain.sample(count, seed=0))
    cells = [column.tolist() for column in columns.values()]
    return [domain.reduce(dict(zip(columns, row, strict=True))) for row in zip(*cells, strict=True)]


def vectors(space, points):
    """Return ConfigSpace's vector of each point; a column at a time, since one by one is slow."""
    matrix = np.full((len(points), len(space)), np.nan)
    for j, (name, hyperparameter) in enumerate(space.items()):
        if rows := [i for i, point in enumerate(points) if name in point]:
            values = np.array([points[i][name] for i in rows])
            assert np.all(hyperparameter.legal_value(values))
            matrix[rows, j] = hyperparameter.to_vector(values)
    return matrix


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "autoweka")) for n in SPACES]
)
def test_public_spaces_agree_with_configspace_both_ways(data, name):
    space = read_with_configspace(data / SPACES[name])
    space.seed(0)
    theirs = configspace_table(space, space.sample_configuration(2000))
    for domain in space_domain(data, name), from_configspace(space):
        assert set(domain.names) == set(space)
        assert domain.check(theirs) == []
    for vector in vectors(space, samples_as_dicts(space_domain(data, name), 2000)):
        CS.Configuration(space, vector=vector).check_valid_configuration()


def test_autoweka_has_its_published_size(data):
    domain = space_domain(data, "autoweka")
    assert len(domain.names) == 786
    included = np.mean([len(point) for point in samples_as_dicts(domain, 200)]) / 786
    assert included == pytest.approx(0.02, abs=0.005)


def random_space(rng):
    """Return a small discrete space, with every kind of rule in reach, and its values."""
    hyperparameters, values = [], {}
    for name in ["a", "lambda", "c:__choice__", "d e", "f"]:
        kind = rng.choices(range(4), [3, 3, 3, 1])[0]
        values[name] = [["x", "it's", "None"], [8, 2, 4], [2, 3, 4], ["on"]][kind]
        hyperparameters.append(
            [
                CS.CategoricalHyperparameter(name, ["x", "it's", "None"]),
                CS.OrdinalHyperparameter(name, [8, 2, 4]),
                CS.UniformIntegerHyperparameter(name, 2, 4),
                CS.Constant(name, "on"),
            ][kind]
        )

    def condition(child, parents, depth):
        if depth and rng.random() < 0.5:
            join = rng.choice([CS.AndConjunction, CS.OrConjunction])
            return join(*(condition(child, parents, depth - 1) for _ in range(2)))
        parent = rng.choice(parents)
        if len(values[parent.name]) > 1 and rng.random() < 0.2:
            return CS.InCondition(child, parent, rng.sample(values[parent.name], 2))
        kinds = [CS.EqualsCondition, CS.NotEqualsCondition]
        kinds += [CS.LessThanCondition, CS.GreaterThanCondition] * parent.ORDERABLE
        return rng.choice(kinds)(child, parent, rng.choice(values[parent.name]))

    def forbidden(depth):
        if depth and rng.random() < 0.6:
            join = rng.choice([CS.ForbiddenAndConjunction, CS.ForbiddenOrConjunction])
            return join(forbidden(depth - 1), forbidden(depth - 1))
        left, right = rng.sample(hyperparameters, 2)
        orders = ["LessThan", "LessThanEquals", "GreaterThan", "GreaterThanEquals"]
        if rng.random() < 0.5:
            kind = rng.choice(["Equals", *orders * (left.ORDERABLE and right.ORDERABLE)])
            return getattr(CS, f"Forbidden{kind}Relation")(left, right)
        if len(values[left.name]) > 1 and rng.random() < 0.2:
            return CS.ForbiddenInClause(left, rng.sample(values[left.name], 2))
        kind = rng.choice(["Equals", *orders * left.ORDERABLE])
        return getattr(CS, f"Forbidden{kind}Clause")(left, rng.choice(values[left.name]))

    while True:
        space = CS.ConfigurationSpace(seed=0)
        space.add(hyperparameters)
        rules = [condition(hyperparameters[i], hyperparameters[:i], 2) for i in (2, 3, 4)]
        try:
            space.add(rules, forbidden(2))
        except ValueError:  # ConfigSpace refuses a space whose default is forbidden.
            continue
        return space, values


def valid_by_each_rule(space, vector):
    """Ask ConfigSpace's rules one by one: its whole-space check merges an AND with a like OR."""
    return all(
        rule.satisfied_by_vector(vector) != np.isnan(vector[space.index_of[rule.child.name]])
        for rule in space.conditions
    ) and not any(clause.is_forbidden_vector(vector) for clause in space.forbidden_clauses)


@pytest.mark.parametrize("seed", range(60))
def test_random_spaces_have_exactly_the_points_that_configspace_admits(seed, tmp_path):
    space, values = random_space(random.Random(seed))
    options = [v if name in ("a", "lambda") else [*v, None] for name, v in values.items()]
    points = [
        {name: cell for name, cell in zip(values, cells, strict=True) if cell is not None}
        for cells in itertools.product(*options)
    ]
    expected = {i for i, v in enumerate(vectors(space, points)) if not valid_by_each_rule(space, v)}
    assert 0 < len(expected) < len(points)
    domain = from_configspace(space)
    assert {
        violation.row for violation in domain.check(configspace_table(space, points))
    } == expected
    space.to_json(tmp_path / "space.json")
    assert from_configspace(tmp_path / "space.json") == domain


def test_not_equals_holds_for_an_inactive_parent_as_in_configspaces_samples():
    space = CS.ConfigurationSpace({"a": ["on", "off"], "b": ["x", "y"], "c": (0.0, 1.0)}, seed=0)
    space.add(CS.EqualsCondition(space["b"], space["a"], "on"))
    space.add(CS.NotEqualsCondition(space["c"], space["b"], "x"))
    samples = [dict(sample) for sample in space.sample_configuration(50)]
    assert any("c" in sample and "b" not in sample for sample in samples)
    assert from_configspace(space).check(samples) == []


def test_every_hyperparameter_kind_keeps_its_range_and_scale():
    class Custom(CS.UniformIntegerHyperparameter):
        pass

    space = CS.ConfigurationSpace()
    space.add(
        CS.UniformFloatHyperparameter("a", 1e-3, 1, log=True),
        CS.NormalFloatHyperparameter("b", mu=0, sigma=1, lower=-2, upper=3),
        CS.BetaFloatHyperparameter("c", alpha=2, beta=3, lower=1, upper=4, log=True),
        Custom("d", 1, 64, log=True),
        CS.NormalIntegerHyperparameter("e", mu=5, sigma=1, lower=0, upper=9),
        CS.BetaIntegerHyperparameter("f", alpha=2, beta=3, lower=1, upper=7),
        CS.CategoricalHyperparameter("g", [None, True, "x", 2.5], weights=[1, 2, 3, 4]),
        CS.OrdinalHyperparameter("h", ["low", "high"]),
        CS.Constant("i", 7),
    )
    assert from_configspace(space) == Domain(
        [
            Real("a", 1e-3, 1, log=True),
            Real("b", -2, 3),
            Real("c", 1, 4, log=True),
            Integer("d", 1, 64, log=True),
            Integer("e", 0, 9),
            Integer("f", 1, 7),
            Categorical("g", [None, True, "x", 2.5]),
            Ordinal("h", ["low", "high"]),
            Categorical("i", [7]),
        ]
    )
    table = configspace_table(space, space.sample_configuration(100))
    assert from_configspace(space).check(pd.DataFrame(table)) == []


def test_tuples_stay_tuples_and_other_objects_become_text():
    choices = [(64,), (64, 32), {"b": 1, "a": [2]}, math.sqrt, int, object()]
    space = CS.ConfigurationSpace({"choice": choices, "x": (0.0, 1.0)}, seed=0)
    space.add(CS.EqualsCondition(space["x"], space["choice"], (64, 32)))
    domain = from_configspace(space)
    levels = [(64,), (64, 32), "{'a': (2,), 'b': 1}", "sqrt", "int", "object"]
    assert domain == Domain(
        [Categorical("choice", levels), Real("x", 0, 1, when="choice == '(64, 32)'")]
    )
    assert domain.check(configspace_table(space, space.sample_configuration(50))) == []


def test_an_infinite_level_can_be_named_in_a_rule():
    space = CS.ConfigurationSpace({"norm": [1.0, math.inf], "x": (0.0, 1.0)})
    space.add(CS.EqualsCondition(space["x"], space["norm"], math.inf))
    violations = from_configspace(space).check({"norm": [math.inf, 1], "x": [0.5, 0.5]})
    assert [violation.row for violation in violations] == [1]


def test_choices_that_would_share_a_level_are_refused_by_name():
    space = CS.ConfigurationSpace({"loss": [math.sqrt, np.sqrt]})
    with pytest.raises(DomainError, match="'loss'"):
        from_configspace(space)


def test_a_custom_condition_is_refused_by_name():
    class Odd(CS.EqualsCondition):
        pass

    space = CS.ConfigurationSpace({"a": (1, 3), "b": (1, 3)})
    space.add(Odd(space["b"], space["a"], 1))
    with pytest.raises(DomainError, match="Odd"):
        from_configspace(space)


def load(tmp_path, content, **options):
    path = tmp_path / "space.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return from_configspace(path, **options)


def whole(name, **fields):
    return {"name": name, "type": "uniform_int", "lower": 1, "upper": 5, **fields}


def test_old_json_with_unbounded_priors_and_legacy_relations(tmp_path):
    space = {
        "json_format_version": 0.2,
        "hyperparameters": [
            {"name": "a", "type": "normal_float", "mu": 0, "sigma": 1, "log": False, "default": 0},
            {"name": "b", "type": "normal_int", "mu": 0, "sigma": 1, "lower": None, "upper": None},
            {"name": "c", "type": "unparametrized", "value": "x"},
            {"name": "d", "type": "normal_float", "mu": 1, "sigma": 1, "log": True},
            whole("e", q=None, default=2),
        ],
        "forbiddens": [{"type": "RELATION", "lambda": "LESS", "left": "a", "right": "e"}],
    }
    assert load(tmp_path, space, imputed=True, strict=False) == Domain(
        [
            Real("a", -math.inf, math.inf),
            Integer("b", -math.inf, math.inf),
            Categorical("c", ["x"]),
            Real("d", sys.float_info.min, math.inf, log=True),
            Integer("e", 1, 5),
        ],
        forbidden=["a < e"],
        imputed=True,
        strict=False,
    )


def test_a_bound_admits_both_itself_and_configspaces_rounding_of_it(tmp_path):
    gamma = {"name": "g", "type": "uniform_float", "lower": 2**-15, "upper": 2 / 3, "log": True}
    domain = load(tmp_path, {"hyperparameters": [gamma]})
    theirs = CS.UniformFloatHyperparameter("g", 2**-15, 2 / 3)
    assert theirs.lower < 2**-15
    assert domain.check({"g": [2**-15, 2 / 3, theirs.lower, theirs.upper]}) == []
    assert len(domain.check({"g": [3.05e-5, 0.6667]})) == 2


A_AND_B = [{"name": "a", "type": "categorical", "choices": ["x", "y"]}, whole("b")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hyperparameters": []}, "no hyperparameters"),
        ({"hyperparameters": [whole("b", type="poisson")]}, "'b'.*'poisson'"),
        ({"hyperparameters": [whole("b"), whole("b")]}, "'b'.*twice"),
        ({"hyperparameters": [whole("b", lower="one")]}, "'b'.*'one'"),
        ({"hyperparameters": [whole("b", log="false")]}, "'b'.*'log'"),
        ({"hyperparameters": [{"name": "a", "type": "ordinal"}]}, "'a'.*'sequence'.*missing"),
        ({"conditions": "b"}, "'conditions' must be a list"),
        ({"conditions": [{"type": "XOR", "child": "b"}]}, "'b'.*'XOR'"),
        ({"conditions": [{"type": "EQ", "child": "b", "parent": "z", "value": 1}]}, "'b'.*'z'"),
        ({"conditions": [{"type": "IN", "child": "b", "parent": "a", "values": "xy"}]}, "list"),
        ({"forbiddens": [{"type": "EQUALS", "name": "a", "value": "z"}]}, "'z' is not among"),
        ({"forbiddens": [{"type": "RELATION_LT", "left": "a", "right": "b"}]}, "no order"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(DomainError, match=rf"space\.json: .*{message}"):
        load(tmp_path, {"hyperparameters": A_AND_B, **change})


@pytest.mark.parametrize("text", ["", "{", "[]", "[" * 100_000], ids=len)
def test_a_file_that_is_no_space_is_refused(tmp_path, text):
    with pytest.raises(DomainError, match=r"space\.json"):
        load(tmp_path, text)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="got dict"):
        from_configspace({"a": (1, 2)})


def test_importing_and_reading_a_file_load_no_other_library(tmp_path):
    (tmp_path / "space.pcs").write_text("x [0, 1] [0.5]")
    program = (
        "import sys, graphdist.interop as interop; interop.from_configspace('space.pcs');"
        "assert not {'ConfigSpace', 'optuna', 'smt', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("stamp", "holds"),
    [
        ({}, False),
        ({"python_module_version": "0.4.21", "json_format_version": 0.2}, False),
        ({"python_module_version": "0.6.1", "json_format_version": 0.4}, False),
        ({"python_module_version": "0.7.2", "format_version": 0.4}, True),  # As 1.0.0 writes.
        ({"python_module_version": "1.2.0", "format_version": 0.4}, True),
    ],
)
def test_not_equal_with_an_inactive_parent_follows_the_version(tmp_path, stamp, holds):
    space = {
        "hyperparameters": [
            {"name": "engine", "type": "categorical", "choices": ["jet", "fan"]},
            {"name": "gears", "type": "uniform_int", "lower": 0, "upper": 2},
            {"name": "ratio", "type": "uniform_float", "lower": 1, "upper": 5},
        ],
        "conditions": [
            {"type": "NEQ", "child": "ratio", "parent": "gears", "value": 0},
            {"type": "EQ", "child": "gears", "parent": "engine", "value": "fan"},
        ],
    }
    (tmp_path / "space.json").write_text(json.dumps(space | stamp))
    domain = from_configspace(tmp_path / "space.json")
    rows = [{"engine": "jet"}, {"engine": "jet", "ratio": 2}]
    rows += [{"engine": "fan", "gears": 0}, {"engine": "fan", "gears": 1, "ratio": 2}]
    assert [violation.row for violation in domain.check(rows)] == [0 if holds else 1]


@pytest.mark.parametrize(
    ("kind", "lower", "upper", "q", "values"),
    [
        # What ConfigSpace 0.7.1 draws from each.
        ("uniform_float", 0.1, 0.7, 0.2, [0.1, 0.3, 0.5, 0.7]),
        ("uniform_int", 3, 23, 5, [3, 8, 13, 18, 23]),
        ("beta_int", 1, 10, 3, [1, 4, 7, 10]),
        ("normal_int", 1, 19, 3, [0, 3, 6, 9, 12, 15, 18, 21]),
        ("normal_float", 0.8, 2.3, 0.5, [0.5, 1, 1.5, 2, 2.5]),
    ],
)
def test_the_q_of_old_files_is_a_step(tmp_path, kind, lower, upper, q, values):
    item = {"name": "x", "type": kind, "lower": lower, "upper": upper, "q": q}
    (tmp_path / "space.json").write_text(json.dumps({"hyperparameters": [item]}))
    domain = from_configspace(tmp_path / "space.json")
    assert sorted(set(domain.decode(domain.sample(200, seed=0))["x"])) == pytest.approx(values)
