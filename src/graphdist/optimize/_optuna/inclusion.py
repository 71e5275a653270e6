"""Guess the condition under which an objective asks for a parameter.

`infer_domain` wants proof for a rule, since a table is all that it will ever see. Here a guess is
better than none: it is made from the first trial on, and the next trial that it gets wrong mends
it. Sets of runs are integers with one bit a run.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Mask
from graphdist.inference.clauses import Clause, Form, covering_clauses
from graphdist.inference.evidence import Evidence, bitset, log_choose, mask_of
from graphdist.inference.rules import Rule
from graphdist.inference.wording import formula

_MOST_CLAUSES = 4
_MOST_ALTERNATIVES = 8
_SEEDS_TRIED = 4
# Bits by which a rule of several clauses may be longer than a plain list of its runs.
_CREDIT = 8.0
# A parameter that so many runs in a row have, and none before, may be new in the objective's code.
_LEAST_STREAK = 3

_Term = tuple[Clause, ...]


class Condition(NamedTuple):
    """A formula that holds in every run that has the parameter, or None for always."""

    when: str | None
    #: Whether it also fails in every run that lacks the parameter.
    is_exact: bool


def find_condition(asked: Mask, skipped: Mask, parents: Sequence[Evidence]) -> Condition:
    """Return the simplest condition on the parents, which are in the order of asking."""
    wanted, unwanted = bitset(asked), bitset(skipped)
    if not unwanted:
        return Condition(None, is_exact=True)
    is_new = asked.sum() >= _LEAST_STREAK and not skipped[asked.argmax() :].any()
    if is_new:  # A search that closes in on a number would seem to have found a threshold.
        parents = [parent for parent in parents if parent.is_switch]
    finder = _Finder(parents, unwanted, len(asked))

    terms = finder.alternatives(wanted)
    if terms and _is_believable(terms, wanted, unwanted, len(parents)):
        return Condition(" or ".join(formula(Rule(term)) for term in terms), is_exact=True)
    plain = [clause for clause in finder.clauses(wanted) if clause.form is not Form.MEASURED]
    loose = _strongest(plain, unwanted)
    return Condition(formula(Rule((loose,))) if loose else None, is_exact=False)


def _is_believable(terms: Sequence[_Term], wanted: int, unwanted: int, parents: int) -> bool:
    clauses = [clause for term in terms for clause in term]
    length = sum(clause.choices + math.log2(parents) for clause in clauses[1:])
    return length <= log_choose((wanted | unwanted).bit_count(), wanted.bit_count()) + _CREDIT


class _Finder:
    """Finds tests that none of the `unwanted` runs pass."""

    def __init__(self, parents: Sequence[Evidence], unwanted: int, length: int) -> None:
        # Ties go to the first, and code mostly branches on what it asked last.
        self._parents = parents[::-1]
        self._unwanted = unwanted
        self._length = length

    def alternatives(self, wanted: int) -> list[_Term]:
        """Return terms of which each wanted run passes one, or none if a few do not suffice."""
        terms: list[_Term] = []
        while wanted:
            term = self._term(wanted) or self._partial_term(wanted)
            if not term or len(terms) == _MOST_ALTERNATIVES:
                return []
            terms.append(term)
            wanted &= ~_passed(term)
        return terms

    def clauses(self, wanted: int) -> list[Clause]:
        """Return the tightest tests that all the wanted runs pass."""
        mask = mask_of(wanted, self._length)
        parents = [parent for parent in self._parents if not wanted & ~parent.rows]
        return [clause for parent in parents for clause in covering_clauses(parent, mask, 0)]

    def _term(self, wanted: int) -> _Term:
        clauses = self.clauses(wanted)
        plain = [clause for clause in clauses if clause.form is not Form.MEASURED]
        # Among few runs, a threshold on some number always fits.
        return self._joined(plain, 2) or self._joined(clauses, _MOST_CLAUSES)

    def _joined(self, clauses: Sequence[Clause], most: int) -> _Term:
        term: list[Clause] = []
        left = self._unwanted
        while left:
            clause = _strongest(clauses, left)
            if clause is None or len(term) == most:
                return ()
            term.append(clause)
            left &= clause.rows
        return tuple(term)

    def _partial_term(self, wanted: int) -> _Term:
        """Return the term that passes the most wanted runs, of those that grow from a good seed."""

        def purity(rows: int) -> float:
            return math.log((rows & wanted).bit_count() / (rows & either).bit_count())

        def gain(rows: int) -> float:
            return (rows & wanted).bit_count() * (purity(rows) - purity(either))

        either = wanted | self._unwanted
        seeds = [rows for rows in self._seeds() if rows & wanted and wanted & ~rows]
        best = sorted(seeds, key=gain, reverse=True)[:_SEEDS_TRIED]
        terms = filter(None, (self._term(rows & wanted) for rows in best))
        return max(terms, key=lambda term: (_passed(term) & wanted).bit_count(), default=())

    def _seeds(self) -> Iterator[int]:
        """Yield the runs with one level, and those with a number beyond all the unwanted ones."""
        unwanted = mask_of(self._unwanted, self._length)
        for parent in self._parents:
            values = parent.values
            if parent.is_switch:
                yield from (bitset(values == level) for level in np.unique(values[parent.filled]))
            if parent.kind != "categorical":
                yield bitset(values > np.fmax.reduce(values[unwanted]))
                yield bitset(values < np.fmin.reduce(values[unwanted]))


def _strongest(clauses: Sequence[Clause], unwanted: int) -> Clause | None:
    """Return the simplest of the clauses that reject the most unwanted runs, if any rejects one."""

    def weakness(clause: Clause) -> tuple[int, int]:
        return (clause.rows & unwanted).bit_count(), clause.complexity

    useful = (clause for clause in clauses if unwanted & ~clause.rows)
    return min(useful, key=weakness, default=None)


def _passed(term: _Term) -> int:
    rows = term[0].rows
    for clause in term[1:]:
        rows &= clause.rows
    return rows
