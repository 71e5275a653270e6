"""Draw a table as a map, coloured by a target or by clusters."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D

from graphdist._runtime.arrays import Floats
from graphdist._runtime.drawing import BLUE, GREY, PLAIN, axes, short
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.columns import Column, LabelColumn, NumberColumn
from graphdist._tables.frames import open_table, read_one_column
from graphdist._tables.levels import level_key
from graphdist.domain import Domain
from graphdist.plots._inputs import distance_of, rows_shown, sample_rows
from graphdist.plots._legends import legend
from graphdist.plots._scaling import embed

_CLASS_COLORS = [colormaps["tab10"](at) for at in range(10) if at != 7]  # The eighth is grey.
_MOST_MEDOIDS = 100  # More would hide the rows.


def map2d(
    distance: Any,
    X: Any,
    target: Any = None,
    *,
    clusters: Any = None,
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
        A value per row, or the name of a column of X. Numbers and times get a colour scale;
        words, categories and booleans get a legend. A missing or infinite value is a grey cross.
    clusters : array, str or fitted clustering, optional
        In place of a target: each row's cluster, the column that has it, or an estimator that was
        fitted to X. Noise, the label -1, is a grey cross. Medoids get a ring and their label.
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
    column, name = _colouring(distance.domain, X, len(points), target, clusters)
    label = short((name if label is None else label) or "")
    medoids = getattr(clusters, "medoid_indices_", rows[:0])[:_MOST_MEDOIDS]
    places, capped = embed(distance, points[np.concatenate([rows, medoids])])
    places, medoid_places = np.split(places, [len(rows)])

    ax = axes(ax, 6.4, 4.8)
    size = float(np.clip(12_000 / len(rows), 3, 40))
    if column is None:
        ax.scatter(places[:, 0], places[:, 1], s=size, color=BLUE, linewidths=0)
    elif isinstance(column, NumberColumn):
        _draw_numbers(ax, places, column.take(rows), size, label)
    else:
        if_empty = "no value" if clusters is None else "noise"
        _draw_classes(ax, places, column.take(rows), size, label, if_empty)
    if len(medoids):
        _draw_medoids(ax, medoid_places)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
    title = rows_shown(len(rows), len(points))
    if capped:
        title += ", infinite distances shortened"
    ax.set_title(title)
    return ax


def _colouring(
    domain: Domain, X: Any, count: int, target: Any, clusters: Any
) -> tuple[Column | None, Any]:
    """Return numbers as a `NumberColumn` or classes as a `LabelColumn`, and their name."""
    if target is not None and clusters is not None:
        raise TypeError("A map is coloured by a target or by clusters, not by both.")
    what, values = ("target", target) if clusters is None else ("clusters", clusters)
    if values is None:
        return None, None
    if hasattr(values, "fit_predict"):
        if not hasattr(values, "labels_"):
            raise ValueError(f"This {type(values).__name__} is not fitted yet.")
        values = values.labels_
    column = _read_values(domain, X, values, what)
    if len(column) != count:
        raise ValueError(f"{what} has {len(column)} values, but X has {count} rows.")
    name = values if isinstance(values, str) else getattr(values, "name", None)
    if clusters is not None:
        return _without_noise(column.factorize()), name or "cluster"
    if isinstance(column, NumberColumn):
        return column.factorize() if column.kind == "boolean" else column, name
    return _as_numbers(column) or column, name


def _read_values(domain: Domain, X: Any, values: Any, what: str) -> Column:
    if not isinstance(values, str):
        return read_one_column(values, what)
    table = open_table(X, domain.columns)
    if values not in table:
        hint = suggestion(values, table.names)
        raise InvalidPointError(f"X has no column {brief(values)}.{hint}", column=values)
    return table.read([values])[values]


def _without_noise(column: LabelColumn) -> LabelColumn:
    """Return the labels with an empty cell for each -1."""
    return column.take(np.where(column.numbers() == -1, -1, np.arange(len(column))))


def _as_numbers(column: LabelColumn) -> NumberColumn | None:
    """Return labels as numbers, if each is a number of its own or empty, as a file's would be."""
    if column.categorical or bool in map(type, column.labels):
        return None
    quantities = column.quantities()
    for label, number in zip(column.labels, quantities.numbers, strict=True):
        if np.isinf(number) and not isinstance(label, float):
            return None
    finite = quantities.numbers[np.isfinite(quantities.numbers)]
    if len(np.unique(finite)) < len(finite):  # The versions 3.1 and 3.10 are two classes.
        return None
    units = {column.unit, *quantities.units.values()}
    if "datetime" in units:
        return NumberColumn(column.numbers(), "datetime")
    return NumberColumn(column.numbers(), "timedelta" if "timedelta" in units else "real")


def _draw_numbers(ax: Axes, places: Floats, column: NumberColumn, size: float, label: str) -> None:
    known = np.isfinite(column.values)
    values = column.values[known]
    if column.unit == "datetime":
        moments = (values * 1e6).astype("datetime64[us]")
        values = date2num(moments)  # type: ignore[no-untyped-call]
    dots = ax.scatter(places[known, 0], places[known, 1], s=size, c=values, linewidths=0)
    bar = ax.figure.colorbar(dots, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    if column.unit == "datetime":
        bar.locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        bar.formatter = ConciseDateFormatter(bar.locator)  # type: ignore[no-untyped-call]
    elif column.unit == "timedelta":
        label = f"{label} (seconds)".strip()
    bar.set_label(label, **PLAIN)
    if not known.all():
        crosses = _draw_crosses(ax, places[~known], size)
        legend(ax, [("no finite value", crosses)], loc="upper right", bbox_to_anchor=(1.1, -0.06))


def _draw_classes(
    ax: Axes, places: Floats, column: LabelColumn, size: float, label: str, if_empty: str
) -> None:
    """Draw the commonest classes in colour, and the others in grey."""
    known = ~column.empty()
    codes, counts = np.unique(column.codes[known], return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")[: len(_CLASS_COLORS)]]
    palette = np.repeat(to_rgba_array(GREY), len(column.labels), axis=0)
    entries = []
    for code, color in zip(_in_legend_order(column, common), _CLASS_COLORS, strict=False):
        palette[code] = color
        entries.append((short(column.labels[code], 30), _marker("o", color)))
    if len(common) < len(codes):
        entries.append((f"{len(codes) - len(common):,} more", _marker("o", GREY)))
    # One scatter for all, or the last class would cover the others.
    colors = palette[column.codes[known]]
    ax.scatter(places[known, 0], places[known, 1], s=size, c=colors, linewidths=0)
    if not known.all():
        entries.append((if_empty, _draw_crosses(ax, places[~known], size)))
    legend(ax, entries, title=label, loc="upper left", bbox_to_anchor=(1, 1))


def _in_legend_order(column: LabelColumn, codes: Iterable[int]) -> list[int]:
    """Return classes in their source's order, or else numbers by value and others by text."""
    labels = column.labels
    if column.order is not None:
        ranks = {level_key(level): rank for rank, level in enumerate(column.order)}
        return sorted(codes, key=lambda code: ranks[level_key(labels[code])])
    if all(isinstance(label, int | float) for label in labels):
        return sorted(codes, key=lambda code: labels[code])
    return sorted(codes, key=lambda code: str(labels[code]))


def _draw_crosses(ax: Axes, places: Floats, size: float) -> Artist:
    """Draw the rows that have no value, and return their mark for a legend."""
    ax.scatter(places[:, 0], places[:, 1], s=size, c=GREY, marker="x", lw=0.7, zorder=0.9)
    return _marker("x", GREY)


def _draw_medoids(ax: Axes, places: Floats) -> None:
    ax.scatter(places[:, 0], places[:, 1], s=170, c="white", edgecolors="black", linewidths=1)
    for number, (x, y) in enumerate(places):
        ax.text(x, y, str(number), fontsize=8, ha="center", va="center_baseline")


def _marker(shape: str, color: Any) -> Artist:
    return Line2D([], [], color=color, marker=shape, linestyle="")
