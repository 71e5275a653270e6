"""Compare the Gaussian process's defaults with their neighbours by cross-validation.

Run: PYTHONPATH=tests python bench/gaussian_process_defaults.py [VARIANT ...]
A variant is "default", or settings such as "kernel=matern52,radius=0.5". No test row is read.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from compare_defaults import data_sets
from public_data import data_folder
from public_domains import turbofan_domain
from sklearn.model_selection import KFold

from graphdist.models import gaussian_process
from graphdist.models._gaussian import layout, tuning, warping
from graphdist.models.gaussian_process import GaussianProcessRegressor

VARIANTS = [
    *("default", "warps=off", "kernel=exponential", "kernel=matern52", "kernel=gaussian"),
    *("radius=0.5", "radius=0.707", "margin=0.003", "margin=0.1", "bend_spread=0.7"),
    *("reach=0.25", "reach=1.5", "weight_spread=1", "weight_spread=3", "lift=1", "noise=0.01"),
]


def tasks(data):
    """Yield each data set's name, points and targets."""
    for name, points, y in data_sets(labels=False):
        if name.startswith("mlp") or name in ("outlier", "dig600"):
            yield name, points, y
    # Its turbofan samples would hold test rows: the tests fit these 400, and test on the others.
    table = pd.read_csv(data / "runs" / "turbofan.csv").query("objective < inf")
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:400]]
    yield "turbofan", turbofan_domain().encode(table), table["objective"]


def cross_validate(points, y, options):
    """Return the RMSE, the mean negative log density and the coverage of 95% intervals."""
    y = np.asarray(y, dtype=float)
    mean, std = np.empty((2, len(y)))
    for train, held in KFold(5, shuffle=True, random_state=0).split(y):
        model = GaussianProcessRegressor(points.domain, **options).fit(points[train], y[train])
        mean[held], std[held] = model.predict(points[held], return_std=True)
    z = (y - mean) / std
    surprise = np.mean(z**2 / 2 + np.log(std / y.std()))
    return np.sqrt(np.mean((y - mean) ** 2)), surprise, np.mean(np.abs(z) < 1.96)


def main(variants):
    sets = list(tasks(data_folder()))
    names = [name for name, _, _ in sets]
    print("| Variant |", " | ".join(names), "| Geometric mean | Log loss | Coverage |")
    print("|---" * (len(sets) + 4) + "|")
    for variant in variants:
        settings = dict(pair.split("=") for pair in variant.split(",") if pair != "default")
        options = {"kernel": settings.pop("kernel")} if "kernel" in settings else {}
        options["warp"] = settings.pop("warps", "on") == "on"
        margin = float(settings.pop("margin", warping.MARGIN))
        radius = float(settings.pop("radius", layout.ARC_RADIUS))
        prior = tuning.Prior(**{k: float(v) for k, v in settings.items()})
        with (
            patch.object(layout, "ARC_RADIUS", radius),
            patch.object(gaussian_process, "Settings", partial(tuning.Settings, prior=prior)),
            patch.object(warping, "MARGIN", margin),
        ):
            scores = np.array([cross_validate(points, y, options) for _, points, y in sets])
        row = [*scores[:, 0], np.exp(np.log(scores[:, 0]).mean()), *scores[:, 1:].mean(axis=0)]
        print(f"| {variant} |", " | ".join(f"{value:.4g}" for value in row), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or VARIANTS)
