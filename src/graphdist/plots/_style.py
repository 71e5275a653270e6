"""The look that all pictures share, with users' text drawn as it is."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from graphdist.domain import Role

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "#9a9a9a"
# Okabe and Ito's colours, which stay distinct under colour blindness.
ORANGE, GREEN, BLUE = "#e69f00", "#009e73", "#56b4e9"
ROLE_COLORS = {Role.META: ORANGE, Role.META_DECREED: GREEN, Role.DECREED: BLUE, Role.NEUTRAL: GREY}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the caller's axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def short(value: object, limit: int = 48) -> str:
    """Return a value as one line of at most `limit` characters, keeping both of its ends."""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    if len(text) > limit:
        head = limit // 3
        text = f"{text[:head]}…{text[head + 1 - limit :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)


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
    drop = ScaledTranslation(0, -0.5 if ax.axison else 0, ax.figure.dpi_scale_trans)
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
