"""Explain the empty cells: by a rule, as excluded without one, or as unknown."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from graphdist.domain import Domain, Variable
from graphdist.domain.formulas import reference
from graphdist.inference.drafts import Draft
from graphdist.inference.evidence import Evidence, log_choose
from graphdist.inference.rules import Rule, find_rules, is_conditional
from graphdist.inference.wording import formula

# Bits by which a pattern of empty cells must beat chance to count as the table's structure.
STRUCTURE_MARGIN = 12.0
# Each column is compared with this many others, which keeps a wide table quick.
MOST_COMPARED = 50


def finish(drafts: Sequence[Draft], *, gaps_are_unknown: bool) -> list[Variable]:
    """Return the variables, each with what is known of its empty cells."""
    evidence: dict[str, Evidence] = {}
    rules: dict[str, Rule] = {}
    if any(draft.has_gaps for draft in drafts):
        values = np.empty((len(drafts), drafts[0].contents.length))
        columns = [draft.evidence(row) for draft, row in zip(drafts, values, strict=True)]
        evidence = {column.name: column for column in columns}
        wanted = {draft.name for draft in drafts if draft.needs_rule}
        rules = find_rules(columns, values, wanted, _arcs(drafts))
    unexplained = {
        draft.name: evidence[draft.name]
        for draft in drafts
        if draft.has_gaps and draft.needs_rule and draft.name not in rules
        if evidence[draft.name].has_gaps
    }
    structural = _structural(unexplained, evidence, rules) if gaps_are_unknown else set()

    variables = []
    for draft in drafts:
        arguments: dict[str, Any] = {}
        is_excluded = (
            not gaps_are_unknown
            or draft.gaps_are_excluded
            or draft.name in structural
            or draft.chooser in structural
            or draft.contents.says_excluded
        )
        if draft.declared is None and not is_excluded:
            arguments["unknown"] = draft.typical
        if draft.name in rules:
            arguments["when"] = formula(rules[draft.name])
            arguments["optional"] = rules[draft.name].has_gaps
        elif draft.name in unexplained:
            arguments["optional"] = True
        elif draft.chooser in unexplained and "unknown" in arguments:
            # Where it is unknown whether the cell is a number, the number is unknown too.
            arguments["when"] = f"{draft.when} or not included({reference(draft.chooser)})"
            arguments["optional"] = True
        elif draft.when:
            arguments["when"] = draft.when
        variables.append(draft.variable(**arguments))
    return variables


def _arcs(drafts: Sequence[Draft]) -> dict[str, Collection[str]]:
    """Return the parents that overrides and the parts of folds have before the search."""
    if not any(draft.declared or draft.when for draft in drafts):
        return {}
    variables = [
        draft.variable(when=draft.when) if draft.when else draft.variable() for draft in drafts
    ]
    domain = Domain(variables, strict=False)
    return {name: domain.parents(name) for name in domain.names}


def _structural(
    unexplained: Mapping[str, Evidence], evidence: Mapping[str, Evidence], rules: Mapping[str, Rule]
) -> set[str]:
    """Return the columns that plainly do not apply where they are empty, though no rule says so."""
    if not unexplained:
        return set()
    gappy = [column for column in evidence.values() if column.count and column.has_gaps]
    conditional = is_conditional(len(rules), len(rules) + len(unexplained))
    sharers = Counter(column.rows for column in gappy)
    fullest = sorted(gappy, key=lambda column: (-column.count, column.name))[:MOST_COMPARED]

    found = set()
    for name, column in unexplained.items():
        length = len(column.values)
        is_mostly_empty = 0 < column.count < length / 2
        is_block = sharers[column.rows] > 1 and log_choose(length, column.count) >= STRUCTURE_MARGIN
        is_branch = is_mostly_empty and (conditional or is_block)
        if is_branch or any(_are_alternatives(column, other) for other in fullest):
            found.add(name)
    return found


def _are_alternatives(first: Evidence, second: Evidence) -> bool:
    """Whether two columns are never filled together, where chance would often have them so."""
    length = len(first.values)
    expected_overlap = first.count * second.count / length
    if expected_overlap < 1 or first.rows & second.rows:
        return False
    surprise = log_choose(length, first.count) - log_choose(length - second.count, first.count)
    return surprise >= STRUCTURE_MARGIN
