"""Variables and domains as values: checks, printing and files."""

import json
import os
import pickle
from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdist._runtime.storage import MAX_FILE_BYTES, atomic_write
from graphdist.domain import Categorical, Domain, DomainError, Integer, Ordinal, Real

AWKWARD = Domain(
    [
        Real("<b>\n", -inf, inf, closed="neither"),
        Integer("n", 1, inf, log=True, optional=True),
        Ordinal("o", [1, True, "1", None, inf], allowed=[(1, "n > 1"), (True, "n < 9")]),
        Categorical("c", ["é", "<i>"], distances=[[0, 2], [2, 0]], allowed={"é": "o < inf"}),
    ],
    forbidden=["c == '<i>' and n == 2"],
    imputed=True,
)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Real("x", 1, 0), "no value"),
        (lambda: Real("x", 0, float("nan")), "number or a formula"),
        (lambda: Real("x", 0, 1, log=True), "positive"),
        (lambda: Real("x", 0, 1, closed="open"), "closed must"),
        (lambda: Real("x", 0, 1, when=True), "formula in a string"),
        (lambda: Integer("x", 0.5, 2), "whole"),
        (lambda: Ordinal("x", "abc"), "must be a list"),
        (lambda: Ordinal("x", [1, 1.0]), "twice"),
        (lambda: Ordinal("x", [{1: 2}]), "a level must be"),
        (lambda: Ordinal("x", range(10**12)), "limit"),
        (lambda: Ordinal("x", ["low"], allowed={"lov": "y"}), "Did you mean 'low'"),
        (lambda: Categorical("x", [1, 2], distances=[[0, 1], [2, 0]]), "symmetric"),
        (lambda: Categorical("x", [1, 2], distances=[[0, 0], [0, 0]]), "positive"),
        (
            lambda: Categorical("x", [1, 2, 3], distances=[[0, 1, 3], [1, 0, 1], [3, 1, 0]]),
            "triangle",
        ),
        (lambda: Domain([]), "at least one"),
        (lambda: Domain([Real("x", 0, 1)] * 2), "Two variables"),
        (lambda: Domain([Real("x", 0, 1)] * 100_001), "limit"),
        (lambda: Domain([Real("x", 0, "y"), Real("y", 0, "x")]), "'x' -> 'y' -> 'x'"),
    ],
)
def test_bad_declarations_are_refused(declare, message):
    with pytest.raises(DomainError, match=message):
        declare()


def test_domains_are_immutable_values():
    for copy in (eval(repr(AWKWARD)), pickle.loads(pickle.dumps(AWKWARD))):
        assert copy == AWKWARD
        assert hash(copy) == hash(AWKWARD)
    assert Categorical("c", [1]) != Categorical("c", [True]) != Ordinal("c", [True])
    assert AWKWARD.replace(imputed=False) != AWKWARD
    with pytest.raises(AttributeError):
        AWKWARD.strict = False
    with pytest.raises(AttributeError):
        AWKWARD["n"].low = 0


def test_printing_keeps_user_text_as_text():
    assert len(str(AWKWARD).splitlines()) == 1 + 4 + 2
    html = AWKWARD._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html


def test_printing_cuts_long_bounds_and_says_so():
    third = Real("third", 1 / 3000, 100 / 3)
    text = str(Domain([third, Real("typed", 0.123456789, 1), Ordinal("level", [1 / 3])]))
    assert "[0.0003333..., 33.3333...]" in text
    assert "[0.123456789, 1]" in text
    assert repr(1 / 3) in text


def test_files_are_standard_json(tmp_path):
    path = tmp_path / "domain.json"
    AWKWARD.save(path)
    saved = json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert (saved["format"], saved["version"]) == ("graphdist.domain", 2)
    assert Domain.load(path) == AWKWARD


HEADER = '{"format": "graphdist.domain", "version": 1, '


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "graphdist.domain", "version": 3}', "newer"),
        ('{"format": "graphdist.distance", "version": 1}', "its format is 'graphdist.distance'"),
        ("[1,", "not valid JSON"),
        (HEADER + '"strict": true, "strict": false}', "duplicate key 'strict'"),
        (HEADER + '"variabels": []}', "Did you mean 'variables'"),
        (HEADER + '"variables": [{"type": "real"}]}', "Did you mean 'Real'"),
        (HEADER + '"variables": [{"type": "Real", "hihg": 1}]}', "Did you mean 'high'"),
        (HEADER + '"variables": [{"type": "Real", "name": "x"}]}', "'low' is missing"),
        pytest.param("[" * 40 + "]" * 40, "nested deeper", id="deep"),
        pytest.param("[" * 200_000, "nested deeper", id="very deep"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(DomainError, match=f"bad.json.*{message}"):
        Domain.load(tmp_path / "bad.json")


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "huge.json").touch()
    os.truncate(tmp_path / "huge.json", MAX_FILE_BYTES + 1)
    with pytest.raises(DomainError, match="larger than the limit"):
        Domain.load(tmp_path / "huge.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "n", "1", "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("number"), inner),
    max_leaves=6,
)


@given(st.data(), JSON)
@settings(max_examples=300)
def test_any_edit_of_a_file_loads_or_is_a_domain_error(data, value):
    body = AWKWARD.to_dict()
    entry = data.draw(st.sampled_from([body, *body["variables"]]))
    entry[data.draw(st.sampled_from([*entry, "when"]))] = value
    try:
        domain = Domain.from_dict(body)
    except DomainError:
        return
    assert Domain.from_dict(json.loads(json.dumps(domain.to_dict(), allow_nan=False))) == domain


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(TypeError), atomic_write(path, "w") as file:
        file.write(b"not text")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("kept.txt", "old")]
    with atomic_write(path, "wb") as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("kind", [Real, Integer])
def test_a_log_range_too_narrow_for_logarithms_is_refused_from_formulas_too(kind):
    with pytest.raises(DomainError, match=r"'a'.*too close.*log=False"):
        Domain([Integer("n", 1, 3), kind("a", 1e15, "1e15 + 4 * n", log=True)])
    wide = Domain([Integer("n", 1, 3), kind("a", 1e15, "1e15 * n", log=True)])
    assert wide.universal_set("a").high == 3e15
