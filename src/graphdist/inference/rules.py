"""Find the rule that says in which rows a column is filled.

Columns filled in the same rows share one search. A parent is filled in strictly more rows than its
child, so the rules found never form a cycle. For each parent only the tightest test of each form
can fit, which leaves a few bitsets to compare. A rule that fits is believed only if a column
emptied at random would seldom be fitted as well.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist.inference.clauses import (
    CODE_VALUES,
    FREE,
    Clause,
    Evidence,
    covering_clauses,
    log_choose,
)

Rule = tuple[Clause, ...]

FILLED_PROBES = 128
EMPTY_PROBES = 64  # One bit each in a uint64.


def find_rules(
    columns: Sequence[Evidence], wanted: Collection[str], arcs: Mapping[str, Collection[str]]
) -> dict[str, Rule]:
    """Return the clauses that together say where each `wanted` column is filled, if any do.

    `arcs` holds the parents that variables already have, with which no rule may close a cycle.
    """
    groups: dict[int, list[Evidence]] = {}
    for column in columns:
        if column.name in wanted and 0 < column.count < len(column.values):
            groups.setdefault(column.rows, []).append(column)
    if not groups:
        return {}
    screen = _Screen([column for column in columns if column.count and column.low < column.high])
    children: dict[str, set[str]] = {}
    for child, parents in arcs.items():
        for parent in parents:
            children.setdefault(parent, set()).add(child)

    rules: dict[str, Rule] = {}
    for group in sorted(groups.values(), key=lambda g: (-g[0].count, min(c.name for c in g))):
        names = [column.name for column in group]
        shortlist = screen.parents(group[0], barred=_descendants(names, children))
        if fitting := _fitting_rules(group[0], shortlist):
            # Rare columns can share their rows by chance, so each makes its own choice.
            for name in names:
                rules[name] = min(fitting, key=partial(_preference, name))
                for clause in rules[name]:
                    children.setdefault(clause.parent.name, set()).add(name)
    return rules


def _descendants(names: Sequence[str], children: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(names)
    while pending:
        new = children.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


class _Shortlist(NamedTuple):
    """The columns that may explain a child alone or in a pair, and how many were considered."""

    alone: list[Evidence]
    paired: list[Evidence]
    tried: int


class _Screen:
    """Rule most parents out at once, from a few rows.

    A test fitted to some of the filled rows rejects no fewer rows than one fitted to all of them.
    So no parent of a true rule is lost, and which rows are probed cannot change the result.
    """

    def __init__(self, columns: Sequence[Evidence]) -> None:
        self.columns = columns
        self.values = np.array([column.values for column in columns])
        self.listable = np.array([column.listable for column in columns], dtype=bool)
        self.lows = np.array([column.low for column in columns])
        self.by_rows: dict[int, list[int]] = {}
        for i, column in enumerate(columns):
            self.by_rows.setdefault(column.rows, []).append(i)

    def parents(self, child: Evidence, barred: Collection[str]) -> _Shortlist:
        """Return the columns that may be in the child's rule."""
        own = child.rows
        wider = [i for rows, of in self.by_rows.items() if rows & own == own != rows for i in of]
        if barred:
            wider = [i for i in wider if self.columns[i].name not in barred]
        if not wider:
            return _Shortlist([], [], 0)
        index = np.array(wider)
        inside = self.values[np.ix_(index, _spread(child.filled, FILLED_PROBES))]
        outside = self.values[np.ix_(index, _spread(~child.filled, EMPTY_PROBES))]
        passes = (outside >= inside.min(axis=1)[:, None]) & (outside <= inside.max(axis=1)[:, None])
        listable = self.listable[index]
        lows = self.lows[index[listable], None]
        seen = np.bitwise_or.reduce(_value_bits(inside[listable] - lows), axis=1)
        passes[listable] &= (_value_bits(outside[listable] - lows) & seen[:, None]) != 0

        probes = passes.shape[1]
        passed = (passes.astype(np.uint64) << np.arange(probes, dtype=np.uint64)).sum(axis=1)
        keep = np.zeros(len(index), dtype=bool)
        # Of two clauses that reject all the empty rows between them, one rejects at least half.
        for i in np.flatnonzero(2 * passes.sum(axis=1) <= probes):
            partners = (passed & passed[i]) == 0
            keep |= partners
            keep[i] |= partners.any()
        alone, paired = ([self.columns[i] for i in index[mask]] for mask in (passed == 0, keep))
        return _Shortlist(alone, paired, len(wider))


def _spread(mask: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
    rows = np.flatnonzero(mask)
    return rows[:: -(-len(rows) // most)]


def _value_bits(offsets: NDArray[np.float64]) -> NDArray[np.uint64]:
    """Return one bit for each small offset, and no bit for a large or empty one."""
    small = offsets <= CODE_VALUES
    return small.astype(np.uint64) << np.where(small, offsets, 0).astype(np.uint64)


def _fitting_rules(child: Evidence, shortlist: _Shortlist) -> list[Rule]:
    def clauses(parents: Sequence[Evidence]) -> list[Clause]:
        return [clause for parent in parents for clause in covering_clauses(parent, child.filled)]

    single: list[Rule] = [
        (clause,)
        for clause in clauses(shortlist.alone)
        if clause.rows == child.rows and _beats_chance(clause, child, shortlist.tried)
    ]
    return single or list(_conjunctions(clauses(shortlist.paired), child, shortlist.tried))


def _preference(name: str, rule: Rule) -> tuple[object, ...]:
    """Order rules: the simplest, then the closest by name, then the one that most rows bear out."""
    return (
        sum(clause.complexity for clause in rule),
        -sum(_affinity(name, clause) for clause in rule),
        -sum(clause.parent.count for clause in rule),
        sum(clause.choices for clause in rule),
        [(clause.parent.name, clause.operator) for clause in rule],
    )


def _beats_chance(clause: Clause, child: Evidence, tried: int) -> bool:
    """Whether it is no fluke that the clause picks the child's rows out of its parent's."""
    # Measurements are many and seldom parents, so each must also stand out from the others.
    rivals = math.log2(tried) if clause.complexity > 2 else 0.0
    return log_choose(clause.parent.count, child.count) - clause.choices - rivals >= clause.margin


def _conjunctions(clauses: Sequence[Clause], child: Evidence, tried: int) -> Iterator[Rule]:
    """Yield the pairs that fit, where each clause beats chance among the rows the other leaves."""

    def earns_place(clause: Clause, other: Clause) -> bool:
        among = (other.rows & clause.parent.rows).bit_count()
        surprise = log_choose(among, child.count) - clause.choices - math.log2(tried)
        return surprise >= (0.0 if clause.margin == FREE else clause.margin)

    # The empty rows that one clause lets through, the other must reject, which bounds their counts.
    loose = sorted(
        (((c.rows ^ child.rows).bit_count(), c) for c in clauses if c.rows != child.rows),
        key=lambda item: item[0],
    )
    empty = len(child.values) - child.count
    for i, (extra, first) in enumerate(loose):
        for other_extra, second in loose[i + 1 :]:
            if extra + other_extra > empty:
                break
            if (
                first.rows & second.rows == child.rows
                and first.parent is not second.parent
                and earns_place(first, second)
                and earns_place(second, first)
            ):
                yield tuple(sorted((first, second), key=lambda clause: clause.parent.name))


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _affinity(name: str, clause: Clause) -> int:
    """Count the words that tie a name to a clause, as `svc:degree` is tied to `svc:kernel`."""
    words, parent = _words(name), clause.parent
    shared = 0
    for own, other in zip(words, _words(parent.name), strict=False):
        if own != other:
            break
        shared += 1
    if parent.levels and len(clause.operands) == 1:
        level = _words(str(parent.levels[int(clause.operands[0])]))
        shared += len(set(words[shared:]) & set(level))
    return shared
