"""SMT design spaces and their imputed arrays import with the meaning that SMT gives them."""

import ConfigSpace as CS
import numpy as np
import pandas as pd
import pytest
from public_domains import turbofan_domain
from smt.design_space import (
    BaseDesignSpace,
    CategoricalVariable,
    DesignSpace,
    FloatVariable,
    IntegerVariable,
    OrdinalVariable,
)

from graphdist.domain import Categorical, Domain, DomainError, Integer, Ordinal, Real
from graphdist.interop import from_smt, smt_table

NAMES = ["engine", "blades", "shafts", "bypass", "rpm", "nozzle"]


@pytest.fixture
def space():
    space = DesignSpace(
        [
            CategoricalVariable(["jet", "fan", "prop"]),
            OrdinalVariable([2, 1, 4]),  # Levels that could be mistaken for indices.
            IntegerVariable(1, 3),
            FloatVariable(2, 12),
            FloatVariable(1000, 9000),
            CategoricalVariable(["mixed", "split"]),
        ],
        seed=0,
    )
    space.declare_decreed_var(decreed_var=3, meta_var=0, meta_value=["fan", "prop"])
    space.declare_decreed_var(decreed_var=4, meta_var=2, meta_value=[2, 3])
    space.declare_decreed_var(decreed_var=5, meta_var=1, meta_value=2)
    return space


def test_the_domain_is_the_one_written_by_hand(space):
    assert from_smt(space, NAMES) == Domain(
        [
            Categorical("engine", ["jet", "fan", "prop"]),
            Ordinal("blades", [2, 1, 4]),
            Integer("shafts", 1, 3),
            Real("bypass", 2, 12, when="engine in ['fan', 'prop']"),
            Real("rpm", 1000, 9000, when="shafts in [2, 3]"),
            Categorical("nozzle", ["mixed", "split"], when="blades == 2"),
        ],
        imputed=True,
    )


def test_values_and_inclusion_match_smts_own_samples(space):
    X, acting = space.sample_valid_x(12)
    domain = from_smt(space)
    table = smt_table(space, X)
    decoded = domain.decode(domain.encode(pd.DataFrame(table)))
    for i, values in enumerate(space.decode_values(X)):
        point = domain.reduce({name: column[i] for name, column in decoded.items()})
        assert point == pytest.approx({f"x{j}": values[j] for j in np.flatnonzero(acting[i])})
    plain = from_smt(space, imputed=False)
    assert plain.check(smt_table(space, np.where(acting, X, np.nan))) == []
    assert len(plain.check(table)) == np.count_nonzero(~acting)


@pytest.mark.parametrize("index", [-1, 0.5, 3, np.inf])
def test_a_cell_that_is_no_level_index_is_refused(space, index):
    with pytest.raises(ValueError, match=r"row 0: 'blades'.*from 0 to 2"):
        smt_table(space, [0, index, 1, 7, 5000, 0], NAMES)


def test_wrong_shapes_names_and_objects_are_refused(space):
    with pytest.raises(ValueError, match="fold_x"):
        smt_table(space, np.zeros((2, 9)))
    with pytest.raises(ValueError, match="6 different names"):
        from_smt(space, ["a"] * 6)
    with pytest.raises(TypeError, match="got list"):
        from_smt([[0, 1]])


def test_a_meta_value_that_smt_misreads_is_refused():
    space = DesignSpace([CategoricalVariable(["jet", "fan"]), FloatVariable(0, 1)])
    space.declare_decreed_var(decreed_var=1, meta_var=0, meta_value="fan")
    assert not space.correct_get_acting(np.array([[1, 0.5]]))[1][0, 1]
    with pytest.raises(DomainError, match=r"'x1'.*put it in a list"):
        from_smt(space)


def test_nesting_that_slips_past_smts_check_is_refused(space):
    space.declare_decreed_var(decreed_var=2, meta_var=0, meta_value=["fan"])
    with pytest.raises(DomainError, match="'shafts' is both meta and decreed"):
        from_smt(space, NAMES)


def test_rules_held_in_code_are_refused():
    class Coded(BaseDesignSpace):
        def _is_conditionally_acting(self):
            return np.array([True])

    with pytest.raises(DomainError, match="Coded"):
        from_smt(Coded([FloatVariable(0, 1)]))


def test_rules_held_in_a_configuration_space_as_by_smts_extension():
    space = BaseDesignSpace([FloatVariable(0, 1), FloatVariable(0, 1), IntegerVariable(1, 3)])
    space._cs = cs = CS.ConfigurationSpace({"x0": (0.0, 1.0), "x1": (0.0, 1.0), "x2": (1, 3)})
    cs.add(CS.EqualsCondition(cs["x0"], cs["x2"], 2))
    cs.add(CS.ForbiddenAndConjunction(CS.ForbiddenLessThanRelation(cs["x0"], cs["x1"])))
    assert from_smt(space, ["x1", "x0", "n"]) == Domain(
        [Real("x1", 0, 1, when="n == 2"), Real("x0", 0, 1), Integer("n", 1, 3)],
        forbidden=["x1 < x0"],
        imputed=True,
    )


def test_the_imputed_turbofan_designs_encode(data):
    designs = pd.read_csv(data / "runs/turbofan.csv")
    domain = turbofan_domain()
    decoded = pd.DataFrame(domain.decode(domain.encode(designs)))
    assert decoded.shape == (3314, 15)
    geared = (designs["fan"] == 1) & (designs["gearbox"] == 1)
    np.testing.assert_allclose(decoded["gear_ratio"], designs["gear_ratio"].where(geared))


def test_tuple_levels_of_one_length():
    space = DesignSpace([CategoricalVariable([(8, 4), (16, 4)]), FloatVariable(0, 1)])
    space.declare_decreed_var(decreed_var=1, meta_var=0, meta_value=[(16, 4)])
    domain = from_smt(space)
    points = domain.encode(smt_table(space, [[0, 0.5], [1, 0.25]]))
    assert [domain.reduce(points[row]) for row in (0, 1)] == [
        {"x0": (8, 4)},
        {"x0": (16, 4), "x1": 0.25},
    ]
