"""From what has been tried to the points to try next."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.domain.sampling import Where
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._threads import serial_blas
from graphdist.optimize._search.acquisition import Acquisition, Limit
from graphdist.optimize._search.branches import Branch, fork_of, rival
from graphdist.optimize._search.evidence import Evidence
from graphdist.optimize._search.failures import share_of_wary_steps
from graphdist.optimize._search.hunting import Aim, hunt
from graphdist.optimize._search.moves import Moves
from graphdist.optimize._search.scales import Tamed, for_minimising
from graphdist.optimize._search.surrogates import Belief, Regression, Success
from graphdist.optimize.designs import spread

_STARTS = 8
_LEAST_SUCCESSES = 3
# Past this many rows, the models see the best half of that number, and a sample of the rest.
_MOST_ROWS = 600
# A branch with fewer results is judged on the scale of the whole space.
_LEAST_OWN_ROWS = 4
# Points are the same if they differ by less than this share of each diameter.
_SAME = 1e-9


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
        self._fork = fork_of(domain)
        self._states = dict(state or {})
        self._surrogates: dict[str, Any] = {}
        self._moves: dict[str, Moves] = {}

    def state(self) -> dict[str, Any]:
        """Return JSON data, from which a new strategy goes on just as this one would."""
        return self._states | {name: own.state() for name, own in self._surrogates.items()}

    def propose(
        self, evidence: Evidence, count: int, random: np.random.Generator, where: Where = None
    ) -> Points:
        """Return new, distinct points: fewer than `count` only if the space is used up."""
        evidence = evidence.with_penalties_as_failures()
        taken = Points.concatenate([evidence.points, evidence.pending])
        known = len(taken)
        starts = count
        if evidence.succeeded.sum() >= _LEAST_SUCCESSES:
            starts = min(max(_STARTS - known, 0), count)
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
        evidence = evidence._replace(eligible=evidence.eligible & moves.passes(evidence.points))
        finished, goal = len(evidence.points), len(taken) + count
        if finished > _MOST_ROWS:
            evidence = evidence.take(self._telling_rows(evidence, random))
        order, unbeaten = evidence.best_first(self._limits, random)
        ranked = evidence.points[order]._values()
        success, wary_share = self._success(evidence, finished), 0.0
        if success is not None:
            wary_share = share_of_wary_steps(evidence, success, self._distance)
        # Each aim's acquisition, and how many of the taken points it knows of.
        acquisitions: dict[Aim, tuple[Acquisition, int]] = {}
        while len(taken) < goal:
            branch = self._branch_for_a_step(evidence, random)
            aim = Aim.drawn(branch, self._noisiness, wary_share, random)
            if aim not in acquisitions:
                acquisition = self._acquisition(evidence, success, finished, aim, random)
                acquisitions[aim] = acquisition, finished
            acquisition, known = acquisitions[aim]
            if known < len(taken):
                awaited = taken.coordinates[known:][-_MOST_ROWS:]
                acquisition = acquisition.awaiting(awaited, aim.branch)
                acquisitions[aim] = acquisition, len(taken)
            candidates = hunt(acquisition, moves, ranked, unbeaten, aim, random)
            new = _first_new(candidates, taken, _SAME * moves.diameters.T)
            if new is None:
                new = spread(self.domain, 1, existing=taken, where=where, random=random)
            if not len(new):
                break
            taken = Points.concatenate([taken, new])
        return taken

    def _moves_under(self, where: Where) -> Moves:
        key = repr(where)
        if key not in self._moves:
            # A condition is often one step's, after which the search is free again.
            self._moves = {old: own for old, own in self._moves.items() if old == repr(None)}
            self._moves[key] = Moves(self.domain, where)
        return self._moves[key]

    def _telling_rows(self, evidence: Evidence, random: np.random.Generator) -> Indices:
        order, _ = evidence.best_first(self._limits, random)
        best = order[: min(_MOST_ROWS // 2, evidence.succeeded.sum())]
        rest = np.sort(order[len(best) :])
        sampled = rest[sample_rows(len(rest), _MOST_ROWS - len(best))]
        return np.sort(np.concatenate([best, sampled]))

    def _branch_for_a_step(self, evidence: Evidence, random: np.random.Generator) -> Branch | None:
        if self._fork is None or evidence.objectives.shape[1] > 1:
            return None
        counted = evidence.eligible & (evidence.shortfalls(self._limits) == 0)
        values = evidence.objectives[:, 0]
        coordinates = evidence.points.coordinates
        return rival(self._fork, coordinates, values, counted, self._noisiness, random)

    @cached_property
    def _distance(self) -> Distance:
        return Distance(self.domain)

    @property
    def _noisiness(self) -> float:
        return float(self._surrogate("objective 0", Regression).noisiness)

    def _surrogate(self, name: str, kind: type[Regression] | type[Success]) -> Any:
        if name not in self._surrogates:
            self._surrogates[name] = kind(self.domain, self._states.get(name))
        return self._surrogates[name]

    def _success(self, evidence: Evidence, finished: int) -> Belief | None:
        """Return what is known of where runs succeed, unless all have."""
        if evidence.succeeded.all():
            return None
        model: Success = self._surrogate("success", Success)
        return model.belief(evidence.points.coordinates, evidence.succeeded, finished)

    def _acquisition(
        self,
        evidence: Evidence,
        success: Belief | None,
        finished: int,
        aim: Aim,
        random: np.random.Generator,
    ) -> Acquisition:
        """Return the acquisition for the whole space, or for a branch as if it were the whole."""
        if success is not None and not aim.is_wary:
            evidence, success = evidence.take(np.flatnonzero(evidence.succeeded)), None
        if aim.branch is not None:
            is_inside = evidence.points.coordinates[:, aim.branch.column] == aim.branch.code
            if np.count_nonzero(is_inside & evidence.succeeded) < _LEAST_OWN_ROWS:
                evidence = evidence._replace(eligible=evidence.eligible & is_inside)
            else:
                if any(own.is_stale(finished) for own in self._regressions(evidence)):
                    # Tuning must see every branch.
                    self._acquisition_of(evidence, success, finished, aim, random)
                evidence = evidence.take(np.flatnonzero(is_inside))
                success = self._success(evidence, finished)
        return self._acquisition_of(evidence, success, finished, aim, random)

    def _regressions(self, evidence: Evidence) -> list[Regression]:
        """Return the models of the objectives and of the limited outputs."""
        names = [f"objective {at}" for at in range(evidence.objectives.shape[1])]
        names += [f"limit {at}" for at in range(len(self._limits))]
        return [self._surrogate(name, Regression) for name in names]

    def _acquisition_of(
        self,
        evidence: Evidence,
        success: Belief | None,
        finished: int,
        aim: Aim,
        random: np.random.Generator,
    ) -> Acquisition:
        succeeded = evidence.succeeded
        everywhere = evidence.points.coordinates
        coordinates = everywhere[succeeded]
        surrogates = iter(self._regressions(evidence))
        objectives, alone = [], evidence.objectives.shape[1] == 1
        for values in evidence.objectives[succeeded].T:
            targets = for_minimising(values, fine=aim.polishes) if alone else Tamed(values)(values)
            objectives.append(next(surrogates).belief(coordinates, targets, finished))
        limits = []
        for values, bounds in zip(evidence.limited[succeeded].T, self._limits, strict=True):
            scale = Tamed(values)
            belief = next(surrogates).belief(coordinates, scale(values), finished)
            limits.append(Limit(belief, *scale(bounds)))
        feasible = evidence.shortfalls(self._limits)[succeeded] == 0
        eligible = evidence.eligible[succeeded]
        acquisition = Acquisition.of(objectives, limits, success, feasible, eligible, random)
        # Or the places where runs fail would stay the least known, and so the most tempting.
        return acquisition if success is None else acquisition.avoiding(everywhere[~succeeded])


def _first_new(candidates: Points, taken: Points, slack: Floats) -> Points | None:
    old = taken.coordinates
    was_empty = np.isnan(old)
    repeats = set()
    for row, point in enumerate(candidates.coordinates):
        if point.tobytes() in repeats:
            continue
        is_same = np.abs(old - point) <= slack
        if not (is_same | (was_empty & np.isnan(point))).all(axis=1).any():
            return candidates[row]
        repeats.add(point.tobytes())
    return None
