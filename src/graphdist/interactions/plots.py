"""Draw the search over the lattice, and the interactions between the two trees."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphdist._runtime.drawing import PLAIN, axes, short
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import counted
from graphdist.interactions.classifier import OddsInteraction
from graphdist.interactions.estimator import InteractionModel
from graphdist.interactions.hierarchy import Hierarchy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INCHES = 7.5, 6
MAX_LABELS = 32
TREE_SHARE = 0.18  # of the heat map's side


def _height_labels(tree: Hierarchy, separator: str) -> list[str]:
    return [
        f"{rank or height}{separator}({count})"
        for height, (rank, count) in enumerate(zip(tree.ranks, tree.n_groups, strict=True))
    ]


def plot_lattice(model: InteractionModel, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the lattice of models, with the order of the visits and the criterion at each.

    Parameters
    ----------
    model : InteractionRegressor or InteractionClassifier
        A fitted model.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from graphdist.interactions import InteractionRegressor, simulate
    >>> data = simulate(100, 0.25, heights=(2, 1), random_state=0)
    >>> model = InteractionRegressor(data.tree_g, data.tree_m).fit(data.X, data.y)
    >>> plot_lattice(model, ax=Figure().subplots()).get_title()
    'Heights (2, 1) selected; 25 of 25 models fitted'
    """
    check_is_fitted(model)
    ax = axes(ax, *INCHES)
    lattice, path = model.lattice_, list(model.visits_)
    n_g, n_m = lattice.shape
    box = ax.get_window_extent()
    points = 72 / ax.figure.dpi
    diameter = min(26, 0.6 * points * min(0.8 * box.width / n_m, box.height / n_g))
    ax.vlines(range(n_m), 0, n_g - 1, colors="0.88", zorder=0)
    ax.hlines(range(n_g), 0, n_m - 1, colors="0.88", zorder=0)

    for (k0, m0), (k1, m1) in pairwise(path):
        near = max(abs(k1 - k0), abs(m1 - m0)) == 1
        style = {"arrowstyle": "-|>", "shrinkA": diameter / 2, "shrinkB": diameter / 2}
        style |= {"color": "0.25"} if near else {"color": "0.65", "linestyle": ":"}
        ax.annotate("", (m1, k1), (m0, k0), arrowprops=style, zorder=1)

    k, m = np.nonzero(np.isnan(model.criterion_))  # The models that were never fitted.
    ax.scatter(m, k, s=diameter**2 / 4, c="white", edgecolors="0.7", zorder=2)
    k, m = np.array(path).T
    excess = model.criterion_[k, m] - np.nanmin(model.criterion_)
    top = max(excess.max(), 1)
    nodes = ax.scatter(m, k, diameter**2, excess, cmap="viridis_r", vmin=0, vmax=top, zorder=2)
    for number, ((row, column), value) in enumerate(zip(path, excess, strict=True), 1):
        ink = "white" if value > top / 2 else "black"
        ax.text(column, row, str(number), ha="center", va="center", color=ink, size=0.42 * diameter)

    outcome = "No interaction"
    if model.heights_ is not None:
        outcome = f"Heights {model.heights_}"
        row, column = model.heights_
        ax.scatter(column, row, (1.35 * diameter) ** 2, "none", edgecolors="crimson", linewidths=2)
    ax.figure.colorbar(nodes, ax=ax, label=f"{model.criterion.upper()} above the least")
    ax.set_xticks(range(n_m), _height_labels(model.tree_m_, "\n"), **PLAIN)
    ax.set_yticks(range(n_g), _height_labels(model.tree_g_, " "), **PLAIN)
    ax.set(xlim=(-0.5, n_m - 0.5), ylim=(n_g - 0.5, -0.5))
    ax.set(xlabel="Height in M (groups)", ylabel="Height in G (groups)")
    ax.set_title(f"{outcome} selected; {len(path)} of {len(lattice)} models fitted")
    return ax


def _branches(tree: Hierarchy, height: int, room: float) -> tuple[list[float], list[float]]:
    """Return a line, broken by NaN, along the groups and away from them, from a height up."""
    along: list[float] = []
    away: list[float] = []
    places = np.arange(tree.n_groups[height], dtype=np.float64)
    step = room / (height + 0.5)
    for level in range(height, 0, -1):
        parents = np.empty(len(places), dtype=np.intp)
        parents[tree.codes[level]] = tree.codes[level - 1]
        above = np.bincount(parents, places) / np.bincount(parents)
        low = -0.5 - (height - level) * step
        for place, parent in zip(places, parents, strict=True):
            along += [place, place, above[parent], np.nan]
            away += [low, low - step, low - step, np.nan]
        places = above
    return [*along, places[0], places[0]], [*away, -0.5 - height * step, -0.5 - room]


def _ticks(names: Sequence[str], selected: Sequence[int]) -> tuple[list[int], list[str]]:
    """Label every group if they fit; else the selected ones, strongest first, that have room."""
    places = list(range(len(names)))
    if len(names) > MAX_LABELS:
        places = []
        for place in selected:
            if all(abs(place - other) >= len(names) / (1.5 * MAX_LABELS) for other in places):
                places.append(place)
    return places, [short(names[place], 30) for place in places]


def plot_interactions(model: InteractionModel, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the coefficients as a heat map between the two trees, cut at the selected heights.

    Parameters
    ----------
    model : InteractionRegressor or InteractionClassifier
        A fitted model. If it selected nothing, the map is blank and says so.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from graphdist.interactions import InteractionRegressor, simulate
    >>> data = simulate(100, 0.25, heights=(2, 1), random_state=0)
    >>> model = InteractionRegressor(data.tree_g, data.tree_m).fit(data.X, data.y)
    >>> plot_interactions(model, ax=Figure().subplots()).get_title()
    '2 interactions at heights (2, 1)'
    """
    check_is_fitted(model)
    with needs_extra("plots"):
        from matplotlib.collections import PolyCollection
    ax = axes(ax, *INCHES)
    tree_g, tree_m, found = model.tree_g_, model.tree_m_, model.interactions_
    k, m = model.heights_ or (min(tree_g.depth, 3), min(tree_m.depth, 3))
    names_g, names_m = list(tree_g.groups(k)), list(tree_m.groups(m))
    n_g, n_m = len(names_g), len(names_m)
    rows = [names_g.index(pair.group_g) for pair in found]
    columns = [names_m.index(pair.group_m) for pair in found]
    if found:
        # One group among thousands would be thinner than a pixel.
        half = np.maximum(0.5, np.array([n_m, n_g]) / 200)
        corners = half * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        squares = [corners + centre for centre in zip(columns, rows, strict=True)]
        cells = PolyCollection(squares, cmap="RdBu_r", edgecolors="0.4", linewidths=0.4, zorder=3)
        cells.set_array([pair.coef for pair in found])
        cells.set_clim(-abs(found[0].coef), abs(found[0].coef))
        ax.add_collection(cells)
        label = "Coefficient"
        if isinstance(found[0], OddsInteraction):
            label = f"Log odds of {short(found[0].odds_of)}"
        ax.figure.colorbar(cells, ax=ax, shrink=0.7).set_label(label, **PLAIN)
        ax.set_title(f"{counted(len(found), 'interaction')} at heights {(k, m)}")
    else:
        ax.set_title("No interaction selected")
    ax.fill_between([-0.5, n_m - 0.5], -0.5, n_g - 0.5, color="0.96", zorder=0)
    along, away = _branches(tree_g, k, TREE_SHARE * n_m)
    ax.plot(away, along, color="0.3", linewidth=0.8)
    along, away = _branches(tree_m, m, TREE_SHARE * n_g)
    ax.plot(along, away, color="0.3", linewidth=0.8)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.set_xticks(*_ticks(names_m, columns), rotation=90, size="small", **PLAIN)
    ax.set_yticks(*_ticks(names_g, rows), size="small", **PLAIN)
    ax.set(xlabel="Groups of M", ylabel="Groups of G", frame_on=False)
    ax.set_xlim(-0.5 - TREE_SHARE * n_m, 1.005 * n_m - 0.5)
    ax.set_ylim(1.005 * n_g - 0.5, -0.5 - TREE_SHARE * n_g)
    return ax
