"""Draw the shares of one distance, each under the variable that decided it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from graphdist._runtime.drawing import BLUE, GREY, ORANGE, short
from graphdist.distance import Distance, engine_of
from graphdist.domain import EXC, Domain, Points
from graphdist.domain.core import open_for
from graphdist.domain.deciders import deciders
from graphdist.plots._bars import Bar, Piece, draw_shares
from graphdist.plots._inputs import cell_text, distance_of, is_unknown

_BOTH, _ONE, _UNKNOWN = "included in both points", "excluded from one", "unknown in one"
_COLORS = {_BOTH: BLUE, _ONE: ORANGE, _UNKNOWN: GREY}
_SHARES_OF = {1: "the distance", 2: "the squared distance", math.inf: "the largest term"}
_NAMED_FOLLOWERS = 2
_OFF = ("0", "0.0", "false", "no", "none", "off")


class _Geometry(NamedTuple):
    """Two points, each variable's term between them, and a title with the whole."""

    x: Points
    y: Points
    p: float
    terms: Mapping[str, float]
    title: str


def explain(distance: Any, x: Any, y: Any, *, max_bars: int = 25, ax: Axes | None = None) -> Axes:
    """Draw what makes up the distance between two points, as shares that sum to 100%.

    A variable that only one point includes counts for the variable that decided so.

    Parameters
    ----------
    distance : Distance, Covariance or fitted model
        A Gaussian process is explained in its own geometry, with its bends and arcs.
    x, y : dict or one-row table
    max_bars : int
        The largest shares get a bar each, and the others one together.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import graphdist as gd
    >>> domain = gd.Domain([
    ...     gd.Integer("fan", 0, 1), gd.Real("bypass", 2, 12, when="fan == 1"), gd.Real("x", 0, 1)
    ... ])
    >>> first, second = {"fan": 1, "bypass": 5, "x": 0}, {"fan": 0, "x": 0.5}
    >>> ax = explain(gd.Distance(domain), first, second, ax=Figure().subplots())
    >>> ax.get_title(), [label.get_text() for label in ax.get_yticklabels()]
    ('Distance 1.5 (p = 2)', ['no fan: 89%', 'x: 11%'])
    """
    geometry = _geometry(distance, x, y)
    domain = geometry.x.domain
    first, second = domain.extend(geometry.x), domain.extend(geometry.y)
    cells = {column: (first[column], second[column]) for column in domain.columns}
    bars = []
    for decider, pieces in _pieces(geometry, cells).items():
        followers = [column for column in pieces if column != decider]
        note = _note(cells[decider], followers)
        if any(piece.is_infinite for piece in pieces.values()):
            note = f"infinite: {note}"
        bars.append(Bar(_label(decider, followers, cells), list(pieces.values()), note))
    whole = _SHARES_OF.get(geometry.p, f"the distance to the power {geometry.p:g}")
    ax = draw_shares(ax, bars, max_bars, _COLORS, f"share of {whole}")
    ax.set_title(geometry.title)
    return ax


def _geometry(source: Any, x: Any, y: Any) -> _Geometry:
    covariance = getattr(source, "covariance_", source)
    # Known by its looks, since plots do not need the extra that models do.
    if hasattr(covariance, "bends"):
        distance: Distance = covariance.metric
        x, y = _point(source, distance, x), _point(source, distance, y)
        terms = covariance.terms(x, y)
        length = sum(term**distance.p for term in terms.values()) ** (1 / distance.p)
        correlation = covariance(x, y).item()
        title = f"Distance {length:.4g} in length scales, correlation {correlation:.3g}"
    else:
        distance = distance_of(source)
        x, y = _point(source, distance, x), _point(source, distance, y)
        title = f"Distance {distance(x, y):.4g} (p = {distance.p:g})"
        lengths = engine_of(distance).terms(x.coordinates, y.coordinates)
        terms = dict(zip(distance.domain.names, lengths.tolist(), strict=True))
    return _Geometry(x, y, distance.p, terms, title)


def _point(source: Any, distance: Distance, row: Any) -> Points:
    """Read a row. For a model, one without names has the columns of the training table."""
    if hasattr(source, "_features") and not isinstance(row, Points):
        row = open_for(distance.domain, row, source._features)
    return distance.encode(row)


def _shares(terms: Mapping[str, float], p: float) -> dict[str, float]:
    """Return each positive term's share of the sum of their p-th powers."""
    largest = max(terms.values())
    # Divided by the largest, no power overflows. Infinite terms share the whole equally.
    powers = {
        name: 1.0 if term == largest else (term / largest) ** p
        for name, term in terms.items()
        if term > 0
    }
    total = math.fsum(powers.values())
    return {name: power / total for name, power in powers.items()}


def _pieces(geometry: _Geometry, cells: Mapping[str, Any]) -> dict[str, dict[str, Piece]]:
    """Return the columns' shares by deciding column: its own first, and then the largest."""
    domain: Domain = geometry.x.domain
    column_of = {name: column for column in domain.columns for name in domain.variables_of(column)}
    decider_of = deciders(geometry.x, geometry.y)
    shares = _shares(geometry.terms, geometry.p)
    groups: dict[str, dict[str, Piece]] = {}
    for name in sorted(shares, key=lambda name: (decider_of[name] != name, -shares[name])):
        column = column_of[name]
        group = groups.setdefault(column_of[decider_of[name]], {})
        so_far = group.get(column, Piece(0.0, _kind(cells[column])))
        is_infinite = so_far.is_infinite or geometry.terms[name] == math.inf
        group[column] = Piece(so_far.length + shares[name], so_far.kind, is_infinite)
    return groups


def _kind(cells: tuple[Any, Any]) -> str:
    if EXC in cells:
        return _ONE
    return _UNKNOWN if any(map(is_unknown, cells)) else _BOTH


def _label(decider: str, followers: list[str], cells: Mapping[str, Any]) -> str:
    """Return "no fan" or "with fan" for a switch that is off in one point, or else the name."""
    for side, word in enumerate(("with", "no")):
        all_excluded = all(cells[column][side] is EXC for column in followers)
        if followers and all_excluded and _is_off(cells[decider][side]):
            return f"{word} {short(decider)}"
    return short(decider)


def _is_off(cell: object) -> bool:
    return cell is EXC or str(cell).casefold() in _OFF


def _note(cells: tuple[Any, Any], followers: list[str]) -> str:
    change = " → ".join(cell_text(cell, 20) for cell in cells)
    if not followers:
        return change
    named = ", ".join(short(column, 20) for column in followers[:_NAMED_FOLLOWERS])
    more = len(followers) - _NAMED_FOLLOWERS
    return f"{change}\ndecides {named}" + (f" and {more:,} more" if more > 0 else "")
