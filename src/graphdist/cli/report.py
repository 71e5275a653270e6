"""What `predict` says of a model: how well it predicts its own rows, and from what."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from graphdist._runtime.drawing import short
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import counted, percentages
from graphdist.cli import output

#: The check's time may grow as the square of the rows, and the importances' as that of the columns.
MOST_ROWS = 20_000
MOST_VARIABLES = 1_000
_MOST_LINES = 10
_LEAST_SHARE = 0.005


class Report:
    """A fitted model's leave-one-out check, and its importances over its training rows."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._points, _ = model._training.counted()

    @property
    def is_quick(self) -> bool:
        rows, variables = self._points.shape
        return bool(rows <= MOST_ROWS and variables <= MOST_VARIABLES)

    @cached_property
    def _shares(self) -> dict[str, float]:
        from graphdist.models import importances

        if len(self._points) < 2:
            return dict.fromkeys(self._points.domain.columns, 0.0)
        return importances(self._model, self._points)

    def text(self) -> str:
        from graphdist.models._checks import left_out
        from graphdist.models._wrappers import each_target

        if len(self._points) < 2:
            return "The model has 1 row, so it cannot be checked."
        lines = [f"Leave-one-out check on {counted(len(self._points), 'row')}:"]
        for name, model in each_target(self._model).items():
            subject = f"{short(name)}: " if name else ""
            lines.append(f"  {subject}{left_out(model).summary()}")
        return "\n".join([*lines, *self._importance_lines()])

    def _importance_lines(self) -> list[str]:
        if not any(self._shares.values()):
            return ["No variable has any importance: the predictions do not vary."]
        shares = list(self._shares.values())
        shown = max(sum(share >= _LEAST_SHARE for share in shares[:_MOST_LINES]), 1)
        if shown == len(shares) - 1:  # "1 other" would take the same room as its name.
            shown += 1
        names = [short(name) for name in list(self._shares)[:shown]]
        if others := shares[shown:]:
            names.append(f"({counted(len(others), 'other')})")
            shares = [*shares[:shown], sum(others)]
        lines = ["Importances, as shares of the variance of the predictions:"]
        for name, percent in zip(names, percentages(shares), strict=True):
            lines.append(f"  {percent:3}%  {name}")
        return lines

    def save_importances(self, path: Path, kind: str) -> None:
        with needs_extra("files"):
            from graphdist.files.writing import level_cells, write_table

        names = level_cells("variable", list(self._shares), kind).take(np.arange(len(self._shares)))
        table = {"variable": names, "importance": np.array(list(self._shares.values()))}
        with output.opened(path) as file:
            write_table([table], file, kind)
