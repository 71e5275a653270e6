"""Draw a table as a map, coloured by a target."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from graphdist._runtime.arrays import Floats
from graphdist._runtime.drawing import BLUE, GREY, PLAIN, axes, short
from graphdist._tables.cells import is_empty
from graphdist._tables.columns import Column, LabelColumn, NumberColumn
from graphdist._tables.frames import read_columns
from graphdist._tables.sources import read_column
from graphdist.plots._inputs import distance_of, rows_shown, sample_rows
from graphdist.plots._legends import legend
from graphdist.plots._scaling import embed

_CLASS_COLORS = [colormaps["tab10"](at) for at in range(10) if at != 7]  # The eighth is grey.


def map2d(
    distance: Any,
    X: Any,
    target: Any = None,
    *,
    label: str | None = None,
    max_rows: int = 10_000,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row as a dot, placed so that the map keeps their distances as well as it can.

    Parameters
    ----------
    distance : Distance or fitted model
        An infinite distance is drawn as twice the largest finite one, as the title then says.
    X : table
    target : array or str, optional
        A value per row, or the name of a column of X. Numbers get a colour scale; text and
        booleans get a legend. A missing or infinite value is a grey cross.
    label : str, optional
        What to call the target. The default is its name, if it has one.
    max_rows : int
        A larger table is shown by a random sample, as the title then says.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import graphdist as gd
    >>> runs = gd.datasets.load_mlp_runs()
    >>> ax = map2d(gd.Distance(runs.domain), runs.table, "optimizer", ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['adam', 'sgd']
    """
    distance = distance_of(distance)
    points = distance.encode(X)
    rows = sample_rows(len(points), max_rows)
    column = None if target is None else _read_target(X, target)
    name = target if isinstance(target, str) else getattr(target, "name", None)
    if column is not None and len(column) != len(points):
        raise ValueError(f"target has {len(column)} values, but X has {len(points)} rows.")
    label = short((name or "") if label is None else label)
    places, capped = embed(distance, points[rows])

    ax = axes(ax, 6.4, 4.8)
    size = float(np.clip(12_000 / len(rows), 3, 40))
    entries: list[tuple[str, Artist]] = []
    known = np.ones(len(rows), bool)
    if column is None:
        ax.scatter(places[:, 0], places[:, 1], s=size, color=BLUE, linewidths=0)
    elif isinstance(column, NumberColumn):
        values = column.values[rows]
        known = np.isfinite(values)
        dots = ax.scatter(places[known, 0], places[known, 1], s=size, c=values[known], linewidths=0)
        bar = ax.figure.colorbar(dots, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
        bar.set_label(label, **PLAIN)
        label = ""
    else:
        known = column.codes[rows] >= 0
        entries = _draw_classes(ax, places, LabelColumn(column.codes[rows], column.labels), size)
    if not known.all():
        ax.scatter(
            places[~known, 0], places[~known, 1], s=size, c=GREY, marker="x", lw=0.7, zorder=0.9
        )
        crosses = Line2D([], [], color=GREY, marker="x", linestyle="")
        entries.append(
            ("no finite value" if isinstance(column, NumberColumn) else "no value", crosses)
        )
    if entries:
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        under = {"loc": "upper right", "bbox_to_anchor": (1.1, -0.06)}
        where = under if isinstance(column, NumberColumn) else beside
        legend(ax, entries, title=label, **where)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
    title = rows_shown(len(rows), len(points))
    if capped:
        title += ", infinite distances shortened"
    ax.set_title(title)
    return ax


def _read_target(X: Any, target: Any) -> Column:
    """Return numbers as a `NumberColumn`, and classes as a `LabelColumn`."""
    column = read_columns(X, [target])[target] if isinstance(target, str) else read_column(target)
    if isinstance(column, NumberColumn):
        return column.factorize() if column.kind == "boolean" else column
    numbers = [np.nan if is_empty(label) else label for label in column.labels]
    if all(type(number) in (int, float) for number in numbers):
        return NumberColumn(np.array([*numbers, np.nan], np.float64)[column.codes], "real")
    return column


def _draw_classes(
    ax: Axes, places: Floats, column: LabelColumn, size: float
) -> list[tuple[str, Artist]]:
    """Draw the commonest classes in colour and the others in grey, and return the legend."""
    known = column.codes >= 0
    codes, counts = np.unique(column.codes[known], return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")[: len(_CLASS_COLORS)]]
    named = sorted((short(column.labels[code], 30), code) for code in common)
    palette = np.repeat(to_rgba_array(GREY), len(column.labels), axis=0)
    key: list[tuple[str, Any]] = []
    for (name, code), color in zip(named, _CLASS_COLORS, strict=False):
        palette[code] = color
        key.append((name, color))
    if len(common) < len(codes):
        key.append((f"{len(codes) - len(common):,} more", GREY))
    # One scatter for all, or the last class would cover the others.
    ax.scatter(
        places[known, 0], places[known, 1], s=size, c=palette[column.codes[known]], linewidths=0
    )
    return [(name, Line2D([], [], color=color, marker="o", linestyle="")) for name, color in key]
