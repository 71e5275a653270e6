"""Random distances, and points that include the awkward ones."""

import math

import numpy as np
from random_domains import random_domain

import graphdist as gd

NORMS = [1, 1.5, 2, 3, 2.7, 50, math.inf]


def random_distance(seed, p=2, **domain_options):
    """Cycle through plain, round and wild parameters, which the plan treats differently."""
    domain = random_domain(seed, **domain_options)
    rng = np.random.default_rng(seed)
    count = len(domain)
    weights, theta = [
        (np.ones(count), np.ones(count)),
        (rng.choice([0, 1, 2, 3], count), rng.choice([0.5, 0.7, 1.5], count)),
        (10 ** rng.uniform(-7, 4, count), 0.5 + 10 ** rng.uniform(-3, 3, count)),
        (rng.uniform(0.5, 2, count), rng.choice([0.5, 1, math.inf], count, p=[0.4, 0.4, 0.2])),
    ][seed % 4]
    return gd.Distance(
        domain,
        p=p,
        weights=dict(zip(domain.names, weights.tolist(), strict=True)),
        theta=dict(zip(domain.names, theta.tolist(), strict=True)),
        normalize=seed % 3 > 0,
    )


def awkward_points(domain, n, seed):
    """Return n points, among them copies and copies that differ in their last digits."""
    rng = np.random.default_rng(seed)
    originals = domain.sample(n // 2 + 1, seed)
    table = domain.decode(originals[rng.integers(len(originals), size=n)])
    for variable in domain:
        if isinstance(variable, gd.Real):
            table[variable.name] = table[variable.name] * (1 + rng.choice([0, 1e-13, -1e-9], n))
        if not domain.strict:
            table[variable.name] = strayed(variable, table[variable.name], rng)
    broken = {violation.row for violation in domain.check(table)}
    rows = [row for row in range(n) if row not in broken]
    valid = domain.encode({name: column[rows] for name, column in table.items()})
    return gd.Points.concatenate([valid, domain.sample(n - len(valid), seed + 1)])


def strayed(variable, column, rng):
    """Empty some cells, and put values out of bounds or unseen levels in others."""
    column, fate = column.astype(object), rng.random(len(column))
    if isinstance(variable, gd.Real | gd.Integer):
        column[fate < 0.1] *= 7
    else:
        column[fate < 0.1] = "new"
        column[fate < 0.05] = "newer"
    column[fate > 0.95] = gd.EXC
    return column
