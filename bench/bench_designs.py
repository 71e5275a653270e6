"""A space-filling design, beside SciPy's and SMT's optimised Latin hypercubes."""

import pytest
from compare_designs import PEERS, SPACES

from graphdist.optimize import design

JOBS = [("turbofan", 60), ("turbofan", 300), ("6 numbers", 60), ("6 numbers", 300)]


@pytest.mark.parametrize(("space", "n"), JOBS)
@pytest.mark.parametrize("contender", ["graphdist", *PEERS])
def test_design(race, contender, space, n):
    domain = SPACES[space]
    title = f"A design of {n} points, {space}"
    if contender == "graphdist":
        race(title, contender, lambda: design(domain, n, seed=0))
    else:
        race(title, contender, lambda: PEERS[contender](len(domain), n, 0))
