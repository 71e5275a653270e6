"""Draw a model's predictions for rows that it has not seen, against the truth."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from graphdist._runtime.arguments import as_count
from graphdist._runtime.drawing import BLUE, GREY, ORANGE, PLAIN, axes, short
from graphdist._runtime.wording import brief, counted
from graphdist.plots._inputs import sample_rows
from graphdist.plots._legends import color_key

if TYPE_CHECKING:
    from graphdist.models._checks import Check, LabelCheck

_BINS = 10
_INCHES = 5.6


def parity(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    target: str | None = None,
    max_rows: int = 2000,
    ax: Axes | None = None,
) -> Axes:
    """Draw predictions against the truth, with 95% intervals and how many of the rows they cover.

    For a classifier, draw how often a class occurs against the probability that it was given.

    Parameters
    ----------
    model : fitted estimator of graphdist.models
        Or a Pipeline or a search that ends in one.
    X, y : table and column, optional
        Rows that the model was not fitted to. By default, each training row is left out in turn.
    target : str, optional
        Which of several targets to draw: one of the model's ``target_names_``.
    max_rows : int
        More rows are shown by a random sample. The figures in the title are always of all.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from graphdist.models import KNeighborsRegressor
    >>> model = KNeighborsRegressor(n_neighbors=1).fit({"x": [0, 1, 5, 6]}, [10, 12, 40, 42])
    >>> print(parity(model, ax=Figure().subplots()).get_title())
    4 rows, each left out in turn
    RMSE 2, R² 0.982
    """
    # Only here, since the other plots do not need the extra that models do.
    from graphdist.models import _checks
    from graphdist.models._wrappers import each_target, unwrap

    if (X is None) != (y is None):
        raise TypeError("Pass both X and y, or neither to leave out each training row in turn.")
    max_rows = as_count(max_rows, "max_rows")
    model, X = unwrap(model, X)
    by_target = each_target(model)
    name = _chosen(target, list(by_target))
    if X is None:
        check = _checks.left_out(by_target[name])
        rows = f"{counted(len(check.truth), 'row')}, each left out in turn"
    else:
        check = _checks.held_out(model, X, y, name)
        rows = counted(len(check.truth), "held-out row")

    ax = axes(ax, _INCHES, _INCHES)
    if isinstance(check, _checks.LabelCheck):
        _draw_chances(ax, check, model.classes_, _checks.REACH)
    else:
        _draw_numbers(ax, check, max_rows, _checks.REACH)
        ax.set_xlabel(f"actual {short(name)}".strip(), **PLAIN)
        ax.set_ylabel(f"predicted {short(name)}".strip(), **PLAIN)
        if len(check.truth) > max_rows:
            rows += f" ({max_rows:,} drawn)"
    ax.axline((ax.get_xlim()[0],) * 2, (ax.get_xlim()[1],) * 2, color=GREY, linewidth=0.8, zorder=0)
    ax.set_title(f"{rows}\n{check.summary()}", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _chosen(target: str | None, names: list[str]) -> str:
    if names == [""] and target is not None:
        raise ValueError(f"target is {brief(target)}, but the model has only one target.")
    if (target or "") not in names:
        raise ValueError(f"target must be one of {brief(names)}, not {brief(target)}.")
    return target or ""


def _draw_numbers(ax: Axes, check: Check, max_rows: int, reach: float) -> None:
    rows = sample_rows(len(check.truth), max_rows)
    truth, predicted = check.truth[rows], check.predicted[rows]
    colors = np.where(check.covered[rows], BLUE, ORANGE).tolist()
    ax.scatter(truth, predicted, s=14, c=colors, linewidths=0, zorder=2)
    # Before the intervals, as one wide interval would squeeze all the dots.
    limits = *ax.get_xlim(), *ax.get_ylim()
    ax.set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))
    if check.std is not None:
        half = reach * check.std[rows]
        style: dict[str, Any] = {"colors": colors, "linewidths": 0.7, "alpha": 0.35, "zorder": 1}
        ax.vlines(truth, predicted - half, predicted + half, **style)
        color_key(ax, {"inside its 95% interval": BLUE, "outside": ORANGE})


def _draw_chances(ax: Axes, check: LabelCheck, classes: Any, reach: float) -> None:
    """Draw a dot for each tenth of the probabilities, with Wilson's interval for its frequency."""
    shown = slice(1, None) if len(classes) == 2 else slice(None)  # Two would mirror each other.
    chances, occurs = check.predicted[:, shown], check.truth[:, shown]
    weights = np.ones(len(chances)) if check.weights is None else check.weights
    weights = np.broadcast_to(weights[:, None], chances.shape)
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(np.intp)
    dots = []
    for inside in (bins == each for each in np.unique(bins)):
        own = weights[inside]
        chance = np.average(chances[inside], weights=own)
        frequency = np.average(occurs[inside], weights=own)
        count = own.sum() ** 2 / np.square(own).sum()
        dots.append((chance, frequency, *_wilson(frequency, count, reach)))
    given, observed, low, high = np.transpose(dots)
    ax.scatter(given, observed, s=24, c=BLUE, zorder=2)
    ax.vlines(given, low, high, colors=BLUE, linewidths=1)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    subject = short(classes[1], 32) if len(classes) == 2 else "a class"
    ax.set_xlabel(f"predicted probability of {subject}", **PLAIN)
    ax.set_ylabel("how often it occurs, with a 95% interval")


def _wilson(frequency: float, count: float, reach: float) -> tuple[float, float]:
    extra = reach**2
    centre = (frequency * count + extra / 2) / (count + extra)
    half = reach * np.sqrt(count * frequency * (1 - frequency) + extra / 4) / (count + extra)
    return centre - half, centre + half
