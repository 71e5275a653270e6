"""From what has been tried to the points to try next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.domain import Domain, Points
from graphdist.domain.sampling import Where
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._threads import serial_blas
from graphdist.optimize._search.acquisition import Acquisition, Limit, non_dominated
from graphdist.optimize._search.knobs import K
from graphdist.optimize._search.moves import Moves, values_of
from graphdist.optimize._search.scales import Tamed, for_minimising
from graphdist.optimize._search.surrogates import Regression, Success
from graphdist.optimize.designs import spread

# Past this many rows, the models see the best half of that number, and a sample of the rest.
_MOST_ROWS = 600
_LEAST_SUCCESSES = 3


class Evidence(NamedTuple):
    """All that is known."""

    #: Every finished point, failures too, oldest first.
    points: Points
    #: A column for each objective, to be minimised. A row failed if any value is not finite.
    objectives: Floats
    #: A column for each limited output, as measured.
    limited: Floats
    pending: Points

    @property
    def succeeded(self) -> Mask:
        return np.asarray(np.isfinite(np.hstack([self.objectives, self.limited])).all(axis=1))

    def take(self, rows: Indices) -> "Evidence":
        """Return the evidence of some finished points."""
        return Evidence(self.points[rows], self.objectives[rows], self.limited[rows], self.pending)


class Strategy:
    """Proposes points. It keeps no history, only the tuning of its models.

    `limits` has a (low, high) for each limited output. `state` is from `state()`, and may be that
    of another domain.
    """

    def __init__(
        self,
        domain: Domain,
        limits: Sequence[tuple[float, float]] = (),
        state: dict[str, Any] | None = None,
    ) -> None:
        self.domain = domain
        self._limits = np.array(limits, dtype=np.float64).reshape(-1, 2)
        self._states = dict(state or {})
        self._surrogates: dict[str, Any] = {}
        self._moves: tuple[str, Moves] | None = None

    def state(self) -> dict[str, Any]:
        """Return JSON data, from which a new strategy goes on just as this one would."""
        return self._states | {name: own.state() for name, own in self._surrogates.items()}

    def propose(
        self, evidence: Evidence, count: int, random: np.random.Generator, where: Where = None
    ) -> Points:
        """Return new, distinct points: fewer than `count` only if the space is used up."""
        taken = Points.concatenate([evidence.points, evidence.pending])
        known = len(taken)
        starts = count
        if evidence.succeeded.sum() >= _LEAST_SUCCESSES:
            starts = min(max(K.starts - known, 0), count)
        if starts:
            taken = self._with_spread(taken, starts, random, where)
        if len(taken) == known + starts and starts < count:
            with serial_blas():
                taken = self._with_promising(evidence, taken, count - starts, random, where)
        return taken[known:]

    def _with_spread(
        self, taken: Points, count: int, random: np.random.Generator, where: Where
    ) -> Points:
        more = spread(self.domain, count, existing=taken, where=where, random=random)
        return Points.concatenate([taken, more])

    def _with_promising(
        self,
        evidence: Evidence,
        taken: Points,
        count: int,
        random: np.random.Generator,
        where: Where,
    ) -> Points:
        moves = self._moves_under(where)
        seen, goal = len(evidence.points), len(taken) + count
        order, leaders = self._best_first(evidence, random)
        ranked = values_of(evidence.points[order[:_MOST_ROWS]])
        if seen > _MOST_ROWS:
            best, rest = np.split(order, [_MOST_ROWS // 2])
            rest = rest[sample_rows(len(rest), _MOST_ROWS // 2)]
            evidence = evidence.take(np.sort(np.concatenate([best, rest])))
        acquisition = self._acquisition(evidence, seen, random)
        awaited = seen
        while len(taken) < goal:
            if awaited < len(taken):
                acquisition = acquisition.awaiting(taken.coordinates[awaited:][-_MOST_ROWS:])
                awaited = len(taken)
            candidates = hunt(acquisition, moves, ranked, leaders, random)
            new = _first_new(candidates, taken)
            if new is None:
                return self._with_spread(taken, goal - len(taken), random, where)
            taken = Points.concatenate([taken, new])
        return taken

    def _moves_under(self, where: Where) -> Moves:
        if self._moves is None or self._moves[0] != repr(where):
            self._moves = repr(where), Moves(self.domain, where)
        return self._moves[1]

    def _excesses(self, limited: Floats) -> Floats:
        """Return how far past each limit some outputs are."""
        lows, highs = self._limits.T
        return np.asarray(np.maximum(np.maximum(lows - limited, limited - highs), 0))

    def _best_first(self, evidence: Evidence, random: np.random.Generator) -> tuple[Indices, int]:
        """Return the rows in order of merit, and how many of the first are worth a closer look."""
        succeeded = evidence.succeeded
        rows = np.flatnonzero(succeeded)
        excesses = self._excesses(evidence.limited[rows])
        shortfalls = (excesses / np.maximum(excesses.max(axis=0), 1e-300)).sum(axis=1)
        objectives = evidence.objectives[rows]
        merits, leaders = objectives[:, 0], K.top
        if objectives.shape[1] > 1:
            on_front = np.zeros(len(rows), dtype=bool)
            on_front[shortfalls == 0] = non_dominated(objectives[shortfalls == 0])
            merits = random.random(len(rows)) - on_front
            leaders = max(leaders, int(on_front.sum()))
        order = np.concatenate([rows[np.lexsort([merits, shortfalls])], np.flatnonzero(~succeeded)])
        return order, min(leaders, len(rows), _MOST_ROWS)

    def _surrogate(self, name: str, kind: type[Regression] | type[Success]) -> Any:
        if name not in self._surrogates:
            self._surrogates[name] = kind(self.domain, self._states.get(name))
        return self._surrogates[name]

    def _acquisition(
        self, evidence: Evidence, seen: int, random: np.random.Generator
    ) -> Acquisition:
        succeeded = evidence.succeeded
        everywhere = evidence.points.coordinates
        coordinates = everywhere[succeeded]
        objectives = []
        for at, values in enumerate(evidence.objectives[succeeded].T):
            is_alone = evidence.objectives.shape[1] == 1
            targets = for_minimising(values) if is_alone else Tamed(values)(values)
            surrogate = self._surrogate(f"objective {at}", Regression)
            objectives.append(surrogate.belief(coordinates, targets, seen))
        limits = []
        for at, values in enumerate(evidence.limited[succeeded].T):
            scale = Tamed(values)
            surrogate = self._surrogate(f"limit {at}", Regression)
            belief = surrogate.belief(coordinates, scale(values), seen)
            limits.append(Limit(belief, *scale(self._limits[at])))
        success = None
        if not succeeded.all():
            success = self._surrogate("success", Success).belief(everywhere, succeeded, seen)
        feasible = self._excesses(evidence.limited[succeeded]).sum(axis=1) == 0
        acquisition = Acquisition.of(objectives, limits, success, feasible, random)
        # Or the places where runs fail would stay the least known, and so the most tempting.
        return acquisition if success is None else acquisition.avoiding(everywhere[~succeeded])


def hunt(
    acquisition: Acquisition,
    moves: Moves,
    ranked: Floats,
    leaders: int,
    random: np.random.Generator,
) -> Points:
    """Return candidates, the most promising first. `ranked` has the values so far, best first."""
    first_filled = np.isnan(ranked).argmin(axis=1)
    habits = ranked[np.arange(len(ranked)), first_filled]
    parents = ranked[:, (leaders * random.random(K.local) ** 2).astype(np.intp)]
    step = K.step0
    pool = np.hstack([moves.anywhere(K.wide, random), moves.near(parents, habits, step, random)])
    scores = acquisition(moves.as_points(pool).coordinates)
    for _ in range(K.rounds if len(scores) else 0):
        elite = np.argsort(-scores)[: K.elite]
        parents = pool[:, elite[(len(elite) * random.random(K.per) ** 2).astype(np.intp)]]
        children = moves.near(parents, habits, step, random)
        pool = np.hstack([pool, children])
        scores = np.concatenate([scores, acquisition(moves.as_points(children).coordinates)])
        step *= K.shrink
    return moves.as_points(pool[:, np.argsort(-scores)])


def _first_new(candidates: Points, taken: Points) -> Points | None:
    old = taken.coordinates
    was_empty = np.isnan(old)
    for row, point in enumerate(candidates.coordinates):
        is_same = np.abs(old - point) <= 1e-9 * np.abs(point)
        if not (is_same | (was_empty & np.isnan(point))).all(axis=1).any():
            return candidates[row]
    return None
