"""Awkward parameters, each beside the same job with an ordinary one. A ratio near 1 is no cliff."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from workloads import distance_of, domain_of, points_of

import graphdist as gd

ROWS = 100_000


def with_options(name, **options):
    return distance_of(name, **options), points_of(name, ROWS)


def with_label(levels):
    numbers = [gd.Real(f"x{i}", 0, 1) for i in range(8)]
    domain = gd.Domain([*numbers, gd.Categorical("label", [f"id{i}" for i in range(levels)])])
    return gd.Distance(domain), domain.sample(ROWS, seed=0)


def with_copies(name, different):
    rows = np.random.default_rng(0).integers(different, size=ROWS)
    return distance_of(name), points_of(name, ROWS)[rows]


def with_gaps(share):
    """Return a table whose conditional labels and numbers have unknown cells."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(domain_of("flat").decode(points_of("flat", ROWS)))
    table = table.mask(random.random(table.shape) < share)
    table["kind"] = random.choice(["long", "short"], ROWS)
    children = ["x0", "c0", "c1"]
    table.loc[table["kind"] == "short", children] = None
    variables = [gd.Categorical("kind", ["long", "short"])]
    for variable in domain_of("flat"):
        when = "kind == 'long'" if variable.name in children else None
        is_label = isinstance(variable, gd.Categorical)
        unknown = True if is_label else variable.high / 2
        variables.append(variable.replace(when=when, optional=True, unknown=unknown))
    domain = gd.Domain(variables)
    return gd.Distance(domain), domain.encode(table)


def in_clusters(width):
    domain = domain_of("64 numbers")
    random = np.random.default_rng(0)
    centres = random.uniform(0.2, 0.8, (10, 64))
    shares = centres[random.integers(10, size=ROWS)] + width * random.uniform(-1, 1, (ROWS, 64))
    highs = np.array([variable.high for variable in domain])
    return gd.Distance(domain), domain.encode(shares * highs)


mlp = partial(with_options, "MLP")
nb301 = partial(with_options, "nb301")
# The awkward case, then the ordinary one.
CASES = {
    "theta = inf, beside 1e6": (partial(mlp, theta=math.inf), partial(mlp, theta=1e6)),
    "nb301, theta = inf, beside 1e6": (partial(nb301, theta=math.inf), partial(nb301, theta=1e6)),
    "p = 20, beside 2.5": (partial(mlp, p=20), partial(mlp, p=2.5)),
    "p = 200, beside 2.5": (partial(mlp, p=200), partial(mlp, p=2.5)),
    "p = 2000, beside 2.5": (partial(mlp, p=2000), partial(mlp, p=2.5)),
    "uneven weights at p = inf, beside p = 2": (
        partial(nb301, p=math.inf, uneven=True),
        partial(nb301, uneven=True),
    ),
    "5,000 levels, beside 5": (partial(with_label, 5000), partial(with_label, 5)),
    "100,000 levels, beside 5": (partial(with_label, 100_000), partial(with_label, 5)),
    "MLP, copies of 10 rows, beside none": (partial(with_copies, "MLP", 10), mlp),
    "64 numbers, copies of 10 rows, beside none": (
        partial(with_copies, "64 numbers", 10),
        partial(with_options, "64 numbers"),
    ),
    "tight clusters, beside loose ones": (partial(in_clusters, 1e-3), partial(in_clusters, 0.2)),
    "15% unknown cells, beside none": (partial(with_gaps, 0.15), partial(with_gaps, 0)),
}
JOBS = {
    "2000 x 2000": lambda distance, x: distance.cdist(x[:2000], x[2000:4000]),
    "1 x 100,000": lambda distance, x: distance.cdist(x[:1], x),
    "10 nearest": lambda distance, x: gd.NeighborIndex(distance, x[1000:]).query(x[:1000], 10),
}


@pytest.mark.parametrize("contender", ["graphdist", "the ordinary case"])
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("case", CASES)
def test_cliff(race, case, job, contender):
    awkward, ordinary = CASES[case]
    distance, x = awkward() if contender == "graphdist" else ordinary()
    race(f"{case}: {job}", contender, lambda: JOBS[job](distance, x), seconds=0.2)
