"""What formulas mean, and which ones are refused."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdist.domain import EXC, Categorical, Domain, DomainError, Integer, Ordinal, Real
from graphdist.domain.formulas import reference

PARENTS = [
    Integer("n", -3, 3, optional=True),
    Integer("m", -3, 3, optional=True),
    Categorical("c", ["a", "b", None], optional=True),
    Categorical("d", ["b", "z"], optional=True),
    Ordinal("size", ["small", "medium", "large"], optional=True),
    Ordinal("batch", [16, 32, 64], optional=True),
    Categorical("flag", [False, True], optional=True),
]


def holds(formula, **point):
    domain = Domain([*PARENTS, Real("child", 0, 1, when=formula)])
    return EXC not in domain.restricted_set("child", point)


@pytest.mark.parametrize(
    ("formula", "point", "expected"),
    [
        ("n != 1", {}, False),
        ("n not in [1, 2]", {}, False),
        ("c != 'a'", {}, False),
        ("c not in ['a']", {}, False),
        ("not c == 'a'", {}, True),
        ("not included(c) or c != 'a'", {}, True),
        ("not included(c) or c != 'a'", {"c": "a"}, False),
        ("c == None", {"c": None}, True),
        ("c == None", {}, False),
        ("c == d", {"c": "b", "d": "b"}, True),
        ("c != d", {"c": "a", "d": "b"}, True),
        ("c != d", {"c": "a"}, False),
        ("size > 'small'", {"size": "large"}, True),
        ("'medium' < size", {"size": "medium"}, False),
        ("batch > 20", {"batch": 32}, True),
        ("batch * n == 64", {"batch": 32, "n": 2}, True),
        ("flag", {"flag": True}, True),
        ("flag", {}, False),
        ("sum(n, m) == 2", {"n": 2}, True),
        ("sum(n, m) == 0", {}, True),
        ("n + m == 2", {"n": 2}, False),
        ("min(n, m) == 2 == max(n, m)", {"m": 2}, True),
        ("max(n, m) < inf", {}, False),
        ("n ** 0 == 1", {}, False),
        ("sum(included(n), included(m)) == 1", {"n": 0}, True),
        ("0 < n < 2", {"n": 2}, False),
        ("9**9**9 > n", {"n": 1}, True),
    ],
)
def test_meaning(formula, point, expected):
    assert holds(formula, **point) is expected


def expressions(symbols):
    def grow(inner):
        forms = [f"({{}} {symbol} {{}})" for symbol in symbols]
        forms += ["min({}, {})", "max({}, {})", "abs({})", "(-{})", "({} if {} <= {} else 1)"]
        forms += ["({} if {} != {} and n in [1, 2] else m)", "({} if not {} > {} or m else 2)"]
        return st.builds(str.format, st.sampled_from(forms), inner, inner, inner)

    return st.recursive(st.sampled_from(["n", "m", "2", "0.5", "0"]), grow, max_leaves=9)


@given(expressions(["+", "-", "*", "// 2 +", "% 3 -", "/ 4 *", "** 2 -"]))
@settings(max_examples=60)
def test_formulas_agree_with_python(formula):
    domain = Domain([*PARENTS[:2], Real("y", formula, formula)])
    rows = [{"n": n, "m": m} for n, m in itertools.product(range(-3, 4), repeat=2)]
    rows = [row | {"y": eval(formula, dict(row))} for row in rows]
    assert domain.check(rows) == []
    assert len(domain.check([row | {"y": row["y"] + 0.01} for row in rows])) == len(rows)


@given(expressions(["+", "-", "*", "/", "//", "%", "**"]), st.booleans())
@settings(max_examples=100)
def test_ranges_of_real_parents_hold_every_result(formula, optional):
    parents = [Real("n", -2, 3, optional=optional), Real("m", 0, 2, optional=optional)]
    bound = f"max(-1e9, min(1e9, sum({formula})))"
    domain = Domain([*parents, Real("y", bound, bound)])
    universal = domain.universal_set("y")
    empty = [EXC] * optional
    for n, m in itertools.product([-2, -0.5, 0, 1, 3, *empty], [0, 0.7, 2, *empty]):
        assert domain.restricted_set("y", {"n": n, "m": m}).low in universal


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sise == 'small'", "Did you mean 'size'"),
        ("size == 'smal'", "Did you mean 'small'"),
        ("size == small", "in quotes"),
        ("n = 1", "Equality is written =="),
        ("round(n) > 1", "calls 'round'"),
        ("n.real > 1", "Attribute"),
        ("n.bit_length()", "can be called"),
        ("[n for n in m]", "ListComp"),
        ("n & m", "bit operators"),
        ("c < 'b'", "no order"),
        ("c + 1 > 0", "used as a number"),
        ("n == 'a'", "a number is needed"),
        ("n in m", "list of literals"),
        ("included(1)", "takes a variable"),
        ("0 < (0 < n < 2) < 2", "inside another"),
        pytest.param("abs(" * 60 + "n" + ")" * 60, "limit is 50", id="calls"),
        pytest.param("(" * 5000 + "n" + ")" * 5000, "limit is 50", id="brackets"),
        pytest.param("-" * 50_000 + "n", "limit is 50", id="signs"),
        pytest.param("n or " * 50_000 + "n", "limit is 200000", id="long"),
        ("child > 0", "cycle: 'child' -> 'child'"),
    ],
)
def test_bad_formulas_are_refused_with_their_cause(formula, message):
    with pytest.raises(DomainError, match=message):
        holds(formula)


TOKENS = (
    "n c size flag 'a' 1 1e999 None ( ) [ ] , + - ** / < == in not and if else min var included"
)


@given(st.lists(st.sampled_from(TOKENS.split()), max_size=7).map(" ".join) | st.text(max_size=9))
@settings(max_examples=300)
def test_any_text_is_a_formula_or_a_domain_error(text):
    try:
        domain = Domain([*PARENTS, Real("child", 0, 1, when=text)])
    except DomainError:
        return
    assert domain.universal_set("child").high == 1
    assert domain.check(domain.decode(domain.sample(5, seed=0))) == []


def test_long_chains_and_lists_are_not_nesting():
    levels = [f"level {i}" for i in range(600)]
    domain = Domain(
        [
            Categorical("p", levels),
            Real("x", 0, 1, when=" or ".join(f"p == {level!r}" for level in levels[:300])),
            Real("y", 0, 1, when=f"p not in {levels[:300]}"),
            Real("z", 0, "".join(f"{i} if p == 'level {i}' else " for i in range(300)) + "0"),
            Real("w", 0, " + ".join(["z"] * 300)),
        ]
    )
    p, x, y = domain.sample(200, seed=0).coordinates.T[:3]
    assert np.array_equal(np.isnan(x), p >= 300)
    assert np.array_equal(np.isnan(y), p < 300)
    assert domain.universal_set("w").high == 300 * 299


@pytest.mark.parametrize("name", ["x", "lambda", "clf:__choice__", "it's", "inf", "sum", "\u00b5"])
def test_reference_names_any_variable(name):
    domain = Domain([Integer(name, 0, 1), Real("y", 0, 1, when=f"{reference(name)} == 1")])
    assert domain.parents("y") == (name,)
