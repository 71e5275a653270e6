"""Tables that are hard to cluster, each in its own way."""

import math
from functools import cache

import numpy as np
from example_domains import paper_domain

import graphdist as gd

KINDS = ["mixed", "labels", "grid", "copies", "infinite", "wide", "uneven"]


@cache
def hard_table(kind, n):
    """Return a distance and n points."""
    random = np.random.default_rng(0)
    domain, options = paper_domain(), {}
    if kind == "labels":
        domain = gd.Domain([gd.Categorical(f"c{i}", list("abc")) for i in range(8)])
    elif kind == "grid":
        domain, options = gd.Domain([gd.Integer(name, 0, 32) for name in "xy"]), {"p": 1}
    elif kind == "infinite":
        options = {"theta": math.inf}
    elif kind == "uneven":
        weights = random.lognormal(size=len(domain))
        options = {"weights": dict(zip(domain.names, weights, strict=True))}
    elif kind == "wide":
        domain = gd.Domain([gd.Real(f"x{i}", -9, 9) for i in range(40)])
        centres = random.normal(size=(6, 40))[random.integers(6, size=n)]
        return gd.Distance(domain), domain.encode(centres + random.normal(size=(n, 40)))
    points = domain.sample(n, seed=0)
    if kind == "copies":
        points = points[(random.random(n) ** 2 * n / 4).astype(int)]
    return gd.Distance(domain, **options), points
