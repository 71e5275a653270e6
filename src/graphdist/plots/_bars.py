"""Draw a bar for each variable, with its name before it and a note behind it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from graphdist._runtime.arguments import as_count
from graphdist._runtime.drawing import PLAIN, axes
from graphdist._runtime.wording import counted, percentages
from graphdist.plots._legends import color_key

_OTHERS = "#d9d9d9"
_INCHES_A_LETTER = 0.07


class Piece(NamedTuple):
    """A part of a bar. Its kind gives its colour, and an infinite one is hatched."""

    length: float
    kind: str | None
    is_infinite: bool = False


class Bar(NamedTuple):
    label: str
    pieces: list[Piece]
    note: str = ""

    @property
    def length(self) -> float:
        return sum(piece.length for piece in self.pieces)


def largest(bars: list[Bar], max_bars: int) -> tuple[list[Bar], list[Bar]]:
    """Return the longest bars, in order, and the others."""
    max_bars = as_count(max_bars, "max_bars")
    bars = sorted(bars, key=lambda bar: -bar.length)
    return bars[:max_bars], bars[max_bars:]


def draw_shares(
    ax: Axes | None, bars: list[Bar], max_bars: int, colors: Mapping[Any, str], unit: str
) -> Axes:
    """Draw bars whose lengths sum to 1, with percentages that sum to 100."""
    bars, others = largest(bars, max_bars)
    if others:
        rest = Piece(sum(bar.length for bar in others), None)
        bars.append(Bar(counted(len(others), "other"), [rest]))
    percents = percentages([bar.length for bar in bars])
    labelled = [
        bar._replace(label=f"{bar.label}: {percent}%")
        for bar, percent in zip(bars, percents, strict=True)
    ]
    ax = draw_bars(ax, labelled, colors, unit)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(ax.get_xlim()[1], 1.001)])
    return ax


def draw_bars(ax: Axes | None, bars: list[Bar], colors: Mapping[Any, str], unit: str) -> Axes:
    """Draw the bars from the top down, with a key to the colours that they have."""
    longest = max((bar.length for bar in bars), default=0) or 1.0
    ax = axes(ax, *_size(bars))
    place: dict[str, Any] = {"xytext": (4, 0), "textcoords": "offset points", "va": "center"}
    for row, bar in enumerate(bars):
        end = 0.0
        for piece in bar.pieces:
            color = colors.get(piece.kind, _OTHERS)
            hatch = "///" if piece.is_infinite else None
            style: dict[str, Any] = {"color": color, "hatch": hatch, "edgecolor": "white"}
            ax.barh(row, piece.length, 0.72, left=end, linewidth=0.5, **style)
            end += piece.length
        if bar.note:
            ax.annotate(bar.note, (end, row), fontsize="small", **place, **PLAIN)
    ax.set_yticks(range(len(bars)), [bar.label for bar in bars], fontsize="small", **PLAIN)
    # Room for the notes, of which the longest bar's may have to start furthest right.
    room = 1.05 + 0.02 * max((_width(bar.note) for bar in bars), default=0)
    ax.set(xlim=(0, room * longest), ylim=(max(len(bars), 1) - 0.4, -0.6), xlabel=unit)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    kinds = {piece.kind for bar in bars for piece in bar.pieces}
    if key := {kind: color for kind, color in colors.items() if kind in kinds and kind}:
        color_key(ax, key)
    return ax


def _size(bars: list[Bar]) -> tuple[float, float]:
    """Return the inches that a figure of these bars needs."""
    labels = max((len(bar.label) for bar in bars), default=0)
    notes = max((_width(bar.note) for bar in bars), default=0)
    row = 0.36 if any("\n" in bar.note for bar in bars) else 0.23
    width = max(4.2 + _INCHES_A_LETTER * notes, 5.5) + _INCHES_A_LETTER * labels
    return width, min(1.4 + row * max(len(bars), 2), 40)


def _width(note: str) -> int:
    return max(map(len, note.split("\n")))
