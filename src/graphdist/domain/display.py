"""Show a domain's variables as a table, in text and in HTML."""

import re
from collections.abc import Sequence

from graphdist.domain.graph import RoleGraph
from graphdist.domain.sets import number_text
from graphdist.domain.variables import Variable

_HEADER = ("variable", "type", "role", "values", "included")
_WIDEST_PADDING = 48  # One long cell should not push every other row off the screen.
_LONG_DECIMALS = re.compile(r"(\.0*\d{4})\d{6,}")


def as_text(graph: RoleGraph, notes: Sequence[str]) -> str:
    """Return an aligned table of the variables, with some notes below it."""
    rows = [[_printable(cell) for cell in row] for row in (_HEADER, *_rows(graph))]
    widths = [
        max(len(cell) for cell in column if len(cell) <= _WIDEST_PADDING)
        for column in zip(*rows, strict=True)
    ]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *map(_printable, notes)])


def as_html(graph: RoleGraph, notes: Sequence[str]) -> str:
    """Return the same table for a notebook."""
    from html import escape

    def line(tag: str, cells: tuple[str, ...]) -> str:
        inner = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(line("td", row) for row in _rows(graph))
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    table = f"<table><thead>{line('th', _HEADER)}</thead><tbody>{body}</tbody></table>"
    # These classes stop MathJax from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{paragraphs}</div>'


def _rows(graph: RoleGraph) -> list[tuple[str, ...]]:
    roles = graph.roles()
    return [
        (v.name, type(v).__name__, roles[v.name].value, _values(v), _inclusion(v))
        for v in graph.variables
    ]


def _values(variable: Variable) -> str:
    """Cut the 17 digits of an inferred bound, which would push the rules off the screen."""
    text = variable.describe()
    return _LONG_DECIMALS.sub(r"\1...", text) if variable.is_numeric else text


def _inclusion(variable: Variable) -> str:
    if not variable.optional:
        return variable.when or "always"
    if variable.unknown is None:
        return "optional" if variable.when is None else f"{variable.when}; optional"
    gaps = f"{variable.when or 'always'}; may be unknown"
    if variable.typical is None:
        return gaps
    typical = number_text(variable.typical) if variable.is_numeric else repr(variable.unknown)
    return f"{gaps}, near {typical}"


def _printable(text: str) -> str:
    """Spell out line breaks and terminal escapes, which would act instead of showing."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
