"""Find the rule that says in which rows a column is filled.

Columns filled in the same rows share one search. A parent is filled in strictly more rows than its
child, so the rules found never form a cycle. For each parent only the tightest test of each form
can fit, which leaves a few bitsets to compare. A rule that fits is believed only if a column
emptied at random would seldom be fitted as well.

A rule may have slips of two kinds: a *stray* is a filled cell that it excludes, and a *gap* is an
empty cell that it includes.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.inference.clauses import Clause, Form, covering_clauses
from graphdist.inference.evidence import FEW_ROWS, Evidence, bitset, log_choose, mask_of
from graphdist.inference.names import shared_start, words_of
from graphdist.inference.screen import (
    UNWANTED_PROBES,
    WANTED_PROBES,
    Screen,
    have_partners,
    probes,
    rejected_shares,
)

# Bits by which a clause must beat chance.
MARGINS = {Form.PLAIN: 0.0, Form.ALL_BUT_ONE: 2.0, Form.LIST: 2.0, Form.MEASURED: 8.0}
SLIP_MARGIN = 12.0
# Of the rows that a rule includes, the share that may be gaps.
MOST_GAPS = 0.25
# The better clause of a pair rejects half of the empty rows. The rest is room for the probes' luck.
LEAST_REJECTED = 0.3
# How many of the most promising parents are fitted with slips.
MOST_FITTED = 10
# How many of the best single clauses are tried as one half of a pair.
PAIRS_STARTED = 3

Clauses = tuple[Clause, ...]


class Rule(NamedTuple):
    """One or two clauses, the word that joins them, and whether the rule leaves gaps."""

    clauses: Clauses
    joint: Literal["and", "or"] = "and"
    has_gaps: bool = False


def find_rules(
    columns: Sequence[Evidence],
    values: Floats,
    wanted: Collection[str],
    arcs: Mapping[str, Collection[str]],
) -> dict[str, Rule]:
    """Return the rule of each `wanted` column that has one.

    `values` holds the columns' values as its rows. `arcs` holds the parents that variables already
    have, with which no rule may close a cycle.
    """
    groups: dict[int, list[Evidence]] = {}
    for column in columns:
        if column.name in wanted and column.count and column.has_gaps:
            groups.setdefault(column.rows, []).append(column)
    if not groups:
        return {}
    children: dict[str, set[str]] = {}
    for child, parents in arcs.items():
        for parent in parents:
            children.setdefault(parent, set()).add(child)

    search = _Search(Screen(columns, values, len(groups)))
    rules: dict[str, Rule] = {}
    searched = 0
    for group in sorted(groups.values(), key=_fullest_first):
        names = [column.name for column in group]
        search.conditional = is_conditional(len(rules), searched)
        searched += len(names)
        fitting = search.rules(group[0], names, barred=_descendants(names, children))
        if not fitting:
            continue
        # Rare columns can share their rows by chance, so each makes its own choice.
        for name in names:
            rules[name] = min(fitting, key=partial(_preference, name))
            for clause in rules[name].clauses:
                children.setdefault(clause.parent.name, set()).add(name)
    return rules


def is_conditional(with_rules: int, with_gaps: int) -> bool:
    """Whether so many of a table's columns with empty cells have rules that all are likely to."""
    return with_rules >= 3 and with_rules >= with_gaps * 2 / 3


def _fullest_first(group: Sequence[Evidence]) -> tuple[int, str]:
    return -group[0].count, min(column.name for column in group)


def _descendants(names: Sequence[str], children: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(names)
    while pending:
        new = children.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


class _Target:
    """The rows that a rule should pass, and how far it may miss them."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.rows = bitset(mask)
        self.count = self.rows.bit_count()
        self.others = len(mask) - self.count
        self.inside = probes(mask, WANTED_PROBES)
        self.outside = probes(~mask, UNWANTED_PROBES)
        # Two in a hundred and a few more, but never many beside either side of the rule.
        self.strays = min(3 + self.count // 50, self.count // 10, self.others // 10)

    @property
    def probed_strays(self) -> int:
        """The most strays that the probes are likely to meet."""
        expected = self.strays * len(self.inside) / self.count
        return min(self.strays, math.ceil(1.5 * expected) + 3)

    def slips(self, passed: int) -> int:
        return (passed ^ self.rows).bit_count()

    def tolerates(self, passed: int) -> bool:
        """Whether a rule that passes these rows has few enough slips."""
        hits = (passed & self.rows).bit_count()
        strays = self.count - hits
        gaps = passed.bit_count() - hits
        return strays <= self.strays and gaps <= min(MOST_GAPS * (hits + gaps), self.others / 2)

    def unexplained(self, passed: int) -> float:
        """Return the bits that it takes to name the rows, given those that a rule passes."""
        size = passed.bit_count()
        hits = (passed & self.rows).bit_count()
        return log_choose(size, hits) + log_choose(len(self.mask) - size, self.count - hits)


class _Search:
    """The search for rules in one table."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.columns = screen.columns
        self._positions = {column.name: at for at, column in enumerate(self.columns)}
        #: Whether the rules found so far make it likely that a rare column has one too.
        self.conditional = False

    def rules(self, child: Evidence, names: Sequence[str], barred: Collection[str]) -> list[Rule]:
        """Return the rules that fit the child best, if any can be believed."""
        target = _Target(child.filled)
        parents = self.screen.wider(child, target.inside, target.strays, target.probed_strays)
        if barred:
            parents = parents[~np.isin(parents, [self._positions[name] for name in barred])]
        if not len(parents):
            return []
        passes = self.screen.passes(parents, target.inside, target.outside, trim=0)
        singles = [
            Rule((clause,))
            for clause in self._clauses(parents[~passes.any(axis=1)], target, strays=0)
            if clause.rows == target.rows and self._believed(clause, target, names, len(parents))
        ]
        # No other rule can beat chance if the rows themselves are so quickly named.
        if singles or log_choose(len(target.mask), target.count) < 2:
            return singles
        pairs = [Rule(pair) for pair in self._exact_pairs(target, parents, passes)]
        return pairs or self._disjunctions(child, parents) or self._with_slips(target, parents)

    def _clauses(self, parents: Indices, target: _Target, strays: int) -> Iterator[Clause]:
        for at in parents.tolist():
            yield from covering_clauses(self.columns[at], target.mask, strays)

    def _exact_pairs(self, target: _Target, parents: Indices, passes: Mask) -> Iterator[Clauses]:
        """Yield the believable pairs of clauses that pass exactly the target's rows."""
        clauses = self._clauses(parents[have_partners(passes)], target, strays=0)
        loose = [(target.slips(clause.rows), clause) for clause in clauses]
        loose.sort(key=itemgetter(0))
        for position, (extra, first) in enumerate(loose):
            for other_extra, second in loose[position + 1 :]:
                # The rows that one clause lets through, the other must reject.
                if extra + other_extra > target.others:
                    break
                fits = first.rows & second.rows == target.rows and first.parent is not second.parent
                if fits and _beat_chance((first, second), target, len(parents)):
                    yield first, second

    def _disjunctions(self, child: Evidence, parents: Indices) -> list[Rule]:
        """Return the rules with `or`: the opposites of the pairs that give the empty rows."""
        # Only in a column without empty cells does a row that fails a test pass its opposite.
        whole = self.screen.counts[parents] == len(child.values)
        parents = parents[whole & self.screen.listable[parents]]
        if len(parents) < 2:
            return []
        target = _Target(~child.filled)
        passes = self.screen.passes(
            parents, target.inside[:UNWANTED_PROBES], target.outside, trim=0
        )
        return [Rule(pair, "or") for pair in self._exact_pairs(target, parents, passes)]

    def _with_slips(self, target: _Target, parents: Indices) -> list[Rule]:
        """Return the believable clauses, and pairs of clauses, that have the fewest slips."""

        def cost(clause: Clause) -> tuple[float, int, str]:
            bits = target.unexplained(clause.rows) + clause.choices
            return bits, clause.complexity, clause.parent.name

        if log_choose(len(target.mask), target.count) < SLIP_MARGIN:
            return []
        promising = self._rejecting(target.outside, LEAST_REJECTED, target, parents)
        # Chance gives many clauses a few bits, and none of those is worth a partner.
        luck = math.log2(len(parents)) + SLIP_MARGIN / 2
        firsts = [
            clause for clause in promising if _gain(clause, clause.parent.rows, target) > luck
        ]
        firsts.sort(key=cost)
        candidates: list[Clauses] = [(first,) for first in firsts]
        partners: dict[int, list[Clause]] = {}
        for first in firsts:
            let_through = first.rows & ~target.rows
            if let_through and first.rows not in partners and len(partners) < PAIRS_STARTED:
                outside = probes(mask_of(let_through, len(target.mask)), UNWANTED_PROBES)
                partners[first.rows] = self._rejecting(outside, 0.5, target, parents)
            for second in partners.get(first.rows, ()):
                if second.parent is not first.parent:
                    candidates.append((first, second))

        by_slips: dict[int, list[Rule]] = {}
        for clauses in candidates:
            passed = _passed(clauses)
            if target.tolerates(passed) and _beat_chance(clauses, target, len(parents)):
                rule = Rule(clauses, has_gaps=bool(passed & ~target.rows))
                by_slips.setdefault(target.slips(passed), []).append(rule)
        return by_slips[min(by_slips)] if by_slips else []

    def _rejecting(
        self, rows: Indices, share: float, target: _Target, parents: Indices
    ) -> list[Clause]:
        """Return the clauses, strays allowed, of the parents that may reject enough of `rows`."""
        passes = self.screen.passes(parents, target.inside, rows, target.probed_strays)
        shares = rejected_shares(passes)
        best = np.argsort(-shares, kind="stable")[:MOST_FITTED]
        return list(self._clauses(parents[best[shares[best] >= share]], target, target.strays))

    def _believed(self, clause: Clause, target: _Target, names: Sequence[str], tried: int) -> bool:
        """Whether it is no fluke that one clause passes exactly the target's rows."""
        length = len(target.mask)
        if clause.form is Form.PLAIN and self._trusted(clause, target, names):
            return True
        if _beat_chance((clause,), target, tried):
            return True
        if clause.form not in (Form.PLAIN, Form.ALL_BUT_ONE) or clause.parent.nearly_unique:
            return False
        # The simple tests can be counted. Chance must fit one less often than it hits a given row.
        rivals = self._simple_test_sizes[target.count]
        return math.log2(rivals * length) < log_choose(length, target.count) - 1e-9

    def _trusted(self, clause: Clause, target: _Target, names: Sequence[str]) -> bool:
        """Whether a plain test that fits needs no proof."""
        if len(target.mask) <= FEW_ROWS:
            return True
        if self.conditional and target.count < target.others and not clause.parent.nearly_unique:
            return True
        return any(_names_the_level(name, clause) for name in names)

    @cached_property
    def _simple_test_sizes(self) -> Counter[int]:
        """How many of the table's plain and all-but-one tests pass each number of rows."""
        counter: Counter[int] = Counter()
        for column in self.columns:
            if not column.count or not column.is_switch:
                continue
            sizes = column.sizes[column.sizes > 0].tolist()
            if column.kind != "categorical":
                # The first and the last threshold pass one level, or all but one.
                sizes += np.cumsum(sizes)[1:-2].tolist()
            counter.update(sizes)
            if len(sizes) > 2:
                counter.update(column.count - size for size in sizes)
        return counter


def _passed(clauses: Clauses) -> int:
    return clauses[0].rows & clauses[-1].rows


def _gain(clause: Clause, among: int, target: _Target) -> float:
    """Return the bits that a clause saves among some rows, less those that it takes to state."""
    saved = target.unexplained(among) - target.unexplained(among & clause.rows)
    return saved - clause.choices


def _beat_chance(clauses: Clauses, target: _Target, tried: int) -> bool:
    """Whether each clause earns its place among the rows that the other one leaves."""
    is_exact = _passed(clauses) == target.rows
    for clause in clauses:
        if clause.parent.nearly_unique:
            return False
        among = clause.parent.rows
        for other in clauses:
            if other is not clause:
                among &= other.rows
        # The more rows there are, the less excuse for a rule that rests on one or two of them.
        margin = max(MARGINS[clause.form], math.log2(among.bit_count()))
        if not is_exact:
            margin = max(margin, SLIP_MARGIN)
        if _gain(clause, among, target) - math.log2(tried) < margin:
            return False
    return True


def _preference(name: str, rule: Rule) -> tuple[object, ...]:
    """Order rules: the simplest, then the closest by name, then the one that most rows bear out."""
    clauses = rule.clauses
    return (
        sum(clause.complexity for clause in clauses),
        -sum(_affinity(name, clause) for clause in clauses),
        -sum(clause.parent.count for clause in clauses),
        sum(clause.choices for clause in clauses),
        sorted((clause.parent.name, clause.operator, clause.operands) for clause in clauses),
    )


def _level_words(clause: Clause) -> set[str]:
    if clause.parent.levels and len(clause.operands) == 1:
        return set(words_of(str(clause.parent.levels[int(clause.operands[0])])))
    return set()


def _names_the_level(name: str, clause: Clause) -> bool:
    """Whether the name spells out the clause's level, as `svm_cost` does for `model == 'svm'`."""
    level = _level_words(clause)
    return any(len(word) > 2 for word in level) and level <= set(words_of(name))


def _affinity(name: str, clause: Clause) -> int:
    """Count the words that tie a name to a clause's parent and to its level."""
    shared = shared_start(name, clause.parent.name)
    return shared + len(_level_words(clause).intersection(words_of(name)[shared:]))
