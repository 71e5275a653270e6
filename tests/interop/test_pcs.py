"""PCS files of either syntax import in full, or fail at the line at fault."""

from itertools import product
from math import fmod

import pytest

from graphdist.domain import Categorical, Domain, DomainError, Integer, Ordinal, Real
from graphdist.interop import from_configspace

OLD = """\
# A solver.
@1:mode {fast, slow, None}[fast]
restarts [1, 1e3] [10]il   # a comment | with a bar
decay [.5, 1.] [0.9] l
depth [-3, 3] [0]i
Conditionals:
decay | @1:mode in {fast, None}
decay | depth in {1}
Forbidden:
{@1:mode=slow, depth=-3}
"""
NEW = """\
@1:mode categorical {"fast", 'slow', None} [fast]
restarts integer [1, 1000] [10]log
decay real [0.5, 1] [0.9] log
depth integer [-3, 3] [0]

decay | @1:mode in {fast, None} && depth==1
{ @1:mode = slow, depth = -3 }
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "space.pcs").write_bytes(text.encode())
        return from_configspace(str(tmp_path / "space.pcs"))

    return load


@pytest.mark.parametrize("text", [OLD, NEW], ids=["old", "new"])
@pytest.mark.parametrize(
    "save",
    [str, lambda t: "\ufeff" + t.replace("\n", "\r\n"), lambda t: t.replace(" ", "\t ")],
    ids=["plain", "windows", "tabs"],
)
def test_both_syntaxes_give_the_domain_written_by_hand(load, text, save):
    assert load(save(text)) == Domain(
        [
            Categorical("@1:mode", ["fast", "slow", "None"]),
            Integer("restarts", 1, 1000, log=True),
            Real(
                "decay", 0.5, 1, log=True, when="var('@1:mode') in ['fast', 'None'] and depth == 1"
            ),
            Integer("depth", -3, 3),
        ],
        forbidden=["var('@1:mode') == 'slow' and depth == -3"],
    )


def test_and_binds_tighter_than_or_and_lines_all_hold(load):
    domain = load(
        "heat ordinal {cold, mild, hot} [cold]\n"
        "n integer [0, 9] [0]\n"
        "x real [0, 1] [0]\n"
        "x | heat > mild || heat != cold && n < 3\n"
        "x | n>0\n"
    )
    when = "(heat > 'mild' or not heat == 'cold' and n < 3) and n > 0"
    assert domain == Domain(
        [Ordinal("heat", ["cold", "mild", "hot"]), Integer("n", 0, 9), Real("x", 0, 1, when=when)]
    )


@pytest.mark.parametrize(
    "line",
    [
        "c real 0 1 0.5",
        "c real [0, 1]",
        "c real [1, 9] [2] lgo",
        "c real [1, 9] [2]i",
        "c float [1, 9] [2]",
        "c integer [1.5, 9] [2]",
        "c real [9, 1] [2]",
        "c real [0,5, 1] [0,7]",
        "c real {1, 9} [1]",
        "c {p q, r} [r]",
        "c {p, q} [p] d {p, q} [p]",
        "a {p, q} [p]",
        "b a == x",
        "b | a == x & a == y",
        "b | a == x and a == y",
        "b | a == x ||",
        "b | a in {x, y",
        "b | a == z",
        "b | z == x",
        "z | a == x",
        "a | b >= 1",
        "a | b > one",
        "b | a > x",
        "{a=x, b=1",
        "a=x, b=1",
        "{a=x, c=1}",
        "{ (b > 1) & (a == x) }",
        "{ b > 1, a == x }",
        "{ 0 < b < 3 }",
        "{ a == z }",
        "{ a > x }",
        "{ b == x }",
        "{ a + 1 > 2 }",
        "{ c > 1 }",
        "{ sin(b) > 0 }",
        "{ b }",
        "{}",
    ],
)
def test_a_line_that_is_not_understood_in_full_is_an_error(load, line):
    with pytest.raises(DomainError, match=r"space\.pcs: line 3"):
        load(f"a categorical {{x, y}} [x]\nb integer [0, 5] [1]\n{line}\n")


EXPRESSIONS = {
    "(n > size) && (mode == None)": lambda n, size, heat, mode: n > size and mode == "None",
    "n<=-2 || n>=2 && mode!=in": lambda n, size, heat, mode: n <= -2 or (n >= 2 and mode != "in"),
    "n!=1": lambda n, size, heat, mode: n != 1,
    "size == 2.0": lambda n, size, heat, mode: size == 2,
    "-n^2 + size*2 > 1e0": lambda n, size, heat, mode: 2 * size - n * n > 1,
    "abs(n) / 2 >= sqrt(size)": lambda n, size, heat, mode: n * n >= 4 * size,
    "n % 2 == -1": lambda n, size, heat, mode: fmod(n, 2) == -1,
    "mild <= heat": lambda n, size, heat, mode: heat != "cold",
    "heat > hot": lambda n, size, heat, mode: False,
    "heat == mode || mode == 3": lambda n, size, heat, mode: mode in (heat, "3"),
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_forbidden_expression_forbids_the_points_where_it_holds(load, expression):
    domain = load(
        "n integer [-3, 3] [0]\nsize categorical {10, 1, 2} [1]\n"
        "heat ordinal {cold, mild, hot} [cold]\nmode {None, in, hot, 3} [in]\n"
        f"{{ {expression} }}\n"
    )
    grid = [*product(range(-3, 4), [10, 1, 2], ["cold", "mild", "hot"], ["None", "in", "hot", "3"])]
    rows = [{"n": n, "size": str(s), "heat": h, "mode": m} for n, s, h, m in grid]
    expected = [row for row, point in enumerate(grid) if EXPRESSIONS[expression](*point)]
    assert [violation.row for violation in domain.check(rows)] == expected


@pytest.mark.parametrize("expression", ["k > 1", "k != 1", "w != p"])
def test_an_expression_does_not_hold_for_an_inactive_parameter(load, expression):
    domain = load(
        "a {x, y} [x]\nk {1, 2} [1]\nw {p, q} [p]\nk | a == y\nw | a == y\n{" + expression + "}"
    )
    rows = [{"a": "x"}, {"a": "y", "k": "1", "w": "p"}, {"a": "y", "k": "2", "w": "q"}]
    assert [violation.row for violation in domain.check(rows)] == [2]


def test_not_equal_is_false_for_an_inactive_parent(load):
    domain = load("a {x, y} [x]\nk {p, q} [p]\nr [0, 1] [0]\nr | k != p\nk | a == y\n")
    rows = [{"a": "x"}, {"a": "y", "k": "p"}, {"a": "y", "k": "q", "r": 1}, {"a": "x", "r": 1}]
    assert [violation.row for violation in domain.check(rows)] == [3]


def test_a_level_may_hold_an_equals_sign_and_a_clause_may_end_in_a_comma(load):
    domain = load("a {k=1, z} [z]\nb [0, 1] [0]i\nb | a == k=1\n{b=1,}\n")
    assert (domain["b"].when, list(domain.forbidden)) == ("a == 'k=1'", ["b == 1"])


def test_only_a_comment_may_be_in_another_encoding(tmp_path):
    path = tmp_path / "space.pcs"
    path.write_bytes("a {x, y} [x]  # café".encode("latin-1"))
    assert from_configspace(path) == Domain([Categorical("a", ["x", "y"])])
    path.write_bytes("a {x, café} [x]".encode("latin-1"))
    with pytest.raises(DomainError, match="line 1"):
        from_configspace(path)


def test_an_empty_file_is_an_error(load):
    with pytest.raises(DomainError, match="no hyperparameters"):
        load("# nothing\n")
