"""Draw the role graph."""

from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from graphdist._runtime.arguments import as_count
from graphdist._runtime.drawing import GREY, PLAIN, axes
from graphdist.domain import Domain
from graphdist.plots._layers import Box, lay_out
from graphdist.plots._legends import ROLE_COLORS, color_key

# The unit of length is the font size, so boxes fit their text at any size of the axes.
_PITCH = 2.1  # from one row to the next
_HEIGHT = 1.6  # of a box
_PADDING = 0.7  # on each side of a label
_GAP = 4.0  # between layers
_ARROW = 0.55  # the length of an arrow's head
_FONT_POINTS = 10
_LARGEST_INCHES = 20


class _ScaledText(Text):
    """Text that is one data unit high, whatever layout or zoom does to the axes."""

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
        size = abs(right - left) / np.asarray(renderer.points_to_pixels(1.0))
        self.get_fontproperties().set_size(max(size, 1))  # set_fontsize would ask for a redraw.
        super().draw(renderer)


def role_graph(
    domain: Domain, *, root: str | None = None, max_boxes: int = 60, ax: Axes | None = None
) -> Axes:
    """Draw the variables in layers, coloured by role, with an arrow from each parent.

    Parameters
    ----------
    domain : Domain
    root : str, optional
        Draw only this variable and its descendants.
    max_boxes : int
        A larger graph keeps its largest branches, and counts the rest in boxes like "+ 12 more".
    ax : matplotlib.axes.Axes, optional
        By default, a new figure of the size that the graph needs.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from graphdist.datasets import load_mlp_runs
    >>> ax = role_graph(load_mlp_runs().domain, root="layers", ax=Figure().subplots())
    >>> [text.get_text() for text in ax.texts]
    ['layers', 'units_2', 'units_3']
    """
    if not isinstance(domain, Domain):
        raise TypeError(f"domain must be a Domain, not {type(domain).__name__}.")
    max_boxes = as_count(max_boxes, "max_boxes", least=3)
    boxes = lay_out(domain, root, max_boxes)
    layers: list[list[Box]] = [[] for _ in range(1 + max(box.layer for box in boxes))]
    for box in boxes:
        layers[box.layer].append(box)
    widths = [max(_text_width(box.label) for box in layer) + 2 * _PADDING for layer in layers]
    lefts = accumulate((width + _GAP for width in widths), initial=0.0)
    spans = [(left, left + width) for left, width in zip(lefts, widths, strict=False)]
    last_row = max(box.row for box in boxes)
    size = np.array([spans[-1][1] + 1, _PITCH * (last_row + 1) + 0.5])

    inches = np.clip(size * _FONT_POINTS / 72 + (0.1, 0.4), (4, 1), _LARGEST_INCHES)
    ax = axes(ax, *inches)
    for box in boxes:
        _draw_box(ax, box, *spans[box.layer])
    _draw_arcs(ax, layers, spans)

    # A small graph in large axes gets a margin, not huge letters.
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi / (1.2 * _FONT_POINTS)
    margin = size * max(1, (room / size).min()) - size
    ax.set_xlim(-0.5 - margin[0] / 2, size[0] - 0.5 + margin[0] / 2)
    top = -_PITCH / 2 - 0.25 - margin[1] / 2
    ax.set_ylim(top + size[1] + margin[1], top)
    ax.set_aspect("equal")
    ax.set_axis_off()
    present = {box.role for box in boxes}
    color_key(ax, {role: color for role, color in ROLE_COLORS.items() if role in present})
    return ax


def _text_width(text: str) -> float:
    font = FontProperties(size=100)
    width, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    return 1.04 * width / 100


def _draw_box(ax: Axes, box: Box, left: float, right: float) -> None:
    style: dict[str, Any] = {"facecolor": "white", "edgecolor": GREY, "linestyle": ":"}
    if box.role is None:
        right = left + _text_width(box.label) + 2 * _PADDING
    else:
        color = ROLE_COLORS[box.role]
        style = {"facecolor": 0.7 + 0.3 * np.array(to_rgb(color)), "edgecolor": color}
    y = box.row * _PITCH
    corner, shape = (left, y - _HEIGHT / 2), "round,pad=0,rounding_size=0.4"
    ax.add_patch(FancyBboxPatch(corner, right - left, _HEIGHT, boxstyle=shape, zorder=2, **style))
    label = _ScaledText(left + _PADDING, y, box.label, color="black", va="center_baseline", **PLAIN)
    label.set(in_layout=False, clip_on=True)
    ax.add_artist(label)


def _draw_arcs(ax: Axes, layers: list[list[Box]], spans: list[tuple[float, float]]) -> None:
    clear = [_clear_rows(layer) for layer in layers]
    paths, heads = [], []
    for box in chain.from_iterable(layers):
        if not box.parents:
            continue
        x, y = spans[box.layer][0], box.row * _PITCH
        heads.append([(x, y), (x - _ARROW, y - _ARROW / 2), (x - _ARROW, y + _ARROW / 2)])
        for parent in box.parents:
            stops = [(spans[parent.layer][1], parent.row * _PITCH)]
            # An arc that skips a layer passes between its boxes, lest it seem to end at one.
            for layer in range(parent.layer + 1, box.layer):
                rows = np.clip(box.row, *clear[layer])
                row = rows[np.abs(rows - box.row).argmin()]
                stops += [(side, row * _PITCH) for side in spans[layer]]
            paths.append(_curve([*stops, (x - _ARROW, y)]))
    color = "0.45"
    ax.add_collection(PathCollection(paths, facecolors="none", edgecolors=color, linewidths=0.8))
    ax.add_collection(PolyCollection(heads, facecolors=color, linewidths=0))


def _clear_rows(layer: list[Box]) -> tuple[Any, Any]:
    """Return the starts and ends of the stretches of rows that no box of a layer covers."""
    rows = np.sort([box.row for box in layer])
    return np.append(-np.inf, rows + 0.5), np.append(rows - 0.5, np.inf)


def _curve(stops: list[tuple[float, float]]) -> Path:
    """Return a smooth path that is level at each stop."""
    vertices = stops[:1]
    for (x0, y0), (x1, y1) in pairwise(stops):
        vertices += [((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)]
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))
