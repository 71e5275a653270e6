"""Draw a number for each variable: its importance to a model, or its weight in a distance."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from graphdist._runtime.arguments import as_number
from graphdist._runtime.drawing import BLUE, short
from graphdist._runtime.wording import brief, counted
from graphdist.distance import terms_of
from graphdist.plots._bars import Bar, Piece, draw_bars, draw_shares, largest
from graphdist.plots._inputs import distance_of
from graphdist.plots._legends import ROLE_COLORS


def importances(model: Any, X: Any = None, *, max_bars: int = 25, ax: Axes | None = None) -> Axes:
    """Draw each variable's share of the variation in a model's predictions.

    Parameters
    ----------
    model : fitted model, or dict
        What `graphdist.models.importances` takes, or the shares that it has returned.
    X : table
        With a model: rows that show how the variables are spread, such as the training rows.
    max_bars : int
        The largest shares get a bar each, and the others one together.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = importances({"depth": 0.25, "rate": 0.75}, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['rate: 75%', 'depth: 25%']
    """
    if isinstance(model, Mapping) != (X is None):
        raise TypeError("Pass a fitted model and a table X, or the result of models.importances.")
    if X is None:
        shares = {name: _as_share(share, name) for name, share in model.items()}
    else:
        from graphdist import models

        shares = models.importances(model, X)
    # A kind without a name stays out of the key.
    bars = [Bar(short(name), [Piece(share, "")]) for name, share in shares.items()]
    return draw_shares(ax, bars, max_bars, {"": BLUE}, "share of the variance of the predictions")


def _as_share(value: object, name: object) -> float:
    share = as_number(value, f"The share of {brief(name)}")
    if not 0 <= share <= 1 and not math.isclose(share, 1):
        raise ValueError(f"The share of {brief(name)} is {share:g}, but it must be from 0 to 1.")
    return share


def weights(distance: Any, *, max_bars: int = 40, ax: Axes | None = None) -> Axes:
    """Draw each variable's weight, coloured by role, with its theta where it can be excluded.

    A weight is a unit of length. For what matters to a model, draw its `importances`.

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
        bars.append(Bar(short(name), [Piece(weight, roles[name])], f"{weight:.3g}{theta}"))
    bars, others = largest(bars, max_bars)
    unit = "weight" if distance.normalize else "weight, per unit of the variable"
    if others:
        unit += f" ({counted(len(others), 'more variable')} not shown)"
    return draw_bars(ax, bars, ROLE_COLORS, unit)
