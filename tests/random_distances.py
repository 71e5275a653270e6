"""Random distances, points that include the awkward ones, and what must hold for them."""

import dataclasses
import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from random_domains import random_domain

import graphdist as gd

NORMS = [1, 1.5, 2, 3, 2.7, 50, math.inf]


def random_distance(seed, p=2, *, unknown=False, **domain_options):
    """Cycle through plain, round and wild parameters, which the plan treats differently."""
    domain = random_domain(seed, **domain_options)
    if unknown:
        domain = with_unknown_cells(domain)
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


def with_unknown_cells(domain):
    """Give each variable a typical value, where the domain has a sample of one."""
    points = [domain.reduce(point) for point in domain.sample(20, seed=0)]
    variables = []
    for variable in domain:
        seen = [point[variable.name] for point in points if point.get(variable.name) is not None]
        if seen:
            unknown = True if isinstance(variable, gd.Categorical) else seen[0]
            variable = dataclasses.replace(variable, unknown=unknown)
        variables.append(variable)
    return domain.replace(variables=variables)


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


def assert_is_metric(matrix):
    assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    by_way_of_a_third = (matrix[:, :, None] + matrix).min(axis=1)
    assert (matrix <= by_way_of_a_third * (1 + 1e-12)).all()


def assert_routes_agree(distance, points):
    """Return the points' matrix, if it is the reference's and every route gives its bits."""
    matrix, n = distance.cdist(points), len(points)
    assert_allclose(matrix, gd.reference.cdist(distance, points), rtol=1e-12, atol=0)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(distance.pdist(points), matrix[np.triu_indices(n, 1)])
    assert_array_equal(distance.cdist(points, points[-3:]), matrix[:, -3:])
    left, right = np.indices((n, n)).reshape(2, -1)
    assert_array_equal(distance.paired(points[left], points[right]), matrix.ravel())

    index = gd.NeighborIndex(distance, points)
    for queries in (points, points[-60:]):  # So few queries always go through the tree.
        rows = matrix[-len(queries) :]
        nearest = np.argsort(rows, axis=1, kind="stable")[:, :4]
        gaps, found = index.query(queries, 4)
        assert_array_equal(found, nearest)
        assert_array_equal(gaps, np.take_along_axis(rows, nearest, axis=1))

    api, table = distance.ctypes, points.buffer
    row, workspace = np.empty(n), np.empty(api.workspace_size, np.uint8)
    for i in (0, n - 2, n - 1):
        x, out = table[i].ctypes.data, row.ctypes.data
        assert (
            api.one_to_many(api.plan, x, table.ctypes.data, n, None, out, workspace.ctypes.data)
            == 0
        )
        assert_array_equal(row, matrix[i])
        assert api.pair(api.plan, x, table[-5].ctypes.data) == matrix[i, -5]

    for i in range(1, 12):
        terms = np.array(list(distance.explain(points[-i], points[-i - 1]).values()))
        largest = terms.max()
        if 0 < largest < math.inf:
            largest *= np.linalg.norm(terms / largest, distance.p)
        assert_allclose(largest, matrix[-i, -i - 1], rtol=1e-12)
    return matrix
