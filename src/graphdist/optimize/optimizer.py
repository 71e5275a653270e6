"""`Optimizer`: ask for points, and tell how they did."""

import enum
import threading
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError, Problem
from graphdist._runtime.storage import FilePath
from graphdist._runtime.wording import Row, brief, counted
from graphdist._tables.cells import is_missing_word, parse_number
from graphdist._tables.table import Table
from graphdist.domain import Domain
from graphdist.domain.sampling import Where
from graphdist.optimize import _file
from graphdist.optimize._intake import Intake
from graphdist.optimize._outputs import UNNAMED, Constraints, Objectives, OutputError, Outputs
from graphdist.optimize._record import Record, Seed, as_dicts
from graphdist.optimize.designs import SpaceUsedUpError
from graphdist.optimize.prediction import Prediction, Predictor
from graphdist.optimize.result import Result


class OptimizeWarning(Problem, UserWarning):
    """An optimisation goes on, or ends, otherwise than was asked for."""


class _Omitted(enum.Enum):
    """None cannot say that an argument was left out, since it says that a run failed."""

    OMITTED = enum.auto()

    def __repr__(self) -> str:
        return "..."


class Optimizer:
    """Suggests the next runs, from a Gaussian process of those so far. Threads may share one.

    Parameters
    ----------
    domain : Domain
        Or a list of variables, or a space of ConfigSpace or SMT.
    objectives : dict, optional
        Each output's direction, as in ``{"cost": "min", "thrust": "max"}``. A name or a list of
        names is minimised. By default there is one number, "value"; ``"max"`` maximises it.
    constraints : dict, optional
        The (low, high) of some outputs, as in ``{"mass": (None, 1.8)}``. Both ends are feasible.
    seed : int or Generator, optional
        With the same calls, it gives the same suggestions, also across `save` and `load`.

    Examples
    --------
    >>> import graphdist as gd
    >>> optimizer = Optimizer(gd.Domain([gd.Integer("x", -20, 20)]), seed=0)
    >>> for _ in range(25):
    ...     point = optimizer.ask()
    ...     optimizer.tell(point, (point["x"] - 7) ** 2)
    >>> optimizer.result.best
    {'x': 7}
    """

    def __init__(
        self,
        domain: Any,
        *,
        objectives: Objectives = None,
        constraints: Constraints = None,
        seed: Seed = None,
    ) -> None:
        self.__setstate__(Record.empty(domain, Outputs.declared(objectives, constraints), seed))

    def __getstate__(self) -> Record:
        return self._record

    def __setstate__(self, record: Record) -> None:
        self._record = record
        self._lock = threading.RLock()
        self._strategy = record.strategy()
        self._intake = Intake(record.domain)
        self._writer: _file.Writer | None = None
        self._predictor: Predictor | None = None

    @property
    def domain(self) -> Domain:
        """The domain that suggestions come from."""
        return self._record.domain

    @property
    def result(self) -> Result:
        """The runs that have been told so far, and the best of them."""
        return Result(self._record)

    @property
    def pending(self) -> list[dict[str, Any]]:
        """The points that were asked for or added, and have been neither told nor cancelled."""
        return as_dicts(self._record.pending.points)

    def ask(self, n: int | None = None, *, where: Where = None) -> Any:
        """Return a valid point that is neither finished nor pending, or a list of `n`.

        A point is a dict of its included variables. It is pending until it is told or cancelled,
        and later suggestions keep away from it.

        Parameters
        ----------
        n : int, optional
            If fewer points are left, the list has those, and a warning says so.
        where : str or dict, optional
            A formula that these points satisfy, or values by name to hold fixed.

        Raises
        ------
        SpaceUsedUpError
            If no point is left.
        """
        count = 1 if n is None else as_count(n, "n", least=0)
        if not count:
            return []
        with self._lock:
            try:
                record, points = self._record.with_proposals(self._strategy, count, where)
                if not len(points):
                    raise SpaceUsedUpError(used_up(where), fix=self._about_pending())
                if len(points) < count:
                    cause = f"Only {counted(len(points), 'point')} of the {count:,} could be new."
                    warnings.warn(OptimizeWarning(cause, fix=used_up(where)), stacklevel=2)
            except BaseException:
                self._strategy = self._record.strategy()  # It may have been half way through.
                raise
            self._record = record
        suggestions = as_dicts(points)
        return suggestions[0] if n is None else suggestions

    def _about_pending(self) -> str:
        count = len(self._record.awaited)
        return f"Tell or cancel the {counted(count, 'pending point')}." if count else ""

    def tell(self, points: Any, values: Any = _Omitted.OMITTED) -> None:
        """Record finished runs, whether or not they were asked for. After an error, none is.

        A row settles the pending point that it is a copy of, even if it has been rounded or partly
        edited. A row beyond the domain's bounds, steps or forbidden clauses informs the search,
        but is never the best.

        In a tuner's export, a trial that is marked as pruned or failed is a failure, and one that
        is running or waiting becomes pending, whatever their values.

        Parameters
        ----------
        points : dict, table or Result
            One point, or any table of them. Other columns are ignored.
        values : number, sequence, dict, table or str, optional
            For each point, its objective or its outputs: by name, or in the order of `objectives`
            and then `constraints`. NaN, None and infinity are failures. A string names the column
            of `points` that holds the only output. By default, the outputs are the columns of
            `points` that have their names.
        """
        if isinstance(points, Result):
            if values is _Omitted.OMITTED:
                values = points.outputs
            points = points.points
        with self._lock:
            record = self._record
            table = self._intake.open(points)
            rows, pairs = self._intake.read(table, record.pending, record.finished.points)
            outputs = self._outputs_of(table, values)
            states, whole = self._intake.states(table), ~self._intake.stubs(table)
            if (outside := whole & ~rows.inside).any():
                warnings.warn(_outside(np.flatnonzero(outside).tolist()), stacklevel=2)
            overruled = states.unfinished & ~np.isnan(outputs).any(axis=1)
            if overruled.any() and not isinstance(values, str | _Omitted):
                warnings.warn(_not_final(np.flatnonzero(overruled).tolist()), stacklevel=2)
            outputs = np.where(states.cut_short[:, None], np.nan, outputs)

            ended, started = whole & ~states.under_way, whole & states.under_way
            started[list(pairs)] = False
            record = record.without_pending([at for row, at in pairs.items() if ended[row]])
            if started.any():
                record = record.with_pending(rows.take(started))
            self._record = record.with_finished(rows.take(ended), outputs[ended])
            self._predictor = None

    def _outputs_of(self, table: Table, values: Any) -> Floats:
        goals = self._record.goals
        if values is _Omitted.OMITTED:
            if UNNAMED in goals.names and UNNAMED in self.domain.columns:
                raise OutputError(
                    f"The column {UNNAMED!r} is a variable, so it cannot be the objective too.",
                    column=UNNAMED,
                    fix="Pass the values, or name their column.",
                )
            return goals.read_beside_points(table, None)
        if isinstance(values, str):
            is_cell = parse_number(values) is not None or is_missing_word(values)
            if values in table or not (is_cell or len(table) == 1):
                return goals.read_beside_points(table, values)
        return goals.read(values, len(table))

    def add_pending(self, points: Any) -> None:
        """Declare that some points, which were not asked for here, are being run."""
        with self._lock:
            table = self._intake.open(points)
            rows, pairs = self._intake.read(table, self._record.pending)
            is_new = ~self._intake.stubs(table)
            is_new[list(pairs)] = False
            self._record = self._record.with_pending(rows.take(is_new))

    def cancel(self, points: Any = _Omitted.OMITTED) -> None:
        """Give up some pending points, or all. They are no failures, and may be suggested again."""
        with self._lock:
            if points is _Omitted.OMITTED:
                self._record = replace(self._record, awaited=())
                return
            rows, pairs = self._intake.read(points, self._record.pending)
            for row in range(len(rows.points)):
                if row not in pairs:
                    point = as_dicts(rows.points[row])[0]
                    raise InvalidPointError(Row(row), f": {brief(point)} is not pending.")
            self._record = self._record.without_pending(pairs.values())

    def predict(self, points: Any) -> Prediction:
        """Return each output's expected value and spread, and the chance of success, at points.

        The models see the latest 500 runs, and a sample of 500 others. A penalty such as 1e30
        counts as a failure.

        Examples
        --------
        >>> import graphdist as gd
        >>> optimizer = Optimizer([gd.Real("x", 0, 6)], objectives={"cost": "min"})
        >>> optimizer.tell({"x": [0, 1, 2, 4, 5, 6], "cost": [10, 20, 30, 50, 60, 70]})
        >>> optimizer.predict({"x": 3}).mean["cost"].round()
        array([40.])
        """
        with self._lock:
            rows, _ = self._intake.read(points)
            if not rows.measurable.all():
                row = int(rows.measurable.argmin())
                raise InvalidPointError(Row(row), " lies too far outside the domain to predict.")
            if self._predictor is None:
                self._predictor = Predictor(self._record)
            return self._predictor(rows.points)

    def save(self, path: FilePath) -> None:
        """Write everything, pending points too, atomically, as versioned JSON."""
        with self._lock:
            if self._writer is None:
                self._writer = _file.Writer(self.domain)
            self._writer.save(path, self._record)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return the optimiser that `save` wrote, or that of a checkpoint of `minimize`."""
        record, _ = _file.read(path)
        optimizer = cls.__new__(cls)
        optimizer.__setstate__(record.with_endings_told())
        return optimizer

    def __repr__(self) -> str:
        record = self._record
        return f"<Optimizer: {counted(len(record.outputs), 'run')}, {len(record.awaited)} pending>"


def used_up(where: Where) -> str:
    """Return the sentence that says that no point is left."""
    if where is None:
        return "The space is used up: every point of the domain is finished or pending."
    return f"The space is used up: the domain has no new point that satisfies {brief(where)}."


def _not_final(rows: list[int]) -> OptimizeWarning:
    return OptimizeWarning(
        f"The table marks {counted(len(rows), 'run')} with a value as pruned, failed or still "
        "running; the first is ",
        Row(rows[0]),
        ". Such values are not taken for results.",
        fix="If they are final, leave out the column of states.",
    )


def _outside(rows: list[int]) -> OptimizeWarning:
    return OptimizeWarning(
        f"The domain's bounds, steps or forbidden clauses rule out {counted(len(rows), 'row')}; "
        "the first is ",
        Row(rows[0]),
        ". Such rows inform the search, but cannot be its best.",
    )
