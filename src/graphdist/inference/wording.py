"""Write a rule that the search found as a formula."""

from graphdist.domain.formulas import reference
from graphdist.inference.clauses import Clause, Evidence
from graphdist.inference.rules import Rule


def formula(rule: Rule) -> str:
    """Return the rule as a variable's `when`."""
    return " and ".join(map(_test, rule))


def _test(clause: Clause) -> str:
    parent, operator = clause.parent, clause.operator
    name = reference(parent.name)
    operands = [_literal(parent, operand) for operand in clause.operands]
    if operator == "between":
        return f"{name} >= {operands[0]} and {name} <= {operands[1]}"
    if len(operands) > 1:
        return f"{name} {operator} [{', '.join(operands)}]"
    is_flag = parent.kind == "integer" and (parent.low, parent.high) == (0, 1)
    symbol = "!=" if operator == "not in" else "==" if operator == "in" or is_flag else operator
    return f"{name} {symbol} {operands[0]}"


def _literal(parent: Evidence, value: float) -> str:
    if parent.levels:
        return repr(parent.levels[int(value)])
    return repr(int(value) if parent.kind == "integer" else value).removesuffix(".0")
