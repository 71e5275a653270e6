"""The runs of an optimisation, and the best of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.wording import brief, counted
from graphdist._tables.names import distinct_names
from graphdist.domain import Points
from graphdist.optimize._record import Record, as_dicts
from graphdist.optimize._search.evidence import non_dominated

Stop = Literal["budget", "used up", "interrupted", "error"]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The finished runs, in the order in which they were told. Later runs do not change it.

    Get one from `minimize` or `Optimizer.result`. Its `len` is the number of runs.

    Attributes
    ----------
    stopped : {"budget", "used up", "interrupted", "error"} or None
        Why `minimize` ended.

    Examples
    --------
    >>> import graphdist as gd
    >>> from graphdist.optimize import Optimizer
    >>> optimizer = Optimizer([gd.Integer("depth", 1, 8)])
    >>> optimizer.tell({"depth": [2, 5, 8]}, [0.4, 0.1, None])
    >>> optimizer.result
    <Result: 3 runs, 1 failed; the best has value=0.1 at {'depth': 5}>
    >>> optimizer.result.values
    array([0.4, 0.1, nan])
    """

    _record: Record
    stopped: Stop | None = None

    @property
    def best(self) -> Any:
        """The best feasible point, as a dict of its included variables, or None if there is none.

        With several objectives, it is a list of the points of `front`.
        """
        points = as_dicts(self._record.finished.points[self._best_rows])
        return points if self._has_several_objectives else next(iter(points), None)

    @property
    def value(self) -> Any:
        """The objective at `best`, or NaN. With several objectives, the `values` of `front`."""
        values = self.values[self._best_rows]
        return values if self._has_several_objectives else next(map(float, values), math.nan)

    @cached_property
    def points(self) -> Points:
        """The point of each run. If some lie outside the domain, theirs has ``strict=False``."""
        points, inside, _ = self._record.finished
        if inside.all():
            return points
        lenient = self._record.domain.replace(strict=False)
        return lenient._points(points._values(), points._unseen)

    @property
    def values(self) -> Floats:
        """Each run's objective as it was told, or NaN if the run failed.

        With several objectives, it has a column for each.
        """
        objectives = self._record.outputs[:, : len(self.objectives)]
        values = np.where(self.failed[:, None], np.nan, objectives)
        return values if self._has_several_objectives else values[:, 0]

    @property
    def outputs(self) -> dict[str, Floats]:
        """Each run's objectives and limited outputs, by name."""
        return dict(zip(self._record.goals.names, self._record.outputs.T.copy(), strict=True))

    @property
    def objectives(self) -> dict[str, str]:
        """Each objective's direction, "min" or "max"."""
        return dict(self._record.goals.directions)

    @property
    def failed(self) -> Mask:
        """Which runs lack an output."""
        return ~self._record.succeeded

    @property
    def errors(self) -> dict[int, str]:
        """What the objective raised under `minimize`, by the position of the run."""
        return dict(self._record.errors)

    @property
    def feasible(self) -> Mask:
        """Which runs succeeded, keep to the limits, and lie in the domain."""
        record = self._record
        within = record.goals.within_limits(record.outputs)
        return record.succeeded & within & record.finished.inside

    @property
    def front(self) -> "Result":
        """The Pareto front: the feasible runs that no other beats, best first objective first."""
        record, rows = self._record, self._best_rows
        finished, outputs = record.finished.take(rows), record.outputs[rows]
        return Result(replace(record, finished=finished, outputs=outputs, errors={}), self.stopped)

    def table(self) -> dict[str, NDArray[Any]]:
        """Return the variables and the outputs as a dict of columns, for `pandas.DataFrame`."""
        variables, outputs = self.points.domain.decode(self.points), self.outputs
        names = distinct_names([*variables, *outputs])
        return dict(zip(names, [*variables.values(), *outputs.values()], strict=True))

    @property
    def _has_several_objectives(self) -> bool:
        return len(self._record.goals.directions) > 1

    @cached_property
    def _best_rows(self) -> Indices:
        rows: Indices = np.flatnonzero(self.feasible)
        objectives = self._record.goals.minimised(self._record.outputs[rows])
        if not self._has_several_objectives:
            is_least: Mask = objectives[:, 0] == objectives.min(initial=math.inf)
            return rows[is_least]
        kept = non_dominated(objectives)
        return rows[kept][np.lexsort(objectives[kept].T[::-1])]

    def _standing(self) -> str:
        """Return a few words on the best so far."""
        if len(self._best_rows) and self._has_several_objectives:
            return f"the front has {counted(len(self._best_rows), 'run')}"
        if len(self._best_rows):
            return f"the best has {self._record.goals.names[0]}={self.value:.6g}"
        if self.failed.all():
            return "none has succeeded"
        if not self._record.finished.inside[~self.failed].any():
            return "none that succeeded lies in the domain"
        return "none keeps to the limits"

    def __len__(self) -> int:
        return len(self._record.outputs)

    def __repr__(self) -> str:
        text = counted(len(self), "run")
        if self.failed.any():
            text += f", {self.failed.sum():,} failed"
        if self.stopped not in (None, "budget"):
            text += f" (stopped: {self.stopped})"
        if len(self):
            text += f"; {self._standing()}"
        if isinstance(self.best, dict):
            text += f" at {self.best if len(self.best) <= 12 else brief(self.best)}"
        return f"<Result: {text}>"
