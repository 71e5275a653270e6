"""Input past a stated limit is refused, and input just under it is taken, within fixed resources.

Each case runs in a process whose memory and CPU time the system caps, well below what quadratic
work would need.
"""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is reliable on Linux")

PRELUDE = """
import itertools, resource, sys
import graphdist as gd
from graphdist import Categorical, Domain, Integer, Ordinal, Real

with open("/proc/self/statm") as statm:
    used = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]),) * 2)

def load(text, kind=Domain):
    with open("file.json", "w") as file:
        file.write(text)
    return kind.load("file.json")

def when(text, parent=Integer("n", 0, 9)):
    return Domain([parent, Real("x", 0, 1, when=text)])

def use(domain):
    points = domain.sample(2, seed=0)
    gd.Distance(domain).pdist(domain.decode(points))
    domain.extend(points[0])
"""

PAST = [
    "Domain(itertools.repeat(Real('x', 0, 1)))",
    "Domain([Real('x', 0, 1)], forbidden=itertools.repeat('x > 1'))",
    "Categorical('c', itertools.count())",
    "Categorical('c', range(1001), distances=[[1] * 1001] * 1001)",
    "when('n or ' * 40_000 + 'n')",
    "when('(' * 90_000 + 'n' + ')' * 90_000)",
    "when('abs(' * 51 + 'n' + ')' * 51)",
    "when('-' * 190_000 + 'n')",
    "when('not ' * 45_000 + 'n')",
    "when('n+' * 90_000 + 'n')",
    "when('n**' * 60_000 + 'n')",
    "when('n if n else ' * 15_000 + 'n')",
    "load(' ' * (2**26 + 1))",
    "load('[' * 10**6)",
    "load('[' * 34 + ']' * 34, gd.Distance)",
    "load('[' + '[],' * 22_000_000 + '[]]')",
]

UNDER = {
    "a chain of variables": """use(Domain([Integer('v0', 0, 1),
        *(Integer(f'v{i}', 0, 1, when=f'v{i - 1} > 0') for i in range(1, 20_000))]))""",
    "variables": "use(Domain(Real(f'v{i}', 0, 1) for i in range(100_000)))",
    "forbidden formulas": """use(Domain([Real('x', 0, 1)],
        forbidden=(f'x > {i}' for i in range(1, 100_001))))""",
    "levels": "use(when('n == 999_999', Categorical('n', range(1_000_000))))",
    "thresholds on many levels": """use(when(' or '.join(f'n > {i}.5' for i in range(10_000)),
        Ordinal('n', range(100_000))))""",
    "parents": """names = [f'v{i}' for i in range(25_000)]
use(Domain([*(Integer(n, 0, 1) for n in names[:16]), *(Real(n, 0, 1) for n in names[16:]),
    Real('x', 0, f'sum({",".join(names)})')]))""",
    "nesting": "use(when('abs(' * 49 + 'n' + ')' * 49))",
}


def run(code, seconds, folder):
    command = [sys.executable, "-c", PRELUDE + code, str(seconds)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


@pytest.mark.parametrize("code", PAST)
def test_input_past_a_limit_is_refused(code, tmp_path):
    message = run(f"try:\n    {code}\nexcept ValueError as error:\n    print(error)", 10, tmp_path)
    assert "limit" in message
    assert len(message) < 1000


@pytest.mark.slow
@pytest.mark.parametrize("case", UNDER)
def test_input_under_the_limits_is_taken(case, tmp_path):
    assert run(UNDER[case] + "\nprint('done')", 120, tmp_path) == "done\n"
