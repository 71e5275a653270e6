"""Draw a number for each variable: its term in one distance, or its weight."""

import math
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from graphdist._runtime.arguments import as_count
from graphdist._runtime.drawing import BLUE, GREY, ORANGE, PLAIN, axes, short
from graphdist._runtime.wording import counted
from graphdist.distance import terms_of
from graphdist.domain import EXC
from graphdist.plots._inputs import cell_text, distance_of, is_unknown
from graphdist.plots._legends import ROLE_COLORS, color_key

_BOTH, _ONE, _UNKNOWN = "included in both points", "excluded from one", "unknown in one"


class _Bar(NamedTuple):
    name: str
    length: float
    note: str
    kind: str


def explain(distance: Any, x: Any, y: Any, *, max_bars: int = 25, ax: Axes | None = None) -> Axes:
    """Draw what makes up the distance between two points: each column's term and two values.

    Parameters
    ----------
    distance : Distance or fitted model
    x, y : dict or one-row table
    max_bars : int
        The largest terms are drawn, and never those that are 0. An infinite one is hatched.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)]))
    >>> ax = explain(distance, {"a": 0, "b": 0}, {"a": 0.3, "b": 0.4}, ax=Figure().subplots())
    >>> ax.get_title()
    'Distance 0.5 (p = 2)'
    """
    distance = distance_of(distance)
    domain = distance.domain
    x, y = distance.encode(x), distance.encode(y)
    terms = distance.explain(x, y)
    first, second = domain.extend(x), domain.extend(y)
    bars = []
    for name, term in terms.items():
        if term > 0:
            cells = first[name], second[name]
            note = " → ".join(cell_text(cell, 20) for cell in cells)
            bars.append(_Bar(name, term, note, _kind(cells)))
    ax = _draw(ax, bars, max_bars, {_BOTH: BLUE, _ONE: ORANGE, _UNKNOWN: GREY}, "term")
    ax.set_title(f"Distance {distance(x, y):.4g} (p = {distance.p:g})")
    return ax


def _kind(cells: tuple[Any, Any]) -> str:
    if EXC in cells:
        return _ONE
    return _UNKNOWN if any(map(is_unknown, cells)) else _BOTH


def weights(distance: Any, *, max_bars: int = 40, ax: Axes | None = None) -> Axes:
    """Draw each variable's weight, coloured by role, with its theta where it can be excluded.

    Parameters
    ----------
    distance : Distance or fitted model
        Of a model, the distance that it has learned: its ``metric_``.
    max_bars : int
        The largest weights are drawn.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import graphdist as gd
    >>> domain = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)])
    >>> ax = weights(gd.Distance(domain, weights={"b": 3}), ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'a']
    """
    distance = distance_of(distance)
    roles = distance.domain.roles
    excludable = {term.axis.name for term in terms_of(distance) if term.axis.group is not None}
    for variable in distance.domain:
        if variable.unknown is not None and variable.when is None:  # Empty is not excluded.
            excludable.discard(variable.name)
    bars = []
    for name, weight in distance.weights.items():
        theta = f"  (θ = {distance.theta[name]:.3g})" if name in excludable else ""
        bars.append(_Bar(name, weight, f"{weight:.3g}{theta}", roles[name]))
    unit = "weight" if distance.normalize else "weight, per unit of the variable"
    return _draw(ax, bars, max_bars, ROLE_COLORS, unit)


def _draw(
    ax: Axes | None, bars: list[_Bar], max_bars: int, colors: dict[Any, str], unit: str
) -> Axes:
    max_bars = as_count(max_bars, "max_bars")
    left_out = len(bars) - max_bars
    bars = sorted(bars, key=lambda bar: -bar.length)[:max_bars]
    names = [short(bar.name) for bar in bars]
    width = 5.5 + 0.07 * max(map(len, names), default=0)
    height = min(1.4 + 0.23 * max(len(bars), 2), 40)
    ax = axes(ax, width, height)

    longest = max((bar.length for bar in bars if bar.length < math.inf), default=0) or 1.0
    lengths = [min(bar.length, 1.15 * longest) for bar in bars]  # Only infinite ones are cut.
    drawn = ax.barh(range(len(bars)), lengths, 0.72, color=[colors[bar.kind] for bar in bars])
    for row, (bar, length, patch) in enumerate(zip(bars, lengths, drawn, strict=True)):
        note = bar.note
        if bar.length == math.inf:
            patch.set(hatch="///", edgecolor="white")
            note = f"infinite: {note}"
        place: dict[str, Any] = {"xytext": (4, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(note, (length, row), fontsize="small", **place, **PLAIN)
    ax.set_yticks(range(len(bars)), names, fontsize="small", **PLAIN)
    ax.set(xlim=(0, 1.3 * longest), ylim=(max(len(bars), 1) - 0.4, -0.6))
    if left_out > 0:
        unit += f" ({counted(left_out, 'more variable')} not shown)"
    ax.set_xlabel(unit)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    if kinds := {bar.kind for bar in bars}:
        color_key(ax, {kind: color for kind, color in colors.items() if kind in kinds})
    return ax
