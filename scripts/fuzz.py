"""Fuzz the formula parser and the loaders of domains and distances.

    python scripts/fuzz.py [SECONDS]

An input must be refused with the documented error, or give something that works. Anything else
stops the run, and Hypothesis prints the smallest input that shows it.
"""

import json
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import graphdist as gd

PARENTS = [
    gd.Categorical("c", ["a", "b", None, 1, True]),
    gd.Ordinal("o", [1, 2, 4], when="c != 'b'"),
    gd.Integer("n", -2, 3, optional=True),
    gd.Real("x", 1e-3, 10, log=True, when="n >= 0"),
]
FULL = gd.Domain(
    [
        *PARENTS,
        gd.Categorical("m", ["p", "q"], distances=[[0, 2], [2, 0]], allowed={"q": "n > 0"}),
        gd.Real("y", 0, "sum(o, x, 1)", closed="left"),
    ],
    forbidden=["n == 3 and c == 'a'"],
)
ATOMS = ["c", "o", "n", "x", "0", "1", "2", "-0.0", "0.5", "1e308", "5e-324", "inf", "9" * 30]
ATOMS += ["'a'", "None", "True", "included(x)", "var('o')"]
BINARY = ["+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "and", "or"]
EDGES = [0, -1, 2**53 + 1, 10**400, 1e307, -1e307, 1e308, 1e-300, 5e-324, "inf", "-inf", "\ud800"]
EDGES += [float("nan"), float("inf"), "Real", "Ordinal", "EXC", "", {"number": "inf"}]

grammatical = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(BINARY), inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max", "sum"]), inner, inner),
        st.builds("{}({})".format, st.sampled_from(["abs", "not ", "-"]), inner),
        st.builds("({} {} [1, {}])".format, inner, st.sampled_from(["in", "not in"]), inner),
    ),
    max_leaves=8,
)
tokens = st.sampled_from([*ATOMS, *BINARY, *"()[]{},.:'\"\\\n\0#", "if", "else", "lambda", "f"])
noise = st.text(max_size=20) | st.lists(tokens, max_size=10).map(" ".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(EDGES) | grammatical,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("cnxq", max_size=1), inner),
    max_leaves=5,
)
batch = settings(
    max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def exercise(domain, distance=None):
    """Check that an accepted domain prints, round-trips, and agrees with its own samples."""
    assert str(domain)
    assert gd.Domain.from_dict(json.loads(json.dumps(domain.to_dict(), allow_nan=False))) == domain
    try:
        points = domain.sample(8, seed=0)
    except gd.DomainError:
        return
    columns = domain.decode(points)
    assert not domain.check(columns)
    for row in points:
        for name, value in domain.extend(row).items():
            assert value in domain.universal_set(name), (name, value)
    try:
        distance = distance or gd.Distance(domain)
    except ValueError:
        return
    expected = gd.reference.cdist(distance, points)
    assert not np.isnan(expected).any()
    np.testing.assert_allclose(distance.cdist(points), expected, rtol=1e-9, atol=1e-300)


@batch
@given(grammatical | grammatical | noise, st.integers(0, 4))
def formulas(text, place):
    """Put a formula in each place that takes one."""
    try:
        child = [
            lambda: gd.Real("z", 0, 1, when=text),
            lambda: gd.Real("z", -1, text),
            lambda: gd.Integer("z", text, 9),
            lambda: gd.Ordinal("z", ["s", "t"], allowed={"t": text}),
            lambda: gd.Real("z", 0, 1),
        ][place]()
        domain = gd.Domain([*PARENTS, child], forbidden=[text] * (place == 4))
    except gd.DomainError:
        return
    exercise(domain)


def slots(node):
    """Yield each container of a JSON document with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


@batch
@given(st.data(), st.booleans())
def files(data, is_distance):
    """Change values, and at times bytes, of a valid file."""
    saved = gd.Distance(FULL, weights={"x": 2}, theta={"n": 3}) if is_distance else FULL
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.json")
        saved.save(path)
        document = json.loads(path.read_bytes())
        for _ in range(data.draw(st.integers(1, 2))):
            places = list(slots(document))
            node, key = places[data.draw(st.integers(0, len(places) - 1))]
            node[key] = json.loads(json.dumps(data.draw(json_values)))
            if data.draw(st.integers(0, 9)) == 9:
                del node[key]
        content = json.dumps(document).encode()
        if data.draw(st.integers(0, 9)) == 9:
            at = data.draw(st.integers(0, len(content)))
            content = content[:at] + data.draw(st.binary(max_size=4)) + content[at + 1 :]
        path.write_bytes(content)
        loaded = None
        with suppress(ValueError if is_distance else gd.DomainError):
            loaded = type(saved).load(path)
        if loaded is not None:
            loaded.save(path)
            assert type(saved).load(path) == loaded
            exercise(*((loaded.domain, loaded) if is_distance else (loaded,)))


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    stop, batches = time.monotonic() + float(sys.argv[1] if sys.argv[1:] else 180), 0
    while time.monotonic() < stop:
        formulas()
        files()
        batches += 1
    print(f"No fault in {batches * batch.max_examples} formulas and as many files.")
