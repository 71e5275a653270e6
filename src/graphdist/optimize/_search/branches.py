"""Decide when a branch that is not in the lead gets a step of its own.

A model of the whole space judges a branch by its first few points, and so drops one whose random
settings are poor but whose best ones win. A learner with many parameters is often like that.
"""

from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist.domain import Domain
from graphdist.optimize._search.scales import typical_gap

# A choice is a fork if this share of the variables depends on it.
_LEAST_DEPENDANTS = 0.3
_FIRST_ROWS = 24
# The share of steps that go to rivals, as the leader's idle steps pass multiples of the patience.
_STALLS = 0.0, 0.5, 1.0, 4.0
_SHARES = 0.05, 0.15, 0.45, 0.8
# Under noise, a lucky value can stand for long while the leader still improves.
_NOISY_CUT = 0.6
# A branch has stalled after this many steps for each of its variables, without gaining more than
# this share of the typical gap to the best value.
_PATIENCE = 1.5
_SMALL_GAIN = 0.03


class Branch(NamedTuple):
    """The points at which one variable has one level."""

    column: int
    code: float


def fork_of(domain: Domain) -> int | None:
    """Return the column of the choice that most variables depend on, if enough do."""
    graph = domain._graph
    roots: dict[int, set[int]] = {}
    dependants = np.zeros(len(domain))
    for column in graph.order:
        parents = graph.parents[column]
        roots[column] = set().union(*(roots[p] for p in parents)) if parents else {column}
        if parents:
            dependants[list(roots[column])] += 1
    dependants[[v.is_numeric or v.optional for v in domain.variables]] = 0
    fork = int(dependants.argmax())
    return fork if dependants[fork] >= _LEAST_DEPENDANTS * len(domain) else None


def rival(
    fork: int,
    coordinates: Floats,
    values: Floats,
    counted: Mask,
    noisiness: float,
    random: np.random.Generator,
) -> Branch | None:
    """Return the branch to search in this step, or None for the whole space."""
    if len(values) < _FIRST_ROWS or not counted.any():
        return None
    coordinates, values = coordinates[counted], values[counted]
    codes = coordinates[:, fork]
    sizes = np.count_nonzero(~np.isnan(coordinates), axis=1)
    small_gain = _SMALL_GAIN * typical_gap(values)

    def progress(code: float) -> tuple[int, int]:
        """Return a branch's steps since its last real gain, and its number of variables."""
        bests = np.minimum.accumulate(values[codes == code])
        idle_steps = int(np.count_nonzero(bests <= bests[-1] + small_gain)) - 1
        return idle_steps, max(int(sizes[codes == code].max()) - 1, 2)

    def promise(code: float) -> float:
        idle_steps, size = progress(code)
        return size / (2 + idle_steps)

    leader = codes[values.argmin()]
    others = np.unique(codes[(codes != leader) & ~np.isnan(codes)]).tolist()
    if not others or np.isnan(leader):
        return None
    idle_steps, size = progress(leader)
    share = np.interp(idle_steps / (_PATIENCE * size), _STALLS, _SHARES)
    share *= 1 - _NOISY_CUT * noisiness
    if random.random() >= share:
        return None
    return Branch(fork, max(others, key=promise))
