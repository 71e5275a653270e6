"""Show a domain as a table, in text and in HTML."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphdist.domain.sets import LevelSet, interval_text, number_text
from graphdist.domain.variables import Integer, Real, Variable

if TYPE_CHECKING:
    from graphdist.domain.core import Domain

_HEADER = ("variable", "type", "role", "values", "included")
_WIDEST_PADDING = 48  # One long cell should not push every other row off the screen.


def as_text(domain: Domain) -> str:
    """Return an aligned table of the variables, with the domain's options below it."""
    rows = [[_printable(cell) for cell in row] for row in (_HEADER, *_rows(domain))]
    widths = [
        max(len(cell) for cell in column if len(cell) <= _WIDEST_PADDING)
        for column in zip(*rows, strict=True)
    ]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *map(_printable, _notes(domain))])


def as_html(domain: Domain) -> str:
    """Return the same table for a notebook."""
    from html import escape

    def line(tag: str, cells: tuple[str, ...]) -> str:
        inner = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(line("td", row) for row in _rows(domain))
    notes = "".join(f"<p>{escape(note)}</p>" for note in _notes(domain))
    table = f"<table><thead>{line('th', _HEADER)}</thead><tbody>{body}</tbody></table>"
    # These classes stop MathJax from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'


def _rows(domain: Domain) -> list[tuple[str, ...]]:
    roles = domain.roles
    return [
        (v.name, type(v).__name__, roles[v.name].value, _values(v), _inclusion(v))
        for v in domain.variables
    ]


def _values(variable: Variable) -> str:
    if isinstance(variable, Real | Integer):
        low, high = (
            bound if isinstance(bound, str) else number_text(bound)
            for bound in (variable.low, variable.high)
        )
        closed = variable.closed if isinstance(variable, Real) else "both"
        return (
            interval_text(low, high, isinstance(variable, Integer), closed) + " log" * variable.log
        )
    parts = [str(LevelSet(tuple(variable.levels)))]
    parts += [f"{level!r} if {rule}" for level, rule in (variable.allowed or {}).items()]
    if getattr(variable, "distances", None):
        parts.append("with distances")
    return "; ".join(parts)


def _inclusion(variable: Variable) -> str:
    if variable.when is None:
        return "optional" if variable.optional else "always"
    return variable.when + "; optional" * variable.optional


def _notes(domain: Domain) -> list[str]:
    notes = [f"forbidden: {formula}" for formula in domain.forbidden]
    if domain.imputed:
        notes.append("imputed=True: what stands in an excluded cell is ignored")
    if not domain.strict:
        notes.append("strict=False: bounds only set the scale, and any cell may be empty")
    return notes


def _printable(text: str) -> str:
    """Spell out line breaks and terminal escapes, which would act instead of showing."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
