"""The domain that some runs reveal, and runs as its points."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist.domain import EXC, Domain, Points, Real, Variable
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.inference.evidence import Evidence, Kind
from graphdist.interop._branches import Parent
from graphdist.optimize._optuna.history import Run
from graphdist.optimize._optuna.inclusion import Condition, find_condition
from graphdist.optimize._optuna.ranges import guess_variable
from graphdist.optimize._optuna.spans import Span

# What the runs did not explain is looked at again when their number has grown by this factor.
_GROWTH = 1.25
_CLOSE = 1e-9


class Space:
    """A guess at an objective's domain. At least one run must have had a choice of values.

    A variable's value is the parameter's number, or the code of its choice. But for a parameter
    whose range varies in a way that nothing explains, it is the position in that range, from 0
    to 1. So every point can be run, and no part of any range is out of reach.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        runs = sorted(runs, key=attrgetter("number"))
        self._seen = set(map(_progress, runs))
        spans: dict[str, list[Span]] = {}
        for run in runs:
            for name, span in run.spans.items():
                spans.setdefault(name, []).append(span)
        #: The spans of each parameter. One that never has a choice of values is no variable.
        self._spans = {name: set(own) for name, own in spans.items()}
        self._last_spans = {name: own[-1] for name, own in spans.items()}
        self._names = [name for name in spans if any(s.size > 1 for s in self._spans[name])]

        sequences = list(dict.fromkeys(tuple(run.spans) for run in runs))
        self._earlier = _earlier_names(sequences)
        order = _order_of_asking(sequences, {name: len(own) for name, own in spans.items()})
        #: The variables that are positions.
        self.relative: set[str] = set()
        variables: dict[str, Variable] = {}
        for name in filter(set(self._names).__contains__, order):
            parents = partial(self._range_parents, name, variables, runs)
            variable = guess_variable(name, spans[name], parents)
            if variable is None:
                self.relative.add(name)
            variables[name] = variable or Real(name, 0, 1)

        self._conditions = self._find_conditions(variables, runs)
        self.domain = Domain(
            [variables[name].replace(when=self._conditions[name].when) for name in self._names]
        )

    def fits(self, runs: Sequence[Run], total: int) -> bool:
        """Say whether the guess still stands, given these further runs, which make `total`."""
        is_exact = not self.relative and all(one.is_exact for one in self._conditions.values())
        if not is_exact and total >= _GROWTH * len(self._seen):
            return False
        runs = [run for run in runs if _progress(run) not in self._seen]
        if any(name not in self._spans for run in runs for name in run.spans):
            return False
        values = self._as_array(map(self._asked_cells, runs))
        included: dict[str | None, Any] = {}
        for column, name in enumerate(self._names):
            when, is_exact = self._conditions[name]
            if when not in included:
                included[when] = self._included(column, values).tolist()
            for run, is_included in zip(runs, included[when], strict=True):
                if name in run.spans and not is_included:
                    return False
                if is_included and is_exact and self._skips(run, name):
                    return False
        return all(self._has_spans_of(run, values[:, [row]]) for row, run in enumerate(runs))

    def encode(self, runs: Sequence[Run], random: np.random.Generator) -> Points:
        """Return runs as points.

        Nothing depended on a variable that a run was not asked for, so any value will do. It gets
        the planned one, or else the search would take its proposal for untried. A value outside
        today's range stays as it is, and still tells of its surroundings.
        """
        values = self._as_array(map(self.cells, runs))
        included: dict[str | None, Mask] = {}
        for column in self.domain._graph.order:
            name = self._names[column]
            when = self._conditions[name].when
            if when not in included:
                included[when] = self._included(column, values)
            cells = values[column]
            for row in (included[when] & ~np.isfinite(cells)).nonzero()[0].tolist():
                cells[row] = self._cell_at(name, random.random())
            cells[~included[when]] = np.nan
        return self.domain._points(values, {})

    def cells(self, run: Run) -> dict[str, float]:
        """Return the variables' values in a run, whether it was asked for them or only might be."""
        planned = {
            name: value
            for name, value in (run.unused | run.values).items()
            if name not in run.spans
            and name not in self.relative
            and any(span.holds(value) for span in self._spans.get(name, ()))
        }
        return planned | self._asked_cells(run)

    def _asked_cells(self, run: Run) -> dict[str, float]:
        return {
            name: span.position(run.values[name]) if name in self.relative else run.values[name]
            for name, span in run.spans.items()
        }

    def _as_array(self, points: Iterable[Mapping[str, float]]) -> Floats:
        """Return a row for each variable, and a column for each point."""
        rows = [[cells.get(name, math.nan) for name in self._names] for cells in points]
        return np.array(rows, dtype=np.float64).reshape(-1, len(self._names)).T.copy()

    def _cell_at(self, name: str, position: float) -> float:
        return position if name in self.relative else self._last_spans[name].at(position)

    def _included(self, column: int, values: Floats) -> Mask:
        when = self.domain._graph.rules[column].when
        return np.asarray(evaluate(when.tree, values)) if when else np.ones(values.shape[1], bool)

    def _skips(self, run: Run, name: str) -> bool:
        """Say whether a run shows that the objective does not ask for a parameter there."""
        if name in run.spans:
            return False
        # Any other may not have come so far, unless it went past or another way.
        return run.is_whole or not run.spans.keys() <= self._earlier[name]

    def _has_spans_of(self, run: Run, values: Floats) -> bool:
        graph = self.domain._graph
        for name, span in run.spans.items():
            column = graph.positions.get(name)
            if name in self.relative or self._spans[name] == {span}:
                continue
            if column is None:
                if span.size > 1:
                    return False
            elif not _is_range_at(self.domain, column, values, span, self._last_spans[name]):
                return False
        return True

    def _range_parents(
        self, name: str, variables: Mapping[str, Variable], runs: Sequence[Run]
    ) -> list[Parent]:
        own = [run for run in runs if name in run.spans]
        return [
            Parent(variable, [run.values[other] if other in run.spans else EXC for run in own])
            for other, variable in variables.items()
            if other in self._earlier[name] and other not in self.relative
        ]

    def _find_conditions(
        self, variables: Mapping[str, Variable], runs: Sequence[Run]
    ) -> dict[str, Condition]:
        """Return each variable's condition. Parents come first, so there is no cycle."""
        table = self._as_array(map(self._asked_cells, runs))
        values = dict(zip(self._names, table, strict=True))
        conditions = {}
        columns: list[Evidence] = []
        by_runs: dict[bytes, Condition] = {}
        for name, variable in variables.items():
            asked = np.array([name in run.spans for run in runs])
            skipped = np.array([self._skips(run, name) for run in runs])
            key = asked.tobytes() + skipped.tobytes()
            if key not in by_runs:
                parents = [column for column in columns if column.name in self._earlier[name]]
                by_runs[key] = find_condition(asked, skipped, parents)
            conditions[name] = by_runs[key]
            columns.append(Evidence(name, values[name], _kind(variable), tuple(variable.levels)))
        return conditions


def _progress(run: Run) -> tuple[int, int, bool]:
    return run.number, len(run.spans), run.state.is_finished()


def _kind(variable: Variable) -> Kind:
    if not variable.is_numeric:
        return "categorical"
    return "integer" if variable.is_whole else "real"


def _is_range_at(domain: Domain, column: int, values: Floats, span: Span, kind: Span) -> bool:
    """Say whether a span is what the domain has for a variable at one point."""
    if (bool(span.codes), span.is_whole, span.log) != (bool(kind.codes), kind.is_whole, kind.log):
        return False
    graph = domain._graph
    with np.errstate(all="ignore"):
        if span.codes:
            allowed = graph.rules[column].allowed.items()
            barred = {code for code, rule in allowed if not np.all(evaluate(rule.tree, values))}
            return set(span.codes) == set(domain.variables[column].levels) - barred
        low, high = (np.asarray(bound).item() for bound in graph.bounds(column, values))
        step = np.asarray(graph.grid(column, values).step).item() or int(span.is_whole)
    slack = _CLOSE * max(abs(span.low), abs(span.high))
    # Optuna rounds an upper bound down to its step.
    has_high = -slack <= high - span.high <= max(slack, span.step - slack)
    return has_high and abs(low - span.low) <= slack and math.isclose(step, span.step)


def _earlier_names(sequences: Sequence[tuple[str, ...]]) -> dict[str, set[str]]:
    """Return for each parameter those that some trial asked for before it."""
    earlier: dict[str, set[str]] = {}
    for names in sequences:
        for at, name in enumerate(names):
            earlier.setdefault(name, set()).update(names[:at])
    return earlier


def _order_of_asking(sequences: Sequence[tuple[str, ...]], counts: Mapping[str, int]) -> list[str]:
    """Return the names in an order that all trials keep, or failing that, the commonest first."""
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(counts, ()))
    for before, after in dict.fromkeys(pair for names in sequences for pair in pairwise(names)):
        sorter.add(after, before)
    try:
        return list(sorter.static_order())
    except CycleError:
        return sorted(counts, key=counts.__getitem__, reverse=True)
