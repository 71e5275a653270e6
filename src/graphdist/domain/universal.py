"""Find universal sets, by listing the cases of discrete ancestors and bounding the rest.

A *case* gives each ancestor one value, or a range of values where listing them would take too
many cases. Ranges can only widen a result, so a set is never too small, and the fixed budgets
below keep the time linear in the size of the domain.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables.cells import MAX_MAGNITUDE
from graphdist.domain.formulas.intervals import Span, Verdict, only, span_of, verdict_of
from graphdist.domain.graph import RoleGraph
from graphdist.domain.sets import LevelSet, NumericSet

# The most cases for one variable, and the cases and ancestors that all of its kind share. Where
# only inclusion depends on the parents, there is less to lose: at worst, a needless EXC.
_BUDGETS = {"values": (2**16, 2**20, 2**12), "inclusion": (2**12, 2**17, 2**11)}
_MAX_CELLS = 2**22  # Cases times ancestors, since each ancestor has an array of all cases.
_ALWAYS = Verdict(np.True_, np.False_)


class _Reach(NamedTuple):
    """All that a variable can be: disjoint ranges of numbers or level positions, and excluded."""

    low: Floats
    high: Floats
    excludable: bool


class UniversalSets:
    """The universal sets of one domain, in column order."""

    def __init__(self, graph: RoleGraph, strict: bool) -> None:
        self.graph = graph
        self.strict = strict
        self.rank = {column: rank for rank, column in enumerate(graph.order)}
        self.reach: dict[int, _Reach] = {}
        self.known: dict[Any, _Reach] = {}
        self.kinds = [self._kind(column) for column in range(len(graph.variables))]
        self.sharing = Counter(
            kind
            for kind, parents in zip(self.kinds, graph.parents, strict=True)
            if len(parents) > 1
        )
        self.max_cases = 0
        with np.errstate(all="ignore"):
            for column in graph.order:
                self.reach[column] = self._find(column)
            self.sets = [self._as_set(column) for column in range(len(graph.variables))]

    def range_of(self, column: int) -> tuple[float, float]:
        """Return the least and the greatest value of a variable, in numbers or level positions."""
        low, high = self._ranges(column)
        return float(low[0]), float(high[-1])

    def _as_set(self, column: int) -> NumericSet | LevelSet:
        variable = self.graph.variables[column]
        return variable.as_set(*self._ranges(column), self.reach[column].excludable)

    def _ranges(self, column: int) -> tuple[Floats, Floats]:
        low, high, _ = self.reach[column]
        if not len(low):  # It is never included, but a distance still needs a scale.
            least, greatest = self.graph.variables[column].fallback_range()
            return np.array([least], dtype=np.float64), np.array([greatest], dtype=np.float64)
        if self.kinds[column] == "values":
            return _within_magnitude(low), _within_magnitude(high)
        return low, high

    def _kind(self, column: int) -> str:
        variable = self.graph.variables[column]
        has_formula_bound = any(isinstance(bound, str) for bound in variable.bounds)
        has_allowed = self.strict and variable.allowed_by_code
        return "values" if has_formula_bound or has_allowed else "inclusion"

    def _find(self, column: int) -> _Reach:
        if self.kinds[column] == "values":
            return self._search(column)
        variable, when = self.graph.variables[column], self.graph.rules[column].when
        low, high = np.array(variable.bounds, dtype=np.float64)[:, None]
        if when is None or not self.strict:
            return _Reach(low, high, variable.optional or not self.strict)
        # With fixed bounds only the condition matters, and siblings share it.
        key = when.text, variable.optional
        if key not in self.known:
            self.known[key] = self._search(column)
        sibling = self.known[key]
        if not len(sibling.low):
            return sibling
        return _Reach(low, high, sibling.excludable)

    def _search(self, column: int) -> _Reach:
        parents = self.graph.parents[column]
        cases, all_cases, all_ancestors = _BUDGETS[self.kinds[column]]
        sharing = self.sharing[self.kinds[column]] or 1
        # One parent's own set says all there is to know; several may depend on each other.
        most_ancestors = all_ancestors // sharing if len(parents) > 1 else 0
        scope = self.graph.ancestors(column, most_ancestors)
        share = max(512, all_cases // sharing)
        self.max_cases = min(share, cases, _MAX_CELLS // (len(scope) + 1))
        scope.sort(key=self.rank.__getitem__)
        reach, complete = self._walk(column, scope, set(scope))
        if complete or len(scope) == 1:
            return reach
        # The budget may have gone to wide integers: try again with the variables that switch.
        switches = {parent for ancestor in scope for parent in self.graph.parents[ancestor]}
        switches |= {c for c in scope if not self._is_integer(c)}
        other, _ = self._walk(column, scope, switches)
        low = np.maximum(reach.low, other.low.min(initial=np.inf))
        high = np.minimum(reach.high, other.high.max(initial=-np.inf))
        return _Reach(low[low <= high], high[low <= high], reach.excludable and other.excludable)

    def _is_integer(self, column: int) -> bool:
        variable = self.graph.variables[column]
        return variable.is_numeric and variable.is_whole

    def _walk(self, target: int, scope: list[int], to_list: set[int]) -> tuple[_Reach, bool]:
        """Return the target's reach, and whether every discrete ancestor was listed."""
        last_use = {}
        for at, column in enumerate([*scope, target]):
            last_use.update(dict.fromkeys(self.graph.parents[column], at))
        spans: dict[int, Span] = {}
        cases, complete = 1, True
        for at, column in enumerate(scope):
            parents = self.graph.parents[column]
            free = not parents or any(parent not in spans for parent in parents)
            own = self._unconditional(column, cases) if free else self._given(column, spans, cases)
            discrete = self.graph.variables[column].is_whole
            split = self._split(column, own, spans, free) if column in to_list else None
            finished = [parent for parent in parents if parent in spans and last_use[parent] == at]
            for parent in finished:
                del spans[parent]
            if split is None:
                complete &= not discrete
            else:
                rows, own = split
                if len(rows) != cases or (rows != np.arange(cases)).any():
                    spans = _taken(spans, rows)
            spans[column] = own
            if finished and len(own.low) > 64 and column != scope[-1]:
                spans = _distinct(spans)
            cases = len(spans[column].low)
        own = self._given(target, spans, cases)
        low, high = own.low[~np.isnan(own.low)], own.high[~np.isnan(own.low)]
        if self.strict and (allowed := self.graph.rules[target].allowed) and len(low):
            possible = np.ones(int(high[0]) + 1, dtype=bool)
            for code, rule in allowed.items():
                possible[code] = (verdict_of(rule.tree, spans).can_hold & (own.low == 0)).any()
            low = high = np.flatnonzero(possible).astype(np.float64)
        gap = 1 if self.graph.variables[target].is_whole else 0
        return _Reach(*_merged(low, high, gap), bool(own.maybe_empty.any())), complete

    def _unconditional(self, column: int, cases: int) -> Span:
        low, high, excludable = self.reach[column]
        ends = (low[0], high[-1]) if len(low) else (np.nan, np.nan)
        return Span(np.full(cases, ends[0]), np.full(cases, ends[1]), np.full(cases, excludable))

    def _given(self, column: int, spans: dict[int, Span], cases: int) -> Span:
        """Return a variable's range in each case of its parents."""
        variable, rules = self.graph.variables[column], self.graph.rules[column]
        included, excluded = verdict_of(rules.when.tree, spans) if rules.when else _ALWAYS
        low, high = span_of(rules.low.tree, spans).low, span_of(rules.high.tree, spans).high
        low, high = variable.tightened(low, high)
        everywhere = np.ones(cases, dtype=bool)
        low, high, _ = only(Span(low, high, np.False_), everywhere & included & (low <= high))
        return Span(low, high, everywhere & (excluded | variable.optional | (not self.strict)))

    def _split(
        self, column: int, own: Span, spans: dict[int, Span], free: bool
    ) -> tuple[Any, Span] | None:
        """Return a case for each value of a variable, with the case that it came from."""
        present = ~np.isnan(own.low)
        continuous = not self.graph.variables[column].is_whole
        sizes = np.where(present, 1 if continuous else own.high - own.low + 1, 0)
        if not sizes.sum() + own.maybe_empty.sum() <= self.max_cases:
            return None
        rows = np.repeat(np.arange(len(sizes)), sizes.astype(np.intp))
        if continuous:
            low, high = own.low[rows], own.high[rows]
        else:
            low = _listed(own.low[present], own.high[present])
            keep = _within(low, self.reach[column])
            if self.strict and not free:
                for code, rule in self.graph.rules[column].allowed.items():
                    admitted = verdict_of(rule.tree, spans).can_hold & present
                    keep &= (low != code) | admitted[rows]
            rows, low = rows[keep], low[keep]
            high = low
        empty = np.flatnonzero(own.maybe_empty)
        nothing = np.full(len(empty), np.nan)
        low, high = np.concatenate([low, nothing]), np.concatenate([high, nothing])
        return np.concatenate([rows, empty]), Span(low, high, np.isnan(low))


def _within_magnitude(bounds: Floats) -> Floats:
    """No value passes the limit, and a finite range must keep a finite diameter."""
    return np.where(np.isinf(bounds), bounds, bounds.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))


def _listed(low: Floats, high: Floats) -> Floats:
    """Return every whole number of each range, in order."""
    sizes = (high - low + 1).astype(np.intp)
    steps = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.asarray(np.repeat(low, sizes) + steps)


def _within(values: Floats, reach: _Reach) -> Mask:
    return np.searchsorted(reach.low, values, "right") > np.searchsorted(reach.high, values, "left")


def _merged(low: Floats, high: Floats, gap: int) -> tuple[Floats, Floats]:
    """Return the union of ranges; those no more than `gap` apart become one."""
    if len(low) < 2:
        return low, high
    order = np.argsort(low)
    low, high = low[order], np.maximum.accumulate(high[order])
    apart = low[1:] > high[:-1] + gap
    return low[np.append(True, apart)], high[np.append(apart, True)]


def _distinct(spans: dict[int, Span]) -> dict[int, Span]:
    """Drop the cases that differed only in ancestors that no longer matter."""
    parts = [part.view(f"u{part.itemsize}") for span in spans.values() for part in span]
    table = np.array(parts, dtype=np.uint64)
    # Sorting by a hash brings equal cases together, far faster than sorting whole rows.
    factors = np.cumprod(np.full(len(table), 0x9E3779B97F4A7C15, dtype=np.uint64))
    order = np.argsort(factors @ (table ^ table >> np.uint64(32)))
    table = table.take(order, axis=1)
    new = np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0))
    return spans if new.all() else _taken(spans, order[new])


def _taken(spans: dict[int, Span], rows: Any) -> dict[int, Span]:
    return {
        column: Span(low.take(rows), high.take(rows), empty.take(rows))
        for column, (low, high, empty) in spans.items()
    }
