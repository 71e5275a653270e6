"""Legends and colour keys, with users' text drawn as it is."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from graphdist._runtime.drawing import BLUE, GREEN, GREY, ORANGE, PLAIN
from graphdist.domain import Role

ROLE_COLORS = {Role.META: ORANGE, Role.META_DECREED: GREEN, Role.DECREED: BLUE, Role.NEUTRAL: GREY}


def legend(ax: Axes, entries: list[tuple[str, Artist]], **options: Any) -> None:
    """Add a legend of these labels and handles."""
    # Matplotlib leaves out labels that start with an underscore, so they go in afterwards.
    handles = [handle for _, handle in entries]
    box = ax.legend(handles, ["label"] * len(entries), frameon=False, fontsize="small", **options)
    for text, (label, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN)
    box.get_title().set(**PLAIN)


def color_key(ax: Axes, colors: Mapping[Any, Any]) -> None:
    """Add a row of colour swatches under the axes."""
    room_for_ticks = 0.5 if ax.axison else 0  # inches
    drop = ScaledTranslation(0, -room_for_ticks, ax.figure.dpi_scale_trans)
    legend(
        ax,
        [(str(label), Patch(facecolor=color)) for label, color in colors.items()],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        ncols=len(colors),
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1.2,
        borderaxespad=0,
    )
