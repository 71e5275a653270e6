"""Write a rule that the search found as a formula."""

from graphdist.domain.formulas import literal, reference
from graphdist.inference.clauses import Clause
from graphdist.inference.evidence import Evidence
from graphdist.inference.rules import Rule

_OPPOSITES = {"in": "not in", "not in": "in", ">=": "<", "<=": ">"}
_FOR_ONE_VALUE = {"in": "==", "not in": "!="}


def formula(rule: Rule) -> str:
    """Return the rule as a variable's `when`."""
    clauses = sorted(rule.clauses, key=lambda clause: clause.parent.name)
    # The clauses of a rule with "or" were fitted to the rows that it excludes.
    tests = [_test(clause, opposite=rule.joint == "or") for clause in clauses]
    return f" {rule.joint} ".join(tests)


def _test(clause: Clause, *, opposite: bool) -> str:
    parent = clause.parent
    name = reference(parent.name)
    operands = [_literal(parent, operand) for operand in clause.operands]
    if clause.operator == "between" and opposite:
        return f"{name} < {operands[0]} or {name} > {operands[1]}"
    if clause.operator == "between":
        return f"{name} >= {operands[0]} and {name} <= {operands[1]}"

    operator: str = clause.operator
    is_flag = parent.kind == "integer" and (parent.low, parent.high) == (0, 1)
    if is_flag or (parent.kind == "categorical" and len(parent.levels) == 2):
        value = 1 - clause.operands[0] if opposite else clause.operands[0]
        return f"{name} == {_literal(parent, value)}"
    if opposite:
        operator = _OPPOSITES[operator]
    if len(operands) > 1:
        return f"{name} {operator} [{', '.join(operands)}]"
    return f"{name} {_FOR_ONE_VALUE.get(operator, operator)} {operands[0]}"


def _literal(parent: Evidence, value: float) -> str:
    if parent.levels:
        return literal(parent.levels[int(value)])
    if parent.kind == "integer":
        return repr(int(value))
    return repr(value).removesuffix(".0")
