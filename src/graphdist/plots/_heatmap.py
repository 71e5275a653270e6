"""Draw a distance matrix, with its rows in order of subproblem."""

import math
from itertools import compress, pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from graphdist._runtime.arrays import Indices, Mask
from graphdist._runtime.drawing import GREY, PLAIN, axes, short
from graphdist._runtime.wording import counted
from graphdist.domain import Points
from graphdist.plots._inputs import cell_text, distance_of, rows_shown, sample_rows

_LABELLED_SHARE = 0.04  # A block with fewer of the rows has no room for a label.
_LINE_SHARE = 0.03
_LONGEST_LINE = 44


def heatmap(distance: Any, X: Any, *, max_rows: int = 1000, ax: Axes | None = None) -> Axes:
    """Draw the distances between the rows of a table, a block for each subproblem.

    Within a block, similar rows are next to each other. Infinite distances are grey. Where
    subproblems are too many to label, the labels go to the larger branches that hold them.

    Parameters
    ----------
    distance : Distance or fitted model
    X : table
    max_rows : int
        A larger table is shown by a random sample, as the title then says.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import graphdist as gd
    >>> runs = gd.datasets.load_mlp_runs()
    >>> heatmap(gd.Distance(runs.domain), runs.table, ax=Figure().subplots()).get_title()
    '600 rows in 5 subproblems'
    """
    distance = distance_of(distance)
    everything = distance.encode(X)
    points = everything[sample_rows(len(everything), max_rows)]
    matrix = distance.cdist(points)
    infinite = np.isinf(matrix)
    largest = matrix.max(where=~infinite, initial=0) or 1.0
    order, changes = _arrange(points, np.minimum(matrix / largest, 2))

    ax = axes(ax, 7.2, 5)
    colors = colormaps["magma"].with_extremes(bad=GREY)
    # A fixed aspect would make the layout engines cut the labels off.
    image = ax.imshow(matrix[np.ix_(order, order)], colors, vmin=0, vmax=largest, aspect="auto")
    label = "distance (grey: infinite)" if infinite.any() else "distance"
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=label)

    blocks = _blocks(changes)
    for edge in {edge for block in blocks for edge in block} - {0, len(points)}:
        ax.axhline(edge - 0.5, color="white", linewidth=0.8)
        ax.axvline(edge - 0.5, color="white", linewidth=0.8)
    middles = [(a + b - 1) / 2 for a, b in blocks]
    names = _describe(points, [order[a:b] for a, b in blocks])
    letters = [chr(ord("A") + at) for at in range(len(blocks))]
    labels = [f"{letter}: {name}" for name, letter in zip(names, letters, strict=True)]
    ax.set_xticks(middles, letters, fontsize="small")
    ax.set_yticks(middles, labels, fontsize="small", **PLAIN)
    ax.tick_params(length=0)
    shown = rows_shown(len(points), len(everything))
    subproblems = 1 + int(changes[-1].sum())
    ax.set_title(f"{shown} in {counted(subproblems, 'subproblem')}")
    return ax


def _arrange(points: Points, matrix: NDArray[Any]) -> tuple[Indices, Mask]:
    """Return an order of the rows, and where each of ever finer groupings of them changes."""
    if len(points) == 1:
        return np.zeros(1, np.intp), np.zeros((1, 0), bool)
    tree = linkage(squareform(matrix, checks=False), "average")
    place = np.argsort(leaves_list(tree))
    # Sorting first by the patterns that most variables share keeps a branch's subproblems together.
    patterns, shared = np.unique(~points.excluded.T, axis=0, return_counts=True)
    keys = patterns[np.lexsort((patterns.sum(axis=1), shared))]
    order = np.lexsort((place, *keys))
    # lexsort's last key is its first. A grouping changes wherever a coarser one does.
    key_changes = np.diff(keys[::-1, order], axis=1)
    return order, np.logical_or.accumulate(key_changes)


def _blocks(changes: Mask) -> list[tuple[int, int]]:
    """Return the large blocks of the finest grouping in which they hold most of the rows."""
    count = changes.shape[1] + 1
    for grouping in changes[::-1]:
        bounds = [0, *(np.flatnonzero(grouping) + 1).tolist(), count]
        blocks = [(a, b) for a, b in pairwise(bounds) if b - a >= _LABELLED_SHARE * count]
        if sum(b - a for a, b in blocks) >= 0.8 * count:
            break
    return blocks


def _describe(points: Points, blocks: list[Indices]) -> list[str]:
    """Name each block by the values that decide it, or else by its size."""
    domain, excluded = points.domain, points.excluded
    varying = np.flatnonzero(excluded.any(axis=0) & ~excluded.all(axis=0))
    deciding = {parent for at in varying for parent in domain.parents(domain.names[at])}
    names = []
    for rows in blocks:
        constant = np.ptp(points.coordinates[rows], axis=0) == 0  # NaN is not.
        facts = [
            short(f"{name}={_value_text(points[rows[:1]], name)}", _LONGEST_LINE)
            for name in compress(domain.names, constant)
            if name in deciding
        ]
        kinds = len(np.unique(excluded[rows], axis=0))
        size = counted(int(np.sum(~excluded[rows[0]])), "variable")
        if kinds > 1:
            size = counted(kinds, "subproblem")
            facts.append(size)
        line = ", ".join(facts)
        has_room_for_lines = len(facts) * _LINE_SHARE * len(points) <= len(rows)
        if facts and len(line) <= _LONGEST_LINE:
            names.append(line)
        elif facts and has_room_for_lines:
            names.append("\n".join(facts))
        else:
            names.append(size)
    return names


def _value_text(point: Points, name: str) -> str:
    """Return one variable's value, also if it is only a part of a column."""
    cells = point.domain.extend(point)
    if name in cells:
        return cell_text(cells[name])
    variable = point.domain[name]
    coordinate = float(point.coordinates[0, point.domain.names.index(name)])
    if not variable.is_numeric and coordinate >= len(variable.levels):
        return "other"
    return cell_text(math.exp(coordinate) if variable.log else variable.cell(coordinate, {}))
