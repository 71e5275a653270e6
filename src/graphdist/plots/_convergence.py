"""Draw the best value so far against the number of runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.drawing import BLUE, GREY, ORANGE, PLAIN, axes, short
from graphdist._runtime.wording import brief, counted
from graphdist.plots._legends import legend

_DARK_BLUE = "#0072b2"
# Values that span more than this ratio get a logarithmic scale.
_WIDE = 100.0
# How many times as far from the best as a typical run a value may be, and still set the scale.
_REACH = 5.0
_STARTS = 10


class _Course(NamedTuple):
    """One objective over the runs of one result."""

    name: str
    #: 1 if less is better, and otherwise -1.
    sign: float
    values: Floats
    feasible: Mask

    @property
    def runs(self) -> Any:
        return np.arange(1, len(self.values) + 1)

    @property
    def best_so_far(self) -> Floats:
        losses = np.where(self.feasible, self.sign * self.values, np.nan)
        return np.asarray(self.sign * np.fmin.accumulate(losses))

    @property
    def typical_loss(self) -> float:
        """A middling value, signed so that less is better, and no better than the best feasible."""
        losses = self.sign * self.values[~np.isnan(self.values)]
        # Later runs crowd around the best, so they would show none of the way there.
        samples = losses, losses[:_STARTS], np.sort(self.sign * self.values[self.feasible])[:1]
        medians = [np.sort(own)[(len(own) - 1) // 2] for own in samples if len(own)]
        return float(max(medians, default=-np.inf))


def convergence(result: Any, *, objective: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each run of an optimisation, and the best feasible value so far.

    Parameters
    ----------
    result : Result, Optimizer, or a dict of those
        A dict gives a line for each entry, under its key, and no single runs.
    objective : str, optional
        Which of several objectives to draw. By default it is the first.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from graphdist import Integer
    >>> from graphdist.optimize import Optimizer
    >>> optimizer = Optimizer([Integer("depth", 1, 8)])
    >>> optimizer.tell({"depth": [2, 5, 8]}, [0.4, 0.1, None])
    >>> convergence(optimizer, ax=Figure().subplots()).get_title()
    'Best: 0.1, at run 2 of 3'
    """
    is_several = isinstance(result, Mapping)
    results = result if is_several else {"best so far": result}
    courses = {short(label): _course_of(own, objective) for label, own in results.items()}
    if len({(course.name, course.sign) for course in courses.values()}) != 1:
        raise ValueError("Pass one or more results, which have the same objective.")
    first = next(iter(courses.values()))

    ax = axes(ax, 6.4, 4)
    entries: list[tuple[str, Artist]] = []
    for label, course in courses.items():
        color = None if is_several else _DARK_BLUE
        [line] = ax.step(course.runs, course.best_so_far, where="post", color=color, zorder=3)
        entries.append((label, line))
    typical = max(course.typical_loss for course in courses.values())
    if is_several:
        lines = np.concatenate([course.best_so_far for course in courses.values()])
        _set_scale(ax, lines, first.sign, typical)
        ax.set_title("Best so far", fontsize="medium")
    else:
        _set_scale(ax, first.values, first.sign, typical)
        entries += _draw_runs(ax, first)
        ax.set_title(_title(first), fontsize="medium")
    ax.set_xlabel("run")
    ax.set_ylabel(short(first.name), **PLAIN)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _course_of(given: Any, objective: str | None) -> _Course:
    # Only here, since the other plots do not need the extra that optimisers do.
    from graphdist.optimize import Optimizer, Result

    result = given.result if isinstance(given, Optimizer) else given
    if not isinstance(result, Result):
        raise TypeError(f"Expected a Result, an Optimizer or a dict of those, not {brief(given)}.")
    names = list(result.objectives)
    name = names[0] if objective is None else objective
    if name not in names:
        raise ValueError(f"objective must be one of {brief(names)}, not {brief(objective)}.")
    sign = 1.0 if result.objectives[name] == "min" else -1.0
    values = np.where(result.failed, np.nan, result.outputs[name])
    return _Course(name, sign, values, result.feasible)


def _set_scale(ax: Axes, values: Floats, sign: float, typical: float) -> None:
    """Fit the scale to the better values: one run that diverged would flatten all the others."""
    losses = sign * values[~np.isnan(values)]
    if not len(losses):
        return
    scale = "linear"
    if sign > 0 and 0 < _WIDE * losses.min() < typical:
        scale, losses, typical = "log", np.log(losses), np.log(typical)
    least = losses.min()
    reach = (typical - least) * (_REACH if scale == "linear" else 2)
    most = losses[losses <= least + reach].max() if reach else losses.max()
    margin = 0.05 * ((most - least) or abs(least) or 1.0)
    limits = np.sort(sign * np.array([least - margin, most + margin]))
    ax.set(yscale=scale, ylim=np.exp(limits) if scale == "log" else limits)


def _draw_runs(ax: Axes, course: _Course) -> list[tuple[str, Artist]]:
    low, high = ax.get_ylim()
    failed = np.isnan(course.values)
    beyond = (course.values < low) | (course.values > high)
    entries: list[tuple[str, Artist]] = []
    for label, rows, face, edge in (
        ("a run", course.feasible & ~beyond, BLUE, BLUE),
        ("not feasible", ~course.feasible & ~failed & ~beyond, "none", GREY),
    ):
        if rows.any():
            x, y = course.runs[rows], course.values[rows]
            entries.append((label, ax.scatter(x, y, s=14, facecolors=face, edgecolors=edge)))

    # These have no place on the scale, so they line its worse edge.
    height, arrow = (1.0, "^") if course.sign > 0 else (0.0, "v")
    style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "s": 20}
    for label, rows, marker, color in (
        ("off the scale", beyond, arrow, GREY),
        ("failed", failed, "x", ORANGE),
    ):
        if rows.any():
            x, y = course.runs[rows], np.full(rows.sum(), height)
            entries.append((label, ax.scatter(x, y, marker=marker, color=color, **style)))
    return entries


def _title(course: _Course) -> str:
    if not course.feasible.any():
        return f"{counted(len(course.values), 'run')}, none feasible"
    row = int(np.nanargmin(course.sign * course.best_so_far))
    return f"Best: {course.values[row]:.4g}, at run {row + 1:,} of {len(course.values):,}"
