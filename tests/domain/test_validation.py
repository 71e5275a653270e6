"""Which points are valid, what the others are told, and how `Points` behave."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from graphdist.domain import EXC, Categorical, Domain, Integer, InvalidPointError, Points, Real

DOMAIN = Domain(
    [
        Integer("layers", 1, 3),
        Integer("u3", 5, 25, when="layers >= 3"),
        Categorical("act", ["relu", "tanh"], allowed={"tanh": "layers > 1"}),
        Real("rate", 1e-3, 0.1, log=True),
        Real("drop", 0, "layers / 10", closed="right"),
    ],
    forbidden=["layers == 2 and rate > 0.05"],
)
GOOD = {"layers": 1, "act": "relu", "rate": 0.01, "drop": 0.1}


@pytest.mark.parametrize("rows_before", [0, 3000])
@pytest.mark.parametrize(
    ("change", "variable", "message"),
    [
        ({"u3": 12}, "u3", r"is 12, but it is excluded there .*layers is 1.*\n.*imputed=True"),
        ({"layers": 3}, "u3", r"is empty, but it is included there.*\n.*optional=True"),
        ({"layers": 1.5}, "layers", "whole number"),
        ({"layers": "many"}, "layers", "'many', but it must be a number"),
        ({"rate": np.nan}, "rate", "always included"),
        ({"rate": np.inf}, "rate", "finite"),
        ({"rate": 1e308}, "rate", "limit on magnitudes"),
        ({"rate": 0}, "rate", "positive"),
        ({"rate": 0.2}, "rate", r"\[0.001, 0.1\].\n.*strict=False"),
        ({"drop": 0}, "drop", r"\(0, 0.1\]"),
        ({"drop": 0.1000001}, "drop", "high='layers / 10', and layers is 1"),
        ({"act": "Relu"}, "act", "Did you mean 'relu'"),
        ({"act": {"a": 1}}, "act", "its levels are"),
        ({"act": "tanh"}, "act", "not allowed"),
        ({"layers": 2, "rate": 0.1}, "layers", "forbidden"),
    ],
)
def test_violations_name_row_variable_value_and_rule(
    change, variable, message, rows_before, monkeypatch
):
    monkeypatch.setattr("graphdist.domain.validation._BLOCK_CELLS", 1)  # Several blocks.
    table = [GOOD] * rows_before + [GOOD | change]
    assert [(v.row, v.variable) for v in DOMAIN.check(table)] == [(rows_before, variable)]
    with pytest.raises(InvalidPointError, match=f"row {rows_before}: .*{message}"):
        DOMAIN.encode(table)


def test_an_error_counts_the_other_rows():
    table = [GOOD, *[GOOD | {"u3": 12}] * 41, GOOD | {"rate": 1}]
    with pytest.raises(InvalidPointError, match=r"40 more rows break this rule.*all 42 violations"):
        DOMAIN.encode(table)
    assert [violation.row for violation in DOMAIN.check(table)] == list(range(1, 43))


def test_imputed_cells_are_ignored_and_switch_nothing_on():
    chain = [Integer("a", 0, 1), Integer("b", 0, 1, when="a"), Real("c", 0, 1, when="b == 1")]
    domain = Domain(chain[::-1], imputed=True)
    assert domain.extend({"a": 0, "b": 1, "c": "junk"}) == {"a": 0, "b": EXC, "c": EXC}


def test_without_strict_bounds_and_gaps_are_accepted_but_not_infinity():
    loose = DOMAIN.replace(strict=False)
    assert loose.reduce({"layers": 70, "act": "elu"}) == {"layers": 70, "act": "elu"}
    assert len(loose.check([{"layers": 1, "u3": 9}, {"rate": -1}, {"drop": np.inf}])) == 1


def test_below_an_unseen_level_the_cell_decides():
    domain = Domain([Categorical("c", ["a"]), Real("x", 0, 1, when="c == 'a'")], strict=False)
    assert domain.check([{"c": "new", "x": 0.5}, {"c": "new"}]) == []


def test_rounding_of_a_formula_bound_is_forgiven():
    domain = Domain(
        [
            Real("a", 0, 1),
            Real("b", 0, "1 - a"),
            Real("c", 0, "1 - a - b"),
            Integer("n", 0, "a * 100"),
        ]
    )
    assert 1 - 0.9 < 0.1
    assert 0.29 * 100 < 29
    assert domain.check([[0.9, 0.1, 0, 90], [0.29, 0, 0.71, 29]]) == []
    assert len(domain.check([[0.9, 0.1, 1e-9, 91]])) == 2


def test_an_undefined_bound_is_an_error():
    domain = Domain([Real("a", 0, 1, optional=True), Real("b", 0, "a")])
    with pytest.raises(InvalidPointError, match=r"bound is undefined.*a is empty"):
        domain.encode({"b": 0})


def test_points_index_by_row_and_stay_column_major():
    points = DOMAIN.sample(6, seed=0)
    rates = DOMAIN.decode(points)["rate"]
    assert_array_equal(points.coordinates[:, 3], np.log(rates))
    for rows in (-1, np.int64(2), slice(1, None, 2), [4, 0, 4], rates > 0.01, [], ([1, 2], ...)):
        assert_array_equal(DOMAIN.decode(points[rows])["rate"], np.atleast_1d(rates[rows]))
    joined = Points.concatenate([points[:2], points[2:]])
    assert_array_equal(joined.coordinates, points.coordinates)
    assert joined.coordinates.flags.f_contiguous
    assert points[[3, 1]].coordinates.flags.f_contiguous
    assert points[1:][[3, 1]].coordinates.flags.f_contiguous
    for rows in (6, [6], [True], 0.5, (0, 1)):
        with pytest.raises(IndexError):
            points[rows]


def test_points_belong_to_one_domain():
    points = DOMAIN.encode(GOOD)
    assert DOMAIN.replace().encode(points) is points
    with pytest.raises(InvalidPointError, match="another domain"):
        DOMAIN.replace(strict=False).encode(points)


def test_coordinates_are_validated():
    row = [1, np.nan, 0, np.log(0.1), 0.1]
    assert DOMAIN.reduce(DOMAIN.from_coordinates([row])) == GOOD | {"rate": 0.1}
    for column, value in ((1, 5), (2, 2), (2, 0.5), (2, -1), (2, 2.0**84), (3, 0), (3, -np.inf)):
        with pytest.raises(InvalidPointError, match=DOMAIN.names[column]):
            DOMAIN.from_coordinates([[*row[:column], value, *row[column + 1 :]]])


def test_subproblems_count_from_first_appearance():
    deep = GOOD | {"layers": 3, "u3": 5}
    assert DOMAIN.subproblems([GOOD, deep, GOOD | {"layers": 2}]).tolist() == [0, 1, 0]
    wide = Domain([Real(f"x{i}", 0, 1, optional=True) for i in range(70)])
    rows = [{f"x{i % 70}": 0.5} for i in range(72)]
    assert wide.subproblems(rows).tolist() == [*range(70), 0, 1]


def test_a_parent_given_without_its_own_parents_must_still_be_possible():
    domain = Domain(
        [Integer("a", 1, 3), Integer("b", 1, "2 * a"), Integer("c", 0, "b")],
    )
    assert domain.restricted_set("c", {"b": 6}).high == 6
    for value in (7, 1.5):
        with pytest.raises(InvalidPointError, match=rf"'b' is {value}, .* {{1, \.\.\., 6}}"):
            domain.restricted_set("c", {"b": value})
