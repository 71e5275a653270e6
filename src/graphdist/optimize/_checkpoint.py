"""The file from which `minimize` resumes."""

import os
from typing import Self

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.storage import FilePath
from graphdist.optimize import _file
from graphdist.optimize._record import Record


class Checkpoint:
    """Saves a record, with what `minimize` must remember beside it. Without a path it does not.

    Attributes
    ----------
    warm_runs : int
        How many of the first runs were a warm start, and so are no part of the budget.
    stalls : int
        How many calls have been at the next evaluation, and have not ended in good order.
    """

    def __init__(self, path: FilePath | None, record: Record, warm_runs: int) -> None:
        # The objective may change the working directory.
        self.path = None if path is None else os.path.abspath(path)
        self.warm_runs = warm_runs
        self.stalls = 0
        self._writer = None if path is None else _file.Writer(record.domain)

    @classmethod
    def open(cls, path: FilePath | None, fresh: Record, is_seeded: bool) -> tuple[Self, Record]:
        """Return the checkpoint, and the record that it holds, or else the fresh one."""
        if path is None or not os.path.exists(path) or not os.path.getsize(path):
            return cls(path, fresh, len(fresh.outputs)), fresh
        saved, notes = _file.read(path)
        checkpoint = cls(path, saved, as_count(notes.get("warm_runs", 0), "warm_runs", least=0))
        checkpoint.stalls = as_count(notes.get("stalls", 0), "stalls", least=0)
        if difference := _difference(saved, fresh, is_seeded):
            raise _file.OptimizerFileError(
                f"{path} is the checkpoint of a run with {difference}.",
                fix="Name another file. To learn from this one's runs, pass "
                "warm_start=Optimizer.load(path).result.",
            )
        return checkpoint, saved

    def save(self, record: Record) -> None:
        """Write the record."""
        if self.path is not None and self._writer is not None:
            self._writer.save(self.path, record, warm_runs=self.warm_runs, stalls=self.stalls)

    def close(self, record: Record) -> None:
        """Write the record, as that of a call that was not killed."""
        self.stalls = 0
        self.save(record)


def _difference(saved: Record, fresh: Record, is_seeded: bool) -> str | None:
    if saved.domain != fresh.domain:
        return "another domain"
    if saved.goals != fresh.goals or saved.goals.names != fresh.goals.names:
        return "other objectives or constraints"
    if is_seeded and saved.seed != fresh.seed:
        return f"another seed, {saved.seed}"
    warm = len(fresh.outputs)
    pairs = [
        (saved.finished.points.coordinates[:warm], fresh.finished.points.coordinates),
        (saved.outputs[:warm], fresh.outputs),
    ]
    if not all(np.array_equal(old, new, equal_nan=True) for old, new in pairs):
        return "another warm start"
    return None
