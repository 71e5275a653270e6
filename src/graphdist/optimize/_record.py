"""All that an optimisation knows. A change makes a new record, so none is ever left half done."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables.cells import EXC
from graphdist.domain import Domain, Points, decoding
from graphdist.domain.sampling import Where
from graphdist.optimize._intake import Rows
from graphdist.optimize._outputs import Outputs
from graphdist.optimize._search.evidence import Evidence
from graphdist.optimize._search.strategy import Strategy
from graphdist.optimize._spaces import as_domain

Seed = int | np.random.Generator | None


class Ending(NamedTuple):
    """How one run ended: a row of outputs, and what it raised."""

    outputs: Floats
    error: str | None = None


class Awaited(NamedTuple):
    """A pending point, which `row.points` identifies."""

    row: Rows
    #: Set if the run has ended, but the search is not to hear of it before an earlier one.
    ending: Ending | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """The problem, the runs, and where the search stands."""

    domain: Domain
    goals: Outputs
    seed: int
    finished: Rows
    outputs: Floats
    #: What the objective raised, by row.
    errors: Mapping[int, str] = field(default_factory=dict)
    awaited: tuple[Awaited, ...] = ()
    #: How often points were proposed. With the seed, it gives the next random numbers.
    asks: int = 0
    search: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def empty(cls, space: Any, goals: Outputs, seed: Seed) -> Self:
        """Return the record of no runs."""
        domain = as_domain(space)
        nothing = Rows.valid(domain.from_coordinates(np.empty((0, len(domain)))))
        return cls(domain, goals, _as_number(seed), nothing, np.empty((0, len(goals.names))))

    @property
    def succeeded(self) -> Mask:
        """Which finished runs gave all their outputs."""
        return np.asarray(~np.isnan(self.outputs).any(axis=1))

    @property
    def pending(self) -> Rows:
        """The awaited points."""
        rows = [awaited.row for awaited in self.awaited]
        if not rows:
            return self.finished.take(slice(0))
        points, inside, measurable = zip(*rows, strict=True)
        return Rows(Points.concatenate(points), np.concatenate(inside), np.concatenate(measurable))

    def strategy(self) -> Strategy:
        """Return a search that goes on from where this record stands."""
        return Strategy(self.domain, list(self.goals.limits.values()), self.search)

    def with_proposals(self, strategy: Strategy, count: int, where: Where) -> tuple[Self, Points]:
        """Return the record with up to `count` new pending points, and those points."""
        points, outputs, pending = self.finished.points, self.outputs, self.pending
        if not self.finished.measurable.all():
            points, outputs = points[self.finished.measurable], outputs[self.finished.measurable]
        objectives, limited = self.goals.minimised(outputs), self.goals.limited(outputs)
        inside = self.finished.inside[self.finished.measurable]
        evidence = Evidence(points, objectives, limited, pending.points[pending.measurable], inside)
        random = np.random.default_rng([self.asks, self.seed])
        proposed = strategy.propose(evidence, count, random, where)
        if not len(proposed):
            return self, proposed
        asked = self.with_pending(Rows.valid(proposed))
        return replace(asked, asks=self.asks + 1, search=strategy.state()), proposed

    def with_pending(self, rows: Rows) -> Self:
        """Return the record with more points that are being run."""
        added = (Awaited(rows.take(slice(at, at + 1))) for at in range(len(rows.points)))
        return replace(self, awaited=(*self.awaited, *added))

    def without_pending(self, positions: Collection[int]) -> Self:
        """Return the record without some of the awaited points."""
        dropped = set(positions)
        kept = (awaited for at, awaited in enumerate(self.awaited) if at not in dropped)
        return replace(self, awaited=tuple(kept))

    def with_finished(self, rows: Rows, outputs: Floats) -> Self:
        """Return the record with more finished runs."""
        finished = self.finished.joined(rows)
        return replace(self, finished=finished, outputs=np.concatenate([self.outputs, outputs]))

    def with_ending(self, point: Points, ending: Ending) -> Self:
        """Return the record with the ending of an awaited point, which the search does not see."""
        awaited = (
            Awaited(own.row, ending) if own.row.points is point else own for own in self.awaited
        )
        return replace(self, awaited=tuple(awaited))

    def with_endings_told(self, among_first: int | None = None) -> Self:
        """Return the record in which the awaited runs that have ended are finished."""
        record, told = self, []
        for position, (row, ending) in enumerate(self.awaited[:among_first]):
            if ending is not None:
                if ending.error is not None:
                    errors = {**record.errors, len(record.outputs): ending.error}
                    record = replace(record, errors=errors)
                record = record.with_finished(row, ending.outputs)
                told.append(position)
        return record.without_pending(told) if told else self


def as_dicts(points: Points) -> list[dict[str, Any]]:
    """Return each point as a dict of its filled cells, as `Domain.reduce` does."""
    domain, unseen = points.domain, dict(points._unseen)
    extended = (
        decoding.to_point(domain.variables, domain._folding, values, unseen)
        for values in points._values().T
    )
    return [{name: cell for name, cell in point.items() if cell is not EXC} for point in extended]


def _as_number(seed: Seed) -> int:
    if seed is None or isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**53))
    return as_count(seed, "seed", least=0)
