"""Translate a forbidden expression of a PCS file, such as (a > b) && (c == on), into a formula.

SMAC compares the levels that spell numbers by value, and the words of an ordinal by their order.
"""

import ast
import math
import operator
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from graphdist.domain import DomainError, Variable
from graphdist.domain.formulas.parsing import MAX_FORMULA_LENGTH, reference
from graphdist.interop._literals import never

_SIGNS = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_MAX_PAIRS = 1_000_000
_EXPECTED = (
    "expected '{x=a, y=b}', or comparisons joined by && and ||, as in '{ (x > 2 * y) && z == a }'."
)


def expression_formula(text: str, variables: Mapping[str, Variable]) -> str:
    """Return the formula of the text between a forbidden clause's braces."""
    # The prefix keeps words such as None and lambda from being Python's.
    source = _NAME.sub(r"_\g<0>", text).replace("&&", " and ").replace("||", " or ")
    if len(source) > MAX_FORMULA_LENGTH:
        raise DomainError(f"it has more than {MAX_FORMULA_LENGTH:,} characters.")
    try:
        tree = ast.parse(source.replace("^", "**").strip(), mode="eval")
        return _test(tree.body, variables)
    except SyntaxError:
        raise DomainError(_EXPECTED) from None
    except (RecursionError, MemoryError):
        raise DomainError("it is nested too deeply.") from None


def _test(node: ast.expr, variables: Mapping[str, Variable]) -> str:
    match node:
        case ast.BoolOp(op, parts):
            joint = " and " if isinstance(op, ast.And) else " or "
            return joint.join(f"({_test(part, variables)})" for part in parts)
        case ast.Compare(left, [op], [right]) if type(op) in _SIGNS:
            words = _word(left), _word(right)
            if not all(_is_numeric(word, variables) for word in words if word is not None):
                return _compare_words(left, op, right, variables)
            leveled: dict[str, None] = {}
            a, b = (_arithmetic(side, variables, leveled) for side in (left, right))
            guards = [f"included({name})" for name in leveled]
            return " and ".join([*guards, f"{a} {_SIGNS[type(op)][0]} {b}"])
    raise DomainError(_EXPECTED)


def _word(node: ast.expr) -> str | None:
    return node.id[1:] if isinstance(node, ast.Name) else None


def _value(level: Any) -> float | str:
    """Return the number that a level spells, or else the level. All levels of a PCS are text."""
    try:
        number = float(level)
    except ValueError:
        return str(level)
    return number if math.isfinite(number) else str(level)


def _is_numeric(name: str, variables: Mapping[str, Variable]) -> bool:
    if name not in variables:
        return False
    return not any(isinstance(_value(level), str) for level in variables[name].levels)


def _arithmetic(node: ast.expr, variables: Mapping[str, Variable], leveled: dict[str, None]) -> str:
    """Return a number's formula, and note the variables whose levels it reads as numbers."""

    def inner(operand: ast.expr) -> str:
        return _arithmetic(operand, variables, leveled)

    match node:
        case ast.Constant(int() | float()):
            return ast.unparse(node)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return f"({'-' if isinstance(sign, ast.USub) else '+'}{inner(operand)})"
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return f"({inner(left)} {_ARITHMETIC[type(op)]} {inner(right)})"
        case ast.BinOp(left, ast.Mod(), right):
            # Java's remainder has the sign of the dividend, and Python's that of the divisor.
            a = inner(left)
            if "%" in a:  # The dividend is written twice, so nesting would double the text.
                raise DomainError("a remainder of a remainder has no counterpart in graphdist.")
            return f"(abs({a}) % abs({inner(right)}) * (-1 if {a} < 0 else 1))"
        case ast.Call(ast.Name("_abs"), [operand], []):
            return f"abs({inner(operand)})"
        case ast.Call(ast.Name("_sqrt"), [operand], []):
            return f"({inner(operand)} ** 0.5)"
        case ast.Call(ast.Name(function)):
            raise DomainError(f"the function {function[1:]!r} has no counterpart in graphdist.")
    word = _word(node)
    if word is None:
        raise DomainError(_EXPECTED)
    if not _is_numeric(word, variables):
        raise DomainError(f"{word!r} is no hyperparameter that holds numbers.")
    name = reference(word)
    levels = variables[word].levels
    if not levels:
        return name
    leveled[name] = None
    cases = "".join(f"{_value(level)} if {name} == {level!r} else " for level in levels[:-1])
    return f"({cases}{_value(levels[-1])})"


def _compare_words(
    left: ast.expr, op: ast.cmpop, right: ast.expr, variables: Mapping[str, Variable]
) -> str:
    """List the pairs of levels for which a comparison holds."""
    names = [word for word in (_word(left), _word(right)) if word in variables]
    subjects = [variables[name] for name in names if name is not None]
    if not subjects or any(subject.is_numeric for subject in subjects):
        sides = " and ".join(repr(_spelt(side)) for side in (left, right))
        raise DomainError(f"{sides} cannot be compared: one is a word that the other never is.")
    order = [_value(level) for level in subjects[0].levels]
    rank = {value: i for i, value in enumerate(order)}

    def cases(side: ast.expr) -> Mapping[str, float | str]:
        word = _spelt(side)
        if word in variables:
            levels = variables[word].levels
            return {f"{reference(word)} == {level!r}": _value(level) for level in levels}
        if _value(word) not in rank:
            raise DomainError(f"{word!r} is no hyperparameter, nor a value of {names[0]!r}.")
        return {"": _value(word)}

    sign, holds = _SIGNS[type(op)]
    a, b = cases(left), cases(right)
    if len(a) * len(b) > _MAX_PAIRS:
        raise DomainError(f"it spans over {_MAX_PAIRS:,} pairs of levels.")
    if sign not in ("==", "!="):
        if not subjects[0].is_ordered or not rank.keys() >= {*a.values(), *b.values()}:
            raise DomainError(f"it compares values of {names[0]!r} that have no order.")
        a = {test: rank[value] for test, value in a.items()}
        b = {test: rank[value] for test, value in b.items()}
    found = []
    for left_test, right_test in product(a, b):
        if holds(a[left_test], b[right_test]):
            # A side that is a word, and no hyperparameter, needs no test.
            found.append(" and ".join(test for test in (left_test, right_test) if test))
    return " or ".join(found) or never(reference(subjects[0].name))


def _spelt(node: ast.expr) -> str:
    return _word(node) or ast.unparse(node)
