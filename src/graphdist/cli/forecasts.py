"""The columns in which `suggest` says what it expects of each new run."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphdist._runtime.arrays import Floats

if TYPE_CHECKING:
    from graphdist.cli.sheet import Sheet
    from graphdist.optimize import Prediction

CHANCE = "chance_of_success"
PREDICTED, _SPREAD = "predicted_", "std_"


def columns(prediction: Prediction, taken: Collection[str]) -> dict[str, list[float | None]]:
    """Return the columns, with no more digits than are known, under names that are not `taken`."""
    found: dict[str, list[float | None]] = {}

    def add(name: str, numbers: Floats, scales: Floats) -> None:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        free = next(own for own in names if own not in taken and own not in found)
        found[free] = _to_digits(numbers, scales)

    for name, means in prediction.mean.items():
        spreads = prediction.std[name]
        add(PREDICTED + name, means, np.fmin(spreads, np.abs(means) / 10))
        add(_SPREAD + name, spreads, spreads)
    # No model is sure of what it has seen fail.
    chances = np.where(prediction.success < 1, np.clip(prediction.success, 0.01, 0.99), 1.0)
    chances[np.isnan(prediction.success)] = np.nan
    add(CHANCE, chances, np.full(len(chances), 0.5))
    return found


def _to_digits(numbers: Floats, scales: Floats) -> list[float | None]:
    """Round each number at the second digit of its scale."""
    cells: list[float | None] = []
    for number, scale in zip(numbers.tolist(), scales.tolist(), strict=True):
        decimals = 1 - math.floor(math.log10(scale)) if 0 < scale < math.inf else 15
        cells.append(round(number, decimals) if math.isfinite(number) else None)
    return cells


def named_as_forecasts(names: Sequence[str], results: Collection[str]) -> set[str]:
    """Return those of a sheet's names that `columns` could have given for some results."""
    plain = {CHANCE, *(prefix + name for prefix in (PREDICTED, _SPREAD) for name in results)}
    return {name for name in names if name in plain or re.sub(r"_\d+$", "", name) in plain}


def users_columns(sheet: Sheet, results: Collection[str]) -> set[str]:
    """Return the names that look like a forecast's, but have cells in rows that got none."""
    has_forecast = np.zeros(len(sheet.table.lines), dtype=bool)
    if CHANCE in sheet.names:
        has_forecast[:] = [bool(text) for text in sheet.texts(CHANCE)]
    return {
        name
        for name in named_as_forecasts(sheet.names, results)
        if any(itertools.compress(sheet.texts(name), ~has_forecast))
    }
