"""Find the points that an acquisition scores highest, by random points and mutations."""

from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Points
from graphdist.optimize._search.acquisition import Acquisition
from graphdist.optimize._search.branches import Branch
from graphdist.optimize._search.moves import Moves, Steps

_BOLD_SHARE = 0.6
# Under noise it takes many runs to tell good points apart, and a polishing step explores too.
_NOISY_BOLD_SHARE = 0.2
# The mean of a bold step's margin, in standard deviations of the modelled objective.
_BOLD_MARGIN = 0.9
# A bold step multiplies the model's deviations by this.
_BOLD_DOUBT = 1.5
# The size of the mutations in each round.
_LONG_STEPS = Steps(0.16, 0.8), Steps(0.1, 0.5)
_SHORT_STEPS = Steps(0.02, 0.6), Steps(0.01, 0.2), Steps(0.002, 0.04)
_LEAST_LEADERS = 4
_ELITE = 6
# Candidates for each variable of the best point, up to a number of variables.
_RANDOM_POINTS = 40
_FIRST_MUTATIONS = 25
_LATER_MUTATIONS = 20
_FEWEST_VARIABLES, _MOST_VARIABLES = 4, 10


class Aim(NamedTuple):
    """What a step is after: to polish the best point, or to find a better region."""

    polishes: bool
    #: The only branch to search, or None for the whole space.
    branch: Branch | None
    #: Whether it keeps away from failures, or puts them down to chance.
    is_wary: bool

    @classmethod
    def drawn(
        cls, branch: Branch | None, noisiness: float, wary_share: float, random: np.random.Generator
    ) -> "Aim":
        """Return the aim of a step."""
        bold_share = _BOLD_SHARE + noisiness * (_NOISY_BOLD_SHARE - _BOLD_SHARE)
        polishes = random.random() >= bold_share
        return cls(polishes, branch, wary_share > 0 and random.random() < wary_share)

    def margin(self, random: np.random.Generator) -> float:
        """Return the improvement that does not count yet."""
        if self.polishes:
            return 0.0
        return _BOLD_MARGIN * random.exponential()


def hunt(
    acquisition: Acquisition,
    moves: Moves,
    ranked: Floats,
    unbeaten: int,
    aim: Aim,
    random: np.random.Generator,
) -> Points:
    """Return candidates, the most promising first. `ranked` has the values so far, best first."""
    branch, margin = aim.branch, aim.margin(random)
    doubt = 1.0 if aim.polishes else _BOLD_DOUBT
    if branch:
        ranked = ranked[:, ranked[branch.column] == branch.code]

    def scored(values: Floats) -> Floats:
        coordinates = moves.as_points(values).coordinates
        return acquisition(coordinates, margin, doubt)

    is_empty = np.isnan(ranked)
    habits = ranked[np.arange(len(ranked)), is_empty.argmin(axis=1)]
    included = int(np.count_nonzero(~is_empty[:, 0]))
    size = min(max(included, _FEWEST_VARIABLES), _MOST_VARIABLES)
    leaders = min(max(unbeaten, _LEAST_LEADERS), ranked.shape[1])
    # Unlike an index, `take` keeps each variable's values together, which makes all moves quicker.
    parents = ranked.take(_mostly_first(leaders, _FIRST_MUTATIONS * size, random), axis=1)
    first_steps, *later_steps = _SHORT_STEPS if aim.polishes else _LONG_STEPS
    far = moves.anywhere(_RANDOM_POINTS * size, random)
    near = moves.near(parents, habits, first_steps, random)
    pool = moves.made_valid(np.hstack([far, near]), branch, random)
    scores = scored(pool)
    for steps in later_steps if len(scores) else ():
        elite = np.argsort(-scores)[:_ELITE]
        picks = _mostly_first(len(elite), _LATER_MUTATIONS * size, random)
        parents = pool.take(elite[picks], axis=1)
        children = moves.made_valid(moves.near(parents, habits, steps, random), branch, random)
        pool = np.hstack([pool, children])
        scores = np.concatenate([scores, scored(children)])
    return moves.as_points(pool.take(np.argsort(-scores), axis=1))


def _mostly_first(among: int, count: int, random: np.random.Generator) -> Indices:
    return (among * random.random(count) ** 2).astype(np.intp)
