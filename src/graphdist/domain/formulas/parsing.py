"""Parse a formula into a small tree, refusing all of Python that formulas do not have."""

import ast
import keyword
import math
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.levels import Level, is_level

MAX_FORMULA_LENGTH = 200_000
MAX_FORMULA_DEPTH = 50

_FUNCTIONS = ("min", "max", "sum", "abs", "included", "var")
_ARITHMETIC = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}


class Node(NamedTuple):
    """An operation, its operands, and whatever else it needs: a name, a literal or symbols."""

    op: str
    args: tuple["Node", ...] = ()
    data: Any = None


class Formula(NamedTuple):
    """A parsed formula, with the names that it mentions in order of appearance."""

    tree: Node
    names: tuple[str, ...]


def reference(name: str) -> str:
    """Return a variable's name as a formula writes it.

    Examples
    --------
    >>> reference("layers"), reference("clf:__choice__"), reference("lambda")
    ('layers', "var('clf:__choice__')", "var('lambda')")
    """
    # Python's parser normalises identifiers, and would read the micro sign as a Greek mu.
    bare = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    reserved = keyword.iskeyword(name) or name == "inf"
    return name if bare and not reserved else f"var({str(name)!r})"


def literal(level: Level) -> str:
    """Return a level as a formula writes it. A tuple is written as its text.

    Examples
    --------
    >>> print(literal("adam"), literal(3), literal((64, 32)))
    'adam' 3 '(64, 32)'
    """
    return repr(repr(level) if isinstance(level, tuple) else level)


@lru_cache(maxsize=4096)
def parse(text: str) -> Formula:
    """Return the tree of a formula, or raise `DomainError`."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise DomainError(f"it has {len(text)} characters, and the limit is {MAX_FORMULA_LENGTH}.")
    try:
        source = ast.parse(text.strip(), mode="eval").body
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", str(error))
        if "too many nested" in reason:
            raise _too_deep() from None
        raise DomainError(
            f"it is not a valid expression ({reason}). Equality is written ==, and a name that is "
            "no Python identifier is written var('the name')."
        ) from None
    parser = _Parser()
    return Formula(parser.convert(source, 0), tuple(parser.names))


def _too_deep() -> DomainError:
    return DomainError(
        f"it is nested too deeply; the limit is {MAX_FORMULA_DEPTH} levels. "
        "For a sum of thousands of terms, write sum(a, b, ...)."
    )


class _Parser:
    def __init__(self) -> None:
        self.names: dict[str, None] = {}
        self.in_chain = False

    def convert(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_FORMULA_DEPTH:
            raise _too_deep()
        depth += 1
        match node:
            case ast.Constant(value) if is_level(value):
                return Node("literal", data=value)
            case ast.Name("inf"):
                return Node("literal", data=math.inf)
            case ast.Name(name) | ast.Call(ast.Name("var"), [ast.Constant(str(name))], []):
                self.names[name] = None
                return Node("name", data=name)
            case ast.UnaryOp(ast.Not(), operand):
                return Node("not", (self.convert(operand, depth),))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                inner = self.convert(operand, depth)
                factor = -1 if isinstance(sign, ast.USub) else 1
                if inner.op == "literal" and isinstance(inner.data, int | float):
                    return Node("literal", data=factor * inner.data)
                return Node("arithmetic", (Node("literal", data=factor), inner), ("*",))
            case ast.BoolOp(op, values):
                return Node("and" if isinstance(op, ast.And) else "or", self.each(values, depth))
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
                return self.arithmetic(node, depth)
            case ast.IfExp():
                return self.choice(node, depth)
            case ast.Compare():
                return self.comparison(node, depth)
            case ast.Call(ast.Name(function), arguments, []):
                return self.call(function, arguments, depth)
            case ast.BinOp():
                raise DomainError("formulas have no bit operators; write and, or, or ** instead.")
            case ast.Call():
                raise DomainError(f"only {', '.join(_FUNCTIONS)} can be called, with no keywords.")
        raise DomainError(f"formulas do not have Python's {type(node).__name__} syntax here.")

    def each(self, nodes: list[ast.expr], depth: int) -> tuple[Node, ...]:
        return tuple(self.convert(node, depth) for node in nodes)

    def arithmetic(self, node: ast.expr, depth: int) -> Node:
        """Flatten a + b + c + ..., which Python nests, so that its length is not a depth."""
        operands, symbols = [], []
        while isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            operands.append(node.right)
            symbols.append(_ARITHMETIC[type(node.op)])
            node = node.left
        return Node("arithmetic", self.each([node, *operands[::-1]], depth), tuple(symbols[::-1]))

    def choice(self, node: ast.expr, depth: int) -> Node:
        """Flatten a chain of if and else into (test, value, test, value, ..., default)."""
        parts = []
        while isinstance(node, ast.IfExp):
            parts += [node.test, node.body]
            node = node.orelse
        return Node("if", self.each([*parts, node], depth))

    def comparison(self, node: ast.Compare, depth: int) -> Node:
        outer = self.in_chain
        if len(node.ops) > 1:
            if outer:  # Each middle operand is used twice, so nesting would double the work.
                raise DomainError("a chain such as a < b < c cannot stand inside another.")
            self.in_chain = True
        left = self.convert(node.left, depth)
        tests = []
        for op, operand in zip(node.ops, node.comparators, strict=True):
            symbol = _COMPARISONS.get(type(op))
            if symbol is None:
                raise DomainError("formulas have no 'is'; write == or included(name).")
            if symbol in ("in", "not in"):
                if operand is not node.comparators[-1]:
                    raise DomainError("a list can only end a comparison.")
                tests.append(Node(symbol, (left,), self.literals(operand, depth)))
            else:
                right = self.convert(operand, depth)
                tests.append(Node("compare", (left, right), symbol))
                left = right
        self.in_chain = outer
        return tests[0] if len(tests) == 1 else Node("and", tuple(tests))

    def literals(self, node: ast.expr, depth: int) -> tuple[Level, ...]:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            items = self.each(node.elts, depth)
            if all(item.op == "literal" for item in items):
                return tuple(item.data for item in items)
        raise DomainError("'in' needs a list of literals, such as ['a', 'b'] or [1, 2].")

    def call(self, function: str, arguments: list[ast.expr], depth: int) -> Node:
        if function not in _FUNCTIONS:
            raise DomainError(
                f"it calls {brief(function)}, but only {', '.join(_FUNCTIONS)} can be called."
                + suggestion(function, _FUNCTIONS)
            )
        if function == "var":
            raise DomainError("var takes one name in quotes.")
        many = function in ("min", "max", "sum")
        if many and len(arguments) == 1 and isinstance(arguments[0], ast.List | ast.Tuple):
            arguments = arguments[0].elts
        operands = self.each(arguments, depth)
        if not operands or (len(operands) > 1 and not many):
            count = "at least one" if many else "one"
            raise DomainError(f"{function} takes {count} argument.")
        if function == "included" and operands[0].op != "name":
            raise DomainError("included takes a variable, as in included(x) or included(var('x')).")
        return Node(function, operands)
