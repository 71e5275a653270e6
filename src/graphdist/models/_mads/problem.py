"""A neighbour model's validation error, as a function that is cheap to call many times."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from graphdist._kernels import Engine
from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._learning.choices import most_neighbors, says_of
from graphdist.models._learning.means import block_buffer, distance_blocks, inverse_distance_means
from graphdist.models._mads.space import Space

_FIRST_POWER = 4.0
_POWER_REACH = 0.7  # In powers of ten.


class Rows(NamedTuple):
    """Points, their targets or the codes of their classes, and how much each counts."""

    points: Points
    targets: NDArray[Any]
    masses: Floats | None = None

    def take(self, rows: Mask) -> "Rows":
        """Return some of the rows."""
        masses = None if self.masses is None else self.masses[rows]
        return Rows(self.points[rows], self.targets[rows], masses)


class Problem:
    """The validation error as a function of the offsets. It remembers its best argument."""

    def __init__(self, estimator: Any, distance: Distance, training: Rows, held: Rows) -> None:
        known, known_targets, self.masses = training
        queries, query_targets, self.query_masses = held
        self.known = known.coordinates
        self.queries = queries.coordinates
        self.space = Space(distance, np.concatenate([self.known, self.queries]))
        self.labels = is_classifier(estimator)
        targets = np.concatenate([known_targets, query_targets])
        self.unit = 1.0
        if not self.labels:
            # NOMAD compares values to an absolute tolerance, and squares could overflow.
            middle = targets.max() / 2 + targets.min() / 2
            self.unit = float(targets.max() - middle) or 1.0
            targets = (targets - middle) / self.unit
        self.targets, self.answers = np.split(targets, [len(known)])

        self.name = estimator._parameter
        given = getattr(estimator, self.name)
        self.given = None if given is None else estimator._check_parameter(given)
        self.chooses_neighbors = self.name == "n_neighbors" and given is None
        if self.name == "n_neighbors":
            self.buffer = block_buffer(self.queries, self.known)
            self.most = min(len(self.known), self.given or most_neighbors(len(self.known)))
        elif given is None:
            self.space.bounds.append((-_POWER_REACH, _POWER_REACH))
        self.evaluations = 0
        self.least = math.inf

    def __call__(self, offsets: Floats) -> float:
        engine = self.space.engine(offsets)
        if self.name == "power":
            error, value = self._idw(engine, offsets)
        else:
            error, value = self._knn(engine)
        self.evaluations += 1
        if error < self.least:
            self.least = error
            self.best = offsets, value
        return error

    def result(self) -> tuple[Distance, dict[str, Any]]:
        """Return the best distance so far, and the model's own parameter by its name."""
        offsets, value = self.best
        return self.space.distance(offsets), {self.name: self.given or value}

    def _idw(self, engine: Engine, offsets: Floats) -> tuple[float, float]:
        power = self.given or _FIRST_POWER * 10 ** float(offsets[-1])
        means = inverse_distance_means(
            engine, self.queries, self.known, self.targets, self.masses, [power], leave_out=False
        )
        squares = np.square(means[:, 0] - self.answers)
        return math.sqrt(np.average(squares, weights=self.query_masses)), power

    def _knn(self, engine: Engine) -> tuple[float, float]:
        # One search gives the error of every K, so K needs no dimension in the mesh.
        squares = np.empty((len(self.queries), self.most))
        for span, block in distance_blocks(engine, self.queries, self.known, self.buffer):
            neighbors = _least_columns(block, self.most)
            says = says_of(np.take_along_axis(block, neighbors, axis=1), neighbors, self.masses)
            misses = self.targets[neighbors] - self.answers[span, None]
            if self.labels:
                misses = misses != 0
            sums = np.cumsum(misses * says, axis=1)
            squares[span] = np.square(sums / says.cumsum(axis=1))
        errors = np.average(squares, axis=0, weights=self.query_masses)
        count = int(errors.argmin()) + 1 if self.chooses_neighbors else self.most
        return math.sqrt(errors[count - 1]), count


def _least_columns(block: Floats, k: int) -> Indices:
    """Return the first k columns of each row's stable argsort, without sorting whole rows."""
    last = np.partition(block, k - 1, axis=1)[:, k - 1, None]
    kept = block <= last
    if np.count_nonzero(kept) > k * len(block):
        tied = block == last
        room = k - np.count_nonzero(block < last, axis=1, keepdims=True)
        kept &= ~tied | (tied.cumsum(axis=1) <= room)
    cells = np.flatnonzero(kept).reshape(-1, k)
    order = np.argsort(block.ravel()[cells], axis=1, kind="stable")
    return np.asarray(np.take_along_axis(cells, order, axis=1) % block.shape[1])
