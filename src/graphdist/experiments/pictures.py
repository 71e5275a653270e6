"""Draw learning curves."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.storage import atomic_write
from graphdist.experiments.approaches import Case
from graphdist.experiments.paper import MODELS


class Curve(NamedTuple):
    """Numbers of training rows, and each run's test RMSE at them."""

    sizes: Indices
    runs: list[Floats]


def save_curves(path: Path, curves: Mapping[Case, Curve]) -> None:
    """Write a panel per instance and model, with the mean and a band of one standard deviation."""
    with needs_extra("plots"):
        from matplotlib.figure import Figure

        from graphdist._runtime.drawing import BLUE, ORANGE

    numbers = sorted({number for number, _, _ in curves})
    if len(numbers) == 1:
        rows, columns = 1, len(MODELS)
    else:
        rows, columns = len(MODELS), len(numbers)
    figure = Figure(figsize=(max(2.4 * columns, 7.5), 0.5 + 2.5 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False)
    panels = grid.reshape(len(MODELS), len(numbers))
    for (number, model, approach), (sizes, runs) in curves.items():
        ax = panels[MODELS.index(model), numbers.index(number)]
        color, dashes = (BLUE, "-") if approach == "Graph" else (ORANGE, "--")
        mean, spread = np.mean(runs, axis=0), np.std(runs, axis=0)
        ax.plot(sizes, mean, dashes, color=color, label=approach)
        ax.fill_between(sizes, mean - spread, mean + spread, color=color, alpha=0.25, linewidth=0)
        ax.set_title(f"Instance {number}, {model}", fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    panels[0, 0].legend(frameon=False)
    figure.supxlabel("Training rows", fontsize="medium")
    figure.supylabel("Test RMSE", fontsize="medium")
    with atomic_write(path, "wb") as file:
        figure.savefig(file, format="png", dpi=90)
