"""Space-filling designs: share the points between the architectures, then spread them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.errors import Problem
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.domain.sampling import Where


class SpaceUsedUpError(Problem, ValueError):
    """Fewer new points are left in a finite space than were asked for."""


def design(
    domain: Domain,
    n: int,
    *,
    existing: Any = None,
    cover: Iterable[str] | None = None,
    where: Where = None,
    seed: int | np.random.Generator | None = None,
) -> Points:
    """Return `n` new points that cover the architectures and are far apart."""
    count = as_count(n, "n", least=0)
    old = None if existing is None else domain.encode(existing)
    random = np.random.default_rng(seed)
    points = spread(domain, count, existing=old, cover=cover, where=where, random=random)
    if len(points) < count:
        raise SpaceUsedUpError(f"Only {len(points)} new points are left, and not {count}.")
    return points


def spread(
    domain: Domain,
    count: int,
    *,
    existing: Points | None = None,
    cover: Iterable[str] | None = None,
    where: Where = None,
    random: np.random.Generator,
) -> Points:
    """Return `count` new points, or fewer if no more are left."""
    distance = Distance(domain)
    pool = domain.sample(300 + 20 * count, random, where=where)
    if cover is None:
        cover = [v.name for v in domain if not v.is_numeric and not domain.parents(v.name)]
    columns = [domain.names.index(name) for name in cover]
    gaps = np.full(len(pool), np.inf)
    visits = np.zeros(len(pool))

    def record(point: Points) -> None:
        np.minimum(gaps, distance.cdist(point, pool)[0], out=gaps)
        visits[:] += (pool.coordinates[:, columns] == point.coordinates[:, columns]).sum(axis=1)

    for point in existing or ():
        record(point)
    chosen: list[int] = []
    while len(chosen) < count and gaps.any():
        chosen.append(int(np.lexsort((-gaps, visits, gaps == 0))[0]))
        record(pool[chosen[-1]])
    return pool[chosen]
