"""What a search knows, and the order of merit of its rows."""

from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.domain import Points
from graphdist.models._penalties import measured_rows


class Evidence(NamedTuple):
    """The runs so far."""

    #: Every finished point, failures too, oldest first.
    points: Points
    #: A column for each objective, to be minimised. A row failed if any value is not finite.
    objectives: Floats
    #: A column for each limited output, as measured.
    limited: Floats
    pending: Points
    #: Which points could be proposed again. The others inform the models, but are nothing to beat.
    eligible: Mask

    @property
    def succeeded(self) -> Mask:
        succeeded: Mask = np.isfinite(self.objectives[:, 0])
        for column in (*self.objectives.T[1:], *self.limited.T):
            succeeded &= np.isfinite(column)
        return succeeded

    def with_penalties_as_failures(self) -> "Evidence":
        """Return the evidence without such values as 1e9, whose cliff would hide every slope."""
        measured = np.column_stack([measured_rows(column) for column in self.objectives.T])
        # A value that is out of all proportion on the good side is a find.
        kept = measured | (self.objectives < 0)
        return self._replace(objectives=np.where(kept, self.objectives, np.nan))

    def take(self, rows: Indices) -> "Evidence":
        """Return the evidence of some finished points."""
        return Evidence(
            self.points[rows],
            self.objectives[rows],
            self.limited[rows],
            self.pending,
            self.eligible[rows],
        )

    def shortfalls(self, limits: Floats) -> Floats:
        """Return how far each row is from keeping to the limits: 0 if it does, inf if it failed."""
        succeeded = self.succeeded
        shortfalls = np.where(succeeded, 0.0, np.inf)
        if len(limits):
            lows, highs = limits.T / 2  # Halved, or a difference could overflow.
            limited = self.limited[succeeded] / 2
            excesses = np.maximum(np.maximum(lows - limited, limited - highs), 0)
            worst = np.maximum(excesses.max(axis=0, initial=0), 1e-300)
            shortfalls[succeeded] = (excesses / worst).sum(axis=1)
        return shortfalls

    def best_first(self, limits: Floats, random: np.random.Generator) -> tuple[Indices, int]:
        """Return the rows in order of merit, and how many of the first none other beats."""
        shortfalls = self.shortfalls(limits)
        merits, unbeaten = self.objectives[:, 0], 1
        if self.objectives.shape[1] > 1:
            candidates = np.flatnonzero((shortfalls == 0) & self.eligible)
            front = candidates[non_dominated(self.objectives[candidates])]
            merits = random.random(len(merits))
            merits[front] -= 1
            unbeaten = len(front)
        return np.lexsort([merits, shortfalls, ~self.eligible, np.isinf(shortfalls)]), unbeaten


def non_dominated(objectives: Floats) -> Mask:
    """Say which rows no other row beats: is at most as large everywhere, and less somewhere."""
    kept = np.zeros(len(objectives), dtype=bool)
    # Nothing beats the first in this order, and only rows that are less somewhere outlast it.
    left = np.lexsort(objectives.T)
    columns = np.ascontiguousarray(objectives[left].T)
    while len(left):
        first = columns[:, :1]
        kept[left[(columns == first).all(axis=0)]] = True
        outlasts = (columns < first).any(axis=0)
        left, columns = left[outlasts], columns.compress(outlasts, axis=1)
    return kept
