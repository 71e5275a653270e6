"""The look that all pictures share. Matplotlib is imported only to make a figure."""

from typing import TYPE_CHECKING, Any

from graphdist._runtime.extras import needs_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # Users' text is never markup.
GREY = "#9a9a9a"
# Okabe and Ito's colours, which stay distinct under colour blindness.
ORANGE, GREEN, BLUE = "#e69f00", "#009e73", "#56b4e9"


def axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """Return the caller's axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    with needs_extra("plots"):
        import matplotlib.pyplot as plt

    _, new = plt.subplots(figsize=(width, height), layout="constrained")
    return new


def short(value: object, limit: int = 48) -> str:
    """Return a value as one line of at most `limit` characters, keeping both of its ends."""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    if len(text) > limit:
        head = limit // 3
        tail = limit - head - 1
        text = f"{text[:head]}…{text[-tail:]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)
